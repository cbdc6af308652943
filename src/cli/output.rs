//! Writes results to stdout or a file, and every other message to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};

use crate::report::Coverage;
use crate::report::escape::escape_unprintable;
use crate::source::Skipped;

const MAX_SKIPPED_WARNINGS: usize = 10;

#[derive(clap::Args)]
pub struct Destination {
    /// Write the result to this file instead of stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Destination {
    pub fn is_file(&self) -> bool {
        self.output.is_some()
    }

    pub fn has_color(&self) -> bool {
        !self.is_file() && stdout_has_color()
    }

    pub fn write_result(&self, result: &str) -> Result<()> {
        match &self.output {
            Some(file) => std::fs::write(file, result)
                .with_context(|| format!("cannot write `{}`", file.display())),
            None => print_result(result),
        }
    }
}

pub fn stdout_has_color() -> bool {
    AutoStream::choice(&io::stdout()) != ColorChoice::Never
}

/// Writes to stdout. A closed pipe is not an error.
pub fn print_result(result: &str) -> Result<()> {
    let choice = if stdout_has_color() { ColorChoice::Always } else { ColorChoice::AlwaysAnsi };
    let mut stdout = AutoStream::new(io::stdout().lock(), choice);
    match stdout.write_all(result.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to stdout"),
    }
}

pub fn print_error(message: impl Display) {
    print_message("error: ", AnsiColor::Red.on_default().bold(), message);
}

pub fn print_warning(message: impl Display) {
    print_message("warning: ", AnsiColor::Yellow.on_default().bold(), message);
}

pub fn print_note(message: impl Display) {
    print_message("", Style::new(), message);
}

pub(super) fn print_coverage(coverage: &Coverage) {
    if let Some(line) = coverage.render_line() {
        print_note(line);
    }
}

pub fn print_skipped(skipped: &[Skipped]) {
    for file in skipped.iter().take(MAX_SKIPPED_WARNINGS) {
        print_warning(format_args!("{}: {}", file.path, file.reason));
    }
    if skipped.len() > MAX_SKIPPED_WARNINGS {
        let remaining_count = skipped.len() - MAX_SKIPPED_WARNINGS;
        print_warning(format_args!("{remaining_count} more skipped; --format json lists them all"));
    }
}

fn print_message(label: &str, style: Style, message: impl Display) {
    let message = message.to_string();
    // If stderr is closed, the error cannot be reported.
    let _ = writeln!(anstream::stderr(), "{style}{label}{style:#}{}", escape_unprintable(&message));
}
