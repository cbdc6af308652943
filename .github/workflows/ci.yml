name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-26.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: rustup default 1.100
      - run: bash .ci/run

  hook:
    runs-on: ubuntu-26.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: rustup default 1.100
      - run: pip install pre-commit
      - run: scripts/try-pre-commit.sh

  install:
    runs-on: ubuntu-26.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: rustup default 1.100
      - run: scripts/try-install.sh

  action:
    runs-on: ubuntu-26.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - id: demo
        uses: ./
        continue-on-error: true
        with:
          path: fixtures/demo
          format: concise
          output: findings.txt
      - name: The demo's findings fail the action
        env:
          OUTCOME: ${{ steps.demo.outcome }}
        run: test "$OUTCOME" = failure && grep missing-ttl findings.txt
