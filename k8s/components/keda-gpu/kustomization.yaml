# GPU workers only while there is work for them. It needs the components `gpu` and `keda`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scaling.yaml]
configMapGenerator:
  - {name: settings, behavior: merge, literals: [ILLUMAP_GPUS_ON_DEMAND=true]}
