//! Abstract lists and argument lists. Their items are evaluated only on demand.

use std::rc::Rc;

use super::{Identifier, Thunk, Value, Values, create_limit_value};
use crate::limits;

#[derive(Clone, Default)]
pub struct List<'p> {
    pub items: Vec<Thunk<'p>>,
    /// After the items come any number of these.
    pub rest: Vec<Thunk<'p>>,
}

#[derive(Clone)]
pub struct Joiner<'p> {
    pub separator: Thunk<'p>,
    pub ends: Option<(Thunk<'p>, Thunk<'p>)>,
    pub list: List<'p>,
}

#[derive(Clone, Default)]
pub struct Arguments<'p> {
    pub positional: List<'p>,
    pub keywords: Vec<(Identifier, Thunk<'p>)>,
    /// Stands for any keyword of a `**mapping` whose entries are not known.
    pub other_keywords: Option<Thunk<'p>>,
    /// The last positional argument is for the callee's last parameter.
    pub has_trailing_lambda: bool,
}

impl<'p> List<'p> {
    pub fn from_items(items: Vec<Thunk<'p>>) -> Self {
        Self { items, rest: Vec::new() }
    }

    pub fn from_rest(rest: Vec<Thunk<'p>>) -> Self {
        Self { items: Vec::new(), rest }
    }

    pub fn into_value(self) -> Value<'p> {
        Value::List(Rc::new(self))
    }

    /// The same items as a set, whose order is unknown even after more items are added.
    pub fn into_set(mut self) -> Self {
        self.discard_order();
        if self.rest.is_empty() {
            self.rest.push(Values::new().into());
        }
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &Thunk<'p>> {
        self.items.iter().chain(&self.rest)
    }

    pub fn push_item(&mut self, item: Thunk<'p>) {
        if self.rest.is_empty() { self.items.push(item) } else { self.rest.push(item) }
    }

    pub fn extend_items(&mut self, more: Self) {
        more.items.into_iter().for_each(|item| self.push_item(item));
        self.rest.extend(more.rest);
        if self.items.len() + self.rest.len() > *limits::MAX_ITEMS {
            self.items.truncate(*limits::MAX_ITEMS - 1);
            self.rest.truncate(*limits::MAX_ITEMS - 1 - self.items.len());
            self.rest.push(create_limit_value().into());
        }
    }

    /// Keeps what the items may be, but not their order or their number.
    pub fn discard_order(&mut self) {
        self.rest.splice(..0, self.items.drain(..));
    }

    /// The list from `start` on.
    pub fn skip_items(&self, start: usize) -> Self {
        Self {
            items: self.items.get(start..).unwrap_or_default().to_vec(),
            rest: self.rest.clone(),
        }
    }
}

impl<'p> Arguments<'p> {
    /// Returns the argument for the parameter at `index` of `function`, which is not variadic.
    pub fn find_argument(
        &self,
        function: crate::semantic::FunctionRef<'p>,
        index: usize,
    ) -> Option<&Thunk<'p>> {
        let parameter = &function.get().params[index];
        let (items, trailing) = self
            .positional
            .items
            .split_at(self.positional.items.len().saturating_sub(self.has_trailing_lambda.into()));
        let positional = match trailing {
            [lambda] if index + 1 == function.get_explicit_parameters().len() => Some(lambda),
            _ if parameter.keyword_only => None,
            _ => items.get(index),
        };
        self.get_keyword(&parameter.name).or(positional)
    }

    /// Returns the index of the parameter of `function` whose argument `is_match` accepts.
    pub fn find_parameter(
        &self,
        function: crate::semantic::FunctionRef<'p>,
        is_match: impl Fn(&Thunk<'p>) -> bool,
    ) -> Option<usize> {
        (0..function.params.len()).find(|&index| {
            function.params[index].collects == crate::ir::Spread::No
                && self.find_argument(function, index).is_some_and(&is_match)
        })
    }

    pub fn from_items(items: impl IntoIterator<Item = Thunk<'p>>) -> Rc<Self> {
        Self::from_list(List { items: items.into_iter().collect(), rest: Vec::new() })
    }

    pub fn from_list(positional: List<'p>) -> Rc<Self> {
        Rc::new(Self { positional, ..Self::default() })
    }

    pub fn get_positional(&self, index: usize) -> Option<&Thunk<'p>> {
        self.positional.items.get(index)
    }

    pub fn get_keyword(&self, name: &str) -> Option<&Thunk<'p>> {
        self.keywords.iter().rev().find(|(given, _)| &**given == name).map(|(_, value)| value)
    }

    pub fn skip_items(&self, start: usize) -> Rc<Self> {
        Rc::new(Self { positional: self.positional.skip_items(start), ..self.clone() })
    }

    /// These arguments with a receiver before them.
    pub fn prepend_receiver(&self, receiver: Thunk<'p>) -> Rc<Self> {
        let items = std::iter::once(receiver).chain(self.positional.items.iter().cloned());
        Rc::new(Self {
            has_trailing_lambda: self.has_trailing_lambda,
            positional: List { items: items.collect(), rest: self.positional.rest.clone() },
            keywords: self.keywords.clone(),
            other_keywords: self.other_keywords.clone(),
        })
    }

    /// These arguments and then `more`.
    pub fn append_arguments(&self, more: &Self) -> Rc<Self> {
        let mut all = self.clone();
        all.positional.extend_items(more.positional.clone());
        all.keywords.extend(more.keywords.iter().cloned());
        all.other_keywords = more.other_keywords.clone().or(all.other_keywords);
        Rc::new(all)
    }
}
