//! Traces the name at a position to the literals that its value consists of.
//!
//! The language server matches them with the origins of keys, to find the keys that a constant is
//! part of. The name is evaluated with no calling context.

use crate::interpreter::Resolver;
use crate::ir::{Expr, ExprId, FunctionId, Node};
use crate::semantic::Unit;
use crate::source::{Span, get_leading_identifier, get_trailing_identifier};
use crate::syntax::ItemKind;

pub struct TracedName {
    pub span: Span,
    /// For each value of the name, the spans that contain its literals. None is empty.
    pub alternatives: Vec<Vec<Span>>,
}

pub(super) fn trace_name(resolver: &Resolver, cursor: Span) -> Option<TracedName> {
    let files = resolver.project.files;
    let (before, after) = files.sources[cursor.file].text.split_at(cursor.start as usize);
    let span = Span {
        start: cursor.start - get_trailing_identifier(before).len() as u32,
        end: cursor.start + get_leading_identifier(after).len() as u32,
        ..cursor
    };
    let (name, unit) = (files.sources.get_text(span), files.load_unit(cursor.file)?);
    let is_declaration = files.has_relevant_outline(cursor.file, name, |outline| {
        let mut items = outline.find_items(name).iter();
        items.any(|item| item.kind == ItemKind::Variable && item.name_span == span)
    });
    let mut fields = unit.iter_classes().flat_map(|class| &class.get().fields);
    let initializer = fields.find(|field| field.name_span == span).and_then(|field| field.value);
    let expr = initializer.or_else(|| find_named_expression(unit, name, span)).or_else(|| {
        let global = unit.globals.get(name)?;
        (is_declaration || is_in_top_level_expression(unit, span)).then_some(*global)
    })?;

    let mut interpreter = resolver.create_context_free_interpreter();
    let values = interpreter.evaluate_in_unit(unit, expr);
    let mut alternatives: Vec<Vec<Span>> = (interpreter.convert_to_key_texts(values, unit).iter())
        .map(|text| text.list_origins().iter().map(|origin| origin.span).collect())
        .collect();
    alternatives.retain(|spans| !spans.is_empty());
    // An enum constant or a key object has its literals among the arguments of its initializer.
    if initializer.is_some() {
        alternatives.push(vec![Span { end: unit[expr].span.end.max(span.end), ..span }]);
    }
    Some(TracedName { span, alternatives })
}

/// Finds the expression whose last identifier is `name`, at `span`.
fn find_named_expression(unit: &Unit, name: &str, span: Span) -> Option<ExprId> {
    let fragments = unit.find_fragments_at(span.start);
    let mut expressions = fragments.flat_map(|fragment| fragment.get().iter_expressions());
    let is_named = |&(expr, node): &(ExprId, &Node)| {
        node.span.end == span.end && unit.get_name(expr) == Some(name)
    };
    expressions.find(is_named).map(|(expr, _)| expr)
}

/// Top-level code refers to a global by its definition, so such a use has no expression of its own.
fn is_in_top_level_expression(unit: &Unit, span: Span) -> bool {
    let enclosing = unit
        .find_fragments_at(span.start)
        .flat_map(|fragment| &fragment.get().nodes)
        .filter(|node| node.span.contains(span));
    enclosing.min_by_key(|node| node.span.end - node.span.start).is_some_and(|node| {
        node.function == FunctionId::TOP
            && !matches!(node.expr, Expr::Function(_) | Expr::Class(_) | Expr::Text(_))
    })
}
