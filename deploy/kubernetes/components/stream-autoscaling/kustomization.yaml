# Needs an adapter that serves kernelframe_streams_active through the custom metrics API.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: HorizontalPodAutoscaler, name: kernelframe}
    patch: |
      # Well under one caller's default cap, which is half of --max-streams.
      - op: add
        path: /spec/metrics/-
        value:
          type: Pods
          pods:
            metric: {name: kernelframe_streams_active}
            target: {type: AverageValue, averageValue: "7000"}
