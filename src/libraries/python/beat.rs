//! Evaluates the scheduler that Celery passes to a handler of `beat_init`, as `sender.scheduler`.
//!
//! The interpreter consults this through `LibraryModel`. Only the project's subclasses of Celery's
//! schedulers have attributes with key text, so the result is an instance of each.

use std::rc::Rc;

use crate::interpreter::{Object, Value, Values};
use crate::ir::get_last_segment;
use crate::libraries::references::list_qualified_names;
use crate::semantic::{FunctionRef, Project, Unit};

const SERVICE: &str = "celery.beat.Service";
const SIGNAL_DECORATORS: [&str; 2] =
    ["celery.signals.beat_init.connect", "celery.signals.beat_embedded_init.connect"];
const SCHEDULER_BASES: [&str; 3] = [
    "celery.beat.Scheduler",
    "celery.beat.PersistentScheduler",
    "django_celery_beat.schedulers.DatabaseScheduler",
];

/// Returns the beat service if the parameter at `index` is the `sender` of one of its signals.
pub fn evaluate_signal_sender<'p>(function: FunctionRef<'p>, index: usize) -> Option<Values<'p>> {
    if &*function.params[index].name != "sender" {
        return None;
    }
    let mut decorators = function
        .annotations
        .iter()
        .flat_map(|decorator| list_qualified_names(function.unit, &decorator.name));
    decorators
        .any(|path| SIGNAL_DECORATORS.contains(&&*path))
        .then(|| Value::from_external_path(SERVICE.into()).into_values())
}

/// Returns the project's schedulers if `path` is the `scheduler` attribute of the beat service.
pub fn evaluate_scheduler<'p>(project: &Project<'p>, path: &str) -> Option<Values<'p>> {
    if path.strip_prefix(SERVICE) != Some(".scheduler") {
        return None;
    }
    let mut schedulers = Values::new();
    for base in SCHEDULER_BASES {
        let classes = project
            .load_units_containing(get_last_segment(base))
            .into_iter()
            .flat_map(Unit::iter_classes);
        for class in classes {
            let mut bases = class
                .bases
                .iter()
                .flat_map(|written| list_qualified_names(class.unit, &written.name));
            if bases.any(|path| path == base) {
                schedulers.push(Value::Object(Rc::new(Object::from_declared_class(class, None))));
            }
        }
    }
    (!schedulers.is_empty()).then_some(schedulers)
}
