# Runs this checkout's patcher, as in `scripts/patcher.ps1 verify`, and first builds as little of it as the command needs.
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'lib/arguments.ps1')
[string[]] $typed = @(Get-TypedArgument $MyInvocation $args)
[string] $root = Resolve-Path (Join-Path $PSScriptRoot '..')
[int] $needsFullBuild = 3
[string[]] $run = 'run', '--manifest-path', "$root/Cargo.toml", '--target-dir', "$root/target", '--package', 'patcher',
    '--profile', 'light', '--locked'

# A first build takes a while, and shows its progress.
[string[]] $light = $run + '--no-default-features'
if (Test-Path "$root/target/light/patcher*") { $light += '--quiet' }

# With 'Stop', Windows PowerShell 5.1 would take the first line of a redirected stderr for a failure.
$null = Get-Command cargo
$ErrorActionPreference = 'Continue'

$env:PATCHER_WILL_REBUILD = '1'
try {
    cargo @light '--' @typed
} finally {
    Remove-Item Env:PATCHER_WILL_REBUILD
}
if ($LASTEXITCODE -eq $needsFullBuild) { cargo @run '--' @typed }
exit $LASTEXITCODE
