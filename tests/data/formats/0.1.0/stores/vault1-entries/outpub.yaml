version: 1
sources:
  eks: {from: terraform.tfstate, include: [name, alert, zones, database], base64: [alert]}
stores:
  main:
    url: ${url}
    secretStore: {name: main, create: {server: 'https://vault.example:8200', role: eso, serviceAccount: external-secrets/reader}}
out: out
secrets:
  apps/all: {all: eks, data: {PASSWORD: eks.database.password, ZONES: {from: eks.zones, join: ","}}}
