# One server with Prometheus and Grafana, reachable from this machine alone. Start it with `make -C deploy up`.
name: kernelframe

x-locked-down: &locked-down
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kernelframe:
    <<: *locked-down
    image: kernelframe:dev
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - --tls-cert=/run/secrets/tls.crt
      - --tls-key=/run/secrets/tls.key
      - --tokens-file=/run/secrets/tokens
    secrets: [tls.crt, tls.key, tokens]
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:9464:9464
    mem_limit: 1g
    stop_grace_period: 15s

  prometheus:
    <<: *locked-down
    image: prom/prometheus:v3.5.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    <<: *locked-down
    image: grafana/grafana:12.3.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana-password
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/kernelframe.json
    secrets: [grafana-password]
    tmpfs: [/tmp]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/kernelframe.json:ro
      - grafana:/var/lib/grafana
    ports:
      - 127.0.0.1:3000:3000

secrets:
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}
  tokens: {file: secrets/tokens}
  grafana-password: {file: secrets/grafana-password}

volumes:
  prometheus:
  grafana:
