//! The SSA builder that all front ends share.
//!
//! A front end traverses its syntax tree in evaluation order and calls [`Builder`], directly or
//! through [`Lower`]; the result is the [`Module`] that the semantic layer and the interpreter
//! read. Every operand is added before the expression that uses it, so the expression graph is
//! acyclic.

mod aliases;
mod constructs;
mod flow;
mod jumps;
mod locals;
mod loops;
mod mutations;
mod type_parameters;

pub use constructs::{Lower, create_binary_expression};
pub use flow::Fork;
pub use jumps::{Jump, TargetKind};
pub use locals::Scope;
pub use mutations::MutationRules;

use super::{BodyInput, LoweringInput};
use crate::ir::{self, *};
use crate::source::Span;
use crate::syntax::{Node, Tree};

/// The maximum nesting depth of statements, expressions and types. Operator and call chains are
/// lowered iteratively and do not count.
const MAX_DEPTH: usize = 200;

pub struct Builder<'t> {
    pub module: Module,
    frame: Frame,
    locals: locals::Locals<'t>,
    /// The type that each type parameter in scope stands for, innermost last.
    type_parameters: Vec<Type>,
    depth: usize,
    mutation_rules: &'static MutationRules,
    is_library_setter: fn(&str) -> bool,
}

/// The control-flow state at the current position in one function.
struct Frame {
    function: FunctionId,
    guard: Option<GuardId>,
    loop_kind: Option<LoopKind>,
    region: Region,
    /// Set if every path to the current position has exited.
    exit: Option<Exit>,
    /// The enclosing loops and cases, innermost last.
    targets: Vec<jumps::JumpTarget>,
    /// Whether nested functions can read this function's local variables.
    shares_locals: bool,
    tracked_parameters: Vec<aliases::TrackedParameter>,
    /// In a lambda, the state of the variables on entry.
    lambda_start: Option<locals::Checkpoint>,
    /// In a lambda, the assignments that precede each `return`.
    changes_at_returns: Vec<locals::Changes>,
}

impl Frame {
    fn new(function: FunctionId) -> Self {
        Self {
            function,
            guard: None,
            loop_kind: None,
            region: Region::Plain,
            exit: None,
            targets: Vec::new(),
            shares_locals: true,
            tracked_parameters: Vec::new(),
            lambda_start: None,
            changes_at_returns: Vec::new(),
        }
    }
}

/// The saved state of a function while a nested function is lowered.
pub struct SuspendedFunction {
    start: loops::BodyStart,
    frame: Frame,
    scope: Scope,
    checkpoint: locals::Checkpoint,
}

impl<'t> Builder<'t> {
    pub fn new(tree: &Tree, input: &LoweringInput, mutation_rules: &'static MutationRules) -> Self {
        let mut builder = Self::create_empty(tree, input.is_library_setter, mutation_rules);
        builder.module.problem = input.parsed.problem.clone();
        let top = builder.add_function("", tree.create_span(0..0), FunctionKind::Plain, None);
        builder.module[top].parent = None;
        builder
    }

    /// Returns a builder that is at the start of a deferred body. [`Self::finish_body`] must follow.
    pub fn for_body(
        tree: &Tree,
        input: &BodyInput,
        mutation_rules: &'static MutationRules,
    ) -> Self {
        let mut builder = Self::create_empty(tree, input.is_library_setter, mutation_rules);
        builder.module.first_id = input.first_id;
        builder.module.functions.push(input.top_level[input.function.id].clone());
        builder.module.bodies.push(Body::default());
        builder.frame = Frame::new(input.function.id);
        builder.type_parameters = input.function.type_parameters.clone();
        builder
    }

    pub fn finish_body(mut self) -> Module {
        self.finish_parameter_states();
        self.finish_module()
    }

    /// Records that the body of `id` was not parsed. The spans are those of [`DeferredFunction`].
    pub fn defer_function(
        &mut self,
        id: FunctionId,
        [span, names_span]: [Span; 2],
        features: BodyFeatures,
    ) {
        let type_parameters = self.type_parameters.clone();
        let function = DeferredFunction { id, span, names_span, type_parameters, features };
        self.module.deferred_functions.push(function);
    }

    fn create_empty(
        tree: &Tree,
        is_library_setter: fn(&str) -> bool,
        mutation_rules: &'static MutationRules,
    ) -> Self {
        let module = Module {
            file: tree.file,
            code: Code { nodes: Vec::with_capacity(tree.count_nodes() / 2), ..Code::default() },
            deferred_functions: Vec::new(),
            globals: Default::default(),
            wildcards: Vec::new(),
            directives: Vec::new(),
            problem: None,
        };
        Self {
            module,
            frame: Frame::new(FunctionId::TOP),
            locals: Default::default(),
            type_parameters: Vec::new(),
            depth: 0,
            mutation_rules,
            is_library_setter,
        }
    }

    /// Returns the module without spare capacity, since it is cached for the whole run.
    pub fn finish_module(self) -> Module {
        let mut module = self.module;
        shrink_allocation(&mut module.nodes);
        shrink_allocation(&mut module.calls);
        shrink_allocation(&mut module.functions);
        shrink_allocation(&mut module.bodies);
        shrink_allocation(&mut module.classes);
        shrink_allocation(&mut module.guards);
        module.calls.iter_mut().for_each(|call| shrink_allocation(&mut call.arguments));
        module.classes.iter_mut().for_each(|class| shrink_allocation(&mut class.fields));
        for function in &mut module.functions {
            shrink_allocation(&mut function.params);
            shrink_allocation(&mut function.annotations);
        }
        module
    }

    /// Returns `false` and records a problem if `node` is nested too deeply. Otherwise,
    /// [`Self::decrease_depth`] must follow.
    pub fn increase_depth(&mut self, node: Node) -> bool {
        if self.depth == MAX_DEPTH {
            self.module.problem.get_or_insert_with(|| {
                format!(
                    "code is nested more than {MAX_DEPTH} levels deep at line {}",
                    node.get_line_number()
                )
            });
            return false;
        }
        self.depth += 1;
        true
    }

    pub fn decrease_depth(&mut self) {
        self.depth -= 1;
    }

    pub fn add_expression(&mut self, expr: Expr, location: impl Into<Span>) -> ExprId {
        let id = self.module.get_next_expression_id();
        self.module.nodes.push(ir::Node {
            expr,
            span: location.into(),
            function: self.frame.function,
        });
        id
    }

    pub fn get_expression(&self, id: ExprId) -> &Expr {
        &self.module[id].expr
    }

    pub fn add_opaque(&mut self, location: impl Into<Span>) -> ExprId {
        self.add_expression(Expr::Opaque, location)
    }

    pub fn add_unsupported(&mut self, span: impl Into<Span>) -> ExprId {
        self.add_expression(Expr::Unsupported, span)
    }

    pub fn add_attribute(
        &mut self,
        object: ExprId,
        name: &str,
        location: impl Into<Span>,
    ) -> ExprId {
        self.add_expression(Expr::Attr(object, name.into()), location)
    }

    pub fn add_cast(&mut self, value: ExprId, declared: Option<Type>, location: Node) -> ExprId {
        self.add_expression(
            Expr::Local { name: None, declared: declared.map(Box::new), value },
            location,
        )
    }

    /// Adds the instance of the enclosing class `class_name`, or else that of the innermost class.
    pub fn add_instance(&mut self, class_name: &str, location: Node) -> ExprId {
        let instance = self.add_expression(Expr::This, location);
        let module = &self.module;
        let scopes =
            std::iter::successors(Some(module[instance].function), |&id| module[id].parent);
        let mut methods = scopes.filter_map(|id| Some((id, module[id].class?))).peekable();
        let innermost_class = methods.peek().map(|&(_, class)| class);
        match methods.find(|&(_, class)| *module[class].name == *class_name) {
            // The instance of an outer class is the `this` of the enclosing function of that class.
            Some((method, class)) if !class_name.is_empty() && Some(class) != innermost_class => {
                self.module[instance].function = method;
                // The innermost class's fields do not apply to it.
                self.add_cast(instance, None, location)
            }
            _ => instance,
        }
    }

    /// Adds an integer whose value is only known at run time.
    pub fn add_unknown_integer(&mut self, location: Node) -> ExprId {
        let value = self.add_opaque(location);
        self.add_cast(value, Some(create_named_type("int")), location)
    }

    pub fn add_negation(&mut self, value: ExprId, location: Node) -> ExprId {
        let negated = match *self.get_expression(value) {
            Expr::Int(number) => Expr::Int(number.wrapping_neg()),
            Expr::Float(number) => Expr::Float(-number),
            _ => {
                Expr::Binary(Operator::Subtract, self.add_expression(Expr::Int(0), location), value)
            }
        };
        self.add_expression(negated, location)
    }

    /// Merges `values`; returns `None` if there are none.
    pub fn add_phi(&mut self, mut values: Vec<ExprId>) -> Option<ExprId> {
        values.sort_unstable();
        values.dedup();
        let last = *values.last()?;
        let span = self.module[last].span;
        Some(if values.len() == 1 { last } else { self.add_expression(Expr::Phi(values), span) })
    }

    pub fn add_call(
        &mut self,
        callee: ExprId,
        arguments: Vec<Argument>,
        name: impl Into<Span>,
        location: impl Into<Span>,
    ) -> ExprId {
        let (id, span) = (self.module.get_next_call_id(), location.into());
        for (index, argument) in arguments.iter().enumerate() {
            let argument_node = &self.module[argument.value];
            if let Expr::Function(function) = argument_node.expr
                && span.contains(argument_node.span)
            {
                self.module[function].passed_to = Some((id, index));
            }
        }
        let expr = self.add_expression(Expr::Call(id), span);
        let Frame { guard, loop_kind, region, .. } = self.frame;
        self.module.calls.push(Call {
            callee,
            lookup: CalleeLookup::Direct,
            has_trailing_lambda: false,
            arguments,
            expr,
            name_span: name.into(),
            guard,
            enclosing_loop: loop_kind,
            region,
            mutation: None,
            managed: false,
            is_awaited: false,
            is_discarded: false,
        });
        expr
    }

    /// Adds a method call that an operator or a statement implies, such as `__getitem__`.
    pub fn add_implicit_call(
        &mut self,
        object: ExprId,
        name: &str,
        values: &[ExprId],
        location: Node,
    ) -> ExprId {
        let callee = self.add_attribute(object, name, location);
        let call = self.add_call(
            callee,
            values.iter().copied().map(create_positional_argument).collect(),
            location,
            location,
        );
        if name == "__delitem__" {
            self.record_change(call, location.get_first_leaf(), Change::RemoveAt);
        }
        call
    }

    /// Adds `list[index]`, for unpacking.
    pub fn add_item_read(&mut self, list: ExprId, index: i64, location: Node) -> ExprId {
        let index = self.add_expression(Expr::Int(index), location);
        self.add_implicit_call(list, "__getitem__", &[index], location)
    }

    /// Records that a `with` or a try-with-resources statement closes `resource`.
    pub fn mark_managed(&mut self, mut resource: ExprId) {
        while let Expr::Local { value, .. } = *self.get_expression(resource) {
            resource = value;
        }
        if let Expr::Call(call) = *self.get_expression(resource) {
            self.module[call].managed = true;
        }
    }

    /// Sets [`Call::is_awaited`] on the calls that `operand` may evaluate to.
    pub fn mark_awaited(&mut self, mut operand: ExprId) {
        while let Expr::Local { value, .. } = *self.get_expression(operand) {
            operand = value;
        }
        self.update_result_calls(operand, |call| call.is_awaited = true);
    }

    /// Sets [`Call::is_discarded`] on the calls that an expression statement may evaluate to.
    pub fn mark_discarded(&mut self, statement: ExprId) {
        self.update_result_calls(statement, |call| call.is_discarded = true);
    }

    /// Applies `update` to each call that `value` is, through conditional expressions and the right
    /// operands of `and` and `or`.
    fn update_result_calls(&mut self, value: ExprId, update: impl Fn(&mut Call)) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            let span = self.module[value].span;
            let operands = match *self.get_expression(value) {
                Expr::Call(call) => {
                    update(&mut self.module[call]);
                    continue;
                }
                Expr::Select { then, otherwise, .. } => [Some(then), Some(otherwise)],
                Expr::Binary(Operator::And | Operator::Or, _, right) => [Some(right), None],
                _ => continue,
            };
            // An operand outside `span` belongs to a merge of variables, which may share operands.
            let is_nested = |&operand: &ExprId| span.contains(self.module[operand].span);
            pending.extend(operands.into_iter().flatten().filter(is_nested));
        }
    }

    pub fn add_store(&mut self, object: Option<ExprId>, name: &str, value: ExprId) {
        let Frame { function, guard, .. } = self.frame;
        self.module.stores.push(Store { object, name: name.into(), value, function, guard });
    }

    pub fn get_current_function(&self) -> FunctionId {
        self.frame.function
    }

    pub fn get_current_guard(&self) -> Option<GuardId> {
        self.frame.guard
    }

    pub fn add_function(
        &mut self,
        name: &str,
        location: impl Into<Span>,
        kind: FunctionKind,
        class: Option<ClassId>,
    ) -> FunctionId {
        let id = self.module.get_next_function_id();
        let mut parent = Some(self.frame.function);
        if let Some(class) = class {
            self.module[class].methods.push(id);
            parent = self.module[self.module[class].body].parent;
        }
        self.module.bodies.push(Body::default());
        self.module.functions.push(Function {
            name: name.into(),
            name_span: location.into(),
            kind,
            class,
            parent,
            params: Vec::new(),
            return_type: None,
            later_result_types: Vec::new(),
            annotations: Vec::new(),
            decorated: None,
            passed_to: None,
            is_abstract: false,
            is_async: false,
            is_private: false,
            is_generated: false,
        });
        id
    }

    /// Adds a class and its body function. `outer` is the enclosing class.
    pub fn add_class(
        &mut self,
        name: &str,
        location: Node,
        kind: ClassKind,
        outer: Option<ClassId>,
    ) -> ClassId {
        let id = self.module.get_next_class_id();
        let body = self.add_function("", location, FunctionKind::ClassBody, None);
        self.module[body].class = Some(id);
        if let Some(outer) = outer
            && !name.is_empty()
        {
            self.module[outer].nested.push(id);
        }
        self.module.classes.push(Class {
            name: name.into(),
            name_span: location.get_span(),
            kind,
            outer,
            body,
            type_parameters: Vec::new(),
            bases: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            nested: Vec::new(),
            annotations: Vec::new(),
        });
        id
    }

    /// Starts lowering the body of `function`. [`Self::leave_function`] must follow.
    pub fn enter_function(&mut self, function: FunctionId) -> SuspendedFunction {
        let mut start = self.mark_body_start();
        start.include_function(self.module.get_index(function));
        let checkpoint = self.locals.create_checkpoint();
        let is_lambda =
            self.module[function].name.is_empty() && self.module[function].class.is_none();
        let inner = Frame { lambda_start: is_lambda.then_some(checkpoint), ..Frame::new(function) };
        let frame = std::mem::replace(&mut self.frame, inner);
        SuspendedFunction { start, frame, scope: self.open_scope(), checkpoint }
    }

    /// Resumes the enclosing function. A lambda may run any number of times, so its assignments to
    /// captured variables are merged like those of a loop body.
    pub fn leave_function(&mut self, outer: SuspendedFunction) {
        self.finish_parameter_states();
        self.close_scope(outer.scope);
        let at_end = self.locals.undo_changes(outer.checkpoint);
        let changes = self.merge_return_states(at_end);
        let inner = std::mem::replace(&mut self.frame, outer.frame);
        if self.module[inner.function].class.is_none() {
            self.record_loop(outer.start, LoopDriver::Callback(inner.function), None, changes);
        }
    }

    /// Adds a parameter to the current function, and returns its value.
    pub fn add_parameter(&mut self, parameter: Parameter, location: impl Into<Span>) -> ExprId {
        let function = self.frame.function;
        let index = self.module[function].params.len();
        self.module[function].params.push(parameter);
        self.add_expression(Expr::Param(function, index), location)
    }

    pub fn add_return(&mut self, value: ExprId) {
        self.module.get_body_mut(self.frame.function).returns.push((self.frame.guard, value));
        self.add_void_return();
    }

    pub fn add_void_return(&mut self) {
        let next_call = self.module.get_next_call_id();
        self.module
            .get_body_mut(self.frame.function)
            .exits
            .push(ExitPoint { guard: self.frame.guard, next_call });
        self.record_parameter_states();
        self.record_return_state();
        self.record_exit(Exit::Return);
    }
}

/// Reallocates `items`, since `shrink_to_fit` lets the allocator keep a block of twice their size.
fn shrink_allocation<T>(items: &mut Vec<T>) {
    if items.capacity() > items.len() {
        let mut exact = Vec::with_capacity(items.len());
        exact.append(items);
        *items = exact;
    }
}

pub fn create_positional_argument(value: ExprId) -> Argument {
    Argument { keyword: None, spread: Spread::No, value }
}

pub fn create_named_type(name: &str) -> Type {
    Type { name: name.into(), ..Type::default() }
}

pub fn create_array_type(element: Type) -> Type {
    Type { arguments: vec![element], ..create_named_type("[]") }
}

pub fn create_parameter(name: &str, declared: Option<Type>) -> Parameter {
    Parameter {
        name: name.into(),
        declared,
        default: None,
        collects: Spread::No,
        keyword_only: false,
        annotations: Vec::new(),
    }
}

pub fn create_field(name: Node, declared: Option<Type>, value: Option<ExprId>) -> Field {
    Field {
        name: name.get_text().into(),
        name_span: name.get_span(),
        declared,
        value,
        is_static: false,
        is_final: false,
        is_private: false,
        annotations: Vec::new(),
    }
}
