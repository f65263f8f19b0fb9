//! Chromium through its debugging pipe and Firefox through Marionette, behind the actions of a reader.
//! It needs a Unix shell, to hand Chromium that pipe.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

enum Wire {
    Chromium {
        answers: BufReader<ChildStdout>,
        session: Option<Value>,
    },
    Firefox(BufReader<TcpStream>),
}

pub struct Browser {
    process: Child,
    wire: Wire,
    calls: u64,
}

fn program(names: &[&str]) -> PathBuf {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let mut places = std::env::split_paths(&folders)
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    places
        .find(|path| path.is_file())
        .unwrap_or_else(|| panic!("this test needs {} on PATH", names[0]))
}

impl Browser {
    pub fn chromium(profile: &Path) -> Self {
        // The pipe is descriptors 3 and 4, which only a shell can hand over without unsafe code.
        let mut process = Command::new("sh")
            .args([
                "-c",
                "exec \"$@\" 3<&0 4>&1 </dev/null >/dev/null 2>&1",
                "sh",
            ])
            .arg(program(&["chromium", "chromium-browser", "google-chrome"]))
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
                "--disable-smooth-scrolling",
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
            wire: Wire::Chromium {
                answers,
                session: None,
            },
            calls: 0,
        };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attached = browser.call(
            "Target.attachToTarget",
            json!({ "targetId": target["targetId"], "flatten": true }),
        );
        if let Wire::Chromium { session, .. } = &mut browser.wire {
            *session = Some(attached["sessionId"].clone());
        }
        browser.call(
            "Emulation.setFocusEmulationEnabled",
            json!({ "enabled": true }),
        );
        browser.call("Page.enable", json!({}));
        browser
    }

    pub fn firefox(profile: &Path) -> Self {
        let settings = [
            ("marionette.port", "0"),
            ("browser.dom.window.dump.enabled", "true"),
            ("general.smoothScroll", "false"),
            ("network.dns.disabled", "true"),
        ];
        let settings = settings.map(|(name, value)| format!("user_pref(\"{name}\", {value});\n"));
        std::fs::write(profile.join("user.js"), settings.concat()).unwrap();
        let mut process = Command::new(program(&["firefox-esr", "firefox"]))
            .args(["--headless", "--marionette", "--no-remote", "--profile"])
            .arg(profile)
            .env("HOME", profile)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let port = log.find_map(|line| {
            line.split_once("Listening on port ")?
                .1
                .trim()
                .parse::<u16>()
                .ok()
        });
        std::thread::spawn(move || log.count());
        let stream = TcpStream::connect(("127.0.0.1", port.expect("firefox ended"))).unwrap();
        let mut browser = Self {
            process,
            wire: Wire::Firefox(BufReader::new(stream)),
            calls: 0,
        };
        browser.call("WebDriver:NewSession", json!({}));
        browser
    }

    fn is_firefox(&self) -> bool {
        matches!(self.wire, Wire::Firefox(_))
    }

    fn receive(&mut self) -> Value {
        let mut bytes = Vec::new();
        match &mut self.wire {
            Wire::Chromium { answers, .. } => {
                answers.read_until(0, &mut bytes).unwrap();
                bytes.pop();
            }
            Wire::Firefox(stream) => {
                stream.read_until(b':', &mut bytes).unwrap();
                bytes = vec![
                    0;
                    str::from_utf8(&bytes)
                        .unwrap()
                        .trim_end_matches(':')
                        .parse()
                        .unwrap()
                ];
                stream.read_exact(&mut bytes).unwrap();
            }
        }
        serde_json::from_slice(&bytes).expect("the browser ended")
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        match &mut self.wire {
            Wire::Chromium { session, .. } => {
                let mut message =
                    json!({ "id": self.calls, "method": method, "params": parameters });
                if let Some(session) = session {
                    message["sessionId"] = session.clone();
                }
                write!(self.process.stdin.as_ref().unwrap(), "{message}\0").unwrap();
            }
            Wire::Firefox(stream) => {
                let message = json!([0, self.calls, method, parameters]).to_string();
                stream
                    .get_mut()
                    .write_all(format!("{}:{message}", message.len()).as_bytes())
                    .unwrap();
            }
        }
        loop {
            let answer = self.receive();
            let (id, error, result) = match answer.as_array() {
                Some(parts) => (&parts[1], &parts[2], &parts[3]),
                None => (&answer["id"], &answer["error"], &answer["result"]),
            };
            if *id == self.calls {
                assert!(
                    error.is_null() && result["exceptionDetails"].is_null(),
                    "{answer}"
                );
                return result.clone();
            }
        }
    }

    /// Loads the page anew, even where only the hash differs.
    pub fn open(&mut self, address: &str) {
        for url in ["about:blank", address] {
            self.load(
                ["Page.navigate", "WebDriver:Navigate"],
                json!({ "url": url }),
            );
        }
    }

    pub fn reload(&mut self) {
        self.load(["Page.reload", "WebDriver:Refresh"], json!({}));
    }

    fn load(&mut self, [of_chromium, of_firefox]: [&str; 2], parameters: Value) {
        if self.is_firefox() {
            self.call(of_firefox, parameters);
        } else {
            self.call(of_chromium, parameters);
            while self.receive()["method"] != "Page.loadEventFired" {}
        }
    }

    /// Firefox keeps its window at least 500 pixels wide.
    pub fn resize(&mut self, width: u32) {
        if self.is_firefox() {
            self.call(
                "WebDriver:SetWindowRect",
                json!({ "width": width, "height": 900 }),
            );
        } else {
            let metrics =
                json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
            self.call("Emulation.setDeviceMetricsOverride", metrics);
        }
    }

    /// `$` and `$$` in `expression` find elements.
    pub fn read(&mut self, expression: &str) -> Value {
        let code = format!(
            "(async ($, $$) => ({expression}))(s => document.querySelector(s), s => [...document.querySelectorAll(s)])"
        );
        if self.is_firefox() {
            self.call(
                "WebDriver:ExecuteScript",
                json!({ "script": format!("return {code}"), "args": [] }),
            )["value"]
                .take()
        } else {
            let parameters =
                json!({ "expression": code, "returnByValue": true, "awaitPromise": true });
            self.call("Runtime.evaluate", parameters)["result"]["value"].take()
        }
    }

    /// Waits, a frame at a time, for what follows a scroll or a step through the history.
    #[track_caller]
    pub fn expect(&mut self, expression: &str, expected: impl Into<Value>) {
        let (expected, next) = (
            expected.into(),
            format!("(await new Promise(requestAnimationFrame), {expression})"),
        );
        if !(0..300).any(|_| self.read(&next) == expected) {
            assert_eq!(self.read(expression), expected, "{expression}");
        }
    }

    fn act(&mut self, source: Value) {
        self.call("WebDriver:PerformActions", json!({ "actions": [source] }));
    }

    /// `keys` are separated by spaces; `^f` is with Control.
    pub fn press(&mut self, keys: &str) {
        for key in keys.split(' ') {
            let (key, has_control) = key
                .strip_prefix('^')
                .map_or((key, false), |key| (key, true));
            let (key, text, code, of_webdriver) = match key {
                "Enter" => (key, "\r", 13, "\u{e006}"),
                "Tab" => (key, "", 9, "\u{e004}"),
                "Escape" => (key, "", 27, "\u{e00c}"),
                "Space" => (" ", " ", 32, " "),
                _ => (key, if has_control { "" } else { key }, 0, key),
            };
            if self.is_firefox() {
                let held: Vec<_> = has_control
                    .then_some("\u{e009}")
                    .into_iter()
                    .chain([of_webdriver])
                    .collect();
                let actions = ["keyDown", "keyUp"].iter().flat_map(|kind| {
                    held.iter()
                        .map(move |key| json!({ "type": kind, "value": key }))
                });
                self.act(
                    json!({ "type": "key", "id": "keys", "actions": actions.collect::<Vec<_>>() }),
                );
                continue;
            }
            for kind in ["keyDown", "keyUp"] {
                let modifiers = if has_control { 2 } else { 0 };
                let event = json!({ "type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code, "modifiers": modifiers });
                self.call("Input.dispatchKeyEvent", event);
            }
        }
    }

    pub fn click(&mut self, element: &str) {
        self.drag(element, element, [0.5, 0.5]);
    }

    pub fn shift_click(&mut self, element: &str) {
        const SHIFT: &str = "\u{e008}";
        let key = |kind| json!({ "type": "key", "id": "keys", "actions": [{ "type": kind, "value": SHIFT }] });
        if self.is_firefox() {
            self.act(key("keyDown"));
        }
        self.use_mouse(element, element, [0.5, 0.5], true);
        if self.is_firefox() {
            self.act(key("keyUp"));
        }
    }

    /// From the element that one expression gives to another's, each at a fraction of its width.
    pub fn drag(&mut self, from: &str, to: &str, fractions: [f64; 2]) {
        self.use_mouse(from, to, fractions, false);
    }

    fn use_mouse(&mut self, from: &str, to: &str, fractions: [f64; 2], has_shift: bool) {
        let [from, to] = [(from, fractions[0]), (to, fractions[1])].map(|(element, fraction)| {
            let point = format!("(box => [box.left + box.width * {fraction}, box.top + box.height / 2].map(Math.round))");
            self.read(&format!("{point}({element}.getBoundingClientRect())"))
        });
        let steps = [
            ("pointerMove", "mouseMoved", &from),
            ("pointerDown", "mousePressed", &from),
            ("pointerMove", "mouseMoved", &to),
            ("pointerUp", "mouseReleased", &to),
        ];
        if self.is_firefox() {
            let actions = steps
                .map(|(kind, _, at)| json!({ "type": kind, "x": at[0], "y": at[1], "button": 0 }));
            return self.act(json!({ "type": "pointer", "id": "mouse", "actions": actions }));
        }
        for (nth, (_, kind, at)) in steps.into_iter().enumerate() {
            let button = if nth == 0 { "none" } else { "left" };
            self.call(
                "Input.dispatchMouseEvent",
                json!({ "type": kind, "x": at[0], "y": at[1], "button": button, "clickCount": 1, "modifiers": if has_shift { 8 } else { 0 } }),
            );
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Chromium ends, with its helpers, when the pipe closes.
        drop(self.process.stdin.take());
        if self.is_firefox() {
            let _ = self.process.kill();
        }
        let _ = self.process.wait();
    }
}
