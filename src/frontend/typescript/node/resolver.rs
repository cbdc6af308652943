//! Resolves an import specifier to a file of the project, as Node.js and TypeScript do.
//!
//! The inputs are the paths of the files and their manifests. `node_modules` is never read: a
//! workspace package is found by its name, and its source stands for its build output.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::manifest::{self, PathMapping, normalize_path};
use super::{EXTENSIONS, MANIFEST_FILE, is_node_file};
use crate::cache::Cache;
use crate::source::{DataFile, iter_parent_directories, join_path, split_path};

const BUILD_DIRECTORIES: [&str; 4] = ["dist", "build", "lib", "out"];

pub struct Resolver<'a> {
    paths: FxHashSet<&'a str>,
    /// The mappings that apply below each directory.
    aliases: FxHashMap<&'a str, Vec<PathMapping>>,
    packages: Vec<PathMapping>,
    /// By stem. With a `baseUrl`, each import of a dependency would otherwise search the disk.
    omitted_targets: Cache<String, Option<String>>,
}

impl<'a> Resolver<'a> {
    /// `data_files` are sorted by path.
    pub fn new(paths: impl Iterator<Item = &'a str>, data_files: &'a [Arc<DataFile>]) -> Self {
        let find_file = |path: &str| {
            let index = data_files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?;
            Some(&*data_files[index])
        };
        let (mut aliases, mut packages) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for file in data_files {
            let (directory, name) = split_path(&file.path);
            if name == MANIFEST_FILE {
                let mappings = manifest::read_package(file);
                aliases.entry(directory).or_default().extend(mappings.internal);
                packages.extend(mappings.exported);
            } else if name.starts_with("tsconfig.") || name == "jsconfig.json" {
                let mappings = manifest::read_compiler_options(file, &find_file);
                aliases.entry(directory).or_default().extend(mappings);
            }
        }
        Self { paths: paths.collect(), aliases, packages, omitted_targets: Cache::default() }
    }

    /// Finds the admitted file that `importer` gets for `specifier`.
    pub fn resolve_specifier(&self, importer: &str, specifier: &str) -> Option<String> {
        let find_admitted =
            |stem: &str| find_module_file(stem, &mut |path| self.paths.contains(path));
        let exported = self.packages.iter().flat_map(|package| package.map_specifier(specifier));
        let mut stems = self.list_stems(importer, specifier).into_iter().chain(exported);
        stems.find_map(|stem| {
            find_admitted(&stem).or_else(|| find_admitted(&derive_source_path(&stem)?))
        })
    }

    /// Finds a file that is not admitted, but for which `exists` holds. The result of `exists` for
    /// a path must not change between calls.
    pub fn resolve_omitted(
        &self,
        importer: &str,
        specifier: &str,
        exists: &mut dyn FnMut(&str) -> bool,
    ) -> Option<String> {
        let stems = self.list_stems(importer, specifier);
        let mut own_stems = stems.iter().filter(|stem| !stem.contains("node_modules/"));
        own_stems.find_map(|stem| {
            self.omitted_targets.get_or_compute_borrowed(stem, || find_module_file(stem, exists))
        })
    }

    /// Lists the paths that `specifier` may name, before an extension or an index file is chosen.
    fn list_stems(&self, importer: &str, specifier: &str) -> Vec<String> {
        if specifier.starts_with('.') {
            return Vec::from_iter(normalize_path(split_path(importer).0, specifier));
        }
        let aliases = iter_parent_directories(importer).filter_map(|path| self.aliases.get(path));
        aliases.flatten().flat_map(|alias| alias.map_specifier(specifier)).collect()
    }
}

fn find_module_file(stem: &str, exists: &mut dyn FnMut(&str) -> bool) -> Option<String> {
    // TypeScript imports `a.ts` as `a.js`.
    let compiled = stem
        .rsplit_once('.')
        .filter(|(_, extension)| is_node_file(stem) && extension.contains("js"));
    let sources = compiled.into_iter().flat_map(|(name, extension)| {
        [extension.replace("js", "ts"), "tsx".to_owned()]
            .map(|extension| format!("{name}.{extension}"))
    });
    let extended = [stem.to_owned(), join_path(stem, "index")].into_iter().flat_map(|name| {
        EXTENSIONS.into_iter().chain(["d.ts"]).map(move |extension| format!("{name}.{extension}"))
    });
    let exact = is_node_file(stem).then(|| stem.to_owned());
    sources.chain(exact).chain(extended).find(|path| exists(path))
}

/// Returns `a/src/b.js` for `a/dist/b.js`.
fn derive_source_path(output_path: &str) -> Option<String> {
    let mut segments: Vec<_> = output_path.split('/').collect();
    *segments.iter_mut().rfind(|name| BUILD_DIRECTORIES.contains(name))? = "src";
    segments.dedup();
    Some(segments.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::FileEntry;

    #[test]
    fn specifiers_resolve_as_in_typescript() {
        let manifests = [
            ("api/package.json", r##"{"imports": {"#keys": {"default": "./src/keys.js"}}}"##),
            ("api/tsconfig.json", "{\r\n  // comment\r\n  \"extends\": \"../base\",\r\n}"),
            (
                "base.json",
                r#"{"compilerOptions": {"baseUrl": "api", "paths": {"@/*": ["src/*"]}}}"#,
            ),
            ("cache/package.json", r#"{"name": "@shop/cache", "main": "dist/main.js"}"#),
        ];
        let data_files = manifests.map(|(path, text)| {
            Arc::new(DataFile::from_entry(FileEntry::from_bytes(path.into(), text.as_bytes())))
        });
        let paths = ["api/src/keys.ts", "api/src/a.b/index.tsx", "cache/src/main.ts", "index.js"];
        let resolver = Resolver::new(paths.into_iter(), &data_files);
        for (specifier, expected) in [
            ("./keys", Some(0)),
            ("./keys.js", Some(0)),
            ("#keys", Some(0)),
            ("src/keys", Some(0)),
            ("@/a.b", Some(1)),
            ("@shop/cache", Some(2)),
            ("@shop/cache/main", Some(2)),
            ("../..", Some(3)),
            ("../../..", None),
            ("keys", None),
        ] {
            let resolved = resolver.resolve_specifier("api/src/app.ts", specifier);
            assert_eq!(resolved.as_deref(), expected.map(|index| paths[index]), "{specifier}");
        }
    }
}
