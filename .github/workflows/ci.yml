name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    # .ci/run wants a Debian machine of its own, on which it starts an engine and a cluster.
    container:
      image: node:${{ matrix.node }}-bookworm
      options: --privileged --init --volume /var/tmp
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: git config --global safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run
