//! Reads what `package.json`, `tsconfig.json` and `jsconfig.json` say about import specifiers.
//!
//! The resolver consumes the result. A file that is not valid JSON with comments maps nothing, so
//! its specifiers stay external and a wrapper behind one is listed as unresolved.

use serde_json::Value;

use crate::source::{DataFile, split_path};

/// The maximum length of a chain of `extends`, which may be a cycle.
const MAX_EXTENDS_DEPTH: usize = 16;

/// Maps the specifiers that match `pattern`, which has at most one `*`, to project paths.
pub(super) struct PathMapping {
    pattern: String,
    targets: Vec<String>,
}

impl PathMapping {
    pub fn new(pattern: &str, directory: &str, targets: &Value) -> Self {
        let mut relative_paths = Vec::new();
        collect_strings(targets, &mut relative_paths);
        let targets = relative_paths.into_iter().filter_map(|path| normalize_path(directory, path));
        Self { pattern: pattern.to_owned(), targets: targets.collect() }
    }

    pub fn map_specifier(&self, specifier: &str) -> Vec<String> {
        let matched = match self.pattern.split_once('*') {
            Some((start, end)) => {
                specifier.strip_prefix(start).and_then(|rest| rest.strip_suffix(end))
            }
            None => (self.pattern == specifier).then_some(""),
        };
        let Some(matched) = matched else { return Vec::new() };
        self.targets.iter().map(|target| target.replace('*', matched)).collect()
    }
}

/// What one `package.json` maps.
#[derive(Default)]
pub(super) struct PackageMappings {
    /// For the files of the package: `imports`, and the aliases of `module-alias`.
    pub internal: Vec<PathMapping>,
    /// For every file of the project: the package's name, and the paths below it.
    pub exported: Vec<PathMapping>,
}

pub(super) fn read_package(file: &DataFile) -> PackageMappings {
    let (directory, manifest) = (split_path(&file.path).0, parse_json(file));
    let mut internal = list_mappings(&manifest["imports"], directory);
    for (alias, target) in iter_entries(&manifest["_moduleAliases"]) {
        internal.push(PathMapping::new(alias, directory, target));
        let below = format!("{}/*", target.as_str().unwrap_or_default());
        internal.push(PathMapping::new(&format!("{alias}/*"), directory, &below.into()));
    }
    let Some(name) = manifest["name"].as_str() else {
        return PackageMappings { internal, exported: Vec::new() };
    };
    let mut exported = Vec::new();
    for (subpath, targets) in iter_entries(&manifest["exports"]) {
        // A key that is no subpath is a condition of the main entry point.
        let pattern = [name, subpath.strip_prefix('.').unwrap_or_default()].concat();
        exported.push(PathMapping::new(&pattern, directory, targets));
    }
    let exports = manifest["exports"].as_str();
    let entry_points =
        serde_json::json!([exports, manifest["module"], manifest["main"], "index", "src"]);
    exported.push(PathMapping::new(name, directory, &entry_points));
    exported.push(PathMapping::new(&format!("{name}/*"), directory, &["*", "src/*"].into()));
    PackageMappings { internal, exported }
}

/// Returns the mappings of `paths`, then that of `baseUrl`. `find_file` finds an extended file.
pub(super) fn read_compiler_options<'f>(
    file: &'f DataFile,
    find_file: &dyn Fn(&str) -> Option<&'f DataFile>,
) -> Vec<PathMapping> {
    let (mut base_directory, mut paths) = (None, None);
    let mut pending = vec![file];
    for _ in 0..MAX_EXTENDS_DEPTH {
        let Some(file) = pending.pop() else { break };
        let (directory, config) = (split_path(&file.path).0, parse_json(file));
        let options = &config["compilerOptions"];
        base_directory =
            base_directory.or_else(|| normalize_path(directory, options["baseUrl"].as_str()?));
        if paths.is_none() && options["paths"].is_object() {
            paths = Some((directory, options["paths"].clone()));
        }
        let mut extended = Vec::new();
        collect_strings(&config["extends"], &mut extended);
        pending.extend(extended.into_iter().filter_map(|path| {
            let path = normalize_path(directory, path)?;
            find_file(&path).or_else(|| find_file(&format!("{path}.json")))
        }));
    }
    let mut mappings = paths.map_or_else(Vec::new, |(directory, paths)| {
        list_mappings(&paths, base_directory.as_deref().unwrap_or(directory))
    });
    mappings.extend(base_directory.map(|directory| PathMapping::new("*", &directory, &"*".into())));
    mappings
}

/// Lists the mappings of a JSON object, the one with the longest text before its `*` first.
fn list_mappings(object: &Value, directory: &str) -> Vec<PathMapping> {
    let mut mappings: Vec<_> = iter_entries(object)
        .map(|(pattern, targets)| PathMapping::new(pattern, directory, targets))
        .collect();
    mappings
        .sort_by_key(|mapping| std::cmp::Reverse(mapping.pattern.find('*').unwrap_or(usize::MAX)));
    mappings
}

/// Joins `relative` to `directory` without `.` and `..`; `None` if the result is above the root.
pub(super) fn normalize_path(directory: &str, relative: &str) -> Option<String> {
    let mut segments = Vec::new();
    for segment in directory.split('/').chain(relative.split('/')) {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop()?,
            _ => segments.push(segment),
        }
    }
    Some(segments.join("/"))
}

fn parse_json(file: &DataFile) -> Value {
    let parsed = file.read_text().ok().and_then(|text| json5::from_str(text).ok());
    parsed.unwrap_or_else(|| {
        tracing::debug!(path = file.path, "not valid JSON");
        Value::Null
    })
}

fn iter_entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn collect_strings<'v>(value: &'v Value, strings: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(entries) => entries.values().for_each(|item| collect_strings(item, strings)),
        _ => {}
    }
}
