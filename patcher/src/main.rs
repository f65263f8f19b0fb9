/// The commands are short, and the system's allocator spends much of them taking fresh pages one by one.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    patcher::run(std::env::args_os()).into()
}
