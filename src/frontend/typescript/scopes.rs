//! Blocks and variables: hoisting, and the variables that closures share.
//!
//! A variable has SSA values unless a closure may assign it at any time. It is then a *cell*: a
//! global under a name that no source can have, whose value is any of its stores. A variable that is
//! read before its declaration is read through a cell too.

use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::find_prototype_owner;
use super::patterns::collect_bound_names;
use super::{Lowering, is_function_expression, strip_assertions};
use crate::frontend::lowering::Lower;
use crate::ir::{Expr, ExprId, Name};
use crate::syntax::Node;

/// Variables are identified by the offset of the name that declares them.
pub struct Captures<'t> {
    /// For each name, the assignments to it inside a function, in source order.
    assignments: FxHashMap<&'t str, Vec<Assignment>>,
    cells: FxHashSet<u32>,
    read_early: FxHashSet<u32>,
    /// The variables of the top-level block, which are globals under their own names.
    globals: FxHashSet<u32>,
    /// The functions that were bound at the start of their block.
    pub hoisted: FxHashSet<u32>,
    /// The assignments of methods to the `prototype` of each function.
    pub prototypes: FxHashMap<&'t str, Vec<Node<'t>>>,
}

struct Assignment {
    offset: u32,
    /// The start of the innermost enclosing function.
    function_start: u32,
    /// The start of the innermost enclosing function that is not an argument; 0 if there is none.
    closure_start: u32,
}

impl<'t> Captures<'t> {
    pub fn new(root: Node<'t>) -> Self {
        let mut assignments = FxHashMap::<_, Vec<_>>::default();
        let mut prototypes = FxHashMap::<_, Vec<_>>::default();
        // The enclosing functions, innermost last: the end, the start and `closure_start`.
        let mut enclosing: Vec<(u32, u32, u32)> = Vec::new();
        for node in root.iter_subtree() {
            let span = node.get_span();
            while enclosing.pop_if(|(end, ..)| *end <= span.start).is_some() {}
            let target = match node.get_kind() {
                "assignment_expression" | "augmented_assignment_expression" => {
                    node.get_field("left")
                }
                "update_expression" => node.get_field("argument"),
                _ if is_function(node) => {
                    let outer_start = enclosing.last().map_or(0, |&(.., start)| start);
                    let is_argument = node.get_parent().get_kind() == "arguments";
                    enclosing.push((
                        span.end,
                        span.start,
                        if is_argument { outer_start } else { span.start },
                    ));
                    continue;
                }
                _ => continue,
            };
            if let Some(owner) = find_prototype_owner(node) {
                prototypes.entry(owner).or_default().push(node);
            }
            let Some(&(_, function_start, closure_start)) = enclosing.last() else { continue };
            for name in collect_bound_names(target) {
                let assignment = Assignment { offset: span.start, function_start, closure_start };
                assignments.entry(name.get_text()).or_default().push(assignment);
            }
        }
        let (cells, read_early, globals, hoisted) = Default::default();
        Self { assignments, cells, read_early, globals, hoisted, prototypes }
    }

    /// Whether a closure in `block` assigns the variable that `name` declares. A callback does not
    /// count if the variable has an initial value, since it then accumulates as a loop does.
    fn is_assigned_by_closure(&self, name: Node<'t>, block: Node<'t>) -> bool {
        let Some(all) = self.assignments.get(name.get_text()) else { return false };
        let (span, declarator) = (block.get_span(), name.get_parent());
        let is_unset = declarator.get_kind() == "variable_declarator"
            && matches!(declarator.get_field("value").get_kind(), "" | "null" | "undefined");
        let is_constant = declarator.get_parent().get_field("kind").get_kind() == "const";
        let inside = all[all.partition_point(|assignment| assignment.offset < span.start)..].iter();
        !is_constant
            && inside.take_while(|assignment| assignment.offset < span.end).any(|assignment| {
                span.start
                    < if is_unset { assignment.function_start } else { assignment.closure_start }
            })
    }
}

impl<'t> Lowering<'t> {
    /// Lowers the statements of `block` in a new scope, and then the functions that they define.
    pub(super) fn lower_block(&mut self, block: Node<'t>) {
        self.with_scope(|this| this.lower_block_contents(block));
    }

    /// Returns the names that `block` declares, which stay in the current scope.
    pub(super) fn lower_block_contents(&mut self, block: Node<'t>) -> Vec<Node<'t>> {
        let first_deferred = self.deferred.len();
        let names = self.declare_block(block, block.iter_children());
        self.lower_statements(block);
        self.finish_block(&names, first_deferred);
        names
    }

    /// Declares the names that `statements` bind in `block`, and binds their functions.
    pub(super) fn declare_block(
        &mut self,
        block: Node<'t>,
        statements: impl Iterator<Item = Node<'t>>,
    ) -> Vec<Node<'t>> {
        let is_top_level = block.get_parent().to_option().is_none();
        let mut names = Vec::new();
        statements.for_each(|statement| collect_declared_names(statement, &mut names));
        if is_top_level || is_function(block.get_parent()) {
            collect_var_names(block, &mut names);
        }
        // A `var` may repeat a parameter or another `var`.
        let mut distinct = FxHashSet::default();
        names.retain(|name| {
            let earlier = self.builder.find_visible_declaration(name.get_text());
            let parameters = block.get_parent().get_field("parameters").get_span();
            distinct.insert(name.get_text())
                && earlier.is_none_or(|earlier| !parameters.contains(earlier.get_span()))
        });
        for &name in &names {
            let declaration = name.get_parent();
            let declared = match declaration.get_kind() {
                "variable_declarator" => self.lower_type(declaration.get_field("type")),
                _ => None,
            };
            if is_top_level {
                self.captures.globals.insert(name.get_span().start);
                self.builder.declare_variable(name, declared);
            } else {
                self.declare_local(name, declared, block);
            }
        }
        self.builder.share_locals();
        for &name in &names {
            if let Some(definition) = find_function_definition(name) {
                self.hoist_function(name, definition);
            }
        }
        names
    }

    pub(super) fn declare_local(
        &mut self,
        name: Node<'t>,
        declared: Option<crate::ir::Type>,
        block: Node<'t>,
    ) {
        if self.captures.is_assigned_by_closure(name, block) {
            self.captures.cells.insert(name.get_span().start);
        }
        self.builder.declare_variable(name, declared);
    }

    /// Lowers the bodies that were deferred from `first_deferred` on, which see the final values of
    /// `names`.
    pub(super) fn finish_block(&mut self, names: &[Node<'t>], first_deferred: usize) {
        self.lower_deferred_bodies(first_deferred);
        for &name in names {
            if self.captures.read_early.contains(&name.get_span().start)
                && let Some(value) = self.builder.peek_variable(name)
            {
                self.builder.module.globals.insert(derive_cell_name(name), value);
            }
        }
    }

    /// Whether `name` refers to a variable of the top-level block, from top-level code.
    pub(super) fn is_global(&self, name: Node<'t>) -> bool {
        let declaration = self.builder.find_visible_declaration(name.get_text());
        declaration.is_some_and(|node| self.captures.globals.contains(&node.get_span().start))
    }

    pub(super) fn read_variable(&mut self, name: Node<'t>) -> ExprId {
        let Some(declaration) = self.builder.find_visible_declaration(name.get_text()) else {
            return self.builder.read_variable(name);
        };
        let offset = declaration.get_span().start;
        if self.is_global(name) {
            // A function may have assigned it since.
            let is_shared = self.captures.assignments.contains_key(name.get_text())
                && declaration.get_parent().get_parent().get_field("kind").get_kind() != "const";
            return if is_shared {
                self.builder.add_expression(Expr::Name(name.get_text().into()), name)
            } else {
                self.builder.read_variable(name)
            };
        }
        if !self.captures.cells.contains(&offset) {
            let value = self.builder.read_variable(name);
            let is_unassigned = matches!(self.builder.get_expression(value), Expr::Name(_));
            if !is_unassigned {
                return value;
            }
            self.captures.read_early.insert(offset);
        }
        let value = self.builder.add_expression(Expr::Name(derive_cell_name(declaration)), name);
        let local = Expr::Local { name: Some(name.get_text().into()), declared: None, value };
        self.builder.add_expression(local, name)
    }

    /// Returns the variable's new value.
    pub(super) fn write_variable(&mut self, name: Node<'t>, value: ExprId) -> ExprId {
        let declaration = self.builder.find_visible_declaration(name.get_text());
        let cell = declaration.filter(|node| self.captures.cells.contains(&node.get_span().start));
        let Some(declaration) = cell else { return self.builder.assign_variable(name, value) };
        let cell_name = derive_cell_name(declaration);
        if declaration.get_span() == name.get_span() {
            let value = self.builder.assign_variable(name, value);
            self.builder.module.globals.insert(cell_name, value);
        } else {
            self.builder.add_store(None, &cell_name, value);
        }
        value
    }

    /// Binds a parameter, a function, a class or an import, which has a name of its own.
    pub(super) fn bind_variable(&mut self, name: Node<'t>, value: ExprId) {
        if self.captures.cells.contains(&name.get_span().start) {
            self.write_variable(name, value);
        } else {
            self.builder.bind_name(name, value);
        }
    }
}

fn derive_cell_name(declaration: Node) -> Name {
    format!("{}#{}", declaration.get_text(), declaration.get_span().start).into()
}

fn is_function(node: Node) -> bool {
    is_function_expression(node)
        || matches!(
            node.get_kind(),
            "function_declaration" | "generator_function_declaration" | "method_definition"
        )
}

/// Returns the function that `name` declares, or that is the value of the constant `name`.
fn find_function_definition(name: Node) -> Option<Node> {
    let declaration = name.get_parent();
    if is_function(declaration) {
        return Some(declaration);
    }
    let value = strip_assertions(declaration.get_field("value"));
    let is_constant = declaration.get_parent().get_field("kind").get_kind() == "const";
    (is_constant && is_function_expression(value)).then_some(value)
}

/// Collects the names that `statement` binds in its block, apart from those of a `var`.
pub fn collect_declared_names<'t>(statement: Node<'t>, names: &mut Vec<Node<'t>>) {
    match statement.get_kind() {
        "lexical_declaration" => {
            let patterns = statement.iter_children().map(|declarator| declarator.get_field("name"));
            names.extend(patterns.flat_map(collect_bound_names));
        }
        "function_declaration"
        | "generator_function_declaration"
        | "class_declaration"
        | "abstract_class_declaration"
        | "enum_declaration"
        | "internal_module" => {
            names.extend(statement.get_field("name").to_option());
        }
        "export_statement" => collect_declared_names(statement.get_field("declaration"), names),
        "expression_statement" if statement.get_child(0).get_kind() == "internal_module" => {
            collect_declared_names(statement.get_child(0), names);
        }
        "import_statement" => names.extend(super::modules::iter_imported_names(statement)),
        _ => {}
    }
}

/// Collects the names of the `var` declarations in `body`, outside nested functions.
fn collect_var_names<'t>(body: Node<'t>, names: &mut Vec<Node<'t>>) {
    let mut pending = vec![body];
    while let Some(node) = pending.pop() {
        let kind = node.get_kind();
        if kind == "variable_declaration" {
            let patterns = node.iter_children().map(|declarator| declarator.get_field("name"));
            names.extend(patterns.flat_map(collect_bound_names));
        } else if kind != "expression_statement"
            && (kind.ends_with("_statement")
                || kind.ends_with("_clause")
                || kind.starts_with("switch_")
                || matches!(kind, "statement_block" | "program"))
        {
            pending.extend(node.iter_children());
        }
    }
}
