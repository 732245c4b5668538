# What illumap's pods have in common, by their role. It comes last in an overlay.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - {path: every.yaml, target: {labelSelector: role}}
  - {path: web.yaml, target: {labelSelector: "role in (door, service)"}}
  - {path: worker.yaml, target: {labelSelector: role=worker}}
  - {path: store.yaml, target: {labelSelector: "role in (service, worker, upkeep)"}}
  - {path: migrated.yaml, target: {labelSelector: "role in (service, worker)"}}
images:
  - {name: illumap-studio, newTag: 0.1.0}
  - {name: illumap-search, newTag: 0.1.0}
  - {name: illumap-surrogate, newTag: 0.1.0}
  - {name: illumap-cfd, newTag: 0.1.0}
  - {name: illumap-cfd-cuda, newTag: 0.1.0}
  - {name: illumap-phenotype, newTag: 0.1.0}
