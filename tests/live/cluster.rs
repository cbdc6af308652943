use crate::support::*;

#[test]
fn seed_node_discovers_every_primary() {
    let cluster = Cluster::start_with([""; 3]);
    for number in 0..200 {
        cluster.run_command(&format!("SET shop:{number} v{number} EX 5000"));
        cluster.run_command(&format!("SET other:{number} v"));
    }
    for key in ["shop:big", "shop:{tag}:big", "shop:{}big", "shop:{big"] {
        cluster.run_command(&format!("SETRANGE {key} 700000 x"));
    }
    cluster.0.iter().for_each(|node| node.set_idle_times("*"));
    let workspace = Workspace::new(cluster.0[1].get_url());
    assert_eq!(workspace.read_report("audit shop.json")["claimed"]["keys"], 204);
    assert_eq!(workspace.run_purge("")["total"]["keys"], 204);
    let before = cluster.take_snapshot();
    cluster.0.iter().for_each(|node| node.set_idle_times("*"));

    assert_eq!(workspace.run_purge("--owns shop: --backup backup --apply")["total"]["keys"], 204);
    assert!(
        cluster.take_snapshot().keys().eq(before.keys().filter(|key| key.starts_with(b"other:")))
    );
    assert_eq!(workspace.read_report("restore backup")["restored"], 204);
    assert!(cluster.take_snapshot() == before);
}

/// The first node, which has the tag `{b}`, is reached through a proxy that holds the first deletion.
fn start_proxied_cluster() -> (Cluster, Proxy) {
    let listener = bind_listener();
    let cluster = Cluster::start_with([
        &format!("cluster-announce-port {}", listener.local_addr().unwrap().port()),
        "",
        "",
    ]);
    let proxy = Proxy::start_holding_on(listener, &cluster.0[0], &["EVALSHA", "shop:"], 0);
    (cluster, proxy)
}

#[test]
fn purge_tolerates_disconnect_from_finished_node() {
    let (cluster, proxy) = start_proxied_cluster();
    cluster.run_command("SET shop:{b} v");
    let workspace = Workspace::new(cluster.0[0].get_url());
    let (purge, empty) =
        (workspace.spawn_redislint(&format!("purge shop.json {APPLY_OPTIONS}")), &cluster.0[2]);
    proxy.handle_request(|| {
        wait_until("the empty node is done", || {
            empty.query_value::<String>("INFO commandstats").contains("cmdstat_scan")
                && empty
                    .query_value::<String>("CLIENT LIST")
                    .lines()
                    .any(|client| client.contains("cmd=ping"))
        });
        empty.run_commands("CLIENT KILL TYPE normal");
        Action::Forward
    });
    Run::from(purge).assert_success().assert_stdout("Deleted 1 key ");
}

#[test]
fn purge_and_restore_handle_slot_migration() {
    let (cluster, proxy) = start_proxied_cluster();
    for number in 0..40 {
        cluster.run_command(&format!("SET shop:{{b}}:{number} v{number}"));
    }
    cluster.run_command("SET other:{b} v");
    let before = cluster.take_snapshot();
    let (slot, [from, to, third]) = (cluster.compute_slot("b"), &cluster.0);
    let [from_id, to_id] = [from, to].map(|node| node.query_value::<String>("CLUSTER MYID"));
    let migrate_keys = |count: usize| {
        for key in from.list_keys().iter().take(count) {
            from.run_commands(&format!("MIGRATE 127.0.0.1 {} {key} 0 5000", to.port));
        }
    };

    let workspace = Workspace::new(from.get_url());
    // Half of the keys move after they were saved, and before their deletion.
    let purge = workspace.spawn_redislint(&format!("purge shop.json {APPLY_OPTIONS}"));
    proxy.handle_request(|| {
        to.run_commands(&format!("CLUSTER SETSLOT {slot} IMPORTING {from_id}"));
        from.run_commands(&format!("CLUSTER SETSLOT {slot} MIGRATING {to_id}"));
        migrate_keys(20);
        Action::Forward
    });
    Run::from(purge).assert_failure("slots are moving").assert_stdout("its slot is moving");
    assert_eq!((from.count_keys(), to.count_keys()), (0, 20));
    workspace.run_redislint("audit shop.json").assert_success().assert_stdout("Slots were moving");

    // The keys are restored while the slot is still moving, and a second purge then deletes them all.
    assert_eq!(workspace.read_report("restore backup")["restored"], 21);
    migrate_keys(usize::MAX);
    for node in [to, from, third] {
        node.run_commands(&format!("CLUSTER SETSLOT {slot} NODE {to_id}"));
    }
    assert_eq!(cluster.take_snapshot(), before);
    assert_eq!(
        workspace.run_purge("--owns shop: --min-idle 0 --no-backup --apply")["total"]["keys"],
        40
    );
    assert_eq!(to.list_keys(), ["other:{b}"]);
}

#[test]
fn cluster_replica_reads_protect_key() {
    let cluster = Cluster::start_with([""; 3]);
    let (primary, replica) = (&cluster.0[0], Server::start_with("cluster-enabled yes"));
    let primary_id: String = primary.query_value("CLUSTER MYID");
    replica.run_commands(&format!("CLUSTER MEET 127.0.0.1 {}", primary.port));
    wait_until("the replica knows its primary", || {
        replica.try_command::<()>(&[b"CLUSTER", b"REPLICATE", primary_id.as_bytes()]).is_ok()
    });
    // A replica of a cluster replicates from the announced port, which is the proxy's.
    primary.wait_for_replica(&replica);
    primary.create_idle_keys(&["shop:{b}1", "shop:{b}2"]);
    primary.wait_for_replica(&replica);
    wait_until("the replica serves reads", || {
        replica.query_value::<String>("CLUSTER INFO").contains("state:ok")
    });
    replica.run_commands("READONLY; GET shop:{b}1");
    let report = Workspace::new(primary.get_url()).run_purge("--owns shop: --no-backup --apply");
    assert_eq!(
        (primary.list_keys(), &report["left"][0]["reason"]),
        (vec!["shop:{b}1".into()], &"in-use".into())
    );
}

#[test]
fn backup_of_cluster_records_its_database() {
    // Only Valkey has the setting, and several databases in a cluster.
    let has_databases =
        Server::start_default().query_value::<Vec<String>>("CONFIG GET cluster-databases").len()
            == 2;
    let cluster = Cluster::start_with([if has_databases { "cluster-databases 4" } else { "" }; 3]);
    let mut workspace = Workspace::new(cluster.0[0].get_url() + "/3");
    if !has_databases {
        workspace.run_redislint("audit shop.json").assert_failure("refused SELECT");
        return;
    }
    cluster.0[0].run_commands("SELECT 3; SET shop:{b} v");
    assert_eq!(workspace.run_purge(APPLY_OPTIONS)["total"]["keys"], 1);
    workspace.url = cluster.0[0].get_url();
    workspace.run_redislint("restore backup").assert_failure("taken from database 3");
    workspace.url += "/3";
    assert_eq!(workspace.read_report("restore backup")["restored"], 1);
    workspace.url = cluster.0[1].get_url();
    assert_eq!(workspace.read_report("audit shop.json")["other_databases"][0]["database"], 3);
}
