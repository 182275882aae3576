//! The commands about projects, and about the toolchain itself.

use clap::Subcommand;
use std::path::PathBuf;
use tine_driver::commands::{self, Wanted};
use tine_driver::{Result, Settings};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a project: a program, firmware or a library
    New {
        /// Its folder, which is made if need be
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Its default target: a name from `tine targets`, or a board file
        #[arg(long, value_name = "TARGET")]
        target: Option<String>,
        /// Make a library, for other projects or for C
        #[arg(long)]
        lib: bool,
    },
    /// Add a dependency to this project, from a folder or from git
    Add {
        /// What `use` will call it; or, by itself, its folder or URL
        #[arg(required_unless_present_any = ["path", "git"])]
        name: Option<String>,
        /// The folder of another project
        #[arg(long, value_name = "DIR", conflicts_with_all = ["git", "rev"])]
        path: Option<String>,
        /// A git repository with a project at its root
        #[arg(long, value_name = "URL")]
        git: Option<String>,
        /// A tag, branch or commit [default: the repository's default branch]
        #[arg(long, value_name = "REVISION")]
        rev: Option<String>,
    },
    /// Pin git dependencies to what their revisions name now
    Update {
        /// Which ones [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Check the standard library itself
    #[command(hide = true)]
    CheckStd {
        #[arg(long)]
        target: Option<String>,
    },
    /// Explain an error or a warning
    Explain {
        /// Its code, such as E0101
        code: String,
    },
    /// List the built-in targets
    Targets,
    /// Say which outside tools are missing, and how to get them
    Doctor,
    /// Empty the cache
    Clean {
        /// Also remove fetched dependencies
        #[arg(long)]
        dependencies: bool,
    },
    /// Print a script that completes `tine`'s commands and flags in a shell
    Completions {
        /// Which shell
        shell: clap_complete::Shell,
    },
    /// Write the man pages
    Man {
        /// A folder for tine.1 and a page for each command
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
}

/// Gives the status to exit with.
pub fn perform(command: Command) -> Result<i32> {
    match command {
        Command::New { folder, target, lib } => commands::new(&folder, target, lib)?,
        Command::Add { name, path, git, rev } => commands::add(Wanted { name, path, git, rev })?,
        Command::Update { names } => commands::update(names)?,
        Command::CheckStd { target } => {
            commands::check_std(&Settings { target, ..Settings::default() })?
        }
        Command::Explain { code } => commands::explain(&code)?,
        Command::Targets => commands::targets()?,
        Command::Doctor => commands::doctor()?,
        Command::Clean { dependencies } => commands::clean(dependencies)?,
        Command::Completions { shell } => super::help::print_completions(shell)?,
        Command::Man { folder } => super::help::write_man_pages(&folder)?,
    }
    Ok(0)
}
