name: Release

on:
  push:
    tags: ['v*']

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      matrix:
        arch: [x86_64, aarch64]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the crate's version, and has its changelog
        run: |
          grep -qx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          grep -qx "## ${GITHUB_REF_NAME#v}" CHANGELOG.md
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo .ci/install package
      - run: .ci/package --arch ${{ matrix.arch }} dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist

  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: cd dist && sha256sum -- sharpdeck* >SHA256SUMS
      - run: awk -v heading="## ${GITHUB_REF_NAME#v}" '/^## / { ours = $0 == heading; next } ours' CHANGELOG.md >notes.md
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --notes-file notes.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}
