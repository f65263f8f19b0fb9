//! One commit of a git repository, as raw blobs: no attribute, filter or line-end setting applies.

mod builtin;
mod over_http;
mod over_ssh;
mod program;

use std::path::{Path, PathBuf};

use git2::{Oid, Reference, Repository, RepositoryInitOptions};

use self::builtin::Builtin;
use self::program::Program;
use super::location::{Location, without_credentials};
use super::unpack::Unpacker;
use super::{Access, FETCH_FAILED, Fetcher, cache, is_commit_id};
use crate::diagnostic::{Failure, Result};
use crate::disk::write;
use crate::settings;

/// Where a mirror keeps what the remote's `HEAD` is.
const REMOTE_HEAD: &str = "refs/remote-head";
/// With these, any revision can be worked out that names no other reference.
const ALL_BRANCHES_AND_TAGS: [&str; 2] = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];

/// What is asked of a remote repository.
#[derive(Clone, Copy)]
enum Want<'a> {
    /// The least to fetch, but not every server gives out commits by their ids.
    Commit(&'a str),
    /// A tag, a branch, `HEAD` or any reference by its full name.
    Reference(&'a str),
    Everything,
}

/// Why a download gave nothing.
enum Refusal {
    /// The server does not have it, or does not give it out in this way. Another way may work.
    NotOffered,
    Failed(String),
}

/// Fetches into a bare repository.
trait Transport {
    /// Whether it can fetch a commit without its history.
    fn can_be_shallow(&self) -> bool;

    /// Gives a revision by which `repository` then knows a wanted reference.
    fn download(&self, repository: &Repository, want: Want, is_shallow: bool) -> std::result::Result<String, Refusal>;
}

/// The commit that `rev` stands for, or else `pinned`, and the cache's folder with its files.
pub fn fetch(fetcher: &Fetcher, location: &str, rev: &str, pinned: Option<&str>) -> Result<(String, PathBuf)> {
    let name = |commit: &str| format!("git-{commit}");
    let pinned = pinned.or(is_commit_id(rev).then_some(rev)).map(str::to_ascii_lowercase);
    if let Some(commit) = pinned.as_ref().filter(|commit| fetcher.store.baseline_cache.join(name(commit)).is_dir()) {
        return Ok((commit.clone(), fetcher.store.baseline_cache.join(name(commit))));
    }
    let origin = Origin { fetcher, location, rev, pinned: pinned.as_deref() };
    let fetched = origin.find().and_then(|(repository, id)| {
        let folder = cache::folder(fetcher.store, &name(&id.to_string()), |folder, _| {
            let commit = repository.find_commit(id).map_err(|error| origin.failed(error.message()))?;
            let source = without_credentials(location);
            let unpacker = Unpacker::new(folder, &source);
            crate::git::each_file(&repository, commit.tree_id(), &source, |name, mode, content| {
                // The walk has its own limit, by what the repository stores.
                unpacker.allowance.grant((content.len() + name.len()) as u64);
                unpacker.add(name, mode, content)
            })
        })?;
        Ok((id.to_string(), folder))
    });
    let _ = write::remove_all(&origin.shallow_folder());
    fetched
}

struct Origin<'a> {
    fetcher: &'a Fetcher<'a>,
    location: &'a str,
    rev: &'a str,
    pinned: Option<&'a str>,
}

fn resolve(repository: &Repository, rev: &str) -> Option<Oid> {
    Some(repository.revparse_single(rev).ok()?.peel_to_commit().ok()?.id())
}

impl Origin<'_> {
    fn failed(&self, cause: &str) -> Failure {
        self.error(cause, "check `git`, your connection and your access, then try again")
    }

    fn error(&self, cause: &str, help: &str) -> Failure {
        let message = format!("cannot fetch {}: {cause}", without_credentials(self.location));
        self.fetcher.explain_access(FETCH_FAILED.error(message).in_file(settings::FILE).help(help)).into()
    }

    /// A repository that holds the commit, and its id.
    fn find(&self) -> Result<(Repository, Oid)> {
        let wanted = self.pinned.unwrap_or(self.rev);
        let found = match Location::of_repository(self.location) {
            Location::Local(path) => {
                let opened = Repository::open(self.fetcher.root.join(path));
                let repository = opened.map_err(|error| self.failed(error.message()))?;
                resolve(&repository, wanted).map(|id| (repository, id))
            }
            Location::Unsupported => {
                let help = "use an `https://`, `ssh://` or `git://` address, or a path";
                return Err(self.error("this kind of address would have git start another program", help));
            }
            Location::Ssh if self.fetcher.access == Access::Anonymous => {
                return Err(self.failed("ssh would log in as you"));
            }
            Location::Http | Location::Ssh | Location::GitDaemon => self.find_remotely()?,
        };
        let help = "name a commit, tag or branch that the repository has";
        found.ok_or_else(|| self.error(&format!("it has no revision `{wanted}`"), help))
    }

    /// Asks for ever more, until the commit is among it.
    fn find_remotely(&self) -> Result<Option<(Repository, Oid)>> {
        let mirror = self.mirror()?;
        if let Some(id) = self.pinned.and_then(|commit| resolve(&mirror, commit)) {
            return Ok(Some((mirror, id)));
        }
        self.fetcher.feedback.notice(&format!("Fetching {} from {}", self.rev, without_credentials(self.location)));
        let transport: Box<dyn Transport> = match Program::find(self.fetcher, self.location, mirror.path()) {
            Some(program) => Box::new(program),
            None => Box::new(Builtin { fetcher: self.fetcher, location: self.location }),
        };
        let is_name = !is_commit_id(self.rev) && Reference::is_valid_name(&format!("refs/{}", self.rev));
        let reference = is_name.then_some(Want::Reference(self.rev));
        let narrow: Vec<Want> = self.pinned.map(Want::Commit).into_iter().chain(reference).collect();
        let shallow = narrow.iter().filter(|_| transport.can_be_shallow()).map(|&want| (want, true));
        let deep = narrow.iter().chain([&Want::Everything]).map(|&want| (want, false));
        for (want, is_shallow) in shallow.chain(deep) {
            let repository = if is_shallow { self.empty_repository(&self.shallow_folder())? } else { self.mirror()? };
            let name = match (transport.download(&repository, want, is_shallow), want) {
                (Err(Refusal::Failed(cause)), _) => return Err(self.failed(&cause)),
                (Err(Refusal::NotOffered), _) => continue,
                (Ok(name), Want::Reference(_)) => name,
                (Ok(_), _) => self.rev.to_owned(),
            };
            if let Some(id) = resolve(&repository, self.pinned.unwrap_or(&name)) {
                return Ok(Some((repository, id)));
            }
        }
        Ok(None)
    }

    /// Keeps whatever history had to be fetched, so that the next fetch is smaller.
    fn mirror(&self) -> Result<Repository> {
        let name = format!("mirror-{}", cache::key([self.location]));
        let folder = cache::folder(self.fetcher.store, &name, |folder, _| self.empty_repository(folder).map(drop))?;
        let mirror = Repository::open(folder).map_err(|error| self.failed(error.message()))?;
        let _ = mirror.reference_symbolic("HEAD", REMOTE_HEAD, true, "");
        Ok(mirror)
    }

    /// For one commit without its history, until its files are in the cache.
    fn shallow_folder(&self) -> PathBuf {
        self.fetcher.store.baseline_cache.join("partial-shallow")
    }

    fn empty_repository(&self, folder: &Path) -> Result<Repository> {
        write::remove_all(folder)?;
        Repository::init_opts(folder, RepositoryInitOptions::new().bare(true).external_template(false))
            .map_err(|error| self.failed(error.message()))
    }
}
