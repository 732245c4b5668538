apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: illumap
          env:
            - {name: ILLUMAP_DATABASE_URL, valueFrom: {configMapKeyRef: {name: database, key: url}}}
            - {name: PGPASSWORD, valueFrom: {secretKeyRef: {name: illumap, key: database-password}}}
