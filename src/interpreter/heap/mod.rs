//! The fields of project objects: what constructors, assignments and setter calls store in them.

mod effects;
pub mod fields;
pub mod map_fills;
pub mod mutation_history;
pub mod stores;
