apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: cfd-gpu-worker}
spec:
  scaleTargetRef: {name: cfd-gpu-worker}
  minReplicaCount: 0
  maxReplicaCount: 4
  pollingInterval: 10
  cooldownPeriod: 300
  triggers:
    - type: metrics-api
      authenticationRef: {name: token}
      metadata:
        url: http://cfd.illumap.svc:8750/backlog?queue=simulations-cuda&queue=simulations-auto-cuda
        valueLocation: jobs
        targetValue: "32"
        authMode: bearer
    # With no GPU worker, `auto` goes to the CPU's queue. More than eight there start one, which takes them over.
    - type: metrics-api
      authenticationRef: {name: token}
      metadata:
        url: http://cfd.illumap.svc:8750/backlog?queue=simulations-auto
        valueLocation: jobs
        targetValue: "32"
        activationTargetValue: "8"
        authMode: bearer
