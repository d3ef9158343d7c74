//! The `appkiln` command.

fn main() -> std::process::ExitCode {
    appkiln::main()
}
