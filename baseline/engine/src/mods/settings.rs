//! A mod's settings in one world: `settings/MOD.toml` in the world's folder.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use toml::Spanned;
use world_mod_api::Value;
use world_mod_api::host::SettingSpec;

use super::loader::check_name;
use super::text_file::{FORMAT, TextFile};
use crate::error::{Error, Result};

#[derive(Default)]
pub struct Settings {
    path: PathBuf,
    text: String,
    /// What the operator wrote, as far as the mod has not declared it yet.
    unclaimed: BTreeMap<String, Spanned<toml::Value>>,
    /// The declared ones, each as it would be written.
    values: BTreeMap<String, String>,
    /// The lines for those that the file lacks.
    missing: String,
}

fn written(value: &Value) -> String {
    match value {
        Value::Flag(flag) => flag.to_string(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            format!("{number:.0}")
        }
        Value::Number(number) => toml::Value::from(*number).to_string(),
        Value::Text(text) => toml::Value::from(text.as_str()).to_string(),
        _ => String::new(),
    }
}

fn read(value: &toml::Value) -> Option<Value> {
    match value {
        toml::Value::Boolean(flag) => Some(Value::Flag(*flag)),
        toml::Value::Integer(number) => Some(Value::Number(*number as f64)),
        toml::Value::Float(number) => number.is_finite().then_some(Value::Number(*number)),
        toml::Value::String(text) => Some(Value::Text(text.clone())),
        _ => None,
    }
}

impl Settings {
    pub fn read(world: &Path, owner: &str) -> Result<Self> {
        let path = world.join("settings").join(format!("{owner}.toml"));
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                format!("format = {FORMAT}\n").into()
            }
            Err(cause) => return Err(Error::io("read", path, cause)),
        };
        let name = path.display().to_string();
        let file =
            TextFile::decode(&name, &bytes).map_err(|problem| Error::of_mod(owner, problem))?;
        let parsed = file.check_format().and_then(|_| file.parse());
        let mut unclaimed: BTreeMap<_, _> =
            parsed.map_err(|problem| Error::of_mod(owner, problem))?;
        unclaimed.remove("format");
        Ok(Self {
            path,
            text: file.text,
            unclaimed,
            ..Self::default()
        })
    }

    fn on_line_of(&self, value: &Spanned<toml::Value>, problem: String) -> String {
        let name = self.path.display().to_string();
        TextFile {
            name: &name,
            text: self.text.clone(),
        }
        .error(value.span().start, problem)
    }

    /// The operator's value, or else the default.
    pub fn declare(&mut self, spec: SettingSpec) -> std::result::Result<Value, String> {
        let SettingSpec {
            name,
            summary,
            default,
            kind,
            accepts,
        } = spec;
        check_name(
            "setting",
            name,
            self.values.contains_key(name) || name == "format",
        )?;
        let value = match self.unclaimed.remove(name) {
            Some(chosen) => read(chosen.get_ref()).filter(accepts).ok_or_else(|| {
                self.on_line_of(
                    &chosen,
                    format!(
                        "`{name}` must be {kind}. Delete the line for the default, {}",
                        written(&default)
                    ),
                )
            })?,
            None => {
                let summary = summary.replace(char::is_control, " ");
                _ = write!(
                    self.missing,
                    "\n# {summary}\n{name} = {}\n",
                    written(&default)
                );
                default
            }
        };
        self.values.insert(name.to_owned(), written(&value));
        Ok(value)
    }

    /// A warning for each key that the mod did not declare.
    pub fn unknown(&self) -> impl Iterator<Item = String> {
        self.unclaimed.iter().map(|(name, value)| {
            self.on_line_of(
                value,
                format!("the mod has no setting `{name}`, so this line does nothing"),
            )
        })
    }

    /// All values on one line, to tell whether they have changed.
    pub fn summary(&self) -> String {
        Vec::from_iter(
            self.values
                .iter()
                .map(|(name, value)| format!("{name} = {value}")),
        )
        .join(", ")
    }

    /// Adds the settings that the file lacks, with their defaults.
    pub fn complete(&self) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        let path = &self.path;
        let draft = path.with_extension("new");
        fs::create_dir_all(path.parent().unwrap_or(path))
            .and_then(|()| {
                fs::write(
                    &draft,
                    format!("{}\n{}", self.text.trim_end(), self.missing),
                )
            })
            .and_then(|()| fs::rename(&draft, path))
            .map_err(|cause| Error::io("write", path, cause))
    }
}
