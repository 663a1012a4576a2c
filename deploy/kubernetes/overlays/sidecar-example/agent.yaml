# Stands for your agent's own Deployment. The first label is all that it needs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agent
  labels:
    kernelframe/sidecar: "true"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agent
    spec:
      containers:
        - name: agent
          image: your-agent:dev
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
