//! Recognizes type aliases, and subscripts that parameterize a class instead of reading an item.
//!
//! An alias becomes a variable whose value is an [`Expr::Type`]. Python has no syntax that
//! distinguishes `Client[str]` from `items[key]`, and lowering sees one file, so an imported name
//! counts as a class if it is in CapWords, as PEP 8 requires of class names.

use super::types::{is_subscript, iter_type_arguments};
use super::{Lowering, find_keyword_argument, get_simple_name, iter_arguments};
use crate::frontend::lowering::Lower;
use crate::ir::{ClassKind, Code, Expr, ExprId, Type};
use crate::syntax::Node;

const BUILTIN_TYPES: &[&str] = &[
    "bool",
    "bytearray",
    "bytes",
    "dict",
    "float",
    "frozendict",
    "frozenset",
    "int",
    "list",
    "object",
    "set",
    "str",
    "tuple",
    "type",
];

impl<'t> Lowering<'t> {
    /// Lowers `type Name[T] = value`.
    pub(super) fn lower_type_statement(&mut self, node: Node<'t>) {
        let (name, value) = (node.get_field("left").get_first_leaf(), node.get_field("right"));
        let aliased =
            self.lower_aliased_type(name, value).unwrap_or_else(|| self.builder.add_opaque(value));
        self.assign_target(name, aliased);
    }

    /// Returns the value of `assignment` if that defines a type alias.
    pub(super) fn lower_alias_assignment(&mut self, assignment: Node<'t>) -> Option<ExprId> {
        let (name, value) = (assignment.get_field("left"), assignment.get_field("right"));
        if value.get_kind() == "call" {
            return self.lower_typing_call(name, value);
        }
        let is_alias = match value.get_kind() {
            _ if self.resolve_node_name(assignment.get_field("type")) == "TypeAlias" => true,
            // `Colors["RED"]` looks up an enum member, unless the result is named like a class.
            "subscript" => {
                is_annotated(value)
                    || self.is_parameterized_type(value)
                    || is_cap_words(name.get_text()) && self.is_type_name(value.get_child(0))
            }
            "binary_operator" => self.is_type_expression(value),
            _ => false,
        };
        if is_alias { self.lower_aliased_type(name, value) } else { None }
    }

    /// Lowers `TypeAliasType("Name", T)` and `TypeVar("Name", bound=T)` to the type `T`.
    fn lower_typing_call(&mut self, name: Node<'t>, call: Node<'t>) -> Option<ExprId> {
        match self.resolve_node_name(call) {
            "TypeAliasType" => self.lower_aliased_type(name, iter_arguments(call).nth(1)?),
            "TypeVar" => {
                let bound = self.lower_type(find_keyword_argument(call, "bound")?)?;
                let parameter = Type { parameter_name: Some(name.get_text().into()), ..bound };
                Some(self.builder.add_expression(Expr::Type(parameter.into()), call))
            }
            _ => None,
        }
    }

    fn lower_aliased_type(&mut self, name: Node<'t>, value: Node<'t>) -> Option<ExprId> {
        if is_annotated(value) {
            self.annotated_aliases.insert(name.get_text(), value);
        }
        let aliased = self.lower_type(value)?;
        // The metadata of `Annotated` is evaluated.
        for call in iter_type_arguments(value).filter(|argument| argument.get_kind() == "call") {
            self.lower_expression(call);
        }
        Some(self.builder.add_expression(Expr::Type(aliased.into()), value))
    }

    /// Whether `node` is a class with type arguments, such as `Client[str]`.
    pub(super) fn is_parameterized_type(&self, node: Node<'t>) -> bool {
        is_subscript(node) && self.is_type_expression(node)
    }

    /// Whether `node` consists only of type names, subscripts and unions.
    pub(super) fn is_type_expression(&self, node: Node<'t>) -> bool {
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            match node.get_kind() {
                "none" | "ellipsis" => {}
                "binary_operator" if node.get_field("operator").get_kind() == "|" => {
                    pending.extend(node.iter_children());
                }
                // The parameter list of `Callable`.
                "list" if is_subscript(node.get_parent()) => pending.extend(node.iter_children()),
                "subscript" if self.is_type_name(node.get_child(0)) => {
                    pending.extend(iter_type_arguments(node));
                }
                _ if self.is_type_name(node) => {}
                _ => return false,
            }
        }
        true
    }

    fn is_type_name(&self, node: Node<'t>) -> bool {
        let name = get_simple_name(node);
        match node.get_kind() {
            "attribute" => is_cap_words(name),
            "identifier" => match self.find_definition(node) {
                None | Some(Expr::Import(_)) => is_cap_words(name) || BUILTIN_TYPES.contains(&name),
                Some(Expr::Class(class)) => self.get_top_level()[*class].kind != ClassKind::Enum,
                Some(Expr::Type(_)) => true,
                // Another name for a class, or a choice between classes.
                Some(Expr::Attr(..) | Expr::Select { .. } | Expr::Phi(_)) => is_cap_words(name),
                Some(_) => false,
            },
            _ => false,
        }
    }

    /// Returns the expression that this file has assigned to `name`, if it has.
    pub(super) fn find_definition(&self, name: Node<'t>) -> Option<&Expr> {
        let (code, mut value) = match self.builder.peek_variable(name) {
            Some(local) => (&self.builder.module.code, local),
            None => {
                let own_globals = &self.builder.module.globals;
                let globals = self.body_input.map_or(own_globals, |input| input.globals);
                (self.get_top_level(), *globals.get(name.get_text())?)
            }
        };
        while let Expr::Local { value: assigned, .. } = code[value].expr {
            value = assigned;
        }
        Some(&code[value].expr)
    }

    /// Returns the code that has the file's globals and classes.
    fn get_top_level(&self) -> &Code {
        self.body_input.map_or(&self.builder.module, |input| input.top_level)
    }
}

fn is_annotated(node: Node) -> bool {
    is_subscript(node) && get_simple_name(node.get_child(0)) == "Annotated"
}

fn is_cap_words(name: &str) -> bool {
    name.trim_start_matches('_').starts_with(char::is_uppercase)
        && name.contains(char::is_lowercase)
}
