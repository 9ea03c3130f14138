apiVersion: apps/v1
kind: Deployment
metadata:
  name: velero
spec:
  selector:
    matchLabels: {app: velero}
  template:
    metadata:
      labels: {app: velero}
    spec:
      containers:
        - name: velero
          image: velero
          envFrom:
            - secretRef: {name: settings}
