apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: kernelframe
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: kernelframe
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
    # Quiet streams cost memory and no CPU.
    - type: Resource
      resource:
        name: memory
        target: {type: Utilization, averageUtilization: 60}
  behavior:
    # Each stream of a removed replica pays for a keyframe, so shrink slowly.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
