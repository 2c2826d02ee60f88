# Straight to a backend that wants a token. Node mode keeps the token out of users' namespaces.
#   kubectl create secret generic otlp -n gputap --from-literal='headers=authorization=Bearer TOKEN'
mode: node
otlp:
  endpoint: https://otlp.example.com
  headersSecret: otlp
resourceAttributes:
  k8s.cluster.name: training
settings:
  profile: fleet
