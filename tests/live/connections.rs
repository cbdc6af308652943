use crate::support::*;

/// Purges and restores one key.
#[track_caller]
fn assert_round_trip(server: &Server, workspace: &Workspace, options: &str) {
    server.run_commands("SET shop:1 v");
    _ = std::fs::remove_file(workspace.get_path("backup"));
    assert_eq!(workspace.read_report(&format!("audit shop.json {options}"))["claimed"]["keys"], 1);
    workspace.run_purge(&format!("{APPLY_OPTIONS} {options}"));
    assert_eq!(server.count_keys(), 0);
    workspace.read_report(&format!("restore backup {options}"));
    assert_eq!(server.list_keys(), ["shop:1"]);
}

#[test]
fn url_selects_database_and_unix_socket() {
    let server = Server::start_default();
    server.run_commands("SET shop:zero v; SELECT 3");
    assert_round_trip(&server, &Workspace::new(server.get_url() + "/3"), "");
    assert_round_trip(&server, &Workspace::new(server.get_socket_url() + "?db=3"), "");
    server.run_commands("SELECT 0");
    assert_eq!(server.list_keys(), ["shop:zero"]);
}

#[test]
fn documented_acl_permissions_are_sufficient() {
    let server = Server::start_default();
    let commands = "+@read +@write +@connection +@scripting +@transaction -@dangerous +restore +info +time +client|list +cluster|slots +cluster|nodes";
    server.run_commands(&format!(
        "ACL SETUSER ops on >s3cret ~shop:* {commands}; ACL SETUSER default resetpass >other"
    ));
    let mut workspace = Workspace::new(server.get_url());
    workspace.run_redislint("audit shop.json").assert_failure("needs a password");
    workspace.environment =
        vec![("REDIS_USERNAME", "ops".into()), ("REDIS_PASSWORD", "s3cret".into())];
    assert_round_trip(&server, &workspace, "");
    server.run_commands("SETRANGE shop:big 2000000 x");
    server.set_idle_times("*");
    assert_eq!(workspace.run_purge("--owns shop: --backup big --apply")["total"]["keys"], 2);
    assert_eq!(workspace.read_report("restore big")["restored"], 2);

    server.run_commands("SET role:1 v");
    workspace.write_inventory(
        "shop",
        &[create_written_family("shop:*", "string"), create_written_family("role:*", "string")],
    );
    workspace
        .run_redislint("purge shop.json --owns role: --owns shop: --min-idle 0 --no-backup --apply")
        .assert_failure("refused")
        .assert_stdout("NOPERM");
    assert_eq!(server.list_keys(), ["role:1"]);
}

#[test]
fn passwords_are_never_printed() {
    let server = Server::start_default();
    server.run_commands("SET shop:1 v; ACL SETUSER ops on >s3cret ~* +@all");
    let without_auth = Server::start_with("rename-command AUTH \"\"");
    let mut workspace = Workspace::new(String::new());
    for (login, port, status) in [
        ("redis://ops:s3cret", server.port, 0),
        ("redis://ops:s3cretX", server.port, 2),
        ("redis://:s3cret", without_auth.port, 2),
        ("redis://127.0.0.1:s3cret/x", server.port, 2),
        ("rdis://ops:s3cret", server.port, 2),
    ] {
        workspace.url = format!("{login}@127.0.0.1:{port}");
        for command in
            ["audit shop.json --format html", "purge shop.json", "purge shop.json --format json"]
        {
            let run = workspace.run_redislint(command);
            assert!(
                run.status == Some(status) && !format!("{run:?}").contains("s3cret"),
                "{run:#?}"
            );
        }
    }
    // What looks like the address here is the middle of a password.
    for mark in ['/', '?', '#'] {
        workspace.url = format!("redis://ops:a@127.0.0.1:{}{mark}b@127.0.0.1", server.port);
        workspace.run_redislint("audit shop.json").assert_failure("percent-encode");
    }
    let url = format!("REDIS_URL=redis://ops:s3cret@127.0.0.1:{}", server.port);
    for command in ["purge --help", "purge shop.json", &format!("purge shop.json {APPLY_OPTIONS}")]
    {
        let run = workspace.run_shell(&format!("{url} redislint {command}")).assert_success();
        assert!(!format!("{run:?}").contains("s3cret"), "{run:#?}");
    }
    assert!(memchr::memmem::find(&workspace.read_file("backup"), b"s3cret").is_none());
}

#[test]
fn sentinel_resolves_primary_and_replica_is_refused() {
    let primary = Server::start_default();
    let sentinel =
        Server::start_with(&format!("sentinel monitor shop 127.0.0.1 {} 1", primary.port));
    let workspace = Workspace::new(sentinel.get_url());
    workspace.run_redislint("audit shop.json").assert_failure("--sentinel NAME");
    workspace.run_redislint("audit shop.json --sentinel other").assert_failure("no primary named");
    assert_round_trip(&primary, &workspace, "--sentinel shop");

    let replica = Server::start_with(&format!("replicaof 127.0.0.1 {}", primary.port));
    Workspace::new(replica.get_url())
        .run_redislint(&format!("purge shop.json {APPLY_OPTIONS}"))
        .assert_failure("replica");
}

/// Creates `ca.pem`, and `node.pem` with `node.key`. Returns a server's configuration for them.
fn create_certificates(workspace: &Workspace, alternative_names: &str) -> String {
    workspace.write_file("extensions", format!("subjectAltName={alternative_names}"));
    workspace.run_shell(
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.pem -subj /CN=authority &&
         openssl req -newkey rsa:2048 -nodes -keyout node.key -out node.csr -subj /CN=node &&
         openssl x509 -req -in node.csr -CA ca.pem -CAkey ca.key -set_serial 1 -extfile extensions -out node.pem",
    )
    .assert_success();
    let [authority, certificate, key] = ["ca.pem", "node.pem", "node.key"]
        .map(|name| workspace.get_path(name).display().to_string());
    format!("tls-ca-cert-file {authority}\ntls-cert-file {certificate}\ntls-key-file {key}")
}

const TLS_OPTIONS: &str = "--cacert ca.pem --cert node.pem --key node.key";

#[test]
fn tls_accepts_private_authority_and_client_certificate() {
    let port = find_free_port();
    let mut workspace = Workspace::new(format!("rediss://127.0.0.1:{port}"));
    let certificates = create_certificates(&workspace, "IP:127.0.0.1");
    let server = Server::start_with(&format!("tls-port {port}\n{certificates}"));
    workspace
        .run_redislint("audit shop.json --cert node.pem --key node.key")
        .assert_failure("certificate");
    assert_round_trip(&server, &workspace, TLS_OPTIONS);
    workspace.url = format!("rediss://localhost:{port}");
    workspace
        .run_redislint(&format!("audit shop.json {TLS_OPTIONS}"))
        .assert_failure("not valid for name");
    workspace.url += "/#insecure";
    assert_round_trip(&server, &workspace, "--cert node.pem --key node.key");
}

#[test]
fn tls_cluster_node_is_verified_by_host_name() {
    let port = find_free_port();
    let workspace = Workspace::new(format!("rediss://localhost:{port}"));
    let certificates = create_certificates(&workspace, "DNS:localhost");
    let server = Server::start_with(&format!(
        "tls-port {port}\n{certificates}\ntls-cluster yes\ncluster-enabled yes\ncluster-announce-ip 127.0.0.1"
    ));
    let slots: Vec<_> = (0..16384).map(|slot| slot.to_string()).collect();
    server.run_commands(&format!("CLUSTER ADDSLOTS {}", slots.join(" ")));
    wait_until("the cluster is up", || {
        server.query_value::<String>("CLUSTER INFO").contains("state:ok")
    });
    assert_round_trip(&server, &workspace, TLS_OPTIONS);
}

#[test]
fn tls_cluster_node_is_verified_by_announced_host_name() {
    let (seed_port, node_port) = (find_free_port(), find_free_port());
    let workspace = Workspace::new(format!("rediss://localhost:{seed_port}"));
    let node_directory = Workspace::new(String::new());
    let seed_certificates = create_certificates(&workspace, "DNS:localhost");
    let node_certificates = create_certificates(&node_directory, "DNS:node.invalid");
    workspace.write_file(
        "roots.pem",
        [workspace.read_file("ca.pem"), node_directory.read_file("ca.pem")].concat(),
    );
    // The two nodes have different certificates. The seed holds no slots.
    let start_node = |port: u16, certificates: &str| {
        Server::start_with(&format!(
            "tls-port {port}\n{certificates}\ntls-auth-clients no\ncluster-enabled yes"
        ))
    };
    let (seed, node) =
        (start_node(seed_port, &seed_certificates), start_node(node_port, &node_certificates));
    let slots: Vec<_> = (0..16384).map(|slot| slot.to_string()).collect();
    node.run_commands(&format!("CLUSTER ADDSLOTS {}", slots.join(" ")));
    seed.run_commands(&format!("CLUSTER MEET 127.0.0.1 {}", node.port));
    let is_listed = |text: &str| seed.query_value::<String>("CLUSTER NODES").contains(text);
    wait_until("the seed knows the slots", || is_listed("0-16383"));
    workspace
        .run_redislint("audit shop.json --cacert roots.pem")
        .assert_failure("cannot connect to 127.0.0.1");

    // Before Redis 7.2, which added WAITAOF, CLUSTER SLOTS has the TLS port only if the cluster bus
    // uses TLS too.
    let has_tls_port = seed.has_command("WAITAOF");
    _ = node.try_command::<()>(&[b"CONFIG", b"SET", b"cluster-announce-hostname", b"node.invalid"]);
    if has_tls_port {
        wait_until("the seed knows the host name", || is_listed("node.invalid"));
        workspace.read_report("audit shop.json --cacert roots.pem");
    }
}
