# The pod starts once the Job has brought the store to this version's format.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      initContainers:
        - name: store
          command: [illumap, migrate, --wait]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: tmp, mountPath: /tmp}]
          env:
            - {name: ILLUMAP_DATABASE_URL, valueFrom: {configMapKeyRef: {name: database, key: url}}}
            - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: illumap, key: database-password}}}
