//! After any fault, each key is on the server or in the backup, and no foreign key has changed.

use redislint::live::backup::{Reader, Record};
use serde_json::json;

use crate::support::*;

const OWN_KEY_COUNT: u64 = 2500;
const FOREIGN_KEY_COUNT: u64 = 100;

fn start_filled_server() -> Server {
    let server = Server::start_default();
    server.run_lua_loop(OWN_KEY_COUNT as u32, "redis.call('SET', 'shop:' .. i, 'value ' .. i)");
    server.run_lua_loop(FOREIGN_KEY_COUNT as u32, "redis.call('SET', 'other:' .. i, 'v')");
    server
}

/// Stops a purge halfway by `fault`, and checks that it can be undone, and that it can be finished.
fn assert_recoverable(fault: impl Fn(&Server, &mut Workspace)) {
    let server = start_filled_server();
    let before = server.take_snapshot();
    let mut workspace = Workspace::new(server.get_url());
    fault(&server, &mut workspace);
    workspace.url = server.get_url();
    wait_until("the purge's connections are closed", || {
        server.query_value::<String>("CLIENT LIST").lines().count() == 1
    });
    assert!(
        (FOREIGN_KEY_COUNT + 1..FOREIGN_KEY_COUNT + OWN_KEY_COUNT).contains(&server.count_keys()),
        "{} keys are left",
        server.count_keys()
    );

    let mut reader = Reader::open_file(&workspace.get_path("backup")).unwrap();
    let is_backup_closed =
        std::iter::from_fn(|| reader.read_record().unwrap()).last() == Some(Record::End);
    workspace.run_purge("--owns shop: --min-idle 0 --backup second --apply");
    assert_eq!(server.count_keys(), FOREIGN_KEY_COUNT);
    let restore = workspace.run_redislint("restore backup second --format json");
    assert_eq!(restore.parse_json()["restored"], OWN_KEY_COUNT);
    if is_backup_closed {
        restore.assert_success();
    } else {
        restore.assert_failure("no end record");
    }
    assert!(server.take_snapshot() == before);
}

/// Starts a purge, and holds its second batch of backed-up keys just before their deletion.
fn start_held_purge(server: &Server, workspace: &mut Workspace) -> (Proxy, std::process::Child) {
    let proxy = Proxy::start_holding(server, &["SCRIPT", "EVALSHA", "shop:"], 1);
    workspace.url = proxy.url.clone();
    (proxy, workspace.spawn_redislint(&format!("purge shop.json {APPLY_OPTIONS} --rate 5000")))
}

/// The report of a purge that succeeds regardless of `callback`.
fn run_racing_purge(
    server: &Server,
    options: &str,
    request: &'static [&'static str],
    skip_count: usize,
    callback: impl FnOnce(&Workspace),
) -> (serde_json::Value, Workspace) {
    let workspace = Workspace::new(server.get_url());
    let arguments = format!("purge shop.json {options} --format json");
    let run = workspace
        .run_with_race(server, &arguments, (request, skip_count), |_| callback(&workspace));
    (run.assert_success().parse_json(), workspace)
}

#[test]
fn killed_purge_is_recoverable() {
    assert_recoverable(|server, workspace| {
        let (proxy, mut purge) = start_held_purge(server, workspace);
        proxy.handle_request(|| {
            purge.kill().unwrap();
            Action::ForwardAndDisconnect
        });
        assert_eq!(Run::from(purge).status, None);
    });
}

#[test]
fn disconnected_purge_is_recoverable() {
    for create_action in [|| Action::Disconnect, || Action::ForwardAndDisconnect] {
        assert_recoverable(|server, workspace| {
            let (proxy, purge) = start_held_purge(server, workspace);
            proxy.handle_request(create_action);
            Run::from(purge)
                .assert_failure("lost the connection")
                .assert_stdout("Deleted 500 keys");
        });
    }
}

#[test]
fn audit_fails_if_one_connection_fails() {
    let server = start_filled_server();
    server.run_lua_loop(30_000, "redis.call('SET', 'shop:more' .. i, 'v')");
    let proxy = Proxy::start_holding(&server, &["PTTL", "shop:"], 1);
    let audit = Workspace::new(proxy.url.clone());
    let running = audit.spawn_redislint("audit shop.json");
    proxy.handle_request(|| Action::Disconnect);
    Run::from(running).assert_failure("lost the connection");
}

#[test]
fn purge_on_full_disk_is_recoverable() {
    assert_recoverable(|_, workspace| {
        // A limit on file size fails a write partway, as a full disk does.
        let line = format!(
            "trap '' XFSZ; ulimit -f 100; redislint purge shop.json {APPLY_OPTIONS} --rate 5000 --url {}",
            workspace.url
        );
        workspace.run_shell(&line).assert_failure("cannot write the backup");
    });
}

#[test]
fn sigint_stops_purge_and_suggested_command_resumes_it() {
    let server = start_filled_server();
    server.set_idle_times("shop:*");
    let workspace = Workspace::new(server.get_url());
    let purge =
        workspace.spawn_redislint("purge shop.json --owns shop: --backup backup --rate 50 --apply");
    wait_until("the purge has begun", || server.count_keys() < OWN_KEY_COUNT + FOREIGN_KEY_COUNT);
    workspace.send_signal("INT", &purge);
    let run = Run::from(purge).assert_failure("interrupted");
    let run = run
        .assert_stdout(&format!(
            "Deleted {} keys",
            OWN_KEY_COUNT + FOREIGN_KEY_COUNT - server.count_keys()
        ))
        .assert_stdout("--backup backup.2");

    workspace.run_shell(&run.get_suggested_command().replace("--rate 50", "")).assert_success();
    assert_eq!(server.count_keys(), FOREIGN_KEY_COUNT);
    let report = workspace.read_report("restore backup backup.2");
    assert_eq!((&report["restored"], &report["notes"]), (&json!(OWN_KEY_COUNT), &json!([])));
}

#[test]
fn purge_survives_suspension_during_read() {
    let server = start_filled_server();
    let mut workspace = Workspace::new(server.get_url());
    let (proxy, purge) = start_held_purge(&server, &mut workspace);
    proxy.handle_request(|| {
        workspace.send_signal("STOP", &purge);
        workspace.send_signal("CONT", &purge);
        Action::Forward
    });
    Run::from(purge).assert_success();
    assert_eq!(server.count_keys(), FOREIGN_KEY_COUNT);
}

#[test]
fn sigint_stops_restore_without_partial_key() {
    let server = Server::start_default();
    server.run_commands("SETRANGE shop:big 2000000 x");
    let workspace = Workspace::new(server.get_url());
    workspace.run_purge(APPLY_OPTIONS);
    let run = workspace.run_with_race(&server, "restore backup", (&["APPEND"], 2), |restore| {
        workspace.send_signal("INT", restore);
    });
    run.assert_failure("interrupted");
    assert_eq!(server.count_keys(), 0);
    assert_eq!(workspace.read_report("restore backup")["restored"], 1);
}

#[test]
fn key_modified_after_backup_is_left() {
    let server = Server::start_default();
    server.run_commands("MSET shop:value v shop:ttl v shop:type v shop:same v");
    let (report, workspace) =
        run_racing_purge(&server, APPLY_OPTIONS, &["EVALSHA", "shop:"], 0, |workspace| {
            assert!(contains_text(&workspace.read_file("backup"), "shop:same"));
            server.run_commands(
            "SET shop:value w; EXPIRE shop:ttl 1000; DEL shop:type; SADD shop:type v; SCRIPT FLUSH",
        );
        });
    assert_eq!(count_left_keys(&report), json!({"changed": 3}));
    assert_eq!(server.list_keys(), ["shop:ttl", "shop:type", "shop:value"]);

    // The stale copies of the keys that were left are not restored.
    server.run_commands("DEL shop:ttl shop:type shop:value");
    workspace.read_report("restore backup");
    assert_eq!(server.list_keys(), ["shop:same"]);
}

#[test]
fn key_accessed_after_idle_check_is_left() {
    for (held_arguments, backup) in
        [(&["DUMP", "shop:"], "--backup backup"), (&["EVALSHA", "shop:"], "--no-backup")]
    {
        let server = Server::start_default();
        server.run_commands("MSET shop:busy v shop:read v shop:count v shop:idle v other 7");
        // Before Redis 8, every 7 has one idle time, which this increases.
        server.set_idle_times("*");
        let options = format!("--owns shop: {backup} --apply");
        let (report, _) = run_racing_purge(&server, &options, held_arguments, 0, |_| {
            server.run_commands("SET shop:busy w; GET shop:read; SET shop:count 7");
        });
        assert_eq!(server.list_keys(), ["other", "shop:busy", "shop:count", "shop:read"]);
        assert!(count_left_keys(&report)["in-use"].as_u64() >= Some(2));
    }
}

#[test]
fn key_read_during_backup_is_left_with_no_touch() {
    for (fill, held_arguments) in [
        ("SET shop:1 v", &["EVALSHA", "shop:"]),
        ("SETRANGE shop:1 2000000 x", &["GETRANGE", "shop:"]),
    ] {
        let server = Server::start_default();
        server.run_commands(fill);
        server.set_idle_times("*");
        let options = "--owns shop: --backup backup --apply";
        let (report, workspace) = run_racing_purge(&server, options, held_arguments, 0, |_| {
            server.run_commands("STRLEN shop:1")
        });
        let has_no_touch = server.try_command::<()>(&[b"CLIENT", b"NO-TOUCH", b"OFF"]).is_ok();
        assert_eq!(
            count_left_keys(&report),
            if has_no_touch { json!({"in-use": 1}) } else { json!({}) }
        );
        server.run_commands("DEL shop:1");
        assert_eq!(workspace.read_report("restore backup")["restored"], u32::from(!has_no_touch));
    }
}

#[test]
fn big_stream_consumed_during_backup_is_left() {
    for change in [
        "XREADGROUP GROUP workers a COUNT 1 STREAMS shop:s >",
        "XACK shop:s workers 1-1",
        "XGROUP CREATE shop:s late 0",
    ] {
        let server = Server::start_default();
        server.run_lua_loop(
            4000,
            "redis.call('XADD', 'shop:s', i .. '-1', 'f', string.rep('x', 300))",
        );
        server.run_commands(
            "XGROUP CREATE shop:s workers 0; XREADGROUP GROUP workers a COUNT 1 STREAMS shop:s >",
        );
        let (report, _) = run_racing_purge(&server, APPLY_OPTIONS, &["XRANGE"], 2, |_| {
            server.run_commands(change)
        });
        assert_eq!((count_left_keys(&report), server.count_keys()), (json!({"changed": 1}), 1));
    }
}

#[test]
fn big_key_modified_during_backup_is_left() {
    for (held_arguments, skip_count, change) in [
        (&["SSCAN"], 2, "SADD shop:big late"),
        (&["SSCAN"], 2, "SET shop:big v"),
        (&["MULTI"], 1, "SREM shop:big m1"),
    ] {
        let server = Server::start_default();
        server.run_lua_loop(
            40_000,
            "redis.call('SADD', 'shop:big', 'm' .. i, 'a longer member ' .. i)",
        );
        let (report, workspace) =
            run_racing_purge(&server, APPLY_OPTIONS, held_arguments, skip_count, |_| {
                server.run_commands(change);
            });
        assert_eq!(count_left_keys(&report), json!({"changed": 1}));
        assert_eq!(server.query_value::<u32>("UNLINK shop:big"), 1);
        workspace.read_report("restore backup");
        assert_eq!(server.count_keys(), 0);
    }
}

#[test]
fn transaction_guards_each_key_without_scripts() {
    let server = Server::start_with("rename-command EVALSHA \"\"");
    server.run_commands("MSET shop:1 v shop:2 v");
    let (report, workspace) = run_racing_purge(&server, APPLY_OPTIONS, &["MULTI"], 0, |_| {
        server.run_commands("MSET shop:1 w shop:2 w");
    });
    assert_eq!((count_left_keys(&report), server.count_keys()), (json!({"changed": 1}), 1));
    workspace.read_report("restore backup");
    assert_eq!(server.query_value::<Vec<String>>("MGET shop:1 shop:2"), ["w", "w"]);
}

#[test]
fn purge_deletes_nothing_without_scripts_and_transactions() {
    let server = Server::start_with("rename-command EVALSHA \"\"\nrename-command MULTI \"\"");
    server.run_commands("SET shop:1 v");
    Workspace::new(server.get_url())
        .run_redislint(&format!("purge shop.json {APPLY_OPTIONS}"))
        .assert_failure("refused");
    assert_eq!(server.count_keys(), 1);
}

#[test]
fn purge_works_above_maxmemory() {
    let server = start_filled_server();
    server.run_commands("CONFIG SET maxmemory 1");
    let workspace = Workspace::new(server.get_url());
    assert_eq!(workspace.run_purge(APPLY_OPTIONS)["total"]["keys"], OWN_KEY_COUNT);
    workspace.run_redislint("restore backup").assert_failure("maxmemory");
    server.run_commands("CONFIG SET maxmemory 0");
    assert_eq!(workspace.read_report("restore backup")["restored"], OWN_KEY_COUNT);
}

#[test]
fn big_key_modified_on_full_server_is_left() {
    let server = Server::start_default();
    server.run_lua_loop(60000, "redis.call('RPUSH', 'shop:log', string.rep('x', 100))");
    server.run_commands("CONFIG SET maxmemory 3mb; MULTI");
    let refuses_transactions = server.try_command::<()>(&[b"PING"]).is_err();
    server.run_commands("DISCARD");
    // The key changes just before each request that decides on its deletion.
    let last_requests: &[&'static [&str]] =
        if refuses_transactions { &[&["EXEC"], &["EVAL\r", "shop:log"]] } else { &[&["EXEC"]] };
    for (index, request) in last_requests.iter().enumerate() {
        let options = format!("--owns shop: --min-idle 0 --backup backup{index} --apply");
        let (report, _) = run_racing_purge(&server, &options, request, 0, |_| {
            server.run_commands("LPOP shop:log")
        });
        assert_eq!((&report["left"][0]["keys"], server.count_keys()), (&json!(1), 1));
    }
}

#[test]
fn script_probe_has_a_key() {
    let server = Server::start_with("rename-command MULTI \"\"");
    server.run_commands("SET shop:1 v");
    // Like ElastiCache Serverless. Without transactions, only the script can delete the key.
    let url = start_relay(bind_listener(), server.port, |request| {
        let is_keyless = request.starts_with(b"*3\r\n$7\r\nEVALSHA");
        if is_keyless { Action::Reject } else { Action::Forward }
    });
    assert_eq!(Workspace::new(url).run_purge(APPLY_OPTIONS)["total"]["keys"], 1);
}
