# Needs the secret kernelframe-store, whose url is that of a Redis or Valkey which all replicas share.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service.yaml
patches:
  - target: {kind: Deployment, name: kernelframe}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--http-listen=:8080"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--upstream=anthropic=https://api.anthropic.com"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--upstream=openai=https://api.openai.com"}
      # A model can take minutes over a response. The last value of a flag counts.
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --drain-timeout=10m}
      - {op: replace, path: /spec/template/spec/terminationGracePeriodSeconds, value: 630}
      - {op: add, path: /spec/template/spec/containers/0/ports/-, value: {name: gateway, containerPort: 8080}}
      - op: add
        path: /spec/template/spec/containers/0/env
        value: [{name: KERNELFRAME_STORE, valueFrom: {secretKeyRef: {name: kernelframe-store, key: url}}}]
  # Egress is for DNS, the providers and the store. Narrow it to their addresses if you can.
  - target: {kind: NetworkPolicy, name: kernelframe}
    patch: |
      - {op: add, path: /spec/ingress/0/ports/-, value: {port: gateway}}
      - op: add
        path: /spec/egress
        value: [{ports: [{port: 53, protocol: UDP}, {port: 53}, {port: 443}, {port: 6379}]}]
