name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-26.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-26.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-26, target: aarch64-apple-darwin }
          - { os: macos-26, target: x86_64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
      PROGRAM: redislint${{ startsWith(matrix.os, 'windows') && '.exe' || '' }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.15"
      - run: rustup default 1.100 && rustup target add "$TARGET"
      - run: pip install "maturin[zig]"
      - name: Build the wheel, and the binary in it
        # Zig links against an old glibc, so that the binary does not need the runner's.
        run: >-
          maturin build --profile dist --locked --target "$TARGET" --out dist
          ${{ runner.os == 'Linux' && '--zig --compatibility manylinux_2_28' || '' }}
      - name: Pack the binary
        run: tar -czf "dist/redislint-$TARGET.tar.gz" LICENSE -C "target/$TARGET/dist" "$PROGRAM"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-26.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - run: sha256sum -- *.tar.gz *.whl > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
