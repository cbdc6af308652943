//! The life cycle of the server, and messages that it cannot use.

use lsp_server::ErrorCode;
use serde_json::{Value, json};

use super::editor::Editor;
use crate::support::{TestProject, format_python_module};

#[test]
fn exit_status_says_whether_shutdown_came_first() {
    let project = TestProject::new();
    let mut editor = Editor::start_server(&project);
    assert_eq!(editor.send_request("shutdown", Value::Null).unwrap(), Value::Null);
    let error = editor.send_request("workspace/symbol", json!({ "query": "" })).unwrap_err();
    assert_eq!(error.code, ErrorCode::InvalidRequest as i32);
    assert_eq!(editor.exit_server(), Some(0));
    assert_eq!(Editor::start_server(&project).exit_server(), Some(1));
    assert_eq!(Editor::start_server(&project).disconnect_server(), Some(1));
}

#[test]
fn invalid_messages_do_not_end_the_server() {
    let project = TestProject::new();
    project.write_file("a.py", format_python_module("r.keys()"));
    let mut editor = Editor::start_server(&project);
    for (method, code) in [
        ("textDocument/rename", ErrorCode::MethodNotFound),
        ("textDocument/hover", ErrorCode::InvalidParams),
    ] {
        assert_eq!(editor.send_request(method, json!({})).unwrap_err().code, code as i32);
    }
    editor.send_notification("textDocument/didOpen", json!({ "textDocument": 1 }));
    editor.send_notification("$/unknown", Value::Null);
    let untitled = json!({ "uri": "untitled:1", "languageId": "", "version": 1, "text": "" });
    editor.send_notification("textDocument/didOpen", json!({ "textDocument": untitled }));
    for uri in
        [json!(editor.to_uri("a.py")), json!(editor.to_uri("absent.py")), json!("untitled:1")]
    {
        let position = json!({ "line": 1000, "character": 1000 });
        let params = json!({ "textDocument": { "uri": uri }, "position": position });
        assert_eq!(editor.send_request("textDocument/hover", params).unwrap(), Value::Null);
    }
    assert_eq!(editor.list_diagnostics(), ["a.py:5 keys-command"]);
    assert_eq!(editor.received["window/logMessage"].len(), 1);
}
