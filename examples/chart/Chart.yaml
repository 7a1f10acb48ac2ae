apiVersion: v2
name: shop
description: A small chart for trying the simulated cluster. Its image does not have to exist.
version: 1.0.0
