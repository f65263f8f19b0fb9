//! Generates the tree from the baseline and the layers, without touching the tree on disk.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::core::diagnostic::{Diagnostic, Failure, IO, Result, collect_all, errors_among};
use crate::core::family::{Family, Generated, Group, OnMiss, REMOVAL_CONFLICT, Sources};
use crate::core::file::{Digest, File, Mode};
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::LayerSet;
use crate::core::text::TextRule;
use crate::snapshot::Snapshot;
use crate::sys::feedback::Feedback;
use crate::sys::journal::first_only;
use crate::sys::pack::Pack;
use crate::sys::scan::Entry;
use crate::sys::scan::Facts;
use crate::sys::state::{Record, Records};

/// A generated tree, or a part of one, with the diagnostics from generating it.
#[derive(Clone, Debug, Default)]
pub struct Generation {
    pub files: Records,
    /// The baseline's version of each patched text file.
    pub pristine: Records,
    /// The errors and warnings from applying the patches. After an error, `files` lacks what
    /// failed.
    pub problems: Vec<Diagnostic>,
    /// The errors of hunks that did not apply and were written into `files` as conflicts.
    pub drawn: Vec<Diagnostic>,
    /// The changes that break the rules for markers.
    pub violations: Vec<Diagnostic>,
}

impl Generation {
    /// Applies the `shown` layers to one family. Returns a generation with only the diagnostics,
    /// and beside it the files, for [`BlobStore::record_family`].
    pub fn of_family(
        family: &Family,
        shown: &LayerSet,
        rules: &Rules,
    ) -> (Self, BTreeMap<TreePath, Generated>) {
        let mut generation = Self::default();
        for problem in family
            .problems
            .iter()
            .filter(|problem| shown.contains(problem.layer))
        {
            let is_drawn = problem.drawn && problem.diagnostic.is_error();
            if is_drawn {
                &mut generation.drawn
            } else {
                &mut generation.problems
            }
            .push(problem.diagnostic.clone());
        }
        // The family reports these again, with their lines in the generated file.
        let is_removal = |drawn: &Diagnostic| drawn.code == REMOVAL_CONFLICT;
        if generation.drawn.iter().any(is_removal) {
            generation.drawn.retain(|drawn| !is_removal(drawn));
            generation
                .drawn
                .extend(family.removal_conflicts(shown, rules));
        }
        generation.problems.extend(family.clashes(shown, rules));
        generation.violations = family
            .violations(shown, rules)
            .into_iter()
            .map(|violation| violation.diagnostic)
            .collect();
        let files = family
            .files(shown, rules)
            .map_err(|failure| generation.problems.extend(failure.0));
        (generation, files.unwrap_or_default())
    }

    pub fn extend(&mut self, mut other: Self) {
        // `append` rebuilds the whole map, which pays only if many keys are added.
        for (ours, theirs) in [
            (&mut self.files, &mut other.files),
            (&mut self.pristine, &mut other.pristine),
        ] {
            if theirs.len() > ours.len() {
                ours.append(theirs)
            } else {
                ours.extend(std::mem::take(theirs))
            }
        }
        self.problems.extend(other.problems);
        self.drawn.extend(other.drawn);
        self.violations.extend(other.violations);
    }

    /// Fails unless every patch applied.
    pub fn require_applied(&self) -> Result<()> {
        Failure::unless_empty(errors_among(&self.problems))
    }

    /// Whether there is no diagnostic, not even a warning.
    pub fn is_clean(&self) -> bool {
        self.problems.is_empty() && self.drawn.is_empty() && self.violations.is_empty()
    }

    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        [&mut self.problems, &mut self.drawn, &mut self.violations]
            .into_iter()
            .flat_map(std::mem::take)
            .collect()
    }
}

/// A callback that gets each generated file while it is in memory, so that it can be written
/// without being read again.
pub type OnFile<'a> = &'a (dyn Fn(&TreePath, &File) + Sync);

/// Stores and retrieves the content of generated files. Content goes to the pack, unless it is a
/// binary file that the baseline or a layer already holds.
#[derive(Clone, Copy)]
pub struct BlobStore<'a> {
    pub snapshot: &'a Snapshot,
    pub pack: &'a Pack,
}

impl BlobStore<'_> {
    pub fn record(self, generated: &Generated) -> Result<Record> {
        self.record_as(
            &generated.file,
            generated.file.content.digest(),
            generated.inherits_style,
        )
    }

    /// Like [`BlobStore::record`], for a file that must be found again by a command with another baseline.
    pub fn record_in_pack(self, generated: &Generated) -> Result<Record> {
        let mut record = self.record(generated)?;
        if record.packed.is_none()
            && let Some(bytes) = crate::sys::read::loaded(&generated.file)?.content.bytes()
        {
            record.packed = Some(self.pack.put(bytes, record.digest)?);
        }
        Ok(record)
    }

    /// Makes a record of `file`, which an earlier version of the layers generated at `path`.
    #[cfg(feature = "full")]
    pub fn record_at(self, path: &TreePath, file: &File) -> Result<Record> {
        let inherits_style = file.is_text()
            && self.snapshot.baseline.contains_key(path)
            && self.snapshot.rules.text.rule(path) != TextRule::Exact;
        self.record_as(file, file.content.digest(), inherits_style)
    }

    /// `digest` is not checked here. If the file has changed since it was hashed,
    /// [`BlobStore::file`] notices.
    fn record_as(self, file: &File, digest: Digest, inherits_style: bool) -> Result<Record> {
        let bytes = file
            .content
            .bytes()
            .filter(|_| self.snapshot.binary_with(&digest).is_none());
        let packed = bytes
            .map(|bytes| self.pack.put(bytes, digest))
            .transpose()?;
        Ok(Record {
            mode: file.mode,
            digest,
            inherits_style,
            packed,
        })
    }

    /// Returns the file that `record` describes, or `None` if its content is no longer available.
    pub fn file(self, record: &Record) -> Option<File> {
        let content = match self.pack.get(record) {
            Some(bytes) => bytes.into(),
            None => {
                self.snapshot
                    .binary_with(&record.digest)?
                    .read()
                    .ok()?
                    .content
            }
        };
        Some(File {
            mode: record.mode,
            content,
        })
    }

    /// Like [`BlobStore::file`], for a record that this command made, whose content must be
    /// available.
    pub fn stored(self, record: &Record, path: &TreePath) -> Result<File> {
        self.file(record).ok_or_else(|| {
            IO.error(format!(
                "the source of `{path}` changed while the command ran"
            ))
            .help("run the command again")
            .into()
        })
    }

    /// Stores a family's generated `files` and its baseline files, and puts their records into
    /// `generation`.
    pub fn record_family(
        self,
        sources: &Sources,
        files: &BTreeMap<TreePath, Generated>,
        generation: &mut Generation,
    ) -> Result<()> {
        generation.pristine = self.pristine(sources)?;
        generation.files = files
            .iter()
            .map(|(path, file)| Ok((path.clone(), self.record(file)?)))
            .collect::<Result<_>>()?;
        Ok(())
    }

    /// Stores the baseline's files that a family's patches apply to: text files, and binary files
    /// if a patch is a delta.
    fn pristine(self, sources: &Sources) -> Result<Records> {
        let mut records = Records::new();
        let has_delta = sources.has_delta();
        if sources.entries.is_empty() {
            return Ok(records);
        }
        for (path, file) in &sources.baseline {
            let Facts {
                digest, is_binary, ..
            } = self.snapshot.baseline[path].facts;
            if (!is_binary || has_delta)
                && let Some(bytes) = file.content.bytes()
            {
                let packed = Some(self.pack.put(bytes, digest)?);
                records.insert(
                    path.clone(),
                    Record {
                        mode: file.mode,
                        digest,
                        inherits_style: !is_binary,
                        packed,
                    },
                );
            }
        }
        Ok(records)
    }

    /// Makes the record of a baseline file that no layer touches.
    fn unpatched(self, path: &TreePath, entry: &Entry, on_file: OnFile) -> Result<Record> {
        if entry.facts.is_binary {
            return Ok(Record {
                mode: entry.mode,
                digest: entry.facts.digest,
                inherits_style: false,
                packed: None,
            });
        }
        let inherits_style =
            entry.mode != Mode::Link && self.snapshot.rules.text.rule(path) != TextRule::Exact;
        let file = entry.read()?;
        if file.content.digest() == entry.facts.digest {
            on_file(path, &file);
        }
        self.record_as(&file, entry.facts.digest, inherits_style)
    }

    fn family(self, group: &Group, on_miss: OnMiss, on_file: OnFile) -> Result<Generation> {
        let Snapshot { rules, shown, .. } = self.snapshot;
        let sources = self.snapshot.sources(group)?;
        let (mut generation, files) = Generation::of_family(
            &Family::weave(&sources, shown, rules, on_miss),
            shown,
            rules,
        );
        for (path, generated) in &files {
            on_file(path, &generated.file);
        }
        self.record_family(&sources, &files, &mut generation)
            .map(|()| generation)
    }

    /// Generates the whole tree. Fails only if a file cannot be read or written; faults of the
    /// patches are diagnostics in the result.
    pub fn generate(self, on_miss: OnMiss, feedback: &Feedback) -> Result<Generation> {
        let mut generation =
            self.generate_except(&BTreeSet::new(), on_miss, &|_, _| {}, feedback)?;
        generation
            .problems
            .extend(self.snapshot.path_problems(&generation.files));
        Ok(generation)
    }

    /// Generates the tree except for the paths in `done`, which must be whole families. It does not
    /// check whether the paths can exist together.
    pub fn generate_except(
        self,
        done: &BTreeSet<TreePath>,
        on_miss: OnMiss,
        on_file: OnFile,
        feedback: &Feedback,
    ) -> Result<Generation> {
        let snapshot = self.snapshot;
        let groups = snapshot.groups(
            snapshot
                .layer_files
                .keys()
                .filter(|path| !done.contains(*path)),
            &[],
        );
        let patched: BTreeSet<&TreePath> = groups.iter().flatten().chain(done).collect();
        let unpatched: Vec<_> = snapshot
            .baseline
            .iter()
            .filter(|(path, _)| !patched.contains(path))
            .collect();
        let progress = feedback.progress("Applying", groups.len() + unpatched.len());

        let families = snapshot.each_family(&groups, |group| {
            progress.inc(1);
            self.family(group, on_miss, on_file)
        });
        let files = unpatched
            .into_par_iter()
            .map(|(path, entry)| Ok((path.clone(), self.unpatched(path, entry, on_file)?)));
        let mut whole = Generation {
            files: files.inspect(|_| progress.inc(1)).collect::<Result<_>>()?,
            ..Generation::default()
        };
        for family in collect_all(families).map_err(first_only)? {
            whole.extend(family);
        }
        Ok(whole)
    }
}
