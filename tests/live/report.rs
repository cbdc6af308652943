//! What a dry run shows, and the claims that can be copied from it.

use serde_json::json;

use crate::support::*;

#[test]
fn dry_run_of_many_families_fits_on_screen_and_writes_claim_file() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    let families: Vec<_> =
        (0..500).map(|index| create_written_family(&format!("team{index}:*"), "")).collect();
    workspace.write_inventory("shop", &families);
    server.run_lua_loop(
        40,
        "redis.call('MSET', 'team' .. i .. ':1', 'v', 'team' .. i .. ':1:name', 'v')",
    );

    let dry_run = workspace.run_redislint("purge shop.json --min-idle 0").assert_success();
    let dry_run = dry_run.assert_stdout("and 32 more").assert_stdout("Would delete 40 keys");
    assert!(dry_run.stdout.lines().count() <= 40, "{}", dry_run.stdout);
    assert!(
        dry_run.get_suggested_command().contains(" --owns-file shop.owns --min-idle"),
        "{dry_run:#?}"
    );

    // A reviewed file is used as it is, and a later dry run does not overwrite it.
    let reviewed =
        String::from_utf8(workspace.read_file("shop.owns")).unwrap().replace("team7:*\n", "");
    workspace.write_file("shop.owns", &reviewed);
    workspace
        .run_redislint("purge shop.json --min-idle 0")
        .assert_stdout("--owns-file shop.owns.2 ");
    assert_eq!(workspace.read_file("shop.owns"), reviewed.as_bytes());
    workspace
        .run_shell(dry_run.get_suggested_command())
        .assert_success()
        .assert_stdout("Deleted 39 keys");
}

#[test]
fn shape_from_report_claims_extra_segments_and_wide_line_does_not() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    workspace.write_inventory("shop", &[create_written_family("shop:*", "")]);
    server.run_commands("MSET shop:1:name v shop:2:name v shop:1:mfa:secret v");
    let report = workspace.run_purge("--min-idle 0");
    assert_eq!(
        [&report["left"][0]["shape"], &report["left"][1]["shape"]],
        ["shop:*:mfa:secret", "shop:*:name"]
    );

    workspace.write_file("reviewed", "shop:*\nshop:1*\nshop:*:name\n");
    let report = workspace.run_purge("--owns-file reviewed --min-idle 0 --no-backup --apply");
    assert_eq!(
        (server.list_keys(), count_left_keys(&report)),
        (vec!["shop:1:mfa:secret".into()], json!({"extra-segments": 1}))
    );
    workspace.run_purge(&format!("{APPLY_OPTIONS} --orphans"));
    assert_eq!(server.count_keys(), 0);
}

#[test]
fn explicit_line_claims_keys_of_incomplete_pattern() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    workspace.write_inventory("shop", &[create_written_family("*:lock", "")]);
    server.run_commands("MSET shop1:lock v billing:lock v");
    workspace.write_file("reviewed", "*:lock\n*g:lock\nshop*:lock\n");
    let report = workspace.run_purge("--owns-file reviewed --min-idle 0 --no-backup --apply");
    assert_eq!(
        (server.list_keys(), count_left_keys(&report)),
        (vec!["billing:lock".into()], json!({"incomplete-pattern": 1}))
    );
}

#[test]
fn reports_show_source_revision() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    workspace.write_file("shop/store.py", "import redis\nredis.Redis().set('shop:a', 1)\n");
    let commit = "git init -q && git add shop && git -c user.name=test -c user.email=test@example.invalid commit -qm first \
                  && git tag v1 && git rev-parse HEAD";
    let hash = workspace.run_shell(commit).assert_success().stdout.trim().to_owned();
    for revision in [hash.clone(), format!("{hash}-dirty")] {
        workspace.generate_inventories(&["shop"]);
        assert_eq!(workspace.run_purge("")["revision"], revision);
        for command in ["audit shop.json", "audit shop.json --format html", "purge shop.json"] {
            workspace.run_redislint(command).assert_success().assert_stdout(&revision);
        }
        workspace.write_file("shop/store.py", "import redis\nredis.Redis().set('shop:b', 1)\n");
    }
}

#[test]
fn inventory_lists_gaps_before_families() {
    let workspace = Workspace::new(String::new());
    workspace.write_file(
        "store.py",
        "import os, redis\nr = redis.Redis()\nr.set('shop:a', 1)\nr.get(os.environ['KEY'])\n",
    );
    for format in ["table", "markdown"] {
        let run =
            workspace.run_shell(&format!("redislint inventory --format {format}")).assert_success();
        assert!(
            run.stdout.find("store.py:4").unwrap() < run.stdout.find("shop:a").unwrap(),
            "{run:#?}"
        );
        assert!(
            run.stderr.lines().last().unwrap().starts_with("Coverage is incomplete"),
            "{run:#?}"
        );
    }
}
