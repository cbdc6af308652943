//! Renders the inventory for a terminal: coverage gaps first, then families by prefix.

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::{FamilyEntry, Inventory};
use crate::facts::TtlVerdict;
use crate::report::escape::escape_unprintable;

const HEADINGS: [&str; 6] = ["KEY", "TYPE", "TTL", "READS", "WRITES", "WHERE"];
const TTL_COLUMN: usize = 2;
/// A wider cell misaligns its own row and does not widen the column.
const MAX_COLUMN_WIDTH: usize = 60;

type Row = [String; 6];

struct Table {
    text: String,
    has_color: bool,
    widths: [usize; 6],
}

pub fn render_table(inventory: &Inventory, has_color: bool) -> String {
    let mut table = Table { text: String::new(), has_color, widths: HEADINGS.map(str::len) };
    table.write_section(
        "Not resolved",
        (inventory.iter_unresolved())
            .map(|entry| format!("{}:{}  {}", entry.path, entry.line, entry.format_cause())),
    );
    table.write_section(
        "Files not analyzed in full",
        inventory.skipped.iter().map(|file| format!("{}  {}", file.path, file.reason)),
    );
    table.write_families(inventory);
    table.write_section(
        "Libraries that make their own keys",
        inventory.delegated.iter().map(|entry| {
            let layout = match &entry.globs[..] {
                [] => "layout not known".to_owned(),
                globs => globs.join(" "),
            };
            format!("{}:{}  {}: {layout}", entry.path, entry.line, entry.library)
        }),
    );
    table.write_line(Style::new().bold(), &inventory.format_totals());
    if let Some(note) = inventory.format_uncalled_note() {
        table.write_line(Style::new(), &note);
    }
    if let Some(revision) = &inventory.revision {
        table.write_line(Style::new().dimmed(), &format!("Source revision: {revision}"));
    }
    table.text
}

impl Table {
    fn write_families(&mut self, inventory: &Inventory) {
        if inventory.keys.is_empty() {
            return;
        }
        for row in inventory.keys.iter().map(build_row) {
            for (width, cell) in self.widths.iter_mut().zip(&row) {
                if cell.width() <= MAX_COLUMN_WIDTH {
                    *width = cell.width().max(*width);
                }
            }
        }
        let shared_globs = inventory.collect_shared_globs();
        self.write_row(&HEADINGS.map(String::from), |_| Style::new().dimmed());
        for (segment, families) in inventory.group_by_segment() {
            self.write_line(Style::new().bold(), segment.unwrap_or("(no prefix)"));
            for family in families {
                let ttl_style = match family.ttl {
                    TtlVerdict::Never => AnsiColor::Red.on_default(),
                    TtlVerdict::Sometimes => AnsiColor::Yellow.on_default(),
                    _ => Style::new(),
                };
                self.write_row(&build_row(family), |column| {
                    if column == TTL_COLUMN { ttl_style } else { Style::new() }
                });
                let notes = (family
                    .settings
                    .iter()
                    .map(|entry| format!("setting {}", entry.format_assignment())))
                .chain(
                    family.companions.iter().map(|key| format!("companion key: {}", key.pattern)),
                )
                .chain(family.list_warnings(&shared_globs));
                for note in notes {
                    self.write_line(Style::new().dimmed(), &format!("      {note}"));
                }
            }
        }
        self.text.push('\n');
    }

    fn write_section(&mut self, title: &str, lines: impl Iterator<Item = String>) {
        let mut lines = lines.peekable();
        if lines.peek().is_some() {
            self.write_line(Style::new().bold(), title);
            lines.for_each(|line| self.write_line(Style::new(), &format!("  {line}")));
            self.text.push('\n');
        }
    }

    fn write_row(&mut self, row: &Row, get_style: impl Fn(usize) -> Style) {
        for (column, cell) in row.iter().enumerate() {
            let padding = " ".repeat(self.widths[column].saturating_sub(cell.width()));
            let (before, after) = match HEADINGS[column] {
                "READS" | "WRITES" => (padding, "  ".to_owned()),
                "WHERE" => (String::new(), "\n".to_owned()),
                _ => (String::new(), padding + "  "),
            };
            self.text += &before;
            self.write_styled(get_style(column), cell);
            self.text += &after;
        }
    }

    fn write_line(&mut self, style: Style, text: &str) {
        self.write_styled(style, &escape_unprintable(text));
        self.text.push('\n');
    }

    fn write_styled(&mut self, style: Style, text: &str) {
        let style = if self.has_color { style } else { Style::new() };
        self.text += &format!("{style}{text}{style:#}");
    }
}

fn build_row(family: &FamilyEntry) -> Row {
    let types = family.layout.format_types();
    [
        format!("  {}", family.layout.pattern),
        if types.is_empty() { "-".to_owned() } else { types },
        family.get_ttl_name().to_owned(),
        family.count_reads().to_string(),
        family.count_writes().to_string(),
        family.get_primary_use().map(|entry| entry.format_location()).unwrap_or_default(),
    ]
    .map(|cell| escape_unprintable(&cell).into_owned())
}
