//! Lowers string literals: plain, raw, bytes, formatted, and implicitly concatenated.

use super::Lowering;

use crate::frontend::literal::{self, Escapes};
use crate::frontend::lowering::Lower;
use crate::ir::{Expr, ExprId};
use crate::syntax::Node;

const TEXT_ESCAPES: Escapes = Escapes {
    gives_bytes: false,
    keeps_backslash: true,
    read_escape: |marker, cursor| match marker {
        'N' => None,
        _ => literal::read_unicode_escape(marker, cursor),
    },
};

const BYTE_ESCAPES: Escapes =
    Escapes { gives_bytes: true, keeps_backslash: true, read_escape: literal::read_c_escape };

impl<'t> Lowering<'t> {
    pub(super) fn lower_string(&mut self, node: Node<'t>) -> Expr {
        let mut parts = Vec::new();
        // The text since the last replacement field; `None` if some of it cannot be decoded.
        let mut pending = Some(String::new());
        for literal in iter_literals(node) {
            // The grammar's `string_content` can omit the end of a raw string, so the text is
            // taken from between the delimiters and the replacement fields.
            let opening = literal.get_child(0).get_text();
            let prefix = opening.trim_end_matches(['"', '\'']).to_ascii_lowercase();
            let get_offset = |position: u32| (position - literal.get_span().start) as usize;
            let mut start = opening.len();
            for field in literal.iter_children().filter(|child| child.get_kind() == "interpolation")
            {
                let segment = literal.get_text().get(start..get_offset(field.get_span().start));
                pending = self.append_segment(pending, segment, &prefix);
                pending = self.append_segment(pending, Some(get_debug_label(field)), "r");
                self.flush_text(pending.replace(String::new()), &mut parts, literal);
                parts.push(self.lower_interpolation(field));
                start = get_offset(field.get_span().end);
            }
            let end = literal.get_text().len().saturating_sub(opening.len() - prefix.len());
            pending = self.append_segment(pending, literal.get_text().get(start..end), &prefix);
        }
        if parts.is_empty() {
            return literal::create_text(pending);
        }
        self.flush_text(pending, &mut parts, node);
        Expr::Concat(parts)
    }

    /// Decodes `segment` according to the literal's lowercase `prefix`, and appends it to `text`.
    fn append_segment(
        &self,
        text: Option<String>,
        segment: Option<&str>,
        prefix: &str,
    ) -> Option<String> {
        let (text, segment) = (text?, segment?);
        // Bytes in another encoding can be valid UTF-8 by chance.
        if !self.is_utf8 && !segment.is_ascii() {
            return None;
        }
        let decode = |source: &str| match prefix {
            _ if prefix.contains('r') => Some(literal::decode_raw(source)),
            _ if prefix.contains('b') => literal::decode_escapes(source, &BYTE_ESCAPES),
            _ => literal::decode_escapes(source, &TEXT_ESCAPES),
        };
        let decoded = if prefix.contains(['f', 't']) {
            decode(&segment.replace("{{", "{").replace("}}", "}"))?
        } else {
            decode(segment)?
        };
        Some(if text.is_empty() { decoded } else { text + &decoded })
    }

    fn flush_text(&mut self, text: Option<String>, parts: &mut Vec<ExprId>, literal: Node<'t>) {
        if text.as_deref() != Some("") {
            parts.push(self.builder.add_expression(literal::create_text(text), literal));
        }
    }

    /// A field with a conversion or a specifier is lowered as `"{!r:>8}".format(value)`.
    fn lower_interpolation(&mut self, field: Node<'t>) -> ExprId {
        let value = self.lower_expression(field.get_field("expression"));
        let specifier = field.get_field("format_specifier").get_text();
        let conversion = match field.get_field("type_conversion").get_text() {
            "" if specifier.is_empty() && !get_debug_label(field).is_empty() => "!r",
            conversion => conversion,
        };
        if specifier.is_empty() && matches!(conversion, "" | "!s") {
            return value;
        }
        let template = self
            .builder
            .add_expression(Expr::Text(format!("{{{conversion}{specifier}}}").into()), field);
        self.builder.add_implicit_call(template, "format", &[value], field)
    }
}

/// Iterates over the literals of an implicit concatenation, or over `node` alone.
pub fn iter_literals(node: Node) -> impl Iterator<Item = Node> {
    let is_concatenation = node.get_kind() == "concatenated_string";
    let literals = is_concatenation.then(|| node.iter_children());
    literals.into_iter().flatten().chain((!is_concatenation).then_some(node))
}

/// Returns the text that `{value=}` prints before the value; empty for any other field.
fn get_debug_label<'t>(field: Node<'t>) -> &'t str {
    let end = field
        .get_child(1)
        .to_option()
        .map_or(field.get_span().end - 1, |suffix| suffix.get_span().start);
    let label = field.get_text().get(1..(end - field.get_span().start) as usize).unwrap_or("");
    if label.trim_end().ends_with('=') { label } else { "" }
}

/// Whether the encoding declaration is absent or names UTF-8.
pub(super) fn is_declared_utf8(text: &str) -> bool {
    let comments = text.lines().take(2).filter(|line| line.trim_start().starts_with('#'));
    let mut names =
        comments.filter_map(|line| line.split_once("coding")?.1.strip_prefix([':', '=']));
    names.next().is_none_or(|name| {
        name.trim_start().to_lowercase().replace(['-', '_'], "").starts_with("utf8")
    })
}
