//! Routes each hook of the interpreter's [`LibraryModel`] to the library that it concerns.

use std::rc::Rc;

use super::python::loaded_files::LoadTarget;
use super::settings::values::{SettingValues, coerce_setting, read_setting};
use super::{go, node, python, redis, spring};
use crate::interpreter::{
    Arguments, ExternalAccessPath, FieldRead, FrameId, Injection, Interpreter, LibraryModel,
    ModelFunctionId, ModelTypeId, ModelledCall, Object, Thunk, Value, Values,
    create_run_time_value,
};
use crate::ir::{ExprId, Platform, Type};
use crate::libraries::LibraryState;
use crate::semantic::{CallRef, ClassRef, FunctionRef, Project, StaticType, Symbol, Unit};

/// The model of every supported library.
pub struct Libraries;

impl<'p> LibraryModel<'p> for Libraries {
    fn find_type(&self, project: &Project<'p>, path: &str, unit: &Unit) -> Option<ModelTypeId> {
        redis::objects::find_client_type(project, path, unit)
    }

    fn find_base_type(&self, project: &Project<'p>, class: ClassRef<'p>) -> Option<ModelTypeId> {
        project
            .get_ancestors(class)
            .external
            .iter()
            .find_map(|base| redis::find_receiver_by_type(base))
    }

    fn resolve_type_alias(
        &self,
        project: &Project<'p>,
        unit: &'p Unit,
        alias: ExprId,
    ) -> Symbol<'p> {
        let classes = project.expand_type_alias(unit, alias);
        let is_client = |symbol: &&Symbol| matches!(symbol, Symbol::External(path) if redis::find_receiver_by_type(path).is_some());
        let only = if let [only] = &classes[..] { Some(only) } else { None };
        classes.iter().find(is_client).or(only).cloned().unwrap_or(Symbol::Global(unit, alias))
    }

    fn is_provider_type(&self, path: &str) -> bool {
        spring::injection::is_provider_type(path)
    }

    fn has_method(&self, type_id: ModelTypeId, name: &str) -> bool {
        redis::get_receiver(type_id).methods.contains_key(name)
    }

    fn accepts_arguments(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        receiver: &crate::interpreter::ModelledObject<'p>,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> bool {
        redis::CommandResolution::resolve_method_command(interpreter, receiver, name, arguments)
            .is_some()
    }

    fn is_method_name(&self, unit: &Unit, name: &str) -> bool {
        redis::is_method(unit.language.get_platform(), name)
    }

    fn find_function(
        &self,
        project: &Project<'p>,
        class: &str,
        method: &str,
    ) -> Option<ModelFunctionId> {
        let mut wrappers = LibraryState::from_files(project.files).wrappers.iter();
        wrappers
            .position(|wrapper| wrapper.method.rsplit_once('.') == Some((class, method)))
            .map(ModelFunctionId)
    }

    fn find_method_function(
        &self,
        project: &Project<'p>,
        call: CallRef<'p>,
    ) -> Option<ModelFunctionId> {
        if LibraryState::from_files(project.files).wrappers.is_empty() {
            return None;
        }
        let StaticType::External(class) = project.infer_type(call.unit, call.get_receiver()?)
        else {
            return None;
        };
        self.find_function(project, &class, call.get_name())
    }

    fn is_entry_point(&self, project: &Project<'p>, function: FunctionRef<'p>) -> bool {
        spring::injection::is_entry_point(function) || project.overrides_external_method(function)
    }

    fn evaluate_method_call(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        call: ModelledCall<'p>,
        frame: FrameId,
    ) -> Values<'p> {
        redis::objects::evaluate_method_call(interpreter, call, frame)
    }

    fn infer_callback_arguments(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        call: ModelledCall<'p>,
        is_callback: &dyn Fn(&Thunk<'p>) -> bool,
    ) -> Option<Rc<Arguments<'p>>> {
        redis::objects::infer_callback_arguments(interpreter, call, is_callback)
    }

    fn infer_value(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        unit: &'p Unit,
        expr: ExprId,
        evaluated: &[Value<'p>],
    ) -> Option<Value<'p>> {
        redis::objects::infer_client(
            interpreter,
            unit,
            expr,
            evaluated.iter().find_map(Value::get_variable),
        )
    }

    fn coerce_value(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        value: &Value<'p>,
        declared: &'p Type,
        within: FunctionRef<'p>,
    ) -> Option<Value<'p>> {
        match value {
            // The calls that built a cache manager say more than its interface does.
            Value::External(path) if spring::cache_manager::is_manager_class(&path.path) => {
                Some(value.clone())
            }
            Value::Text(text) => coerce_setting(text, declared, within.unit),
            Value::Modelled(client) => {
                redis::objects::coerce_client(interpreter, client, declared, within)
            }
            _ => None,
        }
    }

    fn evaluate_bound_parameter(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        function: FunctionRef<'p>,
        index: usize,
    ) -> Option<Values<'p>> {
        redis::scripts::evaluate_script_parameter(interpreter, function, index)
    }

    fn evaluate_injected_parameter(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        function: FunctionRef<'p>,
        index: usize,
    ) -> Option<Values<'p>> {
        spring::properties::evaluate_injected_parameter(interpreter, function, index)
            .or_else(|| python::beat::evaluate_signal_sender(function, index))
            .or_else(|| node::nest::evaluate_injected_parameter(interpreter, function, index))
    }

    fn select_implementation(
        &self,
        project: &Project<'p>,
        object: &Object<'p>,
        injection: Injection<'p>,
    ) -> Option<ClassRef<'p>> {
        spring::injection::select_qualified_bean(project, object, injection)
    }

    fn is_bound_object(&self, object: &Object<'p>) -> bool {
        spring::properties::is_bound_object(object)
    }

    fn bind_field(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        read: FieldRead<'_, 'p>,
        assigned: Values<'p>,
    ) -> Values<'p> {
        if read.owner.unit.language.get_platform() == Platform::Go {
            return go::configuration::bind_field(interpreter, read).unwrap_or(assigned);
        }
        let is_column = !read.is_on_class
            && matches!(&assigned[..], [only] if python::columns::declares_column(interpreter.project, only));
        let values = if is_column { create_run_time_value(&read.field.name) } else { assigned };
        if python::settings::is_pydantic_setting(interpreter.project, read) {
            return python::settings::bind_pydantic_field(interpreter, read, values);
        }
        spring::properties::bind_field(interpreter, read, values)
    }

    fn bind_nested_objects(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        read: FieldRead<'_, 'p>,
        values: Values<'p>,
    ) -> Values<'p> {
        spring::properties::bind_nested_objects(interpreter, read, values)
    }

    fn bind_module_member(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        module: &'p Unit,
        name: &str,
        assigned: Values<'p>,
    ) -> Values<'p> {
        if python::settings::is_settings_module(module) {
            interpreter.bind_setting(name, assigned)
        } else {
            assigned
        }
    }

    fn find_attribute_argument(
        &self,
        object: &ExternalAccessPath<'p>,
        name: &str,
    ) -> Option<Thunk<'p>> {
        python::queues::find_queue_name(object, name)
    }

    fn evaluate_external_path(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        path: &ExternalAccessPath<'p>,
        unit: &'p Unit,
    ) -> Option<Values<'p>> {
        python::beat::evaluate_scheduler(interpreter.project, &path.path)
            .or_else(|| python::settings::evaluate_external_setting(interpreter, path, unit))
    }

    fn evaluate_library_method(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        receiver: &Value<'p>,
        name: &str,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<Values<'p>> {
        match (call.unit.language.get_platform(), receiver) {
            (Platform::Go, Value::List(list)) => {
                redis::objects::extend_argument_list(interpreter, list, name, arguments)
            }
            // The reply to SCRIPT LOAD is modelled as the script, which these methods unwrap.
            (Platform::Go, Value::Text(_)) if matches!(name, "Result" | "Val" | "ToString") => {
                Some(receiver.clone().into_values())
            }
            (_, Value::Text(_)) => None,
            (Platform::Go, Value::External(object)) => {
                go::memoizers::evaluate_method(interpreter, object, name, arguments, call)
            }
            _ => spring::objects::evaluate_method(interpreter, receiver, name, arguments, call),
        }
    }

    fn evaluate_item(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<Values<'p>> {
        python::settings::read_dictionary_setting(interpreter, arguments, call)
    }

    fn read_setting(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
        default: Option<&Thunk<'p>>,
        unit: &'p Unit,
    ) -> Values<'p> {
        if unit.language.get_platform() == Platform::Go {
            return go::configuration::lookup_setting(interpreter.project, name, unit)
                .unwrap_or_else(|| read_setting(interpreter, name, default, unit));
        }
        python::settings::lookup_loaded_setting(
            interpreter.project,
            LoadTarget::Environment,
            name,
            unit,
        )
        .unwrap_or_else(|| read_setting(interpreter, name, default, unit))
    }

    fn apply_setting_defaults(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
        defaults: Values<'p>,
    ) -> Values<'p> {
        interpreter.bind_setting(name, defaults)
    }

    fn resolve_file(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        redis::scripts::resolve_script_file(interpreter, arguments, unit)
    }
}
