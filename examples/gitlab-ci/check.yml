# Include it in .gitlab-ci.yml. See docs/how-to/check-a-pull-request.md.
check:
  image:
    name: mambaorg/micromamba:2
    docker: { user: root } # the runner clones as root
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0 # the clone then has the base
  before_script:
    - micromamba install --yes --name base --channel conda-forge python=3.13 pip git curl jq kubernetes-helm kustomize
    - export PATH="$MAMBA_ROOT_PREFIX/bin:$PATH"
    - pip install "git+OUTPUB_GIT_URL@COMMIT"
  script:
    # The first is set if the pipeline runs on the result of the merge.
    - BASE=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - outpub check --base "$BASE" --format markdown | tee outpub-check.md
  after_script:
    # The job's own token may not post a note. Without NOTE_TOKEN, as in a fork, the report is the artifact.
    - |
      if [ -s outpub-check.md ] && [ -n "${NOTE_TOKEN:-}" ]; then
        api() { printf 'PRIVATE-TOKEN: %s\n' "$NOTE_TOKEN" | curl --fail --silent --show-error --header @- "$@"; }
        notes="$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
        own=$(api "$notes?per_page=100" | jq --argjson me "$(api "$CI_API_V4_URL/user" | jq .id)" \
          'first(.[] | select(.author.id == $me and (.body | startswith("### outpub check"))) | .id)')
        if [ -n "$own" ]; then set -- --request PUT "$notes/$own"; else set -- "$notes"; fi
        api --output /dev/null --data-urlencode body@outpub-check.md "$@"
      fi
  artifacts:
    when: always
    expose_as: outpub check
    paths: [outpub-check.md]
