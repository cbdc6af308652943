//! What the inventory records from library configuration: databases, delegated globs and settings.

use serde_json::{Value, json};

use crate::support::{TestProject, get_string, iter_array};

const PROPERTIES: &str = "src/main/resources/application.properties";

fn build_inventory(files: &[(&str, &str)], options: &[&str]) -> Value {
    let project = TestProject::new();
    for (path, text) in files {
        project.write_file(path, text);
    }
    project.run_redislint(&[&["inventory", "--format", "json"], options].concat()).parse_json()
}

/// Returns an object with the value of `field` for each family's glob.
fn collect_field(inventory: &Value, field: &str) -> Value {
    let families = iter_array(&inventory["keys"]);
    let get_field = |family: &Value| family.get(field).cloned().unwrap_or(json!([]));
    families.map(|family| (get_string(&family["glob"]), get_field(family))).collect()
}

fn list_library_globs<'a>(inventory: &'a Value, library: &str) -> Vec<&'a str> {
    let entries: Vec<_> =
        iter_array(&inventory["delegated"]).filter(|entry| entry["library"] == library).collect();
    assert_eq!(entries.len(), 1, "expected one entry for {library}: {:#}", inventory["delegated"]);
    iter_array(&entries[0]["globs"]).map(get_string).collect()
}

#[test]
fn records_the_databases_of_python_clients() {
    let module = r#"
import os, redis
from django.core.cache import cache
from django_redis import get_redis_connection
pool = redis.ConnectionPool(db=4)
def write_keys(url, flag):
    redis.Redis().set("default", 1)
    redis.Redis(db=1).set("keyword", 1)
    redis.Redis("host", 6379, 2).pipeline().set("position", 1)
    redis.from_url(f"redis://{os.environ['HOST']}:6379/3", db=9).set("url", 1)
    redis.from_url(url, db=9).set("overridable", 1)
    redis.Redis(connection_pool=pool).set("pool", 1)
    redis.Redis(db=5 if flag else 6).set("either", 1)
    (redis.Redis(db=5) if flag else redis.Redis()).set("partly", 1)
    redis.Redis(db=os.environ["DATABASE"]).set("unset", 1)
    cache.set("cached", 1)
    get_redis_connection("default").set("raw", 1)
"#;
    let settings = r#"CACHES = {"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": "redis://host/7"}}"#;
    let inventory = build_inventory(&[("app.py", module), ("settings.py", settings)], &[]);
    let expected = json!({
        "default": [], "keyword": [1], "position": [2], "url": [3], "overridable": [], "pool": [4],
        "either": [5, 6], "partly": [], "unset": [], ":1:cached": [7], "raw": [7],
    });
    assert_eq!(collect_field(&inventory, "databases"), expected);
}

#[test]
fn records_the_databases_of_java_clients() {
    let class = r#"
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisURI;
import org.redisson.Redisson;
import org.redisson.config.Config;
import org.springframework.data.redis.core.StringRedisTemplate;
import redis.clients.jedis.*;
class Writer {
    StringRedisTemplate template;
    void writeKeys(String password) {
        template.opsForValue().set("spring", "1");
        new JedisPool(new JedisPoolConfig(), "host", 6379, 2000, password, 2).getResource().set("pool", "1");
        new JedisPool(new JedisPoolConfig(), "host", 6379, 2000).getResource().set("timeout", "1");
        new Jedis("redis://host:6379/3").set("url", "1");
        RedisClient.create(RedisURI.builder().withDatabase(4).build()).connect().sync().set("lettuce", "1");
    }
}
"#;
    let inventory = build_inventory(
        &[("src/main/java/Writer.java", class), (PROPERTIES, "spring.data.redis.database=1")],
        &[],
    );
    let expected = json!({"spring": [1], "pool": [2], "timeout": [], "url": [3], "lettuce": [4]});
    assert_eq!(collect_field(&inventory, "databases"), expected);
}

#[test]
fn follows_beans_and_select_to_the_database() {
    let class = r#"
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.context.annotation.Bean;
import redis.clients.jedis.Jedis;
class Writer {
    RedissonClient redisson;
    @Bean RedissonClient createClient() {
        Config config = new Config();
        config.useSingleServer().setAddress("redis://host:6379").setDatabase(5);
        return Redisson.create(config);
    }
    void writeKeys(Jedis jedis, boolean flag) {
        redisson.getBucket("bean").set("1");
        jedis.set("before", "1");
        jedis.select(6);
        jedis.set("selected", "1");
        if (flag) jedis.select(7);
        jedis.set("conditional", "1");
    }
}
"#;
    let inventory = build_inventory(&[("Writer.java", class)], &[]);
    let expected = json!({"bean": [5], "before": [], "selected": [6], "conditional": []});
    assert_eq!(collect_field(&inventory, "databases"), expected);
}

#[test]
fn lists_celery_once_with_its_prefixes_and_queues() {
    let application = r#"
from celery import Celery
app = Celery("shop", broker="redis://host/0")
app.conf.broker_transport_options = {"global_keyprefix": "shop:"}
app.conf.update(result_backend_transport_options={"global_keyprefix": "shop"}, task_routes={"a": {"queue": "mail"}})
CELERY_TASK_ROUTES = ([("b.*", {"queue": "export"})],)
"#;
    let tasks =
        "from celery import Celery\ndef start(task):\n    task.apply_async(queue='video')\n";
    let inventory = build_inventory(&[("app.py", application), ("tasks.py", tasks)], &[]);
    let globs = list_library_globs(&inventory, "Celery");
    for expected in [
        "shop:celery",
        "shop:mail",
        "shop:export",
        "shop:video\u{6}\u{16}*",
        "shop:unacked",
        "shop_celery-task-meta-*",
    ] {
        assert!(globs.contains(&expected), "{expected} is not in {globs:?}");
    }
    assert!(globs.iter().all(|glob| glob.starts_with("shop")), "{globs:?}");
    assert_eq!(inventory["unresolved"], json!([]));
}

#[test]
fn lists_celery_that_a_flask_extension_creates() {
    let tasks = "from flask_celeryext import FlaskCeleryExt\ncelery = FlaskCeleryExt().celery\n";
    let inventory = build_inventory(&[("tasks.py", tasks)], &[]);
    assert!(list_library_globs(&inventory, "Celery").contains(&"celery-task-meta-*"));
}

#[test]
fn omits_celery_on_another_broker() {
    let application =
        "from celery import Celery\napp = Celery(broker='amqp://host')  # not redis\n";
    assert_eq!(build_inventory(&[("app.py", application)], &[])["delegated"], json!([]));
}

#[test]
fn reports_a_namespace_that_has_no_value() {
    let module = "import os\nfrom dramatiq.brokers.redis import RedisBroker\nRedisBroker(namespace=os.environ['NAMESPACE'])\n";
    let inventory = build_inventory(&[("jobs.py", module)], &[]);
    assert_eq!(list_library_globs(&inventory, "Dramatiq"), [""; 0]);
    assert_eq!(inventory["unresolved"][0]["line"], 3);

    let inventory = build_inventory(&[("jobs.py", module)], &["--define", "NAMESPACE=shop:jobs"]);
    assert_eq!(list_library_globs(&inventory, "Dramatiq"), ["shop:jobs:*"]);
    assert_eq!(inventory["unresolved"], json!([]));
}

#[test]
fn takes_a_namespace_from_each_caller() {
    let module = r#"
from dramatiq.brokers.redis import RedisBroker
def create_broker(name):
    return RedisBroker(namespace="shop:" + name)
brokers = [create_broker("mail"), create_broker("video")]
"#;
    let inventory = build_inventory(&[("jobs.py", module)], &[]);
    assert_eq!(list_library_globs(&inventory, "Dramatiq"), ["shop:mail:*", "shop:video:*"]);
    assert_eq!(inventory["unresolved"], json!([]));
}

#[test]
fn keeps_the_default_namespace_of_another_service() {
    let configured = "import flask_session\nSESSION_KEY_PREFIX = 'shop:session:'\n";
    let files = [("shop/app.py", configured), ("blog/app.py", "import flask_session\n")];
    assert_eq!(
        list_library_globs(&build_inventory(&files[..1], &[]), "Flask-Session"),
        ["shop:session:*"]
    );
    assert!(
        list_library_globs(&build_inventory(&files, &[]), "Flask-Session").contains(&"session:*")
    );
}

#[test]
fn reads_the_namespace_of_spring_session() {
    let class = r#"
import org.springframework.session.data.redis.config.annotation.web.http.*;
@EnableRedisHttpSession(redisNamespace = "${site}:sso")
class Sessions {}
"#;
    let inventory =
        build_inventory(&[("src/main/java/Sessions.java", class), (PROPERTIES, "site=shop")], &[]);
    assert_eq!(list_library_globs(&inventory, "Spring Session"), ["shop:sso:*"]);

    let build =
        "dependencies { implementation 'org.springframework.session:spring-session-data-redis' }";
    let files = [
        ("build.gradle", build),
        (PROPERTIES, "spring.session.redis.namespace=shop:web"),
        ("src/main/java/Main.java", "class Main {}"),
    ];
    assert_eq!(list_library_globs(&build_inventory(&files, &[]), "Spring Session"), ["shop:web:*"]);
}

#[test]
fn lists_libraries_under_the_prefix_of_their_django_cache() {
    let settings = r#"
CACHES = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
    "shared": {"BACKEND": "django_redis.cache.RedisCache", "KEY_PREFIX": "shop"},
}
SESSION_ENGINE = "django.contrib.sessions.backends.cached_db"
SESSION_CACHE_ALIAS = RATELIMIT_USE_CACHE = "shared"
"#;
    let views = "from django.views.decorators.cache import cache_page\nfrom django_ratelimit.decorators import ratelimit\n";
    let inventory = build_inventory(&[("settings.py", settings), ("views.py", views)], &[]);
    assert_eq!(
        list_library_globs(&inventory, "Django sessions"),
        ["shop:1:django.contrib.sessions.cache*"]
    );
    assert_eq!(list_library_globs(&inventory, "django-ratelimit"), ["shop:1:rl:*"]);
    assert_eq!(iter_array(&inventory["delegated"]).count(), 2, "the page cache is not on Redis");
}

#[test]
fn records_empty_and_secret_settings() {
    let module = r#"
import os, redis
PREFIX = os.getenv("PREFIX", "")
def write_keys(id):
    redis.Redis().set(f"{PREFIX}joined:{id}", 1)
    redis.Redis().set(f"{PREFIX}:tested" if PREFIX else "tested", 1)
    redis.Redis().set("token:" + os.getenv("APP_SECRET", "hunter2"), 1)
    redis.Redis().set("plain", 1)
"#;
    let empty = json!([{"name": "PREFIX", "value": ""}]);
    let expected = json!({"joined:*": empty, "tested": empty, "token:*": [{"name": "APP_SECRET", "value": null}], "plain": []});
    assert_eq!(collect_field(&build_inventory(&[("app.py", module)], &[]), "settings"), expected);
}

fn create_configured_project() -> TestProject {
    let project = TestProject::new();
    let class = r#"
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.context.annotation.Profile;
@Profile("canary")
@ConfigurationProperties("mail")
class Stock {
    @Value("${stock-prefix}") String prefix;
    @Value("${page.size:20}") int pageSize;
    String senderName;
    String getStock(redis.clients.jedis.Jedis jedis, String sku) { return jedis.get(prefix + sku); }
}
"#;
    project.write_file("src/main/java/Stock.java", class);
    project.write_file("src/main/resources/application.yml", "stock-prefix: 'dev:'\nserver: {port: '${PORT:80}'}\n---\nspring.config.activate.on-profile: eu | us\n");
    project.write_file("src/main/resources/application-prod.yml", "stock-prefix: 'shop:'\n");
    project.write_file(
        "pom.xml",
        "<project><profiles><profile><id>release</id></profile></profiles></project>",
    );
    project.write_file(
        "jobs/settings/staging.py",
        "import os\nRETRY_COUNT = os.getenv('RETRIES')  # MISSPELT\n",
    );
    project
}

#[test]
fn accepts_every_profile_and_setting_that_the_project_names() {
    let mut arguments = vec!["inventory", "--profile", "prod,eu,canary,release,staging,default"];
    for define in [
        "STOCK_PREFIX=a",
        "SERVER_PORT=1",
        "PORT=1",
        "page.size=1",
        "mail.sender-name=a",
        "RETRIES=1",
        "RETRY_COUNT=1",
    ] {
        arguments.extend(["--define", define]);
    }
    let output = create_configured_project().run_redislint(&arguments);
    assert_eq!(output.status, 0, "{}", output.stderr);
}

#[test]
fn rejects_a_profile_or_setting_that_matches_nothing() {
    let project = create_configured_project();
    for (option, value, expected) in [
        ("--profile", "production", "unknown profile `production`; the nearest is `prod`"),
        (
            "--define",
            "stock-prefx=a",
            "unknown setting `stock-prefx`; the nearest is `stock-prefix`",
        ),
        ("--define", "MISSPELT=a", "unknown setting `MISSPELT`"),
        ("--define", "RETRIE=1", "unknown setting `RETRIE`; the nearest is `RETRIES`"),
    ] {
        let output = project.run_redislint(&["inventory", option, value]);
        assert!(output.expect_error().contains(expected), "{}", output.stderr);
    }
    project.write_file("redislint.toml", "profiles = ['prd']");
    assert!(project.run_redislint(&["check"]).expect_error().contains("the nearest is `prod`"));
}
