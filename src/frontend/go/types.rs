//! Lowers type expressions, and gives the zero value of each type.
//!
//! Later stages recognize a standard type by the last segment of its name. The types of standard
//! packages therefore get names that no identifier can spell.

use super::Lowering;
use crate::frontend::lowering::{Lower, create_array_type, create_named_type};
use crate::ir::{ANY_TYPE, Expr, ExprId, Kind, Type};
use crate::syntax::Node;

pub const SLICE: &str = "[]";
pub const MAP: &str = "map";
pub const CHANNEL: &str = "chan";
pub const FUNCTION: &str = "func";
pub const ERROR: &str = "error";
pub const BUILDER: &str = "strings/Builder";
pub const DURATION: &str = "time/Duration";
pub const INSTANT: &str = "time/Time";
pub const CONTEXT: &str = "context/Context";

impl<'t> Lowering<'t> {
    /// Returns `None` for a type that says nothing about its values, such as `any`.
    pub(super) fn lower_type(&mut self, node: Node<'t>) -> Option<Type> {
        self.with_depth_limit(node, |this| this.lower_type_by_kind(node))?
    }

    fn lower_type_by_kind(&mut self, node: Node<'t>) -> Option<Type> {
        let mut create_container = |name, elements: &[Node<'t>]| {
            let arguments = elements.iter().map(|&element| self.lower_type_argument(element));
            Some(Type { arguments: arguments.collect(), ..create_named_type(name) })
        };
        match node.get_kind() {
            "slice_type" | "array_type" | "implicit_length_array_type" => {
                Some(create_array_type(self.lower_type_argument(node.get_field("element"))))
            }
            "map_type" => create_container(MAP, &[node.get_field("key"), node.get_field("value")]),
            "channel_type" => create_container(CHANNEL, &[node.get_field("value")]),
            "function_type" => {
                let result = match node.get_field("result") {
                    list if list.get_kind() == "parameter_list" => {
                        list.get_child(0).get_field("type")
                    }
                    only => only,
                };
                create_container(FUNCTION, &[result])
            }
            "generic_type" => {
                let written = node.get_field("type_arguments").iter_children();
                let arguments =
                    written.map(|argument| self.lower_type_argument(argument)).collect();
                Some(Type { arguments, ..self.lower_type(node.get_field("type"))? })
            }
            "type_elem" => self.lower_type(node.get_child(0)),
            // A type that is an argument of `new` may parse as an expression.
            "type_identifier" | "identifier" => {
                let name = node.get_text();
                (name != ANY_TYPE && !self.type_parameters.contains(&name))
                    .then(|| create_named_type(name))
            }
            "qualified_type" | "selector_expression" => {
                let standard = match self.find_imported_name(node).as_deref() {
                    Some("strings.Builder" | "bytes.Buffer") => BUILDER,
                    Some("time.Duration") => DURATION,
                    Some("time.Time") => INSTANT,
                    Some("context.Context") => CONTEXT,
                    _ => {
                        let (package, name) = (node.get_child(0), node.get_last_child());
                        &format!("{}.{}", package.get_text(), name.get_text())
                    }
                };
                Some(create_named_type(standard))
            }
            "struct_type" if node.get_child(0).get_child(0).to_option().is_some() => {
                Some(self.lower_anonymous_struct(node))
            }
            _ => None,
        }
    }

    pub(super) fn lower_type_argument(&mut self, node: Node<'t>) -> Type {
        self.lower_type(node).unwrap_or_else(|| create_named_type(ANY_TYPE))
    }

    /// Adds the value of a variable whose type is written as `node` and that has no initializer.
    /// That of a named type is unknown, since its declaration may be in another file.
    pub(super) fn add_zero_value(&mut self, declared: Option<&Type>, node: Node<'t>) -> ExprId {
        let zero = match declared {
            Some(declared) if !is_pointer_type(node) => create_zero_value(declared),
            _ => Expr::Null,
        };
        self.builder.add_expression(zero, node)
    }
}

/// The tree has no node for a pointer type, so `node` is the type that it points to.
pub fn is_pointer_type(node: Node) -> bool {
    node.get_source(0, node.get_span().start).ends_with('*')
}

pub fn create_zero_value(declared: &Type) -> Expr {
    let kind = super::library::find_standard_type(&declared.name).map(|standard| standard.kind);
    match (&*declared.name, kind) {
        (SLICE, _) if is_byte_slice(declared) => Expr::Text("".into()),
        (SLICE, _) => Expr::List(Vec::new()),
        (MAP, _) => Expr::Map(Vec::new()),
        ("bool", _) => Expr::Bool(false),
        (ERROR | FUNCTION, _) => Expr::Null,
        ("string" | BUILDER, _) => Expr::Text("".into()),
        (DURATION, _) | (_, Some(Kind::Number)) => Expr::Int(0),
        _ => Expr::Opaque,
    }
}

pub fn is_byte_slice(declared: &Type) -> bool {
    &*declared.name == SLICE && matches!(&declared.arguments[..], [only] if &*only.name == "byte")
}
