# Each targetValue is the jobs for one worker. Running jobs count, so that busy workers are not taken away.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: cfd-worker}
spec:
  scaleTargetRef: {name: cfd-worker}
  minReplicaCount: 1
  maxReplicaCount: 32
  triggers:
    - type: metrics-api
      authenticationRef: {name: token}
      metadata:
        url: http://cfd.illumap.svc:8750/backlog?queue=simulations-auto&queue=simulations-cpu
        valueLocation: jobs
        targetValue: "1"
        authMode: bearer
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: search-worker}
spec:
  scaleTargetRef: {name: search-worker}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      authenticationRef: {name: token}
      metadata:
        url: http://search.illumap.svc:8750/backlog?queue=studies&queue=maps
        valueLocation: jobs
        targetValue: "4"
        authMode: bearer
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: surrogate-worker}
spec:
  scaleTargetRef: {name: surrogate-worker}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: metrics-api
      authenticationRef: {name: token}
      metadata:
        url: http://surrogate.illumap.svc:8750/backlog?queue=models&queue=judgements
        valueLocation: jobs
        targetValue: "2"
        authMode: bearer
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: phenotype-worker}
spec:
  scaleTargetRef: {name: phenotype-worker}
  minReplicaCount: 1
  maxReplicaCount: 8
  triggers:
    - type: metrics-api
      authenticationRef: {name: token}
      metadata:
        url: http://phenotype.illumap.svc:8750/backlog?queue=phenotype_sets&queue=trainings
        valueLocation: jobs
        targetValue: "2"
        authMode: bearer
