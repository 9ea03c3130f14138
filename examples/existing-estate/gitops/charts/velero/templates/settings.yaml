apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: settings
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: parameters}
  data:
    - secretKey: BUCKET
      remoteRef:
        key: {{ .Values.parameterPath }}/bucket
    - secretKey: ROLE_ARN
      remoteRef:
        key: {{ .Values.parameterPath }}/role-arn
