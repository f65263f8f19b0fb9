//! Rewrites lists and names in TOML files so that each comment stays with what it describes.

use toml_edit::{Array, DocumentMut, Item, RawString, Value};

use super::folder::Folder;

/// A list that would be longer gets a line for each item.
const LONGEST_LINE: usize = 100;

/// Sets a top-level value, keeping the comment beside it.
pub fn set_value(document: &mut DocumentMut, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    if let Some(old) = document.get(key).and_then(Item::as_value) {
        *value.decor_mut() = old.decor().clone();
    }
    document[key] = Item::Value(value);
}

/// One item of a list that has a line for each.
#[derive(Default)]
struct Row {
    text: String,
    /// Whole lines above it, and its indentation.
    above: String,
    /// What follows its comma.
    beside: String,
}

/// Sets a top-level list of strings. Each of `items` is the text that it had, if any, and its new text.
pub fn set_list(document: &mut DocumentMut, key: &str, items: &[(Option<&str>, &str)]) {
    set_merged_list(document, key, items, &Array::new());
}

/// [`set_list`], where an item that is new here keeps the comments that it has in `other`.
pub fn set_merged_list(
    document: &mut DocumentMut,
    key: &str,
    items: &[(Option<&str>, &str)],
    other: &Array,
) {
    let old = document
        .get(key)
        .and_then(Item::as_array)
        .cloned()
        .unwrap_or_default();
    let mut new: Array = items.iter().map(|(_, text)| *text).collect();
    *new.decor_mut() = old.decor().clone();
    let (opening, mut rows, closing) = rows(&old);
    let (_, mut new_rows, other_closing) = self::rows(other);
    new_rows.retain(|new| {
        rows.iter().all(|row| row.text != new.text)
            && items.iter().any(|(_, text)| *text == new.text)
    });
    rows.extend(new_rows);
    let is_long = other_closing.is_some() || key.len() + new.to_string().len() > LONGEST_LINE;
    if is_long || closing.is_some() || old.iter().any(|value| value.to_string().contains('\n')) {
        let indent = rows
            .first()
            .and_then(|row| row.above.rsplit('\n').next())
            .filter(|indent| indent.len() > 1)
            .unwrap_or("    ")
            .to_owned();
        let mut line_end = opening;
        for (value, (was, _)) in new.iter_mut().zip(items) {
            let row = rows
                .iter()
                .position(|row| was.is_some_and(|was| Folder::new(&row.text) == Folder::new(was)))
                .map(|index| rows.remove(index));
            let Row { above, beside, .. } = row.unwrap_or(Row {
                above: indent.clone(),
                ..Row::default()
            });
            value.decor_mut().set_prefix(format!("{line_end}\n{above}"));
            line_end = beside;
        }
        // The comments of items that are gone may still be wanted.
        let orphans = rows
            .iter()
            .flat_map(|row| row.above.lines().chain([row.beside.as_str()]))
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let orphans: String = orphans
            .map(|comment| format!("{indent}{comment}\n"))
            .collect();
        new.set_trailing(format!(
            "{line_end}\n{orphans}{}",
            closing.unwrap_or_default()
        ));
        new.set_trailing_comma(true);
    }
    document[key] = Item::Value(new.into());
}

/// The rest of the line that opens the list, its rows, and the lines before its end.
fn rows(array: &Array) -> (String, Vec<Row>, Option<String>) {
    let raw = |text: Option<&RawString>| {
        text.and_then(RawString::as_str)
            .unwrap_or_default()
            .to_owned()
    };
    let (mut opening, mut rows, mut pending) = (String::new(), Vec::<Row>::new(), String::new());
    // TOML gives a comment after a comma to the next item.
    let mut end_line = |rows: &mut Vec<Row>, between: String| {
        let (rest, below) = between.split_once('\n')?;
        *rows.last_mut().map_or(&mut opening, |row| &mut row.beside) = rest.trim_end().to_owned();
        Some(below.to_owned())
    };
    for value in array {
        let above = end_line(&mut rows, pending + &raw(value.decor().prefix()))
            .unwrap_or_else(|| "    ".to_owned());
        rows.push(Row {
            text: value.as_str().unwrap_or_default().to_owned(),
            above,
            beside: String::new(),
        });
        pending = raw(value.decor().suffix());
    }
    let closing = end_line(&mut rows, pending + &raw(Some(array.trailing())));
    (opening, rows, closing)
}
