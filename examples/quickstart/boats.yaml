apiVersion: example.coracle.dev/v1
kind: Boat
metadata:
  name: teifi
spec:
  crew:
    - {role: skipper, paddles: true}
---
apiVersion: example.coracle.dev/v1
kind: Boat
metadata:
  name: severn
spec:
  hull: canvas
  seats: 2
