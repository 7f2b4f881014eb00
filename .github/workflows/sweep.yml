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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: .ci/sweep install && .ci/sweep plan
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: releases
          path: results/releases

  index:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: .ci/sweep install && .ci/sweep index
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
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
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: build/shards
      - if: ${{ needs.index.result == 'success' }}
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: symbols
          path: results/symbols
      - run: .ci/sweep install && .ci/sweep merge && .ci/sweep report && .ci/sweep site
      # A pull request that the workflow's own token opens starts no other workflow.
      - run: .ci/sweep validate
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: proposal
          path: |
            results
            README.md
            docs/**/*.md
            build/report.md

  propose:
    needs: merge
    if: ${{ !cancelled() && needs.merge.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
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
          cp -r "$proposal"/docs/. docs/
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
