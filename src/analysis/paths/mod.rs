//! Path facts about calls: under which condition a call runs, whether two expressions have one
//! value, and whether a Redis command is really sent.
//!
//! The input is a call stack in the IR; the consumers are the TTL and resource analyses. A call
//! stack lists the innermost call first, and each later call activates the function of the one
//! before it. Nothing here searches for callers.

mod aliases;
mod bdd;
mod conditions;
mod delivery;
mod routes;
mod stack;
mod value_numbering;

pub use aliases::{is_derived_from, may_alias};
pub use bdd::{Formula, Variable};
pub use conditions::{Atom, Condition, PathConditions};
pub use delivery::{Delivery, DeliveryAnalysis};
pub use routes::{Route, RouteIndex, matches_pattern};
pub use stack::{ExprRef, Occurrence, find_argument, list_call_stack};
pub use value_numbering::{Term, ValueId, ValueNumbering};
