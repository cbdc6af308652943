//! The options of `redislint audit`, `purge` and `restore`, and their output.

mod purge;
mod server;

use std::fmt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
pub use purge::{PurgeArgs, run_purge};
use serde::Serialize;
use server::ServerArgs;

use super::output::{self, Destination};
use crate::live::audit::{self, Precision};
use crate::live::render::{html, text};
use crate::live::restore::{self, Contents, MemoryPolicy};
use crate::live::service::Service;
use crate::report::escape::render_json;

#[derive(Args)]
pub struct AuditArgs {
    /// The output of `redislint inventory --format json`, one file for each service
    #[arg(required = true, value_name = "INVENTORY")]
    inventories: Vec<PathBuf>,
    /// How to print the report
    #[arg(long, value_enum, default_value = "table")]
    format: AuditFormat,
    /// Measure every unclaimed key, and not a sample of each prefix
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Args)]
pub struct RestoreArgs {
    /// The backup of a purge, or of each of its runs
    #[arg(required = true, value_name = "BACKUP")]
    backups: Vec<PathBuf>,
    /// Restore to a database number other than the one that was purged
    #[arg(long)]
    allow_other_database: bool,
    /// Restore to a server that does not report its memory, although it might then evict keys
    #[arg(long)]
    accept_unknown_memory: bool,
    /// How to print the report
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum AuditFormat {
    Table,
    Json,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Json,
}

pub fn run_audit(args: &AuditArgs) -> Result<ExitCode> {
    let services = Service::load_files(&args.inventories)?;
    let precision = if args.exact { Precision::Exact } else { Precision::Sampled };
    let topology = args.server.discover_topology()?;
    let report = audit::run_audit(
        &topology,
        &services,
        precision,
        &args.server.create_job()?.into_read_only(),
    )?;
    args.destination.write_result(&match args.format {
        AuditFormat::Table => {
            render_text(&report, text::write_audit_report, args.destination.has_color())
        }
        AuditFormat::Json => render_json(&report),
        AuditFormat::Html => html::render_audit_page(&report),
    })?;
    Ok(ExitCode::SUCCESS)
}

pub fn run_restore(args: &RestoreArgs) -> Result<ExitCode> {
    let backups =
        args.backups.iter().map(|path| Contents::from_file(path)).collect::<Result<_>>()?;
    let options = restore::Options {
        allows_other_database: args.allow_other_database,
        memory_policy: if args.accept_unknown_memory {
            MemoryPolicy::AcceptUnknownLimit
        } else {
            MemoryPolicy::RequireKnownLimit
        },
    };
    let topology = args.server.discover_topology()?;
    let (report, result) =
        restore::run_restore(&topology, backups, &options, &args.server.create_job()?)?;
    let print_result = args.format.print_report(&report, text::write_restore_report);
    result.context("the restore is unfinished").and(print_result)
}

type TextWriter<T> = fn(&mut dyn fmt::Write, &T) -> fmt::Result;

impl Format {
    fn print_report<T: Serialize>(self, report: &T, write_text: TextWriter<T>) -> Result<ExitCode> {
        output::print_result(&match self {
            Self::Table => render_text(report, write_text, output::stdout_has_color()),
            Self::Json => render_json(report),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn render_text<T>(report: &T, write_text: TextWriter<T>, has_color: bool) -> String {
    let mut text = String::new();
    write_text(&mut text, report).expect("writing to a String cannot fail");
    if has_color { text } else { anstream::adapter::strip_str(&text).to_string() }
}
