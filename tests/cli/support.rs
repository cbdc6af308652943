//! A project in a temporary directory, and the programs that tests run on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub const NO_FINDINGS: [&str; 0] = [];

pub struct TestProject(tempfile::TempDir);

#[derive(Debug)]
pub struct CommandOutput {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A Python module whose line 5 is `body`, in a function that has a client `r`.
pub fn format_python_module(body: &str) -> String {
    format!(
        "import redis\nr = redis.Redis()\n\ndef work(id):\n    {}\n",
        body.replace('\n', "\n    ")
    )
}

pub fn create_command(directory: &Path, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_redislint"));
    command.current_dir(directory).args(args).env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
    remove_git_variables(&mut command);
    command
}

pub fn run_to_completion(command: &mut Command) -> CommandOutput {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    CommandOutput {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

impl CommandOutput {
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The message of a run that ended with exit status 2.
    pub fn expect_error(&self) -> &str {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{}", self.stderr);
        self.stderr.trim_end()
    }
}

impl TestProject {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn get_path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write_file(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.get_path(path).parent().unwrap()).unwrap();
        fs::write(self.get_path(path), content).unwrap();
        self
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.get_path(path)).unwrap()
    }

    pub fn replace_text(&self, path: &str, old_text: &str, new_text: &str) {
        let text = self.read_file(path);
        assert!(text.contains(old_text), "{path} has no {old_text}");
        self.write_file(path, text.replace(old_text, new_text));
    }

    pub fn run_redislint(&self, args: &[&str]) -> CommandOutput {
        self.run_redislint_in("", args)
    }

    pub fn run_redislint_in(&self, directory: &str, args: &[&str]) -> CommandOutput {
        run_to_completion(&mut create_command(&self.get_path(directory), args))
    }

    /// Each finding as `path:line rule`.
    pub fn list_findings(&self, args: &[&str]) -> Vec<String> {
        self.list_findings_in("", args)
    }

    pub fn list_findings_in(&self, directory: &str, args: &[&str]) -> Vec<String> {
        let output =
            self.run_redislint_in(directory, &[&["check", "--format", "json"], args].concat());
        let format_finding = |finding: &Value| {
            format!(
                "{}:{} {}",
                get_string(&finding["path"]),
                finding["line"],
                get_string(&finding["rule"])
            )
        };
        let findings: Vec<_> =
            iter_array(&output.parse_json()["findings"]).map(format_finding).collect();
        assert_eq!(output.status, i32::from(!findings.is_empty()), "{output:?}");
        findings
    }

    pub fn list_globs(&self, args: &[&str]) -> Vec<String> {
        let output = self.run_redislint(&[&["inventory", "--format", "globs"], args].concat());
        assert_eq!(output.status, 0, "{output:?}");
        output.stdout.lines().map(String::from).collect()
    }

    pub fn list_skipped_paths(&self, args: &[&str]) -> Vec<String> {
        let report =
            self.run_redislint(&[&["check", "--format", "json"], args].concat()).parse_json();
        iter_array(&report["skipped"]).map(|file| get_string(&file["path"]).to_owned()).collect()
    }

    /// A command in the project, with `redislint` on its `PATH` and no git configuration.
    pub fn create_program(&self, program: &str) -> Command {
        let binary_directory = Path::new(env!("CARGO_BIN_EXE_redislint")).with_file_name("");
        let inherited_path = std::env::var_os("PATH").unwrap_or_default();
        let directories =
            [binary_directory].into_iter().chain(std::env::split_paths(&inherited_path));
        let mut command = Command::new(program);
        command
            .current_dir(self.get_path(""))
            .env("PATH", std::env::join_paths(directories).unwrap());
        command
            .env("GIT_CONFIG_GLOBAL", self.get_path("no-config"))
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command.env(format!("GIT_{role}_NAME"), "test");
            command.env(format!("GIT_{role}_EMAIL"), "test@example.com");
        }
        remove_git_variables(&mut command);
        command
    }

    pub fn run_git(&self, args: &[&str]) -> String {
        let output = run_to_completion(self.create_program("git").args(args));
        assert_eq!(output.status, 0, "{output:?}");
        output.stdout
    }

    /// Commits everything to `main` in a new repository.
    pub fn create_repository(&self) {
        self.run_git(&["init", "--initial-branch", "main"]);
        self.commit_all();
    }

    /// Creates the repository, and switches to a new branch.
    pub fn start_branch(&self) {
        self.create_repository();
        self.run_git(&["switch", "--create", "change"]);
    }

    /// Runs no hook.
    pub fn commit_all(&self) {
        self.run_git(&["add", "--all"]);
        self.run_git(&["commit", "--allow-empty", "--no-verify", "--message", "Work"]);
    }

    /// Copies the files of a directory in `fixtures/` into the project.
    pub fn copy_fixture(&self, name: &str) {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(name);
        for entry in ignore::Walk::new(&fixture).map(Result::unwrap) {
            if entry.path().is_file() {
                let path = entry.path().strip_prefix(&fixture).unwrap().to_str().unwrap();
                self.write_file(path, fs::read(entry.path()).unwrap());
            }
        }
    }
}

/// If the tests run from a hook, these would point at the repository that contains them.
fn remove_git_variables(command: &mut Command) {
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
}

pub fn iter_array(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub fn get_string(value: &Value) -> &str {
    value.as_str().unwrap()
}
