apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: parameters
spec:
  provider:
    aws: {service: ParameterStore, region: eu-west-1}
---
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata:
  name: secrets
spec:
  provider:
    aws: {service: SecretsManager, region: eu-west-1}
