//! Merges two branches' `patcher.toml`: its lists item by item, and the rest by lines.

use toml_edit::{Array, DocumentMut, Item};

use crate::core::code::{PLAIN, Spans, Syntax};
use crate::core::merge::{Merge, UNMERGED};
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::core::toml_edits::set_merged_list;

/// The lists to which two people add independently, each with what it holds when the key is left out.
const LISTS: [(&str, &[&str]); 2] = [("layers", &["patches"]), ("ignore", &[])];

pub struct MergedSettings {
    pub text: String,
    /// The layers that the two branches added at one place, in the order that they were given.
    pub ordered: Vec<String>,
}

/// The texts are the base, ours and theirs. `None` if they conflict, or cannot be read.
pub fn merge_settings(texts: [&str; 3]) -> Option<MergedSettings> {
    let [base, ours, theirs] = texts.map(|text| text.parse::<DocumentMut>().ok());
    let (mut documents, mut ordered) = ([base?, ours?, theirs?], Vec::new());
    for (key, default) in LISTS {
        let [base, ours, theirs] = documents
            .each_ref()
            .map(|document| items(document, key, default));
        let lists @ [base, ours, theirs] = &[base?, ours?, theirs?];
        if ours == base || theirs == base {
            continue;
        }
        let (merged, together) = merge_list(lists)?;
        ordered.extend(together.into_iter().filter(|_| key == "layers"));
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
        // With one list in all three, the merge by lines has no work there.
        let list = documents[1][key].clone();
        documents
            .iter_mut()
            .for_each(|document| document[key] = list.clone());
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

/// The merged items, and those that both added at one place. There, theirs come first.
fn merge_list(lists: &[Vec<String>; 3]) -> Option<(Vec<String>, Vec<String>)> {
    let [base, ours, theirs] = lists;
    let bodies = lists.each_ref().map(|list| {
        list.iter()
            .flat_map(|item| [item, "\n"])
            .collect::<String>()
    });
    let merge = Merge::new(bodies.each_ref().map(String::as_bytes), &PLAIN);
    let (mut merged, mut together, mut at) = (Vec::new(), Vec::new(), 0);
    for region in &merge.regions {
        merged.extend_from_slice(&theirs[at..region.theirs.start]);
        at = region.theirs.end;
        let (old, our_items, their_items) = (
            &base[region.base.clone()],
            &ours[region.ours.clone()],
            &theirs[region.theirs.clone()],
        );
        if let Some(lines) = region.merged() {
            merged.extend(
                lines
                    .iter()
                    .map(|line| String::from_utf8_lossy(&line[..line.len() - 1]).into_owned()),
            );
            continue;
        }
        // An item that both replaced is one that both renamed, as `layer new` does with a lone `patches`.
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
