apiVersion: v1
kind: Namespace
metadata:
  name: kernelframe
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
