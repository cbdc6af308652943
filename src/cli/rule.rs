//! `redislint rule`.

use std::process::ExitCode;

use anyhow::Result;

use super::output;
use crate::config::find_rule;
use crate::report::get_level_name;
use crate::rules::{RULES, Rule};

#[derive(clap::Args)]
pub struct Args {
    /// The rule to explain; without it, all are listed
    name: Option<String>,
}

pub fn run_rule(args: &Args) -> Result<ExitCode> {
    let text = match &args.name {
        Some(name) => render_explanation(find_rule(name).map_err(anyhow::Error::msg)?),
        None => format!(
            "On by default:\n{}\nOff by default (--extend-select strict):\n{}",
            render_list(|rule| !rule.is_strict),
            render_list(|rule| rule.is_strict)
        ),
    };
    output::print_result(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn render_explanation(rule: &Rule) -> String {
    let default =
        if rule.is_strict { "off by default, in the group `strict`" } else { "on by default" };
    format!(
        "# {} ({}, {default})\n\n{}\n",
        rule.name,
        get_level_name(rule.level),
        rule.explanation.trim()
    )
}

fn render_list(is_listed: fn(&Rule) -> bool) -> String {
    let width = RULES.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    (RULES.iter().filter(|rule| is_listed(rule)))
        .map(|rule| {
            format!(
                "  {:width$}  {:7}  {}\n",
                rule.name,
                get_level_name(rule.level),
                rule.get_summary()
            )
        })
        .collect()
}
