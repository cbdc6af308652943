//! Records a [`Loop`] once its body is lowered.
//!
//! Only then is it known which variables the body assigns. Each gets an entry value, and the reads
//! in the body that saw the value from before the loop are redirected to it.

use rustc_hash::FxHashMap;

use super::Builder;
use super::locals::Changes;
use crate::ir::{Expr, ExprId, Loop, LoopDriver, LoopVariable};

/// The sizes of the module's tables at the start of a loop's body.
#[derive(Clone, Copy)]
pub(super) struct BodyStart {
    pub expr: ExprId,
    call_count: usize,
    guard_count: usize,
    store_count: usize,
    function_count: usize,
    loop_count: usize,
    return_count: usize,
    parameter_state_count: usize,
}

impl BodyStart {
    /// Extends the body to the function at `index`, which was added before it started.
    pub fn include_function(&mut self, index: usize) {
        self.function_count = index;
    }
}

impl Builder<'_> {
    pub(super) fn mark_body_start(&self) -> BodyStart {
        let function = self.module.get_body(self.frame.function);
        BodyStart {
            expr: self.module.get_next_expression_id(),
            call_count: self.module.calls.len(),
            guard_count: self.module.guards.len(),
            store_count: self.module.stores.len(),
            function_count: self.module.functions.len(),
            loop_count: self.module.loops.len(),
            return_count: function.returns.len(),
            parameter_state_count: function.parameter_states.len(),
        }
    }

    /// Records the loop whose body began at `start` and leaves its variables as `changes` says.
    pub(super) fn record_loop(
        &mut self,
        start: BodyStart,
        driver: LoopDriver,
        mut break_condition: Option<ExprId>,
        changes: Changes,
    ) {
        let body_end = self.module.get_next_expression_id();
        let (mut slots, mut variables) = (Vec::new(), Vec::<LoopVariable>::new());
        let (mut entries, mut copies) = (FxHashMap::default(), Vec::new());
        for (slot, after) in changes {
            let Some(before) = self.locals.get_value(slot).filter(|&before| before != after) else {
                self.locals.set_value(slot, after);
                continue;
            };
            // Variables that refer to one object throughout the loop share their entry value.
            let aliases = self.locals.list_aliases(slot);
            let shared =
                aliases.iter().filter_map(|alias| slots.binary_search(alias).ok()).find(|&index| {
                    self.is_one_object(&[
                        before,
                        after,
                        variables[index].before,
                        variables[index].after,
                    ])
                });
            if let Some(index) = shared {
                entries.insert(before, variables[index].entry);
                copies.push((slot, slots[index]));
                continue;
            }
            let name = Some(self.locals.get_variable(slot).name.get_text().into());
            let entry = self.add_expression(
                Expr::Local { name, declared: None, value: before },
                self.module[before].span,
            );
            if let LoopDriver::Callback(lambda) = driver {
                self.module[entry].function = lambda;
            }
            entries.insert(before, entry);
            slots.push(slot);
            variables.push(LoopVariable { before, entry, after });
        }
        let element = if let LoopDriver::Element(element) = driver { Some(element) } else { None };
        if variables.is_empty() && element.is_none() {
            return;
        }

        let redirect =
            |operand: &mut ExprId| *operand = entries.get(operand).copied().unwrap_or(*operand);
        let mut driver = driver;
        if !entries.is_empty() {
            // The collection is evaluated before the loop.
            let first = element.map_or(start.expr, |element| ExprId(element.0 + 1));
            self.redirect_operands(BodyStart { expr: first, ..start }, body_end, &redirect);
            break_condition.iter_mut().for_each(redirect);
            if let LoopDriver::Condition(condition) = &mut driver {
                redirect(condition);
            }
        }

        let id = self.module.get_next_loop_id();
        for inner in &mut self.module.loops[start.loop_count..] {
            inner.parent.get_or_insert(id);
        }
        let body = start.expr..self.module.get_next_expression_id();
        for (index, (slot, &LoopVariable { before, entry, after })) in
            slots.into_iter().zip(&variables).enumerate()
        {
            let exit = self
                .add_expression(Expr::LoopPhi { before, after, element }, self.module[after].span);
            self.module.loop_variables.extend([(entry, (id, index)), (exit, (id, index))]);
            self.locals.set_value(slot, exit);
        }
        for (alias, original) in copies {
            if let Some(exit) = self.locals.get_value(original) {
                self.assign_copy(alias, exit);
            }
        }
        self.module.loops.push(Loop { body, parent: None, driver, break_condition, variables });
    }

    /// Applies `redirect` to every reference to an expression that was recorded since `start`.
    fn redirect_operands(
        &mut self,
        start: BodyStart,
        end: ExprId,
        redirect: &impl Fn(&mut ExprId),
    ) {
        let module = &mut self.module.code;
        let indices = module.get_index(start.expr)..module.get_index(end);
        for node in &mut module.nodes[indices] {
            redirect_expression(&mut node.expr, redirect);
        }
        for call in &mut module.calls[start.call_count..] {
            redirect(&mut call.callee);
            call.arguments.iter_mut().for_each(|argument| redirect(&mut argument.value));
        }
        module.guards[start.guard_count..]
            .iter_mut()
            .for_each(|guard| redirect(&mut guard.condition));
        for store in &mut module.stores[start.store_count..] {
            store.object.iter_mut().chain([&mut store.value]).for_each(redirect);
        }
        for inner in &mut module.loops[start.loop_count..] {
            inner.break_condition.iter_mut().for_each(redirect);
            inner
                .variables
                .iter_mut()
                .flat_map(|variable| [&mut variable.before, &mut variable.after])
                .for_each(redirect);
            if let LoopDriver::Condition(condition) = &mut inner.driver {
                redirect(condition);
            }
        }
        for function in &mut module.bodies[start.function_count..] {
            function.returns.iter_mut().for_each(|(_, value)| redirect(value));
        }
        let function = module.get_body_mut(self.frame.function);
        function.returns[start.return_count..].iter_mut().for_each(|(_, value)| redirect(value));
        function.parameter_states[start.parameter_state_count..]
            .iter_mut()
            .for_each(|state| redirect(&mut state.value));
    }
}

fn redirect_expression(expr: &mut Expr, redirect: &impl Fn(&mut ExprId)) {
    match expr {
        Expr::Local { value: operand, .. }
        | Expr::Attr(operand, _)
        | Expr::Not(operand)
        | Expr::Each(operand)
        | Expr::Element(operand)
        | Expr::Mutated { before: operand, .. } => redirect(operand),
        Expr::Binary(_, left, right) | Expr::LoopPhi { before: left, after: right, .. } => {
            [left, right].into_iter().for_each(redirect)
        }
        Expr::Select { condition, then, otherwise } => {
            [condition, then, otherwise].into_iter().for_each(redirect)
        }
        Expr::Concat(operands) | Expr::Sum(operands) | Expr::Phi(operands) => {
            operands.iter_mut().for_each(redirect)
        }
        Expr::List(items) => items.iter_mut().for_each(|item| redirect(&mut item.value)),
        Expr::Map(entries) => entries
            .iter_mut()
            .flat_map(|(key, value)| key.iter_mut().chain([value]))
            .for_each(redirect),
        Expr::Mapped { item: operand, condition: optional, .. }
        | Expr::Member { value: operand, text: optional, .. } => {
            optional.iter_mut().chain([operand]).for_each(redirect);
        }
        Expr::Text(_)
        | Expr::Int(_)
        | Expr::Float(_)
        | Expr::Bool(_)
        | Expr::Null
        | Expr::Opaque
        | Expr::Unsupported
        | Expr::LimitExceeded
        | Expr::Name(_)
        | Expr::Import(_)
        | Expr::Type(_)
        | Expr::Param(..)
        | Expr::This
        | Expr::Super
        | Expr::Call(_)
        | Expr::Function(_)
        | Expr::Class(_) => {}
    }
}
