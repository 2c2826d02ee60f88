#!/usr/bin/env bash
# Puts Slurm, Apptainer and Docker Compose in the user's cache, for tests/hosts. Needs Debian and
# micromamba. Slurm's packages are only unpacked, so that this machine gains no service or user.
set -euo pipefail

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/gputap/hosts

die() { echo "hosts: $*" >&2; exit 1; }

"$here/../install-packages.sh" systemd iproute2 procps util-linux
mkdir -p "$cache"
exec 9>"$cache/lock"
flock 9
[[ ! -e $cache/installed ]] || exit 0

command -v micromamba >/dev/null ||
  die "micromamba is not on PATH; see https://mamba.readthedocs.io for how to install it"
command -v apt-get >/dev/null || die "this needs Debian's apt; run it in a Debian container"

scratch=$(mktemp -d "$cache/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
rm -rf "$cache/slurm" "$cache/conda"
cd "$scratch"

((EUID != 0)) || apt-cache show slurmd &>/dev/null || apt-get -o DPkg::Lock::Timeout=600 -qq update
apt-get -qq -o APT::Sandbox::User=root download slurmd slurmctld slurm-client \
  slurm-wlm-basic-plugins munge libmunge2 libhwloc15 libnuma1
for deb in *.deb; do dpkg-deb -x "$deb" "$cache/slurm"; done

CONDA_PKGS_DIRS=$scratch/conda micromamba create -q -y -p "$cache/conda" -c conda-forge \
  apptainer docker-compose
touch "$cache/installed"
