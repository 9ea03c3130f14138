#!/bin/sh
# What `make demo` shows. It needs no account and no network, and writes only to .demo/.
set -eu
cd "$(dirname "$0")/.."
top=$PWD
PATH="$top/.venv/bin:$PATH:$top/.tools/bin"

say() { printf '\n== %s\n\n' "$*"; }
show() {
  printf '$ %s\n' "$*"
  "$@"
}
show_a_break() {
  status=0
  show "$@" || status=$?
  [ "$status" -eq 3 ]
}
# The user's own settings might sign the commit, or run hooks on it.
plain_git() {
  GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 git -c user.name=demo -c user.email=demo@example.com "$@"
}

# Under a Git hook, these name the clone's own repository.
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
rm -rf .demo
mkdir .demo
cp -R examples/existing-estate .demo/example
cd .demo/example

if ! command -v helm > /dev/null; then
  say "helm is not installed, so outpub will report that it cannot read the example's one chart. It checks the rest."
fi

if command -v git > /dev/null; then
  plain_git init -q
  plain_git checkout -q -b main
  plain_git add .
  plain_git commit -q -m "Start"
  whole="outpub check"
  change="--base main"
else
  say "git is not installed, so a saved Terraform plan stands in for the comparison with the branch main."
  whole="outpub check --repo ."
  change="--tfplan rename-password.json --readers gitops"
fi

say "1. outpub follows each value from Terraform's source, through Argo CD's manifests, to its pods. It reads no state."
show $whole

say "2. A change in Terraform renames one field of a secret. outpub stops it."
sed 's/"password"/"db_password"/' "$top/examples/existing-estate/infra/main.tf" > infra/main.tf
show_a_break outpub check $change
# Without helm, links writes the page and then fails for the chart, which check has just reported.
outpub links $change --format html > ../links.html 2> /dev/null || [ -s ../links.html ]

cd "$top"
say "3. outpub can publish too. Terraform's outputs go to a store, here a file, and it writes the manifests that read them."
show outpub apply -c examples/eks-platform/outpub.yaml --env demo

say "4. One of them, from Terraform's output to its Secret:"
show outpub links -c examples/eks-platform/outpub.yaml --env demo --match database.password
echo
show grep -A 2 'secretKey: DB_PASSWORD' .demo/externalsecrets/billing_db.yaml

say "Open .demo/links.html to explore the links of step 2. The command is .venv/bin/outpub; docs/tutorial.md goes on from here."
