//! The `world-server` program.

fn main() -> std::process::ExitCode {
    world_server::run(&[])
}
