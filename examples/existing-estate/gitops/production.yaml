# The one Application that is applied by hand. It deploys the others.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: production
  namespace: argocd
spec:
  project: default
  destination: {name: in-cluster, namespace: argocd}
  source:
    repoURL: https://git.example.com/acme/estate.git
    path: gitops/apps
