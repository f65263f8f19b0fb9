# Builds the patcher, applies the patches and builds the fork. Arguments go to `patcher bootstrap`.
$ErrorActionPreference = 'Stop'
Push-Location (Join-Path $PSScriptRoot '..')
try {
    & (Join-Path $PSScriptRoot "patcher.ps1") bootstrap --build @args
    exit $LASTEXITCODE
} finally {
    Pop-Location
}
