# Dot-sourced by the PowerShell scripts.

# Returns the arguments that a program would get for one `$Word` of a command, which evaluated to `$Value`.
function Get-TypedWord {
    [OutputType([string[]])]
    param([System.Management.Automation.Language.Ast] $Word, [object] $Value)

    if ($Word -is [System.Management.Automation.Language.ArrayLiteralAst]) {
        @(for ([int] $at = 0; $at -lt $Value.Count; $at++) { Get-TypedWord $Word.Elements[$at] $Value[$at] }) -join ','
    } elseif ($Word.Value -is [ValueType]) {
        $Word.Extent.Text
    } elseif ($null -ne $Value) {
        $Value
    }
}

# Returns a script's arguments as a program would have got them. For a script, PowerShell drops the
# first `--`, makes an array of `a,b` and 1.1 of `1.10`, and splits `-a:b`.
# Only the caller's source text tells of that.
function Get-TypedArgument {
    [OutputType([string[]])]
    param([System.Management.Automation.InvocationInfo] $Invocation, [object[]] $Received)

    # The stack holds this function, the script, and its caller. After `pwsh -File`, no caller has parsed anything.
    [object[]] $stack = Get-PSCallStack
    [object] $command = $null
    if ($stack.Count -gt 2 -and $stack[2].Position.Text) {
        [string] $source = $stack[2].Position.StartScriptPosition.GetFullScript()
        $command = [System.Management.Automation.Language.Parser]::ParseInput($source, [ref] $null, [ref] $null).Find({
                param([System.Management.Automation.Language.Ast] $node)
                $node -is [System.Management.Automation.Language.CommandAst] -and
                $node.Extent.StartLineNumber -eq $Invocation.ScriptLineNumber -and
                $node.Extent.StartColumnNumber -eq $Invocation.OffsetInLine
            }, $true)
    }
    if (-not $command) { return $Received }

    # How many of the received values stand for each word that was typed. A splat such as `@list` has the rest.
    [object[]] $words = @($command.CommandElements | Select-Object -Skip 1)
    [int] $dashes = [array]::IndexOf([string[]] @($words | ForEach-Object { $_.Extent.Text }), '--')
    [int[]] $counts = @(for ([int] $at = 0; $at -lt $words.Count; $at++) {
            if ($at -eq $dashes -or $words[$at].Splatted) { 0 }
            elseif ($words[$at].Argument) { 2 }
            else { 1 }
        })
    [int] $splatted = $Received.Count - ($counts | Measure-Object -Sum).Sum

    [int] $next = 0
    for ([int] $at = 0; $at -lt $words.Count; $at++) {
        [object] $word = $words[$at]
        [int] $count = $counts[$at]
        if ($word.Splatted) { $count, $splatted = $splatted, 0 }
        [object] $value = if ($count -gt 0) { , $Received[$next + $count - 1] }
        if ($at -eq $dashes) { '--' }
        elseif ($word.Splatted) { $Received | Select-Object -Skip $next -First $count | ForEach-Object { $_ } }
        elseif ($word.Argument) { $Received[$next] + (Get-TypedWord $word.Argument $value) }
        else { Get-TypedWord $word $value }
        $next += $count
    }
}
