//! Reads earlier versions of the project from git's objects.
//!
//! The input is a revision; the result is the [`Change`] that turns a session's files into that
//! version. Only plumbing commands run, so neither the work tree nor the index is modified.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow, bail};
use rayon::prelude::*;

use crate::discovery;
use crate::source::git::{GitIndex, SUBMODULE_MODE, run_git, run_git_with_input};
use crate::source::{self, Change, FileEntry, Root, Sources, join_path, strip_directory};

const LINK_MODE: &str = "120000";

/// Whether uncommitted edits inside a submodule count as changes.
#[derive(Clone, Copy)]
pub enum SubmoduleEdits {
    Include,
    Ignore,
}

/// An entry of `git diff-index --raw`.
struct Difference<'a> {
    old_mode: &'a str,
    new_mode: &'a str,
    old_object: &'a str,
    path: &'a str,
}

impl<'a> Difference<'a> {
    /// `header` is `:OLD_MODE NEW_MODE OLD_OBJECT NEW_OBJECT STATUS`.
    fn parse_record(&[header, path]: &[&'a str; 2]) -> Option<Self> {
        let mut fields = header.strip_prefix(':')?.split(' ');
        Some(Self {
            old_mode: fields.next()?,
            new_mode: fields.next()?,
            old_object: fields.next()?,
            path,
        })
    }
}

/// The commits whose findings are old under `--since revision`.
pub fn find_base_commits(root: &Root, revision: &str) -> Result<Vec<String>> {
    if root.repository.is_none() {
        bail!("--since needs a git repository, and `{}` is in none", root.format_path(""));
    }
    let merge_heads = list_merge_heads(root)?;
    // With more than two commits, git compares the first with a hypothetical merge of the others.
    let mut arguments = vec!["merge-base", "--end-of-options", revision, "HEAD"];
    arguments.extend(merge_heads.iter().map(String::as_str));
    let Ok(merge_base) = run_git(root, &arguments) else {
        return Err(explain_missing_base(root, revision)?);
    };
    let mut commits = vec![merge_base.trim().to_owned()];
    if !merge_heads.is_empty() && resolve_commit(root, "HEAD").as_ref() == commits.first() {
        commits.extend(merge_heads);
    }
    Ok(commits)
}

/// Returns `None` if `revision` names no commit.
pub fn resolve_commit(root: &Root, revision: &str) -> Option<String> {
    let commit = format!("{revision}^{{commit}}");
    let output = run_git(root, &["rev-parse", "--verify", "--end-of-options", &commit]).ok()?;
    Some(output.trim().to_owned())
}

/// The change from the work tree to `commit`. It includes configurations and baselines.
pub fn read_change_to_commit(
    root: &Root,
    commit: &str,
    sources: &Sources,
    submodule_edits: SubmoduleEdits,
) -> Result<Change> {
    let reader = ChangeReader { root, sources, submodule_edits };
    reader.read_repository("", commit)
}

/// The change that deletes the files of `sources` that git does not track.
pub fn remove_untracked_files(root: &Root, sources: &Sources) -> Result<Change> {
    ChangeReader { root, sources, submodule_edits: SubmoduleEdits::Ignore }.remove_untracked("")
}

/// The other parents of the merge that is being committed, if any.
fn list_merge_heads(root: &Root) -> Result<Vec<String>> {
    let path = run_git(root, &["rev-parse", "--git-path", "MERGE_HEAD"])?;
    if let Ok(text) = std::fs::read_to_string(root.directory.join(path.trim_end())) {
        return Ok(text.lines().map(str::to_owned).collect());
    }
    // Git runs the `pre-merge-commit` hook before it writes MERGE_HEAD.
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    Ok(names.filter_map(|name| resolve_commit(root, name.strip_prefix("GITHEAD_")?)).collect())
}

fn explain_missing_base(root: &Root, revision: &str) -> Result<anyhow::Error> {
    let is_shallow = run_git(root, &["rev-parse", "--is-shallow-repository"])?.trim() == "true";
    let unshallow = if is_shallow { " --unshallow" } else { "" };
    let fetch = match revision.strip_prefix("origin/") {
        Some(branch) => format!("git fetch{unshallow} origin {branch}:refs/remotes/{revision}"),
        None => format!("git fetch{unshallow} origin"),
    };
    Ok(if resolve_commit(root, "HEAD").is_none() {
        anyhow!("--since needs a commit to compare, and this branch has none yet")
    } else if is_shallow {
        anyhow!("this shallow clone does not reach the merge base with `{revision}`; run `{fetch}`")
    } else if resolve_commit(root, revision).is_none() {
        anyhow!("git has no commit `{revision}`; if it is on the remote, run `{fetch}`")
    } else {
        anyhow!("`{revision}` and HEAD have no common ancestor")
    })
}

struct ChangeReader<'a> {
    root: &'a Root,
    sources: &'a Sources,
    submodule_edits: SubmoduleEdits,
}

impl ChangeReader<'_> {
    /// `directory` is the root or a submodule, and `commit` belongs to its repository.
    fn read_repository(&self, directory: &str, commit: &str) -> Result<Change> {
        let repository = self.root.enter_directory(directory);
        let submodule_option = match self.submodule_edits {
            SubmoduleEdits::Include => "--ignore-submodules=none",
            SubmoduleEdits::Ignore => "--ignore-submodules=dirty",
        };
        let arguments = ["diff-index", "-z", "--raw", "--relative", submodule_option, commit, "--"];
        let (output, change) =
            rayon::join(|| run_git(&repository, &arguments), || self.remove_untracked(directory));
        let (output, mut change) = (output?, change?);
        let fields: Vec<_> = output.split_terminator('\0').collect();
        let mut blobs = Vec::new();
        for difference in fields.as_chunks().0.iter().filter_map(Difference::parse_record) {
            let path = join_path(directory, difference.path);
            if difference.new_mode == SUBMODULE_MODE {
                change.extend(self.read_submodule(&path, &difference)?);
            }
            // Configurations and baselines are data files too.
            let is_relevant = discovery::is_analyzed(&path) || source::is_data_file(&path);
            if !is_relevant || (difference.old_mode, difference.new_mode) == (LINK_MODE, LINK_MODE)
            {
                continue;
            }
            if difference.old_mode.starts_with("100") {
                blobs.push((path, difference.old_object));
            } else {
                change.insert(path, None);
            }
        }
        let entries = read_blobs(&repository, blobs)?;
        change.extend(entries.into_iter().map(|entry| (entry.get_path().to_owned(), Some(entry))));
        Ok(change)
    }

    fn read_submodule(&self, directory: &str, difference: &Difference) -> Result<Change> {
        if !self.root.directory.join(directory).join(".git").exists() {
            return Ok(Change::new());
        }
        if difference.old_mode != SUBMODULE_MODE {
            return Ok(self.remove_files(directory, |_| true));
        }
        let commit = difference.old_object;
        if resolve_commit(&self.root.enter_directory(directory), commit).is_none() {
            let path = self.root.format_path(directory);
            bail!(
                "the submodule `{path}` lacks its old commit; run `git -C {path} fetch origin {commit}`"
            );
        }
        self.read_repository(directory, commit)
    }

    fn remove_untracked(&self, directory: &str) -> Result<Change> {
        let git_index = GitIndex::from_root(&self.root.enter_directory(directory))?;
        Ok(self.remove_files(directory, |path| !git_index.is_tracked(path)))
    }

    /// `is_removed` receives a path relative to `directory`.
    fn remove_files(&self, directory: &str, is_removed: impl Fn(&str) -> bool) -> Change {
        (self.sources.iter_paths())
            .filter(|path| {
                let is_data = source::is_data_file(path) && !discovery::is_config(path);
                is_data || discovery::is_analyzed(path) || discovery::is_other_language(path)
            })
            .filter(|path| strip_directory(path, directory).is_some_and(&is_removed))
            .map(|path| (path.to_owned(), None))
            .collect()
    }
}

/// `blobs` has the project path and the object id of each file.
fn read_blobs(repository: &Root, blobs: Vec<(String, &str)>) -> Result<Vec<FileEntry>> {
    if blobs.is_empty() {
        return Ok(Vec::new());
    }
    let requests: String = blobs.iter().flat_map(|(_, object)| [object, "\n"]).collect();
    let replies = run_git_with_input(repository, &["cat-file", "--batch", "--buffer"], &requests)?;
    let mut replies = replies.as_slice();
    let mut contents = Vec::new();
    for (path, _) in blobs {
        let mut header = String::new();
        replies.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        let (content, rest) = size
            .and_then(|size| replies.split_at_checked(size))
            .with_context(|| format!("git does not have the old version of {path}"))?;
        replies = rest;
        replies.read_exact(&mut [0])?;
        contents.push((path, content));
    }
    Ok(contents.into_par_iter().map(|(path, bytes)| FileEntry::from_bytes(path, bytes)).collect())
}
