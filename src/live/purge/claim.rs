//! The claim guard: the keys that the operator declares to be the service's own.
//!
//! The input is `--owns` and `--owns-file`. If there is a file, it alone claims the keys of
//! families, so that no option can undo a review.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::inventory::{FamilyEntry, Inventory, format_glob_line};
use crate::live::pattern::{KeySet, Matching, find_common_prefix, has_fixed_prefix, parse_glob};
use crate::live::service::read_text;
use crate::report::escape::is_unprintable;
use crate::template::{Template, UnknownReason};

pub struct Claim {
    pub prefixes: Vec<String>,
    pub(super) file: Option<ClaimFile>,
}

pub(super) struct ClaimFile {
    /// For each family, whether a line equals its glob. Such a line does not claim a narrower
    /// family whose line was removed.
    pub is_listed: Vec<bool>,
    /// The lines that equal no family's glob.
    pub edited_lines: Vec<Template>,
    pub edited_keys: KeySet,
    /// The keys for which an edited line gives the prefix and every separator.
    pub explicit_keys: KeySet,
    /// The keys that the globs of the families that are not listed match.
    pub unlisted_keys: KeySet,
}

impl Claim {
    pub fn new(prefixes: Vec<String>, path: Option<&Path>, inventory: &Inventory) -> Result<Self> {
        ensure!(
            prefixes.iter().all(|prefix| !prefix.trim().is_empty()),
            "`--owns` cannot be empty"
        );
        let load_file = |path: &Path| {
            read_text(path)
                .and_then(|text| ClaimFile::parse_lines(&text, inventory))
                .with_context(|| format!("cannot load `{}`", path.display()))
        };
        Ok(Self { prefixes, file: path.map(load_file).transpose()? })
    }

    pub(super) fn has_prefix_of(&self, text: &[u8]) -> bool {
        self.prefixes.iter().any(|prefix| text.starts_with(prefix.as_bytes()))
    }
}

impl ClaimFile {
    fn parse_lines(text: &str, inventory: &Inventory) -> Result<Self> {
        let format_line = |template: &Template| format_glob_line(&template.to_glob());
        let known_lines: HashSet<_> =
            inventory.iter_layouts().map(|layout| format_line(&layout.parts)).collect();
        let (mut listed_lines, mut edited_lines) = (HashSet::new(), Vec::new());
        for (line_number, line) in (1..).zip(text.lines()) {
            if let Some(line) =
                [line, line.trim()].into_iter().find(|line| known_lines.contains(*line))
            {
                listed_lines.insert(line);
            } else if !line.trim().is_empty() && !line.trim().starts_with('#') {
                let template =
                    parse_glob(line.trim()).with_context(|| format!("line {line_number}"))?;
                ensure!(
                    template.has_fixed_text(),
                    "line {line_number}, {line:?}, would claim nearly every key"
                );
                edited_lines.push(template);
            }
        }
        ensure!(
            !listed_lines.is_empty() || !edited_lines.is_empty(),
            "the file contains no key patterns; expected at least one glob, one per line"
        );
        let is_listed =
            |family: &FamilyEntry| listed_lines.contains(&*format_line(&family.layout.parts));
        let unlisted_globs = (inventory.keys.iter())
            .filter(|family| !is_listed(family))
            .map(|family| family.layout.glob.as_str());
        let explicit_lines = edited_lines.iter().filter(|line| has_fixed_prefix(line));
        Ok(Self {
            is_listed: inventory.keys.iter().map(is_listed).collect(),
            edited_keys: KeySet::from_templates(&edited_lines, Matching::Wide)?,
            explicit_keys: KeySet::from_templates(explicit_lines, Matching::Strict)?,
            unlisted_keys: KeySet::from_templates_and_globs([], unlisted_globs)?,
            edited_lines,
        })
    }
}

/// Whether every placeholder stands for data, and none for text that names a key or a service.
pub(super) fn is_pattern_complete(template: &Template) -> bool {
    has_fixed_prefix(template)
        && template.iter_placeholders().all(|placeholder| {
            use UnknownReason::{External, Parameter, RunTime};
            matches!(placeholder.reason, RunTime | Parameter | External)
        })
}

/// For each first segment, the longest prefix that covers its written, complete families.
pub fn suggest_prefixes(inventory: &Inventory) -> Vec<String> {
    let mut prefixes_by_segment = BTreeMap::<&str, &str>::new();
    for family in &inventory.keys {
        let prefix = family.layout.parts.get_prefix();
        if !family.is_written()
            || !is_pattern_complete(&family.layout.parts)
            || prefix.contains(is_unprintable)
        {
            continue;
        }
        let start = prefix.find(char::is_alphabetic).unwrap_or(0);
        let end = prefix[start..].find(':').map_or(prefix.len(), |index| start + index + 1);
        let shared_prefix = prefixes_by_segment.entry(&prefix[..end]).or_insert(prefix);
        if *shared_prefix != prefix {
            let common = find_common_prefix(shared_prefix, prefix);
            *shared_prefix = &common[..common.rfind(':').map_or(end, |index| index + 1)];
        }
    }
    let mut prefixes: Vec<String> = prefixes_by_segment.into_values().map(String::from).collect();
    prefixes.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
    prefixes
}
