# shellcheck shell=bash
# Pid 1 of the namespaces that with-cluster.sh makes: brings the node up, then runs the command.
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
[[ $$ == 1 && -n ${TESTBED_CLUSTER_DIR-} ]] || die "node.sh is started by with-cluster.sh only"
for part in isolation identities servers; do source "$testbed/cluster/$part.sh"; done

dir=$TESTBED_CLUSTER_DIR
pki=$dir/pki
# These addresses exist only in this network namespace, which has no link to any other.
pod_cidr=10.244.0.0/24 service_cidr=10.96.0.0/24 api_service_ip=10.96.0.1
export TESTBED_NODE=testbed TESTBED_NODE_IP=10.244.0.1 TESTBED_HOST_IP=10.244.0.254
export KUBECONFIG=$dir/admin.kubeconfig KUBECACHEDIR=$dir/kube-cache
export CONTAINERD_ADDRESS=/run/containerd/containerd.sock
export HELM_CACHE_HOME=$dir/helm/cache HELM_CONFIG_HOME=$dir/helm/config HELM_DATA_HOME=$dir/helm/data
PATH=$cache/cluster/containerd:$cache/cluster/kubernetes/bin:$cache/bin:$PATH
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
mkdir -p "$dir"/{log,pki,kubelet,containerd}

isolate_files
set_up_network
make_identities
start_runtime &
runtime=$!
start_control_plane
wait "$runtime"
start_node
ready kubelet node_takes_pods
ready kube-controller-manager kubectl get serviceaccount/default configmap/kube-root-ca.crt
ready kube-proxy curl -fsS --max-time 2 --cacert "$pki/ca.crt" "https://$api_service_ip/livez"
say "cluster ready in $SECONDS s"

# Not exec: this shell stays as pid 1 and reaps the containers' orphans.
status=0
env "$@" || status=$?
exit "$status"
