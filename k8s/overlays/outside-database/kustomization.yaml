apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: illumap
resources: [../../base]
components:
  - ../../components/pods
# Put your server's name, and its network, in place of these two examples.
configMapGenerator:
  - name: database
    literals: ["url=postgresql://illumap@database.example.com:5432/illumap?sslmode=require"]
patches:
  - target: {kind: NetworkPolicy, name: store-users}
    patch: "- {op: replace, path: /spec/egress/0/to, value: [{ipBlock: {cidr: 192.0.2.0/24}}]}"
