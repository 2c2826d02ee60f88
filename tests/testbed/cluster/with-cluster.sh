#!/usr/bin/env bash
# Usage: with-cluster.sh CMD...
# Starts a one-node Kubernetes in throw-away mount, network, pid, ipc and uts namespaces, runs CMD
# inside them with KUBECONFIG set, removes everything, and exits with CMD's status. Needs root.
#   TESTBED_KEEP=1  keep the logs and the cluster's state
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

(($#)) || die "usage: with-cluster.sh CMD..."
((EUID == 0)) || die "with-cluster.sh needs root"
[[ -e $cache/cluster/pause.tar ]] || die "there is no cluster: run $testbed/cluster/install.sh"
[[ -z ${TESTBED_CLUSTER_DIR-} ]] || die "a cluster is already running here"

TESTBED_CLUSTER_DIR=$(mktemp -d -t testbed-cluster.XXXXXX)
export TESTBED_CLUSTER_DIR
holder=''
finish() {
  trap '' INT TERM HUP
  if [[ -n $holder ]]; then
    # The holder's one child is pid 1 of the namespace; when it ends, the kernel ends the rest.
    local init
    init=$(ps -o pid= --ppid "$holder") || true
    kill -KILL "${init:-$holder}" 2>/dev/null || true
    wait "$holder" 2>/dev/null || true
  fi
  if [[ -n ${TESTBED_KEEP-} ]]; then
    say "kept $TESTBED_CLUSTER_DIR"
  else
    rm -rf --one-file-system "$TESTBED_CLUSTER_DIR"
  fi
}
trap finish EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 143' TERM

# --pdeathsig and --kill-child end the namespaces even when this script is killed outright.
env --default-signal=INT,QUIT setpriv --pdeathsig KILL \
  unshare --mount --net --pid --ipc --uts --fork --kill-child --mount-proc \
  bash "$testbed/cluster/node.sh" "$@" <&0 &
holder=$!
status=0
wait "$holder" || status=$?
holder=''
exit "$status"
