#!/usr/bin/env bash
# Usage, inside the machine of boot.sh: furnish.sh TOOLS
# Gives it two users, gputap in /opt/gputap, a driver, an image, and Slurm with two nodes.
set -euo pipefail
[[ $(systemd-detect-virt --container) == container-other && -d /.whole ]] || exit 2
umask 022

groupadd --gid 61001 alice
useradd --create-home --uid 61001 --gid 61001 --shell /bin/bash alice -K UID_MAX=65000
groupadd --gid 61002 bob
useradd --create-home --uid 61002 --gid 61002 --shell /bin/bash bob -K UID_MAX=65000
# Users get no further ids, as on most clusters.
truncate --size 0 /etc/sub{u,g}id

cp -r "$1"/slurm/usr/{bin,sbin,lib} /usr
rm /usr/lib/*/slurm-wlm/mpi_pmix*
cp /opt/driver/libcuda.so.1 /usr/lib
echo /opt/python/lib >/etc/ld.so.conf.d/00-python.conf
ldconfig

/opt/python/bin/python3 -m venv --without-pip /opt/gputap
printf '%s\n' /opt/source /opt/packages >"$(echo /opt/gputap/lib/*/site-packages)/gputap.pth"
printf '#!/bin/sh\nexec /opt/gputap/bin/python -m gputap "$@"\n' >/opt/gputap/bin/gputap
chmod +x /opt/gputap/bin/gputap

# The image has no Python, no gputap and no driver.
image=/opt/image
mkdir -p $image/{dev,proc,sys,tmp,var/tmp,etc,.singularity.d/env,.singularity.d/libs}
cp /opt/driver/cuda-program /usr/bin
programs=(/bin/sh /usr/bin/{printenv,cuda-program})
mapfile -t libraries < <(ldd "${programs[@]}" | grep -v libcuda | grep -o '/[^ :]* ' | tr -d ' ')
cp --parents "${programs[@]}" $(printf '%s\n' "${libraries[@]}" | sort -u) $image
cp --parents /lib/*-linux-gnu/lib{dl.so.2,m.so.6,pthread.so.0,rt.so.1} $image
touch $image/etc/{passwd,group}
echo 'export LD_LIBRARY_PATH=/.singularity.d/libs' >$image/.singularity.d/env/99-base.sh

mkdir -p /etc/{slurm,munge} /run/munge /var/{lib,log}/munge /var/spool/slurm/{state,node1,node2}
mungekey
ln -s slurmstepd-wlm /usr/sbin/slurmstepd
cp /opt/source/configs/slurm/task-prolog.sh /etc/slurm
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf # Unused, but the other one needs D-Bus to load.
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=login
StateSaveLocation=/var/spool/slurm/state
SlurmdSpoolDir=/var/spool/slurm/%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
MpiDefault=none
TaskProlog=/etc/slurm/task-prolog.sh
NodeName=node1 CPUs=2 Port=7001
NodeName=node2 CPUs=2 Port=7002
PartitionName=all Nodes=ALL Default=YES
CONF
systemd-run --quiet --unit=munge --property=Type=forking munged
systemd-run --quiet --unit=slurmctld slurmctld-wlm -D
for node in node1 node2; do
  systemd-run --quiet --unit=$node unshare --uts sh -c "hostname $node && exec slurmd-wlm -D"
done
