//! Lowers the imports and exports of ES modules and of CommonJS.
//!
//! A file of the project is named by its path, and a package by its specifier with a dot before
//! each subpath. Every export is a global. The default export is also `module.exports`; a module
//! that has neither, or that assigns it an object literal, is its own default export.

use super::expressions::get_member_key;
use super::scopes::collect_declared_names;
use super::{Lowering, get_plain_string, get_property_name, strip_assertions};
use crate::frontend::lowering::Lower;
use crate::ir::{DEFAULT_EXPORT_PREFIX, Expr, ExprId, FunctionId, Name};
use crate::syntax::Node;

pub enum Export<'t> {
    /// The final value of this top-level variable or type.
    Variable(&'t str),
    Value(ExprId),
}

/// Returns the name of the module at `path`. It has no dot, and no package can have it.
pub fn derive_module_name(path: &str) -> String {
    format!("/{}", path.replace('.', "\u{2024}"))
}

impl<'t> Lowering<'t> {
    pub(super) fn lower_module(&mut self, root: Node<'t>) {
        self.builder.hide_locals();
        let scope = self.builder.open_scope();
        self.declare_block(root, root.iter_children());
        // Imports are hoisted.
        let is_import = |statement: &Node| statement.get_kind() == "import_statement";
        let (imports, others): (Vec<_>, Vec<_>) = root.iter_children().partition(is_import);
        imports.into_iter().chain(others).for_each(|statement| self.lower_statement(statement));
        let variables = self.builder.iter_variables(scope);
        let globals: Vec<_> = variables
            .filter_map(|variable| Some((variable.name.get_text().into(), variable.value?)))
            .collect();
        self.builder.module.globals.extend(globals);
        self.lower_deferred_bodies(0);
        for (name, value) in std::mem::take(&mut self.types) {
            self.builder.module.globals.entry(name).or_insert(value);
        }
        self.define_exports(root);
    }

    fn define_exports(&mut self, root: Node<'t>) {
        let mut values: Vec<(Name, ExprId)> = Vec::new();
        for (name, export) in std::mem::take(&mut self.exports) {
            let value = match export {
                Export::Value(value) => value,
                Export::Variable(variable) if *name == *variable => continue,
                Export::Variable(variable) => {
                    let module = &self.builder.module;
                    let is_assigned = module
                        .stores
                        .iter()
                        .any(|store| store.object.is_none() && *store.name == *variable);
                    match module.globals.get(variable) {
                        Some(&value) if !is_assigned => value,
                        _ => self
                            .builder
                            .add_expression(Expr::Name(variable.into()), root.get_child(0)),
                    }
                }
            };
            values.push((name, value));
        }
        let mut exported = rustc_hash::FxHashSet::default();
        for (name, mut value) in values {
            let earlier = self.builder.module.globals.get(&name).copied();
            match earlier {
                // `exports.client = null` may precede another assignment under a condition.
                Some(earlier) if exported.contains(&name) => {
                    value = self.builder.add_phi(vec![earlier, value]).unwrap_or(value)
                }
                Some(variable) if variable != value => self.rename_global(&name, variable),
                _ => {}
            }
            exported.insert(name.clone());
            self.builder.module.globals.insert(name, value);
        }
        let default_name = derive_default_name(self.module_name);
        if !self.builder.module.globals.contains_key(&default_name) {
            let module = self
                .builder
                .add_expression(Expr::Import(self.module_name.into()), root.get_child(0));
            self.builder.module.globals.insert(default_name, module);
        }
    }

    /// Moves the top-level variable `name`, whose name an export takes, to a name that none can have.
    fn rename_global(&mut self, name: &str, value: ExprId) {
        let (module, renamed) = (&mut self.builder.module.code, Name::from(format!("{name}#")));
        let reads = module.nodes.iter_mut().filter_map(|node| match &mut node.expr {
            Expr::Name(read) => Some(read),
            _ => None,
        });
        let writes = module
            .stores
            .iter_mut()
            .filter(|store| store.object.is_none())
            .map(|store| &mut store.name);
        reads
            .chain(writes)
            .filter(|used| ***used == *name)
            .for_each(|used| used.clone_from(&renamed));
        self.builder.module.globals.insert(renamed, value);
    }

    /// Returns the dotted name of the module that the string literal `source` names.
    fn resolve_source(&self, source: Node<'t>) -> Option<String> {
        let specifier = get_plain_string(source)?;
        if let Some(name) = (self.resolve_specifier)(specifier) {
            return Some(name);
        }
        let specifier =
            specifier.strip_prefix("node:").unwrap_or(specifier).trim_start_matches('/');
        if specifier.starts_with('.') {
            return Some(specifier.to_owned());
        }
        let scope_length = if specifier.starts_with('@') { specifier.find('/')? + 1 } else { 0 };
        let (scope, path) = specifier.split_at(scope_length);
        Some([scope, &path.trim_end_matches(".js").replace('/', ".")].concat())
    }

    /// Adds the export `name` of `module`. A package's default export is the package.
    fn add_import(&mut self, module: &str, name: &str, location: Node<'t>) -> ExprId {
        let path = match name {
            "default" if is_package(module) => module.to_owned(),
            "default" => format!("{module}.{}", derive_default_name(module)),
            _ => format!("{module}.{name}"),
        };
        self.builder.add_expression(Expr::Import(path.into()), location)
    }

    pub(super) fn lower_import(&mut self, statement: Node<'t>) {
        let required = statement.find_child("import_require_clause").to_option();
        let Some(module) = self.resolve_source(required.unwrap_or(statement).get_field("source"))
        else {
            return;
        };
        // An import for its effects shows that a library is in use.
        if !statement.has_child("import_clause") && required.is_none() {
            self.builder.add_expression(Expr::Import(module.as_str().into()), statement);
        }
        for name in iter_imported_names(statement) {
            let parent = name.get_parent();
            let value = match parent.get_kind() {
                "namespace_import" => {
                    self.builder.add_expression(Expr::Import(module.as_str().into()), name)
                }
                "import_specifier" => self.add_import(
                    &module,
                    get_property_name(parent.get_field("name")).unwrap_or_default(),
                    name,
                ),
                _ => self.add_import(&module, "default", name),
            };
            self.bind_variable(name, value);
        }
    }

    pub(super) fn lower_export(&mut self, statement: Node<'t>) {
        let (declaration, source) =
            (statement.get_field("declaration"), statement.get_field("source"));
        if statement.get_parent().get_parent().to_option().is_some() {
            return self.lower_statement(declaration);
        }
        let module = self.resolve_source(source);
        if declaration.to_option().is_some() {
            self.lower_statement(declaration);
            let last_decorator = statement.iter_fields("decorator").last();
            let start =
                last_decorator.map_or(statement.get_span().start, |node| node.get_span().end);
            if statement.get_source(start, declaration.get_span().start).contains("default") {
                self.add_export(
                    "default",
                    Export::Variable(declaration.get_field("name").get_text()),
                );
            }
        } else if let Some(clause) = statement.find_child("export_clause").to_option() {
            for specifier in clause.iter_children() {
                let name = get_property_name(specifier.get_field("name")).unwrap_or_default();
                let export = match &module {
                    Some(module) => Export::Value(self.add_import(module, name, specifier)),
                    None => Export::Variable(name),
                };
                self.add_export(
                    get_property_name(specifier.get_field("alias")).unwrap_or(name),
                    export,
                );
            }
        } else if let Some(module) = module {
            let Some(alias) =
                get_property_name(statement.find_child("namespace_export").get_child(0))
            else {
                return self.builder.module.wildcards.push(module.into());
            };
            let value = self.builder.add_expression(Expr::Import(module.into()), statement);
            self.add_export(alias, Export::Value(value));
        } else if statement.get_field("value").to_option().is_some() {
            self.lower_exported_value(
                "default",
                statement.get_field("value"),
                statement.get_absent_node(),
            );
        } else if !statement.get_text().starts_with("export as") {
            self.lower_module_exports(statement.get_last_child());
        }
    }

    fn add_export(&mut self, name: &str, export: Export<'t>) {
        let name =
            if name == "default" { derive_default_name(self.module_name) } else { name.into() };
        self.exports.push((name, export));
    }

    /// Exports `source` as `name`, which the identifier `key` has unless that is absent.
    fn lower_exported_value(&mut self, name: &str, source: Node<'t>, key: Node<'t>) -> ExprId {
        let key = source.get_field("name").to_option().unwrap_or(key);
        let value = self.lower_named_expression(source, key);
        let is_variable = source.get_kind().ends_with("identifier") && self.is_global(source);
        self.add_export(
            name,
            if is_variable { Export::Variable(source.get_text()) } else { Export::Value(value) },
        );
        value
    }

    /// Lowers an assignment to `module.exports` or to one of its properties; returns `None` for any
    /// other `target`.
    pub(super) fn lower_commonjs_export(
        &mut self,
        target: Node<'t>,
        source: Node<'t>,
    ) -> Option<ExprId> {
        let key = target.get_field("property");
        let name = if self.is_exports_object(target) {
            "default"
        } else if self.is_exports_object(target.get_field("object")) {
            get_property_name(key)?
        } else {
            return None;
        };
        if self.builder.get_current_function() != FunctionId::TOP {
            let value = self.lower_expression(source);
            let name =
                if name == "default" { derive_default_name(self.module_name) } else { name.into() };
            self.builder.add_store(None, &name, value);
            self.types.push((name, value));
            return Some(value);
        }
        Some(match target.get_kind() {
            // `exports = module.exports = value` exports the value once.
            "identifier" => self.lower_expression(source),
            _ if self.is_exports_object(target) => self.lower_module_exports(source),
            _ => self.lower_exported_value(name, source, key),
        })
    }

    /// Lowers the value of `module.exports`. Each member of an object literal is an export.
    fn lower_module_exports(&mut self, source: Node<'t>) -> ExprId {
        let object = strip_assertions(source);
        let is_named = |member: Node| {
            member.get_kind() != "spread_element"
                && get_property_name(get_member_key(member)).is_some()
        };
        let is_reexport = |member: Node<'t>| {
            member.get_kind() == "spread_element"
                && self.find_required_module(member.get_child(0)).is_some()
        };
        if object.get_kind() != "object"
            || !object.iter_children().all(|member| is_named(member) || is_reexport(member))
        {
            return self.lower_exported_value("default", source, source.get_absent_node());
        }
        let first_deferred = self.deferred.len();
        for member in object.iter_children() {
            let key = get_member_key(member);
            let name = get_property_name(key).unwrap_or_default();
            match member.get_kind() {
                "spread_element" => {
                    let module = self.find_required_module(key);
                    self.builder.module.wildcards.extend(module.map(Name::from));
                }
                "method_definition" => {
                    if let Some((_, value)) = self.lower_entry(member) {
                        self.add_export(name, Export::Value(value));
                    }
                }
                _ => {
                    _ = self.lower_exported_value(
                        name,
                        member.get_field("value").to_option().unwrap_or(member),
                        key,
                    )
                }
            }
        }
        let module = self.builder.add_expression(Expr::Import(self.module_name.into()), source);
        self.bind_receiver(object, module, first_deferred);
        module
    }

    fn is_exports_object(&self, node: Node<'t>) -> bool {
        node.get_text() == "module.exports"
            || node.get_text() == "exports" && !self.builder.is_local(node)
    }

    /// Returns the module that `call` loads, if it is `require("name")` or `import("name")`.
    fn find_required_module(&self, call: Node<'t>) -> Option<String> {
        if !matches!(call.get_field("function").get_text(), "require" | "import") {
            return None;
        }
        self.resolve_source(call.get_field("arguments").get_child(0))
    }

    /// Lowers `require(..)`, `import(..)`, and the object that holds this module's own exports.
    pub(super) fn lower_module_reference(&mut self, node: Node<'t>) -> Option<ExprId> {
        if self.is_exports_object(node) {
            return Some(self.add_import(self.module_name, "default", node));
        }
        let module = self.find_required_module(node)?;
        Some(match node.get_field("function").get_text() {
            "require" => self.add_import(&module, "default", node),
            _ => self.builder.add_expression(Expr::Import(module.into()), node),
        })
    }

    /// Adds `object.name`. A member of a package and a default export are imports themselves.
    pub(super) fn read_property(
        &mut self,
        object: ExprId,
        name: &str,
        location: Node<'t>,
    ) -> ExprId {
        let module = &self.builder.module;
        let definition = match &module[object].expr {
            Expr::Name(global) if name == "default" => {
                module.globals.get(global).copied().unwrap_or(object)
            }
            _ => object,
        };
        let is_callee = location.get_field_name() == "function";
        match &module[definition].expr {
            Expr::Import(path) if name == "default" && path.contains(DEFAULT_EXPORT_PREFIX) => {
                definition
            }
            Expr::Import(path)
                if name == "default" && !path.contains('.') || is_package(path) && !is_callee =>
            {
                self.add_import(&path.clone(), name, location)
            }
            _ => self.builder.add_attribute(object, name, location),
        }
    }

    /// Lowers a namespace to an object with its variables.
    pub(super) fn lower_namespace(&mut self, node: Node<'t>) {
        let (name, body) = (node.get_field("name"), node.get_field("body"));
        let entries = self.with_scope(|this| {
            this.lower_block_contents(body);
            let mut names = Vec::new();
            body.iter_children()
                .for_each(|statement| collect_declared_names(statement, &mut names));
            let create_entry = |name: Node<'t>| {
                (Some(this.add_text(name.get_text(), name)), this.read_variable(name))
            };
            names.into_iter().map(create_entry).collect()
        });
        // A namespace that merges with a class or a function does not replace it.
        if !self.builder.has_local_value(name) {
            let object = self.builder.add_expression(Expr::Map(entries), name);
            self.write_variable(name, object);
        }
    }
}

fn derive_default_name(module_name: &str) -> Name {
    [DEFAULT_EXPORT_PREFIX, module_name].concat().into()
}

fn is_package(path: &str) -> bool {
    !path.starts_with('/')
}

/// Iterates over the local names that an import statement binds.
pub fn iter_imported_names(statement: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_renamed = |name: Node| {
        name.get_field_name() == "name"
            && name.get_parent().get_field("alias").to_option().is_some()
    };
    let clauses = statement.iter_children().filter(|clause| clause.get_kind().ends_with("_clause"));
    clauses
        .flat_map(Node::iter_subtree)
        .filter(move |&name| name.get_kind() == "identifier" && !is_renamed(name))
}
