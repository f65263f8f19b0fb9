//! The `patcher.toml` of an adopted fork: what is there already, with what the layout calls for.

use std::path::Path;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use super::Options;
use super::layout::{Layout, OldFork, STRATUM_SOURCES, UNCLEAR, names_in, subfolders};
use super::paper_fork::BUILD_FILE;
use crate::core::diagnostic::{Result, USAGE, collect_all, list_some};
use crate::core::document::{Document, FORMAT};
use crate::core::folder::Folder;
use crate::core::location::without_credentials;
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::sources::spec::Source;
use crate::sys::git::repository::Submodule;
use crate::sys::{path, read};
use crate::workspace::draft::Draft;
use crate::workspace::ignore_rules::{self, Mirror};

/// The settings that the folder has, or empty ones. Fails if it has been adopted.
pub fn present(root: &Path) -> Result<Document> {
    let bytes = read::optional(&root.join(SETTINGS_FILE))?
        .unwrap_or_else(|| format!("format = {FORMAT}\n").into_bytes());
    let document = Document::decode(SETTINGS_FILE, &bytes)?;
    if document.parse::<toml::Table>()?.contains_key("layers") {
        let error = USAGE
            .error("`patcher.toml` already lists the fork's layers, so there is nothing to adopt")
            .in_file(SETTINGS_FILE);
        return Err(error
            .help(
                "run `patcher bootstrap` to generate the tree. If the fork is still in its old \
                 layout, remove `layers` from `patcher.toml` and run `patcher adopt` again",
            )
            .into());
    }
    Ok(document)
}

/// The bytes of the new file.
pub fn adopted(
    root: &Path,
    present: &Document,
    old: &OldFork,
    layers: &[Folder],
    options: &Options,
) -> Result<Vec<u8>> {
    let has_baselines = present.parse::<toml::Table>()?.contains_key("baseline");
    if has_baselines
        && !(options.baselines.is_empty() && options.public.is_empty() && options.git.is_none())
    {
        let error = USAGE
            .error("`patcher.toml` already specifies the baselines")
            .in_file(SETTINGS_FILE);
        return Err(error
            .help(
                "leave out `--baseline`, `--git` and `--public`. To change the baselines, edit \
                 the `[[baseline]]` tables in `patcher.toml`",
            )
            .into());
    }
    let baselines = (!has_baselines)
        .then(|| baseline_tables(root, old, options))
        .transpose()?;
    let solution = names_in(root)?
        .into_iter()
        .find(|name| name.ends_with(".sln") || name.ends_with(".slnx"));
    let list = |items: &[&str]| value(items.iter().copied().collect::<Array>());
    present.edited(|document| {
        if let Some(tree) = &options.tree {
            document["tree"] = value(Folder::new(tree).as_str());
        }
        let mut folders: Array = layers.iter().map(Folder::as_str).collect();
        if layers.len() > 3 {
            folders
                .iter_mut()
                .for_each(|folder| folder.decor_mut().set_prefix("\n    "));
            folders.set_trailing("\n");
            folders.set_trailing_comma(true);
        }
        if !old.passed_over.is_empty() {
            folders.decor_mut().set_suffix(format!(
                " # These folders are not layers: {}",
                old.passed_over
                    .iter()
                    .map(|folder| folder.to_string().replace(char::is_control, " "))
                    .collect::<Vec<_>>()
                    .join(", ")
            ));
        }
        document["layers"] = Item::Value(folders.into());
        let default = if old.layout == Layout::Tmodloader {
            &layers[layers.len() - 1]
        } else {
            &layers[0]
        };
        // Where each mail is a feature, no layer is the obvious home of a new change.
        if old.layout != Layout::Mail {
            document
                .entry("default_layer")
                .or_insert(value(default.name()));
        }
        if layers
            .iter()
            .any(|layer| old.layout == Layout::Stratum && layer.as_str() == STRATUM_SOURCES)
        {
            document
                .entry("new_files_layer")
                .or_insert(value(STRATUM_SOURCES));
        }
        if options.git_in_tree {
            document["git_in_tree"] = value(true);
        }
        if let Some(baselines) = baselines {
            document["baseline"] = Item::ArrayOfTables(baselines);
        }
        let tags: &[&str] = match old.layout {
            Layout::Stratum => &["Stratum"],
            Layout::Paper => &["Paper", "CraftBukkit", "Spigot"],
            // These have no rule for markers, or one with a tag of their own.
            Layout::PaperFork | Layout::Tmodloader | Layout::Mail => &[],
        };
        if !tags.is_empty() {
            default_to(document, "markers", "tags", list(tags));
        }
        if !options.tags.is_empty() {
            set(
                document,
                "markers",
                "tags",
                value(options.tags.iter().collect::<Array>()),
            );
        }
        if document.contains_key("markers") {
            default_to(document, "markers", "level", value("new"));
        }
        match old.layout {
            Layout::Mail => {}
            Layout::Stratum => default_to(document, "diff", "context", value(5)),
            Layout::Paper | Layout::PaperFork | Layout::Tmodloader => {
                default_to(document, "diff", "new_offsets", value(false))
            }
        }
        if let Some(solution) = solution.filter(|_| !document.contains_key("checks")) {
            set(document, "checks", "dir", value("."));
            set(
                document,
                "checks",
                "build",
                list(&["dotnet", "build", &solution]),
            );
        }
    })
}

/// For settings that name the baselines, whose files say where builds write.
pub fn add_ignore_rules(draft: &mut Draft, old: &OldFork) -> Result<()> {
    let setup = draft.setup()?;
    let baselines = &setup.settings.baselines;
    let tops = collect_all(baselines.iter().map(|baseline| {
        setup.provide(
            &baseline.source,
            &baseline.steps,
            setup.known_commit(&baseline.source).as_deref(),
        )
    }))?;
    let layers: Vec<_> = old
        .folders
        .iter()
        .map(|folder| folder.resolve(setup.root()))
        .collect();
    let of_baselines = tops
        .iter()
        .zip(baselines)
        .map(|(provided, baseline)| Mirror {
            folder: &provided.folder,
            mount: baseline.mount.clone(),
            is_layer: false,
        });
    let mirrors: Vec<_> = of_baselines
        .chain(layers.iter().map(|folder| Mirror {
            folder,
            mount: None,
            is_layer: true,
        }))
        .collect();

    let mut extra = Vec::new();
    if matches!(old.layout, Layout::Stratum | Layout::Tmodloader) {
        extra.push("*.user".to_owned());
        // A decompiled project may get its project file later.
        for Mirror { folder, mount, .. } in mirrors.iter().filter(|mirror| !mirror.is_layer) {
            let names = ["bin", "obj"]
                .into_iter()
                .filter(|name| !path::is_taken(&folder.join(name)));
            extra.extend(
                names.map(|name| format!("/{}/", TreePath::known(name).mounted_at(mount.as_ref()))),
            );
        }
    }
    if path::is_file(&setup.root().join(format!("{BUILD_FILE}.patch")))
        && old.layout == Layout::PaperFork
    {
        let projects = mirrors
            .iter()
            .filter(|mirror| !mirror.is_layer && path::is_file(&mirror.folder.join(BUILD_FILE)));
        extra.extend(projects.map(|project| {
            format!(
                "/{}",
                TreePath::known(BUILD_FILE).mounted_at(project.mount.as_ref())
            )
        }));
    }
    let rules = ignore_rules::for_new_fork(&mirrors, extra);
    let edited = setup
        .settings
        .document
        .edited(|document| document["ignore"] = value(rules))?;
    draft.put_document(".", SETTINGS_FILE, Some(edited))
}

/// A `table` that is no table is left for the settings' own checks to refuse.
fn set(document: &mut DocumentMut, table: &str, key: &str, item: Item) {
    if let Some(table) = document
        .entry(table)
        .or_insert(toml_edit::table())
        .as_table_like_mut()
    {
        table.insert(key, item);
    }
}

fn default_to(document: &mut DocumentMut, table: &str, key: &str, item: Item) {
    if document
        .get(table)
        .and_then(|table| table.get(key))
        .is_none()
    {
        set(document, table, key, item);
    }
}

struct Mounted {
    path: Folder,
    /// `None` at the top of the tree.
    mount: Option<Folder>,
}

impl Mounted {
    fn name(&self) -> &str {
        self.mount.as_ref().unwrap_or(&self.path).name()
    }
}

fn baseline_tables(root: &Path, old: &OldFork, options: &Options) -> Result<ArrayOfTables> {
    if options.baselines.is_empty()
        && let Some(tables) = pinned_tables(root, old, options)
    {
        return Ok(tables);
    }
    let given = options
        .baselines
        .iter()
        .map(|text| match text.split_once('=') {
            Some((mount, path)) => Mounted {
                path: Folder::new(path),
                mount: Some(Folder::new(mount)).filter(|mount| mount.as_str() != "."),
            },
            None => {
                let path = Folder::new(text);
                Mounted {
                    mount: (options.baselines.len() > 1).then(|| Folder::new(path.name())),
                    path,
                }
            }
        });
    let baselines = if options.baselines.is_empty() {
        find_baselines(root, old)?
    } else {
        given.collect()
    };
    if let Some(missing) = baselines.iter().find(|baseline| {
        !Source::Path(baseline.path.clone())
            .folder()
            .is_some_and(|folder| path::is_folder(&folder.resolve(root)))
    }) {
        let error = USAGE.error(format!("the baseline `{}` is not a folder", missing.path));
        return Err(error
            .help("put the game's unchanged source in that folder, then try again")
            .into());
    }
    if let Some(name) = options
        .public
        .iter()
        .find(|name| !baselines.iter().any(|baseline| baseline.name() == *name))
    {
        let help = format!(
            "pass the name of a baseline to `--public`. The baselines are: {}",
            list_some(baselines.iter().map(Mounted::name))
        );
        return Err(USAGE
            .error(format!(
                "`--public` was given `{name}`, but there is no baseline with that name"
            ))
            .help(help)
            .into());
    }
    let tables = baselines.iter().map(|baseline| {
        let mut table = Table::new();
        table["name"] = value(baseline.name());
        table["path"] = value(baseline.path.as_str());
        if let Some(mount) = &baseline.mount {
            table["mount"] = value(mount.as_str());
        }
        if options.public.iter().any(|name| name == baseline.name()) {
            table["public"] = value(true);
        }
        table
    });
    Ok(tables.collect())
}

/// The commit that `--git` names, or for each folder of mail that of its submodule.
fn pinned_tables(root: &Path, old: &OldFork, options: &Options) -> Option<ArrayOfTables> {
    let table = |key: &str, (url, rev): (String, String), mount: Option<&TreePath>, name: &str| {
        let mut table = Table::from_iter([
            ("name", name),
            (key, &without_credentials(&url)),
            ("rev", &rev),
        ]);
        table.extend(mount.map(|mount| ("mount", mount.as_str())));
        table.extend(
            options
                .public
                .iter()
                .any(|public| public == name)
                .then_some(("public", true)),
        );
        table
    };
    if let Some(pin) = &options.git {
        return Some(ArrayOfTables::from_iter([table(
            "git",
            pin.clone(),
            None,
            "baseline",
        )]));
    }
    // Mail that builds on a parent fork's needs only what the lowest parent's applies to.
    let has_parents = old.mail.iter().any(|mail| mail.parent.is_some());
    let tables = old
        .mail
        .iter()
        .take(if has_parents { 1 } else { usize::MAX })
        .map(|mail| {
            let Submodule {
                folder,
                url,
                commit,
            } = mail.submodule(root)?;
            let key = if path::is_file(&root.join(folder.as_str()).join(SETTINGS_FILE)) {
                "fork"
            } else {
                "git"
            };
            // Git reads such an address from that of the fork's own remote, which differs from clone to clone.
            let url = if url.starts_with('.') {
                folder.to_string()
            } else {
                url
            };
            Some(table(
                key,
                (url, commit),
                mail.mount.as_ref(),
                &mail.project,
            ))
        });
    (old.layout == Layout::Mail).then(|| tables.collect())?
}

/// A usual folder for the pristine source. If it holds nothing but several projects, each is a baseline.
fn find_baselines(root: &Path, old: &OldFork) -> Result<Vec<Mounted>> {
    // Stratum has both: `baseline` is where the decompiled projects are edited.
    let usual: Vec<&str> = old
        .vanilla
        .as_deref()
        .into_iter()
        .chain([".baseline", "baseline", "vanilla"])
        .collect();
    let found = usual
        .iter()
        .find(|name| path::is_folder(&root.join(name)))
        .ok_or_else(|| {
            let error = UNCLEAR
                .error("cannot find the baseline, which is the game's unchanged source")
                .note(format!(
                    "none of these folders exists: {}",
                    list_some(&usual)
                ));
            error.help(
                "pass `--baseline [MOUNT=]DIR` if the source is in a folder, or \
                 `--git URL --rev REV` if it is in a git repository. You can also write \
                 `[[baseline]]` tables in a `patcher.toml` in this folder",
            )
        })?;
    let folder = root.join(found);
    let projects = subfolders(&folder)?;
    let has_only_projects = path::names_in(&folder)?.len() == projects.len();
    if old.layout != Layout::Stratum || projects.len() < 2 || !has_only_projects {
        return Ok(vec![Mounted {
            path: Folder::new(found),
            mount: None,
        }]);
    }
    let mounted = |name: &String| Mounted {
        path: Folder::new(&format!("{found}/{name}")),
        mount: Some(Folder::new(name)),
    };
    Ok(projects.iter().map(mounted).collect())
}
