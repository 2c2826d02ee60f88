# shellcheck shell=sh disable=SC1091,SC2034
# Loads gputap's hooks into login shells, from /etc/profile.d. Does nothing unless the hooks are
# there and the folder is open, which its sticky bit shows.
if [ -k /run/gputap ] && [ -r /usr/local/lib/gputap/load-hooks.sh ]; then
  gputap_lib=/usr/local/lib/gputap
  . /usr/local/lib/gputap/load-hooks.sh
  export GPUTAP_DIR="${GPUTAP_DIR:-/run/gputap}"
fi
