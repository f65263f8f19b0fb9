# Turns the edits in fork/ into patches. Arguments go to `patcher extract-patches`.
$ErrorActionPreference = 'Stop'
Push-Location (Join-Path $PSScriptRoot '..')
try {
    & (Join-Path $PSScriptRoot "patcher.ps1") extract-patches @args
    exit $LASTEXITCODE
} finally {
    Pop-Location
}
