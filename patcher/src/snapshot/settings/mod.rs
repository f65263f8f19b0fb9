//! `patcher.toml`.

pub mod checks;
pub mod mods;
pub mod ship;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use self::checks::Checks;
use crate::core::diagnostic::{Diagnostic, Failure, LIMIT, Result};
use crate::core::document::Document;
use crate::core::folder::Folder;
use crate::core::markers::MarkerRules;
use crate::core::names::{MODS_FOLDER, SETTINGS_FILE, STORE_FOLDER};
use crate::core::patch::DiffStyle;
use crate::core::path::Patterns;
use crate::core::rules::TextRules;
use crate::core::stack::MAX_LAYERS;
use crate::sources::spec;
use crate::sources::spec::Baseline;
use crate::sources::spec::Source;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    format: u32,
    #[serde(default = "default_tree")]
    pub tree: Folder,
    #[serde(default = "default_layers")]
    pub layers: Vec<Folder>,
    pub default_layer: Option<String>,
    /// Takes precedence over `default_layer` for added files.
    pub new_files_layer: Option<String>,
    #[serde(default)]
    pub ignore: Patterns,
    #[serde(default)]
    pub git_in_tree: bool,
    #[serde(rename = "baseline")]
    pub baselines: Vec<Baseline>,
    pub markers: Option<MarkerRules>,
    #[serde(default)]
    pub diff: DiffStyle,
    #[serde(default, deserialize_with = "text_rules")]
    pub text: TextRules,
    #[serde(default)]
    pub checks: Checks,
    #[serde(default)]
    pub mods: mods::ModSettings,
    #[serde(default)]
    pub ship: ship::ShipSettings,
    /// The file that the settings were read from.
    #[serde(skip)]
    pub document: Document,
}

fn default_tree() -> Folder {
    Folder::new("fork")
}

fn default_layers() -> Vec<Folder> {
    vec![Folder::new("patches")]
}

fn text_rules<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> std::result::Result<TextRules, D::Error> {
    use serde::de::Error;
    #[derive(Default, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Table {
        exact: Patterns,
        encodings: BTreeMap<String, String>,
    }
    let Table { exact, encodings } = Table::deserialize(deserializer)?;
    let mut declared: Vec<_> = encodings.into_iter().collect();
    declared.sort_by_key(|(pattern, _)| std::cmp::Reverse(pattern.len()));
    let encodings = declared.into_iter().map(|(pattern, label)| {
        let encoding = encoding_rs::Encoding::for_label(label.as_bytes())
            .filter(|encoding| encoding.output_encoding() == *encoding);
        let unknown = || {
            D::Error::custom(format!(
                "`{label}` is not an encoding that you can declare. Use a name such as \
                 `windows-1252` or `shift_jis`. UTF-16 needs no declaration, because it is \
                 recognised by its byte order mark"
            ))
        };
        Ok((
            Patterns::try_from(vec![pattern]).map_err(D::Error::custom)?,
            encoding.ok_or_else(unknown)?,
        ))
    });
    Ok(TextRules {
        exact,
        encodings: encodings.collect::<std::result::Result<_, D::Error>>()?,
    })
}

impl Settings {
    /// `root` is the fork's folder.
    pub fn read(document: Document, root: &Path) -> Result<Self> {
        let settings: Self = document.parse()?;
        document.check_format(settings.format)?;
        check_layer_count(settings.layers.len())?;
        let mut problems = spec::problems(&settings.baselines, &document);
        problems.extend(settings.naming_problems(&document));
        problems.extend(settings.overlaps(&document, root));
        Failure::unless_empty(problems).map(|()| Self {
            document,
            ..settings
        })
    }

    /// Returns each setting that names a layer, with that name.
    pub fn named_layers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let keys = [
            ("default_layer", &self.default_layer),
            ("new_files_layer", &self.new_files_layer),
        ];
        keys.into_iter()
            .filter_map(|(key, name)| Some((key, name.as_deref()?)))
    }

    /// Returns the folder in which the checks run, for the fork at `root`, which may be a scratch
    /// copy.
    pub fn checks_folder(&self, root: &Path) -> PathBuf {
        root.join(self.checks.dir.as_ref().unwrap_or(&self.tree).as_str())
    }

    pub fn has_layer(&self, name: &str) -> bool {
        self.layers.iter().any(|layer| layer.name() == name)
    }

    fn naming_problems(&self, document: &Document) -> Vec<Diagnostic> {
        let mut problems = Vec::new();
        if self.layers.is_empty() {
            problems.push(
                document
                    .key("layers")
                    .error("`layers` is empty, but a fork needs at least one layer")
                    .help("list at least one folder, as in `layers = [\"patches\"]`"),
            );
        }
        for (index, layer) in self.layers.iter().enumerate() {
            if self.layers[..index]
                .iter()
                .any(|earlier| earlier.name().eq_ignore_ascii_case(layer.name()))
            {
                let message = format!("two layers are named `{}`", layer.name());
                problems.push(document.key("layers").nth(index).error(message).help(
                    "rename one of the two folders, because a layer is named after its \
                             folder",
                ));
            }
        }
        for (key, name) in self
            .named_layers()
            .filter(|(_, name)| !self.has_layer(name))
        {
            let error = document.key(key).error(format!(
                "`{key}` refers to the layer `{name}`, which is not in `layers`"
            ));
            problems.push(error.help(
                "use a layer's name, which is the last part of its folder's \
                     path, such as `caves` for `patches/caves`",
            ));
        }
        if self.markers.as_ref().is_some_and(|markers| {
            markers.tags.is_empty() || markers.tags.iter().any(|tag| !is_tag(tag))
        }) {
            let error = document.key("markers").key("tags").error(
                "`tags` must list at least one tag, and each tag must be one line of text \
                     with no spaces around it",
            );
            problems.push(error.help("write your fork's name, as in `tags = [\"Stratum\"]`"));
        }
        problems
    }

    /// The patcher writes to the tree and the layers, so neither may share files with anything else.
    fn overlaps(&self, document: &Document, root: &Path) -> Vec<Diagnostic> {
        let fixed = [STORE_FOLDER, ".git", MODS_FOLDER, SETTINGS_FILE].map(Folder::new);
        let written = [("the tree", &self.tree)]
            .into_iter()
            .chain(self.layers.iter().map(|layer| ("the layer", layer)));
        let of_fork = |(role, folder): (&'static str, &Folder)| {
            (role, folder.to_string(), folder.resolve(root))
        };
        // A baseline is named as it is written, since the value of a variable in its path may be a secret.
        let baselines = self
            .baselines
            .iter()
            .filter_map(|baseline| match &baseline.source {
                Source::Path(written) => Some((
                    "the baseline",
                    written.to_string(),
                    baseline.folder()?.resolve(root),
                )),
                _ => None,
            });
        let places: Vec<_> = written
            .map(of_fork)
            .chain(baselines)
            .chain(fixed.iter().map(|folder| of_fork(("the fork's", folder))))
            .collect();
        // In sorted order a folder is followed by what lies in it, so pairs need comparing only to name them.
        let mut sorted: Vec<_> = places.iter().map(|(.., path)| path).collect();
        sorted.sort_unstable();
        if !sorted.windows(2).any(|pair| pair[1].starts_with(pair[0])) {
            return Vec::new();
        }
        let overlapping = places[..=self.layers.len()].iter().enumerate().filter_map(
            |(index, (role, folder, path))| {
                let (other_role, other, _) = places[index + 1..]
                    .iter()
                    .find(|(.., other)| other.starts_with(path) || path.starts_with(other))?;
                let setting = match index {
                    0 => document.key("tree"),
                    _ => document.key("layers").nth(index - 1),
                };
                let error = setting.error(format!(
                    "{role} `{folder}` overlaps with {other_role} `{other}`"
                ));
                Some(error.help("use separate folders, so that neither is inside the other"))
            },
        );
        overlapping.collect()
    }
}

pub fn is_tag(tag: &str) -> bool {
    !tag.is_empty() && tag.trim() == tag && !tag.contains(char::is_control)
}

pub fn check_layer_count(layers: usize) -> Result<()> {
    if layers <= MAX_LAYERS {
        return Ok(());
    }
    let error = LIMIT.error(format!(
        "the fork has {layers} layers and mods, but the limit is 1,000"
    ));
    Err(error
        .in_file(SETTINGS_FILE)
        .help("combine several layers into a single layer")
        .into())
}
