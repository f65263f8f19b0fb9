//! Updates the tree's repository, so that `HEAD` holds the files that the tree was generated with.

use super::TREE_GIT;
use super::commits::{Memo, write_commits};
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::snapshot::files::Files;
use crate::snapshot::setup::Setup;
use crate::sources::Access;
use crate::sys::checksummed::Checksummed;
use crate::sys::git::objects::ObjectId;
use crate::sys::git::tree_repository::{HeadBase, TreeRepository};
use crate::sys::state::{State, StateHeader};
use crate::sys::{path, read, write};
use crate::workspace::draft::Draft;
use crate::workspace::working_copy::{forget_missing_layer, stored_heading, stored_state};

pub fn update(draft: &Draft, setup: &Setup, has_new_state: bool) -> Result<()> {
    let tree = setup.tree_folder();
    let state_file = State::path(setup.files.store);
    let has_tree = |heading: &StateHeader| heading.files > 0 && path::is_folder(&tree);
    let Some(heading) = stored_heading(setup).filter(has_tree) else {
        return Ok(());
    };
    let repository = match TreeRepository::open(&tree) {
        Some(repository) => repository,
        None => TreeRepository::create(&tree)?,
    };
    let baselines = &setup.settings.baselines;
    repository.refuse_pushes(baselines.iter().any(|baseline| !baseline.public))?;
    let record_state = || match read::digest_at(&state_file)? {
        Some(digest) => repository.record_state(digest),
        None => Ok(()),
    };

    let memo = Memo::load(&repository.memo()).unwrap_or_default();
    let inputs = commit_inputs(heading.fingerprint, setup)?;
    let is_up_to_date = |(known, tip)| Some(known) == inputs && repository.is_at(tip);
    if draft.is_unchanged() && memo.tip.is_some_and(is_up_to_date) {
        return record_state();
    }
    if repository.is_busy() {
        return Err(TREE_GIT
            .error("git has an unfinished merge, rebase or similar operation in the tree")
            .help("finish or abort that operation with git, then run `patcher bootstrap`")
            .into());
    }
    // The user has checked out another commit, and this command did not regenerate the tree. `HEAD` is
    // then the only record of what the tree's files are based on, so it must stay.
    if !has_new_state
        && matches!(
            repository.head_base()?,
            HeadBase::Older(_) | HeadBase::Foreign
        )
    {
        return Ok(());
    }
    let Some(state) = stored_state(setup) else {
        return Ok(());
    };

    let (tip, mut memo, is_current) = commit_state(&repository, draft, setup, &state, &memo)?;
    repository.write_info_files(setup.settings.ignore.rules())?;
    for branch in repository.move_to(tip)? {
        let warning = TREE_GIT
            .warning(format!(
                "the commits that you made in the tree's repository are now on the branch \
                 `{branch}`"
            ))
            .in_file(&setup.settings.tree)
            .note(
                "patcher rewrites `main` to match the layers. It treats changes that you \
                 commit there like any other edit of the tree",
            );
        setup.files.feedback.report(warning);
    }
    super::unmerged::update(&repository, setup)?;
    // While the tree is behind the layers, `inputs` does not cover the layers that were committed.
    if is_current {
        memo.tip = inputs.map(|inputs| (inputs, tip));
    }
    write::replace(&repository.memo(), memo.seal())?;
    record_state()?;
    repository.close()
}

/// Returns a digest of all that the commits depend on: the state's `fingerprint`, which covers the
/// files, and the layers' descriptions, which give the messages, authors and dates.
fn commit_inputs(fingerprint: Option<Digest>, setup: &Setup) -> Result<Option<Digest>> {
    let Some(fingerprint) = fingerprint else {
        return Ok(None);
    };
    let mut inputs = fingerprint.as_bytes().to_vec();
    for layer in &setup.settings.layers {
        inputs.extend(&setup.files.layer_info(layer.as_str())?.to_toml());
    }
    Ok(Some(Digest::of(&inputs)))
}

/// Writes the commits that lead to the tree which `state` describes; see [`write_commits`]. Returns
/// the last commit, the [`Memo`] that replaces `memo`, and whether `state` was generated from the
/// snapshot that the commits were made from.
fn commit_state(
    repository: &TreeRepository,
    draft: &Draft,
    setup: &Setup,
    state: &State,
    memo: &Memo,
) -> Result<(ObjectId, Memo, bool)> {
    // Reusing the draft's snapshot saves a load. That fails if it lists files which the transaction
    // has since moved.
    if let Some(snapshot) = draft.loaded_snapshot()
        && state.fingerprint == Some(snapshot.fingerprint())
        && let Ok((tip, memo)) = write_commits(repository, setup, snapshot, state, memo)
    {
        return Ok((tip, memo, true));
    }
    let mut files = Files::new(setup.files.store, setup.files.feedback);
    files.access = Access::CacheOnly;
    let setup = Setup::read(files)?;
    let mut selection = state.selection.clone();
    forget_missing_layer(&mut selection, &setup.settings);
    let snapshot = setup.snapshot(&selection)?;
    let (tip, memo) = write_commits(repository, &setup, &snapshot, state, memo)?;
    Ok((tip, memo, state.fingerprint == Some(snapshot.fingerprint())))
}
