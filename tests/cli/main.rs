//! `check` and `inventory` as users run them: the real binary, on files in a temporary directory.

mod callers;
mod config;
mod coverage;
mod demo;
mod diagnostics;
mod explain;
mod files;
mod fix_options;
mod fixes;
mod formats;
mod hook;
mod libraries;
mod library_sources;
mod nested_config;
mod only_new;
mod secrets;
mod server;
mod settings_files;
mod shared_policy;
mod stress;
mod support;
mod suppressions;
mod ttl_limits;
