//! The [`TokenFilters`] of TypeScript and JavaScript.

use crate::frontend::tokens::classes::{may_be_aliased, may_be_in_class_header};
use crate::frontend::tokens::{
    Occurrence, QUOTES, TokenFilters, is_blank, iter_preceding_code, may_be_definition,
    may_follow_keyword, may_follow_receiver, strip_qualifier,
};
use crate::ir::DEFAULT_EXPORT_PREFIX;
use crate::source::SourceFile;

pub static TOKEN_FILTERS: TokenFilters = TokenFilters {
    may_be_member: may_be_property,
    may_be_member_or_key: may_be_property,
    // An object literal defines a function with no keyword.
    may_declare_function: may_be_definition,
    may_be_assigned: may_be_assigned_property,
    may_declare_subclass,
    may_reexport_all,
    may_start_in_comment: |line| line.starts_with(['/', '*']),
    ..TokenFilters::DOTTED
};

/// A property's name may also be a key in a pattern or a subscript, or be private.
fn may_be_property((before, _): Occurrence) -> bool {
    may_follow_receiver(before)
        || before.ends_with(['#', '"', '\'', '`'])
        || iter_preceding_code(before).any(|code| code.ends_with(['{', ',']))
}

/// Whether a member's name is followed by an assignment or an increment.
fn may_be_assigned_property((before, after): Occurrence) -> bool {
    let next =
        after.trim_start_matches(|character| is_blank(character) || "\"']".contains(character));
    let operand = next.trim_start_matches(['+', '-', '*', '/', '%', '|', '&', '?']);
    (may_follow_receiver(before) || before.ends_with(QUOTES))
        && (operand.starts_with('=') && !operand.starts_with("==")
            || ["++", "--", "/"].iter().any(|token| next.starts_with(token))
            || strip_qualifier(before).ends_with(['+', '-']))
}

/// Any import or export may rename a class, and no token precedes a default export's name.
fn may_declare_subclass(source: &SourceFile, name: &str) -> bool {
    let may_rename_or_extend = |(before, after): Occurrence| {
        after.trim_start().starts_with(':')
            || may_follow_keyword(before, &["class", "interface", "default"])
            || may_follow_keyword(strip_qualifier(before), &["extends"])
            || source.contains_identifier("exports")
            || may_be_aliased((before, after))
    };
    name.starts_with(DEFAULT_EXPORT_PREFIX)
        || source.find_occurrences(name).any(may_rename_or_extend)
        || may_be_in_class_header(source, name, &["class", "interface"])
}

fn may_reexport_all(source: &SourceFile) -> bool {
    source.contains_identifier("exports")
        || source.find_occurrences("export").any(|(_, after)| {
            after.trim_start_matches(" type").trim_start_matches(is_blank).starts_with('*')
        })
}
