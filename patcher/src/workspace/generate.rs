//! Works out the tree that the baseline and the layers make, without touching the one on disk.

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

#[derive(Clone, Debug, Default)]
pub struct Generation {
    pub files: Records,
    /// The baseline's version of each patched text file.
    pub pristine: Records,
    /// From applying the patches. After an error, `files` lacks what failed.
    pub problems: Vec<Diagnostic>,
    /// Hunks that failed and stand in `files` as conflict markers.
    pub drawn: Vec<Diagnostic>,
    pub violations: Vec<Diagnostic>,
}

impl Generation {
    /// The diagnostics of a family's layers in `shown`, and the files that they make.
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
        if generation
            .drawn
            .extract_if(.., |drawn| drawn.code == REMOVAL_CONFLICT)
            .count()
            > 0
        {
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
        // Joining two large maps is quicker than inserting, and adding a few keys to one is not.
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
    pub fn require_whole(&self) -> Result<()> {
        Failure::unless_empty(errors_among(&self.problems))
    }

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

/// Is called with each generated file while that is in memory, which saves reading it again to write it.
pub type Take<'a> = &'a (dyn Fn(&TreePath, &File) + Sync);

/// Turns files into records and back.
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

    /// For a file that some earlier state of the layers generated at `path`.
    #[cfg(feature = "full")]
    pub fn record_at(self, path: &TreePath, file: &File) -> Result<Record> {
        let inherits_style = file.is_text()
            && self.snapshot.baseline.contains_key(path)
            && self.snapshot.rules.text.rule(path) != TextRule::Exact;
        self.record_as(file, file.content.digest(), inherits_style)
    }

    /// Should the file have changed since `digest` was taken, reading the record back finds that out.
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

    /// `None` when the content is no longer to be had.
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

    /// [`BlobStore::file`], for a record that this command generated.
    pub fn stored(self, record: &Record, path: &TreePath) -> Result<File> {
        self.file(record).ok_or_else(|| {
            IO.error(format!(
                "the source of `{path}` changed while the command ran"
            ))
            .help("try again")
            .into()
        })
    }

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

    /// The records of those of a family's baseline files that its patches need.
    fn pristine(self, sources: &Sources) -> Result<Records> {
        let (mut records, has_delta) = (Records::new(), sources.has_delta());
        for (path, file) in sources
            .baseline
            .iter()
            .filter(|_| !sources.entries.is_empty())
        {
            let Facts {
                digest, is_binary, ..
            } = self.snapshot.baseline[path].facts;
            if let Some(bytes) = file.content.bytes().filter(|_| !is_binary || has_delta) {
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

    fn unpatched(self, path: &TreePath, entry: &Entry, take: Take) -> Result<Record> {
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
            take(path, &file);
        }
        self.record_as(&file, entry.facts.digest, inherits_style)
    }

    fn family(self, group: &Group, on_miss: OnMiss, take: Take) -> Result<Generation> {
        let Snapshot { rules, shown, .. } = self.snapshot;
        let sources = self.snapshot.sources(group)?;
        let (mut generation, files) = Generation::of_family(
            &Family::weave(&sources, shown, rules, on_miss),
            shown,
            rules,
        );
        files
            .iter()
            .for_each(|(path, generated)| take(path, &generated.file));
        self.record_family(&sources, &files, &mut generation)
            .map(|()| generation)
    }

    /// Fails only when it cannot read or write; what is wrong with the patches is in the result.
    pub fn generate(self, on_miss: OnMiss, feedback: &Feedback) -> Result<Generation> {
        let mut generation =
            self.generate_except(&BTreeSet::new(), on_miss, &|_, _| {}, feedback)?;
        generation
            .problems
            .extend(self.snapshot.path_problems(&generation.files));
        Ok(generation)
    }

    /// `done` has the paths of whole families, which are left out.
    pub fn generate_except(
        self,
        done: &BTreeSet<TreePath>,
        on_miss: OnMiss,
        take: Take,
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
            self.family(group, on_miss, take)
        });
        let files = unpatched
            .into_par_iter()
            .map(|(path, entry)| Ok((path.clone(), self.unpatched(path, entry, take)?)));
        let mut whole = Generation {
            files: files.inspect(|_| progress.inc(1)).collect::<Result<_>>()?,
            ..Generation::default()
        };
        collect_all(families)
            .map_err(first_only)?
            .into_iter()
            .for_each(|family| whole.extend(family));
        Ok(whole)
    }
}
