# What the pods have in common is in components/pods.
apiVersion: apps/v1
kind: Deployment
metadata: {name: studio, labels: {role: door}}
spec:
  selector: {matchLabels: {app: studio}}
  template:
    metadata: {labels: {app: studio, role: door}}
    spec:
      containers:
        - name: illumap
          image: illumap-studio
          resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 1Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: studio}
spec: {selector: {app: studio}, ports: [{name: http, port: 8750}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, labels: {role: service}}
spec:
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search, role: service}}
    spec:
      initContainers: [{name: store, image: illumap-search}]
      containers:
        - name: illumap
          image: illumap-search
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: search}
spec: {selector: {app: search}, ports: [{name: http, port: 8750}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: surrogate, labels: {role: service}}
spec:
  selector: {matchLabels: {app: surrogate}}
  template:
    metadata: {labels: {app: surrogate, role: service}}
    spec:
      initContainers: [{name: store, image: illumap-surrogate}]
      containers:
        - name: illumap
          image: illumap-surrogate
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: surrogate}
spec: {selector: {app: surrogate}, ports: [{name: http, port: 8750}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cfd, labels: {role: service}}
spec:
  selector: {matchLabels: {app: cfd}}
  template:
    metadata: {labels: {app: cfd, role: service}}
    spec:
      initContainers: [{name: store, image: illumap-cfd}]
      containers:
        - name: illumap
          image: illumap-cfd
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: cfd}
spec: {selector: {app: cfd}, ports: [{name: http, port: 8750}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: phenotype, labels: {role: service}}
spec:
  selector: {matchLabels: {app: phenotype}}
  template:
    metadata: {labels: {app: phenotype, role: service}}
    spec:
      initContainers: [{name: store, image: illumap-phenotype}]
      containers:
        - name: illumap
          image: illumap-phenotype
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 4Gi}}
---
apiVersion: v1
kind: Service
metadata: {name: phenotype}
spec: {selector: {app: phenotype}, ports: [{name: http, port: 8750}]}
