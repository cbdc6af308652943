//! The directory tree. Files are sorted by path, so each directory holds one range of ids.

use std::ops::Range;

use crate::source::{FileId, Sources};

pub struct DirectoryTree<'s> {
    directories: Vec<Directory<'s>>,
    /// By file.
    directory_by_file: Vec<u32>,
}

pub struct Directory<'s> {
    /// Includes the trailing slash.
    pub path: &'s str,
    /// Includes the files of its subdirectories.
    pub files: Range<FileId>,
    parent: Option<u32>,
}

impl<'s> DirectoryTree<'s> {
    pub fn new(sources: &'s Sources) -> Self {
        let root = Directory { path: "", files: FileId(0)..FileId(0), parent: None };
        let (mut directories, mut directory_by_file, mut open) = (vec![root], Vec::new(), vec![0]);
        for (id, file) in sources.iter() {
            open.retain(|&directory: &u32| {
                file.path.starts_with(directories[directory as usize].path)
            });
            for (slash, _) in file.path.match_indices('/').skip(open.len() - 1) {
                let parent = open.last().copied();
                open.push(directories.len() as u32);
                directories.push(Directory { path: &file.path[..=slash], files: id..id, parent });
            }
            open.iter().for_each(|&directory| {
                directories[directory as usize].files.end = FileId(id.0 + 1)
            });
            directory_by_file.extend(open.last());
        }
        Self { directories, directory_by_file }
    }

    pub fn get_directory(&self, file: FileId) -> &Directory<'s> {
        &self.directories[self.directory_by_file[file.0 as usize] as usize]
    }

    /// Iterates over the directory of `file` and its ancestors, innermost first.
    pub fn iter_ancestors(&self, file: FileId) -> impl Iterator<Item = &Directory<'s>> {
        std::iter::successors(Some(self.get_directory(file)), |directory| {
            Some(&self.directories[directory.parent? as usize])
        })
    }

    pub fn are_siblings(&self, first: FileId, second: FileId) -> bool {
        self.directory_by_file[first.0 as usize] == self.directory_by_file[second.0 as usize]
    }

    /// Returns a sort key that is greater the nearer `file` is to `to`.
    pub fn measure_proximity(&self, file: FileId, to: FileId) -> (usize, bool) {
        (
            self.iter_ancestors(to).filter(|directory| directory.files.contains(&file)).count(),
            self.are_siblings(file, to),
        )
    }

    /// Finds the file nearest to `to` that `is_match` accepts. `files` must be sorted.
    pub fn find_nearest(
        &self,
        files: &[FileId],
        is_match: impl Fn(&FileId) -> bool,
        to: FileId,
    ) -> Option<FileId> {
        self.iter_ancestors(to).find_map(|directory| {
            let rest = &files[files.partition_point(|&file| file < directory.files.start)..];
            let inside = rest.iter().copied().take_while(|&file| file < directory.files.end);
            inside.filter(&is_match).min_by_key(|&file| !self.are_siblings(file, to))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::SourceFile;

    #[test]
    fn the_nearest_file_shares_most_directories() {
        let paths = ["a-b/x", "a/b/c/x", "a/b/x", "a/b/y", "a/d/y", "a0/x", "y"];
        let files = paths.map(|path| SourceFile::new(path.into(), String::new()));
        let sources = Sources::new(files.into(), Vec::new());
        let (directories, id) =
            (DirectoryTree::new(&sources), |path| sources.find_file(path).unwrap());
        let named_x = ["a-b/x", "a/b/c/x", "a/b/x", "a0/x"].map(id);
        for (from, nearest) in [("a/b/y", "a/b/x"), ("a/d/y", "a/b/c/x"), ("y", "a-b/x")] {
            assert_eq!(directories.find_nearest(&named_x, |_| true, id(from)), Some(id(nearest)));
        }
        assert!(directories.are_siblings(id("a/b/x"), id("a/b/y")));
        assert!(!directories.are_siblings(id("a/b/x"), id("a/b/c/x")));
        assert!(
            directories.measure_proximity(id("a/d/y"), id("a/b/x"))
                > directories.measure_proximity(id("a0/x"), id("a/b/x"))
        );
    }
}
