//! A client that keeps buffers and diagnostics as an editor does. Files are named by project path.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use lsp_server::{Message, Notification, Request, Response, ResponseError};
use lsp_types::Uri;
use serde_json::{Value, json};

use crate::support::{TestProject, create_command, get_string, iter_array};

const TEST_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Editor<'p> {
    project: &'p TestProject,
    process: Child,
    receiver: Receiver<Message>,
    /// The last request id or document version.
    counter: i32,
    pub buffers: BTreeMap<String, String>,
    diagnostics: BTreeMap<String, Value>,
    /// The parameters of the server's other notifications and requests, by method.
    pub received: BTreeMap<String, Vec<Value>>,
}

impl<'p> Editor<'p> {
    pub fn start_server(project: &'p TestProject) -> Self {
        Self::start_in_directories(project, &[""], &[])
    }

    pub fn start_in_directories(
        project: &'p TestProject,
        directories: &[&str],
        args: &[&str],
    ) -> Self {
        let mut command = create_command(&project.get_path(""), &[&["server"], args].concat());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let messages = std::iter::from_fn(|| Message::read(&mut output).ok()?);
            messages.into_iter().try_for_each(|message| sender.send(message).ok())
        });
        let (buffers, diagnostics, received) = Default::default();
        let mut editor =
            Self { project, process, receiver, counter: 0, buffers, diagnostics, received };
        let folders: Vec<_> = directories.iter().map(|path| editor.create_folder(path)).collect();
        let capabilities = json!({
            "textDocument": { "hover": { "contentFormat": ["markdown", "plaintext"] } },
            "workspace": {
                "didChangeWatchedFiles": { "dynamicRegistration": true },
                "workspaceEdit": { "documentChanges": true, "resourceOperations": ["create"] },
            },
        });
        let params = json!({ "workspaceFolders": folders, "capabilities": capabilities });
        editor.send_request("initialize", params).unwrap();
        editor.send_notification("initialized", json!({}));
        editor
    }

    pub fn create_folder(&self, path: &str) -> Value {
        json!({ "uri": self.to_uri(path), "name": path })
    }

    pub fn to_uri(&self, path: &str) -> Uri {
        Uri::from_file_path(self.project.get_path(path)).unwrap()
    }

    fn to_path(&self, uri: &str) -> String {
        let path = Uri::parse(uri).unwrap().to_file_path().unwrap();
        path.strip_prefix(self.project.get_path("")).unwrap().to_str().unwrap().to_owned()
    }

    fn send_message(&mut self, message: impl Into<Message>) {
        message.into().write(self.process.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn send_notification(&mut self, method: &str, params: Value) {
        self.send_message(Notification::new(method.to_owned(), params));
    }

    /// Waits for the response, and records the messages that precede it.
    pub fn send_request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        self.counter += 1;
        self.send_message(Request::new(self.counter.into(), method.to_owned(), params));
        loop {
            let (method, params) = match self.receiver.recv_timeout(TEST_TIMEOUT).unwrap() {
                Message::Response(response) => return response.response_result,
                Message::Notification(Notification { method, params }) => (method, params),
                Message::Request(Request { id, method, params }) => {
                    self.send_message(Response::new_ok(id, ()));
                    (method, params)
                }
            };
            if method == "textDocument/publishDiagnostics" {
                let path = self.to_path(get_string(&params["uri"]));
                self.diagnostics.insert(path, params["diagnostics"].clone());
            } else {
                self.received.entry(method).or_default().push(params);
            }
        }
    }

    /// Sends `exit`, and returns the exit status.
    pub fn exit_server(&mut self) -> Option<i32> {
        self.send_notification("exit", Value::Null);
        self.process.wait().unwrap().code()
    }

    /// Closes the server's stdin, and returns the exit status.
    pub fn disconnect_server(&mut self) -> Option<i32> {
        self.process.wait().unwrap().code()
    }

    /// The text of the buffer, or else of the file without its BOM.
    pub fn get_text(&self, path: &str) -> String {
        let read_file = || self.project.read_file(path).trim_start_matches('\u{feff}').to_owned();
        self.buffers.get(path).cloned().unwrap_or_else(read_file)
    }

    /// Opens the document with `text`, or changes it to `text`, without saving.
    pub fn set_text(&mut self, path: &str, text: &str) {
        self.counter += 1;
        let (uri, version) = (self.to_uri(path), self.counter);
        if self.buffers.insert(path.to_owned(), text.to_owned()).is_none() {
            let document =
                json!({ "uri": uri, "languageId": "", "version": version, "text": text });
            return self
                .send_notification("textDocument/didOpen", json!({ "textDocument": document }));
        }
        let params = json!({
            "textDocument": { "uri": uri, "version": version },
            "contentChanges": [{ "text": text }],
        });
        self.send_notification("textDocument/didChange", params);
    }

    pub fn replace_text(&mut self, path: &str, old_text: &str, new_text: &str) {
        let text = self.get_text(path);
        assert!(text.contains(old_text), "{path} has no {old_text}");
        if !self.buffers.contains_key(path) {
            self.set_text(path, &text);
        }
        self.set_text(path, &text.replace(old_text, new_text));
    }

    pub fn save_document(&mut self, path: &str) {
        self.project.write_file(path, &self.buffers[path]);
        let params = json!({ "textDocument": { "uri": self.to_uri(path) } });
        self.send_notification("textDocument/didSave", params);
    }

    pub fn close_document(&mut self, path: &str) {
        self.buffers.remove(path);
        let params = json!({ "textDocument": { "uri": self.to_uri(path) } });
        self.send_notification("textDocument/didClose", params);
    }

    /// Reports a change on the disk, as a file watcher does.
    pub fn report_file_event(&mut self, path: &str) {
        let kind = if self.project.get_path(path).exists() { 2 } else { 3 };
        let params = json!({ "changes": [{ "uri": self.to_uri(path), "type": kind }] });
        self.send_notification("workspace/didChangeWatchedFiles", params);
    }

    /// Returns the diagnostics by path, once the server has handled every notification.
    pub fn wait_for_diagnostics(&mut self) -> BTreeMap<String, Value> {
        self.send_request("workspace/symbol", json!({ "query": "" })).unwrap();
        self.diagnostics.clone()
    }

    /// Each diagnostic as `path:line rule`, or with its message if it has no rule.
    pub fn list_diagnostics(&mut self) -> Vec<String> {
        let mut rows = Vec::new();
        for (path, diagnostics) in self.wait_for_diagnostics() {
            rows.extend(iter_array(&diagnostics).map(|diagnostic| {
                let line = diagnostic["range"]["start"]["line"].as_u64().unwrap() + 1;
                let name = diagnostic.get("code").unwrap_or(&diagnostic["message"]);
                format!("{path}:{line} {}", get_string(name))
            }));
        }
        rows
    }

    /// The parameters of a request at `marked_text`, in which `$0` is the cursor.
    pub fn create_position_params(&self, path: &str, marked_text: &str) -> Value {
        let text = self.get_text(path);
        let start = text.find(&marked_text.replace("$0", "")).expect("the file has the text");
        let before = &text[..start + marked_text.find("$0").unwrap()];
        let position = json!({
            "line": before.matches('\n').count(),
            "character": before.rsplit('\n').next().unwrap().encode_utf16().count(),
        });
        json!({ "textDocument": { "uri": self.to_uri(path) }, "position": position })
    }

    /// Formats a location as `path:line text`.
    pub fn format_location(&self, location: &Value) -> String {
        let (path, range) = (self.to_path(get_string(&location["uri"])), &location["range"]);
        let line = range["start"]["line"].as_u64().unwrap() + 1;
        format!("{path}:{line} {}", self.get_range_text(&path, range))
    }

    pub fn get_range_text(&self, path: &str, range: &Value) -> String {
        let text = self.get_text(path);
        text[find_offset(&text, &range["start"])..find_offset(&text, &range["end"])].to_owned()
    }

    pub fn apply_workspace_edit(&mut self, edit: &Value) {
        for (uri, edits) in edit["changes"].as_object().into_iter().flatten() {
            self.apply_text_edits(uri, edits);
        }
        for change in edit["documentChanges"].as_array().into_iter().flatten() {
            if change["kind"] == "create" {
                self.project.write_file(&self.to_path(get_string(&change["uri"])), "");
            } else {
                self.apply_text_edits(get_string(&change["textDocument"]["uri"]), &change["edits"]);
            }
        }
    }

    fn apply_text_edits(&mut self, uri: &str, edits: &Value) {
        let path = self.to_path(uri);
        let mut text = self.get_text(&path);
        for edit in edits.as_array().unwrap().iter().rev() {
            let [start, end] =
                ["start", "end"].map(|side| find_offset(&text, &edit["range"][side]));
            text.replace_range(start..end, get_string(&edit["newText"]));
        }
        self.set_text(&path, &text);
    }
}

impl Drop for Editor<'_> {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Panics if `position` is not a character boundary of `text`.
fn find_offset(text: &str, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|name| position[name].as_u64().unwrap());
    let start: usize = text.split_inclusive('\n').take(line as usize).map(str::len).sum();
    let units: Vec<_> = text[start..].encode_utf16().take(character as usize).collect();
    start + String::from_utf16(&units).unwrap().len()
}
