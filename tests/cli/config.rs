//! The configuration file, and the options that override it.

use crate::support::{NO_FINDINGS, TestProject, format_python_module};

/// Line 5 has an error and line 6 a warning.
fn create_project(config: &str) -> TestProject {
    let project = TestProject::new();
    project.write_file(
        "app/jobs.py",
        format_python_module("r.set(f'shop:job:{id}', 1)\nr.hgetall('shop:all')"),
    );
    project.write_file("redislint.toml", config);
    project
}

const ERROR: &str = "app/jobs.py:5 missing-ttl";
const WARNING: &str = "app/jobs.py:6 unbounded-read";

#[test]
fn a_mistake_is_refused_with_its_line_and_the_nearest_name() {
    let wrapper = "[[wrappers]]\nmethod = 'a.B.put'\nkey = 0";
    for (config, message) in [
        ("\nprefix = ['a:']", "2:1: unknown setting `prefix`; the nearest is `prefixes`"),
        ("key_prefix = 'a'", "1:1: unknown setting `key_prefix`; the nearest is `key-prefix`"),
        (
            "ignore = [\n'missing-tll']",
            "2:1: unknown rule `missing-tll`; the nearest is `missing-ttl`",
        ),
        ("select = ['strct']", "1:11: unknown rule `strct`; the nearest is `strict`"),
        ("[levels]\nlost-ttl = 'warn'", "2:12: unknown value `warn`; the nearest is `warning`"),
        ("[levels]\nlostttl = 'error'", "2:1: unknown rule `lostttl`; the nearest is `lost-ttl`"),
        ("fail-on = 'ERROR'", "1:11: unknown value `ERROR`; the nearest is `error`"),
        ("ignore = ['KEYS']", "1:11: unknown rule `KEYS`; the nearest is `keys-command`"),
        ("cluster = 'yes'", "1:11: invalid type: string \"yes\", expected a boolean"),
        ("prefixes = 'shop:'", "1:12: invalid type: string \"shop:\", expected a list"),
        ("separators = ['']", "1:15: this text must not be empty"),
        ("[persistent]\n'a:*' = ''", "2:9: this text must not be empty"),
        ("exclude = ['a[']", "1:12: error parsing glob 'a['"),
        ("prefixes = ['shop:*']", "1:13: a prefix is plain text"),
        ("persistent = ['a:*']", "1:14: invalid type: list, expected a table"),
        ("wrappers = ['a.b']", "1:13: invalid type: string \"a.b\", expected a table"),
        ("[define]\napp.name = 'a'", "2:1: invalid type: table (a name with a dot needs quotes"),
        ("[persistent]\nkey-prefix = 'a:'", "2:1: `key-prefix` is a setting; move it above"),
        ("[tool.redislint]", "1:2: `[tool.redislint]` is for pyproject.toml"),
        ("cluster = ", "1:11: "),
        (wrapper, "1:1: missing field `command`"),
        (
            &format!("{wrapper}\ncommand = 'SETT'"),
            "4:11: unknown command `SETT`; the nearest is `SET`",
        ),
        (&format!("{wrapper}\ncommand = 'SET'\nttl = 0"), "1:1: argument 0 cannot be both"),
        (
            &format!("{wrapper}\ncommand = 'SET'\n{wrapper}\ncommand = 'SET'\nttl = 0"),
            "5:1: argument 0 cannot be both",
        ),
        ("[per-file-ignores]\napp = ['all',\n'keys']", "3:1: unknown rule `keys`"),
    ] {
        let output = create_project(config).run_redislint(&["check"]);
        let expected = format!("error: redislint.toml:{message}");
        assert!(output.expect_error().starts_with(&expected), "{config}\n{}", output.stderr);
    }
}

#[test]
fn bad_arguments_are_refused() {
    let project = create_project("");
    assert!(
        project
            .run_redislint(&["check", "nowhere"])
            .expect_error()
            .contains("cannot open `nowhere`")
    );
    assert!(
        project
            .run_redislint(&["check", "--select", "keys"])
            .expect_error()
            .contains("`keys-command`")
    );
    assert_eq!(project.run_redislint(&["rule", "42"]).expect_error(), "error: unknown rule `42`");
    assert!(
        project.run_redislint(&["check", "--define", "name"]).expect_error().contains("NAME=VALUE")
    );
    assert!(
        project
            .run_redislint(&["check", "-o", "no/file"])
            .expect_error()
            .contains("cannot write `no/file`")
    );
}

#[test]
fn the_command_line_overrides_the_selection() {
    let project = create_project("ignore = ['missing-ttl']");
    assert_eq!(project.list_findings(&[]), [WARNING]);
    assert_eq!(project.list_findings(&["--select", "missing-ttl"]), [ERROR]);
    assert_eq!(project.list_findings(&["--extend-select", "missing-ttl"]), [ERROR, WARNING]);
    assert_eq!(project.list_findings(&["--ignore", "unbounded-read,lost-ttl"]), NO_FINDINGS);
    assert!(
        project
            .list_findings(&["--select", "strict"])
            .iter()
            .all(|finding| finding.ends_with("hardcoded-key"))
    );
    assert!(project.list_findings(&["--select", "all"]).len() > 2);
}

#[test]
fn levels_decide_what_fails() {
    let get_status = |config, args: &[&str]| {
        create_project(config).run_redislint(&[&["check"], args].concat()).status
    };
    let lenient = "[levels]\nmissing-ttl = 'warning'";
    assert_eq!(get_status("", &["--fail-on", "error"]), 1);
    assert_eq!(get_status(lenient, &[]), 1);
    assert_eq!(get_status(lenient, &["--fail-on", "error"]), 0);
    assert_eq!(get_status("fail-on = 'error'\nignore = ['missing-ttl']", &[]), 0);
}

#[test]
fn paths_can_be_excluded_or_exempted_from_a_rule() {
    assert_eq!(create_project("exclude = ['app/']").list_findings(&["app/jobs.py"]), NO_FINDINGS);
    assert_eq!(create_project("exclude = ['./app/*.py']").list_findings(&[]), NO_FINDINGS);
    assert_eq!(
        create_project("[per-file-ignores]\n'app' = ['missing-ttl']").list_findings(&[]),
        [WARNING]
    );
    assert_eq!(
        create_project("[per-file-ignores]\n'/jobs.py' = ['all']").list_findings(&[]),
        [ERROR, WARNING]
    );
}

#[test]
fn pyproject_holds_the_same_settings() {
    let project = create_project("");
    std::fs::remove_file(project.get_path("redislint.toml")).unwrap();
    project
        .write_file("pyproject.toml", "\u{feff}[tool.redislint]\r\nignore = ['missing-ttl']\r\n");
    assert_eq!(project.list_findings_in("app", &[]), ["jobs.py:6 unbounded-read"]);
    project.write_file("pyproject.toml", "[project]\nname = 'a'\n[tool.redislint]\nclustre = true");
    assert!(
        project
            .run_redislint(&["check"])
            .expect_error()
            .contains("pyproject.toml:4:1: unknown setting")
    );
    project.write_file("pyproject.toml", "[tool.other\n");
    assert_eq!(project.list_findings(&[]), [ERROR, WARNING]);
}

#[test]
fn a_setting_gets_its_value_from_the_file_or_the_command_line() {
    let project = create_project("");
    project.write_file(
        "app/jobs.py",
        format_python_module("import os\nr.get(os.environ['SPACE'] + ':job')"),
    );
    assert_eq!(project.list_globs(&[]), ["*:job"]);
    project.write_file("redislint.toml", "key-prefix = 'eu:'\n[define]\nSPACE = 'shop'");
    assert_eq!(project.list_globs(&[]), ["eu:shop:job"]);
    assert_eq!(project.list_globs(&["--define", "SPACE=mall"]), ["eu:mall:job"]);
}

#[test]
fn a_changed_configuration_checks_everything() {
    assert_eq!(create_project("").list_findings(&["redislint.toml"]), [ERROR, WARNING]);
}

#[test]
fn every_spelling_of_the_pyproject_table_is_read() {
    let project = create_project("");
    std::fs::remove_file(project.get_path("redislint.toml")).unwrap();
    for text in [
        "[tool]\nredislint = { ignore = ['missing-ttl'] }",
        "[tool]\nredislint.ignore = ['missing-ttl']",
        "[tool.\"redislint\"]\nignore = ['missing-ttl']",
    ] {
        assert_eq!(
            project.write_file("pyproject.toml", text).list_findings(&[]),
            [WARNING],
            "{text}"
        );
    }
}

#[test]
fn a_value_that_is_not_utf8_is_refused() {
    let output = create_project("")
        .write_file("redislint.toml", b"\nprefixes = ['caf\xe9:']")
        .run_redislint(&["check"]);
    assert!(
        output.expect_error().starts_with("error: redislint.toml:2:17: this is not UTF-8"),
        "{output:?}"
    );
}

#[test]
fn a_persistent_family_is_named_by_its_glob_or_its_pattern() {
    let list_findings =
        |name: &str| create_project(&format!("[persistent]\n'{name}' = 'why'")).list_findings(&[]);
    for name in ["shop:job:*", "shop:*", "shop:job:<id>"] {
        assert_eq!(list_findings(name), [WARNING], "{name}");
    }
    assert_eq!(list_findings("shop:<id>:job"), [ERROR, WARNING]);
}

#[test]
fn the_examples_in_the_docs_are_accepted() {
    let pages = [
        include_str!("../../docs/configuration.md"),
        include_str!("../../docs/adopting.md"),
        include_str!("../../docs/libraries.md"),
    ];
    for page in pages {
        assert!(page.contains("```toml"));
        for rest in page.split("```toml").skip(1) {
            let project = create_project(rest.split_once("```").unwrap().0);
            // A profile or a defined setting must match something in the project.
            let settings = "shop.session-prefix=a\ncache.namespace=b\n";
            project.write_file("src/main/resources/application-prod.properties", settings);
            project
                .write_file(
                    "src/main/resources/application.properties",
                    "spring.application.name=a",
                )
                .write_file("policy/company.toml", "")
                .write_file("deploy/values.yaml", "replicas: 2")
                .write_file(".libraries/first.py", "")
                .write_file("vendor/acme-common/second.py", "");
            let output = project.run_redislint(&["check"]);
            assert_ne!(output.status, 2, "{}", output.stderr);
        }
    }
}
