//! The hook from `.pre-commit-hooks.yaml`, run by the real `pre-commit` on real commits.

use std::fs;

use crate::support::{CommandOutput, TestProject, format_python_module, run_to_completion};

const HEADER: &str = "import redis\nclient = redis.Redis()\n";

struct HookedRepository {
    project: TestProject,
    /// Holds the hook's repository and pre-commit's cache.
    tools: TestProject,
}

fn format_clean_source() -> String {
    format_python_module("r.set(f'shop:cart:{id}', 1, ex=60)")
}

fn format_flush_source() -> String {
    format_python_module("r.flushall()")
}

impl HookedRepository {
    /// Commits `files` without the hook, on `main`. `hook_options` are YAML flow-mapping entries.
    fn new(files: &[(&str, &str)], hook_options: &str) -> Self {
        let (project, tools) = (TestProject::new(), TestProject::new());
        tools.write_file(".pre-commit-hooks.yaml", include_str!("../../.pre-commit-hooks.yaml"));
        tools.create_repository();
        let (url, revision) = (tools.get_path(""), tools.run_git(&["rev-parse", "HEAD"]));
        let config = format!(
            "repos:\n- repo: {}\n  rev: '{}'\n  hooks: [{{id: redislint-system, {hook_options}}}]\n",
            url.display(),
            revision.trim()
        );
        project.write_file(".pre-commit-config.yaml", config);
        for (path, text) in files {
            project.write_file(path, text);
        }
        project.create_repository();
        let repository = Self { project, tools };
        assert_eq!(repository.run_program("pre-commit", &["install"]).status, 0);
        repository
    }

    fn run_program(&self, program: &str, arguments: &[&str]) -> CommandOutput {
        let mut command = self.project.create_program(program);
        run_to_completion(
            command.env("PRE_COMMIT_HOME", self.tools.get_path("cache")).args(arguments),
        )
    }

    fn commit_all(&self) -> CommandOutput {
        self.project.run_git(&["add", "--all"]);
        self.run_program("git", &["commit", "--message", "Change"])
    }

    #[track_caller]
    fn assert_commit_fails(&self, expected_text: &str) {
        let output = self.commit_all();
        assert!(output.status != 0 && output.stderr.contains(expected_text), "{output:?}");
    }

    #[track_caller]
    fn assert_commit_passes(&self) {
        assert_hook_passed(&self.commit_all());
    }

    fn accept_findings(&self) {
        self.project.list_findings(&["--update-baseline"]);
        self.project.commit_all();
    }
}

#[track_caller]
fn assert_hook_passed(output: &CommandOutput) {
    assert!(output.status == 0 && output.stderr.contains("Passed"), "{output:?}");
}

#[test]
fn fix_option_edits_only_staged_files() {
    let format_source = |name: &str| {
        format_clean_source() + &format!("{name} = 1  # redislint: ignore[select-db]\n")
    };
    let repository = HookedRepository::new(&[("old.py", &format_source("old"))], "args: [--fix]");
    repository.project.write_file("new.py", format_source("new"));
    repository.assert_commit_fails("files were modified by this hook");
    assert_eq!(repository.project.read_file("new.py"), format_clean_source() + "new = 1\n");
    assert_eq!(repository.project.read_file("old.py"), format_source("old"));
    assert_eq!(repository.commit_all().status, 0);
}

#[test]
fn expire_removed_from_another_file_fails() {
    let expiry = format!("{HEADER}def set_expiry(key):\n    client.expire(key, 60)\n");
    let carts = format_python_module(
        "from expiry import set_expiry\nkey = f'shop:cart:{id}'\nr.sadd(key, 1)\nset_expiry(key)",
    );
    let repository = HookedRepository::new(&[("expiry.py", &expiry), ("carts.py", &carts)], "");
    repository.project.write_file("expiry.py", "def set_expiry(key):\n    pass\n");
    repository.assert_commit_fails("missing-ttl");
}

#[test]
fn deleted_file_fails_only_on_the_findings_that_it_causes() {
    let files = [
        ("producer.py", &*format_python_module("r.rpush('shop:jobs', id)")),
        ("consumer.py", &format_python_module("r.lpop('shop:jobs')")),
        ("old.py", &format_flush_source()),
        ("unused.py", ""),
    ];
    let repository = HookedRepository::new(&files, "");
    fs::remove_file(repository.project.get_path("unused.py")).unwrap();
    repository.assert_commit_passes();
    fs::remove_file(repository.project.get_path("consumer.py")).unwrap();
    repository.assert_commit_fails("missing-ttl");
}

#[test]
fn untracked_files_and_old_findings_in_other_files_pass() {
    let old_source = format_python_module("from names import STOCK\nr.set(STOCK + id, 1)");
    let files = [
        ("names.py", "STOCK = 'shop:stock:'\n"),
        ("old.py", &old_source),
        ("notes.txt", ""),
        ("pyproject.toml", "[tool.redislint]\n"),
    ];
    let repository = HookedRepository::new(&files, "");
    let project = &repository.project;
    project.write_file("scratch.py", format_flush_source());
    for path in ["names.py", "notes.txt", "pyproject.toml"] {
        project.write_file(path, project.read_file(path) + "# edit\n");
        assert_hook_passed(&repository.run_program("git", &["commit", "-am", "Change"]));
    }
    assert_hook_passed(&repository.run_program("git", &["commit", "--amend", "-m", "Reword"]));
    let output = repository.run_program("pre-commit", &["run", "--all-files"]);
    assert!(output.status == 1 && output.stdout.contains("old.py"), "{output:?}");
    assert!(!output.stdout.contains("scratch.py"), "{output:?}");

    fs::remove_file(project.get_path("scratch.py")).unwrap();
    project.write_file("old.py", old_source + "# edit\n");
    repository.assert_commit_fails("old.py");
}

#[test]
fn untracked_file_hides_no_finding() {
    let repository = HookedRepository::new(&[], "");
    repository.project.write_file("producer.py", format_python_module("r.rpush('shop:jobs', id)"));
    repository.project.write_file("consumer.py", format_python_module("r.lpop('shop:jobs')"));
    repository.project.run_git(&["add", "producer.py"]);
    let output = repository.run_program("git", &["commit", "-m", "Change"]);
    assert!(output.status != 0 && output.stderr.contains("missing-ttl"), "{output:?}");
}

#[test]
fn stricter_configuration_and_removed_baseline_entry_fail() {
    let files = [("carts.py", &*format_clean_source()), ("old.py", &format_flush_source())];
    let repository = HookedRepository::new(&files, "");
    repository.accept_findings();
    repository.project.write_file("redislint.toml", "prefixes = ['mall:']");
    repository.assert_commit_fails("unprefixed-key");
    repository.project.run_git(&["reset", "--hard"]);
    fs::remove_file(repository.project.get_path("redislint-baseline.json")).unwrap();
    repository.assert_commit_fails("dangerous-command");
}

#[test]
fn whole_project_recipe_fails_on_old_findings() {
    let files = [("old.py", &*format_flush_source())];
    let repository = HookedRepository::new(&files, "pass_filenames: false, always_run: true");
    let output = repository.run_program("pre-commit", &["run", "--all-files"]);
    assert!(output.status == 1 && output.stdout.contains("old.py"), "{output:?}");
    repository.project.write_file("notes.txt", "");
    repository.assert_commit_fails("old.py");
}

#[test]
fn subdirectory_recipe_checks_only_that_directory() {
    let files = [("shop/redislint.toml", ""), ("old.py", &*format_flush_source())];
    let repository = HookedRepository::new(&files, "pass_filenames: false, args: [shop]");
    repository.project.write_file("new.py", format_python_module("r.flushdb()"));
    repository.assert_commit_passes();
    repository.project.write_file("shop/new.py", format_flush_source());
    repository.assert_commit_fails("shop/new.py");
}

#[test]
fn first_commit_is_checked() {
    let repository = HookedRepository::new(&[("a.py", &format_flush_source())], "");
    repository.project.run_git(&["checkout", "--orphan", "first"]);
    repository.assert_commit_fails("dangerous-command");
    repository.project.write_file("a.py", format_clean_source());
    repository.assert_commit_passes();
}

#[test]
fn unanalyzed_file_fails() {
    let repository = HookedRepository::new(&[], "");
    repository.project.write_file("big.py", format_flush_source() + &"# padding\n".repeat(900_000));
    repository.assert_commit_fails("unanalyzed-file");
}

#[test]
fn merge_fails_only_on_findings_that_neither_side_had() {
    for hook_options in ["", "args: [--since, HEAD]"] {
        let repository = HookedRepository::new(&[("notes.txt", "base\n")], hook_options);
        let project = &repository.project;
        project.run_git(&["switch", "--create", "feature"]);
        project.write_file("notes.txt", "feature\n").commit_all();
        project.run_git(&["switch", "main"]);
        project.write_file("notes.txt", "main\n").write_file("old.py", format_flush_source());
        project.commit_all();
        project.run_git(&["switch", "feature"]);
        assert_eq!(repository.run_program("git", &["merge", "main"]).status, 1);
        project.write_file("notes.txt", "resolved\n");
        project.write_file("old.py", format_python_module("r.flushall()\nr.keys('*')"));
        repository.assert_commit_fails("keys-command");
        project.write_file("old.py", format_flush_source() + "# edit\n");
        repository.assert_commit_passes();
    }
}

#[test]
fn commit_range_is_compared_with_its_start() {
    let files = [
        ("producer.py", &*format_python_module("r.rpush('shop:jobs', id)")),
        ("consumer.py", &format_python_module("r.lpop('shop:jobs')")),
    ];
    let repository = HookedRepository::new(&files, "");
    repository.project.write_file("consumer.py", "").commit_all();
    let arguments = ["run", "--from-ref", "HEAD~", "--to-ref", "HEAD"];
    let output = repository.run_program("pre-commit", &arguments);
    assert!(output.status == 1 && output.stdout.contains("missing-ttl"), "{output:?}");
}

#[test]
fn added_prefix_revives_no_finding() {
    let carts = format_python_module("from keys import CART\nr.set(CART + id, 1)");
    let repository =
        HookedRepository::new(&[("keys.py", "CART = 'cart_'"), ("carts.py", &carts)], "");
    repository.accept_findings();
    repository.project.write_file("keys.py", "CART = 'shop:cart:'");
    repository.assert_commit_passes();
}

#[test]
fn further_write_to_an_accepted_permanent_family_passes() {
    let source = format_python_module("r.set(f'shop:stock:{id}', 1)");
    let repository = HookedRepository::new(&[("stock.py", &source)], "");
    repository.accept_findings();
    let addition = "def clear_stock(sku):\n    r.set(f'shop:stock:{sku}', 0)\n";
    repository.project.write_file("stock.py", source + addition);
    repository.assert_commit_passes();
}

#[test]
fn new_constant_behind_a_namespace_fails() {
    let store = format!("{HEADER}def put_value(name):\n    client.set('shop:' + name, 1)\n");
    let views = "from store import put_value\ndef save_option(request):\n    put_value(request.name)\n\
                 def save_theme():\n    put_value('theme')\n";
    let repository = HookedRepository::new(&[("store.py", &store), ("views.py", views)], "");
    repository.accept_findings();
    let jobs = "from store import put_value\ndef save_cursor():\n    put_value('cursor')\n";
    repository.project.write_file("jobs.py", jobs);
    repository.assert_commit_fails("shop:cursor");
}
