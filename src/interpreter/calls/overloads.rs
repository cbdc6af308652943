//! Finds a method in a class hierarchy, and selects among its overloads by the arguments' types.

use std::cmp::Reverse;

use crate::interpreter::Interpreter;
use crate::interpreter::domain::*;
use crate::ir::{Kind, Parameter, Representation, Spread};
use crate::semantic::{ClassRef, FunctionRef, Symbol};

/// The score of an argument that a parameter cannot take.
pub(super) const INAPPLICABLE: i32 = -100;

impl<'p> Interpreter<'_, 'p> {
    /// The overload of `name` that the arguments pick, looking only above `after` if it is given.
    pub fn find_method(
        &mut self,
        class: ClassRef<'p>,
        after: Option<ClassRef<'p>>,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> Option<FunctionRef<'p>> {
        let (project, overloads) = (self.project, class.unit.get_semantics().overloads);
        let mut list_own_methods = |class: ClassRef<'p>| {
            class
                .find_methods(name)
                .filter(|&method| !overloads || self.is_applicable(method, arguments))
                .collect::<Vec<_>>()
        };
        let mut methods = if after.is_none() { list_own_methods(class) } else { Vec::new() };
        if methods.is_empty() {
            let ancestors = project.get_ancestors(class);
            let start = ancestors
                .classes
                .iter()
                .position(|&ancestor| ancestor == after.unwrap_or(class))
                .map_or(1, |at| at + 1);
            methods = ancestors.classes[start..]
                .iter()
                .map(|&class| list_own_methods(class))
                .find(|methods| !methods.is_empty())?;
        }
        if overloads { self.select_overload(methods, arguments) } else { methods.pop() }
    }

    /// Whether `arguments` give each parameter of `method` a value, and an extension its receiver.
    pub(super) fn is_applicable(
        &mut self,
        method: FunctionRef<'p>,
        arguments: &Arguments<'p>,
    ) -> bool {
        let (parameters, count) =
            (method.get_explicit_parameters(), arguments.positional.items.len());
        let is_open = !arguments.positional.rest.is_empty();
        let has_value = |(index, parameter): (usize, &Parameter)| {
            is_open
                || parameter.collects != Spread::No
                || parameter.default.is_some()
                || arguments.find_argument(method, index).is_some()
                || self.project.find_inherited_default(method, index).is_some()
        };
        let is_declared = |(keyword, _): &(Identifier, _)| {
            method.params.iter().any(|parameter| *parameter.name == **keyword)
        };
        let fits = (count <= parameters.len()
            || parameters.iter().any(|parameter| parameter.collects == Spread::Items))
            && parameters.iter().enumerate().all(has_value)
            && arguments.keywords.iter().all(is_declared);
        fits && match arguments.get_keyword(crate::ir::EXTENSION_RECEIVER) {
            Some(receiver) => self.is_receiver_compatible(method, receiver),
            None => method.get_extension_receiver().is_none(),
        }
    }

    /// Selects the one of the applicable `methods` whose parameter types suit `arguments` best.
    pub(super) fn select_overload(
        &mut self,
        mut methods: Vec<FunctionRef<'p>>,
        arguments: &Arguments<'p>,
    ) -> Option<FunctionRef<'p>> {
        if methods.len() <= 1 {
            return methods.pop();
        }
        methods.into_iter().max_by_key(|&method| {
            let pairs = method.get().params.iter().enumerate().filter_map(|(index, param)| {
                Some((param, arguments.find_argument(method, index)?))
            });
            let fit: i32 =
                pairs.map(|(param, argument)| self.score_argument(param, method, argument)).sum();
            // The declared types break a tie, so that the order of declarations does not.
            let declared = method.get().params.iter().flat_map(|param| &param.declared);
            let type_names: Vec<_> = declared
                .flat_map(|declared| std::iter::once(declared).chain(&declared.arguments))
                .map(|declared| &declared.name)
                .collect();
            (
                fit,
                method.params.iter().all(|param| param.collects == Spread::No),
                Reverse(method.params.iter().filter(|param| param.default.is_some()).count()),
                Reverse(type_names),
            )
        })
    }

    /// How well an argument suits a parameter; very negative when it cannot.
    pub(crate) fn score_argument(
        &mut self,
        param: &'p Parameter,
        method: FunctionRef<'p>,
        argument: &Thunk<'p>,
    ) -> i32 {
        let (Some(declared), Spread::No) = (&param.declared, param.collects) else {
            return 0;
        };
        let values = self.force_thunk(argument);
        let Some(value) = values.iter().find(|value| value.get_kind().is_some()) else { return 0 };
        let standard =
            method.unit.language.find_standard_type(crate::ir::get_last_segment(&declared.name));
        match (standard.map(|standard| standard.kind).filter(|&kind| kind != Kind::Object), value) {
            _ if &*declared.name == "Object" => 0,
            _ if declared.name.eq_ignore_ascii_case("boolean")
                && value.get_kind() != Some(Kind::Object) =>
            {
                INAPPLICABLE
            }
            (Some(Kind::Text | Kind::Number), Value::Number(number)) => {
                // The narrowest type that the number widens to is chosen.
                match standard.and_then(|standard| standard.representation) {
                    Some(representation) if representation == number.representation => 3,
                    Some(representation) if representation > number.representation => {
                        if representation <= Representation::Integer {
                            2
                        } else {
                            1
                        }
                    }
                    _ if standard.is_some_and(|standard| standard.kind == Kind::Number) => 0,
                    _ => INAPPLICABLE,
                }
            }
            (Some(kind), _) if value.get_kind() == Some(kind) => {
                if standard.is_some_and(|standard| {
                    standard.representation == Some(Representation::Character)
                }) {
                    1
                } else {
                    2
                }
            }
            (Some(Kind::Collection), Value::Text(_)) if &*declared.name == "[]" => 1,
            (Some(_), _) => INAPPLICABLE,
            (None, Value::Object(object)) => match self.resolve_type(method, declared) {
                Symbol::Class(class) if self.project.is_subclass_of(object.class, class) => 2,
                Symbol::Class(_) => INAPPLICABLE,
                _ => 0,
            },
            // An extension of a class's own companion is more specific than one of its base's.
            (None, Value::Class(object)) if matches!(self.resolve_type(method, declared), Symbol::Class(class) if class == object.class) => {
                2
            }
            (None, _)
                if matches!(
                    value.get_kind(),
                    Some(Kind::Text | Kind::Number | Kind::Collection)
                ) =>
            {
                -1
            }
            (None, Value::Modelled(object))
                if let Symbol::External(path) = self.resolve_type(method, declared)
                    && self.model.find_type(self.project, &path, method.unit)
                        == Some(object.type_id) =>
            {
                2
            }
            (None, _) => 1,
        }
    }
}
