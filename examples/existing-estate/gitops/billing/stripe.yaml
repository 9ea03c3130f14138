apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: stripe
  namespace: billing
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: secrets}
  data:
    - secretKey: STRIPE_KEY
      remoteRef: {key: acme/billing/stripe}
