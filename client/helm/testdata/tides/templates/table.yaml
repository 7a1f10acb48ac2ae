apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  high: {{ quote .Values.high }}
