//! The abstract values that expressions evaluate to. Nothing here evaluates code.

mod list;
mod number;
mod object;
mod symbolic;
mod text;
mod text_ranges;
mod truthiness;
mod value;

pub use list::*;
pub use number::*;
pub use object::*;
pub use symbolic::*;
pub use text::*;
pub use text_ranges::*;
pub use truthiness::*;
pub use value::*;
