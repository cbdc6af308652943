//! Runs git's plumbing commands, and reads its index.
//!
//! The walk and `gate::history` use it. No command that it runs writes to the work tree, the index
//! or a reference.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashSet;

use super::root::find_repository;
use super::{Root, iter_parent_directories};

pub const SUBMODULE_MODE: &str = "160000";

/// The entries of git's index below a root, with paths relative to it.
#[derive(Default)]
pub struct GitIndex {
    pub files: FxHashSet<String>,
    pub submodules: FxHashSet<String>,
    /// The members of `files` that are outside the sparse checkout.
    pub sparse_files: Vec<String>,
}

impl GitIndex {
    pub fn from_root(root: &Root) -> Result<Self> {
        let mut index = Self::default();
        for line in run_git(root, &["ls-files", "-z", "-t", "--stage"])?.split_terminator('\0') {
            // `TAG MODE OBJECT STAGE\tPATH`
            let Some((header, path)) = line.split_once('\t') else { continue };
            if header.split(' ').nth(1) == Some(SUBMODULE_MODE) {
                index.submodules.insert(path.to_owned());
                continue;
            }
            if header.starts_with('S') {
                index.sparse_files.push(path.to_owned());
            }
            index.files.insert(path.to_owned());
        }
        Ok(index)
    }

    /// Whether `path` is in the index, or in a submodule that is.
    pub fn is_tracked(&self, path: &str) -> bool {
        let mut ancestors = [path].into_iter().chain(iter_parent_directories(path));
        self.files.contains(path) || ancestors.any(|ancestor| self.submodules.contains(ancestor))
    }
}

/// Runs git in the root directory, and returns its stdout.
pub fn run_git(root: &Root, arguments: &[&str]) -> Result<String> {
    Ok(String::from_utf8_lossy(&run_git_with_input(root, arguments, "")?).into_owned())
}

pub fn run_git_with_input(root: &Root, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(&root.directory);
    // Git sets these for a hook. They describe the working directory's repository, and may be
    // relative to that directory. `git commit --all` stages its changes in a temporary index.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    if let Some(index_file) = std::env::var_os("GIT_INDEX_FILE")
        && root.repository.as_deref() == find_repository(&root.working_directory)
    {
        command.env("GIT_INDEX_FILE", root.working_directory.join(index_file));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().context("cannot start `git`")?;
    let mut stdin = child.stdin.take().expect("stdin is piped");
    let output = std::thread::scope(|scope| {
        // If git stops reading, its exit status reports the cause.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output()
    })?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let message = stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        bail!("git {} failed: {message}", arguments[0]);
    }
    Ok(output.stdout)
}
