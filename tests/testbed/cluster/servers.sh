# shellcheck shell=bash
# Sourced by node.sh: starts the control plane, the runtime and the kubelet.

# Each program gets a process group of its own, so Ctrl-C reaches only the command.
declare -A pids=()
start() {
  setsid "$@" >"$dir/log/$1.log" 2>&1 </dev/null &
  pids[$1]=$!
}

# ready PROGRAM CMD...: wait until CMD succeeds, or show the end of the program's log.
ready() {
  local name=$1 deadline=$((SECONDS + 180))
  until "${@:2}" >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "${pids[$name]}" 2>/dev/null; then
      tail -n 20 "$dir/log/$name.log" >&2
      die "$name did not get ready"
    fi
    sleep 0.5
  done
}

start_control_plane() {
  start etcd --data-dir /run/etcd --listen-peer-urls http://127.0.0.1:2380 \
    --{listen,advertise}-client-urls=http://127.0.0.1:2379
  start kube-apiserver --etcd-servers=http://127.0.0.1:2379 \
    --{bind,advertise}-address="$TESTBED_NODE_IP" --service-cluster-ip-range="$service_cidr" \
    --tls-cert-file="$pki/server.crt" --tls-private-key-file="$pki/server.key" --client-ca-file="$pki/ca.crt" \
    --kubelet-client-certificate="$pki/admin.crt" --kubelet-client-key="$pki/admin.key" \
    --kubelet-certificate-authority="$pki/ca.crt" --kubelet-preferred-address-types=InternalIP \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file="$pki/accounts.crt" \
    --service-account-signing-key-file="$pki/accounts.key" \
    --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction --allow-privileged
  ready kube-apiserver kubectl get --raw /readyz
  start kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --root-ca-file="$pki/ca.crt" --service-account-private-key-file="$pki/accounts.key" \
    --flex-volume-plugin-dir=/run/flexvolume
  start kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
}

start_runtime() {
  # Rootless mode lets runc carry on without a cgroup of its own.
  printf '#!/bin/sh\nexec "%s" --rootless=true "$@"\n' "$(command -v runc)" >"$dir/runc"
  chmod +x "$dir/runc"
  cat >"$dir/containerd.toml" <<END
version = 2
root = "$dir/containerd"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/testbed/pause:1"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  cni.bin_dir = "$cache/cluster/kubernetes/lib/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  options.BinaryName = "$dir/runc"
[plugins."io.containerd.nri.v1.nri"]
  disable = false
END
  start containerd --config "$dir/containerd.toml"
  ready containerd ctr --connect-timeout 1s version
  ctr --namespace k8s.io images import "$cache/cluster/pause.tar" >/dev/null
}

start_node() {
  # KubeletInUserNamespace makes the kubelet accept limits that it cannot set.
  cat >"$dir/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true}
address: $TESTBED_NODE_IP
tlsCertFile: '$pki/server.crt'
tlsPrivateKeyFile: '$pki/server.key'
authentication: {x509: {clientCAFile: '$pki/ca.crt'}}
containerRuntimeEndpoint: unix://$CONTAINERD_ADDRESS
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ''
volumePluginDir: /run/flexvolume
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 50Mi}
nodeStatusUpdateFrequency: 2s
END
  start kubelet --config="$dir/kubelet.yaml" --kubeconfig="$dir/node.kubeconfig" --node-ip="$TESTBED_NODE_IP"
  # The zeros keep kube-proxy away from the machine-wide conntrack settings.
  start kube-proxy --kubeconfig="$KUBECONFIG" --proxy-mode=nftables --masquerade-all --oom-score-adj=0 \
    --conntrack-max-per-core=0 --conntrack-tcp-timeout-{established,close-wait}=0 \
    --healthz-bind-address=127.0.0.1:10256
}

node_takes_pods() {
  kubectl get node "$TESTBED_NODE" -o json |
    jq -e '.spec.taints == null and any(.status.conditions[]; .type == "Ready" and .status == "True")'
}
