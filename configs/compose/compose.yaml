# gputap, Prometheus, Jaeger and Grafana, for one person's workstation. In this folder:
#
#   export GPUTAP_DIR=$XDG_RUNTIME_DIR/gputap GPUTAP_PRIVATE=false
#   mkdir -p -m 1777 $GPUTAP_DIR && docker compose up --detach
#   eval "$(gputap env)" && python train.py
#
# GPUTAP_PRIVATE=false lets the collector's user read the segments. No other can reach them, since
# XDG_RUNTIME_DIR is yours alone. Nothing asks for a password, so the ports are on loopback only.

name: gputap

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gputap:
    <<: *confined
    build: ../..
    command: [collect, --config, /etc/gputap.yaml]
    read_only: true
    volumes:
      - ./gputap.yaml:/etc/gputap.yaml:ro
      - type: bind
        source: ${GPUTAP_DIR:?name the folder for segments, as the top of compose.yaml shows}
        target: /segments
        bind: {create_host_path: false}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.size=5GB
      - --enable-feature=exemplar-storage
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ../../helm/gputap/rules:/etc/prometheus/rules:ro
      - metrics:/prometheus

  # It keeps the latest traces in memory.
  jaeger:
    <<: *confined
    image: jaegertracing/jaeger:2.10.0
    environment: {JAEGER_LISTEN_HOST: 0.0.0.0}
    ports: ["127.0.0.1:16686:16686"]

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.1
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      # Or admin/admin would get in.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./datasources.yaml:/etc/grafana/provisioning/datasources/gputap.yaml:ro
      - ./dashboards.yaml:/etc/grafana/provisioning/dashboards/gputap.yaml:ro
      - ../../helm/gputap/dashboards:/etc/grafana/dashboards:ro

volumes:
  metrics:
