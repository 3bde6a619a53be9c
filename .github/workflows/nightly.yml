name: nightly

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  DEBIAN_FRONTEND: noninteractive
  XDG_CACHE_HOME: /var/cache/nightly

jobs:
  # Fetches and builds the kernels once, for every shard.
  kernels:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: make matrix-kernels
      - run: tar -C "$XDG_CACHE_HOME" --exclude=sources --exclude=builds -cf kernels.tar coldread
      - uses: actions/upload-artifact@v4
        with:
          name: kernels
          path: kernels.tar
          retention-days: 2

  shard:
    needs: kernels
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --device /dev/kvm --init
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: kernels
      - run: mkdir -p "$XDG_CACHE_HOME" && tar -C "$XDG_CACHE_HOME" -xf kernels.tar
      - run: make
      - run: build/coldread matrix kernels/matrix.yaml --shard "$SHARD" -o results
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: results
          overwrite: true

  # Fails on any failed cell, and on any cell that a lost shard left without a result.
  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - run: make
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: night
      - run: build/coldread report night
      - run: cat night/summary.md >>"$GITHUB_STEP_SUMMARY"
        if: always()
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: night
          path: night
          overwrite: true
