use serde_json::json;

use crate::support::*;

const SHOP_SOURCE: &str = r#"
import os
import redis

client = redis.Redis()
NAMESPACE = os.getenv("SHOP_NAMESPACE", "shop")

def add_to_cart(user: int, item: str):
    client.hset(f"{NAMESPACE}:cart:{user}", item, 1)
    client.rpush(f"{NAMESPACE}:orders", item)
    client.set(f"role:{user}", "buyer")
    return client.get(f"{NAMESPACE}:price:{item}")
"#;

const WAREHOUSE_SOURCE: &str = r#"
import redis

def next_order():
    return redis.Redis().lindex("shop:orders", 0)
"#;

const GO_SOURCE: &str = r#"package shop

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

func AddToCart(ctx context.Context, client *redis.Client, user int64, item string) {
	client.HSet(ctx, fmt.Sprintf("shop:cart:%d", user), item, 1)
	client.Get(ctx, "shop:price:"+item)
}
"#;

#[test]
fn purge_from_go_source_deletes_only_the_written_keys() {
    let server = Server::start_default();
    server.run_commands("HSET shop:cart:1 a b; HSET shop:cart:template a b; SET shop:price:a v");
    server.set_idle_times("*");
    let workspace = Workspace::new(server.get_url());
    workspace.write_file("cart.go", GO_SOURCE);
    workspace.run_shell("redislint inventory --format json > shop.json").assert_success();
    let dry_run = workspace.run_redislint("purge shop.json --owns shop:").assert_success();
    workspace.run_shell(dry_run.get_suggested_command()).assert_success();
    assert_eq!(server.list_keys(), ["shop:cart:template", "shop:price:a"]);
}

#[test]
fn purge_from_source_frees_memory_and_restore_reverts_it() {
    let server = Server::start_default();
    server.run_lua_loop(
        2000,
        "redis.call('HSET', 'shop:cart:' .. i, 'apples', string.rep('x', 1000))",
    );
    server.run_commands(
        "RPUSH shop:orders a; SET shop:price:a v; SET role:1 buyer; HSET shop:cart:template a b",
    );
    let before = server.take_snapshot();
    server.set_idle_times("*");
    let workspace = Workspace::new(server.get_url());
    workspace.run_shell("mkdir shop warehouse && touch redislint.toml").assert_success();
    workspace.write_file("shop/cart.py", SHOP_SOURCE);
    workspace.write_file("warehouse/orders.py", WAREHOUSE_SOURCE);
    workspace.run_shell("redislint inventory shop --format json > shop.json").assert_success();
    workspace
        .run_shell("redislint inventory shop --format html")
        .assert_success()
        .assert_stdout("client.hset(");

    assert_eq!(workspace.read_report("audit shop.json")["claimed"]["keys"], 2003);
    // Its inventory lists the shop's families as `outside`, which must not protect them all.
    workspace
        .run_shell("redislint inventory warehouse --format json > warehouse.json")
        .assert_success();
    let dry_run = workspace
        .run_redislint("purge shop.json --owns shop: --keep warehouse.json")
        .assert_success()
        .assert_stdout("SHOP_NAMESPACE");
    let read_used_memory = || server.read_info_field("used_memory").parse::<u64>().unwrap();
    let used = read_used_memory();
    let report = workspace
        .run_shell(&format!("{} --format json", dry_run.get_suggested_command()))
        .assert_success()
        .parse_json();
    assert_eq!(
        count_left_keys(&report),
        json!({"not-written": 1, "used-outside": 1, "not-claimed": 1, "no-family": 1})
    );
    assert_eq!(server.list_keys(), ["role:1", "shop:cart:template", "shop:orders", "shop:price:a"]);
    let freed = report["total"]["bytes"].as_u64().unwrap();
    assert!(freed > 2_000_000);
    wait_until("the memory is free", || read_used_memory() < used - freed * 3 / 4);

    workspace.read_report("restore shop.backup");
    assert!(server.take_snapshot() == before);
}

const SHARED_LIBRARY_SOURCE: &str = r#"
import redis

client = redis.Redis()

def put(key): client.set(key, 1)
def open_session(user: int): client.set(f"shop:session:{user}", 1)
def record_audit(): client.set("shop:audit", 1)
"#;

#[test]
fn purge_leaves_the_keys_that_a_library_names() {
    let server = Server::start_default();
    server.run_commands("SET shop:cart:1 v; SET shop:session:1 v; SET shop:audit v");
    server.set_idle_times("*");
    let workspace = Workspace::new(server.get_url());
    workspace.run_shell("mkdir shop library").assert_success();
    workspace.write_file("library/harbor.py", SHARED_LIBRARY_SOURCE);
    workspace.write_file(
        "shop/cart.py",
        "import harbor\ndef serve(user: int):\n    harbor.put(f'shop:cart:{user}')\n    harbor.open_session(user)\n",
    );
    workspace
        .run_shell("redislint inventory shop --library library --format json > shop.json")
        .assert_success();
    workspace
        .run_redislint("purge shop.json --owns shop: --orphans --apply --backup shop.backup")
        .assert_success();
    assert_eq!(server.list_keys(), ["shop:audit", "shop:session:1"]);
}
