//! Settles members of a type, and elements of XML, that both sides add at one place, where their order does not matter.

use foldhash::HashSet;

use super::theirs_then;
use crate::core::code::{Kind, Statement, Token, element_name, spelled};
use crate::core::merge::alignment::View;

/// The statements that each side inserts, if that is all that they do.
fn insertions<'v>(views: &[View<'v, '_>; 2]) -> Option<[Vec<&'v Statement>; 2]> {
    let [ours, theirs] = views.each_ref().map(|view| {
        // Upstream's come first, so a comment of ours stays above what it is about.
        let is_comment = view.is_ours && view.side.code(view.in_side.clone()).is_empty();
        let statements = if is_comment {
            Some(Vec::new())
        } else {
            view.side.whole_statements(view.in_side.clone())
        };
        statements.filter(|_| view.is_insertion())
    });
    Some([ours?, theirs?])
}

/// Our lines after theirs. What upstream has added too stands once, and so does the same comment above it.
fn both([ours, theirs]: &[View; 2], [our_items, their_items]: [Vec<&Statement>; 2]) -> Vec<u8> {
    let taken: HashSet<_> = their_items
        .iter()
        .map(|item| spelled(&theirs.side.tokens(&item.tokens)))
        .collect();
    let mut dropped = HashSet::<usize>::default();
    for tokens in our_items
        .iter()
        .map(|item| ours.side.tokens(&item.tokens))
        .filter(|tokens| taken.contains(&spelled(tokens)))
    {
        let lines = tokens[0].line()..tokens[tokens.len() - 1].line() + 1;
        if ours.side.code(lines.clone()).len() == tokens.len() {
            let is_their_comment =
                |&line: &usize| theirs.side_lines().contains(&ours.side.lines[line]);
            let comment =
                Vec::from_iter((ours.in_side.start..lines.start).rev().take_while(|&line| {
                    !ours.side.has_code(line) && !ours.side.comments(line..line + 1).is_empty()
                }));
            dropped.extend(
                comment
                    .iter()
                    .filter(|_| comment.iter().all(is_their_comment)),
            );
            dropped.extend(lines);
        }
    }
    theirs_then(
        theirs,
        ours.in_side
            .clone()
            .filter(|line| !dropped.contains(line))
            .map(|line| ours.side.lines[line]),
    )
}

/// Both add a method at the end of a class. Two new fields of a struct of C stay a conflict, since a value
/// such as `{ 5, 9 }` goes by their order.
pub fn members(views: &[View; 2]) -> Option<Vec<u8>> {
    let items = insertions(views)?;
    let are_members = |(view, items): (&View, &Vec<&Statement>)| {
        items.iter().all(|item| view.side.member(item).is_some())
    };
    let depths: HashSet<_> = views
        .iter()
        .zip(&items)
        .filter_map(|(view, items)| Some(view.side.depth(items.first()?.parent)))
        .collect();
    let adds_ordered_field = |(view, items): (&View, &Vec<&Statement>)| {
        items.iter().any(|item| {
            item.parent
                .is_some_and(|parent| view.side.has_ordered_fields(parent))
                && view
                    .side
                    .member(item)
                    .is_some_and(|member| member.kind == Kind::Field)
        })
    };
    let sides = || views.iter().zip(&items);
    (sides().all(are_members) && depths.len() == 1 && !sides().all(adds_ordered_field))
        .then(|| both(views, items))
}

/// One side added whole members right above lines that the other changed, and the two happen to share a line such as `@Test`.
pub fn members_above([ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    [(ours, theirs), (theirs, ours)]
        .into_iter()
        .find_map(|(adder, changer)| {
            let base = &adder.base.lines[adder.in_base.clone()];
            let added = adder.side.lines[adder.in_side.clone()]
                .strip_suffix(base)
                .filter(|_| !base.is_empty())?;
            let items = adder
                .side
                .whole_statements(adder.in_side.start..adder.in_side.start + added.len())?;
            let changed = &changer.side.lines[changer.in_side.clone()];
            (changed.len() == base.len()
                && items.iter().all(|item| adder.side.member(item).is_some()))
            .then(|| [added, changed].concat().concat())
        })
}

/// Both add a `<dependency>` beside others, or each adds another new setting.
pub fn elements(views @ [ours, _]: &[View; 2]) -> Option<Vec<u8>> {
    let items = insertions(views)?;
    let list = ours.base.block_at(ours.in_base.start, 0)?;
    let siblings = ours
        .base
        .statements(Some(list), ours.base.blocks()[list].lines.clone());
    let names: HashSet<_> = siblings
        .map(|sibling| element_name(&ours.base.tokens(&sibling.tokens)))
        .collect();
    let is_item = |element: &Vec<Token>| names.contains(&element_name(element));
    let all: Vec<_> = (views.iter().zip(&items))
        .flat_map(|(view, items)| items.iter().map(|item| view.side.tokens(&item.tokens)))
        .collect();
    let mut new_names = HashSet::default();
    let is_new_setting = |element: &Vec<Token>| {
        is_setting(element) && !is_item(element) && new_names.insert(element_name(element))
    };
    (all.iter().all(is_item) || all.iter().all(is_new_setting)).then(|| both(views, items.clone()))
}

/// As in `<Name>value</Name>`. With attributes or children, an element may be a step, whose place matters.
fn is_setting(element: &[Token]) -> bool {
    let name = element_name(element);
    let text = spelled(element);
    let value = text.strip_prefix(&[b"<", &name[..], b">"].concat()[..]);
    value
        .and_then(|rest| rest.strip_suffix(&[b"</", &name[..], b">"].concat()[..]))
        .is_some_and(|value| !value.is_empty() && !value.contains(&b'<'))
}
