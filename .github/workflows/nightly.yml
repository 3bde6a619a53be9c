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

  # Fails only on a finding that is not in the list. Each night has a seed of its own.
  hunt:
    needs: kernels
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --device /dev/kvm --init
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
        scheduler: ["", vtime]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: kernels
      - run: mkdir -p "$XDG_CACHE_HOME" && tar -C "$XDG_CACHE_HOME" -xf kernels.tar
      - run: make
      - run: >-
          build/coldread hunt -k default ${SCHEDULER:+--scheduler "$SCHEDULER"} --for 30min
          --seed "$GITHUB_RUN_NUMBER" --shard "$SHARD" --known tests/upstream/known-findings.yaml -o hunt
        env:
          SHARD: ${{ matrix.shard }}/2
          SCHEDULER: ${{ matrix.scheduler }}
      - run: cat hunt/summary.md >>"$GITHUB_STEP_SUMMARY"
        if: always()
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: hunt-${{ strategy.job-index }}
          path: hunt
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
      # The newest cache whose key begins so has all the earlier nights.
      - uses: actions/cache/restore@v4
        with:
          path: history
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: history-
      # A second attempt replaces the first.
      - run: mkdir -p history && rm -rf "history/$GITHUB_RUN_ID"
      - run: build/coldread report night --history history
      - name: Add tonight to the history, and keep 90 nights
        if: ${{ !cancelled() }}
        run: |
          mkdir "history/$GITHUB_RUN_ID"
          (cd night && find . \( -name result.json -o -name matrix.json \) \
            -exec cp --parents -t "../history/$GITHUB_RUN_ID" {} +)
          printf '%s\n' history/* | sort -V | head -n -90 | xargs -r rm -r
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: history
          key: history-${{ github.run_id }}-${{ github.run_attempt }}
      - run: cat night/summary.md >>"$GITHUB_STEP_SUMMARY"
        if: always()
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: night
          path: night
          overwrite: true
