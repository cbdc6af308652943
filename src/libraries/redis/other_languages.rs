//! Detects the use of a Redis client in a language that is not analyzed.
//!
//! The input is a file's bytes. The walk lists each such file in `skipped`, because its keys are
//! missing from the result. Only an import, a client constructor or a `redis-cli` command counts,
//! so that a user interface or a comment that mentions Redis does not.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::discovery::ImportSyntax::{Keyword, Shell};
use crate::discovery::find_other_language;

/// The name of a client library. The next character excludes words such as "redistribute".
const CLIENT: &str = "(?i:[rj]edis(?:son)?|lettuce|valkey|redix|carmine)";

static CLIENT_NAME: LazyLock<Regex> = LazyLock::new(|| compile_pattern(CLIENT));
static KEYWORD_IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    let keyword = r"import|from|using|use|require|#include|\(?:require";
    // In a notebook, a line of code starts a JSON string.
    let import =
        format!(r#"(?:^|"|\\n)\s*(?:{keyword}) +["'<\[]?[\w./:\\{{-]*{CLIENT}(?:[^a-z]|$)"#);
    let global =
        r"\bnew \\?(?:Redis(?:Cluster)?\b|Predis\\)|\bRedis(?:::\w|\.new\b)|\bRedix\.\w|\bredis::";
    compile_pattern(&format!("{import}|{global}"))
});
static SHELL_COMMAND: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"^[^#]*\b(?:redis|valkey)-cli\b"));
static HEALTH_CHECK: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(r"(?i)\b(?:ping|info|version|shutdown|which|command -v)\b"));

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

/// The reason to list the file at `path` as skipped, or `None` if it uses no Redis client.
pub fn describe_client_use(path: &str, bytes: &[u8]) -> Option<String> {
    let (language, syntax) = find_other_language(path)?;
    if !CLIENT_NAME.is_match(bytes) {
        return None;
    }
    let uses_client = |line: &[u8]| match syntax {
        _ if is_comment(line) => false,
        Keyword => KEYWORD_IMPORT.is_match(line),
        Shell => SHELL_COMMAND.is_match(line) && !HEALTH_CHECK.is_match(line),
    };
    let line_number = bytes.split(|&byte| byte == b'\n').position(uses_client)? + 1;
    Some(format!("not analyzed: line {line_number} uses Redis, and {language} is not supported"))
}

fn is_comment(line: &[u8]) -> bool {
    ["//", "/*", "* ", "# "].iter().any(|marker| line.trim_ascii().starts_with(marker.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn client_use_is_detected() {
        for (path, text) in [
            ("a.scala", "import redis.clients.jedis.Jedis"),
            ("a.kts", "import org.springframework.data.redis.core.RedisTemplate\r"),
            ("a.kts", "import com.acme.cache.RedisUtil"),
            ("a.php", "$client = new Redis();"),
            ("a.php", r"use Predis\Client;"),
            ("a.rb", "client = Redis.new"),
            ("a.cs", "using StackExchange.Redis;"),
            ("a.rs", "use redis::Commands;"),
            ("a.c", "#include <hiredis/hiredis.h>"),
            ("a.ipynb", r#"{"source":["import redis\n"]}"#),
            ("a.sh", "redis-cli -h cache del shop:1"),
        ] {
            assert!(describe_client_use(path, text.as_bytes()).is_some(), "{path}: {text}");
        }
    }

    #[test]
    fn mentions_and_tests_are_not_detected() {
        for (path, text) in [
            ("a.scala", "// import redis.clients.jedis.Jedis"),
            ("a_spec.rb", "client = Redis.new"),
            ("a.c", "You may redistribute it, and use redistributions"),
            ("a.sh", "until redis-cli ping; do sleep 1; done"),
        ] {
            assert_eq!(describe_client_use(path, text.as_bytes()), None, "{path}: {text}");
        }
    }
}
