# A cluster IP keeps a client's connection on one replica, which then has its threads in memory.
apiVersion: v1
kind: Service
metadata:
  name: kernelframe-gateway
  namespace: kernelframe
spec:
  selector:
    app.kubernetes.io/name: kernelframe
  ports:
    - name: gateway
      port: 8080
      targetPort: gateway
