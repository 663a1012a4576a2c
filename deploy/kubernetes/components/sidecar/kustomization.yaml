# Gives each Deployment labelled kernelframe/sidecar=true a server of its own, on 127.0.0.1:50051.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: sidecar.yaml
    target: {kind: Deployment, labelSelector: kernelframe/sidecar=true}
