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
        with:
          # The upgrade test builds the released commit.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: git config --global safe.directory "$GITHUB_WORKSPACE"
      - run: bash .ci/run

  # From a fresh clone, as a user starts it.
  hosts:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: npm test -- test/install/platform.test.ts

  # No runner has Docker Desktop. Colima is also an engine in a virtual machine, and only Intel runners can start one.
  colima:
    runs-on: macos-15-intel
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - run: brew install colima docker && colima start
      - run: docker build -f Dockerfile.sandbox -t sandterm-sandbox .
      - run: npm run test:limits -- engines -t "docker context use"
