//! Lowers Kotlin functions, lambdas and their parameters, and tracks the implicit receivers.
//!
//! An extension's receiver is its last parameter, [`EXTENSION_RECEIVER`], so that the other
//! parameters keep the indexes of the arguments. A lambda's receiver is its first parameter.

use super::Lowering;
use super::grammar::{
    find_type_child, get_code_after, get_identifier, has_modifier, is_followed_by_equals,
    iter_children_of_kind,
};
use super::headers::FunctionShape;
use super::statements::Destination;
use crate::frontend::lowering::{
    Jump, Lower, create_array_type, create_parameter, create_positional_argument,
};
use crate::ir::*;
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Instance,
    Static,
    Local,
}

#[derive(Clone, Copy)]
pub struct Receiver<'t> {
    /// The name of the local variable that holds it.
    pub variable: Node<'t>,
    /// What follows `this@`.
    pub label: &'t str,
}

pub struct ReceiverFunction<'t> {
    name: &'t str,
    /// Without the receiver.
    parameter_count: usize,
}

pub struct ReturnTarget<'t> {
    /// What follows `return@`.
    pub label: &'t str,
    pub kind: ReturnKind<'t>,
    /// The function that contains the target's code.
    pub function: FunctionId,
}

#[derive(Clone, Copy)]
pub enum ReturnKind<'t> {
    Function,
    Lambda,
    /// An inlined lambda, whose result goes to this destination.
    Inlined(Destination<'t>),
}

pub struct PendingReturn<'t> {
    label: Option<&'t str>,
    value: Option<ExprId>,
}

impl<'t> Lowering<'t> {
    pub(super) fn add_placed_function(
        &mut self,
        name: &str,
        location: Node<'t>,
        placement: Placement,
    ) -> FunctionId {
        let kind = if placement == Placement::Instance {
            FunctionKind::Method
        } else {
            FunctionKind::Plain
        };
        let class = if placement == Placement::Local { None } else { self.get_current_class() };
        self.builder.add_function(name, location, kind, class)
    }

    /// Runs `lower` in the body of `function`, which `return@label` exits.
    pub(super) fn with_function(
        &mut self,
        function: FunctionId,
        label: &'t str,
        lower: impl FnOnce(&mut Self),
    ) {
        let outer = self.builder.enter_function(function);
        let (receiver_count, function_count) =
            (self.receivers.len(), self.receiver_functions.len());
        self.return_targets.push(ReturnTarget { label, kind: ReturnKind::Function, function });
        lower(self);
        self.return_targets.pop();
        self.receivers.truncate(receiver_count);
        self.receiver_functions.truncate(function_count);
        self.builder.leave_function(outer);
    }

    /// Lowers a function declaration, an anonymous function or a secondary constructor.
    pub(super) fn lower_function(&mut self, node: Node<'t>, placement: Placement) -> FunctionId {
        let location = node.find_child("simple_identifier");
        let (label, body) = (get_identifier(location), node.find_child("function_body"));
        let parameters = node.find_child("function_value_parameters");
        let name = match label {
            _ if node.get_kind() == "secondary_constructor" => CONSTRUCTOR,
            "invoke" if has_modifier(node, "operator") || has_modifier(node, "override") => {
                "__call__"
            }
            _ => label,
        };
        let id =
            self.add_placed_function(name, location.to_option().unwrap_or(parameters), placement);
        self.with_type_parameters(node, |this| {
            let (annotations, return_type) =
                (this.lower_annotations(node), this.lower_type_child(node));
            let function = &mut this.builder.module[id];
            (function.annotations, function.return_type) = (annotations, return_type);
            function.is_private = has_modifier(node, "private");
            function.is_abstract = name != CONSTRUCTOR && body.to_option().is_none();
            this.with_function(id, label, |this| {
                // A local extension is called like a variable of a function type with a receiver.
                if placement == Placement::Local && node.has_child("receiver_type") {
                    let declared = this.lower_type(node.find_child("receiver_type"));
                    this.declare_receiver(create_parameter("this", declared), node, label);
                }
                this.lower_parameters(parameters);
                if placement != Placement::Local {
                    this.declare_extension_receiver(node, label);
                }
                if let Some(call) = node.find_child("constructor_delegation_call").to_option() {
                    let is_own = call.get_text().starts_with("this");
                    this.lower_constructor_call(
                        if is_own { Expr::This } else { Expr::Super },
                        call,
                    );
                }
                this.lower_statement(node.find_child("statements"));
                this.lower_function_body(body);
            });
        });
        id
    }

    pub(super) fn lower_local_function(&mut self, node: Node<'t>) {
        let name = node.find_child("simple_identifier");
        if node.has_child("receiver_type") {
            let parameters = node.find_child("function_value_parameters");
            let parameter_count = iter_children_of_kind(parameters, "parameter").count();
            self.receiver_functions
                .push(ReceiverFunction { name: name.get_text(), parameter_count });
        }
        let function = self.lower_function(node, Placement::Local);
        let value = self.builder.add_expression(Expr::Function(function), name);
        self.bind_new_variable(name, value);
    }

    pub(super) fn lower_function_body(&mut self, body: Node<'t>) {
        let is_expression = body.get_text().starts_with('=');
        self.lower_nested(
            body.get_child(0),
            if is_expression { Destination::Return } else { Destination::Discard },
        );
        self.lower_split_statements();
    }

    fn lower_parameters(&mut self, list: Node<'t>) {
        let children: Vec<_> = list.iter_children().collect();
        for (index, &parameter) in children.iter().enumerate() {
            if parameter.get_kind() != "parameter" {
                continue;
            }
            let modifiers =
                children[..index].last().filter(|node| node.get_kind() == "parameter_modifiers");
            let default =
                if is_followed_by_equals(parameter) { children.get(index + 1) } else { None };
            let [modifiers, default] =
                [modifiers, default].map(|node| node.copied().unwrap_or(list.get_absent_node()));
            self.lower_parameter(parameter, modifiers, default);
        }
    }

    /// `modifiers` and `default` may be absent.
    pub(super) fn lower_parameter(
        &mut self,
        node: Node<'t>,
        modifiers: Node<'t>,
        default: Node<'t>,
    ) {
        let name = node.find_child("simple_identifier");
        let is_variadic = modifiers.iter_children().any(|modifier| modifier.get_text() == "vararg");
        let declared = self.lower_type_child(node);
        let declared = if is_variadic { declared.map(create_array_type) } else { declared };
        let parameter = Parameter {
            default: default.to_option().map(|default| self.lower_typed_value(default, node)),
            collects: if is_variadic { Spread::Items } else { Spread::No },
            keyword_only: self.builder.module[self.builder.get_current_function()]
                .params
                .last()
                .is_some_and(|previous| {
                    previous.collects == Spread::Items || previous.keyword_only
                }),
            annotations: self.lower_annotation_list(modifiers),
            ..create_parameter(get_identifier(name), declared)
        };
        self.record_receiver_function(node);
        self.declare_parameter(parameter, name);
    }

    fn declare_parameter(&mut self, parameter: Parameter, name: Node<'t>) -> ExprId {
        self.builder.declare_variable(name, parameter.declared.clone());
        let value = self.builder.add_parameter(parameter, name);
        self.builder.bind_name(name, value);
        value
    }

    /// Declares a variable whose value keeps its own name.
    pub(super) fn bind_new_variable(&mut self, name: Node<'t>, value: ExprId) {
        self.builder.declare_variable(name, None);
        self.builder.bind_name(name, value);
    }

    /// Adds the receiver parameter if `declaration` is an extension.
    pub(super) fn declare_extension_receiver(&mut self, declaration: Node<'t>, label: &'t str) {
        if let Some(receiver) = declaration.find_child("receiver_type").to_option() {
            let parameter = create_parameter(EXTENSION_RECEIVER, self.lower_type(receiver));
            self.declare_receiver(
                Parameter { keyword_only: true, ..parameter },
                declaration,
                label,
            );
        }
    }

    /// The variable is named by the text of `owner`, which no identifier can equal.
    fn declare_receiver(
        &mut self,
        parameter: Parameter,
        owner: Node<'t>,
        label: &'t str,
    ) -> ExprId {
        self.receivers.push(Receiver { variable: owner, label });
        self.declare_parameter(parameter, owner)
    }

    /// Records the variable that `declaration` names if its type is a function type with a receiver.
    pub(super) fn record_receiver_function(&mut self, declaration: Node<'t>) {
        let name = declaration.find_child("simple_identifier").get_text();
        if let Some(parameter_count) = self.count_receiver_function_parameters(declaration) {
            self.receiver_functions.push(ReceiverFunction { name, parameter_count });
        }
    }

    /// If the type in `declaration` is a function type with a receiver, counts its other parameters.
    fn count_receiver_function_parameters(&self, declaration: Node<'t>) -> Option<usize> {
        let mut types =
            std::iter::successors(Some(declaration), |&outer| find_type_child(outer).to_option());
        if let Some(function) = types.find(|node| node.get_kind() == "function_type") {
            let parameter_count =
                function.find_child("function_type_parameters").iter_children().count();
            return function.has_child("receiver_type").then_some(parameter_count);
        }
        let shape = self
            .index
            .find_alias_shape(find_type_child(declaration).get_first_leaf().get_text())?;
        shape.has_receiver.then_some(usize::from(shape.has_parameters))
    }

    /// If `name` is a variable or a property of a function type with a receiver, returns the number
    /// of its other parameters.
    pub(super) fn find_receiver_function(&self, name: Node<'t>) -> Option<usize> {
        if !self.builder.is_local(name) {
            return self
                .count_receiver_function_parameters(self.find_property(name.get_text())?.variable);
        }
        let function =
            self.receiver_functions.iter().rfind(|function| function.name == name.get_text());
        function.map(|function| function.parameter_count)
    }

    /// Lowers `value`, which is assigned to the variable or parameter `declaration`.
    pub(super) fn lower_typed_value(&mut self, value: Node<'t>, declaration: Node<'t>) -> ExprId {
        match self.count_receiver_function_parameters(declaration) {
            Some(count) if value.get_kind() == "lambda_literal" => {
                let shape = FunctionShape { has_receiver: true, has_parameters: count > 0 };
                self.lower_lambda(value, "", Some(shape))
            }
            _ => self.lower_expression(value),
        }
    }

    /// Lowers a lambda that is not inlined. `shape` is that of its expected type, if known.
    pub(super) fn lower_lambda(
        &mut self,
        node: Node<'t>,
        label: &'t str,
        shape: Option<FunctionShape>,
    ) -> ExprId {
        let function = self.builder.add_function("", node, FunctionKind::Plain, None);
        let parameters = node.find_child("lambda_parameters");
        let is_explicit = parameters.to_option().is_some();
        let implicit_parameter = if is_explicit { None } else { find_implicit_parameter(node) };
        self.with_function(function, label, |this| {
            if let Some(target) = this.return_targets.last_mut() {
                target.kind = ReturnKind::Lambda;
            }
            let has_parameters = is_explicit || shape.is_none_or(|shape| shape.has_parameters);
            // Explicit parameters contradict a parameterless shape, which is then another overload's.
            let has_receiver = shape
                .is_some_and(|shape| shape.has_receiver && shape.has_parameters == has_parameters);
            let receiver = has_receiver
                .then(|| this.declare_receiver(create_parameter("this", None), node, label));
            match (implicit_parameter, receiver) {
                (None, _) => {}
                // It belongs to an outer lambda.
                (Some(name), _) if !has_parameters && this.builder.is_local(name) => {}
                (Some(name), Some(receiver)) if !has_parameters => {
                    this.bind_new_variable(name, receiver)
                }
                (Some(name), _) => _ = this.declare_parameter(create_parameter("it", None), name),
            }
            for pattern in
                parameters.iter_children().filter(|node| node.get_kind().ends_with("_declaration"))
            {
                match pattern.find_child("simple_identifier").to_option() {
                    Some(name) => this.lower_parameter(
                        name.get_parent(),
                        name.get_absent_node(),
                        name.get_absent_node(),
                    ),
                    None => {
                        let value =
                            this.builder.add_parameter(create_parameter("item", None), pattern);
                        this.define_pattern(pattern, value);
                    }
                }
            }
            this.lower_nested(node.find_child("statements"), Destination::Return);
        });
        self.builder.add_expression(Expr::Function(function), node)
    }

    /// `receiver::name` is `{ args -> receiver.name(*args) }`.
    pub(super) fn lower_callable_reference(
        &mut self,
        receiver: Option<ExprId>,
        name: Node<'t>,
        node: Node<'t>,
    ) -> ExprId {
        let function = self.builder.add_function("", node, FunctionKind::Plain, None);
        self.with_function(function, "", |this| {
            let parameter = Parameter { collects: Spread::Items, ..create_parameter("args", None) };
            let forwarded = create_positional_argument(this.builder.add_parameter(parameter, node));
            let arguments = vec![Argument { spread: Spread::Items, ..forwarded }];
            let value = match receiver {
                Some(receiver) => {
                    this.call_member(receiver, get_identifier(name), arguments, name, node)
                }
                None => this.call_name(name, arguments, node),
            };
            this.builder.record_statement_mutation(value, node.get_first_leaf());
            this.builder.add_return(value);
        });
        self.builder.add_expression(Expr::Function(function), node)
    }

    /// Lowers `this` or `this@label`.
    pub(super) fn lower_this(&mut self, node: Node<'t>) -> ExprId {
        match self.find_this_receiver(node) {
            Some(receiver) => self.builder.read_variable(receiver.variable),
            None => self.builder.add_instance(node.find_child("type_identifier").get_text(), node),
        }
    }

    /// Returns `None` if the `this` expression `node` denotes an instance of an enclosing class.
    pub(super) fn find_this_receiver(&self, node: Node<'t>) -> Option<Receiver<'t>> {
        let outer_count = self.classes.last().map_or(0, |scope| scope.outer_receiver_count);
        match node.find_child("type_identifier").to_option() {
            Some(label) => {
                self.receivers.iter().rfind(|receiver| receiver.label == label.get_text()).copied()
            }
            None => self.receivers[outer_count..].last().copied(),
        }
    }

    /// Returns the implicit receivers that may have the member `name`, innermost last. A member of
    /// an enclosing class hides those of the receivers outside the class.
    pub(super) fn list_implicit_receivers(&self, name: &str) -> &[Receiver<'t>] {
        let owner = self.classes.iter().rfind(|scope| {
            scope.members.functions.contains(name) || scope.members.properties.contains_key(name)
        });
        &self.receivers[owner.map_or(0, |scope| scope.outer_receiver_count)..]
    }

    pub(super) fn lower_return(&mut self, node: Node<'t>) {
        let label = node.find_child("label").to_option().map(Node::get_text);
        let value = node.iter_children().find(|child| child.get_kind() != "label");
        let target = self.find_return_target(label);
        let is_direct = target.is_some_and(|target| {
            target.function == self.builder.get_current_function()
                && !matches!(target.kind, ReturnKind::Inlined(_))
        });
        match value {
            Some(value) if is_direct => self.lower_nested(value, Destination::Return),
            _ => {
                let value = value.map(|value| self.lower_expression(value));
                self.add_labeled_return(label, value);
            }
        }
        self.builder.record_exit(Exit::Return);
    }

    fn find_return_target(&self, label: Option<&str>) -> Option<&ReturnTarget<'t>> {
        self.return_targets.iter().rfind(|target| match label {
            Some(label) => target.label == label,
            None => matches!(target.kind, ReturnKind::Function),
        })
    }

    fn add_labeled_return(&mut self, label: Option<&'t str>, value: Option<ExprId>) {
        match (self.find_return_target(label), value) {
            (Some(target), _) if target.function != self.builder.get_current_function() => {
                self.pending_returns.push(PendingReturn { label, value });
                self.builder.add_void_return();
            }
            (Some(&ReturnTarget { kind: ReturnKind::Inlined(destination), .. }), _) => {
                if let Some(value) = value {
                    self.deliver_value(value, destination);
                }
                self.builder.record_jump(Jump::Break, label);
            }
            (_, Some(value)) => self.builder.add_return(value),
            (_, None) => self.builder.add_void_return(),
        }
    }

    /// Adds a conditional exit for each non-local return, from the one at `first_index` on, in the
    /// lambdas of the call at `location`.
    pub(super) fn add_pending_returns(&mut self, first_index: usize, location: Node<'t>) {
        for PendingReturn { label, value } in self.pending_returns.split_off(first_index) {
            let is_taken = self.builder.add_opaque(location);
            let mut fork = self.builder.open_fork();
            self.lower_arm(&mut fork, Some(is_taken), |this| this.add_labeled_return(label, value));
            self.lower_arm(&mut fork, None, |_| {});
            self.builder.join_arms(fork);
        }
    }
}

/// Finds a use of `it` in `lambda`, which can name the variable.
pub fn find_implicit_parameter(lambda: Node) -> Option<Node> {
    let is_parameterless = get_code_after(lambda, lambda.get_span().start + 1).starts_with("->");
    lambda.iter_subtree().find(|node| !is_parameterless && node.get_text() == "it")
}
