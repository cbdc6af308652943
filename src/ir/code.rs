//! The tables of expressions, calls and functions, and the ids that index them.
//!
//! A file has one [`Code`] for its top level and one for each deferred body. Invariant: the ids of
//! different [`Code`]s of a file are disjoint, and do not depend on the order in which they are lowered.

use rustc_hash::FxHashMap;

use super::*;

macro_rules! define_ids {
    ($($id:ident indexes $field:ident of $item:ty, counted by $get_next:ident;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub u32);

        impl From<$id> for u32 {
            fn from(id: $id) -> u32 {
                id.0
            }
        }

        impl std::ops::Index<$id> for Code {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[self.get_index(id)]
            }
        }

        impl std::ops::IndexMut<$id> for Code {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                let index = self.get_index(id);
                &mut self.$field[index]
            }
        }

        impl Code {
            /// Returns the id after the last item's.
            pub fn $get_next(&self) -> $id {
                $id(self.first_id + self.$field.len() as u32)
            }
        }
    )*};
}

define_ids! {
    ExprId indexes nodes of Node, counted by get_next_expression_id;
    CallId indexes calls of Call, counted by get_next_call_id;
    FunctionId indexes functions of Function, counted by get_next_function_id;
    ClassId indexes classes of Class, counted by get_next_class_id;
    GuardId indexes guards of Guard, counted by get_next_guard_id;
    LoopId indexes loops of Loop, counted by get_next_loop_id;
}

#[derive(Debug, Default)]
pub struct Code {
    /// The id of the first item of each table; 0 for the top level.
    pub first_id: u32,
    pub nodes: Vec<Node>,
    /// In evaluation order within each function.
    pub calls: Vec<Call>,
    /// The first is the top-level code, or a copy of the deferred function, which keeps its id.
    pub functions: Vec<Function>,
    /// One for each function.
    pub bodies: Vec<Body>,
    pub classes: Vec<Class>,
    pub guards: Vec<Guard>,
    pub stores: Vec<Store>,
    pub loops: Vec<Loop>,
    pub try_statements: Vec<TryStatement>,
    /// For each [`LoopVariable::entry`] and [`Expr::LoopPhi`]: its loop and the variable's index.
    pub loop_variables: FxHashMap<ExprId, (LoopId, usize)>,
}

impl Code {
    /// Returns the index of `id` in its table. The only lower id that a body has is its function's.
    pub fn get_index(&self, id: impl Into<u32>) -> usize {
        id.into().saturating_sub(self.first_id) as usize
    }

    pub fn get_body(&self, function: FunctionId) -> &Body {
        &self.bodies[self.get_index(function)]
    }

    pub fn get_body_mut(&mut self, function: FunctionId) -> &mut Body {
        let index = self.get_index(function);
        &mut self.bodies[index]
    }

    /// Returns `None` if `id` is after the last expression.
    pub fn find_node(&self, id: ExprId) -> Option<&Node> {
        self.nodes.get(self.get_index(id))
    }

    pub fn iter_expressions(&self) -> impl Iterator<Item = (ExprId, &Node)> {
        (self.first_id..).map(ExprId).zip(&self.nodes)
    }

    /// Returns the callee's name, and the receiver if the call has one.
    pub fn split_callee(&self, call: &Call) -> (&str, Option<ExprId>) {
        match &self[call.callee].expr {
            Expr::Attr(receiver, name) => (name, Some(*receiver)),
            Expr::Name(name) | Expr::Local { name: Some(name), .. } => (name, None),
            Expr::Import(name) => (get_last_segment(name), None),
            Expr::Type(declared) => (get_last_segment(&declared.name), None),
            Expr::Function(function) => (&self[*function].name, None),
            Expr::Class(class) => (&self[*class].name, None),
            Expr::Param(function, index) => (&self[*function].params[*index].name, None),
            _ => ("", None),
        }
    }

    /// Returns the innermost receiver of a chain of calls.
    pub fn find_chain_start(&self, call: &Call) -> Option<ExprId> {
        let inner = |&receiver: &ExprId| match self[receiver].expr {
            Expr::Call(call) => self.split_callee(&self[call]).1,
            _ => None,
        };
        std::iter::successors(self.split_callee(call).1, inner).last()
    }

    /// Returns a variable's value before any mutation, on the path with the earliest assignment.
    pub fn find_initial_value(&self, mut expr: ExprId) -> ExprId {
        loop {
            expr = match self[expr].expr {
                Expr::Local { value: earlier, .. }
                | Expr::Mutated { before: earlier, .. }
                | Expr::LoopPhi { before: earlier, .. }
                | Expr::Binary(Operator::Or, earlier, _) => earlier,
                Expr::Select { then, otherwise, .. } => then.min(otherwise),
                Expr::Phi(ref operands) if !operands.is_empty() => operands[0],
                _ => return expr,
            }
        }
    }

    /// A guard and the guards around it, innermost first. Each early exit adds one, so only the
    /// nearest count.
    pub fn iter_guards(&self, guard: Option<GuardId>) -> impl Iterator<Item = GuardId> {
        std::iter::successors(guard, |&guard| self[guard].parent).take(64)
    }
}
