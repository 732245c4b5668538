apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: illumap
  annotations:  # any controller must let large uploads and long waits through
    nginx.ingress.kubernetes.io/proxy-body-size: 512m
    nginx.ingress.kubernetes.io/proxy-read-timeout: "3600"
spec:
  tls: [{hosts: [illumap.example.com], secretName: illumap-tls}]
  rules:
    - host: illumap.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: studio, port: {name: http}}}}
