apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: db
  namespace: billing
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: secrets}
  data:
    - secretKey: DB_HOST
      remoteRef: {key: acme/billing/postgres, property: host}
    - secretKey: DB_PORT
      remoteRef: {key: acme/billing/postgres, property: port}
    - secretKey: DB_PASSWORD
      remoteRef: {key: acme/billing/postgres, property: password}
