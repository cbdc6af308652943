//! Libraries that are given a connection and construct their own keys.
//!
//! The inputs are `clients/delegates.toml`, and the project's imports, settings and build files.
//! `purge --keep` protects the resulting globs, so they must cover every key that a library may
//! write: an option that cannot be evaluated is reported as an [`UnresolvedOption`].

mod options;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

pub(super) use table::DELEGATES;
pub use table::find_delegate;

use super::redis::has_redis_scheme;
use super::references::find_references;
use super::{build, django};
use crate::interpreter::Resolver;
use crate::source::{FileId, Sources, Span};
use crate::template::{Part, Template};
use options::OptionValue;
use table::{Delegate, KeyOption, OptionSource};

/// The option whose value is the alias of a Django cache, and which stands for that cache's prefix.
const DJANGO_CACHE_OPTION: &str = "django_cache";

/// The first reference to a library in one file.
pub struct LibraryUse {
    pub library: &'static str,
    pub span: Span,
    pub globs: BTreeSet<String>,
    pub unresolved_options: Vec<UnresolvedOption>,
}

/// An option that the project sets to a value that is not fully known.
pub struct UnresolvedOption {
    pub name: &'static str,
    pub span: Span,
    pub value: Template,
    /// Every key that depends on the option starts with its value.
    pub is_key_prefix: bool,
}

pub fn find_library_uses(resolver: &Resolver) -> Vec<LibraryUse> {
    let dependencies = build::list_dependencies(resolver.project.files.sources);
    let find_uses = |delegate: &'static Delegate| {
        let mut spans = find_references(&resolver.project, &delegate.names);
        spans.retain(|span| {
            let language = resolver.project.files.get_language(span.file);
            delegate.platform.is_none_or(|platform| {
                language.is_some_and(|language| language.get_platform() == platform)
            })
        });
        if spans.is_empty() {
            let enabling = dependencies
                .iter()
                .filter(|dependency| delegate.artifacts.contains(&dependency.artifact));
            spans.extend(enabling.map(|dependency| dependency.span));
        }
        let mut evaluator = DelegateEvaluator { resolver, delegate, values_by_source: Vec::new() };
        spans.into_iter().filter_map(|span| evaluator.evaluate_use(span)).collect::<Vec<_>>()
    };
    DELEGATES.par_iter().flat_map_iter(find_uses).collect()
}

struct DelegateEvaluator<'r, 'p> {
    resolver: &'r Resolver<'p>,
    delegate: &'static Delegate,
    /// Memoizes the sources that are searched in the whole project.
    values_by_source: Vec<(&'static OptionSource, Vec<OptionValue>)>,
}

impl DelegateEvaluator<'_, '_> {
    /// Returns `None` if the library is configured with another store than Redis.
    fn evaluate_use(&mut self, span: Span) -> Option<LibraryUse> {
        let delegate = self.delegate;
        if self.uses_other_store(span) {
            tracing::debug!(library = delegate.library, "no configured store is Redis");
            return None;
        }
        let mut unresolved_options = Vec::new();
        let mut templates_by_option = BTreeMap::new();
        for (name, option) in &delegate.options {
            let mut values = self.evaluate_option(option, span);
            if name == DJANGO_CACHE_OPTION {
                values = self.resolve_cache_prefixes(values, span.file)?;
            }
            let field = format!("<{name}>");
            let is_key_prefix = (delegate.globs.iter())
                .all(|glob| glob.find(&field).is_none_or(|offset| offset == 0));
            let mut templates = BTreeSet::new();
            for OptionValue { span, templates: alternatives } in values {
                for value in alternatives {
                    if value.iter_placeholders().next().is_some() {
                        let value = value.clone();
                        unresolved_options.push(UnresolvedOption {
                            name,
                            span,
                            value,
                            is_key_prefix,
                        });
                    }
                    // With no literal prefix the glob would match the keys of every service.
                    if !matches!(value.get_parts().first(), Some(Part::Placeholder(_))) {
                        templates.insert(append_terminator(value, &option.terminators));
                    }
                }
            }
            templates_by_option.insert(name.as_str(), templates);
        }
        let globs = delegate.globs.iter().flat_map(|glob| expand_glob(glob, &templates_by_option));
        Some(LibraryUse {
            library: &delegate.library,
            span,
            globs: globs.collect(),
            unresolved_options,
        })
    }

    fn uses_other_store(&mut self, reference: Span) -> bool {
        let values = self.evaluate_sources(&self.delegate.stores, reference);
        let is_other_store = |url: &Template| {
            url.get_prefix().contains("://") && !has_redis_scheme(url.get_prefix())
        };
        self.overrides_default(&values, reference)
            && values.iter().flat_map(|value| &value.templates).all(is_other_store)
    }

    fn evaluate_option(&mut self, option: &'static KeyOption, reference: Span) -> Vec<OptionValue> {
        let mut values = self.evaluate_sources(&option.from, reference);
        let is_default_constructed =
            |value: &OptionValue| value.templates.is_empty() && value.span.file == reference.file;
        let uses_default = !self.overrides_default(&values, reference)
            || values.iter().any(is_default_constructed);
        if uses_default && let Some(text) = option.default.clone() {
            let templates = vec![Template::from_iter([Part::Text { text }])];
            values.push(OptionValue { span: reference, templates });
        }
        values.extend(self.evaluate_sources(&option.also_from, reference));
        values
    }

    /// A value in an unrelated directory may belong to another service, so it replaces nothing.
    fn overrides_default(&self, values: &[OptionValue], reference: Span) -> bool {
        let sources = self.resolver.project.files.sources;
        values.iter().any(|value| {
            !value.templates.is_empty()
                && are_directories_nested(sources, value.span.file, reference.file)
        })
    }

    fn evaluate_sources(
        &mut self,
        sources: &'static [OptionSource],
        reference: Span,
    ) -> Vec<OptionValue> {
        let mut all_values = Vec::new();
        for source in sources {
            let mut memoized = self.values_by_source.iter();
            if let Some((_, values)) = memoized.find(|(known, _)| *known == source) {
                all_values.extend_from_slice(values);
                continue;
            }
            let values = source.evaluate_values(self.resolver, reference);
            if !source.is_per_file() {
                self.values_by_source.push((source, values.clone()));
            }
            all_values.extend(values);
        }
        all_values
    }

    /// Replaces each cache alias by that cache's key prefixes. Returns `None` if none is on Redis.
    fn resolve_cache_prefixes(
        &mut self,
        mut aliases: Vec<OptionValue>,
        file: FileId,
    ) -> Option<Vec<OptionValue>> {
        let unit = self.resolver.project.load_unit(file)?;
        for value in &mut aliases {
            let resolve_prefixes = |alias: &Template| {
                let is_constant = alias.iter_placeholders().next().is_none();
                let alias = is_constant.then(|| alias.get_prefix());
                django::list_cache_prefixes(
                    &mut self.resolver.create_context_free_interpreter(),
                    alias,
                    unit,
                )
            };
            value.templates = value.templates.iter().flat_map(resolve_prefixes).collect();
        }
        aliases.retain(|value| !value.templates.is_empty());
        (!aliases.is_empty()).then_some(aliases)
    }
}

/// Whether the directory of one file is, or contains, the directory of the other.
fn are_directories_nested(sources: &Sources, first: FileId, second: FileId) -> bool {
    let get_directory = |file: FileId| {
        let path = &sources[file].path;
        &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
    };
    let (first, second) = (get_directory(first), get_directory(second));
    first.starts_with(second) || second.starts_with(first)
}

fn append_terminator(mut value: Template, terminators: &str) -> Template {
    if let (Some(Part::Text { text }), Some(terminator)) =
        (value.get_parts().last(), terminators.chars().next())
        && !text.ends_with(|last| terminators.contains(last))
    {
        value.push_part(Part::Text { text: terminator.into() });
    }
    value
}

/// Substitutes every combination of option values for the `<name>` fields of `glob`.
fn expand_glob(
    glob: &str,
    templates_by_option: &BTreeMap<&str, BTreeSet<Template>>,
) -> Vec<String> {
    let Some((head, rest)) = glob.split_once('<') else { return vec![glob.to_owned()] };
    let (name, tail) = rest.split_once('>').expect("a field ends with `>`");
    let tails = expand_glob(tail, templates_by_option);
    let values = templates_by_option[name].iter().map(Template::to_glob);
    values.flat_map(|value| tails.iter().map(move |tail| format!("{head}{value}{tail}"))).collect()
}
