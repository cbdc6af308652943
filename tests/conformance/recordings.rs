//! What redislint reads in each program, against what that program sent.

use std::collections::BTreeSet;
use std::process::Command;

use redislint::facts::{Encoding, TtlVerdict};
use redislint::inventory::{FamilyEntry, Inventory, Layout};
use serde_json::Value;

use crate::{get_fixture_path, read_fixture};

/// The bytes that JDK serialization puts before a short string, up to its length.
const JDK_HEADER: &str = r"\xac\xed\x00\x05t\x00";

/// Commands that a call sends beside its main one, and that redislint does not list.
const SIDE_COMMANDS: &[(&str, &str)] = &[
    ("s:visitors:all", "PFCOUNT"),
    ("shop:basket:*", "DEL"),
    ("shop:basket:*", "EXPIRE"),
    ("shop:prices::net:*", "GET"),
    ("shop:products::*", "GET"),
    (r"shop:variants::SimpleKey \[*\]", "GET"),
    ("blog:reviews:*", "GET"),
    ("flask_cache_search:*", "GET"),
    ("shop:1:counter", "EXISTS"),
    ("g:redislock", "EXPIRE"),
    ("u:cached", "PTTL"),
    ("z:cache:taken", "GET"),
    ("z:lock", "GET"),
    ("z:row", "GET"),
    ("lock:*", "EXISTS"),
    ("login:*", "SET"),
    ("login:*", "PTTL"),
    ("rlflx:*", "PTTL"),
];

/// A line of a recording.
struct RecordedKey {
    /// With `*` for each random part; `-` stands for the commands that name no key.
    glob: String,
    encoding: Encoding,
    /// `None` for a key that did not exist at the end.
    data_type: Option<String>,
    expires: bool,
    direct: BTreeSet<String>,
    in_scripts: BTreeSet<String>,
}

fn read_recording(program: &str) -> Vec<RecordedKey> {
    let parse = |line: &str| {
        let [key, data_type, ttl, commands] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let serialized = key.strip_prefix(JDK_HEADER).map(|rest| &rest[r"\x00".len()..]);
        let (in_scripts, direct): (Vec<_>, Vec<_>) =
            commands.split(' ').partition(|name| name.starts_with("lua:"));
        RecordedKey {
            glob: convert_to_glob(serialized.unwrap_or(key)),
            encoding: if serialized.is_some() { Encoding::Jdk } else { Encoding::Utf8 },
            data_type: (data_type != "none").then(|| data_type.to_owned()),
            expires: ttl == "ttl",
            direct: normalize_commands(direct),
            in_scripts: normalize_commands(
                in_scripts.into_iter().map(|name| &name["lua:".len()..]),
            ),
        }
    };
    read_fixture(&format!("{program}/recording.tsv")).lines().map(parse).collect()
}

/// Adjacent random parts are one placeholder, as the arguments of a `SimpleKey` are.
fn convert_to_glob(key: &str) -> String {
    let escaped = key.replace('[', r"\[").replace(']', r"\]");
    regex::Regex::new("<id>((, )?<id>)*").unwrap().replace_all(&escaped, "*").into_owned()
}

/// One name for the commands among which a client picks by its version or the arguments. Running a
/// script does nothing to a key by itself, and TYPE stands for any use of an object with no rows.
fn normalize_commands<'a>(commands: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
    let normalize_command = |command| match command {
        "SETEX" | "PSETEX" | "SETNX" | "MSETNX" => "SET",
        "PEXPIRE" => "EXPIRE",
        "INCRBY" => "INCR",
        "HMSET" => "HSET",
        other => other,
    };
    commands
        .into_iter()
        .filter(|name| !name.starts_with("EVAL") && *name != "TYPE")
        .map(normalize_command)
        .map(str::to_owned)
        .collect()
}

/// Runs the binary on a copy of the program, so that it is a project of its own.
fn run_redislint(program: &str, subcommand: &str) -> Value {
    let (source, copy) = (get_fixture_path(program), tempfile::tempdir().unwrap());
    for entry in
        ignore::Walk::new(&source).map(Result::unwrap).filter(|entry| entry.path().is_file())
    {
        let target = copy.path().join(entry.path().strip_prefix(&source).unwrap());
        std::fs::create_dir_all(target.parent().unwrap()).unwrap();
        std::fs::copy(entry.path(), target).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_redislint"));
    let output =
        command.args([subcommand, "--format", "json", "."]).current_dir(&copy).output().unwrap();
    serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

fn has_type(layout: &Layout, key: &RecordedKey) -> bool {
    key.data_type
        .as_ref()
        .is_none_or(|name| serde_json::json!(layout.types) == serde_json::json!([name]))
}

fn compare_family(family: &FamilyEntry, key: &RecordedKey) -> Vec<String> {
    let mut differences = Vec::new();
    let side = SIDE_COMMANDS.iter().filter(|(glob, _)| *glob == key.glob).map(|&(_, name)| name);
    let read =
        normalize_commands(family.uses.iter().map(|key_use| key_use.command.as_str()).chain(side));
    let sent = &key.direct | &key.in_scripts;
    // A row names only the main command of a script that is Redisson's own.
    let is_redisson = family.uses.iter().all(|key_use| key_use.client == "redisson");
    if !read.is_subset(&sent) || !(if is_redisson { &key.direct } else { &sent }).is_subset(&read) {
        differences.push(format!("sent {sent:?}, read as {read:?}"));
    }
    if !has_type(&family.layout, key) {
        differences.push(format!("is {:?}, read as {:?}", key.data_type, family.layout.types));
    }
    if family.layout.encodings != [key.encoding] {
        differences.push(format!("is {:?}, read as {:?}", key.encoding, family.layout.encodings));
    }
    let verdicts: &[_] = if key.expires {
        &[TtlVerdict::Always]
    } else {
        &[TtlVerdict::Never, TtlVerdict::Sometimes]
    };
    if key.data_type.is_some() && !verdicts.contains(&family.ttl) {
        differences.push(format!("expires: {}, read as {:?}", key.expires, family.ttl));
    }
    differences
}

fn list_differences(program: &str) -> Vec<String> {
    let inventory: Inventory = serde_json::from_value(run_redislint(program, "inventory")).unwrap();
    let recording = read_recording(program);
    let mut differences: Vec<_> =
        inventory.unresolved.iter().map(|entry| format!("unresolved: {entry:?}")).collect();
    // Channels, and keys that a script is given but leaves alone, have no commands.
    for key in recording
        .iter()
        .filter(|key| key.glob != "-" && key.direct.len() + key.in_scripts.len() > 0)
    {
        let mut companions = inventory.keys.iter().flat_map(|family| &family.companions);
        let found = match inventory.keys.iter().find(|family| family.layout.glob == key.glob) {
            Some(family) => compare_family(family, key),
            None if companions.any(|companion| {
                matches_glob(&companion.glob, &key.glob)
                    && (companion.types.is_empty() || has_type(companion, key))
            }) =>
            {
                continue;
            }
            None => vec!["not found".to_owned()],
        };
        differences.extend(found.iter().map(|difference| format!("{}: {difference}", key.glob)));
    }
    let unsent = inventory
        .keys
        .iter()
        .filter(|family| recording.iter().all(|key| key.glob != family.layout.glob));
    differences.extend(unsent.map(|family| format!("{}: never sent", family.layout.glob)));

    let sent = &recording
        .iter()
        .find(|key| key.glob == "-")
        .expect("each program sends KEYS or FLUSHDB")
        .direct;
    let rules: Vec<_> = list_findings(program).into_iter().map(|(rule, _)| rule).collect();
    let read = [
        ("KEYS", rules.iter().any(|rule| rule == "keys-command")),
        ("FLUSHDB", rules.iter().any(|rule| rule == "dangerous-command")),
        ("SCAN", inventory.calls.iter().any(|call| call.command == "SCAN")),
    ];
    let wrong = read.iter().filter(|(command, is_read)| sent.contains(*command) != *is_read);
    differences
        .extend(wrong.map(|(command, is_read)| format!("{command}: read as sent: {is_read}")));
    differences
}

fn matches_glob(glob: &str, key: &str) -> bool {
    let pattern = glob.split('*').map(regex::escape).collect::<Vec<_>>().join(".*");
    regex::Regex::new(&format!("^{pattern}$")).unwrap().is_match(key)
}

/// The rule and the glob of each finding.
fn list_findings(program: &str) -> Vec<(String, String)> {
    let get_text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let report = run_redislint(program, "check");
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| (get_text(&finding["rule"]), get_text(&finding["glob"])))
        .collect()
}

macro_rules! programs {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let differences = list_differences(&stringify!($name).replace('_', "-"));
            assert!(differences.is_empty(), "\n{}", differences.join("\n"));
        }
    )*};
}

programs!(django_cache flask_caching jedis lettuce lettuce_kotlin redis_py redisson spring_cache spring_data_redis spring_kotlin);
programs!(go_redis go_redis_v6 go_zero redigo rueidis);
programs!(ioredis node_libraries node_redis node_redis_v3);

#[test]
fn globs_of_delegated_libraries_match_their_recorded_keys() {
    ["delegates", "node-delegates"].into_iter().for_each(compare_delegated_globs);
}

fn compare_delegated_globs(program: &str) {
    let inventory: Inventory = serde_json::from_value(run_redislint(program, "inventory")).unwrap();
    assert!(inventory.unresolved.is_empty(), "{:?}", inventory.unresolved);
    let compile_glob = |glob: &String| globset::Glob::new(glob).unwrap().compile_matcher();
    let recording = read_fixture(&format!("{program}/recording.tsv"))
        .replace("<id>", &"0".repeat(32))
        .replace(r"\x06\x16", "\u{6}\u{16}");
    // Dramatiq passes its namespace to a script as if it were a key.
    let lines = recording.lines().filter(|line| !line.ends_with("\tEVALSHA"));
    let mut keys: Vec<_> = lines.filter_map(|line| line.split('\t').next()).collect();
    for entry in &inventory.delegated {
        let globs: Vec<_> = entry.globs.iter().map(compile_glob).collect();
        let matched_count =
            keys.extract_if(.., |key| globs.iter().any(|glob| glob.is_match(*key))).count();
        assert!(matched_count > 0, "no recorded key matches {:?}", entry.globs);
    }
    assert!(keys.is_empty(), "no glob matches {keys:?}");
}

#[test]
fn keys_reported_without_ttl_have_no_ttl() {
    let claims = [
        ("spring-data-redis", "wrong-ttl", "s:offset"),
        ("spring-data-redis", "wrong-ttl", "s:bound:offset"),
        ("spring-data-redis", "missing-ttl", "s:persistent"),
        ("jedis", "lost-ttl", "j:wiped"),
        ("jedis", "lost-ttl", "j:expire-first"),
        ("go-redis", "lost-ttl", "g:wiped"),
        ("go-redis", "lost-ttl", "g:expire-first"),
        ("go-zero", "missing-ttl", "z:setex:zero"),
        ("redigo", "lost-ttl", "r:wiped"),
        ("rueidis", "lost-ttl", "u:wiped"),
        ("redis-py", "lost-ttl", "p:wiped"),
        ("redis-py", "lost-ttl", "p:expire-first"),
        ("redis-py", "missing-ttl", "p:lock"),
        ("ioredis", "lost-ttl", "i:wiped"),
        ("ioredis", "lost-ttl", "i:expire-first"),
        ("node-redis", "lost-ttl", "n:wiped"),
        ("node-redis", "missing-ttl", "n:positional"),
    ];
    for (program, rule, glob) in claims {
        assert!(
            list_findings(program).contains(&(rule.to_owned(), glob.to_owned())),
            "no {rule} for {glob}"
        );
        let key = read_recording(program).into_iter().find(|key| key.glob == glob).unwrap();
        assert!(key.data_type.is_some() && !key.expires, "{glob} is gone or has a TTL");
    }
}
