//! The LLVM back end as a process of its own, so that `tine` needn't load LLVM to start.

use std::io::{IsTerminal, stdin, stdout};
use std::process::ExitCode;

fn main() -> ExitCode {
    if stdin().is_terminal() || std::env::args_os().len() > 1 {
        eprintln!("tine-llvm is started by `tine`, and takes no arguments");
        return ExitCode::from(2);
    }
    match tine_llvm::serve(stdin(), stdout()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tine-llvm: {error}");
            ExitCode::FAILURE
        }
    }
}
