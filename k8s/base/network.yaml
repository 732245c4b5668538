# Nothing comes or goes but names, and what the other policies allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: door}
spec:
  podSelector: {matchLabels: {role: door}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8750}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: callers}
spec:
  podSelector:
    matchExpressions: [{key: role, operator: In, values: [door, service, worker]}]
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {role: service}}}]
      ports: [{port: 8750}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector: {matchLabels: {role: service}}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: role, operator: In, values: [door, service, worker]}]
        - namespaceSelector:  # for /metrics and /backlog
            matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [monitoring, keda]}]
      ports: [{port: 8750}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: store-users}
spec:
  podSelector:
    matchExpressions: [{key: role, operator: In, values: [service, worker, upkeep]}]
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app: postgres}}}]
      ports: [{port: 5432}]
