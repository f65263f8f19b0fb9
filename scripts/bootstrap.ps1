# Builds the patcher, applies the patches and builds the fork. Arguments go to `patcher bootstrap`.
$ErrorActionPreference = 'Stop'
Push-Location (Join-Path $PSScriptRoot '..')
try {
    cargo bootstrap --build @args
    exit $LASTEXITCODE
} finally {
    Pop-Location
}
