//! Resolves conflicts in which both sides added members of a type, or XML elements, at the same
//! position, and their order does not matter.

use foldhash::HashSet;

use super::theirs_then_ours;
use crate::core::code::{Kind, Statement, Token, element_name, spelled};
use crate::core::merge::alignment::SideView;

/// Returns the statements that we inserted and those that they did, or `None` if either side did
/// anything else.
fn inserted_statements<'v>(views: &[SideView<'v, '_>; 2]) -> Option<[Vec<&'v Statement>; 2]> {
    let [ours, theirs] = views.each_ref().map(|view| {
        if !view.is_insertion() {
            return None;
        }
        // Our lines go last, so a lone comment of ours stays directly above the code that it
        // describes.
        if view.is_ours && view.side.code(view.in_side.clone()).is_empty() {
            return Some(Vec::new());
        }
        view.side.whole_statements(view.in_side.clone())
    });
    Some([ours?, theirs?])
}

/// Returns their lines followed by ours. A statement that both sides added is kept once, and so is
/// an identical comment above it.
fn combine(
    [ours, theirs]: &[SideView; 2],
    [our_items, their_items]: [Vec<&Statement>; 2],
) -> Vec<u8> {
    let their_statements: HashSet<_> = their_items
        .iter()
        .map(|item| spelled(&theirs.side.tokens(&item.tokens)))
        .collect();
    let mut dropped = HashSet::<usize>::default();
    for tokens in our_items
        .iter()
        .map(|item| ours.side.tokens(&item.tokens))
        .filter(|tokens| their_statements.contains(&spelled(tokens)))
    {
        let lines = tokens[0].line()..tokens[tokens.len() - 1].line() + 1;
        if ours.side.code(lines.clone()).len() == tokens.len() {
            let is_their_comment =
                |&line: &usize| theirs.side_lines().contains(&ours.side.lines[line]);
            let comment =
                Vec::from_iter((ours.in_side.start..lines.start).rev().take_while(|&line| {
                    !ours.side.has_code(line) && !ours.side.comments(line..line + 1).is_empty()
                }));
            if comment.iter().all(is_their_comment) {
                dropped.extend(comment);
            }
            dropped.extend(lines);
        }
    }
    theirs_then_ours(
        theirs,
        ours.in_side
            .clone()
            .filter(|line| !dropped.contains(line))
            .map(|line| ours.side.lines[line]),
    )
}

/// Keeps the methods, fields or top-level declarations that both sides added.
///
/// ```text
/// base   | ours        | theirs      | merged
/// int a; | int a;      | int a;      | int a;
///        | void o() {} | void t() {} | void t() {}
///        |             |             | void o() {}
/// ```
///
/// If both add fields to a type such as a C struct, the conflict stays, because an initialiser such
/// as `{ 5, 9 }` depends on their order.
pub fn members(views: &[SideView; 2]) -> Option<Vec<u8>> {
    let items = inserted_statements(views)?;
    let are_members = |(view, items): (&SideView, &Vec<&Statement>)| {
        items.iter().all(|item| view.side.member(item).is_some())
    };
    let depths: HashSet<_> = views
        .iter()
        .zip(&items)
        .filter_map(|(view, items)| Some(view.side.depth(items.first()?.parent)))
        .collect();
    let adds_ordered_field = |(view, items): (&SideView, &Vec<&Statement>)| {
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
        .then(|| combine(views, items))
}

/// Keeps whole members that one side added directly above lines which the other side edited. These
/// only conflict by lines because they happen to share a line, here `@Test`:
///
/// ```text
/// base        | ours        | theirs      | merged
/// @Old        | @Test       | @Test       | @Test
/// void a() {} | void o() {} | void a() {} | void o() {}
///             | @Old        |             | @Test
///             | void a() {} |             | void a() {}
/// ```
pub fn members_above([ours, theirs]: &[SideView; 2]) -> Option<Vec<u8>> {
    [(ours, theirs), (theirs, ours)]
        .into_iter()
        .find_map(|(adder, changer)| {
            let base = adder.base_lines();
            if base.is_empty() {
                return None;
            }
            let added = adder.side_lines().strip_suffix(base)?;
            let items = adder
                .side
                .whole_statements(adder.in_side.start..adder.in_side.start + added.len())?;
            let changed = changer.side_lines();
            (changed.len() == base.len()
                && items.iter().all(|item| adder.side.member(item).is_some()))
            .then(|| [added, changed].concat().concat())
        })
}

/// Keeps the XML elements that both sides added, in two cases. Either all are list items, which
/// means that the parent already has an element of that name, or all are simple settings with new,
/// distinct names.
///
/// ```text
/// base     | ours     | theirs   | merged
/// <l>      | <l>      | <l>      | <l>
/// <i>a</i> | <i>a</i> | <i>a</i> | <i>a</i>
/// </l>     | <i>o</i> | <i>t</i> | <i>t</i>
///          | </l>     | </l>     | <i>o</i>
///          |          |          | </l>
/// ```
pub fn elements(views @ [ours, _]: &[SideView; 2]) -> Option<Vec<u8>> {
    let items = inserted_statements(views)?;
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
    (all.iter().all(is_item) || all.iter().all(is_new_setting))
        .then(|| combine(views, items.clone()))
}

/// Whether the element has the form `<Name>value</Name>`. One with attributes or children may be a
/// build step, whose order matters.
fn is_setting(element: &[Token]) -> bool {
    let name = element_name(element);
    let text = spelled(element);
    let value = text.strip_prefix(&[b"<", &name[..], b">"].concat()[..]);
    value
        .and_then(|rest| rest.strip_suffix(&[b"</", &name[..], b">"].concat()[..]))
        .is_some_and(|value| !value.is_empty() && !value.contains(&b'<'))
}
