# Not a Kubernetes resource: argocd-cmp-server reads this file, which kustomization.yaml puts in a ConfigMap.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: outpub
spec:
  # With no `discover`, only Applications that name the plugin use it.
  generate:
    command: [sh, -c]
    args:
      # The build comes first and alone, since sh has no pipefail and a part of an app must never be synced.
      # OUTPUB_FROM is the sidecar's. An Application can set only names that start with ARGOCD_ENV_.
      - |
        set -eu
        fill() { outpub substitute "$1" ${OUTPUB_FROM:+--from "$OUTPUB_FROM"}; }
        if [ -e kustomization.yaml ] || [ -e kustomization.yml ] || [ -e Kustomization ]; then
          manifests=$(kustomize build .)
        elif [ -e Chart.yaml ]; then
          helm dependency build > /dev/null
          manifests=$(printf '%s' "${ARGOCD_ENV_HELM_VALUES:-}" | helm template --include-crds --values=- \
            --namespace="$ARGOCD_APP_NAMESPACE" -- "${ARGOCD_APP_NAME#*_}" .)
        else
          fill .
          exit
        fi
        printf '%s\n' "$manifests" | fill -
