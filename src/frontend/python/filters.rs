//! Python's [`TokenFilters`].

use super::import_scanner::find_imported_names;
use super::library::find_function_intrinsic;
use crate::frontend::tokens::classes::{may_be_aliased, may_be_in_class_header};
use crate::frontend::tokens::{self, Occurrence, QUOTES, TokenFilters, is_blank};
use crate::ir::Intrinsic;
use crate::source::{get_trailing_identifier, iter_identifiers};

/// A string after a longer list of arguments is taken for the name of an attribute.
const MAX_ARGUMENT_BYTES: usize = 4_096;

pub static TOKEN_FILTERS: TokenFilters = TokenFilters {
    may_be_member: |(before, _)| tokens::may_follow_receiver(before) || may_name_attribute(before),
    may_declare_function: tokens::may_declare_function,
    may_declare_class: |(before, _)| tokens::may_follow_keyword(before, &["class"]),
    may_continue_path,
    may_declare_subclass: |source, name| {
        may_be_in_class_header(source, name, &["class"])
            || source.find_occurrences(name).any(may_be_aliased)
    },
    may_reexport_all: |source| {
        let mut imports = source.find_occurrences("import");
        imports.any(|(_, after)| after.trim_start_matches(is_blank).starts_with('*'))
    },
    ..TokenFilters::DOTTED
};

/// A `from` statement ends a path, unless it imports the next segment.
fn may_continue_path(first: Occurrence, segments: &[&str]) -> bool {
    tokens::may_continue_path(first, segments, |after, segment| {
        find_imported_names(after).is_none_or(|names| {
            names.contains('*') || iter_identifiers(names).any(|name| name == segment)
        })
    })
}

/// Whether the identifier after `before` may start a string that is passed to a function such as `getattr`.
fn may_name_attribute(before: &str) -> bool {
    let Some(arguments) = before.strip_suffix(QUOTES) else { return false };
    let mut depth = 0;
    for (index, byte) in arguments.bytes().enumerate().rev().take(MAX_ARGUMENT_BYTES) {
        match byte {
            b')' | b']' | b'}' => depth += 1,
            b'(' | b'[' | b'{' if depth > 0 => depth -= 1,
            b'[' | b'{' => return false,
            b'(' => {
                let callee = get_trailing_identifier(arguments[..index].trim_end_matches(is_blank));
                return callee.is_empty()
                    || find_function_intrinsic(callee) == Some(Intrinsic::Attribute);
            }
            // A string or a comment may contain any bracket.
            b'"' | b'\'' | b'#' => break,
            _ => {}
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_names_an_attribute_only_in_a_call_that_may_read_one() {
        for before in
            ["getattr(store, '", "getattr (find(a)[0],\n \"", "getattr(a[')'], '", "getattr(a, ('"]
        {
            assert!(may_name_attribute(before), "{before}");
        }
        for before in ["open(path, '", "row['", "getattr(a, b, {'", "getattr(a, "] {
            assert!(!may_name_attribute(before), "{before}");
        }
    }

    #[test]
    fn a_dotted_path_is_ruled_out_only_where_it_diverges() {
        for (text, is_expected) in [
            ("from django.core.cache import caches", true),
            ("from django.core import (\n  mail,\n  cache as c)", true),
            ("from django.core import (mail,  # a)\n cache)", true),
            ("from django.core import mail, \\\n cache", true),
            ("from django.core \\\n import cache", true),
            ("from django.core import *", true),
            ("from django import core", true),
            ("import django\nimport other", true),
            ("import django.core as base", true),
            ("import django . core . cache", true),
            ("compat.django.core.cache", true),
            ("from django.core.mail import cache", false),
            ("from django.core import mail\ncache = 1", false),
            ("from django import forms", false),
            ("www.django/core/cache", false),
        ] {
            let occurrence = text.split_once("django").unwrap();
            assert_eq!(may_continue_path(occurrence, &["core", "cache"]), is_expected, "{text}");
        }
    }
}
