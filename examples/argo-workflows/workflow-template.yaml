# Needs Argo Workflows 3.6 or later. See docs/how-to/publish-from-a-cluster.md.
apiVersion: argoproj.io/v1alpha1
kind: WorkflowTemplate
metadata:
  name: terragrunt-outpub
spec:
  entrypoint: main
  serviceAccountName: terragrunt # bound to a cloud role, so no key is stored
  parallelism: 10
  arguments:
    parameters:
      - {name: git_ref, value: main}
      - {name: tf_apply_dir, value: live} # a unit or a tree, from the top of the repository
      - {name: repository, value: "https://git.example.com/YOUR-ORG/infrastructure.git"}
      - {name: image, value: "registry.example.com/YOUR-ORG/terragrunt-outpub:TAG"}
  volumes:
    - {name: work, emptyDir: {}}

  templates:
    - name: main
      steps:
        - - name: apply
            template: apply
        - - name: publish
            template: publish
            withParam: "{{steps.apply.outputs.parameters.sources}}"
            arguments:
              parameters:
                - {name: commit, value: "{{steps.apply.outputs.parameters.commit}}"}
                - {name: source, value: "{{item.name}}"}
                - {name: lock, value: "{{item.lock}}"}
        - - name: commit
            template: commit
            arguments:
              parameters:
                - {name: commit, value: "{{steps.apply.outputs.parameters.commit}}"}
                - {name: sources, value: "{{steps.apply.outputs.parameters.sources}}"}

    - name: apply
      inputs:
        parameters:
          - {name: commit, value: "{{workflow.parameters.git_ref}}"}
      # Each pod has its own checkout, so they share no volume and may run on any node.
      # Parameters reach the scripts as variables, never as script text.
      initContainers: &checkout
        - name: checkout
          image: &image "{{workflow.parameters.image}}"
          workingDir: /scratch
          volumeMounts: &work [{name: work, mountPath: /scratch}]
          env:
            - {name: REPOSITORY, value: "{{workflow.parameters.repository}}"}
            - {name: COMMIT, value: "{{inputs.parameters.commit}}"}
          command: [bash, -euc]
          args:
            - |
              git init --quiet repo
              git -C repo remote add -- origin "$REPOSITORY"
              git -C repo fetch --quiet -- origin "$COMMIT"
              git -C repo checkout --quiet --detach FETCH_HEAD
      script:
        image: *image
        workingDir: /scratch/repo
        volumeMounts: *work
        env:
          - {name: TF_APPLY_DIR, value: "{{workflow.parameters.tf_apply_dir}}"}
        command: [bash]
        source: |
          set -euo pipefail
          folder=$(realpath --canonicalize-existing --relative-to=. -- "$TF_APPLY_DIR")
          git rev-parse HEAD > ../commit
          # The sources at or below the folder, each with a mutex's name made from its scope.
          outpub sources --format json | jq --compact-output --arg folder "$folder" '
            map(select((.external | not) and ($folder == "." or (.from + "/" | startswith($folder + "/")))))
            | map({name, lock: (.scopes[0] // .name | gsub("[^A-Za-z0-9_-]"; "-"))})
            | if . == [] then error("outpub.yaml has no source in " + $folder) else . end
          ' > ../sources.json
          terragrunt run --all --non-interactive --working-dir "$folder" -- apply
      outputs:
        parameters:
          - {name: commit, valueFrom: {path: /scratch/commit}}
          - {name: sources, valueFrom: {path: /scratch/sources.json}}

    - name: publish
      inputs:
        parameters: [{name: commit}, {name: source}, {name: lock}]
      synchronization:
        mutexes:
          - name: "outpub-{{inputs.parameters.lock}}"
      retryStrategy: &retries
        limit: "3"
        retryPolicy: Always
        # 3 is a guard's refusal, which would be the same next time.
        expression: lastRetry.exitCode != "3"
        backoff: {duration: 10s, factor: 2}
      initContainers: *checkout
      script:
        image: *image
        workingDir: /scratch/repo
        volumeMounts: *work
        env:
          - {name: SOURCE, value: "{{inputs.parameters.source}}"}
        command: [bash]
        source: |
          outpub apply --only "$SOURCE" --prune

    # Last, so that no manifest reaches Git before its entries exist.
    - name: commit
      inputs:
        parameters: [{name: commit}, {name: sources}]
      synchronization:
        mutexes:
          - name: outpub.git
      retryStrategy: *retries
      initContainers: *checkout
      script:
        image: *image
        workingDir: /scratch/repo
        volumeMounts: *work
        env:
          - {name: GIT_REF, value: "{{workflow.parameters.git_ref}}"}
          - {name: SOURCES, value: "{{inputs.parameters.sources}}"}
        command: [bash]
        source: |
          set -euo pipefail
          branch="refs/heads/${GIT_REF#refs/heads/}"
          found=$(git ls-remote origin "$branch")
          if [ -z "$found" ]; then
            echo "$GIT_REF is not a branch, so the files are not committed."
            exit 0
          fi
          git fetch --quiet origin "$branch"
          # The old config would undo newer manifests, and the new one may name entries that do not exist yet.
          if ! git diff --quiet HEAD FETCH_HEAD -- outpub.yaml; then
            echo "outpub.yaml changed on $GIT_REF during this run, so nothing is committed. Submit it again." >&2
            exit 3
          fi
          # Render onto the branch's newest gitops/, since a rebase would conflict with an overlapping run.
          git reset --quiet FETCH_HEAD
          git clean --quiet --force -d gitops
          git diff --quiet -- gitops || git restore gitops
          # No --only if every source was published: only then are undeclared manifests removed.
          flags=$(outpub sources --format json | jq --raw-output --argjson published "$SOURCES" '
            map(select(.external | not) | .name) - ($published | map(.name))
            | if . == [] then empty else "--only=" + $published[].name end
          ')
          mapfile -t only < <(printf %s "$flags")
          outpub render "${only[@]}"
          mkdir -p gitops
          git add gitops
          git diff --cached --quiet && exit 0
          git config user.name outpub
          git config user.email outpub@example.com
          git commit --quiet --message "Update the files that outpub renders"
          git push --quiet origin "HEAD:$branch"
