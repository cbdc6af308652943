//! Runs the built `redislint` in a temporary directory, and builds inventories for it.

mod proxy;
mod server;

use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

pub use proxy::*;
use serde_json::{Value, json};
pub use server::{Cluster, Server, find_free_port};

/// Satisfies the claim, idle and backup guards, for tests of the others.
pub const APPLY_OPTIONS: &str = "--owns shop: --min-idle 0 --backup backup --apply";

/// Reached only by a test that would otherwise hang.
const TEST_TIMEOUT: Duration = Duration::from_secs(120);

/// A family that the service writes, in the inventory's shortest form.
pub fn create_written_family(glob: &str, key_type: &str) -> Value {
    let types: Vec<_> = key_type.split_whitespace().collect();
    json!({"pattern": glob.replace('*', "<id>"), "glob": glob, "prefix": glob.split('*').next(),
        "types": types, "ttl": "never",
        "uses": [{"path": "cart.py", "line": 3, "command": "SET", "access": "write", "client": "redis-py"}]})
}

pub fn create_read_family(glob: &str, key_type: &str) -> Value {
    let mut family = create_written_family(glob, key_type);
    family["uses"][0]["access"] = "read".into();
    family
}

/// A family of `prefix` and one placeholder, as the analysis writes it.
pub fn create_typed_family(prefix: &str, shape: &str, key_type: &str, encoding: &str) -> Value {
    let mut family = create_written_family(&format!("{prefix}*"), key_type);
    family["parts"] =
        json!([{"text": prefix}, {"name": "id", "shape": shape, "unknown": "run-time"}]);
    family["encodings"] = json!([encoding]);
    family
}

pub fn serialize_jdk(text: &str) -> Vec<u8> {
    [b"\xAC\xED\x00\x05\x74", &(text.len() as u16).to_be_bytes()[..], text.as_bytes()].concat()
}

pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TEST_TIMEOUT, "timed out waiting until {description}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A working directory from which redislint is run against one URL.
pub struct Workspace {
    directory: tempfile::TempDir,
    pub url: String,
    pub environment: Vec<(&'static str, String)>,
}

impl Workspace {
    /// Starts with `shop.json`, whose one family is every key under `shop:`.
    pub fn new(url: String) -> Self {
        let workspace =
            Self { directory: tempfile::tempdir().unwrap(), url, environment: Vec::new() };
        let mut family = create_typed_family("shop:", "delimited", "", "utf8");
        family["encodings"] = json!(["utf8", "jdk"]);
        workspace.write_inventory("shop", &[family]);
        workspace
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.get_path(name).parent().unwrap()).unwrap();
        std::fs::write(self.get_path(name), content).unwrap();
    }

    pub fn read_file(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.get_path(name)).unwrap()
    }

    pub fn write_inventory(&self, name: &str, families: &[Value]) {
        self.write_inventory_fields(name, json!({"keys": families}));
    }

    pub fn write_inventory_fields(&self, name: &str, mut fields: Value) {
        (fields["schema"], fields["generator"]) = (1.into(), "test".into());
        self.write_file(&format!("{name}.json"), fields.to_string());
    }

    /// Writes `NAME.json` from the source in each directory `NAME`.
    #[track_caller]
    pub fn generate_inventories(&self, names: &[&str]) {
        for name in names {
            self.run_shell(&format!("redislint inventory {name} --format json > {name}.json"))
                .assert_success();
        }
    }

    pub fn run_shell(&self, line: &str) -> Run {
        Run::from(self.spawn_shell(line))
    }

    /// Runs a dry run, and then the command that it suggests. Returns the latter's JSON report.
    #[track_caller]
    pub fn apply_suggested_purge(&self, options: &str) -> Value {
        let dry_run = self.run_redislint(&format!("purge shop.json {options}")).assert_success();
        let command = format!("{} --format json", dry_run.get_suggested_command());
        self.run_shell(&command).assert_success().parse_json()
    }

    /// Starts a shell command, with the built `redislint` on the path and no server in the environment.
    pub fn spawn_shell(&self, line: &str) -> Child {
        let binary_directory =
            std::path::Path::new(env!("CARGO_BIN_EXE_redislint")).parent().unwrap();
        Command::new("sh")
            .args(["-c", line])
            .current_dir(self.directory.path())
            .env_clear()
            .env(
                "PATH",
                format!("{}:{}", binary_directory.display(), std::env::var("PATH").unwrap()),
            )
            .envs(self.environment.iter().cloned())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    #[track_caller]
    pub fn send_signal(&self, name: &str, process: &Child) {
        self.run_shell(&format!("kill -{name} {}", process.id())).assert_success();
    }

    pub fn spawn_redislint(&self, arguments: &str) -> Child {
        self.spawn_shell(&format!("exec redislint {arguments} --url '{}'", self.url))
    }

    /// Runs through a proxy, and calls `callback` just before the server receives the request that
    /// [`Proxy::holding`] holds.
    pub fn run_with_race(
        &self,
        server: &Server,
        arguments: &str,
        (request, skip_count): (&'static [&'static str], usize),
        callback: impl FnOnce(&Child),
    ) -> Run {
        let proxy = Proxy::start_holding(server, request, skip_count);
        let process = self.spawn_shell(&format!("exec redislint {arguments} --url {}", proxy.url));
        proxy.handle_request(|| {
            callback(&process);
            Action::Forward
        });
        Run::from(process)
    }

    pub fn run_redislint(&self, arguments: &str) -> Run {
        Run::from(self.spawn_redislint(arguments))
    }

    /// The JSON report of a run that succeeds.
    #[track_caller]
    pub fn read_report(&self, arguments: &str) -> Value {
        self.run_redislint(&format!("{arguments} --format json")).assert_success().parse_json()
    }

    #[track_caller]
    pub fn run_purge(&self, options: &str) -> Value {
        self.read_report(&format!("purge shop.json {options}"))
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Child> for Run {
    fn from(child: Child) -> Self {
        let Output { status, stdout, stderr } = child.wait_with_output().unwrap();
        let decode_text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code(), stdout: decode_text(stdout), stderr: decode_text(stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_failure(self, message: &str) -> Self {
        assert!(
            self.status == Some(2) && self.stderr.contains(message),
            "expected exit status 2 and {message:?} in {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn assert_stdout(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} in {self:#?}");
        self
    }

    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The command that a purge ends with.
    pub fn get_suggested_command(&self) -> &str {
        self.stdout.lines().last().unwrap().trim()
    }
}

/// The number of keys that a purge left, by reason.
pub fn count_left_keys(report: &Value) -> Value {
    let mut counts = json!({});
    for row in report["left"].as_array().unwrap() {
        let count = &mut counts[row["reason"].as_str().unwrap()];
        *count = (count.as_u64().unwrap_or(0) + row["keys"].as_u64().unwrap()).into();
    }
    counts
}
