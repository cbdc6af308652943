//! Compares key names with templates and globs, for the guards of `purge` and for `audit`.
//!
//! There are two ways to match a template. The wide one lets a placeholder match any text, and
//! decides what is protected and counted. The strict one stops it at a separator, and decides what
//! may be deleted.

mod expression;
mod index;
mod name;
mod overlap;
mod shape;

pub use expression::{KeySet, Matching, parse_glob};
pub use index::{FamilyIndex, Member};
pub use name::KeyName;
pub use overlap::can_overlap;
pub use shape::ShapeGroups;

use crate::template::Template;

/// Separates segments in keys that have no `:`.
const SECONDARY_SEPARATORS: &[u8] = b"_./|#-";

/// Whether the text before the first placeholder has a letter. `:1:` and `{` name no service.
pub fn has_fixed_prefix(template: &Template) -> bool {
    template.get_prefix().contains(char::is_alphabetic)
}

pub fn find_common_prefix<'a>(left: &'a str, right: &str) -> &'a str {
    let equal_pairs = left.chars().zip(right.chars()).take_while(|pair| pair.0 == pair.1);
    &left[..equal_pairs.map(|pair| pair.0.len_utf8()).sum()]
}

#[cfg(test)]
mod tests;
