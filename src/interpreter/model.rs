//! The interface between the interpreter and what is known about libraries and frameworks.
//!
//! The interpreter evaluates the language and its standard library. Wherever a library can decide
//! a value, it calls one method of [`LibraryModel`], which `crate::libraries` implements. A hook
//! that returns `None` leaves the value to the language's semantics.

use std::rc::Rc;

use super::{
    Arguments, ExternalAccessPath, FrameId, Identifier, Injection, Interpreter, ModelledObject,
    Object, Thunk, Value, Values,
};
use crate::ir::{ExprId, Field, Type};
use crate::semantic::{CallRef, ClassRef, FunctionRef, Project, Symbol, Unit};

/// Identifies a library type. Only the [`LibraryModel`] interprets the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModelTypeId(pub u16);

/// Identifies a library function. Only the [`LibraryModel`] interprets the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModelFunctionId(pub usize);

/// A method call on a [`ModelledObject`].
pub struct ModelledCall<'p> {
    pub receiver: Rc<ModelledObject<'p>>,
    pub name: Identifier,
    pub arguments: Rc<Arguments<'p>>,
    pub call: CallRef<'p>,
}

/// A read of a declared field.
#[derive(Clone, Copy)]
pub struct FieldRead<'a, 'p> {
    pub object: &'a Object<'p>,
    /// The class that declares `field`.
    pub owner: ClassRef<'p>,
    pub field: &'p Field,
    /// The field is read from the class, not from an instance.
    pub is_on_class: bool,
}

pub trait LibraryModel<'p>: Sync {
    /// The modelled type that the qualified name `path` denotes in `unit`.
    fn find_type(&self, project: &Project<'p>, path: &str, unit: &Unit) -> Option<ModelTypeId>;

    /// The modelled type that a project class inherits from.
    fn find_base_type(&self, project: &Project<'p>, class: ClassRef<'p>) -> Option<ModelTypeId>;

    /// The symbol that the type alias defined by `alias` stands for.
    fn resolve_type_alias(
        &self,
        project: &Project<'p>,
        unit: &'p Unit,
        alias: ExprId,
    ) -> Symbol<'p>;

    /// Whether an instance of the generic type `path` can be treated as one of its type argument.
    fn is_provider_type(&self, path: &str) -> bool;

    fn has_method(&self, type_id: ModelTypeId, name: &str) -> bool;

    /// Whether some overload of the method `name` of `receiver` takes `arguments`.
    fn accepts_arguments(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        receiver: &ModelledObject<'p>,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> bool;

    /// Whether any modelled type of the language of `unit` has a method called `name`.
    fn is_method_name(&self, unit: &Unit, name: &str) -> bool;

    /// The modelled function `class.method`. Its result is run-time data.
    fn find_function(
        &self,
        project: &Project<'p>,
        class: &str,
        method: &str,
    ) -> Option<ModelFunctionId>;

    /// The modelled function that overrides the method which `call` runs on a modelled object.
    fn find_method_function(
        &self,
        project: &Project<'p>,
        call: CallRef<'p>,
    ) -> Option<ModelFunctionId>;

    /// Whether a framework calls `function` with run-time data.
    fn is_entry_point(&self, project: &Project<'p>, function: FunctionRef<'p>) -> bool;

    /// The result of a method call in `frame`.
    fn evaluate_method_call(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        call: ModelledCall<'p>,
        frame: FrameId,
    ) -> Values<'p>;

    /// The arguments with which a method calls the argument that `is_callback` selects.
    fn infer_callback_arguments(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        call: ModelledCall<'p>,
        is_callback: &dyn Fn(&Thunk<'p>) -> bool,
    ) -> Option<Rc<Arguments<'p>>>;

    /// The value of `expr`, whose evaluation gave only unknown, external or null values.
    fn infer_value(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        unit: &'p Unit,
        expr: ExprId,
        evaluated: &[Value<'p>],
    ) -> Option<Value<'p>>;

    /// `value` after an assignment to a variable of type `declared`, written in `within`.
    fn coerce_value(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        value: &Value<'p>,
        declared: &'p Type,
        within: FunctionRef<'p>,
    ) -> Option<Value<'p>>;

    /// The argument of a function that the context says a library calls.
    fn evaluate_bound_parameter(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        function: FunctionRef<'p>,
        index: usize,
    ) -> Option<Values<'p>>;

    /// The value that a container injects into a parameter that no caller passes.
    fn evaluate_injected_parameter(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        function: FunctionRef<'p>,
        index: usize,
    ) -> Option<Values<'p>>;

    /// The subclass that a container selects for `object` at an injection point.
    fn select_implementation(
        &self,
        project: &Project<'p>,
        object: &Object<'p>,
        injection: Injection<'p>,
    ) -> Option<ClassRef<'p>>;

    /// Whether a framework fills the fields of `object`.
    fn is_bound_object(&self, object: &Object<'p>) -> bool;

    /// The values of a field to which the project's code assigns `assigned`.
    fn bind_field(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        read: FieldRead<'_, 'p>,
        assigned: Values<'p>,
    ) -> Values<'p>;

    /// Extends the binding of a field to the objects among its `values`, which are typed by now.
    fn bind_nested_objects(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        read: FieldRead<'_, 'p>,
        values: Values<'p>,
    ) -> Values<'p>;

    /// The values of `module.name`, to which the module's code assigns `assigned`.
    fn bind_module_member(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        module: &'p Unit,
        name: &str,
        assigned: Values<'p>,
    ) -> Values<'p>;

    /// The constructor argument that a library's `object` exposes as its attribute `name`.
    fn find_attribute_argument(
        &self,
        object: &ExternalAccessPath<'p>,
        name: &str,
    ) -> Option<Thunk<'p>>;

    /// The value of a library's attribute.
    fn evaluate_external_path(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        path: &ExternalAccessPath<'p>,
        unit: &'p Unit,
    ) -> Option<Values<'p>>;

    /// The result of calling the method `name` on an unknown value or on a library's object.
    fn evaluate_library_method(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        receiver: &Value<'p>,
        name: &str,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<Values<'p>>;

    /// The result of a subscript or `get` call, whose `arguments` start with the collection.
    fn evaluate_item(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<Values<'p>>;

    /// The value of an environment variable or a system property.
    fn read_setting(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
        default: Option<&Thunk<'p>>,
        unit: &'p Unit,
    ) -> Values<'p>;

    /// The value of the setting `name`, for which the code supplies `defaults`.
    fn apply_setting_defaults(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
        defaults: Values<'p>,
    ) -> Values<'p>;

    /// The project file whose path `arguments` spell.
    fn resolve_file(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Values<'p>;
}

impl<'p> Interpreter<'_, 'p> {
    /// Whether `value` is a modelled object, or an instance of a project subclass of a modelled type.
    pub fn is_modelled(&self, value: &Value<'p>) -> bool {
        match value {
            Value::Object(object) => {
                self.model.find_base_type(self.project, object.class).is_some()
            }
            _ => matches!(value, Value::Modelled(_)),
        }
    }
}
