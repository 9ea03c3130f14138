name: outpub
description: Check a pull request, run outpub, or only put it on PATH. For Linux and macOS runners.

inputs:
  check:
    description: >-
      If true, run `outpub check` against the pull request's base, mark the lines, write the job's summary and keep a
      comment. Charts and overlays need helm and kustomize on PATH, as GitHub's Ubuntu runners have them.
    default: "false"
  args:
    description: >-
      The arguments, such as `apply --prune`; with `check`, more flags for it. Quotes group words; nothing is expanded.
      With neither, the action only installs.
    default: ""
  comment:
    description: Whether to keep the Markdown report as a comment on the pull request. By default, only with `check`.
    default: ""
  token:
    description: For the comment, and to fetch the base.
    default: ${{ github.token }}
  extras:
    description: The optional SDKs, separated by commas, out of gcp, azure, kubernetes, provider and all.
    default: ""
  working-directory:
    description: Where to run outpub.
    default: .

outputs:
  exit-code:
    description: 0 done, 1 error, 2 differences, 3 refused by a guard or a broken link. The step fails on 1 and 3.
    value: ${{ steps.run.outputs.exit-code }}
  report:
    description: The path of a file that holds outpub's standard output, or empty if there was none.
    value: ${{ steps.run.outputs.report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false # the job keeps its own Python

    - name: Install outpub
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        # pip only warns about an extra that does not exist.
        if ! [[ "$EXTRAS" =~ ^((gcp|azure|kubernetes|provider|all)(, *|$))*$ ]]; then
          echo "::error::extras takes gcp, azure, kubernetes, provider or all, separated by commas."
          exit 1
        fi
        home="$RUNNER_TEMP/outpub"
        # On a self-hosted runner, this Python finds its own library only by this variable.
        libraries="$(dirname "$PYTHON")/../lib"
        export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        [ -d "$home/venv" ] || "$PYTHON" -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        mkdir -p "$home/bin"
        for name in outpub outpub-provider; do
          printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "$LD_LIBRARY_PATH" "$home/venv/bin/$name" > "$home/bin/$name"
          chmod +x "$home/bin/$name"
        done
        echo "$home/bin" >> "$GITHUB_PATH"

    - name: Run outpub
      id: run
      if: inputs.args != '' || inputs.check != 'false'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        ARGS: ${{ inputs.args }}
        CHECK: ${{ inputs.check }}
        COMMENT: ${{ inputs.comment }}
        OUTPUB_GITHUB_TOKEN: ${{ inputs.token }}
      run: |
        if ! [[ "$CHECK" =~ ^(true|false)$ && "$COMMENT" =~ ^(true|false|)$ ]]; then
          echo "::error::check and comment take true or false."
          exit 1
        fi
        # Runs outpub with these words and then args, split as a shell would, but with nothing run or expanded.
        outpub_with() {
          LD_LIBRARY_PATH="$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$PYTHON" -I -c '
        import os, shlex, sys
        try:
            arguments = shlex.split(os.environ["ARGS"])
        except ValueError as error:
            sys.exit(f"::error::args: {error}.")
        os.execvp("outpub", ["outpub", *sys.argv[1:], *arguments])
        ' "$@"
        }
        report=$(mktemp "$RUNNER_TEMP/outpub-report.XXXXXX")
        code=0
        if [ "$CHECK" = true ]; then
          outpub_with action check | tee "$report" || code=$?
        else
          # Terraform, which outpub may run, need not see the token.
          OUTPUB_GITHUB_TOKEN='' outpub_with | tee "$report" || code=$?
          if [ "$COMMENT" = true ] && [ -s "$report" ]; then outpub_with action comment "$report"; fi
        fi
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        if [ -s "$report" ]; then echo "report=$report" >> "$GITHUB_OUTPUT"; fi
        [ "$code" -eq 2 ] || exit "$code"
