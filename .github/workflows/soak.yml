name: nightly soak

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:
    inputs:
      time:
        description: How long each shard soaks. A job may take six hours in all.
        default: 5h

permissions:
  contents: read

# Two soaks at once would start from the same state, and one's work would be dropped.
concurrency:
  group: soak

env:
  SEED: 1 # another seed starts afresh

jobs:
  soak:
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 360
    env:
      OUT: reports/shard-${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install .

      # A cache entry cannot be overwritten, so each run saves its own and restores the newest.
      - id: state
        uses: actions/cache/restore@v4
        with:
          path: ${{ env.OUT }}
          key: soak-${{ env.SEED }}-${{ matrix.shard }}of${{ strategy.job-total }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: soak-${{ env.SEED }}-${{ matrix.shard }}of${{ strategy.job-total }}-

      - name: Soak
        timeout-minutes: 340
        env:
          TIME: ${{ inputs.time || '5h' }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # With exec, the signal of a cancelled job reaches the soak, which saves everything.
        run: exec graphparity soak --time "$TIME" --seed "$SEED" --shard "$SHARD" --out "$OUT"

      - if: always() && hashFiles(format('{0}/summary.json', env.OUT)) != ''
        uses: actions/cache/save@v4
        with:
          path: ${{ env.OUT }}
          key: ${{ steps.state.outputs.cache-primary-key }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ env.OUT }}
          overwrite: true

  report:
    needs: soak
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: pip install .
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: reports/soak
      # Findings stay in a soak's folder after they are fixed. Only a shard that meets one fails the night.
      - run: graphparity report reports/soak/shard-* --out reports/soak/report || [ $? = 1 ]
      - if: always()
        run: cat reports/soak/report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: reports/soak
          overwrite: true
