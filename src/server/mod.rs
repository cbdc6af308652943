//! The language server: diagnostics, hover, references, symbols and code actions.
//!
//! The inputs are the client's messages and the projects of its workspace folders; `cli` starts it.
//! Invariant: every diagnostic and response comes from a check of the latest text of each open
//! document, and that check equals what `redislint check` would give if they were all saved.

mod actions;
mod diagnostics;
mod documents;
mod event_loop;
mod locations;
mod navigation;
mod persistent;
#[cfg(test)]
mod tests;
mod worker;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use lsp_server::Connection;
use lsp_types::{
    InitializeParams, MarkupKind, ResourceOperationKind, WorkspaceFolder, WorkspaceFolders,
};
use rayon::ThreadPool;
use serde_json::json;

use crate::session::Session;
use event_loop::Server;

const SERVER_NAME: &str = "redislint";

/// Opens the projects that contain a file or a directory.
pub type OpenSessions = Box<dyn Fn(&Path) -> Result<Vec<Session>> + Send>;

/// The optional parts of the protocol that the client supports.
#[derive(Clone, Copy)]
struct ClientFeatures {
    watches_files: bool,
    renders_markdown: bool,
    creates_files: bool,
}

/// Serves one client until it sends `exit` or disconnects. Analyses run in `pool`.
pub fn serve_connection(
    connection: Connection,
    pool: ThreadPool,
    open_sessions: OpenSessions,
) -> Result<ExitCode> {
    let (id, params) = connection.initialize_start()?;
    let params: InitializeParams =
        serde_json::from_value(params).context("invalid parameters of `initialize`")?;
    let result = json!({
        "serverInfo": { "name": SERVER_NAME, "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": {
                "openClose": true,
                "change": lsp_types::TextDocumentSyncKind::Full,
                "save": true,
            },
            "hoverProvider": true,
            "referencesProvider": true,
            "workspaceSymbolProvider": true,
            "codeActionProvider": { "codeActionKinds": ["quickfix", actions::FIX_ALL_KIND] },
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
        },
    });
    connection.initialize_finish(id, result)?;
    let (features, directories) = (ClientFeatures::new(&params), list_directories(&params));
    Server::new(connection, pool, open_sessions, features, directories).run_event_loop()
}

impl ClientFeatures {
    fn new(params: &InitializeParams) -> Self {
        let workspace = params.capabilities.workspace.as_ref();
        let text_document = params.capabilities.text_document.as_ref();
        let hover_formats =
            text_document.and_then(|features| features.hover.as_ref()?.content_format.as_ref());
        let resource_operations = workspace
            .and_then(|features| features.workspace_edit.as_ref()?.resource_operations.as_ref());
        Self {
            watches_files: workspace
                .and_then(|features| features.did_change_watched_files.as_ref())
                .is_some_and(|watching| watching.dynamic_registration == Some(true)),
            renders_markdown: hover_formats
                .is_some_and(|formats| formats.contains(&MarkupKind::Markdown)),
            creates_files: resource_operations
                .is_some_and(|kinds| kinds.contains(&ResourceOperationKind::Create)),
        }
    }
}

#[expect(deprecated, reason = "a client without workspace folders sends only `rootUri`")]
fn list_directories(params: &InitializeParams) -> Vec<PathBuf> {
    match &params.workspace_folders_initialize_params.workspace_folders {
        Some(WorkspaceFolders::WorkspaceFolderList(folders)) => list_workspace_directories(folders),
        _ => params.root_uri.iter().filter_map(|uri| uri.to_file_path().ok()).collect(),
    }
}

fn list_workspace_directories(folders: &[WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| folder.uri.to_file_path().ok()).collect()
}
