apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: velero
  namespace: argocd
spec:
  project: default
  destination: {name: in-cluster, namespace: velero}
  source:
    repoURL: https://git.example.com/acme/estate.git
    path: gitops/charts/velero
    helm:
      valuesObject:
        parameterPath: /acme/velero
