//! Stands in for the builds, servers and decompilers that a fork's settings name, on any system.
//!
//! The test program itself plays them, when it is started with `--act`. A script has steps, which `;`
//! and line ends separate. A condition that does not hold skips the rest of its line:
//!
//! ```text
//! has a.rs five; say a.rs:5: warning: odd
//! lacks extra.rs; exit 1
//! ```
//!
//! `$NAME` is a variable of the environment. `$SCRATCH` is the folder that holds the test's forks.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio, exit};
use std::{env, fs, io, net, thread};

/// The words of a command that plays `script`.
pub fn act_words(script: &str) -> [String; 3] {
    let this = env::current_exe().unwrap().to_str().unwrap().to_owned();
    [this, "--act".to_owned(), script.to_owned()]
}

/// The same as a value for the settings.
pub fn act(script: &str) -> String {
    serde_json::to_string(&act_words(script)).unwrap()
}

/// The same as a filter for git's config, which git's own shell reads on every system.
pub fn act_for_git(script: &str) -> String {
    act_words(script)
        .map(|word| format!("'{}'", word.replace('\\', "/")))
        .join(" ")
}

/// A value for the settings: a command that plays the script in `file`.
pub fn act_file(file: &str) -> String {
    act(file).replace("--act", "--act-file")
}

#[ctor::ctor(unsafe)]
fn play_if_asked() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let script = match &arguments[..] {
        [flag, script, ..] if flag == "--act" => script.clone(),
        [flag, file, ..] if flag == "--act-file" => fs::read_to_string(file).unwrap(),
        // A copy of the test program stands in for `cargo run`.
        [run, flag, ..] if run == "run" && flag == "--manifest-path" => {
            let passed_on = arguments.iter().skip_while(|word| *word != "--").skip(1);
            println!(
                "{}",
                passed_on
                    .map(|word| format!("[{word}]"))
                    .collect::<String>()
            );
            exit(7)
        }
        _ => return,
    };
    let mut actor = Actor::default();
    for line in script.lines() {
        let _ = line.split(';').all(|step| actor.step(step.trim()));
    }
    exit(0);
}

#[derive(Default)]
struct Actor {
    variables: HashMap<&'static str, String>,
}

impl Actor {
    fn expand(&self, word: &str) -> String {
        let mut pieces = word.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_uppercase() && c != '_');
            let (name, rest) = piece.split_at(end.unwrap_or(piece.len()));
            let own = self.variables.get(name).cloned();
            text += &(own.or(env::var(name).ok()).unwrap_or_default() + rest);
        }
        text
    }

    /// Returns whether the rest of the line is to be played.
    fn step(&mut self, step: &str) -> bool {
        let raw: Vec<&str> = step.split_whitespace().collect();
        let words: Vec<String> = raw.iter().map(|word| self.expand(word)).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let has = |file: &str, text: &[&str]| match fs::read(file) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).contains(&text.join(" ")),
            Err(_) => Path::new(file).is_dir(),
        };
        let modified = |file: &str| fs::metadata(file).and_then(|found| found.modified()).ok();
        match words[..] {
            [] => {}
            ["has", file, ref text @ ..] => return has(file, text),
            ["lacks", file, ref text @ ..] => return !has(file, text),
            ["differs", one, other] => return fs::read(one).ok() != fs::read(other).ok(),
            ["newer", one, other] => return modified(one) > modified(other),
            // Sets `$N` to the number of the first line that has the text.
            ["find", file, text] => {
                let lines = fs::read_to_string(file).unwrap();
                let Some(index) = lines.lines().position(|line| line.contains(text)) else {
                    return false;
                };
                self.variables.insert("N", (index + 1).to_string());
            }
            ["say", ref text @ ..] => println!("{}", text.join(" ")),
            ["say-in-latin1", ref text @ ..] => {
                let line = text.join(" ") + "\n";
                io::stdout()
                    .write_all(&encoding_rs::WINDOWS_1252.encode(&line).0)
                    .unwrap();
            }
            ["prompt", text] => eprint!("{text}"),
            ["show", file] => io::stdout().write_all(&fs::read(file).unwrap()).unwrap(),
            ["say-if-terminal", text] if io::IsTerminal::is_terminal(&io::stdout()) => {
                println!("{text}")
            }
            ["say-if-terminal", _] => {}
            // Sets `$LINE` to the next line of the input.
            ["read"] => {
                let line = io::stdin().lines().next().unwrap().unwrap();
                self.variables.insert("LINE", line);
            }
            // Sets `$LINE` to the first line of the file, and takes that line out of it.
            ["take-line", file] => {
                let text = fs::read_to_string(file).unwrap();
                let (line, rest) = text.split_once('\n').unwrap();
                fs::write(file, rest).unwrap();
                self.variables.insert("LINE", line.to_owned());
            }
            ["reverse-input"] => {
                let mut bytes = Vec::new();
                io::stdin().read_to_end(&mut bytes).unwrap();
                bytes.reverse();
                io::stdout().write_all(&bytes).unwrap();
            }
            ["append", file, ref text @ ..] => {
                fs::create_dir_all(Path::new(file).parent().unwrap()).unwrap();
                let mut file = fs::File::options()
                    .create(true)
                    .append(true)
                    .open(file)
                    .unwrap();
                writeln!(file, "{}", text.join(" ")).unwrap();
            }
            // Unlike `fs::copy` on Windows, this gives the copy a new time.
            ["copy", from, to] => fs::write(to, fs::read(from).unwrap()).unwrap(),
            ["remove", path] => fs::remove_file(path)
                .or_else(|_| fs::remove_dir_all(path))
                .unwrap(),
            ["enter", folder] => env::set_current_dir(folder).unwrap(),
            ["run", program, ref arguments @ ..] => assert!(
                Command::new(program)
                    .args(arguments)
                    .status()
                    .unwrap()
                    .success()
            ),
            // Starts a child that ignores a request to stop, and stays connected to a test for as long as it lives.
            ["leave-child", address] => {
                let [this, flag, script] = act_words(&format!("stay-connected {address}"));
                let child = Command::new(this)
                    .args([flag, script])
                    .stdout(Stdio::piped())
                    .spawn();
                let said = child.unwrap().stdout.unwrap();
                BufReader::new(said).lines().next().unwrap().unwrap();
            }
            ["stay-connected", address] => {
                ctrlc::set_handler(|| {}).unwrap();
                let mut connection = net::TcpStream::connect(address).unwrap();
                println!("connected");
                // It answers a question, which shows that it has survived.
                if connection.read(&mut [0]).is_ok_and(|length| length > 0) {
                    connection.write_all(b"survived").unwrap();
                }
            }
            ["hang"] => loop {
                thread::park();
            },
            ["exit", status] => exit(status.parse().unwrap()),
            _ => panic!("`{step}` is no step"),
        }
        io::stdout().flush().unwrap();
        true
    }
}
