//! Forks that are kept as folders of mail, one for each project, as Waterfall and older Paper forks are.

use std::path::Path;

use super::layout::subfolders;
use crate::core::diagnostic::Result;
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::sys::git::repository::{Repository, Submodule};
use crate::sys::{path, read};
use crate::workspace::intake::files::mail_files;

/// These hold what a fork has put away.
const SHELVED: [&str; 4] = ["removed", "unapplied", "rejected", "todo"];

pub struct MailFolder {
    pub folder: Folder,
    /// The name of the project that it patches.
    pub project: String,
    /// Where that lands in the tree, if the fork has several.
    pub mount: Option<TreePath>,
    /// If the mail is that of a fork which this one has as a submodule, the folder of that fork.
    pub parent: Option<Folder>,
}

/// `PROJECT-Patches`, `patches/PROJECT`, or `patches` itself.
pub fn find(root: &Path) -> Result<Vec<MailFolder>> {
    let beside = subfolders(root)?.into_iter().filter_map(|name| {
        let project = name
            .strip_suffix("-Patches")
            .or(name.strip_suffix("-patches"))?
            .to_owned();
        Some((name, project))
    });
    let below = subfolders(&root.join("patches"))?
        .into_iter()
        .filter(|name| !SHELVED.contains(&name.as_str()));
    let all = beside
        .chain(below.map(|name| (format!("patches/{name}"), name)))
        .chain([("patches".to_owned(), "baseline".to_owned())]);
    let found: Vec<_> = all
        .filter(|(folder, _)| holds_mail(&root.join(folder)))
        .collect();
    let are_several = found.len() > 1;
    let folders = found.into_iter().map(|(folder, project)| MailFolder {
        folder: Folder::new(&folder),
        mount: TreePath::parse(&project).ok().filter(|_| are_several),
        project,
        parent: None,
    });
    Ok(folders.collect())
}

/// Puts before `mail` that of the forks which it builds on. Travertine, for one, has Waterfall as its
/// submodule, whose mail applies to its own submodule, BungeeCord.
pub fn add_those_of_parents(root: &Path, mail: &mut Vec<MailFolder>) -> Result<()> {
    /// A submodule could be a link to a folder above it.
    const DEEPEST: usize = 16;
    if mail.len() > 1 {
        return Ok(());
    }
    while let Some(Submodule { folder: parent, .. }) =
        mail[0].submodule(root).filter(|_| mail.len() <= DEEPEST)
    {
        let place = root.join(parent.as_str());
        let Ok([found]) = <[MailFolder; 1]>::try_from(find(&place)?) else {
            break;
        };
        let found = MailFolder {
            folder: Folder::new(&format!("{parent}/{}", found.folder)),
            parent: Some(parent),
            ..found
        };
        // A project may ship patches for its own dependencies. A fork also has what they apply to.
        if path::is_file(&place.join(SETTINGS_FILE)) || found.submodule(root).is_none() {
            break;
        }
        mail.insert(0, found);
    }
    Ok(())
}

pub fn holds_mail(folder: &Path) -> bool {
    let first = || {
        read::optional(
            &folder.join(
                mail_files(folder)
                    .ok()?
                    .into_iter()
                    .find(|name| name.starts_with(|c: char| c.is_ascii_digit()))?,
            ),
        )
        .ok()?
    };
    first().is_some_and(|bytes| crate::core::patch::decode_file(&bytes).starts_with(b"From"))
}

impl MailFolder {
    /// The submodule of its project's name; for a lone project, the only submodule. Its folder is given
    /// from `root`.
    pub fn submodule(&self, root: &Path) -> Option<Submodule> {
        let top = self.parent.clone().unwrap_or(Folder::new("."));
        let mut all = Repository::of(&top.resolve(root)).ok()?.submodules();
        let named = all
            .iter()
            .position(|submodule| submodule.folder.name().eq_ignore_ascii_case(&self.project));
        let found =
            all.swap_remove(named.or((all.len() == 1 && self.mount.is_none()).then_some(0))?);
        Some(Submodule {
            folder: Folder::new(&format!("{top}/{}", found.folder)),
            ..found
        })
    }
}
