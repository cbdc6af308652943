//! No secret reaches any output, and the findings are still reported.

use crate::support::{TestProject, format_python_module};

#[track_caller]
fn assert_no_secret(project: &TestProject, expected_prefix: &str) {
    let report = project.run_redislint(&["check"]).stdout;
    assert!(report.contains(expected_prefix), "{report}");
    let checks =
        ["text", "concise", "json", "sarif", "github", "gitlab"].map(|name| ("check", name));
    let inventories =
        ["table", "json", "csv", "markdown", "globs", "html"].map(|name| ("inventory", name));
    for (command, format) in checks.into_iter().chain(inventories) {
        let output = project.run_redislint(&[command, "--format", format]);
        assert!(output.status < 2 && !output.stdout.is_empty(), "{output:?}");
        assert!(!format!("{output:?}").contains("hunter2"), "{command} {format}: {output:?}");
    }
    project.list_findings(&["--update-baseline"]);
    assert!(!project.read_file("redislint-baseline.json").contains("hunter2"));
}

#[test]
fn snippets_contain_no_password() {
    let project = TestProject::new();
    let yaml = "app:\n  prefix: 'shop:'\n  password: hunter2\n  cart: 'cart:'\n";
    let carts = r#"
import org.springframework.beans.factory.annotation.Value;
class Carts {
    @Value("${app.prefix}") String prefix;
    @Value("${app.cart}") String cart;
    void saveCart(redis.clients.jedis.Jedis jedis, long id) { jedis.set(prefix + cart + id, "1"); }
}"#;
    let settings = r#"
PREFIX = "shop:"
REDIS_PASSWORD = "hunter2"
STOCK = PREFIX + "stock:"
CACHES = {"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": "redis://:hunter2@cache/1", "KEY_PREFIX": "shop"}}
"#;
    let stock = r#"
import redis, settings
from django.core.cache import cache
def save_stock(sku):
    redis.Redis(password="hunter2").set(settings.STOCK + sku, 1)
    cache.set(f"price:{sku}", 1, None)
"#;
    project
        .write_file("src/main/resources/application.yml", yaml)
        .write_file("src/main/java/Carts.java", carts)
        .write_file("settings.py", settings)
        .write_file("stock.py", stock);
    assert_no_secret(&project, "shop:cart:");
}

#[test]
fn secret_setting_in_a_key_is_a_placeholder() {
    let project = TestProject::new();
    let tokens = r#"
import org.springframework.beans.factory.annotation.Value;
class Tokens {
    @Value("${chat.app-secret}") String appSecret;
    void saveToken(redis.clients.jedis.Jedis jedis, String token) { jedis.set("chat:token:" + appSecret, token); }
}"#;
    project
        .write_file("src/main/resources/application.yml", "chat: {app-secret: hunter2}")
        .write_file("src/main/java/Tokens.java", tokens);
    assert_no_secret(&project, "chat:token:");
}

#[test]
fn masking_keeps_the_column_and_the_annotation() {
    let project = TestProject::new();
    project
        .write_file("a.py", format_python_module("redis.Redis(password=\n'hunter2é').flushall()"));
    let report = project.run_redislint(&["check"]).stdout;
    assert!(report.contains("a.py:6:17\n"), "{report}");
    assert!(report.contains("6 |     '***').flushall()\n  |            ^^^^^^^^ "), "{report}");
}
