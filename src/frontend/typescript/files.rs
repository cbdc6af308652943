//! The [`FileRules`] of TypeScript and JavaScript. `node` resolves their imports.

use super::TypeScript;
use crate::frontend::files::{Directory, FileRules};
use crate::source::split_path;

impl FileRules for TypeScript {
    fn get_extensions(&self) -> &'static [&'static str] {
        self.extensions
    }

    /// A minified file is omitted too.
    fn is_omitted_file(&self, path: &str) -> bool {
        let (directory, name) = split_path(path);
        let kind = name.rsplit('.').nth(1).unwrap_or_default();
        let has_kind = name.matches('.').count() > 1
            && (matches!(kind, "test" | "spec" | "cy" | "stories" | "min")
                || kind.ends_with("-spec"));
        let is_omitted =
            |name| matches!(name, "__tests__" | "__mocks__" | "vendor" | "bower_components");
        has_kind || directory.split('/').any(is_omitted)
    }

    fn is_omitted_directory(&self, directory: &Directory) -> bool {
        directory.name == "node_modules"
    }
}

#[cfg(test)]
mod tests {
    use crate::frontend::detect_language;

    fn is_omitted_by_name(path: &str) -> bool {
        detect_language(path).unwrap().is_omitted_file(path)
    }

    #[test]
    fn tests_and_copies_are_omitted_by_name() {
        for path in ["a.test.ts", "a/b.e2e-spec.ts", "__tests__/a.js", "a.min.js", "vendor/a.js"] {
            assert!(is_omitted_by_name(path), "{path}");
        }
        for path in ["test.ts", "api/spec.ts", "a.service.ts", "vendor/A.java", "a.test.py"] {
            assert!(!is_omitted_by_name(path), "{path}");
        }
    }
}
