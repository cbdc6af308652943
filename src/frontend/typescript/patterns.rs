//! Lowers assignment targets: variables, properties and destructuring patterns.

use super::{Lowering, get_plain_string, get_property_name, library, strip_assertions};
use crate::frontend::lowering::Lower;
use crate::ir::{Change, Expr, ExprId, Operator};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    /// Returns the new value of `target`.
    pub(super) fn assign_pattern(&mut self, target: Node<'t>, value: ExprId) -> ExprId {
        let target = strip_assertions(target);
        match target.get_kind() {
            "identifier" | "shorthand_property_identifier_pattern" => {
                return self.write_variable(target, value);
            }
            "member_expression" | "subscript_expression" => self.assign_property(target, value),
            _ => _ = self.with_depth_limit(target, |this| this.destructure_value(target, value)),
        }
        value
    }

    fn assign_property(&mut self, target: Node<'t>, value: ExprId) {
        let (owner, index) = (target.get_field("object"), target.get_field("index"));
        let object = self.lower_expression(owner);
        let Some(name) =
            get_property_name(target.get_field("property")).or(get_plain_string(index))
        else {
            let index = self.lower_expression(index);
            return self.lower_item_write(object, index, value, target);
        };
        self.builder.add_store(Some(object), name, value);
        if name == "length"
            && matches!(
                self.builder.get_expression(self.builder.module.find_initial_value(object)),
                Expr::List(_)
            )
        {
            let resize = self.builder.add_implicit_call(object, "<resize>", &[value], target);
            self.builder.record_change(resize, owner, Change::Rearrange);
        }
        // A variable of this function has a new state, which later reads see.
        let module = &self.builder.module;
        if strip_assertions(owner).get_kind() != "identifier"
            || module[object].function != self.builder.get_current_function()
        {
            return;
        }
        match module[module.find_initial_value(object)].expr {
            Expr::Map(_) | Expr::Param(..) => {
                let key = self.add_text(name, target);
                self.lower_item_write(object, key, value, target);
            }
            Expr::Call(_) => self.builder.record_field_assignment(object, name, value, target),
            _ => {}
        }
    }

    /// Lowers `Object.assign(this, source)` to a store for each field that `source` may have.
    pub(super) fn assign_fields(&mut self, this: ExprId, source: ExprId, location: Node<'t>) {
        let module = &self.builder.module;
        let Some(class) = module[self.builder.get_current_function()].class else { return };
        let fields = module[class].fields.iter().filter(|field| !field.is_static);
        for name in fields.map(|field| field.name.clone()).collect::<Vec<_>>() {
            let value = self.builder.add_attribute(source, &name, location);
            let is_present = self.add_presence_test(value, location);
            let outside = self.builder.assume_condition(is_present, true);
            self.builder.add_store(Some(this), &name, value);
            self.builder.restore_guard(outside);
        }
    }

    fn destructure_value(&mut self, pattern: Node<'t>, value: ExprId) {
        match pattern.get_kind() {
            "object_pattern" => self.destructure_object(pattern, value),
            "array_pattern" => self.destructure_array(pattern, value),
            "assignment_pattern" | "object_assignment_pattern" => {
                let value = self.lower_fallback(value, pattern.get_field("right"), pattern);
                self.assign_pattern(pattern.get_field("left"), value);
            }
            _ => {}
        }
    }

    fn destructure_object(&mut self, pattern: Node<'t>, object: ExprId) {
        for property in pattern.iter_children() {
            let (key, target) = match property.get_kind() {
                "pair_pattern" => (property.get_field("key"), property.get_field("value")),
                "object_assignment_pattern" => (property.get_field("left"), property),
                "rest_pattern" => {
                    let rest = self.omit_properties(pattern, object);
                    self.assign_pattern(property.get_child(0), rest);
                    continue;
                }
                _ => (property, property),
            };
            let value = match get_property_name(key) {
                Some(name) => self.read_property(object, name, key),
                None => {
                    let index = self.lower_expression(key.get_child(0));
                    self.builder.add_implicit_call(object, "__getitem__", &[index], key)
                }
            };
            let is_import = matches!(self.builder.get_expression(value), Expr::Import(_));
            if is_import && target.get_kind().contains("identifier") {
                self.bind_variable(target, value);
            } else {
                self.assign_pattern(target, value);
            }
        }
    }

    /// Returns a copy of `object` in which the properties that `pattern` names are undefined.
    fn omit_properties(&mut self, pattern: Node<'t>, object: ExprId) -> ExprId {
        let mut entries = vec![(None, object)];
        for property in pattern.iter_children().filter(|node| node.get_kind() != "rest_pattern") {
            if let Some(name) =
                get_property_name(property.get_child(0).to_option().unwrap_or(property))
            {
                entries.push((Some(self.add_text(name, property)), self.add_null(property)));
            }
        }
        self.builder.add_expression(Expr::Map(entries), pattern)
    }

    fn destructure_array(&mut self, pattern: Node<'t>, array: ExprId) {
        let (mut index, mut offset) = (0, pattern.get_span().start);
        for item in pattern.iter_children() {
            // The tree omits commas, and so holes.
            index += pattern.get_source(offset, item.get_span().start).matches(',').count() as i64;
            offset = item.get_span().end;
            if item.get_kind() == "rest_pattern" {
                let start = self.builder.add_expression(Expr::Int(index), item);
                let rest = self.builder.add_implicit_call(array, library::SLICE, &[start], item);
                self.assign_pattern(item.get_child(0), rest);
            } else {
                let value = self.builder.add_item_read(array, index, item);
                self.assign_pattern(item, value);
            }
        }
    }

    /// Lowers `value ?? fallback`.
    pub(super) fn lower_fallback(
        &mut self,
        value: ExprId,
        fallback: Node<'t>,
        location: Node<'t>,
    ) -> ExprId {
        let condition = self.add_presence_test(value, location);
        let otherwise = self.lower_guarded_expression(condition, false, fallback);
        self.builder.add_expression(Expr::Select { condition, then: value, otherwise }, location)
    }

    pub(super) fn add_presence_test(&mut self, value: ExprId, location: Node<'t>) -> ExprId {
        let null = self.add_null(location);
        self.builder.add_expression(Expr::Binary(Operator::NotEqual, value, null), location)
    }
}

/// Returns the identifiers that `pattern` assigns.
pub fn collect_bound_names(pattern: Node<'_>) -> Vec<Node<'_>> {
    let (mut names, mut pending) = (Vec::new(), vec![pattern]);
    while let Some(node) = pending.pop() {
        match node.get_kind() {
            "identifier" | "shorthand_property_identifier_pattern" => names.push(node),
            "pair_pattern" => pending.push(node.get_field("value")),
            "assignment_pattern" | "object_assignment_pattern" => {
                pending.push(node.get_field("left"))
            }
            "object_pattern" | "array_pattern" | "rest_pattern" => {
                pending.extend(node.iter_children())
            }
            _ => {}
        }
    }
    names
}
