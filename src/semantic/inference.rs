//! Infers what an expression denotes from declarations alone, with no calling context.
//!
//! The points-to analysis uses the result to resolve calls and to tell members of one name apart.
//! Every result but [`StaticType::Unknown`] is certain up to subclassing.

use std::sync::Arc;

use super::{ClassRef, FunctionRef, Project, Ref, Symbol, Unit};
use crate::ir::{Expr, ExprId, FunctionKind, Operator, Type, get_last_segment};

/// Maximum number of expressions visited to infer one type. Past it the type is unknown.
const MAX_INFERENCE_STEPS: usize = 64;

#[derive(Clone)]
pub enum StaticType<'p> {
    Instance(ClassRef<'p>),
    Class(ClassRef<'p>),
    /// A function, or a method as it is read from an instance or a class.
    Function(FunctionRef<'p>),
    Module(&'p Unit),
    /// A module, class or function that is not in the project, by its qualified name.
    External(Arc<str>),
    /// The object that this [`Expr::Map`] creates, whose entries are its attributes.
    Literal(Ref<'p, ExprId>),
    /// A string, a number, a collection or another instance of a standard type.
    Standard,
    Unknown,
}

impl<'p> Project<'p> {
    pub fn infer_type(&self, unit: &'p Unit, expr: ExprId) -> StaticType<'p> {
        TypeInference { project: self, steps_left: MAX_INFERENCE_STEPS }
            .infer_expression(unit, expr)
    }

    /// Returns the type of the values that are declared as `declared` in `function`.
    pub fn resolve_declared_type(
        &self,
        function: FunctionRef<'p>,
        declared: &'p Type,
    ) -> StaticType<'p> {
        let unit = function.unit;
        if declared.iter_alternatives().nth(1).is_some() {
            return StaticType::Unknown;
        }
        let scope = function.get_enclosing_class().map(|class| class.id);
        match self.resolve_type_name(unit, scope, &declared.name) {
            Symbol::Class(class) => StaticType::Instance(class),
            Symbol::External(_)
                if unit.language.find_standard_type(get_last_segment(&declared.name)).is_some() =>
            {
                StaticType::Standard
            }
            _ => StaticType::Unknown,
        }
    }

    /// Resolves a name, an import, a type or a chain of attributes on one of those.
    pub fn resolve_reference(&self, unit: &'p Unit, expr: ExprId) -> Option<Symbol<'p>> {
        let mut attributes = Vec::new();
        let mut root = expr;
        while let Expr::Attr(object, name) = &unit[root].expr {
            attributes.push(name);
            root = *object;
        }
        let function = unit.get_ref(unit[expr].function);
        let scope = function.get_enclosing_class().map(|class| class.id);
        if !attributes.is_empty() {
            root = find_local_import(unit, root).unwrap_or(root);
        }
        let symbol = match &unit[root].expr {
            Expr::Name(name) => match self.resolve_type_name(unit, scope, name) {
                // A field obscures a package or a library's class of the same name.
                Symbol::External(_) if self.is_implicit_field(function, name) => return None,
                symbol => symbol,
            },
            Expr::Type(written) => self.resolve_type_name(unit, scope, &written.name),
            Expr::Import(path) => self.resolve_import(path, unit),
            _ => return None,
        };
        attributes.into_iter().try_rfold(symbol, |owner, name| match owner {
            Symbol::Global(..) | Symbol::Member(..) => None,
            _ => Some(self.resolve_member(&owner, name, unit)),
        })
    }

    fn is_implicit_field(&self, function: FunctionRef<'p>, name: &str) -> bool {
        self.find_implicit_owner(function, name).is_some_and(|owner| {
            self.get_ancestors(owner).classes.iter().any(|class| class.find_field(name).is_some())
        })
    }

    /// Returns the enclosing class that has or inherits the member which a bare `name` refers to.
    pub fn find_implicit_owner(
        &self,
        function: FunctionRef<'p>,
        name: &str,
    ) -> Option<ClassRef<'p>> {
        if !function.unit.get_semantics().implicit_this {
            return None;
        }
        let declares =
            |class: &ClassRef| class.find_field(name).is_some() || class.has_method(name);
        let mut enclosing = function.get_enclosing_class()?.iter_scopes();
        enclosing.find(|class| {
            declares(class) || self.get_ancestors(*class).classes.iter().any(declares)
        })
    }
}

/// Returns an import that the local variable `expr` is bound to on some path.
fn find_local_import(unit: &Unit, expr: ExprId) -> Option<ExprId> {
    let (mut pending, mut visited) = (vec![expr], rustc_hash::FxHashSet::default());
    while let Some(expr) = pending.pop() {
        match &unit[expr].expr {
            Expr::Import(_) => return Some(expr),
            Expr::Local { .. } | Expr::Select { .. } | Expr::Phi(_) if !visited.insert(expr) => {}
            &Expr::Local { value, .. } => pending.push(value),
            &Expr::Select { then, otherwise, .. } => pending.extend([otherwise, then]),
            Expr::Phi(options) => pending.extend(options),
            _ => {}
        }
    }
    None
}

struct TypeInference<'a, 'p> {
    project: &'a Project<'p>,
    steps_left: usize,
}

impl<'p> TypeInference<'_, 'p> {
    fn infer_expression(&mut self, unit: &'p Unit, expr: ExprId) -> StaticType<'p> {
        let Some(steps_left) = self.steps_left.checked_sub(1) else { return StaticType::Unknown };
        self.steps_left = steps_left;
        let function = unit.get_ref(unit[expr].function);
        match &unit[expr].expr {
            Expr::Text(_) | Expr::Int(_) | Expr::Float(_) | Expr::Bool(_) | Expr::Concat(_) => {
                StaticType::Standard
            }
            Expr::Map(_) if unit.get_semantics().object_literals => {
                StaticType::Literal(unit.get_ref(expr))
            }
            Expr::List(_) | Expr::Each(_) | Expr::Mapped { .. } | Expr::Map(_) => {
                StaticType::Standard
            }
            Expr::This | Expr::Super => {
                let to_type = if function.has_class_receiver() {
                    StaticType::Class
                } else {
                    StaticType::Instance
                };
                let class = function.get_enclosing_class();
                class.map_or(StaticType::Unknown, |class| {
                    to_type(self.project.get_whole_class(class))
                })
            }
            &Expr::Function(id) => StaticType::Function(unit.get_ref(id)),
            &Expr::Class(id) => StaticType::Class(unit.get_ref(id)),
            &Expr::Param(owner, index) => {
                let declared = unit[owner].params[index].declared.as_ref();
                self.infer_variable(unit.get_ref(owner), declared, None)
            }
            Expr::Local { declared, value, .. } => {
                self.infer_variable(function, declared.as_deref(), Some(*value))
            }
            &Expr::Mutated { before, .. } => self.infer_expression(unit, before),
            Expr::Name(name)
                if let Some(owner) = self.project.find_implicit_owner(function, name) =>
            {
                self.infer_member(owner, name)
            }
            Expr::Name(_) | Expr::Import(_) | Expr::Type(_) => {
                let symbol = self.project.resolve_reference(unit, expr);
                symbol.map_or(StaticType::Unknown, |symbol| self.infer_symbol(symbol))
            }
            Expr::Attr(object, name)
                if let (Some(index), &Expr::Call(call)) =
                    (crate::ir::parse_result_index(name), &unit[*object].expr) =>
            {
                let StaticType::Function(callee) = self.infer_expression(unit, unit[call].callee)
                else {
                    return StaticType::Unknown;
                };
                let result =
                    index.checked_sub(1).and_then(|at| callee.get().later_result_types.get(at));
                self.infer_variable(callee, result.and_then(Option::as_ref), None)
            }
            Expr::Attr(object, name) => self.infer_attribute(unit, *object, name),
            &Expr::Call(call) => match self.infer_expression(unit, unit[call].callee) {
                StaticType::Class(class) => StaticType::Instance(class),
                StaticType::Function(callee) => self.infer_result(callee),
                _ => StaticType::Unknown,
            },
            &Expr::Select { then: first, otherwise: second, .. }
            | &Expr::Binary(Operator::Or, first, second) => {
                self.infer_common_type([(unit, first), (unit, second)])
            }
            Expr::Phi(options) => {
                self.infer_common_type(options.iter().map(|&option| (unit, option)))
            }
            _ => StaticType::Unknown,
        }
    }

    fn infer_attribute(&mut self, unit: &'p Unit, object: ExprId, name: &str) -> StaticType<'p> {
        let owner = match self.infer_expression(unit, object) {
            StaticType::Instance(class) | StaticType::Class(class)
                if matches!(unit[object].expr, Expr::Super) =>
            {
                let mut bases = self.project.get_ancestors(class).classes[1..].iter();
                let base = bases.find(|base| base.declares_member(name));
                return base.map_or(StaticType::Unknown, |&base| self.infer_member(base, name));
            }
            StaticType::Instance(class) | StaticType::Class(class) => {
                return self.infer_member(class, name);
            }
            StaticType::Literal(literal) => return self.infer_entry(literal, name),
            StaticType::Module(module) => Symbol::Module(module),
            StaticType::External(path) => Symbol::External(path),
            _ => return StaticType::Unknown,
        };
        self.infer_symbol(self.project.resolve_member(&owner, name, unit))
    }

    fn infer_entry(&mut self, literal: Ref<'p, ExprId>, name: &str) -> StaticType<'p> {
        let (unit, Expr::Map(entries)) = (literal.unit, &literal.get().expr) else {
            return StaticType::Unknown;
        };
        // A spread or a computed key may replace an earlier entry.
        let is_other_key =
            |key: ExprId| matches!(&unit[key].expr, Expr::Text(text) if **text != *name);
        match entries.iter().rfind(|(key, _)| !key.is_some_and(is_other_key)) {
            Some(&(Some(key), value)) if matches!(unit[key].expr, Expr::Text(_)) => {
                self.infer_expression(unit, value)
            }
            _ => StaticType::Unknown,
        }
    }

    fn infer_symbol(&mut self, symbol: Symbol<'p>) -> StaticType<'p> {
        match symbol {
            Symbol::Module(unit) => StaticType::Module(unit),
            Symbol::Class(class) if class.kind == crate::ir::ClassKind::Singleton => {
                StaticType::Instance(class)
            }
            Symbol::Class(class) => StaticType::Class(class),
            Symbol::Global(unit, expr) => self.infer_expression(unit, expr),
            Symbol::Member(class, name) => self.infer_member(class, &name),
            Symbol::External(path) => StaticType::External(path),
        }
    }

    fn infer_variable(
        &mut self,
        function: FunctionRef<'p>,
        declared: Option<&'p Type>,
        value: Option<ExprId>,
    ) -> StaticType<'p> {
        let declared =
            declared.map(|declared| self.project.resolve_declared_type(function, declared));
        match (declared, value) {
            // A type assertion or an annotation does not hide which literal a variable holds.
            (_, Some(value))
                if function.unit.get_semantics().object_literals
                    && matches!(
                        function.unit[function.unit.resolve_definition(value)].expr,
                        Expr::Map(_)
                    ) =>
            {
                self.infer_expression(function.unit, value)
            }
            (None | Some(StaticType::Unknown), Some(value)) => {
                self.infer_expression(function.unit, value)
            }
            (declared, _) => declared.unwrap_or(StaticType::Unknown),
        }
    }

    fn infer_member(&mut self, class: ClassRef<'p>, name: &str) -> StaticType<'p> {
        let mut values = Vec::new();
        for &owner in &self.project.get_ancestors(class).classes {
            values.extend(owner.iter_stores(name).map(|store| (owner.unit, store.value)));
            if let Some(field) = owner.find_field(name) {
                let body = owner.unit.get_ref(owner.body);
                match self.infer_variable(body, field.declared.as_ref(), None) {
                    StaticType::Unknown => {
                        values.extend(field.value.map(|value| (owner.unit, value)))
                    }
                    declared => return declared,
                }
            }
            if !values.is_empty() {
                continue;
            }
            if let Some(nested) = owner.find_nested_class(name) {
                return StaticType::Class(nested);
            }
            match owner.find_methods(name).last() {
                Some(method) if method.kind == FunctionKind::Property => {
                    return self.infer_result(method);
                }
                Some(method) => return StaticType::Function(method),
                None => {}
            }
        }
        self.infer_common_type(values)
    }

    fn infer_result(&mut self, function: FunctionRef<'p>) -> StaticType<'p> {
        let is_overloaded = function.class.is_some_and(|class| {
            let mut overloads = function.unit.get_ref(class).find_methods(&function.name);
            overloads.any(|overload| overload.return_type != function.return_type)
        });
        if is_overloaded {
            return StaticType::Unknown;
        }
        match self.infer_variable(function, function.get().return_type.as_ref(), None) {
            StaticType::Unknown if function.decorated.is_none() => {
                let returns = function.get_body().returns.iter();
                self.infer_common_type(returns.map(|&(_, value)| (function.unit, value)))
            }
            declared => declared,
        }
    }

    /// Returns the type that all of `values` have, apart from null literals.
    fn infer_common_type(
        &mut self,
        values: impl IntoIterator<Item = (&'p Unit, ExprId)>,
    ) -> StaticType<'p> {
        let mut common = None;
        for (unit, value) in values {
            if matches!(unit[unit.resolve_definition(value)].expr, Expr::Null) {
                continue;
            }
            common = match (common, self.infer_expression(unit, value)) {
                (_, StaticType::Unknown) => return StaticType::Unknown,
                (None, inferred) => Some(inferred),
                (Some(StaticType::Instance(first)), StaticType::Instance(second))
                    if first == second =>
                {
                    Some(StaticType::Instance(first))
                }
                (Some(StaticType::Standard), StaticType::Standard) => Some(StaticType::Standard),
                _ => return StaticType::Unknown,
            };
        }
        common.unwrap_or(StaticType::Unknown)
    }
}
