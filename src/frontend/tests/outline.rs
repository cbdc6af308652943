//! Tests of the queries: exact outlines of snippets, and agreement with the IR on every fixture.

use std::path::Path;

use regex::Regex;

use super::*;
use crate::frontend::{Semantics, detect_language};
use crate::source::Span;
use crate::syntax::{ItemKind, Outline, ReferenceKind};

fn parse_outline(path: &str, text: &str) -> Outline {
    let parsed = detect_language(path).unwrap().parse_file(FileId(0), text);
    assert_eq!(parsed.problem, None);
    parsed.outline
}

/// Joins `entries` in source order.
fn join_by_position(entries: impl Iterator<Item = (Span, String)>) -> String {
    let mut entries: Vec<_> = entries.collect();
    entries.sort();
    entries.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(", ")
}

fn render_items(outline: &Outline) -> String {
    let items = outline.get_items().iter();
    join_by_position(items.map(|item| (item.name_span, format!("{:?} {}", item.kind, item.name))))
}

fn render_references(outline: &Outline) -> String {
    join_by_position(
        outline.get_references().iter().map(|reference| {
            (reference.name_span, format!("{:?} {}", reference.kind, reference.name))
        }),
    )
}

fn render_imports(outline: &Outline) -> String {
    join_by_position(outline.imports.iter().map(|import| {
        let dots = ".".repeat(import.relative_level);
        let alias = import.alias.as_ref().map_or(String::new(), |alias| format!(" as {alias}"));
        (import.span, format!("{:?} {dots}{}{alias}", import.kind, import.path))
    }))
}

#[test]
fn extracts_a_java_outline() {
    let text = "package a.b; import c . /* d */ E; import static f.G.*; import module h.i;
        class A extends j.B<K> implements C, D<E> { int x; A() { super(); }
        void m() { n(p.q, r::s, T::new).u(new V<W>() {}); } record R(int y) {} }";
    let outline = parse_outline("A.java", text);
    assert_eq!(
        render_imports(&outline),
        "OwnPackage a.b, Member c.E, Wildcard f.G, ModuleExports h.i"
    );
    assert_eq!(
        render_items(&outline),
        "Class A, Variable x, Function A, Function m, Class R, Variable y"
    );
    assert_eq!(
        render_references(&outline),
        "Supertype B, Supertype C, Supertype D, Construction super, Call n, MemberAccess q, \
         MemberAccess s, Construction T, Call u, Construction V, Supertype V"
    );
    assert_eq!(outline.comments.len(), 1);
    assert!(
        outline.has_item(ItemKind::Function, "A") && !outline.has_item(ItemKind::Function, "R")
    );
    assert_eq!(outline.find_references("q")[0].kind, ReferenceKind::MemberAccess);
}

#[test]
fn extracts_a_module_descriptor() {
    let text = "module a.b { requires c; requires transitive d.e; exports f.g; opens h; }";
    let outline = parse_outline("module-info.java", text);
    assert_eq!(render_imports(&outline), "OwnModule a.b, ModuleExports d.e, ExportedPackage f.g");
}

#[test]
fn extracts_a_python_outline() {
    let text = "import a.b, c as d\nfrom .. import e\nfrom .f.g import (h as i, j)\nfrom . import *\n\
                @k.l\nclass A(m.B[T], with_metaclass(M, C)):  # n\n def f(self):\n  \
                self.x, y = *o.p(), (q)()\n  with r.s as z: pass\ntype U = V";
    let outline = parse_outline("a.py", text);
    assert_eq!(
        render_imports(&outline),
        "Module a.b, Module c as d, Member ..e, Member .f.g.h as i, Member .f.g.j, Wildcard ."
    );
    assert_eq!(
        render_items(&outline),
        "Class A, Function f, Variable x, Variable y, Variable z, Variable U"
    );
    assert_eq!(
        render_references(&outline),
        "Call l, MemberAccess B, Supertype B, Call with_metaclass, Supertype with_metaclass, \
         Supertype M, Supertype C, MemberAccess x, Call p, Call q, MemberAccess s"
    );
    assert_eq!(outline.comments.len(), 1);
}

#[test]
fn extracts_a_lua_outline() {
    let outline = parse_outline("a.lua", "local a = b.c -- d\nlocal function e() f.g(h:i()) end");
    assert_eq!(render_items(&outline), "Variable a, Function e");
    assert_eq!(render_references(&outline), "MemberAccess c, Call g, Call i");
    assert_eq!(outline.comments.len(), 1);
}

/// Returns the path and the text of every source file in `fixtures/`, including those in cases.
fn read_fixture_sources() -> Vec<(String, String)> {
    let code_block = Regex::new(r"(?ms)^```\w+ (\S+)\r?\n(.*?)^```").unwrap();
    let mut sources = Vec::new();
    for entry in ignore::Walk::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")) {
        let path = entry.unwrap().path().to_string_lossy().into_owned();
        if path.ends_with(".md") {
            let text = std::fs::read_to_string(&path).unwrap();
            let blocks = code_block.captures_iter(&text);
            sources.extend(blocks.map(|block| (block[1].to_owned(), block[2].to_owned())));
        } else if detect_language(&path).is_some() {
            let text = std::fs::read_to_string(&path).unwrap();
            sources.push((path, text));
        }
    }
    sources.retain(|(path, _)| detect_language(path).is_some());
    sources
}

/// Returns the classes, functions and calls of `module` whose names are written in `text` and are
/// missing from `outline`, and the number that were checked.
fn find_missing_entries(
    module: &Module,
    outline: &Outline,
    text: &str,
    semantics: &Semantics,
) -> (Vec<String>, usize) {
    let get_text = |span: Span| &text[span.start as usize..span.end as usize];
    let has_item = |kind, span: Span| {
        let mut items = outline.get_items().iter();
        items.any(|item| item.kind == kind && span.contains(item.name_span))
    };
    let has_reference = |span: Span| {
        let mut references = outline.get_references().iter();
        references.any(|reference| {
            span.contains(reference.name_span) && reference.kind != ReferenceKind::Supertype
        })
    };

    // The implicit class of a compact source file is named after the file.
    // A part only holds the methods of a type that another file declares.
    let classes = (module.classes.iter())
        .filter(|class| *class.name == *get_text(class.name_span) && class.kind != ClassKind::Part);
    // A function that takes its name from a property or an assignment is no item.
    let named_functions = if semantics.object_literals { &[][..] } else { &module.functions };
    let functions = named_functions
        .iter()
        .filter(|function| !function.name.is_empty() && !function.is_generated);
    // A call that lowering synthesizes has no separate name: its name span is the whole expression.
    let calls = module.calls.iter().filter(|call| {
        let is_decorator = module
            .functions
            .iter()
            .flat_map(|function| &function.annotations)
            .any(|annotation| annotation.span == module[call.expr].span);
        let is_enum_constant = has_item(ItemKind::Variable, call.name_span);
        (call.name_span != module[call.expr].span || is_decorator)
            && !is_enum_constant
            && !module.split_callee(call).0.is_empty()
    });
    // A constructor function with methods on its prototype is a class.
    let has_class = |span| {
        has_item(ItemKind::Class, span)
            || semantics.object_literals && has_item(ItemKind::Function, span)
    };
    let results: Vec<_> =
        classes
            .map(|class| (class.name_span, has_class(class.name_span)))
            .chain(functions.map(|function| {
                (function.name_span, has_item(ItemKind::Function, function.name_span))
            }))
            .chain(calls.map(|call| (call.name_span, has_reference(call.name_span))))
            .collect();
    let missing = results.iter().filter(|(_, is_found)| !is_found);
    (missing.map(|&(span, _)| get_text(span).to_owned()).collect(), results.len())
}

#[test]
fn the_outline_contains_every_class_function_and_call_of_the_ir() {
    let samples = robustness::SAMPLES.map(|(path, text)| (path.to_owned(), text.to_owned()));
    let (mut failures, mut total_count) = (Vec::new(), 0);
    for (path, text) in read_fixture_sources().into_iter().chain(samples) {
        let language = detect_language(&path).unwrap();
        if language.get_semantics().implicit_calls {
            // No stage relies on the outline of such a file to find its calls or methods.
            continue;
        }
        let outline = language.parse_file(FileId(0), &text).outline;
        let (missing, count) = find_missing_entries(
            &lower_source(&path, &text),
            &outline,
            &text,
            language.get_semantics(),
        );
        failures.extend(missing.iter().map(|name| format!("{path}: {name}")));
        total_count += count;
    }
    assert_eq!(failures, [""; 0]);
    assert!(total_count > 2000, "only {total_count} entries were checked");
}
