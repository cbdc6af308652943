//! Reads the git revision that an inventory is built from.

use std::path::Path;
use std::process::Command;

/// The commit hash of the work tree at `repository`, with `-dirty` if a tracked file is modified.
/// Returns `None` if there is no commit or `git` is not installed.
pub fn read_revision(repository: &Path) -> Option<String> {
    let output = Command::new("git")
        .args(["-c", "core.fsmonitor=false", "--git-dir=.git", "describe"])
        .args(["--always", "--dirty", "--abbrev=64", "--exclude=*"])
        .current_dir(repository)
        // In a hook these are relative to another directory.
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        .output()
        .ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
