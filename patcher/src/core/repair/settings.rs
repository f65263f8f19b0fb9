//! Merges two branches' `patcher.toml`: its lists item by item, and the rest by lines.

use toml_edit::{Array, DocumentMut, Item};

use crate::core::code::{PLAIN, Spans, Syntax};
use crate::core::merge::{Merge, UNMERGED};
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::core::toml_edits::set_merged_list;

/// The lists that are merged item by item, each with its default for when the key is left out.
const LISTS: [(&str, &[&str]); 2] = [("layers", &["patches"]), ("ignore", &[])];

pub struct MergedSettings {
    pub text: String,
    /// The layers that the two branches added at the same place, in the order that the merge chose.
    pub ordered: Vec<String>,
}

/// Merges the merge base, ours and theirs. `None` if they conflict or are not TOML, or if the result
/// would lose a comment that one side added.
pub fn merge_settings(texts: [&str; 3]) -> Option<MergedSettings> {
    let [base, ours, theirs] = texts.map(|text| text.parse::<DocumentMut>().ok());
    let mut documents = [base?, ours?, theirs?];
    let mut ordered = Vec::new();
    for (key, default) in LISTS {
        let [base, ours, theirs] = documents
            .each_ref()
            .map(|document| items(document, key, default));
        let lists @ [base, ours, theirs] = &[base?, ours?, theirs?];
        if ours == base || theirs == base {
            continue;
        }
        let (merged, together) = merge_list(lists)?;
        if key == "layers" {
            ordered.extend(together);
        }
        let their_list = documents[2]
            .get(key)
            .and_then(Item::as_array)
            .cloned()
            .unwrap_or_else(Array::new);
        let items: Vec<_> = merged
            .iter()
            .map(|item| (Some(item.as_str()), item.as_str()))
            .collect();
        set_merged_list(&mut documents[1], key, &items, &their_list);
        // All three get the merged list, so that the merge by lines sees no change in it.
        let list = documents[1][key].clone();
        for document in &mut documents {
            document[key] = list.clone();
        }
    }
    let syntax = Syntax::or_plain(&TreePath::known(SETTINGS_FILE));
    let bodies = documents.map(|document| document.to_string());
    let merge = Merge::new(bodies.each_ref().map(String::as_bytes), syntax);
    let text = String::from_utf8(merge.is_clean().then(|| merge.draw(&UNMERGED))?).ok()?;

    let is_kept = |comment: &str| texts[0].contains(comment) || text.contains(comment);
    let keeps_comments = texts[1..].iter().all(|side| {
        Spans::of(syntax, side.as_bytes())
            .comments()
            .all(|comment| is_kept(&side[comment.clone()]))
    });
    (keeps_comments && text.parse::<DocumentMut>().is_ok())
        .then_some(MergedSettings { text, ordered })
}

/// The strings in the list `key`. `None` if it holds anything but strings of one line.
fn items(document: &DocumentMut, key: &str, default: &[&str]) -> Option<Vec<String>> {
    match document.get(key) {
        Some(list) => list
            .as_array()?
            .iter()
            .map(|item| {
                item.as_str()
                    .filter(|item| !item.contains('\n'))
                    .map(str::to_owned)
            })
            .collect(),
        None => Some(default.iter().map(|&item| item.to_owned()).collect()),
    }
}

/// Returns the merged list, and the items that the two sides added at the same place, where theirs
/// come first. `None` if the sides replaced an item differently, or if the result would repeat an
/// item or bring back a removed one.
///
/// ```text
/// base [a]    ours [a, x]    theirs [a, y]    gives [a, y, x] and [y, x]
/// ```
fn merge_list(lists: &[Vec<String>; 3]) -> Option<(Vec<String>, Vec<String>)> {
    let [base, ours, theirs] = lists;
    let bodies = lists.each_ref().map(|list| {
        list.iter()
            .flat_map(|item| [item, "\n"])
            .collect::<String>()
    });
    let merge = Merge::new(bodies.each_ref().map(String::as_bytes), &PLAIN);
    let mut merged = Vec::new();
    let mut together = Vec::new();
    let mut at = 0;
    for region in &merge.regions {
        merged.extend_from_slice(&theirs[at..region.theirs.start]);
        at = region.theirs.end;
        let old = &base[region.base.clone()];
        let our_items = &ours[region.ours.clone()];
        let their_items = &theirs[region.theirs.clone()];
        if let Some(lines) = region.merged() {
            merged.extend(
                lines
                    .iter()
                    .map(|line| String::from_utf8_lossy(&line[..line.len() - 1]).into_owned()),
            );
            continue;
        }
        // Both sides may replace an item if they agree on its new name. The default `patches` is
        // exempt, because `layer new` replaces it.
        let shared = our_items
            .iter()
            .zip(their_items)
            .take_while(|(ours, theirs)| ours == theirs)
            .count();
        if shared < old.len() && old != ["patches"] {
            return None;
        }
        let added = their_items[shared..].iter().chain(
            our_items[shared..]
                .iter()
                .filter(|item| !their_items.contains(item)),
        );
        together.extend(added.clone().cloned());
        merged.extend(their_items[..shared].iter().chain(added).cloned());
    }
    merged.extend_from_slice(&theirs[at..]);
    let is_sound = merged.iter().enumerate().all(|(index, item)| {
        !merged[..index].contains(item)
            && (!base.contains(item) || ours.contains(item) && theirs.contains(item))
    });
    is_sound.then_some((merged, together))
}
