//! Getting around: keys, links, the filter and the search.

use serde_json::json;

use super::{CURRENT, FOLDED, HOSTILE_NAME, Reading, SHOWN_FILES, number};
use crate::common::numbered;

impl Reading {
    pub fn keys_and_the_address_follow_the_screen(&mut self) {
        let page = &mut self.browser;
        page.press("Tab");
        page.expect("document.activeElement.textContent", "Skip to the changes");
        page.press("j j j j k");
        page.expect(
            &format!("[{CURRENT}, location.hash]"),
            json!(["moved.rs", "#low/moved.rs"]),
        );
        page.press("k k n n n p");
        page.expect("document.activeElement.dataset.line", "121");

        page.click("$$('.index a')[0]");
        page.read("scrollBy(0, $$('.file')[1].getBoundingClientRect().top + 300)");
        page.expect(
            &format!("[{CURRENT}, location.hash]"),
            json!(["b.rs", "#low/b.rs"]),
        );
        page.press("x");
        page.expect(FOLDED, json!(["low/b.rs"]));
        page.press("x");

        page.click("$$('.index a')[0]");
        page.read("window.before = scrollY");
        page.press("Space");
        page.expect(
            &format!("[scrollY > window.before, {FOLDED}]"),
            json!([true, []]),
        );
        page.expect(CURRENT, "b.rs");
        page.click("$$('.index a')[3]");
        page.expect(CURRENT, HOSTILE_NAME);
        page.reload();
        page.expect(CURRENT, HOSTILE_NAME);
        page.read("history.back()");
        page.expect(CURRENT, "b.rs");
    }

    pub fn a_bar_gives_context_and_a_number_a_link_that_lasts(&mut self) {
        let page = &mut self.browser;
        page.expect("$('.row').dataset.line", "47");
        let top = format!("Math.round({}.getBoundingClientRect().top)", number("47"));
        let before = page.read(&top);
        page.click("$('.bar')");
        page.expect(
            &format!("[$('.row').dataset.line, {top}]"),
            json!(["27", before]),
        );
        page.read("scrollTo(0, 0)");
        page.click(&number("40"));
        page.expect("location.hash", "#low/a.rs:40");
        self.fork.write("low/0-first.rs", "first();\n".repeat(80));
        self.write_page();
        self.fork.remove("low/0-first.rs");
        self.open("#low/a.rs:40");
        let is_in_sight =
            "(top => top > 50 && top < innerHeight)($('.code.target').getBoundingClientRect().top)";
        self.browser.expect(
            &format!("[$('.code.target').textContent, {is_in_sight}]"),
            json!(["n40();", true]),
        );
    }

    pub fn the_filter_knows_layers_and_old_paths(&mut self) {
        let page = &mut self.browser;
        page.press("/ o r i g i n");
        page.expect(
            &format!("[{SHOWN_FILES}, $('#matches').textContent]"),
            json!([["low/moved.rs"], "1 of 5"]),
        );
        page.press("Escape / h i g h Space a . r Enter");
        page.expect(
            &format!("[{SHOWN_FILES}, location.hash]"),
            json!([["high/a.rs"], "#high/a.rs"]),
        );
        page.press("/ z z");
        page.expect("$('#no-match').hidden", false);
    }

    pub fn a_phone_gets_one_column_and_a_way_to_the_list(&mut self) {
        let page = &mut self.browser;
        page.resize(390);
        page.expect(
            "[$$('.split').length, document.documentElement.scrollWidth <= innerWidth]",
            json!([0, true]),
        );
        page.expect("$('.code').offsetWidth > innerWidth * 0.8", true);
        page.read("scrollBy(0, 1500)");
        page.click("$('#menu')");
        page.click("$$('.index a')[2]");
        page.expect(
            "[location.hash, $('nav').offsetHeight]",
            json!(["#low/moved.rs", 0]),
        );
        page.resize(1400);
    }

    pub fn a_large_review_draws_little_and_searches_all(&mut self) {
        for file in 0..1000 {
            self.fork.write(
                &format!("high/many/f{file:03}.rs"),
                numbered(20).replace('n', &format!("f{file}_")),
            );
        }
        self.start();
        let page = &mut self.browser;
        page.press("^f f 9 9 8 _ 1");
        page.expect("$('#hits').textContent", "11 lines");
        page.press("Enter Enter");
        page.expect(
            &format!("[$('.code.target').textContent, $('#hits').textContent, {CURRENT}]"),
            json!(["f998_10();", "2 of 11", "f998.rs"]),
        );
        page.expect("$$('.row').length < 1000 && $$('.hit').length == 11", true);
        page.press("Escape k k n");
        page.expect(CURRENT, "f997.rs");

        // What is folded or filtered out must not stay drawn, or every search would draw it again.
        let unseen_rows = "$$('.row').filter(row => !row.offsetParent).length";
        self.open("#high/many/f000.rs");
        let page = &mut self.browser;
        page.press(&["v"; 30].join(" "));
        page.expect(
            &format!("[$('#progress span').textContent.slice(0, 3), {unseen_rows}]"),
            json!(["30 ", 0]),
        );
        page.press("/ f 5 0 0");
        page.expect(
            &format!("[$$('.row').length, {unseen_rows}]"),
            json!([20, 0]),
        );
    }

    pub fn a_search_counts_what_is_folded_or_filtered_out(&mut self) {
        let page = &mut self.browser;
        let said = "['#hits', '#folded-hits', '#filtered-hits'].map(id => $(id).textContent)";
        page.press("s b 5 (");
        page.expect(said, json!(["1 line", "1 match is in folded context.", ""]));
        page.press("Enter");
        page.expect(
            &format!("[$('.code.target').textContent, {said}]"),
            json!(["b5();", ["1 of 1", "", ""]]),
        );
        page.press("Escape / h i g h");
        page.expect(
            said,
            json!(["0 lines", "", "Show 1 more in filtered-out files"]),
        );
        page.click("$('#filtered-hits')");
        page.expect(said, json!(["1 of 1", "", ""]));
    }

    pub fn a_range_of_lines_has_a_link(&mut self) {
        let selected =
            "[location.hash, $$('.code.target:not(.left)').map(cell => cell.textContent)]";
        let page = &mut self.browser;
        page.click(&number("49"));
        page.shift_click(&number("47"));
        let expected = json!(["#low/a.rs:47-49", ["n47();", "n48();", "n49();"]]);
        page.expect(selected, expected.clone());
        page.drag(&number("53"), &number("54"), [0.5, 0.5]);
        page.expect(selected, json!(["#low/a.rs:53-54", ["n52();", "n53();"]]));
        self.open("#low/a.rs:47-49");
        self.browser.expect(selected, expected);
        // A range that starts or ends in folded context is shown whole.
        self.open("#low/a.rs:5-49");
        self.browser.expect("$$('.code.target.right').length", 45);
    }

    pub fn a_link_to_what_is_gone_says_so(&mut self) {
        let notice = "$('#notice').hidden ? '' : $('#notice span').textContent";
        for (hash, said) in [
            (
                "#low/gone.rs:5",
                "low/gone.rs:5, which is not in this review",
            ),
            ("#old/b.rs:10-12", "See instead: low/b.rs"),
            ("#low/%", "which is not in this review"),
            (
                "#low/b.rs:999",
                "lines of this file that are not in this review",
            ),
        ] {
            self.open(hash);
            self.browser
                .expect(&format!("({notice}).includes('{said}')"), true);
        }
        self.browser.expect(CURRENT, "b.rs");
        self.browser.press("j");
        self.browser.expect(notice, "");
    }
}
