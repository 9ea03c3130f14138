# Copy to .github/workflows/. See docs/how-to/publish-from-ci.md.
name: Plan

on: pull_request

permissions:
  contents: read
  id-token: write # for OIDC
  pull-requests: write

concurrency:
  group: plan-${{ github.event.pull_request.number }}

jobs:
  plan:
    # A fork's pull request gets no OIDC token.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # it would copy secrets into the step's outputs
      - name: Plan the infrastructure
        # Both files hold secrets. Never upload them.
        run: |
          terraform -chdir=infra init -input=false
          terraform -chdir=infra plan -input=false -lock=false -out="$RUNNER_TEMP/tfplan"
          terraform -chdir=infra show -json "$RUNNER_TEMP/tfplan" > "$RUNNER_TEMP/plan.json"
      - name: Plan the entries and manifests
        uses: YOUR-ORG/outpub@COMMIT
        with:
          args: plan --tfplan "infra=${{ runner.temp }}/plan.json" --offline --prune --format markdown
          comment: true
