//! Fetches with libgit2, on a machine that has no `git`.

use std::cell::RefCell;
use std::sync::OnceLock;

use git2::{
    AutotagOption, Config, ErrorClass, FetchOptions, FetchPrune, RemoteCallbacks, Repository,
    transport,
};

use super::{
    ALL_BRANCHES_AND_TAGS, REMOTE_HEAD, Refusal, Remote, Transport, Want, over_http, over_ssh,
};
use crate::sys::web::Logins;

thread_local! {
    /// Those of the fetch that is under way: libgit2 gives a transport nothing of its caller's.
    static LOGINS: RefCell<Logins> = const { RefCell::new(Logins::None) };
}

pub struct Builtin<'a>(pub &'a Remote<'a>);

impl Transport for Builtin<'_> {
    fn can_be_shallow(&self) -> bool {
        false
    }

    fn download(&self, mirror: &Repository, want: Want, _: bool) -> Result<String, Refusal> {
        let head = format!("+HEAD:{REMOTE_HEAD}");
        let (refspecs, name) = match want {
            Want::Commit(id) => (vec![format!("+{id}:refs/commits/{id}")], id),
            Want::Reference("HEAD") => (vec![head], REMOTE_HEAD),
            Want::Reference(name) => {
                let full = ["refs/tags/", "refs/heads/", "refs/", ""]
                    .map(|prefix| format!("{prefix}{name}"));
                let full = full.iter().filter(|full| full.starts_with("refs/"));
                (full.map(|full| format!("+{full}:{full}")).collect(), name)
            }
            Want::Everything => (
                ALL_BRANCHES_AND_TAGS
                    .map(str::to_owned)
                    .into_iter()
                    .chain([head])
                    .collect(),
                "",
            ),
        };
        match self.fetch(mirror, &refspecs) {
            Ok(()) => Ok(name.to_owned()),
            Err(error)
                if matches!(want, Want::Commit(_)) && error.class() == ErrorClass::Invalid =>
            {
                Err(Refusal::NotOffered)
            }
            Err(error) => Err(Refusal::Failed(error.message().to_owned())),
        }
    }
}

impl Builtin<'_> {
    fn fetch(&self, mirror: &Repository, refspecs: &[String]) -> Result<(), git2::Error> {
        register_transports()?;
        LOGINS.set(self.0.logins.clone());
        if self.0.logins.is_anonymous() {
            // The user's `insteadOf` could put a token into the address, or turn it into one for ssh.
            mirror.set_config(&Config::open(&mirror.path().join("config"))?)?;
        }
        let progress = self.0.feedback.progress("Fetching", 0);
        let mut callbacks = RemoteCallbacks::new();
        callbacks.transfer_progress(|counts| {
            progress.set_length(counts.total_objects() as u64);
            progress.set_position(counts.received_objects() as u64);
            true
        });
        let mut options = FetchOptions::new();
        options
            .remote_callbacks(callbacks)
            .download_tags(AutotagOption::None)
            .prune(FetchPrune::On);
        mirror
            .remote_anonymous(self.0.location)?
            .fetch(refspecs, Some(&mut options), None)
    }
}

/// libgit2 is built without OpenSSL and libssh2, which would take more than a C compiler.
fn register_transports() -> Result<(), git2::Error> {
    static FAILURE: OnceLock<Option<String>> = OnceLock::new();
    let failure = FAILURE.get_or_init(|| {
        let registered = ["http", "https", "ssh"].into_iter().try_for_each(|scheme| {
            let open = move |remote: &git2::Remote| match scheme {
                "ssh" => transport::Transport::smart(remote, false, over_ssh::Ssh),
                _ => transport::Transport::smart(
                    remote,
                    true,
                    over_http::Http::new(LOGINS.with_borrow(Clone::clone)),
                ),
            };
            // SAFETY: this must not race with the creation of a transport. Ours are all created in
            // `fetch`, which first waits for this to end.
            unsafe { transport::register(scheme, open) }
        });
        registered.err().map(|error| error.message().to_owned())
    });
    failure
        .as_deref()
        .map_or(Ok(()), |message| Err(git2::Error::from_str(message)))
}
