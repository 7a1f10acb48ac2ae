apiVersion: example.coracle.dev/v1
kind: Site
metadata:
  name: home
spec:
  host: www.example.com
  page: Hello
