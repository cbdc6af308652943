//! After any sequence of edits, a running server reports what a new process finds in saved files.

use std::collections::{BTreeMap, BTreeSet};

use super::editor::Editor;
use crate::support::{TestProject, get_string, iter_array};

const STEP_COUNT: usize = 40;

/// Files, each with its versions. They change how other files are named, lowered or resolved.
const VERSIONS: &[(&str, &[&str])] = &[
    ("app/__init__.py", &["", "from .keys import *\n"]),
    ("app/jobs/__init__.py", &[""]),
    (
        "app/keys.py",
        &["CART = 'cart:'\n", "CART = 'cart_'\n", "import os\nCART = os.getenv('P')\n"],
    ),
    (
        "app/jobs/carts.py",
        &[
            "from ..keys import CART\nfrom ..store import put\ndef save(id):\n    put(CART + id)\n",
            "import app\nfrom app import store\ndef save(id):\n    store.put(app.CART + id)\n",
        ],
    ),
    (
        "app/store.py",
        &[
            "import redis\ndef put(key):\n    redis.Redis().set(key, 1)\n",
            "import redis\ndef put(key):\n    redis.Redis().set(key, 1, ex=60)\n",
            "def put(key):\n    print(key)\n",
        ],
    ),
    (
        "lib/module-info.java",
        &["module lib { exports lib.keys; }", "module lib { exports lib.other; }"],
    ),
    (
        "lib/keys/Keys.java",
        &["package lib.keys; public class Keys { public static final String A = \"a_\"; }"],
    ),
    (
        "lib/other/Keys.java",
        &["package lib.other; public class Keys { public static final String A = \"b:\"; }"],
    ),
    (
        "shop/Stock.java",
        &["package shop; import module lib;\n\
           class Stock { void save(redis.clients.jedis.Jedis jedis, long id) { jedis.set(Keys.A + id, \"1\"); } }"],
    ),
    (
        "shop/Extensions.kt",
        &[
            "package shop\nfun String.scoped() = \"scope:$this\"\n",
            "package shop\nfun String.other() = \"other_$this\"\n",
        ],
    ),
    (
        "shop/Prices.kt",
        &[
            "package shop\nfun save(jedis: redis.clients.jedis.Jedis) { jedis.set(\"price\".scoped(), \"1\") }\n",
        ],
    ),
    ("svc/go.mod", &["module example.com/svc\n", "module example.com/other\n"]),
    (
        "svc/keys/keys.go",
        &["package keys\nconst A = \"go:\"\n", "package names\nconst A = \"go_\"\n"],
    ),
    (
        "svc/main.go",
        &[
            "package main\nimport (\n\"example.com/svc/keys\"\n\"github.com/redis/go-redis/v9\"\n)\n\
           func Save(client *redis.Client) { client.Set(ctx, keys.A, 1, 0) }\n",
        ],
    ),
    ("web/keys.ts", &["export const A = 'web:'\n", "export const A = 'web_'\n"]),
    ("web/other.ts", &["export const A = 'other:'\n"]),
    (
        "web/tsconfig.json",
        &[
            r#"{"compilerOptions": {"paths": {"@keys": ["./keys.ts"]}}}"#,
            r#"{"compilerOptions": {"paths": {"@keys": ["./other.ts"]}}}"#,
        ],
    ),
    (
        "web/store.ts",
        &[
            "import Redis from 'ioredis'\nimport { A } from '@keys'\nnew Redis().set(A, 1)\n",
            "export const unrelated = 1\n",
        ],
    ),
    (
        "redislint.toml",
        &["", "prefixes = ['cart:']\n", "exclude = ['lib/other/']\nkey-prefix = 'all:'\n"],
    ),
];

#[test]
fn edits_give_the_findings_of_a_cold_check() {
    let mut distinct_results = BTreeSet::new();
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (project, saved) = (TestProject::new(), TestProject::new());
        for (path, versions) in VERSIONS {
            project.write_file(path, versions[0]);
            saved.write_file(path, versions[0]);
        }
        let mut editor = Editor::start_server(&project);
        for step in 0..STEP_COUNT {
            // The later edits of a burst cancel the analyses of the earlier ones.
            for _ in 0..random.usize(1..4) {
                edit_random_file(&mut random, &mut editor, &project, &saved);
            }
            let expected = list_cold_findings(&saved);
            assert_eq!(list_warm_findings(&mut editor), expected, "seed {seed}, step {step}");
            distinct_results.insert(expected);
        }
    }
    assert!(distinct_results.len() > 20, "only {} distinct results", distinct_results.len());
}

/// Changes one file in the editor or in `project`, and makes the same change in `saved`.
fn edit_random_file(
    random: &mut fastrand::Rng,
    editor: &mut Editor,
    project: &TestProject,
    saved: &TestProject,
) {
    let &(path, versions) = random.choice(VERSIONS).unwrap();
    let mut text = random.choice(versions).unwrap().to_string();
    if !path.ends_with(".toml") {
        text.insert_str(0, &"\n".repeat(random.usize(0..3)));
        if random.u8(0..8) == 0 {
            text.truncate(random.usize(0..=text.len()));
        }
    }
    saved.write_file(path, &text);
    match random.u8(0..8) {
        0 => [project, saved].iter().for_each(|tree| _ = std::fs::remove_file(tree.get_path(path))),
        1 => _ = project.write_file(path, &text),
        _ => return editor.set_text(path, &text),
    }
    if editor.buffers.contains_key(path) {
        editor.close_document(path);
    }
    editor.report_file_event(path);
}

fn list_cold_findings(project: &TestProject) -> Vec<String> {
    let report = project.run_redislint(&["check", "--format", "json"]).parse_json();
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for finding in iter_array(&report["findings"]) {
        let [path, rule, message] =
            ["path", "rule", "message"].map(|name| get_string(&finding[name]));
        let row = format!("{path}:{}:{} {rule} {message}", finding["line"], finding["column"]);
        by_path.entry(path).or_default().push(row);
    }
    by_path.into_values().flatten().collect()
}

fn list_warm_findings(editor: &mut Editor) -> Vec<String> {
    let mut rows = Vec::new();
    for (path, diagnostics) in editor.wait_for_diagnostics() {
        rows.extend(iter_array(&diagnostics).map(|diagnostic| {
            let [line, column] = ["line", "character"]
                .map(|name| diagnostic["range"]["start"][name].as_u64().unwrap() + 1);
            let message = get_string(&diagnostic["message"]).lines().next().unwrap();
            format!("{path}:{line}:{column} {} {message}", get_string(&diagnostic["code"]))
        }));
    }
    rows
}
