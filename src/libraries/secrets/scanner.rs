//! Finds the values that are bound to the name of a secret, in text that need not be valid syntax.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::find_credential_ranges;
use super::names::{is_secret_name, may_name_secret};
use crate::frontend::detect_language;
use crate::source::get_leading_identifier;

/// A name and the separator before its value: `name=`, `"name": `, `${name:` or `<name>`.
static BINDING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(\$\{|<)?([A-Za-z0-9_.-]+)(\\?["']\]?)?([ \t]*[=:][ \t]*|>)"#).unwrap()
});

/// The byte ranges that [`super::mask_secrets`] replaces: sorted, disjoint and within one line each.
pub fn find_secret_ranges(path: &str, text: &str) -> Vec<Range<usize>> {
    let mut scanner = Scanner { text, ranges: Vec::new() };
    match detect_language(path) {
        Some(language) => scanner.scan_code(language.get_line_comment_token()),
        None => scanner.scan_plain_text(0..text.len(), TextKind::Settings),
    }
    scanner.ranges.extend(find_credential_ranges(text));
    scanner.into_disjoint_ranges()
}

/// Whether a literal is a key prefix or a key template, as in `ACCESS_TOKEN = "token:%s"`.
fn is_key_template(literal: &str) -> bool {
    literal.ends_with(':')
        || [":%s", ":%d", ":{", ":${"].iter().any(|marker| literal.contains(marker))
}

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    /// A settings file or a comment, where an unquoted value may contain spaces.
    Settings,
    /// The content of a string literal, where `token:1` is a key and not a binding.
    Literal,
}

/// The state of one open bracket, or of the top level.
#[derive(Default)]
struct Bracket<'t> {
    /// The name before the bracket, or an empty string.
    callee: &'t str,
    is_subscript: bool,
    argument_index: usize,
    /// The whole bracket is part of a secret's value.
    is_in_secret: bool,
    /// The current argument or statement binds a secret name.
    binds_secret: bool,
}

impl Bracket<'_> {
    fn is_secret(&self) -> bool {
        self.is_in_secret || self.binds_secret
    }

    fn is_secret_literal(&self, literal: &str, previous_token: &str) -> bool {
        // Client constructors take a password by position, after the host and the port.
        let is_constructor = self.callee.starts_with("Jedis") || self.callee.ends_with("Redis");
        if is_constructor && self.argument_index >= 2 && previous_token == "," {
            return true;
        }
        let is_lookup = self.is_subscript
            || ["get", "pop", "env", "config"].iter().any(|verb| self.callee.contains(verb));
        let is_lookup_name = is_lookup && self.argument_index == 0 && !self.binds_secret;
        self.is_secret() && !is_lookup_name && !is_key_template(literal)
    }
}

struct Scanner<'t> {
    text: &'t str,
    ranges: Vec<Range<usize>>,
}

impl Scanner<'_> {
    /// Finds the string literals in values that are assigned or passed to a secret name.
    fn scan_code(&mut self, comment_marker: &str) {
        let text = self.text;
        let (mut bracket, mut enclosing) = (Bracket::default(), Vec::new());
        // The previous token; a literal is given without its quotes.
        let (mut previous, mut previous_is_literal) = ("", false);
        // The last name of a dotted path, and whether the name before it marks a secret.
        let (mut name, mut has_secret_receiver) = ("", false);
        let mut offset = 0;
        while let Some(character) = text[offset..].chars().next() {
            let rest = &text[offset..];
            if rest.starts_with(comment_marker) || rest.starts_with("/*") {
                let block_end = rest.starts_with("/*").then(|| rest.find("*/"));
                let length = block_end.unwrap_or_else(|| rest.find('\n')).unwrap_or(rest.len());
                self.scan_plain_text(offset..offset + length, TextKind::Settings);
                offset += length;
                continue;
            }
            if matches!(character, '"' | '\'' | '`') {
                let (content, end) = find_literal(text, offset);
                if bracket.is_secret_literal(&text[content.clone()], previous) {
                    self.ranges.push(content.clone());
                } else {
                    self.scan_plain_text(content.clone(), TextKind::Literal);
                }
                (name, previous, previous_is_literal) = (&text[content.clone()], "\"", true);
                offset = end;
                continue;
            }
            let word = get_leading_identifier(rest);
            let token = if word.is_empty() { &rest[..character.len_utf8()] } else { word };
            offset += token.len();
            match character {
                _ if !word.is_empty() => {
                    has_secret_receiver = previous == "." && is_secret_name(name);
                    name = word;
                }
                '\n' if !matches!(previous, "=" | "+" | "\\" | ",") => bracket.binds_secret = false,
                _ if character.is_whitespace() => continue,
                '=' | ':' => bracket.binds_secret |= may_name_secret(name),
                ',' => {
                    bracket.argument_index += 1;
                    bracket.binds_secret = previous_is_literal && may_name_secret(name);
                }
                ';' => bracket.binds_secret = false,
                '(' | '[' | '{' => {
                    let is_secret_call = character == '('
                        && (is_secret_name(name) || (has_secret_receiver && name == "of"));
                    let inner = Bracket {
                        callee: name,
                        is_subscript: character == '[' && !name.is_empty(),
                        is_in_secret: bracket.is_secret() || is_secret_call,
                        ..Bracket::default()
                    };
                    enclosing.push(std::mem::replace(&mut bracket, inner));
                }
                ')' | ']' | '}' => bracket = enclosing.pop().unwrap_or_default(),
                _ => {}
            }
            if word.is_empty() && !matches!(character, '.' | ']') {
                name = "";
            }
            (previous, previous_is_literal) = (token, false);
        }
    }

    /// Finds the values of `name=value` and `name: value` pairs in `range` of the text.
    fn scan_plain_text(&mut self, range: Range<usize>, kind: TextKind) {
        let text = &self.text[range.clone()];
        let mut offset = 0;
        while let Some(captures) = BINDING.captures_at(text, offset) {
            let binding = captures.get_match();
            offset = binding.end();
            let (opener, separator) = (captures.get(1).map(|group| group.as_str()), &captures[4]);
            let before = text[..binding.start()].trim_end_matches([' ', '\t']);
            let is_whole_line =
                kind == TextKind::Settings && (before.is_empty() || before.ends_with('\n'));
            let is_binding = match separator {
                ">" => opener == Some("<"),
                ":" => opener == Some("${") || captures.get(3).is_some() || is_whole_line,
                _ => true,
            };
            if !is_binding || !may_name_secret(&captures[2]) {
                continue;
            }
            let terminators = match opener {
                Some("<") => "<\r\n",
                Some(_) => "}\r\n",
                None if is_whole_line => "\r\n",
                None if kind == TextKind::Settings => ",}\r\n",
                None => ",;&} \t\r\n",
            };
            let value = find_value(text, offset, terminators);
            offset = value.end;
            let is_reference =
                kind == TextKind::Literal && text[value.clone()].starts_with(['{', '%']);
            if !is_reference && !is_key_template(&text[value.clone()]) {
                self.ranges.push(range.start + value.start..range.start + value.end);
            }
        }
    }

    fn into_disjoint_ranges(mut self) -> Vec<Range<usize>> {
        self.ranges.sort_by_key(|range| range.start);
        let mut disjoint: Vec<Range<usize>> = Vec::new();
        for range in self.ranges {
            let mut start = range.start;
            for line in self.text[range].split_inclusive('\n') {
                let end = start + line.trim_end_matches(['\r', '\n']).len();
                match disjoint.last_mut() {
                    Some(last) if start <= last.end => last.end = last.end.max(end),
                    _ if start < end => disjoint.push(start..end),
                    _ => {}
                }
                start += line.len();
            }
        }
        disjoint
    }
}

/// Returns the content range and the end offset of the string literal that opens at `start`. Unless
/// its quotes are triple, a literal that is not closed ends with its line.
fn find_literal(text: &str, start: usize) -> (Range<usize>, usize) {
    let bytes = text.as_bytes();
    let is_triple = bytes[start..].starts_with(&[bytes[start]; 3]);
    let quote = &bytes[start..start + if is_triple { 3 } else { 1 }];
    let content_start = start + quote.len();
    let mut offset = content_start;
    while offset < bytes.len() && (is_triple || bytes[offset] != b'\n') {
        if bytes[offset..].starts_with(quote) {
            return (content_start..offset, offset + quote.len());
        }
        offset += if bytes[offset] == b'\\' { 2 } else { 1 };
    }
    let end = offset.min(bytes.len());
    (content_start..end, end)
}

/// The range of the value at `start`: the content of its quotes, or the text before a terminator.
fn find_value(text: &str, start: usize, terminators: &str) -> Range<usize> {
    let rest = &text[start..];
    if rest.starts_with(['"', '\'']) {
        return find_literal(text, start).0;
    }
    if let Some(content) = rest.strip_prefix("\\\"") {
        return start + 2..start + 2 + content.find("\\\"").unwrap_or(content.len());
    }
    start..start + rest.find(|character| terminators.contains(character)).unwrap_or(rest.len())
}
