//! One commit of a git repository, as raw blobs: no attribute, filter or line-end setting applies.

mod builtin;
mod over_http;
mod over_ssh;
mod program;

use std::path::{Path, PathBuf};

use git2::{Oid, Reference, Repository, RepositoryInitOptions};

use self::builtin::Builtin;
use self::program::Program;
use crate::core::diagnostic::{Failure, Result};
use crate::core::location::{Location, is_commit_id, without_credentials};
use crate::sys::Store;
use crate::sys::feedback::Feedback;
use crate::sys::scratch::Scratch;
use crate::sys::unpack::Unpacker;
use crate::sys::web::Logins;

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
    fn download(
        &self,
        repository: &Repository,
        want: Want,
        is_shallow: bool,
    ) -> std::result::Result<String, Refusal>;
}

/// A revision of a repository, which may also lie on this machine.
pub struct Remote<'a> {
    pub location: &'a str,
    pub rev: &'a str,
    /// The commit that `rev` is known to stand for.
    pub pinned: Option<&'a str>,
    /// Where paths start, and git reads its settings.
    pub root: &'a Path,
    pub logins: Logins,
    /// Keeps whatever history had to be fetched, so that the next fetch is smaller.
    pub mirror: PathBuf,
    pub store: &'a Store,
    pub feedback: &'a Feedback,
}

/// Why there is no commit.
pub enum NotFetched {
    /// The cause, and the next step.
    Unreachable(String, &'static str),
    Local(Failure),
}

impl From<Failure> for NotFetched {
    fn from(failure: Failure) -> Self {
        Self::Local(failure)
    }
}

type Fetching<T> = std::result::Result<T, NotFetched>;

/// A commit that is at hand.
pub struct Fetched {
    repository: Repository,
    id: Oid,
    /// Holds a commit that was fetched without its history.
    _scratch: Option<Scratch>,
}

impl Fetched {
    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// `source` names the repository in errors.
    pub fn unpack(&self, folder: &Path, source: &str) -> Result<()> {
        let (tree, unpacker) = (
            self.repository
                .find_commit(self.id)
                .map_err(super::unreadable)?
                .tree_id(),
            Unpacker::new(folder, source),
        );
        super::each_file(&self.repository, tree, source, |name, mode, content| {
            // The walk has its own limit, by what the repository stores.
            unpacker
                .allowance
                .grant((content.len() + name.len()) as u64);
            unpacker.add(name, mode, content)
        })
    }
}

fn failed(cause: &str) -> NotFetched {
    NotFetched::Unreachable(
        cause.to_owned(),
        "check `git`, your connection and your access, then try again",
    )
}

fn empty_repository(folder: &Path) -> Fetching<Repository> {
    Repository::init_opts(
        folder,
        RepositoryInitOptions::new()
            .bare(true)
            .external_template(false),
    )
    .map_err(|error| failed(error.message()))
}

fn resolve(repository: &Repository, rev: &str) -> Option<Oid> {
    Some(
        repository
            .revparse_single(rev)
            .ok()?
            .peel_to_commit()
            .ok()?
            .id(),
    )
}

impl Remote<'_> {
    pub fn fetch(&self) -> Fetching<Fetched> {
        let wanted = self.pinned.unwrap_or(self.rev);
        let found = match Location::of_repository(self.location) {
            Location::Local(path) => {
                let opened = Repository::open(self.root.join(path));
                let repository = opened.map_err(|error| match super::unsupported(&error) {
                    Some((why, help)) => NotFetched::Unreachable(why, help),
                    None => failed(error.message()),
                })?;
                resolve(&repository, wanted).map(|id| Fetched {
                    repository,
                    id,
                    _scratch: None,
                })
            }
            Location::Unsupported => {
                let help = "use an `https://`, `ssh://` or `git://` address, or a path";
                return Err(NotFetched::Unreachable(
                    "this kind of address would have git start another program".to_owned(),
                    help,
                ));
            }
            Location::Ssh if self.logins.is_anonymous() => {
                return Err(failed("ssh would log in as you"));
            }
            Location::Http | Location::Ssh | Location::GitDaemon => self.find_remotely()?,
        };
        let help = "name a commit, tag or branch that the repository has";
        found.ok_or_else(|| NotFetched::Unreachable(format!("it has no revision `{wanted}`"), help))
    }

    /// Asks for ever more, until the commit is among it.
    fn find_remotely(&self) -> Fetching<Option<Fetched>> {
        let mirror = self.mirror()?;
        if let Some(id) = self.pinned.and_then(|commit| resolve(&mirror, commit)) {
            return Ok(Some(Fetched {
                repository: mirror,
                id,
                _scratch: None,
            }));
        }
        self.feedback.notice(&format!(
            "Fetching {} from {}",
            self.rev,
            without_credentials(self.location)
        ));
        let transport: Box<dyn Transport> = match Program::find(self) {
            Some(program) => Box::new(program),
            None => Box::new(Builtin(self)),
        };
        let is_name =
            !is_commit_id(self.rev) && Reference::is_valid_name(&format!("refs/{}", self.rev));
        let reference = is_name.then_some(Want::Reference(self.rev));
        let narrow: Vec<Want> = self
            .pinned
            .map(Want::Commit)
            .into_iter()
            .chain(reference)
            .collect();
        let shallow = narrow
            .iter()
            .filter(|_| transport.can_be_shallow())
            .map(|&want| (want, true));
        let deep = narrow
            .iter()
            .chain([&Want::Everything])
            .map(|&want| (want, false));
        for (want, is_shallow) in shallow.chain(deep) {
            let scratch = is_shallow.then(|| Scratch::new(self.store)).transpose()?;
            let repository = scratch.as_ref().map_or_else(
                || self.mirror(),
                |scratch| empty_repository(&scratch.folder),
            )?;
            let name = match (transport.download(&repository, want, is_shallow), want) {
                (Err(Refusal::Failed(cause)), _) => return Err(failed(&cause)),
                (Err(Refusal::NotOffered), _) => continue,
                (Ok(name), Want::Reference(_)) => name,
                (Ok(_), _) => self.rev.to_owned(),
            };
            if let Some(id) = resolve(&repository, self.pinned.unwrap_or(&name)) {
                return Ok(Some(Fetched {
                    repository,
                    id,
                    _scratch: scratch,
                }));
            }
        }
        Ok(None)
    }

    fn mirror(&self) -> Fetching<Repository> {
        let mirror =
            Repository::open_bare(&self.mirror).or_else(|_| empty_repository(&self.mirror))?;
        let _ = mirror.reference_symbolic("HEAD", REMOTE_HEAD, true, "");
        Ok(mirror)
    }
}
