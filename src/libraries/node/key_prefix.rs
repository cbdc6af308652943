//! The prefix that an option of a client puts before every key, such as ioredis's `keyPrefix`.
//!
//! The prefix comes from the construction that the receiver of a call evaluates to, in every calling
//! context. Where no construction is found, as for an injected client, it is the one on which all
//! constructions in the package agree, and otherwise a placeholder. A construction whose options are
//! not known has no prefix, and is reported if the project gives the option anywhere.

use serde::Deserialize;

use super::{find_entry, iter_expressions, load_node_units};
use crate::flow::{CallRole, TrackedValue};
use crate::interpreter::{
    Arguments, Callee, Context, ContextQuery, ContextVariable, Infeasible, Interpreter,
    ModelledObject, Refinement, Resolver, SearchNode, Text, Thunk, Value, Values,
    create_unsupported_value,
};
use crate::libraries::KeyTransform;
use crate::libraries::key_transform::Affixes;
use crate::libraries::redis::{self, Client, flow::to_receiver_id};
use crate::limits::MAX_RECEIVER_BINDINGS;
use crate::semantic::{CallRef, StaticType};
use crate::source::{FileId, iter_parent_directories, join_path};
use crate::template::UnknownReason;

/// The maximum depth of the objects that hold a client's options.
const MAX_OPTION_DEPTH: usize = 4;

/// The `[key-prefix]` section of a client's table.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct KeyPrefixTable {
    /// The option's name, or several separated by `|`.
    option: &'static str,
    /// The prefix of a client that is not given the option.
    default: &'static str,
    /// Follows a prefix that is not empty.
    separator: &'static str,
    /// The options whose values hold further options.
    nested: Vec<&'static str>,
    /// The methods that take options, as the client's constructor does.
    factories: Vec<&'static str>,
}

/// The prefixes of a receiver in one context.
#[derive(Default)]
struct Prefixes<'p> {
    alternatives: Vec<Affixes>,
    /// Some value of the receiver has no known construction.
    is_incomplete: bool,
    variable: Option<ContextVariable<'p>>,
    /// A construction with an argument that is not known, and that may have the option.
    unknown_construction: Option<CallRef<'p>>,
}

/// What the arguments of a construction give for the option.
#[derive(Default)]
struct OptionValues<'p> {
    values: Values<'p>,
    /// A variable whose binding may show other values.
    variable: Option<ContextVariable<'p>>,
    /// An argument, or an object that is spread into one, is not known.
    has_unknown_options: bool,
}

#[derive(Default)]
pub struct KeyPrefix<'p> {
    pub transform: KeyTransform<'p>,
    /// A construction that may give the client a prefix which `transform` lacks.
    pub unknown_construction: Option<CallRef<'p>>,
}

/// Evaluates what the client that `call` is made on adds to its keys.
pub fn evaluate_key_prefix<'p>(
    resolver: &Resolver<'p>,
    client: &'static Client,
    call: CallRef<'p>,
) -> KeyPrefix<'p> {
    let Some(table) = &client.key_prefix else { return KeyPrefix::default() };
    let is_unused = |name| resolver.project.files.find_files_containing(name).is_empty();
    if table.default.is_empty() && table.option.split('|').all(is_unused) {
        return KeyPrefix::default();
    }
    let mut prefixes = search_prefixes(resolver, table, call, Subject::Receiver);
    if prefixes.is_incomplete && prefixes.alternatives.is_empty() {
        let constructions = list_constructions(resolver, client, table, call.unit.file);
        for construction in constructions {
            prefixes.add_prefixes(search_prefixes(
                resolver,
                table,
                construction,
                Subject::Arguments,
            ));
        }
        if prefixes.alternatives.len() > 1 {
            tracing::debug!(client = client.name, "the constructions have different key prefixes");
            prefixes.alternatives = vec![Affixes::from_unsupported("keyPrefix")];
        }
    }
    let transform = KeyTransform {
        affixes: prefixes.alternatives,
        skips_patterns: true,
        is_namespace: !table.default.is_empty(),
        ..KeyTransform::default()
    };
    let is_reported = prefixes.unknown_construction.is_some() && has_option_entry(resolver, table);
    KeyPrefix {
        transform,
        unknown_construction: if is_reported { prefixes.unknown_construction } else { None },
    }
}

/// Whether an object literal of the project has the option.
fn has_option_entry(resolver: &Resolver, table: &KeyPrefixTable) -> bool {
    table.option.split('|').any(|name| {
        let mut units = load_node_units(resolver.project.files, name).into_iter();
        units.any(|unit| {
            iter_expressions(unit).any(|object| find_entry(unit, object, name).is_some())
        })
    })
}

/// Returns the prefixes that remain of several in the context of `interpreter`, if that has only
/// known constructions for the receiver of `call`.
pub fn narrow_key_prefix<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    client: &Client,
    call: CallRef<'p>,
) -> Option<Vec<Affixes>> {
    let prefixes = evaluate_receiver(interpreter, client.key_prefix.as_ref()?, call);
    (!prefixes.is_incomplete && prefixes.variable.is_none()).then_some(prefixes.alternatives)
}

impl<'p> Prefixes<'p> {
    fn add_prefixes(&mut self, other: Self) {
        for affixes in other.alternatives {
            if self.alternatives.iter().all(|known| known.prefix != affixes.prefix) {
                self.alternatives.push(affixes);
            }
        }
        self.is_incomplete |= other.is_incomplete;
        self.variable = self.variable.or(other.variable);
        self.unknown_construction = self.unknown_construction.or(other.unknown_construction);
    }

    /// Records what `option`, from the arguments of `construction`, leaves open.
    fn record_unknowns(&mut self, option: &OptionValues<'p>, construction: CallRef<'p>) {
        self.variable = self.variable.or(option.variable);
        if option.has_unknown_options && option.values.is_empty() {
            self.unknown_construction = Some(construction);
        }
    }
}

#[derive(Clone, Copy)]
enum Subject {
    Receiver,
    /// The call is a construction.
    Arguments,
}

struct PrefixQuery<'a, 'p> {
    resolver: &'a Resolver<'p>,
    table: &'a KeyPrefixTable,
    call: CallRef<'p>,
    subject: Subject,
}

impl<'p> ContextQuery<'p> for PrefixQuery<'_, 'p> {
    type State = Prefixes<'p>;

    fn evaluate(&self, context: &Context<'p>) -> Result<Self::State, Infeasible> {
        let interpreter = &mut self.resolver.create_interpreter(context);
        Ok(match self.subject {
            Subject::Receiver => evaluate_receiver(interpreter, self.table, self.call),
            Subject::Arguments => {
                let frame = interpreter.get_root_frame(self.call.get_function());
                let arguments = interpreter.bind_arguments(frame, &self.call.get().arguments);
                let option = find_option(interpreter, self.table, &arguments);
                let mut prefixes = Prefixes::default();
                prefixes.record_unknowns(&option, self.call);
                prefixes.with_values(interpreter, self.table, option.values, self.call)
            }
        })
    }

    fn select_refinement(&self, node: &SearchNode<'p, Self::State>) -> Option<Refinement<'p>> {
        let requested = node.state.variable?;
        let selected = self.resolver.select_variable(requested, false);
        let is_open = node.context.0.len() < *MAX_RECEIVER_BINDINGS
            && node.context.get_binding(selected).is_none();
        is_open.then_some(Refinement { requested, selected })
    }
}

impl<'p> Prefixes<'p> {
    /// Adds the prefix for each of the option's `values`; with none, the default.
    fn with_values(
        mut self,
        interpreter: &mut Interpreter<'_, 'p>,
        table: &KeyPrefixTable,
        values: Values<'p>,
        call: CallRef<'p>,
    ) -> Self {
        let is_null = |value: &Value| matches!(value, Value::Null);
        let has_default = values.is_empty() || values.iter().any(is_null);
        let mut texts = if values.iter().all(is_null) {
            Vec::new()
        } else {
            interpreter.convert_to_texts(values, call.unit)
        };
        texts.extend(has_default.then(|| Text::from_literal(table.default, None)));
        for mut text in texts {
            if !text.parts.is_empty() {
                text.append_text(&Text::from_literal(table.separator, None));
            }
            let variable = text.iter_symbolic_parts().find_map(|part| part.variable);
            self.add_prefixes(Self {
                alternatives: vec![Affixes::from_prefix(&text)],
                variable,
                ..Self::default()
            });
        }
        self
    }
}

fn search_prefixes<'p>(
    resolver: &Resolver<'p>,
    table: &KeyPrefixTable,
    call: CallRef<'p>,
    subject: Subject,
) -> Prefixes<'p> {
    let roots = [(PrefixQuery { resolver, table, call, subject }, Context::default())];
    let mut prefixes = Prefixes::default();
    for leaf in resolver.search_contexts(&roots, 0).into_iter().flatten() {
        prefixes.add_prefixes(leaf.state);
    }
    prefixes
}

fn evaluate_receiver<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    table: &KeyPrefixTable,
    call: CallRef<'p>,
) -> Prefixes<'p> {
    let frame = interpreter.get_root_frame(call.get_function());
    let mut prefixes = Prefixes::default();
    for callee in interpreter.resolve_callees(frame, call) {
        if let Callee::Modelled(client, ..) = callee {
            prefixes.add_prefixes(evaluate_client(interpreter, table, &client, call));
        }
    }
    prefixes.is_incomplete |= prefixes.alternatives.is_empty();
    prefixes
}

/// The last call that is given the option decides.
fn evaluate_client<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    table: &KeyPrefixTable,
    client: &ModelledObject<'p>,
    call: CallRef<'p>,
) -> Prefixes<'p> {
    let recorded_calls =
        client.iter_ancestors().flat_map(|object| object.recorded_calls.iter().rev());
    let (mut prefixes, mut is_constructed) = (Prefixes::default(), false);
    for recorded in recorded_calls.filter(|recorded| {
        recorded.name == "__call__" || table.factories.contains(&&*recorded.name)
    }) {
        let option = find_option(interpreter, table, &recorded.arguments);
        prefixes.record_unknowns(&option, recorded.call);
        if !option.values.is_empty() {
            return prefixes.with_values(interpreter, table, option.values, call);
        }
        is_constructed = recorded.name != "duplicate";
    }
    if is_constructed {
        return prefixes.with_values(interpreter, table, Values::new(), call);
    }
    let variable = client.iter_ancestors().find_map(|object| object.variable);
    Prefixes { is_incomplete: true, variable, ..prefixes }
}

fn find_option<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    table: &KeyPrefixTable,
    arguments: &Arguments<'p>,
) -> OptionValues<'p> {
    let (mut found, mut variable, mut has_unknown_options) = (Values::new(), None, false);
    let mut pending: Vec<(Thunk, usize)> =
        arguments.positional.iter().map(|argument| (argument.clone(), 0)).collect();
    while let Some((options, depth)) = pending.pop() {
        if depth == MAX_OPTION_DEPTH {
            continue;
        }
        for value in interpreter.force_thunk(&options) {
            match value {
                Value::Map(entries) => {
                    // A later entry replaces an earlier one, unless it is optional.
                    let mut is_replaced = false;
                    for (key, entry) in entries.iter().rev() {
                        let keys = interpreter.force_thunk(key);
                        match keys.first().and_then(Value::as_constant) {
                            Some(name)
                                if table.option.split('|').any(|option| option == name)
                                    && !is_replaced =>
                            {
                                found.extend(interpreter.force_thunk(entry));
                                is_replaced = keys.len() == 1;
                            }
                            Some(name) if table.nested.contains(&&*name) => {
                                pending.push((entry.clone(), depth + 1))
                            }
                            None if !is_replaced => {
                                has_unknown_options |= depth == 0;
                                variable = variable.or(keys.iter().find_map(Value::get_variable))
                            }
                            _ => {}
                        }
                    }
                }
                Value::List(list) => {
                    pending.extend(list.iter().map(|item| (item.clone(), depth + 1)))
                }
                Value::Function(factory) if depth > 0 => {
                    let frame = interpreter.get_root_frame(factory.function);
                    pending.push((interpreter.evaluate_returns(frame).into(), depth));
                }
                Value::Unknown(symbolic) if symbolic.kind.is_none() => {
                    has_unknown_options |= depth == 0 && symbolic.reason != UnknownReason::Setting;
                    variable = variable.or(symbolic.variable)
                }
                // Without its options, the keys of a library with a default prefix are not known.
                Value::External(_) if depth == 0 && !table.default.is_empty() => {
                    found.extend(create_unsupported_value())
                }
                Value::External(_) => has_unknown_options |= depth == 0,
                _ => {}
            }
        }
    }
    OptionValues { values: found, variable, has_unknown_options }
}

/// Lists the constructions of `client` in the package of `file`, or else in the whole project.
fn list_constructions<'p>(
    resolver: &Resolver<'p>,
    client: &Client,
    table: &KeyPrefixTable,
    file: FileId,
) -> Vec<CallRef<'p>> {
    let project = &resolver.project;
    let reached_calls =
        resolver.library_flow.calls.iter().filter(|reached| reached.role == CallRole::Callee);
    let constructions = reached_calls.filter_map(|reached| {
        let receiver = match reached.value {
            TrackedValue::LibrarySymbol(receiver) => receiver,
            TrackedValue::LibraryMethod(receiver, name) if name != "duplicate" && table.factories.contains(&name) => receiver,
            _ => return None,
        };
        // The constructor of a subclass passes its own options to that of the client.
        let is_subclass = matches!(project.infer_type(reached.call.unit, reached.call.callee), StaticType::Class(class)
            if !project.list_inherited_methods(class, crate::ir::CONSTRUCTOR).is_empty());
        (redis::get_receiver(to_receiver_id(receiver)).client.name == client.name && !is_subclass).then_some(reached.call)
    });
    let mut constructions: Vec<_> = constructions.collect();
    constructions.sort_unstable();
    constructions.dedup();

    let sources = project.files.sources;
    let find_package = |file: FileId| {
        iter_parent_directories(&sources[file].path).find(|directory| {
            let manifest = join_path(directory, "package.json");
            sources.data_files.binary_search_by(|file| file.path.cmp(&manifest)).is_ok()
        })
    };
    let is_in_package = |call: &CallRef| find_package(call.unit.file) == find_package(file);
    if constructions.iter().any(is_in_package) {
        constructions.retain(is_in_package);
    }
    constructions
}
