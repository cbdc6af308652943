//! The `[[fixes]]` of the client tables: which code replaces which calls.
//!
//! `docs/client-tables.md` gives their syntax, and `analysis::fixes` applies them. A receiver has only
//! the rewrites that name it, and inherits none through `includes`.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Kind, row};
use crate::source::get_leading_identifier;

/// The variable that stands for the receiver of the replaced call.
pub const RECEIVER_VARIABLE: &str = "receiver";
/// In a pattern and in a replacement, the remaining arguments as they are written.
pub const REST_ARGUMENTS: &str = "...";

/// One `[[fixes]]` table. Its conditions apply to each of its rows.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RewriteGroup {
    pub receivers: Vec<&'static str>,
    /// The methods that may have returned the receiver; empty for any.
    pub created_by: Vec<&'static str>,
    /// Whether the receiver must, or must not, send commands only when they are awaited.
    pub lazy: Option<bool>,
    pub result: ResultUse,
    /// The replacement bypasses the client's key serializer.
    pub raw_keys: bool,
    /// The classes, by qualified name, and the built-in functions that the replacements refer to.
    pub names: Vec<&'static str>,
    /// The first version of each Maven artifact, Go module or npm package that has the replacements.
    pub since: BTreeMap<&'static str, &'static str>,
    /// The packages that wrap the client in an API without the replacements.
    pub not_with: Vec<&'static str>,
    rows: &'static str,
}

/// The uses of a call's result for which the replacement's result is equivalent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ResultUse {
    #[default]
    Any,
    Unused,
    /// It is unused, or is the condition of an `if`.
    Tested,
    /// It is the collection of a for-each loop.
    Iterated,
    /// It is the operand of `await`, which is replaced too.
    Awaited,
}

#[derive(Debug)]
pub struct Rewrite {
    pub group: Arc<RewriteGroup>,
    pub call: CallPattern,
    /// The call that follows `call`, and that the replacement makes unnecessary.
    pub follower: Option<CallPattern>,
    pub replacement: Vec<Fragment>,
}

#[derive(Debug, PartialEq)]
pub struct CallPattern {
    pub method: &'static str,
    pub arguments: Vec<ArgumentPattern>,
    /// Further arguments may follow.
    pub has_rest: bool,
}

#[derive(Debug, PartialEq)]
pub struct ArgumentPattern {
    /// A variable may be passed by this keyword, and a literal must be.
    pub keyword: Option<&'static str>,
    pub value: Fragment,
    pub constraint: Option<Constraint>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fragment {
    Literal(&'static str),
    Variable(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constraint {
    /// The argument may be of this kind, and is known to be of no other.
    Kind(Kind),
    /// The argument is known to have the static type with this simple name.
    Type(&'static str),
}

impl RewriteGroup {
    pub(super) fn parse_rewrites(self) -> Result<Vec<Rewrite>> {
        let group = Arc::new(self);
        let parse_line = |line| parse_rewrite(line, &group).with_context(|| format!("`{line}`"));
        row::iter_rows(group.rows).map(parse_line).collect()
    }
}

/// `call(arguments); follower(arguments) => replacement`.
fn parse_rewrite(line: &'static str, group: &Arc<RewriteGroup>) -> Result<Rewrite> {
    let (calls, replacement) = line.split_once(" => ").context("no ` => `")?;
    let mut calls = calls.splitn(2, ';').map(parse_call_pattern);
    let call = calls.next().context("no call")??;
    let (follower, replacement) = (calls.next().transpose()?, parse_replacement(replacement));
    let arguments = [&call].into_iter().chain(&follower).flat_map(|call| &call.arguments);
    let mut bound: Vec<_> = arguments.map(|argument| argument.value).collect();
    bound.push(Fragment::Variable(RECEIVER_VARIABLE));
    bound.extend(call.has_rest.then_some(Fragment::Variable(REST_ARGUMENTS)));
    for fragment in &replacement {
        if let Fragment::Variable(name) = fragment {
            ensure!(bound.contains(fragment), "no pattern binds `{name}`");
        }
    }
    Ok(Rewrite { group: group.clone(), call, follower, replacement })
}

fn parse_call_pattern(text: &'static str) -> Result<CallPattern> {
    let (method, list) = text.trim().split_once('(').context("no `(`")?;
    let list = list.strip_suffix(')').context("no `)`")?;
    let fixed = list.trim_end_matches(REST_ARGUMENTS);
    let arguments = fixed.trim_end().split_terminator(',').map(parse_argument_pattern);
    Ok(CallPattern {
        method,
        arguments: arguments.collect::<Result<_>>()?,
        has_rest: fixed != list,
    })
}

/// `keyword=$variable:constraint` or `keyword=literal`, in which the keyword and the constraint are
/// optional.
fn parse_argument_pattern(text: &'static str) -> Result<ArgumentPattern> {
    let (keyword, text) = match text.trim().split_once('=') {
        Some((keyword, value)) => (Some(keyword), value),
        None => (None, text.trim()),
    };
    let Some(variable) = text.strip_prefix('$') else {
        return Ok(ArgumentPattern { keyword, value: Fragment::Literal(text), constraint: None });
    };
    let (name, constraint) = match variable.split_once(':') {
        Some((name, word)) if word.starts_with(char::is_uppercase) => {
            (name, Some(Constraint::Type(word)))
        }
        Some((name, word)) => {
            let kind = row::lookup_word(row::KINDS, word);
            (name, Some(Constraint::Kind(kind.with_context(|| format!("unknown kind `{word}`"))?)))
        }
        None => (variable, None),
    };
    Ok(ArgumentPattern { keyword, value: Fragment::Variable(name), constraint })
}

fn parse_replacement(mut text: &'static str) -> Vec<Fragment> {
    let mut fragments = Vec::new();
    while let Some((literal, rest)) = text.split_once('$') {
        let name = if rest.starts_with(REST_ARGUMENTS) {
            REST_ARGUMENTS
        } else {
            get_leading_identifier(rest)
        };
        fragments.extend([Fragment::Literal(literal), Fragment::Variable(name)]);
        text = &rest[name.len()..];
    }
    fragments.push(Fragment::Literal(text));
    fragments
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse_line(line: &'static str) -> Result<Rewrite> {
        parse_rewrite(line, &Arc::default())
    }

    #[test]
    fn invalid_row_error_names_the_cause() {
        let parse_error = |line| parse_line(line).unwrap_err().to_string();
        assert_eq!(parse_error("del(...)"), "no ` => `");
        assert_eq!(parse_error("del($key) => unlink($keys)"), "no pattern binds `keys`");
        assert_eq!(parse_error("del($key) => unlink($...)"), "no pattern binds `...`");
        assert_eq!(parse_error("del($key:word) => unlink($key)"), "unknown kind `word`");
        assert_eq!(parse_error("set($key); expire($key => set($key)"), "no `)`");
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn formatted_row_parses_to_its_variables_and_literals(
            parts in prop::collection::vec(("[a-z]{1,5}", prop::option::of("[a-z]{1,4}"), "[(),. →]{1,4}"), 0..5),
        ) {
            let format_argument = |(name, keyword, _): &(String, Option<String>, String)| {
                keyword.as_ref().map_or_else(|| format!("${name}"), |keyword| format!("{keyword}=${name}:String"))
            };
            let arguments: Vec<_> = parts.iter().map(format_argument).collect();
            let replacement: String = parts.iter().map(|(name, _, literal)| format!("${name}{literal}")).collect();
            let rewrite = parse_line(format!("call({}) => {replacement}", arguments.join(", ")).leak()).unwrap();

            let parsed = rewrite.call.arguments;
            prop_assert_eq!(parsed.len(), parts.len());
            for (argument, (name, keyword, _)) in parsed.iter().zip(&parts) {
                prop_assert!(matches!(argument.value, Fragment::Variable(variable) if variable == name));
                prop_assert_eq!(argument.keyword, keyword.as_deref());
                prop_assert_eq!(argument.constraint, keyword.as_ref().map(|_| Constraint::Type("String")));
            }
            let format_fragment = |fragment: &Fragment| match fragment {
                Fragment::Literal(text) => (*text).to_owned(),
                Fragment::Variable(name) => format!("${name}"),
            };
            prop_assert_eq!(rewrite.replacement.iter().map(format_fragment).collect::<String>(), replacement);
        }
    }
}
