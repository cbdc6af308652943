//! Works out the Redis keys that source code sends, lints them, and retires them from a server.
//!
//! Data flows one way through the modules; `ARCHITECTURE.md` is the map. Only those that the binary
//! or a test in `tests/` uses are public, so that the compiler reports unused code in the others.

pub mod analysis;
mod cache;
pub mod cli;
mod config;
mod discovery;
pub mod facts;
mod fix;
mod flow;
mod frontend;
mod gate;
mod interpreter;
pub mod inventory;
mod ir;
pub mod libraries;
mod limits;
pub mod live;
mod report;
pub mod rules;
pub mod semantic;
mod server;
mod session;
pub mod source;
mod syntax;
pub mod template;

/// For property tests that try the same cases in every run.
#[cfg(test)]
fn create_proptest_config(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases, ..Config::default() }
}
