#!/usr/bin/env bash
# Usage: boot.sh EMPTY_FOLDER SOURCE=PLACE...
# Boots this machine's systemd on a throw-away copy of its files, with each SOURCE mounted at its
# PLACE. machine.py runs it as the first process of new namespaces. It has no network but loopback,
# and cannot change the kernel's settings or clock.
set -euo pipefail
(($$ == 1)) || { echo "boot.sh must have namespaces of its own" >&2; exit 2; }
umask 022

scratch=$1 root=$1/root
shift
mount -t tmpfs scratch "$scratch"
mkdir "$root" "$scratch"/{upper,work}
mount -t overlay root -o "lowerdir=/,upperdir=$scratch/upper,workdir=$scratch/work" "$root"

for folder in dev run tmp home opt etc/systemd/system; do
  mkdir -p "$root/$folder"
  mount -t tmpfs -o mode=755 none "$root/$folder"
done
mkdir "$root"/dev/{pts,shm}
chmod 1777 "$root/tmp"
mount -t tmpfs none "$root/dev/shm"
mount -t devpts -o newinstance,ptmxmode=666 none "$root/dev/pts"
cp -a /dev/{null,zero,full,random,urandom,tty} "$root/dev"
ln -s pts/ptmx "$root/dev/ptmx"
ln -s /proc/self/fd "$root/dev/fd"

mount -t proc proc "$root/proc"
mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
# The kernel gives Apptainer a /proc of its own only if there is a whole one somewhere.
mkdir -m 700 "$root/.whole" && mkdir "$root/.whole/proc"
mount -t proc proc "$root/.whole/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t cgroup2 none "$root/sys/fs/cgroup"

for pair; do
  place=$root${pair#*=}
  mkdir -p "$place"
  for ((depth = 0; depth < 20; depth++)); do
    place=$(dirname "$place")
    [[ $place == "$root"/* ]] || break
    chmod o+x "$place"
  done
  mount --bind -o ro "${pair%%=*}" "$root${pair#*=}"
done

cd "$root"
mkdir .old
pivot_root . .old
umount --lazy /.old
cd /

# None of the real machine's services, mounts or chores.
rm -rf /lib/systemd/system/*.wants /lib/systemd/system-generators /usr/lib/tmpfiles.d /etc/fstab
mkdir /etc/systemd/system/sysinit.target.wants
ln -s /lib/systemd/system/systemd-journald.service /etc/systemd/system/sysinit.target.wants
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
echo login >/etc/hostname
echo "127.0.0.1 localhost login node1 node2" >/etc/hosts
ip link set lo up
ip address add 127.0.0.2/8 dev lo # With only 127.0.0.1, Slurm resolves no name.
mount --make-rshared /

exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio,-syslog,-audit_control,-audit_read \
  env -i container=test /lib/systemd/systemd --unit=multi-user.target
