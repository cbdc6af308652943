//! Dispatches each [`Intrinsic`] to its transfer function, and implements the small ones.

use std::rc::Rc;

use super::collections::is_scalar;
use super::comparisons::{is_blank, is_null};
use super::mutations::Repetition;
use super::numbers::{convert_to_float, convert_to_integer, round_number};
use super::text_edits::{convert_to_character, set_binary};
use crate::interpreter::domain::*;
use crate::interpreter::naming::find_input_name;
use crate::interpreter::{FrameId, Interpreter};
use crate::ir::{FormatStyle, Intrinsic, Kind, Operator, Side, TimeUnit, get_last_segment};
use crate::semantic::{CallRef, Unit};
use crate::template::{PlaceholderFormat, UnknownReason};

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &Rc<Arguments<'p>>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        use Intrinsic::*;
        let unit = call.unit;
        let absent = Thunk::Ready(Rc::new([]));
        let [first, second] = [0, 1].map(|index| {
            arguments.get_positional(index).or(arguments.positional.rest.first()).unwrap_or(&absent)
        });
        let charset = arguments.get_positional(1).or(arguments.get_keyword("encoding"));
        match intrinsic {
            Identity | Unwrap => self.force_thunk(first),
            Last => self.force_thunk(arguments.positional.iter().last().unwrap_or(&absent)),
            Constant(text) => Value::from_text(text).into_values(),
            NumberConstant(value) => Value::from_integer(value).into_values(),
            AnyOf => self
                .flatten_varargs(&arguments.positional)
                .iter()
                .flat_map(|item| self.force_thunk(item))
                .map(Value::widen_number)
                .collect(),
            OrElse => self.evaluate_fallback(
                first,
                |this| match arguments.get_positional(2) {
                    Some(_) => {
                        this.evaluate_intrinsic(OrElse, &arguments.skip_items(1), frame, call)
                    }
                    None => this.force_thunk(second),
                },
                |value| is_blank(value).negate_result(),
            ),
            OrElseIfNull => self.evaluate_fallback(
                first,
                |this| this.force_thunk(second),
                |value| is_null(value).negate_result(),
            ),
            OrElseGet => self.evaluate_fallback(
                first,
                |this| this.call_value(second, &Rc::default(), frame, call),
                |value| is_null(value).negate_result(),
            ),

            // The second argument is a radix.
            ToNumber
                if self.force_number(second).is_some_and(|radix| ![0.0, 10.0].contains(&radix)) =>
            {
                self.map_operand(first, |value| convert_to_integer(value).widen_number())
            }
            ToNumber => self.map_operand(first, convert_to_integer),
            ToFloat => self.map_operand(first, convert_to_float),

            // With a number of digits, the result is a float.
            Round(_) if arguments.get_positional(1).is_some() => {
                self.map_operand(first, |value| convert_to_float(value).widen_number())
            }
            Round(rounding) => self.map_operand(first, |value| round_number(value, rounding, unit)),
            Random => Value::Number(Number { random: true, ..Number::default() }).into_values(),
            Duration { millis } => {
                Value::Duration(self.evaluate_duration(arguments, millis)).into_values()
            }
            DurationConstant { micros } => Value::from_microseconds(micros).into_values(),
            Time(time_unit) => self.convert_duration(first, time_unit),

            Encode => self.evaluate_encoding(first, charset, unit),
            Decode => self.map_operand(first, |value| set_binary(value, false)),
            ToText
                if charset.is_some()
                    && !unit.get_semantics().statically_typed
                    && !unit.get_semantics().single_number_type =>
            {
                self.map_operand(first, |value| set_binary(value, false))
            }
            ToText if arguments.positional.iter().next().is_none() => {
                Value::from_text("").into_values()
            }
            ToText if charset.is_some() => {
                self.map_texts(arguments, unit, self::Text::widen_to_symbolic)
            }
            ToText => self.evaluate_interpolation([first.clone()], unit),
            Character => self
                .force_thunk(first)
                .into_iter()
                .flat_map(|code| convert_to_character(code, unit))
                .collect(),
            // An array's `concat` takes arrays and single items.
            Concat
                if unit.get_semantics().object_literals
                    && arguments.positional.iter().any(|operand| {
                        self.force_thunk(operand)
                            .iter()
                            .any(|value| value.get_kind() == Some(Kind::Collection))
                    }) =>
            {
                let mut arrays = arguments.positional.clone();
                for operand in &mut arrays.items {
                    if self.force_thunk(operand).iter().all(|value| matches!(value, Value::Map(_)))
                    {
                        *operand = Value::from_items(vec![operand.clone()], Vec::new()).into();
                    }
                }
                self.flatten_arguments(&arrays).into_value().into_values()
            }
            Print if arguments.positional.rest.is_empty() => self.evaluate_print(arguments, unit),
            Concat | Print => {
                let list = self.flatten_varargs(&arguments.positional);
                self.evaluate_join(&Value::from_text("").into(), &list, unit)
            }
            Format(style) => self.evaluate_format_call(style, arguments, unit),
            Join => self.evaluate_join_call(first, &arguments.positional.skip_items(1), unit),
            // Commons Lang's `join` also takes plain items, and puts nothing between them.
            JoinList
                if arguments.get_positional(2).is_some()
                    && unit.get_semantics().array_as_varargs
                    || self.force_thunk(first).iter().any(is_scalar) =>
            {
                self.evaluate_intrinsic(Concat, arguments, frame, call)
            }
            JoinList => {
                let separator = arguments
                    .get_positional(1)
                    .cloned()
                    .unwrap_or_else(|| Value::from_text("").into());
                self.force_lists(first)
                    .iter()
                    .flat_map(|list| self.evaluate_join(&separator, list, unit))
                    .collect()
            }
            Lower => self.evaluate_case_change(arguments, unit, str::to_lowercase),
            Upper => self.evaluate_case_change(arguments, unit, str::to_uppercase),
            Trim { start, end } => {
                let sides: Vec<_> = start
                    .then_some(Side::Start)
                    .into_iter()
                    .chain(end.then_some(Side::End))
                    .collect();
                self.evaluate_strip(arguments, &sides, unit)
            }
            Replace => self.evaluate_replace(arguments, unit),
            Text(operation) => self.evaluate_text_operation(operation, arguments, call),
            RunTime(format) => self.evaluate_generated_text(format, arguments, call),

            IsEmpty { when_empty } => self
                .apply_predicate_to_values(first, is_blank)
                .with_polarity(when_empty)
                .into_values(),
            IsNull { when_null } => self
                .apply_predicate_to_values(first, is_null)
                .with_polarity(when_null)
                .into_values(),
            Equals => self.evaluate_comparison(Operator::Equal, first, second).into_values(),
            Sign(operator) => self
                .evaluate_comparison(operator, first, &Value::from_integer(0).into())
                .into_values(),
            StartsWith | EndsWith if arguments.get_positional(2).is_some() => {
                create_run_time_value("condition")
            }
            StartsWith => self.test_affix(first, Side::Start, second).into_values(),
            EndsWith => self.test_affix(first, Side::End, second).into_values(),
            Contains => self.test_membership(first, second, call).into_values(),
            IsInstance => self.test_instance(first, second, unit).into_values(),

            ListOf | SetOf | ListFrom | SetFrom => {
                self.evaluate_list_constructor(intrinsic, arguments, unit)
            }
            NewReference => {
                let item = arguments.get_positional(0).cloned().unwrap_or(Value::Null.into());
                Value::from_items(vec![item], Vec::new()).into_values()
            }
            MapOf => self.evaluate_map_constructor(arguments),
            Merge(side) => {
                let mut maps: Vec<_> =
                    arguments.positional.iter().map(|map| self.force_entries(map)).collect();
                if side == Side::Start {
                    maps.reverse();
                }
                Value::Map(Rc::new(maps.concat())).into_values()
            }
            Union => self.evaluate_union(first, second),
            NewBuilder if self.is_capacity(first) => Value::from_text("").into_values(),
            NewBuilder => self.evaluate_concatenation([first.clone()], unit),
            NewJoiner => {
                let ends =
                    arguments.get_positional(1).cloned().zip(arguments.get_positional(2).cloned());
                Value::Joiner(Rc::new(Joiner {
                    separator: first.clone(),
                    ends,
                    list: List::default(),
                }))
                .into_values()
            }
            Append | Prepend | Insert | Extend | Put | PutIfAbsent => {
                let (before, operands) = (self.force_thunk(first), arguments.skip_items(1));
                self.flat_map_values(before, |this, value| match value {
                    // `setdefault` returns the entry's value, not the map.
                    Value::Map(_) if intrinsic == PutIfAbsent => {
                        this.get_item(&value, second, operands.get_positional(1), unit)
                    }
                    _ => this.apply_insertion(
                        value,
                        Some(intrinsic),
                        &operands,
                        Repetition::Once,
                        unit,
                    ),
                })
            }
            Changed(change) => {
                let (values, operands) = (self.force_thunk(first), arguments.skip_items(1));
                self.flat_map_values(values, |this, value| match value {
                    Value::List(list) => {
                        this.apply_list_change(&list, change, &operands, frame, call).into_values()
                    }
                    Value::Text(text) => text.widen_to_symbolic().into_value().into_values(),
                    other => other.into_values(),
                })
            }
            InPlace(_) | CopyItems => create_run_time_value("value"),
            Item => self.evaluate_item_call(arguments, first, frame, call),
            ItemOrCompute => {
                let Some(function) = arguments.get_positional(2) else {
                    return create_run_time_value("item");
                };
                let mut values = self.call_value(
                    function,
                    &Arguments::from_items([second.clone()]),
                    frame,
                    call,
                );
                for map in self.force_thunk(first) {
                    if !matches!(&map, Value::Map(entries) if entries.is_empty()) {
                        values.extend(self.get_item(&map, second, None, unit));
                    }
                }
                values
            }
            CopyWith => {
                let objects = self.force_thunk(first);
                self.flat_map_values(objects, |this, object| {
                    copy_object(&object, arguments).unwrap_or_else(|| {
                        this.evaluate_unmodelled_member(&object, call.get_name())
                    })
                })
            }
            AnyItem if unit.get_semantics().statically_typed => self.force_contents(first),
            AnyItem => {
                let mut items = self.force_loop_elements(first);
                items.extend(self.force_thunk(arguments.get_positional(1).unwrap_or(&absent)));
                items
            }
            Length => self.force_thunk(first).iter().flat_map(get_length).collect(),
            Keys | Values | Entries if unit.get_semantics().object_literals => {
                self.evaluate_collection_view(first, intrinsic)
            }
            Keys | Values | Entries => self.evaluate_map_view(first, intrinsic),
            Iterate(view) => {
                let collections = self.force_thunk(first);
                self.flat_map_values(collections, |this, value| this.evaluate_view(value, view))
            }
            Appended => {
                let (collections, items) =
                    (self.force_thunk(first), arguments.positional.skip_items(1));
                self.flat_map_values(collections, |this, value| {
                    this.evaluate_append(value, &items, unit)
                })
            }
            Zip => {
                self.evaluate_zip(&arguments.positional.iter().cloned().collect::<Vec<_>>(), None)
            }
            Enumerate => {
                let start = arguments.get_positional(1).or(arguments.get_keyword("start")).cloned();
                let start = start.unwrap_or_else(|| {
                    Value::from_integer(unit.get_semantics().first_index).into()
                });
                self.evaluate_zip(std::slice::from_ref(first), Some(&start))
            }
            MapItems | VisitItems => {
                let is_callable = |value: &Value| {
                    matches!(
                        value,
                        Value::Function(_) | Value::Method(_) | Value::Class(_) | Value::Null
                    )
                };
                let is_function_first = !unit.get_semantics().statically_typed
                    && !unit.get_semantics().object_literals
                    && (call.get_receiver().is_none()
                        || self.force_thunk(first).iter().all(is_callable));
                let (function, collection) =
                    if is_function_first { (first, second) } else { (second, first) };
                if intrinsic == MapItems {
                    return self.evaluate_mapping(collection, function, frame, call);
                }
                self.evaluate_filter(collection, function, frame, call)
            }
            Sequence(operation) => {
                self.evaluate_sequence_operation(operation, arguments, frame, call)
            }
            Collect => self.evaluate_collector(first, second, frame, call),

            Invoke | InvokeWithList => {
                let (targets, passed) = self
                    .split_invocation(intrinsic, arguments)
                    .unwrap_or_else(|| (self.force_thunk(first), arguments.skip_items(1)));
                let results = self.call_value(&targets.into(), &passed, frame, call);
                // A dependency that is a generator provides what it yields.
                self.flat_map_values(results, |this, result| match &result {
                    Value::List(list) if list.items.is_empty() && call.get_receiver().is_none() => {
                        this.get_elements(&result)
                    }
                    _ => result.into_values(),
                })
            }
            Apply { returns_receiver: true } => self.apply_callback_mutations(first, second, frame),
            Apply { .. } => {
                self.call_value(second, &Arguments::from_items([first.clone()]), frame, call)
            }
            Component(index) => {
                let (tuples, index) =
                    (self.force_thunk(first), Value::from_integer(index.into()).into());
                self.flat_map_values(tuples, |this, tuple| {
                    this.get_item(&tuple, &index, None, unit)
                })
            }
            Partial => self.map_operand(first, |target| match target {
                Value::Function(closure) => Closure {
                    given: Some(closure.prepend_bound_arguments(&arguments.skip_items(1))),
                    ..(*closure).clone()
                }
                .into_value(),
                other => other,
            }),
            Attribute => self.evaluate_dynamic_attribute(arguments, unit),
            DataFields => self.list_data_fields(first),
            ClassOf | ClassName { .. } | ModuleName => {
                let values = self.force_thunk(first);
                self.flat_map_values(values, |this, value| {
                    this.evaluate_reflection(intrinsic, &value)
                })
            }
            ContextValue => {
                let name = call.get_receiver().and_then(|variable| unit.get_name(variable));
                create_run_time_value(name.unwrap_or("value"))
                    .into_iter()
                    .chain(self.force_thunk(first))
                    .collect()
            }
            ServiceLookup => create_run_time_value("service"),
            Setting => match self.force_thunk(first).first().and_then(Value::as_constant) {
                Some(name) => self.model.read_setting(
                    self,
                    &name,
                    arguments.get_positional(1).or(arguments.get_keyword("default")),
                    unit,
                ),
                None => SymbolicValue::new("setting", UnknownReason::External).into_values(),
            },
            File => self.model.resolve_file(self, arguments, unit),
        }
    }

    fn map_operand(
        &mut self,
        operand: &Thunk<'p>,
        map: impl FnMut(Value<'p>) -> Value<'p>,
    ) -> Values<'p> {
        let values = self.force_thunk(operand);
        self.unwrap_primitive_members(values).into_iter().map(map).collect()
    }

    /// Whether a constructor's argument is absent, or is a number and so only a capacity.
    fn is_capacity(&mut self, argument: &Thunk<'p>) -> bool {
        self.force_thunk(argument).iter().all(|value| value.get_kind() == Some(Kind::Number))
    }

    fn convert_duration(&mut self, duration: &Thunk<'p>, unit: TimeUnit) -> Values<'p> {
        let durations = self.force_thunk(duration);
        let millis = durations.iter().find_map(|value| {
            if let Value::Duration(millis) = value { Some(*millis) } else { None }
        });
        let Number { value, random, .. } = millis.unwrap_or_default();
        let scale = if unit == TimeUnit::Seconds { 1000.0 } else { 1.0 };
        Value::Number(Number {
            value: value.map(|millis| millis / scale),
            unit: Some(unit),
            random,
            ..Number::default()
        })
        .into_values()
    }

    fn evaluate_format_call(
        &mut self,
        style: FormatStyle,
        arguments: &Rc<Arguments<'p>>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let Some(template) = arguments.positional.iter().next() else {
            return create_unsupported_value();
        };
        let mut operands = arguments.skip_items(1);
        if unit.get_semantics().array_as_varargs {
            let is_locale = |value: &Value| match value {
                Value::External(external) => {
                    external.path.split('.').any(|segment| segment == "Locale")
                }
                Value::Unknown(symbolic) => {
                    symbolic.library_type.as_deref().map(get_last_segment) == Some("Locale")
                }
                _ => false,
            };
            if arguments.get_positional(1).is_some()
                && self.force_thunk(template).iter().any(is_locale)
            {
                return self.evaluate_format_call(style, &operands, unit);
            }
            Rc::make_mut(&mut operands).positional = self.flatten_varargs(&operands.positional);
        }
        let templates = self.force_texts(template, unit);
        templates
            .iter()
            .flat_map(|template| self.evaluate_format(style, template, &operands, unit))
            .collect()
    }

    /// `operands` are the items, or one collection of them.
    fn evaluate_join_call(
        &mut self,
        separator: &Thunk<'p>,
        operands: &List<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let lists = match &operands.items[..] {
            [only]
                if operands.rest.is_empty()
                    && (!unit.get_semantics().array_as_varargs
                        || self
                            .force_thunk(only)
                            .iter()
                            .any(|value| value.get_kind() == Some(Kind::Collection))) =>
            {
                self.force_lists(only)
            }
            _ => vec![self.flatten_varargs(operands)],
        };
        lists.iter().flat_map(|list| self.evaluate_join(separator, list, unit)).collect()
    }

    fn evaluate_list_constructor(
        &mut self,
        constructor: Intrinsic,
        arguments: &Arguments<'p>,
        unit: &Unit,
    ) -> Values<'p> {
        let lists = match (constructor, arguments.positional.iter().next()) {
            (Intrinsic::ListFrom | Intrinsic::SetFrom, Some(source))
                if !self.is_capacity(source) =>
            {
                self.force_lists(source)
            }
            (Intrinsic::ListFrom | Intrinsic::SetFrom, _) => vec![List::default()],
            _ if unit.get_semantics().array_as_varargs => {
                vec![self.flatten_varargs(&arguments.positional)]
            }
            _ => vec![arguments.positional.clone()],
        };
        let is_set = matches!(constructor, Intrinsic::SetOf | Intrinsic::SetFrom);
        lists
            .into_iter()
            .map(|list| if is_set { list.into_set() } else { list }.into_value())
            .collect()
    }

    fn evaluate_item_call(
        &mut self,
        arguments: &Arguments<'p>,
        collection: &Thunk<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        if let Some(values) = self
            .model
            .evaluate_item(self, arguments, call)
            .or_else(|| self.evaluate_memo_lookup(collection, frame, call))
        {
            return values;
        }
        let default = arguments.get_positional(2).or(arguments.get_keyword("default"));
        match arguments.get_positional(1) {
            Some(key) => {
                let collections = self.force_thunk(collection);
                // A subscript of a missing entry raises an error instead.
                let is_null_if_missing = default.is_none() && call.get_name() != "__getitem__";
                self.flat_map_values(collections, |this, collection| {
                    let mut items = this.get_item(&collection, key, default, call.unit);
                    if is_null_if_missing
                        && let Value::Map(entries) = &collection
                        && this.may_lack_entry(entries, key)
                    {
                        items.push(Value::Null);
                    }
                    items
                })
            }
            // A `pop` without an index takes the last item.
            None if call.get_change().is_some() => {
                let list = self.force_list(collection);
                self.get_list_item(&list, Some(-1))
            }
            None => self.force_contents(collection),
        }
    }

    fn evaluate_filter(
        &mut self,
        collection: &Thunk<'p>,
        test: &Thunk<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let values = self.force_thunk(collection);
        self.flat_map_values(values, |this, value| match value {
            Value::List(list) => this.filter_list(&list, test, frame, call),
            // The text may also be the content of an optional, which the test may make empty.
            Value::Text(text) if call.unit.get_semantics().filters_characters => {
                [text.widen_to_symbolic().into_value(), Value::Null].into_iter().collect()
            }
            // An optional becomes empty if its content fails the test.
            _ if is_scalar(&value) => {
                let passes = this.evaluate_predicate(&value, test, frame, call);
                passes
                    .can_be(true)
                    .then_some(value)
                    .into_iter()
                    .chain(passes.can_be(false).then_some(Value::Null))
                    .collect()
            }
            other => other.into_values(),
        })
    }

    /// A digest, a formatted date or other text that is computed at run time.
    fn evaluate_generated_text(
        &mut self,
        format: PlaceholderFormat,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let name = match call.get_name() {
            _ if format == PlaceholderFormat::Uuid => "uuid",
            "format" | "Format" | "strftime" | "isoformat" | "now" | "today" => "date",
            function => find_input_name(call).unwrap_or(function),
        };
        let symbolic = SymbolicValue {
            format,
            kind: Some(if format == PlaceholderFormat::Digits { Kind::Number } else { Kind::Text }),
            ..SymbolicValue::new(name, UnknownReason::RunTime)
        };
        if call.get_name() != "strftime" {
            return symbolic.into_values();
        }
        // A date's format may start with the key's prefix.
        let date_format = arguments
            .positional
            .iter()
            .find_map(|argument| self.force_constant(argument))
            .unwrap_or_default();
        match date_format.split_once('%') {
            Some((prefix, _)) if prefix.contains(char::is_alphabetic) => {
                concatenate_alternatives([
                    vec![Text::from_literal(prefix, Some(call.name_span))],
                    vec![Text::from_symbolic(symbolic)],
                ])
            }
            _ => symbolic.into_values(),
        }
    }

    fn evaluate_dynamic_attribute(
        &mut self,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let [object, name, ..] = &arguments.positional.items[..] else {
            return create_run_time_value("attribute");
        };
        let Some(name) = self.force_constant(name) else {
            // A caller may pass the name.
            let names = self.force_texts(name, unit);
            let part = names
                .iter()
                .flat_map(Text::iter_symbolic_parts)
                .find(|part| part.variable.is_some());
            if let [Value::Map(entries)] = &self.force_thunk(object)[..] {
                return self.get_map_value(entries, name, None);
            }
            return part.map_or_else(
                || create_run_time_value("attribute"),
                |part| part.derive_value("attribute").into_values(),
            );
        };
        let objects = self.force_thunk(object);
        let values =
            self.flat_map_values(objects, |this, object| this.read_property(&object, &name, unit));
        match arguments.get_positional(2) {
            Some(default) => self.evaluate_fallback(
                &values.into(),
                |this| this.force_thunk(default),
                |value| is_null(value).negate_result(),
            ),
            None => values,
        }
    }

    /// The instance fields of a data class, each as a member that has only a name.
    fn list_data_fields(&mut self, subject: &Thunk<'p>) -> Values<'p> {
        let values = self.force_thunk(subject);
        self.flat_map_values(values, |this, value| {
            let constructor = match &value {
                Value::Object(object) | Value::Class(object) if object.is_exact => this
                    .find_method(object.class, None, crate::ir::CONSTRUCTOR, &Arguments::default()),
                _ => None,
            };
            let Some(constructor) = constructor.filter(|constructor| constructor.is_generated)
            else {
                return this.evaluate_unmodelled_member(&value, "field");
            };
            let create_field = |parameter: &crate::ir::Parameter| {
                let name =
                    Rc::new(Text::from_literal(&parameter.name, Some(constructor.name_span)));
                let value = create_run_time_value("field").into();
                Value::Member(Rc::new(Member {
                    class: None,
                    name,
                    value,
                    text: None,
                    is_primitive: false,
                }))
                .into()
            };
            List::from_items(
                constructor
                    .params
                    .iter()
                    .filter(|parameter| parameter.collects == crate::ir::Spread::No)
                    .map(create_field)
                    .collect(),
            )
            .into_value()
            .into_values()
        })
    }
}

/// `object`, constructed again with the keywords among `arguments`; `None` if its construction is
/// not known, or it has been changed since.
fn copy_object<'p>(object: &Value<'p>, arguments: &Arguments<'p>) -> Option<Values<'p>> {
    let Value::Object(object) = object else { return None };
    let Allocation::Constructor(original) = &object.allocation else { return None };
    if arguments.get_positional(1).is_some() || !object.recorded_calls.is_empty() {
        return None;
    }
    let allocation = Allocation::Constructor(original.append_arguments(&arguments.skip_items(1)));
    Some(Value::Object(Rc::new(Object { allocation, ..(**object).clone() })).into_values())
}

pub(crate) fn get_length<'p>(value: &Value<'p>) -> Values<'p> {
    let length = match value {
        Value::List(list) if list.rest.is_empty() => Some(list.items.len()),
        // Languages count other characters differently.
        _ => value.as_constant().filter(|text| text.is_ascii()).map(|text| text.len()),
    };
    match length {
        Some(length) => Value::from_integer(length as i64).into_values(),
        None => SymbolicValue {
            format: PlaceholderFormat::Digits,
            kind: Some(Kind::Number),
            ..SymbolicValue::new("size", UnknownReason::RunTime)
        }
        .into_values(),
    }
}
