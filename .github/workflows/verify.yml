name: Verify

# Not `pull_request_target`: verifying runs the pull request's code, which must get no secret.
on: pull_request

permissions:
  contents: read

concurrency:
  group: verify-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # The review starts from the merge base.
          fetch-depth: 0
          persist-credentials: false

      - name: Build the patcher
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable build --release --locked --package patcher

      - name: Verify
        run: target/release/patcher verify --strict --each-layer --format github

      # Without source: a summary is as public as the repository, and a baseline may not be.
      - name: Summarise what changed in the tree
        if: ${{ !cancelled() }}
        continue-on-error: true
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: target/release/patcher review "$BASE...HEAD" --stat --format markdown >> "$GITHUB_STEP_SUMMARY"
