//! The `[[baseline]]` tables.

use serde::Deserialize;

use super::document::Document;
use super::folder::Folder;
use crate::diagnostic::Diagnostic;
use crate::model::path::TreePath;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    name: Option<String>,
    path: Folder,
    /// Where in the tree it lands; `None` at the top.
    #[serde(default, deserialize_with = "mount")]
    pub mount: Option<TreePath>,
    /// Its text may be published, so a layer may hold its files whole.
    #[serde(default)]
    pub public: bool,
}

fn mount<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<TreePath>, D::Error> {
    let folder = Folder::deserialize(deserializer)?;
    let parsed = (folder.as_str() != ".").then(|| TreePath::parse(folder.as_str())).transpose();
    parsed.map_err(|why| serde::de::Error::custom(format!("the mount `{folder}` {why}")))
}

impl Baseline {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("baseline")
    }

    /// The user's folder that holds it, if it is not fetched.
    pub fn folder(&self) -> Option<&Folder> {
        Some(&self.path)
    }
}

pub fn problems(baselines: &[Baseline], document: &Document) -> Vec<Diagnostic> {
    let error = |message: &str, help: &str| vec![document.error_near("baseline", message).help(help)];
    let is_ambiguous = |(index, baseline): (usize, &Baseline)| {
        baseline.name.is_none() || baselines[..index].iter().any(|earlier| earlier.name == baseline.name)
    };
    match baselines.len() {
        0 => error("there is no baseline", "add a `[[baseline]]` table with a `path`"),
        2.. if baselines.iter().enumerate().any(is_ambiguous) => error(
            "with several baselines, each needs a name of its own",
            "add `name = \"…\"` to each `[[baseline]]` table",
        ),
        _ => Vec::new(),
    }
}
