//! The def-use index of one fragment: where each expression's value goes, and where each name is used.
//!
//! The IR points from a use to its definition. The solver propagates values forwards, so it needs
//! the reverse edges. Building the index takes time linear in the size of the fragment.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::domain::{Node, ParameterRef};
use crate::ir::{
    CallId, ClassId, Expr, ExprId, FunctionId, Intrinsic, Store, Type, get_last_segment,
};
use crate::semantic::{CallRef, ClassRef, FragmentRef, FunctionRef, Unit};

/// A consumer of an expression's value.
#[derive(Clone, Copy)]
pub enum Use<'p> {
    /// An operand of this expression.
    Operand(ExprId),
    Callee(CallId),
    Argument(CallId, usize),
    /// The value of this store.
    Store(&'p Store),
    /// The value is copied to this node.
    Node(Node<'p>),
}

/// One occurrence of a type's name in a declaration.
#[derive(Clone, Copy)]
pub struct TypeUse<'p> {
    pub target: TypeTarget<'p>,
    /// The whole declared type.
    pub declared: &'p Type,
    /// The occurrence, which is `declared` or one of its arguments at any depth.
    pub occurrence: &'p Type,
    pub depth: u8,
    /// The class in whose scope the name is resolved.
    pub scope: Option<ClassId>,
}

/// What a declared type describes.
#[derive(Clone, Copy)]
pub enum TypeTarget<'p> {
    Node(Node<'p>),
    /// The type is a base of this class.
    Base(ClassRef<'p>),
    /// The type is that of a result of this function after its first.
    LaterResult(FunctionRef<'p>),
}

type Multimap<K, V> = FxHashMap<K, SmallVec<V, 2>>;

#[derive(Default)]
pub struct UseIndex<'p> {
    /// Sorted by expression.
    uses: Vec<(ExprId, Use<'p>)>,
    /// Names, attributes, imports and types used as values, by their last segment.
    references: Multimap<&'p str, ExprId>,
    /// Calls that read an entry or an attribute by a constant key.
    keyed_reads: Multimap<&'p str, CallId>,
    type_uses: Multimap<&'p str, TypeUse<'p>>,
    parameters: Multimap<(FunctionId, usize), ExprId>,
    receivers: Multimap<ClassId, ExprId>,
    /// The string literals that may be qualified names, by their last segment.
    qualified_names: Multimap<&'p str, ExprId>,
    function_values: Multimap<FunctionId, ExprId>,
    class_values: Multimap<ClassId, ExprId>,
}

impl<'p> UseIndex<'p> {
    pub fn from_fragment(fragment: FragmentRef<'p>) -> Self {
        let (mut index, unit) = (Self::default(), fragment.unit);
        fragment.iter_expressions().for_each(|(expr, _)| index.add_expression(unit, expr));
        fragment.iter_calls().for_each(|call| index.add_call(call));
        for function in fragment.get_owner().into_iter().chain(fragment.iter_functions()) {
            let result = Use::Node(Node::Result(function));
            index.uses.extend(
                fragment.get_body(function.id).returns.iter().map(|&(_, value)| (value, result)),
            );
        }
        fragment.iter_functions().for_each(|function| index.add_header(function));
        index
            .uses
            .extend(fragment.get().stores.iter().map(|store| (store.value, Use::Store(store))));
        if fragment == unit.get_top_level() {
            unit.iter_classes().for_each(|class| index.add_class(class));
            for (name, &value) in &unit.globals {
                index
                    .uses
                    .push((value, Use::Node(Node::Global(unit.get_ref(FunctionId::TOP), name))));
            }
        }
        index.uses.sort_by_key(|&(expr, _)| expr);
        index
    }

    pub fn iter_uses(&self, expr: ExprId) -> impl Iterator<Item = Use<'p>> {
        let start = self.uses.partition_point(|&(used, _)| used < expr);
        self.uses[start..]
            .iter()
            .take_while(move |(used, _)| *used == expr)
            .map(|&(_, usage)| usage)
    }

    pub fn iter_names(&self) -> impl Iterator<Item = &'p str> {
        let only_types = self.type_uses.keys().filter(|name| !self.references.contains_key(*name));
        self.references.keys().chain(only_types).copied()
    }

    pub fn get_references(&self, name: &str) -> &[ExprId] {
        self.references.get(name).map_or(&[], |all| all)
    }

    pub fn get_qualified_names(&self, name: &str) -> &[ExprId] {
        self.qualified_names.get(name).map_or(&[], |all| all)
    }

    pub fn get_keyed_reads(&self, key: &str) -> &[CallId] {
        self.keyed_reads.get(key).map_or(&[], |all| all)
    }

    pub fn get_type_uses(&self, name: &str) -> &[TypeUse<'p>] {
        self.type_uses.get(name).map_or(&[], |all| all)
    }

    pub fn get_parameter_reads(&self, parameter: ParameterRef) -> &[ExprId] {
        self.parameters.get(&(parameter.function.id, parameter.index)).map_or(&[], |all| all)
    }

    /// Returns the `this` and `super` expressions in the methods of `class`.
    pub fn get_receivers(&self, class: ClassId) -> &[ExprId] {
        self.receivers.get(&class).map_or(&[], |all| all)
    }

    pub fn get_function_values(&self, function: FunctionId) -> &[ExprId] {
        self.function_values.get(&function).map_or(&[], |all| all)
    }

    pub fn get_class_values(&self, class: ClassId) -> &[ExprId] {
        self.class_values.get(&class).map_or(&[], |all| all)
    }

    fn add_expression(&mut self, unit: &'p Unit, expr: ExprId) {
        let function = unit.get_ref(unit[expr].function);
        let mut add_operand = |operand: ExprId| self.uses.push((operand, Use::Operand(expr)));
        match &unit[expr].expr {
            Expr::Name(name) | Expr::Import(name) => self.add_reference(name, expr),
            Expr::Text(text) if text.contains('.') && !text.contains(' ') => {
                self.qualified_names.entry(get_last_segment(text)).or_default().push(expr);
            }
            Expr::Type(written) => {
                self.add_reference(&written.name, expr);
                for alternative in written.iter_alternatives().skip(1) {
                    self.add_reference(&alternative.name, expr);
                }
            }
            Expr::Attr(object, name) => {
                add_operand(*object);
                self.add_reference(name, expr);
            }
            Expr::Local { declared, value, .. } => {
                add_operand(*value);
                let target = TypeTarget::Node(Node::Expression(unit.get_ref(expr)));
                self.add_declared_type(declared.as_deref(), target, function);
            }
            &Expr::Param(owner, index) => {
                self.parameters.entry((owner, index)).or_default().push(expr);
            }
            Expr::This | Expr::Super => {
                if let Some(class) = function.get_enclosing_class() {
                    self.receivers.entry(class.id).or_default().push(expr);
                }
            }
            &Expr::Function(id) => self.function_values.entry(id).or_default().push(expr),
            &Expr::Class(id) => self.class_values.entry(id).or_default().push(expr),
            &Expr::Binary(_, first, second)
            | &Expr::Select { then: first, otherwise: second, .. }
            | &Expr::LoopPhi { before: first, after: second, .. } => {
                add_operand(first);
                add_operand(second);
            }
            Expr::Phi(operands) | Expr::Sum(operands) => {
                operands.iter().copied().for_each(add_operand);
            }
            Expr::List(items) => items.iter().for_each(|item| add_operand(item.value)),
            Expr::Map(entries) => entries.iter().for_each(|&(_, value)| add_operand(value)),
            &Expr::Each(operand)
            | &Expr::Element(operand)
            | &Expr::Mapped { item: operand, .. }
            | &Expr::Member { value: operand, .. } => add_operand(operand),
            &Expr::Mutated { before, call } => {
                add_operand(before);
                if unit.find_chain_start(&unit[call]) == Some(before) {
                    unit[call].arguments.iter().for_each(|argument| add_operand(argument.value));
                }
            }
            _ => {}
        }
    }

    fn add_reference(&mut self, name: &'p str, expr: ExprId) {
        self.references.entry(get_last_segment(name)).or_default().push(expr);
    }

    fn add_call(&mut self, call: CallRef<'p>) {
        self.uses.push((call.callee, Use::Callee(call.id)));
        let others =
            call.get().lookup.list_candidates().iter().filter(|&&other| other != call.callee);
        self.uses.extend(others.map(|&other| (other, Use::Callee(call.id))));
        for (index, argument) in call.arguments.iter().enumerate() {
            self.uses.push((argument.value, Use::Argument(call.id, index)));
        }
        let language = call.unit.language;
        let key = match call.get_receiver() {
            Some(_) if language.find_method_intrinsic(call.get_name()) == Some(Intrinsic::Item) => {
                call.get_constant_argument(0)
            }
            None if call.unit.find_function_intrinsic(call.get_name())
                == Some(Intrinsic::Attribute) =>
            {
                call.get_constant_argument(1)
            }
            _ => None,
        };
        if let Some(key) = key {
            self.keyed_reads.entry(key).or_default().push(call.id);
        }
    }

    fn add_header(&mut self, function: FunctionRef<'p>) {
        let result = Node::Result(function);
        let return_type = function.get().return_type.as_ref();
        self.add_declared_type(return_type, TypeTarget::Node(result), function);
        for later in &function.get().later_result_types {
            self.add_declared_type(later.as_ref(), TypeTarget::LaterResult(function), function);
        }
        for (index, declaration) in function.get().params.iter().enumerate() {
            let node = Node::Parameter(ParameterRef { function, index });
            self.uses.extend(declaration.default.map(|default| (default, Use::Node(node))));
            self.add_declared_type(declaration.declared.as_ref(), TypeTarget::Node(node), function);
        }
    }

    fn add_class(&mut self, class: ClassRef<'p>) {
        let body = class.unit.get_ref(class.body);
        for field in &class.get().fields {
            let node = Node::Member(class, &field.name);
            self.uses.extend(field.value.map(|value| (value, Use::Node(node))));
            self.add_declared_type(field.declared.as_ref(), TypeTarget::Node(node), body);
        }
        for base in &class.get().bases {
            self.add_declared_type(Some(base), TypeTarget::Base(class), body);
        }
    }

    fn add_declared_type(
        &mut self,
        declared: Option<&'p Type>,
        target: TypeTarget<'p>,
        function: FunctionRef<'p>,
    ) {
        let Some(declared) = declared else { return };
        let scope = match target {
            TypeTarget::Base(class) => class.outer,
            TypeTarget::Node(_) | TypeTarget::LaterResult(_) => {
                function.get_enclosing_class().map(|class| class.id)
            }
        };
        let mut pending: SmallVec<(&Type, u8), 4> = SmallVec::from([(declared, 0)]);
        while let Some((union, depth)) = pending.pop() {
            for occurrence in union.iter_alternatives() {
                let type_use = TypeUse { target, declared, occurrence, depth, scope };
                self.type_uses
                    .entry(get_last_segment(&occurrence.name))
                    .or_default()
                    .push(type_use);
                let inner_depth = depth.saturating_add(1);
                pending.extend(occurrence.arguments.iter().map(|argument| (argument, inner_depth)));
            }
        }
    }
}
