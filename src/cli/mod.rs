//! The command line, in groups of commands. The driver does the work.

mod building;
mod editing;
mod flags;
mod help;
mod outside;
mod toolchain;
mod watching;

use clap::{FromArgMatches, Parser, Subcommand};
use std::num::NonZeroUsize;
use tine_driver::Result;

/// Tine: one safe systems language for hosts, boards and GPUs
#[derive(Parser)]
#[command(name = "tine", version)]
pub struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Building(building::Command),
    #[command(flatten)]
    Outside(outside::Command),
    #[command(flatten)]
    Editing(editing::Command),
    #[command(flatten)]
    Toolchain(toolchain::Command),
}

impl Command {
    pub fn is_run(&self) -> bool {
        matches!(self, Command::Building(building::Command::Run { .. }))
    }
}

/// Exits if the command line is wrong, or asks for help.
pub fn parse() -> CommandLine {
    // Gathering the examples takes time, and only help shows them.
    CommandLine::try_parse().unwrap_or_else(|_| {
        CommandLine::from_arg_matches(&help::command().get_matches()).unwrap_or_else(|it| it.exit())
    })
}

/// Gives the status to exit with.
pub fn perform(command: Command) -> Result<i32> {
    match command {
        Command::Building(command) => building::perform(command),
        Command::Outside(command) => outside::perform(command),
        Command::Editing(command) => editing::perform(command),
        Command::Toolchain(command) => toolchain::perform(command),
    }
}
