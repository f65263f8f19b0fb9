//! One commit of a git repository, as raw blobs: no attribute, filter or line-end setting applies.

mod over_http;
mod over_ssh;

use std::path::PathBuf;
use std::sync::OnceLock;

use git2::transport::{self, Transport};
use git2::{AutotagOption, FetchOptions, ObjectType, Oid, RemoteCallbacks, Repository, Tree};

use super::cache::{self, Unpacker};
use super::{FETCH_FAILED, http};
use crate::diagnostic::{Failure, Result};
use crate::disk::{read, write};
use crate::fork::Fork;
use crate::fork::lockfile::{self, Lock};
use crate::model::file::Mode;
use crate::settings::{self, baseline::Source};

fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// As git tells them apart: `host:path` has its colon before any slash, and `C:` is a drive.
pub fn is_remote(location: &str) -> bool {
    let before_colon = location.split_once(':').map(|(before, _)| before);
    before_colon.is_some_and(|before| before.len() > 1 && before != "file" && !before.contains(['/', '\\']))
}

/// The file that remembers what a tag or branch stood for.
fn memo(fork: &Fork, location: &str, rev: &str) -> PathBuf {
    fork.store.baseline_cache.join(format!("rev-{}", cache::key([location, rev])))
}

/// A branch moves, so the lock's commit comes first: every clone of the fork gets the same files.
pub fn known_commit(fork: &Fork, location: &str, rev: &str) -> Option<String> {
    let source = Source::Git { location: location.to_owned(), rev: rev.to_owned() };
    let locked = || {
        let lock = Lock::parse(&read::optional(&fork.root().join(lockfile::FILE)).ok()??).ok()?;
        lock.baselines.into_iter().find(|locked| locked.source == source)?.commit
    };
    let remembered = || std::fs::read_to_string(memo(fork, location, rev)).ok();
    let commit = is_commit_id(rev).then(|| rev.to_owned()).or_else(locked).or_else(remembered);
    commit.filter(|commit| is_commit_id(commit)).map(|commit| commit.to_ascii_lowercase())
}

/// The commit that `rev` stands for now.
pub fn latest_commit(fork: &Fork, location: &str, rev: &str) -> Result<String> {
    if is_commit_id(rev) {
        return Ok(rev.to_ascii_lowercase());
    }
    Ok(Origin { fork, location }.find(rev)?.1.to_string())
}

pub fn fetch(fork: &Fork, location: &str, rev: &str, commit: Option<&str>) -> Result<PathBuf> {
    let known = commit.filter(|commit| is_commit_id(commit));
    let commit = known.map_or_else(|| latest_commit(fork, location, rev), |commit| Ok(commit.to_owned()))?;
    let origin = Origin { fork, location };
    let folder = cache::folder(fork, &format!("git-{commit}"), |folder, _| {
        let (repository, id) = origin.find(&commit)?;
        let tree =
            repository.find_commit(id).and_then(|commit| commit.tree()).map_err(|error| origin.failed(&error))?;
        origin.unpack(&repository, &tree, b"", &Unpacker { folder, source: &http::without_credentials(location) })
    })?;
    if known.is_none() {
        write::replace(&memo(fork, location, rev), commit.into_bytes())?;
    }
    Ok(folder)
}

struct Origin<'a> {
    fork: &'a Fork<'a>,
    location: &'a str,
}

impl Origin<'_> {
    fn failed(&self, error: &git2::Error) -> Failure {
        self.error(error.message(), "check `git`, your connection and your access, then try again")
    }

    fn error(&self, cause: &str, help: &str) -> Failure {
        let message = format!("cannot fetch {}: {cause}", http::without_credentials(self.location));
        FETCH_FAILED.error(message).in_file(settings::FILE).help(help).into()
    }

    /// A repository that holds `rev`, and its commit.
    fn find(&self, rev: &str) -> Result<(Repository, Oid)> {
        let resolve = |repository: &Repository| Some(repository.revparse_single(rev).ok()?.peel_to_commit().ok()?.id());
        let repository = self.open()?;
        let mut found = resolve(&repository).filter(|_| !is_remote(self.location) || is_commit_id(rev));
        if found.is_none() && is_remote(self.location) {
            self.fork.feedback.notice(&format!("Fetching {rev} from {}", http::without_credentials(self.location)));
            let mirrored = |names: &[String]| names.iter().map(|name| format!("+{name}:{name}")).collect::<Vec<_>>();
            let named = ["refs/tags/", "refs/heads/", ""].map(|prefix| format!("{prefix}{rev}"));
            let named: Vec<_> = named
                .into_iter()
                .filter(|name| name.starts_with("refs/") && git2::Reference::is_valid_name(name))
                .collect();
            // A commit by its id is the least to fetch, but not every server allows it.
            let narrow = if is_commit_id(rev) { vec![format!("+{rev}:refs/commits/{rev}")] } else { mirrored(&named) };
            let is_fetched = !narrow.is_empty()
                && match self.download(&repository, &narrow) {
                    Err(error) if !is_commit_id(rev) || error.class() != git2::ErrorClass::Invalid => {
                        return Err(self.failed(&error));
                    }
                    outcome => outcome.is_ok(),
                };
            found = resolve(&repository).filter(|_| is_fetched && rev != "HEAD");
            if found.is_none() {
                let mut all = mirrored(&["refs/heads/*".to_owned(), "refs/tags/*".to_owned()]);
                all.push("+HEAD:refs/remote-head".to_owned());
                self.download(&repository, &all).map_err(|error| self.failed(&error))?;
                let _ = repository.set_head("refs/remote-head");
                found = resolve(&repository);
            }
        }
        let help = "name a commit, tag or branch that the repository has";
        Ok((repository, found.ok_or_else(|| self.error(&format!("it has no revision `{rev}`"), help))?))
    }

    /// A local repository itself; for a remote one, our mirror of it.
    fn open(&self) -> Result<Repository> {
        let folder = if is_remote(self.location) {
            cache::folder(self.fork, &format!("mirror-{}", cache::key([self.location])), |folder, _| {
                Repository::init_bare(folder).map(drop).map_err(|error| self.failed(&error))
            })?
        } else {
            self.fork.root().join(http::local_path(self.location))
        };
        Repository::open(folder).map_err(|error| self.failed(&error))
    }

    fn download(&self, mirror: &Repository, refspecs: &[String]) -> std::result::Result<(), git2::Error> {
        register_transports()?;
        let progress = self.fork.feedback.progress("Fetching", 0);
        let mut callbacks = RemoteCallbacks::new();
        callbacks.transfer_progress(|counts| {
            progress.set_length(counts.total_objects() as u64);
            progress.set_position(counts.received_objects() as u64);
            true
        });
        let mut options = FetchOptions::new();
        options.remote_callbacks(callbacks).download_tags(AutotagOption::None).prune(git2::FetchPrune::On);
        mirror.remote_anonymous(self.location)?.fetch(refspecs, Some(&mut options), None)
    }

    fn unpack(&self, repository: &Repository, tree: &Tree, prefix: &[u8], unpacker: &Unpacker) -> Result<()> {
        for entry in tree {
            let name = [prefix, entry.name_bytes()].concat();
            // A submodule is neither: it needs a baseline of its own.
            if entry.kind() == Some(ObjectType::Tree) {
                let below = repository.find_tree(entry.id()).map_err(|error| self.failed(&error))?;
                self.unpack(repository, &below, &[&name[..], b"/"].concat(), unpacker)?;
            } else if let Some(mode) = Mode::from_git(entry.filemode() as u32) {
                let blob = repository.find_blob(entry.id()).map_err(|error| self.failed(&error))?;
                unpacker.add(&name, mode, blob.content())?;
            }
        }
        Ok(())
    }
}

/// libgit2 is built without OpenSSL and libssh2, which would take more than a C compiler.
fn register_transports() -> std::result::Result<(), git2::Error> {
    static FAILURE: OnceLock<Option<String>> = OnceLock::new();
    let failure = FAILURE.get_or_init(|| {
        let registered = ["http", "https", "ssh"].into_iter().try_for_each(|scheme| {
            let open = move |remote: &git2::Remote| match scheme {
                "ssh" => Transport::smart(remote, false, over_ssh::Ssh),
                _ => Transport::smart(remote, true, over_http::Http::default()),
            };
            // SAFETY: this must not race with the creation of a transport. Ours are all created in
            // `download`, which first waits for this to end.
            unsafe { transport::register(scheme, open) }
        });
        registered.err().map(|error| error.message().to_owned())
    });
    failure.as_deref().map_or(Ok(()), |message| Err(git2::Error::from_str(message)))
}
