apiVersion: v1
kind: ConfigMap
metadata:
  name: notes
  labels: {copy: "yes"}
data:
  text: Hello
