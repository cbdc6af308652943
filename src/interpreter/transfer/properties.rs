//! Reads the properties of objects, where a map literal is an object.
//!
//! A property has the value of its entry, and also each value that any file assigns to it on an
//! expression that certainly denotes the same literal.

use std::rc::Rc;

use super::intrinsics::get_length;
use super::maps::MapKey;
use crate::interpreter::domain::*;
use crate::interpreter::heap::stores::is_computed;
use crate::interpreter::{ContextVariable, FrameId, Interpreter};
use crate::ir::{Expr, ExprId, FunctionId, Intrinsic, Kind};
use crate::semantic::{StaticType, Unit, Usage};

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_property(
        &mut self,
        frame: FrameId,
        object: ExprId,
        name: &str,
    ) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let is_parameter = matches!(unit[unit.find_initial_value(object)].expr, Expr::Param(..));
        let objects = self.evaluate_expression(frame, object);
        let mut values = self.flat_map_values(objects, |this, object| match &object {
            // Callers pass named arguments as the properties of a literal.
            Value::Unknown(symbolic)
                if is_parameter
                    && symbolic.kind.is_none()
                    && matches!(
                        symbolic.get_direct_variable(),
                        Some(ContextVariable::Caller(_))
                    ) =>
            {
                SymbolicValue { is_derived: false, ..symbolic.derive_value(name) }.into_values()
            }
            _ => this.read_property(&object, name, unit),
        });
        let stored = self.evaluate_property_stores(unit, object, name);
        if !stored.is_empty() {
            // An empty string is only the initial value of a property that is assigned later.
            values.retain(|value| !matches!(value, Value::Text(text) if text.parts.is_empty()));
            values.extend(stored);
        }
        values
    }

    /// Evaluates `owner.name`, which is an attribute in any other language.
    pub(crate) fn read_property(
        &mut self,
        owner: &Value<'p>,
        name: &str,
        unit: &'p Unit,
    ) -> Values<'p> {
        if !unit.get_semantics().object_literals {
            return self.evaluate_attribute(owner, name, unit);
        }
        let is_length = unit.language.find_method_intrinsic(name) == Some(Intrinsic::Length);
        match owner {
            // A program that does not fail here reads the property optionally.
            Value::Null => Value::Null.into_values(),
            Value::Map(entries) if name != "size" => {
                let (key, missing) = (Value::from_text(name).into(), Value::Null.into());
                crate::interpreter::name_symbolic_values(
                    self.get_map_value(entries, &key, Some(&missing)),
                    Some(name),
                )
            }
            _ if is_length && owner.get_kind() == Some(Kind::Text) => get_length(owner),
            Value::External(table) if is_setting_table(table, unit) => {
                self.model.read_setting(self, name, None, unit)
            }
            Value::Object(_) if name == "constructor" => {
                self.evaluate_reflection(Intrinsic::ClassOf, owner)
            }
            Value::Class(class)
                if name == "name" && !self.project.has_member(class.class, name) =>
            {
                self.evaluate_reflection(Intrinsic::ClassName { qualified: false }, owner)
            }
            _ => self.evaluate_attribute(owner, name, unit),
        }
    }

    /// Whether the call of `name` on a map runs one of its `entries`, and no method of maps.
    pub(crate) fn is_property_call(
        &mut self,
        entries: &[(Thunk<'p>, Thunk<'p>)],
        name: &str,
        unit: &Unit,
    ) -> bool {
        if !unit.get_semantics().object_literals || name.starts_with("__") {
            return false;
        }
        let is_map_method = unit.language.find_method_intrinsic(name).is_some()
            || matches!(name, "clear" | "delete");
        !is_map_method
            || entries.iter().any(|(key, _)| match self.peek_literal(key) {
                Some(literal) => literal == name,
                None => {
                    matches!(key, Thunk::Ready(_))
                        && self.force_map_key(key) == Some(MapKey::Text(name.into()))
                }
            })
    }

    /// The values that are assigned to the property `name` of the literal that `object` denotes,
    /// apart from those that the literal's own variable already has.
    pub(crate) fn evaluate_property_stores(
        &mut self,
        unit: &'p Unit,
        object: ExprId,
        name: &str,
    ) -> Values<'p> {
        let (project, mut values) = (self.project, Values::new());
        if !unit.get_semantics().object_literals {
            return values;
        }
        let StaticType::Literal(literal) = project.infer_type(unit, object) else { return values };
        let files = match literal.function {
            FunctionId::TOP => project.files.select_files(Usage::Assignment, name).to_vec(),
            _ => vec![literal.unit.file],
        };
        let files =
            files.into_iter().filter(|&file| project.files.has_same_platform(file, unit.file));
        let mut is_counter = false;
        for writer in files.filter_map(|file| project.files.load_unit(file)) {
            for store in writer.find_stores(name) {
                let Some(target) = store.object else { continue };
                let is_in_variable = writer == literal.unit
                    && store.function == literal.function
                    && writer.find_initial_value(target) == literal.id;
                if !is_in_variable
                    && matches!(project.infer_type(writer, target), StaticType::Literal(other) if other == literal)
                {
                    is_counter |= is_computed(writer, store.value);
                    values.extend(self.evaluate_in_unit(writer, store.value));
                }
            }
        }
        if is_counter { values.into_iter().map(Value::widen_number).collect() } else { values }
    }

    /// The keys, values or entries of an object, a map, an array or a set.
    pub(crate) fn evaluate_collection_view(
        &mut self,
        collection: &Thunk<'p>,
        view: Intrinsic,
    ) -> Values<'p> {
        let values = self.force_thunk(collection);
        self.flat_map_values(values, |this, value| match (&value, view) {
            (Value::List(_), Intrinsic::Values) => value.into_values(),
            (Value::List(_), Intrinsic::Entries) => {
                this.evaluate_zip(&[value.into()], Some(&Value::from_integer(0).into()))
            }
            (Value::List(_), _) => create_run_time_value("index"),
            _ => this.evaluate_map_view(&value.into(), view),
        })
    }

    /// The arguments of the callback of `forEach`: an item, then its index or its key.
    pub(crate) fn list_visit_arguments(&mut self, collection: &Thunk<'p>) -> Rc<Arguments<'p>> {
        if !matches!(self.force_thunk(collection)[..], [Value::Map(_)]) {
            return Arguments::from_items([self.force_contents(collection).into()]);
        }
        let views = [Intrinsic::Values, Intrinsic::Keys].map(|view| {
            let items = self.evaluate_map_view(collection, view);
            self.force_elements(&items.into()).into()
        });
        Arguments::from_items(views)
    }
}

/// Whether the properties of `table` are settings, as those of `process.env` are.
fn is_setting_table(table: &ExternalAccessPath, unit: &Unit) -> bool {
    table.recorded_calls.is_empty()
        && unit.find_function_intrinsic(&format!("{}.__getitem__", table.path))
            == Some(Intrinsic::Setting)
}
