//! Enum members, and values of which only the enum type is known.

use std::rc::Rc;

use crate::interpreter::domain::*;
use crate::interpreter::{Interpreter, limits};
use crate::ir::{Expr, FunctionKind, Kind, get_last_segment};
use crate::semantic::{ClassRef, Unit};
use crate::template::UnknownReason;

impl<'p> Interpreter<'_, 'p> {
    /// Whether the members of `class` are also instances of a text or number type.
    pub(crate) fn has_primitive_base(&self, class: ClassRef<'p>) -> bool {
        self.project.get_ancestors(class).external.iter().any(|base| {
            let standard = class.unit.language.find_standard_type(get_last_segment(base));
            standard.is_some_and(|standard| matches!(standard.kind, Kind::Text | Kind::Number))
        })
    }

    /// Replaces each member that is also a text or a number by that value.
    pub(crate) fn unwrap_primitive_members(&mut self, values: Values<'p>) -> Values<'p> {
        if !values.iter().any(|value| matches!(value, Value::Member(member) if member.is_primitive))
        {
            return values;
        }
        self.flat_map_values(values, |this, value| match value {
            Value::Member(member) if member.is_primitive => this.force_thunk(&member.value),
            other => other.into_values(),
        })
    }

    /// The members of the enum `class`, in order of declaration.
    pub(crate) fn list_members(&mut self, class: ClassRef<'p>) -> Vec<Thunk<'p>> {
        let frame = self.get_root_frame(class.unit.get_ref(class.body));
        let values = class.get().fields.iter().filter_map(|field| field.value);
        let members = values.filter(|&value| matches!(class.unit[value].expr, Expr::Member { .. }));
        members.map(|member| Thunk::Expr(frame, member)).collect()
    }

    /// A placeholder for what `project_member` gives on an unknown member of the enum of `object`.
    pub(crate) fn create_enum_placeholder(
        &mut self,
        object: &Object<'p>,
        name: &str,
        mut project_member: impl FnMut(&mut Self, Value<'p>) -> Values<'p>,
    ) -> SymbolicValue<'p> {
        let members = self.list_members(object.class);
        let candidates = (1..*limits::MAX_ALTERNATIVES).contains(&members.len()).then(|| {
            let members = members.iter().flat_map(|member| self.force_thunk(member)).collect();
            self.flat_map_values(members, &mut project_member).into()
        });
        SymbolicValue {
            variable: object.variable,
            candidates,
            ..SymbolicValue::new(name, UnknownReason::RunTime)
        }
    }

    /// One text for each member of a leading enum, once no caller can say which member it is.
    pub(crate) fn expand_leading_enum(&mut self, text: Text<'p>, unit: &'p Unit) -> Vec<Text<'p>> {
        let Some(TextPart::Symbolic(first)) = text.parts.first() else { return vec![text] };
        let (Some(candidates), None) = (&first.candidates, first.get_direct_variable()) else {
            return vec![text];
        };
        let members = self.force_thunk(candidates);
        let prefixes = self.print_values(members, None, unit);
        let prepend_prefix = |prefix: Text<'p>| {
            text.with_parts(prefix.parts.into_iter().chain(text.parts[1..].iter().cloned()))
        };
        prefixes.into_iter().map(prepend_prefix).collect()
    }

    pub(crate) fn evaluate_member_attribute(
        &mut self,
        member: &Rc<Member<'p>>,
        name: &str,
        unit: &'p Unit,
    ) -> Values<'p> {
        let property = member.class.and_then(|class| {
            class.find_methods(name).find(|method| method.kind == FunctionKind::Property)
        });
        if let Some(property) = property {
            let closure = Closure::new(property, Some(Value::Member(member.clone())), None);
            return self.invoke_closure(&closure, Rc::default(), None);
        }
        let contents = self.force_thunk(&member.value);
        if contents.iter().any(|value| matches!(value, Value::Object(_))) {
            self.flat_map_values(contents, |this, object| {
                this.evaluate_attribute(&object, name, unit)
            })
        } else if name == "name" {
            Value::Text(member.name.clone()).into_values()
        } else {
            contents.into_iter().map(Value::mark_passed).collect()
        }
    }
}
