//! Lowers Python imports, and computes the module names by which a file can be imported.

use rustc_hash::FxHashMap;

use super::{Lowering, get_dotted_name};
use crate::ir::{Expr, get_last_segment};
use crate::source::Sources;
use crate::syntax::{ImportKind, Node, Outline};

/// Returns the dotted names of the file at `path`, starting with the one rooted at its outermost
/// package. Any ancestor directory may be on the import path, so every suffix of `path` that does
/// not start inside a package is a candidate.
pub fn compute_module_path(path: &str, sources: &Sources) -> Vec<String> {
    let (module, starts): (_, Vec<_>) =
        (strip_module_suffix(path), iter_segment_starts(path).collect());
    let is_importable =
        |&start: &usize| module.get(start..).is_some_and(|name| !name.contains(['-', '.', ' ']));
    let contains_file =
        |end: usize, file: &str| sources.find_file(&[&path[..end], file].concat()).is_some();
    let format_name = |start: usize| module[start..].replace('/', ".");

    let is_package =
        |bounds: &[usize]| is_importable(&bounds[0]) && contains_file(bounds[1], "__init__.py");
    let Some(outermost) = starts.windows(2).position(is_package) else {
        // Without a package, the longest name comes first, since it resolves the most relative
        // imports.
        let names: Vec<_> = starts.iter().copied().filter(is_importable).map(format_name).collect();
        return if names.is_empty() { vec![format_name(0)] } else { names };
    };
    let mut names: Vec<_> =
        starts[..=outermost].iter().rev().copied().filter(is_importable).map(format_name).collect();
    // A source root may contain an `__init__.py` without being imported as a package.
    names.extend(
        starts
            .get(outermost + 1)
            .copied()
            .filter(is_importable)
            .filter(|&inner| {
                &module[starts[outermost]..inner] == "src/"
                    || ["manage.py", "main.py"].iter().any(|file| contains_file(inner, file))
            })
            .map(format_name),
    );
    // Django projects put `apps` on the import path.
    let starts_below_apps =
        starts.iter().copied().filter(|&start| path[..start].ends_with("apps/"));
    names.extend(starts_below_apps.filter(is_importable).map(format_name));
    names
}

fn strip_module_suffix(path: &str) -> &str {
    path.strip_suffix("/__init__.py").or(path.strip_suffix(".py")).unwrap_or(path)
}

fn iter_segment_starts(path: &str) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain(path.match_indices('/').map(|(offset, _)| offset + 1))
}

/// Returns the absolute name of `module`, which is written with `relative_level` leading dots.
pub fn resolve_relative_path(package: &str, relative_level: usize, module: &str) -> String {
    match relative_level {
        0 => module.to_owned(),
        _ => join_dotted(
            (1..relative_level).fold(package, |inner, _| get_parent_module(inner)),
            module,
        ),
    }
}

pub fn get_package_name<'a>(path: &str, module_name: &'a str) -> &'a str {
    if path.ends_with("/__init__.py") { module_name } else { get_parent_module(module_name) }
}

fn get_parent_module(module: &str) -> &str {
    module.rsplit_once('.').map_or("", |(parent, _)| parent)
}

fn join_dotted(module: &str, member: &str) -> String {
    let dot = if module.is_empty() || member.is_empty() { "" } else { "." };
    [module, dot, member].concat()
}

/// Maps each alias to the last segment of the path that it imports.
pub fn collect_renamed_imports(outline: &Outline) -> FxHashMap<&str, &str> {
    (outline.imports.iter())
        .filter_map(|import| Some((import.alias.as_deref()?, get_last_segment(&import.path))))
        .collect()
}

impl<'t> Lowering<'t> {
    /// Returns the last segment of `name`, or for an import's alias that of the imported path.
    pub(super) fn resolve_simple_name<'a>(&'a self, name: &'a str) -> &'a str {
        let find_global_import = || {
            let input = self.body_input?;
            match &input.top_level[*input.globals.get(name)?].expr {
                Expr::Import(path) => Some(get_last_segment(path)),
                _ => None,
            }
        };
        let imported = self.renamed_imports.get(name).copied().or_else(find_global_import);
        imported.unwrap_or_else(|| get_last_segment(name))
    }

    /// The same for a name in the tree, or for a call's callee.
    pub(super) fn resolve_node_name(&self, node: Node<'t>) -> &str {
        self.resolve_simple_name(get_dotted_name(node))
    }

    /// Binds the names that the outline lists for an import statement.
    pub(super) fn lower_import(&mut self, statement: Node<'t>) {
        for import in self.parsed.outline.find_imports_within(statement.get_span()) {
            let path = resolve_relative_path(self.package, import.relative_level, &import.path);
            if import.is_wildcard() {
                self.builder.module.wildcards.push(path.into());
                continue;
            }
            // `import a.b` binds `a` to the package.
            let binds_root = import.kind == ImportKind::Module && import.alias.is_none();
            let name = statement.find_node_at(if binds_root {
                import.span.start
            } else {
                import.span.end - 1
            });
            let path = if binds_root { name.get_text() } else { &path };
            let value = self.builder.add_expression(Expr::Import(path.into()), import.span);
            self.bind_name(name, value);
        }
    }
}
