//! Merging two patches gives what merging their code gives.

use fastrand::Rng;

use crate::common::{Fixture, Output, copy_folder, output_of};
use crate::{TWO_LAYERS, random};

const FILES: usize = 60;
const LINES: usize = 30;

/// What a layer makes of each line of the baseline; `None` leaves it.
type Layer = Vec<Option<String>>;

/// The lower and the upper layer of one file.
type Version = [Layer; 2];

/// Gives a few of the lines that are `free` another fate.
fn reworked(rng: &mut Rng, layer: &Layer, free: impl Fn(usize) -> bool) -> Layer {
    let mut layer = layer.clone();
    for _ in 0..rng.usize(1..4) {
        let changed = (0..LINES)
            .filter(|&at| layer[at].is_some())
            .collect::<Vec<_>>();
        let at = rng
            .choice(changed)
            .filter(|_| rng.usize(..4) == 0)
            .unwrap_or_else(|| rng.usize(..LINES));
        let new = format!("new{}();\n", rng.u32(..));
        let fate = [
            None,
            Some(String::new()),
            Some(format!("{new}also_{new}")),
            Some(new),
        ][rng.usize(..4)]
        .clone();
        if free(at) {
            layer[at] = fate;
        }
    }
    layer
}

fn text(layers: &[Layer]) -> String {
    (0..LINES)
        .map(|at| {
            layers
                .iter()
                .find_map(|layer| layer[at].clone())
                .unwrap_or(format!("n{at}();\n"))
        })
        .collect()
}

/// `None` where both sides gave one line different fates.
fn merged(base: &Layer, ours: &Layer, theirs: &Layer) -> Option<Layer> {
    let fates = base.iter().zip(ours).zip(theirs);
    fates
        .map(|((base, ours), theirs)| {
            if ours == base {
                Some(theirs)
            } else {
                (theirs == base || theirs == ours).then_some(ours)
            }
            .cloned()
        })
        .collect()
}

fn fork_of<'v>(versions: impl Iterator<Item = &'v Version> + Clone) -> Fixture {
    let baseline = text(&[]);
    let fork = Fixture::new::<&str>(TWO_LAYERS, &[]);
    (0..FILES).for_each(|number| fork.write(&format!("baseline/{number}"), &baseline));
    fork.ok(&["bootstrap"]);
    for (height, name) in [(1, "low"), (2, "high")] {
        for (number, version) in versions.clone().enumerate() {
            fork.write(&format!("fork/{number}"), text(&version[..height]));
        }
        fork.ok(&["extract-patches", "--layer", name]);
    }
    fork
}

/// Runs the driver as git would, in `fork`, and gives the patch that it leaves.
fn drive(fork: &Fixture, sides: &[Fixture; 3], path: &str) -> (Output, Vec<u8>) {
    for (side, name) in sides.iter().zip(["O", "A", "B"]) {
        fork.write(
            name,
            if side.has(path) {
                side.read(path)
            } else {
                Vec::new()
            },
        );
    }
    (
        output_of(&mut fork.command(&["merge-driver", "O", "A", "B", path])),
        fork.read("A"),
    )
}

/// The lowest share that any seed gives.
fn merged_share(test: u64, has_source: bool, changes_below: bool) -> usize {
    random::generators(test)
        .map(|rng| merge_branches(rng, has_source, changes_below))
        .min()
        .unwrap()
}

/// Gives the share, in percent, of the merges without a clash that went through.
fn merge_branches(mut rng: Rng, has_source: bool, changes_below: bool) -> usize {
    let mut cases: Vec<[Version; 3]> = Vec::new();
    for _ in 0..FILES {
        // Each line is one layer's to change, and the layers' lines are never neighbours.
        let is_low = |at: usize| at % 8 == 3;
        let is_high = |at: usize| !(2..=4).contains(&(at % 8));
        let base = [
            reworked(&mut rng, &vec![None; LINES], is_low),
            reworked(&mut rng, &vec![None; LINES], is_high),
        ];
        let [ours, theirs] = [3, 11].map(|own| {
            let low = (0..6).fold(base[0].clone(), |low, _| {
                reworked(&mut rng, &low, |at| changes_below && at % 16 == own)
            });
            [low, reworked(&mut rng, &base[1], is_high)]
        });
        cases.push([base, ours, theirs]);
    }
    let sides = [0, 1, 2].map(|side| fork_of(cases.iter().map(move |case| &case[side])));
    let lows: Vec<Version> = cases
        .iter()
        .map(|[base, ours, theirs]| {
            [
                merged(&base[0], &ours[0], &theirs[0]).unwrap(),
                vec![None; LINES],
            ]
        })
        .collect();
    let result = fork_of(lows.iter());
    let working = sides[1].copy();
    if !has_source {
        working.remove("baseline");
    }

    let (mut expected, mut possible) = (Vec::new(), 0);
    for (number, [base, ours, theirs]) in cases.iter().enumerate() {
        let path = format!("patches/high/{number}.patch");
        if !sides[1].has(&path) || !sides[2].has(&path) {
            continue;
        }
        let (output, patch) = drive(&working, &sides, &path);
        let high = merged(&base[1], &ours[1], &theirs[1]);
        possible += usize::from(high.is_some());
        assert!(output.status < 2, "{}", output.stderr);
        // As code, the fates of a line that the ancestor removed are insertions, and may well combine.
        let has_removal = base[1].contains(&Some(String::new()));
        if output.status == 0 && (high.is_some() || !has_removal) {
            result.write(&path, patch);
            expected.push((
                number,
                path,
                high.map(|high| text(&[lows[number][0].clone(), high])),
            ));
        }
    }
    if changes_below {
        let refused = result.files_with_problems("repair");
        for (_, path, _) in expected.extract_if(.., |(_, path, _)| refused.contains(path)) {
            result.remove(&path);
        }
    }
    assert!(result.diagnostics(0, &["bootstrap"]).is_empty());
    for (number, path, text) in &expected {
        let shown = |side: &Fixture| {
            if side.has(path) {
                side.text(path)
            } else {
                String::new()
            }
        };
        let versions = sides.each_ref().map(shown).join("\n");
        assert_eq!(
            Some(result.text(&format!("fork/{number}"))),
            *text,
            "{versions}\n{}",
            shown(&result)
        );
    }
    100 * expected.len() / possible
}

#[test]
fn on_unchanged_layers() {
    for has_source in [true, false] {
        let share = merged_share(1, has_source, false);
        assert!(share > 85, "{share}");
    }
}

#[test]
fn on_changed_layers_and_then_repaired() {
    for has_source in [true, false] {
        let share = merged_share(2, has_source, true);
        assert!(share > 75, "{share}");
    }
}

/// `bootstrap` merges the code itself, when it finds our edits in the tree and their patches in the layer.
#[test]
fn on_repetitive_text() {
    random::generators(3).for_each(merge_repetitive_text);
}

fn merge_repetitive_text(mut rng: Rng) {
    let base = Fixture::new::<&str>("", &[]);
    let mut texts: Vec<Vec<String>> = (0..FILES).map(|_| random::source(&mut rng)).collect();
    (0..FILES).for_each(|number| base.write(&format!("baseline/{number}"), texts[number].concat()));
    base.ok(&["bootstrap"]);
    let mut edit = |fork: &Fixture, texts: &mut [Vec<String>]| {
        for (number, lines) in texts.iter_mut().enumerate() {
            (0..rng.usize(1..3)).for_each(|_| random::edit(&mut rng, lines));
            fork.write(&format!("fork/{number}"), lines.concat());
        }
    };
    edit(&base, &mut texts);
    base.ok(&["extract-patches"]);
    let (ours, theirs) = (base.copy(), base.copy());
    edit(&ours, &mut texts.clone());
    edit(&theirs, &mut texts);
    let code = ours.copy();
    ours.ok(&["extract-patches"]);
    theirs.ok(&["extract-patches"]);
    code.remove("patches");
    copy_folder(&theirs.path("patches"), &code.path("patches"));
    code.run(&["bootstrap", "--conflicts"]);

    let (working, result) = (ours.copy(), ours.copy());
    let sides = [base, ours, theirs];
    let is_in_both = |number: &usize| {
        sides[1..]
            .iter()
            .all(|side| side.has(&format!("patches/{number}.patch")))
    };
    let mut compared = Vec::new();
    for number in (0..FILES).filter(is_in_both) {
        let (path, file) = (format!("patches/{number}.patch"), format!("fork/{number}"));
        let (output, patch) = drive(&working, &sides, &path);
        if output.status == 0 && !code.text(&file).contains("<<<<<<<") {
            result.write(&path, patch);
            compared.push(file);
        } else {
            assert!(
                output.status == 1 && code.text(&file).contains("<<<<<<<"),
                "{file}: {output:?}"
            );
        }
    }
    assert!(result.diagnostics(0, &["bootstrap"]).is_empty());
    assert!(compared.len() > FILES / 2);
    compared
        .iter()
        .for_each(|file| assert_eq!(result.text(file), code.text(file)));
}
