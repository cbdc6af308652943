//! Java's [`TokenFilters`].

use crate::frontend::tokens::classes::{find_header_end, may_be_in_class_header};
use crate::frontend::tokens::{
    self, Occurrence, TokenFilters, may_follow_keyword, strip_qualifier,
};

const CLASS_KEYWORDS: &[&str] = &["class", "interface", "enum", "record"];

pub static TOKEN_FILTERS: TokenFilters = TokenFilters {
    may_declare_function: tokens::may_declare_function,
    may_declare_class: |(before, _)| may_follow_keyword(before, CLASS_KEYWORDS),
    may_declare_subclass: |source, name| {
        source.find_occurrences(name).any(may_be_anonymous_base)
            || may_be_in_class_header(source, name, CLASS_KEYWORDS)
    },
    may_reexport_all: |_| false,
    ..TokenFilters::DOTTED
};

fn may_be_anonymous_base((before, after): Occurrence) -> bool {
    // The arguments of an anonymous class's constructor end with its body.
    may_follow_keyword(strip_qualifier(before), &["new"])
        && find_header_end(after).is_none_or(|end| after[end..].starts_with('{'))
}
