apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  namespace: billing
spec:
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
        - name: api
          image: api
          envFrom:
            - secretRef: {name: db}
            - secretRef: {name: stripe}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: invoicer
  namespace: billing
spec:
  selector:
    matchLabels: {app: invoicer}
  template:
    metadata:
      labels: {app: invoicer}
    spec:
      containers:
        - name: invoicer
          image: invoicer
          envFrom:
            - secretRef: {name: db}
