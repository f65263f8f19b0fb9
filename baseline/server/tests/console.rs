//! The real program, run in a temporary folder.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::{TempDir, tempdir};

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

fn server(folder: &TempDir, args: &[&str], input: &[u8]) -> Outcome {
    let mut child = Command::new(env!("CARGO_BIN_EXE_world-server"))
        .current_dir(folder)
        .args(["--world", "world"])
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    Outcome {
        code: output.status.code(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn run(folder: &TempDir, commands: &[&str]) -> Outcome {
    let args: Vec<_> = commands.iter().flat_map(|&line| ["--run", line]).collect();
    server(folder, &args, b"")
}

impl Outcome {
    fn line(&self, start: &str) -> &str {
        let found = self.stdout.lines().find(|line| line.starts_with(start));
        found.unwrap_or_else(|| panic!("no `{start}` in:\n{}{}", self.stdout, self.stderr))
    }
}

#[test]
fn commands_run_in_order_and_the_world_is_saved_on_exit() {
    let folder = tempdir().unwrap();
    let first = run(&folder, &["/pregen 1", "/timings", "/hash", "/version"]);
    assert_eq!(first.code, Some(0));
    assert!(
        first
            .stdout
            .starts_with("WorldReady\ngenerated 5 columns\n")
    );
    assert_eq!(first.line("columns"), "columns 5");
    first.line("pass caves ");
    first.line("world-engine ");

    let again = [
        "/dev gencaves",
        "/save async",
        "/wgen regen 1",
        "/unload",
        "/hash",
    ];
    let second = run(&folder, &again);
    assert_eq!(second.code, Some(0));
    assert_eq!(second.line("inverted"), "inverted the caves of 5 columns");
    assert_eq!(second.line("hash "), first.line("hash "));
    second.line("saved ");
}

#[test]
fn pictures_are_written() {
    let folder = tempdir().unwrap();
    let outcome = run(
        &folder,
        &["/pregen 1", "/map my map.png", "/slice 11 cut.png"],
    );
    assert_eq!(outcome.line("wrote my"), "wrote my map.png (96 x 96)");
    for name in ["my map.png", "cut.png"] {
        let bytes = fs::read(folder.path().join(name)).unwrap();
        assert!(bytes.starts_with(b"\x89PNG") && bytes.len() > 200);
    }
}

#[test]
fn edits_are_saved_and_exported() {
    let folder = tempdir().unwrap();
    let edits = ["/pregen 1", "/mine -9 50 9 4", "/place -9 47 9 2", "/hash"];
    let first = run(&folder, &edits);
    assert_eq!(first.line("mined"), "mined 257 voxels");
    let second = run(&folder, &["/mesh cave.glb", "/hash"]);
    assert_eq!(second.line("hash "), first.line("hash "));
    let mesh = fs::read(folder.path().join("cave.glb")).unwrap();
    assert!(mesh.starts_with(b"glTF"));
}

#[test]
fn a_bad_command_is_explained_and_the_rest_still_run() {
    let cases = [
        ("/map a.png", "no columns are generated there"),
        ("/mine 0 20 0 3", "no columns are generated there"),
        ("/mine 0 20", "Z is missing. Usage: /mine X Y Z R"),
        ("/place 0 20 0 33", "the radius must be from 1 to 32"),
        (
            "/place -2147483648 20 0 3",
            "X must be from -32768 to 32768",
        ),
        ("/mesh a.glb", "there is no surface to export"),
        ("/fly", "no such command"),
        ("/pregen", "R is missing. Usage: /pregen R"),
        ("/pregen -1", "R must be a whole number from 0 up"),
        ("/pregen 4000000000", "the radius must be from 0 to 1000"),
        ("/hash now", "`now` is not expected"),
        ("/wgen", "no such subcommand. Usage: /wgen regen R"),
        ("/block 0 20 0", "no columns are generated there"),
        ("/block 0 256 0", "Y must be from 0 to 255"),
        ("/slice 256 a.png", "the height must be from 0 to 255"),
        ("/map a.png 1 2", "ZOOM is missing"),
        ("/slice 9 a.png 1 2 33", "the zoom must be from 1 to 32"),
        ("/map world/world.redb", "a file name that ends in .png"),
    ];
    let folder = tempdir().unwrap();
    let mut commands = Vec::from(cases.map(|(command, _)| command));
    commands.extend(["/pregen 0", "/map missing/a.png"]);
    let outcome = run(&folder, &commands);
    assert_eq!(outcome.code, Some(1));
    for (command, problem) in cases {
        let expected = format!("error: {command}: {problem}");
        assert!(outcome.stderr.contains(&expected), "{}", outcome.stderr);
    }
    assert!(outcome.stderr.contains("cannot write missing/a.png"));
    assert_eq!(run(&folder, &["/stats"]).line("generated"), "generated 1");
}

#[test]
fn the_console_reads_text_as_windows_saves_it() {
    let script = "\u{feff}/pregen 0\r\n\r\n/stop\r\n/fly\r\n";
    let utf16: Vec<_> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [
        script.as_bytes(),
        &utf16,
        b"/pregen 0",
        b"/pregen 0\r/stop\r",
    ] {
        let outcome = server(&tempdir().unwrap(), &[], input);
        assert_eq!(outcome.stdout, "WorldReady\ngenerated 1 columns\n");
        assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    }
}

#[test]
fn a_build_is_destroyed_only_with_the_word_discard() {
    for command in ["/dev gencaves", "/dev gencaves 2", "/wgen regen 2"] {
        let (folder, look) = (tempdir().unwrap(), "/block 0 150 0");
        run(&folder, &["/pregen 2", "/place 0 150 0 10"]);
        let refused = run(&folder, &[command, look]);
        let reason = "this would destroy 12 edited cells. To go ahead, add the word `discard`";
        assert_eq!(refused.stderr, format!("error: {command}: {reason}\n"));
        assert_eq!(
            (refused.code, refused.line("block")),
            (Some(1), "block rubble")
        );

        let done = run(&folder, &[&format!("{command} discard"), look, command]);
        assert_eq!(done.line("discarded"), "discarded 12 edited cells");
        assert_eq!((done.code, done.line("block")), (Some(0), "block air"));
    }
}

/// Writes the mod `ores` into the folder `mods`.
fn put_ores_in(mods: &Path) {
    fs::create_dir_all(mods.join("ores/data")).unwrap();
    fs::write(
        mods.join("ores/mod.toml"),
        "name = \"ores\"\nversion = \"1.0.0\"",
    )
    .unwrap();
    fs::write(
        mods.join("ores/data/tin.toml"),
        include_str!("mods/ores/data/tin.toml"),
    )
    .unwrap();
}

#[test]
fn a_world_without_its_mod_can_be_read_but_not_changed_until_that_is_accepted() {
    let folder = tempdir().unwrap();
    put_ores_in(&folder.path().join("mine"));
    let with_ores = server(&folder, &["--mods", "mine"], b"/pregen 1\n/hash");

    let changes = [
        "/pregen 2",
        "/wgen regen 0",
        "/dev gencaves",
        "/mine 9 50 9 2",
        "/place 9 150 9 2",
    ];
    let without = run(&folder, &[&changes[..], &["/hash"]].concat());
    assert_eq!(
        (without.code, without.line("hash")),
        (Some(1), with_ores.line("hash"))
    );
    let refusals = changes.map(|command| {
        format!("error: {command}: this world was shaped by mods that are not loaded: `ores`.")
    });
    let warnings = [
        "other mods: `ores` 1.0.0 is gone. It will not generate",
        "mod `ores` is not loaded. The world keeps these blocks as they are: tin",
    ];
    for expected in refusals.iter().map(String::as_str).chain(warnings) {
        assert!(without.stderr.contains(expected), "{}", without.stderr);
    }
    assert_eq!(server(&folder, &["--mods", "mine"], b"").stderr, "");

    assert_eq!(server(&folder, &["--accept-mods"], b"").code, Some(0));
    let accepted = run(&folder, &["/pregen 2", "/wgen regen 1", "/hash"]);
    let plain = run(&tempdir().unwrap(), &["/pregen 2", "/hash"]);
    assert_eq!(
        (accepted.code, accepted.line("hash")),
        (Some(0), plain.line("hash"))
    );
}

#[test]
fn the_worlds_own_mods_load_without_a_flag() {
    let folder = tempdir().unwrap();
    put_ores_in(&folder.path().join("world/mods"));
    for flags in [&[][..], &["--mods", "./world/mods"]] {
        assert_eq!(
            server(&folder, flags, b"/mods").line("mod "),
            "mod ores 1.0.0"
        );
    }
    put_ores_in(&folder.path().join("mine"));
    let twice = server(&folder, &["--mods", "mine"], b"");
    assert!(twice.stderr.contains("it is both in"), "{}", twice.stderr);
}

#[test]
fn a_dropped_in_mod_that_shaped_nothing_is_not_missed() {
    let folder = tempdir().unwrap();
    put_ores_in(&folder.path().join("mine"));
    fs::remove_dir_all(folder.path().join("mine/ores/data")).unwrap();
    server(&folder, &["--mods", "mine"], b"/pregen 0");
    assert_eq!(run(&folder, &["/pregen 1"]).code, Some(0));
}

#[test]
fn a_world_keeps_its_seed() {
    let folder = tempdir().unwrap();
    assert_eq!(server(&folder, &["--seed", "-4"], b"").code, Some(0));
    assert_eq!(server(&folder, &[], b"").code, Some(0));
    let other = server(&folder, &["--seed", "5"], b"");
    assert_eq!((other.code, other.stdout.as_str()), (Some(1), ""));
    assert!(other.stderr.contains("this world has seed -4, not 5"));
}

#[test]
fn a_closeup_shows_one_place_as_mining_left_it() {
    let folder = tempdir().unwrap();
    let draw = |name: &str, edit: &str| {
        let (map, slice) = (
            format!("/map \"{name} map.png\" -40 3 5"),
            format!("/slice 50 {name}.png 8 8 16"),
        );
        let outcome = run(&folder, &["/pregen 2", edit, &map, &slice]);
        assert!(
            outcome.stdout.contains("map.png (765 x 765)\nwrote"),
            "{}",
            outcome.stderr
        );
        [format!("{name} map.png"), format!("{name}.png")]
            .map(|name| fs::read(folder.path().join(name)).unwrap())
    };
    let plain = draw("plain", "");
    let mined = draw("mined", "/mine 8 50 8 4");
    assert!(mined[0] == plain[0] && mined[1] != plain[1]);
    let placed = draw("placed", "/place -20 200 9 4");
    assert!(placed[0] != mined[0] && placed[1] == mined[1]);
    assert_eq!(run(&folder, &["/map a.png 9000 0 4"]).code, Some(1));
}

#[test]
fn generation_in_the_background_is_waited_for_unless_the_server_is_stopped() {
    let (folder, other) = (tempdir().unwrap(), tempdir().unwrap());
    let beside = run(
        &folder,
        &[
            "/pregen 1",
            "/pregen 3 async",
            "/dev gencaves 1",
            "/pregen wait",
            "/hash",
        ],
    );
    let in_turn = run(&other, &["/pregen 3", "/dev gencaves 1", "/hash"]);
    assert_eq!(beside.line("hash"), in_turn.line("hash"));
    assert_eq!(
        run(&folder, &["/pregen 4 async"]).line("generated"),
        "generated 20 columns"
    );

    let stopped = run(&folder, &["/pregen 500 async", "/stop"]);
    assert!(
        stopped.code == Some(0) && stopped.stderr.contains("stopped after"),
        "{}",
        stopped.stderr
    );
}

/// Starts a server, changes its world, and requires that the world is saved once `stop` has ended it.
fn assert_saved_after(stop: impl FnOnce(&mut Child)) {
    let folder = tempdir().unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_world-server"))
        .current_dir(&folder)
        .args(["--world", "world"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut console = child.stdin.take().unwrap();
    console
        .write_all(b"/pregen 1\n/mine 9 50 9 4\n/hash\n")
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let hash = lines.find(|line| line.starts_with("hash")).unwrap();
    stop(&mut child);
    child.wait().unwrap();
    assert_eq!(run(&folder, &["/hash"]).line("hash"), hash);
}

#[cfg(unix)]
#[test]
fn a_signal_saves_as_stop_does() {
    for signal in ["-TERM", "-INT"] {
        assert_saved_after(|child| {
            Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", child.id())])
                .status()
                .unwrap();
            assert!(child.wait().unwrap().success());
        });
    }
}

/// Does what Windows does: it calls the handlers on a new thread of the process, and ends the process
/// when they return.
#[cfg(windows)]
#[test]
fn closing_the_window_saves_as_stop_does() {
    use std::ffi::c_void;
    use std::os::windows::io::AsRawHandle;
    use std::{mem, ptr};
    use windows_sys::Win32::System::Console::CTRL_CLOSE_EVENT;
    use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
    use windows_sys::Win32::System::Threading::{
        CreateRemoteThread, INFINITE, WaitForSingleObject,
    };
    use windows_sys::s;

    type Start = unsafe extern "system" fn(*mut c_void) -> u32;
    assert_saved_after(|child| {
        // SAFETY: `CtrlRoutine` is a thread's start that takes the event, at one address in every process.
        unsafe {
            let routine =
                GetProcAddress(GetModuleHandleA(s!("kernelbase.dll")), s!("CtrlRoutine")).unwrap();
            let start = mem::transmute::<unsafe extern "system" fn() -> isize, Start>(routine);
            let event = ptr::without_provenance(CTRL_CLOSE_EVENT as usize);
            let thread = CreateRemoteThread(
                child.as_raw_handle(),
                ptr::null(),
                0,
                Some(start),
                event,
                0,
                ptr::null_mut(),
            );
            assert!(!thread.is_null());
            WaitForSingleObject(thread, INFINITE);
        }
        // The thread also ends when the server exits by itself, so the exit status may be either's.
        _ = child.kill();
    });
}
