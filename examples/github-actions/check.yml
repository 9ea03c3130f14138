# Copy to .github/workflows/. See docs/how-to/check-a-pull-request.md.
name: Check

on: [pull_request, merge_group]

permissions:
  contents: read
  pull-requests: write # for the comment; a fork's job gets the summary and the marked lines alone

jobs:
  check:
    # This image has helm and kustomize. On another, add azure/setup-helm and azure/setup-kubectl.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: YOUR-ORG/outpub@COMMIT
        with: { check: true }
