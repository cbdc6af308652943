//! The command line: parses the arguments, runs one command, and converts errors to exit status 2.

mod check;
mod explain;
mod inventory;
mod live;
pub mod output;
mod project;
mod rule;
mod server;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

/// The interpreter's recursion depth follows the analyzed code's. Unused stack costs no memory.
const STACK_SIZE: usize = 256 << 20;

/// Finds the Redis keys that Java, Kotlin, Python, Go, TypeScript and JavaScript code really sends, lints them, and retires them safely
#[derive(Parser)]
#[command(
    name = "redislint",
    version,
    max_term_width = 100,
    after_help = "Exit status: 0 clean, 1 findings, 2 error."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Report defects in how the code uses Redis
    Check(check::Args),
    /// List the key families that the code uses
    Inventory(inventory::Args),
    /// Show how the calls on a line were classified, and how their keys and TTLs were derived
    Explain(explain::Args),
    /// List the rules, or explain one
    Rule(rule::Args),
    /// Run the language server for an editor, on stdin and stdout
    Server(server::Args),
    /// Measure what the families of an inventory hold on a server, changing nothing
    Audit(live::AuditArgs),
    /// Delete a retired service's keys; a dry run unless --apply
    Purge(live::PurgeArgs),
    /// Undo a purge from its backup
    Restore(live::RestoreArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    init_tracing().and_then(|()| run_command(command)).unwrap_or_else(|error| {
        output::print_error(format_args!("{error:#}"));
        ExitCode::from(2)
    })
}

fn run_command(command: Command) -> Result<ExitCode> {
    match command {
        Command::Check(args) => run_in_thread_pool(|| check::run_check(&args)),
        Command::Inventory(args) => run_in_thread_pool(|| inventory::run_inventory(&args)),
        Command::Explain(args) => run_in_thread_pool(|| explain::run_explain(&args)),
        Command::Rule(args) => rule::run_rule(&args),
        Command::Server(args) => server::run_server(args, build_thread_pool()?),
        Command::Audit(args) => live::run_audit(&args),
        Command::Purge(args) => live::run_purge(&args),
        Command::Restore(args) => live::run_restore(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "redislint", &mut script);
            output::print_result(&String::from_utf8(script)?)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Sends `tracing` events to stderr if `REDISLINT_LOG` has a filter, such as `debug` or
/// `redislint::source=debug`.
fn init_tracing() -> Result<()> {
    let Ok(filter) = std::env::var("REDISLINT_LOG") else { return Ok(()) };
    let targets: Targets = filter.parse().context("REDISLINT_LOG is not a valid filter")?;
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    Ok(tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(layer).with(targets),
    )?)
}

fn run_in_thread_pool(job: impl FnOnce() -> Result<ExitCode> + Send) -> Result<ExitCode> {
    build_thread_pool()?.install(job)
}

fn build_thread_pool() -> Result<rayon::ThreadPool> {
    Ok(rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build()?)
}
