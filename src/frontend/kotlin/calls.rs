//! Lowers chains of Kotlin calls, property reads and index operators, without recursion.
//!
//! Which receiver or extension a name denotes depends on types, so such a call records its
//! candidates in a [`CalleeLookup`] and the interpreter selects among them.

use super::Lowering;
use super::expressions::is_operation;
use super::grammar::{
    find_assigned_child, get_code_after, get_identifier, is_capitalized, iter_children_of_kind,
};
use super::headers::FunctionShape;
use super::library::{self, PARAMETERLESS_CALLBACKS};
use super::standard_calls::ITEM_CALLBACKS;
use crate::frontend::java::library as java;
use crate::frontend::lowering::{Lower, create_positional_argument};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::Node;

/// The syntax of one call in a chain.
#[derive(Clone, Copy)]
pub struct CallSyntax<'t> {
    /// The first expression of the chain.
    pub first: Node<'t>,
    pub name: Node<'t>,
    /// The type arguments, the arguments and the trailing lambda.
    pub suffix: Node<'t>,
    /// From the start of the chain to the end of `suffix`.
    pub span: Span,
}

impl<'t> CallSyntax<'t> {
    pub fn get_trailing_lambda(self) -> Node<'t> {
        self.suffix.find_child("annotated_lambda").find_child("lambda_literal")
    }

    /// Returns the name by which `return@` and `this@` refer to the trailing lambda.
    pub fn get_lambda_label(self) -> &'t str {
        let label = self.suffix.find_child("annotated_lambda").find_child("label");
        label.to_option().unwrap_or(self.name).get_text().trim_end_matches('@')
    }
}

/// Splits `node` into its first expression and the suffixes that follow it.
pub fn split_suffixes(mut node: Node) -> (Node, Vec<Node>) {
    let mut suffixes = Vec::new();
    loop {
        match node.get_kind() {
            "call_expression" | "navigation_expression" | "indexing_expression" => {
                suffixes.push(node.get_last_child())
            }
            "postfix_expression" if node.get_text().ends_with("!!") => {}
            _ => break,
        }
        node = node.get_child(0);
    }
    suffixes.reverse();
    (node, suffixes)
}

/// Returns the `.`, `?.` or `::` of a navigation suffix, and whatever follows it.
fn get_navigation<'t>(suffix: Node<'t>) -> &'t str {
    let type_arguments = suffix.find_child("type_arguments");
    get_code_after(suffix, suffix.get_span().start.max(type_arguments.get_span().end))
}

/// Whether `suffix` is a parenthesized expression at the start of a line. That starts a statement,
/// but the grammar reads it as the arguments of the line before.
fn starts_statement(suffix: Node) -> bool {
    let callee = suffix.get_parent().get_child(0);
    suffix.get_kind() == "call_suffix"
        && suffix.get_text().starts_with('(')
        && suffix.get_source(callee.get_span().end, suffix.get_span().start).contains('\n')
}

impl<'t> Lowering<'t> {
    /// Lowers the statements that [`starts_statement`] split from the one that was lowered last.
    pub(super) fn lower_split_statements(&mut self) {
        while let Some(suffixes) = self.split_statements.pop() {
            let operand = suffixes[0].find_child("value_arguments").get_child(0).get_last_child();
            let value = self.lower_operand(operand, &suffixes[1..]);
            self.builder.mark_discarded(value);
        }
    }

    /// Lowers `node` followed by `outer_suffixes`.
    pub(super) fn lower_suffixed_expression(
        &mut self,
        node: Node<'t>,
        outer_suffixes: &[Node<'t>],
    ) -> ExprId {
        let (first, mut suffixes) = split_suffixes(node);
        suffixes.extend(outer_suffixes);
        if is_operation(first) {
            return self.lower_operation(first, &suffixes);
        }
        if let Some(index) = suffixes.iter().position(|&suffix| starts_statement(suffix)) {
            self.split_statements.push(suffixes.split_off(index));
        }
        let pending_count = self.pending_returns.len();
        let (value, suffix_count) = self.lower_chain_start(first, &suffixes);
        let value = self.lower_suffixes(value, first, &suffixes[suffix_count..]);
        if !suffixes.is_empty() {
            self.add_pending_returns(pending_count, node);
        }
        value
    }

    /// Returns the value of `first` with as many of `suffixes` as belong to it, and their count.
    fn lower_chain_start(&mut self, first: Node<'t>, suffixes: &[Node<'t>]) -> (ExprId, usize) {
        let get_span = |last: Node| Span { end: last.get_span().end, ..first.get_span() };
        if let ("string_literal", [member, call, ..]) = (first.get_kind(), suffixes)
            && member.get_last_child().get_text() == "trimMargin"
            && call.get_text() == "()"
        {
            let text = self.lower_string(first, remove_margins);
            let text = self.builder.add_expression(text, first);
            return (self.builder.add_implicit_call(text, "trim", &[], first), 2);
        }
        if first.get_kind() != "simple_identifier" {
            return (self.lower_primary(first), 0);
        }
        let segments = self.read_qualified_name(first, suffixes);
        let Some(&name) = segments.last() else {
            return match suffixes.first() {
                Some(&suffix) if suffix.get_kind() == "call_suffix" => {
                    let call = CallSyntax { first, name: first, suffix, span: get_span(suffix) };
                    (self.lower_unqualified_call(call), 1)
                }
                _ => (self.read_name(first), 0),
            };
        };
        let names: Vec<_> = segments.iter().copied().map(get_identifier).collect();
        let next = suffixes.get(segments.len() - 1).copied().unwrap_or(first.get_absent_node());
        if next.get_kind() == "call_suffix" {
            let call = CallSyntax { first, name, suffix: next, span: get_span(next) };
            return (self.lower_construction(&names, call), segments.len());
        }
        if next.get_kind() == "navigation_suffix"
            && next.get_text().ends_with("class")
            && get_navigation(next).starts_with("::")
        {
            let class = Expr::Type(self.resolve_type_name(&names).into());
            return (self.builder.add_expression(class, get_span(next)), segments.len());
        }
        if is_capitalized(names[0]) {
            return (self.read_name(first), 0);
        }
        let class_index = names.iter().position(|name| is_capitalized(name)).unwrap_or_default();
        let class = Expr::Import(names[..=class_index].join(".").into());
        (self.builder.add_expression(class, get_span(segments[class_index])), class_index)
    }

    /// Returns the segments of the possibly qualified class name that starts with `first`; none if
    /// `first` is a variable or a function. A package is told from an inherited property by
    /// having several segments.
    fn read_qualified_name(&self, first: Node<'t>, suffixes: &[Node<'t>]) -> Vec<Node<'t>> {
        let name = get_identifier(first);
        if self.builder.is_local(first)
            || self.find_property(name).is_some()
            || self.declares_function(name)
        {
            return Vec::new();
        }
        let members = suffixes.iter().take_while(|&&suffix| {
            suffix.get_kind() == "navigation_suffix" && get_navigation(suffix).starts_with('.')
        });
        let mut segments: Vec<_> =
            std::iter::once(first).chain(members.map(|suffix| suffix.get_last_child())).collect();
        let package_length = segments
            .iter()
            .take_while(|&&segment| !is_capitalized(get_identifier(segment)))
            .count();
        let class_count = segments[package_length..]
            .iter()
            .take_while(|&&segment| is_capitalized(get_identifier(segment)))
            .count();
        let is_class = class_count > 0
            && (package_length != 1 || get_identifier(segments[1]).contains(char::is_lowercase));
        segments.truncate(if is_class { package_length + class_count } else { 0 });
        segments
    }

    fn lower_suffixes(
        &mut self,
        mut value: ExprId,
        first: Node<'t>,
        mut suffixes: &[Node<'t>],
    ) -> ExprId {
        while let [suffix, ..] = *suffixes {
            if suffix.get_kind() == "navigation_suffix" && get_navigation(suffix).starts_with("?.")
            {
                return self.lower_safe_calls(value, first, suffixes);
            }
            value = self.lower_next_suffix(value, first, &mut suffixes);
        }
        value
    }

    /// Lowers a run of safe calls that starts `suffixes`, and then the rest.
    fn lower_safe_calls(
        &mut self,
        receiver: ExprId,
        first: Node<'t>,
        mut suffixes: &[Node<'t>],
    ) -> ExprId {
        let location = suffixes[0];
        let condition = self.add_null_test(Operator::NotEqual, receiver, location);
        let lowered = self.with_depth_limit(location, |this| {
            let then = this.lower_if_holds(condition, |this| {
                let value = this.lower_next_suffix(receiver, first, &mut suffixes);
                let run_length = suffixes.iter().take_while(|&&suffix| {
                    suffix.get_kind() == "call_suffix" || get_navigation(suffix).starts_with("?.")
                });
                let (run, rest) = suffixes.split_at(run_length.count());
                suffixes = rest;
                let value = this.lower_suffixes(value, first, run);
                let subject = this.find_subject(first);
                if matches!(this.builder.get_expression(value), Expr::Call(_))
                    && this.builder.module[value].span.start == first.get_span().start
                {
                    this.builder.record_statement_mutation(value, subject);
                }
                value
            });
            let otherwise = this.builder.add_expression(Expr::Null, location);
            let span = Span {
                end: this.builder.module[then].span.end.max(location.get_span().end),
                ..first.get_span()
            };
            let value =
                this.builder.add_expression(Expr::Select { condition, then, otherwise }, span);
            this.lower_suffixes(value, first, suffixes)
        });
        lowered.unwrap_or_else(|| self.builder.add_expression(Expr::LimitExceeded, location))
    }

    /// Applies the first of `suffixes` to `value`, together with its arguments, and removes them.
    fn lower_next_suffix(
        &mut self,
        value: ExprId,
        first: Node<'t>,
        suffixes: &mut &[Node<'t>],
    ) -> ExprId {
        let Some(&suffix) = suffixes.split_off_first() else { return value };
        let get_span = |last: Node| Span { end: last.get_span().end, ..first.get_span() };
        let name = suffix.find_child("simple_identifier");
        match (suffix.get_kind(), suffixes.first()) {
            ("indexing_suffix", _) => {
                let arguments = self.lower_indexes(suffix);
                self.call_member(value, "get", arguments, suffix, get_span(suffix))
            }
            ("call_suffix", _) => {
                let arguments = self.lower_arguments(suffix, "");
                self.builder.add_call(value, arguments, suffix, get_span(suffix))
            }
            _ if get_navigation(suffix).starts_with("::") => match name.to_option() {
                Some(name) => self.lower_callable_reference(Some(value), name, suffix.get_parent()),
                None => self.builder.add_implicit_call(value, "getClass", &[], suffix),
            },
            (_, Some(&arguments)) if arguments.get_kind() == "call_suffix" => {
                suffixes.split_off_first();
                let call = CallSyntax { first, name, suffix: arguments, span: get_span(arguments) };
                self.lower_member_call(value, suffix, call)
            }
            _ => self.read_property(value, name, get_span(suffix)),
        }
    }

    /// `member` is the navigation suffix that has the name.
    fn lower_member_call(
        &mut self,
        receiver: ExprId,
        member: Node<'t>,
        call: CallSyntax<'t>,
    ) -> ExprId {
        let (name, is_safe) = (get_identifier(call.name), get_navigation(member).starts_with("?."));
        let receiver_node = member.get_parent().get_child(0);
        if let Some(value) =
            self.inline_scope_function(Some((receiver, receiver_node)), is_safe, call)
        {
            return value;
        }
        let mut arguments = self.lower_arguments(call.suffix, name);
        if let Some(parameter_count) = self.find_receiver_function(call.name)
            && parameter_count == arguments.len()
        {
            arguments.insert(0, create_positional_argument(receiver));
            let callee = self.read_name(call.name);
            return self.builder.add_call(callee, arguments, call.name, call.span);
        }
        if name == "invoke" {
            return self.builder.add_call(receiver, arguments, call.name, call.span);
        }
        if let Some(value) = self.lower_standard_method(receiver, &arguments, call) {
            return value;
        }
        if name == "use" {
            self.builder.mark_managed(receiver);
        }
        let value = self.call_member(
            receiver,
            self.resolve_function_alias(name),
            arguments,
            call.name,
            call.span,
        );
        self.finish_call(value, call)
    }

    fn lower_unqualified_call(&mut self, call: CallSyntax<'t>) -> ExprId {
        let name = get_identifier(call.name);
        if !self.builder.is_local(call.name)
            && let Some(value) = self.inline_scope_function(None, false, call)
        {
            return value;
        }
        let mut arguments = self.lower_arguments(call.suffix, name);
        if self.find_receiver_function(call.name) == Some(arguments.len()) {
            let receiver = self.lower_this(call.name.get_absent_node());
            arguments.insert(0, create_positional_argument(receiver));
        }
        if matches!(name, "listOfNotNull" | "setOfNotNull") && self.is_standard_function(call.name)
        {
            let items = self.builder.add_expression(Expr::List(arguments), call.suffix);
            return self.remove_nulls(items, call);
        }
        if library::find_function_intrinsic(name) == Some(Intrinsic::MapOf) {
            let pairs = self.builder.add_expression(Expr::List(arguments), call.suffix);
            arguments = vec![create_positional_argument(pairs)];
        }
        let value = self.call_name(call.name, arguments, call.span);
        if matches!(name, "error" | "TODO") && self.is_standard_function(call.name) {
            self.builder.record_exit(Exit::Throw);
        }
        self.finish_call(value, call)
    }

    /// Whether nothing in this file gives the bare `name` another meaning than the standard library's.
    pub(super) fn is_standard_function(&self, name: Node<'t>) -> bool {
        !self.builder.is_local(name)
            && !self.declares_function(name.get_text())
            && !self.builder.module.globals.contains_key(name.get_text())
    }

    /// Lowers a constructor call, or the conversion of a lambda to an interface.
    fn lower_construction(&mut self, segments: &[&'t str], call: CallSyntax<'t>) -> ExprId {
        let name = get_identifier(call.name);
        let arguments = self.lower_arguments(call.suffix, name);
        if let [lambda] = &arguments[..]
            && !call.suffix.has_child("value_arguments")
            && !self.index.is_callable(name)
        {
            return lambda.value;
        }
        let class = Type {
            arguments: self.lower_type_arguments(call.suffix),
            ..self.resolve_type_name(segments)
        };
        let callee = self.builder.add_expression(Expr::Type(class.into()), call.name);
        let value = self.builder.add_call(callee, arguments, call.name, call.span);
        self.finish_call(value, call)
    }

    /// Records the trailing lambda and the mutations of the call `value`, and returns its result.
    fn finish_call(&mut self, value: ExprId, call: CallSyntax<'t>) -> ExprId {
        let Expr::Call(id) = *self.builder.get_expression(value) else { return value };
        self.builder.module[id].has_trailing_lambda =
            call.get_trailing_lambda().to_option().is_some();
        let arguments =
            call.suffix.find_child("value_arguments").iter_children().map(Node::get_last_child);
        let subject = self.find_subject(call.first);
        let result = self.builder.record_call_mutations(value, arguments, subject);
        let is_extension = self.has_visible_extension(get_identifier(call.name));
        if is_extension
            && self.builder.infer_type_name(subject).is_some_and(library::is_mutable_type)
        {
            self.builder.record_insertion(value);
        }
        // `getBean<T>()` is `getBean(T::class.java)`.
        let name = get_identifier(call.name);
        let is_lookup = self.builder.module[id].arguments.is_empty()
            && !is_capitalized(name)
            && library::find_function_intrinsic(name).is_none();
        match &mut self.lower_type_arguments(call.suffix)[..] {
            [class] if is_lookup && java::find_standard_type(&class.name).is_none() => {
                self.builder.add_cast(result, Some(std::mem::take(class)), call.suffix)
            }
            _ => result,
        }
    }

    /// Lowers the arguments and the trailing lambda that are children of `node`.
    pub(super) fn lower_arguments(&mut self, node: Node<'t>, callee: &'t str) -> Vec<Argument> {
        let mut arguments = Vec::new();
        for (index, argument) in
            iter_children_of_kind(node.find_child("value_arguments"), "value_argument").enumerate()
        {
            let source = argument.get_last_child();
            let keyword = find_assigned_child(argument)
                .to_option()
                .map(|_| get_identifier(argument.find_child("simple_identifier")));
            let is_spread = keyword.is_none() && argument.get_text().starts_with('*');
            let value = if source.get_kind() == "lambda_literal" {
                let shape = self.find_lambda_shape(callee, |parameters| match keyword {
                    Some(keyword) => parameters.iter().find(|(name, _)| name == keyword)?.1,
                    None => parameters.get(index)?.1,
                });
                self.lower_lambda(source, callee, shape)
            } else {
                self.lower_expression(source)
            };
            let spread = if is_spread { Spread::Items } else { Spread::No };
            arguments.push(Argument { keyword: keyword.map(Name::from), spread, value });
        }
        let trailing = node.find_child("annotated_lambda");
        if let Some(lambda) = trailing.find_child("lambda_literal").to_option() {
            let label = trailing
                .find_child("label")
                .to_option()
                .map_or(callee, |label| label.get_text().trim_end_matches('@'));
            let shape = self.find_lambda_shape(callee, |parameters| parameters.last()?.1);
            arguments.push(create_positional_argument(self.lower_lambda(lambda, label, shape)));
        }
        arguments
    }

    /// Returns the shape of the parameter of `callee` that `select` picks. Where overloads differ,
    /// one with a receiver is preferred, and then one with parameters.
    fn find_lambda_shape(
        &self,
        callee: &str,
        select: impl Fn(&[(compact_str::CompactString, Option<FunctionShape>)]) -> Option<FunctionShape>,
    ) -> Option<FunctionShape> {
        let declared =
            self.iter_visible_functions(callee).filter_map(|function| select(&function.parameters));
        let standard = match callee {
            "run" | "apply" => Some(FunctionShape { has_receiver: true, has_parameters: false }),
            _ if PARAMETERLESS_CALLBACKS.contains(&callee) => {
                Some(FunctionShape { has_receiver: false, has_parameters: false })
            }
            _ if library::find_method_intrinsic(callee).is_some()
                || ITEM_CALLBACKS.contains(&callee) =>
            {
                Some(FunctionShape { has_receiver: false, has_parameters: true })
            }
            _ => None,
        };
        declared.chain(standard).max_by_key(|shape| (shape.has_receiver, shape.has_parameters))
    }

    pub(super) fn has_visible_extension(&self, name: &str) -> bool {
        self.iter_visible_functions(name).any(|function| function.is_extension)
    }

    /// Whether an enclosing class or the file declares a function `name`.
    pub(super) fn declares_function(&self, name: &str) -> bool {
        self.top_level.functions.contains(name)
            || self.classes.iter().any(|scope| scope.members.functions.contains(name))
    }

    pub(super) fn call_member(
        &mut self,
        receiver: ExprId,
        name: &str,
        arguments: Vec<Argument>,
        name_node: Node<'t>,
        location: impl Into<Span>,
    ) -> ExprId {
        let callee = self.builder.add_attribute(receiver, name, name_node);
        let extension = self
            .has_visible_extension(name)
            .then(|| self.builder.add_expression(Expr::Name(name.into()), name_node));
        let value = self.builder.add_call(callee, arguments, name_node, location);
        if let Some(extension) = extension {
            self.set_lookup(CalleeLookup::MemberOrExtension(extension));
        }
        value
    }

    /// Sets the lookup of the call that was added last.
    fn set_lookup(&mut self, lookup: CalleeLookup) {
        if let Some(call) = self.builder.module.calls.last_mut() {
            call.lookup = lookup;
        }
    }

    /// Calls the variable, the property or the function that the bare `name` denotes.
    pub(super) fn call_name(
        &mut self,
        name: Node<'t>,
        arguments: Vec<Argument>,
        location: impl Into<Span>,
    ) -> ExprId {
        let text = get_identifier(name);
        let is_function = self.declares_function(text);
        let is_callable_variable = self.builder.is_local(name)
            && (!is_function && self.receivers.is_empty() || self.may_hold_function(name));
        let callee = if is_callable_variable {
            self.read_name(name)
        } else if !is_function
            && self.find_property(text).is_some_and(|property| {
                self.receivers.is_empty() || property.variable.get_text().contains("->")
            })
        {
            let value = self.read_name(name);
            self.builder.add_cast(value, None, name)
        } else if is_capitalized(text) && !is_function {
            self.builder.add_expression(Expr::Type(self.resolve_type_name(&[text]).into()), name)
        } else {
            return self.call_unqualified(text, arguments, name, location);
        };
        self.builder.add_call(callee, arguments, name, location)
    }

    /// Whether the local variable `name` is called, as opposed to a function of the same name.
    fn may_hold_function(&self, name: Node<'t>) -> bool {
        let Some(value) = self.builder.peek_variable(name) else { return false };
        let module = &self.builder.module;
        match (self.builder.infer_type_name(name), &module[module.find_initial_value(value)].expr) {
            (Some("Function"), _) | (_, Expr::Function(_)) => true,
            (Some(declared), Expr::Param(..)) => self.index.find_alias_shape(declared).is_some(),
            (_, expr) => matches!(expr, Expr::Param(..)),
        }
    }

    /// Calls a member of an implicit receiver or of an enclosing class, or a top-level function.
    pub(super) fn call_unqualified(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        name_node: Node<'t>,
        location: impl Into<Span>,
    ) -> ExprId {
        let lexical = self.builder.add_expression(Expr::Name(name.into()), name_node);
        let is_extension = self.has_visible_extension(name);
        let written = get_identifier(name_node);
        let receivers = self.list_implicit_receivers(written).to_vec();
        if receivers.is_empty() && !is_extension || library::find_function_intrinsic(name).is_some()
        {
            return self.builder.add_call(lexical, arguments, name_node, location);
        }
        let mut candidates = Vec::new();
        for receiver in receivers.iter().rev() {
            let receiver = self.builder.read_variable(receiver.variable);
            candidates.push(self.builder.add_attribute(receiver, name, name_node));
        }
        let is_lexical = self.find_property(written).is_some()
            || !is_extension
                && (self.declares_function(name) || self.builder.module.globals.contains_key(name));
        let likeliest =
            if is_lexical { lexical } else { candidates.first().copied().unwrap_or(lexical) };
        candidates.push(lexical);
        if is_extension {
            let instance = self.builder.add_expression(Expr::This, name_node);
            candidates.push(self.builder.add_attribute(instance, name, name_node));
        }
        let value = self.builder.add_call(likeliest, arguments, name_node, location);
        self.set_lookup(CalleeLookup::ImplicitReceivers(candidates.into()));
        value
    }
}

/// Removes the whitespace and the `|` at the start of each line but the first.
fn remove_margins(text: String) -> String {
    let mut lines: Vec<_> = text.split('\n').collect();
    for line in &mut lines[1..] {
        *line = line.trim_start().strip_prefix('|').unwrap_or(line);
    }
    lines.join("\n")
}
