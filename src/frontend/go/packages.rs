//! Import paths: the one that a file's package has, and the name that an import binds.
//!
//! The inputs are the file's path and the nearest `go.mod`, neither of which is parsed.

use crate::source::{
    FileId, Sources, get_leading_identifier, iter_parent_directories, join_path, split_path,
    strip_directory,
};

pub const GO_MODULE_FILE: &str = "go.mod";

/// Returns the import path of the package of `file`. Outside a module it is `/` and the directory.
pub fn find_import_path(file: FileId, sources: &Sources) -> String {
    let path = &sources[file].path;
    let find_in_module = |root: &str| {
        let descriptor = sources.find_file(&join_path(root, GO_MODULE_FILE))?;
        let module = find_module_path(&sources[descriptor].text)?;
        Some(match split_path(strip_directory(path, root)?).0 {
            "" => module.to_owned(),
            directory => format!("{module}/{directory}"),
        })
    };
    iter_parent_directories(path)
        .find_map(find_in_module)
        .unwrap_or_else(|| format!("/{}", split_path(path).0))
}

/// Returns the path that the `module` directive of a `go.mod` file declares.
fn find_module_path(text: &str) -> Option<&str> {
    let mut words = (text.lines().filter_map(|line| line.split("//").next()))
        .flat_map(|line| line.split([' ', '\t', '"', '(', ')']))
        .filter(|word| !word.is_empty());
    words.find(|&word| word == "module").and_then(|_| words.next())
}

/// Returns the name that a package with this import path has by convention.
pub fn infer_package_name(path: &str) -> &str {
    let is_major_version = |segment: &str| {
        segment.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let (parent, last) = split_path(path);
    let segment =
        if is_major_version(last) && !parent.is_empty() { split_path(parent).1 } else { last };
    get_leading_identifier(segment.strip_prefix("go-").unwrap_or(segment))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_name_omits_versions_and_affixes() {
        for (path, name) in [
            ("fmt", "fmt"),
            ("math/rand/v2", "rand"),
            ("example.com/acme/go-cache/v9", "cache"),
            ("example.com/acme/cache-go", "cache"),
            ("gopkg.in/yaml.v3", "yaml"),
        ] {
            assert_eq!(infer_package_name(path), name);
        }
    }
}
