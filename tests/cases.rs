//! Runs the cases in `fixtures/cases/*.md`, and the examples in the rules' explanations, against the
//! real binary. `fixtures/cases/README.md` gives the format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use heck::ToKebabCase;
use rayon::prelude::*;
use redislint::rules::RULES;
use regex::Regex;
use serde_json::Value;

static HEADING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^## ").unwrap());
static FILE_BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?ms)^```\w+ (\S+)\n(.*?)^```$").unwrap());
static EXPECT_COMMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\s*(?://|#|--) expect: ").unwrap());
static TREE_VERDICT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\S.*: (?:invariant|differs)$").unwrap());
static FAILED_CHECK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^  ([\w-]+): ").unwrap());

/// The number of cases for one Python process, whose start-up costs as much as several analyses.
const INVARIANCE_BATCH_SIZE: usize = 16;

struct Case {
    name: String,
    /// The text above the file's first heading, whose `Rules:` line is the default.
    preamble: String,
    text: String,
}

struct JsonOutput {
    status: i32,
    document: Value,
}

fn load_cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/cases")).unwrap()
    {
        let path = entry.unwrap().path();
        let file_name = path.file_name().unwrap().to_string_lossy();
        if !file_name.ends_with(".md") || file_name == "README.md" {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        let mut sections = HEADING.split(&text);
        let preamble = sections.next().unwrap();
        cases.extend(sections.map(|section| Case {
            name: format!("{file_name}: {}", section.lines().next().unwrap()),
            preamble: preamble.to_owned(),
            text: section.to_owned(),
        }));
    }
    if let Ok(filter) = std::env::var("CASE") {
        cases.retain(|case| case.name.contains(&filter));
    }
    cases
}

#[test]
fn fixtures_pass() {
    assert_all_pass(&load_cases());
}

#[test]
fn cases_are_invariant_under_transformations() {
    let cases = load_cases();
    let batches: Vec<_> = cases
        .chunk_by(|left, right| left.parse_directive("Options") == right.parse_directive("Options"))
        .flat_map(|group| group.chunks(INVARIANCE_BATCH_SIZE))
        .collect();
    let check_batch = |batch: &[Case]| {
        let workspace = tempfile::tempdir()?;
        // An error names its tree, and so its case.
        let trees: Vec<_> = (batch.iter().enumerate())
            .map(|(index, case)| {
                workspace.path().join(format!("{index}-{}", case.name.to_kebab_case()))
            })
            .collect();
        for (case, tree) in batch.iter().zip(&trees) {
            case.write_project(tree)?;
        }
        run_invariance_script(&trees, &batch[0].parse_directive("Options"))
    };
    let failures = batches.into_par_iter().flat_map_iter(|batch| {
        let reports = check_batch(batch).unwrap();
        batch.iter().zip(reports).map(|(case, report)| case.list_invariance_failures(&report))
    });
    assert_no_failures(&cases, failures.collect());
}

#[test]
fn the_demo_is_invariant_under_transformations() {
    let demo = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/demo");
    let reports = run_invariance_script(&[demo], &[]).unwrap();
    assert!(reports[0].is_empty(), "{}", reports[0]);
}

#[test]
fn transformations_change_code_and_preserve_its_behavior() {
    let scripts = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts");
    let mut command = Command::new("python3");
    command.args(["-m", "unittest", "invariance.tests"]).current_dir(scripts);
    let output = command.output().expect("`python3` is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn each_bad_example_fires_and_each_good_one_does_not() {
    let mut cases = Vec::new();
    for rule in RULES {
        let text = rule.explanation.replace("\r\n", "\n");
        let examples =
            text.split_once("### Bad\n").and_then(|(_, rest)| rest.split_once("### Good\n"));
        let (bad, good) = examples.unwrap_or_else(|| panic!("{} lacks an example", rule.name));
        assert!(
            EXPECT_COMMENT.is_match(bad) && !EXPECT_COMMENT.is_match(good),
            "{}: expected an `expect:` comment in the bad example only",
            rule.name
        );
        cases.extend([("bad", bad), ("good", good)].map(|(kind, example)| Case {
            name: format!("{}: the {kind} example", rule.name),
            preamble: format!("Rules: {}", rule.name),
            text: example.to_owned(),
        }));
    }
    assert_all_pass(&cases);
}

fn assert_all_pass(cases: &[Case]) {
    let failures = (cases.par_iter())
        .map(|case| case.collect_failures().unwrap_or_else(|error| vec![format!("{error:#}")]));
    assert_no_failures(cases, failures.collect());
}

/// `failures` has one list for each of `cases`.
fn assert_no_failures(cases: &[Case], failures: Vec<Vec<String>>) {
    assert!(!cases.is_empty(), "no case to run");
    let mut reports: Vec<_> = (cases.iter().zip(failures))
        .filter(|(_, failures)| !failures.is_empty())
        .map(|(case, failures)| format!("{}\n    {}", case.name, failures.join("\n    ")))
        .collect();
    reports.sort();
    let (failed_count, total) = (reports.len(), cases.len());
    assert!(reports.is_empty(), "\n{}\n{failed_count} of {total} cases failed", reports.join("\n"));
}

impl Case {
    fn collect_failures(&self) -> Result<Vec<String>> {
        let directory = tempfile::tempdir()?;
        let expected_findings = self.write_project(directory.path())?;
        let mut failures = self.compare_findings(directory.path(), &expected_findings)?;
        failures.extend(self.compare_inventory(directory.path())?);
        Ok(failures)
    }

    fn compare_findings(&self, directory: &Path, expected: &[String]) -> Result<Vec<String>> {
        let rules = self.parse_directive("Rules").join(",");
        let mut arguments = vec!["check", "--select", &rules];
        arguments.extend(self.parse_directive("Options"));
        arguments.extend(self.parse_directive("Paths"));
        let output = run_all_variants(directory, &arguments)?;
        let actual: Vec<_> = get_array(&output.document, "findings")?
            .iter()
            .map(|finding| format!("{} {}", format_location(finding), get_string(finding, "rule")))
            .collect();
        let mut failures = describe_differences(expected, &actual);
        if output.status != i32::from(!actual.is_empty()) {
            failures.push(format!("exit status {}", output.status));
        }
        Ok(failures)
    }

    fn compare_inventory(&self, directory: &Path) -> Result<Vec<String>> {
        let arguments = [vec!["inventory"], self.parse_directive("Options")].concat();
        let inventory = run_all_variants(directory, &arguments)?.document;
        let mut failures = Vec::new();

        let expected_skipped = self.parse_block("skipped").unwrap_or_default();
        let skipped = get_array(&inventory, "skipped")?;
        for entry in skipped {
            let path = get_string(entry, "path");
            if !expected_skipped.iter().any(|expected| expected == path) {
                failures.push(format!("skipped {path}: {}", get_string(entry, "reason")));
            }
        }
        for path in &expected_skipped {
            if skipped.iter().all(|entry| get_string(entry, "path") != path) {
                failures.push(format!("not skipped: {path}"));
            }
        }

        if let Some(expected) = self.parse_block("inventory") {
            let actual: Vec<_> = get_array(&inventory, "keys")?
                .iter()
                .map(|key| format!("{} {}", get_string(key, "glob"), get_string(key, "ttl")))
                .collect();
            failures.extend(describe_differences(&expected, &actual));
        }
        if let Some(expected) = self.parse_block("unresolved") {
            // One line may have several entries of one kind.
            let actual: BTreeSet<_> = get_array(&inventory, "unresolved")?
                .iter()
                .filter(|entry| entry["uncalled"] != true)
                .map(|entry| format!("{} {}", format_location(entry), get_string(entry, "kind")))
                .collect();
            failures.extend(describe_differences(&expected, &Vec::from_iter(actual)));
        }
        Ok(failures)
    }

    /// Exactly the checks that `Varies:` names must have a difference in `report`.
    fn list_invariance_failures(&self, report: &str) -> Vec<String> {
        let known_checks = self.parse_directive("Varies");
        let failed_checks: Vec<_> =
            FAILED_CHECK.captures_iter(report).map(|check| check.extract::<1>().1[0]).collect();
        if failed_checks == known_checks {
            return Vec::new();
        }
        let summary =
            format!("`Varies:` has {known_checks:?}, but the results vary with {failed_checks:?}");
        [summary].into_iter().chain(report.lines().skip(1).map(str::to_owned)).collect()
    }

    /// Writes the files without their `expect:` comments, and returns the expected findings.
    fn write_project(&self, directory: &Path) -> Result<Vec<String>> {
        if !FILE_BLOCK.is_match(&self.text) {
            bail!("the case has no file");
        }
        let mut expected = Vec::new();
        for (_, [path, source]) in FILE_BLOCK.captures_iter(&self.text).map(|file| file.extract()) {
            let mut code = String::new();
            for (line_number, line) in (1..).zip(source.lines()) {
                let mut parts = EXPECT_COMMENT.split(line);
                code.extend([parts.next().unwrap_or_default(), "\n"]);
                let rules = parts.flat_map(|rules| rules.split(", "));
                expected.extend(rules.map(|rule| format!("{path}:{line_number} {rule}")));
            }
            let path = directory.join(path);
            fs::create_dir_all(path.parent().context("the path has no parent directory")?)?;
            fs::write(path, code)?;
        }
        Ok(expected)
    }

    fn parse_directive(&self, name: &str) -> Vec<&str> {
        let mut lines = self.text.lines().chain(self.preamble.lines());
        let values = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        values.unwrap_or_default().split([',', ' ']).filter(|value| !value.is_empty()).collect()
    }

    /// The lines of the fenced block whose whole info string is `name`.
    fn parse_block(&self, name: &str) -> Option<Vec<String>> {
        let (_, rest) = self.text.split_once(&format!("\n```{name}\n"))?;
        Some(rest.lines().take_while(|&line| line != "```").map(str::to_owned).collect())
    }
}

/// Runs the all-files oracle and the metamorphic checks of `scripts/check_invariance.py`, and
/// returns its list of differences for each of `trees`.
fn run_invariance_script(trees: &[PathBuf], options: &[&str]) -> Result<Vec<String>> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("scripts/check_invariance.py");
    let mut command = Command::new("python3");
    command.arg(script).arg(env!("CARGO_BIN_EXE_redislint")).args(trees);
    command.args(options.iter().map(|option| format!("--option={option}")));
    let output = command.output().context("cannot run `python3`")?;
    let stdout = String::from_utf8(output.stdout)?;
    let reports: Vec<_> =
        TREE_VERDICT.split(&stdout).skip(1).map(|report| report.trim_end().to_owned()).collect();
    let expected_status = i32::from(FAILED_CHECK.is_match(&stdout));
    if output.status.code() != Some(expected_status) || reports.len() != trees.len() {
        bail!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(reports)
}

/// Fails if `--parse-everything`, the thread count or the deferral of short bodies changes the output.
fn run_all_variants(directory: &Path, arguments: &[&str]) -> Result<JsonOutput> {
    let run_binary = |flags: &[&str], thread_count: &str, lowered_limit: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_redislint"));
        command.env("REDISLINT_TEST_LIMIT", lowered_limit);
        command.args(arguments).args(["--format", "json"]).args(flags);
        command.env("RAYON_NUM_THREADS", thread_count).current_dir(directory).output()
    };
    let default = run_binary(&[], "4", "")?;
    let Some(status @ (0 | 1)) = default.status.code() else {
        bail!("{}: {}", default.status, String::from_utf8_lossy(&default.stderr).trim());
    };
    for (variant, output) in [
        ("--parse-everything", run_binary(&["--parse-everything"], "4", "")?),
        ("one thread and every body deferred", run_binary(&[], "1", "MIN_DEFERRED_BODY_BYTES")?),
    ] {
        if (output.status, &output.stdout) != (default.status, &default.stdout) {
            bail!("`{}` gives a different result with {variant}", arguments[0]);
        }
    }
    let document = serde_json::from_slice(&default.stdout).context("the output is not JSON")?;
    Ok(JsonOutput { status, document })
}

fn get_array<'a>(object: &'a Value, field: &str) -> Result<&'a Vec<Value>> {
    object[field].as_array().with_context(|| format!("the output has no array `{field}`"))
}

fn get_string<'a>(object: &'a Value, field: &str) -> &'a str {
    object[field].as_str().unwrap_or("?")
}

fn format_location(entry: &Value) -> String {
    format!("{}:{}", get_string(entry, "path"), entry["line"])
}

/// Compares multisets, so that a finding that is reported twice is a failure.
fn describe_differences(expected: &[String], actual: &[String]) -> Vec<String> {
    let mut surplus = BTreeMap::<_, i32>::new();
    expected.iter().for_each(|row| *surplus.entry(row).or_default() -= 1);
    actual.iter().for_each(|row| *surplus.entry(row).or_default() += 1);
    (surplus.into_iter().filter(|&(_, count)| count != 0))
        .map(|(row, count)| format!("{} {row}", if count < 0 { "missing" } else { "unexpected" }))
        .collect()
}
