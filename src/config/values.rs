//! Value types that are validated during deserialization, so that an error has a position.

use std::ops::Deref;

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Deserializer};

/// With a plain `Vec`, a bad item is reported at the start of its list.
pub struct List<T>(Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        // `toml` gives an error the position of the innermost value that it is still reading.
        #[derive(Deserialize)]
        struct Item<T>(T);
        Ok(Self(Vec::deserialize(input)?.into_iter().map(|Item(item)| item).collect()))
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(Vec::from_iter(items))
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct NotEmpty(pub String);

impl TryFrom<String> for NotEmpty {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_empty() { Err("this text must not be empty") } else { Ok(Self(text)) }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "NotEmpty")]
pub struct Prefix(pub String);

impl TryFrom<NotEmpty> for Prefix {
    type Error = &'static str;

    fn try_from(NotEmpty(text): NotEmpty) -> Result<Self, Self::Error> {
        if text.contains('*') {
            return Err("a prefix is plain text, with no `*`");
        }
        if text.rsplit_once("${").is_some_and(|(_, name)| !name.contains('}')) {
            return Err("`${` starts a setting, and has no closing `}`");
        }
        Ok(Self(text))
    }
}

/// Findings show a family as `shop:cart:<userId>`, which is equivalent to `shop:cart:*`.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "NotEmpty")]
pub struct FamilyGlob(pub String);

impl TryFrom<NotEmpty> for FamilyGlob {
    type Error = String;

    fn try_from(NotEmpty(text): NotEmpty) -> Result<Self, String> {
        // A line added at the end of the file belongs to the last table. Only these settings
        // have a value that is also valid as a reason.
        if matches!(text.as_str(), "extend" | "key-prefix" | "fail-on") {
            return Err(format!("`{text}` is a setting; move it above `[persistent]`"));
        }
        let replace_placeholder = |segment: &str| match segment
            .strip_suffix('>')
            .and_then(|rest| rest.rsplit_once('<'))
        {
            Some((before, name)) if !name.is_empty() => format!("{before}*"),
            _ => segment.to_owned(),
        };
        Ok(Self(text.split_inclusive('>').map(replace_placeholder).collect()))
    }
}

/// A line as in `.gitignore`, relative to the configuration's directory.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(String);

impl TryFrom<String> for PathPattern {
    type Error = ignore::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let pattern = Self(text.strip_prefix("./").map(|rest| format!("/{rest}")).unwrap_or(text));
        build_gitignore([&pattern])?;
        Ok(pattern)
    }
}

impl PathPattern {
    /// The pattern that matches the same files relative to `subdirectory`, if it matches any there.
    pub fn rebase_to(&self, subdirectory: &str) -> Option<Self> {
        let (negation, pattern) = self.0.split_at(usize::from(self.0.starts_with('!')));
        if !pattern.trim_end_matches('/').contains('/') {
            return Some(Self(self.0.clone()));
        }
        let mut rest = pattern.trim_start_matches('/');
        for name in subdirectory.split('/') {
            let (segment, tail) = rest.split_once('/').unwrap_or((rest, ""));
            if segment == "**" || segment.is_empty() {
                break;
            }
            if !Glob::new(segment).ok()?.compile_matcher().is_match(name) {
                return None;
            }
            rest = tail;
        }
        Some(Self(format!("{negation}/{}", if rest.is_empty() { "**" } else { rest })))
    }
}

pub fn build_gitignore<'a>(
    patterns: impl IntoIterator<Item = &'a PathPattern>,
) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(".");
    builder.allow_unclosed_class(false);
    for pattern in patterns {
        builder.add_line(None, &pattern.0)?;
    }
    builder.build()
}

/// Matches the files that the patterns cover.
pub fn build_glob_set(patterns: &[PathPattern]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let text = pattern.0.trim_end_matches('/');
        let prefix = if text.contains('/') { "" } else { "**/" };
        for suffix in ["", "/**"] {
            let glob = format!("{prefix}{}{suffix}", text.trim_start_matches('/'));
            set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
        }
    }
    set.build()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn a_rebased_pattern_matches_the_same_files(
            pattern in r"/?([ab]|\*)(/([ab]|\*)){0,3}/?|(a/)?\*\*/[ab]",
            subdirectory in "[ab](/[ab])?",
            path in "[ab](/[ab]){0,2}",
        ) {
            let is_match = |pattern: Option<&PathPattern>, path: &str| {
                let matcher = build_gitignore(pattern).unwrap();
                let mut directories = path.match_indices('/').map(|(end, _)| &path[..end]);
                matcher.matched(path, false).is_ignore()
                    || directories.any(|directory| matcher.matched(directory, true).is_ignore())
            };
            let pattern = PathPattern(pattern);
            // A pattern that is not anchored can match the subdirectory's own name.
            prop_assume!(pattern.0.trim_end_matches('/').contains('/') && !pattern.0.contains("**")
                || !is_match(Some(&pattern), &format!("{subdirectory}/c")));
            prop_assert_eq!(
                is_match(pattern.rebase_to(&subdirectory).as_ref(), &path),
                is_match(Some(&pattern), &format!("{subdirectory}/{path}"))
            );
        }
    }
}
