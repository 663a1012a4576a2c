apiVersion: 1
providers:
  - name: kernelframe
    type: file
    options:
      path: /etc/grafana/dashboards
