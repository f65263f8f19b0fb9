//! Programs that look like real code, and the edits that people make to them.
//!
//! The generator knows what each line is, so a test can tell a string from code without the patcher's lexer.

use super::languages::Language;

/// Where the generator gets its decisions: first from a fuzzer's bytes, if there are any, and then from a seed.
pub struct Dice<'a> {
    bytes: std::slice::Iter<'a, u8>,
    random: fastrand::Rng,
}

impl<'a> Dice<'a> {
    pub fn new(bytes: &'a [u8], seed: u64) -> Self {
        Self {
            bytes: bytes.iter(),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        match self.bytes.next() {
            Some(&byte) => usize::from(byte) % limit,
            None => self.random.usize(..limit),
        }
    }

    pub fn one_in(&mut self, cases: usize) -> bool {
        self.below(cases) == 0
    }

    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }
}

#[derive(Clone)]
enum Node {
    /// Its number, and the layer that its marker names.
    Statement(usize, Option<&'static str>),
    Common(usize),
    Blank,
    Comment(usize),
    Directive(usize),
    /// Its number, and the lines between its first and its last.
    String(usize, Vec<String>),
    Block(usize, Vec<Node>),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// It starts a statement, in so many blocks.
    Code(usize),
    /// No other line may come above it, since it is in a string or a directive, or must be the first.
    Attached,
    Other,
}

/// What a formatter can change.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub indent: &'static str,
    pub is_spaced: bool,
}

impl Layout {
    pub fn new(dice: &mut Dice, language: &Language) -> Self {
        // YAML forbids tabs.
        let tab = if language.file.ends_with("yml") {
            "   "
        } else {
            "\t"
        };
        Self {
            indent: dice.pick(&["  ", "    ", tab]),
            is_spaced: dice.one_in(2),
        }
    }
}

#[derive(Clone)]
pub struct Program {
    language: Language,
    nodes: Vec<Node>,
    last_number: usize,
}

impl Program {
    pub fn new(dice: &mut Dice, language: Language) -> Self {
        let mut program = Self {
            language,
            nodes: Vec::new(),
            last_number: 100,
        };
        for _ in 0..2 + dice.below(3) {
            let function = program.block(dice, 0);
            program.nodes.extend([function, Node::Blank]);
        }
        program.nodes.pop();
        program
    }

    fn number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }

    fn block(&mut self, dice: &mut Dice, depth: usize) -> Node {
        let first = Node::Statement(self.number(), None);
        let rest = (0..dice.below(12 / (depth + 1))).map(|_| self.node(dice, depth + 1));
        let body = [first].into_iter().chain(rest).collect();
        Node::Block(self.number(), body)
    }

    fn node(&mut self, dice: &mut Dice, depth: usize) -> Node {
        let number = self.number();
        match dice.below(12) {
            0 | 1 => Node::Common(dice.below(2)),
            2 => Node::Blank,
            3 if !self.language.comment.is_empty() => Node::Comment(number),
            4 if !self.language.directives.is_empty() => Node::Directive(number),
            5 if self.language.string.is_some() => {
                let lines = (0..1 + dice.below(4)).map(|_| self.line_of_a_string(dice));
                Node::String(number, lines.collect())
            }
            6 | 7 if depth < 3 => self.block(dice, depth),
            _ => Node::Statement(number, None),
        }
    }

    fn line_of_a_string(&mut self, dice: &mut Dice) -> String {
        let indent = dice.pick(&["", "  ", "    ", "\t"]);
        let text = dice.pick(&["v@ = 1;", "// text @", "# text @", "if (@) {", "turn();"]);
        indent.to_owned() + &text.replace('@', &self.number().to_string())
    }

    /// Makes one edit at a random place.
    pub fn edit(&mut self, dice: &mut Dice) {
        let (new, number, line) = (
            self.node(dice, 1),
            self.number(),
            self.line_of_a_string(dice),
        );
        let marker = dice.pick(&[None, None, Some("low"), Some("high")]);
        let marker = marker.filter(|_| !self.language.comment.is_empty());
        let nodes = some_body(&mut self.nodes, dice);
        let start = dice.below(nodes.len() + 1);
        let end = nodes.len().min(start + 1 + dice.below(4));
        match (dice.below(8), nodes.get_mut(start)) {
            (0, Some(_)) => drop(nodes.remove(start)),
            (1, Some(_)) => {
                let wrapped = nodes.drain(start..end).collect();
                nodes.insert(start, Node::Block(number, wrapped));
            }
            (2, Some(_)) => {
                let moved: Vec<_> = nodes.drain(start..end).collect();
                let target = some_body(&mut self.nodes, dice);
                let at = dice.below(target.len() + 1);
                target.splice(at..at, moved);
            }
            (3, Some(Node::Block(_, body))) => {
                let unwrapped = std::mem::take(body);
                nodes.splice(start..=start, unwrapped);
            }
            // In Python, this changes nothing but the indentation of a line.
            (4 | 5, Some(Node::Block(_, body))) => {
                let last = body.pop();
                nodes.splice(start + 1..start + 1, last);
            }
            (3 | 4, Some(Node::String(_, lines))) => lines[0].insert(0, ' '),
            (5 | 6, Some(Node::String(_, lines))) => lines.push(line),
            (3..=6, Some(node @ Node::Statement(..))) => *node = Node::Statement(number, marker),
            _ => nodes.insert(start, new),
        }
    }

    /// Each line without its end.
    pub fn lines(&self, layout: Layout) -> Vec<(String, Kind)> {
        let first = self
            .language
            .first_line
            .map(|line| (line.to_owned(), Kind::Attached));
        let mut lines = Vec::from_iter(first);
        self.write(&self.nodes, 0, layout, &mut lines);
        lines
    }

    fn write(&self, nodes: &[Node], depth: usize, layout: Layout, lines: &mut Vec<(String, Kind)>) {
        let language = &self.language;
        let fill = |template: &str, number: usize| {
            let parts = template
                .split("@@")
                .map(|part| part.replace('@', &number.to_string()));
            let space = if layout.is_spaced { " " } else { "" };
            Vec::from_iter(parts).join("@").replace('~', space)
        };
        let indented = |text: String| layout.indent.repeat(depth) + &text;
        let code =
            |template: &str, number: usize| (indented(fill(template, number)), Kind::Code(depth));
        for node in nodes {
            match node {
                Node::Statement(number, marker) => {
                    let (mut line, kind) = code(language.statement, *number);
                    if let Some(layer) = marker {
                        line += &format!(
                            " {}",
                            language
                                .comment
                                .replace('@', &format!("Tag({layer}): ours"))
                        );
                    }
                    lines.push((line, kind));
                }
                Node::Common(index) => lines.push(code(language.common[*index], 0)),
                Node::Blank => lines.push((String::new(), Kind::Other)),
                Node::Comment(number) => {
                    let comment = language
                        .comment
                        .replace('@', &format!("it's \"step {number}"));
                    lines.push((indented(comment), Kind::Other));
                }
                Node::Directive(number) => {
                    let directive = fill(
                        language.directives[number % language.directives.len()],
                        *number,
                    );
                    let kinds = [Kind::Other]
                        .into_iter()
                        .chain(std::iter::repeat(Kind::Attached));
                    lines.extend(directive.lines().map(str::to_owned).zip(kinds));
                }
                Node::String(number, content) => {
                    let [open, line_end, close] = language.string.unwrap();
                    lines.push(code(open, *number));
                    lines.extend(
                        content
                            .iter()
                            .map(|line| (format!("{line}{line_end}"), Kind::Attached)),
                    );
                    lines.push((fill(close, *number), Kind::Attached));
                }
                Node::Block(number, body) => {
                    let (open, close) = if depth == 0 {
                        language.function
                    } else {
                        language.condition
                    };
                    lines.push(code(open, *number));
                    self.write(body, depth + 1, layout, lines);
                    lines.extend(close.map(|close| code(close, *number)));
                }
            }
        }
    }
}

/// `nodes`, or the body of a block somewhere among them.
fn some_body<'n>(nodes: &'n mut Vec<Node>, dice: &mut Dice) -> &'n mut Vec<Node> {
    let index = dice.below(nodes.len().max(1));
    let is_block = matches!(nodes.get(index), Some(Node::Block(..)));
    if !is_block || dice.one_in(8) {
        return nodes;
    }
    let Node::Block(_, body) = &mut nodes[index] else {
        unreachable!()
    };
    some_body(body, dice)
}
