//! Loads stored inventories for `audit` and `purge`, and rejects one that is inconsistent.
//!
//! After loading, every layout has `parts` that agree with its glob, and at least one encoding.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::pattern::parse_glob;
use crate::facts::Encoding;
use crate::inventory::{Inventory, Layout, SCHEMA};

/// An inventory, and its name in reports.
pub struct Service {
    pub name: String,
    pub inventory: Inventory,
}

impl Service {
    pub fn load_file(path: &Path) -> Result<Self> {
        let inventory = read_text(path)
            .and_then(|text| parse_inventory(&text))
            .with_context(|| format!("cannot load the inventory `{}`", path.display()))?;
        Ok(Self { name: path.file_stem().unwrap_or_default().display().to_string(), inventory })
    }

    /// Names each service by its file's stem, or by its whole path if two files share a stem.
    pub fn load_files(paths: &[impl AsRef<Path>]) -> Result<Vec<Self>> {
        let load_service = |path: &Path| {
            let mut service = Self::load_file(path)?;
            let has_same_stem =
                |other: &&_| AsRef::<Path>::as_ref(other).file_stem() == path.file_stem();
            if paths.iter().filter(has_same_stem).count() > 1 {
                service.name = path.display().to_string();
            }
            Ok(service)
        };
        paths.iter().map(|path| load_service(path.as_ref())).collect()
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "the file is not valid UTF-8");
    Ok(text.into_owned())
}

fn parse_inventory(text: &str) -> Result<Inventory> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u32,
    }
    const INVALID_FILE: &str =
        "the file is damaged, or is not the output of `redislint inventory --format json`";

    let Versioned { schema } = serde_json::from_str(text).context(INVALID_FILE)?;
    ensure!(schema == SCHEMA, "the file has schema {schema}; expected schema {SCHEMA}");
    let mut inventory: Inventory = serde_json::from_str(text).context(INVALID_FILE)?;
    for family in &mut inventory.keys {
        for layout in std::iter::once(&mut family.layout).chain(&mut family.companions) {
            normalize_layout(layout)?;
            ensure!(
                layout.parts.has_fixed_text(),
                "the family {:?} has no fixed text",
                layout.glob
            );
        }
    }
    inventory.outside.iter_mut().try_for_each(normalize_layout)?;
    Ok(inventory)
}

/// Fills in the fields that a hand-written entry omits, and checks that the fields agree.
fn normalize_layout(layout: &mut Layout) -> Result<()> {
    let glob_template = parse_glob(&layout.glob)?;
    if layout.parts.get_parts().is_empty() {
        layout.parts = glob_template;
    } else {
        ensure!(
            layout.parts.to_glob() == glob_template.to_glob()
                && layout.parts.to_string() == layout.pattern,
            "the pattern {:?} and the glob {:?} do not both agree with their `parts`, which give \
             {:?}; regenerate the inventory, or remove `parts` to match by the glob",
            layout.pattern,
            layout.glob,
            layout.parts.to_string(),
        );
    }
    if layout.encodings.is_empty() {
        layout.encodings = vec![Encoding::Utf8, Encoding::Jdk];
    }
    Ok(())
}
