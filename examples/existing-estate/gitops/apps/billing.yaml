apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: billing
  namespace: argocd
spec:
  project: default
  destination: {name: in-cluster, namespace: billing}
  source:
    repoURL: https://git.example.com/acme/estate.git
    path: gitops/billing
