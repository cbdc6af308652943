//! One policy for many projects: `extend`, `--config`, settings in `prefixes`, and reasons.

use crate::support::{NO_FINDINGS, TestProject, format_python_module};

/// Line 5 has no TTL, and line 6 calls KEYS.
fn format_faulty_source() -> String {
    format_python_module("r.set(f'shop:cart:{id}', 1)\nr.keys('shop:cart:*')")
}

#[test]
fn a_file_overrides_the_values_and_adds_to_the_rules_that_it_inherits() {
    let project = TestProject::new();
    project
        .write_file("app.py", format_faulty_source())
        .write_file("scripts/job.py", format_faulty_source())
        .write_file("policy/base.toml", "prefixes = ['other:']\nignore = ['keys-command']")
        .write_file(
            "policy/company.toml",
            "extend = 'base.toml'\nexclude = ['/scripts/']\n[persistent]\n'shop:cart:*' = 'kept'",
        )
        .write_file("redislint.toml", "extend = 'policy/company.toml'");
    assert_eq!(project.list_findings(&[]), ["app.py:5 unprefixed-key"]);
    project.write_file(
        "redislint.toml",
        "extend = 'policy/company.toml'\nprefixes = ['shop:']\nextend-select = ['keys-command']",
    );
    assert_eq!(project.list_findings(&[]), ["app.py:6 keys-command"]);
}

#[test]
fn patterns_that_are_inherited_from_a_parent_directory_match_the_same_files() {
    let project = TestProject::new();
    let root_config =
        "[tool.redislint]\nselect = ['keys-command']\nexclude = ['/jobs/', 'shop/old/']";
    project
        .write_file("pyproject.toml", root_config)
        .write_file("shop/redislint.toml", "extend = '../pyproject.toml'")
        .write_file("shop/jobs/a.py", format_faulty_source())
        .write_file("shop/old/a.py", format_faulty_source());
    assert_eq!(project.list_findings(&[]), ["shop/jobs/a.py:6 keys-command"]);
}

#[test]
fn a_fault_in_the_chain_names_its_file() {
    let project = TestProject::new();
    project.write_file("redislint.toml", "extend = 'policy/a.toml'");
    let read_error = || project.run_redislint(&["check"]).expect_error().to_owned();
    assert!(read_error().starts_with("error: redislint.toml: extend: cannot read `policy/a.toml`"));
    project.write_file("policy/a.toml", "extend = '../redislint.toml'");
    assert_eq!(read_error(), "error: redislint.toml: `extend` leads back to this file");
    project.write_file("policy/a.toml", "\nclusters = true");
    assert!(read_error().starts_with("error: policy/a.toml:2:1: unknown setting `clusters`"));
}

#[test]
fn config_replaces_every_configuration_in_the_project() {
    let (project, policy) = (TestProject::new(), TestProject::new());
    project
        .write_file("redislint.toml", "not valid")
        .write_file("shop/redislint.toml", "ignore = ['all']")
        .write_file("shop/app.py", format_faulty_source())
        .write_file("jobs/app.py", format_faulty_source());
    policy.write_file("company.toml", "select = ['keys-command']\nexclude = ['/jobs/']");
    let option = format!("--config={}", policy.get_path("company.toml").display());
    for path in [".", "shop"] {
        assert_eq!(project.list_findings(&[&option, path]), ["shop/app.py:6 keys-command"]);
    }
    let output = project.run_redislint(&["inventory", "--config=absent.toml"]);
    assert!(output.expect_error().starts_with("error: --config: cannot read `absent.toml`"));
}

#[test]
fn a_change_to_an_inherited_file_fails_the_hook_and_applies_to_both_sides_of_since() {
    let project = TestProject::new();
    project
        .write_file("app.py", format_faulty_source())
        .write_file("policy.toml", "select = ['missing-ttl']")
        .write_file("redislint.toml", "extend = 'policy.toml'");
    project.start_branch();
    project.write_file("policy.toml", "select = ['missing-ttl', 'keys-command']");
    assert_eq!(project.list_findings(&["--hook"]), ["app.py:6 keys-command"]);
    assert_eq!(project.list_findings(&["--since", "main"]), NO_FINDINGS);
}

#[test]
fn a_setting_in_a_prefix_has_each_applications_value() {
    let project = TestProject::new();
    project.write_file("redislint.toml", "prefixes = ['${spring.application.name}:']");
    for (module, key) in [("shop", "shop:a"), ("bill", "shop:b"), ("common", "bill:c")] {
        let source = format!(
            "class A {{ void f(redis.clients.jedis.Jedis r) {{ r.setex(\"{key}\", 9, \"\"); }} }}"
        );
        project.write_file(&format!("{module}/src/main/java/A.java"), source);
        if module != "common" {
            let path = format!("{module}/src/main/resources/application.properties");
            project.write_file(&path, format!("spring.application.name={module}"));
        }
    }
    assert_eq!(project.list_findings(&[]), ["bill/src/main/java/A.java:1 unprefixed-key"]);
    assert!(project.run_redislint(&["check"]).stdout.contains("start it with `bill:`"));
}

#[test]
fn a_setting_in_a_prefix_must_have_a_value() {
    let project = TestProject::new();
    project
        .write_file("redislint.toml", "prefixes = ['${SERVICE}:']")
        .write_file("app.py", format_python_module("r.set('shop:a', 1, ex=9)"));
    assert_eq!(
        project.run_redislint(&["check"]).expect_error(),
        "error: the prefix `${SERVICE}:` needs the setting `SERVICE`, which has no value for app.py; \
         give it with --define or --settings-file"
    );
    assert_eq!(project.list_findings(&["--define=SERVICE=shop"]), NO_FINDINGS);
    project.write_file("settings.py", "SERVICE = 'bill'");
    assert_eq!(project.list_findings(&[]), ["app.py:5 unprefixed-key"]);
}

#[test]
fn a_suppression_with_no_reason_suppresses_nothing_if_reasons_are_required() {
    let project = TestProject::new();
    let body = "r.keys('a:*')  # redislint: ignore[keys-command] at most ten keys\n\
                r.keys('b:*')  # redislint: ignore[keys-command] -- # noqa: E501";
    project.write_file("app.py", format_python_module(body));
    assert_eq!(project.list_findings(&[]), NO_FINDINGS);
    project.write_file("redislint.toml", "require-suppression-reason = true");
    assert_eq!(
        project.list_findings(&[]),
        ["app.py:6 keys-command", "app.py:6 unused-suppression"]
    );
}
