# See docs/how-to/publish-from-ci.md. Set PLAN_ROLE_ARN, APPLY_ROLE_ARN and AWS_DEFAULT_REGION as CI/CD variables.
.terraform:
  image:
    name: registry.example.com/YOUR-ORG/terraform-outpub:TAG # outpub's image, with terraform, git and curl
    entrypoint: [""]
  id_tokens:
    OIDC_TOKEN:
      aud: sts.amazonaws.com
  before_script:
    # The runner clones as root, and the image runs as user 999.
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    # Outside the checkout, so that nothing in it can be committed or uploaded.
    - PRIVATE=$(mktemp -d)
    - export AWS_WEB_IDENTITY_TOKEN_FILE="$PRIVATE/token"
    - printf %s "$OIDC_TOKEN" > "$AWS_WEB_IDENTITY_TOKEN_FILE"
    - terraform -chdir=infra init -input=false

plan:
  extends: .terraform
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    AWS_ROLE_ARN: $PLAN_ROLE_ARN
  script:
    - terraform -chdir=infra plan -input=false -lock=false -out="$PRIVATE/tfplan"
    - terraform -chdir=infra show -json "$PRIVATE/tfplan" > "$PRIVATE/plan.json"
    - outpub plan --tfplan "infra=$PRIVATE/plan.json" --offline --prune --format markdown > outpub-plan.md
  after_script:
    # This runs after a refusal too. The job's own token may not post a note, so that needs NOTE_TOKEN.
    - |
      if [ -s outpub-plan.md ] && [ -n "${NOTE_TOKEN:-}" ]; then
        printf 'PRIVATE-TOKEN: %s\n' "$NOTE_TOKEN" |
          curl --fail --silent --show-error --output /dev/null --header @- --data-urlencode body@outpub-plan.md \
            "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    expose_as: outpub plan
    paths: [outpub-plan.md]

publish:
  extends: .terraform
  stage: deploy
  resource_group: publish
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    AWS_ROLE_ARN: $APPLY_ROLE_ARN
  # With "Prevent outdated deployment jobs", an environment stops an old pipeline from rolling anything back.
  environment: production
  script:
    # This commit may lack the files that an earlier pipeline pushed, and a rebase would conflict with them.
    - |
      take_newest_gitops() {
        git fetch --quiet "$CI_REPOSITORY_URL" "refs/heads/$CI_DEFAULT_BRANCH"
        git reset --quiet FETCH_HEAD
        git clean --quiet --force -d gitops
        git diff --quiet -- gitops || git restore gitops
      }
    - terraform -chdir=infra apply -input=false -auto-approve
    # First, since a prune spares the entries that these manifests name.
    - take_newest_gitops
    - outpub apply --prune
    - take_newest_gitops
    - |
      if ! git diff --quiet "$CI_COMMIT_SHA" HEAD -- outpub.yaml; then
        echo "outpub.yaml changed on the branch, so the pipeline for that change will commit the files."
        exit 0
      fi
    - outpub render
    - git add gitops
    # A push with the job's own token starts no further pipeline.
    - |
      if ! git diff --cached --quiet; then
        git config user.name outpub
        git config user.email outpub@example.com
        git commit --message "Update the files that outpub renders"
        git push "$CI_REPOSITORY_URL" "HEAD:refs/heads/$CI_DEFAULT_BRANCH"
      fi
