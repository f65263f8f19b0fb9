//! A property test: we insert a line into generated code, and upstream restructures that code at
//! random. The generator knows which block each line belongs in, so it can tell if ours goes
//! astray.

use fastrand::Rng;

use crate::core::code::Syntax;
use crate::core::merge::{Merge, UNMERGED};
use crate::core::path::TreePath;

/// Lines that many methods have, which a diff can match with the wrong one.
const STOCK: [&str; 3] = ["update(world)", "count += 1", "log(state)"];

/// A statement, an `if` or a method.
#[derive(Clone)]
struct Node {
    id: usize,
    text: String,
    children: Vec<Node>,
}

#[derive(Clone, Copy)]
enum Style {
    BraceBelow,
    BraceBeside,
    Indented,
}

struct Generator {
    random: Rng,
    last_id: usize,
}

impl Generator {
    fn node(&mut self, text: impl FnOnce(usize) -> String, children: Vec<Node>) -> Node {
        self.last_id += 1;
        Node {
            id: self.last_id,
            text: text(self.last_id),
            children,
        }
    }

    fn statement(&mut self) -> Node {
        let stock = STOCK.get(self.random.usize(..3 * STOCK.len()));
        self.node(
            |id| stock.map_or(format!("step{id}(world)"), |&stock| stock.to_owned()),
            Vec::new(),
        )
    }

    fn body(&mut self, may_nest: bool) -> Vec<Node> {
        let nodes = (0..self.random.usize(1..7)).map(|_| {
            if may_nest && self.random.usize(..5) == 0 {
                let body = self.body(false);
                self.branch(body)
            } else {
                self.statement()
            }
        });
        nodes.collect()
    }

    fn branch(&mut self, body: Vec<Node>) -> Node {
        self.node(|id| format!("if (ready{id})"), body)
    }

    fn method(&mut self, body: Vec<Node>) -> Node {
        self.node(|id| format!("method{id}()"), body)
    }

    /// Restructures the method at `at` in one random way, and perhaps edits one of its lines.
    fn reshape(&mut self, methods: &mut Vec<Node>, at: usize) {
        let mut body = std::mem::take(&mut methods[at].children);
        let (cut, mut new, place) = (
            self.random.usize(..body.len()),
            None,
            at + self.random.usize(..2),
        );
        match self.random.usize(..9) {
            0 if cut > 0 => new = Some((at + 1, body.split_off(cut))),
            1 => {
                let end = self.random.usize(cut + 1..=body.len());
                new = Some((place, body.splice(cut..end, [self.statement()]).collect()));
            }
            2 => new = Some((place, self.body(true))),
            3 => new = Some((place, body.iter().map(|node| self.twin(node)).collect())),
            4 => methods[at].text = format!("renamed{}()", methods[at].id),
            5 => {
                let wrapped = body.split_off(cut);
                body.push(self.branch(wrapped));
            }
            6 if body[cut].children.len() > 1 => {
                let rest = body[cut].children.split_off(1);
                body.insert(cut + 1, self.branch(rest));
            }
            _ => body.insert(cut, self.statement()),
        }
        let edited = [0, body.len() - 1, cut.min(body.len() - 1)][self.random.usize(..3)];
        if self.random.bool() && body[edited].children.is_empty() {
            body[edited].text = body[edited].text.replace(')', ", fast)");
        }
        methods[at].children = body;
        if let Some((place, body)) = new {
            methods.insert(place, self.method(body));
        }
    }

    fn twin(&mut self, node: &Node) -> Node {
        let children = node.children.iter().map(|child| self.twin(child)).collect();
        self.node(|_| node.text.clone(), children)
    }

    fn release(&mut self, mut methods: Vec<Node>) -> Vec<Node> {
        if self.random.usize(..6) == 0 {
            methods.remove(self.random.usize(..methods.len()));
        }
        for at in (0..methods.len()).rev() {
            if self.random.bool() {
                self.reshape(&mut methods, at);
            }
        }
        if self.random.usize(..4) == 0 {
            let moved = methods.remove(self.random.usize(..methods.len()));
            methods.insert(self.random.usize(..=methods.len()), moved);
        }
        methods
    }

    /// Inserts our line somewhere in `block`. Returns the ids of its parent and of its two
    /// neighbours.
    fn insert_our_line(&mut self, block: &mut Node) -> (usize, [Option<usize>; 2]) {
        let at = self.random.usize(..=block.children.len());
        if let Some(inner) = block
            .children
            .get_mut(at)
            .filter(|inner| !inner.children.is_empty() && self.random.bool())
        {
            return self.insert_our_line(inner);
        }
        let neighbours = [at.checked_sub(1), Some(at)].map(|at| Some(block.children.get(at?)?.id));
        block
            .children
            .insert(at, self.node(|_| "ours(hook)".to_owned(), Vec::new()));
        (block.id, neighbours)
    }
}

fn render(nodes: &[Node], depth: usize, style: Style, lines: &mut String) {
    let indent = "    ".repeat(depth);
    for Node { text, children, .. } in nodes {
        let head = match (depth, style) {
            (1, Style::Indented) => format!("def {text}"),
            (1, _) => format!("void {text}"),
            _ => text.clone(),
        };
        let (opening, closing) = match (children.is_empty(), style) {
            (true, Style::Indented) => (format!("{head}\n"), String::new()),
            (true, _) => (format!("{head};\n"), String::new()),
            (false, Style::Indented) => (format!("{head}:\n"), String::new()),
            (false, Style::BraceBeside) => (format!("{head} {{\n"), format!("{indent}}}\n")),
            (false, Style::BraceBelow) => {
                (format!("{head}\n{indent}{{\n"), format!("{indent}}}\n"))
            }
        };
        *lines += &format!("{indent}{opening}");
        render(children, depth + 1, style, lines);
        *lines += &(closing + if depth == 1 { "\n" } else { "" });
    }
}

fn text(methods: &[Node], style: Style) -> String {
    let mut lines = String::new();
    render(
        &[Node {
            id: 0,
            text: "class Game".to_owned(),
            children: methods.to_vec(),
        }],
        0,
        style,
        &mut lines,
    );
    lines
}

/// Returns every acceptable result: our line is in its own block, or in the one that has both its
/// neighbours.
fn right_results(
    methods: &[Node],
    home: usize,
    neighbours: [Option<usize>; 2],
    style: Style,
) -> Vec<String> {
    fn variants(block: &Node, home: usize, neighbours: [Option<usize>; 2]) -> Vec<Node> {
        let has = |id: &Option<usize>| block.children.iter().any(|child| Some(child.id) == *id);
        let places =
            (0..=block.children.len()).filter(|_| block.id == home || neighbours.iter().all(has));
        let mut all: Vec<_> = places
            .map(|at| {
                let mut block = block.clone();
                block.children.insert(
                    at,
                    Node {
                        id: usize::MAX,
                        text: "ours(hook)".to_owned(),
                        children: Vec::new(),
                    },
                );
                block
            })
            .collect();
        for (at, child) in block
            .children
            .iter()
            .enumerate()
            .filter(|(_, child)| !child.children.is_empty())
        {
            all.extend(variants(child, home, neighbours).into_iter().map(|child| {
                let mut block = block.clone();
                block.children[at] = child;
                block
            }));
        }
        all
    }
    let class = Node {
        id: 0,
        text: String::new(),
        children: methods.to_vec(),
    };
    variants(&class, home, neighbours)
        .iter()
        .map(|class| text(&class.children, style))
        .collect()
}

/// Runs one merge for each seed. Returns how many were clean, and a description of each that was
/// clean but wrong.
fn merges(seeds: std::ops::Range<u64>) -> (u64, Vec<String>) {
    let (mut clean, mut astray) = (0, Vec::new());
    for seed in seeds {
        let mut generator = Generator {
            random: Rng::with_seed(seed),
            last_id: 0,
        };
        let (name, style) = [
            ("a.cs", Style::BraceBelow),
            ("a.java", Style::BraceBeside),
            ("a.py", Style::Indented),
        ][seed as usize % 3];
        let base: Vec<_> = (0..4)
            .map(|_| {
                let body = generator.body(true);
                generator.method(body)
            })
            .collect();
        let (theirs, mut ours) = (generator.release(base.clone()), base.clone());
        let chosen = generator.random.usize(..ours.len());
        let (home, neighbours) = generator.insert_our_line(&mut ours[chosen]);
        let texts = [&base, &ours, &theirs].map(|methods| text(methods, style));
        let merge = Merge::new(
            texts.each_ref().map(String::as_bytes),
            Syntax::or_plain(&TreePath::known(name)),
        );
        if merge.is_clean() {
            clean += 1;
            let squeezed = |text: &str| {
                if matches!(style, Style::Indented) {
                    text.replace("\n\n", "\n")
                } else {
                    text.replace([' ', '\n'], "")
                }
            };
            let merged = String::from_utf8(merge.draw(&UNMERGED)).unwrap();
            if !right_results(&theirs, home, neighbours, style)
                .iter()
                .any(|right| squeezed(right) == squeezed(&merged))
            {
                astray.push(format!(
                    "seed {seed}\n{}",
                    similar::TextDiff::from_lines(&texts[1], &merged)
                        .unified_diff()
                        .context_radius(12)
                ));
            }
        }
    }
    (clean, astray)
}

#[test]
fn no_line_lands_in_another_block_and_most_merge() {
    let seeds = crate::seeds::seeds(1500);
    let (clean, astray) = merges(seeds.clone());
    assert!(
        astray.is_empty(),
        "{} astray of {clean}, as in\n{}",
        astray.len(),
        astray[..astray.len().min(4)].concat()
    );
    assert!(clean > seeds.count() as u64 * 7 / 10, "only {clean} merged");
}
