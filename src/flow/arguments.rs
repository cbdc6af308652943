//! Matches the arguments of a call to the parameters that may receive them.

use super::domain::{Certainty, Fact, Slot};
use crate::ir::Spread;
use crate::semantic::{CallRef, FunctionRef};

/// How an argument selects its parameter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Position<'p> {
    Index(usize),
    Keyword(&'p str),
    /// It is an element of a spread collection, at an unknown index or key.
    Any,
}

/// Returns the position of the value of `fact`, which argument `index` of `call` holds.
pub(super) fn locate_argument<'p>(
    call: CallRef<'p>,
    index: usize,
    fact: Fact<'p>,
) -> Option<(Position<'p>, Fact<'p>)> {
    let arguments = &call.get().arguments;
    let follows_spread = arguments[..index].iter().any(|argument| argument.spread == Spread::Items);
    match (&arguments[index].keyword, arguments[index].spread) {
        (Some(keyword), _) => Some((Position::Keyword(keyword), fact)),
        (None, Spread::No) if follows_spread => Some((Position::Any, fact)),
        (None, Spread::No) => Some((Position::Index(index), fact)),
        (None, _) => unpack_argument(index, fact),
    }
}

/// Returns the position of the element of a collection that is spread from `first_index` on.
pub(super) fn unpack_argument(
    first_index: usize,
    container: Fact<'_>,
) -> Option<(Position<'_>, Fact<'_>)> {
    let position = match container.slot {
        Slot::Index(index) => Position::Index(first_index + usize::from(index)),
        Slot::Key(key) => Position::Keyword(key),
        Slot::Any | Slot::Property(_) | Slot::QualifiedName => Position::Any,
    };
    Some((position, container.extract_element(container.slot)?))
}

/// Returns the index of each parameter that `position` may select, with the fact for that parameter.
pub(super) fn select_parameters<'p>(
    function: FunctionRef<'p>,
    position: Position<'p>,
    fact: Fact<'p>,
) -> Vec<(usize, Fact<'p>)> {
    let parameters = &function.get().params;
    let find_collector = |kind| parameters.iter().position(|parameter| parameter.collects == kind);
    let selected = match position {
        Position::Index(index) => match find_collector(Spread::Items) {
            Some(collector) if index >= collector => {
                let slot = u16::try_from(index - collector).map_or(Slot::Any, Slot::Index);
                Some((collector, fact.wrap_in_container(slot)))
            }
            _ => (index < parameters.len()).then_some((index, fact)),
        },
        Position::Keyword(keyword) => {
            match parameters.iter().position(|parameter| *parameter.name == *keyword) {
                Some(index) => Some((index, fact)),
                None => find_collector(Spread::Keywords)
                    .map(|index| (index, fact.wrap_in_container(Slot::Key(keyword)))),
            }
        }
        Position::Any => {
            let possible = fact.limit_certainty(Certainty::Possible);
            let select =
                |(index, parameter): (usize, &crate::ir::Parameter)| match parameter.collects {
                    Spread::No => (index, possible),
                    _ => (index, possible.wrap_in_container(Slot::Any)),
                };
            return parameters.iter().enumerate().map(select).collect();
        }
    };
    selected.into_iter().collect()
}
