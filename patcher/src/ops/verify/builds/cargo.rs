//! Adds the flags that `verify` needs to a Cargo command. Other commands are left as they are.

use std::path::Path;

use crate::sys::process::Step;

/// Returns the index of the subcommand, if `words` is a Cargo command that compiles.
fn compiling_subcommand(words: &[String]) -> Option<usize> {
    const COMPILING: [&str; 8] = ["build", "b", "check", "c", "clippy", "test", "t", "bench"];
    let is_cargo = Path::new(words.first()?).file_stem()? == "cargo";
    let at = (1..words.len()).find(|&at| !words[at].starts_with(['-', '+']))?;
    (is_cargo && COMPILING.contains(&words[at].as_str())).then_some(at)
}

/// Makes Cargo print compiler messages as JSON, unless the command already chooses a format.
///
/// ```text
/// cargo +nightly build --release  ->  cargo +nightly build --message-format=json --release
/// ```
pub fn with_json_messages(Step { folder, mut words }: Step) -> Step {
    if let Some(at) = compiling_subcommand(&words)
        && !words
            .iter()
            .any(|word| word.starts_with("--message-format"))
    {
        words.insert(at + 1, "--message-format=json".to_owned());
    }
    Step { folder, words }
}

/// Makes `cargo test` compile the tests without running them. Cargo refuses that for `--doc`.
pub fn without_running_tests(Step { folder, mut words }: Step) -> Step {
    if compiling_subcommand(&words).is_some()
        && !words
            .iter()
            .any(|word| word == "--no-run" || word == "--doc")
        && let Some(at) = words.iter().position(|word| word == "test")
    {
        words.insert(at + 1, "--no-run".to_owned());
    }
    Step { folder, words }
}
