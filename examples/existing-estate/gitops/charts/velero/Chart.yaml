apiVersion: v2
name: velero
version: 1.0.0
