//! End-to-end runs from source code, with default options or the command that a dry run suggests.
//!
//! Each purge also has the key `shop:cart:1`, which must be deleted unless the run must be refused.

use serde_json::{Value, json};

use crate::support::*;

const SHOP_SOURCE: &str = r#"
import os, redis
client = redis.Redis()
def save_cart(user_id, body):
    client.set(f"shop:cart:{user_id}", body)
def save_stock(sku, body):
    client.set(f"shop:stock:{sku}", body)
def get_stock(sku):
    return client.get(f"shop:stock:{sku}")
"#;

fn create_shop(server: &Server, extra_source: &str) -> Workspace {
    let workspace = Workspace::new(server.get_url());
    workspace.write_file("shop/store.py", format!("{SHOP_SOURCE}{extra_source}\n"));
    workspace.generate_inventories(&["shop"]);
    workspace
}

/// Applies the suggested purge to `shop:cart:1` and `key`, and asserts that `key` is left.
#[track_caller]
fn assert_key_is_left(
    server: &Server,
    workspace: &Workspace,
    options: &str,
    key: &str,
    reason: &str,
) -> Value {
    server.create_idle_keys(&["shop:cart:1", key]);
    let report = workspace.apply_suggested_purge(options);
    assert_eq!(
        (server.list_keys(), count_left_keys(&report)),
        (vec![key.into()], json!({reason: 1}))
    );
    report
}

fn fill_prefix(server: &Server, prefix: &str, key_count: u32, value_bytes: u32) {
    server.run_lua_loop(
        key_count,
        &format!("redis.call('SET', '{prefix}' .. i, string.rep('x', {value_bytes}))"),
    );
}

#[test]
fn suggested_purge_deletes_own_keys() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    server.create_idle_keys(&["shop:cart:1", "shop:stock:1", "billing:invoice:1"]);
    workspace.apply_suggested_purge("");
    assert_eq!(server.list_keys(), ["billing:invoice:1"]);
}

#[test]
fn placeholder_does_not_match_extra_segments() {
    let server = Server::start_default();
    let workspace =
        create_shop(&server, "def save_user(user_id): client.set(f'user:{user_id}', 1)");
    server.run_commands("SET user:1 value");
    let report = assert_key_is_left(&server, &workspace, "", "user:8:mfa:secret", "extra-segments");
    let row = &report["left"][0];
    assert_eq!(
        (&row["shape"], &row["samples"]),
        (&json!("user:*:mfa:secret"), &json!(["user:8:mfa:secret"]))
    );
}

#[test]
fn placeholder_matches_separators_that_its_value_contains() {
    let server = Server::start_default();
    let source = r#"
from ipaddress import IPv6Address
def save_query(parts: list[str]): client.set("query:" + ":".join(parts), 1)
def save_visit(address: IPv6Address): client.set(f"visit:{address}", 1)
def save_total(time): client.set(f"total:{time.isoformat()}", 1)
"#;
    let workspace = create_shop(&server, source);
    server.create_idle_keys(&["query:a:b:c", "visit:2001:db8::1", "total:2026-01-31T12:30:00"]);
    assert_eq!(workspace.apply_suggested_purge("")["total"]["keys"], 3);
}

#[test]
fn unset_setting_is_not_a_wildcard() {
    let server = Server::start_default();
    let source = r#"def save_flag(name): client.set(f"acme:{os.environ['SERVICE']}:{name}", 1)"#;
    assert_key_is_left(
        &server,
        &create_shop(&server, source),
        "",
        "acme:billing:total",
        "incomplete-pattern",
    );
}

#[test]
fn leading_placeholder_is_not_claimed_by_suggestion() {
    let server = Server::start_default();
    let workspace =
        create_shop(&server, "def lock_job(request): client.set(f'{request.name}_lock', 1, ex=60)");
    assert_key_is_left(&server, &workspace, "", "shop:billing_lock", "incomplete-pattern");
}

#[test]
fn family_of_other_database_is_left() {
    let server = Server::start_default();
    let source = "sessions = redis.Redis(db=1)\ndef save_session(token): sessions.set(f'session:{token}', 1)";
    let mut workspace = create_shop(&server, source);
    assert_key_is_left(&server, &workspace, "", "session:foreign", "other-database");

    server.run_commands("SELECT 1");
    server.create_idle_keys(&["session:own"]);
    workspace.url += "/1";
    assert_eq!(workspace.apply_suggested_purge("")["total"]["samples"], json!(["session:own"]));
}

#[test]
fn empty_result_names_other_database() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    server.run_commands("SELECT 13; SET shop:cart:1 value; SELECT 5; SET billing:1 value");
    for command in ["audit shop.json", "purge shop.json"] {
        workspace.run_redislint(command).assert_success().assert_stdout("database 13");
        let expected = json!([{"database": 13, "sample": "shop:cart:1"}]);
        assert_eq!(workspace.read_report(command)["other_databases"], expected);
    }
}

#[test]
fn orphans_respects_owns_file() {
    let server = Server::start_default();
    let workspace =
        create_shop(&server, "def save_order(number: int): client.set(f'shop:order:{number}', 1)");
    workspace
        .run_shell("redislint inventory shop --format globs | sed '/cart/!s/^/# /' > reviewed")
        .assert_success();
    server.create_idle_keys(&[
        "shop:cart:1",
        "shop:stock:1",
        "shop:stock:1:eu",
        "shop:order:template",
        "shop:old:1",
    ]);
    let report = workspace.run_purge(&format!("{APPLY_OPTIONS} --owns-file reviewed --orphans"));
    assert_eq!(server.list_keys(), ["shop:order:template", "shop:stock:1", "shop:stock:1:eu"]);
    assert_eq!(count_left_keys(&report), json!({"not-claimed": 3}));
}

const SCAN_SOURCE: &str = r#"
import redis
client = redis.Redis()
def export_stock():
    client.set("reports:last-run", "now", ex=86400)
    return [client.get(key) for key in client.scan_iter("shop:st[a-z]ck:*")]
"#;

#[test]
fn keep_protects_scan_pattern() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    workspace.write_file("reports/export.py", SCAN_SOURCE);
    workspace.generate_inventories(&["reports"]);
    assert_key_is_left(&server, &workspace, "--keep reports.json", "shop:stock:1", "kept");
}

/// Makes the workspace one git repository with `files`, and asserts that they protect the stock.
#[track_caller]
fn assert_outside_code_protects_stock(files: &[(&str, &str)]) {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    workspace.run_shell("git init -q && touch shop/__init__.py").assert_success();
    files.iter().for_each(|(path, source)| workspace.write_file(path, source));
    workspace.generate_inventories(&["shop"]);
    assert_key_is_left(&server, &workspace, "", "shop:stock:1", "used-outside");
}

#[test]
fn caller_outside_path_protects_family() {
    let worker =
        "from shop.store import get_stock\ndef reorder_item(item): return get_stock(item.sku)";
    assert_outside_code_protects_stock(&[("worker/reorder.py", worker)]);
}

#[test]
fn indirect_caller_outside_path_protects_family() {
    let service = "from shop.store import get_stock
class Catalog:
    def list_levels(self, items): return list(map(lambda item: get_stock(item.sku), items))
def build_page(items): return Catalog().list_levels(items)";
    let worker = "from shop.service import build_page\ndef warm_cache(items): build_page(items)";
    assert_outside_code_protects_stock(&[("shop/service.py", service), ("worker/warm.py", worker)]);
}

#[test]
fn importer_outside_path_protects_family() {
    let module = "import sys\nfrom shop.store import get_stock\nLEVEL = get_stock(sys.argv[1])";
    assert_outside_code_protects_stock(&[
        ("shop/level.py", module),
        ("worker/main.py", "import shop.level"),
    ]);
}

#[test]
fn scan_outside_path_protects_keys() {
    assert_outside_code_protects_stock(&[("reports/export.py", SCAN_SOURCE)]);
}

#[test]
fn nested_configuration_keeps_sibling_protection() {
    let worker = "import redis\ndef read_stock(sku): return redis.Redis().get(f'shop:stock:{sku}')";
    assert_outside_code_protects_stock(&[
        ("shop/redislint.toml", ""),
        ("worker/redislint.toml", ""),
        ("worker/stock.py", worker),
    ]);
}

#[test]
fn keep_protects_configured_library_namespace() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    workspace.write_file(
        "accounts/src/main/java/Sessions.java",
        r#"import org.springframework.session.data.redis.config.annotation.web.http.EnableRedisHttpSession;
        @EnableRedisHttpSession(redisNamespace = "shop:sso")
        public class Sessions {}"#,
    );
    workspace.write_file(
        "jobs/tasks.py",
        "import redis\nfrom dramatiq.brokers.redis import RedisBroker\n\
         broker = RedisBroker(client=redis.Redis(), namespace='shop:jobs')",
    );
    workspace.generate_inventories(&["accounts", "jobs"]);
    server.create_idle_keys(&["shop:cart:1", "shop:sso:sessions:abc", "shop:jobs:default.msgs"]);
    workspace
        .run_purge(&format!("{APPLY_OPTIONS} --orphans --keep accounts.json --keep jobs.json"));
    assert_eq!(server.list_keys(), ["shop:jobs:default.msgs", "shop:sso:sessions:abc"]);
}

#[test]
fn keep_protects_celery_and_dramatiq_keys() {
    const RESULT_KEY: &str = "d41d8cd98f00b204e9800998ecf8427e";
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    workspace.write_file(
        "jobs/tasks.py",
        "from celery import Celery\nfrom dramatiq.results.backends import RedisBackend\n\
         app = Celery(broker='redis://cache/0')\nbackend = RedisBackend()",
    );
    workspace.write_file(
        "mail/tasks.py",
        "from celery import Celery\napp = Celery(broker='redis://cache/0')\n\
         app.conf.broker_transport_options = {'global_keyprefix': 'shop:mail:'}",
    );
    workspace.generate_inventories(&["jobs", "mail"]);
    workspace.write_inventory(
        "shop",
        &["cel*", "d4*", "shop:*"].map(|glob| create_written_family(glob, "")),
    );
    let kept_keys =
        ["celery\x06\x163", RESULT_KEY, "shop:mail:unacked", "shop:mail:celery\x06\x166"];
    server.create_idle_keys(&[&kept_keys[..], &["cellar", "d4", "shop:cart:1"]].concat());
    let report = workspace.run_purge(&format!(
        "{APPLY_OPTIONS} --owns cel --owns d4 --keep jobs.json --keep mail.json"
    ));
    assert_eq!(count_left_keys(&report), json!({"kept": 4, "extra-segments": 1}));
    assert_eq!(report["total"]["samples"], json!(["cellar", "d4"]));
}

#[test]
fn redisson_companions_are_purged_and_kept_with_their_parent() {
    let server = Server::start_default();
    let workspace = Workspace::new(server.get_url());
    let source = r#"import org.redisson.api.RedissonClient;
        class Boards {
            void save(RedissonClient redisson, String id) {
                redisson.getSortedSet("shop:sorted:" + id).add("a");
                redisson.getTimeSeries("shop:series:" + id).add(1L, "a");
                redisson.getBoundedBlockingQueue("shop:queue:" + id).offer("a");
                redisson.getSetMultimapCache("shop:tags:" + id).put("a", "b");
            }
        }"#;
    workspace.write_file("shop/Boards.java", source);
    workspace.write_file("worker/Boards.java", source.replace("\" + id", "kept\""));
    workspace.generate_inventories(&["shop", "worker"]);
    for id in ["own", "kept"] {
        server.run_commands(
            &"RPUSH shop:sorted:@ a; SET redisson_sortedset_comparator:{shop:sorted:@} a;
              SET redisson_sortedset_comparator_instance:{shop:sorted:@} a;
              ZADD shop:series:@ 1 a; SET redisson__ts_seq:{shop:series:@} 1;
              RPUSH shop:queue:@ a; SET redisson_bqs:{shop:queue:@} 9;
              HSET shop:tags:@ a b; SADD {shop:tags:@}:x b; ZADD {shop:tags:@}:redisson_set_multimap_ttl 1 a"
                .replace('@', id),
        );
    }
    let report = workspace.run_purge(&format!("{APPLY_OPTIONS} --keep worker.json"));
    assert_eq!(
        (&report["total"]["keys"], count_left_keys(&report)),
        (&json!(10), json!({"kept": 10}))
    );
    assert!(server.list_keys().iter().all(|key| key.contains("kept")), "{:?}", server.list_keys());
}

#[track_caller]
fn assert_gap_refuses_purge(server: &Server, workspace: &Workspace, options: &str, location: &str) {
    server.create_idle_keys(&["shop:cart:1", "shop:stock:1"]);
    let dry_run = workspace.run_redislint(&format!("purge shop.json {options} --format json"));
    assert_eq!(dry_run.assert_failure(location).parse_json()["command"], Value::Null);
    let apply = format!("purge shop.json {APPLY_OPTIONS} {options}");
    workspace.run_redislint(&apply).assert_failure("--accept-incomplete").assert_stdout(location);
    assert_eq!(server.count_keys(), 2);
    workspace.run_redislint(&format!("{apply} --accept-incomplete")).assert_success();
    assert_eq!(server.count_keys(), 0);
}

const UNRESOLVED_SOURCE: &str = "import os, redis\ndef read_stock(sku):\n    return redis.Redis().get(os.environ['STOCK_PREFIX'] + sku)";

#[test]
fn keep_with_unresolved_key_is_refused() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    workspace.write_file("worker/stock.py", UNRESOLVED_SOURCE);
    workspace.generate_inventories(&["worker"]);
    assert_gap_refuses_purge(&server, &workspace, "--keep worker.json", "stock.py:3");
}

#[test]
fn unresolved_key_outside_path_is_refused() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    workspace.write_file("worker/stock.py", UNRESOLVED_SOURCE);
    workspace.run_shell("git init -q").assert_success();
    workspace.generate_inventories(&["shop"]);
    assert_gap_refuses_purge(&server, &workspace, "", "stock.py:3");
}

#[test]
fn keep_with_unsupported_language_is_refused() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    workspace.write_file("worker/runs.py", "import redis\nredis.Redis().get('worker:last-run')");
    workspace.write_file(
        "worker/Stock.scala",
        "import redis.clients.jedis.Jedis\n\
         object Stock { def readStock(jedis: Jedis, sku: String) = jedis.get(s\"shop:stock:$sku\") }",
    );
    workspace.generate_inventories(&["worker"]);
    assert_gap_refuses_purge(&server, &workspace, "--keep worker.json", "Stock.scala");
}

#[test]
fn own_gaps_and_scans_do_not_block_purge_through_sibling() {
    let server = Server::start_default();
    let source = "def clear_carts(): client.delete(*client.keys('shop:cart:*'))\ndef read_any(): client.get(os.environ['KEY'])";
    let workspace = create_shop(&server, source);
    workspace.write_file("worker/runs.py", "import redis\nredis.Redis().get('worker:last-run')");
    workspace.run_shell("git init -q").assert_success();
    workspace.generate_inventories(&["shop", "worker"]);
    server.create_idle_keys(&["shop:cart:1"]);
    assert_eq!(workspace.apply_suggested_purge("--keep worker.json")["total"]["keys"], 1);
}

#[test]
fn unknown_profile_and_setting_are_errors() {
    let workspace = Workspace::new(String::new());
    workspace.write_file("src/main/resources/application.yml", "stock-prefix: \"dev:stock:\"");
    workspace
        .write_file("src/main/resources/application-prod.yml", "stock-prefix: \"shop:stock:\"");
    workspace.write_file(
        "src/main/java/Stock.java",
        r#"import org.springframework.beans.factory.annotation.Value;
        import redis.clients.jedis.Jedis;
        class Stock {
            @Value("${stock-prefix}") String prefix;
            String getStock(Jedis jedis, String sku) { return jedis.get(prefix + sku); }
        }"#,
    );
    let run =
        workspace.run_shell("redislint inventory --profile prod --define stock-prefix=eu:stock:");
    run.assert_success().assert_stdout("eu:stock:<sku>");
    workspace.run_shell("redislint inventory --profile production").assert_failure("`prod`");
    workspace
        .run_shell("redislint inventory --define stock-prefx=eu:stock:")
        .assert_failure("`stock-prefix`");
}

#[test]
fn family_read_only_by_exists_is_not_idle() {
    let server = Server::start_default();
    let source = "def revoke_token(token): client.set(f'shop:revoked:{token}', 'yes')\n\
                  def is_revoked(token): return client.exists(f'shop:revoked:{token}')";
    let workspace = create_shop(&server, source);
    assert_key_is_left(&server, &workspace, "", "shop:revoked:t1", "idle-unknown");
    let report = workspace.run_purge("--owns shop: --no-backup --apply");
    assert_eq!(count_left_keys(&report), json!({"idle-unknown": 1}));
}

#[test]
fn stream_with_blocked_consumer_is_not_idle() {
    let server = Server::start_default();
    let workspace =
        create_shop(&server, "def publish_event(body): client.xadd('shop:events', body)");
    server.run_commands("XGROUP CREATE shop:events billing $ MKSTREAM");
    server.create_idle_keys(&["shop:cart:1"]);
    assert_eq!(workspace.run_purge("")["total"]["keys"], 2);

    let mut consumer =
        redis::Client::open(server.get_direct_url()).unwrap().get_connection().unwrap();
    let arguments = ["GROUP", "billing", "one", "BLOCK", "0", "STREAMS", "shop:events", ">"];
    consumer
        .send_packed_command(&redis::cmd("XREADGROUP").arg(&arguments).get_packed_command())
        .unwrap();
    wait_until("the stream is idle", || {
        server.read_info_field("blocked_clients") == "1"
            && server.query_value::<u64>("OBJECT IDLETIME shop:events") >= 2
    });
    let report = workspace.apply_suggested_purge("--min-idle 1s");
    assert_eq!(
        (server.list_keys(), count_left_keys(&report)),
        (vec!["shop:events".into()], json!({"idle-unknown": 1}))
    );
}

#[test]
fn key_read_on_replica_is_not_idle() {
    let server = Server::start_default();
    let replica = server.start_replica("");
    let chained_replica = replica.start_replica("");
    let workspace = create_shop(&server, "");
    server.create_idle_keys(&["shop:cart:1", "shop:stock:1", "shop:stock:2"]);
    server.wait_for_replica(&chained_replica);
    replica.run_commands("GET shop:stock:1");
    chained_replica.run_commands("GET shop:stock:2");
    for options in ["", "--no-backup"] {
        assert_eq!(
            count_left_keys(&workspace.apply_suggested_purge(options)),
            json!({"in-use": 2})
        );
        assert_eq!(server.list_keys(), ["shop:stock:1", "shop:stock:2"]);
    }
}

#[test]
fn promoted_replica_has_no_idle_times() {
    let old_primary = Server::start_default();
    let server = old_primary.start_replica("");
    let workspace = create_shop(&server, "");
    old_primary.create_idle_keys(&["shop:stock:1"]);
    old_primary.run_commands("GET shop:stock:1");
    old_primary.wait_for_replica(&server);
    server.run_commands("REPLICAOF NO ONE");
    assert_eq!(count_left_keys(&workspace.apply_suggested_purge("")), json!({"idle-unknown": 1}));

    // A replica's connection is younger than the promotion, so its age is a lower bound.
    let replica = server.start_replica("");
    wait_until("the replica has been connected for a second", || {
        replica.query_value::<u64>("OBJECT IDLETIME shop:stock:1") >= 2
    });
    assert_eq!(workspace.apply_suggested_purge("--min-idle 1s")["total"]["keys"], 1);
}

#[test]
fn big_key_is_purged_from_full_server() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "def append_entry(body): client.rpush('shop:log', body)");
    server.run_lua_loop(60000, "redis.call('RPUSH', 'shop:log', string.rep('x', 100))");
    server.run_commands("CONFIG SET maxmemory 3mb");
    assert_eq!(workspace.run_purge(APPLY_OPTIONS)["total"]["keys"], 1);
    server.run_commands("CONFIG SET maxmemory 0");
    workspace.read_report("restore backup");
    assert_eq!(server.query_value::<u32>("LLEN shop:log"), 60000);
}

#[test]
fn slow_purge_survives_idle_connection_timeout() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    // The scan has several pages, and waits over three seconds between two of them.
    fill_prefix(&server, "shop:cart:", 16000, 5);
    server.run_commands("CONFIG SET timeout 2");
    let report = workspace.run_purge("--owns shop: --min-idle 0 --no-backup --apply --rate 1400");
    assert_eq!(report["total"]["keys"], 16000);
}

#[test]
fn unresponsive_server_times_out() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    fill_prefix(&server, "shop:cart:", 5000, 5);
    let arguments = format!("purge shop.json {APPLY_OPTIONS} --timeout 2s");
    let run = workspace.run_with_race(&server, &arguments, (&["EVALSHA", "shop:"], 0), |_| {
        workspace.send_signal("STOP", &server.process);
    });
    run.assert_failure("did not respond within 2s").assert_stdout("--timeout 2s");
    workspace
        .run_redislint("audit shop.json --timeout 1")
        .assert_failure("did not respond within 1s");
    workspace.run_redislint("audit shop.json --timeout 0").assert_failure("positive duration");
}

#[test]
fn restore_evicts_nothing() {
    let server = Server::start_with("maxmemory 14mb\nmaxmemory-policy allkeys-lru");
    let workspace = create_shop(&server, "");
    fill_prefix(&server, "shop:cart:", 8000, 1000);
    workspace.run_purge(APPLY_OPTIONS);
    fill_prefix(&server, "billing:", 8000, 1000);
    workspace.run_redislint("restore backup").assert_failure("maxmemory");
    assert_eq!(server.read_info_field("evicted_keys"), "0");
    server.run_commands("CONFIG SET maxmemory 64mb");
    workspace.read_report("restore backup");
    assert_eq!(server.count_keys(), 16000);

    // Keys that exist need no memory.
    let used_memory: u64 = server.read_info_field("used_memory").parse().unwrap();
    server.run_commands(&format!("CONFIG SET maxmemory {}", used_memory + 900_000));
    assert_eq!(workspace.read_report("restore backup")["existing"]["keys"], 8000);
}

#[test]
fn restore_to_other_database_is_refused() {
    let server = Server::start_default();
    let mut workspace = create_shop(&server, "");
    server.run_commands("SELECT 3; SET shop:cart:1 value; SELECT 0");
    workspace.url += "/3";
    workspace.run_purge(APPLY_OPTIONS);
    workspace.url = server.get_url();
    workspace.run_redislint("restore backup").assert_failure("taken from database 3");
    assert_eq!(server.count_keys(), 0);
    workspace.read_report("restore backup --allow-other-database");
    assert_eq!(server.list_keys(), ["shop:cart:1"]);
}

#[test]
fn truncated_backup_restores_and_fails() {
    let server = Server::start_default();
    let workspace = create_shop(&server, "");
    fill_prefix(&server, "shop:cart:", 1000, 5);
    workspace.run_purge(APPLY_OPTIONS);
    let backup = workspace.read_file("backup");
    workspace.write_file("truncated", &backup[..backup.len() / 2]);
    workspace.run_redislint("restore truncated").assert_failure("no end record");
    assert!((490..510).contains(&server.count_keys()));
}
