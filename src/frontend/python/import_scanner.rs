//! Reads Python's import statements from tokens, since most files are never parsed.
//!
//! `discovery` loads imported files with the answers, and the semantic layer follows re-exports. Each
//! answer is a superset.

use std::ops::Range;

use super::{Python, lexer};
use crate::frontend::tokens::{
    ImportAlias, ImportScanner, ModuleUse, Occurrence, QUOTES, find_qualifier, is_blank,
    iter_preceding_code, strip_qualifier,
};
use crate::source::{
    SourceFile, get_leading_identifier, get_trailing_identifier, is_identifier_character,
};

const VALUE_KEYWORDS: [&str; 6] = ["return", "yield", "else", "or", "and", "in"];

impl ImportScanner for Python {
    fn list_aliases<'t>(&self, source: &'t SourceFile) -> Vec<ImportAlias<'t>> {
        let read_alias = |(before, after): Occurrence<'t>| ImportAlias {
            original: get_trailing_identifier(before.trim_end_matches(is_blank)),
            alias: get_leading_identifier(after.trim_start_matches(is_blank)),
            package: find_import_package(before),
            offset: before.len(),
        };
        source.find_occurrences("as").map(read_alias).collect()
    }

    fn list_import_ranges(&self, source: &SourceFile) -> Vec<Range<usize>> {
        let get_range = |(before, after): Occurrence| {
            before.len()..source.text.len() - after.len() + get_import_list(after).len()
        };
        source.find_occurrences("import").map(get_range).collect()
    }

    fn classify_module_use<'t>(
        &self,
        (before, after): Occurrence<'t>,
        parent: Option<&str>,
    ) -> ModuleUse<'t> {
        let Some(names) = find_imported_names(after) else { return classify_operand(after) };
        if find_qualifier(before).zip(parent).is_some_and(|(written, parent)| written != parent) {
            return ModuleUse::Unrelated;
        }
        if names.contains('*') { ModuleUse::WildcardImport } else { ModuleUse::Import(names) }
    }

    fn may_be_value(&self, (before, after): Occurrence) -> bool {
        matches!(classify_operand(after), ModuleUse::Value)
            && iter_preceding_code(strip_qualifier(before)).any(|code| {
                code.ends_with(['=', '(', '[', '{', ',', ':'])
                    || VALUE_KEYWORDS.contains(&get_trailing_identifier(code))
            })
    }
}

/// Returns the dotted name of each module or member that `text` imports. A relative name keeps its dots.
pub fn list_imports(text: &str) -> Vec<String> {
    let mut imports = Vec::new();
    let mut code_ranges = lexer::LEXER.iter_code(text).peekable();
    for offset in memchr::memmem::find_iter(text.as_bytes(), "import") {
        while code_ranges.next_if(|code| code.end <= offset).is_some() {}
        let (before, after) = (&text[..offset], &text[offset + "import".len()..]);
        if code_ranges.peek().is_none_or(|code| offset < code.start)
            || before.ends_with(is_identifier_character)
        {
            continue;
        }
        if let Some(arguments) = after.strip_prefix("_module(") {
            let literal = arguments.trim_start().strip_prefix(QUOTES);
            imports.extend(
                literal.and_then(|literal| literal.split(QUOTES).next()).map(str::to_owned),
            );
        } else if !after.starts_with(is_identifier_character) {
            let package = find_from_clause(before).unwrap_or_default();
            let separator = if package.is_empty() || package.ends_with('.') { "" } else { "." };
            let lines = get_import_list(after).lines();
            let code: Vec<_> = lines.filter_map(|line| line.split('#').next()).collect();
            let items = code.join(" ").replace(['(', ')', '\\'], " ");
            let names = items.split(',').filter_map(|item| item.split_whitespace().next());
            imports.extend(names.map(|name| format!("{package}{separator}{name}")));
        }
    }
    imports
}

/// Returns `a.b` if `before`, which precedes `import`, ends with `from a.b`.
fn find_from_clause(before: &str) -> Option<&str> {
    fn trim_spaces(text: &str) -> &str {
        let code = text.trim_end_matches([' ', '\t']);
        let continued = code.strip_suffix("\\\n").or_else(|| code.strip_suffix("\\\r\n"));
        continued.unwrap_or(code).trim_end_matches([' ', '\t'])
    }
    let clause = trim_spaces(before);
    let keyword = strip_qualifier(clause);
    (get_trailing_identifier(trim_spaces(keyword)) == "from").then(|| &clause[keyword.len()..])
}

/// Classifies the identifier before `after`. A module is neither called, indexed nor assigned.
fn classify_operand(after: &str) -> ModuleUse<'_> {
    match after.strip_prefix('.').map(get_leading_identifier) {
        None if after.trim_start_matches(' ').starts_with(['(', '[', '=']) => ModuleUse::Unrelated,
        None | Some("") => ModuleUse::Value,
        Some(member) => ModuleUse::Member(member),
    }
}

/// Returns the names that a `from` statement imports, if `after` follows its module's name.
pub fn find_imported_names(after: &str) -> Option<&str> {
    let rest = after.trim_start_matches([' ', '\t']);
    let rest = rest.strip_prefix('\\').map_or(rest, |next| next.trim_start_matches(is_blank));
    rest.strip_prefix("import").map(get_import_list)
}

/// Returns the start of `text`, which follows `import`, up to the end of the statement.
fn get_import_list(text: &str) -> &str {
    let is_bracketed = text.trim_start_matches([' ', '\t']).starts_with('(');
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        let code = line.split(['#', ';']).next().unwrap_or(line);
        let is_continued = match is_bracketed {
            true => !code.contains(')'),
            false => code.trim_end().ends_with('\\'),
        };
        // What does not look like names is no import statement, or a broken one.
        if !is_continued || code.contains(['=', ':']) {
            return &text[..length + code.len()];
        }
        length += line.len();
    }
    text
}

/// Returns `a.b` if `before` ends with `from a.b import c` or `import a.b.c` and a space. Returns an
/// empty string for any other text, also if that is a longer import statement.
fn find_import_package(before: &str) -> &str {
    let name = before.trim_end_matches(' ');
    let statement = strip_qualifier(name);
    match name[statement.len()..].rsplit_once('.') {
        Some((package, _)) => package,
        None => statement.strip_suffix("import ").and_then(find_from_clause).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_package_of_an_import_is_read_only_from_a_simple_statement() {
        for (before, expected) in [
            ("from a.b import c ", "a.b"),
            ("import a.b.c ", "a.b"),
            ("from .b import c ", ".b"),
            ("from a.b import d, c ", ""),
            ("import c ", ""),
        ] {
            assert_eq!(find_import_package(before), expected, "{before}");
        }
    }

    #[test]
    fn comments_and_literals_import_nothing() {
        let text =
            "# import a\n'''\nimport b\n'''\nx = 'import c'\nreimport = 1\nimport d; import e";
        assert_eq!(list_imports(text), ["d", "e"]);
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn every_statement_form_gives_its_names(
            package in r"\.{0,2}[a-e]{1,3}(\.[a-e]{1,3})?",
            names in prop::collection::vec("[a-eé_]{1,4}", 1..4),
            alias in "( as x)?",
            newline in "\r?\n",
        ) {
            let qualified: Vec<_> = names.iter().map(|name| format!("{package}.{name}")).collect();
            let list = |separator: &str| names.join(&format!("{alias},{separator}"));
            for text in [
                format!("import {}{alias}  # comment{newline}", qualified.join(", ")),
                format!("    from {package} import {}{newline}x = 1", list(" ")),
                format!("from {package} import {}", list(&format!(" \\{newline}  "))),
                format!("from {package} \\{newline}  import {}", list(" ")),
                format!("from {package} import ({newline}{},)", list(&format!(" # a, b{newline}"))),
            ] {
                prop_assert_eq!(&list_imports(&text), &qualified);
            }
        }
    }
}
