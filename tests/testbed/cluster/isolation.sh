# shellcheck shell=bash
# Sourced by node.sh: keeps the node's files and network apart from the machine's.

read_only() { mount --bind "$1" "$1" && mount -o remount,bind,ro "$1"; }

isolate_files() {
  local path layer setting
  # What the node and hostPath volumes write in these places goes away with the cluster.
  for path in /etc /opt /var/lib /var/log; do
    layer=$dir/overlay$path
    mkdir -p "$layer"/{upper,work}
    mount -t overlay overlay -o "lowerdir=$path,upperdir=$layer/upper,workdir=$layer/work" "$path"
  done
  mount -t tmpfs -o mode=755 tmpfs /run
  mount -t tmpfs tmpfs /dev/shm
  mkdir -p /var/lib/kubelet /etc/cni/net.d
  mount --bind "$dir/kubelet" /var/lib/kubelet
  rm -f /etc/resolv.conf
  : >/etc/resolv.conf
  printf '127.0.0.1 localhost\n%s %s\n' "$TESTBED_NODE_IP" "$TESTBED_NODE" >/etc/hosts
  hostname "$TESTBED_NODE"

  # Cgroups and these sysctls belong to the whole machine, so the node may only read them.
  for path in $(findmnt -rn -o TARGET -R /sys/fs/cgroup); do mount -o remount,bind,ro "$path"; done
  for path in /proc/sys/{kernel,vm,fs}; do read_only "$path"; done
  # The kubelet exits unless it finds these values or can write them, so it reads them from plain files.
  mkdir /run/sysctl
  for setting in vm/{overcommit_memory=1,panic_on_oom=0} kernel/{panic=10,panic_on_oops=1} \
    kernel/keys/root_max{keys=1000000,bytes=25000000}; do
    path=${setting%=*}
    echo "${setting#*=}" >"/run/sysctl/${path##*/}"
    mount --bind "/run/sysctl/${path##*/}" "/proc/sys/$path"
  done
  mount --make-rshared /
}

set_up_network() {
  ip link set lo up
  ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip address add "$TESTBED_NODE_IP/${pod_cidr#*/}" dev cni0
  ip address add "$TESTBED_HOST_IP/32" dev cni0
  ip link set cni0 up
  ip route add "$service_cidr" dev cni0 src "$TESTBED_NODE_IP"
  echo 1 >/proc/sys/net/ipv4/ip_forward
  echo 1 >/proc/sys/net/ipv4/conf/cni0/route_localnet
  # TESTBED_HOST_IP is how a pod says "127.0.0.1 of the command".
  nft -f - <<END
table ip testbed {
  chain from_pods { type nat hook prerouting priority -90; ip daddr $TESTBED_HOST_IP dnat to 127.0.0.1; }
  chain from_node { type nat hook output priority -90; ip daddr $TESTBED_HOST_IP dnat to 127.0.0.1; }
}
END
  cat >/etc/cni/net.d/00-testbed.conflist <<END
{"cniVersion": "1.0.0", "name": "testbed", "plugins": [
  {"type": "bridge", "bridge": "cni0", "hairpinMode": true,
   "ipam": {"type": "host-local", "routes": [{"dst": "0.0.0.0/0", "gw": "$TESTBED_NODE_IP"}],
            "ranges": [[{"subnet": "$pod_cidr", "gateway": "$TESTBED_NODE_IP", "rangeEnd": "${TESTBED_HOST_IP%.*}.250"}]]}}]}
END
}
