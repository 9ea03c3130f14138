# Copy to .github/workflows/. See docs/how-to/publish-from-ci.md.
name: Publish

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: write
  id-token: write # for OIDC

concurrency:
  group: publish

jobs:
  publish:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: main # its newest commit, so that repeating an old run rolls nothing back
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.APPLY_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # it would copy secrets into the step's outputs
      - name: Apply the infrastructure
        run: |
          terraform -chdir=infra init -input=false
          terraform -chdir=infra apply -input=false -auto-approve
      - name: Publish
        uses: YOUR-ORG/outpub@COMMIT
        with:
          args: apply --prune
      - name: Commit the rendered files
        # A push with the workflow's own token starts no further run.
        run: |
          git fetch origin main
          if ! git diff --quiet HEAD FETCH_HEAD -- outpub.yaml; then
            echo "outpub.yaml changed on main, so the run for that change will commit the files."
            exit 0
          fi
          # Render onto the branch's newest gitops/, since a rebase could conflict with a push made meanwhile.
          git reset --quiet FETCH_HEAD
          git clean --quiet --force -d gitops
          git diff --quiet -- gitops || git restore gitops
          outpub render
          git add gitops
          git diff --cached --quiet && exit 0
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git commit --message "Update the files that outpub renders"
          git push origin HEAD:main
