//! Recognizes production code in the languages that are not analyzed, by path.
//!
//! The walk reads each such file, and asks [`super::Filter`] whether to list it in `skipped`.

use crate::source::split_path;

#[derive(Clone, Copy)]
pub enum ImportSyntax {
    /// A line that starts with a keyword such as `import`, or else a use of a global class.
    Keyword,
    Shell,
}

use ImportSyntax::{Keyword, Shell};

const LANGUAGES: &[(&str, &[&str], ImportSyntax)] = &[
    ("C or C++", &["c", "cc", "cpp", "h", "hpp"], Keyword),
    ("C#", &["cs"], Keyword),
    ("Clojure", &["clj"], Keyword),
    ("Cython", &["pyx"], Keyword),
    ("Elixir", &["ex", "exs"], Keyword),
    ("Groovy", &["groovy"], Keyword),
    ("Jupyter Notebook", &["ipynb"], Keyword),
    ("Kotlin script", &["kts"], Keyword),
    ("Perl", &["pl", "pm"], Keyword),
    ("PHP", &["php"], Keyword),
    ("Ruby", &["rb", "rake"], Keyword),
    ("Rust", &["rs"], Keyword),
    ("Scala", &["scala"], Keyword),
    ("Shell", &["sh", "bash"], Shell),
    ("Swift", &["swift"], Keyword),
];

/// Whether `path` names production code in a language that is not analyzed.
pub fn is_other_language(path: &str) -> bool {
    find_other_language(path).is_some()
}

/// The name and the import syntax of the language of the file at `path`.
pub fn find_other_language(path: &str) -> Option<(&'static str, ImportSyntax)> {
    let (directory, name) = split_path(path);
    let (stem, extension) = name.rsplit_once('.')?;
    let (language, _, syntax) =
        LANGUAGES.iter().find(|(_, extensions, _)| extensions.contains(&extension))?;
    let is_test = ["_test", "_spec", ".test", ".spec"].iter().any(|suffix| stem.ends_with(suffix));
    let is_test_or_dependency = |name| matches!(name, "__tests__" | "__mocks__" | "vendor");
    (!is_test && !directory.split('/').any(is_test_or_dependency)).then_some((*language, *syntax))
}

#[cfg(test)]
mod tests {
    #[test]
    fn lists_no_language_that_has_a_front_end() {
        for extension in super::LANGUAGES.iter().flat_map(|(_, extensions, _)| *extensions) {
            assert!(!crate::frontend::is_code(&format!("a.{extension}")), "{extension}");
        }
    }
}
