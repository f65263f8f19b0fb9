# Runs this checkout's patcher, as in `scripts/patcher.ps1 verify`, and first builds as little of it as the command needs.
$ErrorActionPreference = 'Stop'
[string] $root = Resolve-Path (Join-Path $PSScriptRoot '..')
[int] $needsFullBuild = 3
[string[]] $run = 'run', '--manifest-path', "$root/Cargo.toml", '--target-dir', "$root/target", '--package', 'patcher',
    '--profile', 'light', '--locked'

# A first build takes a while, and shows its progress.
[string[]] $light = $run + '--no-default-features'
if (Test-Path "$root/target/light/patcher*") { $light += '--quiet' }

$env:PATCHER_WILL_REBUILD = '1'
try {
    cargo @light '--' @args
} finally {
    Remove-Item Env:PATCHER_WILL_REBUILD
}
if ($LASTEXITCODE -eq $needsFullBuild) { cargo @run '--' @args }
exit $LASTEXITCODE
