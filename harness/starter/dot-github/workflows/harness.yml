name: posterior-harness
on: [push, pull_request]
permissions:
  contents: read
jobs:
  compare:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/posterior-harness
          key: harness-${{ github.sha }}
          restore-keys: harness-
      - run: pip install "$SOURCE"
        env:
          SOURCE: "@SOURCE@"
      # Run `harness baseline` and commit reports/baseline.json to catch drift as well.
      - run: harness run $(test -f reports/baseline.json && echo --baseline reports/baseline.json)
      - if: always()
        run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: posterior-harness
          path: reports/latest
