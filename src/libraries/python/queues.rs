//! Evaluates the name of a Kombu queue, which is the key of its list in Redis.

use crate::interpreter::{ExternalAccessPath, Thunk};
use crate::source::is_within;

/// Returns the constructor's argument if `object.attribute` is `kombu.Queue(name).name`.
pub fn find_queue_name<'p>(object: &ExternalAccessPath<'p>, attribute: &str) -> Option<Thunk<'p>> {
    let [constructor] = &object.recorded_calls[..] else { return None };
    if attribute != "name" || constructor.name != "Queue" || !is_within(&object.path, "kombu") {
        return None;
    }
    let arguments = &constructor.arguments;
    arguments.get_positional(0).or(arguments.get_keyword("name")).cloned()
}
