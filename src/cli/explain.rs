//! `redislint explain`: resolves `PATH:LINE` to a line of an analyzed file, and prints its calls.
//!
//! The analysis is the one that `inventory` runs. A location that cannot have been analyzed is an
//! error that names the cause.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::output::{self, Destination};
use super::project::{self, OptionArgs, Project};
use crate::frontend;
use crate::report::{format_count, render_explanation};
use crate::session::Session;
use crate::source::FileId;

#[derive(clap::Args)]
pub struct Args {
    /// The line of the call; a column after it is ignored
    #[arg(value_name = "PATH:LINE", value_parser = parse_location)]
    location: Location,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    options: OptionArgs,
}

#[derive(Clone, Debug, PartialEq)]
struct Location {
    path: PathBuf,
    line: NonZeroU32,
}

pub fn run_explain(args: &Args) -> Result<ExitCode> {
    let Location { path, line } = &args.location;
    if path.is_dir() {
        bail!("`{}` is a directory; expected a source file", path.display());
    }
    let overrides = args.options.build_overrides();
    let Project { session, scope } =
        project::open_projects(std::slice::from_ref(path), &overrides)?.remove(0);
    let (root, sources) = (&session.root, session.get_sources());
    let project_path = &scope.get_paths()[0];
    let displayed_path = root.format_path(project_path);
    let file = find_code_file(&session, project_path)
        .or_else(|cause| bail!("`{displayed_path}` is not analyzed: {cause}"))?;
    let line_count = sources[file].text.lines().count();
    if line.get() as usize > line_count {
        let lines = format_count(line_count, "line", "lines");
        bail!("line {line} is past the end of `{displayed_path}`, which has {lines}");
    }
    let root_path = root.format_path("");
    if !root_path.split('/').all(|segment| matches!(segment, "." | "..")) {
        output::print_note(format_args!(
            "`{displayed_path}` is outside the project of the working directory; \
             analyzing the project in `{root_path}`."
        ));
    }

    let analysis = session.explain_file(file);
    crate::config::reject_unmatched_options(&analysis.unmatched_options)?;
    // Any incomplete file can hide a caller or a constant.
    output::print_skipped(&root.format_skipped(&analysis.skipped));
    let explanation = render_explanation(&analysis, sources, root, file, line.get());
    args.destination.write_result(&explanation)?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the code file at the project path `path`, or the reason why it is not analyzed.
fn find_code_file(session: &Session, path: &str) -> Result<FileId, String> {
    let (sources, filter) = (session.get_sources(), session.get_filter());
    if frontend::is_code(path)
        && let Some(file) = sources.find_file(path)
    {
        return Ok(file);
    }
    if let Some(skipped) = sources.skipped.iter().find(|skipped| skipped.path == path) {
        return Err(skipped.reason.clone());
    }
    if !frontend::is_code(path) {
        return Err(format!("it is not {} source", frontend::describe_languages(|_| true)));
    }
    if filter.is_excluded(path) {
        return Err("a pattern in `exclude` matches it".to_owned());
    }
    Err(match filter.find_omitted_ancestor(path) {
        Some(omitted) => format!(
            "`{}` is omitted by default as tests, build output, a dependency or a hidden \
             directory; a pattern that starts with `!` in `exclude` includes it",
            session.root.format_path(omitted)
        ),
        None if frontend::node::is_node_file(path) => {
            "neither its package nor one that it is linked to by \
            imports uses a Redis client; or it is generated, minified, or ignored by git"
                .to_owned()
        }
        None => "a git ignore pattern matches it, and it is not tracked".to_owned(),
    })
}

/// Accepts `PATH:LINE` and, as findings print it, `PATH:LINE:COLUMN` with an optional colon after it.
fn parse_location(text: &str) -> Result<Location, &'static str> {
    fn split_number(text: &str) -> Option<(&str, &str)> {
        let (rest, number) = text.rsplit_once(':')?;
        let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
        (is_number && !rest.is_empty()).then_some((rest, number))
    }
    let Some((rest, last_number)) = split_number(text.strip_suffix(':').unwrap_or(text)) else {
        return Err("expected PATH:LINE, such as src/carts.py:12");
    };
    let (path, line) = split_number(rest).unwrap_or((rest, last_number));
    let line = line.parse().map_err(|_| "expected a LINE from 1 to 4294967295")?;
    Ok(Location { path: path.into(), line })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::create_proptest_config(64))]

        #[test]
        fn locations_round_trip(
            path in "([A-Z]:)?[a-zé0-9/\\\\ :]{0,12}\\.py",
            line: NonZeroU32,
            column in "(:[0-9]{1,3})?:?",
        ) {
            let expected = Location { path: path.clone().into(), line };
            prop_assert_eq!(parse_location(&format!("{path}:{line}{column}")), Ok(expected));
            prop_assert!(parse_location(&path).is_err());
        }
    }
}
