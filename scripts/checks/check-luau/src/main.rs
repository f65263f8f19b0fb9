//! Type-checks Luau scripts in strict mode: `check-luau DEFINITIONS SCRIPT...`.

use std::error::Error;
use std::process::ExitCode;
use std::{env, fs};

use luau_analyze::Checker;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut files = env::args().skip(1);
    let mut checker = Checker::new()?;
    checker.add_definitions(&fs::read_to_string(
        files
            .next()
            .ok_or("usage: check-luau DEFINITIONS SCRIPT...")?,
    )?)?;
    let mut status = ExitCode::SUCCESS;
    for file in files {
        for found in checker.check(&fs::read_to_string(&file)?)?.diagnostics {
            eprintln!("{file}:{}: {}", found.line + 1, found.message);
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}
