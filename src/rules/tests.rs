//! Generates `docs/rules.md` from the explanations, and checks that it is current.

use std::fmt::Write;
use std::path::Path;

use super::{Level, RULES};

const INTRODUCTION: &str = "\
# Rules

<!-- Generated from src/rules/*.md by `UPDATE_DOCS=1 cargo test --lib rules`. -->

`redislint rule NAME` prints the same text. The rules in the group `strict` are off until you pass
`--extend-select strict`, or name them. In the examples, `expect:` marks the line that is reported.

| Rule | Level | Group | Flags |
| --- | --- | --- | --- |
";

fn render_page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for rule in RULES {
        let level = if rule.level == Level::Error { "error" } else { "warning" };
        let group = if rule.is_strict { "strict" } else { "default" };
        let (name, summary) = (rule.name, rule.get_summary());
        writeln!(page, "| [`{name}`](#{name}) | {level} | {group} | {summary} |").unwrap();
    }
    for rule in RULES {
        write!(page, "\n## {}\n\n{}", rule.name, rule.explanation).unwrap();
    }
    page
}

#[test]
fn rules_page_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, render_page()).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap().lines().eq(render_page().lines()),
        "docs/rules.md is stale: run `UPDATE_DOCS=1 cargo test --lib rules`"
    );
}
