//! Tests whether a Node.js source file or manifest shows that its package may use Redis.
//!
//! The walk applies the test to every such file, so the first pattern is a set of literals, which is
//! fast to search for. A user interface that only mentions Redis does not pass.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::discovery::ClientTest;
use crate::frontend::node::is_node_file;
use crate::libraries::redis::Wrapper;

/// The packages in the tables whose names have neither `redis` nor `valkey`.
const OTHER_PACKAGES: &str = "bull|bee-queue|redlock|rate-limiter-flexible";
/// The most common of the methods that only Redis clients have.
const METHODS: &str =
    r"\.(?:hgetall|hGetAll|h[sS]et|set[eE]x|[sz][aA]dd|[lr][pP]ush|s[mM]embers)\(";

static LITERALS: LazyLock<Regex> = LazyLock::new(|| {
    compile_pattern(&format!("[rR]edis[^a-z]|redislint:|valkey|{OTHER_PACKAGES}|{METHODS}"))
});
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    // A no-break space is whitespace too.
    let blank = r"(?:\s|\xC2\xA0|/\*[^*]*\*+/)*";
    let import = format!(
        r#"\b(?:from|require|import){blank}\(?{blank}["'`]{}(?:/[\w./-]*)?["'`]"#,
        create_package_pattern()
    );
    compile_pattern(&format!("{import}|redislint:|{METHODS}"))
});
static DEPENDENCY: LazyLock<Regex> =
    LazyLock::new(|| compile_pattern(&format!(r#""{}"\s*:"#, create_package_pattern())));

fn create_package_pattern() -> String {
    // A scope has a name, unlike the alias `@/`.
    let (scope, client) = (r"@\w[\w.-]*/", r"(?:redis|valkey)(?:[.-][\w.-]*)?");
    format!(
        r"(?:(?:{scope})?(?:[\w.-]*{client}|{OTHER_PACKAGES}|bullmq)|@(?:node-)?{client}/[\w.-]+)"
    )
}

fn compile_pattern(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the pattern is valid")
}

/// A file that names the package of one of `wrappers` passes too.
pub fn create_client_test<'w>(wrappers: impl Iterator<Item = &'w Wrapper>) -> ClientTest {
    let packages = wrappers.filter_map(|wrapper| wrapper.method.split('.').next());
    let quoted: Vec<_> =
        packages.flat_map(|name| [format!("'{name}"), format!("\"{name}")]).collect();
    Box::new(move |path, bytes| {
        let pattern = || if is_node_file(path) { &IMPORT } else { &DEPENDENCY };
        LITERALS.is_match(bytes) && pattern().is_match(bytes)
            || quoted.iter().any(|name| memchr::memmem::find(bytes, name.as_bytes()).is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Platform;
    use crate::libraries::delegates::DELEGATES;
    use crate::libraries::redis::{get_packages, iter_clients};

    fn may_use_client(path: &str, text: &str) -> bool {
        create_client_test([].iter())(path, text.as_bytes())
    }

    #[test]
    fn each_package_in_the_tables_passes() {
        let clients = iter_clients().filter(|client| client.platform == Platform::Node);
        let delegates =
            DELEGATES.iter().filter(|delegate| delegate.platform == Some(Platform::Node));
        let delegated = delegates.flat_map(|delegate| &delegate.names).map(String::as_str);
        for name in clients.flat_map(get_packages).copied().chain(delegated) {
            let package = name;
            assert!(may_use_client("a.ts", &format!("import a from '{package}';")), "{package}");
            assert!(may_use_client("package.json", &format!(r#""{package}": "1""#)), "{package}");
        }
    }

    #[test]
    fn an_import_passes_with_any_whitespace_or_quotes() {
        for text in [
            "import Redis\u{a0}from\u{a0}'ioredis';",
            "await import(/* webpackIgnore: true */ 'ioredis');",
            "require(`redis`);",
        ] {
            assert!(may_use_client("a.ts", text), "{text}");
        }
    }

    #[test]
    fn mentions_do_not_pass() {
        for text in [
            "import { getRedisInfo } from '@/api/redis';",
            "import icon from './redis';",
            "import 'monaco-editor/languages/redis/redis.js';",
            "const labels = { \"redis\": 'Redis' }; redistribute(bullet);",
        ] {
            assert!(!may_use_client("a.ts", text), "{text}");
        }
    }
}
