#!/usr/bin/env bash
# Tries `redislint server` in headless Neovim, with the setup from docs/editors.md, on a copy of the demo.
# Usage: scripts/try-neovim.sh BINARY. Needs `nvim` 0.11 or later on PATH, such as conda-forge's `nvim`.
set -euo pipefail

binary=$(realpath "${1:?usage: scripts/try-neovim.sh BINARY}")
project=$(cd "$(dirname "$0")/.." && pwd)
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT

mkdir "$temporary/bin"
ln -s "$binary" "$temporary/bin/redislint"
cp -R "$project/fixtures/demo" "$temporary/demo"
# shellcheck disable=SC2016 # The backticks are Markdown.
sed -n '/^```lua$/,/^```$/{/^```/!p;}' "$project/docs/editors.md" > "$temporary/init.lua"

cd "$temporary/demo"
nvim --version | sed -n 1p
PATH=$temporary/bin:$PATH XDG_STATE_HOME=$temporary/state \
    nvim --headless --clean -n -u "$temporary/init.lua" -l "$project/scripts/try-neovim.lua"
