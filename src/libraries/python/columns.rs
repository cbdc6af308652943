//! Class attributes that an ORM replaces with run-time data on each instance.

use crate::interpreter::Value;
use crate::semantic::Project;
use crate::source::is_within;

/// The packages whose objects, as class attributes, describe a column or a field of a record.
const SCHEMA_PACKAGES: [&str; 12] = [
    "django.db",
    "django.contrib.postgres",
    "django.contrib.gis",
    "sqlalchemy",
    "flask_sqlalchemy",
    "sqlmodel",
    "peewee",
    "playhouse",
    "tortoise",
    "mongoengine",
    "ormar",
    "redis_om",
];

/// Whether the class attribute `value` only describes data that each instance gets: `Column(Integer)`.
pub fn declares_column<'p>(project: &Project<'p>, value: &Value<'p>) -> bool {
    let is_schema_type =
        |path: &str| SCHEMA_PACKAGES.iter().any(|package| is_within(path, package));
    match value {
        Value::External(external) => {
            !external.recorded_calls.is_empty() && is_schema_type(&external.path)
        }
        Value::Object(object) => {
            let ancestors = project.get_ancestors(object.class);
            // A descriptor computes the attribute's value for each instance.
            ancestors.external.iter().any(|base| is_schema_type(base))
                || ancestors.classes.iter().any(|class| class.declares_member("__get__"))
        }
        _ => false,
    }
}
