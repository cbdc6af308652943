//! Locates the source text that a fix replaces or removes.
//!
//! The inputs are a parsed file, its language's [`EditSyntax`] and spans from its IR; the analysis
//! builds fixes from the results. Syntax that is not recognized gives `None`, and so no fix.

mod deletions;
mod imports;

pub use deletions::find_directive_deletion;

use crate::source::Span;
use crate::syntax::{Import, Node, Tree};

/// The node kinds and the keywords of one language that fixes depend on.
pub struct EditSyntax {
    pub call_kind: &'static str,
    pub keyword_argument_kind: Option<&'static str>,
    /// The expression that starts with the keyword `await`.
    pub await_kind: Option<&'static str>,
    /// Has the fields `condition` and `consequence`.
    pub if_kind: &'static str,
    /// The loops whose only child expression is the collection that they iterate over.
    pub for_each_kinds: &'static [&'static str],
    /// The kinds whose children are statements, and those between them and an `if`.
    pub block_kinds: &'static [&'static str],
    /// Expressions, declarations and simple statements that evaluate each operand exactly once.
    pub unconditional_kinds: &'static [&'static str],
    /// A variable that is never read can be a compile error, so a test of one cannot be removed.
    pub rejects_unused_variables: bool,
    /// Whether a call's value is assigned to no variable, although its error is.
    pub is_value_ignored: fn(Node) -> bool,
    /// Returns the statement that imports a class by its qualified name.
    pub format_import: Option<fn(&str) -> String>,
}

pub struct EditableFile<'t> {
    pub tree: Tree<'t>,
    /// Those in `tree`, which may be one function.
    pub comments: &'t [Span],
    pub imports: &'t [Import],
    pub syntax: &'static EditSyntax,
}

/// A call that is written as `receiver.name(arguments)`.
pub struct WrittenCall<'t> {
    node: Node<'t>,
    argument_list: Node<'t>,
    syntax: &'static EditSyntax,
    pub receiver: Span,
}

/// How to remove a call that directly follows another.
pub struct Removal {
    pub kind: RemovalKind,
    /// The statement, or the `if`, that contains the earlier call.
    pub predecessor: Span,
    pub deletions: Vec<Span>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RemovalKind {
    /// The calls are in consecutive statements.
    Consecutive,
    /// The later call is the first statement of an `if` with this condition. The earlier call is in
    /// the condition, or in the statement before the `if`.
    Guarded { condition: Span },
}

impl<'t> EditableFile<'t> {
    /// The call whose method name is at `name`.
    pub fn find_call(&'t self, name: Span) -> Option<WrittenCall<'t>> {
        let mut ancestors = self.tree.find_node_at(name.start as usize)?.iter_ancestors();
        let node = ancestors.find(|node| node.get_kind() == self.syntax.call_kind)?;
        let argument_list = self.tree.find_node_at(name.end as usize)?;
        let span = node.get_span();
        let receiver_text = node.get_source(span.start, name.start).trim_end().strip_suffix('.')?;
        let receiver_text = receiver_text.trim_end();
        let receiver = Span { end: span.start + receiver_text.len() as u32, ..span };
        // A trailing lambda follows the list, and a safe call has `?.` before the name.
        let is_plain = argument_list.get_span() == Span { start: name.end, ..span }
            && argument_list.get_text().starts_with('(')
            && !receiver_text.ends_with('?');
        let has_comment = self.has_comment(Span { start: receiver.end - 1, ..name });
        (is_plain && !has_comment).then_some(WrittenCall {
            node,
            argument_list,
            syntax: self.syntax,
            receiver,
        })
    }

    pub fn has_comment(&self, span: Span) -> bool {
        let comments = self.comments;
        let next = comments.get(comments.partition_point(|comment| comment.end <= span.start));
        next.is_some_and(|comment| comment.start < span.end)
    }

    /// `None` unless `later` is a whole statement, and the next one to run after `earlier`.
    pub fn find_removal(&self, earlier: &WrittenCall, later: &WrittenCall) -> Option<Removal> {
        let (statement, owner) = (later.find_whole_statement()?, earlier.find_owner()?);
        let mut removal = Removal {
            kind: RemovalKind::Consecutive,
            predecessor: owner.get_span(),
            deletions: vec![self.find_statement_deletion(statement)],
        };
        if owner.get_kind() == self.syntax.if_kind || !is_next_sibling(owner, statement) {
            let consequence = self.find_opened_branch(statement)?;
            let conditional = consequence.get_parent();
            let is_in_header = conditional.get_span() == owner.get_span();
            let follows_owner =
                owner.get_kind() != self.syntax.if_kind && is_next_sibling(owner, conditional);
            let condition = conditional.get_field("condition");
            if !is_in_header && !follows_owner || !self.is_unconditional_subtree(condition) {
                return None;
            }
            removal.kind = RemovalKind::Guarded { condition: condition.get_span() };
            let is_last = (statement.iter_ancestors())
                .take_while(|node| node.get_span().start >= consequence.get_span().start)
                .all(|node| node.get_span() == consequence.get_span() || is_last_child(node));
            // An `if` that would be left with an empty branch is removed, or reduced to its condition.
            if is_last {
                let whole = conditional.get_span();
                if consequence.get_span().end < whole.end || !self.is_in_block(conditional) {
                    return None;
                }
                removal.deletions = if follows_owner && !self.syntax.rejects_unused_variables {
                    vec![self.find_statement_deletion(conditional)]
                } else if earlier.is_condition() {
                    let (kept, terminator_start) = (earlier.get_outer_span(), later.get_span().end);
                    vec![
                        Span { end: kept.start, ..whole },
                        Span { start: kept.end, end: terminator_start, ..whole },
                        Span { start: statement.get_span().end, ..whole },
                    ]
                } else {
                    return None;
                };
            }
        }
        // Where semicolons are optional, the next statement could now continue the earlier one.
        let next_code = self.tree.text[removal.deletions.last()?.end as usize..].trim_start();
        if next_code.starts_with(['(', '[', '`']) && !owner.get_text().ends_with(';') {
            return None;
        }
        removal.deletions.retain(|deletion| deletion.start < deletion.end);
        removal.deletions.iter().all(|&deletion| !self.has_comment(deletion)).then_some(removal)
    }

    /// The `consequence` of the `if` whose first statement is `statement`.
    fn find_opened_branch<'n>(&self, statement: Node<'n>) -> Option<Node<'n>> {
        let mut node = statement;
        while node.get_field_name() != "consequence" {
            if !self.is_in_block(node)
                || node.get_parent().get_child(0).get_span() != node.get_span()
            {
                return None;
            }
            node = node.get_parent();
        }
        (node.get_parent().get_kind() == self.syntax.if_kind).then_some(node)
    }

    fn find_statement_deletion(&self, statement: Node) -> Span {
        let span = statement.get_span();
        let has_separator = self.tree.text[span.end as usize..].starts_with(';');
        let end = span.end + u32::from(has_separator);
        deletions::extend_deletion(self.tree.text, Span { end, ..span })
    }

    fn is_in_block(&self, node: Node) -> bool {
        self.syntax.block_kinds.contains(&node.get_parent().get_kind())
    }

    /// Whether `expression` has no operator, and evaluates all of its operands.
    fn is_unconditional_subtree(&self, expression: Node) -> bool {
        expression.iter_subtree().all(|node| {
            node.get_child(0).to_option().is_none()
                || self.syntax.unconditional_kinds.contains(&node.get_kind())
                || node.iter_ancestors().any(|outer| outer.get_kind() == self.syntax.call_kind)
        })
    }
}

impl<'t> WrittenCall<'t> {
    pub fn get_span(&self) -> Span {
        self.node.get_span()
    }

    /// The call, with the `await` whose operand it is.
    pub fn get_outer_span(&self) -> Span {
        self.get_outer_node().get_span()
    }

    /// The text between the parentheses.
    pub fn get_argument_text_span(&self) -> Span {
        let list = self.argument_list.get_span();
        Span { start: list.start + 1, end: list.end - 1, ..list }
    }

    /// The value of each argument, without its keyword. `None` if anything but commas is between the
    /// arguments, such as a comment or parentheses that the tree omits.
    pub fn list_argument_values(&self) -> Option<Vec<Span>> {
        let interior = self.get_argument_text_span();
        let is_separator = |start, end| {
            let gap = self.node.get_source(start, end);
            gap.chars().all(|character| character == ',' || character.is_whitespace())
        };
        let (mut values, mut offset) = (Vec::new(), interior.start);
        for argument in self.argument_list.iter_children() {
            let is_keyword = Some(argument.get_kind()) == self.syntax.keyword_argument_kind;
            let value = if is_keyword { argument.get_last_child() } else { argument };
            if !is_separator(offset, argument.get_span().start) {
                return None;
            }
            offset = value.get_span().end;
            values.push(value.get_span());
        }
        is_separator(offset, interior.end).then_some(values)
    }

    pub fn is_value_ignored(&self) -> bool {
        (self.syntax.is_value_ignored)(self.node)
    }

    pub fn is_await_operand(&self) -> bool {
        self.get_outer_span() != self.get_span()
    }

    /// Whether the call is the collection of a for-each loop.
    pub fn is_iterated(&self) -> bool {
        self.syntax.for_each_kinds.contains(&self.node.get_parent().get_kind())
    }

    /// Whether the call is the whole condition of an `if`.
    pub fn is_condition(&self) -> bool {
        let mut node = self.get_outer_node();
        while node.get_parent().get_kind() == "parenthesized_expression" {
            node = node.get_parent();
        }
        node.get_field_name() == "condition" && node.get_parent().get_kind() == self.syntax.if_kind
    }

    fn get_outer_node(&self) -> Node<'t> {
        let parent = self.node.get_parent();
        let is_operand = Some(parent.get_kind()) == self.syntax.await_kind
            && parent.get_span().end == self.get_span().end;
        if is_operand { parent } else { self.node }
    }

    /// The statement that consists of the call alone.
    fn find_whole_statement(&self) -> Option<Node<'t>> {
        let node = self.get_outer_node();
        let parent = node.get_parent();
        if parent.get_kind() == "expression_statement" {
            return parent.get_child(1).to_option().is_none().then_some(parent);
        }
        self.syntax.block_kinds.contains(&parent.get_kind()).then_some(node)
    }

    /// The simple statement that always makes the call, or the `if` whose header does.
    fn find_owner(&self) -> Option<Node<'t>> {
        for node in self.node.iter_ancestors() {
            if !self.syntax.unconditional_kinds.contains(&node.get_kind()) {
                return None;
            }
            let parent = node.get_parent();
            if parent.get_kind() == self.syntax.if_kind {
                let is_in_header =
                    node.get_span().end <= parent.get_field("consequence").get_span().start;
                return is_in_header.then_some(parent);
            }
            if self.syntax.block_kinds.contains(&parent.get_kind()) {
                return Some(node);
            }
        }
        None
    }
}

fn is_next_sibling(first: Node, second: Node) -> bool {
    first.get_next_sibling().get_span() == second.get_span()
}

fn is_last_child(node: Node) -> bool {
    node.get_next_sibling().to_option().is_none()
}
