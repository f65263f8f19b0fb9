//! Notes on lines.

use serde_json::json;

use super::{Reading, number};
use crate::HOSTILE;

impl Reading {
    pub fn notes_become_one_comment(&mut self) {
        let page = &mut self.browser;
        page.click("$$('.index a')[3]");
        page.click("$('.current .number')");
        page.press("c j u v Escape");
        page.click("$$('.index a')[0]");
        page.click(&number("49"));
        page.shift_click(&number("50"));
        page.click("$('#add-note')");
        page.press("w h y ? Escape");
        // A note that is left empty is dropped.
        page.click(&number("47"));
        page.press("c Escape");
        page.reload();
        page.expect(
            "[$$('.note').length, $('#open-notes').textContent, $('#progress span').textContent]",
            json!([2, "Notes (2)", "0 of 5 read"]),
        );

        // The game is closed, so only the fork's own lines are quoted.
        let expected = format!(
            "#### `a.rs`, lines 49–50 (`low`)\n\n```diff\n+n50(7); // Tag: why\n```\n\nwhy?\n\n\
             #### `\"><img src=x>#%.html`, line 1 (`high`)\n\n````diff\n+{HOSTILE}\n````\n\njuv\n"
        );
        page.click("$('#open-notes')");
        page.read("navigator.clipboard.writeText = async text => { window.copied = text }");
        page.click("$('#copy-notes')");
        page.expect(
            "window.copied?.replace(/^### Notes on `HEAD.*\\n\\n/, '')",
            expected,
        );
        page.click("$('#delete-notes')");
        page.expect("$$('.note').length", 0);
        page.click("$('#notice span button')");
        page.reload();
        page.expect("$$('.note').length", 2);
        page.click("$('#open-notes')");
        page.click("$('#delete-notes')");
        page.reload();
        page.expect(
            "[$$('.note').length, document.images.length]",
            json!([0, 0]),
        );
    }

    pub fn a_note_follows_its_lines_and_outlasts_them(&mut self) {
        let notes = "$$('.note').map(note => [note.querySelector('span').textContent, note.querySelector('textarea').value])";
        self.browser.press("n c a Escape");
        self.browser
            .expect(notes, json!([["Note on line 50", "a"]]));
        self.fork.edit("fork/a.rs", "n1();", "first();\nn1();");
        self.fork.ok(&["extract-patches", "--layer", "low"]);
        self.reopen();
        self.browser
            .expect(notes, json!([["Note on line 51", "a"]]));

        self.fork.edit("fork/a.rs", "n50(7)", "n50(8)");
        self.fork.ok(&["extract-patches"]);
        self.reopen();
        self.browser.expect(
            notes,
            json!([["Note on line 50, before the code changed", "a"]]),
        );
        self.fork.remove("low/a.rs.patch");
        self.fork.remove("high/a.rs.patch");
        self.reopen();
        self.browser.expect(
            notes,
            json!([["Note on a.rs, which is no longer in this review", "a"]]),
        );
        self.browser.click("$('#open-notes')");
        self.browser.expect("$('#markdown').value.includes('`a.rs`, line 50 in an earlier version (`low`)\\n\\n```diff\\n+n50(7)')", true);
    }

    pub fn a_note_on_repeated_text_goes_by_the_code_around_it(&mut self) {
        let edit = |reading: &mut Self, old: &str, new: &str| {
            reading.fork.edit("fork/a.rs", old, new);
            reading.fork.ok(&["extract-patches", "--layer", "low"]);
            reading.reopen();
        };
        edit(self, "n10();\n", "n10();\nsave();\n");
        edit(self, "n30();\n", "n30();\nsave();\n");
        let heading = "$('.note span').textContent";
        // The selection counts, and not the line that was clicked after it.
        self.browser.click(&number("11"));
        self.browser.click("$('[data-line=\"32\"] .code.right')");
        self.browser.press("c a Escape");
        self.browser.expect(heading, "Note on line 11");
        self.browser.click(&number("13"));
        self.browser.press("n");
        self.browser
            .expect("document.activeElement.dataset.line", "32");
        edit(self, "n1();", "first();\nn1();");
        self.browser.expect(heading, "Note on line 12");
        edit(self, "n10();\nsave();", "n10();\nsave_later();");
        self.browser
            .expect(heading, "Note on line 11, before the code changed");
    }

    pub fn notes_of_another_tab_are_taken_over(&mut self) {
        let page = &mut self.browser;
        page.press("n c a Escape");
        // This does to the storage what another tab would.
        page.read(
            "(key => { const memory = JSON.parse(localStorage[key]), [note] = Object.values(memory.notes); \
             note.text = '```\\nb'; memory.notes.other = { ...note, text: 'c' }; localStorage[key] = JSON.stringify(memory); \
             dispatchEvent(new Event('storage')) })('patcher-review-1:' + location.pathname)",
        );
        page.expect(
            "$$('.note textarea').map(note => note.value)",
            json!(["```\nb", "c"]),
        );
        page.click("$('#open-notes')");
        page.expect(
            "$('#markdown').value.includes('```\\nb\\n```\\n\\n####')",
            true,
        );
    }

    pub fn a_phone_selects_a_range_and_writes_a_note(&mut self) {
        let page = &mut self.browser;
        page.resize(390);
        page.expect("$$('.split').length", 0);
        page.click(&number("47"));
        let fits = |selector| {
            format!(
                "(box => box.left >= 0 && box.right <= innerWidth)($('{selector}').getBoundingClientRect())"
            )
        };
        page.expect(&fits("#deselect"), true);
        page.click("$('#extend')");
        page.click(&number("49"));
        page.click("$('#add-note')");
        page.press("o k");
        page.expect("$('.note span').textContent", "Note on lines 47–49");
        page.click("$('#open-notes')");
        page.expect(
            &format!("[{}, {}]", fits(".note"), fits("#notes")),
            json!([true, true]),
        );
        page.click("$('#close-notes')");
        // Turning the phone lays the page out anew, and must not take the keys away from the note.
        page.click("$('.note textarea')");
        page.resize(1400);
        page.expect("$$('.split').length > 0", true);
        page.press("v");
        page.expect("$('.note textarea').value", "okv");
    }
}
