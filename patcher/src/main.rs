fn main() -> std::process::ExitCode {
    patcher::run(std::env::args_os()).into()
}
