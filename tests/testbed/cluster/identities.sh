# shellcheck shell=bash
# Sourced by node.sh: the cluster's certificates, and a kubeconfig for the admin and the node.

# certificate NAME SUBJECT [OPENSSL-OPTION...]
certificate() {
  openssl req -x509 -days 7 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 \
    -keyout "$pki/$1.key" -out "$pki/$1.crt" -subj "$2" "${@:3}" 2>>"$dir/log/openssl.log"
}

make_identities() {
  local leaf=(-CA "$pki/ca.crt" -CAkey "$pki/ca.key" -addext 'basicConstraints=critical,CA:FALSE') name
  certificate ca /CN=testbed-ca -addext keyUsage=critical,keyCertSign
  certificate accounts /CN=service-accounts
  certificate server /CN=testbed "${leaf[@]}" \
    -addext "subjectAltName=IP:127.0.0.1,IP:$TESTBED_NODE_IP,IP:$api_service_ip,DNS:kubernetes.default.svc"
  certificate admin /O=system:masters/CN=admin "${leaf[@]}"
  certificate node "/O=system:nodes/CN=system:node:$TESTBED_NODE" "${leaf[@]}"
  for name in admin node; do
    cat >"$dir/$name.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: testbed
contexts: [{name: testbed, context: {cluster: testbed, user: $name}}]
clusters: [{name: testbed, cluster: {server: 'https://$TESTBED_NODE_IP:6443', certificate-authority: '$pki/ca.crt'}}]
users: [{name: $name, user: {client-certificate: '$pki/$name.crt', client-key: '$pki/$name.key'}}]
END
    chmod 600 "$dir/$name.kubeconfig"
  done
}
