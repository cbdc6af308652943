//! Starts servers and clusters on loopback, and stops them when they are dropped.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use redis::{Connection, FromRedisValue, Value};

use super::{Action, bind_listener, start_relay, wait_until};

/// Each key's type, content and whether it expires.
pub type Snapshot = BTreeMap<Vec<u8>, (String, Vec<Vec<u8>>, bool)>;

pub struct Server {
    pub port: u16,
    /// A proxy that reports a long uptime. The server announces it to clients as its own address.
    proxy_url: String,
    pub process: Child,
    connection: Mutex<Connection>,
    directory: tempfile::TempDir,
}

/// A port that is free, as is the one 10,000 above it, which a cluster's bus uses.
pub fn find_free_port() -> u16 {
    static NEXT_OFFSET: AtomicU32 = AtomicU32::new(0);
    let get_next_port = || {
        12_000
            + ((std::process::id() % 40 * 250 + NEXT_OFFSET.fetch_add(1, Ordering::Relaxed))
                % 10_000) as u16
    };
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    std::iter::repeat_with(get_next_port)
        .find(|&port| is_free(port) && is_free(port + 10_000))
        .unwrap()
}

impl Server {
    pub fn start_default() -> Self {
        Self::start_with("")
    }

    pub fn start_with(configuration: &str) -> Self {
        let (directory, port) = (tempfile::tempdir().unwrap(), find_free_port());
        let (file, log) = (directory.path().join("redis.conf"), directory.path().join("log"));
        let listener = bind_listener();
        let proxy_port = listener.local_addr().unwrap().port();
        let proxy_url = start_relay(listener, port, |_| Action::Forward);
        let mut defaults = format!(
            "bind 127.0.0.1\nport {port}\nsave \"\"\nunixsocket {}/socket\nrepl-diskless-sync-delay 0\n",
            directory.path().display()
        );
        if !configuration.contains("tls-port") {
            defaults += &format!(
                "cluster-announce-port {proxy_port}\nreplica-announce-port {proxy_port}\n"
            );
        }
        std::fs::write(&file, defaults + configuration).unwrap();
        let mut process =
            Command::new(std::env::var("REDIS_SERVER").unwrap_or("redis-server".into()))
                .arg(&file)
                .args(configuration.contains("sentinel monitor").then_some("--sentinel"))
                .current_dir(directory.path())
                .stdout(std::fs::File::create(&log).unwrap())
                .stdin(Stdio::null())
                .spawn()
                .expect("these tests need redis-server, which scripts/test installs");
        // Only its own log proves that the port is this server's and not another's.
        wait_until("the server is ready", || {
            let log = std::fs::read_to_string(&log).unwrap();
            assert!(process.try_wait().unwrap().is_none(), "the server stopped:\n{log}");
            log.to_lowercase().contains("ready to accept connections") || log.contains("+monitor")
        });
        let connection =
            redis::Client::open(("127.0.0.1", port)).unwrap().get_connection().unwrap().into();
        Self { port, proxy_url, process, connection, directory }
    }

    /// Waits until the replica receives this server's writes.
    pub fn start_replica(&self, configuration: &str) -> Self {
        let replica =
            Self::start_with(&format!("replicaof 127.0.0.1 {}\n{configuration}", self.port));
        self.wait_for_replica(&replica);
        replica
    }

    /// Waits until `replica` has all of this server's writes.
    pub fn wait_for_replica(&self, replica: &Self) {
        wait_until("the replica is in sync", || {
            let offset = self.read_info_field("master_repl_offset");
            replica.read_info_field("master_link_status") == "up"
                && replica.read_info_field("master_repl_offset") == offset
        });
    }

    pub fn read_info_field(&self, name: &str) -> String {
        let info: String = self.query_value("INFO");
        info.lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
            .unwrap_or("")
            .into()
    }

    /// Creates string keys, and ages every key on the server.
    pub fn create_idle_keys(&self, keys: &[&str]) {
        keys.iter().for_each(|key| self.send_command::<()>(&[b"SET", key.as_bytes(), b"value"]));
        self.set_idle_times("*");
    }

    pub fn get_url(&self) -> String {
        self.proxy_url.clone()
    }

    /// Bypasses the proxy, so that the real uptime is reported.
    pub fn get_direct_url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn get_socket_url(&self) -> String {
        format!("unix://{}/socket", self.directory.path().display())
    }

    pub fn try_command<T: FromRedisValue>(&self, request: &[&[u8]]) -> redis::RedisResult<T> {
        redis::Cmd::new().arg(request).query(&mut self.connection.lock().unwrap())
    }

    #[track_caller]
    pub fn send_command<T: FromRedisValue>(&self, request: &[&[u8]]) -> T {
        self.try_command(request).unwrap()
    }

    #[track_caller]
    pub fn query_value<T: FromRedisValue>(&self, line: &str) -> T {
        self.send_command(&line.split_whitespace().map(str::as_bytes).collect::<Vec<_>>())
    }

    /// Runs commands that are separated by semicolons.
    #[track_caller]
    pub fn run_commands(&self, lines: &str) {
        lines.split(';').for_each(|line| self.query_value::<()>(line));
    }

    /// Runs Lua for each `i` from 1 to `count`.
    #[track_caller]
    pub fn run_lua_loop(&self, count: u32, lua: &str) {
        self.send_command::<()>(&[
            b"EVAL",
            format!("for i = 1, {count} do {lua} end").as_bytes(),
            b"0",
        ]);
    }

    /// Sets the idle time of the keys that match `pattern` to two hours.
    pub fn set_idle_times(&self, pattern: &str) {
        for key in self.send_command::<Vec<Vec<u8>>>(&[b"KEYS", pattern.as_bytes()]) {
            let dump: Vec<u8> = self.send_command(&[b"DUMP", &key]);
            let ttl = self.send_command::<i64>(&[b"PTTL", &key]).max(0).to_string();
            self.send_command::<()>(&[b"UNLINK", &key]);
            self.send_command::<()>(&[
                b"RESTORE",
                &key,
                ttl.as_bytes(),
                &dump,
                b"IDLETIME",
                b"7200",
            ]);
        }
    }

    pub fn list_keys(&self) -> Vec<String> {
        let keys: Vec<Vec<u8>> = self.query_value("KEYS *");
        let mut keys: Vec<_> = keys.iter().map(|key| key.escape_ascii().to_string()).collect();
        keys.sort();
        keys
    }

    pub fn count_keys(&self) -> u64 {
        self.query_value("DBSIZE")
    }

    pub fn has_command(&self, command: &str) -> bool {
        self.query_value::<Vec<Value>>(&format!("COMMAND INFO {command}")) != [Value::Nil]
    }

    pub fn take_snapshot(&self) -> Snapshot {
        let read_key = |key: Vec<u8>| {
            let key_type: String = self.send_command(&[b"TYPE", &key]);
            let mut content: Vec<Vec<u8>> = match key_type.as_str() {
                "string" => vec![self.send_command(&[b"GET", &key])],
                "list" => self.send_command(&[b"LRANGE", &key, b"0", b"-1"]),
                "set" => self.send_command(&[b"SMEMBERS", &key]),
                "zset" => self.send_command(&[b"ZRANGE", &key, b"0", b"-1", b"WITHSCORES"]),
                "hash" => (self.send_command::<Vec<Vec<u8>>>(&[b"HGETALL", &key]).chunks(2))
                    .map(|pair| pair.join(&b'='))
                    .collect(),
                _ => {
                    vec![
                        format!("{:?}", self.send_command::<Value>(&[b"XRANGE", &key, b"-", b"+"]))
                            .into(),
                    ]
                }
            };
            if key_type == "set" || key_type == "hash" {
                content.sort();
            }
            let expires = self.send_command::<i64>(&[b"PTTL", &key]) > 0;
            (key, (key_type, content, expires))
        };
        self.query_value::<Vec<Vec<u8>>>("KEYS *").into_iter().map(read_key).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Three primaries.
pub struct Cluster(pub [Server; 3]);

impl Cluster {
    /// `configurations` has additional configuration for each node.
    pub fn start_with(configurations: [&str; 3]) -> Self {
        let nodes = configurations.map(|extra| {
            Server::start_with(&format!("cluster-enabled yes\ncluster-node-timeout 60000\n{extra}"))
        });
        for (number, node) in nodes.iter().enumerate() {
            let slots: Vec<_> = (0..16384)
                .filter(|slot| slot / 5462 == number)
                .map(|slot| slot.to_string())
                .collect();
            node.run_commands(&format!(
                "CLUSTER ADDSLOTS {}; CLUSTER SET-CONFIG-EPOCH {}",
                slots.join(" "),
                number + 1
            ));
        }
        for (from, to) in [(0, 1), (0, 2), (1, 2)] {
            nodes[from].run_commands(&format!("CLUSTER MEET 127.0.0.1 {}", nodes[to].port));
        }
        wait_until("the cluster is up", || {
            nodes.iter().all(|node| node.query_value::<String>("CLUSTER INFO").contains("state:ok"))
        });
        Self(nodes)
    }

    pub fn compute_slot(&self, key: &str) -> usize {
        self.0[0].query_value(&format!("CLUSTER KEYSLOT {key}"))
    }

    /// The index of the node to which a key's slot was first assigned.
    pub fn get_initial_owner(&self, key: &str) -> usize {
        self.compute_slot(key) / 5462
    }

    pub fn run_command(&self, line: &str) {
        self.0[self.get_initial_owner(line.split(' ').nth(1).unwrap())].run_commands(line);
    }

    pub fn take_snapshot(&self) -> Snapshot {
        self.0.iter().flat_map(Server::take_snapshot).collect()
    }
}
