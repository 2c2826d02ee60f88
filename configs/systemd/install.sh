#!/bin/sh
# Usage, as root, with gputap in the virtual environment /opt/gputap: install.sh [--remove]
# Starts the collector, and loads the hooks into new logins and services. Run it after an upgrade too.
set -eu
umask 022
cd "$(dirname "$0")"

hooks=/usr/local/lib/gputap
generator=/etc/systemd/system-environment-generators/90-gputap

die() {
  echo "install.sh: $*" >&2
  exit 2
}

# By renaming, since running programs have the old file mapped, and new ones must find a whole one.
put() {
  install -D -m "$1" "$2" "$3.new"
  mv -f "$3.new" "$3"
}

add() {
  package=$(/opt/gputap/bin/python -c 'import telemetry; print(telemetry.__path__[0])') ||
    die "gputap is not in /opt/gputap; make a virtual environment there, and install it in that"
  # Root's programs load these too, so they are root's, out of the collector's reach.
  put 644 "$package/native_hook/lib/libgputap_cuda.so" $hooks/libgputap_cuda.so
  put 644 "$package/native_hook/lib/libgputap_hsa.so" $hooks/libgputap_hsa.so
  put 644 "$package/inject/load-hooks.sh" $hooks/load-hooks.sh

  put 644 sysusers.conf /etc/sysusers.d/gputap.conf
  systemd-sysusers gputap.conf
  # It may come to hold a backend's token.
  [ -e /etc/gputap/gputap.yaml ] || install -D -m 640 -g gputap gputap.yaml /etc/gputap/gputap.yaml
  put 644 tmpfiles.conf /etc/tmpfiles.d/gputap.conf
  put 644 run-gputap.mount /etc/systemd/system/run-gputap.mount
  put 644 gputap.service /etc/systemd/system/gputap.service
  put 644 profile.sh /etc/profile.d/gputap.sh
  put 755 environment-generator.sh $generator

  systemctl --quiet enable run-gputap.mount gputap.service
  systemctl restart gputap.service
  echo "gputap is started. New logins are traced, and services once they restart."
  if command -v apptainer >/dev/null; then
    echo "Apptainer needs two lines in its apptainer.conf: see docs/hosts.md."
  fi
}

# The hooks and the folder stay for the programs that are running, and the settings for you.
remove() {
  systemctl --quiet disable --now gputap.service
  systemctl --quiet disable run-gputap.mount
  rm -f $generator /etc/profile.d/gputap.sh $hooks/load-hooks.sh /etc/tmpfiles.d/gputap.conf \
    /etc/sysusers.d/gputap.conf /etc/systemd/system/gputap.service \
    /etc/systemd/system/run-gputap.mount
  # A reload would keep the variables.
  systemctl daemon-reexec
  echo "gputap is stopped. After the next boot, you can delete $hooks and /etc/gputap."
}

[ "$(id -u)" = 0 ] || die "run this as root"
case $* in
"") add ;;
--remove) remove ;;
*) die "usage: install.sh [--remove]" ;;
esac
