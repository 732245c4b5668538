apiVersion: apps/v1
kind: Deployment
metadata: {name: cfd-gpu-worker, labels: {role: worker}}
spec:
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}  # there may be no GPU to spare
  selector: {matchLabels: {app: cfd-gpu-worker}}
  template:
    metadata: {labels: {app: cfd-gpu-worker, role: worker}}
    spec:
      initContainers: [{name: store, image: illumap-cfd-cuda}]
      containers:
        - name: illumap
          image: illumap-cfd-cuda
          resources: {requests: {cpu: 2, memory: 2Gi}, limits: {nvidia.com/gpu: 1, memory: 8Gi}}
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
