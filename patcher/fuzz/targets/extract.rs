//! Whole commands on a generated program. The input makes the generator's decisions.

#![no_main]

#[path = "../../tests/real_code/languages.rs"]
mod languages;
#[path = "../../tests/real_code/program.rs"]
mod program;
#[path = "../../tests/real_code/session.rs"]
mod session;

use std::ffi::OsStr;
use std::path::Path;

use languages::LANGUAGES;

fn patcher(folder: &Path, arguments: &[&str]) -> i32 {
    let start = ["patcher".as_ref(), "-C".as_ref(), folder.as_os_str()];
    patcher::run(start.into_iter().chain(arguments.iter().map(OsStr::new))).into()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut dice = program::Dice::new(data, data.len() as u64);
    let (folder, language) = (tempfile::tempdir().unwrap(), dice.pick(&LANGUAGES));
    session::Session::run(folder.path(), &patcher, language, dice);
});
