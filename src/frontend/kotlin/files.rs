//! Kotlin's [`FileRules`]. Java's cover the build files and the directories.

use super::{Kotlin, lexer};
use crate::frontend::files::{FileRules, ImportTarget, LibraryRules, OmittedPaths};
use crate::frontend::java::Java;
use crate::frontend::java::files::{JvmLibraryRules, list_qualified_classes};

static LIBRARY_RULES: JvmLibraryRules = JvmLibraryRules { lexer: &lexer::LEXER };

impl FileRules for Kotlin {
    fn get_extensions(&self) -> &'static [&'static str] {
        &["kt"]
    }

    fn list_imports(&self, text: &str) -> Vec<String> {
        list_qualified_classes(&lexer::LEXER, text)
    }

    fn resolve_import(
        &self,
        name: &str,
        importer_path: &str,
        omitted: &OmittedPaths,
    ) -> Vec<ImportTarget> {
        Java.resolve_import(name, importer_path, omitted)
    }

    fn get_library_rules(&self) -> Option<&'static dyn LibraryRules> {
        Some(&LIBRARY_RULES)
    }
}
