//! Calls: callee resolution, argument binding and interprocedural evaluation.

pub mod callbacks;
pub mod callees;
pub mod dispatch;
pub mod invocation;
mod lookup;
pub mod overloads;
pub mod parameters;
mod results;
