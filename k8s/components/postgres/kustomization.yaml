# One PostgreSQL server on one volume, with no standby.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [postgres.yaml]
configMapGenerator:
  - name: database
    literals: ["url=postgresql://illumap@postgres:5432/illumap"]
