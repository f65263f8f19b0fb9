//! Works out the tree that the baseline and the layers make, without touching the one on disk.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Fork;
use super::inputs::{Group, Inputs};
use crate::diagnostic::{Code, Diagnostic, Result, Severity, collect_all};
use crate::disk::journal::first_only;
use crate::disk::pack::Pack;
use crate::disk::scan::Entry;
use crate::disk::state::{Record, Records};
use crate::model::family::{Family, Generated, OnMiss, Sources};
use crate::model::file::{Digest, File, Mode};
use crate::model::path::TreePath;
use crate::model::portability;
use crate::model::text::TextRule;

const FILE_AND_FOLDER: Code = Code::problem("file-and-folder");
const UNPORTABLE: Code = Code::problem("unportable-name");

#[derive(Debug, Default)]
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
    pub fn is_clean(&self) -> bool {
        self.problems.is_empty() && self.drawn.is_empty() && self.violations.is_empty()
    }

    pub fn take_diagnostics(&mut self) -> Vec<Diagnostic> {
        [&mut self.problems, &mut self.drawn, &mut self.violations].into_iter().flat_map(std::mem::take).collect()
    }
}

/// Is shown the generated files that are in memory anyway.
pub type Take<'a> = &'a (dyn Fn(&TreePath, &File) + Sync);

/// Turns files into records and back.
#[derive(Clone, Copy)]
pub struct Library<'a> {
    pub inputs: &'a Inputs,
    pub pack: &'a Pack,
}

impl Library<'_> {
    pub fn record(self, generated: &Generated) -> Result<Record> {
        self.record_as(&generated.file, generated.file.content.digest(), generated.inherits_style)
    }

    /// Should the file have changed since `digest` was taken, reading the record back finds that out.
    fn record_as(self, file: &File, digest: Digest, inherits_style: bool) -> Result<Record> {
        let bytes = file.content.bytes().filter(|_| self.inputs.binary_with(&digest).is_none());
        let packed = bytes.map(|bytes| self.pack.put(bytes, digest)).transpose()?;
        Ok(Record { mode: file.mode, digest, inherits_style, packed })
    }

    /// `None` when the content is no longer to be had.
    pub fn file(self, record: &Record) -> Option<File> {
        let content = match self.pack.get(record) {
            Some(bytes) => bytes.into(),
            None => self.inputs.binary_with(&record.digest)?.read().ok()?.content,
        };
        Some(File { mode: record.mode, content })
    }

    /// The records of a family's baseline files, if a layer touches it.
    pub fn pristine(self, sources: &Sources) -> Result<Records> {
        let texts = sources
            .baseline
            .iter()
            .filter(|(path, _)| !sources.entries.is_empty() && !self.inputs.baseline[*path].facts.is_binary);
        texts
            .map(|(path, file)| {
                Ok((path.clone(), self.record_as(file, self.inputs.baseline[path].facts.digest, true)?))
            })
            .collect()
    }

    fn unpatched(self, path: &TreePath, entry: &Entry, take: Take) -> Result<Record> {
        if entry.facts.is_binary {
            return Ok(Record { mode: entry.mode, digest: entry.facts.digest, inherits_style: false, packed: None });
        }
        let inherits_style = entry.mode != Mode::Link && self.inputs.rules.text.rule(path) != TextRule::Exact;
        let file = entry.read()?;
        if file.content.digest() == entry.facts.digest {
            take(path, &file);
        }
        self.record_as(&file, entry.facts.digest, inherits_style)
    }

    fn family(self, group: &Group, on_miss: OnMiss, take: Take) -> Result<Generation> {
        let Inputs { rules, shown, .. } = self.inputs;
        let sources = self.inputs.sources(group)?;
        let family = Family::weave(&sources, shown, rules, on_miss);
        let mut generation = Generation { pristine: self.pristine(&sources)?, ..Generation::default() };
        for problem in &family.problems {
            let is_drawn = problem.drawn && problem.diagnostic.is_error();
            if is_drawn { &mut generation.drawn } else { &mut generation.problems }.push(problem.diagnostic.clone());
        }
        generation.problems.extend(family.clashes(shown, rules));
        generation.violations =
            family.violations(shown, rules).into_iter().map(|violation| violation.diagnostic).collect();
        match family.files(shown, rules) {
            Ok(files) => {
                files.iter().for_each(|(path, generated)| take(path, &generated.file));
                generation.files =
                    files.into_iter().map(|(path, file)| Ok((path, self.record(&file)?))).collect::<Result<_>>()?
            }
            Err(failure) => generation.problems.extend(failure.0),
        }
        Ok(generation)
    }
}

impl Fork<'_> {
    /// Fails only when it cannot read or write; what is wrong with the patches is in the result.
    pub fn generate(&self, library: Library, on_miss: OnMiss) -> Result<Generation> {
        self.generate_with(library, on_miss, &|_, _| {})
    }

    pub fn generate_with(&self, library: Library, on_miss: OnMiss, take: Take) -> Result<Generation> {
        let inputs = library.inputs;
        let groups = inputs.patched_groups();
        let patched: BTreeSet<&TreePath> = groups.iter().flatten().collect();
        let unpatched: Vec<_> = inputs.baseline.iter().filter(|(path, _)| !patched.contains(path)).collect();
        let progress = self.feedback.progress("Applying", groups.len() + unpatched.len());
        let families: Vec<_> =
            groups.par_iter().map(|group| library.family(group, on_miss, take)).inspect(|_| progress.inc(1)).collect();
        let files =
            unpatched.into_par_iter().map(|(path, entry)| Ok((path.clone(), library.unpatched(path, entry, take)?)));
        let mut whole =
            Generation { files: files.inspect(|_| progress.inc(1)).collect::<Result<_>>()?, ..Generation::default() };
        for family in collect_all(families).map_err(first_only)? {
            whole.files.extend(family.files);
            whole.pristine.extend(family.pristine);
            whole.problems.extend(family.problems);
            whole.drawn.extend(family.drawn);
            whole.violations.extend(family.violations);
        }
        whole.problems.extend(self.path_problems(&whole.files, inputs));
        Ok(whole)
    }

    /// Paths that cannot be created here are errors. Those of our own that other systems cannot create are warnings.
    pub fn path_problems(&self, files: &Records, inputs: &Inputs) -> Vec<Diagnostic> {
        let mut problems = files_in_the_way(files, inputs);
        let mut objection = |path: &TreePath, fails_here: bool, is_ours: bool, message: String| {
            let severity = if fails_here { Severity::Error } else { Severity::Warning };
            let problem = UNPORTABLE.error(message).with_severity(severity).in_file(inputs.rules.tree_file(path));
            problems.extend((fails_here || is_ours).then(|| problem.help("rename it, or list it under `ignore`")));
        };
        let is_added = |path: &str| files.contains_key(path) && !inputs.baseline.contains_key(path);
        for (first, path) in portability::case_collisions(files.keys()) {
            let message = format!("`{path}` collides with `{first}` where case is ignored, as on Windows and macOS");
            objection(path, self.store.ignores_case(), is_added(first) || is_added(path.as_str()), message);
        }
        for path in files.keys().filter(|path| cfg!(windows) || is_added(path.as_str())) {
            if let Some(why) = portability::windows_objection(path) {
                objection(path, cfg!(windows), true, format!("Windows cannot create `{path}`: {why}"));
            }
        }
        problems
    }
}

pub fn files_in_the_way<T>(files: &std::collections::BTreeMap<TreePath, T>, inputs: &Inputs) -> Vec<Diagnostic> {
    let problems = portability::files_in_the_way(files).into_iter().map(|(file, inside)| {
        FILE_AND_FOLDER
            .error(format!("`{file}` is a file or link, but `{inside}` needs it to be a folder"))
            .in_file(inputs.rules.tree_file(file))
            .help("rename or remove one of the two")
    });
    problems.collect()
}
