//! NestJS's injection by token: `@Inject(TOKEN)` or a factory's `inject`, and the provider that
//! `provide`s that token.
//!
//! A parameter that is injected by its class needs no model, since its type declares the class.

use rustc_hash::FxHashMap;

use super::{find_entry, iter_expressions, load_node_units};
use crate::flow::InjectedValue;
use crate::interpreter::{Allocation, Interpreter, Object, Value, Values};
use crate::ir::{Annotation, Expr, ExprId, FunctionId, Platform, Spread};
use crate::libraries::LibraryState;
use crate::semantic::{FunctionRef, Project, StaticType, Symbol, Unit};
use crate::source::{FileId, Span};

/// What identifies a provider.
#[derive(PartialEq, Eq, Hash)]
enum Token {
    Text(String),
    /// The declaration of a variable, a property or a class.
    Declaration(Span),
    /// The declaration of a class, and the name of its static member.
    Member(Span, String),
    External(String),
}

/// The providers of a project.
#[derive(Default)]
pub struct ProviderIndex {
    by_token: FxHashMap<Token, Vec<Provider>>,
    /// The token that a factory's `inject` gives for the parameter at each index.
    factory_tokens: FxHashMap<(FileId, FunctionId, usize), Token>,
}

#[derive(Clone, Copy, PartialEq)]
enum ProviderKind {
    Value,
    Factory,
    Class,
}

struct Provider {
    kind: ProviderKind,
    file: FileId,
    value: ExprId,
}

/// The values of the providers that the container may inject into a parameter of `function`.
pub fn evaluate_injected_parameter<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    function: FunctionRef<'p>,
    index: usize,
) -> Option<Values<'p>> {
    let mut values = Values::new();
    for &Provider { kind, file, value } in find_providers(interpreter.project, function, index) {
        let unit = interpreter.project.files.load_unit(file)?;
        for provided in interpreter.evaluate_in_unit(unit, value) {
            match (kind, provided) {
                (ProviderKind::Value, provided) => values.push(provided),
                (ProviderKind::Factory, Value::Function(factory)) => {
                    let frame = interpreter.get_root_frame(factory.function);
                    values.extend(interpreter.evaluate_returns(frame));
                }
                (ProviderKind::Class, Value::Class(class)) => {
                    values.push(Value::Object(
                        Object::from_exact_class(class.class, Allocation::Unknown).into(),
                    ));
                }
                _ => return None,
            }
        }
    }
    (!values.is_empty()).then_some(values)
}

/// Lists the values that are injected into parameters whose declared type does not tell their class.
pub fn list_injected_values<'p>(project: &Project<'p>) -> Vec<InjectedValue<'p>> {
    let (files, mut injected) = (project.files, Vec::new());
    let providers = get_provider_index(project);
    if providers.by_token.is_empty() {
        return injected;
    }
    let factories = (providers.factory_tokens.keys())
        .filter_map(|&(file, factory, _)| Some(files.load_unit(file)?.get_ref(factory)));
    let units = load_node_units(files, "Inject").into_iter();
    let mut consumers: Vec<_> =
        units.flat_map(Unit::iter_top_level_functions).chain(factories).collect();
    consumers.sort_by_key(|function| (function.unit.file, function.id));
    consumers.dedup();
    for function in consumers {
        for index in 0..function.params.len() {
            for provider in find_providers(project, function, index) {
                if provider.kind != ProviderKind::Class
                    && let Some(unit) = files.load_unit(provider.file)
                {
                    injected.push(InjectedValue {
                        source: unit.get_ref(provider.value),
                        is_factory: provider.kind == ProviderKind::Factory,
                        function,
                        index,
                    });
                }
            }
        }
    }
    injected
}

fn get_provider_index<'p>(project: &Project<'p>) -> &'p ProviderIndex {
    let index = &LibraryState::from_files(project.files).nest_providers;
    // Collecting them lowers files in parallel, which must not happen under the lock.
    index.get().unwrap_or_else(|| {
        let collected = collect_providers(project);
        index.get_or_init(|| collected)
    })
}

fn collect_providers(project: &Project) -> ProviderIndex {
    let kinds = [
        ("useValue", ProviderKind::Value),
        ("useFactory", ProviderKind::Factory),
        ("useClass", ProviderKind::Class),
    ];
    let mut index = ProviderIndex::default();
    for (name, kind) in kinds {
        for unit in load_node_units(project.files, name) {
            for object in iter_expressions(unit) {
                let Some(value) = find_entry(unit, object, name) else { continue };
                let provided = find_entry(unit, object, "provide");
                if let Some(token) = provided.and_then(|token| resolve_token(project, unit, token))
                {
                    let provider = Provider { kind, file: unit.file, value };
                    index.by_token.entry(token).or_default().push(provider);
                }
                if let Some(inject) = find_entry(unit, object, "inject")
                    && let Expr::List(tokens) = &unit[unit.resolve_definition(inject)].expr
                    && let StaticType::Function(factory) = project.infer_type(unit, value)
                {
                    let items = tokens.iter().take_while(|item| item.spread == Spread::No);
                    for (position, item) in items.enumerate() {
                        if let Some(token) = resolve_token(project, unit, item.value) {
                            let parameter = (factory.unit.file, factory.id, position);
                            index.factory_tokens.insert(parameter, token);
                        }
                    }
                }
            }
        }
    }
    index
}

fn find_providers<'p>(
    project: &Project<'p>,
    function: FunctionRef<'p>,
    index: usize,
) -> &'p [Provider] {
    if function.unit.language.get_platform() != Platform::Node {
        return &[];
    }
    let providers = get_provider_index(project);
    let mut annotations = function.get().params[index].annotations.iter();
    let annotated =
        annotations.find_map(|annotation| find_injected_token(project, function.unit, annotation));
    let listed = providers.factory_tokens.get(&(function.unit.file, function.id, index));
    let token = annotated.as_ref().or(listed);
    token.and_then(|token| providers.by_token.get(token)).map_or(&[], Vec::as_slice)
}

/// Returns the token of `@Inject(token)`, or of a project's function that returns that decorator.
fn find_injected_token<'p>(
    project: &Project<'p>,
    unit: &'p Unit,
    annotation: &'p Annotation,
) -> Option<Token> {
    if annotation.get_simple_name() == "Inject" {
        return resolve_token(project, unit, annotation.get_argument("value")?);
    }
    let Symbol::Global(home, definition) = project.resolve_global(unit, &annotation.name)? else {
        return None;
    };
    let Expr::Function(function) = home[home.resolve_definition(definition)].expr else {
        return None;
    };
    let &Expr::Call(call) = &home[home.get_ref(function).get_body().returns.first()?.1].expr else {
        return None;
    };
    let call = home.get_ref(call);
    (call.get_name() == "Inject")
        .then(|| resolve_token(project, home, call.arguments.first()?.value))?
}

fn resolve_token<'p>(project: &Project<'p>, unit: &'p Unit, token: ExprId) -> Option<Token> {
    let identify_value = |unit: &'p Unit, expr| {
        let definition = &unit[unit.resolve_definition(expr)];
        match &definition.expr {
            Expr::Text(text) => Token::Text(text.to_string()),
            _ => Token::Declaration(definition.span),
        }
    };
    let symbol = match &unit[token].expr {
        Expr::Attr(object, name)
            if let StaticType::Literal(table) = project.infer_type(unit, *object) =>
        {
            return Some(identify_value(table.unit, find_entry(table.unit, table.id, name)?));
        }
        // Top-level code reads a global's definition.
        Expr::Local { name: Some(name), .. } => project.resolve_global(unit, name),
        &Expr::Class(class) => Some(Symbol::Class(unit.get_ref(class))),
        _ => project.resolve_reference(unit, token),
    };
    Some(match symbol {
        Some(Symbol::Global(home, definition)) => identify_value(home, definition),
        Some(Symbol::Class(class)) => Token::Declaration(class.name_span),
        Some(Symbol::Member(class, name)) => Token::Member(class.name_span, name.to_string()),
        Some(Symbol::External(path)) => Token::External(path.to_string()),
        Some(Symbol::Module(_)) | None => identify_value(unit, token),
    })
}
