//! The client side of the protocol: a server, a cluster's primaries, or the primary that a
//! Sentinel names.
//!
//! A command's error reply is a value, so that one key's failure does not fail a pipeline. An `Err`
//! means that the connection failed, and the server may have run any part of the pipeline.

mod connection;
mod databases;
mod info;
mod node;
mod probe;
mod reply;
mod scan;
mod target;
mod tls;
mod topology;

pub use databases::OtherDatabase;
pub use info::Info;
pub use node::{Batch, Node};
pub use probe::{KeyMetadata, KeyType, ProbeOptions, queue_idle_query, read_idle_time};
pub use reply::*;
pub use target::{ConnectionOptions, Target};
pub use topology::{Topology, compute_slot};
