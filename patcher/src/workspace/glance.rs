//! The former interface of [`WorkingCopy::load_unless_up_to_date`].

use std::sync::Arc;

use super::working_copy::{Loaded, Purpose, WorkingCopy};
pub use super::working_copy::{all_layers, forget_missing_layer, last_selection};
use crate::core::diagnostic::Result;
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::snapshot::setup::Setup;

pub enum Look<W> {
    AtRest(usize),
    Busy(W),
}

pub enum Need {
    Everything,
    EditedFiles,
}

pub fn look(
    setup: &Setup,
    selection: Option<Selection>,
    need: Need,
    named: &[TreePath],
) -> Result<Look<Box<WorkingCopy>>> {
    let purpose = match need {
        Need::Everything => Purpose::Compare,
        Need::EditedFiles => Purpose::Extract { named },
    };
    Ok(
        match WorkingCopy::load_unless_up_to_date(setup, selection, purpose)? {
            Loaded::UpToDate { files, .. } => Look::AtRest(files),
            Loaded::WorkingCopy(working) => Look::Busy(Box::new(
                Arc::into_inner(working).expect("it is not shared yet"),
            )),
        },
    )
}
