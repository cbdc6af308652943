#!/usr/bin/env bash
# Installs redislint in each way that docs/installing.md gives, into a temporary directory, and checks a
# copy of the demo with each. Needs `cargo` and `python3` on PATH.
set -euo pipefail

project=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$project/target}
cp -R "$project/fixtures/demo" "$temporary/demo"
cd "$temporary/demo"

assert_reports_findings() {
    local status=0
    "$temporary/$1/bin/redislint" check --format concise > "$temporary/log" || status=$?
    [ "$status" = 1 ] && grep -qF 'error[missing-ttl]' "$temporary/log" && echo "works: $1" && return
    echo "did not report the demo's findings (exit status $status): $1" >&2
    exit 1
}

cargo install --quiet --locked --path "$project" --root "$temporary/path"
assert_reports_findings path

# Otherwise Cargo installs the binary that it has just built, and never compiles the commit's files.
cargo clean --quiet --release --package redislint --manifest-path "$project/Cargo.toml"
revision=$(git -C "$project" rev-parse HEAD)
cargo install --quiet --locked --git "file://$project" --rev "$revision" --root "$temporary/git"
assert_reports_findings git

python3 -m venv "$temporary/wheel"
"$temporary/wheel/bin/pip" wheel --quiet --config-settings build-args="--profile dist" \
    --wheel-dir "$temporary/dist" "$project"
"$temporary/wheel/bin/pip" install --quiet "$temporary"/dist/redislint-*.whl
assert_reports_findings wheel
