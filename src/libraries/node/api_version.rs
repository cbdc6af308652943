//! Decides whether a project uses only the newer API of a client that has two.

use serde::Deserialize;

use crate::ir::Expr;
use crate::libraries::{LibraryState, StatedVersions};
use crate::semantic::Files;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ApiVersion {
    package: String,
    since: String,
    /// The options and methods that restore the older API.
    not_with: Vec<String>,
}

impl ApiVersion {
    /// Whether every `package.json` that names the package requires this version or a later one.
    pub fn is_in_use(&self, files: &Files) -> bool {
        let versions = (LibraryState::from_files(files).versions)
            .get_or_init(|| StatedVersions::from_sources(files.sources));
        let is_used = |name: &String| {
            let units = files.load_units(&files.find_files_containing(name));
            let mut nodes = (units.iter())
                .filter(|unit| unit.get_semantics().object_literals)
                .flat_map(|unit| unit.iter_all_expressions());
            nodes.any(|(_, node)| match &node.expr {
                Expr::Text(text) => **text == **name,
                Expr::Attr(_, member) => **member == **name,
                _ => false,
            })
        };
        versions.has_artifact(&self.package)
            && !versions.has_older(&self.package, &self.since)
            && !self.not_with.iter().any(is_used)
    }
}
