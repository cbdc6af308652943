//! A syntax tree in one array, which the front ends traverse.
//!
//! It has no comments or punctuation. A lookup that fails returns the absent node, which has no kind,
//! text or children, so that lowering needs no special cases for code with syntax errors.

use std::cmp::Reverse;
use std::ops::Range;

use super::Grammar;
use crate::source::{FileId, Span};

const ABSENT: u32 = 0;

#[derive(Clone, Copy, Default)]
struct Entry {
    kind_id: u16,
    /// The field that the node fills in its parent; 0 for none.
    field_id: u8,
    is_token: bool,
    start: u32,
    end: u32,
    parent: u32,
    /// The index after the node's last descendant.
    subtree_end: u32,
}

/// The nodes of one file, without its text.
pub(super) struct NodeTable {
    pub grammar: &'static Grammar,
    file: FileId,
    /// In preorder, after the absent node.
    entries: Vec<Entry>,
    /// The innermost node that is not closed.
    open_index: u32,
}

impl NodeTable {
    pub fn new(grammar: &'static Grammar, file: FileId, capacity: usize) -> Self {
        let mut entries = Vec::with_capacity(capacity + 1);
        entries.push(Entry { subtree_end: 1, ..Entry::default() });
        Self { grammar, file, entries, open_index: ABSENT }
    }

    /// Adds a node, whose descendants are the entries added until [`Self::close_node`].
    pub fn open_node(&mut self, node: tree_sitter::Node, field_id: u8) {
        self.entries.push(self.create_entry(node, field_id));
        self.open_index = self.entries.len() as u32 - 1;
    }

    pub fn close_node(&mut self) {
        let subtree_end = self.entries.len() as u32;
        let entry = &mut self.entries[self.open_index as usize];
        entry.subtree_end = subtree_end;
        self.open_index = entry.parent;
    }

    /// Adds an operator or a keyword, whose kind is its text.
    pub fn add_token(&mut self, token: tree_sitter::Node, field_id: u8) {
        self.entries.push(Entry { is_token: true, ..self.create_entry(token, field_id) });
    }

    fn create_entry(&self, node: tree_sitter::Node, field_id: u8) -> Entry {
        Entry {
            kind_id: node.kind_id(),
            field_id,
            is_token: false,
            start: node.start_byte() as u32,
            end: node.end_byte() as u32,
            parent: self.open_index,
            subtree_end: self.entries.len() as u32 + 1,
        }
    }

    pub fn shift_offsets(&mut self, offset: u32) {
        for entry in &mut self.entries[1..] {
            entry.start += offset;
            entry.end += offset;
        }
    }

    /// Copies the entries, since `Vec::shrink_to_fit` lets the allocator keep the larger block.
    pub fn shrink_to_fit(&mut self) {
        self.entries = self.entries.clone();
    }
}

/// The nodes of a file together with its text.
pub struct Tree<'t> {
    pub file: FileId,
    pub text: &'t str,
    grammar: &'static Grammar,
    entries: &'t [Entry],
}

impl<'t> Tree<'t> {
    pub(super) fn new(nodes: &'t NodeTable, text: &'t str) -> Self {
        Self { file: nodes.file, text, grammar: nodes.grammar, entries: &nodes.entries }
    }

    pub fn count_nodes(&self) -> usize {
        self.entries.len()
    }

    /// Returns the copy of `original`, or of its child if `original` is transparent.
    pub(super) fn find_copy(&self, original: tree_sitter::Node) -> Node<'_> {
        let (start, end) = (original.start_byte() as u32, original.end_byte() as u32);
        let get_key = |entry: &Entry| (entry.start, Reverse(entry.end));
        let key = (start, Reverse(end));
        let first = 1 + self.entries[1..].partition_point(|entry| get_key(entry) < key);
        // A wrapper, such as a block of one statement, has the same range as its child.
        let mut same_range = self.entries[first..].iter().take_while(|entry| get_key(entry) == key);
        let index =
            first + same_range.position(|entry| entry.kind_id == original.kind_id()).unwrap_or(0);
        let is_inside = self.entries.get(index).is_some_and(|entry| entry.end <= end);
        Node { tree: self, index: if is_inside { index as u32 } else { ABSENT } }
    }

    pub fn get_root(&self) -> Node<'_> {
        Node { tree: self, index: if self.entries.len() > 1 { 1 } else { ABSENT } }
    }

    /// Returns the innermost node that contains the byte at `offset`.
    pub fn find_node_at(&self, offset: usize) -> Option<Node<'_>> {
        let index = self.entries.partition_point(|entry| entry.start as usize <= offset) as u32 - 1;
        Node { tree: self, index }
            .iter_ancestors()
            .find(|node| offset < node.get_span().end as usize)
    }

    /// Returns the start of the first node that starts at or after `offset`.
    pub fn find_next_node_start(&self, offset: usize) -> Option<usize> {
        let index = self.entries.partition_point(|entry| (entry.start as usize) < offset);
        self.entries.get(index).map(|entry| entry.start as usize)
    }

    pub fn create_span(&self, bytes: Range<usize>) -> Span {
        Span { file: self.file, start: bytes.start as u32, end: bytes.end as u32 }
    }

    pub fn get_text(&self, span: Span) -> &str {
        self.text.get(span.start as usize..span.end as usize).unwrap_or("")
    }
}

#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    index: u32,
}

impl<'t> Node<'t> {
    fn get_entry(self) -> &'t Entry {
        &self.tree.entries[self.index as usize]
    }

    fn with_index(self, index: u32) -> Self {
        Self { index, ..self }
    }

    /// Returns the node that represents a failed lookup.
    pub fn get_absent_node(self) -> Self {
        self.with_index(ABSENT)
    }

    pub fn to_option(self) -> Option<Self> {
        (self.index != ABSENT).then_some(self)
    }

    pub fn get_kind(self) -> &'static str {
        if self.index == ABSENT {
            ""
        } else {
            self.tree.grammar.get_kind_name(self.get_entry().kind_id)
        }
    }

    /// Returns the name of the field that the node fills in its parent; empty for none.
    pub fn get_field_name(self) -> &'static str {
        self.tree.grammar.get_field_name(self.get_entry().field_id)
    }

    pub fn get_span(self) -> Span {
        Span { file: self.tree.file, start: self.get_entry().start, end: self.get_entry().end }
    }

    pub fn get_text(self) -> &'t str {
        self.tree.get_text(self.get_span())
    }

    /// Returns the file's text between two byte offsets.
    pub fn get_source(self, start: u32, end: u32) -> &'t str {
        self.tree.get_text(Span { start, end, ..self.get_span() })
    }

    /// Returns the file's innermost node that contains the byte at `offset`.
    pub fn find_node_at(self, offset: u32) -> Self {
        self.tree.find_node_at(offset as usize).unwrap_or(self.get_absent_node())
    }

    pub fn get_parent(self) -> Self {
        self.with_index(self.get_entry().parent)
    }

    /// Iterates over the node and its descendants, in preorder.
    pub fn iter_subtree(self) -> impl Iterator<Item = Self> {
        (self.index..self.get_entry().subtree_end).map(move |index| self.with_index(index))
    }

    pub fn get_line_number(self) -> usize {
        get_line_number(self.tree.text, self.get_entry().start as usize)
    }

    fn iter_children_and_tokens(self) -> impl Iterator<Item = Self> {
        let (mut next, end) = (self.index + 1, self.get_entry().subtree_end);
        std::iter::from_fn(move || {
            let child = (next < end).then(|| self.with_index(next))?;
            next = child.get_entry().subtree_end;
            Some(child)
        })
    }

    pub fn iter_children(self) -> impl Iterator<Item = Self> {
        self.iter_children_and_tokens().filter(|child| !child.get_entry().is_token)
    }

    pub fn get_child(self, position: usize) -> Self {
        self.iter_children().nth(position).unwrap_or(self.get_absent_node())
    }

    pub fn get_next_sibling(self) -> Self {
        let (mut next, end) =
            (self.get_entry().subtree_end, self.get_parent().get_entry().subtree_end);
        while next < end && self.with_index(next).get_entry().is_token {
            next += 1;
        }
        if next < end { self.with_index(next) } else { self.get_absent_node() }
    }

    pub fn get_last_child(self) -> Self {
        self.iter_children().last().unwrap_or(self.get_absent_node())
    }

    /// Returns the first child or token of `kind`.
    pub fn find_child(self, kind: &str) -> Self {
        self.iter_children_and_tokens()
            .find(|child| child.get_kind() == kind)
            .unwrap_or(self.get_absent_node())
    }

    pub fn has_child(self, kind: &str) -> bool {
        self.find_child(kind).to_option().is_some()
    }

    pub fn iter_fields(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.iter_children_and_tokens().filter(move |child| child.get_field_name() == name)
    }

    pub fn get_field(self, name: &'static str) -> Self {
        self.iter_fields(name).next().unwrap_or(self.get_absent_node())
    }

    /// Returns the node's first descendant that has no children.
    pub fn get_first_leaf(self) -> Self {
        std::iter::successors(Some(self), |node| node.get_child(0).to_option())
            .last()
            .unwrap_or(self)
    }

    /// Iterates over the node and its ancestors, innermost first.
    pub fn iter_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.to_option(), |node| node.get_parent().to_option())
    }
}

impl From<Node<'_>> for Span {
    fn from(node: Node<'_>) -> Self {
        node.get_span()
    }
}

pub(super) fn get_line_number(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}
