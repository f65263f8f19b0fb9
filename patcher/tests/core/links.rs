//! Every relative link in the repository's Markdown pages leads to a file, and to a heading that it has.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// The pages at or below `folder`, except those that are generated or are test data.
fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name());
        let is_skipped = [".git", ".patcher", "fork", "target", "tests"]
            .map(Into::into)
            .contains(&name);
        if entry.file_type().unwrap().is_dir() && !is_skipped {
            pages.extend(pages_in(&path));
        } else if path.extension().is_some_and(|end| end == "md") {
            pages.push(path);
        }
    }
    pages
}

/// The page without its fenced blocks.
fn prose(page: &Path) -> String {
    let text = fs::read_to_string(page).unwrap();
    let parts: Vec<_> = text.split("```").step_by(2).collect();
    parts.concat()
}

/// The anchors that GitHub gives the page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches('#').trim();
        let mut anchor = title.to_lowercase().replace(' ', "-");
        anchor.retain(|sign| sign.is_alphanumeric() || "-_".contains(sign));
        Some(anchor)
    };
    prose(page).lines().filter_map(anchor).collect()
}

#[test]
fn every_relative_link_has_a_target() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    // Inline code is matched only so that it is skipped.
    let link = Regex::new(r#"`[^`\n]*`|(?:\]\(|\bsrc(?:set)?=")([^\s)":]+)[)"]"#).unwrap();
    let (mut checked, mut broken) = (0, Vec::new());
    for page in pages_in(root) {
        let prose = prose(&page);
        for target in link.captures_iter(&prose).filter_map(|found| found.get(1)) {
            let target = target.as_str();
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = match file {
                "" => page.clone(),
                _ => page.parent().unwrap().join(file),
            };
            let has_anchor = || anchor.is_empty() || anchors(&file).iter().any(|has| has == anchor);
            if !file.exists() || !has_anchor() {
                broken.push(format!(
                    "{}: {target}",
                    page.strip_prefix(root).unwrap().display()
                ));
            }
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} links were found");
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}
