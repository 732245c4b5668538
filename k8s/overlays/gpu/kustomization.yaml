apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: illumap
resources: [../../base]
components:
  - ../../components/postgres
  - ../../components/gpu
  - ../../components/pods
