//! Every production file is analyzed or listed, and incomplete coverage is announced.

use crate::support::{NO_FINDINGS, TestProject, format_python_module};

fn format_flush_source() -> String {
    format_python_module("r.flushall()")
}

#[test]
fn tracked_production_files_are_analyzed_or_listed() {
    let project = TestProject::new();
    let analyzed =
        ["app/ab_test.py", "app/cache/store.py", "app/out/sms.py", "app/testing/buckets.py"];
    for path in analyzed {
        project.write_file(path, format_flush_source());
    }
    project
        .write_file("main.py", "import app.ab_test, app.out.sms, app.testing.buckets")
        .write_file("src/main/scala/Reset.scala", "import redis.clients.jedis.Jedis\n")
        .write_file("web/reset.php", "<?php\n$redis = new Redis();\n")
        .write_file("reset.ipynb", r#"{"cells":[{"source":["import redis\n"]}]}"#)
        .write_file("tools/Unrelated.scala", "object Unrelated\n")
        .create_repository();
    project
        .write_file(".gitignore", "cache/\n")
        .write_file("app/cache/local.py", format_flush_source());
    assert_eq!(
        project.list_findings(&[]),
        analyzed.map(|path| format!("{path}:5 dangerous-command"))
    );
    let expected = ["reset.ipynb", "src/main/scala/Reset.scala", "web/reset.php"];
    assert_eq!(project.list_skipped_paths(&[]), expected);
    assert_eq!(project.list_skipped_paths(&["web"]), ["web/reset.php"]);
}

#[test]
fn imports_are_followed_transitively_and_no_further() {
    let project = TestProject::new();
    project
        .write_file(
            "app/main.py",
            "from .testing import (\n    buckets,\n)\n# import tests.reset\n",
        )
        .write_file("app/testing/buckets.py", "from . import store\nfrom django.test import Client")
        .write_file("app/testing/store.py", format_flush_source())
        .write_file("app/testing/unused.py", format_flush_source())
        .write_file("test/__init__.py", format_flush_source())
        .write_file("runtests.py", "import tests.reset")
        .write_file("tests/reset.py", format_flush_source());
    assert_eq!(project.list_findings(&[]), ["app/testing/store.py:5 dangerous-command"]);
}

#[test]
fn imported_java_package_is_analyzed() {
    let project = TestProject::new();
    let flush = "package acme.testing;\nclass Flush { void run(redis.clients.jedis.Jedis jedis) { jedis.flushAll(); } }";
    project
        .write_file("src/acme/Main.java", "package acme;\nclass Main {}")
        .write_file(
            "src/acme/testing/Buckets.java",
            "package acme.testing;\npublic class Buckets { Flush flush; }",
        )
        .write_file("src/acme/testing/Flush.java", flush);
    assert_eq!(project.list_findings(&[]), NO_FINDINGS);
    project.replace_text("src/acme/Main.java", "class", "import acme.testing.Buckets;\nclass");
    assert_eq!(project.list_findings(&[]), ["src/acme/testing/Flush.java:2 dangerous-command"]);
}

#[test]
fn new_import_makes_an_unchanged_file_new() {
    let project = TestProject::new();
    project
        .write_file("main.py", "")
        .write_file("app/out/sms.py", format_flush_source())
        .start_branch();
    project.write_file("main.py", "import app.out.sms");
    assert_eq!(project.list_findings(&["--since", "main"]), ["app/out/sms.py:5 dangerous-command"]);
    project.commit_all();
    project.write_file("app/out/sms.py", format_flush_source() + "# edit\n");
    assert_eq!(project.list_findings(&["--since", "HEAD"]), NO_FINDINGS);
}

#[test]
fn excluded_file_is_listed_if_it_is_imported() {
    let project = TestProject::new();
    project
        .write_file("redislint.toml", "exclude = ['generated/']")
        .write_file("main.py", "from generated.store import work")
        .write_file("generated/store.py", format_flush_source())
        .write_file("generated/unused.py", format_flush_source());
    assert_eq!(project.list_findings(&[]), NO_FINDINGS);
    assert_eq!(project.list_skipped_paths(&[]), ["generated/store.py"]);
}

#[test]
fn oversized_file_is_reported_only_if_it_may_use_redis() {
    let project = TestProject::new();
    let padding = "#".repeat(8 << 20);
    project.write_file("store.py", format_python_module("r.get('a:' + id)"));
    for (text, expected_count) in [("import redis\n", 1), ("import store\n", 1), ("import os\n", 0)]
    {
        project.write_file("huge.py", format!("{text}{padding}"));
        assert_eq!(project.list_findings(&[]), vec!["huge.py:1 unanalyzed-file"; expected_count]);
        let stderr = project.run_redislint(&["check"]).stderr;
        assert!(stderr.contains("huge.py: not read: larger than the limit of 8 MiB"), "{stderr}");
    }
}

#[test]
fn submodule_absence_and_update_are_reported() {
    let (project, library, clone) = (TestProject::new(), TestProject::new(), TestProject::new());
    library.write_file("old.py", format_python_module("r.keys('*')")).create_repository();
    project.write_file("main.py", "import library").create_repository();
    let url = library.get_path("").display().to_string();
    project.run_git(&["-c", "protocol.file.allow=always", "submodule", "add", &url, "library"]);
    assert_eq!(project.list_findings(&["--since", "HEAD"]), ["library/old.py:5 keys-command"]);
    project.commit_all();
    clone.run_git(&["clone", &project.get_path("").display().to_string(), "."]);
    assert!(clone.run_redislint(&["inventory"]).stdout.contains("submodule is not checked out"));

    project.write_file("library/reset.py", format_flush_source());
    let expected = ["library/reset.py:5 dangerous-command"];
    assert_eq!(project.list_findings(&["--since", "HEAD"]), expected);
    project.run_git(&["-C", "library", "add", "--all"]);
    project.run_git(&["-C", "library", "commit", "--message", "Add a reset"]);
    project.run_git(&["add", "--all"]);
    assert_eq!(project.list_findings(&["--since", "HEAD"]), expected);
    assert_eq!(project.list_findings(&["--hook"]), expected);
}

#[test]
fn directory_outside_a_sparse_checkout_is_listed() {
    let project = TestProject::new();
    project.write_file("shop/a.py", "").write_file("jobs/app/a.py", "").write_file("docs/a.md", "");
    project.create_repository();
    project.run_git(&["sparse-checkout", "set", "shop"]);
    assert_eq!(project.list_skipped_paths(&[]), ["jobs"]);
}

#[test]
fn coverage_line_ends_a_run_only_if_coverage_is_incomplete() {
    let project = TestProject::new();
    project.write_file("a.py", format_python_module("r.get('a:b')"));
    for command in ["check", "inventory"] {
        assert_eq!(project.run_redislint(&[command]).stderr, "");
    }
    project.write_file("a.py", format_python_module("import os\nr.get(os.environ['KEY'])"));
    project.write_file("a.rb", "require 'redis'");
    let expected = "Coverage is incomplete: 1 call unresolved (1 key), 1 file skipped; see `redislint inventory`. \
         The value of `KEY` is missing: give it with `--define NAME=VALUE`.";
    for command in ["check", "inventory"] {
        let output = project.run_redislint(&[command, "--format", "json"]);
        assert_eq!((output.status, output.stderr.lines().last()), (0, Some(expected)));
    }
}

#[test]
fn skipped_warnings_are_capped() {
    let project = TestProject::new();
    for index in 0..12 {
        project.write_file(&format!("{index}.rb"), "require 'redis'");
    }
    let stderr = project.run_redislint(&["check"]).stderr;
    assert_eq!(stderr.matches(".rb: not analyzed").count(), 10);
    assert!(stderr.contains("2 more skipped") && stderr.contains("12 files skipped"), "{stderr}");
}

#[test]
fn log_variable_enables_tracing() {
    let project = TestProject::new();
    project.write_file("shop/redislint.toml", "").write_file("a.py", "");
    let mut command = crate::support::create_command(&project.get_path(""), &["check"]);
    let output = crate::support::run_to_completion(command.env("REDISLINT_LOG", "debug"));
    assert!(output.stderr.contains("found a nested configuration"), "{output:?}");
}

#[test]
fn go_code_that_cannot_reach_a_client_is_not_lowered() {
    let project = TestProject::new();
    project
        .write_file("go.mod", "module example.com/shop")
        .write_file("prices/prices.go", "package prices\nfunc Get(key string) { cache.Get(key) }")
        .write_file(
            "carts/carts.go",
            "package carts\nimport \"github.com/gomodule/redigo/redis\"\n\
             func Load(conn redis.Conn) { conn.Do(\"GET\", \"shop:cart\") }",
        );
    let mut command = crate::support::create_command(&project.get_path(""), &["inventory"]);
    let log = crate::support::run_to_completion(command.env("REDISLINT_LOG", "debug")).stderr;
    assert!(log.contains("carts/carts.go") && !log.contains("prices/prices.go"), "{log}");
}
