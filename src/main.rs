//! The program. Its code is a library only so that `tests/fuzz` can link to it.

fn main() -> color_eyre::Result<std::process::ExitCode> {
    sharpdeck::main()
}
