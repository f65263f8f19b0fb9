//! Describes the machine, for a reader of measurements that were taken on it.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use serde::Serialize;

use super::process;

#[derive(Serialize)]
pub struct Machine {
    pub system: &'static str,
    pub architecture: &'static str,
    pub processor: Option<String>,
    /// How many threads this program may run at once, which a container can limit.
    pub cores: Option<usize>,
}

impl Machine {
    pub fn this() -> Self {
        let processor = processor_name().map(|name| name.trim().to_owned());
        Self {
            system: OS,
            architecture: ARCH,
            processor: processor.filter(|name| !name.is_empty()),
            cores: std::thread::available_parallelism().ok().map(usize::from),
        }
    }
}

fn processor_name() -> Option<String> {
    match OS {
        "windows" => std::env::var("PROCESSOR_IDENTIFIER").ok(),
        "macos" => {
            let words = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"];
            let output = process::command(Path::new("/"), &words).output().ok()?;
            String::from_utf8(output.stdout).ok()
        }
        _ => {
            let facts = std::fs::read_to_string("/proc/cpuinfo").ok()?;
            let line = facts.lines().find(|line| line.starts_with("model name"))?;
            Some(line.split_once(':')?.1.to_owned())
        }
    }
}
