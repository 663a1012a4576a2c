apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kernelframe
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: kernelframe
  # No egress rule: the server calls nothing, so state has no way out but back to its caller.
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kernelframe/client: "true"
      ports:
        - port: grpc
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: metrics
