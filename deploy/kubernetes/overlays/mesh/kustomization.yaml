# For a service mesh that enforces mutual TLS and balances each stream. Without one, any allowed pod can call in the clear.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: {kind: Deployment, name: kernelframe}
    patch: |
      - op: replace
        path: /spec/template/spec/containers/0/args
        value: [--insecure, --max-stream-age=30m, --drain-delay=10s, --drain-timeout=20s]
      - {op: remove, path: /spec/template/spec/containers/0/volumeMounts}
      - {op: remove, path: /spec/template/spec/volumes}
  # Meshes balance what is sent to a cluster IP, and pass a headless Service's traffic straight through.
  - target: {kind: Service, name: kernelframe}
    patch: |
      - {op: remove, path: /spec/clusterIP}
      - {op: add, path: /spec/ports/0/appProtocol, value: grpc}
  # The mesh's proxy has to reach DNS and its control plane.
  - target: {kind: NetworkPolicy, name: kernelframe}
    patch: |
      - {op: replace, path: /spec/policyTypes, value: [Ingress]}
