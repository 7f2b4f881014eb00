# Only the last job can write, and it runs no package: just git and gh.
name: Sweep
on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions: {}
concurrency: sweep

jobs:
  plan:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - run: .ci/sweep install && .ci/sweep plan
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: releases
          path: results/releases

  index:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - run: .ci/sweep install && .ci/sweep index
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: symbols
          path: results/symbols

  shard:
    needs: plan
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6]
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: releases
          path: results/releases
      - run: sudo apt-get update && sudo apt-get install -y numactl
      - run: .ci/sweep install && .ci/sweep shard "$SHARD" "$SHARDS"
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
      # A shard that could not finish still hands over what it measured.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: shard-${{ matrix.shard }}
          path: build/shards/shard-${{ matrix.shard }}

  merge:
    needs: [plan, index, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          pattern: shard-*
          path: build/shards
      - if: ${{ needs.index.result == 'success' }}
        uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: symbols
          path: results/symbols
      - run: .ci/sweep install && .ci/sweep merge && .ci/sweep report && .ci/sweep site
      # A pull request that the workflow's own token opens starts no other workflow.
      - run: .ci/sweep validate
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: proposal
          path: |
            results
            README.md
            docs/*.md
            build/report.md

  propose:
    needs: merge
    if: ${{ !cancelled() && needs.merge.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with:
          persist-credentials: false
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with:
          name: proposal
          path: ${{ runner.temp }}/proposal
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          proposal="$RUNNER_TEMP/proposal"
          cp "$proposal"/results/runs/*.jsonl results/runs/
          cp "$proposal"/results/releases/*.jsonl results/releases/
          rm -f results/symbols/*.added
          find "$proposal/results/symbols" -maxdepth 1 -type f \
            \( -name '*.zip' -o -name '*.added' -o -name manifest.json \) -exec cp {} results/symbols/ \;
          cp "$proposal"/results/symbols/conflicts/*.jsonl results/symbols/conflicts/
          cp "$proposal/README.md" README.md
          cp "$proposal"/docs/*.md docs/
          git add results README.md docs
          if git diff --cached --quiet; then exit 0; fi
          git switch --create "sweep-$GITHUB_RUN_ID"
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git commit --message "Record results for new releases"
          gh auth setup-git
          git push origin HEAD
          gh pr create --head "sweep-$GITHUB_RUN_ID" --title "Results for new releases" \
            --body-file "$proposal/build/report.md"
