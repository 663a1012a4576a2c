apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kernelframe
  namespace: kernelframe
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: kernelframe
  endpoints:
    - port: metrics
      interval: 15s
