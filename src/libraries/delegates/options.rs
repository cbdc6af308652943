//! Evaluates the sources of a delegated library's options.
//!
//! The input is an [`OptionSource`] and a file that refers to the library. The result is a superset
//! of the values that the project gives the option: a value that cannot be evaluated is a template
//! with a placeholder, and is never omitted.

use std::rc::Rc;

use super::table::{OptionSource, SourceKind};
use crate::interpreter::{
    Context, ContextQuery, ContextVariable, Infeasible, Interpreter, Refinement, Resolver,
    SearchNode, Text, Thunk, Value, Values,
};
use crate::libraries::LibraryState;
use crate::libraries::references::{Assignment, find_assignments, find_external_calls};
use crate::libraries::settings::values::SettingValues;
use crate::semantic::{CallRef, Unit};
use crate::source::{FileId, Span};
use crate::template::Template;

/// Celery's routes are a tuple of lists of pairs.
const MAX_SEQUENCE_DEPTH: usize = 3;

/// One location at which the project may set an option.
#[derive(Clone)]
pub struct OptionValue {
    pub span: Span,
    /// Empty if the library is constructed here with the option's default.
    pub templates: Vec<Template>,
}

impl OptionSource {
    /// Whether the result of [`Self::evaluate_values`] depends on the referring file.
    pub fn is_per_file(&self) -> bool {
        matches!(self.kind, SourceKind::Property | SourceKind::Annotation | SourceKind::Setter)
    }

    /// `reference` is where the project refers to the library.
    pub fn evaluate_values(&self, resolver: &Resolver, reference: Span) -> Vec<OptionValue> {
        let (project, name) = (&resolver.project, self.name.as_str());
        let calls: Vec<CallRef> = match &self.kind {
            SourceKind::Property => {
                let pieces = LibraryState::from_files(project.files)
                    .settings
                    .lookup_setting(name, reference.file);
                let templates = pieces.map(|pieces| vec![Text::from(pieces).to_template()]);
                let value = templates.map(|templates| OptionValue { span: reference, templates });
                return value.into_iter().collect();
            }
            SourceKind::Assignment => {
                let sites = find_assignments(project, name).into_iter().map(OptionSite::Assignment);
                return self.evaluate_sites(resolver, sites);
            }
            SourceKind::Annotation => {
                return self.evaluate_annotations(
                    &mut resolver.create_context_free_interpreter(),
                    reference.file,
                );
            }
            SourceKind::Function { package } => find_external_calls(project, package, name),
            SourceKind::Setter => {
                let unit = project.load_unit(reference.file);
                unit.into_iter().flat_map(|unit| unit.find_calls(name)).collect()
            }
            SourceKind::Method => {
                let mut files = project.files.find_files_containing(name).to_vec();
                files.retain(|&file| {
                    self.arguments
                        .iter()
                        .any(|keyword| project.files.has_name_in_code(file, keyword))
                });
                let units = files.into_iter().filter_map(|file| project.load_unit(file));
                units.flat_map(|unit| unit.find_calls(name)).collect()
            }
        };
        self.evaluate_sites(resolver, calls.into_iter().map(OptionSite::Call))
    }

    /// Evaluates each site in every context that its value depends on.
    fn evaluate_sites<'p>(
        &self,
        resolver: &Resolver<'p>,
        sites: impl Iterator<Item = OptionSite<'p>>,
    ) -> Vec<OptionValue> {
        let roots: Vec<_> = sites
            .map(|site| (OptionQuery { resolver, source: self, site }, Context::default()))
            .collect();
        let leaves = resolver.search_contexts(&roots, 0).into_iter().flatten();
        leaves.filter_map(|leaf| leaf.state.value).collect()
    }

    fn evaluate_annotations(
        &self,
        interpreter: &mut Interpreter,
        file: FileId,
    ) -> Vec<OptionValue> {
        let Some(unit) = interpreter.project.load_unit(file) else { return Vec::new() };
        let mut option_values = Vec::new();
        for annotation in unit.iter_classes().filter_map(|class| class.find_annotation(&self.name))
        {
            let elements = self.arguments.iter().filter_map(|name| annotation.get_argument(name));
            let values: Values =
                elements.flat_map(|element| interpreter.evaluate_in_unit(unit, element)).collect();
            let expand_placeholders = |value| match Value::as_constant(&value) {
                Some(text) => interpreter.expand_placeholders(&text, unit, annotation.span),
                None => value,
            };
            let values = values.into_iter().map(expand_placeholders).collect();
            let texts = evaluate_subscripts(interpreter, values, &[], unit);
            let templates = texts.iter().map(Text::to_template).collect();
            option_values.push(OptionValue { span: annotation.span, templates });
        }
        option_values
    }
}

enum OptionSite<'p> {
    Call(CallRef<'p>),
    Assignment(Assignment<'p>),
}

struct OptionQuery<'a, 'p> {
    resolver: &'a Resolver<'p>,
    source: &'a OptionSource,
    site: OptionSite<'p>,
}

#[derive(Default)]
struct OptionState<'p> {
    /// `None` if the site does not set the option.
    value: Option<OptionValue>,
    /// A variable whose binding would give the value more text.
    variable: Option<ContextVariable<'p>>,
}

impl<'p> ContextQuery<'p> for OptionQuery<'_, 'p> {
    type State = OptionState<'p>;

    fn evaluate(&self, context: &Context<'p>) -> Result<Self::State, Infeasible> {
        let interpreter = &mut self.resolver.create_interpreter(context);
        let (span, texts) = match &self.site {
            OptionSite::Call(call) => (call.name_span, self.evaluate_call(interpreter, *call)),
            OptionSite::Assignment(assignment) => (
                assignment.unit[assignment.value].span,
                self.evaluate_assignment(interpreter, assignment),
            ),
        };
        let Some(texts) = texts else { return Ok(OptionState::default()) };
        let mut unknown_parts = texts.iter().flat_map(Text::iter_symbolic_parts);
        Ok(OptionState {
            variable: unknown_parts.find_map(|part| part.get_direct_variable()),
            value: Some(OptionValue {
                span,
                templates: texts.iter().map(Text::to_template).collect(),
            }),
        })
    }

    fn select_refinement(&self, node: &SearchNode<'p, Self::State>) -> Option<Refinement<'p>> {
        let requested = node.state.variable?;
        let selected = self.resolver.select_variable(requested, false);
        node.context.get_binding(selected).is_none().then_some(Refinement { requested, selected })
    }
}

impl<'p> OptionQuery<'_, 'p> {
    fn evaluate_call(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        call: CallRef<'p>,
    ) -> Option<Vec<Text<'p>>> {
        let frame = interpreter.get_root_frame(call.get_function());
        let arguments = interpreter.bind_arguments(frame, &call.get().arguments);
        let find_argument = |name: &String| match name.parse() {
            Ok(index) => arguments.get_positional(index),
            Err(_) => arguments.get_keyword(name),
        };
        let mut thunks: Vec<&Thunk> =
            self.source.arguments.iter().filter_map(find_argument).collect();
        if thunks.is_empty() {
            if !matches!(self.source.kind, SourceKind::Function { .. }) {
                return None;
            }
            thunks.extend(&arguments.other_keywords);
        }
        let values = thunks.into_iter().flat_map(|thunk| interpreter.force_thunk(thunk)).collect();
        Some(evaluate_subscripts(interpreter, values, &self.source.subscripts, call.unit))
    }

    fn evaluate_assignment(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        assignment: &Assignment<'p>,
    ) -> Option<Vec<Text<'p>>> {
        let subscripts = assignment.strip_subscripts(&self.source.subscripts)?;
        let mut values = interpreter.evaluate_in_unit(assignment.unit, assignment.value);
        if self.source.subscripts.is_empty() {
            values = interpreter.bind_setting(&self.source.name, values);
        }
        let texts = evaluate_subscripts(interpreter, values, subscripts, assignment.unit);
        (!texts.is_empty()).then_some(texts)
    }
}

/// Applies `subscripts` to nested dictionaries. An unknown dictionary gives an unknown value.
fn evaluate_subscripts<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    mut values: Values<'p>,
    subscripts: &[String],
    unit: &'p Unit,
) -> Vec<Text<'p>> {
    for subscript in subscripts {
        let key = Text::from_literal(subscript, None).into_value().into();
        // Celery also accepts a sequence of routers, and of `(pattern, route)` pairs.
        if subscript == "*" {
            let nested = values
                .iter()
                .flat_map(|value| list_nested_dictionaries(interpreter, value, MAX_SEQUENCE_DEPTH));
            let entries =
                nested.map(|dictionary| (Value::Null.into(), dictionary.into())).collect();
            values.push(Value::Map(Rc::new(entries)));
        }
        let apply_subscript = |value: Value<'p>| match (&value, subscript.as_str()) {
            (Value::Map(_), "#") => interpreter.get_elements(&value),
            (Value::Map(entries), "*") => {
                entries.iter().flat_map(|(_, entry)| interpreter.force_thunk(entry)).collect()
            }
            (Value::Map(_), _) => {
                interpreter.get_item(&value, &key, Some(&Value::Null.into()), unit)
            }
            (Value::Unknown(_) | Value::External(_), _) => Values::from([value]),
            _ => Values::new(),
        };
        values = values.into_iter().flat_map(apply_subscript).collect();
    }
    values.retain(|value| !matches!(value, Value::Null));
    if values.is_empty() {
        return Vec::new();
    }
    interpreter.convert_to_texts(values, unit)
}

/// Lists the dictionaries inside nested sequences, and the values of those dictionaries.
fn list_nested_dictionaries<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    sequence: &Value<'p>,
    depth: usize,
) -> Vec<Value<'p>> {
    if depth == 0 || !matches!(sequence, Value::List(_)) {
        return Vec::new();
    }
    let mut dictionaries = Vec::new();
    for item in interpreter.get_elements(sequence) {
        if let Value::Map(entries) = &item {
            dictionaries
                .extend(entries.iter().flat_map(|(_, value)| interpreter.force_thunk(value)));
            dictionaries.push(item);
        } else {
            dictionaries.extend(list_nested_dictionaries(interpreter, &item, depth - 1));
        }
    }
    dictionaries
}
