apiVersion: apps/v1
kind: Deployment
metadata:
  name: kernelframe
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels:
      app.kubernetes.io/name: kernelframe
  # Clients have to find a new replica before the next old one goes, and DNS is cached for up to 30 s.
  minReadySeconds: 30
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kernelframe
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45 # over --drain-delay plus --drain-timeout
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: kernelframe
      containers:
        - name: frame-server
          image: kernelframe:dev
          args:
            - --tls-cert=/secrets/tls.crt
            - --tls-key=/secrets/tls.key
            - --tokens-file=/secrets/tokens
            # A client looks DNS up again only when a connection closes. This is how it finds a new replica.
            - --max-connection-age=1m
            # And this is how streams that last for hours come to share it.
            - --max-stream-age=30m
            - --drain-delay=10s
            - --drain-timeout=20s
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # Over HTTP, because the kubelet's gRPC probe has no TLS.
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          # The default --max-memory-bytes, an eighth more, and 128 MiB.
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A whole volume, since a subPath mount would never see a rotated secret.
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          projected:
            defaultMode: 0440
            sources:
              - secret: {name: kernelframe-tls}
              - secret: {name: kernelframe-tokens}
