//! Transfer functions: the abstract semantics of expressions and of the standard libraries.

pub mod collections;
pub mod comparisons;
pub mod enums;
pub mod expressions;
pub mod filters;
pub mod formatting;
pub mod intrinsics;
mod iteration;
pub mod logic;
pub mod loops;
pub mod maps;
pub mod mutations;
pub mod names;
pub mod numbers;
mod printing;
mod properties;
pub mod sequences;
pub mod text_edits;
pub mod text_operations;
pub mod types;
pub mod widening;
