name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  binaries:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install Rust
        run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - name: Test the patcher
        run: cargo test --locked
      - name: Build the binary, with its man pages and completions
        run: |
          cargo install --locked --path patcher --root dist --no-track
          dist/bin/patcher man dist/man
          mkdir dist/completions
          for shell in bash zsh fish powershell; do
            dist/bin/patcher completions "$shell" > "dist/completions/patcher.$shell"
          done
          cp LICENSE dist
          # An artifact's own zip would drop the run bit.
          tar -czf "patcher-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C dist .
      - uses: actions/upload-artifact@v4
        with:
          name: patcher-${{ runner.os }}-${{ runner.arch }}
          path: patcher-*.tar.gz
      - name: Build the server for players, which runs scripts
        run: |
          dist/bin/patcher bootstrap --build --with luau
          mkdir -p server/mods
          cp LICENSE server
          cp "fork/target/release/world-server$([[ $RUNNER_OS == Windows ]] && echo .exe)" server
          for mod in ores ruins; do
            dist/bin/patcher mod pack "$mod" --output server/mods
          done
          server/world-server --mods server/mods --check
          tar -czf "server-$RUNNER_OS-$RUNNER_ARCH.tar.gz" -C server .
      - uses: actions/upload-artifact@v4
        with:
          name: server-${{ runner.os }}-${{ runner.arch }}
          path: server-*.tar.gz
