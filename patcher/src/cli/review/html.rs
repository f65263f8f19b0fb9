//! A review as one page that needs no other file. The page holds the code as data, and draws what is on the screen.

use askama::Template;
use base64::Engine;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::page_data;
use crate::core::printable::one_line;
use crate::ops::review::changes::{LayerChange, Review, ReviewedFile};

const STYLE: &str = include_str!("../../../templates/review/page.css");
/// They run as one script, in this order.
const SCRIPTS: [&str; 8] = [
    include_str!("../../../templates/review/data.js"),
    include_str!("../../../templates/review/memory.js"),
    include_str!("../../../templates/review/paint.js"),
    include_str!("../../../templates/review/panes.js"),
    include_str!("../../../templates/review/cards.js"),
    include_str!("../../../templates/review/position.js"),
    include_str!("../../../templates/review/search.js"),
    include_str!("../../../templates/review/controls.js"),
];

#[derive(Template)]
#[template(path = "review/page.html")]
struct Page<'a> {
    review: &'a Review,
    /// For each file of each layer.
    data: Vec<String>,
    style: &'static str,
    script: String,
    /// Lets this script run, and no other.
    script_hash: String,
}

impl Page<'_> {
    fn plain(&self, text: impl ToString) -> String {
        one_line(&text.to_string())
    }

    /// What links and marks know a file by. It does not depend on the other files.
    fn key(&self, layer: &LayerChange, file: &ReviewedFile) -> String {
        one_line(&format!(
            "{}{}/{}",
            if layer.is_mod { "mod:" } else { "" },
            layer.name,
            file.path
        ))
    }

    fn settings(&self) -> String {
        super::text::settings(self.review)
    }

    fn is_loss(&self, file: &ReviewedFile) -> bool {
        file.outcome().is_some_and(|outcome| outcome.is_loss())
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
