//! Reports code files that may use Redis and were not read or parsed in full.

use std::collections::BTreeSet;

use super::{Context, Finding, Level, Rule};
use crate::facts::CallLocation;
use crate::frontend;
use crate::libraries::redis::may_name_client;
use crate::source::{FileId, Span, UnreadCode};

pub static RULE: Rule = Rule {
    name: "unanalyzed-file",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("unanalyzed_file.md"),
    check: check_unanalyzed_file,
};

fn check_unanalyzed_file(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for skipped in context.analysis.skipped.iter().filter(|file| frontend::is_code(&file.path)) {
        let Some(file) = find_relevant_file(context, &skipped.path) else { continue };
        let span = Span { file, start: 0, end: 0 };
        let location = CallLocation { span, call: span, function: "".into() };
        let message =
            format!("this file may use Redis and was not checked in full ({})", skipped.reason);
        findings.push(RULE.report_location(&location, message).with_help(
            "fix the cause; if the file sends no Redis command, list it under `exclude` in \
             redislint.toml",
        ));
    }
    findings
}

/// The id of the skipped file at `path`, unless it cannot use Redis.
fn find_relevant_file(context: &Context, path: &str) -> Option<FileId> {
    // The analysis lists a file that it read only if the file affects the result.
    let Some((file, code)) = context.sources.find_unread_file(path) else {
        return context.sources.find_file(path);
    };
    let may_use_redis = match code {
        UnreadCode::NotApplicable => false,
        UnreadCode::Unknown => true,
        UnreadCode::Identifiers(identifiers) => {
            identifiers.iter().any(|identifier| may_name_client(identifier))
                || collect_redis_module_names(context)
                    .iter()
                    .any(|&name| identifiers.contains(name))
        }
    };
    may_use_redis.then_some(file)
}

/// The names under which the files that send commands, directly or not, are imported.
fn collect_redis_module_names<'a>(context: &Context<'a>) -> BTreeSet<&'a str> {
    let frames = context.analysis.operations.iter().flat_map(|operation| &operation.call_stack);
    let files: BTreeSet<_> = frames.map(|frame| frame.span.file).collect();
    let get_module_name = |file| {
        let path: &str = &context.sources[file].path;
        path.rsplit(['/', '.']).skip(1).find(|&name| name != "__init__")
    };
    files.into_iter().filter_map(get_module_name).collect()
}
