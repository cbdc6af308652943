//! Finds the families of one inventory that a key belongs to.

use std::sync::OnceLock;

use anyhow::Result;

use super::{KeySet, Matching};
use crate::inventory::{Inventory, Layout};
use crate::template::{Part, PlaceholderFormat, Template};

pub struct FamilyIndex<'a> {
    /// Sorted by family. A family's own layout precedes those of its companions.
    pub members: Vec<Member<'a>>,
    key_set: KeySet,
    /// For each member, the members that match all its keys.
    supersets: Vec<Vec<usize>>,
}

/// The layout of a family, or of one of its companions.
pub struct Member<'a> {
    /// An index into the inventory's `keys`.
    pub family: usize,
    pub layout: &'a Layout,
    pub is_companion: bool,
    /// Compiled on first use, since most families have no keys on a given server.
    strict_key_set: OnceLock<Option<KeySet>>,
}

impl Member<'_> {
    pub fn matches_strictly(&self, text: &[u8]) -> bool {
        let compile_set = || KeySet::from_templates([&self.layout.parts], Matching::Strict).ok();
        self.strict_key_set
            .get_or_init(compile_set)
            .as_ref()
            .is_some_and(|set| set.contains_key(text))
    }
}

impl<'a> FamilyIndex<'a> {
    pub fn new(inventory: &'a Inventory) -> Result<Self> {
        let mut members = Vec::new();
        for (family, entry) in inventory.keys.iter().enumerate() {
            members.extend(entry.iter_layouts().enumerate().map(|(index, layout)| Member {
                family,
                layout,
                is_companion: index > 0,
                strict_key_set: OnceLock::new(),
            }));
        }
        let templates = members.iter().map(|member| &member.layout.parts);
        let key_set = KeySet::from_templates(templates.clone(), Matching::Wide)?;
        // A regex is fastest on the first thread that uses it, which should be a scanning thread.
        let cloned_set = key_set.clone();
        let supersets =
            templates.map(|template| cloned_set.list_matches(&build_probe_key(template))).collect();
        Ok(Self { members, key_set, supersets })
    }

    /// The members that match `text` widely, without those that are a superset of another match:
    /// `user:1:name` belongs to `user:<id>:name`, although `user:<id>` matches it too.
    pub fn find_narrowest(&self, text: &[u8]) -> Vec<&Member<'a>> {
        if !self.key_set.contains_key(text) {
            return Vec::new();
        }
        let matches = self.key_set.list_matches(text);
        let includes = |wide: usize, narrow: usize| self.supersets[narrow].contains(&wide);
        let is_narrowest = |&&index: &&usize| {
            !matches.iter().any(|&other| includes(index, other) && !includes(other, index))
        };
        let get_member = |&index: &usize| &self.members[index];
        let narrowest: Vec<_> = matches.iter().filter(is_narrowest).map(get_member).collect();
        if narrowest.is_empty() { matches.iter().map(get_member).collect() } else { narrowest }
    }
}

/// A key of `template` whose placeholders hold text that no literal or narrower format matches.
fn build_probe_key(template: &Template) -> Vec<u8> {
    let parts = template.get_parts().iter().map(|part| match part {
        Part::Text { text } => text.as_bytes(),
        Part::Placeholder(placeholder) => match placeholder.format {
            PlaceholderFormat::Digits => &b"-70918273645"[..],
            PlaceholderFormat::Uuid => b"f1e2d3c4-b5a6-4978-8a9b-0c1d2e3f4a5b",
            _ => b"\xFF",
        },
    });
    parts.flatten().copied().collect()
}
