//! Detects secrets by the names that they are bound to, and masks them in source excerpts.
//!
//! The input is a name, or an excerpt that need not be valid syntax. The settings model, the text
//! report and the inventory consume it. Masking is lexical and takes linear time; when in doubt it
//! masks, since an excerpt is only context.

mod names;
mod scanner;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub use names::is_secret_name;
pub use scanner::find_secret_ranges;

/// Replaces a secret of any length.
pub const SECRET_MASK: &str = "***";

/// The user information of a URL, or the credentials of an `Authorization` header.
static CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| {
    let url = r#"://(?:[^\s"'/:@]*:([^\s"']+)|([^\s"'/:@]+))@"#;
    Regex::new(&format!(r"(?-u:\b)(?:Bearer|Basic) ([A-Za-z0-9._~+/=-]{{6,}})|{url}")).unwrap()
});

/// Replaces each password, token and URL credential in `text`, an excerpt of the file at `path`,
/// with [`SECRET_MASK`]. Truncate an excerpt after masking it, never before.
pub fn mask_secrets<'t>(path: &str, text: &'t str) -> Cow<'t, str> {
    let ranges = find_secret_ranges(path, text);
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(mask_ranges(text, 0..text.len(), &ranges))
}

/// The `excerpt` range of `text`, with each of `secrets` masked. They are sorted and within it.
pub fn mask_ranges(text: &str, excerpt: Range<usize>, secrets: &[Range<usize>]) -> String {
    let (mut masked, mut offset) = (String::new(), excerpt.start);
    for secret in secrets {
        masked.extend([&text[offset..secret.start], SECRET_MASK]);
        offset = secret.end;
    }
    masked + &text[offset..excerpt.end]
}

/// The sorted, disjoint byte ranges of the credentials in URLs and `Authorization` headers.
pub fn find_credential_ranges(text: &str) -> Vec<Range<usize>> {
    // Most values have neither, and compiling the pattern costs more than a lookup.
    if !text.contains(['@', ' ']) {
        return Vec::new();
    }
    let find_range =
        |captures: regex::Captures| Some(captures.iter().skip(1).flatten().next()?.range());
    CREDENTIALS.captures_iter(text).filter_map(find_range).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn secrets_are_masked() {
        for (path, line) in [
            ("a.py", r#"REDIS_PASSWORD = "hunter2""#),
            ("a.py", r#"DB_PASSWORD_REPLICA: str = b'hunter2'"#),
            ("a.py", r#"redis.Redis(password="hunter2").set("shop:1", 1)"#),
            ("a.py", r#"redis.Redis("cache", 6379, 0, "hunter2")"#),
            ("a.py", r#"{"LOCATION": "redis://:hunter2@cache/1", "KEY_PREFIX": "shop"}"#),
            ("a.py", r#"{"PASSWORD": "hunter2", "KEY_PREFIX": "shop"}"#),
            ("a.py", r#"config["SECRET_KEY"] = "hunter2""#),
            ("a.py", r#"password = os.getenv("CACHE", "hunter2")"#),
            ("a.py", r#"connect(os.getenv("REDIS_PASSWORD", "hunter2"))"#),
            ("a.py", r#"client.config_set("requirepass", "hunter2")"#),
            ("a.py", r#"from_url("redis://cache?password=hunter2&db=1")"#),
            ("a.py", r#"BODY = '{"token": "hunter2"}'"#),
            ("a.py", r#"client.keys()  # don't use password: hunter2"#),
            ("a.py", "SECRET = (\n    'hunter2'\n)"),
            ("A.java", r#"new JedisPool(config, "cache", port, timeout, "hunter2");"#),
            ("A.java", r#"jedis.auth("hunter2"); jedis.get("shop:1");"#),
            ("A.java", r#"use(RedisPassword.of("hunter2"));"#),
            ("A.java", r#"@Value("${redis.password:hunter2}") String value;"#),
            ("A.java", r#"String body = "{\"secret\":\"hunter2\"}";"#),
            ("A.java", r#"header("X-Login", "Bearer hunter2");"#),
            ("A.java", "String apiKey =\n    \"hunter2\";"),
            ("a.go", "client := NewClient(&Options{Password: `hunter2`})"),
            ("a.ts", "const password = `hunter2`; redis.get(`shop:${id}`);"),
            ("application.yml", "  password: hunter2\r\n  prefix: shop"),
            ("application.yml", "chat: {app-secret: hunter2, prefix: shop}"),
            ("application.yml", "url: https://hunter2@git.example/repository"),
            ("a.properties", "redis.password:hunter2"),
            ("pom.xml", "<redis.password>hunter2</redis.password>"),
        ] {
            assert_eq!(mask_secrets(path, line), line.replace("hunter2", SECRET_MASK));
        }
    }

    #[test]
    fn keys_and_references_are_not_masked() {
        for (path, line) in [
            ("a.py", r#"token = client.get("current")"#),
            ("a.py", r#"client.set(f"reset:token:{token}", password, ex=60)"#),
            ("a.py", r#"Redis(password=password, host="cache")"#),
            ("a.py", r#"password = os.environ["REDIS_PASSWORD"]"#),
            ("a.py", r#"PASSWORD_RESET_KEY = "reset""#),
            ("a.py", "if not token:\n    client.delete('current')"),
            ("A.java", r#"String ACCESS_TOKEN = "access:%s";"#),
            ("A.java", r#"void saveToken(String token) { jedis.set("chat:token:id", token); }"#),
            ("a.ts", "const token = `session:token:${id}`;"),
            ("application.yml", "url: redis://cache:6379/1"),
        ] {
            assert_eq!(mask_secrets(path, line), line);
        }
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(512))]

        #[test]
        fn ranges_are_disjoint_and_within_a_line(
            path in "a\\.(py|java|yml)",
            text in r#"(password|token|://|\$\{|/\*|"""|[ é@=:,#<>(){}\[\]"'\\\n]){0,24}"#,
        ) {
            let ranges = find_secret_ranges(&path, &text);
            prop_assert!(ranges.is_sorted_by(|left, right| left.end < right.start));
            prop_assert!(ranges.into_iter().all(|range| !text[range].contains('\n')));
        }

        #[test]
        fn any_password_is_masked(password in "[a-zé0-9 @#/=,(){}!-]{1,12}") {
            let line = format!("Redis(password='{password}', db=1)");
            prop_assert_eq!(mask_secrets("a.py", &line), "Redis(password='***', db=1)");
        }
    }
}
