//! Works out what another tool's patch makes of the files that it names.

use std::collections::BTreeSet;

use super::binary::{self, BinaryRefusal};
use super::parse::INCOMPLETE;
use super::parse::{DiffBody, FileDiff, Message, Relation, UNREADABLE};
use super::whole_content;
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all, count};
use crate::core::family::{Family, OnMiss, Sources};
use crate::core::file::{File, FileMap, Mode};
use crate::core::patch::blob_id::blob_id;
use crate::core::patch::{Patch, Sign, UNSAFE_PATH};
use crate::core::path::TreePath;
use crate::core::rewrite::is_mended_script;
use crate::core::route::Edits;
use crate::core::rules::{Rules, TextRules};
use crate::core::stack::{Layer, LayerSet};
use crate::core::text::{self, TextRule};

pub const MISFIT: Code = Code::problem("import-misfit");

pub const APPLIED: Code = Code::problem("import-already-applied");

pub const CHECK_BASE: &str =
    "import the patch onto the baseline and the layers that it was made for, or correct the patch";
const CHECK_PATHS: &str = "if the paths in the patch do not start at the top of the tree, pass \
    `-p` to remove leading folders from them, or `--directory` to add a folder";

/// A patch that is to become a layer.
#[derive(Clone, Debug)]
pub struct Incoming {
    /// Its file or commit, as diagnostics name it.
    pub source: String,
    /// What its layer is named after.
    pub title: String,
    pub message: Message,
    /// How many leading parts of each name are a prefix.
    pub strip: usize,
    /// Where in the tree its paths start.
    pub directory: Option<TreePath>,
    pub is_reversed: bool,
}

/// A file's diff, the right way round, with its paths in the tree.
pub struct Located {
    diff: FileDiff,
    pub old: Option<TreePath>,
    pub new: Option<TreePath>,
}

impl Located {
    pub fn paths(&self) -> impl Iterator<Item = &TreePath> {
        self.old.iter().chain(&self.new)
    }

    /// Names such as `a.rs.orig` and `a.rs` stand for one file, which is left out only if both are.
    pub fn is_ignored(&self, is_ignored: impl Fn(&TreePath) -> bool) -> bool {
        match self.diff.origin {
            Relation::Same => self.paths().all(is_ignored),
            Relation::Renamed | Relation::Copied => self.paths().any(is_ignored),
        }
    }

    /// Whether applying it takes the content of the old file, and not only its name.
    pub fn reads_content(&self) -> bool {
        matches!(self.diff.body, DiffBody::Hunks { .. } | DiffBody::Binary(_))
    }

    /// Whether the old file lacks its last newline, if the diff speaks of that at all.
    pub fn old_file_ends_bare(&self) -> Option<bool> {
        let DiffBody::Hunks { text, .. } = &self.diff.body else {
            return None;
        };
        let patch = Patch::parse("", text, TextRule::Exact).ok()?;
        let mut bare = patch
            .hunks
            .last()?
            .lines()
            .filter(|line| !line.text.ends_with(b"\n"))
            .peekable();
        bare.peek()
            .is_some()
            .then(|| bare.any(|line| line.sign != Sign::Added))
    }
}

impl Incoming {
    /// A patch as git writes it.
    pub fn new(source: String, title: String, message: Message) -> Self {
        Self {
            source,
            title,
            message,
            strip: 1,
            directory: None,
            is_reversed: false,
        }
    }

    fn error(&self, code: Code, diff: &FileDiff, message: String) -> Diagnostic {
        self.placed(code.error(message), diff.line)
    }

    fn placed(&self, diagnostic: Diagnostic, line: usize) -> Diagnostic {
        diagnostic.at(
            &self.source,
            if self.message.is_encoded {
                self.message.line
            } else {
                line
            },
        )
    }

    pub fn locate(&self) -> Result<Vec<Located>> {
        collect_all(self.message.diffs.iter().map(|diff| {
            let diff = if self.is_reversed {
                diff.reversed()
            } else {
                diff.clone()
            };
            let [old, new] = [&diff.old, &diff.new].map(|side| {
                side.name
                    .as_deref()
                    .map(|name| self.path(&diff, name, side.has_borrowed_prefix))
            });
            let (old, new) = match (old, new) {
                // As in `diff ../pristine/a.rs a.rs`: one good name is enough.
                (Some(Ok(path)), Some(Err(_))) | (Some(Err(_)), Some(Ok(path)))
                    if diff.origin == Relation::Same =>
                {
                    (Some(path.clone()), Some(path))
                }
                (old, new) => (old.transpose()?, new.transpose()?),
            };
            Ok(Located { diff, old, new })
        }))
    }

    fn path(&self, diff: &FileDiff, name: &str, has_borrowed_prefix: bool) -> Result<TreePath> {
        let strip = self
            .strip
            .saturating_sub(usize::from(diff.origin != Relation::Same))
            .max(usize::from(has_borrowed_prefix));
        // As for GNU patch, several slashes are one.
        let parts: Vec<&str> = name
            .split('/')
            .enumerate()
            .filter(|(nth, part)| *nth == 0 || !part.is_empty())
            .map(|(_, part)| part)
            .skip(strip)
            .filter(|part| *part != ".")
            .collect();
        let path = TreePath::parse(&parts.join("/")).map_err(|why| {
            let message = format!(
                "with {} removed, the path `{name}` {why}",
                count(strip, "leading part")
            );
            self.error(UNSAFE_PATH, diff, message).help(
                "make sure that the patch only changes files inside the tree. If its paths do \
                 not start at the top of the tree, pass `-p` to remove leading folders from \
                 them, or `--directory` to add a folder",
            )
        })?;
        Ok(self
            .directory
            .as_ref()
            .map_or(path.clone(), |directory| directory.join(&path)))
    }

    /// `before` holds those of the named files that exist. Gives the edits that fit, and all that there is to
    /// say of each file, with its path.
    pub fn apply<'d>(
        &self,
        diffs: &'d [Located],
        before: &FileMap,
        text: &TextRules,
    ) -> (Edits, Vec<(Diagnostic, &'d Located)>) {
        let renames = diffs
            .iter()
            .filter(|located| located.diff.origin == Relation::Renamed);
        let moved_away = renames.filter_map(|located| located.old.clone()).collect();
        let mut applying = ApplyingDiffs {
            incoming: self,
            before,
            text,
            moved_away,
            edits: Edits::default(),
            of_hunks: Vec::new(),
        };
        let mut diagnostics = Vec::new();
        for located in diffs {
            let refusals = applying
                .file(located)
                .err()
                .into_iter()
                .flat_map(|failure| failure.0);
            diagnostics.extend(
                applying
                    .of_hunks
                    .drain(..)
                    .chain(refusals)
                    .map(|diagnostic| (diagnostic, located)),
            );
        }
        for source in applying
            .moved_away
            .into_iter()
            .filter(|source| before.contains_key(source))
        {
            applying.edits.files.entry(source).or_insert(None);
        }
        (applying.edits, diagnostics)
    }
}

struct ApplyingDiffs<'a> {
    incoming: &'a Incoming,
    before: &'a FileMap,
    text: &'a TextRules,

    /// As in git, all renames happen at once, so two files can swap names.
    moved_away: BTreeSet<TreePath>,
    edits: Edits,
    /// About the hunks of the file in hand. Those that fit are applied all the same.
    of_hunks: Vec<Diagnostic>,
}

impl ApplyingDiffs<'_> {
    fn current(&self, path: &TreePath) -> Option<&File> {
        match self.edits.files.get(path) {
            Some(edited) => edited.as_ref(),
            None => self
                .before
                .get(path)
                .filter(|_| !self.moved_away.contains(path)),
        }
    }

    fn file(&mut self, Located { diff, old, new }: &Located) -> Result<()> {
        let incoming = self.incoming;
        let misfit = |message: String, help: &str| incoming.error(MISFIT, diff, message).help(help);
        let (mut old, mut new) = (old.as_ref(), new.as_ref());
        if diff.origin == Relation::Same && old.and(new).is_some() {
            // Names such as `a.rs.orig` and `a.rs` stand for one file.
            let existing = new
                .into_iter()
                .chain(old)
                .find(|path| self.current(path).is_some());
            new = existing.or(new);
            old = new.filter(|_| existing.is_some() || !starts_from_nothing(diff));
        } else if diff.origin == Relation::Copied && self.incoming.is_reversed {
            return Err(misfit(
                "this diff copies a file, so it cannot be applied in reverse".to_owned(),
                "leave out `-R`, and make a patch that goes in the opposite direction instead",
            )
            .into());
        }
        let original = match old {
            None => File::regular(Vec::new()),
            Some(path) => {
                let found = if diff.origin == Relation::Same {
                    self.current(path)
                } else {
                    self.before.get(path)
                };
                found.cloned().ok_or_else(|| {
                    misfit(
                        format!("the patch is for `{path}`, but the fork has no such file"),
                        CHECK_PATHS,
                    )
                })?
            }
        };
        if let Some(path) = new.filter(|&path| old != Some(path) && self.current(path).is_some()) {
            return Err(misfit(
                format!("the patch creates `{path}`, which the fork already has"),
                CHECK_BASE,
            )
            .into());
        }
        let Some(path) = old.or(new) else {
            return Ok(());
        };
        let mut patched = self.content(diff, path, &original)?;
        patched.mode = diff.new.mode.unwrap_or(original.mode);
        let is_empty = |file: &File| {
            file.text(self.text.rule(path))
                .map_or(file.content.bytes() == Some(b""), |text| {
                    text.body.is_empty()
                })
        };
        match new {
            None if self.of_hunks.iter().any(Diagnostic::is_error) => {}
            None if matches!(diff.body, DiffBody::Hunks { .. }) && !is_empty(&patched) => {
                return Err(misfit(
                    format!(
                        "the patch deletes `{path}`, but the file has more lines than the patch \
                         lists"
                    ),
                    CHECK_BASE,
                )
                .into());
            }
            None => drop(self.edits.files.insert(path.clone(), None)),
            Some(new) => {
                if patched.mode == Mode::Link
                    && patched
                        .content
                        .bytes()
                        .is_none_or(|to| to.is_empty() || to.contains(&0))
                {
                    return Err(misfit(
                        format!(
                            "the patch gives the symbolic link `{new}` an empty or invalid target"
                        ),
                        "correct the link's target in the patch",
                    )
                    .into());
                }
                self.edits.files.insert(new.clone(), Some(patched));
                self.edits.moved_from.extend(
                    (diff.origin == Relation::Renamed).then(|| (new.clone(), path.clone())),
                );
            }
        }
        Ok(())
    }

    fn content(&mut self, diff: &FileDiff, path: &TreePath, original: &File) -> Result<File> {
        let incoming = self.incoming;
        let error = |code, message: String, help: &str| {
            Failure::from(incoming.error(code, diff, message).help(help))
        };
        match &diff.body {
            DiffBody::None => Ok(original.clone()),
            DiffBody::Omitted if diff.new.name.is_none() => Ok(original.clone()),
            DiffBody::Omitted => Err(error(
                UNREADABLE,
                format!("the patch does not include the content of the binary file `{path}`"),
                "make the patch again with `git format-patch` or `git diff --binary`, which \
                 include binary files",
            )),
            DiffBody::Hunks { text, line } => {
                let (patched, diagnostics) = match patch_bytes(text, whole_content(original)) {
                    Some(bytes) => (File::regular(bytes), Vec::new()),
                    None => patch_text(text, path, original, self.text),
                };
                self.of_hunks = diagnostics
                    .into_iter()
                    .map(|found| self.relocated(found, *line))
                    .collect();
                // A diff of line ends alone would also seem to be applied already.
                let doubt = self.style_not_kept(diff, path, [original, &patched]);
                self.of_hunks
                    .extend(doubt.or_else(|| self.already_applied(diff, path, original)));
                Ok(patched)
            }
            DiffBody::Binary(body) => {
                let original = whole_content(original);
                // A longer id is a SHA-256.
                let id = diff
                    .old
                    .id
                    .as_ref()
                    .filter(|id| diff.old.name.is_some() && id.len() <= 40);
                let fits = id.is_none_or(|id| blob_id(original).starts_with(id));
                match binary::apply(body, original, self.incoming.is_reversed) {
                    Ok(bytes) if fits => Ok(File::regular(bytes)),
                    Err(BinaryRefusal::Damaged) => Err(error(
                        UNREADABLE,
                        format!("the binary patch of `{path}` is damaged"),
                        "make the patch again",
                    )),
                    _ => Err(error(
                        MISFIT,
                        format!("the binary patch was made for a different version of `{path}`"),
                        CHECK_BASE,
                    )),
                }
            }
        }
    }

    /// A warning if the point of the diff is a file's line ends or BOM, which a layer holds only for an `exact` file.
    fn style_not_kept(
        &self,
        diff: &FileDiff,
        path: &TreePath,
        [old, new]: [&File; 2],
    ) -> Option<Diagnostic> {
        let is_lost =
            diff.old.name.is_some() && is_about_style(path, [old, new], self.text.rule(path));
        let warning = INCOMPLETE
            .warning(format!(
                "this diff changes the line endings or the byte order mark (BOM) of `{path}`, \
                 but a layer would not keep that change"
            ))
            .help(
                "to keep the change, list the file under `exact` in the `[text]` section of \
                 `patcher.toml`, then import again",
            );
        is_lost.then(|| self.incoming.placed(warning, diff.line))
    }

    /// A warning if the file reads as the diff would leave it. That is asked only where the hunks fail, or add to its end.
    fn already_applied(
        &self,
        diff: &FileDiff,
        path: &TreePath,
        original: &File,
    ) -> Option<Diagnostic> {
        let DiffBody::Hunks { text, .. } = &diff.body else {
            return None;
        };
        let appends = text::lines(text)
            .last()
            .is_some_and(|line| line.starts_with(b"+"))
            && !starts_from_nothing(diff);
        let is_asked = appends || self.of_hunks.iter().any(Diagnostic::is_error);
        let DiffBody::Hunks { text: reversed, .. } = is_asked.then(|| diff.reversed())?.body else {
            return None;
        };
        let adds = text::lines(text)
            .iter()
            .skip(2)
            .any(|line| line.starts_with(b"+"));
        let is_there = adds
            && !patch_text(&reversed, path, original, self.text)
                .1
                .iter()
                .any(Diagnostic::is_error);
        let warning = APPLIED.warning(format!(
            "`{path}` already contains the lines that this diff adds, so the diff may have been \
             applied before"
        ));
        is_there.then(|| {
            self.incoming.placed(
                warning.help("if the diff was applied before, remove it from the patch"),
                diff.line,
            )
        })
    }

    /// Turns a diagnostic about one file's piece, which starts at `first_line`, into one about the whole patch.
    fn relocated(&self, mut diagnostic: Diagnostic, first_line: usize) -> Diagnostic {
        let piece = diagnostic.file.take();
        for excerpt in diagnostic
            .excerpts
            .iter_mut()
            .filter(|excerpt| Some(&excerpt.file) == piece.as_ref())
        {
            // The piece's first two lines are not the patch's own.
            let made_up = 3usize.saturating_sub(excerpt.first_line).min(excerpt.focus);
            excerpt.lines.drain(..made_up);
            excerpt.focus -= made_up;
            excerpt.first_line += made_up + first_line - 1;
            excerpt.file.clone_from(&self.incoming.source);
        }
        let help = match diagnostic.code.name {
            _ if !diagnostic.is_error() => {
                "check that this part of the file is correct in the tree"
            }
            name if name.starts_with("patch-") => {
                "correct the damaged patch by hand, or make it again"
            }
            _ => CHECK_BASE,
        };
        let line = first_line + diagnostic.line.unwrap_or(1) - 1;
        self.incoming.placed(diagnostic.help(help), line)
    }
}

/// Whether the point of changing `old` to `new` is the file's line ends or BOM, and `rule` would not keep them.
pub fn is_about_style(path: &TreePath, [old, new]: [&File; 2], rule: TextRule) -> bool {
    let new = File {
        mode: old.mode,
        ..new.clone()
    };
    old.content != new.content && old.reads_like(&new, rule)
        || rule != TextRule::Exact && is_mended_script(old, &new, path)
}

fn starts_from_nothing(diff: &FileDiff) -> bool {
    matches!(&diff.body, DiffBody::Hunks { text, .. } if text::lines(text).get(2).is_some_and(|line| line.starts_with(b"@@ -0,0 ")))
}

/// The result, if the hunks match byte for byte where they say. This serves any encoding, and binary files.
fn patch_bytes(hunks: &[u8], original: &[u8]) -> Option<Vec<u8>> {
    let patch = Patch::parse("", hunks, TextRule::Exact).ok()?;
    patch.apply_unshifted(&text::lines(original))
}

/// Applies hunks as a layer's are applied: whatever the BOM and line ends, and at their only other match.
pub fn patch_text(
    hunks: &[u8],
    path: &TreePath,
    original: &File,
    text: &TextRules,
) -> (File, Vec<Diagnostic>) {
    let mut rules = Rules {
        text: text.clone(),
        ..Rules::default()
    };
    if str::from_utf8(hunks).is_err() {
        // The hunks are in the file's own encoding.
        rules.text.encodings.clear();
    }
    let (name, folder) = (String::new(), String::new());
    let layer = rules.stack.push(Layer {
        name,
        folder,
        base: LayerSet::default(),
        is_mod: false,
        frozen: false,
    });
    let sources = Sources {
        baseline: [(path.clone(), original.clone())].into(),
        entries: [((layer, path.patch_name()), File::regular(hunks))].into(),
    };
    let all = rules.stack.all();
    let family = Family::weave(&sources, &all, &rules, OnMiss::Skip);
    let mut diagnostics = family.diagnostics(&all, &rules);
    let patched = family
        .files(&all, &rules)
        .map_err(|failure| diagnostics.extend(failure.0))
        .ok();
    (
        patched
            .and_then(|mut files| files.remove(path))
            .map_or(original.clone(), |made| made.file),
        diagnostics,
    )
}
