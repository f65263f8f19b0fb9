//! Finds one commit of a git repository, and writes out its files as raw blobs: no attribute, filter or
//! line-end setting applies. A local repository is read in place; a remote one is fetched with `git`.

mod program;

use std::path::{Path, PathBuf};

use git2::{Oid, Reference, Repository, RepositoryInitOptions};

use self::program::{Advertised, Depth, GitProgram};
use crate::core::diagnostic::{Failure, Result};
use crate::core::file::Digest;
use crate::core::location::{Location, is_commit_id, without_credentials};
use crate::sys::Store;
use crate::sys::feedback::Feedback;
use crate::sys::git::line_history::LineHistory;
use crate::sys::process::git::GitError;
use crate::sys::scratch::Scratch;
use crate::sys::unpack::Unpacker;
use crate::sys::web::Logins;

/// The reference in which a mirror keeps the remote's `HEAD`.
const REMOTE_HEAD: &str = "refs/remote-head";

/// A revision to fetch, and the repository to fetch it from.
pub struct Remote<'a> {
    /// A URL or a path.
    pub location: &'a str,
    pub rev: &'a str,
    /// The commit that `rev` is pinned to, which is then fetched even if `rev` has moved.
    pub pinned: Option<&'a str>,
    /// The folder that a relative `location` starts from, and whose git config applies.
    pub root: &'a Path,
    pub logins: Logins,
    /// Fetch the commit's ancestors too.
    pub needs_history: bool,
    /// A bare repository that keeps any history that had to be fetched, so the next fetch is smaller.
    pub mirror: PathBuf,
    pub store: &'a Store,
    pub feedback: &'a Feedback,
}

pub enum FetchError {
    /// The repository cannot be read, or lacks the revision.
    Source { cause: String, help: &'static str },
    /// Our own files cannot be written.
    Local(Failure),
}

impl FetchError {
    fn unreachable(cause: impl Into<String>) -> Self {
        Self::Source {
            cause: cause.into(),
            help: "check the repository's address, your connection and your access rights, then \
                 try again",
        }
    }
}

impl From<Failure> for FetchError {
    fn from(failure: Failure) -> Self {
        Self::Local(failure)
    }
}

impl From<GitError> for FetchError {
    fn from(error: GitError) -> Self {
        match error {
            GitError::NotStarted(_) => Self::Source {
                cause: error.to_string(),
                help: "install git, which is needed to fetch a remote repository. You can also \
                     give the path of a local clone instead",
            },
            GitError::Failed(_) => Self::unreachable(error.to_string()),
        }
    }
}

type FetchResult<T> = std::result::Result<T, FetchError>;

/// A commit whose objects are on this machine.
pub struct FetchedCommit {
    repository: Repository,
    id: Oid,
    /// Holds `repository` after a shallow fetch.
    _scratch: Option<Scratch>,
}

impl FetchedCommit {
    fn find(repository: Repository, rev: &str, scratch: Option<Scratch>) -> Option<Self> {
        let id = repository
            .revparse_single(rev)
            .and_then(|object| object.peel_to_commit())
            .ok()?
            .id();
        Some(Self {
            repository,
            id,
            _scratch: scratch,
        })
    }

    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// Returns the commits that lead here from `old`. Both must have been fetched with their history.
    pub fn since(&self, old: &Self) -> Result<LineHistory<'_>> {
        LineHistory::between(&self.repository, old.id, self.id)
    }

    /// Writes the commit's files into `folder`. `source` names the repository in errors.
    pub fn unpack(&self, folder: &Path, source: &str) -> Result<()> {
        let commit = self
            .repository
            .find_commit(self.id)
            .map_err(super::unreadable)?;
        let unpacker = Unpacker::new(folder, source);
        super::each_file(
            &self.repository,
            commit.tree_id(),
            source,
            |name, mode, content| {
                // `each_file` enforces its own size limit, so the unpacker's must never trigger.
                unpacker
                    .allowance
                    .grant((content.len() + name.len()) as u64);
                unpacker.add(name, mode, content)
            },
        )
    }
}

fn empty_repository(folder: &Path) -> FetchResult<Repository> {
    let mut options = RepositoryInitOptions::new();
    Repository::init_opts(folder, options.bare(true).external_template(false))
        .map_err(|error| FetchError::unreachable(error.message()))
}

/// One thing to ask a server for.
#[derive(Clone, Copy, PartialEq)]
enum Want<'a> {
    /// A commit by its id, which not every server allows.
    Commit(&'a str),
    /// The reference that `rev` names: a tag, a branch, `HEAD`, or a full name.
    Reference,
}

impl Remote<'_> {
    pub fn fetch(&self) -> FetchResult<FetchedCommit> {
        let found = match Location::of_repository(self.location) {
            Location::Local(path) => {
                let repository =
                    Repository::open(self.root.join(path)).map_err(
                        |error| match super::unsupported(&error) {
                            Some((cause, help)) => FetchError::Source { cause, help },
                            None => FetchError::unreachable(error.message()),
                        },
                    )?;
                FetchedCommit::find(repository, self.wanted(), None)
            }
            Location::Unsupported => {
                return Err(FetchError::Source {
                    cause: "this kind of address is not allowed, because it would make git start \
                         another program"
                        .to_owned(),
                    help: "use an `https://`, `ssh://` or `git://` address, or a path",
                });
            }
            Location::Ssh if self.logins.is_anonymous() => {
                return Err(FetchError::unreachable(
                    "this source must be fetched anonymously, but ssh would log in as you",
                ));
            }
            Location::Http | Location::Ssh | Location::GitDaemon => {
                let mirror = self.mirror()?;
                match self
                    .pinned
                    .and_then(|id| FetchedCommit::find(mirror, id, None))
                {
                    None => self.download()?,
                    mirrored => mirrored,
                }
            }
        };
        found.ok_or_else(|| FetchError::Source {
            cause: format!("it has no revision `{}`", self.wanted()),
            help: "choose a commit, tag or branch that exists in the repository",
        })
    }

    fn wanted(&self) -> &str {
        self.pinned.unwrap_or(self.rev)
    }

    /// Tries ever larger fetches until one brings the commit. Returns `None` if the server lacks it.
    ///
    /// ```text
    /// 1. the pinned commit, depth 1    the server may refuse a request by id
    /// 2. the reference, depth 1        it may have moved on from the pinned commit
    /// 3. both again, with history      a dumb HTTP server cannot do shallow fetches
    /// 4. all branches and tags         for `main~2`, or an abbreviated id
    /// ```
    ///
    /// `git fetch` exits alike whether the server refused one request or cannot be reached at all. So
    /// the first failure is followed by `git ls-remote`, and the search goes on only if that succeeds.
    fn download(&self) -> FetchResult<Option<FetchedCommit>> {
        let git = GitProgram::new(self)?;
        self.feedback.notice(&format!(
            "Fetching {}{} from {}",
            if self.needs_history {
                "the history of "
            } else {
                ""
            },
            self.rev,
            without_credentials(self.location)
        ));
        let mut wants = Vec::from_iter(self.pinned.map(Want::Commit));
        if !is_commit_id(self.rev) && Reference::is_valid_name(&format!("refs/{}", self.rev)) {
            wants.push(Want::Reference);
        }

        let mut advertised: Option<Advertised> = None;
        // If a reference that the server has cannot be fetched, "no such revision" would be untrue.
        let mut not_found = Ok(None);
        for depth in [Depth::Shallow, Depth::Full]
            .into_iter()
            .skip(self.needs_history.into())
        {
            for &want in &wants {
                if want == Want::Reference && advertised.is_some_and(|listed| !listed.has_rev) {
                    continue;
                }
                match self.attempt(&git, want, depth) {
                    Ok(None) => {}
                    Err(error @ FetchError::Source { .. }) => {
                        let listed = advertised.map_or_else(|| git.advertised(), Ok)?;
                        advertised = Some(listed);
                        if want == Want::Reference && depth == Depth::Full && listed.has_rev {
                            not_found = Err(error);
                        }
                    }
                    outcome => return outcome,
                }
            }
        }

        let head = format!("+HEAD:{REMOTE_HEAD}");
        let mut refspecs = vec!["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
        if advertised.map_or_else(|| git.advertised(), Ok)?.has_head {
            refspecs.push(&head);
        }
        let mirror = self.mirror()?;
        git.fetch(mirror.path(), &refspecs, Depth::Full)?;
        match FetchedCommit::find(mirror, self.wanted(), None) {
            None => not_found,
            found => Ok(found),
        }
    }

    /// Makes one fetch. Returns `None` if it succeeds but does not bring the wanted commit.
    fn attempt(
        &self,
        git: &GitProgram,
        want: Want,
        depth: Depth,
    ) -> FetchResult<Option<FetchedCommit>> {
        // A shallow fetch goes to a scratch repository, so that it does not cut the mirror's history.
        let (repository, scratch) = match depth {
            Depth::Shallow => {
                let scratch = Scratch::new(self.store)?;
                (empty_repository(&scratch.folder)?, Some(scratch))
            }
            Depth::Full => (self.mirror()?, None),
        };
        let (source, target) = match want {
            Want::Commit(id) => (id, format!("refs/commits/{id}")),
            Want::Reference => {
                let key = Digest::of(self.rev.as_bytes()).short();
                (self.rev, format!("refs/named/{key}"))
            }
        };
        git.fetch(repository.path(), &[&format!("+{source}:{target}")], depth)?;
        let rev = self.pinned.unwrap_or(&target);
        Ok(FetchedCommit::find(repository, rev, scratch))
    }

    /// Opens or creates the mirror. Its `HEAD` is the remote's, so that `HEAD~1` resolves as it does there.
    fn mirror(&self) -> FetchResult<Repository> {
        let mirror =
            Repository::open_bare(&self.mirror).or_else(|_| empty_repository(&self.mirror))?;
        let _ = mirror.reference_symbolic("HEAD", REMOTE_HEAD, true, "");
        Ok(mirror)
    }
}
