apiVersion: example.coracle.dev/v1
kind: Site
metadata:
  name: home
