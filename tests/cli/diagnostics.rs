//! How findings are grouped and counted, and which remedy each one suggests.

use serde_json::json;

use crate::support::{TestProject, format_python_module, get_string, iter_array};

const DJANGO_SETTINGS: &str =
    "CACHES = {'default': {'BACKEND': 'django_redis.cache.RedisCache'}}\n";

/// Three writes to one family, one write to another, and one KEYS.
fn create_project() -> TestProject {
    let project = TestProject::new();
    let body = "r.set('shop:a:' + id, 1)\nr.keys()\nr.set('shop:b', 1)\nr.set('shop:a:' + id, 2)\nr.incr('shop:a:' + id)";
    project.write_file("app.py", format_python_module(body));
    project
}

fn list_titles(text: &str) -> Vec<&str> {
    text.lines().filter(|line| line.starts_with("error[")).collect()
}

/// The help of each finding of `rule`, in source order.
fn list_help_messages(path: &str, source: &str, rule: &str) -> Vec<String> {
    let project = TestProject::new();
    project.write_file(path, source);
    let report =
        project.run_redislint(&["check", "--select", rule, "--format", "json"]).parse_json();
    iter_array(&report["findings"]).map(|finding| get_string(&finding["help"]).to_owned()).collect()
}

fn assert_contain_fragments(messages: &[String], fragments: &[&str]) {
    assert_eq!(messages.len(), fragments.len(), "{messages:#?}");
    for (message, fragment) in messages.iter().zip(fragments) {
        assert!(message.contains(fragment), "expected `{fragment}` in: {message}");
    }
}

#[test]
fn text_has_one_diagnostic_for_a_family_and_lists_every_location() {
    let project = create_project();
    let output = project.run_redislint(&["check"]);
    assert_eq!(list_titles(&output.stdout).len(), 3, "{output:?}");
    let note =
        "= note: 2 more:\n          app.py:8:7\n          app.py:9:7: INCR writes `shop:a:<id>`";
    assert!(output.stdout.contains(note), "{}", output.stdout);
    assert!(output.stderr.contains("Found 5 errors."), "{output:?}");
    assert_eq!(project.list_findings(&[]).len(), 5);
}

#[test]
fn a_setting_that_causes_several_findings_is_named_first() {
    let project = create_project();
    let views = "from django.core.cache import cache\n\ncache.get('menu')\ncache.get('banner')\n";
    project.write_file("settings.py", DJANGO_SETTINGS).write_file("views.py", views);
    let text = project.run_redislint(&["check"]).stdout;
    let titles = list_titles(&text);
    let expected =
        "error[unprefixed-key]: `KEY_PREFIX` is not set in `CACHES`, which causes 2 findings";
    assert!(titles[0].starts_with(expected) && titles.len() == 4, "{text}");
    assert!(text.contains("views.py:4:7: `:1:banner`"), "{text}");
}

#[test]
fn statistics_count_findings_by_rule() {
    let project = create_project();
    let output = project.run_redislint(&["check", "--statistics"]);
    assert_eq!(output.stdout, "4  error    missing-ttl\n1  error    keys-command\n");
    assert_eq!(output.status, project.run_redislint(&["check"]).status);
    let arguments = ["check", "--statistics", "--select", "keys-command", "--format", "json"];
    assert_eq!(
        project.run_redislint(&arguments).parse_json(),
        json!({"schema": 1, "statistics": [{"rule": "keys-command", "severity": "error", "count": 1}]})
    );
    let refusal = project.run_redislint(&["check", "--statistics", "--format", "sarif"]);
    assert!(refusal.expect_error().contains("--statistics needs --format text, concise or json"));
}

#[test]
fn ttl_advice_keeps_the_meaning_of_the_write() {
    let body = "r.setnx('a:claim', 1)\nr.lock('a:lock')\nr.setbit('a:bits', 1, 1)\nr.rpush('a:jobs', id)\n\
                r.xadd('a:events', {})\nr.zadd('a:due', {id: 1})\nr.zpopmin('a:due')";
    let messages = list_help_messages("app.py", &format_python_module(body), "missing-ttl");
    let fragments = [
        "`set(key, value, nx=True, ex=ttl_seconds)`",
        "`lock(name, timeout=ttl_seconds)`",
        "`expire(key, ttl_seconds)`",
        "if this is a work queue, a TTL would delete pending items",
        "trim the stream",
        "if this is a work queue",
    ];
    assert_contain_fragments(&messages, &fragments);
}

#[test]
fn ttl_advice_uses_a_method_of_the_receiver() {
    let source = r#"
        import org.redisson.api.RedissonClient;
        import org.springframework.data.redis.connection.RedisConnection;
        import org.springframework.data.redis.core.StringRedisTemplate;

        class Writes {
            void write(StringRedisTemplate redis, RedisConnection connection, RedissonClient redisson) {
                redis.opsForValue().set("a:value", "1");
                redis.boundValueOps("a:bound").set("1");
                redis.boundSetOps("a:members").add("1");
                connection.set("a:raw".getBytes(), "1".getBytes());
                redisson.getBucket("a:bucket").set("1");
                redisson.getAtomicLong("a:counter").set(1);
            }
        }"#;
    let fragments = [
        "`set(key, value, ttl)`",
        "`set(value, ttl)`",
        "`expire(ttl)`",
        "`setEx(key, ttlSeconds, value)`",
        "`set(value, ttl)`",
        "`expire(ttl)`",
    ];
    assert_contain_fragments(&list_help_messages("Writes.java", source, "missing-ttl"), &fragments);
}
