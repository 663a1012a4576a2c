apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kernelframe
labels:
  - pairs:
      app.kubernetes.io/name: kernelframe
    includeSelectors: false
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
  - autoscaler.yaml
  - network-policy.yaml
