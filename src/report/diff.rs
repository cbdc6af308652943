//! `check --diff`: the edits to one file, as a unified diff that `git apply` and `patch -p1` read.
//!
//! Like all output it masks secrets and escapes control characters, apart from tabs and line ends.

use std::borrow::Cow;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use encoding_rs::{Encoding, UTF_8};
use similar::{ChangeTag, TextDiff};

use super::escape::{escape_unprintable, is_unprintable, replace_characters};
use crate::fix::EditedFile;
use crate::libraries::secrets::mask_secrets;

pub struct FileDiff {
    pub text: String,
    /// Each line of `text` has the bytes of the file, so that it applies as a patch.
    pub is_exact: bool,
}

pub fn render_diff(path: &str, file: &EditedFile, has_color: bool) -> FileDiff {
    let encoding = Encoding::for_bom(&file.original).map_or(UTF_8, |(encoding, _)| encoding);
    let versions = [&file.original, &file.content];
    let texts = versions.map(|bytes| encoding.decode_without_bom_handling(bytes).0);
    let masked_texts = texts.each_ref().map(|text| mask_secrets(path, text));
    let [old_lines, new_lines] =
        texts.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let shown_lines =
        masked_texts.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let is_utf8 = str::from_utf8(&file.original).is_ok();

    let name = escape_unprintable(path);
    // A tab ends a file name that contains spaces.
    let terminator = if name.contains(' ') { "\t\n" } else { "\n" };
    let mut text = format!("--- a/{name}{terminator}+++ b/{name}{terminator}");
    let mut is_exact = encoding == UTF_8;
    let diff = TextDiff::configure().diff_slices(&old_lines, &new_lines);
    for hunk in diff.unified_diff().iter_hunks() {
        writeln!(text, "{}", hunk.header()).expect("writing to a string cannot fail");
        for change in hunk.iter_changes() {
            let line = match change.old_index() {
                Some(index) => shown_lines[0][index],
                None => shown_lines[1][change.new_index().expect("a change has a line")],
            };
            let (line, ending) = line.split_at(line.trim_end_matches(['\r', '\n']).len());
            let line = escape_line(line);
            is_exact &= change.value().strip_suffix(ending) == Some(&line)
                && (is_utf8 || !line.contains(char::REPLACEMENT_CHARACTER));
            let style = match change.tag() {
                ChangeTag::Delete if has_color => AnsiColor::Red.on_default(),
                ChangeTag::Insert if has_color => AnsiColor::Green.on_default(),
                _ => Style::new(),
            };
            text += &format!("{style}{}{line}{style:#}{ending}", change.tag());
            if !ending.ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    FileDiff { text, is_exact }
}

fn escape_line(line: &str) -> Cow<'_, str> {
    let is_raw = |character| character != '\t' && is_unprintable(character);
    replace_characters(line, is_raw, |character| character.escape_default().to_string())
}
