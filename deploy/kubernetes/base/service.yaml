# Headless, because a cluster IP would pin each client's one connection, and so all its streams, to one replica.
apiVersion: v1
kind: Service
metadata:
  name: kernelframe
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: kernelframe
  ports:
    - name: grpc
      port: 50051
      targetPort: grpc
    - name: metrics
      port: 9464
      targetPort: metrics
