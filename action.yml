name: outpub
description: Install outpub from this checkout, put it on PATH, and optionally run it. For Linux and macOS runners.

inputs:
  args:
    description: The arguments, such as `apply --prune`. Quotes group words; nothing is expanded. Empty only installs.
    default: ""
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
      if: inputs.args != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        ARGS: ${{ inputs.args }}
      run: |
        report=$(mktemp "$RUNNER_TEMP/outpub-report.XXXXXX")
        code=0
        # Split as a shell would, but with nothing run or expanded.
        LD_LIBRARY_PATH="$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" "$PYTHON" -I -c '
        import os, shlex, sys
        try:
            arguments = shlex.split(os.environ["ARGS"])
        except ValueError as error:
            sys.exit(f"::error::args: {error}.")
        os.execvp("outpub", ["outpub", *arguments])
        ' | tee "$report" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        if [ -s "$report" ]; then echo "report=$report" >> "$GITHUB_OUTPUT"; fi
        [ "$code" -eq 2 ] || exit "$code"
