//! Diagnostics follow buffers, the disk, the configuration and the baseline.

use serde_json::json;

use super::editor::Editor;
use crate::support::{NO_FINDINGS, TestProject, format_python_module, get_string};

const READER: &str = "import redis, keys\n\ndef load(id):\n    redis.Redis().get(keys.CART + id)\n";

fn list_shown_messages(editor: &mut Editor) -> Vec<String> {
    editor.wait_for_diagnostics();
    let messages = editor.received.remove("window/showMessage").unwrap_or_default();
    messages.iter().map(|params| get_string(&params["message"]).to_owned()).collect()
}

#[test]
fn an_unsaved_constant_changes_the_findings_in_a_closed_file() {
    let project = TestProject::new();
    project.write_file("keys.py", "CART = 'cart:'\n").write_file("carts.py", READER);
    let mut editor = Editor::start_server(&project);
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);

    editor.replace_text("keys.py", "cart:", "cart_");
    assert_eq!(editor.list_diagnostics(), ["carts.py:4 unprefixed-key"]);
    let diagnostic = &editor.wait_for_diagnostics()["carts.py"][0];
    assert_eq!((&diagnostic["severity"], &diagnostic["source"]), (&json!(1), &json!("redislint")));
    let message = get_string(&diagnostic["message"]);
    assert!(message.contains("`cart_<id>`") && message.contains("\nhelp: "), "{message}");
    let related = &diagnostic["relatedInformation"][0]["location"];
    assert_eq!(editor.format_location(related), "keys.py:1 'cart_'");

    editor.close_document("keys.py");
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);
}

#[test]
fn the_baseline_and_suppressions_apply() {
    let project = TestProject::new();
    project.write_file("a.py", format_python_module("r.flushall()"));
    let mut editor = Editor::start_server(&project);
    assert_eq!(editor.list_diagnostics(), ["a.py:5 dangerous-command"]);
    project.list_findings(&["--update-baseline"]);
    editor.report_file_event("redislint-baseline.json");
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);

    editor.replace_text("a.py", "r.flushall()", "r.keys()\n    r.flushall()");
    assert_eq!(editor.list_diagnostics(), ["a.py:5 keys-command"]);
    editor.replace_text("a.py", "r.keys()", "r.keys()  # redislint: ignore[keys-command] small");
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);

    project.write_file("redislint-baseline.json", "{");
    editor.report_file_event("redislint-baseline.json");
    assert!(list_shown_messages(&mut editor)[0].contains("cannot read redislint-baseline.json"));
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);
}

#[test]
fn each_prefix_of_a_file_is_survived() {
    let project = TestProject::new();
    project.write_file("b.py", format_python_module("r.flushall()"));
    let mut editor = Editor::start_server(&project);
    let text = format_python_module("r.set(f'é:{id}', \"🔑\")");
    for (end, _) in text.char_indices() {
        editor.set_text("a.py", &text[..end]);
        assert_eq!(editor.list_diagnostics().last().unwrap(), "b.py:5 dangerous-command");
    }
    assert_eq!(editor.list_diagnostics(), ["a.py:5 missing-ttl", "b.py:5 dangerous-command"]);
    assert_eq!(list_shown_messages(&mut editor), NO_FINDINGS);
}

#[test]
fn an_invalid_configuration_is_a_diagnostic_and_the_last_valid_one_applies() {
    let project = TestProject::new();
    project.write_file("redislint.toml", "\n").write_file("a.py", format_python_module("r.keys()"));
    let mut editor = Editor::start_server(&project);
    editor.set_text("redislint.toml", "ignore = ['keys-command']\n");
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);

    editor.set_text("redislint.toml", "\nprefix = 1\n");
    editor.replace_text("a.py", "r.keys()", "r.keys()\n    r.flushall()");
    let error = "redislint.toml:2 unknown setting `prefix`; the nearest is `prefixes`";
    assert_eq!(editor.list_diagnostics(), ["a.py:6 dangerous-command", error]);

    editor.set_text("redislint.toml", "extend = 'absent.toml'\n");
    assert_eq!(list_shown_messages(&mut editor), NO_FINDINGS);
    editor.save_document("redislint.toml");
    assert!(list_shown_messages(&mut editor)[0].contains("cannot read `absent.toml`"));
    project.write_file("absent.toml", "");
    editor.report_file_event("absent.toml");
    assert_eq!(editor.list_diagnostics(), ["a.py:5 keys-command", "a.py:6 dangerous-command"]);
}

#[test]
fn a_configuration_that_is_invalid_at_the_start_can_be_corrected() {
    let project = TestProject::new();
    project.write_file("redislint.toml", "cluster = 'yes'\n");
    project.write_file("a.py", format_python_module("r.keys()"));
    let mut editor = Editor::start_server(&project);
    let diagnostics = editor.list_diagnostics();
    assert!(
        matches!(&diagnostics[..], [only] if only.starts_with("redislint.toml:1 invalid type"))
    );
    editor.replace_text("redislint.toml", "'yes'", "true");
    editor.save_document("redislint.toml");
    assert_eq!(editor.list_diagnostics(), ["a.py:5 keys-command"]);
}

#[test]
fn command_line_options_apply() {
    let project = TestProject::new();
    project.write_file("a.py", format_python_module("r.keys()\nr.flushall()"));
    let args = ["--ignore", "keys-command", "--profile", "absent"];
    let mut editor = Editor::start_in_directories(&project, &[""], &args);
    assert_eq!(editor.list_diagnostics(), ["a.py:6 dangerous-command"]);
    let expected = "redislint: unknown profile `absent`; the nearest is `default`";
    assert_eq!(list_shown_messages(&mut editor), [expected]);
}

#[test]
fn created_and_deleted_files_are_noticed() {
    let project = TestProject::new();
    project.write_file("m.py", format_python_module("r.keys()"));
    let mut editor = Editor::start_server(&project);
    assert_eq!(editor.list_diagnostics(), ["m.py:5 keys-command"]);
    let registration = &editor.received["client/registerCapability"][0]["registrations"][0];
    assert_eq!(registration["method"], "workspace/didChangeWatchedFiles");

    project.write_file("jobs/a.py", format_python_module("r.flushall()"));
    editor.report_file_event("jobs");
    assert_eq!(editor.list_diagnostics(), ["jobs/a.py:5 dangerous-command", "m.py:5 keys-command"]);
    std::fs::remove_dir_all(project.get_path("jobs")).unwrap();
    editor.report_file_event("jobs");
    assert_eq!(editor.list_diagnostics(), ["m.py:5 keys-command"]);

    editor.set_text("m.py", &project.read_file("m.py"));
    editor.wait_for_diagnostics();
    std::fs::remove_file(project.get_path("m.py")).unwrap();
    editor.report_file_event("m.py");
    assert_eq!(editor.list_diagnostics(), ["m.py:5 keys-command"]);
    editor.close_document("m.py");
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);
}

#[test]
fn opening_a_file_that_check_omits_changes_nothing() {
    let project = TestProject::new();
    let (flush, paths) = (format_python_module("r.flushall()"), ["local.py", "tests/a.py"]);
    project.write_file(".gitignore", "local.py\n");
    paths.iter().for_each(|path| _ = project.write_file(path, &flush));
    project.create_repository();
    let mut editor = Editor::start_server(&project);
    paths.iter().for_each(|path| editor.set_text(path, &flush));
    editor.set_text("../outside.py", &flush);
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);
}

#[test]
fn ranges_are_right_with_non_ascii_text_crlf_and_a_bom() {
    let text =
        "import redis; é = '🔑钥'; redis.Redis().keys()\r\nü = '🔑'; redis.Redis().flushall()\r\n";
    let (project, path) = (TestProject::new(), "clé +1/a.py");
    project.write_file(path, format!("\u{feff}{text}"));
    let mut editor = Editor::start_server(&project);
    for buffer in [None, Some(format!("\u{feff}{text}")), Some(format!("\r\n{text}"))] {
        buffer.inspect(|buffer| editor.set_text(path, buffer));
        let diagnostics = editor.wait_for_diagnostics();
        let names =
            [0, 1].map(|index| editor.get_range_text(path, &diagnostics[path][index]["range"]));
        assert_eq!(names, ["keys", "flushall"]);
    }
}

#[test]
fn workspace_folders_come_and_go() {
    let project = TestProject::new();
    project.write_file("first/a.py", format_python_module("r.keys()"));
    project.write_file("second/b.py", format_python_module("r.flushall()"));
    let mut editor = Editor::start_in_directories(&project, &["first"], &[]);
    assert_eq!(editor.list_diagnostics(), ["first/a.py:5 keys-command"]);
    let [first, second] = ["first", "second"].map(|path| editor.create_folder(path));
    let params = json!({ "event": { "added": [second], "removed": [first] } });
    editor.send_notification("workspace/didChangeWorkspaceFolders", params);
    assert_eq!(editor.list_diagnostics(), ["second/b.py:5 dangerous-command"]);
}

#[test]
fn folders_in_one_repository_are_one_project() {
    let project = TestProject::new();
    project
        .write_file("first/a.py", format_python_module("r.keys()"))
        .write_file("second/b.py", "");
    project.create_repository();
    let mut editor = Editor::start_in_directories(&project, &["first", "second"], &[]);
    assert_eq!(editor.list_diagnostics(), ["first/a.py:5 keys-command"]);
}

#[test]
fn without_a_workspace_the_project_of_a_document_is_checked() {
    let project = TestProject::new();
    project.write_file("keys.py", "CART = 'cart_'\n").write_file("carts.py", READER);
    let mut editor = Editor::start_in_directories(&project, &[], &[]);
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);
    editor.set_text("carts.py", READER);
    assert_eq!(editor.list_diagnostics(), ["carts.py:4 unprefixed-key"]);
}

#[cfg(unix)]
#[test]
fn uris_keep_the_symbolic_link_that_the_client_uses() {
    let project = TestProject::new();
    project.write_file("real/keys.py", "CART = 'cart:'\n").write_file("real/carts.py", READER);
    std::os::unix::fs::symlink(project.get_path("real"), project.get_path("link")).unwrap();
    let mut editor = Editor::start_in_directories(&project, &["link"], &[]);
    editor.replace_text("link/keys.py", "cart:", "cart_");
    assert_eq!(editor.list_diagnostics(), ["link/carts.py:4 unprefixed-key"]);
}
