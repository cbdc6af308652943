//! `--fix`, `--diff` and `--unsafe-fixes`: which files are edited, and what is preserved in them.

use std::fs;

use crate::support::{CommandOutput, TestProject, format_python_module};

const RULES: &str =
    "blocking-delete,keys-command,non-atomic-ttl,unawaited-command,unused-suppression";

/// A module with one safe fix, for the set `name`.
fn format_deletion(name: &str) -> String {
    format_python_module(&format!("r.sadd('shop:{name}', id)\nr.delete('shop:{name}')"))
}

fn run_check(project: &TestProject, options: &[&str]) -> CommandOutput {
    project.run_redislint(&[&["check", "--select", RULES], options].concat())
}

fn is_fixed(project: &TestProject, path: &str) -> bool {
    project.read_file(path).contains("unlink")
}

#[test]
fn unsafe_fixes_need_their_option_and_the_counts_say_so() {
    let project = TestProject::new();
    project.write_file("a.py", format_deletion("a") + "r.keys('shop:*')\n");
    let output = run_check(&project, &[]);
    let counts = "Found 1 error and 1 warning.\n";
    assert_eq!(
        output.stderr,
        format!("{counts}1 fixable with `--fix`, and 1 more with `--unsafe-fixes`.\n")
    );
    assert!(
        output.stdout.contains("note: unsafe fix: Iterate with SCAN instead of KEYS"),
        "{output:?}"
    );
    let output = run_check(&project, &["--unsafe-fixes"]);
    assert_eq!(output.stderr, format!("{counts}2 fixable with `--fix --unsafe-fixes`.\n"));
    assert!(!is_fixed(&project, "a.py"));

    let output = run_check(&project, &["--fix", "--format", "concise"]);
    assert_eq!(
        output.stderr,
        "Fixed 1 finding.\nFound 1 error.\n1 fixable with `--fix --unsafe-fixes`.\n"
    );
    assert!(output.status == 1 && output.stdout.starts_with("a.py:7:3: error[keys-command]"));
    let output = run_check(&project, &["--fix", "--unsafe-fixes"]);
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (0, "", "Fixed 1 finding.\n"));
}

#[test]
fn one_run_also_fixes_the_findings_that_its_fixes_expose() {
    let project = TestProject::new();
    let header = "import redis.asyncio\nr = redis.asyncio.Redis()\nasync def save():\n";
    project
        .write_file("a.py", format!("{header} await r.set('shop:a', 1)\n r.expire('shop:a', 9)\n"));
    for expected_message in ["Fixed 2 findings.\n", ""] {
        assert_eq!(run_check(&project, &["--fix", "--unsafe-fixes"]).stderr, expected_message);
        assert_eq!(project.read_file("a.py"), format!("{header} await r.set('shop:a', 1, ex=9)\n"));
    }
}

#[test]
fn diff_changes_no_file_and_applies_as_a_patch() {
    let project = TestProject::new();
    let text = format!("\u{feff}{}", format_deletion("a").trim_end().replace('\n', "\r\n"));
    project.write_file("my app/a.py", &text).create_repository();
    let output = project.run_redislint_in("my app", &["check", "--diff", "--fix"]);
    assert_eq!((output.status, &*output.stderr), (1, "Would fix 1 finding.\n"));
    assert_eq!(project.read_file("my app/a.py"), text);
    project.write_file("fix.patch", output.stdout).run_git(&["apply", "fix.patch"]);
    assert_eq!(project.read_file("my app/a.py"), text.replace("delete", "unlink"));

    let output = project.run_redislint(&["check", "--diff"]);
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (0, "", ""));
    for options in
        [["--diff", "--statistics"], ["--diff", "--format=json"], ["--fix", "--update-baseline"]]
    {
        assert!(run_check(&project, &options).expect_error().contains("cannot be used with"));
    }
}

#[test]
fn diff_shows_no_secret_and_no_control_character() {
    for line in ["password = 'hunter2'", "# \x1b[2J"] {
        let project = TestProject::new();
        project.write_file("a.py", format_deletion("a") + line);
        let output = run_check(&project, &["--diff"]);
        assert!(
            output.stdout.contains("+    r.unlink") && !output.stdout.contains(line),
            "{output:?}"
        );
        assert!(output.stderr.contains("does not apply as a patch"), "{output:?}");
    }
}

#[test]
fn encoding_and_line_ends_are_preserved() {
    let [text, expected] = [
        ("", "j.set(\"shop:é\", \"v\");\n\t\tj.expire(\"shop:é\", 9);"),
        (
            "import redis.clients.jedis.params.SetParams;\n",
            "j.set(\"shop:é\", \"v\", SetParams.setParams().ex(9));",
        ),
    ]
    .map(|(import, body)| {
        format!("// café\nimport redis.clients.jedis.Jedis;\n{import}class A {{\n\tvoid save(Jedis j) {{\n\t\t{body}\n\t}}\n}}")
    });
    let encoders: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.chars().map(|character| character as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for (index, encode) in encoders.into_iter().enumerate() {
        let project = TestProject::new();
        let output =
            run_check(project.write_file("A.java", encode(&text)), &["--fix", "--unsafe-fixes"]);
        assert_eq!(
            fs::read(project.get_path("A.java")).unwrap(),
            encode(&expected),
            "{index}: {output:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn permissions_and_symbolic_links_are_preserved() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (project, outside) = (TestProject::new(), TestProject::new());
    for (name, mode) in [("script", 0o750), ("locked", 0o444)] {
        let path = format!("{name}.py");
        project.write_file(&path, format_deletion(name));
        fs::set_permissions(project.get_path(&path), PermissionsExt::from_mode(mode)).unwrap();
    }
    outside.write_file("shared.py", format_deletion("shared"));
    symlink("script.py", project.get_path("alias.py")).unwrap();
    symlink(outside.get_path("shared.py"), project.get_path("shared.py")).unwrap();

    let output = run_check(&project, &["--fix"]);
    assert_eq!(
        output.stderr,
        "warning: locked.py: not fixed: the file is read-only\n\
         warning: shared.py: not fixed: it is a symbolic link to a file that other projects may use\n\
         Fixed 1 finding.\nFound 2 warnings.\n"
    );
    let paths = ["alias.py", "locked.py", "script.py", "shared.py"];
    assert_eq!(paths.map(|path| is_fixed(&project, path)), [true, false, true, false]);
    assert_eq!(paths.map(|path| project.get_path(path).is_symlink()), [true, false, false, true]);
    assert_eq!(
        project.get_path("script.py").metadata().unwrap().permissions().mode() & 0o777,
        0o750
    );
    assert_eq!(project.get_path("").read_dir().unwrap().count(), paths.len());
}

#[test]
fn only_files_in_the_paths_are_edited() {
    let project = TestProject::new();
    project.write_file("redislint.toml", "");
    project.write_file("add.py", format_python_module("r.sadd('shop:a', id)"));
    project.write_file("drop.py", format_python_module("r.delete('shop:a')"));
    // Both paths select the finding in drop.py.
    for path in ["add.py", "redislint.toml"] {
        assert_eq!(run_check(&project, &["--fix", path]).stderr, "Found 1 warning.\n");
    }
    assert_eq!(run_check(&project, &["--fix", "drop.py"]).stderr, "Fixed 1 finding.\n");
}

#[test]
fn suppressed_findings_and_library_source_are_not_edited() {
    let project = TestProject::new();
    let suppression = "# redislint: ignore-file[blocking-delete] small\n";
    project.write_file("app/suppressed.py", format_deletion("a") + suppression);
    project.write_file("app/ignored.py", format_deletion("b"));
    project
        .write_file("app/redislint.toml", "[per-file-ignores]\n'ignored.py' = ['blocking-delete']");
    project.write_file("app/build/generated.py", format_deletion("c"));
    project.write_file("library/shared.py", format_deletion("d"));
    project.write_file(
        "app/main.py",
        "import shared\nfrom build import generated\nshared.work(input())\ngenerated.work(input())\n",
    );
    let output = run_check(&project, &["--fix", "--library", "library", "app"]);
    assert!(output.stdout.contains("generated.py"), "{output:?}");
    for path in
        ["app/suppressed.py", "app/ignored.py", "app/build/generated.py", "library/shared.py"]
    {
        assert!(!is_fixed(&project, path), "{path}");
    }
}

#[test]
fn old_findings_are_not_fixed() {
    let project = TestProject::new();
    project.write_file("old.py", format_deletion("old")).start_branch();
    project.write_file("new.py", format_deletion("new"));
    assert_eq!(run_check(&project, &["--fix", "--since", "main"]).status, 0);
    assert!(is_fixed(&project, "new.py") && !is_fixed(&project, "old.py"));

    run_check(&project, &["--update-baseline"]);
    assert_eq!(run_check(&project, &["--fix"]).stderr, "");
    assert!(!is_fixed(&project, "old.py"));
    assert_eq!(run_check(&project, &["--fix", "--no-baseline"]).stderr, "Fixed 1 finding.\n");
    assert!(run_check(&project, &[]).stderr.contains("1 stale entry"));
}
