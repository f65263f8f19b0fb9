use super::*;
use crate::core::path::TreePath;

fn read<'a>(name: &str, text: &'a str) -> Source<'a> {
    Source::read(Syntax::or_plain(&TreePath::known(name)), text.as_bytes())
}

#[test]
fn the_declarations_around_a_line_are_known() {
    let cases = [
        (
            "a.java",
            "class A<T> extends B {\n@Over(a = {1})\npublic <U> List<U> f(int a)\nthrows X,\nY {\nif (a) {\nrun(new R() {\nvoid g() {\nHERE;\n}});}}}",
            "g in  in f in A",
        ),
        (
            "a.cs",
            "namespace N\n{\nclass A : B,\nC\n{\n#region it's\n[A(\"}\")]\npublic (int, int) F<T>() where T : new()\n{\nHERE;\n}}}",
            "F in A in N",
        ),
        ("a.cs", "class A\n{\nint P\n{\nget\n{\nHERE;\n}}}", "P in A"),
        (
            "a.rs",
            "impl<T> A for B<T>\nwhere\n    T: C,\n{\npub(crate) fn f<'a>(\na: u8,\n) -> u8 {\nmatch a {\nHERE\n}}}",
            "f in impl<T>A for B<T>",
        ),
        ("a.rs", "where impl A {\nHERE\n}", "impl A"),
        (
            "a.cpp",
            "struct part *Mill::make(void) const\n{\nHERE;\n}",
            "Mill::make",
        ),
        (
            "a.kt",
            "object A {\nval a = 1\nfun B.f() = run {\nHERE\n}}",
            "B.f in A",
        ),
        ("a.ts", "export const f = async (a: B) => {\nHERE\n}", "f"),
        (
            "a.go",
            "func (s *S) F(a int) (int, error) {\nHERE\n}",
            "S.F",
        ),
        (
            "a.py",
            "class A:\n    @b\n    def f(\n  a,\n):\n        if a:\n            HERE\n",
            "f in A",
        ),
        (
            "a.lua",
            "function M:f(a)\n  if a then\n    HERE\n  end\nend",
            "M:f",
        ),
    ];
    for (name, text, expected) in cases {
        let source = read(name, text);
        let line = text.lines().position(|line| line.contains("HERE")).unwrap();
        let declarations = source
            .chain(source.block_of(line))
            .filter_map(|block| source.blocks()[block].declaration.as_ref());
        let names: Vec<_> = declarations
            .map(|declaration| String::from_utf8_lossy(&declaration.name))
            .collect();
        assert_eq!(
            (names.join(" in ").as_str(), source.is_understood()),
            (expected, true),
            "{text}"
        );
    }
}

#[test]
fn brackets_that_do_not_pair_leave_the_outline_to_indentation() {
    let source = read(
        "a.c",
        "#if A\nvoid f(int a) {\n#else\nvoid f() {\n#endif\n  a();\n}\nint b;\n",
    );
    assert!(!source.is_understood());
    assert_eq!(
        [5, 7].map(|line| source.block_of(line).is_some()),
        [true, false]
    );
}

#[test]
fn any_text_is_read_in_any_language() {
    const PIECES: &str = "{ } ( ) [ ] < > </ /> ${ $( \\( \" ' ` \"\"\" / /* */ // # \\ << <<< <? ?> <!-- --> [[ ]] @ $ | - : , = % q s R é a def class case import define <script> ``` --- \n \n \n \t";
    let pieces: Vec<&str> = PIECES.split(' ').chain([" "]).collect();
    let kinds = "rs cs java kt swift gradle dart php c zig go js ts css py toml rb pl cmake mk sh yml ps1 dockerfile ini bat xml html md lua sql vb txt json";
    for seed in crate::seeds::seeds(400) {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: String = (0..random.usize(..24))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        for kind in kinds.split(' ') {
            let source = read(&format!("a.{kind}"), &text);
            let spans = Spans::of(source.syntax, text.as_bytes()).all;
            assert!(
                spans.is_sorted_by(|above, below| above.range.end <= below.range.start),
                "seed {seed}, {kind}"
            );
            let all = 0..source.lines.len();
            let code = source.code(all.clone());
            let tokens = code.iter().chain(source.comments(all.clone()));
            let visible = |bytes: &[u8]| {
                bytes
                    .iter()
                    .filter(|byte| !byte.is_ascii_whitespace())
                    .count()
            };
            assert!(
                tokens.map(|token| visible(token.text)).sum::<usize>() >= visible(text.as_bytes()),
                "seed {seed}, {kind}"
            );
            all.for_each(|line| {
                drop((
                    source.is_import(line),
                    source.numbered(line),
                    source.uses(line),
                ))
            });
            drop((source.definitions(|_| true), source.provided(|_| true)));
        }
    }
}

#[test]
fn keywords_are_read_in_any_order() {
    const WORDS: &str = "impl where class enum struct fn fun func function def operator new static default pub const var type local \
        import use using from do end a a ( ) (a) [a] { } {} < > = : :: . , ; @a \n \n";
    let words: Vec<&str> = WORDS.split(' ').collect();
    for seed in crate::seeds::seeds(3000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let text: Vec<_> = (0..random.usize(..10))
            .map(|_| words[random.usize(..words.len())])
            .collect();
        let text = text.join(" ");
        for kind in ["java", "cs", "rs", "cpp", "kt", "ts", "go", "py", "lua"] {
            let source = read(&format!("a.{kind}"), &text);
            drop((source.definitions(|_| true), source.provided(|_| true)));
            let statements = source.all_statements().iter();
            for member in statements.filter_map(|statement| source.member(statement)) {
                assert!(!member.name.is_empty(), "seed {seed}, {kind}");
            }
        }
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    for opener in ["`${", "<a>{"] {
        assert!(!read("a.js", &opener.repeat(50_000)).is_understood());
    }
}
