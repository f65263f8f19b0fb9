//! Tells git about the merge driver.

use crate::core::diagnostic::Result;
use crate::core::diagnostic::{IO, USAGE};
use crate::core::names::{LOCK_FILE, SETTINGS_FILE};
use crate::sys::path::with_slashes;
use crate::sys::process;
use crate::sys::process::git;
use crate::workspace::{Guard, Intent, Workspace, git_files};

/// Gives the command that git will run.
pub fn install(workspace: &Workspace) -> Result<String> {
    // Git quotes what it puts in place of each `%`. It takes any failure for a conflict, and leaves `%A` as the
    // result. So where the program is gone or could not run, `%A` still has to get their side.
    let driver = format!(
        "{} merge-driver -- %O %A %B %P || {{ test $? = 1 || git merge-file -L ours -L base -L theirs -- %A %O %B; exit 1; }}",
        program()?
    );
    workspace.transact(
        Intent {
            // This changes only the configuration of git, which a stopped rebase does not depend on.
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
                    format!("/{LOCK_FILE} merge=patcher"),
                ],
            )?;
            let settings = [
                (
                    "merge.patcher.name",
                    "merges patches by the code that they produce",
                ),
                ("merge.patcher.driver", &driver),
            ];
            let root = &draft.files().root;
            if !git::is_in_repository(root) {
                return Err(USAGE
                    .error("the fork is not in a git repository")
                    .help("run `git init` first, then try again")
                    .into());
            }
            git::set_locally(root, &settings).map_err(|why| {
                let error = IO
                    .error("cannot change the git repository's configuration")
                    .note(why);
                error
                    .help("fix the problem that git reports, then try again")
                    .into()
            })
        },
    )?;
    Ok(driver)
}

/// This program, quoted for git's shell.
fn program() -> Result<String> {
    let this = with_slashes(process::this_program()?);
    Ok(if this == "patcher" {
        this
    } else {
        format!("'{}'", this.replace('\'', r"'\''").replace('%', "%%"))
    })
}
