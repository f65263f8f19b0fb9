//! The scripts' PowerShell twins.

use std::path::Path;

use crate::common::{Fixture, output_of};

#[test]
#[ignore = "needs PowerShell"]
fn every_argument_reaches_the_patcher_as_it_was_typed() {
    // This `cargo` is a program like the real one, and prints each argument after the first `--` in brackets.
    let folder = Fixture::empty();
    let cargo = folder
        .path("cargo")
        .with_extension(std::env::consts::EXE_EXTENSION);
    std::fs::copy(std::env::current_exe().unwrap(), cargo).unwrap();
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts");
    let cases = [
        (
            "patcher.ps1 bisect -- make -j -- a",
            "[bisect][--][make][-j][--][a]",
        ),
        (
            "bootstrap.ps1 --with a,b --without=c,1.10",
            "[bootstrap][--build][--with][a,b][--without=c,1.10]",
        ),
        (
            "extract-patches.ps1 --add-markers 'why, so' $two",
            "[extract-patches][--add-markers][why, so][x][y z]",
        ),
        (
            "patcher.ps1 diff @two -a:b -- 1.10 | Write-Output",
            "[diff][x][y z][-a:b][--][1.10]",
        ),
    ];
    for (line, arguments) in cases {
        let (script, rest) = line.split_once(' ').unwrap();
        let command = format!(
            "$two = 'x', 'y z'; & '{}' {rest}; exit $LASTEXITCODE",
            scripts.join(script).display()
        );
        let path = std::env::var_os("PATH").unwrap();
        let path = [folder.root.clone()]
            .into_iter()
            .chain(std::env::split_paths(&path));
        let mut shell = folder.tool(if cfg!(windows) { "powershell" } else { "pwsh" });
        shell.env("PATH", std::env::join_paths(path).unwrap());
        let output = output_of(shell.args([
            "-NoProfile",
            "-ExecutionPolicy",
            "Bypass",
            "-Command",
            &command,
        ]));
        assert_eq!(
            (output.stdout.trim(), output.status),
            (arguments, 7),
            "{line}: {}",
            output.stderr
        );
    }
}
