//! Lowers the constructs that all languages share: operators, branches, loops and `try`.
//!
//! A front end implements the three required methods of [`Lower`]. All recursion passes through
//! [`Lower::with_depth_limit`], which bounds the stack.

use super::{Builder, Fork};
use crate::ir::{Exit, Expr, ExprId, LoopKind, Operator, Region, TryStatement};
use crate::source::Span;
use crate::syntax::Node;

pub trait Lower<'t>: Sized {
    fn get_builder(&mut self) -> &mut Builder<'t>;

    /// Dispatches on the kind of `node`. Callers use [`Self::lower_expression`].
    fn lower_expression_by_kind(&mut self, node: Node<'t>) -> ExprId;

    /// Dispatches on the kind of `node`. Callers use [`Self::lower_statement`].
    fn lower_statement_by_kind(&mut self, node: Node<'t>);

    /// Runs `lower` one nesting level deeper; returns `None` if `node` exceeds the depth limit.
    fn with_depth_limit<T>(
        &mut self,
        node: Node<'t>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        self.get_builder().increase_depth(node).then(|| {
            let lowered = lower(self);
            self.get_builder().decrease_depth();
            lowered
        })
    }

    fn lower_expression(&mut self, node: Node<'t>) -> ExprId {
        self.with_depth_limit(node, |this| this.lower_expression_by_kind(node))
            .unwrap_or_else(|| self.get_builder().add_expression(Expr::LimitExceeded, node))
    }

    fn lower_statement(&mut self, node: Node<'t>) {
        if node.to_option().is_some() {
            self.with_depth_limit(node, |this| this.lower_statement_by_kind(node));
        }
    }

    fn lower_statements(&mut self, parent: Node<'t>) {
        parent.iter_children().for_each(|child| self.lower_statement(child));
    }

    fn with_scope<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let scope = self.get_builder().open_scope();
        let lowered = lower(self);
        self.get_builder().close_scope(scope);
        lowered
    }

    /// Passes each type parameter of `declaration` to [`Builder::declare_type_parameter`].
    fn declare_type_parameters(&mut self, _declaration: Node<'t>) {}

    /// Runs `lower` with the type parameters of `declaration` in scope.
    fn with_type_parameters<T>(
        &mut self,
        declaration: Node<'t>,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer_count = self.get_builder().type_parameters.len();
        self.declare_type_parameters(declaration);
        let lowered = lower(self);
        self.get_builder().type_parameters.truncate(outer_count);
        lowered
    }

    /// Lowers the calls inside an expression whose own value is not modelled.
    fn lower_unmodelled(&mut self, node: Node<'t>) -> ExprId {
        self.lower_statements(node);
        self.get_builder().add_unsupported(node)
    }

    /// Lowers an expression statement.
    fn lower_discarded_expression(&mut self, node: Node<'t>) {
        let value = self.lower_expression(node);
        if !node.get_kind().contains("assignment") {
            self.get_builder().mark_discarded(value);
        }
        self.get_builder().record_statement_mutation(value, node.get_first_leaf());
    }

    /// Lowers `object[index] = value`.
    fn lower_item_write(&mut self, object: ExprId, index: ExprId, value: ExprId, target: Node<'t>) {
        let call =
            self.get_builder().add_implicit_call(object, "__setitem__", &[index, value], target);
        self.get_builder().record_statement_mutation(call, target.get_first_leaf());
    }

    fn lower_item_read(&mut self, object: Node<'t>, index: Node<'t>, parent: Node<'t>) -> ExprId {
        let (receiver, index) = (self.lower_expression(object), self.lower_expression(index));
        self.get_builder().add_implicit_call(receiver, "__getitem__", &[index], parent)
    }

    fn lower_guarded_expression(
        &mut self,
        condition: ExprId,
        holds: bool,
        node: Node<'t>,
    ) -> ExprId {
        let outside = self.get_builder().assume_condition(condition, holds);
        let value = self.lower_expression(node);
        self.get_builder().restore_guard(outside);
        value
    }

    fn lower_conditional(
        &mut self,
        [condition, then, otherwise]: [Node<'t>; 3],
        parent: Node<'t>,
    ) -> ExprId {
        let condition = self.lower_expression(condition);
        let then = self.lower_guarded_expression(condition, true, then);
        let otherwise = self.lower_guarded_expression(condition, false, otherwise);
        self.get_builder().add_expression(Expr::Select { condition, then, otherwise }, parent)
    }

    fn lower_unary(&mut self, operator: &str, operand: Node<'t>, parent: Node<'t>) -> ExprId {
        let value = self.lower_expression(operand);
        match operator {
            "!" | "not" => self.get_builder().add_expression(Expr::Not(value), parent),
            "-" => self.get_builder().add_negation(value, parent),
            "+" => value,
            _ => self.get_builder().add_unknown_integer(parent),
        }
    }

    /// Lowers a left-associative chain of binary operators, without recursion.
    fn lower_binary_chain(&mut self, node: Node<'t>) -> ExprId {
        let is_link = |left: &Node| {
            left.get_kind() == node.get_kind() && left.get_field("operator").get_kind() != ".."
        };
        let mut chain: Vec<_> =
            std::iter::successors(Some(node), |link| Some(link.get_field("left")).filter(is_link))
                .collect();
        let mut value = self.lower_expression(chain[chain.len() - 1].get_field("left"));
        while let Some(mut link) = chain.pop() {
            let (operator, right) =
                (link.get_field("operator").get_kind(), link.get_field("right"));
            let right = match operator {
                "&&" | "and" => self.lower_guarded_expression(value, true, right),
                "||" | "or" => self.lower_guarded_expression(value, false, right),
                _ => self.lower_expression(right),
            };
            let mut expr = create_binary_expression(self.get_builder(), operator, value, right);
            while let Expr::Sum(terms) = &mut expr
                && let Some(next) =
                    chain.pop_if(|next| next.get_field("operator").get_kind() == "+")
            {
                terms.push(self.lower_expression(next.get_field("right")));
                link = next;
            }
            value = self.get_builder().add_expression(expr, link);
        }
        value
    }

    /// Returns the value that an assignment such as `a += b` stores.
    fn lower_augmented_value(&mut self, node: Node<'t>) -> ExprId {
        let (left, right) = (
            self.lower_expression(node.get_field("left")),
            self.lower_expression(node.get_field("right")),
        );
        let operator = node.get_field("operator").get_kind().trim_end_matches('=');
        let expr = create_binary_expression(self.get_builder(), operator, left, right);
        self.get_builder().add_expression(expr, node)
    }

    fn lower_arm(
        &mut self,
        fork: &mut Fork,
        condition: Option<ExprId>,
        lower: impl FnOnce(&mut Self),
    ) {
        let open = self.get_builder().open_arm(condition);
        lower(self);
        self.get_builder().close_arm(fork, open);
    }

    /// Runs `lower` on the paths where `condition` holds.
    fn lower_if_holds(
        &mut self,
        condition: ExprId,
        lower: impl FnOnce(&mut Self) -> ExprId,
    ) -> ExprId {
        let mut fork = self.get_builder().open_fork();
        let arm = self.get_builder().open_arm(Some(condition));
        let mut value = lower(self);
        if self.get_builder().has_exited() {
            let span = self.get_builder().module[value].span;
            value = self.get_builder().add_expression(Expr::Phi(Vec::new()), span);
        }
        self.get_builder().close_arm(&mut fork, arm);
        self.lower_arm(&mut fork, None, |_| {});
        self.get_builder().join_arms(fork);
        value
    }

    /// Lowers an `if` statement. Each of `arms` has a `condition` and a `consequence`; `otherwise`
    /// may be absent.
    fn lower_if_chain(&mut self, arms: impl Iterator<Item = Node<'t>>, otherwise: Node<'t>) {
        let mut fork = self.get_builder().open_fork();
        for arm in arms {
            let condition = self.lower_expression(arm.get_field("condition"));
            self.lower_arm(&mut fork, Some(condition), |this| {
                this.lower_statement(arm.get_field("consequence"))
            });
        }
        self.lower_arm(&mut fork, None, |this| this.lower_statement(otherwise));
        self.get_builder().join_arms(fork);
    }

    /// Returns whether the loop contains a `break`.
    fn lower_loop(
        &mut self,
        loop_kind: LoopKind,
        parent: Node<'t>,
        lower: impl FnOnce(&mut Self),
    ) -> bool {
        self.get_builder().open_jump_target(super::TargetKind::Loop(loop_kind), parent);
        lower(self);
        self.get_builder().close_jump_target()
    }

    /// Lowers a loop's `condition` and `body` in source order, and returns whether it contains a
    /// `break`.
    fn lower_while_loop(&mut self, node: Node<'t>) -> bool {
        let mut parts = [node.get_field("condition"), node.get_field("body")];
        let is_infinite = matches!(parts[0].get_text(), "True" | "1" | "true" | "(true)");
        parts.sort_by_key(|part| part.get_span().start);
        let has_break = self.lower_loop(LoopKind::While, node, |this| {
            for (index, part) in parts.into_iter().enumerate() {
                if index == 0 && part.get_span() == node.get_field("condition").get_span() {
                    let condition = this.lower_expression(part);
                    this.get_builder().set_loop_condition(condition);
                } else {
                    this.lower_statement(part);
                }
            }
        });
        if is_infinite && !has_break {
            self.get_builder().record_exit(Exit::Return);
        }
        has_break
    }

    fn with_region(&mut self, region: Region, lower: impl FnOnce(&mut Self)) {
        let outside = self.get_builder().set_region(region);
        // A `try` inside a `finally` still runs on every path.
        if outside == Region::Finally {
            self.get_builder().set_region(outside);
        }
        lower(self);
        self.get_builder().set_region(outside);
    }

    /// Lowers a `try` statement. Each of `handlers` and `finally` is lowered as a statement.
    fn lower_try(
        &mut self,
        body: impl FnOnce(&mut Self),
        handlers: impl Iterator<Item = Node<'t>>,
        finally: Node<'t>,
    ) {
        self.lower_try_with(body, handlers, Self::lower_statement, |this| {
            this.lower_statement(finally)
        });
    }

    /// Lowers a `try` statement whose parts are not plain statements.
    fn lower_try_with(
        &mut self,
        body: impl FnOnce(&mut Self),
        handlers: impl Iterator<Item = Node<'t>>,
        lower_handler: impl Fn(&mut Self, Node<'t>),
        lower_finally: impl FnOnce(&mut Self),
    ) {
        let get_next_id = |this: &mut Self| this.get_builder().module.get_next_expression_id();
        let start = get_next_id(self);
        let outside = self.get_builder().get_current_guard();
        let mut fork = self.get_builder().open_fork();
        self.lower_arm(&mut fork, None, body);
        self.get_builder().merge_partial_try_body(&fork);
        for handler in handlers {
            let thrown = self
                .get_builder()
                .add_opaque(Span { end: handler.get_span().start, ..handler.get_span() });
            self.get_builder().restore_guard(outside);
            self.lower_arm(&mut fork, Some(thrown), |this| {
                this.with_region(Region::Handler, |this| lower_handler(this, handler));
            });
        }
        self.get_builder().join_try_arms(fork);

        // Early exits do not skip the `finally` block.
        let after = self.get_builder().get_current_guard();
        self.get_builder().restore_guard(outside);
        let middle = get_next_id(self);
        self.with_region(Region::Finally, lower_finally);
        let statement =
            TryStatement { protected: start..middle, finally: middle..get_next_id(self) };
        self.get_builder().module.try_statements.push(statement);
        self.get_builder().restore_guard(after);
    }
}

/// Returns the expression for `operator`, in the syntax of any of the languages.
pub fn create_binary_expression(
    builder: &Builder,
    operator: &str,
    left: ExprId,
    right: ExprId,
) -> Expr {
    let operator = match operator {
        "+" => return Expr::Sum(vec![left, right]),
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "//" => Operator::FloorDivide,
        "%" => Operator::Percent,
        "==" | "===" | "is" => Operator::Equal,
        "!=" | "!==" | "~=" | "<>" | "is not" => Operator::NotEqual,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        "&&" | "and" => Operator::And,
        "||" | "or" => Operator::Or,
        _ => {
            return fold_power(
                operator,
                builder.get_expression(left),
                builder.get_expression(right),
            )
            .map_or(Expr::Opaque, Expr::Int);
        }
    };
    Expr::Binary(operator, left, right)
}

fn fold_power(operator: &str, left: &Expr, right: &Expr) -> Option<i64> {
    let (&Expr::Int(left), &Expr::Int(right)) = (left, right) else { return None };
    match operator {
        "**" => left.checked_pow(right.try_into().ok()?),
        "<<" => left.checked_mul(2_i64.checked_pow(right.try_into().ok()?)?),
        _ => None,
    }
}
