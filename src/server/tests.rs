//! Tests of the event loop that must hold a job or make it panic, over an in-memory connection.
//! `tests/server` drives the real binary.

use std::path::Path;
use std::time::Duration;

use crossbeam_channel::Sender;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use lsp_types::Uri;
use serde_json::{Value, json};

use super::serve_connection;
use crate::config::Overrides;
use crate::session::Session;
use crate::source::find_roots;

const TEST_TIMEOUT: Duration = Duration::from_secs(120);

enum Opening {
    Succeed,
    Panic,
}

/// A server that waits for a value from `opening_sender` each time that it opens its project.
struct HeldServer {
    connection: Connection,
    opening_sender: Sender<Opening>,
    uri: Uri,
    _directory: tempfile::TempDir,
}

impl HeldServer {
    fn start_server() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (connection, server_connection) = Connection::memory();
        let (opening_sender, opening_receiver) = crossbeam_channel::unbounded();
        let open_sessions = move |path: &Path| {
            assert!(matches!(opening_receiver.recv()?, Opening::Succeed), "injected");
            let (root, _) = find_roots(&[path.to_owned()], |_| false)?.remove(0);
            Ok(vec![Session::open_project(root, Overrides::default())?])
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
        std::thread::spawn(|| serve_connection(server_connection, pool, Box::new(open_sessions)));
        let root_uri = Uri::from_file_path(directory.path()).unwrap();
        let uri = Uri::from_file_path(directory.path().join("a.py")).unwrap();
        let server = Self { connection, opening_sender, uri, _directory: directory };
        server.send_request(0, "initialize", json!({ "rootUri": root_uri, "capabilities": {} }));
        server.receive_response().response_result.unwrap();
        server.send_notification("initialized", json!({}));
        server
    }

    fn send_request(&self, id: i32, method: &str, params: Value) {
        let request = Request::new(id.into(), method.to_owned(), params);
        self.connection.sender.send(request.into()).unwrap();
    }

    fn send_notification(&self, method: &str, params: Value) {
        self.connection.sender.send(Notification::new(method.to_owned(), params).into()).unwrap();
    }

    fn open_document(&self, command: &str) {
        let text = format!("import redis\nredis.Redis().{command}()\n");
        let document =
            json!({ "uri": self.uri, "languageId": "python", "version": 1, "text": text });
        self.send_notification("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn receive_response(&self) -> Response {
        match self.connection.receiver.recv_timeout(TEST_TIMEOUT).unwrap() {
            Message::Response(response) => response,
            message => panic!("expected a response, received {message:?}"),
        }
    }

    fn receive_notification(&self, method: &str) -> Value {
        match self.connection.receiver.recv_timeout(TEST_TIMEOUT).unwrap() {
            Message::Notification(received) if received.method == method => received.params,
            message => panic!("expected `{method}`, received {message:?}"),
        }
    }

    fn expect_error(&self, id: i32, code: ErrorCode) {
        let response = self.receive_response();
        assert_eq!(response.id, id.into());
        assert_eq!(response.response_result.unwrap_err().code, code as i32);
    }
}

#[test]
fn stale_jobs_and_requests_are_cancelled() {
    let server = HeldServer::start_server();
    server.open_document("flushall");
    let position = json!({ "line": 1, "character": 15 });
    let hover = json!({ "textDocument": { "uri": server.uri }, "position": position });
    server.send_request(1, "textDocument/hover", hover.clone());
    server.send_request(2, "workspace/symbol", json!({ "query": "" }));
    server.send_notification("$/cancelRequest", json!({ "id": 2 }));
    server.expect_error(2, ErrorCode::RequestCanceled);

    let change = json!({
        "textDocument": { "uri": server.uri, "version": 2 },
        "contentChanges": [{ "text": "import redis\nredis.Redis().keys()\n" }],
    });
    server.send_notification("textDocument/didChange", change);
    server.expect_error(1, ErrorCode::ContentModified);
    server.send_request(3, "textDocument/hover", hover);
    server.opening_sender.send(Opening::Succeed).unwrap();

    let published = server.receive_notification("textDocument/publishDiagnostics");
    assert_eq!(published["version"], 2);
    assert_eq!(published["diagnostics"][0]["code"], "keys-command");
    let contents = &server.receive_response().response_result.unwrap()["contents"];
    assert_eq!(contents["kind"], "plaintext");
    assert!(contents["value"].as_str().unwrap().contains("KEYS by redis-py"), "{contents}");
}

#[test]
fn a_panic_is_reported_and_the_next_job_runs() {
    let server = HeldServer::start_server();
    server.opening_sender.send(Opening::Panic).unwrap();
    let shown = server.receive_notification("window/showMessage");
    assert!(shown["message"].as_str().unwrap().starts_with("redislint: internal error"), "{shown}");

    server.opening_sender.send(Opening::Succeed).unwrap();
    server.open_document("flushall");
    let published = server.receive_notification("textDocument/publishDiagnostics");
    assert_eq!(published["diagnostics"][0]["code"], "dangerous-command");
}
