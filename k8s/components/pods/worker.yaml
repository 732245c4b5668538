apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 30  # on SIGTERM it hands its jobs back at once
      containers:
        - name: illumap
          env: [{name: ILLUMAP_PULSE_FILE, value: /tmp/pulse}]
          startupProbe:
            exec: &recent {command: [sh, -c, 'find "$ILLUMAP_PULSE_FILE" -mmin -5 | grep -q .']}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120  # a GPU worker compiles two engines first
          livenessProbe: {exec: *recent, periodSeconds: 60, timeoutSeconds: 10}
