//! A map from directories to values, in which a path takes the value of its nearest directory.
//!
//! Configurations, their exclusion patterns and their rule policies are looked up this way. Keys are
//! relative to the project root, whose key is the empty string and is always present.

use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct DirectoryMap<T>(BTreeMap<String, T>);

/// The entry of a [`DirectoryMap`] that applies to a path.
pub struct NearestEntry<'a, T> {
    pub directory: &'a str,
    pub value: &'a T,
}

impl<T> DirectoryMap<T> {
    pub fn new(root_value: T) -> Self {
        Self(BTreeMap::from([(String::new(), root_value)]))
    }

    pub fn insert(&mut self, directory: String, value: T) {
        self.0.insert(directory, value);
    }

    pub fn get(&self, directory: &str) -> Option<&T> {
        self.0.get(directory)
    }

    /// The entry of the nearest directory above `path`, which excludes `path` itself.
    pub fn find_nearest(&self, path: &str) -> NearestEntry<'_, T> {
        let (directory, value) = iter_parent_directories(path)
            .find_map(|directory| self.0.get_key_value(directory))
            .expect("the root has an entry");
        NearestEntry { directory, value }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.0.iter().map(|(directory, value)| (directory.as_str(), value))
    }

    pub fn try_map<U, E>(
        &self,
        mut convert: impl FnMut(&T) -> Result<U, E>,
    ) -> Result<DirectoryMap<U>, E> {
        let entries = self.iter().map(|(directory, value)| Ok((directory.into(), convert(value)?)));
        entries.collect::<Result<_, E>>().map(DirectoryMap)
    }
}

/// The directories above `path`, from its parent to the root.
pub fn iter_parent_directories(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..end]).chain([""])
}

/// The parent directory and the last component of `path`.
pub fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

pub fn join_path(directory: &str, path: &str) -> String {
    if directory.is_empty() { path.to_owned() } else { format!("{directory}/{path}") }
}

/// `path` relative to `directory`, or `None` if it is not below `directory`.
pub fn strip_directory<'p>(path: &'p str, directory: &str) -> Option<&'p str> {
    if directory.is_empty() { Some(path) } else { path.strip_prefix(directory)?.strip_prefix('/') }
}
