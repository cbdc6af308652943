//! The files in `fixtures/version-1`, which the first release wrote from `fixtures/demo`.

use serde_json::json;

use crate::support::*;

const KEYS: [&str; 4] = ["shop:cart:1", "shop:cart:2", "shop:session:a", "shop:stock:a"];

fn create_workspace(server: &Server) -> Workspace {
    let workspace = Workspace::new(server.get_url());
    workspace
        .run_shell(&format!("cp '{}'/fixtures/version-1/* .", env!("CARGO_MANIFEST_DIR")))
        .assert_success();
    workspace
}

#[test]
fn backup_restores_to_its_database() {
    let server = Server::start_default();
    let mut workspace = create_workspace(&server);
    workspace.run_redislint("restore storefront.backup").assert_failure("taken from database 2");
    workspace.url += "/2";
    assert_eq!(workspace.read_report("restore storefront.backup")["restored"], 4);
    server.run_commands("SELECT 2");
    assert_eq!(server.list_keys(), KEYS);
    assert_eq!(
        server.query_value::<Vec<String>>("MGET shop:cart:1 shop:stock:a"),
        ["apples", "12000"]
    );
}

#[test]
fn inventory_of_whole_project_audits_and_purges() {
    let server = Server::start_default();
    let workspace = create_workspace(&server);
    server.create_idle_keys(&[&KEYS[..], &["receipt_1"]].concat());
    assert_eq!(workspace.read_report("audit demo.json")["claimed"]["keys"], 5);
    let report = workspace.read_report("purge demo.json --owns shop: --backup backup --apply");
    assert!(report["notes"][0].as_str().unwrap().contains("regenerate"), "{report}");
    assert_eq!(server.list_keys(), ["receipt_1"]);
}

#[test]
fn inventory_of_part_of_project_needs_accept_incomplete() {
    let server = Server::start_default();
    let workspace = create_workspace(&server);
    server.create_idle_keys(&KEYS);
    let purge = format!("purge storefront.json {APPLY_OPTIONS} --keep worker.json");
    workspace
        .run_redislint(&purge)
        .assert_failure("coverage gap")
        .assert_stdout("regenerate it with");
    assert_eq!(workspace.read_report(&format!("{purge} --accept-incomplete"))["total"]["keys"], 4);
}

#[test]
fn kept_inventory_protects_families_and_its_scans_are_gaps() {
    let server = Server::start_default();
    let workspace = create_workspace(&server);
    server.create_idle_keys(&["shop:1", "shop:outbox"]);
    let purge = format!("purge shop.json {APPLY_OPTIONS} --keep storefront.json");
    workspace
        .run_redislint(&purge)
        .assert_failure("Cache.java")
        .assert_stdout("this scan's pattern");
    let report = workspace.run_purge(&format!("{APPLY_OPTIONS} --keep worker.json"));
    assert_eq!(
        (server.list_keys(), count_left_keys(&report)),
        (vec!["shop:outbox".into()], json!({"kept": 1}))
    );
}
