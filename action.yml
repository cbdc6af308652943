name: redislint
description: Check the Redis keys and commands that Java, Kotlin, Python, Go, TypeScript and JavaScript code sends.
branding:
  icon: database
  color: red

inputs:
  path:
    description: The file or directory to report on.
    default: .
  since:
    description: >-
      Report only what was added since the merge base with this git revision. Needs a checkout with
      `fetch-depth: 0`.
    default: ""
  format:
    description: The output format. The default annotates the pull request.
    default: github
  output:
    description: A file to write the result to, instead of the log.
    default: ""
  args:
    description: More arguments for `redislint check`, separated by spaces or line breaks.
    default: ""

runs:
  using: composite
  steps:
    - id: source
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find Cargo.toml Cargo.lock src queries clients -type f | sort | xargs cat | git hash-object --stdin)
        echo "hash=$hash" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/redislint
        key: redislint-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}
    - if: steps.cache.outputs.cache-hit != 'true'
      name: Build redislint
      shell: bash
      # The toolchain goes to a directory of its own, so the runner's Rust is neither used nor changed.
      env:
        RUSTUP_HOME: ${{ runner.temp }}/redislint-rustup
        CARGO_HOME: ${{ runner.temp }}/redislint-cargo
      run: |
        cd "$GITHUB_ACTION_PATH"
        version=$(sed -n 's/^rust-version = "\(.*\)".*/\1/p' Cargo.toml)
        if ! command -v rustup > /dev/null; then
          curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path --default-toolchain none
          PATH=$CARGO_HOME/bin:$PATH
        fi
        rustup toolchain install "$version" --profile minimal --no-self-update
        rustup run "$version" cargo install --locked --path . --root "$RUNNER_TEMP/redislint"
    # Saved now, because a job that fails on findings saves nothing at its end.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/redislint
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Run redislint
      shell: bash
      env:
        CHECKED_PATH: ${{ inputs.path }}
        SINCE: ${{ inputs.since }}
        FORMAT: ${{ inputs.format }}
        OUTPUT: ${{ inputs.output }}
        ARGS: ${{ inputs.args }}
      run: |
        read -ra extra_arguments <<< "${ARGS//$'\n'/ }"
        "$RUNNER_TEMP/redislint/bin/redislint" check --format="$FORMAT" \
          ${SINCE:+"--since=$SINCE"} ${OUTPUT:+"--output=$OUTPUT"} "${extra_arguments[@]}" -- "$CHECKED_PATH"
