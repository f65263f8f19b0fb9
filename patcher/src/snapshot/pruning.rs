//! A baseline's `remove`, `remove_list` and `replace`. They work on its listing, and leave the source as it is.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::setup::Setup;
use crate::core::diagnostic::{
    Code, Diagnostic, Failure, LIMIT, Result, collect_all, count, list_some,
};
use crate::core::document::{Document, Values};
use crate::core::family::unencodable;
use crate::core::file::{File, Mode};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::core::path::{Patterns, TreePath};
use crate::core::replace::{self, BadRule, Refusal, Replacement, Replacer};
use crate::sources::spec::Baseline;
use crate::sources::{Access, Fetcher, cache};
use crate::sys::scan::{Listing, Role};
use crate::sys::{read, write};

const IDLE: Code = Code::problem("rule-matches-nothing");

const MISCOUNTED: Code = Code::problem("rule-count-differs");

impl Setup<'_> {
    pub(super) fn removal_list(&self, baseline: &Baseline) -> Result<Option<Document>> {
        let Some(name) = &baseline.remove_list else {
            return Ok(None);
        };
        let missing = || {
            baseline
                .table(&self.settings.document)
                .key("remove_list")
                .error(format!("there is no file `{name}`"))
                .help("set `remove_list` to the file's path, relative to the fork's folder")
                .into()
        };
        self.files
            .read_document(name.as_str())?
            .ok_or_else(missing)
            .map(Some)
    }

    /// Applies the rules to `listing`, and moves the files that they remove to `removed`. Returns
    /// an error for each rule that matches nothing, or not as often as its `count` says.
    pub(super) fn apply_rules(
        &self,
        baseline: &Baseline,
        list: Option<&Document>,
        listing: &mut Listing,
        removed: &mut Listing,
    ) -> Result<Vec<Diagnostic>> {
        let mount = baseline.mount.as_ref();
        let setting = |key| baseline.table(&self.settings.document).key(key);
        let idle = |place: Values, text: &str, key: &str| {
            let message = format!(
                "the `{key}` rule `{text}` matches nothing in `{}`",
                baseline.name()
            );
            Diagnostic {
                code: IDLE,
                ..place.error(message)
            }
            .help(
                "correct the rule, or remove it. Its paths are relative to the baseline's top \
                 folder",
            )
        };
        let mut errors =
            Vec::from_iter(list.and_then(|list| remove_listed(list, mount, listing, removed)));
        for rule in remove_matching(&baseline.remove, mount, listing, removed) {
            errors.push(idle(setting("remove").equal_to(&rule), &rule, "remove"));
        }
        let rules = &baseline.steps.replace;
        let matches = self.replace(rules, mount, listing)?;
        for (index, (rule, found)) in rules.iter().zip(matches).enumerate() {
            let place = || setting("replace").nth(index).key("find");
            match rule.count {
                None if found == 0 => errors.push(idle(place(), &rule.find, "replace")),
                Some(expected) if found != expected => {
                    let message = format!(
                        "the `replace` rule `{}` matches {}, but its `count` is {expected}",
                        rule.find,
                        count(found, "time")
                    );
                    let help = "check what the rule matches in this baseline, then correct its \
                         `find` or `count`";
                    errors.push(
                        Diagnostic {
                            code: MISCOUNTED,
                            ..place().error(message)
                        }
                        .help(help),
                    );
                }
                _ => {}
            }
        }
        Ok(errors)
    }

    pub fn compile(&self, rules: &[Replacement]) -> Result<Vec<Replacer>> {
        collect_all(
            rules
                .iter()
                .map(|rule| rule.compile().map_err(|fault| self.bad_rule(fault))),
        )
    }

    fn bad_rule(&self, BadRule { key, text, why }: BadRule) -> Failure {
        let rules = self.settings.document.key("baseline").key("replace");
        rules
            .key(key)
            .equal_to(text)
            .error(format!("`{text}` is not valid in a `replace` rule"))
            .note(why)
            .help(
                "correct the rule. Write `find` in single quotes, as a regular expression in \
                 the syntax of Rust's `regex` crate",
            )
            .into()
    }

    /// Applies the `replace` rules to `listing`, and returns how often each matched. The changed files
    /// are kept in the cache, so later commands need not read or search them again.
    pub fn replace(
        &self,
        rules: &[Replacement],
        mount: Option<&TreePath>,
        listing: &mut Listing,
    ) -> Result<Vec<usize>> {
        if rules.is_empty() {
            return Ok(Vec::new());
        }
        let text = &self.settings.text;
        let patterns = collect_all(
            rules
                .iter()
                .map(|rule| rule.files().map_err(|fault| self.bad_rule(fault))),
        )?;
        let texts = listing
            .iter()
            .filter(|(_, entry)| !entry.facts.is_binary && entry.mode != Mode::Link);
        let named =
            texts.map(|(path, entry)| (TreePath::known(path.below(mount)), text.rule(path), entry));
        let subjects: Vec<_> = named
            .filter(|(name, ..)| patterns.iter().any(|pattern| pattern.covers(name)))
            .collect();
        let facts: Vec<_> = subjects
            .iter()
            .map(|(name, rule, entry)| format!("{} {rule:?} {name}", entry.facts.digest))
            .collect();
        let of_rules = rules
            .iter()
            .flat_map(|rule| [&rule.files, &rule.find, &rule.with]);
        let key = cache::key(of_rules.chain(&facts).map(String::as_str));

        // It fetches nothing and starts no program, so every command may do it.
        let fetcher = Fetcher {
            access: Access::AsUser,
            ..self.fetcher()
        };
        let folder = cache::folder(&fetcher, &format!("replaced-2-{key}"), |folder, _| {
            let compiled = self.compile(rules)?;
            let matched = subjects.par_iter().map(|(name, rule, entry)| {
                let old = entry.read()?;
                let (new, matched) = replace::replaced(&compiled, name, &old, *rule).map_err(
                    |refusal| match refusal {
                        Refusal::Unencodable(error) => unencodable(name.as_str(), &error),
                        Refusal::TooLong => LIMIT
                            .error(format!(
                                "the `replace` rules make `{name}` too large. The limit is four \
                                 times its original size plus 64 KiB"
                            ))
                            .in_file(SETTINGS_FILE)
                            .help(
                                "correct the rules. If you need such a large change, make it \
                                 in a layer instead",
                            ),
                    },
                )?;
                if new != old {
                    write::create_with_folders(&folder.join("files").join(name.as_str()), &new)?;
                }
                Ok(matched)
            });
            let mut totals = vec![0; rules.len()];
            for counts in collect_all(matched.collect::<Vec<_>>())? {
                for (total, count) in totals.iter_mut().zip(counts) {
                    *total += count;
                }
            }
            let totals = serde_json::to_vec(&totals).expect("numbers are valid JSON");
            write::create(&folder.join("matched"), &File::regular(totals))
        })?;
        for (path, mut entry) in self.list(
            &folder.join("files"),
            "the replaced files",
            Role::Baseline,
            mount,
        )? {
            if let Some(old) = listing.get_mut(&path) {
                entry.mode = old.mode;
                *old = entry;
            }
        }
        let matched = read::optional(&folder.join("matched"))?.unwrap_or_default();
        Ok(serde_json::from_slice(&matched).unwrap_or_default())
    }
}

/// Applies the `remove` rules, and returns those that matched nothing. A rule that starts with `!`
/// keeps files, and is never returned.
fn remove_matching(
    rules: &[String],
    mount: Option<&TreePath>,
    listing: &mut Listing,
    all_removed: &mut Listing,
) -> Vec<String> {
    let patterns = match Patterns::try_from(rules.to_vec()) {
        Ok(patterns) if !rules.is_empty() => patterns,
        _ => return Vec::new(),
    };
    let removed = listing.extract_if(.., |path, _| {
        patterns.covers(&TreePath::known(path.below(mount)))
    });
    let removed: Vec<_> = removed
        .map(|(path, entry)| {
            let name = TreePath::known(path.below(mount));
            all_removed.insert(path, entry);
            name
        })
        .collect();
    let idle = patterns.rules_that_miss(removed.iter());
    idle.map(str::to_owned).collect()
}

/// Applies a `remove_list`, in which each line names a file or a folder. Returns an error if some
/// lines match nothing.
fn remove_listed(
    list: &Document,
    mount: Option<&TreePath>,
    listing: &mut Listing,
    removed: &mut Listing,
) -> Option<Diagnostic> {
    // Each name maps to its line until it has matched something.
    let mut named: BTreeMap<String, Option<usize>> = list
        .list_entries()
        .map(|(line, number)| (Folder::new(line).to_string(), Some(number)))
        .collect();
    removed.extend(listing.extract_if(.., |path, _| {
        let name = path.below(mount);
        let places = name
            .match_indices('/')
            .map(|(slash, _)| &name[..slash])
            .chain([name]);
        places
            .filter(|place| named.get_mut(*place).map(Option::take).is_some())
            .count()
            > 0
    }));
    let mut unused: Vec<_> = named
        .iter()
        .filter_map(|(name, line)| Some(((*line)?, name)))
        .collect();
    unused.sort_unstable();
    let error = IDLE.error(format!(
        "this list of files to remove has paths that are not in the baseline: {}",
        list_some(unused.iter().map(|(_, name)| name))
    ));
    Some(error.at(&list.name, unused.first()?.0).help(
        "correct those lines, or remove them. Their paths are relative to the \
                 baseline's top folder",
    ))
}
