//! Runs a tree-sitter parser and copies its tree into a [`NodeTable`].
//!
//! Each tree-sitter lookup of a child or a field walks hidden nodes again, which in total would cost
//! as much as the parse, and its tree is several times as large. The tree is therefore copied in one
//! traversal, and dropped once the query has run.

use std::borrow::Cow;
use std::cell::RefCell;

use tree_sitter::{Parser, Point};

use super::extract::{Extractor, NameChildFn};
use super::tree::{NodeTable, Tree, get_line_number};
use super::{Outline, ParsedFile};
use crate::source::{FileId, Span, find_conflict_line};

const MAX_TREE_DEPTH: usize = 20_000;

/// Concatenates the four query files of the language whose directory in `queries/` is `$language`.
macro_rules! include_queries {
    ($language:literal) => {
        concat!(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/queries/", $language, "/items.scm")),
            include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/queries/",
                $language,
                "/imports.scm"
            )),
            include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/queries/",
                $language,
                "/references.scm"
            )),
            include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/queries/",
                $language,
                "/comments.scm"
            )),
        )
    };
}
pub(crate) use include_queries;

/// What a front end supplies to have its language parsed.
pub struct GrammarDefinition {
    pub language: tree_sitter::Language,
    pub query_source: &'static str,
    pub get_name_child: NameChildFn,
    /// Wrappers, such as parentheses, whose child replaces them in the copied tree.
    pub transparent_kinds: &'static [&'static str],
}

pub struct Grammar {
    definition: GrammarDefinition,
    /// Indexed by kind id.
    kinds: Vec<KindInfo>,
    /// Indexed by field id; 0 is no field.
    field_names: Vec<Box<str>>,
    extractor: Extractor,
}

struct KindInfo {
    name: Box<str>,
    is_transparent: bool,
}

impl Grammar {
    pub fn new(definition: GrammarDefinition) -> Self {
        let language = &definition.language;
        let kinds = (0..language.node_kind_count() as u16).map(|id| {
            let name = language.node_kind_for_id(id).unwrap_or_default();
            KindInfo {
                name: name.into(),
                is_transparent: definition.transparent_kinds.contains(&name),
            }
        });
        let field_ids = 0..=language.field_count() as u16;
        let field_names =
            field_ids.map(|id| language.field_name_for_id(id).unwrap_or_default().into());
        let (kinds, field_names) = (kinds.collect(), field_names.collect());
        let extractor =
            Extractor::new(language, definition.query_source, definition.get_name_child);
        Self { definition, kinds, field_names, extractor }
    }

    pub(super) fn get_kind_name(&self, kind_id: u16) -> &str {
        self.kinds.get(usize::from(kind_id)).map_or("ERROR", |kind| &kind.name)
    }

    pub(super) fn get_field_name(&self, field_id: u8) -> &str {
        &self.field_names[usize::from(field_id)]
    }

    /// Parses `text` and runs the query on it.
    pub fn parse_file(&'static self, file: FileId, text: &str) -> ParsedFile {
        self.parse_skipping(file, text, Vec::new())
    }

    /// Parses `text` as if it lacked `skipped_bodies`, which must be sorted.
    pub fn parse_skipping(
        &'static self,
        file: FileId,
        text: &str,
        skipped_bodies: Vec<Span>,
    ) -> ParsedFile {
        self.parse_code(file, text, text.as_bytes(), Vec::new(), skipped_bodies)
    }

    /// Parses `code`, a rewriting of `text` with the same byte offsets and without `erased_comments`.
    pub fn parse_rewritten(
        &'static self,
        file: FileId,
        text: &str,
        code: &[u8],
        erased_comments: Vec<Span>,
    ) -> ParsedFile {
        self.parse_code(file, text, code, erased_comments, Vec::new())
    }

    fn parse_code(
        &'static self,
        file: FileId,
        text: &str,
        code: &[u8],
        erased_comments: Vec<Span>,
        skipped_bodies: Vec<Span>,
    ) -> ParsedFile {
        thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));
        // A literal may contain NUL, which the lexers take for the end of the file.
        let mut code = Cow::Borrowed(code);
        if memchr::memchr(0, &code).is_some() {
            code = code.iter().map(|&byte| if byte == 0 { b' ' } else { byte }).collect();
        }
        let original = PARSER.with_borrow_mut(|parser| {
            let language = &self.definition.language;
            parser.set_language(language).expect("the bundled grammars are compatible");
            let ranges = list_included_ranges(&code, &skipped_bodies);
            parser.set_included_ranges(&ranges).expect("the skipped bodies are sorted");
            parser.parse(&code, None).expect("nothing cancels a parse")
        });
        let mut nodes = NodeTable::new(self, file, original.root_node().descendant_count());
        let mut query_roots = Vec::new();
        let error_offset = match self.copy_tree(&original, &mut nodes, &mut query_roots) {
            Ok(error_offset) => error_offset,
            Err(refusal) => {
                return ParsedFile {
                    nodes: NodeTable::new(self, file, 0),
                    outline: Outline::default(),
                    error_offset: None,
                    problem: Some(format!("not read: {refusal}")),
                    skipped_bodies: Vec::new(),
                };
            }
        };
        nodes.shrink_to_fit();
        let outline =
            self.extractor.extract_outline(&query_roots, &Tree::new(&nodes, text), erased_comments);
        let problem = error_offset.map(|offset| describe_syntax_error(text, offset));
        ParsedFile { nodes, outline, error_offset, problem, skipped_bodies }
    }

    /// Copies the named nodes and the tokens that fill a field, and collects the nodes at which the
    /// query can match. Returns the offset of the first syntax error, or else a message that names
    /// the limit that the tree exceeds.
    fn copy_tree<'t>(
        &self,
        original: &'t tree_sitter::Tree,
        nodes: &mut NodeTable,
        query_roots: &mut Vec<tree_sitter::Node<'t>>,
    ) -> Result<Option<usize>, String> {
        let has_error = original.root_node().has_error();
        let mut error_offset = None;
        let mut cursor = original.walk();
        // For each ancestor: the field that it passes to its child, if it is transparent.
        let mut inherited_fields: Vec<Option<u8>> = Vec::new();
        loop {
            let node = cursor.node();
            let is_error = has_error && (node.is_error() || node.is_missing());
            if is_error {
                error_offset.get_or_insert(node.start_byte());
            }
            if inherited_fields.len() > MAX_TREE_DEPTH {
                let line = node.start_position().row + 1;
                return Err(format!(
                    "code is nested more than {MAX_TREE_DEPTH} levels deep at line {line}"
                ));
            }
            let (is_named, kind_id) = (node.is_named(), node.kind_id());
            if is_named && self.extractor.is_root_kind(kind_id) {
                query_roots.push(node);
            }
            let field_id = cursor.field_id().map_or(0, |id| id.get() as u8);
            if !is_named {
                if field_id != 0 {
                    nodes.add_token(node, field_id);
                }
            } else if is_error || !node.is_extra() {
                let field_id = inherited_fields.last().copied().flatten().unwrap_or(field_id);
                let kind = self.kinds.get(usize::from(kind_id));
                let is_transparent = kind.is_some_and(|kind| kind.is_transparent);
                if !is_transparent {
                    nodes.open_node(node, field_id);
                }
                if cursor.goto_first_child() {
                    inherited_fields.push(is_transparent.then_some(field_id));
                    continue;
                }
                if !is_transparent {
                    nodes.close_node();
                }
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    // A missing token that the grammar hides has no node.
                    return Ok(error_offset.or(has_error.then_some(0)));
                }
                if inherited_fields.pop().flatten().is_none() {
                    nodes.close_node();
                }
            }
        }
    }
}

pub(super) fn describe_syntax_error(text: &str, offset: usize) -> String {
    match find_conflict_line(text) {
        Some(line) => format!("syntax error at line {line}: a merge conflict"),
        None => format!("syntax error at line {}", get_line_number(text, offset)),
    }
}

/// Returns the ranges around `skipped`. An empty list stands for all of `code`.
fn list_included_ranges(code: &[u8], skipped: &[Span]) -> Vec<tree_sitter::Range> {
    if skipped.is_empty() {
        return Vec::new();
    }
    let (mut offset, mut point) = (0, Point::default());
    let mut advance_point = |target: usize| {
        let passed = &code[std::mem::replace(&mut offset, target)..target];
        point.row += memchr::memchr_iter(b'\n', passed).count();
        point.column = memchr::memrchr(b'\n', passed)
            .map_or(point.column + passed.len(), |index| passed.len() - index - 1);
        point
    };
    let starts = std::iter::once(0).chain(skipped.iter().map(|body| body.end as usize));
    let ends = skipped.iter().map(|body| body.start as usize).chain([code.len()]);
    let create_range = |(start_byte, end_byte)| tree_sitter::Range {
        start_byte,
        end_byte,
        start_point: advance_point(start_byte),
        end_point: advance_point(end_byte),
    };
    starts.zip(ends).map(create_range).collect()
}
