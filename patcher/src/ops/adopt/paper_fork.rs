//! The layout that paperweight gives a project in a fork of Paper:
//!
//! ```text
//! paper-patches/files/         a patch for each file of Paper's project
//! paper-patches/features/      mail, which applies on top of those
//! minecraft-patches/sources/   in the server's project, the same for Minecraft's code
//! minecraft-patches/features/
//! ```

use std::path::Path;

use super::layout::{Layout, OldFork, UNCLEAR, subfolders};
use super::mail::{MailFolder, holds_mail};
use crate::core::diagnostic::Result;
use crate::core::folder::Folder;

/// The folders of patches, each with the name of the folder in it that holds the file patches.
const SETS: [(&str, &str); 2] = [("paper-patches", "files"), ("minecraft-patches", "sources")];
/// A project's build file has a patch of its own beside the folders, and is no part of the patched tree.
pub const BUILD_FILE: &str = "build.gradle.kts";

/// Returns `None` if the folder `root` has another layout.
pub fn detect(root: &Path) -> Result<Option<OldFork>> {
    let mut fork = OldFork {
        layout: Layout::PaperFork,
        folders: Vec::new(),
        vanilla: None,
        passed_over: Vec::new(),
        mail: Vec::new(),
    };
    for (set, files) in SETS {
        let (names, folder) = (subfolders(&root.join(set))?, |name: &str| {
            Folder::new(&format!("{set}/{name}"))
        });
        if !names.iter().any(|name| name == files || name == "features") {
            continue;
        }
        fork.folders.push(folder(files));
        for name in names.iter().filter(|name| *name != files) {
            match name.as_str() {
                "resources" => fork.folders.push(folder(name)),
                "features" => fork.mail.push(MailFolder {
                    folder: folder(name),
                    project: String::new(),
                    mount: None,
                    parent: None,
                }),
                "base" if holds_mail(&root.join(set).join(name)) => {
                    let error = UNCLEAR.error(
                        "the patches in this folder are applied before the per-file patches, and \
                         `patcher adopt` does not support that layout",
                    );
                    let help = "start a fork with `patcher init`. Then run \
                        `patcher import mailbox` for the patches in this folder, and \
                        `patcher import tree` for the remaining changes";
                    return Err(error.in_file(folder(name)).help(help).into());
                }
                _ => fork.passed_over.push(folder(name)),
            }
        }
    }
    Ok((!fork.folders.is_empty()).then_some(fork))
}
