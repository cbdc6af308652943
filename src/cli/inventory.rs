//! `redislint inventory`.

use std::process::ExitCode;

use anyhow::Result;

use super::output::{self, Destination};
use super::project::{Project, ProjectArgs};
use crate::inventory::{self, Inventory};
use crate::live::render::html;
use crate::report::{Coverage, escape, format_count};
use crate::source::{Root, Scope};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the inventory
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    destination: Destination,
    /// List only the families that start with this text; may be repeated
    #[arg(long, value_name = "TEXT")]
    prefix: Vec<String>,
    /// List only the families that are never, or only sometimes, given a TTL
    #[arg(long)]
    no_ttl: bool,
    #[command(flatten)]
    project: ProjectArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// Families grouped by prefix, for a terminal
    #[default]
    Table,
    /// Everything; the input of audit and purge
    Json,
    /// One row per family, for a spreadsheet
    Csv,
    /// For a wiki page or a ticket
    Markdown,
    /// One SCAN pattern per line
    Globs,
    /// One self-contained page
    Html,
}

pub fn run_inventory(args: &Args) -> Result<ExitCode> {
    let Project { session, scope } = args.project.open_single_project()?;
    let (root, sources) = (&session.root, session.get_sources());
    let (analysis, revision) = rayon::join(
        || session.analyze_project(Some(&scope)),
        || inventory::read_revision(root.repository.as_deref()?),
    );
    crate::config::reject_unmatched_options(&analysis.unmatched_options)?;
    let mut inventory = Inventory::from_analysis(&analysis, sources, root, &scope);
    inventory.revision = revision;
    inventory.retain_families(|family| {
        let has_prefix = |prefix: &String| family.layout.pattern.starts_with(prefix);
        (args.prefix.is_empty() || args.prefix.iter().any(has_prefix))
            && (!args.no_ttl || family.can_lack_ttl())
    });

    output::print_skipped(&inventory.skipped);
    if matches!(args.format, Format::Csv | Format::Globs) {
        warn_of_omissions(&inventory);
    }
    args.destination.write_result(&match args.format {
        Format::Table => inventory::render_table(&inventory, args.destination.has_color()),
        Format::Json => escape::render_json(&inventory),
        Format::Csv => inventory::render_csv(&inventory)?,
        Format::Markdown => inventory::render_markdown(&inventory),
        Format::Globs => inventory::render_globs(&inventory),
        Format::Html => html::render_inventory_page(&format_project_name(root, &scope), &inventory),
    })?;
    let mut coverage = Coverage::default();
    coverage.add_gaps(&analysis.unresolved, &analysis.skipped, sources, &scope);
    output::print_coverage(&coverage);
    Ok(ExitCode::SUCCESS)
}

/// The name of the root directory, with the paths in `scope` if they are not the whole project.
fn format_project_name(root: &Root, scope: &Scope) -> String {
    let name = root.directory.file_name().unwrap_or_default().display();
    if scope.contains("") {
        name.to_string()
    } else {
        format!("{name}: {}", scope.get_paths().join(", "))
    }
}

/// The CSV and glob formats have no field for unresolved calls or delegated libraries.
fn warn_of_omissions(inventory: &Inventory) {
    let unresolved_count = inventory.iter_unresolved().count();
    if unresolved_count > 0 {
        let uses = format_count(unresolved_count, "use", "uses");
        output::print_warning(format_args!(
            "{uses} with an unresolved key left out; see --format table"
        ));
    }
    for entry in &inventory.delegated {
        let (path, line, library) = (&entry.path, entry.line, &entry.library);
        output::print_warning(format_args!(
            "{path}:{line}: the keys that {library} makes are left out"
        ));
    }
}
