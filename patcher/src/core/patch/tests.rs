use super::*;
use crate::core::text::{self, TextRule};

fn random_text(random: &mut fastrand::Rng) -> Vec<u8> {
    const LINES: [&str; 10] = [
        "a",
        "b",
        "",
        "}",
        " ",
        "-- ",
        "++ b/x",
        "@@ -1 +1 @@",
        "\\ x",
        "one\rtwo",
    ];
    let mut text: String = (0..random.usize(0..25))
        .map(|_| format!("{}\n", LINES[random.usize(..LINES.len())]))
        .collect();
    if random.u8(..4) == 0 {
        text.pop();
    }
    text.into_bytes()
}

#[test]
#[cfg(feature = "full")]
fn written_patches_are_read_back_by_us_and_by_diffy() {
    let path = TreePath::parse("a b.txt").unwrap();
    for seed in crate::seeds::seeds(3000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (old, new) = (random_text(&mut random), random_text(&mut random));
        if old == new {
            continue;
        }
        let style = DiffStyle {
            context: random.u16(0..5),
            new_offsets: seed % 4 != 0,
        };
        let written = Patch {
            hunks: style.hunks(&old, &new),
            ..Patch::default()
        }
        .write(&path, style);
        let crlf: Vec<u8> = written
            .split(|&byte| byte == b'\n')
            .collect::<Vec<_>>()
            .join(&b"\r\n"[..]);
        for bytes in [&written, &crlf] {
            let read = Patch::parse("p", bytes, TextRule::Auto).unwrap();
            assert_eq!(
                read.apply_unshifted(&text::lines(&old)).as_ref(),
                Some(&new),
                "seed {seed}"
            );
        }
        // diffy cannot read `+_`, and misplaces insertions that have no context.
        if style.new_offsets && style.context > 0 {
            let theirs = diffy::Patch::from_bytes(&written).unwrap();
            assert_eq!(
                diffy::apply_bytes(&old, &theirs).unwrap(),
                new,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_damaged_patch_is_refused_or_placed_only_where_it_matches() {
    let mut placed = 0;
    let path = TreePath::parse("a").unwrap();
    for seed in crate::seeds::seeds(5000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let (old, new) = (random_text(&mut random), random_text(&mut random));
        let style = DiffStyle::default();
        let mut bytes = Patch {
            hunks: style.hunks(&old, &new),
            ..Patch::default()
        }
        .write(&path, style);
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            match random
                .choice(b"\n\r+-@ 019\\\xff".iter())
                .filter(|_| random.bool())
            {
                Some(&byte) => bytes[at] = byte,
                None => drop(bytes.remove(at)),
            }
        }
        match Patch::parse("p", &bytes, TextRule::Auto) {
            Ok(patch) => {
                let source = text::lines(&old);
                for (hunk, placement) in patch.hunks.iter().zip(patch.place(&source)) {
                    let Some(at) = placement.position() else {
                        continue;
                    };
                    let expected: Vec<&[u8]> = hunk
                        .lines()
                        .filter(|line| line.sign != Sign::Added)
                        .map(|line| line.text)
                        .collect();
                    assert_eq!(
                        source.get(at..at + expected.len()),
                        Some(&expected[..]),
                        "seed {seed}"
                    );
                    placed += 1;
                }
            }
            Err(failure) => assert!(
                failure
                    .0
                    .iter()
                    .all(|problem| problem.line.is_some() && problem.help.is_some())
            ),
        }
    }
    assert!(placed > 500, "only {placed} hunks were placed");
}

#[test]
fn awkward_names_survive_a_rename_header() {
    for name in ["tab\there", "quote\"back\\slash", "洞窟 ", "bell\x01"] {
        let Ok(source) = TreePath::parse(name) else {
            continue;
        };
        let patch = Patch {
            operation: Operation::Rename(source),
            ..Patch::default()
        };
        let written = patch.write(&TreePath::parse("new").unwrap(), DiffStyle::default());
        assert_eq!(Patch::parse("p", &written, TextRule::Auto).unwrap(), patch);
    }
}

#[test]
fn a_repeated_hunk_is_not_applied_twice() {
    let patch = Patch::parse(
        "p",
        b"@@ -1 +1,2 @@\n a\n+b\n@@ -1 +1,2 @@\n a\n+b\n",
        TextRule::Auto,
    )
    .unwrap();
    assert_eq!(
        patch.place(&[b"a\n"]),
        [Placement::Stated(0), Placement::Missed(Miss::Overlap(0))]
    );
}

#[test]
fn a_missing_newline_never_joins_two_lines() {
    let patch = Patch::parse(
        "p",
        b"@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n",
        TextRule::Auto,
    )
    .unwrap();
    assert_eq!(patch.apply_unshifted(&[b"a\n", b"c\n"]), None);
    let patch = Patch::parse("p", b"@@ -1,0 +2 @@\n+b\n", TextRule::Auto).unwrap();
    assert_eq!(patch.apply_unshifted(&[b"a"]), None);
}
