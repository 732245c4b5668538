# The workers follow the number of queued plus running jobs. The cluster needs KEDA, in the namespace `keda`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [token.yaml, scaling.yaml]
patches:
  - target: {kind: Deployment, name: cfd-worker}
    patch: "- {op: remove, path: /spec/replicas}"  # or each `kubectl apply` would set it back
