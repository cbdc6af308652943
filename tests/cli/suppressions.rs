//! Suppression comments.

use crate::support::{NO_FINDINGS, TestProject, format_python_module};

fn check_function_body(body: &str, args: &[&str]) -> Vec<String> {
    TestProject::new().write_file("a.py", format_python_module(body)).list_findings(args)
}

#[test]
fn a_comment_covers_one_statement_and_the_rules_that_it_names() {
    let body = "r.set('one', 1)  # redislint: ignore[missing-ttl] why\n\
                # redislint: ignore[missing-ttl, unprefixed-key]\n\
                r.set(\n'two', 1)\n\
                r.set('a:three', 1)";
    assert_eq!(check_function_body(body, &[]), ["a.py:5 unprefixed-key", "a.py:9 missing-ttl"]);
}

#[test]
fn each_unused_name_is_reported() {
    let body = "r.set('a:b', 1)  # redislint: ignore[keys-command, missing-ttl, no-such-rule]";
    assert_eq!(
        check_function_body(body, &[]),
        ["a.py:5 unused-suppression", "a.py:5 unused-suppression"]
    );
}

#[test]
fn a_rule_that_did_not_run_is_not_unused() {
    assert_eq!(
        check_function_body("r.get('a:b')  # redislint: ignore[long-key]", &[]),
        NO_FINDINGS
    );
}

#[test]
fn a_comment_that_names_no_rule_suppresses_nothing() {
    for comment in ["ignore", "ignore[]", "ignore[missing-ttl", "disable[missing-ttl]"] {
        let body = format!("r.set('a:b', 1)  # redislint: {comment}");
        assert_eq!(
            check_function_body(&body, &[]),
            ["a.py:5 missing-ttl", "a.py:5 unused-suppression"]
        );
    }
}

#[test]
fn directive_in_string_literal_is_ignored() {
    let body = "r.set('a:b', '# redislint: ignore[missing-ttl]')";
    assert_eq!(check_function_body(body, &[]), ["a.py:5 missing-ttl"]);
}

#[test]
fn ignore_file_covers_its_own_file() {
    let project = TestProject::new();
    let code = format_python_module("r.keys('a:*')");
    project.write_file("a.py", format!("{code}# redislint: ignore-file[keys-command]\n"));
    project.write_file("b.py", code);
    project.write_file("c.py", "# redislint: ignore-file[keys-command]\n");
    assert_eq!(project.list_findings(&[]), ["b.py:5 keys-command", "c.py:1 unused-suppression"]);
    project.replace_text("c.py", "]", ", unused-suppression]");
    assert_eq!(project.list_findings(&[]), ["b.py:5 keys-command"]);
}

#[test]
fn a_suppressed_key_stays_in_the_inventory() {
    let project = TestProject::new();
    project.write_file(
        "a.py",
        format_python_module("r.set('a:b', 1)  # redislint: ignore[missing-ttl]"),
    );
    assert_eq!(project.list_globs(&[]), ["a:b"]);
}
