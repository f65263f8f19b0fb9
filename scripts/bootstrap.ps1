# Builds the patcher, applies the patches and builds the fork. Arguments go to `patcher bootstrap`.
$ErrorActionPreference = 'Stop'
. (Join-Path $PSScriptRoot 'lib/arguments.ps1')
[string[]] $typed = @(Get-TypedArgument $MyInvocation $args)
Push-Location (Join-Path $PSScriptRoot '..')
try {
    & (Join-Path $PSScriptRoot "patcher.ps1") bootstrap --build @typed
    exit $LASTEXITCODE
} finally {
    Pop-Location
}
