//! Code actions, each applied to the buffer and checked again.

use serde_json::{Value, json};

use super::editor::Editor;
use crate::support::{NO_FINDINGS, TestProject, format_python_module, get_string, iter_array};

fn request_actions(editor: &mut Editor, path: &str, marked_text: &str, only: Value) -> Value {
    let mut params = editor.create_position_params(path, marked_text);
    params["range"] = json!({ "start": params["position"], "end": params["position"] });
    params["context"] = json!({ "diagnostics": [], "only": only });
    editor.send_request("textDocument/codeAction", params).unwrap()
}

fn list_titles(editor: &mut Editor, path: &str, marked_text: &str) -> Vec<String> {
    let actions = request_actions(editor, path, marked_text, Value::Null);
    iter_array(&actions).map(|action| get_string(&action["title"]).to_owned()).collect()
}

/// Applies the action whose title contains `title_part`, and returns it.
fn apply_action(editor: &mut Editor, path: &str, marked_text: &str, title_part: &str) -> Value {
    let actions = request_actions(editor, path, marked_text, Value::Null);
    let action =
        iter_array(&actions).find(|action| get_string(&action["title"]).contains(title_part));
    let action = action.unwrap_or_else(|| panic!("no `{title_part}` in {actions}"));
    editor.apply_workspace_edit(&action["edit"]);
    action.clone()
}

#[test]
fn a_suppression_uses_the_comment_syntax_and_layout_of_its_file() {
    let java = "class A {\r\n\tvoid run(redis.clients.jedis.Jedis jedis) {\r\n";
    let go =
        "package a\nimport \"github.com/redis/go-redis/v9\"\nfunc Run(client *redis.Client) {\n";
    let typescript = "import Redis from 'ioredis'\nconst client = new Redis()\n";
    let python = "import redis\nr = redis.Redis()\n";
    for (path, expected) in [
        (
            "A.java",
            format!("{java}«\t\t// %\r\n»\t\tvar é = jedis\r\n\t\t\t.$0flushAll();\r\n}}}}"),
        ),
        ("A.java", format!("{java}if (true) {{ «\r\n// %\r\n»jedis.$0flushAll(); }}\r\n}}}}")),
        (
            "a.kt",
            "fun run(jedis: redis.clients.jedis.Jedis) {\n«  // %\n»  jedis.$0flushAll()\n}".into(),
        ),
        ("a.py", format!("{python}«# %\n»print('''\n🔑''', \\\n  r.$0flushall())\n")),
        ("a.ts", format!("{typescript}«// %\n»await client.$0flushall()\n")),
        ("a.go", format!("{go}«\t// %\n»\tclient.$0FlushAll(ctx)\n}}\n")),
        ("a.py", format!("{python}print('''\n'''); r.$0flushall()«  # %»\n")),
    ] {
        let (before, rest) = expected.split_once('«').unwrap();
        let (insertion, after) = rest.split_once('»').unwrap();
        let project = TestProject::new();
        project.write_file(path, [before, after].concat().replace("$0", ""));
        let mut editor = Editor::start_server(&project);
        let marked_text = format!(".$0{}", &expected.split_once("$0").unwrap().1[..5]);
        let action = apply_action(&mut editor, path, &marked_text, "Suppress `dangerous-command`");
        assert_eq!(action["diagnostics"][0]["code"], "dangerous-command");
        let directive = "redislint: ignore[dangerous-command] TODO: give the reason";
        let expected = [before, &insertion.replace('%', directive), after].concat();
        assert_eq!(editor.get_text(path), expected.replace("$0", ""));
        assert_eq!(editor.list_diagnostics(), NO_FINDINGS);
    }
}

#[test]
fn a_family_is_declared_persistent_in_the_nearest_configuration() {
    for (config_path, text) in [
        ("redislint.toml", None),
        ("worker/redislint.toml", Some("# é\r\n[persistent]\r\n'shop:other' = 'kept'\r\n")),
        ("worker/pyproject.toml", Some("[tool.redislint]\ncluster = false\n\n[tool.ruff]\n")),
    ] {
        let project = TestProject::new();
        project.write_file("worker/a.py", format_python_module("r.set(f'shop:\"stock\":{id}', 1)"));
        if let Some(text) = text {
            project.write_file("redislint.toml", "").write_file(config_path, text);
        }
        let mut editor = Editor::start_server(&project);
        assert!(editor.list_diagnostics().contains(&"worker/a.py:5 missing-ttl".to_owned()));
        let title = format!("Declare `shop:\"stock\":*` persistent in {config_path}");
        apply_action(&mut editor, "worker/a.py", "$0    r.set", &title);
        assert!(!editor.list_diagnostics().concat().contains("missing-ttl"));
        let new_text = editor.get_text(config_path);
        assert!(new_text.contains(" = \"TODO: give the reason\""), "{new_text}");
        assert!(text.unwrap_or("").split_inclusive('\n').all(|line| new_text.contains(line)));
    }
}

#[test]
fn an_invalid_configuration_is_not_edited() {
    let project = TestProject::new();
    project.write_file("redislint.toml", "");
    project.write_file("a.py", format_python_module("r.set('shop:stock', 1)"));
    let mut editor = Editor::start_server(&project);
    assert_eq!(list_titles(&mut editor, "a.py", "r.$0set").len(), 2);
    assert_eq!(list_titles(&mut editor, "a.py", "def $0work"), [""; 0]);
    editor.set_text("redislint.toml", "[persi");
    let titles = list_titles(&mut editor, "a.py", "r.$0set");
    assert_eq!(titles, ["Suppress `missing-ttl` for this statement"]);
}

#[test]
fn safe_fixes_are_preferred_and_can_all_be_applied() {
    let comment = "  # redislint: ignore[keys-command] é";
    let clean_text = format_python_module("print('🔑')\nprint(2)\nprint(3)");
    let project = TestProject::new();
    project.write_file(
        "a.py",
        format_python_module(&format!(
            "print('🔑'){comment}\nprint(2){comment}\nprint(3){comment}"
        )),
    );
    let mut editor = Editor::start_server(&project);
    assert_eq!(list_titles(&mut editor, "a.py", "$0print").len(), 1);
    assert_eq!(apply_action(&mut editor, "a.py", "$0print", "")["isPreferred"], true);
    assert_eq!(
        editor.list_diagnostics(),
        ["a.py:6 unused-suppression", "a.py:7 unused-suppression"]
    );

    let actions = request_actions(&mut editor, "a.py", "$0print(2)", json!(["source.fixAll"]));
    assert_eq!(iter_array(&actions).count(), 1);
    editor.apply_workspace_edit(&actions[0]["edit"]);
    assert_eq!(editor.get_text("a.py"), clean_text);
}

#[test]
fn an_unsafe_fix_is_marked_and_is_not_among_all_fixes() {
    let project = TestProject::new();
    project
        .write_file("a.py", format_python_module("for key in r.keys('shop:*'):\n    print(key)"));
    let mut editor = Editor::start_server(&project);
    assert_eq!(request_actions(&mut editor, "a.py", "r.$0keys", json!(["source"])), json!([]));
    assert_eq!(apply_action(&mut editor, "a.py", "r.$0keys", "(unsafe)")["isPreferred"], false);
    assert!(editor.get_text("a.py").contains("r.scan_iter("));
    assert_eq!(editor.list_diagnostics(), NO_FINDINGS);
}
