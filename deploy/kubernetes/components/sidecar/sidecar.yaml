apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: frame-server
          image: kernelframe:dev
          restartPolicy: Always # starts before the agent, and stops after it
          args:
            - --listen=127.0.0.1:50051
            - --max-streams=1000
            - --max-memory-bytes=256MiB
          ports:
            - {name: frame-metrics, containerPort: 9464}
          startupProbe:
            httpGet: {path: /readyz, port: frame-metrics}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: frame-metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
