//! Compares what the adopted layers make with the tree that the old scripts gave.

use crate::diagnostic::{Code, Diagnostic, Failure, Result};
use crate::disk::state::Records;
use crate::fork::tree::Survey;
use crate::model::diff;
use crate::model::path::TreePath;

const DIFFERS: Code = Code::problem("adopt-differs");

pub struct Compared {
    pub files: usize,
    /// Those that differ only in a BOM or line ends that they take from the baseline.
    pub restyled: usize,
}

/// `survey.tree` is the old tree, and `name` its folder.
pub fn compare(survey: &Survey, name: &str, generated: &Records) -> Result<Compared> {
    let differences = survey.edited(generated)?.into_iter().map(|path| difference(survey, name, path, generated));
    Failure::unless_empty(differences.collect::<Result<_>>()?)?;
    Ok(Compared { files: generated.len(), restyled: survey.unlike(generated).len() })
}

fn difference(survey: &Survey, name: &str, path: &TreePath, generated: &Records) -> Result<Diagnostic> {
    let file = format!("{}/{path}", name.trim_end_matches('/'));
    let error = |message: &str, help: &str| DIFFERS.error(message).in_file(&file).help(help);
    let regenerate = "generate the old tree afresh from these patches, and check that the baseline is the one it uses";
    let (old, new) = match (survey.tree.get(path), generated.get(path)) {
        (Some(old), Some(new)) => (old.read()?, survey.stored(new, path)?),
        (None, _) => return Ok(error("the layers make this file, and the old tree lacks it", regenerate)),
        (_, None) => {
            let help = "if a build or an editor wrote it, remove it or list it under `ignore` in a `patcher.toml`";
            return Ok(error("the old tree has this file, and the layers do not make it", help));
        }
    };
    if old.content == new.content {
        return Ok(error(
            "the layers give this file another mode",
            "set the run bit in the baseline or the layer as it is here",
        ));
    }
    let rule = survey.inputs.rules.text.rule(path);
    let Some((old, new)) = old.text(rule).zip(new.text(rule)) else {
        return Ok(error("the layers give this file other content", regenerate));
    };
    Ok(match diff::changes(&old.body, &new.body).first() {
        None => {
            error("the layers give this added file another BOM or other line ends", "save its source as it is here")
        }
        Some(change) => {
            let theirs =
                new.lines().get(change.new.start).map(|line| String::from_utf8_lossy(line).trim_end().to_owned());
            let note = theirs
                .map_or("there the layers' file ends".to_owned(), |line| format!("there the layers have: {line:.200}"));
            let error = error("the layers give this file other text", regenerate);
            error.quoting(&file, &old.lines(), change.old.start, "the first difference").note(note)
        }
    })
}
