//! Every output format on `fixtures/demo`. Review changes with `cargo insta review`.

use std::process::Stdio;

use crate::support::{TestProject, create_command, run_to_completion};

/// A copy outside this repository, so that the output depends on nothing else in it.
fn copy_demo() -> TestProject {
    let project = TestProject::new();
    project.copy_fixture("demo");
    project
}

#[test]
fn check_output_matches_the_snapshots() {
    for format in ["text", "concise", "json"] {
        let output = copy_demo().run_redislint(&["check", "--format", format]);
        assert_eq!(output.status, 1);
        insta::assert_snapshot!(format!("check-{format}"), output.stdout + &output.stderr);
    }
}

#[test]
fn inventory_output_matches_the_snapshots() {
    for format in ["table", "json", "csv", "markdown", "globs"] {
        let output = copy_demo().run_redislint(&["inventory", "--format", format]);
        assert_eq!((output.status, output.stderr.as_str()), (0, ""));
        insta::assert_snapshot!(format!("inventory-{format}"), output.stdout);
    }
}

#[test]
fn color_follows_the_environment() {
    let demo = copy_demo();
    for name in ["check", "inventory"] {
        let mut command = create_command(&demo.get_path(""), &[name]);
        assert!(!run_to_completion(&mut command).stdout.contains('\x1b'));
        assert!(run_to_completion(command.env("CLICOLOR_FORCE", "1")).stdout.contains('\x1b'));
        assert!(!run_to_completion(command.env("NO_COLOR", "1")).stdout.contains('\x1b'));
    }
}

#[test]
fn a_closed_pipe_ends_quietly_and_keeps_the_status() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = run_to_completion(
        create_command(&copy_demo().get_path(""), &["check", "--format", "json"])
            .stdout(Stdio::from(writer)),
    );
    assert_eq!((output.status, output.stderr.as_str()), (1, ""));
}

#[test]
fn rules_are_listed_and_explained() {
    let list = TestProject::new().run_redislint(&["rule"]).stdout;
    for rule in redislint::rules::RULES {
        assert!(list.contains(rule.name));
        let explanation = TestProject::new().run_redislint(&["rule", rule.name]).stdout;
        assert!(explanation.contains(rule.get_summary()));
    }
    assert_eq!(
        TestProject::new().run_redislint(&["rule", "missing_ttl"]).expect_error(),
        "error: unknown rule `missing_ttl`; the nearest is `missing-ttl`"
    );
}

#[test]
fn completions_include_the_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            TestProject::new()
                .run_redislint(&["completions", shell])
                .stdout
                .contains("update-baseline")
        );
    }
}
