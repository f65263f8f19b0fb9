//! Writes the baseline and the layers as a branch of git commits, from raw bytes.

use std::path::Path;

use git2::{Index, IndexEntry, IndexTime, Oid, Reference, Repository, RepositoryInitOptions, Signature};

use super::output::{OCCUPIED, Output};
use super::{Exported, write_tree};
use crate::diagnostic::{Failure, Result, USAGE};
use crate::exchange::{description, git_error, whole_content};
use crate::fork::Fork;
use crate::fork::inputs::Inputs;
use crate::model::file::File;
use crate::model::path::TreePath;
use crate::settings::layer::LayerInfo;

pub struct Branch {
    pub name: String,
    /// The commit that holds the baseline.
    pub base: String,
    /// The id of each layer's commit.
    pub commits: Vec<String>,
}

impl Fork<'_> {
    /// A new repository is checked out. In one that exists, only objects and the new branch are written.
    pub fn export_commits(&self, folder: &Path, branch: Option<&str>) -> Result<Branch> {
        let mut output = Output::new(self, folder)?;
        let is_new = output.is_empty();
        let name = branch.unwrap_or(if is_new { "main" } else { "patcher-export" });
        let reference = format!("refs/heads/{name}");
        if name.contains('\0') || !Reference::is_valid_name(&reference) {
            return Err(USAGE.error(format!("`{name}` cannot name a branch")).help("choose another").into());
        }
        let (survey, files) = self.survey_for_export()?;
        let layers = self.exported_layers(&survey.inputs)?;
        let repository = if is_new {
            output.claim(".git")?;
            let mut options = RepositoryInitOptions::new();
            Repository::init_opts(&output.folder, options.initial_head(name).external_template(false))
                .map_err(unwritable)?
        } else {
            Repository::open(&output.folder).map_err(|_| {
                let error =
                    OCCUPIED.error(format!("{} is neither empty nor a git repository", output.folder.display()));
                error.help("name a new folder")
            })?
        };
        if repository.find_reference(&reference).is_ok() {
            let error = OCCUPIED.error(format!("the repository already has a branch `{name}`"));
            return Err(error.help("name a new branch after the repository").into());
        }

        let mut history = History { repository: &repository, index: Index::new().map_err(unwritable)?, tip: None };
        let base = history.start(&survey.inputs)?;
        let commits: Vec<Oid> = layers.iter().map(|layer| history.add(layer)).collect::<Result<_>>()?;
        let tip = commits.last().copied().unwrap_or(base);
        repository.reference(&reference, tip, false, "patcher export").map_err(unwritable)?;
        if is_new {
            // Not git's checkout, which would convert line ends as the user's settings say.
            write_tree(&mut output, &survey, &files)?;
            fill_index(&repository, tip).map_err(unwritable)?;
        }
        output.keep();
        Ok(Branch {
            name: name.to_owned(),
            base: base.to_string(),
            commits: commits.iter().map(Oid::to_string).collect(),
        })
    }
}

fn unwritable(error: git2::Error) -> Failure {
    git_error("write to the repository", "check its permissions and the disk's space, then try again")(error)
}

fn fill_index(repository: &Repository, commit: Oid) -> std::result::Result<(), git2::Error> {
    let mut index = repository.index()?;
    index.read_tree(&repository.find_commit(commit)?.tree()?)?;
    index.write()
}

struct History<'r> {
    repository: &'r Repository,
    /// In memory: the repository's own is not touched.
    index: Index,
    tip: Option<Oid>,
}

impl History<'_> {
    /// Starts from `HEAD` if that is the baseline, and else from a new commit without a parent.
    fn start(&mut self, inputs: &Inputs) -> Result<Oid> {
        inputs.baseline.iter().try_for_each(|(path, entry)| self.put(path, &entry.read()?))?;
        let tree = self.index.write_tree_to(self.repository).map_err(unwritable)?;
        match self.repository.head().and_then(|head| head.peel_to_commit()) {
            Ok(head) if head.tree_id() == tree => Ok(*self.tip.insert(head.id())),
            _ => self.commit("Baseline\n", &LayerInfo::default(), None).map_err(unwritable),
        }
    }

    fn add(&mut self, layer: &Exported) -> Result<Oid> {
        for (path, _) in layer.changes.iter().filter_map(|change| change.old.as_ref()) {
            self.index.remove(Path::new(path.as_str()), 0).map_err(unwritable)?;
        }
        for (path, file) in layer.changes.iter().filter_map(|change| change.new.as_ref()) {
            self.put(path, file)?;
        }
        let notes = layer.info.notes.as_ref().map(|notes| format!("\n{}\n", notes.trim_end()));
        let message = format!("{}\n{}", description::subject(&layer.info, &layer.name), notes.unwrap_or_default());
        self.commit(&message, &layer.info, layer.date.as_ref().map(description::git_time)).map_err(unwritable)
    }

    fn put(&mut self, path: &TreePath, file: &File) -> Result<()> {
        let entry = IndexEntry {
            id: self.repository.blob(&whole_content(file)?).map_err(unwritable)?,
            mode: u32::from_str_radix(file.mode.git_octal(), 8).expect("modes are written in octal"),
            path: path.as_str().into(),
            ctime: IndexTime::new(0, 0),
            mtime: IndexTime::new(0, 0),
            dev: 0,
            ino: 0,
            uid: 0,
            gid: 0,
            file_size: 0,
            flags: 0,
            flags_extended: 0,
        };
        self.index.add(&entry).map_err(unwritable)
    }

    fn commit(
        &mut self,
        message: &str,
        info: &LayerInfo,
        time: Option<git2::Time>,
    ) -> std::result::Result<Oid, git2::Error> {
        let (name, address) = description::name_and_address(info);
        let author = match time {
            Some(time) => Signature::new(&name, &address, &time)?,
            None => Signature::now(&name, &address)?,
        };
        let tree = self.repository.find_tree(self.index.write_tree_to(self.repository)?)?;
        let parent = self.tip.map(|tip| self.repository.find_commit(tip)).transpose()?;
        let id = self.repository.commit(None, &author, &author, message, &tree, parent.as_ref().as_slice())?;
        Ok(*self.tip.insert(id))
    }
}
