//! Renders the inventory as globs, CSV and Markdown. Text from the source is escaped for each format.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{FamilyEntry, Inventory, SettingEntry, UseEntry};
use crate::report::escape::{escape_unprintable, is_unprintable, replace_characters};

/// The number of locations in a Markdown row. JSON has every use.
const MAX_LOCATIONS: usize = 3;

/// One SCAN pattern a line. An unprintable character becomes a `?` for each byte.
pub fn render_globs(inventory: &Inventory) -> String {
    let globs: BTreeSet<_> = inventory.iter_layouts().map(|layout| &layout.glob).collect();
    globs.into_iter().map(|glob| format_glob_line(glob) + "\n").collect()
}

/// A glob as [`render_globs`] prints it.
pub fn format_glob_line(glob: &str) -> String {
    replace_characters(glob, is_unprintable, |character| "?".repeat(character.len_utf8()))
        .into_owned()
}

pub fn render_csv(inventory: &Inventory) -> Result<String> {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    writer.write_record([
        "pattern",
        "glob",
        "prefix",
        "types",
        "ttl",
        "reads",
        "writes",
        "where",
        "settings",
        "companions",
        "notes",
    ])?;
    let shared_globs = inventory.collect_shared_globs();
    for family in &inventory.keys {
        let cells = [
            family.layout.pattern.clone(),
            family.layout.glob.clone(),
            family.prefix.clone(),
            family.layout.format_types(),
            family.get_ttl_name().to_owned(),
            family.count_reads().to_string(),
            family.count_writes().to_string(),
            family.get_primary_use().map(UseEntry::format_location).unwrap_or_default(),
            join_items(family.settings.iter().map(SettingEntry::format_assignment), ", "),
            join_items(family.companions.iter().map(|layout| layout.glob.clone()), " "),
            family.list_warnings(&shared_globs).join(". "),
        ];
        writer.write_record(cells.map(|cell| escape_formula(&cell)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Inserts an apostrophe before text that a spreadsheet would evaluate as a formula. In many locales
/// spreadsheets also start a new cell at a semicolon.
fn escape_formula(cell: &str) -> String {
    let escape_fragment = |fragment: &str| {
        let is_formula =
            fragment.trim_start().trim_start_matches('"').starts_with(['=', '+', '-', '@']);
        if is_formula { format!("'{fragment}") } else { fragment.to_owned() }
    };
    join_items(escape_unprintable(cell).split(';').map(escape_fragment), ";")
}

pub fn render_markdown(inventory: &Inventory) -> String {
    let mut page = format!("# Redis keys\n\n{}\n", inventory.format_totals());
    if let Some(note) = inventory.format_uncalled_note() {
        page += &format!("{note}\n");
    }
    if let Some(revision) = &inventory.revision {
        page += &format!("Source revision: {}.\n", render_code(revision));
    }
    let render_location = |path: &str, line: u32| render_code(&format!("{path}:{line}"));
    page += &render_section(
        "Not resolved",
        &["Where", "Command", "Why"],
        inventory.iter_unresolved().map(|entry| {
            vec![
                render_location(&entry.path, entry.line),
                escape_markdown(&entry.command),
                escape_markdown(&entry.reason),
            ]
        }),
    );
    page += &render_section(
        "Files not analyzed in full",
        &["File", "Why"],
        inventory
            .skipped
            .iter()
            .map(|file| vec![render_code(&file.path), escape_markdown(&file.reason)]),
    );
    let shared_globs = inventory.collect_shared_globs();
    for (segment, families) in inventory.group_by_segment() {
        let rows = families.into_iter().map(|family| {
            let settings =
                family.settings.iter().map(|entry| ("setting", entry.format_assignment()));
            let companions =
                family.companions.iter().map(|key| ("companion key:", key.glob.clone()));
            let notes = (settings.chain(companions))
                .map(|(kind, text)| format!("{kind} {}", render_code(&text)))
                .chain(family.list_warnings(&shared_globs));
            vec![
                render_code(&family.layout.pattern),
                render_code(&family.layout.glob),
                family.layout.format_types(),
                family.get_ttl_name().to_owned(),
                family.count_reads().to_string(),
                family.count_writes().to_string(),
                render_locations(family),
                join_items(notes, "; "),
            ]
        });
        page += &render_section(
            &segment.map_or_else(|| "No prefix".to_owned(), render_code),
            &["Key", "SCAN pattern", "Type", "TTL", "Reads", "Writes", "Where", "Notes"],
            rows,
        );
    }
    page += &render_section(
        "Libraries that make their own keys",
        &["Library", "Default layout", "Where"],
        inventory.delegated.iter().map(|entry| {
            let globs = join_items(entry.globs.iter().map(|glob| render_code(glob)), ", ");
            vec![escape_markdown(&entry.library), globs, render_location(&entry.path, entry.line)]
        }),
    );
    page
}

fn render_section(
    title: &str,
    headings: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
) -> String {
    let render_row = |cells: Vec<String>| {
        format!("| {} |\n", join_items(cells.iter().map(|cell| cell.replace('|', "\\|")), " | "))
    };
    let body: String = rows.map(render_row).collect();
    if body.is_empty() {
        return body;
    }
    let delimiter_row = " --- |".repeat(headings.len());
    format!("\n## {title}\n\n| {} |\n|{delimiter_row}\n{body}", headings.join(" | "))
}

fn render_locations(family: &FamilyEntry) -> String {
    let mut seen = BTreeSet::new();
    let uses = family.get_primary_use().into_iter().chain(&family.uses);
    let locations: Vec<_> = uses.filter(|entry| seen.insert((&entry.path, entry.line))).collect();
    let shown = join_items(
        locations.iter().take(MAX_LOCATIONS).map(|entry| render_code(&entry.format_location())),
        ", ",
    );
    match locations.len().saturating_sub(MAX_LOCATIONS) {
        0 => shown,
        omitted_count => format!("{shown} and {omitted_count} more"),
    }
}

/// A code span whose fence is longer than any run of backticks in `text`.
fn render_code(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let space = if longest_run > 0 || text.starts_with(' ') { " " } else { "" };
    format!("{fence}{space}{}{space}{fence}", escape_unprintable(text))
}

/// Escapes a message for Markdown. Text between backticks becomes a code span.
fn escape_markdown(text: &str) -> String {
    let escape_fragment = |(index, fragment): (usize, &str)| {
        if index % 2 == 1 && !fragment.is_empty() {
            return render_code(fragment);
        }
        let mut escaped = String::new();
        for character in escape_unprintable(fragment).chars() {
            if "\\*_[]<>&~$@".contains(character) {
                escaped.push('\\');
            }
            escaped.push(character);
        }
        escaped
    };
    text.split('`').enumerate().map(escape_fragment).collect()
}

fn join_items(items: impl Iterator<Item = String>, separator: &str) -> String {
    items.collect::<Vec<_>>().join(separator)
}
