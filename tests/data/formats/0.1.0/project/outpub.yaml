version: 1
sources:
  eks: {from: terraform.tfstate, base64: [alert]}
stores:
  entries: {url: "file://store.json?scope=prod", secretStore: first}
  bundle: {url: "file://bundle.json?scope=prod&layout=bundle", secretStore: {name: second, kind: SecretStore}}
environments:
  current: {eso: "2.9", mode: merge}
  old: {eso: "0.15", mode: reference}
  between: {eso: "2.4", mode: reference}
out: out/${env}
eso: {version: "${eso}", refreshInterval: 15m}
secrets:
  billing/db:
    store: bundle
    data: {PASSWORD: eks.database.password, ZONES: {from: eks.zones, join: ",", as: zone_list}, FIXED: {value: 1}}
    template: {DSN: "password={{ .PASSWORD }}"}
  billing/login:
    when: [current]
    type: kubernetes.io/basic-auth
    templateOnly: true
    deletionPolicy: Delete
    data: {secret: eks.database.password}
    template: {username: app, password: "{{ .secret }}"}
    labels: {team: billing}
    annotations: {cluster: eks.name}
  everything: {when: [current], all: eks, namespaceSelector: {matchLabels: {team: billing}}}
argocd:
  secret: {mode: "${mode}", data: {webhook.github.secret: eks.database.password}}
  clusters:
    in-cluster: {when: [current], mode: create, annotations: {name: eks.name}, labels: {env: prod}}
    spoke: {when: [current], mode: create, server: eks.url, config: {bearerToken: eks.database.password}}
    theirs: {when: [current], mode: merge, secretName: cluster-theirs, annotations: {zones: eks.zones}}
  repositories:
    charts: {when: [current], kind: repo-creds, data: {url: "https://git.example", password: eks.database.password}}
    apps: {when: [current], data: {url: "https://git.example/apps", password: eks.database.password}}
flux:
  flux-system/vars: {when: [current], kind: ConfigMap, data: {NAME: eks.name}}
  flux-system/secrets: {when: [current], data: {PASSWORD: eks.database.password}}
files:
  out/values.json: {when: [current], values: {"cluster.zones": eks.zones, size: eks.size}}
  out/values.yaml: {when: [current], values: {"cluster.zones": eks.zones, "list[0].name": eks.name, size: eks.size}}
  gitops/values.yaml: {when: [current], mode: patch, values: {"cluster.name": eks.name, "cluster.zones": eks.zones}}
