# Everything but the database. The Secrets are yours to create: see docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [namespace.yaml, services.yaml, workers.yaml, migrate.yaml, network.yaml, ingress.yaml]
configMapGenerator:
  - name: settings
    literals:
      - ILLUMAP_SEARCH_URL=http://search:8750
      - ILLUMAP_SURROGATE_URL=http://surrogate:8750
      - ILLUMAP_CFD_URL=http://cfd:8750
      - ILLUMAP_PHENOTYPE_URL=http://phenotype:8750
      - ILLUMAP_AUTO_MIGRATE=false
