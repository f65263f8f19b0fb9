use crate::common::{MARKERS, act, copy_folder};
use crate::{patched, verify};

#[test]
fn annotations_point_at_committed_files_from_the_top_of_the_repository() {
    let source = patched(MARKERS);
    source.edit("patches/a.rs.patch", " // Tag: why", "");
    let repository = source.beside("repository");
    copy_folder(&source.root, &repository.path("a,b"));
    repository.commit("start");
    let output = verify(&repository, 1, &["-C", "a,b", "--format", "github"]);
    assert!(
        output
            .stdout
            .starts_with("::error file=a%2Cb/patches/a.rs.patch,line=9,title=marker-missing::"),
        "{output:?}"
    );
}

/// A fork whose tests print `output` and fail.
fn failing_with(output: &str) -> crate::common::Fixture {
    let fork = patched(&format!(
        "[checks]\ntest = {}",
        act("show ../output; exit 3")
    ));
    fork.write("output", output);
    fork
}

#[test]
fn a_checks_output_stays_text() {
    let fork = failing_with("::notice::planted\n100%\n```\n# planted\n\x1b[2Jx\n");
    let github = verify(&fork, 1, &["--format", "github"]);
    let lines: Vec<_> = github
        .stdout
        .lines()
        .chain(github.stderr.lines())
        .filter(|line| line.contains("planted") && !line.starts_with("| "))
        .collect();
    assert!(
        lines.len() == 1 && lines[0].starts_with("::error title=tests-failed::"),
        "{github:?}"
    );
    assert!(lines[0].contains("%0A::notice::planted%0A100%25%0A"));

    let markdown = verify(&fork, 1, &["--format", "markdown"]);
    assert!(
        markdown
            .stdout
            .contains("- [x] The patches apply: `1 file in 1 layer`\n")
            && markdown
                .stdout
                .contains("- [ ] The tests pass (**failed**)")
    );
    let (_, block) = markdown.stdout.split_once("\n````text\n").unwrap();
    assert!(block.contains("# planted") && block.ends_with("\n````\n"));
    assert!(!markdown.stdout.contains('\x1b') && !markdown.stderr.contains('\x1b'));
}

#[test]
fn githubs_limits_lose_no_reason() {
    let tests: String = (1..=100).map(|n| format!("test {n:090} ok\n")).collect();
    let fork = failing_with(&(tests + "##[error]the reason\n"));
    let log = verify(&fork, 1, &["--format", "github"]).stdout;
    let (annotation, rest) = log.split_once('\n').unwrap();
    let message = annotation
        .splitn(3, "::")
        .nth(2)
        .unwrap()
        .replace("%0A", "\n");
    assert!(message.chars().count() <= 4096 && message.contains("the reason"));
    assert!(
        rest.contains("0030 ok") && rest.contains("the reason") && !rest.contains("##["),
        "{rest}"
    );
}

/// Windows cannot create such a name.
#[cfg(unix)]
#[test]
fn a_name_starts_no_line_and_reorders_none() {
    let fork = patched("");
    fork.write("fork/new\n::error::\u{202e}forged.rs", "x \n");
    for command in [
        &["status"][..],
        &["extract-patches"],
        &["verify", "--no-build"],
        &["layer", "show", "patches", "--stat"],
    ] {
        let output = fork.ok(command);
        let shown = output.stdout + &output.stderr;
        assert!(
            shown.contains("new␊::error::<U+202E>forged.rs")
                && !shown.contains("\n::")
                && !shown.contains('\u{202e}'),
            "{shown}"
        );
    }
}
