//! Handles the client's messages, and schedules and cancels the jobs of the worker.
//!
//! An edit cancels the running job, whose result is discarded. A change on the disk waits for it, so
//! that a stream of them cannot starve the client. A request waits until the snapshot includes
//! every earlier notification, so its positions refer to the analyzed text.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, Sender, select_biased};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::{self as lsp, LspNotificationMethod, LspRequestMethod, Uri};
use rayon::ThreadPool;
use serde_json::{Value, from_value, json};

use super::diagnostics::Publisher;
use super::documents::{Document, Documents, resolve_uri};
use super::worker::{Job, Snapshot, Worker, catch_panic};
use super::{
    ClientFeatures, OpenSessions, SERVER_NAME, actions, list_workspace_directories, navigation,
};
use crate::report::escape::escape_unprintable;
use crate::semantic::Cancellation;
use crate::session::Refresh;

pub struct Server {
    connection: Connection,
    pool: ThreadPool,
    features: ClientFeatures,
    documents: Documents,
    snapshot: Snapshot,
    publisher: Publisher,
    /// `None` while a job runs.
    idle_worker: Option<Worker>,
    result_sender: Sender<(Worker, Snapshot)>,
    result_receiver: Receiver<(Worker, Snapshot)>,
    /// Of the latest job that was started. Jobs are numbered from 1.
    job_number: u64,
    /// Of the job that made `snapshot`.
    snapshot_job_number: u64,
    /// Of the latest job.
    cancellation: Cancellation,
    /// `Some` if there is a change that no job has received.
    scheduled_refresh: Option<Refresh>,
    /// A job has read the disk since the last snapshot. Only then do errors open a message, so
    /// that a half-typed setting does not open one for each character.
    has_read_disk: bool,
    shown_errors: BTreeSet<String>,
    pending_requests: Vec<PendingRequest>,
    is_shut_down: bool,
}

struct PendingRequest {
    request: Request,
    /// Of the first job that includes every earlier notification.
    job_number: u64,
}

/// The state from which a request is answered.
pub struct RequestContext<'a> {
    pub snapshot: &'a Snapshot,
    pub documents: &'a Documents,
    pub(super) features: ClientFeatures,
}

impl Server {
    pub(super) fn new(
        connection: Connection,
        pool: ThreadPool,
        open_sessions: OpenSessions,
        features: ClientFeatures,
        directories: Vec<PathBuf>,
    ) -> Self {
        let mut documents = Documents::default();
        directories.into_iter().for_each(|directory| documents.add_directory(directory));
        let (result_sender, result_receiver) = crossbeam_channel::unbounded();
        Self {
            connection,
            pool,
            features,
            documents,
            snapshot: Snapshot::default(),
            publisher: Publisher::default(),
            idle_worker: Some(Worker::new(open_sessions)),
            result_sender,
            result_receiver,
            job_number: 0,
            snapshot_job_number: 0,
            cancellation: Cancellation::default(),
            scheduled_refresh: Some(Refresh::Disk),
            has_read_disk: false,
            shown_errors: BTreeSet::new(),
            pending_requests: Vec::new(),
            is_shut_down: false,
        }
    }

    /// The exit status is 1 if the client did not send `shutdown`, as the protocol requires.
    pub fn run_event_loop(mut self) -> Result<ExitCode> {
        if self.features.watches_files {
            self.register_file_watcher();
        }
        loop {
            self.answer_pending_requests();
            self.start_scheduled_job();
            select_biased! {
                recv(self.connection.receiver) -> message => match message {
                    Ok(Message::Request(request)) => self.accept_request(request),
                    Ok(Message::Notification(notification)) if notification.method == "exit" => break,
                    Ok(Message::Notification(notification)) => self.accept_notification(notification),
                    Ok(Message::Response(_)) => {}
                    Err(_) => break,
                },
                recv(self.result_receiver) -> result => {
                    let (worker, snapshot) = result?;
                    self.idle_worker = Some(worker);
                    if !self.cancellation.is_cancelled() {
                        self.adopt_snapshot(snapshot);
                    }
                }
            }
        }
        self.cancellation.request_cancellation();
        Ok(ExitCode::from(u8::from(!self.is_shut_down)))
    }

    fn is_snapshot_current(&self) -> bool {
        self.idle_worker.is_some() && self.scheduled_refresh.is_none()
    }

    fn restart_job(&mut self, refresh: Refresh) {
        self.cancellation.request_cancellation();
        self.scheduled_refresh = self.scheduled_refresh.max(Some(refresh));
    }

    fn start_scheduled_job(&mut self) {
        let Some(refresh) = self.scheduled_refresh else { return };
        let Some(mut worker) = self.idle_worker.take() else { return };
        (self.scheduled_refresh, self.job_number) = (None, self.job_number + 1);
        self.has_read_disk |= refresh == Refresh::Disk;
        self.cancellation = Cancellation::default();
        let cancellation = self.cancellation.clone();
        let job = Job { documents: self.documents.clone(), refresh, cancellation };
        let result_sender = self.result_sender.clone();
        self.pool.spawn(move || {
            let snapshot = worker.run_job(&job);
            // The event loop may have ended.
            _ = result_sender.send((worker, snapshot));
        });
    }

    fn adopt_snapshot(&mut self, snapshot: Snapshot) {
        (self.snapshot, self.snapshot_job_number) = (snapshot, self.job_number);
        self.publish_diagnostics();
        let problems = self.snapshot.problems.iter().filter(|problem| problem.location.is_none());
        let errors: BTreeSet<_> = problems.map(|problem| problem.message.clone()).collect();
        // With no project left, the client would otherwise show a clean result.
        if std::mem::take(&mut self.has_read_disk) || self.snapshot.projects.is_empty() {
            errors.difference(&self.shown_errors).for_each(|error| self.show_error(error));
            self.shown_errors = errors;
        }
    }

    fn publish_diagnostics(&mut self) {
        match catch_panic(|| Ok(self.publisher.collect_updates(&self.snapshot, &self.documents))) {
            Ok(updates) => updates.into_iter().for_each(|params| {
                self.send_notification("textDocument/publishDiagnostics", params)
            }),
            Err(error) => self.show_error(&error.to_string()),
        }
    }

    fn accept_notification(&mut self, Notification { method, params }: Notification) {
        if let Err(error) = catch_panic(|| self.handle_notification(&method, params)) {
            let message = format!("ignored `{method}`: {error}");
            self.send_notification("window/logMessage", create_error_params(&message));
        }
    }

    fn handle_notification(&mut self, method: &str, params: Value) -> Result<()> {
        match LspNotificationMethod::from(method) {
            _ if self.is_shut_down => {}
            LspNotificationMethod::TextDocumentDidOpen => self.open_document(from_value(params)?),
            LspNotificationMethod::TextDocumentDidChange => {
                self.change_document(from_value(params)?)?;
            }
            LspNotificationMethod::TextDocumentDidSave => {
                let params: lsp::DidSaveTextDocumentParams = from_value(params)?;
                self.invalidate_file(&params.text_document.uri);
            }
            LspNotificationMethod::TextDocumentDidClose => {
                let uri = from_value::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri;
                if let Some(document) = self.documents.by_uri.remove(&uri) {
                    self.invalidate_document(&uri, &document.path, Refresh::Disk);
                }
            }
            LspNotificationMethod::WorkspaceDidChangeWatchedFiles => {
                let params: lsp::DidChangeWatchedFilesParams = from_value(params)?;
                params.changes.iter().for_each(|event| self.invalidate_file(&event.uri));
            }
            LspNotificationMethod::WorkspaceDidChangeWorkspaceFolders => {
                let event = from_value::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event;
                for directory in list_workspace_directories(&event.removed) {
                    self.documents.remove_directory(&directory);
                }
                for directory in list_workspace_directories(&event.added) {
                    self.documents.add_directory(directory);
                }
                self.restart_job(Refresh::Disk);
            }
            LspNotificationMethod::CancelRequest => {
                let id: RequestId = from_value(params["id"].clone())?;
                self.reject_requests(ErrorCode::RequestCanceled, |request| request.id == id);
            }
            _ => {}
        }
        Ok(())
    }

    fn open_document(&mut self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = params.text_document;
        let Some(path) = resolve_uri(&uri) else { return };
        let is_analyzed_text = (self.snapshot.find_file(&path))
            .is_some_and(|(project, file)| project.session.get_sources()[file].text == text);
        let old_project_paths = self.documents.list_project_paths();
        let document = Document { path: path.clone(), version, text: text.into() };
        self.documents.by_uri.insert(uri.clone(), document);
        if self.documents.list_project_paths() != old_project_paths {
            self.restart_job(Refresh::Disk);
        } else if is_analyzed_text && self.is_snapshot_current() {
            self.publish_diagnostics();
        } else {
            // The disk has probably changed with no notification, as it does in a checkout.
            self.invalidate_document(&uri, &path, Refresh::Disk);
        }
    }

    fn change_document(&mut self, mut params: lsp::DidChangeTextDocumentParams) -> Result<()> {
        use lsp::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument;
        let uri = params.text_document.text_document_identifier.uri;
        let Some(document) = self.documents.by_uri.get_mut(&uri) else { return Ok(()) };
        let Some(TextDocumentContentChangeWholeDocument(change)) = params.content_changes.pop()
        else {
            bail!("expected the whole text of the document in `contentChanges`");
        };
        (document.version, document.text) = (params.text_document.version, change.text.into());
        let path = document.path.clone();
        self.invalidate_document(&uri, &path, Refresh::Change);
        Ok(())
    }

    fn invalidate_document(&mut self, uri: &Uri, path: &Path, refresh: Refresh) {
        self.reject_requests(ErrorCode::ContentModified, |request| {
            let requested_uri = request.params["textDocument"]["uri"].as_str();
            requested_uri.is_some_and(|text| Uri::parse(text).as_ref() == Ok(uri))
        });
        // The running job may depend on other files than the snapshot does.
        if !self.is_snapshot_current() || self.snapshot.depends_on_path(path) {
            self.restart_job(refresh);
        }
    }

    /// Handles a change on the disk to the file or directory at `uri`.
    fn invalidate_file(&mut self, uri: &Uri) {
        if self.scheduled_refresh != Some(Refresh::Disk)
            && resolve_uri(uri).is_some_and(|path| self.snapshot.depends_on_path(&path))
        {
            self.scheduled_refresh = Some(Refresh::Disk);
        }
    }

    fn accept_request(&mut self, request: Request) {
        if self.is_shut_down {
            let message = format!("received `{}` after `shutdown`", request.method);
            self.send_message(create_error(request.id, ErrorCode::InvalidRequest, message));
        } else if request.method == "shutdown" {
            self.cancellation.request_cancellation();
            (self.is_shut_down, self.scheduled_refresh) = (true, None);
            self.reject_requests(ErrorCode::RequestCanceled, |_| true);
            self.send_message(Response::new_ok(request.id, ()));
        } else {
            let job_number = self.job_number + u64::from(self.scheduled_refresh.is_some());
            self.pending_requests.push(PendingRequest { request, job_number });
        }
    }

    fn reject_requests(&mut self, code: ErrorCode, is_rejected: impl Fn(&Request) -> bool) {
        let rejected =
            self.pending_requests.extract_if(.., |pending| is_rejected(&pending.request));
        for Request { id, method, .. } in
            rejected.map(|pending| pending.request).collect::<Vec<_>>()
        {
            self.send_message(create_error(id, code, format!("`{method}` was cancelled")));
        }
    }

    fn answer_pending_requests(&mut self) {
        let is_ready =
            |pending: &mut PendingRequest| pending.job_number <= self.snapshot_job_number;
        let ready_requests: Vec<_> = self.pending_requests.extract_if(.., is_ready).collect();
        let (snapshot, documents) = (&self.snapshot, &self.documents);
        let context = RequestContext { snapshot, documents, features: self.features };
        for PendingRequest { request, .. } in ready_requests {
            self.send_message(self.pool.install(|| context.answer_request(request)));
        }
    }

    fn register_file_watcher(&self) {
        let registration = json!({
            "id": SERVER_NAME,
            "method": "workspace/didChangeWatchedFiles",
            "registerOptions": { "watchers": [{ "globPattern": "**/*" }] },
        });
        let params = json!({ "registrations": [registration] });
        self.send_message(Request::new(0.into(), "client/registerCapability".to_owned(), params));
    }

    fn show_error(&self, message: &str) {
        self.send_notification("window/showMessage", create_error_params(message));
    }

    fn send_notification(&self, method: &str, params: impl serde::Serialize) {
        self.send_message(Notification::new(method.to_owned(), params));
    }

    fn send_message(&self, message: impl Into<Message>) {
        // If the client has disconnected, the next `recv` ends the event loop.
        _ = self.connection.sender.send(message.into());
    }
}

impl RequestContext<'_> {
    fn answer_request(&self, request: Request) -> Response {
        match LspRequestMethod::from(request.method.as_str()) {
            LspRequestMethod::TextDocumentHover => {
                self.call_handler(request, navigation::compute_hover)
            }
            LspRequestMethod::TextDocumentReferences => {
                self.call_handler(request, navigation::find_references)
            }
            LspRequestMethod::WorkspaceSymbol => {
                self.call_handler(request, navigation::search_symbols)
            }
            LspRequestMethod::TextDocumentCodeAction => {
                self.call_handler(request, actions::list_code_actions)
            }
            method => {
                let message = format!("unsupported method `{method}`");
                create_error(request.id, ErrorCode::MethodNotFound, message)
            }
        }
    }

    fn call_handler<P: serde::de::DeserializeOwned, R: serde::Serialize>(
        &self,
        Request { id, method, params }: Request,
        handler: fn(&RequestContext, P) -> R,
    ) -> Response {
        let params = match from_value(params) {
            Ok(params) => params,
            Err(error) => {
                let message = format!("invalid parameters of `{method}`: {error}");
                return create_error(id, ErrorCode::InvalidParams, message);
            }
        };
        match catch_panic(|| Ok(handler(self, params))) {
            Ok(result) => Response::new_ok(id, result),
            Err(error) => create_error(id, ErrorCode::InternalError, error.to_string()),
        }
    }
}

fn create_error(id: RequestId, code: ErrorCode, message: String) -> Response {
    Response::new_err(id, code as i32, message)
}

fn create_error_params(message: &str) -> lsp::ShowMessageParams {
    let message = format!("{SERVER_NAME}: {}", escape_unprintable(message));
    lsp::ShowMessageParams { kind: lsp::MessageType::Error, message }
}
