mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> std::process::ExitCode {
    // A small command has many short parallel steps. With this thread among the workers, none has to wait
    // for another to wake up. Should that fail, rayon makes its usual pool when it needs one.
    let _ = rayon::ThreadPoolBuilder::new()
        .use_current_thread()
        .build_global();
    patcher::run(std::env::args_os()).into()
}
