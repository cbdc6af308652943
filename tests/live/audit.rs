use serde_json::{Value, json};

use crate::support::*;

fn select_fields(rows: &Value, fields: &[&str]) -> Value {
    let select_row_fields =
        |row: &Value| fields.iter().map(|field| row[field].clone()).collect::<Value>();
    rows.as_array().unwrap().iter().map(select_row_fields).collect()
}

#[test]
fn audit_measures_families_and_preserves_idle_times() {
    let server = Server::start_default();
    server.run_commands("SET shop:page:a v EX 5000; SET shop:page:b v EX 90000; SETRANGE shop:page:c 20000 x; SADD shop:page:set v; MSET other:1 v other:2 v");
    server.run_lua_loop(6000, "redis.call('SADD', 'shop:tag:big', 'm' .. i); redis.call('SADD', 'shop:tag:small', 'm' .. i % 1000)");
    server.set_idle_times("*");
    let workspace = Workspace::new(server.get_url());
    workspace.write_inventory(
        "shop",
        &[
            create_written_family("shop:page:*", "string"),
            create_written_family("shop:tag:*", "set"),
            create_written_family("shop:gone:*", "list"),
        ],
    );

    let report = workspace.read_report("audit shop.json");
    let families = &report["families"];
    assert_eq!(
        select_fields(families, &["keys", "no_ttl", "big_keys", "mismatched"]),
        json!([[3, 1, 1, 1], [2, 2, 1, 0], [0, 0, 0, 0]])
    );
    assert_eq!(select_fields(&families[1]["biggest"], &["key"]), json!([["shop:tag:big"]]));
    assert!((89_000_000..=90_000_000).contains(&families[0]["longest_ttl_ms"].as_u64().unwrap()));
    let read_bytes = |key| server.query_value::<u64>(&format!("MEMORY USAGE shop:page:{key}"));
    assert_eq!(families[0]["bytes"], read_bytes("a") + read_bytes("b") + read_bytes("c"));
    assert_eq!(
        select_fields(&report["unclaimed"], &["prefix", "keys"]),
        json!([["other:", 2], ["shop:page:", 1]])
    );

    workspace
        .run_redislint("audit shop.json")
        .assert_success()
        .assert_stdout("Families with no keys\nshop:gone:<id>")
        .assert_stdout("5 keys (");
    for key in server.list_keys() {
        assert!(
            server.query_value::<u32>(&format!("OBJECT IDLETIME {key}")) >= 7000,
            "{key} was touched"
        );
    }
}

#[test]
fn audit_reports_owners_and_collisions() {
    let server = Server::start_default();
    server.run_commands("MSET shop:1 v role:1 v role:2 v bill:1 v; SADD role:3 v");
    let workspace = Workspace::new(server.get_url());
    workspace.write_inventory(
        "shop",
        &[create_written_family("shop:*", "string"), create_written_family("role:*", "string")],
    );
    workspace.write_inventory(
        "billing",
        &[create_written_family("bill:*", "string"), create_read_family("role:*", "")],
    );
    let report = workspace.read_report("audit shop.json billing.json");
    let get_counts = |service: usize| {
        ["alone", "shared"].map(|part| report["services"][service][part]["keys"].clone())
    };
    assert_eq!(
        json!([get_counts(0), get_counts(1), report["claimed"]["keys"]]),
        json!([[1, 2], [2, 2], 5])
    );
    assert_eq!(select_fields(&report["collisions"], &["samples"]), json!([[["role:1", "role:2"]]]));
    workspace
        .run_redislint("audit shop.json billing.json")
        .assert_success()
        .assert_stdout("shop writes role:<id>, billing reads role:<id>");
}

#[test]
fn audit_marks_sampled_bytes_as_estimated() {
    let server = Server::start_default();
    server.run_lua_loop(5000, "redis.call('SET', 'other:' .. i, string.rep('x', i % 100))");
    let workspace = Workspace::new(server.get_url());
    let [sampled, exact] = ["", "--exact"].map(|option| {
        workspace.read_report(&format!("audit shop.json {option}"))["unclaimed"].clone()
    });
    assert_eq!(
        [&sampled, &exact].map(|groups| select_fields(groups, &["keys", "estimated"])),
        [json!([[5000, true]]), json!([[5000, false]])]
    );
    let ratio = sampled[0]["bytes"].as_f64().unwrap() / exact[0]["bytes"].as_f64().unwrap();
    assert!((0.9..1.1).contains(&ratio), "{ratio}");
}

#[test]
fn audit_and_purge_work_without_memory_and_client_commands() {
    let server = Server::start_with(
        "rename-command MEMORY \"\"\nrename-command CLIENT \"\"\nrename-command HELLO \"\"",
    );
    server.run_commands("SET shop:1 v; SET other:1 v");
    let workspace = Workspace::new(server.get_url());
    let report = workspace.read_report("audit shop.json");
    assert_eq!(
        select_fields(&report["families"], &["keys", "bytes", "big_keys"]),
        json!([[1, null, null]])
    );
    assert_eq!(select_fields(&report["unclaimed"], &["keys", "bytes"]), json!([[1, null]]));
    workspace
        .run_redislint("audit shop.json")
        .assert_success()
        .assert_stdout("Bytes are missing")
        .assert_stdout("Big keys are missing");
    workspace
        .run_redislint(&format!("purge shop.json {APPLY_OPTIONS}"))
        .assert_success()
        .assert_stdout("Bytes are missing")
        .assert_stdout("Deleted 1 key;");
}

#[test]
fn scan_count_is_independent_of_family_count() {
    let server = Server::start_default();
    server.run_commands("SET shop:7:a v");
    let workspace = Workspace::new(server.get_url());
    workspace.write_inventory(
        "shop",
        &(0..500)
            .map(|n| create_written_family(&format!("shop:{n}:*"), "string"))
            .collect::<Vec<_>>(),
    );
    assert_eq!(workspace.read_report("audit shop.json")["families"][7]["keys"], 1);
    assert_eq!(workspace.run_purge(APPLY_OPTIONS)["families"][7]["keys"], 1);
    assert!(server.query_value::<String>("INFO commandstats").contains("cmdstat_scan:calls=2,"));
}

#[test]
fn html_page_escapes_key_names() {
    let server = Server::start_default();
    server.run_commands("SET shop:</script><!-- v");
    let page = Workspace::new(server.get_url())
        .run_redislint("audit shop.json --format html")
        .assert_success();
    let page = page.assert_stdout(r"shop:\u003c/script>\u003c!--").stdout;
    assert_eq!((page.matches("</script>").count(), page.matches("<!--").count()), (2, 0));
}
