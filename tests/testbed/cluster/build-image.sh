#!/usr/bin/env bash
# Usage: build-image.sh NAME:TAG CONTEXT ARCHIVE
# Builds a Dockerfile into an archive for `ctr images import`. Nothing is pulled: its `ARG BASE`
# is the test bed's Debian with Python.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
(($# == 3)) || die "usage: build-image.sh NAME:TAG CONTEXT ARCHIVE"
name=$1 context=$2 archive=$3

# A store and a mount namespace for this build alone, so that builds can run side by side.
store=$(mktemp -d "$cache/store.XXXXXX")
trap 'rm -rf --one-file-system "$store"' EXIT
buildah=(unshare --mount buildah --storage-driver overlay --root "$store/root" --runroot "$store/run")

options=()
if grep -q '^ARG BASE' "$context/Dockerfile"; then
  "${buildah[@]}" pull --quiet "docker-archive:$cache/cluster/base.tar" >/dev/null
  options=(--build-arg BASE=localhost/testbed/base:1)
fi
# RUN steps use the caller's network and trust the machine's certificates, so that pip works.
"${buildah[@]}" build --isolation chroot --pull-never --tag "$name" "${options[@]}" \
  --volume /etc/ssl/certs:/etc/ssl/certs:ro "$context" >&2
"${buildah[@]}" push --quiet "$name" "docker-archive:$store/image.tar:$name"
mv "$store/image.tar" "$archive"
