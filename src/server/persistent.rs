//! Computes the edit that adds a family to the `[persistent]` table of a configuration.
//!
//! The input is the text of `redislint.toml` or `pyproject.toml`. The edit keeps every other entry
//! and comment, and uses the file's line terminator.

use std::ops::Range;

use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::discovery::PYPROJECT_FILE;
use crate::source::{SourceFile, split_path};

/// Returns a range of `config` and its replacement, or `None` if `config` is not valid.
pub fn insert_persistent_entry(
    config: &SourceFile,
    glob: &str,
    reason: &str,
) -> Option<(Range<u32>, String)> {
    let mut document: DocumentMut = config.text.parse().ok()?;
    let is_pyproject = split_path(&config.path).1 == PYPROJECT_FILE;
    let parent_names: &[&str] = if is_pyproject { &["tool", "redislint"] } else { &[] };
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for name in parent_names {
        table = table.get_mut(name)?.as_table_like_mut()?;
    }
    if !table.contains_key("persistent") {
        table.insert("persistent", Item::Table(Table::new()));
    }
    table.get_mut("persistent")?.as_table_like_mut()?.insert(glob, toml_edit::value(reason));
    let new_text = document.to_string().replace("\r\n", "\n");
    Some(compute_replacement(&config.text, &new_text.replace('\n', config.get_line_terminator())))
}

/// Returns the lines of `old` that differ from `new`, and their replacement.
fn compute_replacement(old: &str, new: &str) -> (Range<u32>, String) {
    fn count_equal_bytes<'t>(pairs: impl Iterator<Item = (&'t str, &'t str)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum()
    }
    let start = count_equal_bytes(old.split_inclusive('\n').zip(new.split_inclusive('\n')));
    let [old_lines, new_lines] = [old, new].map(|text| text[start..].split_inclusive('\n').rev());
    let suffix_length = count_equal_bytes(old_lines.zip(new_lines));
    let range = start as u32..(old.len() - suffix_length) as u32;
    (range, new[start..new.len() - suffix_length].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn declare_family(path: &str, text: &str) -> Option<String> {
        let config = SourceFile::new(path.into(), text.into());
        let (range, content) = insert_persistent_entry(&config, "a:*", "why")?;
        Some([&text[..range.start as usize], &content, &text[range.end as usize..]].concat())
    }

    #[test]
    fn the_entry_joins_the_table_in_each_of_its_forms() {
        for (text, expected) in [
            ("", "[persistent]\n\"a:*\" = \"why\"\n"),
            ("cluster = true # é", "cluster = true # é\n\n[persistent]\n\"a:*\" = \"why\"\n"),
            (
                "[persistent]\r\n'b' = 'x'\r\n\r\n# levels\r\n[levels]\r\n",
                "[persistent]\r\n'b' = 'x'\r\n\"a:*\" = \"why\"\r\n\r\n# levels\r\n[levels]\r\n",
            ),
            ("persistent.b = 'x'\n", "persistent.b = 'x'\npersistent.\"a:*\" = \"why\"\n"),
            ("persistent = {b = 'x'}\n", "persistent = {b = 'x', \"a:*\" = \"why\" }\n"),
        ] {
            assert_eq!(declare_family("redislint.toml", text).as_deref(), Some(expected));
        }
        assert_eq!(declare_family("redislint.toml", "persistent = 1"), None);
        assert_eq!(declare_family("redislint.toml", "[persistent"), None);
    }

    #[test]
    fn a_pyproject_gets_the_table_below_its_own_section() {
        let text = "[tool.redislint]\ncluster = true\n\n[tool.ruff]\nfix = true\n";
        let table = "[tool.redislint.persistent]\n\"a:*\" = \"why\"\n\n";
        let expected = text.replace("[tool.ruff]", &format!("{table}[tool.ruff]"));
        assert_eq!(declare_family("worker/pyproject.toml", text), Some(expected));

        let inline = declare_family("pyproject.toml", "[tool]\nredislint = { cluster = true }\n");
        let parsed: toml::Table = inline.unwrap().parse().unwrap();
        assert_eq!(parsed["tool"]["redislint"]["persistent"]["a:*"].as_str(), Some("why"));
    }
}
