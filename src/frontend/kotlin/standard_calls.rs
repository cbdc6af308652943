//! Lowers the standard library's methods that are compositions of modelled operations.
//!
//! A call is rewritten by its name alone, and so only if no Kotlin file declares that name.

use super::Lowering;
use super::calls::CallSyntax;
use super::grammar::get_identifier;
use super::library::{OR_IF_EMPTY, REPLACE_COUNTED};
use crate::frontend::lowering::create_positional_argument;
use crate::ir::{Argument, Expr, ExprId, Operator};

/// The rewritten methods whose lambda takes an item.
pub const ITEM_CALLBACKS: [&str; 8] =
    ["all", "any", "count", "filterNot", "find", "mapNotNull", "none", "sumOf"];

impl<'t> Lowering<'t> {
    /// Returns `None` if `call` is not rewritten.
    pub(super) fn lower_standard_method(
        &mut self,
        receiver: ExprId,
        arguments: &[Argument],
        call: CallSyntax<'t>,
    ) -> Option<ExprId> {
        let name = get_identifier(call.name);
        let is_declared = self.iter_visible_functions(name).next().is_some();
        let has_lambda = call.get_trailing_lambda().to_option().is_some();
        // The index has every function that takes a lambda, with its visibility.
        if is_declared || !has_lambda && name != "joinToString" && self.index.is_callable(name) {
            return None;
        }
        let pass_arguments = |this: &mut Self, receiver, method| {
            this.call_member(receiver, method, arguments.to_vec(), call.name, call.span)
        };
        let call_method = |this: &mut Self, receiver, method, operands: &[ExprId]| {
            this.builder.add_implicit_call(receiver, method, operands, call.name)
        };
        Some(match (name, arguments) {
            ("joinToString", _) => self.lower_join(receiver, arguments, call),
            ("orEmpty", []) => {
                let empty = self.builder.add_expression(Expr::Text("".into()), call.name);
                self.builder.add_expression(Expr::Binary(Operator::Or, receiver, empty), call.span)
            }
            ("plus", [operand]) => {
                self.builder.add_expression(Expr::Sum(vec![receiver, operand.value]), call.span)
            }
            // Unlike Java's, its pattern is no regular expression.
            ("replaceFirst", [old, new]) if !has_lambda => {
                let count = self.builder.add_expression(Expr::Int(1), call.name);
                call_method(self, receiver, REPLACE_COUNTED, &[old.value, new.value, count])
            }
            ("ifEmpty" | "ifBlank", [lambda]) => {
                let fallback =
                    self.builder.add_call(lambda.value, Vec::new(), call.name, call.name);
                call_method(self, receiver, OR_IF_EMPTY, &[fallback])
            }
            ("associate" | "associateBy" | "associateWith" | "mapKeys" | "mapValues", [_]) => {
                self.lower_association(receiver, arguments.to_vec(), call)
            }
            ("forEachIndexed", [_]) => {
                let pairs = call_method(self, receiver, "withIndex", &[]);
                pass_arguments(self, pairs, "forEach")
            }
            ("filterNotNull", []) => self.remove_nulls(receiver, call),
            ("mapNotNull", [_]) => {
                let results = pass_arguments(self, receiver, "map");
                self.remove_nulls(results, call)
            }
            ("find" | "first" | "firstOrNull" | "last" | "lastOrNull", [_]) if has_lambda => {
                let matches = pass_arguments(self, receiver, "filter");
                let item = call_method(self, matches, "random", &[]);
                let null = self.builder.add_expression(Expr::Null, call.name);
                let is_optional = !matches!(name, "first" | "last");
                let values = std::iter::once(item).chain(is_optional.then_some(null)).collect();
                self.builder.add_phi(values)?
            }
            ("filterNot", [_]) if has_lambda => {
                pass_arguments(self, receiver, "forEach");
                call_method(self, receiver, "shuffled", &[])
            }
            ("any" | "all" | "none" | "count" | "sumOf", [_]) if has_lambda => {
                let results = pass_arguments(self, receiver, "map");
                call_method(self, results, name, &[])
            }
            _ => return None,
        })
    }

    /// A filter without a predicate keeps the items that are neither null nor false.
    pub(super) fn remove_nulls(&mut self, items: ExprId, call: CallSyntax<'t>) -> ExprId {
        let predicate = self.builder.add_expression(Expr::Null, call.name);
        self.builder.add_implicit_call(items, "filter", &[predicate], call.name)
    }

    /// Lowers a function that builds a map from `items` and the results of its one argument.
    fn lower_association(
        &mut self,
        items: ExprId,
        arguments: Vec<Argument>,
        call: CallSyntax<'t>,
    ) -> ExprId {
        let results = self.call_member(items, "map", arguments, call.name, call.span);
        let mut call_method = |receiver, name, operands: &[ExprId]| {
            self.builder.add_implicit_call(receiver, name, operands, call.name)
        };
        let (keys, values) = match get_identifier(call.name) {
            "associateBy" => (results, items),
            "associateWith" => (items, results),
            "mapKeys" => (results, call_method(items, "getValues", &[])),
            "mapValues" => (call_method(items, "getKeys", &[]), results),
            _ => return call_method(results, "toMap", &[]),
        };
        let pairs = call_method(keys, "zip", &[values]);
        call_method(pairs, "toMap", &[])
    }

    /// `items.joinToString(separator, prefix, postfix) { .. }` is a concatenation of joined items.
    fn lower_join(
        &mut self,
        mut items: ExprId,
        arguments: &[Argument],
        call: CallSyntax<'t>,
    ) -> ExprId {
        let trailing_count = usize::from(call.get_trailing_lambda().to_option().is_some());
        let (arguments, trailing) = arguments.split_at(arguments.len() - trailing_count);
        let find_argument = |index: usize, keyword: &str| {
            let named =
                arguments.iter().find(|argument| argument.keyword.as_deref() == Some(keyword));
            named
                .or(arguments.get(index).filter(|argument| argument.keyword.is_none()))
                .map(|argument| argument.value)
        };
        if find_argument(3, "limit").is_some() {
            return self.builder.add_unsupported(call.span);
        }
        if let Some(transform) =
            trailing.first().map(|lambda| lambda.value).or(find_argument(5, "transform"))
        {
            items = self.call_member(
                items,
                "map",
                vec![create_positional_argument(transform)],
                call.name,
                call.span,
            );
        }
        let separator = find_argument(0, "separator")
            .unwrap_or_else(|| self.builder.add_expression(Expr::Text(", ".into()), call.name));
        let joined = self.builder.add_implicit_call(separator, "join", &[items], call.name);
        let parts = [find_argument(1, "prefix"), Some(joined), find_argument(2, "postfix")];
        self.builder.add_expression(Expr::Concat(parts.into_iter().flatten().collect()), call.span)
    }
}
