//! Compares the keys that redislint predicts with those that compiled or interpreted code sends.
//!
//! A seeded generator writes small programs, each of which builds one key. Every key that a program
//! sends must match a predicted template, and a program without run-time input must be predicted
//! exactly. `DIFFERENTIAL_PROGRAMS` sets the number of programs for each language, and
//! `DIFFERENTIAL_SEED` the seed of the first.

mod generator;
mod go;
mod grammar;
mod java;
mod kotlin;
mod python;
mod typescript;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use generator::{Program, generate_program};
use grammar::Language;
use redislint::template::{Part, PlaceholderFormat, Template};
use regex::Regex;

const DEFAULT_PROGRAM_COUNT: u64 = 400;
/// Programs in one source file, which takes one run of each tool.
const BATCH_SIZE: usize = 500;
const MAX_REPORTED_FAILURES: usize = 6;

#[test]
fn go_keys_match_the_prediction() -> Result<()> {
    compare_programs(&go::GO)
}

#[test]
fn java_keys_match_the_prediction() -> Result<()> {
    compare_programs(&java::JAVA)
}

#[test]
fn kotlin_keys_match_the_prediction() -> Result<()> {
    compare_programs(&kotlin::KOTLIN)
}

#[test]
fn python_keys_match_the_prediction() -> Result<()> {
    compare_programs(&python::PYTHON)
}

#[test]
fn typescript_keys_match_the_prediction() -> Result<()> {
    compare_programs(&typescript::TYPESCRIPT)
}

fn read_option(name: &str, default: u64) -> Result<u64> {
    std::env::var(name).map_or(Ok(default), |value| {
        value.parse().with_context(|| format!("{name} must be an integer, not `{value}`"))
    })
}

fn compare_programs(language: &Language) -> Result<()> {
    let first_seed = read_option("DIFFERENTIAL_SEED", 0)?;
    let seeds =
        first_seed..first_seed + read_option("DIFFERENTIAL_PROGRAMS", DEFAULT_PROGRAM_COUNT)?;
    let programs: Vec<_> = seeds.map(|seed| generate_program(language, seed)).collect();
    let (mut failures, mut compared_count) = (Vec::new(), 0);
    for batch in programs.chunks(BATCH_SIZE) {
        let directory = tempfile::tempdir()?;
        let project = directory.path().join("project");
        std::fs::create_dir(&project)?;
        std::fs::write(project.join(language.file_name), language.render_file(batch))?;
        let sent = group_by_seed(
            (language.run_programs)(directory.path())?
                .lines()
                .map(|key| (key.to_owned(), key.to_owned())),
        );
        let predicted = group_by_seed(
            predict_templates(&project)?
                .into_iter()
                .map(|template| (template.to_string(), template)),
        );
        for program in batch {
            // A program that throws on every input sends no key.
            let Some(keys) = sent.get(&program.seed) else { continue };
            compared_count += 1;
            failures.extend(describe_mismatch(
                program,
                keys,
                predicted.get(&program.seed).unwrap_or(&BTreeSet::new()),
            ));
        }
    }
    println!("compared {compared_count} of {} programs", programs.len());
    ensure!(
        compared_count * 2 > programs.len(),
        "only {compared_count} of {} programs sent a key",
        programs.len()
    );
    let failure_count = failures.len();
    failures.sort_by_key(String::len);
    failures.truncate(MAX_REPORTED_FAILURES);
    ensure!(
        failures.is_empty(),
        "{failure_count} programs were mispredicted; the shortest:\n\n{}",
        failures.join("\n")
    );
    Ok(())
}

/// Groups `items` by the seed in their text, which starts with `p<seed>:`.
fn group_by_seed<T: Ord>(items: impl Iterator<Item = (String, T)>) -> BTreeMap<u64, BTreeSet<T>> {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for (text, item) in items {
        if let Some(seed) =
            text.strip_prefix('p').and_then(|rest| rest.split_once(':')?.0.parse().ok())
        {
            groups.entry(seed).or_default().insert(item);
        }
    }
    groups
}

/// Runs `command`, and returns its standard output.
fn run_command(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .with_context(|| format!("cannot start {command:?}; scripts/test installs it"))?;
    ensure!(
        output.status.success(),
        "{:?} failed: {}",
        command.get_program(),
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

fn predict_templates(project: &Path) -> Result<Vec<Template>> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_redislint"));
    let inventory: serde_json::Value = serde_json::from_str(&run_command(
        command.args(["inventory", "--format", "json", "."]).current_dir(project),
    )?)?;
    let families = inventory["keys"].as_array().context("the inventory has no `keys`")?;
    families.iter().map(|family| Ok(serde_json::from_value(family["parts"].clone())?)).collect()
}

fn describe_mismatch(
    program: &Program,
    keys: &BTreeSet<String>,
    templates: &BTreeSet<Template>,
) -> Option<String> {
    let predicted: BTreeSet<_> = templates.iter().map(Template::to_string).collect();
    let problem = if program.is_closed {
        (predicted != *keys).then(|| format!("sends exactly {keys:?}"))?
    } else {
        let patterns: Vec<_> = templates.iter().map(compile_template).collect();
        format!(
            "sends {:?}",
            keys.iter().find(|key| !patterns.iter().any(|pattern| pattern.is_match(key)))?
        )
    };
    Some(format!(
        "seed {} {problem}, but the prediction is {predicted:?}:\n{}\n",
        program.seed, program.body
    ))
}

fn compile_template(template: &Template) -> Regex {
    let parts = template.get_parts().iter().map(|part| match part {
        Part::Text { text } => regex::escape(text),
        Part::Placeholder(placeholder) => match placeholder.format {
            PlaceholderFormat::Digits => "-?[0-9]+",
            PlaceholderFormat::Uuid => "[0-9a-f-]{36}",
            PlaceholderFormat::NotEmpty => ".+",
            PlaceholderFormat::Any | PlaceholderFormat::Delimited => ".*",
        }
        .to_owned(),
    });
    Regex::new(&format!("^{}$", parts.collect::<String>()))
        .expect("escaped text is a valid pattern")
}
