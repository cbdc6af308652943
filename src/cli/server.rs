//! `redislint server`: runs the language server on stdin and stdout.
//!
//! It opens projects as `check` does, with the same options.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use lsp_server::Connection;
use rayon::ThreadPool;

use super::project::{self, OptionArgs};
use crate::config::{Overrides, Selection};
use crate::server::serve_connection;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    selection: Selection,
}

pub fn run_server(args: Args, pool: ThreadPool) -> Result<ExitCode> {
    let overrides = Overrides { selection: args.selection, ..args.options.build_overrides() };
    let open_sessions = move |path: &Path| {
        let projects = project::open_projects(&[path.to_owned()], &overrides)?;
        Ok(projects.into_iter().map(|project| project.session).collect())
    };
    let (connection, io_threads) = Connection::stdio();
    let status = serve_connection(connection, pool, Box::new(open_sessions))?;
    io_threads.join().context("cannot communicate with the editor")?;
    Ok(status)
}
