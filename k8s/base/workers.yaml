# What the pods have in common is in components/pods.
apiVersion: apps/v1
kind: Deployment
metadata: {name: search-worker, labels: {role: worker}}
spec:
  selector: {matchLabels: {app: search-worker}}
  template:
    metadata: {labels: {app: search-worker, role: worker}}
    spec:
      initContainers: [{name: store, image: illumap-search}]
      containers:
        - name: illumap
          image: illumap-search
          command: [illumap, worker, search]
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: surrogate-worker, labels: {role: worker}}
spec:
  selector: {matchLabels: {app: surrogate-worker}}
  template:
    metadata: {labels: {app: surrogate-worker, role: worker}}
    spec:
      initContainers: [{name: store, image: illumap-surrogate}]
      containers:
        - name: illumap
          image: illumap-surrogate
          command: [illumap, worker, surrogate]
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 8Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: phenotype-worker, labels: {role: worker}}
spec:
  selector: {matchLabels: {app: phenotype-worker}}
  template:
    metadata: {labels: {app: phenotype-worker, role: worker}}
    spec:
      initContainers: [{name: store, image: illumap-phenotype}]
      containers:
        - name: illumap
          image: illumap-phenotype
          command: [illumap, worker, phenotype]
          resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 4Gi}}
---
# One simulation on one core each. Without a limit, a worker would borrow the node's other cores.
apiVersion: apps/v1
kind: Deployment
metadata: {name: cfd-worker, labels: {role: worker}}
spec:
  replicas: 4
  selector: {matchLabels: {app: cfd-worker}}
  template:
    metadata: {labels: {app: cfd-worker, role: worker}}
    spec:
      initContainers: [{name: store, image: illumap-cfd}]
      containers:
        - name: illumap
          image: illumap-cfd
          command: [illumap, worker, cfd]
          resources: {requests: {cpu: 1, memory: 512Mi}, limits: {cpu: 1, memory: 2Gi}}
