//! Value numbering over the activations of a call stack.
//!
//! Occurrences with one [`ValueId`] have one value; occurrences with different ones may have too.
//! A [`Term`] also lists the values that it is computed from, so it serves as a backward slice.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Occurrence;
use crate::interpreter::find_receiving_call;
use crate::ir::{Expr, ExprId};
use crate::limits;
use crate::semantic::{CallRef, FunctionRef};
use crate::source::FileId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term<'p> {
    /// A literal, in its debug format.
    Constant(String),
    /// A global, an import, or a field that is named without a receiver.
    Name(FileId, &'p str),
    /// The receiver of a method whose caller is not known.
    Receiver,
    /// A parameter of a function whose caller is not known.
    Parameter(FunctionRef<'p>, usize),
    /// An attribute, the result of a method without arguments, or an entry under a literal key.
    Field(ValueId, String),
    /// An item of a collection, or the value that a chained call passes to its lambda.
    Element(ValueId),
    /// An operator or a library function whose result depends only on its operands.
    Operation(String, Vec<ValueId>),
    /// A value that equals no other occurrence, with the values that it is computed from.
    Unique(Occurrence<'p>, Vec<ValueId>),
}

impl Term<'_> {
    pub fn get_operands(&self) -> &[ValueId] {
        match self {
            Self::Field(operand, _) | Self::Element(operand) => std::slice::from_ref(operand),
            Self::Operation(_, operands) | Self::Unique(_, operands) => operands,
            _ => &[],
        }
    }
}

pub struct ValueNumbering<'a, 'p> {
    /// Whether a call sends a command, so that its result may differ each time.
    sends_command: &'a dyn Fn(CallRef<'p>) -> bool,
    /// For each value: its term, and its first occurrence.
    values: Vec<(Term<'p>, Occurrence<'p>)>,
    by_term: FxHashMap<Term<'p>, ValueId>,
    by_occurrence: FxHashMap<Occurrence<'p>, ValueId>,
    depth: usize,
    is_exhausted: bool,
}

impl<'a, 'p> ValueNumbering<'a, 'p> {
    pub fn new(sends_command: &'a dyn Fn(CallRef<'p>) -> bool) -> Self {
        let (values, by_term, by_occurrence) = Default::default();
        Self { sends_command, values, by_term, by_occurrence, depth: 0, is_exhausted: false }
    }

    /// Whether a limit was reached, so that some terms lack their operands.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    pub fn get_term(&self, value: ValueId) -> &Term<'p> {
        &self.values[value.0 as usize].0
    }

    pub fn get_occurrence(&self, value: ValueId) -> &Occurrence<'p> {
        &self.values[value.0 as usize].1
    }

    pub fn number_value(&mut self, occurrence: &Occurrence<'p>) -> ValueId {
        let occurrence = occurrence.resolve_copies();
        if let Some(&value) = self.by_occurrence.get(&occurrence) {
            return value;
        }
        self.is_exhausted |= self.depth >= *limits::MAX_SLICE_DEPTH
            || self.by_occurrence.len() >= *limits::MAX_SLICE_VALUES;
        self.depth += 1;
        let term = if self.is_exhausted {
            Term::Unique(occurrence.clone(), Vec::new())
        } else {
            self.build_term(&occurrence)
        };
        self.depth -= 1;
        let value = self.intern_term(term, &occurrence);
        self.by_occurrence.insert(occurrence, value);
        value
    }

    pub fn intern_term(&mut self, term: Term<'p>, occurrence: &Occurrence<'p>) -> ValueId {
        *self.by_term.entry(term).or_insert_with_key(|term| {
            self.values.push((term.clone(), occurrence.clone()));
            ValueId(self.values.len() as u32 - 1)
        })
    }

    /// `value` and what it is computed from, through the terms for which `is_traversed` holds.
    pub fn collect_slice(
        &self,
        value: ValueId,
        is_traversed: impl Fn(&Term<'p>) -> bool,
    ) -> Vec<ValueId> {
        let (mut slice, mut visited) = (vec![value], FxHashSet::from_iter([value]));
        let mut index = 0;
        while let Some(&value) = slice.get(index) {
            index += 1;
            let term = self.get_term(value);
            if is_traversed(term) {
                slice
                    .extend(term.get_operands().iter().filter(|&&operand| visited.insert(operand)));
            }
        }
        slice
    }

    fn number_operands(
        &mut self,
        occurrence: &Occurrence<'p>,
        operands: impl IntoIterator<Item = ExprId>,
    ) -> Vec<ValueId> {
        operands.into_iter().map(|id| self.number_value(&occurrence.get_operand(id))).collect()
    }

    fn build_term(&mut self, occurrence: &Occurrence<'p>) -> Term<'p> {
        let (unit, expression) = (occurrence.expr.unit, occurrence.get_expression());
        let mut build_operation = |operator: &str, operands: &[ExprId]| {
            Term::Operation(operator.into(), self.number_operands(occurrence, operands.to_vec()))
        };
        let is_assigned =
            |name| unit.find_stores(name).any(|store| store.function == occurrence.expr.function);
        let operands: Vec<ExprId> = match expression {
            Expr::Text(_) | Expr::Int(_) | Expr::Float(_) | Expr::Bool(_) | Expr::Null => {
                return Term::Constant(format!("{expression:?}"));
            }
            Expr::Name(name) | Expr::Import(name) if !is_assigned(name) => {
                return Term::Name(unit.file, name);
            }
            Expr::This | Expr::Super => return Term::Receiver,
            &Expr::Param(_, index) => return self.build_parameter_term(occurrence, index),
            Expr::Attr(object, name) if !is_assigned(name) => {
                let object = self.number_value(&occurrence.get_operand(*object));
                return Term::Field(object, name.to_string());
            }
            &Expr::Element(collection) => {
                return Term::Element(self.number_value(&occurrence.get_operand(collection)));
            }
            &Expr::Call(call) => return self.build_call_term(occurrence, unit.get_ref(call)),
            Expr::Concat(parts) | Expr::Sum(parts) => return build_operation("+", parts),
            &Expr::Not(operand) => return build_operation("!", &[operand]),
            &Expr::Binary(operator, left, right) => {
                return build_operation(&format!("{operator:?}"), &[left, right]);
            }
            &Expr::Attr(operand, _)
            | &Expr::Each(operand)
            | &Expr::Local { value: operand, .. } => vec![operand],
            &Expr::Select { then, otherwise, .. } => vec![then, otherwise],
            &Expr::Mapped { element, item, .. } => vec![element, item],
            Expr::Phi(options) => options.clone(),
            Expr::List(items) => items.iter().map(|item| item.value).collect(),
            Expr::Map(entries) => {
                entries.iter().flat_map(|&(key, value)| key.into_iter().chain([value])).collect()
            }
            &Expr::Mutated { before, call } => {
                let arguments = unit[call].arguments.iter().map(|argument| argument.value);
                arguments.chain([before]).collect()
            }
            &Expr::LoopPhi { before, after, element } => {
                let collection = element.and_then(|element| match unit[element].expr {
                    Expr::Element(collection) => Some(collection),
                    _ => None,
                });
                collection.into_iter().chain([before, after]).collect()
            }
            _ => Vec::new(),
        };
        Term::Unique(occurrence.clone(), self.number_operands(occurrence, operands))
    }

    /// A parameter that no single argument is bound to.
    fn build_parameter_term(&mut self, occurrence: &Occurrence<'p>, index: usize) -> Term<'p> {
        let function = occurrence.get_function();
        let Some(&caller) = occurrence.callers.first() else {
            return Term::Parameter(function, index);
        };
        let mut number_in_caller =
            |id| self.number_value(&Occurrence::new(&occurrence.callers, caller.unit.get_ref(id)));
        if let Some(receiver) = caller.get_receiver()
            && index == 0
            && find_receiving_call(function).is_some()
        {
            return Term::Element(number_in_caller(receiver));
        }
        let arguments = caller.arguments.iter().map(|argument| number_in_caller(argument.value));
        Term::Unique(occurrence.clone(), arguments.collect())
    }

    fn build_call_term(&mut self, occurrence: &Occurrence<'p>, call: CallRef<'p>) -> Term<'p> {
        let (name, language) = (call.get_name(), call.unit.language);
        let arguments = call.get().arguments.iter().map(|argument| argument.value);
        let operands =
            self.number_operands(occurrence, call.get_receiver().into_iter().chain(arguments));
        let is_intrinsic = match call.get_receiver() {
            Some(_) => language.find_method_intrinsic(name).is_some(),
            None => call.unit.find_function_intrinsic(name).is_some(),
        };
        match operands[..] {
            _ if (self.sends_command)(call) || call.get_change().is_some() => {
                Term::Unique(occurrence.clone(), operands)
            }
            [object, key]
                if name == "__getitem__"
                    && let Term::Constant(key) = self.get_term(key) =>
            {
                Term::Field(object, key.clone())
            }
            _ if is_intrinsic => Term::Operation(name.into(), operands),
            [object] if call.arguments.is_empty() => Term::Field(object, format!("{name}()")),
            [] => Term::Operation(name.into(), operands),
            _ => Term::Unique(occurrence.clone(), operands),
        }
    }
}
