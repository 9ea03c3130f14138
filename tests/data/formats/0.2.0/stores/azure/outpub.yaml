version: 1
sources: {eks: terraform.tfstate}
publish: referenced
environments: {prod: {}}
stores:
  main: ${url}
entries:
  exact020--name: eks.name
  exact020--db: {fields: {password: eks.database.password, zones: eks.zones, engine: {value: postgres}}}
  exact020--shared: {fields: {cluster: eks.name}}
out: out
secrets:
  apps/db: {data: {PASSWORD: {entry: exact020--db, field: password}, NAME: {entry: exact020--name}}}
configMaps:
  apps/cluster: {data: {NAME: eks.name}}
