//! The client tables as the points-to analysis and name resolution see them, and the files from
//! which the search for clients starts.

use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;

use super::{self as clients, ReceiverId, Role};
use crate::flow::{InjectedValue, LibraryType, TrackedLibrary};
use crate::ir::{Platform, get_last_segment};
use crate::libraries::LibraryState;
use crate::libraries::redis::Wrapper;
use crate::semantic::{ExternalNames, Files, Project};
use crate::source::{FileId, is_within};

/// The name of a Redis server or client in an identifier: `redis_util`, `JedisHelper`, `rediskv`.
/// The group matches the English words with the prefix "re-" that start like it.
static REDIS_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"([Rr]edis(?:cover|patch|play|pos|solv|tri|t(?:[^a-z]|$)))|[RJrj]edis|[Vv]alkey(?:[^a-z]|$)",
    )
    .expect("the pattern is valid")
});

/// Iterates over the offsets in `text` of the names of a Redis server or client.
fn iter_redis_words(text: &str) -> impl Iterator<Item = usize> {
    let words = REDIS_WORD.captures_iter(text).filter(|word| word.get(1).is_none());
    words.map(|word| word.get_match().start())
}

fn has_redis_word(text: &str) -> bool {
    iter_redis_words(text).next().is_some()
}

/// The conventional names of a helper class, whose methods `clients/configured.toml` guesses.
static CONVENTIONAL_HELPER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("^[RJ]edis(Utils?|Helper|Service|Cache|CacheUtil|Operator)$")
        .expect("the pattern is valid")
});

/// The supported clients, and the wrappers that the configuration describes.
pub struct RedisApi<'o> {
    pub wrappers: &'o [Wrapper],
}

impl RedisApi<'_> {
    /// Whether the configuration describes a method of the class `path`.
    fn is_configured_class(&self, path: &str) -> bool {
        self.iter_configured_classes().any(|class| class == path)
    }

    fn iter_configured_classes(&self) -> impl Iterator<Item = &str> {
        self.wrappers.iter().filter_map(|wrapper| Some(wrapper.method.rsplit_once('.')?.0))
    }

    /// Whether `path`, which is not in the project, has the conventional name of a Redis helper.
    pub fn is_conventional_helper(&self, path: &str) -> bool {
        let name = get_last_segment(path);
        name.get(1..).is_some_and(|rest| rest.starts_with("edis"))
            && CONVENTIONAL_HELPER.is_match(name)
            && !is_known_package(path)
    }

    /// Returns the files that may name a client, a wrapper of one, or a method that only clients have.
    pub fn list_seed_files(&self, files: &Files) -> Vec<FileId> {
        let mut names: Vec<&str> = self.iter_configured_classes().map(get_last_segment).collect();
        for client in clients::iter_clients() {
            names.extend(clients::get_packages(client).iter().chain(clients::get_modules(client)));
        }
        let mut seeds: Vec<_> =
            names.iter().flat_map(|name| files.find_files_naming_path(name)).collect();
        for method in clients::get_distinctive_methods() {
            seeds.extend(files.search_index(crate::semantic::Usage::Qualified, method).iter());
        }
        let is_seed = |&file: &FileId| {
            let source = &files.sources[file];
            let is_script =
                files.get_language(file).is_some_and(|language| language.get_semantics().is_script);
            iter_redis_words(&source.text)
                .any(|offset| !files.is_in_prose_or_parsed_comment(file, offset))
                || is_script && source.contains_identifier("server")
        };
        seeds.par_extend(files.list_code_files().par_iter().copied().filter(is_seed));
        seeds.sort_unstable();
        seeds.dedup();
        seeds
    }
}

impl ExternalNames for RedisApi<'_> {
    fn is_declared(&self, path: &str) -> bool {
        clients::find_receiver_by_type(path).is_some()
            || self.is_configured_class(path)
            || crate::libraries::spring::is_modelled_class(path)
    }

    fn has_method(&self, path: &str, name: &str) -> bool {
        let receiver = clients::find_receiver_by_type(path).map(clients::get_receiver);
        receiver.is_some_and(|receiver| receiver.methods.contains_key(name))
    }

    /// A project's own `redis.py` does not hide the client that it imports.
    fn takes_precedence(&self, path: &str) -> bool {
        clients::find_receiver_by_type(path).is_some()
            || !path.contains('.') && clients::is_in_client_package(path)
    }
}

impl TrackedLibrary for RedisApi<'_> {
    fn has_symbol_named(&self, name: &str) -> bool {
        clients::has_type_named(name)
            || self.iter_configured_classes().any(|class| get_last_segment(class) == name)
    }

    fn find_type(&self, path: &str) -> Option<LibraryType> {
        clients::find_receiver_by_type(path).map(to_library_type)
    }

    fn list_class_attributes(&self, path: &str) -> Vec<(&'static str, LibraryType)> {
        if !clients::is_in_client_package(path) {
            return Vec::new();
        }
        let get_attribute = |(name, &receiver): (&'static String, _)| {
            Some((name.strip_prefix(path)?.strip_prefix('.')?, to_library_type(receiver)))
        };
        clients::TYPES.iter().filter_map(get_attribute).collect()
    }

    fn has_method(&self, receiver: LibraryType, method: &str) -> bool {
        let table = clients::get_receiver(to_receiver_id(receiver));
        // Any other name may be that of a script.
        table.methods.contains_key(method)
            || table.client.defines_scripts
                && !table.attributes.contains_key(method)
                && !method.starts_with("__")
    }

    fn find_attribute_type(&self, receiver: LibraryType, name: &str) -> Option<LibraryType> {
        clients::get_receiver(to_receiver_id(receiver))
            .attributes
            .get(name)
            .copied()
            .map(to_library_type)
    }

    fn has_method_on_platform(&self, platform: Platform, method: &str) -> bool {
        clients::is_method(platform, method)
    }

    fn list_result_types(&self, receiver: LibraryType, method: &str) -> Vec<LibraryType> {
        let table = clients::get_receiver(to_receiver_id(receiver));
        let overloads = table.methods.get(method).into_iter().flatten();
        let mut results: Vec<_> =
            overloads.filter_map(|overload| overload.returns).map(to_library_type).collect();
        // A queued command returns its pipeline, where no declared type says otherwise.
        if results.is_empty() && table.is_chained && !table.executed_by.contains(&method) {
            results.push(receiver);
        }
        results
    }

    fn find_callback_type(&self, receiver: LibraryType, method: &str) -> Option<LibraryType> {
        let overloads = clients::get_receiver(to_receiver_id(receiver)).methods.get(method)?;
        overloads.iter().flat_map(|overload| &overload.params).find_map(|parameter| match parameter
            .role
        {
            Role::Callback(passed) => Some(to_library_type(passed)),
            _ => None,
        })
    }

    fn infer_type_from_method(&self, platform: Platform, method: &str) -> Option<LibraryType> {
        // The table spells the names in lower case, and Java's clients in camel case.
        let is_distinctive = clients::is_distinctive(method)
            || method.contains(char::is_uppercase)
                && clients::is_method(platform, method)
                && clients::is_distinctive(&method.to_ascii_lowercase());
        if !is_distinctive {
            return None;
        }
        clients::infer_receiver(platform, method).map(to_library_type)
    }

    fn list_injected_values<'p>(&self, project: &Project<'p>) -> Vec<InjectedValue<'p>> {
        crate::libraries::node::nest::list_injected_values(project)
    }

    fn is_wrapper_path(&self, path: &str) -> bool {
        self.iter_configured_classes().any(|class| is_within(path, class))
            || has_redis_word(path) && !is_known_package(path)
    }

    fn may_be_in_wrapper_path(&self, name: &str) -> bool {
        self.iter_configured_classes().any(|class| get_last_segment(class) == name)
            || name.len() >= "redis".len() && has_redis_word(name)
    }
}

/// Whether the project calls a conventionally named helper whose source is elsewhere.
pub fn uses_external_helper(interpreter: &crate::interpreter::Interpreter) -> bool {
    let api = RedisApi { wrappers: &LibraryState::from_files(interpreter.project.files).wrappers };
    interpreter.library_flow.calls.iter().any(|reached| {
        matches!(reached.value, crate::flow::TrackedValue::Dependency(path) if api.is_conventional_helper(path.symbol))
    })
}

pub fn to_receiver_id(library_type: LibraryType) -> ReceiverId {
    crate::interpreter::ModelTypeId(library_type.0)
}

fn to_library_type(receiver: ReceiverId) -> LibraryType {
    LibraryType(receiver.0)
}

/// Whether `path` is in a client's own package, or in a library whose keys a table lists.
pub fn is_known_package(path: &str) -> bool {
    clients::is_in_client_package(path)
        || crate::libraries::delegates::find_delegate(path).is_some()
}
