//! The `patcher.toml` of an adopted fork: what is there already, with what the layout calls for.

use std::path::Path;

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, value};

use super::Options;
use super::layout::{Layout, OldFork, UNCLEAR, names_in, subfolders};
use crate::core::diagnostic::{Result, USAGE, list_some};
use crate::core::document::{Document, FORMAT};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::sys::{path, read};

/// The settings that the folder has, or empty ones. Fails if it has been adopted.
pub fn present(root: &Path) -> Result<Document> {
    let bytes = read::optional(&root.join(SETTINGS_FILE))?
        .unwrap_or_else(|| format!("format = {FORMAT}\n").into_bytes());
    let document = Document::decode(SETTINGS_FILE, &bytes)?;
    if document.parse::<toml::Table>()?.contains_key("layers") {
        let error = USAGE
            .error("the settings already list the layers, so there is nothing to adopt")
            .in_file(SETTINGS_FILE);
        return Err(error
            .help(
                "run `patcher bootstrap`; if the fork is still in its old layout, remove `layers`",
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
    if has_baselines && !(options.baselines.is_empty() && options.public.is_empty()) {
        let error = USAGE
            .error("the settings already name the baselines")
            .in_file(SETTINGS_FILE);
        return Err(error
            .help("drop `--baseline` and `--public`, and edit the `[[baseline]]` tables instead")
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
        document["layers"] = value(folders);
        let default = if old.layout == Layout::Tmodloader {
            &layers[layers.len() - 1]
        } else {
            &layers[0]
        };
        document
            .entry("default_layer")
            .or_insert(value(default.name()));
        if old.layout != Layout::Paper {
            document
                .entry("ignore")
                .or_insert(list(&["bin/", "obj/", ".vs/", "*.user"]));
        }
        if let Some(baselines) = baselines {
            document["baseline"] = Item::ArrayOfTables(baselines);
        }
        let tags: &[&str] = match old.layout {
            Layout::Stratum => &["Stratum"],
            Layout::Paper => &["Paper", "CraftBukkit", "Spigot"],
            Layout::Tmodloader => &["TML"],
        };
        default_to(document, "markers", "tags", list(tags));
        if !options.tags.is_empty() {
            set(
                document,
                "markers",
                "tags",
                value(options.tags.iter().collect::<Array>()),
            );
        }
        default_to(document, "markers", "level", value("new"));
        match old.layout {
            Layout::Stratum => default_to(document, "diff", "context", value(5)),
            Layout::Paper | Layout::Tmodloader => {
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
    if let Some(missing) = baselines
        .iter()
        .find(|baseline| !path::is_folder(&baseline.path.resolve(root)))
    {
        let error = USAGE.error(format!("the baseline `{}` is not a folder", missing.path));
        return Err(error.help("put the pristine source there first").into());
    }
    if let Some(name) = options
        .public
        .iter()
        .find(|name| !baselines.iter().any(|baseline| baseline.name() == *name))
    {
        let help = format!(
            "the baselines are {}",
            list_some(baselines.iter().map(Mounted::name))
        );
        return Err(USAGE
            .error(format!("`--public` names `{name}`, which is no baseline"))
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

/// A usual folder for the pristine source. If it holds nothing but several projects, each is a baseline.
fn find_baselines(root: &Path, old: &OldFork) -> Result<Vec<Mounted>> {
    // Stratum has both: `baseline` is where the decompiled projects are edited.
    let usual: Vec<&str> = old
        .vanilla
        .as_deref()
        .into_iter()
        .chain([".baseline", "baseline", "vanilla"])
        .collect();
    let found = usual.iter().find(|name| path::is_folder(&root.join(name))).ok_or_else(|| {
        let error = UNCLEAR
            .error("the pristine source is not to be found")
            .note(format!("it is in none of {}", list_some(&usual)));
        error.help("name it with `--baseline [MOUNT=]DIR`, or in the `[[baseline]]` tables of a `patcher.toml`")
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
