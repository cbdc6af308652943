//! Which files are read, and files as people save them.

use crate::support::{NO_FINDINGS, TestProject, format_python_module, get_string, iter_array};

const JAVA: &str = "\
class Stock {
    // COMMENT
    void count(redis.clients.jedis.Jedis jedis, String sku) {
        jedis.incr(\"shop:stock:\" + sku);
    }
}
";

fn format_flush_source() -> String {
    format_python_module("r.flushdb()")
}

fn list_skipped(project: &TestProject) -> Vec<String> {
    let report = project.run_redislint(&["check", "--format", "json"]).parse_json();
    let format_entry = |file: &serde_json::Value| {
        format!("{} {}", get_string(&file["path"]), get_string(&file["reason"]))
    };
    iter_array(&report["skipped"]).map(format_entry).collect()
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let insert_comment = |comment: &[u8]| {
        let (before, after) = JAVA.split_once("COMMENT").unwrap();
        [before.as_bytes(), comment, after.as_bytes()].concat()
    };
    let encode_utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{JAVA}").encode_utf16().flat_map(bytes).collect()
    };
    let report = |content: &[u8]| {
        TestProject::new().write_file("Stock.java", content).run_redislint(&["check"]).stdout
    };
    let clean = report(JAVA.as_bytes());
    assert!(clean.contains("Stock.java:4:15") && clean.contains("shop:stock:<sku>"), "{clean}");
    for variant in [
        JAVA.replace('\n', "\r\n").into_bytes(),
        format!("\u{feff}{JAVA}").into_bytes(),
        JAVA.trim_end().into(),
        encode_utf16(u16::to_le_bytes),
        encode_utf16(u16::to_be_bytes),
        insert_comment(&encoding_rs::GBK.encode("库存计数").0),
        insert_comment(b"caf\xe9"),
    ] {
        assert_eq!(report(&variant), clean);
    }
    assert_eq!(report(JAVA.replace("    ", "\t").as_bytes()), clean.replace(":4:15", ":4:9"));
}

#[test]
fn tests_environments_and_build_output_are_omitted() {
    let project = TestProject::new();
    for path in [
        "tests/a.py",
        "app/test_a.py",
        "app/a_test.py",
        "app/conftest.py",
        ".venv/a.py",
        "sandbox/bin/a.py",
        "x/site-packages/a.py",
        "build/lib/a.py",
        "api/target/a.py",
        "src/api/target/a.py",
        "api/src/test/java/a.py",
        "api/src/integrationTest/a.py",
        "made/a.py",
    ] {
        project.write_file(path, format_flush_source());
    }
    project
        .write_file("sandbox/pyvenv.cfg", "")
        .write_file("src/api/pom.xml", "")
        .write_file(".gitignore", "made/");
    assert_eq!(project.list_findings(&[]), NO_FINDINGS);
    assert!(project.run_redislint(&["check"]).stderr.contains("no file was analyzed"));
    project.write_file("redislint.toml", "exclude = ['!tests/']");
    assert_eq!(project.list_findings(&[]), ["tests/a.py:5 dangerous-command"]);
}

#[test]
fn packages_and_the_directories_above_the_root_may_have_any_name() {
    for path in [
        "src/main/java/acme/build/Stock.java",
        "src/main/java/acme/test/Stock.java",
        "com/acme/target/Stock.java",
        "app/build/Stock.java",
    ] {
        let project = TestProject::new();
        project
            .write_file(".gitignore", "*.java")
            .write_file("build/tests/app/build/__init__.py", "");
        project.write_file(&format!("build/tests/{path}"), JAVA);
        assert_eq!(
            project.list_findings(&["build/tests"]),
            [format!("build/tests/{path}:4 missing-ttl")]
        );
    }
}

#[test]
fn paths_narrow_the_report_and_are_named_from_the_working_directory() {
    let project = TestProject::new();
    project
        .write_file("redislint.toml", "")
        .write_file("my app/é.py", format_flush_source())
        .write_file("my app2/b.py", format_flush_source());
    assert_eq!(project.list_findings(&["./my app/"]), ["my app/é.py:5 dangerous-command"]);
    assert_eq!(
        project.list_findings_in("my app2", &["../my app"]),
        ["../my app/é.py:5 dangerous-command"]
    );
}

#[cfg(unix)]
#[test]
fn links_are_read_once_or_listed() {
    let (project, outside) = (TestProject::new(), TestProject::new());
    project.write_file("app/a.py", format_flush_source());
    outside.write_file("b.py", format_flush_source());
    let create_link =
        |name, target| std::os::unix::fs::symlink(target, project.get_path(name)).unwrap();
    create_link("app/loop", project.get_path(""));
    create_link("app/again.py", project.get_path("app/a.py"));
    create_link("b.py", outside.get_path("b.py"));
    create_link("self.py", project.get_path("self.py"));
    create_link("shared", outside.get_path(""));
    assert_eq!(
        project.list_findings(&[]),
        ["app/a.py:5 dangerous-command", "b.py:5 dangerous-command", "self.py:1 unanalyzed-file"]
    );
    assert_eq!(project.list_findings(&["b.py"]), ["b.py:5 dangerous-command"]);
    let skipped = list_skipped(&project);
    assert_eq!(skipped.len(), 2);
    assert!(
        skipped[0].starts_with("self.py not read") && skipped[1].starts_with("shared not followed")
    );
}
