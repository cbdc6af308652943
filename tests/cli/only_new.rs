//! The baseline and `--since`, which must agree about what is new.

use std::fs;

use crate::support::{NO_FINDINGS, TestProject, format_python_module};

const BASELINE: &str = "redislint-baseline.json";
const CACHE: &str = "\
import redis
r = redis.Redis()

def put(key, value):
    r.set(key, value)

def renew(key):
    r.expire(key, 60)
";
const CARTS: &str = "\
from cache import put, r, renew
from names import VISITS

def save(id, cart):
    put(f'shop:cart:{id}', cart)

def visit(id, page):
    r.sadd(VISITS + id, page)
    renew(VISITS + id)

def legacy(id):
    return r.get(f'old_{id}')
";

/// Has a key with no TTL, a key with no prefix and a KEYS call, on `main` and in its baseline.
fn create_adopted_project() -> TestProject {
    let project = TestProject::new();
    project.write_file("cache.py", CACHE).write_file("carts.py", CARTS);
    project.write_file("names.py", "VISITS = 'shop:visits:'\n");
    project.write_file("search.py", format_python_module("r.keys('shop:*')"));
    assert_eq!(
        project.list_findings(&[]),
        ["carts.py:5 missing-ttl", "carts.py:12 unprefixed-key", "search.py:5 keys-command"]
    );
    assert_eq!(project.list_findings(&["--update-baseline"]), NO_FINDINGS);
    project.start_branch();
    project
}

/// What is new by either method, before the change is committed and after.
fn list_new_findings(change: impl Fn(&TestProject)) -> Vec<String> {
    let project = create_adopted_project();
    change(&project);
    let new = project.list_findings(&[]);
    assert_eq!(project.list_findings(&["--no-baseline", "--since", "main"]), new);
    project.commit_all();
    assert_eq!(project.list_findings(&["--no-baseline", "--since", "main"]), new);
    new
}

#[test]
fn a_new_key_through_the_wrapper_is_new() {
    let add = |project: &TestProject| {
        project.replace_text("carts.py", "cart):\n", "cart):\n    put(f'shop:copy:{id}', cart)\n")
    };
    assert_eq!(list_new_findings(add), ["carts.py:5 missing-ttl"]);
}

#[test]
fn a_second_copy_of_a_finding_is_new() {
    let line = "    r.keys('shop:*')\n";
    let repeat = |project: &TestProject| project.replace_text("search.py", line, &line.repeat(2));
    assert_eq!(list_new_findings(repeat), ["search.py:6 keys-command"]);
    let copy =
        |project: &TestProject| _ = project.write_file("a.py", project.read_file("search.py"));
    assert_eq!(list_new_findings(copy), ["a.py:5 keys-command"]);
}

#[test]
fn a_function_name_alone_matches_nothing_in_another_file() {
    let replace = |project: &TestProject| {
        fs::remove_file(project.get_path("search.py")).unwrap();
        project.write_file("api.py", format_python_module("r.keys('*')"));
    };
    assert_eq!(list_new_findings(replace), ["api.py:5 keys-command"]);
}

#[test]
fn changed_key_text_in_the_same_call_is_old() {
    let edit =
        |project: &TestProject| project.replace_text("carts.py", "shop:cart:", "shop:basket:");
    assert_eq!(list_new_findings(edit), NO_FINDINGS);
    let replace = |project: &TestProject| {
        project.replace_text("carts.py", "put(f'shop:cart:", "r.sadd(f'shop:tags:")
    };
    assert_eq!(list_new_findings(replace), ["carts.py:5 missing-ttl"]);
}

#[test]
fn a_further_write_is_old_only_if_its_family_never_expired() {
    let project = TestProject::new();
    project.write_file("a.py", format_python_module("r.sadd('shop:a', id)\nr.sadd('shop:b', id)"));
    project.write_file("b.py", format_python_module("r.sadd('shop:b', 1)\nr.expire('shop:b', 60)"));
    project.list_findings(&["--update-baseline"]);
    project.start_branch();
    project.write_file("b.py", format_python_module("r.sadd('shop:b', 1)\nr.sadd('shop:a', 1)"));
    for args in [&[][..], &["--no-baseline", "--since", "main"]] {
        assert_eq!(project.list_findings(args), ["b.py:5 missing-ttl"]);
    }
}

#[test]
fn a_deleted_expire_is_new_in_an_untouched_file() {
    let delete =
        |project: &TestProject| project.replace_text("cache.py", "r.expire(key, 60)", "pass");
    assert_eq!(list_new_findings(delete), ["carts.py:8 missing-ttl"]);
}

#[test]
fn a_changed_constant_is_new_in_an_untouched_file() {
    let change =
        |project: &TestProject| project.replace_text("names.py", "shop:visits:", "visits_");
    assert_eq!(list_new_findings(change), ["carts.py:8 unprefixed-key"]);
}

#[test]
fn moved_or_reformatted_code_has_no_new_findings() {
    let changes: [fn(&TestProject); 6] = [
        |project| _ = project.write_file("carts.py", format!("\n\n{CARTS}").replace('\n', "\r\n")),
        |project| {
            project.replace_text(
                "carts.py",
                "(f'shop:cart:{id}', cart)",
                "(\n f\"shop:cart:{id}\",\n cart,\n)",
            )
        },
        |project| {
            fs::rename(project.get_path("carts.py"), project.get_path("my baskets.py")).unwrap()
        },
        |project| project.replace_text("carts.py", "def save", "def store"),
        |project| project.replace_text("carts.py", "id", "user_id"),
        |project| {
            project.replace_text("carts.py", "put(f'shop:cart:{id}', cart)", "pass");
            let moved =
                "class Store:\n    def keep(self, id, cart):\n        put(f'shop:cart:{id}', cart)";
            project.write_file("store.py", format!("from cache import put\n{moved}\n"));
        },
    ];
    for change in changes {
        assert_eq!(list_new_findings(change), NO_FINDINGS);
    }
}

#[test]
fn another_use_of_a_badly_named_family_is_not_new() {
    let add = |project: &TestProject| {
        _ = project.write_file("a.py", format_python_module("r.setex(f'old_{id}', 60, 1)"))
    };
    assert_eq!(list_new_findings(add), NO_FINDINGS);
}

#[test]
fn a_version_1_baseline_accepts_its_findings_and_no_others() {
    let project = TestProject::new();
    project.copy_fixture("baseline-v1");
    let stored = project.read_file(BASELINE).replace("\r\n", "\n");
    assert_eq!(project.list_findings(&["--no-baseline"]).len(), stored.matches("rule").count());
    assert_eq!(project.list_findings(&["--prune-baseline"]), NO_FINDINGS);
    assert_eq!(project.read_file(BASELINE), stored);
    project.write_file(BASELINE, format!("\u{feff}{}", stored.replace('\n', "\r\n")));
    project.replace_text("carts.py", "shop:cart:", "shop:eu:cart:");
    project.write_file("new.py", format_python_module("r.keys('*')"));
    assert_eq!(project.list_findings(&[]), ["new.py:5 keys-command"]);
}

#[test]
fn pruning_drops_stale_entries_and_accepts_nothing() {
    let project = create_adopted_project();
    project.replace_text("carts.py", "put(f'shop:cart:", "r.sadd(f'shop:tags:");
    assert!(project.run_redislint(&["check"]).stderr.contains("has 1 stale entry"));
    assert_eq!(project.list_findings(&["--prune-baseline"]), ["carts.py:5 missing-ttl"]);
    let baseline = project.read_file(BASELINE);
    assert!(
        baseline.contains("old_*")
            && !baseline.contains("shop:cart")
            && !baseline.contains("shop:tags")
    );
    assert!(!project.run_redislint(&["check"]).stderr.contains("stale"));
}

#[test]
fn updating_some_paths_or_rules_keeps_the_other_entries() {
    let project = create_adopted_project();
    project
        .write_file("a.py", format_python_module("r.keys('a:*')"))
        .write_file("b.py", format_python_module("r.keys('b:*')"));
    project.list_findings(&["--update-baseline", "a.py"]);
    assert_eq!(project.list_findings(&[]), ["b.py:5 keys-command"]);
    project.list_findings(&["--update-baseline", "--select", "missing-ttl"]);
    assert_eq!(project.list_findings(&[]), ["b.py:5 keys-command"]);
}

#[test]
fn a_file_that_does_not_parse_keeps_its_entries() {
    let project = create_adopted_project();
    let before = project.read_file(BASELINE);
    project.write_file("carts.py", "import redis\ndef save(:\n");
    project.list_findings(&["--prune-baseline"]);
    assert_eq!(project.read_file(BASELINE), before);
}

#[test]
fn a_baseline_that_cannot_be_read_is_refused_and_kept() {
    let project = create_adopted_project();
    for (content, cause) in [
        ("{\"schema\": 2, \"findings\": {}}", "schema 2"),
        ("{\n<<<<<<< HEAD\n", "line 2 starts a merge conflict"),
        ("{\"schema\": 1", "line 1"),
    ] {
        project.write_file(BASELINE, content);
        assert!(
            project.run_redislint(&["check", "--update-baseline"]).expect_error().contains(cause)
        );
        assert_eq!(project.read_file(BASELINE), content);
    }
}

#[test]
fn since_compares_with_the_merge_base_and_modifies_nothing() {
    let project = create_adopted_project();
    project.run_git(&["switch", "main"]);
    project.replace_text("carts.py", "put(f'shop:cart:{id}', cart)", "pass");
    project.commit_all();
    project.run_git(&["switch", "change"]);
    project.write_file("carts.py", CARTS);
    let index = fs::read(project.get_path(".git/index")).unwrap();
    assert_eq!(project.list_findings(&["--no-baseline", "--since", "main"]), NO_FINDINGS);
    assert_eq!(fs::read(project.get_path(".git/index")).unwrap(), index);
    assert_eq!(project.run_git(&["status", "--porcelain"]), "");
}

#[test]
fn since_works_for_a_project_below_the_top_of_its_repository() {
    let project = TestProject::new();
    project
        .write_file("svc/redislint.toml", "")
        .write_file("svc/a.py", format_python_module("r.keys('a:*')"));
    project.start_branch();
    project.write_file("svc/a.py", format_python_module("r.keys('a:*')\nr.flushdb()"));
    assert_eq!(
        project.list_findings(&["--since", "main", "svc"]),
        ["svc/a.py:6 dangerous-command"]
    );
}

#[test]
fn since_reports_a_missing_repository_or_commit() {
    assert!(
        TestProject::new()
            .run_redislint(&["check", "--since", "main"])
            .expect_error()
            .contains("git repository")
    );
    let project = create_adopted_project();
    assert!(
        project
            .run_redislint(&["check", "--since", "mian"])
            .expect_error()
            .contains("no commit `mian`")
    );

    project.commit_all();
    let url = format!("file://{}", project.get_path("").display());
    let clone = TestProject::new();
    clone.run_git(&["clone", "--depth", "1", "--branch", "change", &url, "."]);
    let output = clone.run_redislint(&["check", "--since", "origin/main"]);
    let advice = output.expect_error().split('`').nth(3).unwrap().strip_prefix("git ").unwrap();
    clone.run_git(&advice.split(' ').collect::<Vec<_>>());
    assert_eq!(clone.list_findings(&["--no-baseline", "--since", "origin/main"]), NO_FINDINGS);
}

#[test]
fn a_finding_in_both_the_baseline_and_the_merge_base_matches_one_copy() {
    let project = create_adopted_project();
    project.replace_text("search.py", "def work", "def search");
    project.commit_all();
    let copy = "def work(id):\n    r.keys('shop:*')\n";
    project.write_file("search.py", project.read_file("search.py") + copy);
    assert_eq!(project.list_findings(&["--since", "HEAD"]), ["search.py:7 keys-command"]);
    project.list_findings(&["--update-baseline"]);
    assert_eq!(project.list_findings(&["--since", "HEAD"]), NO_FINDINGS);
}

#[test]
fn since_follows_a_project_to_another_directory() {
    for old_directory in ["", "old/svc/"] {
        let project = TestProject::new();
        let files = [
            ("redislint.toml", "prefixes = ['b:']".to_owned()),
            ("a.py", format_python_module("r.get('a:b')")),
        ];
        for (name, text) in &files {
            project.write_file(&format!("{old_directory}{name}"), text);
        }
        project.start_branch();
        fs::create_dir(project.get_path("shop")).unwrap();
        for (name, _) in &files {
            project.run_git(&["mv", &format!("{old_directory}{name}"), "shop"]);
        }
        project.write_file("shop/a.py", format_python_module("r.get('a:b')\nr.flushdb()"));
        assert_eq!(
            project.list_findings(&["--since", "main", "shop"]),
            ["shop/a.py:6 dangerous-command"]
        );
    }
}

#[test]
fn everything_in_a_new_project_is_new() {
    let project = create_adopted_project();
    project
        .write_file("svc/redislint.toml", "")
        .write_file("svc/a.py", format_python_module("r.keys('a:*')"))
        .commit_all();
    assert_eq!(project.list_findings(&["--since", "main", "svc"]), ["svc/a.py:5 keys-command"]);
}

#[test]
fn pruning_with_no_baseline_warns() {
    let project = TestProject::new();
    let output = project
        .write_file("a.py", format_python_module("pass"))
        .run_redislint(&["check", "--prune-baseline"]);
    assert_eq!(output.stderr, "warning: there is no redislint-baseline.json to prune\n");
    assert!(!project.get_path(BASELINE).exists());
}

/// In a merged-results pipeline, HEAD merges the request into a target branch that has moved on.
#[test]
fn gitlab_recipe_reports_only_the_merge_request() {
    let page = include_str!("../../docs/hooks-and-ci.md");
    let script = page.lines().filter_map(|line| line.strip_prefix("    - "));
    let script: Vec<_> = script.skip_while(|line| !line.starts_with("base=")).take(2).collect();
    let project = create_adopted_project();
    let diff_base = project.run_git(&["rev-parse", "main"]);
    project.write_file("ours.py", format_python_module("r.flushdb()")).commit_all();
    project.run_git(&["switch", "main"]);
    project.write_file("theirs.py", format_python_module("r.flushall()")).commit_all();
    let target = project.run_git(&["rev-parse", "main"]);
    project.run_git(&["merge", "--no-edit", "change"]);
    for (checkout, target) in [("main", target.trim()), ("change", "")] {
        project.run_git(&["switch", checkout]);
        let mut shell = project.create_program("sh");
        shell.env("CI_MERGE_REQUEST_DIFF_BASE_SHA", diff_base.trim());
        shell.env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", target).args(["-c", &script.join("\n")]);
        assert_eq!(crate::support::run_to_completion(&mut shell).status, 1);
        let report = project.read_file("quality.json");
        assert!(report.contains("ours.py") && !report.contains("theirs.py"), "{report}");
    }
}
