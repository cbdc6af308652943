//! Derives the commands for `@Cacheable`, `@CachePut` and `@CacheEvict`.
//!
//! The annotation gives the cache names and the entry's key, and the [`CacheManager`] gives the
//! prefix and the TTL. Every annotation whose cache may be on Redis yields a [`FrameworkUse`].

use super::beans;
use super::cache_manager::{CacheAccess, CacheManager};
use super::spel::{self, SpelPiece};
use crate::interpreter::{Interpreter, SymbolicValue, Text, Value, concatenate_alternatives};
use crate::ir::{Annotation, ExprId, get_last_segment};
use crate::libraries::references::list_qualified_names;
use crate::libraries::{CacheBackend, FrameworkUse};
use crate::semantic::{FunctionRef, Project, Symbol, Unit};
use crate::source::{FileId, is_within};
use crate::template::{PlaceholderFormat, UnknownReason};

const ANNOTATIONS: [&str; 3] = ["Cacheable", "CachePut", "CacheEvict"];

/// Lists a superset of the files with a cache annotation.
pub fn list_annotated_files(project: &Project) -> Vec<FileId> {
    let mut files: Vec<_> = ANNOTATIONS
        .iter()
        .flat_map(|name| project.files.find_files_containing(name).to_vec())
        .collect();
    files.retain(|&file| project.files.has_name_in_code(file, "springframework"));
    files.sort_unstable();
    files.dedup();
    files
}

pub fn list_annotation_uses<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    unit: &'p Unit,
) -> Vec<FrameworkUse<'p>> {
    let is_cache_annotation = |annotation: &&Annotation| {
        ANNOTATIONS.contains(&annotation.get_simple_name())
            && list_qualified_names(unit, &annotation.name)
                .iter()
                .any(|path| is_within(path, "org.springframework.cache"))
    };
    let (mut uses, mut managers) = (Vec::new(), Vec::new());
    for method in unit.iter_top_level_functions() {
        let class = method.class.map(|class| unit.get_ref(class));
        // An annotation on the class is reported once, at the class body.
        let written = match class {
            Some(class) if class.body == method.id => &class.get().annotations,
            _ => &method.get().annotations,
        };
        let nested = written.iter().flat_map(|outer| &outer.nested).map(|(_, inner)| inner);
        let class_defaults = class.and_then(|class| class.find_annotation("CacheConfig"));
        for annotation in written.iter().chain(nested).filter(is_cache_annotation) {
            let annotation = CacheAnnotation { method, annotation, class_defaults };
            let bean_name = annotation.evaluate_constant(interpreter, "cacheManager");
            let index =
                managers.iter().position(|(name, _)| *name == bean_name).unwrap_or_else(|| {
                    managers.push((
                        bean_name.clone(),
                        CacheManager::resolve_for_unit(interpreter, unit, bean_name.as_deref()),
                    ));
                    managers.len() - 1
                });
            uses.extend(annotation.evaluate_use(interpreter, &managers[index].1));
        }
    }
    uses
}

struct CacheAnnotation<'p> {
    method: FunctionRef<'p>,
    annotation: &'p Annotation,
    /// The class's `@CacheConfig`.
    class_defaults: Option<&'p Annotation>,
}

impl<'p> CacheAnnotation<'p> {
    fn find_argument(&self, names: &[&str]) -> Option<ExprId> {
        let mut annotations = std::iter::once(self.annotation).chain(self.class_defaults);
        annotations
            .find_map(|annotation| names.iter().find_map(|name| annotation.get_argument(name)))
    }

    fn evaluate_constant(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
    ) -> Option<String> {
        beans::evaluate_texts(interpreter, self.method.unit, self.find_argument(&[name])?)
            .first()?
            .as_constant()
    }

    fn evaluate_use(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        manager: &CacheBackend<CacheManager<'p>>,
    ) -> Option<FrameworkUse<'p>> {
        let unit = self.method.unit;
        let clears_all = self.find_argument(&["allEntries"]).is_some_and(|flag| {
            matches!(interpreter.evaluate_in_unit(unit, flag)[..], [Value::Bool(true)])
        });
        let access = match self.annotation.get_simple_name() {
            "CacheEvict" if clears_all => CacheAccess::Clear,
            "CacheEvict" => CacheAccess::Evict,
            _ => CacheAccess::Put,
        };
        let result = match (manager, self.find_argument(&["cacheNames", "value"])) {
            (CacheBackend::Other, _) => return None,
            (CacheBackend::Unknown(reason), _) => Err(reason.clone()),
            (CacheBackend::Redis(_), None) => {
                Err("the annotation names no cache, so a `CacheResolver` selects one".to_owned())
            }
            (CacheBackend::Redis(manager), Some(names)) => {
                let names = beans::evaluate_texts(interpreter, unit, names);
                let keys = self.evaluate_keys(interpreter);
                Ok(manager.list_commands(interpreter, access, &names, &keys, unit))
            }
        };
        Some(FrameworkUse { function: self.method, span: self.annotation.span, result })
    }

    fn evaluate_keys(&self, interpreter: &mut Interpreter<'_, 'p>) -> Vec<Text<'p>> {
        let parts = match self.evaluate_constant(interpreter, "key") {
            Some(expression) => spel::parse_expression(&expression)
                .into_iter()
                .map(|piece| self.evaluate_piece(interpreter, piece))
                .collect(),
            None if self.find_argument(&["key", "keyGenerator"]).is_some()
                || self.method.name.is_empty()
                || has_default_key_generator(interpreter.project) =>
            {
                vec![create_placeholder("key", PlaceholderFormat::Any)]
            }
            // `SimpleKeyGenerator`.
            None => match self.method.params.len() {
                0 => vec![vec![Text::from_literal("SimpleKey []", None)]],
                1 => vec![self.create_parameter_placeholder(Some(0), "key", &[])],
                _ => vec![
                    vec![Text::from_literal("SimpleKey [", None)],
                    create_placeholder("arguments", PlaceholderFormat::NotEmpty),
                    vec![Text::from_literal("]", None)],
                ],
            },
        };
        interpreter.convert_to_texts(concatenate_alternatives(parts), self.method.unit)
    }

    fn evaluate_piece(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        piece: SpelPiece,
    ) -> Vec<Text<'p>> {
        let (unit, class, project) =
            (self.method.unit, self.method.get_enclosing_class(), interpreter.project);
        let span = self.annotation.get_argument("key").map(|key| unit[key].span);
        let mut evaluate_member = |owner: Option<Symbol<'p>>, name: &str| {
            let values = owner.map(|owner| {
                interpreter.evaluate_symbol(project.resolve_member(&owner, name, unit), unit)
            });
            interpreter.convert_to_texts(values.unwrap_or_default(), unit)
        };
        match piece {
            SpelPiece::Text(text) => vec![Text::from_literal(&text, span)],
            SpelPiece::Argument { name, path } => {
                let index = self.method.params.iter().position(|parameter| *parameter.name == name);
                self.create_parameter_placeholder(index, &name, &path)
            }
            SpelPiece::Position { index, path } => {
                self.create_parameter_placeholder(Some(index), "argument", &path)
            }
            SpelPiece::MethodName => {
                vec![Text::from_literal(&self.method.name, Some(self.method.name_span))]
            }
            SpelPiece::ClassName { qualified } => {
                let name = class.map(|class| {
                    if qualified { class.get_qualified_name() } else { class.name.to_string() }
                });
                vec![Text::from_literal(&name.unwrap_or_default(), span)]
            }
            SpelPiece::Target(name) => evaluate_member(class.map(Symbol::Class), &name),
            SpelPiece::Static { class, member } => {
                evaluate_member(Some(project.resolve_import(&class, unit)), &member)
            }
            SpelPiece::Unknown => create_placeholder("key", PlaceholderFormat::Any),
        }
    }

    /// `path` lists the properties that are read from the parameter at `index`.
    fn create_parameter_placeholder(
        &self,
        index: Option<usize>,
        fallback_name: &str,
        path: &[String],
    ) -> Vec<Text<'p>> {
        match (index.and_then(|index| self.method.params.get(index)), path.last()) {
            (_, Some(property)) => create_placeholder(property, PlaceholderFormat::Any),
            (Some(parameter), None) => {
                let language = self.method.unit.language;
                let standard = parameter.declared.as_ref().and_then(|declared| {
                    language.find_standard_type(get_last_segment(&declared.name))
                });
                create_placeholder(
                    &parameter.name,
                    standard.map_or(PlaceholderFormat::Any, |standard| standard.format),
                )
            }
            (None, None) => create_placeholder(fallback_name, PlaceholderFormat::Any),
        }
    }
}

pub(super) fn create_placeholder<'p>(name: &str, format: PlaceholderFormat) -> Vec<Text<'p>> {
    vec![Text::from_symbolic(SymbolicValue {
        format,
        ..SymbolicValue::new(name, UnknownReason::RunTime)
    })]
}

/// Whether a `CachingConfigurer` replaces `SimpleKeyGenerator`.
fn has_default_key_generator(project: &Project) -> bool {
    let mut classes =
        project.load_units_containing("keyGenerator").into_iter().flat_map(Unit::iter_classes);
    classes.any(|class| {
        class.declares_member("keyGenerator")
            && ["CachingConfigurer", "CachingConfigurerSupport"]
                .iter()
                .any(|base| project.get_ancestors(class).has_external_base(base))
    })
}
