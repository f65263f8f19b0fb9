//! Whatever happens to a written patch, `repair` gives the original tree or refuses.

use fastrand::Rng;

use crate::common::{BOM, Fixture, crlf, utf16};
use crate::random;

const FILES: usize = 150;

/// The lowest share that any seed gives.
fn mended_share(test: u64, damage: impl Fn(&mut Rng, Vec<String>) -> Vec<u8>) -> usize {
    random::generators(test)
        .map(|rng| damage_and_repair(rng, &damage))
        .min()
        .unwrap()
}

/// Damages a patch in each of many files, and gives the share of them, in percent, that was mended.
fn damage_and_repair(mut rng: Rng, damage: impl Fn(&mut Rng, Vec<String>) -> Vec<u8>) -> usize {
    let fork = Fixture::new::<&str>(
        "layers = [\"patches/empty\", \"patches/top\"]\ndefault_layer = \"top\"",
        &[],
    );
    let mut edited = Vec::new();
    for number in 0..FILES {
        let mut lines = random::source(&mut rng);
        lines
            .iter_mut()
            .filter(|line| line.contains('(') && rng.usize(..5) == 0)
            .for_each(|line| line.insert(line.len() - 1, ' '));
        fork.write(&format!("baseline/{number}"), lines.concat());
        (0..rng.usize(1..4)).for_each(|_| random::edit(&mut rng, &mut lines));
        edited.push(lines.concat());
    }
    fork.ok(&["bootstrap"]);
    edited
        .iter()
        .enumerate()
        .for_each(|(number, text)| fork.write(&format!("fork/{number}"), text));
    fork.ok(&["extract-patches"]);

    let written = fork.files("patches/top");
    for (name, patch) in &written {
        let lines = patch.split_inclusive('\n').map(str::to_owned).collect();
        fork.write(&format!("patches/top/{name}"), damage(&mut rng, lines));
    }
    let damaged = fork.files("patches/top");
    let refused = fork.files_with_problems("repair");
    let refused: Vec<&str> = refused
        .iter()
        .map(|file| file.strip_prefix("patches/top/").unwrap())
        .collect();
    let after = fork.files("patches/top");
    for name in &refused {
        assert_eq!(after[*name], damaged[*name]);
        fork.write(&format!("patches/top/{name}"), &written[*name]);
    }
    fork.remove("fork");
    assert!(fork.diagnostics(0, &["bootstrap"]).is_empty());
    for (number, text) in edited.iter().enumerate() {
        let name = format!("{number}.patch");
        let (written, damaged) = (
            written.get(&name).map_or("", |x| x),
            damaged.get(&name).map_or("", |x| x),
        );
        assert_eq!(
            fork.text(&format!("fork/{number}")),
            *text,
            "written:\n{written}\ndamaged:\n{damaged}"
        );
    }
    100 * (written.len() - refused.len()) / written.len()
}

fn is_header(line: &str) -> bool {
    line.starts_with("@@")
}

fn pick(rng: &mut Rng, lines: &[String], wanted: impl Fn(&str) -> bool) -> Option<usize> {
    rng.choice(
        (3..lines.len())
            .filter(|&index| wanted(&lines[index]))
            .collect::<Vec<_>>(),
    )
}

fn drop_prefix(rng: &mut Rng, lines: &mut [String]) {
    // `+++count;` without its prefix is a sound line, which nothing could tell from the one that was meant.
    let can_lose = |line: &str| line.starts_with([' ', '+', '-']) && !line.starts_with("++");
    if let Some(index) = pick(rng, lines, can_lose) {
        lines[index].remove(0);
    }
}

/// Changes the `nth` number of a hunk header, from 0 for the old start to 3 for the new count.
fn renumber(rng: &mut Rng, lines: &mut [String], nth: usize) {
    let index = pick(rng, lines, is_header).unwrap();
    let ranges = lines[index]
        .split(' ')
        .skip(1)
        .take(2)
        .map(|range| range[1..].split_once(',').unwrap_or((&range[1..], "1")));
    let mut numbers: Vec<usize> = ranges
        .flat_map(<[&str; 2]>::from)
        .map(|number| number.parse().unwrap())
        .collect();
    numbers[nth] = (numbers[nth] + rng.usize(..9)).saturating_sub(4).max(1);
    lines[index] = format!(
        "@@ -{},{} +{},{} @@\n",
        numbers[0], numbers[1], numbers[2], numbers[3]
    );
}

#[test]
fn one_lost_prefix() {
    let share = mended_share(1, |rng, mut lines| {
        drop_prefix(rng, &mut lines);
        lines.concat().into()
    });
    assert!(share > 80, "{share}");
}

#[test]
fn every_context_prefix_lost() {
    let share = mended_share(2, |_, lines| {
        lines
            .iter()
            .map(|line| line.strip_prefix(' ').unwrap_or(line))
            .collect::<String>()
            .into()
    });
    assert!(share > 60, "{share}");
}

#[test]
fn a_wrong_count() {
    let share = mended_share(3, |rng, mut lines| {
        let nth = if rng.bool() { 1 } else { 3 };
        renumber(rng, &mut lines, nth);
        lines.concat().into()
    });
    assert!(share > 60, "{share}");
}

#[test]
fn a_wrong_start() {
    let share = mended_share(4, |rng, mut lines| {
        renumber(rng, &mut lines, 0);
        lines.concat().into()
    });
    assert!(share > 90, "{share}");
}

#[test]
fn stripped_and_saved_anew_with_a_lost_prefix() {
    let share = mended_share(5, |rng, mut lines| {
        // What an added line loses, nothing can bring back.
        for line in lines.iter_mut().filter(|line| !line.starts_with('+')) {
            *line = format!("{}\n", line.trim_end());
        }
        drop_prefix(rng, &mut lines);
        let text = lines.concat();
        match rng.usize(..3) {
            0 => format!("{BOM}{text}").into(),
            1 => crlf(&text).into(),
            _ => utf16(&crlf(&text)),
        }
    });
    assert!(share > 80, "{share}");
}

#[test]
fn cut_off_inside_a_hunk() {
    mended_share(6, |rng, lines| {
        // Cut at the end of a hunk's last line that is not blank, or within it, a patch can be a sound one.
        let goes_on = |index: &usize| {
            lines[index + 1..]
                .iter()
                .take_while(|line| !is_header(line))
                .any(|line| line != "\n")
        };
        let last = rng
            .choice((3..lines.len()).filter(goes_on).collect::<Vec<_>>())
            .unwrap();
        let text = lines[..=last].concat();
        text[..text.len() - rng.usize(..lines[last].len().min(3))].into()
    });
}
