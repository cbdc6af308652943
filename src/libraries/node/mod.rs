//! Models of what is particular to the Node.js clients and frameworks.

pub mod api_version;
pub mod key_prefix;
pub mod nest;
mod packages;
pub mod scripts;

pub use packages::create_client_test;

use crate::ir::{Expr, ExprId, Platform};
use crate::semantic::{Files, Unit};

/// Lowers the TypeScript and JavaScript files that contain `identifier`.
fn load_node_units<'s>(files: &'s Files, identifier: &str) -> Vec<&'s Unit> {
    let mut selected = files.find_files_containing(identifier).to_vec();
    selected.retain(|&file| {
        files.get_language(file).is_some_and(|language| language.get_platform() == Platform::Node)
    });
    files.load_units(&selected)
}

/// Returns the value of the entry `name`, if `object` is an object literal that has one.
fn find_entry(unit: &Unit, object: ExprId, name: &str) -> Option<ExprId> {
    iter_entries(unit, object).find(|&(key, _)| key == name).map(|(_, value)| value)
}

/// Iterates over the entries with literal keys, if `object` is an object literal.
fn iter_entries(unit: &Unit, object: ExprId) -> impl Iterator<Item = (&str, ExprId)> {
    let entries = if let Expr::Map(entries) = &unit[object].expr { &entries[..] } else { &[] };
    entries.iter().filter_map(|&(key, value)| match &unit[key?].expr {
        Expr::Text(name) => Some((&**name, value)),
        _ => None,
    })
}

fn iter_expressions(unit: &Unit) -> impl Iterator<Item = ExprId> {
    unit.iter_all_expressions().map(|(id, _)| id)
}
