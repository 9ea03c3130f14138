#!/bin/sh
# What `make demo` shows. It needs no account and no network, and writes only to .demo/.
set -eu
cd "$(dirname "$0")/.."
top=$PWD
PATH="$top/.venv/bin:$PATH"

say() { printf '\n== %s\n\n' "$*"; }
show() {
  printf '$ %s\n' "$*"
  "$@"
}

rm -rf .demo
say "1. Terraform's outputs go to a store, here a file, and outpub writes the manifests that read them."
show outpub apply -c examples/eks-platform/outpub.yaml --env demo

say "2. One of them, from Terraform's output to its Secret:"
show outpub links -c examples/eks-platform/outpub.yaml --env demo --match database.password
echo
show grep -A 2 'secretKey: DB_PASSWORD' .demo/externalsecrets/billing_db.yaml

cd examples/existing-estate
say "3. Another estate has never used outpub. Its Terraform writes the entries, and its manifests are hand-written."
show outpub check infra.tfstate --readers gitops

say "4. A pull request there renames one field of a secret. outpub reads its plan, and stops it."
status=0
show outpub check --tfplan rename-password.json --readers gitops || status=$?
[ "$status" -eq 3 ]

outpub links --tfplan rename-password.json --readers gitops --format html > "$top/.demo/links.html"
say "Open .demo/links.html to explore those links. The command is .venv/bin/outpub; docs/tutorial.md goes on from here."
