//! Go's [`TokenFilters`]. Types and what they embed are found by `scanner` instead.

use crate::frontend::tokens::{self, Occurrence, TokenFilters, strip_qualifier};

pub static TOKEN_FILTERS: TokenFilters = TokenFilters {
    may_declare_function: |(before, after)| {
        // A method's name follows its receiver.
        tokens::may_declare_function((before, after)) || before.trim_end().ends_with(')')
    },
    may_be_assigned,
    may_declare_subclass: |_, _| false,
    may_reexport_all: |_| false,
    ..TokenFilters::DOTTED
};

fn may_be_assigned((before, after): Occurrence) -> bool {
    let next = after.trim_start_matches([' ', '\t', ')']);
    let is_assignment = match next.as_bytes() {
        [b',', ..] => next.lines().next().is_some_and(|line| line.contains('=')),
        [b'=', b'=', ..] | [b'!' | b':', ..] => false,
        [b'/', b'*', ..] | [b'+', b'+', ..] | [b'-', b'-', ..] => true,
        _ => next.trim_start_matches(|character| "+-*/%&|^<>".contains(character)).starts_with('='),
    };
    is_assignment || strip_qualifier(before).trim_end_matches([' ', '(']).ends_with('&')
}
