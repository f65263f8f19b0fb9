//! Tests of the merge by lines, and helpers for the tests of the rules and checks.

mod astray;
mod checks;
mod guards;
mod rules;

use super::*;
use crate::core::code::PLAIN;
use crate::core::path::TreePath;

/// Merges the versions in `template`, where each `«base¦ours¦theirs»` marks a place at which they
/// differ. Returns the merged text, or the cause of the first conflict.
fn outcome(name: &str, template: &str) -> Result<String, Cause> {
    let texts = [0, 1, 2].map(|nth| version(template, nth));
    let merge = merge_of(name, &texts);
    match merge.conflicts().next() {
        Some((_, cause)) => Err(cause.clone()),
        None => Ok(String::from_utf8(merge.draw(&UNMERGED)).unwrap()),
    }
}

fn merge_of<'a>(name: &str, texts: &'a [String; 3]) -> Merge<'a> {
    Merge::along(
        texts.each_ref().map(String::as_bytes),
        None,
        Syntax::or_plain(&TreePath::known(name)),
        &["Tag".to_owned()],
    )
}

fn version(template: &str, nth: usize) -> String {
    let parts = template.split(['«', '»']).enumerate();
    parts
        .map(|(index, part)| {
            if index % 2 == 0 {
                part
            } else {
                part.split('¦').nth(nth).unwrap()
            }
        })
        .collect()
}

/// Merges texts in which each word stands for a line. Returns `None` for a conflict.
fn merged(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let body = |words: &str| {
        words
            .split(' ')
            .flat_map(|word| format!("{word}\n").into_bytes())
            .collect::<Vec<_>>()
    };
    let labels = Labels {
        ours: "ours",
        base: "base",
        theirs: "theirs",
    };
    let [one_way, other_way] = [(ours, theirs), (theirs, ours)].map(|(ours, theirs)| {
        let [base, ours, theirs] = [base, ours, theirs].map(body);
        let merge = Merge::new([&base, &ours, &theirs], &PLAIN);
        merge.is_clean().then(|| {
            String::from_utf8(merge.draw(&labels))
                .unwrap()
                .trim_end()
                .replace('\n', " ")
        })
    });
    assert_eq!(one_way, other_way);
    one_way
}

#[test]
fn neighbouring_changes_combine() {
    assert_eq!(merged("a b c", "a B c", "a b C").unwrap(), "a B C");
    assert_eq!(merged("a b c", "a new b c", "a B c").unwrap(), "a new B c");
    assert_eq!(merged("a b c", "a b new c", "a c").unwrap(), "a new c");
}

#[test]
fn a_change_that_both_made_is_made_once() {
    assert_eq!(merged("a b c", "a B c", "a B C").unwrap(), "a B C");
    assert_eq!(
        merged("a b c", "a new b c", "a new B c").unwrap(),
        "a new B c"
    );
    assert_eq!(merged("a b c d", "A B c d", "a B C d").unwrap(), "A B C d");
}

#[test]
fn real_clashes_conflict() {
    assert_eq!(merged("a b c", "a X c", "a Y c"), None);
    assert_eq!(merged("a b", "a x b", "a y b"), None);
    assert_eq!(merged("a b", "a x b", "a x y b"), None);
    assert_eq!(merged("a b c d", "a b new c d", "a d"), None);
    assert_eq!(merged("a b c", "a c", "a B c"), None);
}

#[test]
fn a_change_does_not_outlive_the_block_that_it_lies_in() {
    assert_eq!(
        merged("g{ \ta \tb }", "g{ \ta \tb \tnew }", "h{ \tx \ty }"),
        None
    );
    assert_eq!(merged("if: \ta z", "if: \ta \tnew z", "z"), None);
    assert_eq!(
        merged("g{ \ta }", "g{ \tnew \ta }", "G{ \ta }").unwrap(),
        "G{ \tnew \ta }"
    );
}

#[test]
fn markers_stand_on_lines_of_their_own() {
    let labels = Labels {
        ours: "ours",
        base: "base",
        theirs: "theirs",
    };
    let merge = Merge::new([b"a\nb", b"a\nx", b"a\ny"], &PLAIN);
    assert_eq!(
        merge.draw(&labels),
        b"a\n<<<<<<< ours\nx\n||||||| base\nb\n=======\ny\n>>>>>>> theirs\n"
    );
}
