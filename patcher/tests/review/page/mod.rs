//! The page as a reviewer uses it, in Chromium and Firefox. Run with `cargo test --test review -- --ignored`.

mod code;
mod marks;
mod moving;
mod notes;

use crate::HOSTILE;
use crate::browser::Browser;
use crate::common::{Fixture, MARKERS, numbered};

const HOSTILE_NAME: &str = "\"><img src=x>#%.html";
const CURRENT: &str = "$('[aria-current]').textContent";
const FOLDED: &str =
    "$$('.file').filter(file => file.querySelector('.body').hidden).map(file => file.dataset.key)";
const SHOWN_FILES: &str = "$$('.file:not([hidden])').map(file => file.dataset.key)";

struct Reading {
    fork: Fixture,
    browser: Browser,
    /// How many pages have been started.
    pages: usize,
}

impl Reading {
    /// Its list is `a.rs`, `b.rs` and `moved.rs` of `low`, then the hostile name and `a.rs` of `high`.
    fn fork() -> Fixture {
        let lines = |prefix| numbered(200).replace('n', prefix);
        let baseline = [
            ("a.rs", lines("n")),
            ("b.rs", lines("b")),
            ("origin.rs", lines("o")),
        ];
        let fork = Fixture::bootstrapped(
            &format!("layers = [\"low\", \"high\"]\n{MARKERS}level = \"warn\""),
            &baseline,
        );
        fork.commit("start");
        fork.edit(
            "fork/a.rs",
            "n50();\nn51();\n",
            "n50(7); // Tag: why\n\n\tlet two = \"2\";\n",
        );
        fork.edit(
            "fork/a.rs",
            "n120();",
            &format!("{}wide({});", " ".repeat(16), "argument, ".repeat(30)),
        );
        for line in (10..200).step_by(10) {
            fork.edit(
                "fork/b.rs",
                &format!("b{line}();"),
                &format!("b{line}(Ours::NEW, \"s\"); // Tag: {line}"),
            );
        }
        std::fs::rename(fork.path("fork/origin.rs"), fork.path("fork/moved.rs")).unwrap();
        fork.ok(&["extract-patches", "--layer", "low"]);
        fork.edit(
            "fork/a.rs",
            "n180();",
            &format!("n180(); // Tag: {HOSTILE}\u{202e}"),
        );
        fork.write(&format!("fork/{HOSTILE_NAME}"), format!("{HOSTILE}\n"));
        fork.ok(&["extract-patches", "--layer", "high"]);
        fork
    }

    /// Opens a page that the browser has not seen. A reading is remembered by the page's path, and
    /// clearing the storage instead would race with the last page, which saves its place as it is left.
    fn start(&mut self) {
        self.pages += 1;
        self.write_page();
        self.open("");
    }

    fn page_name(&self) -> String {
        format!("page-{}.html", self.pages)
    }

    fn write_page(&self) {
        self.fork.ok(&["review", "--html", &self.page_name()]);
    }

    fn open(&mut self, hash: &str) {
        self.browser.open(&format!(
            "file://{}{hash}",
            self.fork.path(&self.page_name()).display()
        ));
    }

    /// Writes the page again, as after a new commit, and opens it.
    fn reopen(&mut self) {
        self.write_page();
        self.open("");
    }
}

/// An expression for the number of a line of the first file, on the new side.
fn number(line: &str) -> String {
    format!("$('.number:not(.left)[data-key=\"{line}\"]')")
}

fn read_in(launch: fn(&std::path::Path) -> Browser) {
    let pristine = Reading::fork();
    let profile = pristine.beside("profile");
    let mut reading = Reading {
        browser: launch(&profile.root),
        fork: pristine.copy(),
        pages: 0,
    };
    reading.browser.resize(1400);
    let steps = [
        Reading::source_stays_text,
        Reading::a_selection_is_one_sides_code,
        Reading::a_wrapped_line_keeps_its_indent,
        Reading::every_colour_is_legible_on_every_ground,
        Reading::deep_code_has_room_and_keeps_its_shape,
        Reading::white_space_can_be_ignored,
        Reading::a_file_without_lines_says_why,
        Reading::the_header_leads_to_an_updates_losses,
        Reading::keys_and_the_address_follow_the_screen,
        Reading::a_bar_gives_context_and_a_number_a_link_that_lasts,
        Reading::the_filter_knows_layers_and_old_paths,
        Reading::a_phone_gets_one_column_and_a_way_to_the_list,
        Reading::a_large_review_draws_little_and_searches_all,
        Reading::a_search_counts_what_is_folded_or_filtered_out,
        Reading::a_range_of_lines_has_a_link,
        Reading::a_link_to_what_is_gone_says_so,
        Reading::a_reading_is_kept_until_the_file_changes,
        Reading::a_key_marks_the_file_that_was_clicked,
        Reading::a_mark_follows_its_change,
        Reading::the_list_has_folders_and_can_hide_what_is_read,
        Reading::notes_become_one_comment,
        Reading::a_note_follows_its_lines_and_outlasts_them,
        Reading::a_note_on_repeated_text_goes_by_the_code_around_it,
        Reading::notes_of_another_tab_are_taken_over,
        Reading::a_phone_selects_a_range_and_writes_a_note,
    ];
    for step in steps {
        reading.fork = pristine.copy();
        reading.start();
        step(&mut reading);
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_review_is_read_in_chromium() {
    read_in(Browser::chromium);
}

#[test]
#[ignore = "needs firefox"]
fn a_review_is_read_in_firefox() {
    read_in(Browser::firefox);
}
