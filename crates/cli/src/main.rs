//! The `hlolift` command, as an executable of its own. The Python package has it too.

fn main() -> std::process::ExitCode {
    hlolift_cli::run(std::env::args_os()).into()
}
