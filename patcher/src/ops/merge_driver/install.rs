//! Tells git about the merge driver.

use crate::core::diagnostic::Result;
use crate::core::names::SETTINGS_FILE;
use crate::sys::git::config;
use crate::sys::process;
use crate::workspace::{Guard, Intent, Workspace, git_files};

/// Gives the command that git will run.
pub fn install(workspace: &Workspace) -> Result<String> {
    // Git quotes what it puts in place of each `%`.
    let driver = format!("{} merge-driver -- %O %A %B %P", program()?);
    workspace.transact(
        Intent {
            waives: &[Guard::NoRebase],
            ..Intent::default()
        },
        |draft| {
            git_files::add_lines(
                draft,
                ".gitattributes",
                &[
                    "*.patch merge=patcher".to_owned(),
                    format!("/{SETTINGS_FILE} merge=patcher"),
                ],
            )?;
            let settings = [
                (
                    "merge.patcher.name",
                    "merges patches by the code that they produce",
                ),
                ("merge.patcher.driver", &driver),
            ];
            config::set_locally(draft.setup()?.root(), &settings)
        },
    )?;
    Ok(driver)
}

/// This program, quoted for git's shell.
fn program() -> Result<String> {
    let this = process::this_program()?
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/");
    Ok(if this == "patcher" {
        this
    } else {
        format!("'{}'", this.replace('\'', r"'\''").replace('%', "%%"))
    })
}
