//! When a long idle time is no evidence that a key is unused.

use serde_json::json;

use crate::support::*;

/// Asserts that the idle key `shop:1` is left for `cause`, until that is accepted.
#[track_caller]
fn assert_idle_unknown(server: &Server, workspace: &Workspace, options: &str, cause: &str) {
    for mode in ["", "--no-backup --apply", "--backup backup --apply"] {
        let report = workspace.run_purge(&format!("--owns shop: {options} {mode}"));
        assert_eq!(count_left_keys(&report), json!({"idle-unknown": 1}));
        assert!(report["left"][0]["message"].as_str().unwrap().contains(cause), "{report}");
    }
    workspace
        .run_purge(&format!("--owns shop: {options} --accept-idle-unknown --no-backup --apply"));
    assert_eq!(server.count_keys(), 0);
}

#[test]
fn restarted_server_has_no_idle_times() {
    let server = Server::start_default();
    server.create_idle_keys(&["shop:1"]);
    assert_idle_unknown(
        &server,
        &Workspace::new(server.get_direct_url()),
        "",
        "less than --min-idle",
    );
}

#[test]
fn idle_time_above_uptime_is_no_evidence() {
    let server = Server::start_default();
    server.create_idle_keys(&["shop:1"]);
    wait_until("the uptime exceeds --min-idle", || {
        server.read_info_field("uptime_in_seconds") != "0"
    });
    assert_idle_unknown(
        &server,
        &Workspace::new(server.get_direct_url()),
        "--min-idle 1s",
        "exceeds the server's uptime",
    );
}

#[test]
fn server_without_info_has_no_idle_times() {
    let server = Server::start_with("rename-command INFO \"\"");
    server.create_idle_keys(&["shop:1"]);
    assert_idle_unknown(&server, &Workspace::new(server.get_url()), "", "without INFO");
}

#[test]
fn long_snapshot_hides_reads() {
    let server = Server::start_with("rdb-key-save-delay 30000000");
    server.create_idle_keys(&["shop:1"]);
    server.run_commands("BGSAVE; GET shop:1");
    assert_idle_unknown(&server, &Workspace::new(server.get_url()), "--min-idle 1s", "snapshot");
    // This also terminates the child process.
    _ = server.try_command::<()>(&[b"SHUTDOWN", b"NOSAVE"]);
}

#[test]
fn client_side_cache_hides_reads() {
    let server = Server::start_default();
    server.create_idle_keys(&["shop:1"]);
    server.run_commands("CLIENT TRACKING ON");
    assert_idle_unknown(&server, &Workspace::new(server.get_url()), "", "CLIENT TRACKING");
}

#[test]
fn unreadable_replica_hides_reads() {
    for configuration in ["maxmemory-policy allkeys-lfu", "rename-command OBJECT \"\""] {
        let server = Server::start_default();
        let replica = server.start_replica(configuration);
        server.create_idle_keys(&["shop:1"]);
        server.wait_for_replica(&replica);
        assert_idle_unknown(
            &server,
            &Workspace::new(server.get_url()),
            "",
            "a replica's idle time",
        );
    }
}

#[test]
fn accepting_unknown_idle_times_still_leaves_used_keys() {
    let server = Server::start_default();
    server.create_idle_keys(&["shop:idle", "shop:used"]);
    server.run_commands("GET shop:used");
    let workspace = Workspace::new(server.get_direct_url());
    let report = workspace.apply_suggested_purge("--accept-idle-unknown");
    assert_eq!(
        (server.list_keys(), count_left_keys(&report)),
        (vec!["shop:used".into()], json!({"in-use": 1}))
    );
}
