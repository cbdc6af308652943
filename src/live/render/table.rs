//! Aligned columns, and the formats of the numbers in them.

use std::fmt::{self, Write};

use anstyle::Style;
use indicatif::{BinaryBytes, HumanCount};
use unicode_width::UnicodeWidthStr;

use crate::report::escape::escape_unprintable;

pub const BOLD: Style = Style::new().bold();

/// A heading that starts with `>` has a right-aligned column. An empty table is not written, and
/// rows beyond `max_rows` are only counted.
pub fn write_table<const N: usize>(
    output: &mut dyn Write,
    headings: [&str; N],
    max_rows: usize,
    rows: impl IntoIterator<Item = [String; N]>,
) -> fmt::Result {
    let mut rows = rows.into_iter();
    let mut lines = vec![headings.map(|heading| heading.trim_start_matches('>').to_owned())];
    lines.extend(
        rows.by_ref()
            .take(max_rows)
            .map(|row| row.map(|cell| escape_unprintable(&cell).into_owned())),
    );
    if lines.len() == 1 {
        return Ok(());
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        lines.iter().map(|line| line[column].width()).max().unwrap_or(0)
    });
    writeln!(output)?;
    for (index, line) in lines.iter().enumerate() {
        let cells = line.iter().zip(widths).zip(headings).map(|((cell, width), heading)| {
            let padding = " ".repeat(width - cell.width());
            if heading.starts_with('>') {
                format!("{padding}{cell}  ")
            } else {
                format!("{cell}{padding}  ")
            }
        });
        let style = if index == 0 { BOLD } else { Style::new() };
        writeln!(output, "{style}{}{style:#}", cells.collect::<String>().trim_end())?;
    }
    if let omitted_count @ 1.. = rows.count() {
        writeln!(output, "and {omitted_count} more, which --format json lists")?;
    }
    Ok(())
}

pub fn format_count(number: u64) -> String {
    HumanCount(number).to_string()
}

pub fn format_key_count(number: u64) -> String {
    format!("{} {}", format_count(number), if number == 1 { "key" } else { "keys" })
}

pub fn format_bytes(bytes: Option<u64>) -> String {
    bytes.map_or("?".into(), |bytes| BinaryBytes(bytes).to_string())
}

/// The two largest units, such as `29d 23h`.
pub fn format_duration(milliseconds: u64) -> String {
    match milliseconds.div_ceil(1000) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..86400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {}h", seconds / 86400, seconds / 3600 % 24),
    }
}
