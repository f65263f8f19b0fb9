//! An interpreter that reaches nothing outside itself, and whose errors name their line.

use mlua::chunk::ChunkMode;
use mlua::{
    Error, Function, IntoLuaMulti, Lua, LuaOptions, MultiValue, Result, StdLib, Table, Value,
    VmState,
};

use crate::convert::printable;
use crate::{FILE, library, meter, top_level};

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// The functions of `math` that `libm` replaces, apart from `log`.
pub const EXACT_OF_ONE: [(&str, Unary); 11] = [
    ("sin", libm::sin),
    ("cos", libm::cos),
    ("tan", libm::tan),
    ("asin", libm::asin),
    ("acos", libm::acos),
    ("atan", libm::atan),
    ("sinh", libm::sinh),
    ("cosh", libm::cosh),
    ("tanh", libm::tanh),
    ("exp", libm::exp),
    ("log10", libm::log10),
];
pub const EXACT_OF_TWO: [(&str, Binary); 2] = [("pow", libm::pow), ("atan2", libm::atan2)];

/// All that a script has of Luau's own.
const GLOBALS: [&str; 25] = [
    "assert",
    "bit32",
    "buffer",
    "error",
    "getmetatable",
    "ipairs",
    "math",
    "next",
    "pairs",
    "pcall",
    "rawequal",
    "rawget",
    "rawlen",
    "rawset",
    "select",
    "setmetatable",
    "string",
    "table",
    "tonumber",
    "tostring",
    "type",
    "typeof",
    "unpack",
    "utf8",
    "xpcall",
];
const PRINT_STEPS: u64 = 10_000;

pub struct Sandbox {
    pub lua: Lua,
    /// The script's own globals.
    environment: Table,
    main: Function,
    xpcall: Function,
    describe: Function,
}

/// App data while `print` is silent, since the top level runs again for each call.
struct Quiet;

impl Sandbox {
    pub fn new(owner: &str, bytecode: &[u8]) -> Result<Self> {
        let libraries = StdLib::TABLE
            | StdLib::STRING
            | StdLib::UTF8
            | StdLib::BIT
            | StdLib::MATH
            | StdLib::BUFFER;
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        make_exact(&lua, &lua.globals().get("math")?)?;
        library::guard_slow_functions(&lua)?;
        // Luau looks up a chunk's globals as it loads it, in its own table and whatever the environment.
        let given = lua.globals();
        let names = given
            .pairs::<String, Value>()
            .map(|pair| Ok(pair?.0))
            .collect::<Result<Vec<_>>>()?;
        for name in names
            .into_iter()
            .filter(|name| !GLOBALS.contains(&name.as_str()))
        {
            given.raw_remove(name)?;
        }
        given.set("print", printer(&lua, owner)?)?;
        given.set("mod", top_level::table(&lua)?)?;
        let xpcall = given.get("xpcall")?;
        // Freezes those globals, the libraries and the strings' metatable.
        lua.sandbox(true)?;

        let environment = lua.create_table()?;
        environment.set_metatable(Some(lua.create_table_from([("__index", given)])?))?;
        environment.set_safeenv(true);
        let chunk = lua
            .load(bytecode)
            .set_mode(ChunkMode::Binary)
            .set_name(format!("={FILE}"));
        let main = chunk.set_environment(environment.clone()).into_function()?;
        let describe = lua.create_function(|lua, thrown| Ok(describe(lua, thrown)))?;
        lua.set_memory_limit(meter::MEMORY_WITH_GARBAGE)?;
        lua.set_interrupt(|lua| meter::spend(lua, 1).map(|()| VmState::Continue));
        Ok(Self {
            lua,
            environment,
            main,
            xpcall,
            describe,
        })
    }

    /// Starts a call's budget and runs the top level afresh. `answer` stands behind each function of `mod`.
    pub fn start(
        &self,
        is_first: bool,
        mut answer: impl FnMut(&Lua, &str, MultiValue) -> Result<Value>,
    ) -> Result<()> {
        meter::reset(&self.lua);
        self.environment.clear()?;
        if !is_first {
            self.lua.set_app_data(Quiet);
        }
        let outcome = self.lua.scope(|scope| {
            let answer = scope.create_function_mut(|lua, (name, arguments): (String, _)| {
                answer(lua, &name, arguments)
            })?;
            top_level::with_answers(&self.lua, answer, || self.call(&self.main, ()))
        });
        self.lua.remove_app_data::<Quiet>();
        outcome.map(drop)
    }

    pub fn call(&self, function: &Function, arguments: impl IntoLuaMulti) -> Result<Value> {
        let (has_succeeded, result): (bool, Value) =
            self.xpcall.call((function, &self.describe, arguments))?;
        if !has_succeeded {
            return Err(Error::runtime(result.to_string()?));
        }
        // The last thing that it did may have been to catch the meter's error.
        meter::spend(&self.lua, 0).map(|()| result)
    }
}

fn make_exact(lua: &Lua, math: &Table) -> Result<()> {
    for (name, exact) in EXACT_OF_ONE {
        math.set(name, lua.create_function(move |_, x| Ok(exact(x)))?)?;
    }
    for (name, exact) in EXACT_OF_TWO {
        math.set(name, lua.create_function(move |_, (x, y)| Ok(exact(x, y)))?)?;
    }
    let log = |_: &Lua, (x, base): (f64, Option<f64>)| {
        Ok(match base {
            None => libm::log(x),
            Some(2.0) => libm::log2(x),
            Some(10.0) => libm::log10(x),
            Some(base) => libm::log(x) / libm::log(base),
        })
    };
    math.set("log", lua.create_function(log)?)?;
    for (name, instead) in [
        ("random", "a pass's `random`"),
        ("randomseed", "a pass's `random`"),
        ("noise", "column:noise or world:noise"),
    ] {
        let refuse = move |_: &Lua, ()| {
            Err::<(), _>(Error::runtime(format!(
                "math.{name} does not follow the seed. Use {instead}"
            )))
        };
        math.set(name, lua.create_function(refuse)?)?;
    }
    Ok(())
}

fn printer(lua: &Lua, owner: &str) -> Result<Function> {
    let owner = owner.to_owned();
    let tostring: Function = lua.globals().get("tostring")?;
    lua.create_function(move |lua, values: MultiValue| {
        meter::spend(lua, PRINT_STEPS)?;
        let text_of = |value| {
            let text = tostring.call(value)?;
            meter::pay_for_copy(lua, &text, 0).and_then(|()| text.to_string())
        };
        let texts = values
            .iter()
            .map(text_of)
            .collect::<Result<Vec<_>>>()?
            .join(" ");
        if lua.app_data_ref::<Quiet>().is_none() {
            eprintln!("[{owner}] {}", printable(&texts));
        }
        Ok(())
    })
}

/// Runs where the error was thrown, so it still sees the line.
fn describe(lua: &Lua, thrown: Value) -> String {
    let problem = match &thrown {
        Value::Error(error) => cause_of(error),
        Value::String(text) if *text == "not enough memory" => meter::out_of_memory(),
        Value::String(text) => text.to_string_lossy(),
        other => format!("the script threw a {}", other.type_name()),
    };
    let line = (0..8).find_map(|level| {
        lua.inspect_stack(level, |frame| {
            frame
                .current_line()
                .filter(|_| frame.source().short_src.as_deref() == Some(FILE))
        })?
    });
    match line {
        Some(line) if !problem.starts_with(FILE) => format!("{FILE}:{line}: {problem}"),
        _ => problem,
    }
}

/// Without the tracebacks around it.
pub fn cause_of(error: &Error) -> String {
    match error {
        Error::CallbackError { cause, .. } => cause_of(cause),
        Error::RuntimeError(text) => text
            .split("\nstack traceback")
            .next()
            .unwrap_or(text)
            .to_owned(),
        Error::MemoryError(_) => meter::out_of_memory(),
        other => other.to_string(),
    }
}
