//! Lowers chains of property reads and calls, and the standard functions that act as syntax.

use super::{Lowering, get_plain_string, get_property_name, library, strip_assertions};
use crate::frontend::lowering::{Lower, create_positional_argument};
use crate::ir::{Argument, CONSTRUCTOR, Expr, ExprId, Spread};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    /// Lowers a chain of property reads and calls without recursion.
    pub(super) fn lower_access_chain(&mut self, node: Node<'t>) -> ExprId {
        let mut links = Vec::new();
        let mut first = node;
        let mut value = loop {
            if let Some(value) =
                self.lower_module_reference(first).or_else(|| self.lower_object_function(first))
            {
                break value;
            }
            let inner = match first.get_kind() {
                "member_expression" | "subscript_expression" => first.get_field("object"),
                "call_expression" => {
                    find_reflective_callee(first).unwrap_or(first.get_field("function"))
                }
                _ => break self.lower_expression(first),
            };
            links.push(std::mem::replace(&mut first, inner));
        };
        for link in links.into_iter().rev() {
            let index = link.get_field("index");
            value = match get_property_name(link.get_field("property")).or(get_plain_string(index))
            {
                Some(name) => self.read_property(value, name, link),
                None if link.get_kind() == "call_expression" => self.lower_call(value, link, first),
                None => {
                    let index = self.lower_expression(index);
                    // `object[name](..)` calls a method that is selected at run time.
                    let method = if link.get_field_name() == "function" {
                        library::ATTRIBUTE
                    } else {
                        "__getitem__"
                    };
                    self.builder.add_implicit_call(value, method, &[index], link)
                }
            };
        }
        value
    }

    pub(super) fn lower_construction(&mut self, node: Node<'t>) -> ExprId {
        let class = node.get_field("constructor");
        // A proxy stands for its target.
        if class.get_text() == "Proxy" && !self.builder.is_local(class) {
            let targets = self.lower_arguments(node.get_field("arguments"));
            return targets
                .first()
                .map_or_else(|| self.builder.add_unsupported(node), |target| target.value);
        }
        let callee = self.lower_expression(class);
        let arguments = self.lower_arguments(node.get_field("arguments"));
        self.builder.add_call(callee, arguments, get_callee_name(class), node)
    }

    pub(super) fn lower_arguments(&mut self, list: Node<'t>) -> Vec<Argument> {
        let lower_argument = |node: Node<'t>| match node.get_kind() {
            "spread_element" => Argument {
                keyword: None,
                spread: Spread::Items,
                value: self.lower_expression(node.get_child(0)),
            },
            _ => create_positional_argument(self.lower_expression(node)),
        };
        list.iter_children().map(lower_argument).collect()
    }

    /// `subject` is the first operand of the chain that `call` is in.
    fn lower_call(&mut self, mut callee: ExprId, call: Node<'t>, subject: Node<'t>) -> ExprId {
        let (mut function, list) = (call.get_field("function"), call.get_field("arguments"));
        let mut arguments = match list.get_kind() {
            "template_string" => vec![create_positional_argument(self.lower_expression(list))],
            _ => self.lower_arguments(list),
        };
        let method = function.get_field("property").get_text();
        // A filter with no predicate keeps the items that are truthy.
        if method == "filter"
            && list.get_child(0).get_text() == "Boolean"
            && let [predicate] = &mut arguments[..]
        {
            predicate.value = self.add_null(list);
        }
        if let Some(target) = find_reflective_callee(call) {
            function = target;
            arguments.remove(0);
            match method {
                "bind" if arguments.is_empty() => return callee,
                "bind" => {
                    arguments.insert(0, create_positional_argument(callee));
                    callee = self.builder.add_expression(Expr::Name(library::BIND.into()), call);
                }
                "apply" => arguments[0].spread = Spread::Items,
                _ => {}
            }
        } else if function.get_kind() == "super" {
            callee = self.builder.add_attribute(callee, CONSTRUCTOR, function);
        } else if let Expr::Attr(receiver, _) = *self.builder.get_expression(callee) {
            callee = self
                .adapt_standard_method(receiver, method, list, &mut arguments)
                .unwrap_or(callee);
        }
        let value = self.builder.add_call(callee, arguments, get_callee_name(function), call);
        self.builder.record_call_mutations(value, list.iter_children(), subject)
    }

    /// Gives a method of strings or arrays the arguments of its intrinsic. Returns another callee
    /// if the arguments select another intrinsic.
    fn adapt_standard_method(
        &mut self,
        receiver: ExprId,
        method: &str,
        list: Node<'t>,
        arguments: &mut Vec<Argument>,
    ) -> Option<ExprId> {
        let first = list.get_child(0);
        let replacement = match (method, arguments.len()) {
            ("replace" | "replaceAll", 2) if first.get_kind() == "regex" => {
                let flags = first.get_field("flags").get_text();
                // The other flags change what a pattern matches.
                if matches!(flags, "" | "g") {
                    arguments[0].value =
                        self.add_text(first.get_field("pattern").get_text(), first);
                }
                if flags.contains('g') {
                    library::REPLACE_MATCHES
                } else {
                    library::REPLACE_FIRST_MATCH
                }
            }
            // `$&` and similar patterns insert the match, also that of a string.
            ("replace" | "replaceAll", 2)
                if get_plain_string(list.get_child(1)).is_some_and(|text| text.contains('$')) =>
            {
                library::REPLACE_MATCHES
            }
            ("replace", 2) => {
                arguments.push(create_positional_argument(
                    self.builder.add_expression(Expr::Int(1), list),
                ));
                return None;
            }
            ("join", 0) => {
                arguments.push(create_positional_argument(self.add_text(",", list)));
                return None;
            }
            // Nothing else refers to the array that `split` gives, so only the item matters.
            ("pop" | "shift", 0) if self.is_call_of(receiver, "split") => {
                let index = Expr::Int(if method == "pop" { -1 } else { 0 });
                arguments
                    .push(create_positional_argument(self.builder.add_expression(index, list)));
                "at"
            }
            ("split", 2) if list.get_child(1).get_kind() == "number" => {
                let (limit, separator) = (arguments.pop()?.value, arguments.pop()?.value);
                let items = self.builder.add_implicit_call(receiver, method, &[separator], list);
                let start = self.builder.add_expression(Expr::Int(0), list);
                arguments.extend([start, limit].map(create_positional_argument));
                return Some(self.builder.add_attribute(items, library::SLICE, list));
            }
            _ => return None,
        };
        Some(self.builder.add_attribute(receiver, replacement, list))
    }

    fn is_call_of(&self, value: ExprId, method: &str) -> bool {
        let module = &self.builder.module;
        matches!(module[value].expr, Expr::Call(call) if module.split_callee(&module[call]).0 == method)
    }

    /// Lowers the functions of `Object`, `Array` and `Buffer` that equal a literal or a method of their
    /// argument; returns `None` for any other node.
    fn lower_object_function(&mut self, call: Node<'t>) -> Option<ExprId> {
        let (function, list) = (call.get_field("function"), call.get_field("arguments"));
        let (owner, first) = (function.get_field("object"), list.get_child(0).to_option()?);
        let method = match (owner.get_text(), function.get_field("property").get_text()) {
            ("Object", "freeze" | "seal") => return Some(self.lower_expression(first)),
            ("Object", "assign") => {
                let sources = self.lower_arguments(list);
                if matches!(self.builder.get_expression(sources[0].value), Expr::This) {
                    for source in &sources[1..] {
                        self.assign_fields(sources[0].value, source.value, call);
                    }
                }
                let merged = Expr::Map(sources.iter().map(|source| (None, source.value)).collect());
                let merged = self.builder.add_expression(merged, call);
                let is_literal = first.get_kind() == "identifier"
                    && self.builder.infer_type_name(first) == Some("{}");
                return Some(if is_literal { self.write_variable(first, merged) } else { merged });
            }
            ("Array", "isArray") => {
                let value = self.lower_expression(first);
                let class = self.builder.add_expression(Expr::Name("Array".into()), owner);
                return Some(self.builder.add_implicit_call(
                    value,
                    library::INSTANCE_OF,
                    &[class],
                    call,
                ));
            }
            ("Array", "from") if list.get_child(1).to_option().is_some() => "map",
            // Decoding changes the text as a conversion with an encoding does.
            ("Buffer", "from")
                if get_plain_string(list.get_child(1))
                    .is_some_and(|encoding| !matches!(encoding, "utf8" | "utf-8")) =>
            {
                "toString"
            }
            ("Object", "keys") => library::KEYS,
            ("Object", "values") => library::VALUES,
            ("Object", "entries") => library::ENTRIES,
            _ => return None,
        };
        let values: Vec<_> = list.iter_children().map(|node| self.lower_expression(node)).collect();
        Some(self.builder.add_implicit_call(values[0], method, &values[1..], call))
    }
}

/// Returns `target` for `target.bind(..)`, `target.apply(..)` and `target.call(..)`, if the first
/// argument can be a receiver. Clients have methods of these names too.
fn find_reflective_callee(call: Node) -> Option<Node> {
    let (function, list) = (call.get_field("function"), call.get_field("arguments"));
    let (target, receiver) = (function.get_field("object"), list.get_child(0).to_option()?);
    let is_receiver = matches!(receiver.get_kind(), "this" | "null" | "undefined")
        || receiver.get_text() == target.get_field("object").get_text();
    let is_reflective =
        match (function.get_field("property").get_text(), list.iter_children().count()) {
            ("bind", 1) => {
                matches!(receiver.get_kind(), "identifier" | "member_expression") || is_receiver
            }
            ("bind" | "call", _) | ("apply", 2) => is_receiver,
            _ => false,
        };
    is_reflective.then_some(target)
}

/// Returns the identifier that names the callee `function`.
fn get_callee_name(function: Node) -> Node {
    let function = strip_assertions(function);
    function
        .get_field("property")
        .to_option()
        .or(function.get_field("index").to_option())
        .unwrap_or(function)
}
