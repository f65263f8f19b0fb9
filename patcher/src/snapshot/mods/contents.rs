//! What a mod's folder holds.

use std::path::Path;

use crate::core::diagnostic::{Code, Result, collect_all};
use crate::core::document::Document;
use crate::core::family::target_of;
use crate::core::file::{Digest, Mode};
use crate::core::leftovers::{Leftovers, editors_rule_for, patterns_of};
use crate::core::names::SETTINGS_FILE;
use crate::core::path::Patterns;
use crate::core::path::TreePath;
use crate::core::text::TextRule;
use crate::snapshot::mods::catalog::folder_of;
use crate::snapshot::setup::Setup;
use crate::sys::scan::Scan;
use crate::sys::scan::{Listing, Role};
use crate::sys::{path, read};
use std::sync::LazyLock;

const HOLDS_A_FORK: Code = Code::problem("mod-holds-fork");
const LEADS_OUTSIDE: Code = Code::problem("mod-leads-outside");

/// The folder in a mod that is its layer.
pub const PATCHES: &str = "patches";
const DATA: &str = "data";
const SCRIPTS: &str = "scripts";
pub const CARGO_MANIFEST: &str = "Cargo.toml";
pub const CARGO_LOCK: &str = "Cargo.lock";

/// Whether the mod has a library, which a build would compile and run. Only such mods are linked.
/// This starts no program, because it is also asked about mods that nobody trusts yet.
pub fn has_code(folder: &Path) -> bool {
    let Ok(Some(bytes)) = read::optional(&folder.join(CARGO_MANIFEST)) else {
        return false;
    };
    let table = Document::decode(CARGO_MANIFEST, &bytes)
        .ok()
        .and_then(|document| document.source.parse().ok());
    let has_only_tests =
        |table: toml::Table| table.contains_key("package") && !table.contains_key("lib");
    path::exists(&folder.join("src/lib.rs")) || !table.is_some_and(has_only_tests)
}

/// A kind of content in a mod. Players use these to decide how far to trust it.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Holding {
    Code,
    Patches,
    Scripts,
    Data,
    /// A Cargo package that is never linked.
    Tests,
}

impl Holding {
    pub fn all_in(folder: &Path) -> Vec<Self> {
        let has_files = |name: &str| path::files_below(&folder.join(name)).next().is_some();
        let has_code = has_code(folder);
        let kinds = [
            (Self::Code, has_code),
            (Self::Patches, has_files(PATCHES)),
            (Self::Scripts, has_files(SCRIPTS)),
            (Self::Data, has_files(DATA)),
            (
                Self::Tests,
                !has_code && path::exists(&folder.join(CARGO_MANIFEST)),
            ),
        ];
        kinds
            .into_iter()
            .filter_map(|(kind, is_held)| is_held.then_some(kind))
            .collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Patches => "patches",
            Self::Scripts => "scripts",
            Self::Data => "data",
            Self::Tests => "tests",
        }
    }
}

/// The files of the mod in `folder`, without the leftovers of builds and editors. `name` is for diagnostics.
///
/// The fork's `ignore` is for the tree: its `target/` does not mean the mod's `data/target/`.
pub fn files(setup: &Setup, folder: &Path, name: &str) -> Result<Listing> {
    static BUILD_OUTPUT: LazyLock<Patterns> =
        LazyLock::new(|| patterns_of(&["/target/", &format!("/{CARGO_LOCK}")]));
    let scan = Scan {
        ignore: &BUILD_OUTPUT,
        ..Scan::of_all(folder, name, Role::Layer)
    };
    let mut walk = scan.walk(setup.files.store)?;
    let leftovers = Leftovers::new(walk.paths(), &[]);
    // No build writes to these two folders, so even a `.class` file in them is part of the mod.
    let is_meant = |path: &TreePath| {
        matches!(path.folders().next(), Some(PATCHES | DATA)) && editors_rule_for(path).is_none()
    };
    walk.retain(|path| is_meant(path) || leftovers.find(path).is_none());
    setup.files.list(walk)
}

/// [`files`], for a mod that is to be installed or packed. Fails if it holds a fork, or a link that leads outside.
pub fn list(setup: &Setup, folder: &Path, name: &str) -> Result<Listing> {
    let listing = files(setup, folder, name)?;
    let is_settings = |path: &&TreePath| {
        target_of(path)
            .file_name()
            .eq_ignore_ascii_case(SETTINGS_FILE)
    };
    if let Some(path) = listing.keys().find(is_settings) {
        let error = HOLDS_A_FORK.error(
            "a mod may not contain a fork's settings file, because the \
                 settings could make patcher run programs",
        );
        return Err(error
            .in_file(format!("{name}/{path}"))
            .help("remove the file from the mod")
            .into());
    }
    let links = listing.iter().filter(|(_, entry)| entry.mode == Mode::Link);
    collect_all(links.map(|(path, entry)| {
        let target =
            String::from_utf8_lossy(entry.read()?.content.bytes().unwrap_or_default()).into_owned();
        if stays_inside(path, &target) {
            return Ok(());
        }
        let error = LEADS_OUTSIDE.error(format!(
            "the link `{path}` points to `{target}`, which is outside the mod"
        ));
        Err(error
            .in_file(format!("{name}/{path}"))
            .help("replace the link with a copy of the file that it points to")
            .into())
    }))?;
    Ok(listing)
}

/// Hashes a mod's files. The result does not depend on the line ends of a checkout.
pub fn hash(listing: &Listing) -> Result<String> {
    let mut facts = Vec::new();
    for (path, entry) in listing {
        let text = entry.read()?.text(TextRule::Auto);
        facts.extend(path.as_str().as_bytes().iter().chain(b"\0"));
        facts.extend(
            text.map_or(entry.facts.digest, |text| Digest::of(&text.body))
                .as_bytes(),
        );
    }
    Ok(Digest::of(&facts).to_string())
}

/// Whether a link to `target` stays inside the mod. `..` is allowed only at the start, because
/// after a name it could climb out of wherever another link leads.
///
/// ```text
/// data/a -> ../b       yes
/// data/a -> ../../b    no
/// data/a -> c/../b     no: `c` might be a link
/// ```
fn stays_inside(link: &TreePath, target: &str) -> bool {
    // A link in the layer is copied to the tree, where it lies one folder higher.
    let depth = link.folders().filter(|&folder| folder != PATCHES).count();
    let parts: Vec<&str> = target
        .split(['/', '\\'])
        .filter(|&part| part != ".")
        .collect();
    let climb = parts.iter().take_while(|&&part| part == "..").count();
    let is_absolute = target.starts_with(['/', '\\']) || target.contains(':');
    !is_absolute && climb <= depth && !parts[climb..].contains(&"..")
}

/// [`files`] for the mod `name` in the fork's own `mods/`.
pub fn installed_files(setup: &Setup, name: &str) -> Result<Listing> {
    let folder = folder_of(name);
    files(setup, &setup.root().join(&folder), &folder)
}
