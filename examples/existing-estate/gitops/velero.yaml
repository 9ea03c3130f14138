apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: settings
  namespace: velero
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: parameters}
  data:
    - secretKey: BUCKET
      remoteRef: {key: /acme/velero/bucket}
    - secretKey: ROLE_ARN
      remoteRef: {key: /acme/velero/role-arn}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: velero
  namespace: velero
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
