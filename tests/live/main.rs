//! `audit`, `purge` and `restore` against real servers, which each test starts on loopback.
//!
//! `REDIS_SERVER` names another server program, such as `valkey-server`.
#![cfg(unix)]

mod audit;
mod browser;
mod cluster;
mod connections;
mod faults;
mod from_source;
mod gaps;
mod guards;
mod idle;
mod report;
mod restore;
mod scenarios;
mod support;
mod version_1;
