//! Name resolution: what imports, globals and type names denote.

use std::sync::Arc;

use compact_str::CompactString;

use super::{ClassRef, Project, Unit};
use crate::frontend::DeclarationKind;
use crate::ir::{ClassId, Expr, ExprId, FunctionId, get_last_segment};
use crate::limits::MAX_REEXPORTS;
use crate::source::FileId;

/// Names outside the project that resolution cannot find by itself.
pub trait ExternalNames: Sync {
    /// Whether a library declares this qualified name, so that a wildcard import can provide it.
    fn is_declared(&self, path: &str) -> bool;

    /// Whether importing `path` gives a library, even if a file of the project has that name.
    fn takes_precedence(&self, path: &str) -> bool;

    /// Whether the library's class `path` is known to have the method `name`.
    fn has_method(&self, path: &str, name: &str) -> bool;
}

#[derive(Clone, PartialEq)]
pub enum Symbol<'p> {
    Module(&'p Unit),
    Class(ClassRef<'p>),
    /// A module-level function or variable.
    Global(&'p Unit, ExprId),
    /// A static field or method.
    Member(ClassRef<'p>, Arc<str>),
    /// A library's package, class or function, by its qualified name.
    External(Arc<str>),
}

impl<'p> Project<'p> {
    pub fn resolve_import(&self, path: &str, from: &'p Unit) -> Symbol<'p> {
        NameLookup::new(self).resolve_import(path, from)
    }

    /// Resolves a name that is neither a local nor a member in `unit`.
    pub fn resolve_global(&self, unit: &'p Unit, name: &str) -> Option<Symbol<'p>> {
        NameLookup::new(self).resolve_global(unit, name)
    }

    pub fn resolve_member(&self, owner: &Symbol<'p>, name: &str, from: &'p Unit) -> Symbol<'p> {
        NameLookup::new(self).resolve_member(owner, name, from)
    }

    /// Resolves a possibly qualified type name inside `class`.
    pub fn resolve_type_name(
        &self,
        unit: &'p Unit,
        class: Option<ClassId>,
        name: &'p str,
    ) -> Symbol<'p> {
        self.types.get_or_compute((unit.file, class, name), || {
            let mut segments = name.split('.');
            let first = segments.next().unwrap_or(name);
            let mut enclosing =
                class.into_iter().flat_map(|class| unit.get_ref(class).iter_scopes());
            let nested =
                enclosing.find_map(|class| class.find_nested_class(first)).map(Symbol::Class);
            let root = nested.or_else(|| self.resolve_global(unit, first));
            let root = root.unwrap_or_else(|| Symbol::External(first.into()));
            segments.fold(root, |owner, segment| self.resolve_member(&owner, segment, unit))
        })
    }

    /// Returns the classes whose static functions called `name` are in scope in `unit`: its own
    /// facade, and those that it imports from. Several files of one package may declare the name.
    pub fn list_function_owners(&self, unit: &'p Unit, name: &str) -> Arc<[ClassRef<'p>]> {
        let collect_owners = || self.collect_function_owners(unit, name).into();
        self.function_owners.get_or_compute((unit.file, name.into()), collect_owners)
    }

    fn collect_function_owners(&self, unit: &'p Unit, name: &str) -> Vec<ClassRef<'p>> {
        let imports =
            self.files.load_outline(unit.file).into_iter().flat_map(|outline| &outline.imports);
        let property = crate::ir::derive_property_name(name);
        let explicit = imports.filter(|import| {
            [Some(name), property.as_deref()].contains(&Some(get_last_segment(&import.path)))
        });
        let packages = explicit
            .filter_map(|import| Some(import.path.rsplit_once('.')?.0))
            .chain(unit.wildcards.iter().map(|package| &**package));
        let mut owners = Vec::from_iter(unit.find_facade());
        for path in packages.map(|package| format!("{package}.{name}")).chain([name.to_owned()]) {
            let files = self.files.list_modules_named(&path).iter();
            owners.extend(files.filter_map(|&file| self.load_unit(file)?.find_facade()));
        }
        if let Some(Symbol::Member(class, _)) = self.resolve_global(unit, name) {
            owners.push(class);
        }
        owners.sort_unstable();
        owners.dedup();
        owners
    }

    /// Whether `path` is a module of the project or a member of one. No file is parsed.
    pub fn is_project_path(&self, path: &str, from: &Unit) -> bool {
        let parent = path.rsplit_once('.').map(|(parent, _)| parent);
        !self.external_names.takes_precedence(path)
            && std::iter::once(path)
                .chain(parent)
                .any(|name| self.files.resolve_module(name, from.file).is_some())
    }
}

/// The state of one lookup through re-exports, which may form cycles.
struct NameLookup<'a, 'p> {
    project: &'a Project<'p>,
    reexport_count: usize,
    /// The files whose wildcard imports are being searched for a name, or were searched in vain.
    searched: Vec<(FileId, CompactString)>,
}

impl<'a, 'p> NameLookup<'a, 'p> {
    fn new(project: &'a Project<'p>) -> Self {
        Self { project, reexport_count: 0, searched: Vec::new() }
    }

    /// Counts one step in `unit`, and returns whether the lookup may continue.
    fn count_reexport(&mut self, unit: &Unit) -> bool {
        self.reexport_count += 1;
        if self.reexport_count == *MAX_REEXPORTS + 1 {
            let reason =
                format!("the lookup of a name stopped after {} re-exports", *MAX_REEXPORTS);
            self.project.record_exceeded_limit(unit[FunctionId::TOP].name_span, reason);
        }
        self.reexport_count <= *MAX_REEXPORTS
    }

    fn resolve_import(&mut self, path: &str, from: &'p Unit) -> Symbol<'p> {
        self.resolve_shadowing_member(path, from).unwrap_or_else(|| self.resolve_path(path, from))
    }

    /// `from package import name` gives what the package binds to `name`, even if a submodule has
    /// that name too.
    fn resolve_shadowing_member(&mut self, path: &str, from: &'p Unit) -> Option<Symbol<'p>> {
        let files = self.project.files;
        let (parent, name) = path.rsplit_once('.')?;
        if from.get_semantics().class_per_file || files.resolve_module(path, from.file).is_none() {
            return None;
        }
        let package = files.resolve_module(parent, from.file)?;
        if package == from.file || !files.sources[package].contains_identifier(name) {
            return None;
        }
        let package = self.project.load_unit(package)?;
        let value = *package.globals.get(name)?;
        Some(self.resolve_alias(package, value))
    }

    fn resolve_path(&mut self, path: &str, from: &'p Unit) -> Symbol<'p> {
        let project = self.project;
        if project.external_names.takes_precedence(path) {
            return Symbol::External(path.into());
        }
        if let Some(module) = self.load_module(path, from) {
            return module;
        }
        let Some((parent, name)) = path.rsplit_once('.') else {
            return Symbol::External(path.into());
        };
        match self.resolve_path(parent, from) {
            Symbol::External(_) => Symbol::External(path.into()),
            owner => self.resolve_member(&owner, name, from),
        }
    }

    /// Returns what importing the file named `path` gives.
    fn load_module(&mut self, path: &str, from: &'p Unit) -> Option<Symbol<'p>> {
        if from.get_semantics().package_scope {
            // A package itself has no file, and stays a qualified name.
            let (package, name) = path.rsplit_once('.')?;
            let file = self.project.files.resolve_module(package, from.file)?;
            return self.resolve_package_member(file, name);
        }
        let unit = self.project.load_unit(self.project.files.resolve_module(path, from.file)?)?;
        let name = get_last_segment(path);
        let is_main_class = |class: &ClassRef| {
            unit.get_semantics().class_per_file && class.outer.is_none() && &*class.name == name
        };
        if let Some(class) = unit.iter_classes().find(is_main_class) {
            return Some(Symbol::Class(class));
        }
        // Any other name of a file with a facade is that of a top-level declaration.
        Some(match (unit.find_facade(), unit.globals.get(name)) {
            (Some(_), Some(&alias)) if matches!(unit[alias].expr, Expr::Type(_)) => {
                self.resolve_alias(unit, alias)
            }
            (Some(facade), _) => Symbol::Member(facade, name.into()),
            (None, _) => Symbol::Module(unit),
        })
    }

    /// Resolves a top-level name of the package of `file`.
    fn resolve_package_member(&mut self, file: FileId, name: &str) -> Option<Symbol<'p>> {
        let units = self.project.files.load_declaring_siblings(file, DeclarationKind::Member, name);
        units.iter().for_each(|unit| self.project.record_dependency(unit));
        let (unit, expr) =
            units.into_iter().find_map(|unit| Some((unit, *unit.globals.get(name)?)))?;
        Some(self.resolve_alias(unit, expr))
    }

    fn resolve_global(&mut self, unit: &'p Unit, name: &str) -> Option<Symbol<'p>> {
        if let Some(&expr) = unit.globals.get(name) {
            return Some(self.resolve_alias(unit, expr));
        }
        if unit.get_semantics().package_scope
            && let Some(member) = self.resolve_package_member(unit.file, name)
        {
            return Some(member);
        }
        let search = (unit.file, name.into());
        if self.searched.contains(&search) || !self.count_reexport(unit) {
            return None;
        }
        let outer_search_count = self.searched.len();
        self.searched.push(search);
        let imported =
            unit.wildcards.iter().find_map(|package| self.resolve_in_wildcard(unit, package, name));
        // The declarations of the default package have unqualified names.
        let is_in_default_package = unit.get_semantics().class_per_file && !unit.name.contains('.');
        let imported =
            imported.or_else(|| is_in_default_package.then(|| self.load_module(name, unit))?);
        let symbol = imported.or_else(|| self.resolve_package_private_class(unit, name))?;
        self.searched.truncate(outer_search_count);
        Some(symbol)
    }

    fn resolve_in_wildcard(
        &mut self,
        unit: &'p Unit,
        package: &str,
        name: &str,
    ) -> Option<Symbol<'p>> {
        let files = self.project.files;
        let path = format!("{package}.{name}");
        if self.project.external_names.is_declared(&path) {
            return Some(Symbol::External(path.into()));
        }
        if unit.get_semantics().package_scope {
            return self.load_module(&path, unit);
        }
        if unit.get_semantics().class_per_file
            && let Some(class) = self.load_module(&path, unit)
        {
            return Some(class);
        }
        // The package may be a class inside another.
        let find_outer_class = || {
            let (outer, _) = package.rsplit_once('.')?;
            files.resolve_module(outer, unit.file).filter(|_| unit.get_semantics().class_per_file)
        };
        let file = files.resolve_module(package, unit.file).or_else(find_outer_class)?;
        if !files.sources[file].contains_identifier(name) && !files.may_reexport_all(file) {
            return None;
        }
        match self.resolve_path(package, unit) {
            Symbol::Module(module) if module != unit => self.resolve_global(module, name),
            owner @ Symbol::Class(class) if class.declares_member(name) => {
                Some(self.resolve_member(&owner, name, unit))
            }
            _ => None,
        }
    }

    /// Finds a class of the same package in a file that is named after another class.
    fn resolve_package_private_class(&self, unit: &'p Unit, name: &str) -> Option<Symbol<'p>> {
        if !unit.get_semantics().class_per_file || unit.language.find_standard_type(name).is_some()
        {
            return None;
        }
        let files = self.project.files;
        let declaring_files = files.select_files(super::Usage::ClassDeclaration, name);
        (declaring_files
            .iter()
            .filter(|&&file| file != unit.file && files.directories.are_siblings(file, unit.file)))
        .filter_map(|&file| files.load_unit(file))
        .find_map(|other| {
            other.iter_classes().find(|class| class.outer.is_none() && &*class.name == name)
        })
        .map(Symbol::Class)
    }

    fn resolve_member(&mut self, owner: &Symbol<'p>, name: &str, from: &'p Unit) -> Symbol<'p> {
        let path = match owner {
            Symbol::Module(unit) => match self.resolve_global(unit, name) {
                Some(symbol) => return symbol,
                None => format!("{}.{name}", unit.name),
            },
            Symbol::Class(class) => {
                let nested = class.find_nested_class(name);
                return nested.map_or_else(|| Symbol::Member(*class, name.into()), Symbol::Class);
            }
            Symbol::External(path) => format!("{path}.{name}"),
            Symbol::Global(..) | Symbol::Member(..) => return Symbol::External(name.into()),
        };
        self.load_module(&path, from).unwrap_or_else(|| Symbol::External(path.into()))
    }

    /// Resolves a global that only names an import, a type or a class to what it names.
    fn resolve_alias(&mut self, unit: &'p Unit, expr: ExprId) -> Symbol<'p> {
        let global = Symbol::Global(unit, expr);
        // Where declarations are told from imports, a variable is never an alias.
        let is_variable =
            unit.get_semantics().package_scope && matches!(unit[expr].expr, Expr::Local { .. });
        if is_variable || !self.count_reexport(unit) {
            return global;
        }
        let import = match &unit[unit.resolve_definition(expr)].expr {
            Expr::Import(path) => return self.resolve_import(path, unit),
            Expr::Type(aliased) if aliased.iter_alternatives().nth(1).is_none() => {
                let mut segments = aliased.name.split('.');
                let Some(root) = segments.next().and_then(|first| self.resolve_global(unit, first))
                else {
                    return global;
                };
                return segments.fold(root, |owner, name| self.resolve_member(&owner, name, unit));
            }
            Expr::Class(class) => return Symbol::Class(unit.get_ref(*class)),
            Expr::Phi(branches) => find_guarded_import(self.project, unit, branches),
            Expr::Select { then, otherwise, .. } => {
                find_guarded_import(self.project, unit, &[*then, *otherwise])
            }
            _ => None,
        };
        import.map_or(global, |import| self.resolve_alias(unit, import))
    }
}

/// Returns the first import among `branches` of a known module, or else the first import, if the
/// other branches are only fallbacks such as `None`.
fn find_guarded_import(project: &Project, unit: &Unit, branches: &[ExprId]) -> Option<ExprId> {
    let get_definition = |branch: ExprId| &unit[unit.resolve_definition(branch)].expr;
    if branches.iter().any(|&branch| {
        matches!(get_definition(branch), Expr::Text(_) | Expr::Call(_) | Expr::Sum(_))
    }) {
        return None;
    }
    let is_unknown = |branch: ExprId| match get_definition(branch) {
        Expr::Import(path) => Some(
            !project.external_names.takes_precedence(path) && !project.is_project_path(path, unit),
        ),
        _ => None,
    };
    let imports = branches.iter().filter_map(|&branch| Some((is_unknown(branch)?, branch)));
    imports.min_by_key(|&(is_unknown, _)| is_unknown).map(|(_, branch)| branch)
}
