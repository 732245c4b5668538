apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: token}
spec:
  secretTargetRef: [{parameter: token, name: illumap, key: token}]
