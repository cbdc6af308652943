//! Which code each fix produces, and which code gets no fix.
//!
//! `scripts/conformance_fixes.py` compiles and runs the programs whose diffs are recorded here.

use std::path::Path;

use crate::support::{TestProject, get_string, iter_array};

const PYTHON_HEADER: &str = "import redis, redis.asyncio
r = redis.Redis()
other = redis.Redis(port=1)
lazy = redis.asyncio.Redis()
def add_tag(tag): r.sadd('shop:tags', tag)
";

const JAVA_HEADER: &str = "import java.util.*;
import org.redisson.api.*;
import org.springframework.data.redis.core.*;
import org.springframework.data.redis.core.types.*;
import redis.clients.jedis.*;
class Shop {
    Jedis jedis; JedisPooled pooled; StringRedisTemplate redis; RedissonClient redisson;
    void addTag(String tag) { jedis.sadd(\"shop:tags\", tag); }
";

/// Asserts that `text` has a finding of `rule`, and that none of those has a fix.
#[track_caller]
fn assert_no_fix(path: &str, text: &str, rule: &str) {
    let project = TestProject::new();
    let arguments = ["check", "--format", "json"];
    let report = project.write_file(path, text).run_redislint(&arguments).parse_json();
    let findings = iter_array(&report["findings"]).filter(|finding| finding["rule"] == rule);
    let fixes: Vec<_> = findings.map(|finding| &finding["fix"]).collect();
    assert!(!fixes.is_empty() && fixes.iter().all(|fix| fix.is_null()), "{text}\n{fixes:?}");
}

#[track_caller]
fn assert_fixed(path: &str, text: &str, expected: &str) {
    let project = TestProject::new();
    let output =
        project.write_file(path, text).run_redislint(&["check", "--fix", "--unsafe-fixes"]);
    assert_eq!(project.read_file(path), expected, "{output:?}");
}

#[track_caller]
fn assert_python_fixed(body: &str, expected: &str) {
    assert_fixed("a.py", &format!("{PYTHON_HEADER}{body}"), &format!("{PYTHON_HEADER}{expected}"));
}

#[test]
fn programs_on_real_clients_get_the_recorded_fixes() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/fixes");
    for entry in directory.read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let project = TestProject::new();
        project.copy_fixture(&format!("fixes/{name}"));
        let diff = project.run_redislint(&["check", "--diff", "--unsafe-fixes"]);
        insta::assert_snapshot!(name, diff.stdout);
    }
}

#[test]
fn call_of_a_wrapper_or_of_an_uncertain_client_has_no_fix() {
    for (rule, body) in [
        ("blocking-delete", "def drop(key): r.delete(key)\ndrop('shop:tags')"),
        ("blocking-delete", "del r['shop:tags']"),
        ("blocking-delete", "r.execute_command('DEL', 'shop:tags')"),
        ("blocking-delete", "drop = r.delete\ndrop('shop:tags')"),
        (
            "blocking-delete",
            "class Memory:\n def delete(self, key): pass\ndef drop(store): store.delete('shop:tags')\ndrop(r)\ndrop(Memory())",
        ),
        (
            "blocking-delete",
            "def drop(store):\n store.hgetall('shop:a')\n store.delete('shop:tags')",
        ),
        (
            "blocking-delete",
            "class Client(redis.Redis):\n def unlink(self): self.delete('shop:tags')",
        ),
        ("keys-command", "def find(pattern): return r.keys(pattern)\nfind('shop:*')"),
        ("keys-command", "def find(c): return c.keys('shop:*')\nfind(r)\nfind(lazy)"),
        ("keys-command", "def find(c: redis.Redis): c.keys('shop:*')\nfind(r)\nfind(r.pipeline())"),
        ("keys-command", "found = redis.RedisCluster().keys('shop:*')"),
        ("keys-command", "def find(): return lazy.keys('shop:*')"),
        ("keys-command", "def find(list): return r.keys('shop:*')"),
        ("keys-command", "found = r.keys('shop:*')\nprint(found"),
        ("unawaited-command", "def save(): lazy.set('shop:a', 1, ex=9)"),
        ("unawaited-command", "async def save():\n def inner(): lazy.set('shop:a', 1, ex=9)"),
        ("unawaited-command", "async def find(): lazy.scan_iter('shop:*')"),
        (
            "unawaited-command",
            "def load(flag):\n if flag: return lazy.get('shop:a')\nasync def run(): load(input())",
        ),
    ] {
        assert_no_fix("a.py", &format!("{PYTHON_HEADER}{body}\n"), rule);
    }
}

#[test]
fn client_that_every_caller_passes_is_fixed() {
    let template = "class Tags:\n def __init__(self, store): self.store = store\n \
                    def drop(self): self.store.METHOD('shop:tags')\nTags(r).drop()\n\
                    def drop(store): store.METHOD('shop:tags')\ndrop(r)\ndrop(other)\n";
    assert_python_fixed(
        &template.replace("METHOD", "delete"),
        &template.replace("METHOD", "unlink"),
    );
}

#[test]
fn write_and_expire_are_merged_only_if_nothing_else_changes() {
    for body in [
        "r.set('shop:a', 1)\n ttl = 60\n r.expire('shop:a', ttl)",
        "r.set('shop:a', 1)\n other.expire('shop:a', 60)",
        "r.set('shop:a', 1)\n return r.expire('shop:a', 60)",
        "r.set('shop:a', 1)\n r.expire('shop:a', 60, nx=True)",
        "r.set('shop:a', 1)\n r.expireat('shop:a', 2000000000)",
        "r.set('shop:a', 1)\n r.expire('shop:a',  # a minute\n 60)",
        "r.set('shop:a', 1)\n r.expire('shop:a', 60)  # redislint: ignore[wrong-ttl] seconds",
        "r.set('shop:a', 1)\n if ttl > 0: r.expire('shop:a', ttl)",
        "flag and r.set('shop:a', 1)\n r.expire('shop:a', 60)",
        "if flag: r.set('shop:a', 1)\n r.expire('shop:a', 60)",
        "is_new = r.set('shop:a', 1)\n r.expire('shop:a', 60 if is_new else 9)",
        "is_new = r.setnx('shop:a', 1)\n r.expire('shop:a', 60)\n return is_new",
        "if r.setnx('shop:a', 1): r.expire('shop:a', 60)\n else: print()",
        "r.incr('shop:a')\n r.expire('shop:a', 60)",
    ] {
        let text = format!("{PYTHON_HEADER}def save(flag, ttl):\n {body}\nsave(input(), 60)\n");
        assert_no_fix("a.py", &text, "non-atomic-ttl");
    }
    assert_python_fixed(
        "r.set(name='shop:a', value=(1, 2)); r.expire('shop:a', 9); print()\n",
        "r.set('shop:a', (1, 2), ex=9); print()\n",
    );
}

#[test]
fn java_call_whose_types_would_differ_has_no_fix() {
    for (rule, body) in [
        ("blocking-delete", r#"redis.delete("shop:tags", spec -> spec.ifEquals().value("v"));"#),
        ("blocking-delete", r#"redisson.getSetCache("shop:tags").delete();"#),
        ("blocking-delete", r#"redisson.getLocalCachedMap("shop:tags", null).delete();"#),
        ("keys-command", r#"Set<String> keys = pooled.keys("shop:*");"#),
        ("keys-command", r#"for (byte[] key : pooled.keys("shop:*".getBytes())) {}"#),
        ("keys-command", r#"for (String key : jedis.keys("shop:*")) {}"#),
        ("keys-command", r#"for (String key : redis.keys("shop:*")) {}"#),
        ("non-atomic-ttl", r#"long n = jedis.setnx("shop:a", "v"); jedis.expire("shop:a", 9);"#),
        (
            "non-atomic-ttl",
            r#"if (jedis.setnx("shop:a", "v") == 1) { jedis.expire("shop:a", 9); go(); }"#,
        ),
        (
            "non-atomic-ttl",
            r#"SetParams own; jedis.set("shop:a", "v"); jedis.expire("shop:a", 9);"#,
        ),
        (
            "non-atomic-ttl",
            r#"redis.opsForValue().set("shop:a", "v"); redis.expire("shop:a", Expiration.seconds(9), null);"#,
        ),
        (
            "non-atomic-ttl",
            r#"var b = redisson.getBucket("shop:a"); b.set("v"); b.expire(java.time.Instant.now());"#,
        ),
    ] {
        assert_no_fix("Shop.java", &format!("{JAVA_HEADER}void run() {{ {body} }} }}"), rule);
    }
}

#[test]
fn kotlin_call_whose_result_or_receiver_matters_has_no_fix() {
    for body in [
        "val count = run {\n jedis.set(\"shop:a\", \"v\")\n jedis.expire(\"shop:a\", 9)\n }",
        "with(jedis) {\n set(\"shop:a\", \"v\")\n expire(\"shop:a\", 9)\n println()\n }",
    ] {
        let text =
            format!("import redis.clients.jedis.Jedis\nfun save(jedis: Jedis) {{\n {body}\n}}\n");
        assert_no_fix("Shop.kt", &text, "non-atomic-ttl");
    }
}

#[test]
fn go_call_that_would_not_compile_has_no_fix() {
    let header = r#"package shop
import (
    "context"
    "github.com/redis/go-redis/v9"
    "github.com/zeromicro/go-zero/core/stores/kv"
    zero "github.com/zeromicro/go-zero/core/stores/redis"
)
type Deleter interface { Del(ctx context.Context, keys ...string) *redis.IntCmd }
func run(ctx context.Context, client *redis.Client, other *zero.Redis, store kv.Store, tag string) {
    client.SAdd(ctx, "shop:tags", tag)
"#;
    for (rule, body) in [
        ("blocking-delete", r#"var deleter Deleter = client; deleter.Del(ctx, "shop:tags")"#),
        ("blocking-delete", r#"count, _ := other.Del("shop:tags"); println(count)"#),
        ("blocking-delete", r#"store.Del("shop:tags")"#),
        (
            "non-atomic-ttl",
            r#"ok, _ := other.Setnx("shop:a", "v"); if ok { other.Expire("shop:a", 9) }"#,
        ),
        (
            "non-atomic-ttl",
            r#"other.Set("shop:a", "v"); err := other.Expire("shop:a", 9); println(err)"#,
        ),
        ("non-atomic-ttl", r#"other.Set("shop:a", "v"); defer other.Expire("shop:a", 9)"#),
    ] {
        assert_no_fix("shop.go", &format!("{header}{body}\n}}\n"), rule);
    }
}

#[test]
fn typescript_call_whose_meaning_would_change_has_no_fix() {
    let header = r#"import { Redis } from "ioredis";
import { createClient } from "redis";
const client = new Redis(), other = createClient();
interface Deleter { del(key: string): Promise<number> }
export async function run(tag: string) {
await client.sadd("shop:tags", tag);
"#;
    for (rule, body) in [
        ("blocking-delete", r#"const deleter: Deleter = client; await deleter.del("shop:tags");"#),
        ("keys-command", r#"client.keys("shop:*", (error, keys) => console.log(keys));"#),
        ("non-atomic-ttl", r#"other.set("shop:a", "v"); other.expire("shop:a", 9);"#),
        ("non-atomic-ttl", r#"client.set("shop:a", "v"); await client.expire("shop:a", 9);"#),
        (
            "non-atomic-ttl",
            r#"const reply = await client.setnx("shop:a", "v"); await client.expire("shop:a", 9); return reply;"#,
        ),
        (
            "non-atomic-ttl",
            "await client.set('shop:a', 'v')\nawait client.expire('shop:a', 9)\n;[1].map(String)",
        ),
    ] {
        assert_no_fix("shop.ts", &format!("{header}{body}\n}}\n"), rule);
    }
}

#[test]
fn client_version_without_the_replacement_has_no_fix() {
    let project = TestProject::new();
    project.write_file(
        "Shop.java",
        format!("{JAVA_HEADER}void run() {{ jedis.del(\"shop:tags\"); }} }}"),
    );
    for (version, expected_status) in [("2.9.0", 0), ("3.1.0", 1)] {
        project
            .write_file("build.gradle", format!("implementation 'redis.clients:jedis:{version}'"));
        assert_eq!(
            project.run_redislint(&["check", "--diff"]).status,
            expected_status,
            "{version}"
        );
    }

    let project = TestProject::new();
    let body = "await client.set('shop:a', 'v');\nawait client.expire('shop:a', 9);";
    project.write_file(
        "a.js",
        format!("import {{ createClient }} from 'redis';\nconst client = createClient();\n{body}"),
    );
    for (dependency, expected_status) in
        [(r#""redis": "^3.1.2""#, 0), (r#""handy-redis": "*""#, 0), (r#""redis": "~5.0""#, 1)]
    {
        project.write_file("package.json", format!(r#"{{"dependencies": {{{dependency}}}}}"#));
        let output = project.run_redislint(&["check", "--diff", "--unsafe-fixes"]);
        assert_eq!(output.status, expected_status, "{dependency}");
    }
}

#[test]
fn unused_suppression_is_removed_and_other_comments_remain() {
    for (text, expected) in [
        ("x = 1  # redislint: ignore[select-db] see #12\n", "x = 1\n"),
        ("if x:\n\t# redislint: ignore[select-db, lost-ttl]\n\tpass\n", "if x:\n\tpass\n"),
        ("# redislint: ignore-file[select-db] old\nx = 1\n", "x = 1\n"),
        ("x = 1  # noqa # redislint: ignore[select-db] old", "x = 1  # noqa"),
        ("x = 1  # redislint: ignore[select-db] old # noqa: E501\n", "x = 1  # noqa: E501\n"),
        (
            "r.flushall()  # redislint: ignore[select-db, dangerous-command,lost-ttl] reset\n",
            "r.flushall()  # redislint: ignore[dangerous-command] reset\n",
        ),
        // `long-key` did not run, and a misspelled name needs a correction.
        (
            "x = 1  # redislint: ignore[long-key, select-db, no-ttl]\n",
            "x = 1  # redislint: ignore[long-key, no-ttl]\n",
        ),
    ] {
        assert_python_fixed(text, expected);
    }
    for (body, expected) in [
        ("int x; // redislint: ignore[select-db] https://a.b // NOSONAR\n", "int x; // NOSONAR\n"),
        ("int /* redislint: ignore[select-db] */ x;\n", "int x;\n"),
        ("  /** redislint: ignore[select-db] */\n  int x;\n", "  int x;\n"),
    ] {
        assert_fixed(
            "A.java",
            &format!("class A {{\n{body}}}"),
            &format!("class A {{\n{expected}}}"),
        );
    }
    for body in [
        "int/* redislint: ignore[select-db] */x;",
        "/* redislint: ignore[select-db]\n more */ int x;",
    ] {
        assert_no_fix("A.java", &format!("class A {{ {body} }}"), "unused-suppression");
    }
}

#[test]
fn json_and_sarif_have_the_edits_in_characters() {
    let project = TestProject::new();
    project.write_file("a.py", format!("{PYTHON_HEADER}é = r.delete('shop:tags')\n"));
    let run_check = |format| {
        let arguments = ["check", "--select", "blocking-delete", "--format", format];
        project.run_redislint(&arguments).parse_json()
    };
    let title = "Send UNLINK instead of DEL";
    assert_eq!(
        run_check("json")["findings"][0]["fix"],
        serde_json::json!({"title": title, "applicability": "safe", "edits": [
            {"line": 6, "column": 7, "end_line": 6, "end_column": 13, "content": "unlink"},
        ]})
    );
    let fix = &run_check("sarif")["runs"][0]["results"][0]["fixes"][0];
    assert_eq!(get_string(&fix["description"]["text"]), title);
    assert_eq!(get_string(&fix["properties"]["applicability"]), "safe");
    assert_eq!(
        fix["artifactChanges"],
        serde_json::json!([{"artifactLocation": {"uri": "a.py"}, "replacements": [{
            "deletedRegion": {"startLine": 6, "startColumn": 7, "endLine": 6, "endColumn": 13},
            "insertedContent": {"text": "unlink"},
        }]}])
    );
}
