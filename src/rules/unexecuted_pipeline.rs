//! Reports commands that are queued on a pipeline which some path does not execute.

use super::{Context, Finding, Level, Rule};
use crate::facts::{Execution, FixKind, Misuse, MisuseKind};

pub static RULE: Rule = Rule {
    name: "unexecuted-pipeline",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("unexecuted_pipeline.md"),
    check: check_unexecuted_pipeline,
};

fn check_unexecuted_pipeline(context: &Context) -> Vec<Finding> {
    context.analysis.misuses.iter().filter_map(|misuse| report_misuse(context, misuse)).collect()
}

fn report_misuse(context: &Context, misuse: &Misuse) -> Option<Finding> {
    let MisuseKind::UnexecutedBatch { command, start, method, execution } = misuse.kind else {
        return None;
    };
    let report_problem = |problem: String| {
        RULE.report_location(&misuse.location, format!("{command} is {problem}"))
            .with_label("only queues the command")
            .add_cause_location(start, "the pipeline is created here")
    };
    let finding = match execution {
        Execution::Missing => report_problem(format!("never sent, because no `{method}()` follows it"))
            .with_help(format!("call `{method}()` after the last command; closing the pipeline discards its commands")),
        Execution::Skipped(span) => report_problem(format!("not sent on a path that skips `{method}()`"))
            .add_cause_location(span, "some path does not reach this")
            .with_help(format!("call `{method}()` on every path after the last command, or discard the commands explicitly")),
        Execution::Unawaited(span) => report_problem(format!("never sent, because the result of `{method}()` is discarded"))
            .add_cause_location(span, "sends nothing until it is awaited or subscribed to")
            .with_help(format!("await the result of `{method}()`, or subscribe to it")),
    };
    let Execution::Unawaited(span) = execution else { return Some(finding) };
    Some(Finding { fix: context.find_fix(span, FixKind::Await), ..finding })
}
