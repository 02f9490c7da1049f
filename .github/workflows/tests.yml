name: tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, ubuntu-24.04]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install -e ".[test,lint]"
      - run: .ci/lint
      - run: pytest --numprocesses auto --dist loadfile

  emulated-arm64:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git python3.11-venv
      - uses: actions/checkout@v4
      - run: python3.11 -m venv .venv && .venv/bin/pip install -e ".[test]"
      - run: PATH="$PWD/.venv/bin:$PATH" tests/arm64/check
