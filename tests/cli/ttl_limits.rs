//! Large inputs give the exact TTL verdict, or `unknown` past a limit, and never a wrong one.

use crate::support::{TestProject, create_command, run_to_completion};

/// The TTL verdict of each key family in a Python module with the client `r`.
fn list_ttl_verdicts(code: &str) -> Vec<String> {
    let project = TestProject::new();
    project.write_file("app.py", format!("import redis\nr = redis.Redis()\n{code}"));
    let inventory = project.run_redislint(&["inventory", "--format", "json"]).parse_json();
    let families = inventory["keys"].as_array().unwrap().iter();
    families.map(|family| family["ttl"].as_str().unwrap().to_owned()).collect()
}

fn repeat_lines(count: usize, format_line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| format_line(index) + "\n").collect()
}

#[test]
fn every_expire_is_found_two_thousand_calls_after_its_write() {
    let writes = repeat_lines(2_000, |index| format!("    r.sadd(f'club:k{index}:{{id}}', 1)"));
    let expires = repeat_lines(2_000, |index| format!("    r.expire(f'club:k{index}:{{id}}', 60)"));
    let verdicts = list_ttl_verdicts(&format!("def save(id):\n{writes}{expires}"));
    assert_eq!(verdicts, vec!["always"; 2_000]);
}

#[test]
fn branches_cover_a_write_only_with_their_else_and_too_many_give_unknown() {
    let build_code = |branch_count, ending: &str| {
        let branches = repeat_lines(branch_count, |index| {
            format!("    elif event.kind == {index}:\n        r.expire('club:guests', 60)")
        });
        format!(
            "def save(event):\n    r.sadd('club:guests', 1)\n    if event.is_open:\n        r.expire('club:guests', 60)\n{branches}{ending}"
        )
    };
    let last_branch = "    else:\n        r.expire('club:guests', 60)\n";
    assert_eq!(list_ttl_verdicts(&build_code(30, "")), ["sometimes"]);
    assert_eq!(list_ttl_verdicts(&build_code(30, last_branch)), ["always"]);
    assert_eq!(list_ttl_verdicts(&build_code(300, "")), ["unknown"]);
}

#[test]
fn exponentially_many_conditional_routes_to_an_expire_give_unknown() {
    let helpers = repeat_lines(40, |level| {
        let callee = format!("renew_{}(event)", level + 1);
        format!(
            "def renew_{level}(event):\n    if event.a{level}: {callee}\n    if event.b{level}: {callee}"
        )
    });
    let code = format!(
        "{helpers}def renew_40(event):\n    r.expire('club:guests', 60)\ndef save(event):\n    r.sadd('club:guests', 1)\n    renew_0(event)\n"
    );
    assert_eq!(list_ttl_verdicts(&code), ["unknown"]);
}

#[test]
fn exponentially_many_unconditional_routes_to_an_expire_give_always() {
    let helpers = repeat_lines(40, |level| {
        format!("def renew_{level}():\n    renew_{0}()\n    renew_{0}()", level + 1)
    });
    let code = format!(
        "{helpers}def renew_40():\n    r.expire('club:guests', 60)\ndef save():\n    r.sadd('club:guests', 1)\n    renew_0()\n"
    );
    assert_eq!(list_ttl_verdicts(&code), ["always"]);
}

#[test]
fn a_guard_past_the_slice_limit_may_exclude_a_zero_ttl() {
    let project = TestProject::new();
    project.write_file(
        "app.py",
        "import redis\nr = redis.Redis()\nclass Club:\n    ttl = 0\n    def save(self):\n        if self.ttl and self.is_open:\n            r.expire('club:guests', self.ttl)\n",
    );
    let mut command = create_command(&project.get_path(""), &["check", "--format", "json"]);
    let output = run_to_completion(command.env("REDISLINT_TEST_LIMIT", "MAX_SLICE_VALUES"));
    assert_eq!(output.parse_json()["findings"], serde_json::json!([]));
}
