//! Generates `redislint.schema.json` from [`ConfigFile`], and checks that the committed file is
//! current. Only tests compile it, so an installation does not build the generator.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::file::ConfigFile;
use super::selection::GROUPS;
use super::values::{FamilyGlob, List, NotEmpty, PathPattern, Prefix};
use super::wrappers::{KnownCommand, WrapperEntry, WrapperTable};
use super::{RuleName, RuleSet};
use crate::rules::{Level, RULES};

/// Implements [`JsonSchema`] for types that validate themselves during deserialization.
macro_rules! define_schemas {
    ($($type:ty => $schema:expr,)*) => {$(
        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let create_schema: fn(&mut SchemaGenerator) -> Schema = $schema;
                create_schema(generator)
            }
        }
    )*};
}

define_schemas! {
    NotEmpty => |_| json_schema!({"type": "string", "minLength": 1}),
    Prefix => |_| json_schema!({"type": "string", "pattern": "^[^*]+$"}),
    FamilyGlob => NotEmpty::json_schema,
    PathPattern => String::json_schema,
    KnownCommand => NotEmpty::json_schema,
    WrapperEntry => WrapperTable::json_schema,
    Level => |_| json_schema!({"type": "string", "enum": [Level::Warning, Level::Error]}),
    RuleName => |_| create_rule_schema(&[]),
    RuleSet => |_| create_rule_schema(&GROUPS),
}

impl<T: JsonSchema> JsonSchema for List<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        Vec::<T>::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<T>::json_schema(generator)
    }
}

fn create_rule_schema(groups: &[&str]) -> Schema {
    let mut names: Vec<_> = RULES.iter().map(|rule| rule.name).collect();
    names.sort_unstable();
    json_schema!({"type": "string", "enum": ([groups, &names].concat())})
}

/// TOML has no null, so an optional setting has no default to show. Descriptions are unwrapped.
fn adapt_to_toml(schema: &mut Schema) {
    schema.remove("default");
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}

#[test]
fn the_committed_schema_is_current() {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(adapt_to_toml));
    let schema = settings.into_generator().into_root_schema_for::<ConfigFile>();
    let expected = serde_json::to_string_pretty(&schema).unwrap() + "\n";
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/redislint.schema.json");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    let committed = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(committed == expected, "run `UPDATE_DOCS=1 cargo test --lib schema`");
}
