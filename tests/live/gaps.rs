//! Which coverage gaps of a kept inventory stop a purge.

use serde_json::{Value, json};

use crate::support::*;

fn create_unresolved(fields: Value) -> Value {
    let mut entry = json!({"path": "jobs.py", "line": 7, "command": "GET", "reason": "unknown"});
    entry.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"keys": [], "unresolved": [entry]})
}

fn create_prefix_gap(prefix: &str) -> Value {
    let placeholder = json!({"name": "id", "shape": "any", "unknown": "gave-up"});
    create_unresolved(json!({"kind": "limit", "templates": [[{"text": prefix}, placeholder]]}))
}

#[test]
fn gap_blocks_only_if_it_can_match_claimed_key() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    let families = [
        create_written_family("shop:cart:*", ""),
        create_written_family("role:*", ""),
        create_read_family("shop:rate:*", ""),
    ];
    workspace.write_inventory("shop", &families);
    workspace.write_file("reviewed", "role:*");
    let uuid = json!({"name": "id", "shape": "uuid", "unknown": "run-time"});
    let location = json!({"path": "jobs.py", "line": 7});
    let create_entry = |list: &str, name: &str, value: Value| {
        let mut entry = location.clone();
        (entry[name], entry["library"]) = (value, "Bucket4j".into());
        json!({"keys": [], list: [entry]})
    };
    for (kept, options, expected_status) in [
        (create_unresolved(json!({})), "--owns shop:", 2),
        (create_unresolved(json!({"kind": "receiver", "templates": [[]]})), "--owns shop:", 2),
        (create_unresolved(json!({"uncalled": true})), "--owns shop:", 0),
        (create_unresolved(json!({"templates": [[uuid]]})), "--owns shop:", 0),
        (create_prefix_gap("shop:"), "--owns shop:", 2),
        (create_prefix_gap("jobs:"), "--owns shop:", 0),
        (create_prefix_gap("shop:rate:"), "--owns shop:", 0),
        (create_prefix_gap("shop:old:"), "--owns shop:", 0),
        (create_prefix_gap("shop:old:"), "--owns shop: --orphans", 2),
        (create_prefix_gap("role:"), "--owns shop:", 0),
        (create_prefix_gap("role:"), "--owns-file reviewed", 2),
        (create_prefix_gap("shop:"), "--owns-file reviewed", 0),
        (create_entry("scans", "glob", "*".into()), "--owns shop:", 2),
        (create_entry("delegated", "globs", json!([])), "--owns shop:", 2),
        (json!({"keys": [], "skipped": [{"path": "a.py", "reason": "syntax"}]}), "--owns shop:", 2),
    ] {
        workspace.write_inventory_fields("jobs", kept.clone());
        let run = workspace.run_redislint(&format!(
            "purge shop.json {options} --keep jobs.json --no-backup --apply"
        ));
        assert_eq!(run.status, Some(expected_status), "{kept} with {options}: {run:#?}");
        assert_eq!(run.stderr.contains("coverage gap"), expected_status == 2);
    }
}
