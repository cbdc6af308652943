//! Checks the order of the top-level modules, on the tokens of every file in `src/`.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::Regex;

/// A module may refer only to itself and to those before it.
const LAYERS: [&str; 24] = [
    "cache",
    "limits",
    "source",
    "syntax",
    "ir",
    "template",
    "frontend",
    "discovery",
    "semantic",
    "flow",
    "interpreter",
    "libraries",
    "facts",
    "analysis",
    "rules",
    "config",
    "gate",
    "fix",
    "report",
    "inventory",
    "live",
    "session",
    "server",
    "cli",
];

/// Redis, its clients and the modelled frameworks. The program's own name is removed first.
static LIBRARY_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i)[rj]edis|valkey|lettuce|spring|django|flask|fastapi|pydantic|celery").unwrap()
});

#[test]
fn modules_respect_the_layer_order() {
    let source_directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut violations, mut modules) = (Vec::new(), Vec::new());
    for entry in ignore::WalkBuilder::new(&source_directory).standard_filters(false).build() {
        let file = entry.unwrap().into_path();
        let path = file.strip_prefix(&source_directory).unwrap().with_extension("");
        let segments: Vec<_> = (path.iter().map(|segment| segment.to_str().unwrap()))
            .filter(|&segment| segment != "mod")
            .collect();
        let is_rust = file.extension().is_some_and(|extension| extension == "rs");
        // The crate roots are in no layer, and unit tests have samples of real code.
        if !is_rust || matches!(segments[..], ["lib" | "main"]) || segments.contains(&"tests") {
            continue;
        }
        modules.push(segments[0].to_owned());
        let found = list_violations(&segments, &fs::read_to_string(&file).unwrap());
        violations.extend(found.iter().map(|violation| format!("{}: {violation}", file.display())));
    }
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
    for layer in LAYERS {
        assert!(modules.iter().any(|module| module == layer), "`{layer}` has no file");
    }
}

#[test]
fn each_kind_of_violation_is_detected() {
    for (code, expected_count) in [
        ("use crate::source::Span; use super::Solver; pub(crate) fn f() {}", 0),
        ("use crate::facts::Key;", 1),
        ("use crate::{ir::Name, facts::{Key, Operation}, rules};", 2),
        ("fn f() { let _ = vec![crate::cli::main()]; }", 1),
        ("use super::super::facts::Key;", 1),
        ("mod inner { use super::super::Solver; use super::super::super::live::Job; }", 1),
        ("use crate::*;", 1),
        ("fn is_redis() -> bool { NAME == \"django.conf\" }", 2),
        ("//! Redis\n/// Spring\nconst NAME: &str = \"redislint.toml\"; // crate::cli", 0),
        ("#[cfg(test)] mod tests { use crate::cli; } use crate::cli;", 1),
    ] {
        let violations = list_violations(&["flow", "solver"], code);
        assert_eq!(violations.len(), expected_count, "{code}: {violations:?}");
    }
    assert!(list_violations(&["facts"], "use crate::libraries::redis;").is_empty());
}

/// `module_path` is the path of the module whose text is `code`, without `crate`.
fn list_violations(module_path: &[&str], code: &str) -> Vec<String> {
    let layer = find_layer(module_path[0])
        .unwrap_or_else(|| panic!("add the module `{}` to `LAYERS`", module_path[0]));
    let mut checker = LayerChecker { layer, violations: Vec::new() };
    checker.check_tokens(code.parse().unwrap(), module_path.len());
    checker.violations
}

fn find_layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|&layer| layer == module)
}

struct LayerChecker {
    layer: usize,
    violations: Vec<String>,
}

impl LayerChecker {
    /// `depth` is the number of `super` segments that lead to the crate root.
    fn check_tokens(&mut self, stream: TokenStream, depth: usize) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let (mut index, mut super_count) = (0, 0);
        let has_text = |index: usize, expected: &str| match tokens.get(index) {
            Some(TokenTree::Ident(name)) => name == expected,
            Some(TokenTree::Punct(mark)) => expected.starts_with(mark.as_char()),
            _ => false,
        };
        while let Some(token) = tokens.get(index) {
            match token {
                TokenTree::Group(group)
                    if group.delimiter() == Delimiter::Bracket
                        && group.stream().to_string().starts_with("doc =") => {}
                // Skips `[cfg(test)] mod name` and the module's body.
                TokenTree::Group(group)
                    if has_text(index + 1, "mod")
                        && group.to_string().replace(' ', "") == "[cfg(test)]" =>
                {
                    index += 3
                }
                TokenTree::Group(group) => {
                    let is_module = index >= 2 && has_text(index - 2, "mod");
                    self.check_tokens(group.stream(), depth + usize::from(is_module));
                }
                TokenTree::Ident(name)
                    if has_text(index + 1, ":") && (name == "crate" || name == "super") =>
                {
                    super_count += 1;
                    if name == "crate" || super_count == depth {
                        self.check_root_member(&tokens[index + 3]);
                    }
                }
                TokenTree::Punct(_) => {}
                _ => {
                    super_count = 0;
                    self.check_mention(&token.to_string());
                }
            }
            index += 1;
        }
    }

    /// `token` follows a path to the crate root.
    fn check_root_member(&mut self, token: &TokenTree) {
        if let TokenTree::Group(group) = token {
            let tokens: Vec<_> = group.stream().into_iter().collect();
            let paths = tokens.split(|token| token.to_string() == ",");
            paths.filter_map(<[_]>::first).for_each(|first| self.check_root_member(first));
        } else if find_layer(&token.to_string()).is_none_or(|layer| layer > self.layer) {
            self.violations.push(format!("`{}` refers to `crate::{token}`", LAYERS[self.layer]));
        }
    }

    fn check_mention(&mut self, text: &str) {
        let text = text.to_lowercase().replace("redislint", "");
        if Some(self.layer) < find_layer("libraries") && LIBRARY_NAME.is_match(&text) {
            self.violations.push(format!("`{text}` names a library outside `libraries`"));
        }
    }
}
