#!/usr/bin/env bash
# Installs Kubernetes, containerd and two small images for with-cluster.sh, in the user's cache.
# Needs Debian, root and micromamba. What is already there is skipped.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# Each of these leaves its folder or archive at $scratch/made.

# A link, since runc finds its libraries only where it was installed.
make_kubernetes() {
  local prefix
  prefix=$(realpath "$cache")/cluster/conda
  rm -rf "$prefix"
  conda_env "$prefix" kubernetes-{server,node,client}=1.34.3 etcd runc cni-plugins=1.3
  ln -s conda "$scratch/made"
}

# unpack PACKAGE: into the present folder.
unpack() {
  suite_apt trixie download "$1"
  dpkg-deb -x "$1"_*.deb .
}

make_containerd() {
  mkdir "$scratch/containerd" && cd "$scratch/containerd"
  unpack containerd
  mv usr/bin "$scratch/made"
}

# Debian with Python, from which the other images start.
make_base.tar() {
  mkdir "$scratch/base" && cd "$scratch/base"
  unshare --mount debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates \
    bookworm rootfs "$mirror"
  rm -rf rootfs/{var/cache/apt/archives/*.deb,var/lib/apt/lists/*_*,dev/*} \
    rootfs/usr/share/{doc,info,locale,man}/*
  : >rootfs/etc/resolv.conf
  printf '%s\n' 'FROM scratch' 'COPY rootfs /' \
    'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' >Dockerfile
  "$testbed/cluster/build-image.sh" localhost/testbed/base:1 . "$scratch/made"
}

# What holds a pod's namespaces open.
make_pause.tar() {
  mkdir "$scratch/pause" && cd "$scratch/pause"
  unpack catatonit
  printf '%s\n' 'FROM scratch' 'COPY usr/bin/catatonit /pause' 'USER 65535:65535' \
    'ENTRYPOINT ["/pause", "-P"]' >Dockerfile
  "$testbed/cluster/build-image.sh" localhost/testbed/pause:1 . "$scratch/made"
}

(($# == 0)) || die "usage: install.sh"
((EUID == 0)) || die "the cluster needs root"
"$testbed/../install-packages.sh" buildah curl debootstrap iproute2 jq nftables openssl procps
install_missing "$cache/cluster" kubernetes containerd base.tar pause.tar
