name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-latest
    # Without a cache, the tools are built from source.
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true # some tools need a later patch than go.mod does
      - uses: mamba-org/setup-micromamba@v2
      - name: Let runc make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # An older bin/ is safe to start from: make reinstalls each tool whose pins have changed.
      - uses: actions/cache@v4
        with:
          path: bin
          key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('hack/tools/**') }}
          restore-keys: tools-${{ runner.os }}-${{ runner.arch }}-
      - run: bash .ci/run
