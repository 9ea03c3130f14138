apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: oidc
  namespace: argocd
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: parameters}
  data:
    - secretKey: clientSecret
      remoteRef: {key: /acme/argocd/client-secret}
  target:
    template:
      mergePolicy: Merge
      metadata:
        labels: {app.kubernetes.io/part-of: argocd}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  namespace: argocd
data:
  oidc.config: |
    name: Acme
    issuer: https://login.example.com
    clientID: argocd
    clientSecret: $oidc:clientSecret
