# Turns the edits in fork/ into patches. Arguments go to `patcher extract-patches`.
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'lib/arguments.ps1')
[string[]] $typed = @(Get-TypedArgument $MyInvocation $args)
Push-Location (Join-Path $PSScriptRoot '..')
try {
    & (Join-Path $PSScriptRoot "patcher.ps1") extract-patches @typed
    exit $LASTEXITCODE
} finally {
    Pop-Location
}
