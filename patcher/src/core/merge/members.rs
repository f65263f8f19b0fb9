//! The rules for what both sides add at one place, and whose order does not matter. Upstream's comes first.

use foldhash::{HashMap, HashSet};

use super::alignment::{Versions, View};
use crate::core::code::{
    BlockId, Declaration, Inside, Nesting, Source, Statement, Token, TokenKind, spelled,
};
use crate::core::text::push_lines;

fn theirs_then<'l>(theirs: &View, ours: impl IntoIterator<Item = &'l [u8]>) -> Vec<u8> {
    let mut text = theirs.side.lines[theirs.in_side.clone()].concat();
    ours.into_iter()
        .for_each(|line| push_lines(&mut text, &[line]));
    text
}

fn is_plain_code(view: &View) -> bool {
    [view.in_side.start, view.in_side.end]
        .iter()
        .all(|&gap| view.side.inside(gap) == Inside::Code)
}

pub fn imports(views @ [ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    let listed = |source: &Source, lines: &std::ops::Range<usize>| {
        let with_code = lines.clone().filter(|&line| source.has_code(line));
        with_code
            .map(|line| source.import(line).map(|_| spelled(&source.code_on(line))))
            .collect::<Option<HashSet<_>>>()
    };
    let (old, our_imports, their_imports) = (
        listed(ours.base, &ours.in_base)?,
        listed(ours.side, &ours.in_side)?,
        listed(theirs.side, &theirs.in_side)?,
    );
    // What one side alone removed may be a whole library, which the other's new import needs.
    let removes_alike = old
        .iter()
        .all(|import| our_imports.contains(import) == their_imports.contains(import));
    let keeps_comments = |view: &View| {
        view.removed().all(|line| {
            view.base.comments(line..line + 1).is_empty()
                && !our_imports.contains(&spelled(&view.base.code_on(line)))
        })
    };
    if !removes_alike
        || our_imports.is_subset(&old)
        || their_imports.is_subset(&old)
        || !views.iter().all(is_plain_code)
        || !keeps_comments(ours)
    {
        return None;
    }
    let new = ours
        .added()
        .filter(|&line| !their_imports.contains(&spelled(&ours.side.code_on(line))));
    Some(theirs_then(theirs, new.map(|line| ours.side.lines[line])))
}

/// The statements that each side inserts, if that is all that they do.
fn insertions<'v>(views: &[View<'v, '_>; 2]) -> Option<[Vec<&'v Statement>; 2]> {
    let [ours, theirs] = views.each_ref().map(|view| {
        let is_insertion = view.base.lines[view.in_base.clone()]
            .iter()
            .all(|line| line.trim_ascii().is_empty());
        // Upstream's come first, so a comment of ours stays above what it is about.
        let is_comment = view.is_ours && view.side.code(view.in_side.clone()).is_empty();
        let statements = if is_comment {
            Some(Vec::new())
        } else {
            view.side.whole_statements(view.in_side.clone())
        };
        statements.filter(|_| is_insertion && is_plain_code(view))
    });
    Some([ours?, theirs?])
}

/// Our lines after theirs. What upstream has added too, comments aside, stands once.
fn both([ours, theirs]: &[View; 2], [our_items, their_items]: [Vec<&Statement>; 2]) -> Vec<u8> {
    let taken: HashSet<_> = their_items
        .iter()
        .map(|item| spelled(&theirs.side.tokens(&item.tokens)))
        .collect();
    let mut dropped = HashSet::default();
    for tokens in our_items
        .iter()
        .map(|item| ours.side.tokens(&item.tokens))
        .filter(|tokens| taken.contains(&spelled(tokens)))
    {
        let lines = tokens[0].line()..tokens[tokens.len() - 1].line() + 1;
        dropped.extend(
            lines
                .clone()
                .filter(|_| ours.side.code(lines.clone()).len() == tokens.len()),
        );
    }
    theirs_then(
        theirs,
        ours.in_side
            .clone()
            .filter(|line| !dropped.contains(line))
            .map(|line| ours.side.lines[line]),
    )
}

pub fn members(views: &[View; 2]) -> Option<Vec<u8>> {
    let items = insertions(views).filter(|_| views[0].base.nesting != Nesting::Elements)?;
    let are_members = |(view, items): (&View, &Vec<&Statement>)| {
        items.iter().all(|item| view.side.member(item).is_some())
    };
    let depths: HashSet<_> = views
        .iter()
        .zip(&items)
        .filter_map(|(view, items)| Some(view.side.depth(items.first()?.parent)))
        .collect();
    (views.iter().zip(&items).all(are_members) && depths.len() == 1).then(|| both(views, items))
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

pub fn list_items(views @ [ours, _]: &[View; 2]) -> Option<Vec<u8>> {
    let items = insertions(views).filter(|_| ours.base.nesting == Nesting::Elements)?;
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

fn element_name(element: &[Token]) -> Vec<u8> {
    let length = element[1..]
        .iter()
        .take_while(|token| token.is_glued && !token.is_among("> /"))
        .count();
    spelled(&element[1..=length])
}

/// What tells an element from others of its name: its attributes and children that are called like an identifier, or else all of it.
fn identity(element: &[Token]) -> Vec<u8> {
    let is_identifier = |name: &Token| {
        let name = name.text.to_ascii_lowercase();
        ["id", "name", "key", "include"]
            .iter()
            .any(|end| name.ends_with(end.as_bytes()))
    };
    let (mut depth, mut identity) = (0, element_name(element));
    let unnamed = identity.len();
    for window in element.windows(3) {
        match window {
            [open, next, _] if open.is("<") => depth += if next.is("/") { -1 } else { 1 },
            [slash, close, _] if slash.is("/") && close.is(">") => depth -= 1,
            [name, sign, value]
                if value.kind == TokenKind::Literal
                    && is_identifier(name)
                    && depth == 1 + i32::from(sign.is(">")) =>
            {
                identity.extend(value.text)
            }
            _ => {}
        }
    }
    if identity.len() > unnamed {
        identity
    } else {
        spelled(element)
    }
}

/// How often each name or signature stands more than once in its type, list or file.
fn repeats(source: &Source) -> HashMap<Vec<u8>, usize> {
    let (mut repeats, mut seen) = (
        HashMap::default(),
        HashMap::<(Option<BlockId>, Vec<u8>), Vec<Option<Declaration>>>::default(),
    );
    let imported = (0..source.lines.len())
        .filter_map(|line| source.import(line))
        .flatten()
        .map(|name| (None, name, None));
    let declared = source
        .all_statements()
        .iter()
        .filter_map(|statement| match source.nesting {
            Nesting::Elements => Some((
                statement.parent,
                identity(&source.tokens(&statement.tokens)),
                None,
            )),
            _ => source
                .member(statement)
                .map(|member| (statement.parent, member.name.clone(), Some(member))),
        });
    for (parent, name, member) in imported.chain(declared) {
        let namesakes = seen.entry((parent, name.clone())).or_default();
        if namesakes.iter().any(|other| {
            member
                .as_ref()
                .zip(other.as_ref())
                .is_none_or(|(member, other)| member.clashes_with(other))
        }) {
            *repeats.entry(name).or_default() += 1;
        } else {
            namesakes.push(member);
        }
    }
    repeats
}

/// Whether `merged` reads as code, and has nothing twice that neither side had twice.
pub fn is_sound(versions: &Versions, merged: &[u8]) -> bool {
    let merged = Source::read(versions.base.syntax, merged);
    let before = [repeats(&versions.ours), repeats(&versions.theirs)];
    merged.is_understood()
        && repeats(&merged)
            .iter()
            .all(|(name, times)| before.iter().any(|side| side.get(name) >= Some(times)))
}
