//! Compares redislint with the real clients, as `scripts/conformance.py` recorded them.

mod methods;
mod recordings;

use std::path::{Path, PathBuf};

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/conformance").join(name)
}

fn read_fixture(name: &str) -> String {
    std::fs::read_to_string(get_fixture_path(name))
        .unwrap_or_else(|error| panic!("{name}: {error}"))
}
