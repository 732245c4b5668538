apiVersion: batch/v1
kind: Job
metadata: {name: migrate, labels: {role: upkeep}}
spec:
  backoffLimit: 20  # the database may still be starting
  ttlSecondsAfterFinished: 600  # so that a later `kubectl apply` makes it anew
  template:
    metadata: {labels: {app: migrate, role: upkeep}}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: illumap
          image: illumap-search
          command: [illumap, migrate]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
