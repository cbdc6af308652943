//! Names for placeholders: the variable or field that a value stands for, never a conversion of it.
//!
//! The names are for people to read. No result of the analysis depends on them.

use super::{ExternalAccessPath, Identifier, collect_dependencies};
use crate::ir::{Expr, get_last_segment};
use crate::semantic::CallRef;

impl ExternalAccessPath<'_> {
    /// The name of a placeholder for this value.
    pub fn get_display_name(&self) -> Identifier {
        if let Some(label) = &self.label {
            return label.clone();
        }
        let Some(last) = self.recorded_calls.last() else {
            return get_last_segment(&self.path).into();
        };
        let is_conversion =
            is_conversion_name(&last.name) || matches!(&*last.name, "digest" | "hexdigest" | "hex");
        match is_conversion.then(|| find_input_name(last.call)).flatten() {
            Some(input) => input.into(),
            None => strip_getter_prefix(&last.name),
        }
    }
}

/// `getUserId` as `userId`.
pub fn strip_getter_prefix(name: &str) -> Identifier {
    match name
        .strip_prefix("get_")
        .or(name.strip_prefix("get").filter(|rest| rest.starts_with(char::is_uppercase)))
    {
        Some(rest) => {
            rest.chars().take(1).flat_map(char::to_lowercase).chain(rest.chars().skip(1)).collect()
        }
        None => name.into(),
    }
}

/// Whether a library's method converts its receiver, as `asLong` and `to_str` do. A placeholder for
/// the result keeps the receiver's name.
pub fn is_conversion_name(name: &str) -> bool {
    let starts_word =
        |rest: &str| rest.starts_with(|first: char| first.is_uppercase() || first == '_');
    ["as", "to"].into_iter().any(|prefix| name.strip_prefix(prefix).is_some_and(starts_word))
}

/// The nearest variable or field from which the result of `call` is computed.
pub fn find_input_name(call: CallRef<'_>) -> Option<&str> {
    let unit = call.unit;
    collect_dependencies(unit, call.expr).into_iter().find_map(|expr| match unit[expr].expr {
        Expr::Param(..) | Expr::Attr(..) => unit.get_name(expr),
        Expr::Local { value, .. } if !matches!(unit[value].expr, Expr::Import(_)) => {
            unit.get_name(expr)
        }
        _ => None,
    })
}
