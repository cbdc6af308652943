use std::os::unix::fs::PermissionsExt;

use redis::Value;
use redislint::live::backup::{Reader, Record};
use serde_json::json;

use crate::support::*;

const EXPIRY: i64 = 4_000_000_000_123;

/// Redis 6 has only PTTL, so the expiry time is bounded by two readings of the clock.
#[track_caller]
fn assert_expires_on_time(server: &Server, key: &str) {
    let read_time = || {
        let (seconds, microseconds): (i64, i64) = server.query_value("TIME");
        seconds * 1000 + microseconds / 1000
    };
    let (before, left, after) =
        (read_time(), server.query_value::<i64>(&format!("PTTL {key}")), read_time());
    assert!((before + left - 1000..after + left + 1000).contains(&EXPIRY));
}

fn list_big_keys(workspace: &Workspace, backup: &str) -> Vec<String> {
    let mut reader = Reader::open_file(&workspace.get_path(backup)).unwrap();
    let mut keys = Vec::new();
    while let Some(record) = reader.read_record().unwrap() {
        if let Record::BigKey { key, piece_count: 2.., .. } = record {
            keys.push(String::from_utf8(key).unwrap());
        }
    }
    keys.sort();
    keys
}

fn fill_every_type(server: &Server, size: &str, elements: u32) {
    let lua = "local v = string.rep('\\255', 300) .. i
        redis.call('APPEND', 'shop:@:string', v); redis.call('RPUSH', 'shop:@:list', v)
        redis.call('SADD', 'shop:@:set', v); redis.call('HSET', 'shop:@:hash', i, v)
        redis.call('ZADD', 'shop:@:zset', i == 1 and '-inf' or i / 3, v)
        redis.call('XADD', 'shop:@:stream', i .. '-1', 'f', v, 'f', i)";
    server.run_lua_loop(elements, &lua.replace('@', size));
    server.run_commands(&format!("PEXPIREAT shop:{size}:set {EXPIRY}"));
}

#[test]
fn values_and_expiry_times_round_trip() {
    for configuration in ["", "rename-command MEMORY \"\""] {
        let server = Server::start_with(configuration);
        fill_every_type(&server, "small", 3);
        fill_every_type(&server, "big", 2500);
        server.run_commands(
            "SET shop:forever v; PEXPIREAT shop:forever 9000000000000000001; SET other v",
        );
        let before = server.take_snapshot();
        server.set_idle_times("*");
        server.run_commands(&format!(
            "PEXPIREAT shop:big:set {EXPIRY}; PEXPIREAT shop:small:set {EXPIRY}"
        ));
        let workspace = Workspace::new(server.get_url());
        assert_eq!(
            workspace.run_purge("--owns shop: --backup backup --apply")["total"]["keys"],
            11
        );

        workspace.run_purge("--owns shop: --min-idle 0 --backup second --apply");
        assert_eq!(server.list_keys(), ["other"]);
        assert_eq!(
            workspace.get_path("backup").metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
        let big = ["hash", "list", "stream", "string", "zset"]
            .map(|key_type| format!("shop:big:{key_type}"));
        assert_eq!(list_big_keys(&workspace, "backup"), big);
        assert_eq!(list_big_keys(&workspace, "second"), ["shop:big:set"]);

        assert_eq!(workspace.read_report("restore backup second")["restored"], 13);
        assert!(server.take_snapshot() == before);
        for key in ["shop:small:set", "shop:big:set"] {
            assert_expires_on_time(&server, key);
        }
    }
}

#[test]
fn maximum_expiry_time_compares_equal() {
    let server = Server::start_default();
    // As on Redis 6, which has no such command.
    _ = server.try_command::<()>(&[b"ACL", b"SETUSER", b"default", b"-pexpiretime"]);
    server.run_lua_loop(500, "redis.call('SET', 'shop:' .. i, 'v'); redis.call('PEXPIREAT', 'shop:' .. i, '9000000000000000' .. 100 + i)");
    assert_eq!(Workspace::new(server.get_url()).run_purge(APPLY_OPTIONS)["total"]["keys"], 500);
}

#[test]
fn big_stream_retains_groups_and_pending_entries() {
    let server = Server::start_default();
    server.run_lua_loop(4000, "redis.call('XADD', 'shop:s', i .. '-1', 'f', string.rep('x', 300))");
    server.run_commands(
        "XGROUP CREATE shop:s fast 0; XGROUP CREATE shop:s new $; XREADGROUP GROUP fast a COUNT 1500 STREAMS shop:s >;
         XREADGROUP GROUP fast b COUNT 900 STREAMS shop:s >; XACK shop:s fast 7-1; XCLAIM shop:s fast c 0 2000-1;
         XTRIM shop:s MAXLEN 2900; XDEL shop:s 4000-1 1600-1",
    );
    let read_state = || {
        let pending: Vec<Value> = server.query_value("XPENDING shop:s fast - + 9999");
        let without_idle = |entry| {
            redis::from_redis_value(entry)
                .map(|(id, owner, _, count): (String, String, u64, u64)| (id, owner, count))
        };
        let pending: Vec<_> = pending.into_iter().map(without_idle).map(Result::unwrap).collect();
        let mut info: std::collections::HashMap<String, Value> =
            server.query_value("XINFO STREAM shop:s");
        let ids = ["last-generated-id", "entries-added", "max-deleted-entry-id"]
            .map(|name| info.remove(name));
        (server.query_value::<Value>("XINFO GROUPS shop:s"), ids, pending, server.take_snapshot())
    };
    let (before, workspace) = (read_state(), Workspace::new(server.get_url()));
    workspace.run_purge(APPLY_OPTIONS);
    assert!(contains_text(&workspace.read_file("backup"), "XCLAIM"));
    workspace.read_report("restore backup");
    let after = read_state();
    assert_eq!((&after.0, &after.1), (&before.0, &before.1));
    assert!(after == before);
}

#[test]
fn big_hash_retains_field_expiry_times() {
    let server = Server::start_default();
    // Valkey then reports a Redis version that has no field expiry.
    _ = server.try_command::<()>(&[b"CONFIG", b"SET", b"extended-redis-compatibility", b"yes"]);
    server.run_lua_loop(3000, "redis.call('HSET', 'shop:h', i, string.rep('x', 300))");
    _ = server.try_command::<()>(&[
        b"HPEXPIREAT",
        b"shop:h",
        EXPIRY.to_string().as_bytes(),
        b"FIELDS",
        b"1",
        b"7",
    ]);
    let workspace = Workspace::new(server.get_url());
    workspace.run_purge(APPLY_OPTIONS);
    workspace.read_report("restore backup");
    let times =
        server.try_command::<Vec<i64>>(&[b"HPEXPIRETIME", b"shop:h", b"FIELDS", b"2", b"7", b"8"]);
    assert_eq!(times.ok(), server.has_command("HPEXPIRETIME").then(|| vec![EXPIRY, -1]));
    assert_eq!(server.query_value::<u32>("HLEN shop:h"), 3000);
}

#[test]
fn restore_reports_existing_keys_without_overwriting() {
    let server = Server::start_default();
    server.run_commands("MSET shop:taken old shop:free old; SETRANGE shop:big 2000000 x; SETRANGE shop:raced 2000000 x");
    let workspace = Workspace::new(server.get_url());
    workspace.run_purge(APPLY_OPTIONS);
    server.run_commands("MSET shop:taken new shop:big new");
    let run = workspace.run_with_race(&server, "restore backup", (&["RENAMENX"], 0), |_| {
        server.run_commands("SET shop:raced new");
    });
    let run = run.assert_success().assert_stdout("Restored 1 key ");
    run.assert_stdout("because they exist: 3 keys, such as shop:big, shop:raced, shop:taken");
    assert_eq!(
        server.query_value::<Vec<String>>("MGET shop:big shop:raced shop:taken shop:free"),
        ["new", "new", "new", "old"]
    );
    assert_eq!(server.count_keys(), 4);
}

#[test]
fn big_key_is_restored_atomically() {
    let server = Server::start_default();
    server.run_commands("SETRANGE shop:big 2000000 x");
    let workspace = Workspace::new(server.get_url());
    workspace.run_purge(APPLY_OPTIONS);
    let run = workspace.run_with_race(&server, "restore backup", (&["APPEND"], 2), |_| {
        let temporary = &server.list_keys()[0];
        assert!(server.query_value::<i64>(&format!("TTL {temporary}")) > 0);
        server.run_commands(&format!("DEL {temporary}"));
    });
    run.assert_failure("evicted");

    let mut backup = workspace.read_file("backup");
    backup[1_000_000] ^= 1;
    workspace.write_file("damaged", backup);
    workspace
        .run_redislint("restore damaged")
        .assert_failure("is damaged")
        .assert_stdout("Could not be restored: 1 key, such as shop:big");
    assert_eq!(server.count_keys(), 0);
}

#[test]
fn truncated_or_damaged_backup_restores_intact_records() {
    let server = Server::start_default();
    server.run_lua_loop(100, "redis.call('SET', 'shop:' .. 100 + i, 'value ' .. 100 + i)");
    let (before, workspace) = (server.take_snapshot(), Workspace::new(server.get_url()));
    workspace.run_purge(APPLY_OPTIONS);
    let mut backup = workspace.read_file("backup");
    let fortieth = memchr::memmem::find_iter(&backup, b"value ").nth(39).unwrap();

    workspace.write_file("short", &backup[..fortieth]);
    workspace
        .run_redislint("restore short")
        .assert_failure("no end record")
        .assert_stdout("Restored 39 keys");
    backup[fortieth] ^= 1;
    workspace.write_file("damaged", &backup);
    workspace
        .run_redislint("restore damaged")
        .assert_failure("is damaged")
        .assert_stdout("Restored 60 keys");
    workspace.run_redislint("restore backup").assert_success().assert_stdout("Restored 1 key ");
    assert_eq!(server.take_snapshot(), before);

    workspace.run_redislint("restore shop.json").assert_failure("not a redislint backup");
    backup[16] = 2;
    workspace.write_file("newer", &backup);
    workspace.run_redislint("restore newer").assert_failure("version 2");
}

#[test]
fn later_backup_takes_precedence() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    for version in ["first", "second"] {
        server.run_commands(&format!("SET shop:1 {version}"));
        workspace.run_purge(&format!("--owns shop: --min-idle 0 --backup {version} --apply"));
    }
    workspace.read_report("restore first second");
    assert_eq!(server.query_value::<String>("GET shop:1"), "second");
}

#[test]
fn expired_key_is_not_counted_as_restored_without_time_command() {
    let server = Server::start_with("rename-command TIME \"\"");
    let workspace = Workspace::new(server.get_url());
    workspace.write_file("backup", include_bytes!("../../fixtures/version-1/redis-6.2.backup"));
    assert_eq!(workspace.read_report("restore backup")["restored"], server.count_keys());
}

#[test]
fn version_1_backup_from_redis_6_restores_completely() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    workspace.write_file("backup", include_bytes!("../../fixtures/version-1/redis-6.2.backup"));
    let report = workspace.read_report("restore backup");
    assert_eq!((&report["restored"], &report["expired"]), (&json!(3), &json!(1)));
    assert_eq!(server.list_keys(), ["shop:cart:1", "shop:name", "shop:tags"]);
    assert_eq!(server.query_value::<String>("GET shop:name"), "corner-shop");
    assert_eq!(server.query_value::<String>("HGET shop:cart:1 apples"), "3");
    assert_eq!(server.query_value::<u32>("SCARD shop:tags"), 1100);
    assert_expires_on_time(&server, "shop:cart:1");
}

#[test]
fn big_stream_retains_settings_released_entries_and_idempotency_ids() {
    for has_idempotency_id in [false, true] {
        let server = Server::start_default();
        server.run_lua_loop(
            4000,
            "redis.call('XADD', 'shop:s', i .. '-1', 'f', string.rep('x', 300))",
        );
        server.run_commands(
            "XGROUP CREATE shop:s workers 0; XREADGROUP GROUP workers a COUNT 3 STREAMS shop:s >",
        );
        let add_once = || server.query_value::<String>("XADD shop:s IDMP producer first * f v");
        let mut entry_id = None;
        if server.has_command("XNACK") {
            server.run_commands(
                "XCFGSET shop:s IDMP-DURATION 5000 IDMP-MAXSIZE 7; XNACK shop:s workers FAIL IDS 1 1-1;
                 XNACK shop:s workers FATAL IDS 1 2-1",
            );
            entry_id = has_idempotency_id.then(add_once);
        }
        let read_state = || {
            let mut info: std::collections::HashMap<String, Value> =
                server.query_value("XINFO STREAM shop:s");
            let pending: Vec<Value> = server.query_value("XPENDING shop:s workers - + 9");
            let remove_idle_time = |entry| {
                let (id, owner, idle_ms, delivery_count): (String, String, i64, i64) =
                    redis::from_redis_value(entry).unwrap();
                (id, owner, idle_ms < 0, delivery_count)
            };
            (
                ["length", "idmp-duration", "idmp-maxsize", "iids-tracked"]
                    .map(|name| info.remove(name)),
                pending.into_iter().map(remove_idle_time).collect::<Vec<_>>(),
                server.query_value::<Value>("XINFO GROUPS shop:s"),
            )
        };
        let (expected, workspace) = (read_state(), Workspace::new(server.get_url()));
        assert_eq!(workspace.run_purge(APPLY_OPTIONS)["total"]["keys"], 1);
        assert_eq!(list_big_keys(&workspace, "backup").is_empty(), entry_id.is_some());
        workspace.read_report("restore backup");
        assert_eq!(read_state(), expected);
        assert_eq!(entry_id.as_ref().map(|_| add_once()), entry_id);
    }
}

#[test]
fn big_or_compressed_keys_evict_nothing() {
    for fill_script in [
        "for j = 1, 3000 do redis.call('SADD', 'shop:set', i .. 'm' .. j) end",
        "redis.call('APPEND', 'shop:string', string.rep('x', 200000))",
        "redis.call('SET', 'shop:' .. i, string.rep('x', 200000))",
    ] {
        let server = Server::start_with("maxmemory-policy allkeys-lru");
        server.run_lua_loop(60, fill_script);
        let workspace = Workspace::new(server.get_url());
        workspace.run_purge(APPLY_OPTIONS);
        wait_until("the memory is free", || {
            server.read_info_field("used_memory").parse::<u64>().unwrap() < 2_500_000
        });
        server.run_commands("SET other v; CONFIG SET maxmemory 6mb");
        workspace.run_redislint("restore backup").assert_failure("maxmemory");
        assert_eq!(server.read_info_field("evicted_keys"), "0");
        assert!(server.list_keys().iter().all(|key| !key.contains("redislint-restore")));
    }
}

#[test]
fn restore_refuses_server_that_hides_its_memory() {
    let server = Server::start_with("rename-command INFO \"\"");
    server.run_commands("SET shop:1 v");
    let workspace = Workspace::new(server.get_url());
    workspace.run_purge(APPLY_OPTIONS);
    workspace.run_redislint("restore backup").assert_failure("--accept-unknown-memory");
    assert_eq!(workspace.read_report("restore backup --accept-unknown-memory")["restored"], 1);
}
