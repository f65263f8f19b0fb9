//! Scripts in a real world: what they can do, and what they cannot.

use world_server::{Mod, TestWorld};

const LUAU: Mod = Mod::new("luau", "1.0.0").with_code(mod_luau::register);

fn with_script(source: impl Into<Vec<u8>>) -> Result<TestWorld, String> {
    let files = vec![("scripts/main.luau", &*source.into().leak())];
    // Before `luau`, as a mod that does not name it as a dependency may be.
    TestWorld::new(&[Mod::new("a", "1.0.0").with_data(files.leak()), LUAU])
}

/// What a command answers whose body, on line 2, is `body`.
fn answer_of(body: &str) -> Result<String, String> {
    with_script(format!(
        "mod.command('go', '', function(world)\n{body}\nend)"
    ))?
    .run("/go")
}

#[test]
fn a_script_has_blocks_passes_commands_events_and_state() -> Result<(), String> {
    let source = r#"
        local lamp = mod.add_block({ name = "lamp", color = 0xffcc00, glow = 9 })
        local height = mod.setting("height", 200, "Where they hang")
        mod.pass("lamps", function(column, random)
            column:fill_sphere(32, height, 5, 1, "lamp")
            column:set(column.x + random:between(0, 31), height + 9, column.z, lamp)
        end)
        mod.before_edit(function(world, edit) return edit.y < 10 and `no {edit.tool} there` end)
        mod.on_mined(function(world, mined)
            for _, gone in mined.blocks do
                world:set_state(gone.block, (world:state(gone.block) or 0) + 1)
            end
            world:set(mined.x, mined.y, mined.z, "sand")
        end)
        mod.on_generated(function(world, corner) world:set_state(`{corner.x} {corner.z}`, true) end)
        mod.command("dig", "", function(world, words) return world:mine(32, height, 5, tonumber(words[1])) end)
        mod.command("sum", "", function(world)
            return `{world:count(lamp)} {world:state(lamp)} {world:get(32, height, 5)} {#world:state_keys()} {mod_is_here}`
        end)
        mod_is_here = mod.has_mod("luau")
    "#;
    let world = with_script(format!("\u{feff}{}", source.replace('\n', "\r\n")))?;
    world.run("/pregen 1")?;
    assert_eq!(world.run("/dig 2\n/sum")?, "7\n5 7 sand 6 true");
    assert!(
        world
            .run("/place 0 5 0 1")
            .unwrap_err()
            .ends_with("cancelled the edit: no place there")
    );
    Ok(())
}

#[test]
fn nothing_passes_from_one_call_to_the_next() -> Result<(), String> {
    let world = with_script(
        "local seen = {}
        mod.pass('count', function(column)
            calls = (calls or 0) + 1
            table.insert(seen, 1)
            pcall(function() string.calls = (string.calls or 0) + 1 end)
            pcall(function() getmetatable('').calls = 1 end)
            pcall(rawset, mod, 'calls', 1)
            assert(calls == 1 and #seen == 1 and not (string.calls or getmetatable('').calls or mod.calls))
        end)",
    )?;
    assert_eq!(world.run("/pregen 2")?, "generated 13 columns");
    Ok(())
}

#[test]
fn a_script_reaches_nothing_outside() -> Result<(), String> {
    let names = "io, os, require, debug, loadstring, getfenv, setfenv, collectgarbage, gcinfo, coroutine, newproxy, _G";
    assert_eq!(
        answer_of(&format!("return tostring(next({{{names}}}))"))?,
        "nil"
    );
    assert_eq!(answer_of("return '\\27[2J'")?, "\u{fffd}[2J");
    Ok(())
}

#[test]
fn sines_and_powers_are_libms() -> Result<(), String> {
    let answer = answer_of(
        "local sum = 0 for i = 1, 9999 do sum += bit32.band(math.sin(i) * 2^2 * math.pow(2, 50) % 256 + math.pow(i, 0.3) * math.pow(2, 49) % 256, 255) end return sum -- a^b",
    )?;
    let low_bits = |i: f64| {
        ((libm::sin(i) * 2f64.powi(52)).rem_euclid(256.0)
            + libm::pow(i, 0.3) * 2f64.powi(49) % 256.0) as u32
            & 255
    };
    assert_eq!(
        answer,
        (1..=9999)
            .map(|i| low_bits(i.into()))
            .sum::<u32>()
            .to_string()
    );
    Ok(())
}

#[test]
fn a_remainder_is_rounded_as_on_every_other_machine() -> Result<(), String> {
    assert_eq!(
        answer_of("return `{1 % 0.1} {tonumber('1') % tonumber('0.1')}`")?,
        "0 0"
    );
    Ok(())
}

#[test]
fn the_guarded_functions_do_what_they_did() -> Result<(), String> {
    let answer = answer_of(
        "local _, thrown = pcall(string.gsub, 'a', 'a', function() error({ 'mine' }) end)
        local words = ('c,a,b'):split(',')
        table.sort(words)
        return `{thrown[1]} {table.concat(words)} {select(2, string.rep('a', 1e6):find('aaa', 5, true))}`",
    )?;
    assert_eq!(answer, "mine abc 7");
    Ok(())
}

#[test]
fn print_stops_copying_at_the_limit() -> Result<(), String> {
    let world = with_script(
        "mod.command('go', '', function(world)
            local long, copies = string.rep('a', 1e6), 0
            local value = setmetatable({}, { __tostring = function()
                copies += 1
                assert(copies <= 64, 'more was copied than a script may hold')
                return long
            end })
            print(table.unpack(table.create(100, value)))
        end)",
    )?;
    let error = world.run("/go").unwrap_err();
    assert!(error.contains("more than 10000000 steps"), "{error}");
    Ok(())
}

#[test]
fn a_call_that_goes_wrong_fails_with_its_mod_file_and_line() {
    let cases = [
        ("while true do end", "more than 10000000 steps"),
        (
            "while true do pcall(function() while true do end end) end",
            "steps",
        ),
        (
            "string.find(string.rep('a', 60), string.rep('a*', 40) .. 'b')",
            "steps",
        ),
        ("for x = 0, 1e7, 32 do world:get(x, 1, 0) end", "steps"),
        (
            "local function deep() return 1 + deep() end deep()",
            "stack overflow",
        ),
        (
            "local function deep() return string.gsub('a', 'a', deep) end deep()",
            "stack overflow",
        ),
        (
            "local all = {} while true do table.insert(all, buffer.create(1e5)) end",
            "more than 64 MiB",
        ),
        ("return #string.rep('a', 1e9)", "more than 64 MiB"),
        (
            "for n = 1, 20 do world:set_state(`{n}`, string.rep('a', 1e6)) end",
            "at most 16 MiB",
        ),
        (
            "local a = string.rep('a', 1e5) a:rep(2):find(a .. 'b', 1, true)",
            "string.find could take too long",
        ),
        (
            "local a = string.rep('a', 1e5) a:rep(2):split(a .. 'b')",
            "string.split could take too long",
        ),
        (
            "local a = string.rep('a', 1e5) a:match(`[{a:upper()}a]*`)",
            "string.match could take too long",
        ),
        (
            "table.sort(table.create(1e3, string.rep('a', 1e6)))",
            "table.sort could take too long",
        ),
        (
            "table.move({}, 1, 2e8, 1)",
            "table.move could take too long",
        ),
        ("string.find({}, 'a')", "invalid argument #1 to 'find'"),
        ("error({})", "the script threw a table"),
        ("return nothing.here", "attempt to index nil"),
        ("world:set(0, 9, 0, 'gold')", "there is no block \"gold\""),
        ("world:get(0, 0 / 0, 0)", "out of range"),
        (
            "world:fill_box(-1e9, 0, -1e9, 1e9, 9, 1e9, 'air')",
            "one call can set at most",
        ),
        ("math.random()", "does not follow the seed"),
        (
            "mod.setting('late', 1, '')",
            "only at the script's top level",
        ),
        ("return 2 ^ 0.5", "Write math.pow(a, b)"),
        ("return = 1", "Expected"),
    ];
    for (body, problem) in cases {
        let error = answer_of(body).expect_err(body);
        assert!(
            error.contains("mod `a`: scripts/main.luau:2: ") && error.contains(problem),
            "{body}\n{error}"
        );
    }
    for (source, problem) in [
        ("\nwhile true do end", "steps"),
        ("\nmod.structure('hut')", "no structure"),
        ("\nlocal a = 1\0\nerror('unread')", "NUL"),
        ("\nmod.pass('A', print)", "cannot name a pass"),
        (
            "\nmod.add_block({ name = 'a', color = 0, glwo = 3 })",
            "unknown key `glwo`",
        ),
        (
            "\nmod.add_block({ name = 'a', color = 0, aliases = table.create(20, string.rep('a', 1e6)) })",
            "steps",
        ),
    ] {
        let error = with_script(source).err().expect(source);
        assert!(
            error.starts_with("mod `a`: scripts/main.luau:2: ") && error.contains(problem),
            "{error}"
        );
    }
}

#[test]
fn a_pass_or_handler_that_loops_loses_no_other_work() -> Result<(), String> {
    let world = with_script(
        "mod.pass('far', function(column) while column.x > 64 do end end)
        mod.on_mined(function() while true do end end)
        mod.command('ping', '', function() return 'pong' end)",
    )?;
    world.run("/pregen 1")?;
    assert!(
        world
            .run("/mine 9 50 9 3")
            .unwrap_err()
            .contains("main.luau:2: ")
    );
    let error = world.run("/pregen 4").unwrap_err();
    assert!(
        error.contains("main.luau:1: ") && error.contains("in the pass `far`"),
        "{error}"
    );
    assert_eq!(world.run("/ping")?, "pong");

    let plain = TestWorld::new(&[])?;
    plain.run("/pregen 4\n/mine 9 50 9 3")?;
    let world = world.reopen(&[])?;
    world.run("/pregen 4")?;
    assert_eq!(world.run("/hash")?, plain.run("/hash")?);
    Ok(())
}
