//! A repository of several services, each with its own configuration.

use crate::support::{NO_FINDINGS, TestProject, format_python_module, get_string, iter_array};

const BASELINE: &str = "redislint-baseline.json";

fn create_services(shop_body: &str, jobs_body: &str) -> TestProject {
    let project = TestProject::new();
    project
        .write_file("services/shop/redislint.toml", "prefixes = ['shop:']")
        .write_file("services/shop/app.py", format_python_module(shop_body))
        .write_file("services/jobs/pyproject.toml", "[tool.redislint]\nprefixes = ['jobs:']")
        .write_file("services/jobs/app.py", format_python_module(jobs_body))
        .create_repository();
    project
}

#[test]
fn nearest_configuration_applies_to_each_file() {
    let project =
        create_services("r.get('shop:a')\nr.get('other:a')", "r.get('shop:a')\nr.get('other:a')");
    project.write_file("redislint.toml", "ignore = ['unprefixed-key']");
    project.write_file("tool.py", format_python_module("r.get('unprefixed')"));
    let expected = [
        "services/jobs/app.py:5 unprefixed-key",
        "services/jobs/app.py:6 unprefixed-key",
        "services/shop/app.py:6 unprefixed-key",
    ];
    assert_eq!(project.list_findings(&[]), expected);
    assert_eq!(project.list_findings(&["services/shop", "services/jobs"]), expected);
    assert_eq!(project.list_findings_in("services/shop", &[]), ["app.py:6 unprefixed-key"]);
}

#[test]
fn patterns_are_relative_to_their_configuration() {
    let project = create_services("r.keys('*')\nr.flushdb()", "r.keys('*')");
    let config = "exclude = ['/old/']\n[per-file-ignores]\n'/app.py' = ['keys-command']";
    project.write_file("services/shop/redislint.toml", config);
    project.write_file("redislint.toml", "exclude = ['scripts/']");
    for path in ["services/shop/old/a.py", "services/shop/scripts/a.py", "scripts/a.py"] {
        project.write_file(path, format_python_module("r.flushall()"));
    }
    let expected = [
        "services/jobs/app.py:5 keys-command",
        "services/shop/app.py:6 dangerous-command",
        "services/shop/scripts/a.py:5 dangerous-command",
    ];
    assert_eq!(project.list_findings(&[]), expected);
}

#[test]
fn failure_level_is_per_configuration() {
    let project = create_services("r.hgetall('shop:all')", "pass");
    assert_eq!(project.run_redislint(&["check"]).status, 1);
    project.write_file("services/shop/redislint.toml", "fail-on = 'error'");
    assert_eq!(project.run_redislint(&["check"]).status, 0);
}

#[test]
fn names_resolve_across_services() {
    let project = create_services("from shared.names import STOCK\nr.set(STOCK + id, 1)", "pass");
    project.write_file("shared/names.py", "STOCK = 'shop:stock:'");
    assert_eq!(project.list_globs(&["services/shop"]), ["shop:stock:*"]);
}

#[test]
fn inventory_lists_other_services_under_their_own_settings() {
    let read_key = "import os\nr.get(os.environ['SPACE'] + ':a')";
    let project = create_services(read_key, read_key);
    project.write_file("services/shop/redislint.toml", "define = { SPACE = 'shop' }");
    project.write_file(
        "services/jobs/redislint.toml",
        "key-prefix = 'eu:'\ndefine = { SPACE = 'jobs' }",
    );
    assert_eq!(project.list_globs(&[]), ["eu:jobs:a", "shop:a"]);
    let inventory =
        project.run_redislint(&["inventory", "--format", "json", "services/shop"]).parse_json();
    let outside: Vec<_> =
        iter_array(&inventory["outside"]).map(|family| get_string(&family["glob"])).collect();
    assert_eq!(outside, ["eu:jobs:a"]);
}

#[test]
fn each_service_keeps_its_own_baseline() {
    let project = create_services("r.keys('shop:*')", "r.flushdb()");
    let services = ["services/jobs/", "services/shop/"];
    project.list_findings(&[&["--update-baseline"], &services[..]].concat());
    let baseline = project.read_file(&format!("services/shop/{BASELINE}"));
    assert!(
        baseline.contains(r#""path":"app.py""#) && !baseline.contains("dangerous"),
        "{baseline}"
    );
    assert_eq!(project.list_findings(&services), NO_FINDINGS);
    assert_eq!(project.list_findings(&[]), NO_FINDINGS);
    assert!(!project.get_path(BASELINE).exists());

    project.write_file("services/shop/app.py", format_python_module("r.flushdb()"));
    assert_eq!(project.list_findings(&services), ["services/shop/app.py:5 dangerous-command"]);
    project.list_findings(&["--update-baseline"]);
    let baseline = project.read_file(&format!("services/shop/{BASELINE}"));
    assert!(baseline.contains("dangerous") && !baseline.contains("keys-command"), "{baseline}");
}

#[test]
fn root_baseline_covers_every_service() {
    let project = create_services("r.keys('shop:*')", "r.flushdb()");
    project.list_findings(&["--update-baseline"]);
    assert!(!project.get_path(&format!("services/shop/{BASELINE}")).exists());
    assert_eq!(project.list_findings(&["services/shop"]), NO_FINDINGS);
}

#[test]
fn omitted_directory_with_a_configuration_is_its_own_project() {
    let project = create_services("pass", "pass");
    project
        .write_file("redislint.toml", "exclude = ['examples/']")
        .write_file(".gitignore", "local/");
    for directory in ["examples/demo", "tests/demo", "local"] {
        project.write_file(&format!("{directory}/redislint.toml"), "");
        project.write_file(&format!("{directory}/a.py"), format_python_module("r.flushdb()"));
        let expected = format!("{directory}/a.py:5 dangerous-command");
        assert_eq!(project.list_findings(&[directory]), [expected]);
    }
    assert_eq!(project.list_findings(&[]), NO_FINDINGS);
    let output = project.run_redislint(&["inventory", "services", "local"]);
    assert!(output.expect_error().contains("one project"));
}
