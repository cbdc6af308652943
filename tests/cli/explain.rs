//! `redislint explain PATH:LINE`.

use crate::support::{TestProject, format_python_module};

fn explain_line(project: &TestProject, args: &[&str]) -> String {
    let output = project.run_redislint(&[&["explain"], args].concat());
    assert_eq!(output.status, 0, "{output:?}");
    output.stdout
}

#[track_caller]
fn assert_contains(text: &str, expected_parts: &[&str]) {
    for expected in expected_parts {
        assert!(text.contains(expected), "expected `{expected}` in:\n{text}");
    }
}

#[test]
fn demo_explanations_match_the_snapshot() {
    let project = TestProject::new();
    project.copy_fixture("demo");
    let explanations = [
        "storefront/src/main/java/shop/Sessions.java:19",
        "storefront/src/main/java/shop/Cache.java:17",
        "storefront/src/main/java/shop/Cache.java:33",
        "worker/receipts.py:19",
        "worker/receipts.py:26:14:",
    ];
    let explanations = explanations.map(|location| explain_line(&project, &[location]));
    insta::assert_snapshot!("demo", explanations.join("\n"));
}

#[test]
fn each_classification_is_named() {
    let project = TestProject::new();
    let statements = [
        ("r.get(id)", "unresolved (key, uncalled): `id` is a parameter"),
        ("class Box: hget = lambda self, key: key", "no candidate call"),
        (
            "Box().hget('a')",
            "refuted: it has the name of a client's method, but its receiver is proved",
        ),
        ("r.pipeline()", "a call on a redis-py client that sends no command with a key"),
        ("r.flushall()", "FLUSHALL by redis-py"),
        ("import rq; rq.Queue(connection=r)", "delegated to RQ, which names its own keys: rq:"),
        ("import acme; acme.Store(r)", "unresolved (wrapper): a client is passed to `acme.Store`"),
        ("print(id)", "no candidate call"),
    ];
    let body = statements.map(|(statement, _)| statement).join("\n");
    project.write_file("app.py", format_python_module(&body));
    for (line, (_, expected)) in (5..).zip(statements) {
        assert_contains(&explain_line(&project, &[&format!("app.py:{line}")]), &[expected]);
    }
    project.write_file("other.py", "def read(row):\n    return row.get('a')\n");
    for flags in [&[][..], &["--parse-everything"]] {
        let explanation = explain_line(&project, &[&["other.py:2"], flags].concat());
        assert_contains(&explanation, &["other.py:2:16 `get` in read", "no client reaches"]);
    }
}

#[test]
fn a_cache_annotation_and_a_continuation_line_are_explained() {
    let project = TestProject::new();
    project.write_file("application.yml", "spring:\n  cache:\n    type: redis\n");
    project.write_file(
        "Prices.java",
        "import org.springframework.cache.annotation.Cacheable;\nclass Prices {\n\
         @Cacheable(\"prices\")\nString load(long sku) { return \"\"; }\n}\n",
    );
    let explanation = explain_line(&project, &["Prices.java:3"]);
    assert_contains(&explanation, &["SET by spring-cache", "prices::<sku>", "never: "]);
    project.write_file("app.py", format_python_module("r.set(\n'shop:a',\n1)"));
    assert_contains(&explain_line(&project, &["app.py:6"]), &["app.py:5:7 `set`", "shop:a"]);
}

#[test]
fn project_options_apply() {
    let project = TestProject::new();
    let module = format_python_module("import os; r.get(os.environ['PREFIX'] + ':cart')");
    project.write_file("app.py", module);
    assert_contains(&explain_line(&project, &["app.py:5"]), &["<PREFIX> is a setting"]);
    let explanation = explain_line(&project, &["app.py:5", "--define", "PREFIX=shop"]);
    assert_contains(&explanation, &["PREFIX = \"shop\"", "shop:cart"]);
    let output = project.run_redislint(&["explain", "app.py:5", "--define", "PREFIKS=shop"]);
    assert_contains(output.expect_error(), &["PREFIKS"]);
}

#[test]
fn a_location_that_is_not_analyzed_is_an_error_with_its_cause() {
    let project = TestProject::new();
    for path in ["app.py", "legacy/app.py", "tests/app.py", "local.py"] {
        project.write_file(path, format_python_module("r.get('a')"));
    }
    project.write_file("redislint.toml", "exclude = ['legacy']");
    project.write_file(".gitignore", "local.py\n");
    project.write_file("wide.py", b"i\0m\0p\0").write_file("app.rb", "client = Redis.new");
    for (location, cause) in [
        ("app.py", "expected PATH:LINE"),
        ("app.py:0", "expected a LINE from 1"),
        ("app.py:6", "line 6 is past the end of `app.py`, which has 5 lines"),
        ("absent.py:1", "cannot open `absent.py`"),
        ("legacy:1", "`legacy` is a directory"),
        ("legacy/app.py:5", "a pattern in `exclude` matches it"),
        ("tests/app.py:5", "`tests` is omitted by default"),
        ("local.py:5", "a git ignore pattern matches it"),
        ("wide.py:1", "it contains NUL bytes"),
        ("app.rb:1", "Ruby is not supported"),
        (
            "redislint.toml:1",
            "it is not Java, Kotlin, Python, Go, TypeScript, JavaScript or Lua source",
        ),
    ] {
        assert_contains(project.run_redislint(&["explain", location]).expect_error(), &[cause]);
    }
}

#[test]
fn a_file_outside_the_project_is_explained_in_its_own() {
    let project = TestProject::new();
    project.write_file("first/redislint.toml", "");
    project.write_file("second/app.py", format_python_module("r.get('shop:a')"));
    let output = project.run_redislint_in("first", &["explain", "../second/app.py:5"]);
    assert_contains(
        &output.stderr,
        &["outside the project of the working directory", "`../second`"],
    );
    assert_contains(&output.stdout, &["../second/app.py:5:7", "GET by redis-py"]);
}

#[test]
fn secrets_and_control_characters_are_not_printed() {
    let project = TestProject::new();
    let body = "redis.Redis(password='hunter2').get('shop:\x1b[2J')\n\
                API_TOKEN = 'hunter2'\nr.get('shop:' + API_TOKEN)";
    project.write_file("app.py", format_python_module(body));
    let explanation =
        explain_line(&project, &["app.py:5"]) + &explain_line(&project, &["app.py:7"]);
    assert_contains(&explanation, &["password='***'", "shop:\\u{1b}[2J", "shop:***"]);
    assert!(!explanation.contains("hunter2") && !explanation.contains('\x1b'), "{explanation}");
}

#[test]
fn the_output_for_a_wrapper_with_many_callers_is_bounded() {
    let project = TestProject::new();
    let callers: String = (0..2000)
        .map(|index| format!("def read_{index}(id):\n    work(f'family{index}:{{id}}')\n"))
        .collect();
    project.write_file("app.py", format_python_module("r.get(id)") + &callers);
    let explanation = explain_line(&project, &["app.py:5"]);
    assert_contains(&explanation, &["1988 more call chains omitted (1988 families, 0 unresolved)"]);
    assert!(explanation.lines().count() < 200, "{explanation}");
    assert_contains(&explain_line(&project, &["app.py:4005"]), &["family1999:<id>"]);
}
