//! A review as one self-contained HTML page. The page holds the code as JSON, and its script
//! renders only the part that is on the screen.

use askama::Template;
use base64::Engine;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{page_data, wording};
use crate::core::printable::one_line;
use crate::ops::review::changes::{LayerChange, Review, ReviewedFile};

const STYLE: &str = include_str!("../../../templates/review/page.css");
/// These are concatenated, in this order, into one script.
const SCRIPTS: [&str; 13] = [
    include_str!("../../../templates/review/data.js"),
    include_str!("../../../templates/review/memory.js"),
    include_str!("../../../templates/review/paint.js"),
    include_str!("../../../templates/review/rows.js"),
    include_str!("../../../templates/review/panes.js"),
    include_str!("../../../templates/review/cards.js"),
    include_str!("../../../templates/review/list.js"),
    include_str!("../../../templates/review/position.js"),
    include_str!("../../../templates/review/links.js"),
    include_str!("../../../templates/review/notes.js"),
    include_str!("../../../templates/review/notes-markdown.js"),
    include_str!("../../../templates/review/search.js"),
    include_str!("../../../templates/review/controls.js"),
];

#[derive(Template)]
#[template(path = "review/page.html")]
struct Page<'a> {
    review: &'a Review,
    /// The JSON of each file of each layer.
    data: Vec<String>,
    style: &'static str,
    script: String,
    /// The hash for the Content Security Policy, which lets this script run and no other.
    script_hash: String,
}

impl Page<'_> {
    /// Makes control characters visible. The template then escapes the result for HTML.
    fn plain(&self, text: impl AsRef<str>) -> String {
        one_line(text.as_ref())
    }

    /// Returns the id by which links and notes refer to a file. It stays the same when other
    /// files are added to the review.
    fn key(&self, layer: &LayerChange, file: &ReviewedFile) -> String {
        one_line(&format!(
            "{}{}/{}",
            if layer.is_mod { "mod:" } else { "" },
            layer.name,
            file.path
        ))
    }

    /// Returns what the mark "Read" is kept under, so that the mark follows a change from one layer to
    /// another. Two mods can make the same change, and each is read by itself.
    fn digest(&self, layer: &LayerChange, file: &ReviewedFile) -> String {
        let owner = if layer.is_mod { &layer.name } else { "" };
        one_line(&format!("{}{owner}", file.digest().short()))
    }

    fn settings(&self) -> String {
        super::text::settings(self.review)
    }

    fn is_loss(&self, file: &ReviewedFile) -> bool {
        file.worst_outcome()
            .is_some_and(|outcome| outcome.is_loss())
    }
}

pub fn render(review: &Review) -> String {
    let files: Vec<_> = review.files().collect();
    // Browsers hash the script with LF line ends, however its files were checked out.
    let script = SCRIPTS.concat().replace('\r', "");
    Page {
        review,
        data: files.into_par_iter().map(page_data::json).collect(),
        style: STYLE,
        script_hash: base64::engine::general_purpose::STANDARD.encode(Sha256::digest(&script)),
        script,
    }
    .render()
    .expect("a string takes any text")
}
