name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    container:
      # The formatter's output differs between versions, so the distribution is fixed.
      image: debian:12
      # Docker's default profile forbids perf events.
      options: --privileged
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: bash .ci/run
