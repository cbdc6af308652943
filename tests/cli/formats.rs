//! What each format does with special characters, and what the inventory keeps.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{TestProject, format_python_module, get_string, iter_array};

fn list_family_globs(list: &Value) -> Vec<&str> {
    iter_array(list).map(|family| get_string(&family["glob"])).collect()
}

/// Two findings for one key, in a project below the top of its repository.
fn create_nested_project() -> TestProject {
    let project = TestProject::new();
    let code = format_python_module("key = 'a:{0},5%:' + id\nr.set(key, 1)\nr.set(key, 1)");
    project.write_file("svc/redislint.toml", "").write_file("svc/é, b.py", code).start_branch();
    project
}

#[test]
fn github_commands_are_escaped_and_relative_to_the_repository() {
    let output = create_nested_project().run_redislint_in("svc", &["check", "--format", "github"]);
    let start = "::error title=redislint (missing-ttl),file=svc/é%2C b.py,line=6,endLine=6,col=7,\
                 endColumn=10::svc/é, b.py:6: SET writes `a:{0},5%25:<id>`";
    assert!(output.stdout.starts_with(start), "{output:?}");
    assert_eq!((output.stdout.lines().count(), output.stdout.matches("%0Ahelp: ").count()), (2, 2));
}

#[test]
fn gitlab_fingerprints_are_unique_and_survive_moved_lines() {
    let project = create_nested_project();
    let report = || project.run_redislint_in("svc", &["check", "--format", "gitlab"]).parse_json();
    let collect_fingerprints = |report: &Value| -> BTreeSet<String> {
        iter_array(report).map(|issue| get_string(&issue["fingerprint"]).into()).collect()
    };
    let before = report();
    assert_eq!(before[0]["location"], json!({"path": "svc/é, b.py", "lines": {"begin": 6}}));
    assert_eq!(
        (get_string(&before[0]["check_name"]), get_string(&before[0]["severity"])),
        ("missing-ttl", "major")
    );
    assert_eq!(collect_fingerprints(&before).len(), 2);
    project.replace_text("svc/é, b.py", "def ", "\n\ndef ");
    assert_eq!(collect_fingerprints(&report()), collect_fingerprints(&before));
}

#[test]
fn sarif_has_encoded_uris_related_locations_and_help() {
    let project = create_nested_project();
    let output =
        project.run_redislint_in("svc", &["check", "--format", "sarif", "--output", "out.sarif"]);
    assert_eq!((output.status, &*output.stdout, &*output.stderr), (1, "", "Found 2 errors.\n"));
    let log: Value = serde_json::from_str(&project.read_file("svc/out.sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!(
        result["locations"][0]["physicalLocation"],
        json!({
            "artifactLocation": {"uri": "svc/%C3%A9%2C%20b.py"},
            "region": {"startLine": 6, "startColumn": 7, "endLine": 6, "endColumn": 10},
        })
    );
    assert!(get_string(&result["message"]["text"]).contains("a:{{0}},5%:<id>"));
    assert_eq!(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 5);
    assert_eq!(get_string(&result["partialFingerprints"]["redislint/v1"]).len(), 16);
    let rule =
        &log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
    assert_eq!(rule["id"], "missing-ttl");
    assert!(get_string(&rule["help"]["markdown"]).contains("### Good"));
}

#[test]
fn control_characters_never_come_out_raw() {
    let project = TestProject::new();
    project.write_file(
        "a.py",
        format_python_module("r.set('a:\x1b[2J\u{9b}\u{202e}\\n::error::', 1)  # \x07\x7f"),
    );
    let checks =
        ["text", "concise", "json", "sarif", "github", "gitlab"].map(|format| ("check", format));
    let lists = ["table", "json", "csv", "markdown", "globs"].map(|format| ("inventory", format));
    for (command, format) in checks.into_iter().chain(lists) {
        let output = project.run_redislint(&[command, "--format", format]).stdout;
        assert!(output.contains("2J"), "{format}: {output}");
        assert!(!output.contains(['\x1b', '\x07', '\x7f', '\u{9b}', '\u{202e}']), "{format}");
        assert!(!output.contains("\n::error::"), "{format}");
    }
}

#[test]
fn no_csv_cell_is_a_formula() {
    let project = TestProject::new();
    project.write_file(
        "@a.py",
        format_python_module("r.get('=A1')\nr.get(' +A1')\nr.get('-A1')\nr.get('a;=A1')"),
    );
    let output = project.run_redislint(&["inventory", "--format", "csv"]).stdout;
    let rows: Vec<_> =
        csv::Reader::from_reader(output.as_bytes()).into_records().flatten().collect();
    assert_eq!(
        rows.iter().map(|row| &row[0]).collect::<Vec<_>>(),
        ["' +A1", "'-A1", "'=A1", "a;'=A1"]
    );
    assert_eq!(&rows[0][7], "'@a.py:6");
}

#[test]
fn a_key_cannot_break_out_of_a_markdown_cell() {
    let project = TestProject::new();
    project.write_file("a.py", format_python_module("r.get('a:|`<b>`')"));
    let page = project.run_redislint(&["inventory", "--format", "markdown"]).stdout;
    assert!(page.contains("| `` a:\\|`<b>` `` |"), "{page}");
}

#[test]
fn an_inventory_of_some_paths_or_families_lists_the_rest_as_outside() {
    let project = TestProject::new();
    project.write_file("redislint.toml", "");
    project.write_file(
        "ours/a.py",
        format_python_module("r.set('a:own', 1)\nr.setex('b:shared', 60, 1)"),
    );
    project.write_file("theirs/b.py", format_python_module("r.get('b:shared')\nr.get('c:theirs')"));
    for (args, keys, outside) in [
        (&["ours"][..], &["a:own", "b:shared"][..], &["b:shared", "c:theirs"][..]),
        (&["--no-ttl"], &["a:own"], &["b:shared", "c:theirs"]),
        (&["--prefix", "b:", "--prefix", "c:"], &["b:shared", "c:theirs"], &["a:own"]),
    ] {
        let inventory = project
            .run_redislint(&[&["inventory", "--format", "json"], args].concat())
            .parse_json();
        assert_eq!(list_family_globs(&inventory["keys"]), keys);
        assert_eq!(list_family_globs(&inventory["outside"]), outside);
    }
    assert!(
        project
            .run_redislint(&["inventory", "ours"])
            .stdout
            .contains("also used outside these paths")
    );
}

#[test]
fn a_key_with_no_fixed_text_is_never_dropped_silently() {
    let project = TestProject::new();
    project.write_file(
        "a.py",
        format_python_module("import uuid\nr.get(str(uuid.uuid4()))\nr.delete(id)"),
    );
    let table = project.run_redislint(&["inventory"]).stdout;
    assert!(table.contains("a.py:6  GET: ") && table.contains("0 uses resolved, 1 not"), "{table}");
    assert!(table.contains("1 more call takes its key from a wrapper's parameter"), "{table}");
    let globs = project.run_redislint(&["inventory", "--format", "globs"]);
    assert!(globs.stdout.is_empty() && globs.stderr.contains("1 use with an unresolved key"));
    let table = project
        .write_file("a.py", format_python_module("r.get('')"))
        .run_redislint(&["inventory"])
        .stdout;
    assert!(table.contains("a.py:5  GET: the key is empty"), "{table}");
}

#[test]
fn findings_on_one_long_line_get_bounded_snippets() {
    let methods: String = (0..2000)
        .map(|index| format!("void save{index}(Jedis j){{j.set(\"é:k{index}\",\"v\");}}"))
        .collect();
    let line = format!("class Generated {{ {methods} }}");
    let project = TestProject::new();
    project.write_file("Generated.java", format!("import redis.clients.jedis.Jedis;\n{line}\n"));
    let report = project.run_redislint(&["check"]).stdout;
    assert_eq!(report.matches("error[missing-ttl]").count(), 2000);
    assert!(report.lines().all(|line| line.len() < 500));
    let last_column = line[..line.rfind("set").unwrap()].chars().count() + 1;
    assert!(report.contains(&format!("Generated.java:2:{last_column}\n")));
}
