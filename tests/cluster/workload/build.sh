#!/usr/bin/env bash
# Usage: build.sh ARCHIVE
# Builds the workload's image: train.c on AMD's real runtime, with the simulator for a driver.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
rig=$here/../../rocm_sim
source "$rig/env.sh"
"$rig/install.sh" >&2

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
sim=$context/sim
mkdir -p "$sim"/{bin,lib}
cp "$here/Dockerfile" "$context"
cp "$ROCM_SIM_BUILD/kernels.hsaco" "$sim"
cp "$ROCM_SIM_BUILD/libsimkfd.so" "$sim/lib"
"$rig/topology.sh" "$sim/topology" 1 4096 1

hip=$(echo "$ROCM_SIM_PREFIX"/lib/libamdhip64.so.?)
ldd "$hip" | awk -v prefix="$ROCM_SIM_PREFIX" 'index($3, prefix) == 1 { print $3 }' |
    xargs cp --dereference --target-directory "$sim/lib" "$hip"

cc=(cc -O2 -D_GNU_SOURCE -Wall -Wextra -Werror)
# The simulator is linked in first, not preloaded, so that the image needs no LD_PRELOAD.
"${cc[@]}" -D__HIP_PLATFORM_AMD__ -isystem "$ROCM_SIM_CACHE/hip-headers" -I"$rig/clients" \
    -o "$sim/bin/train" "$here/train.c" -L"$sim/lib" -Wl,--no-as-needed -lsimkfd "$hip" \
    -Wl,-rpath,/opt/sim/lib,--allow-shlib-undefined
for name in preload tool; do
    "${cc[@]}" -shared -fPIC -DNAME="\"own $name\"" -o "$sim/lib/libown_$name.so" "$here/own.c"
done
chmod -R a+rX "$sim"
"$here/../../testbed/cluster/build-image.sh" localhost/workload:test "$context" "$1"
