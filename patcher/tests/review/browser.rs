//! The page in Chromium, driven through its debugging pipe. Run with `cargo test --test review -- --ignored`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::{HOSTILE, change, two_layers};

struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
}

impl Browser {
    fn open(page: &Path, profile: &Path) -> Self {
        let folders = std::env::var_os("PATH").unwrap_or_default();
        let mut places = std::env::split_paths(&folders).flat_map(|folder| {
            ["chromium", "chromium-browser", "google-chrome"].map(|name| folder.join(name))
        });
        let chromium = places
            .find(|path| path.is_file())
            .expect("this test needs chromium on PATH");
        // The pipe is descriptors 3 and 4, which only a shell can hand over without unsafe code.
        let mut process = Command::new("sh")
            .args([
                "-c",
                "exec \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1",
                "sh",
            ])
            .arg(chromium)
            .args([
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--remote-debugging-pipe",
            ])
            .args([
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
            ])
            .args([
                "--window-size=1400,900",
                &format!("--user-data-dir={}", profile.display()),
            ])
            .args(
                rustix::process::geteuid()
                    .is_root()
                    .then_some("--no-sandbox"),
            )
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Self {
            process,
            answers,
            session: None,
            calls: 0,
        };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = browser.call(
            "Target.attachToTarget",
            json!({ "targetId": target["targetId"], "flatten": true }),
        );
        browser.session = Some(attached["sessionId"].clone());
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({ "enabled": true }),
        );
        browser.call(
            "Page.navigate",
            json!({ "url": format!("file://{}", page.display()) }),
        );
        browser.read(
            "new Promise(done => document.readyState == 'complete' ? done() : addEventListener('load', () => done()))",
        );
        browser
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": parameters });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{message}\0").unwrap();
        let answers = (&mut self.answers)
            .split(0)
            .map(|bytes| serde_json::from_slice::<Value>(&bytes.unwrap()).unwrap());
        let answer = { answers }
            .find(|answer| answer["id"] == self.calls)
            .expect("chromium ended");
        assert!(
            answer["error"].is_null() && answer["result"]["exceptionDetails"].is_null(),
            "{answer}"
        );
        answer["result"].clone()
    }

    fn read(&mut self, expression: &str) -> Value {
        let parameters =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.call("Runtime.evaluate", parameters)["result"]["value"].clone()
    }

    /// `keys` are separated by spaces.
    fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (text, code) = match key {
                "Enter" => ("\r", 13),
                "Tab" => ("", 9),
                _ => (key, 0),
            };
            for kind in ["keyDown", "keyUp"] {
                self.call(
                    "Input.dispatchKeyEvent",
                    json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code }),
                );
            }
        }
    }

    fn focused_file(&mut self) -> Value {
        self.read("document.activeElement.closest('.file').querySelector('.name').textContent")
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends, with its helpers, when the pipe closes.
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}

#[test]
#[ignore = "needs chromium"]
fn the_page_obeys_the_keyboard_and_keeps_source_as_text() {
    let fork = two_layers();
    let hostile_name = "\"><img src=x>.html";
    change(&fork, "low", "n1();", "first();");
    change(&fork, "low", "n30();", &format!("n30(); // Tag: {HOSTILE}"));
    fork.write(&format!("high/{hostile_name}"), format!("{HOSTILE}\n"));
    fork.write("high/zebra.rs", "stripes();\n");
    fork.ok(&["review", "HEAD", "--html", "page.html"]);
    let mut browser = Browser::open(&fork.path("page.html"), &fork.beside("profile").root);

    assert_eq!(
        browser.read("[document.scripts.length, document.images.length]"),
        json!([1, 0])
    );
    assert!(
        browser
            .read("document.title")
            .as_str()
            .unwrap()
            .starts_with("Review of HEAD")
    );
    assert_eq!(
        browser.read("document.querySelector('#f2-1 td.add').textContent"),
        HOSTILE
    );
    assert_eq!(
        browser.read("document.querySelector('q').textContent"),
        HOSTILE
    );

    browser.press("Tab");
    assert_eq!(
        browser.read("document.activeElement.textContent"),
        "Skip to the changes"
    );
    browser.press("j");
    assert_eq!(browser.focused_file(), "a.rs");
    browser.press("j j k");
    assert_eq!(browser.focused_file(), hostile_name);
    assert_eq!(
        browser.read("document.querySelector('[aria-current]').textContent"),
        hostile_name
    );
    browser.press("k n n n p");
    assert!(
        browser
            .read("document.activeElement.textContent")
            .as_str()
            .unwrap()
            .starts_with("line 27")
    );
    browser.press("x");
    assert_eq!(browser.read("document.querySelector('#f1-1').open"), false);

    let background = "getComputedStyle(document.body).backgroundColor";
    let first = browser.read(background);
    browser.press("t");
    assert_ne!(browser.read(background), first);

    browser.press("/ z e b Enter");
    assert_eq!(
        browser.read("document.querySelectorAll('.file:not([hidden])').length"),
        1
    );
    assert_eq!(browser.focused_file(), "zebra.rs");
}
