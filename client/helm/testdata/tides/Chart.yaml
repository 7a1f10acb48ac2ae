apiVersion: v2
name: tides
version: 1.0.0
