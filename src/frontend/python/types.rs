//! Lowers type annotations, base classes and type parameters.
//!
//! An annotation is parsed from its text, since it may be written inside a string literal.

use std::borrow::Cow;

use super::{Lowering, get_simple_name, iter_arguments};
use crate::frontend::lowering::create_named_type;
use crate::ir::{Type, get_last_segment};
use crate::syntax::Node;

/// Type arguments that are nested deeper than this are dropped.
const MAX_TYPE_DEPTH: usize = 16;

pub struct TypeParameter<'t> {
    pub name: &'t str,
    /// Empty if there is none.
    bound: &'t str,
}

impl<'t> Lowering<'t> {
    /// Returns `None` if `node` is absent or names no type other than `None`.
    pub(super) fn lower_type(&self, node: Node<'t>) -> Option<Type> {
        let node = node.to_option()?;
        let text = self.annotated_aliases.get(node.get_text()).unwrap_or(&node).get_text();
        // Innermost first, so that an inner parameter shadows an outer one.
        let parameters: Vec<_> = node.iter_ancestors().flat_map(collect_type_parameters).collect();
        parse_type(&remove_comments(text), &parameters, MAX_TYPE_DEPTH)
    }

    /// Returns the bases that one argument of a class header contributes.
    pub(super) fn lower_base_types(&self, argument: Node<'t>) -> Vec<Type> {
        let lower_all = |nodes: &mut dyn Iterator<Item = Node<'t>>| -> Vec<Type> {
            nodes.filter_map(|node| self.lower_type(node)).collect()
        };
        match argument.get_kind() {
            "call" if self.resolve_node_name(argument) == "with_metaclass" => {
                lower_all(&mut iter_arguments(argument).skip(1))
            }
            // A class factory keeps its name, and the classes that it receives as type arguments.
            "call" => {
                let names =
                    &mut iter_arguments(argument).filter(|&node| self.is_type_expression(node));
                let factory = self.lower_type(argument.get_field("function"));
                factory
                    .map(|factory| Type { arguments: lower_all(names), ..factory })
                    .into_iter()
                    .collect()
            }
            "conditional_expression" => {
                lower_all(&mut [argument.get_child(0), argument.get_child(2)].into_iter())
            }
            _ => self.lower_type(argument).into_iter().collect(),
        }
    }

    /// Returns the `Depends(..)` in `Annotated[T, Depends(..)]`.
    pub(super) fn find_dependency(&self, annotation: Node<'t>) -> Option<Node<'t>> {
        let annotated = self.annotated_aliases.get(annotation.get_text()).copied();
        iter_type_arguments(annotated.unwrap_or(annotation)).find(|&argument| {
            argument.get_kind() == "call" && self.resolve_node_name(argument) == "Depends"
        })
    }
}

/// The grammar has two node kinds for `A[B]`, depending on the context.
pub fn is_subscript(node: Node) -> bool {
    matches!(node.get_kind(), "subscript" | "generic_type")
}

/// Iterates over the arguments of `A[B, C]`; over nothing if `node` is not a subscript.
pub fn iter_type_arguments(node: Node) -> impl Iterator<Item = Node> {
    let (list, skip_count) = match node.get_kind() {
        "subscript" => (node, 1),
        "generic_type" => (node.get_field("type_parameters"), 0),
        _ => (node.get_absent_node(), 0),
    };
    list.iter_children().skip(skip_count)
}

/// Returns the parameters that a definition declares as `[T: Bound]` or as `Generic[T]`.
pub fn collect_type_parameters(definition: Node) -> Vec<TypeParameter> {
    if !matches!(definition.get_kind(), "class_definition" | "function_definition") {
        return Vec::new();
    }
    let generic_bases = definition.get_field("superclasses").iter_children().filter(|&base| {
        is_subscript(base) && matches!(get_simple_name(base.get_child(0)), "Generic" | "Protocol")
    });
    let declared = definition.get_field("type_parameters").iter_children();
    let parameters = declared.chain(generic_bases.flat_map(iter_type_arguments)).map(|node| {
        let without_default = split_outside_brackets(node.get_text(), '=').next().unwrap_or("");
        let (name, bound) = without_default.split_once(':').unwrap_or((without_default, ""));
        TypeParameter { name: name.trim_start_matches('*').trim(), bound }
    });
    parameters.collect()
}

fn remove_comments(text: &str) -> Cow<'_, str> {
    if !text.contains('#') {
        return text.into();
    }
    text.lines().map(|line| line.split_once('#').map_or(line, |(code, _)| code)).collect()
}

fn parse_type(text: &str, parameters: &[TypeParameter], depth: usize) -> Option<Type> {
    let mut union = Union { parameters, members: Vec::new(), is_nullable: false };
    union.add_members(text, depth);
    let mut members = union.members.into_iter();
    let first = members.next()?;
    Some(Type { is_nullable: union.is_nullable, other_members: members.collect(), ..first })
}

/// The flattened members of a union that is being parsed.
struct Union<'p> {
    parameters: &'p [TypeParameter<'p>],
    members: Vec<Type>,
    is_nullable: bool,
}

impl Union<'_> {
    fn add_members(&mut self, text: &str, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else { return };
        for member in split_outside_brackets(text, '|') {
            let member = member.trim_matches(|c: char| c.is_whitespace() || "'\"()".contains(c));
            let (name, inside) = member.split_once('[').unwrap_or((member, ""));
            if name.contains('|') {
                self.add_members(member, depth);
                continue;
            }
            let name = name.trim_end();
            let mut arguments =
                split_outside_brackets(inside.strip_suffix(']').unwrap_or(inside), ',');
            match get_last_segment(name) {
                "None" => self.is_nullable = true,
                "" | "Literal" | "TypeAlias" => {}
                wrapper @ ("Optional" | "Union") => {
                    self.is_nullable |= wrapper == "Optional";
                    arguments.for_each(|argument| self.add_members(argument, depth));
                }
                "Annotated" | "ClassVar" | "Final" | "InitVar" | "Required" | "NotRequired"
                | "ReadOnly" | "Awaitable" | "Mapped" => {
                    self.add_members(arguments.next().unwrap_or(""), depth);
                }
                _ if name.chars().all(|c| c.is_alphanumeric() || "._".contains(c)) => {
                    let arguments =
                        arguments.filter_map(|text| parse_type(text, self.parameters, depth));
                    self.members.push(self.create_member(name, arguments.collect(), depth));
                }
                _ => {}
            }
        }
    }

    fn create_member(&self, name: &str, arguments: Vec<Type>, depth: usize) -> Type {
        let Some(parameter) = self.parameters.iter().find(|parameter| parameter.name == name)
        else {
            return Type { arguments, ..create_named_type(name) };
        };
        let bound =
            parse_type(parameter.bound, &[], depth).unwrap_or_else(|| create_named_type(name));
        Type { parameter_name: Some(name.into()), other_members: Box::default(), ..bound }
    }
}

fn split_outside_brackets(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut bracket_depth = 0_usize;
    text.split(move |character| {
        match character {
            '[' | '(' => bracket_depth += 1,
            ']' | ')' => bracket_depth = bracket_depth.saturating_sub(1),
            _ => {}
        }
        character == separator && bracket_depth == 0
    })
}
