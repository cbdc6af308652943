//! The directories and files that the walk omits, such as `app/build/`, indexed for imports.
//!
//! Each front end resolves its imports against them, and `discovery` loads the targets. An omitted
//! directory that no import names is never listed.

use rustc_hash::FxHashMap;

use crate::source::{iter_parent_directories, split_path, strip_directory};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImportTarget {
    File(String),
    /// Every code file in a directory: the files of a package use one another without imports.
    Package(String),
}

/// The parent directory of each omitted path, by the name under which the path is imported.
pub struct OmittedPaths<'a>(FxHashMap<&'a str, Vec<&'a str>>);

impl<'a> OmittedPaths<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let mut parents_by_name = FxHashMap::<_, Vec<_>>::default();
        for path in paths {
            let (parent, name) = split_path(path);
            let stem = name.split('.').next().unwrap_or(name);
            if !stem.is_empty() {
                parents_by_name.entry(stem).or_default().push(parent);
            }
        }
        Self(parents_by_name)
    }

    pub fn iter_module_names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().copied()
    }

    /// The directories from which the path `segments` leads through an omitted path. Those above
    /// the importer take precedence.
    pub fn find_import_roots<'r>(&self, segments: &[&str], importer_path: &str) -> Vec<&'r str>
    where
        'a: 'r,
    {
        let (mut enclosing_roots, mut other_roots) = (Vec::new(), Vec::new());
        for (index, segment) in segments.iter().enumerate() {
            for &parent in self.0.get(segment).into_iter().flatten() {
                let import_root = segments[..index].iter().try_rfold(parent, |path, &expected| {
                    let (directory, name) = split_path(path);
                    (name == expected).then_some(directory)
                });
                let Some(import_root) = import_root else { continue };
                if strip_directory(importer_path, import_root).is_some() {
                    enclosing_roots.push(import_root);
                } else if index > 0 || split_path(import_root).1 == "src" {
                    other_roots.push(import_root);
                }
            }
        }
        if enclosing_roots.is_empty() { other_roots } else { enclosing_roots }
    }

    /// Whether `path` is an omitted path or is below one.
    pub fn is_omitted(&self, path: &str) -> bool {
        [path].into_iter().chain(iter_parent_directories(path)).any(|ancestor| {
            let (parent, name) = split_path(ancestor);
            let stem = name.split('.').next().unwrap_or(name);
            self.0.get(stem).is_some_and(|parents| parents.contains(&parent))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::frontend::detect_language;

    proptest! {
        #![proptest_config(crate::create_proptest_config(1_000))]

        #[test]
        fn any_text_is_resolved_without_a_panic(
            path in r"(app/)?(tests/)?a\.(py|java|kt|go)",
            text in r#"(import|from|tests|app|A|[ .,*()"'`$/{#\\\né]){0,16}"#,
        ) {
            let (language, omitted) = (detect_language(&path).unwrap(), OmittedPaths::new(["tests", "app/tests"]));
            for name in language.list_imports(&text) {
                for target in language.resolve_import(&name, &path, &omitted) {
                    let (ImportTarget::File(path) | ImportTarget::Package(path)) = target;
                    prop_assert!(path.contains("tests") && !path.starts_with(['/', '.']));
                }
            }
        }
    }
}
