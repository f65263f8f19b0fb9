//! Merges two branches' `patcher.lock`. As text, they conflict whenever both changed the excuses of
//! neighbouring files.

use crate::core::excuses::{Excuses, Fingerprints};
use crate::core::merge::pick;
use crate::snapshot::lock::Lock;

/// Returns `None` if a version cannot be read, or the branches moved to different baselines.
pub fn merge(versions: &[Vec<u8>]) -> Option<Vec<u8>> {
    let [base, ours, theirs] = [0, 1, 2].map(|nth| Lock::parse(&versions[nth]).ok());
    let (base, mut ours, theirs) = (base?, ours?, theirs?);
    let excuses = Excuses {
        unmarked: merge_excuses([&base, &ours, &theirs].map(|lock| &lock.unmarked)),
        whitespace: merge_excuses([&base, &ours, &theirs].map(|lock| &lock.trailing_whitespace)),
    };
    ours.baselines = pick(&base.baselines, &ours.baselines, &theirs.baselines)?.clone();
    Some(ours.with_excuses(excuses).to_toml())
}

/// Where both branches changed a file's excuses, it gets each as often as either branch has it. Only the
/// patches could tell which are still needed, and a spare one excuses nothing but the very text that it did.
fn merge_excuses([base, ours, theirs]: [&Fingerprints; 3]) -> Fingerprints {
    let merged = ours.keys().chain(theirs.keys()).filter_map(|path| {
        let [base, ours, theirs] =
            [base, ours, theirs].map(|all| all.get(path).map_or(&[][..], Vec::as_slice));
        let list = pick(base, ours, theirs).map_or_else(
            || {
                let mut only_theirs = theirs.to_vec();
                for excuse in ours {
                    if let Some(index) = only_theirs.iter().position(|other| other == excuse) {
                        only_theirs.remove(index);
                    }
                }
                [ours, &only_theirs].concat()
            },
            <[String]>::to_vec,
        );
        (!list.is_empty()).then(|| (path.clone(), list))
    });
    merged.collect()
}
