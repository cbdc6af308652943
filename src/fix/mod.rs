//! Applies fixes to the files of a project.
//!
//! The input is the fixes of reported findings; `check --fix` and `--diff` consume the edited files.
//! A [`Fixer`] edits in memory, so that the project can be checked again before anything is written.
//! Every byte outside an edit is preserved, and a result that does not parse is discarded.

mod edits;
mod encoding;

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};

pub use edits::{is_valid, select_edits};

use crate::facts::Fix;
use crate::source::{self, Change, FileEntry, Root, SourceFile, Sources};

#[derive(Default)]
pub struct Fixer {
    /// By project path.
    pub edited_files: BTreeMap<String, EditedFile>,
    /// For each project path at which a fix was not applied, the reason.
    pub failures: BTreeMap<String, String>,
}

pub struct EditedFile {
    /// The bytes that were analyzed.
    pub original: Vec<u8>,
    pub content: Vec<u8>,
    /// The number of findings that the edits resolve.
    pub fix_count: usize,
}

impl Fixer {
    /// Applies those of `fixes`, one for each finding, that do not overlap an earlier one. Returns
    /// the change that turns `sources` into the result.
    pub fn apply_fixes(&mut self, root: &Root, sources: &Sources, fixes: &[&Fix]) -> Change {
        let mut fixes_by_file = BTreeMap::<_, Vec<_>>::new();
        for &fix in fixes {
            fixes_by_file.entry(fix.edits[0].span.file).or_default().push(fix);
        }
        let mut change = Change::new();
        for (file, fixes) in fixes_by_file {
            let path = &sources[file].path;
            match self.edit_file(root, &sources[file], &fixes) {
                Ok(entry) => _ = change.insert(path.clone(), Some(entry)),
                Err(error) => _ = self.failures.insert(path.clone(), format!("{error:#}")),
            }
        }
        change
    }

    /// Replaces each edited file atomically. A file that cannot be written is moved to the failures,
    /// and the returned change restores its original text.
    pub fn write_files(&mut self, root: &Root) -> Change {
        let mut restoration = Change::new();
        self.edited_files.retain(|path, file| {
            let Err(error) = write_file(root, path, file) else { return true };
            self.failures.insert(path.clone(), format!("{error:#}"));
            let entry = FileEntry::from_bytes(path.clone(), &file.original);
            restoration.insert(path.clone(), Some(entry));
            false
        });
        restoration
    }

    pub fn count_fixes(&self) -> usize {
        self.edited_files.values().map(|file| file.fix_count).sum()
    }

    fn edit_file(&mut self, root: &Root, source: &SourceFile, fixes: &[&Fix]) -> Result<FileEntry> {
        let path = &source.path;
        let bytes = match self.edited_files.get(path) {
            Some(file) => file.content.clone(),
            None => read_editable_file(root, path)?,
        };
        let is_unchanged =
            FileEntry::from_bytes(path.clone(), &bytes).get_text() == Some(&source.text);
        ensure!(is_unchanged, CHANGED_FILE_MESSAGE);
        let selection = edits::select_edits(source, fixes);
        ensure!(selection.fix_count > 0, "the result of a fix would have a syntax error");
        let content = encoding::apply_edits(&bytes, &selection.edits);
        let entry = FileEntry::from_bytes(path.clone(), &content);
        let expected_text = edits::apply_edits(&source.text, &selection.edits);
        let is_lossless = entry.get_text() == Some(&expected_text)
            && selection
                .edits
                .iter()
                .all(|edit| !edit.content.contains(char::REPLACEMENT_CHARACTER));
        ensure!(is_lossless, "a fix cannot be written in the file's encoding");
        let create_file = || EditedFile { original: bytes, content: Vec::new(), fix_count: 0 };
        let file = self.edited_files.entry(path.clone()).or_insert_with(create_file);
        file.content = content;
        file.fix_count += selection.fix_count;
        Ok(entry)
    }
}

const CHANGED_FILE_MESSAGE: &str = "the file changed after it was read";

fn read_editable_file(root: &Root, path: &str) -> Result<Vec<u8>> {
    let location = root.directory.join(path);
    ensure!(
        location.canonicalize()? == location,
        "it is a symbolic link to a file that other projects may use"
    );
    ensure!(!location.metadata()?.permissions().readonly(), "the file is read-only");
    Ok(fs::read(location)?)
}

fn write_file(root: &Root, path: &str, file: &EditedFile) -> Result<()> {
    ensure!(read_editable_file(root, path)? == file.original, CHANGED_FILE_MESSAGE);
    Ok(source::replace_file(&root.directory.join(path), &file.content)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::facts::{Applicability, Edit};
    use crate::source::{FileId, Span};

    const TEXT: &str = "first = 1\nsecond = 2\n";

    fn create_fix(start: u32, end: u32, content: &str) -> Fix {
        let edit = Edit { span: Span { file: FileId(0), start, end }, content: content.to_owned() };
        Fix { title: String::new(), applicability: Applicability::Safe, edits: vec![edit] }
    }

    fn create_project() -> (tempfile::TempDir, Root, Sources) {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("a.py"), TEXT).unwrap();
        let (root, _) =
            source::find_roots(&[directory.path().into()], |_| false).unwrap().remove(0);
        let sources = Sources::new(vec![SourceFile::new("a.py".into(), TEXT.into())], Vec::new());
        (directory, root, sources)
    }

    #[test]
    fn fixes_that_overlap_or_do_not_parse_are_dropped() {
        let (directory, root, sources) = create_project();
        let fixes = [create_fix(0, 5, "one"), create_fix(4, 9, "x = 3"), create_fix(19, 20, "(")];
        let mut fixer = Fixer::default();
        fixer.apply_fixes(&root, &sources, &fixes.each_ref());
        assert!(fixer.write_files(&root).is_empty());
        assert_eq!(fixer.count_fixes(), 1);
        let text = fs::read_to_string(directory.path().join("a.py")).unwrap();
        assert_eq!(text, "one = 1\nsecond = 2\n");

        let (_directory, root, sources) = create_project();
        let mut fixer = Fixer::default();
        assert!(fixer.apply_fixes(&root, &sources, &[&fixes[2]]).is_empty());
        assert_eq!(fixer.failures["a.py"], "the result of a fix would have a syntax error");
    }

    #[test]
    fn file_that_changed_after_it_was_read_is_not_written() {
        for changes_before_editing in [true, false] {
            let (directory, root, sources) = create_project();
            let (location, newer_text) = (directory.path().join("a.py"), "first = 3\nsecond = 4\n");
            let mut fixer = Fixer::default();
            if changes_before_editing {
                fs::write(&location, newer_text).unwrap();
            }
            fixer.apply_fixes(&root, &sources, &[&create_fix(0, 5, "one")]);
            fs::write(&location, newer_text).unwrap();
            assert_eq!(fixer.write_files(&root).len(), usize::from(!changes_before_editing));
            assert_eq!(fixer.failures["a.py"], CHANGED_FILE_MESSAGE);
            assert_eq!(fixer.count_fixes(), 0);
            assert_eq!(fs::read_to_string(location).unwrap(), newer_text);
        }
    }
}
