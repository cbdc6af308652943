//! Resolves a call on a client to a row of the client tables, and binds its arguments to roles.

use std::rc::Rc;

use smallvec::SmallVec;

use super::words::{assign_mixed_options, assign_object, assign_words};
use crate::interpreter::{
    Arguments, Callee, Callees, ContextBinding, FrameId, Interpreter, List, ModelledObject,
    RecordedCall, SymbolicValue, Text, Thunk, Value, Values, create_run_time_value,
};
use crate::ir::Platform;
use crate::libraries::node::scripts::expand_script_call;
use crate::libraries::redis::{
    self as clients, Command, Kind, Method, Param, ReceiverId, Role, TimeUnit,
};
use crate::semantic::CallRef;
use crate::template::UnknownReason;

/// The value of go-redis's `KeepTTL`.
const KEEP_TTL_NANOS: f64 = -1.0;

pub type Roles<'p> = Vec<(Role, Thunk<'p>)>;

/// A call on a client, with its options and raw command words expanded.
#[derive(Default)]
pub struct CommandInvocation<'p> {
    pub method: Option<&'static Method>,
    /// `None` if it has no row in the table. If it may use a key all the same, its name has the role
    /// [`Role::Command`].
    pub command: Option<&'static Command>,
    pub roles: Roles<'p>,
    /// Some arguments are unknown, so a TTL may be among them.
    pub hidden: Option<Thunk<'p>>,
    /// Its TTL follows a word such as EX, so the command fails if that is null.
    pub is_ttl_required: bool,
}

impl<'p> CommandInvocation<'p> {
    pub fn iter_arguments(&self, role: Role) -> impl Iterator<Item = &Thunk<'p>> {
        self.roles.iter().filter(move |(given, _)| *given == role).map(|(_, value)| value)
    }

    pub fn get_argument(&self, role: Role) -> Option<&Thunk<'p>> {
        self.iter_arguments(role).next()
    }
}

/// Resolves calls on clients to Redis commands.
pub trait CommandResolution<'p> {
    /// The commands that `call` sends. `known` is the receiver type that the sink search found.
    fn resolve_commands(
        &mut self,
        frame: FrameId,
        call: CallRef<'p>,
        known: ReceiverId,
    ) -> Vec<CommandInvocation<'p>>;

    /// The command of the table row that `name` and `arguments` select.
    fn resolve_method_command(
        &mut self,
        handle: &ModelledObject<'p>,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> Option<CommandInvocation<'p>>;

    /// The command whose name and wire arguments are `words`.
    fn resolve_raw_command(&mut self, words: &List<'p>) -> CommandInvocation<'p>;
}

impl<'p> CommandResolution<'p> for Interpreter<'_, 'p> {
    fn resolve_commands(
        &mut self,
        frame: FrameId,
        call: CallRef<'p>,
        known: ReceiverId,
    ) -> Vec<CommandInvocation<'p>> {
        let receiver = clients::get_receiver(known);
        let is_plain = !receiver.has_state()
            && receiver.methods.contains_key(call.get_name())
            && call.get_receiver().is_some();
        let (mut open, mut is_unknown) = (create_run_time_value("key"), false);
        let mut invocation = Vec::new();
        for callee in if is_plain { Callees::new() } else { self.resolve_callees(frame, call) } {
            match callee {
                Callee::Modelled(handle, name, arguments) => {
                    invocation.extend(self.resolve_method_command(&handle, &name, &arguments))
                }
                Callee::Other(values) if !values.is_empty() => (open, is_unknown) = (values, true),
                _ => {}
            }
        }
        if invocation.is_empty() {
            let open = (!is_plain).then(|| Thunk::from(open));
            let handle = ModelledObject {
                key: if receiver.bound { open.clone() } else { None },
                script: open.clone(),
                ..ModelledObject::new(known)
            };
            let name = if receiver.methods.contains_key(call.get_name()) {
                call.get_name()
            } else {
                "__call__"
            };
            if let Some(callee) = open
                && is_unknown
                && !receiver.methods.contains_key(name)
            {
                let roles = vec![(Role::Command, callee)];
                return vec![CommandInvocation { roles, ..CommandInvocation::default() }];
            }
            let arguments = self.bind_arguments(frame, &call.get().arguments);
            invocation.extend(self.resolve_method_command(&handle, name, &arguments));
        }
        for command in &mut invocation {
            super::chains::assign_chain_roles(self, command, receiver.client, frame, call);
        }
        if let [batch] = &invocation[..]
            && batch.method.is_some_and(|method| method.lists_commands)
            && let Some(commands) = batch.get_argument(Role::Value).cloned()
            && !matches!(self.force_thunk(&commands)[..], [Value::Map(_)])
        {
            let commands = self.force_elements(&commands);
            let resolve_command = |words: Value<'p>| {
                let words = self.force_list(&words.into());
                self.resolve_raw_command(&words)
            };
            return commands.into_iter().map(resolve_command).collect();
        }
        for lock in invocation
            .iter_mut()
            .filter(|invocation| invocation.method.is_some_and(|method| method.indirect))
        {
            if receiver
                .client
                .lock
                .as_ref()
                .is_some_and(|methods| is_only_probed(call, methods.probe))
            {
                lock.command = clients::find_command("GET");
            }
        }
        invocation
    }

    fn resolve_method_command(
        &mut self,
        handle: &ModelledObject<'p>,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> Option<CommandInvocation<'p>> {
        let receiver = clients::get_receiver(handle.type_id);
        let Some(overloads) = receiver.methods.get(name) else {
            let words = expand_script_call(self, receiver.client, name, arguments)?;
            return Some(self.resolve_raw_command(&words));
        };
        if overloads[0].has_subcommand {
            let words = arguments.prepend_receiver(Value::from_text(name).into());
            return Some(self.resolve_raw_command(&words.positional));
        }
        let stripped;
        let arguments = if overloads[0].is_wire {
            stripped = strip_client_arguments(self, &overloads[0].params, arguments);
            &stripped
        } else {
            arguments
        };
        // Where the table has no parameter names, named arguments are taken in their written order.
        let reordered;
        let arguments =
            if arguments.keywords.is_empty() || receiver.client.platform != Platform::Jvm {
                arguments
            } else {
                let mut named = arguments.keywords.clone();
                named.sort_by_key(|(keyword, _)| keyword != "key");
                let mut positional = arguments.positional.clone();
                named.into_iter().for_each(|(_, value)| positional.push_item(value));
                reordered = Arguments::from_list(positional);
                &reordered
            };
        let with_key_count = insert_key_count(self, handle, overloads[0], arguments);
        let arguments = with_key_count.as_deref().unwrap_or(arguments);
        let candidates: Vec<_> = overloads
            .iter()
            .copied()
            .filter(|method| accepts_argument_count(&method.params, &arguments.positional))
            .collect();
        let method = match candidates[..] {
            [only] => only,
            [] if overloads.len() == 1
                && (overloads[0].is_wire
                    || overloads[0].params.iter().any(|param| param.keyword.is_some())) =>
            {
                overloads[0]
            }
            _ => candidates
                .into_iter()
                .find(|method| matches_parameter_kinds(self, &method.params, arguments))?,
        };
        let mut invocation = CommandInvocation {
            method: Some(method),
            command: method.command,
            hidden: arguments.other_keywords.clone(),
            ..CommandInvocation::default()
        };
        if receiver.bound && name != "__call__" {
            // Unless the search ended at a function without callers, a dependency made the object.
            let create_unknown_key = || {
                let is_parameter = handle.variable.is_some()
                    || self
                        .context
                        .0
                        .iter()
                        .any(|&(_, binding)| binding == ContextBinding::Outside);
                let reason =
                    if is_parameter { UnknownReason::Parameter } else { UnknownReason::External };
                SymbolicValue { variable: handle.variable, ..SymbolicValue::new("key", reason) }
                    .into_values()
                    .into()
            };
            invocation
                .roles
                .push((Role::Key, handle.key.clone().unwrap_or_else(create_unknown_key)));
        }
        invocation.roles.extend(handle.script.clone().map(|script| (Role::Script, script)));
        invocation
            .roles
            .extend(method.implies.iter().map(|&flag| (flag, Value::Bool(true).into())));
        assign_roles(self, &mut invocation, &method.params, arguments, Some(receiver.client));
        recognize_keep_ttl(self, &mut invocation, method, receiver.client);
        if let Some(default) = method.default_key {
            let given = invocation.roles.extract_if(.., |(role, _)| *role == Role::Key).last();
            let keys = given.map_or_else(
                || SmallVec::from([Text::from_literal(default, None).into_value()]),
                |argument| self.force_thunk(&argument.1),
            );
            let is_hashed = invocation.get_argument(Role::Hashed).is_some_and(|flag| {
                self.force_thunk(flag).iter().any(|value| !matches!(value, Value::Bool(false)))
            });
            let mut keys: Values = keys.into_iter().map(replace_format_fields).collect();
            for key in &mut keys {
                if is_hashed && let Value::Text(text) = key {
                    let digest = SymbolicValue::new("digest", UnknownReason::RunTime);
                    std::rc::Rc::make_mut(text).append_text(&Text::from_symbolic(digest));
                }
            }
            invocation.roles.push((Role::Key, keys.into()));
        }
        // The key is inside an options object that cannot be evaluated.
        if invocation.command.is_some_and(|command| command.effect.is_some())
            && method.params.iter().any(|param| param.role == Role::Options)
            && invocation.get_argument(Role::Key).is_none()
        {
            let key = SymbolicValue::new("key", UnknownReason::External);
            invocation.roles.push((Role::Key, key.into_values().into()));
        }
        Some(invocation)
    }

    fn resolve_raw_command(&mut self, words: &List<'p>) -> CommandInvocation<'p> {
        let mut invocation = CommandInvocation::default();
        assign_raw(self, &mut invocation, words);
        invocation
    }
}

/// Returns `arguments` with the number of keys that the script `handle` was constructed with, if
/// `method` takes it from there.
fn insert_key_count<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    handle: &ModelledObject<'p>,
    method: &Method,
    arguments: &Arguments<'p>,
) -> Option<Rc<Arguments<'p>>> {
    if !method.inherits_key_count {
        return None;
    }
    let index = method.params.iter().position(|param| param.role == Role::KeyCount)?;
    let count = (handle.recorded_calls.first())
        .and_then(|construction| construction.arguments.get_positional(0).cloned())
        .unwrap_or_else(|| create_run_time_value("count").into());
    let mut positional = arguments.positional.clone();
    if interpreter.force_number(&count).is_none_or(|count| count >= 0.0) {
        positional.items.insert(index.min(positional.items.len()), count);
    }
    Some(Arguments::from_list(positional))
}

/// Replaces a TTL that stands for KEEPTTL by [`Role::KeepTtl`]: [`KEEP_TTL_NANOS`], or the result of
/// the client's option with that role.
fn recognize_keep_ttl<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    method: &Method,
    client: &clients::Client,
) {
    let is_option = |call: &RecordedCall| client.options.get(&*call.name) == Some(&Role::KeepTtl);
    for (role, value) in &mut invocation.roles {
        let keeps_ttl = match role {
            Role::Ttl(TimeUnit::Nanos) if method.zero_is_persistent => {
                interpreter.force_number(value) == Some(KEEP_TTL_NANOS)
            }
            Role::Duration if method.command.is_some_and(|command| command.name == "SET") => {
                matches!(&interpreter.force_thunk(value)[..], [Value::External(ttl)] if ttl.recorded_calls.iter().any(is_option))
            }
            _ => false,
        };
        if keeps_ttl {
            (*role, *value) = (Role::KeepTtl, Value::Bool(true).into());
        }
    }
}

/// Returns the arguments that go over the wire: without the client's own options before them and
/// a callback after them, and with the items of a list that stands for several.
fn strip_client_arguments<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    params: &[Param],
    arguments: &Arguments<'p>,
) -> Arguments<'p> {
    let mut list = arguments.positional.clone();
    let is_options = |value: &Value| matches!(value, Value::External(options) if clients::is_options_type(&options.path));
    if list.items.len() > 1 && interpreter.force_thunk(&list.items[0]).iter().any(is_options) {
        list.items.remove(0);
    }
    let is_callback = |value: &Value| value.get_kind() == Some(Kind::Function);
    let takes_any_count = params
        .iter()
        .any(|param| param.variadic && !matches!(param.role, Role::Other | Role::Member));
    if takes_any_count && list.rest.is_empty() {
        list.items.pop_if(|last| interpreter.force_thunk(last).iter().any(is_callback));
    }
    if list.items.len() == 1 && params.iter().filter(|param| !param.variadic).count() > 1 {
        list = interpreter.flatten_arguments(&list);
    }
    Arguments { positional: list, ..Arguments::default() }
}

/// Whether the lock that `construction` returns is only asked, by `probe`, whether it is held.
fn is_only_probed(construction: CallRef, probe: &str) -> bool {
    let (unit, function) = (construction.unit, construction.get_function());
    let is_lock = |expr| unit.resolve_definition(expr) == construction.expr;
    let mut uses =
        function.iter_calls().filter(|call| call.get_receiver().is_some_and(is_lock)).peekable();
    let may_escape = || {
        function.parent.is_none()
            || function.iter_nested_functions().next().is_some()
            || function.get_body().returns.iter().any(|&(_, value)| is_lock(value))
            || construction.get_fragment().stores.iter().any(|store| is_lock(store.value))
            || function
                .iter_calls()
                .any(|call| call.arguments.iter().any(|argument| is_lock(argument.value)))
    };
    !construction.managed
        && uses.peek().is_some()
        && uses.all(|call| call.get_name() == probe)
        && !may_escape()
}

fn assign_raw<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    words: &List<'p>,
) {
    let Some(first) = words.items.first().and_then(|first| interpreter.evaluate_word(first)) else {
        return invocation
            .roles
            .extend(words.iter().next().map(|name| (Role::Command, name.clone())));
    };
    let mut name_words: Vec<_> = first.split_whitespace().collect();
    let mut rest = words.skip_items(1);
    let Some(name) = name_words.first().copied() else { return };
    let has_key = clients::find_command(name).is_some_and(|command| command.effect.is_some());
    let next = if has_key { None } else { rest.items.first() };
    let second =
        name_words.get(1).map(|word| word.to_string()).or_else(|| interpreter.evaluate_word(next?));
    invocation.command =
        second.and_then(|second| clients::find_command(&format!("{name} {second}")));
    match invocation.command {
        Some(_) if name_words.len() == 1 => rest = rest.skip_items(1),
        Some(_) => drop(name_words.remove(1)),
        None => invocation.command = clients::find_command(name),
    }
    rest.items.splice(
        ..0,
        name_words[1..].iter().map(|word| Text::from_literal(word, None).into_value().into()),
    );
    if invocation.command.is_none() && !super::commands::is_keyless_command(name) {
        invocation.roles.push((Role::Command, words.items[0].clone()));
    }
    invocation.hidden = rest.rest.first().cloned();
    if let Some(command) = invocation.command {
        assign_roles(interpreter, invocation, &command.params, &Arguments::from_list(rest), None);
    }
}

fn matches_parameter_kinds<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    params: &[Param],
    arguments: &Arguments<'p>,
) -> bool {
    params.iter().zip(&arguments.positional.items).all(|(param, argument)| {
        param.kind.is_none_or(|kind| {
            let values = interpreter.force_thunk(argument);
            values.is_empty() || values.iter().any(|value| may_have_kind(value, kind))
        })
    })
}

/// Whether `value` can be the argument for a parameter of `kind`.
pub fn may_have_kind(value: &Value, kind: Kind) -> bool {
    match value {
        Value::External(external)
            if !external.recorded_calls.is_empty() && clients::is_options_type(&external.path) =>
        {
            kind == Kind::Object
        }
        Value::External(_) => kind != Kind::Number || !is_time(value),
        Value::Unknown(symbolic) if symbolic.library_type.is_some() => {
            !matches!(kind, Kind::Text | Kind::Number)
        }
        _ => value.get_kind().is_none_or(|given| given == kind),
    }
}

fn assign_roles<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    params: &[Param],
    arguments: &Arguments<'p>,
    client: Option<&clients::Client>,
) {
    let mut rest = arguments.positional.clone();
    let mut key_count = None;
    let is_wire = invocation.method.is_some_and(|method| method.is_wire);
    for (index, param) in params.iter().enumerate() {
        let given = match param.keyword.and_then(|keywords| {
            keywords.split('|').find_map(|keyword| arguments.get_keyword(keyword))
        }) {
            Some(value) => List { items: vec![value.clone()], rest: Vec::new() },
            None if param.variadic => {
                let kept = params[index + 1..]
                    .iter()
                    .filter(|param| !param.optional && !param.variadic)
                    .count();
                let count = if rest.rest.is_empty() {
                    rest.items.len().saturating_sub(kept)
                } else {
                    rest.items.len()
                };
                let count = match key_count {
                    Some(keys) if param.role == Role::Key => count.min(keys),
                    _ => count,
                };
                let is_last = key_count.is_none_or(|keys| param.role != Role::Key || keys > count);
                let items = rest.items.drain(..count).collect();
                List {
                    items,
                    rest: if is_last { std::mem::take(&mut rest.rest) } else { Vec::new() },
                }
            }
            None if !rest.items.is_empty() => {
                List { items: vec![rest.items.remove(0)], rest: Vec::new() }
            }
            None if !param.optional && !rest.rest.is_empty() => {
                List { items: rest.rest[..1].to_vec(), rest: Vec::new() }
            }
            None => continue,
        };
        let get_argument = || match &given.items[..] {
            [only] if given.rest.is_empty() && !param.variadic => only.clone(),
            _ => Value::List(Rc::new(given.clone())).into(),
        };
        match param.role {
            Role::Other => {}
            Role::KeyCount => {
                key_count = interpreter
                    .force_thunk(&get_argument())
                    .first()
                    .and_then(Value::as_number)
                    .map(|count| count as usize);
                // Where one parameter takes both, the keys come first.
                if params[index + 1..].iter().all(|param| param.role != Role::Key) {
                    rest = interpreter.flatten_arguments(&rest);
                    let count = key_count.unwrap_or(rest.items.len()).min(rest.items.len());
                    let is_open = key_count.is_none_or(|keys| keys > count);
                    let keys = Value::from_items(
                        rest.items.drain(..count).collect(),
                        if is_open { rest.rest.clone() } else { Vec::new() },
                    );
                    invocation.roles.push((Role::Key, keys.into()));
                }
            }
            Role::Command => {
                let name = interpreter.evaluate_word(&get_argument()).unwrap_or_default();
                invocation.command = clients::find_command(&name);
                if invocation.command.is_none() && !super::commands::is_keyless_command(&name) {
                    invocation.roles.push((Role::Command, get_argument()));
                }
            }
            Role::Raw => {
                let mut words = given.clone();
                words.extend_items(std::mem::take(&mut rest));
                // Java passes an array in the place of variadic arguments; in Python a list is one value.
                if is_wire || client.is_none_or(|client| client.platform == Platform::Jvm) {
                    words = interpreter.flatten_arguments(&words);
                }
                assign_raw(interpreter, invocation, &words);
            }
            Role::Pairs if is_wire => {
                // The items of a map are its keys.
                if let [object] = &given.items[..]
                    && interpreter
                        .force_thunk(object)
                        .iter()
                        .all(|value| matches!(value, Value::Map(_)))
                {
                    let keys = interpreter.force_list(object);
                    invocation.roles.push((Role::Key, keys.into_value().into()));
                    continue;
                }
                let pairs = interpreter.flatten_arguments(&given);
                let List { items, mut rest } = interpreter.flatten_arguments(&pairs);
                for pair in &mut rest {
                    let get_key = |this: &mut Interpreter<'_, 'p>, pair| match pair {
                        Value::List(pair) if !pair.items.is_empty() => {
                            this.force_thunk(&pair.items[0])
                        }
                        other => other.into_values(),
                    };
                    let pairs = interpreter.force_thunk(pair);
                    *pair = interpreter.flat_map_values(pairs, get_key).into();
                }
                invocation.roles.push((
                    Role::Key,
                    Value::from_items(items.into_iter().step_by(2).collect(), rest).into(),
                ));
            }
            Role::Words if is_wire && let Some(client) = client => {
                assign_mixed_options(interpreter, invocation, &given, client)
            }
            Role::Pairs | Role::Streams | Role::Words => {
                assign_option(interpreter, invocation, param.role, &given)
            }
            Role::Options => given
                .iter()
                .for_each(|options| assign_options(interpreter, invocation, options, client)),
            role => invocation.roles.push((role, get_argument())),
        }
    }
}

/// Gives `role` to the `arguments` of an option. An option with none is a flag.
pub(super) fn assign_option<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    role: Role,
    arguments: &List<'p>,
) {
    let assignment = match (role, &arguments.items[..]) {
        (Role::Words, _) => return assign_words(interpreter, invocation, arguments),
        (Role::Pairs | Role::Streams, _) => {
            let List { mut items, rest } = interpreter.flatten_arguments(arguments);
            if role == Role::Pairs {
                items = items.into_iter().step_by(2).collect();
            } else if rest.is_empty() {
                items.truncate(items.len().div_ceil(2));
            }
            (Role::Key, Value::from_items(items, rest).into())
        }
        (_, [first, ..]) => (role, first.clone()),
        (_, []) => (role, Value::Bool(true).into()),
    };
    invocation.roles.push(assignment);
}

fn assign_options<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    options: &Thunk<'p>,
    client: Option<&clients::Client>,
) {
    for value in interpreter.force_thunk(options) {
        let steps = match &value {
            // An enum constant is a flag.
            Value::External(constant) if constant.recorded_calls.is_empty() => {
                let name = crate::ir::get_last_segment(&constant.path);
                if let Some(&role) = client.and_then(|client| client.options.get(name)) {
                    assign_option(interpreter, invocation, role, &List::default());
                }
                continue;
            }
            Value::External(external) => external.recorded_calls.clone(),
            Value::List(list) => {
                list.iter().for_each(|item| assign_options(interpreter, invocation, item, client));
                continue;
            }
            Value::Map(_) if let Some(client) = client => {
                assign_object(interpreter, invocation, &value.into(), client, 0);
                continue;
            }
            Value::Function(closure) => {
                let frame = interpreter.get_root_frame(closure.function);
                let record_call = |call: CallRef<'p>| RecordedCall {
                    name: call.get_name().into(),
                    arguments: interpreter.bind_arguments(frame, &call.get().arguments),
                    call,
                };
                closure.function.iter_calls().map(record_call).collect()
            }
            Value::Unknown(_) => {
                invocation.hidden = Some(value.into());
                continue;
            }
            _ => continue,
        };
        for recorded in steps {
            // The fields of a struct literal are keyword arguments.
            let fields = (recorded.arguments.keywords.iter())
                .map(|(field, value)| (field, List::from_items(vec![value.clone()])));
            for (name, arguments) in
                fields.chain([(&recorded.name, recorded.arguments.positional.clone())])
            {
                if let Some(&role) = client.and_then(|client| client.options.get(name.as_str())) {
                    assign_option(interpreter, invocation, role, &arguments);
                }
            }
        }
    }
}

/// Text with a placeholder for each `%s`. Anything else is a function that makes the key.
fn replace_format_fields(key: Value) -> Value {
    let symbolic = Text::from_symbolic(SymbolicValue::new("key", UnknownReason::External));
    let Value::Text(text) = key else { return symbolic.into_value() };
    text.replace_literal("%s", &symbolic).into_value()
}

/// Whether a method takes this many positional arguments.
fn accepts_argument_count(params: &[Param], given: &List) -> bool {
    let required = params
        .iter()
        .filter(|param| !param.optional && !param.variadic && param.keyword.is_none())
        .count();
    (given.items.len() >= required || !given.rest.is_empty())
        && (given.items.len() <= params.len() || params.iter().any(|param| param.variadic))
}

fn is_time(value: &Value) -> bool {
    matches!(value, Value::External(external) if external.path.split('.').any(|segment| matches!(segment, "Duration" | "Expiration" | "Instant" | "Date" | "LocalDate" | "LocalDateTime" | "ZonedDateTime" | "OffsetDateTime")))
}
