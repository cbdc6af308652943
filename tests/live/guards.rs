use serde_json::json;

use crate::support::*;

fn create_fixture(commands: &str, families: &[serde_json::Value]) -> (Server, Workspace) {
    let server = Server::start_default();
    server.run_commands(commands);
    let workspace = Workspace::new(server.get_url());
    workspace.write_inventory("shop", families);
    (server, workspace)
}

#[test]
fn purge_requires_exclusive_writer_type_and_format() {
    let (server, workspace) = create_fixture(
        "HSET shop:cart:1 a b; HSET shop:cart:-2 a b; SET shop:cart:3 v; HSET shop:cart:admin a b;
         MSET shop:rate:eur v shop:user:1 v shop:user:1:role v shop:flag:a v shopping:1 v x:shop:cart:1 v",
        &[],
    );
    server.send_command::<()>(&[b"HSET", &serialize_jdk("shop:cart:4"), b"a", b"b"]);
    let families = [
        create_typed_family("shop:cart:", "digits", "hash", "utf8"),
        create_read_family("shop:rate:*", "string"),
        create_written_family("shop:user:*", "string"),
        create_read_family("shop:user:*:role", "string"),
        create_written_family("shop:flag:*", "string"),
    ];
    workspace.write_inventory_fields("shop", json!({"keys": families, "outside": [families[4]]}));

    let report = workspace.run_purge(APPLY_OPTIONS);
    assert_eq!(report["total"]["samples"], json!(["shop:cart:-2", "shop:cart:1", "shop:user:1"]));
    assert_eq!(
        count_left_keys(&report),
        json!({"not-written": 2, "used-outside": 1, "other-type": 1, "other-serializer": 1, "no-family": 1})
    );
    assert_eq!(server.count_keys(), 8);

    workspace.run_purge("--owns shop: --orphans --min-idle 0 --no-backup --apply");
    assert_eq!(
        server.list_keys(),
        [
            "shop:cart:3",
            "shop:flag:a",
            "shop:rate:eur",
            "shop:user:1:role",
            "shopping:1",
            "x:shop:cart:1"
        ]
    );
}

#[test]
fn wider_read_only_family_does_not_protect_written_family() {
    let (server, workspace) = create_fixture(
        "MSET shop:cart:1 v shop:other v",
        &[create_read_family("shop:*", ""), create_written_family("shop:cart:*", "string")],
    );
    workspace.run_purge(APPLY_OPTIONS);
    assert_eq!(server.list_keys(), ["shop:other"]);
}

#[test]
fn apply_requires_claim_backup_and_url() {
    let (server, workspace) =
        create_fixture("SET shop:1 v", &[create_written_family("shop:*", "string")]);
    workspace.write_file("all", "shop:*\n*\n");
    workspace.write_file("none", "# nothing\n");
    workspace.write_file("existing", "not a backup");
    for (options, message) in [
        ("--no-backup", "needs a claim"),
        ("--no-backup --owns ''", "--owns"),
        ("--no-backup --owns ' '", "cannot be empty"),
        ("--no-backup --owns 'shop:*'", "not a pattern"),
        ("--no-backup --owns shop --orphans", "end it with its separator"),
        ("--no-backup --owns-file all", "line 2"),
        ("--no-backup --owns-file none", "no key patterns"),
        ("--no-backup --owns shop: --keep missing.json", "missing.json"),
        ("--owns shop:", "needs `--backup FILE`"),
        ("--owns shop: --backup existing", "never overwritten"),
        ("--owns shop: --backup no/directory", "cannot create the backup"),
    ] {
        workspace
            .run_redislint(&format!("purge shop.json --min-idle 0 --apply {options}"))
            .assert_failure(message);
    }
    workspace
        .run_shell(&format!("redislint purge shop.json {APPLY_OPTIONS}"))
        .assert_failure("--url");
    assert_eq!((server.count_keys(), workspace.read_file("existing")), (1, b"not a backup".into()));
}

#[test]
fn claim_covers_prefix_or_reviewed_lines() {
    let families = ["shop:*", "shop:vip:*", "role:*", "job:*"]
        .map(|glob| create_written_family(glob, "string"));
    let (server, workspace) =
        create_fixture("MSET shop:1 v shop:vip:1 v role:1 v job:a1 v job:b1 v", &families);
    workspace.write_file("reviewed", "\u{feff}shop:*\r\n\r\n# shop:vip:*\r\njob:a*\r\n");
    let report = workspace.run_purge("--owns-file reviewed --min-idle 0 --no-backup --apply");
    assert_eq!(count_left_keys(&report), json!({"not-claimed": 3}));
    workspace.run_purge("--owns shop: --owns job: --min-idle 0 --no-backup --apply");
    assert_eq!(server.list_keys(), ["role:1"]);
}

#[test]
fn keep_protects_reads_writes_and_delegations() {
    let (server, workspace) = create_fixture(
        "MSET shop:1 v shop:a:1 v shop:b:1 v shop:c:1 v shop:d:1 v",
        &[create_written_family("shop:*", "string")],
    );
    server.send_command::<()>(&[b"SET", &serialize_jdk("shop:a:2"), b"v"]);
    workspace.write_inventory(
        "billing",
        &[
            create_typed_family("shop:a:", "digits", "hash", "utf8"),
            create_read_family("shop:b:*", ""),
        ],
    );
    let delegated = json!([{"path": "jobs.py", "line": 1, "library": "RQ", "globs": ["shop:c:*"]}]);
    workspace.write_inventory_fields("jobs", json!({"keys": [], "outside": [create_written_family("shop:d:*", "")], "delegated": delegated}));
    let report = workspace
        .run_purge(&format!("{APPLY_OPTIONS} --orphans --keep billing.json --keep jobs.json"));
    assert_eq!((count_left_keys(&report), server.count_keys()), (json!({"kept": 5}), 5));
}

#[test]
fn keep_protects_equal_outside_family_of_other_project() {
    let role = create_written_family("role:*", "string");
    let (server, workspace) = create_fixture("SET role:1 v", std::slice::from_ref(&role));
    let billing = json!({"schema": 1, "keys": [create_written_family("bill:*", "string")], "outside": [role]});
    workspace.write_file("billing.json", billing.to_string());
    let report = workspace.run_purge(&format!("{APPLY_OPTIONS} --owns role: --keep billing.json"));
    assert_eq!((count_left_keys(&report), server.count_keys()), (json!({"kept": 1}), 1));
}

#[test]
fn dry_run_changes_nothing_and_suggests_command() {
    let mut cart = create_written_family("shop:cart:*", "hash");
    cart["settings"] = json!([{"name": "app.namespace", "value": "shop"}]);
    let (server, workspace) = create_fixture(
        "HSET shop:cart:1 a b; SET shop:stock:1 v; SET other v",
        &[cart, create_written_family("shop:stock:*", "string")],
    );
    server.set_idle_times("*");
    server.run_commands("HSET shop:cart:2 a b");

    let dry_run = workspace
        .run_redislint("purge shop.json")
        .assert_success()
        .assert_stdout("Would delete 2 keys")
        .assert_stdout("app.namespace");
    let dry_run = dry_run.assert_stdout("shop:cart:1").assert_stdout("accessed within --min-idle");
    let expected = format!(
        "redislint purge shop.json --url {} --owns shop: --min-idle 1h --backup shop.backup --apply",
        server.get_url()
    );
    assert_eq!((dry_run.get_suggested_command(), server.count_keys()), (expected.as_str(), 4));
    assert!(!workspace.get_path("shop.backup").exists());

    workspace
        .run_shell(dry_run.get_suggested_command())
        .assert_success()
        .assert_stdout("Deleted 2 keys and freed ");
    assert_eq!(server.list_keys(), ["other", "shop:cart:2"]);
}

#[test]
fn incremented_shared_integer_is_not_idle() {
    for backup in ["--no-backup", "--backup backup"] {
        let (server, workspace) = create_fixture(
            "MSET shop:old 8 shop:hits 7 shop:text v",
            &[create_written_family("shop:*", "string")],
        );
        server.set_idle_times("*");
        server.run_commands("INCR shop:hits");
        let dry_run = workspace.run_purge("--owns shop:");
        assert_eq!(
            workspace.run_purge(&format!("--owns shop: {backup} --apply"))["left"],
            dry_run["left"]
        );
        assert_eq!(
            server.query_value::<Vec<Option<u32>>>("MGET shop:hits shop:text"),
            [Some(8), None]
        );
    }
}

#[test]
fn purge_refuses_server_without_idle_times() {
    for (configuration, cause) in [
        ("maxmemory-policy allkeys-lfu", "LFU"),
        ("maxmemory-policy allkeys-lfu\nrename-command INFO \"\"", "LFU"),
        ("rename-command OBJECT \"\"", "refuses OBJECT"),
    ] {
        let server = Server::start_with(configuration);
        server.run_commands("SET shop:1 v");
        let workspace = Workspace::new(server.get_url());
        workspace
            .run_redislint("purge shop.json --owns shop: --no-backup --apply")
            .assert_failure(cause);
        assert_eq!(workspace.run_purge(APPLY_OPTIONS)["total"]["keys"], 1);
    }
}

#[test]
fn purge_refuses_lrm_policy() {
    let (server, workspace) =
        create_fixture("SET shop:1 v", &[create_written_family("shop:*", "string")]);
    server.set_idle_times("*");
    let policy: [&[u8]; 4] = [b"CONFIG", b"SET", b"maxmemory-policy", b"allkeys-lrm"];
    let has_policy = server.try_command::<()>(&policy).is_ok();
    server.run_commands("GET shop:1");
    let run = workspace.run_redislint("purge shop.json --owns shop: --no-backup --apply");
    assert_eq!((run.stderr.contains("is LRM"), server.count_keys()), (has_policy, 1));
}

#[test]
fn companion_keys_follow_parent_key() {
    let mut cache = create_written_family("shop:cache:*", "hash");
    cache["companions"] =
        json!([create_written_family("redisson__timeout__set:{shop:cache:*}", "zset")]);
    let (server, workspace) = create_fixture("SET other v", &[cache]);
    for name in ["idle", "busy", "kept"] {
        server.run_commands(&format!(
            "HSET shop:cache:{name} a b; ZADD redisson__timeout__set:{{shop:cache:{name}}} 1 a"
        ));
    }
    server.set_idle_times("*");
    server.run_commands("HGET shop:cache:busy a");
    workspace.write_inventory("billing", &[create_read_family("shop:cache:kept", "hash")]);
    let report = workspace.run_purge("--owns shop: --keep billing.json --backup backup --apply");
    assert_eq!(count_left_keys(&report), json!({"kept": 2, "in-use": 2}));
    assert_eq!(
        report["total"]["samples"],
        json!(["redisson__timeout__set:{shop:cache:idle}", "shop:cache:idle"])
    );
}

#[test]
fn binary_keys_round_trip() {
    let (server, workspace) = create_fixture(
        "MSET a1:x v shop:Xx v",
        &[
            create_written_family(r"a\[1\]:*", "string"),
            create_written_family(r"shop:\**", "string"),
        ],
    );
    for key in [
        &b"a[1]:*"[..],
        b"a[1]:[x",
        b"a[1]:\nline\r\n",
        b"a[1]:\xFF\x00",
        b"shop:*\x1b[2J",
        &serialize_jdk("a[1]:é"),
    ] {
        server.send_command::<()>(&[b"SET", key, key]);
    }
    let before = server.take_snapshot();
    let run = workspace
        .run_redislint(&format!("purge shop.json {APPLY_OPTIONS} --owns 'a[1]:'"))
        .assert_success()
        .assert_stdout(r"shop:*\x1b[2J");
    run.assert_stdout(r"a[1]:\x0aline\x0d\x0a").assert_stdout("Deleted 6 keys");
    assert_eq!(server.list_keys(), ["a1:x", "shop:Xx"]);
    workspace.read_report("restore backup");
    assert_eq!(server.take_snapshot(), before);
}

#[test]
fn damaged_inventory_deletes_nothing() {
    let (server, workspace) =
        create_fixture("SET shop:1 v", &[create_written_family("shop:*", "string")]);
    let whole = String::from_utf8(workspace.read_file("shop.json")).unwrap();
    let format_inventory = |family| json!({"schema": 1, "keys": [family]}).to_string();
    let mut narrowed = create_typed_family("shop:", "any", "string", "utf8");
    narrowed["glob"] = "shop:old:*".into();
    for (content, message) in [
        (String::new(), "is damaged"),
        (whole[..whole.len() - 1].into(), "is damaged"),
        (whole.replace("\"schema\":1", "\"schema\":2"), "schema 2"),
        (whole.replace("\"write\"", "\"wrote\""), "wrote"),
        (r#"{"schema": 1, "findings": []}"#.into(), "missing field `keys`"),
        (format_inventory(narrowed), "agree with their `parts`"),
        (format_inventory(create_written_family("*", "string")), "no fixed text"),
        (format_inventory(create_written_family("shop:?", "string")), "unescaped `?`"),
    ] {
        workspace.write_file("bad.json", content);
        workspace.run_redislint(&format!("purge bad.json {APPLY_OPTIONS}")).assert_failure(message);
        workspace
            .run_redislint(&format!("purge shop.json {APPLY_OPTIONS} --keep bad.json"))
            .assert_failure(message);
    }
    assert_eq!(server.count_keys(), 1);
    workspace.write_file("shop.json", format!("\u{feff}{whole}\r\n"));
    assert_eq!(workspace.run_purge(APPLY_OPTIONS)["total"]["keys"], 1);
}
