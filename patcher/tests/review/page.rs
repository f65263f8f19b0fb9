//! The page as a reviewer uses it, in Chromium and Firefox. Run with `cargo test --test review -- --ignored`.

use serde_json::json;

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

    fn source_stays_text(&mut self) {
        let page = &mut self.browser;
        page.expect(
            "[document.scripts.length, document.images.length]",
            json!([1, 0]),
        );
        page.expect("document.title.startsWith('Review of HEAD')", true);
        page.expect("$$('.file')[3].querySelector('.code').textContent", HOSTILE);
        page.expect("$$('q').at(-1).textContent", format!("{HOSTILE}\u{202e}"));
        page.expect("$('.code .odd').dataset.code", "U+202E");
        page.expect(
            "['.v.w', '.c', '.k', '.s'].map(kind => $('.add ' + kind).textContent.trim())",
            json!(["7", "// Tag: why", "let", "\"2\""]),
        );
        page.expect(
            "[$('header p').textContent.slice(0, 7), $$('.index a').length]",
            json!(["5 files", 5]),
        );
        page.expect("$$('.file').at(-1).querySelector('.layer').textContent + $$('.also a').at(-1).textContent", "highlow");
    }

    fn keys_and_the_address_follow_the_screen(&mut self) {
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

    fn a_reading_is_kept_until_the_file_changes(&mut self) {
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

    fn a_bar_gives_context_and_a_number_a_link_that_lasts(&mut self) {
        let page = &mut self.browser;
        page.expect("$('.row').dataset.line", "47");
        page.click("$('.bar')");
        page.expect("$('.row').dataset.line", "35");
        page.click("$('.right[data-key=\"40\"]')");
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

    fn a_selection_is_one_sides_code(&mut self) {
        let copied = "(data => (document.dispatchEvent(Object.defineProperty(new Event('copy'), 'clipboardData', { value: data })), data.text))\
                      ({ setData(_, text) { this.text = text } })";
        let cell = |line, side| format!("$('[data-line=\"{line}\"] .code.{side}')");
        for (side, expected) in [
            (
                "right",
                "n49();\nn50(7); // Tag: why\n\n\tlet two = \"2\";\nn52();",
            ),
            ("left", "n49();\nn50();\nn51();\nn52();"),
        ] {
            self.browser.read("getSelection().removeAllRanges()");
            self.browser
                .drag(&cell(49, side), &cell(53, side), [0.02, 0.9]);
            self.browser.expect(copied, expected);
            self.browser
                .expect("String(getSelection()).match(/n50/g).length", 1);
        }
    }

    fn the_filter_knows_layers_and_old_paths(&mut self) {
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

    fn a_wrapped_line_keeps_its_indent(&mut self) {
        let lefts = "(cell => { const range = new Range(); range.setStartAfter(cell.firstChild); range.setEnd(cell, cell.childNodes.length); \
                     return [...range.getClientRects()] })($('[data-line=\"121\"] .code.add'))";
        let check = format!(
            "(boxes => boxes.at(-1).top > boxes[0].top && boxes.every(box => box.left >= boxes[0].left - 1))({lefts})"
        );
        self.browser.expect(&check, true);
        self.browser.expect(&format!("{lefts}[0].left - $('[data-line=\"121\"] .code.add').getBoundingClientRect().left > 100"), true);
    }

    fn every_colour_is_legible_on_every_ground(&mut self) {
        let worst = "(() => {
            const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(part => part / 255)
                .map(part => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
                .reduce((sum, part, nth) => sum + part * [0.2126, 0.7152, 0.0722][nth], 0.05);
            const grounds = ['.file', '.code.add', '.code.del', '.add .w'].map($).map(node => getComputedStyle(node).backgroundColor);
            const probe = $('.code.del').appendChild(Object.assign(document.createElement('span'), { className: 'w' }));
            grounds.push(getComputedStyle(probe).backgroundColor);
            const inks = ['.code', '.number', '.c', '.s', '.v', '.k', '.f', '.t'].map($).map(node => getComputedStyle(node).color);
            return Math.min(...inks.flatMap(ink => grounds.map(ground => [ink, ground].map(light)).map(pair => Math.max(...pair) / Math.min(...pair))));
        })()";
        for _ in 0..2 {
            let contrast = self.browser.read(worst).as_f64().unwrap();
            assert!(contrast >= 4.5, "{contrast}");
            self.browser.press("t");
        }
    }

    fn a_phone_gets_one_column_and_a_way_to_the_list(&mut self) {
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

    fn a_large_review_draws_little_and_searches_all(&mut self) {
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
            json!(["f998_10();", "2 of 11", "many/f998.rs"]),
        );
        page.expect("$$('.row').length < 1000 && $$('.hit').length == 11", true);
        page.press("Escape k k n");
        page.expect(CURRENT, "many/f997.rs");
    }
}

fn read_in(launch: fn(&std::path::Path) -> Browser) {
    let fork = Reading::fork();
    let profile = fork.beside("profile");
    let mut reading = Reading {
        browser: launch(&profile.root),
        fork,
        pages: 0,
    };
    reading.browser.resize(1400);
    let steps = [
        Reading::source_stays_text,
        Reading::keys_and_the_address_follow_the_screen,
        Reading::a_bar_gives_context_and_a_number_a_link_that_lasts,
        Reading::a_selection_is_one_sides_code,
        Reading::the_filter_knows_layers_and_old_paths,
        Reading::a_wrapped_line_keeps_its_indent,
        Reading::every_colour_is_legible_on_every_ground,
        Reading::a_phone_gets_one_column_and_a_way_to_the_list,
        Reading::a_reading_is_kept_until_the_file_changes,
        Reading::a_large_review_draws_little_and_searches_all,
    ];
    for step in steps {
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
