//! Brings the classes that a fix names into scope.
//!
//! A new import follows the one that precedes it alphabetically, and has the file's line terminator.

use super::EditableFile;
use crate::source::Span;
use crate::syntax::{Import, ImportKind};

impl EditableFile<'_> {
    /// Whether the class `qualified` is in scope under its simple name.
    pub fn has_import(&self, qualified: &str) -> bool {
        let package = qualified.rsplit_once('.').map_or("", |(package, _)| package);
        let suffix = &qualified[package.len()..];
        let imports = self.imports;
        match imports.iter().find(|import| import.alias.is_none() && import.path.ends_with(suffix))
        {
            Some(import) => import.path == qualified,
            None => imports.iter().any(|import| import.is_wildcard() && import.path == package),
        }
    }

    /// Returns where to insert the import of `qualified`, and its text.
    pub fn build_import(&self, qualified: &str) -> Option<(Span, String)> {
        let statement = (self.syntax.format_import?)(qualified);
        let imports = self.imports;
        let is_package = |import: &&Import| import.kind == ImportKind::OwnPackage;
        let mut others = imports.iter().filter(|import| !is_package(import));
        let smaller = others.clone().filter(|import| import.path.as_str() < qualified);
        let (anchor, is_after) = match (smaller.max_by_key(|import| &import.path), others.next()) {
            (Some(predecessor), _) => (predecessor, true),
            (None, Some(first)) => (first, false),
            (None, None) => (imports.iter().find(is_package)?, true),
        };
        let text = self.tree.text;
        let (before, after) = text.split_at(anchor.span.end as usize);
        let line_start = before.rfind('\n').map_or(0, |offset| offset + 1);
        let line_rest = after.split_inclusive('\n').next()?;
        let terminator = ["\r\n", "\n"].into_iter().find(|&ending| line_rest.ends_with(ending))?;
        let trailing_code = line_rest.trim_start_matches(['.', '*', ';']).trim();
        if before[line_start..].contains(';')
            || !trailing_code.is_empty() && !trailing_code.starts_with("//")
        {
            return None;
        }
        let offset = if is_after { before.len() + line_rest.len() } else { line_start };
        Some((self.tree.create_span(offset..offset), statement + terminator))
    }
}
