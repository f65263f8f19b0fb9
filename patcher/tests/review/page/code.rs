//! How the code is shown.

use serde_json::json;

use super::Reading;
use crate::HOSTILE;
use crate::common::numbered;

impl Reading {
    pub fn source_stays_text(&mut self) {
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

    pub fn a_selection_is_one_sides_code(&mut self) {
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

    pub fn a_wrapped_line_keeps_its_indent(&mut self) {
        let lefts = "(cell => { const range = new Range(); range.setStartAfter(cell.firstChild); range.setEnd(cell, cell.childNodes.length); \
                     return [...range.getClientRects()] })($('[data-line=\"121\"] .code.add'))";
        let check = format!(
            "(boxes => boxes.at(-1).top > boxes[0].top && boxes.every(box => box.left >= boxes[0].left - 1))({lefts})"
        );
        self.browser.expect(&check, true);
        self.browser.expect(&format!("{lefts}[0].left - $('[data-line=\"121\"] .code.add').getBoundingClientRect().left > 80"), true);
    }

    pub fn every_colour_is_legible_on_every_ground(&mut self) {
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

    pub fn deep_code_has_room_and_keeps_its_shape(&mut self) {
        let line = |depth| format!("{}{}\n", " ".repeat(depth), "word ".repeat(30));
        self.fork
            .write("baseline/deep.rs", [40, 44, 48, 64].map(line).concat());
        self.fork.ok(&["lock"]);
        self.fork.git(&["add", "baseline", "patcher.lock"]);
        self.fork.git(&["commit", "-qm", "deep"]);
        self.fork.ok(&["bootstrap"]);
        self.fork
            .edit("fork/deep.rs", &line(64), &line(64).replace("word", "text"));
        self.fork.ok(&["extract-patches", "--layer", "low"]);
        self.start();
        let cells = "$$('[data-key=\"low/deep.rs\"] .code:not(.left)').map(cell => { \
                     const style = getComputedStyle(cell), inset = parseFloat(style.paddingLeft); \
                     return { inset, characters: (cell.clientWidth - inset - parseFloat(style.paddingRight)) / 7.3 } })";
        for (width, least, rows) in [(1280, 38, 4), (390, 28, 5)] {
            self.browser.resize(width);
            self.browser.expect(
                &format!("{cells}.map((cell, nth, all) => cell.characters >= {least} && (!nth || nth > 3 || cell.inset > all[nth - 1].inset + 7))"),
                vec![true; rows],
            );
        }
        self.browser.resize(1400);
    }

    pub fn white_space_can_be_ignored(&mut self) {
        self.fork.edit(
            "fork/a.rs",
            "n10();\nn11();\n",
            "if on {\n    n10();\n    n11( );\n}\n",
        );
        self.fork.edit("fork/a.rs", "n30();", "  n30();");
        self.fork.ok(&["extract-patches", "--layer", "low"]);
        self.start();
        let page = &mut self.browser;
        let changed = "$$('.code:is(.add, .del)').map(cell => cell.textContent).slice(0, 3)";
        page.expect(changed, json!(["if on {", "n10();", "    n10();"]));
        page.click("$('#white-space')");
        page.expect(changed, json!(["if on {", "}", "n50();"]));
        page.expect(
            "[$('.bar small').textContent, $$('.file')[0].textContent.includes('n30')]",
            json!(["only white space changed", false]),
        );
        page.press("u");
        page.expect(
            "$$('.code').map(cell => cell.textContent).slice(3, 7)",
            json!(["if on {", "    n10();", "    n11( );", "}"]),
        );
        // A search still leads into a hunk that is skipped.
        page.press("u s n 3 0 ( Enter Escape");
        page.expect("$('.code.target').textContent", "n30();");
        page.press("w");
        page.expect(changed, json!(["if on {", "n10();", "    n10();"]));
    }

    pub fn a_file_without_lines_says_why(&mut self) {
        self.fork.remove("fork/b.rs");
        self.fork.write("fork/logo.png", "\0new");
        self.fork.write("fork/empty.rs", "");
        self.fork.ok(&["extract-patches", "--layer", "low"]);
        self.start();
        self.browser.expect(
            "$$('.why').map(why => why.textContent)",
            json!([
                "This file, which had 200 lines, is deleted. The review does not show its text.",
                "This new file is empty.",
                "This binary file is new. The review cannot show its content.",
                "The layer moves this file, and changes none of its lines."
            ]),
        );
    }

    pub fn the_header_leads_to_an_updates_losses(&mut self) {
        let with = |first: &str, second: &str| {
            numbered(200)
                .replace("n100();", first)
                .replace("n150();", second)
        };
        self.fork.write("fork/a.rs", numbered(200));
        self.fork.ok(&["extract-patches"]);
        let update = |reading: &Self, game: String, fork: String| {
            reading.fork.remove("low/a.rs.patch");
            reading.fork.write("baseline/a.rs", game);
            reading.fork.ok(&["lock"]);
            reading.fork.ok(&["bootstrap"]);
            reading.fork.write("fork/a.rs", fork);
            reading.fork.ok(&["extract-patches", "--layer", "low"]);
        };
        let ours = with(
            "log(player, packet);\nsend(player, packet, 1);",
            "kick(player, quiet);",
        );
        update(
            self,
            with("send(player, packet);", "kick(player);"),
            ours.clone(),
        );
        self.fork.commit("before");
        update(self, with("send(player, checked(packet));", ""), ours);
        self.start();

        let page = &mut self.browser;
        page.expect(
            "$$('.losses a').map(link => link.textContent)",
            json!(["a.rs:100", "a.rs:150"]),
        );
        page.expect(
            "$$('.gone').map(word => word.textContent)",
            json!(["checked"]),
        );
        page.expect(
            "$$('.code.lost').map(cell => [cell.textContent, getComputedStyle(cell, '::after').content])",
            json!([["send(player, checked(packet));", "\"lost\""], ["kick(player);", "\"still in the fork\""]]),
        );
        page.expect(
            "$$('.before .add:has(.w)').map(cell => cell.textContent)[0]",
            "send(player, packet, 1);",
        );
        page.click("$('.file input')");
        page.click("$$('.losses a')[1]");
        page.expect(
            "(top => top > 50 && top < 150)($$('.place')[1].getBoundingClientRect().top)",
            true,
        );
    }
}
