//! What other code uses: each `--keep` inventory, and the code outside the retired inventory's path.
//!
//! Every use becomes either a set of protected keys or a coverage gap, and none is ignored. A gap
//! that could match a claimed key stops the purge.

use anyhow::Result;
use serde::Serialize;

use crate::inventory::{DelegatedEntry, Inventory, Layout, OutsideCode, ScanEntry};
use crate::live::pattern::KeySet;
use crate::live::service::Service;
use crate::template::Template;

const REGENERATE: &str = "regenerate it with `redislint inventory --format json`";

/// Code whose keys are not known.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    /// `path:line`, a path, or the name of an inventory.
    pub location: String,
    pub reason: String,
    /// Every key of the code matches one of these. An empty list matches any key.
    #[serde(skip)]
    pub(super) templates: Vec<Template>,
}

pub(super) struct OtherUser {
    pub used_keys: KeySet,
    pub gaps: Vec<Gap>,
}

impl OtherUser {
    pub fn from_outside_code(retired: &Service) -> Result<Self> {
        let inventory = &retired.inventory;
        let mut other_user = Self::from_uses(&inventory.outside, &[&inventory.outside_code])?;
        if inventory.generator.is_none() && !inventory.outside.is_empty() {
            let reason = format!(
                "the inventory covers part of a project, and is too old to record what the rest calls; {REGENERATE}"
            );
            other_user.gaps.push(Gap::new(retired.name.clone(), reason));
        }
        Ok(other_user)
    }

    /// A kept inventory also protects what the rest of its project uses. If that project contains
    /// the retired service, the retired inventory describes the rest instead.
    pub fn from_kept_service(kept: &Service, retired: &Inventory) -> Result<Self> {
        let inventory = &kept.inventory;
        let is_sibling = are_siblings(inventory, retired);
        let mut own_code = OutsideCode {
            unresolved: inventory.iter_unresolved().cloned().collect(),
            scans: inventory.scans.clone(),
            delegated: inventory.delegated.clone(),
            skipped: inventory.skipped.clone(),
        };
        own_code.skipped.retain(|file| !inventory.outside_code.skipped.contains(file));
        let mut code = vec![&own_code];
        if !is_sibling {
            code.push(&inventory.outside_code);
        }
        let is_retired =
            |layout: &Layout| is_sibling && retired.iter_layouts().any(|own| own == layout);
        let outside = inventory.outside.iter().filter(|layout| !is_retired(layout));
        let mut other_user = Self::from_uses(inventory.iter_layouts().chain(outside), &code)?;

        if inventory.generator.is_none() {
            let scans = (inventory.calls.iter())
                .filter(|call| matches!(call.command.as_str(), "KEYS" | "SCAN"))
                .map(|call| (&call.path, call.line, "this scan's pattern"));
            let libraries = (inventory.delegated.iter())
                .map(|entry| (&entry.path, entry.line, "this library's configured namespace"));
            other_user.gaps.extend(scans.chain(libraries).map(|(path, line, missing)| {
                let reason =
                    format!("`{}` is too old to record {missing}; {REGENERATE}", kept.name);
                Gap::new(format!("{path}:{line}"), reason)
            }));
        }
        Ok(other_user)
    }

    fn from_uses<'a>(
        layouts: impl IntoIterator<Item = &'a Layout>,
        code: &[&'a OutsideCode],
    ) -> Result<Self> {
        let (mut globs, mut gaps) = (Vec::new(), Vec::new());
        for &OutsideCode { unresolved, scans, delegated, skipped } in code {
            for entry in unresolved {
                let mut gap =
                    Gap::new(format!("{}:{}", entry.path, entry.line), entry.format_cause());
                if entry.templates.iter().all(|template| !template.get_parts().is_empty()) {
                    gap.templates = entry.templates.clone();
                }
                gaps.push(gap);
            }
            for ScanEntry { path, line, glob } in scans {
                if glob.contains(char::is_alphanumeric) {
                    globs.push(glob.as_str());
                } else {
                    let reason = format!("the scan pattern `{glob}` has no fixed text");
                    gaps.push(Gap::new(format!("{path}:{line}"), reason));
                }
            }
            for DelegatedEntry { path, line, library, globs: library_globs } in delegated {
                globs.extend(library_globs.iter().map(String::as_str));
                if library_globs.is_empty() {
                    let reason = format!("the layout of {library}'s keys is not known");
                    gaps.push(Gap::new(format!("{path}:{line}"), reason));
                }
            }
            gaps.extend(
                skipped.iter().map(|file| Gap::new(file.path.clone(), file.reason.clone())),
            );
        }
        let templates = layouts.into_iter().map(|layout| &layout.parts);
        Ok(Self { used_keys: KeySet::from_templates_and_globs(templates, globs)?, gaps })
    }
}

impl Gap {
    fn new(location: String, reason: String) -> Self {
        Self { location, reason, templates: Vec::new() }
    }
}

/// Whether two inventories cover different paths of one project: each lists the other's families
/// as `outside`. That is no evidence if `kept` has no families, and the revisions must then agree.
fn are_siblings(kept: &Inventory, retired: &Inventory) -> bool {
    let lists_families = |inventory: &Inventory, other: &Inventory| {
        other.iter_layouts().all(|layout| inventory.outside.contains(layout))
    };
    lists_families(kept, retired)
        && lists_families(retired, kept)
        && (!kept.keys.is_empty() || kept.revision == retired.revision)
}
