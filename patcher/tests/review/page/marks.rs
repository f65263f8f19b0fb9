//! Marking files as read, and what a browser remembers.

use serde_json::json;

use super::{CURRENT, FOLDED, Reading, SHOWN_FILES};

const READ: &str = "$$('.file:has(input:checked)').map(file => file.dataset.key)";

impl Reading {
    pub fn a_reading_is_kept_until_the_file_changes(&mut self) {
        let state = format!(
            "[$$('.file').filter(file => file.querySelector('input').checked).length, {FOLDED}, {CURRENT}, \
             getComputedStyle(document.body).backgroundColor, Math.round($('[data-key=\"90\"]').getBoundingClientRect().top)]"
        );
        let page = &mut self.browser;
        let first = page.read(&state);
        page.click("$('.file input')");
        page.click("$$('.index a')[4]");
        page.press("x t");
        page.read("scrollBy(0, $('[data-key=\"90\"]').getBoundingClientRect().top - 300)");
        page.expect(CURRENT, "b.rs");
        let read = page.read(&state);
        assert!(
            read[0] == 1 && read[1] == json!(["low/a.rs", "high/a.rs"]) && read[3] != first[3],
            "{read}"
        );
        page.reload();
        page.expect(&state, read);

        page.press("v");
        page.expect(
            &format!("[$('#progress span').textContent, {CURRENT}]"),
            json!(["2 of 5 read", "moved.rs"]),
        );
        self.fork.edit("fork/b.rs", "b5();", "again();");
        self.fork.ok(&["extract-patches", "--layer", "low"]);
        self.write_page();
        let page = &mut self.browser;
        page.reload();
        page.expect(
            "$$('.index .read').map(link => link.textContent)",
            json!(["a.rs"]),
        );
        page.expect(FOLDED, json!(["low/a.rs", "high/a.rs"]));
    }

    pub fn a_key_marks_the_file_that_was_clicked(&mut self) {
        let page = &mut self.browser;
        page.click("$('.file input')");
        page.click("$$('.file')[1].querySelector('.code')");
        page.expect(
            "$$('.current').map(file => file.dataset.key)",
            json!(["low/b.rs"]),
        );
        page.press("v");
        page.expect(READ, json!(["low/a.rs", "low/b.rs"]));
    }

    pub fn a_mark_follows_its_change(&mut self) {
        self.browser.press("v v");
        self.fork.edit("fork/b.rs", "b1();", "shifted();\nb1();");
        self.fork.ok(&["extract-patches", "--layer", "high"]);
        self.fork.ok(&["layer", "rename", "low", "lowest"]);
        self.reopen();
        self.browser
            .expect(READ, json!(["lowest/a.rs", "lowest/b.rs"]));
        self.browser.click("$('.file input')");
        self.reopen();
        self.browser.expect(READ, json!(["lowest/b.rs"]));
        self.fork
            .ok(&["layer", "squash", "high", "--into", "lowest"]);
        self.reopen();
        self.browser.expect(READ, json!([]));
    }

    pub fn the_list_has_folders_and_can_hide_what_is_read(&mut self) {
        for name in ["src/main/net/a.rs", "src/main/net/b.rs", "src/main/z.rs"] {
            self.fork.write(&format!("high/{name}"), "new();\n");
        }
        self.start();
        let page = &mut self.browser;
        let groups =
            "$$('.index summary').filter(row => row.offsetParent).map(row => row.textContent)";
        page.expect(groups, json!(["low 3", "high 5", "src/main 3", "net 2"]));
        page.click("$('.folder a')");
        page.press("v");
        page.expect(
            groups,
            json!(["low 3", "high 1/5", "src/main 1/3", "net 1/2"]),
        );
        page.click("$('#hide-read')");
        page.press("v");
        page.expect(
            &format!("[{groups}, {CURRENT}]"),
            json!([["low 3", "high 2/5", "src/main 2/3"], "z.rs"]),
        );
        page.expect(&format!("{SHOWN_FILES}.length"), 6);
        // A link to a hidden file still leads there.
        self.open("#high/src/main/net/a.rs:1");
        self.browser
            .expect("$('.code.target').offsetHeight > 0", true);
        self.browser.press("h");
        self.browser.expect(&format!("{SHOWN_FILES}.length"), 8);
    }
}
