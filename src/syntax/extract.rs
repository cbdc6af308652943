//! Builds an [`Outline`] from the matches of a language's combined query.
//!
//! This is the only consumer of the capture names, which `queries/README.md` documents.

use compact_str::CompactString;
use tree_sitter::{Query, QueryCapture, QueryCursor, QueryMatch, StreamingIterator};

use super::outline::{Import, ImportKind, Item, ItemKind, Outline, Reference, ReferenceKind};
use super::tree::{Node, Tree};
use crate::source::{Span, get_leading_identifier};

#[derive(Clone, Copy, PartialEq)]
enum Capture {
    Item(ItemKind),
    Reference(ReferenceKind),
    Import(ImportKind),
    ImportSource,
    ImportAlias,
    Comment,
}

impl Capture {
    fn from_name(name: &str) -> Self {
        match name {
            "item.class" => Self::Item(ItemKind::Class),
            "item.function" => Self::Item(ItemKind::Function),
            "item.variable" => Self::Item(ItemKind::Variable),
            "reference.call" => Self::Reference(ReferenceKind::Call),
            "reference.construction" => Self::Reference(ReferenceKind::Construction),
            "reference.member" => Self::Reference(ReferenceKind::MemberAccess),
            "reference.supertype" => Self::Reference(ReferenceKind::Supertype),
            "import.module" => Self::Import(ImportKind::Module),
            "import.member" => Self::Import(ImportKind::Member),
            "import.wildcard" => Self::Import(ImportKind::Wildcard),
            "import.exports" => Self::Import(ImportKind::ModuleExports),
            "import.package" => Self::Import(ImportKind::OwnPackage),
            "module.name" => Self::Import(ImportKind::OwnModule),
            "module.export" => Self::Import(ImportKind::ExportedPackage),
            "import.source" => Self::ImportSource,
            "import.alias" => Self::ImportAlias,
            "comment" => Self::Comment,
            _ => panic!("a bundled query has the unknown capture `@{name}`"),
        }
    }
}

/// Returns the child of a node that contains its name, or `None` if the node has no such child.
pub type NameChildFn = for<'t> fn(Node<'t>) -> Option<Node<'t>>;

/// A compiled query, and the meaning of its captures.
pub struct Extractor {
    query: Query,
    /// Indexed by capture index.
    captures: Vec<Capture>,
    /// Indexed by kind id: whether a pattern starts at a node of that kind.
    root_kinds: Vec<bool>,
    get_name_child: NameChildFn,
}

impl Extractor {
    pub fn new(
        language: &tree_sitter::Language,
        source: &str,
        get_name_child: NameChildFn,
    ) -> Self {
        let query = Query::new(language, source).expect("the bundled queries are valid");
        let captures = query.capture_names().iter().map(|name| Capture::from_name(name)).collect();
        let mut root_kinds = vec![false; language.node_kind_count()];
        for index in 0..query.pattern_count() {
            let kind = get_leading_identifier(&source[query.start_byte_for_pattern(index) + 1..]);
            let kind_id = language.id_for_node_kind(kind, true);
            assert!(kind_id != 0, "pattern {index} of a bundled query does not start with a kind");
            root_kinds[usize::from(kind_id)] = true;
        }
        Self { query, captures, root_kinds, get_name_child }
    }

    /// Whether a pattern can match at a node of this kind.
    pub fn is_root_kind(&self, kind_id: u16) -> bool {
        self.root_kinds.get(usize::from(kind_id)) == Some(&true)
    }

    /// Runs the query at each of `roots`, which are nodes of the tree that `tree` copies. That takes
    /// a third of the time of one run that visits every node. Adds the file's comments to `comments`.
    pub fn extract_outline(
        &self,
        roots: &[tree_sitter::Node],
        tree: &Tree,
        mut comments: Vec<Span>,
    ) -> Outline {
        let (mut items, mut references, mut imports) = (Vec::new(), Vec::new(), Vec::new());
        let mut cursor = QueryCursor::new();
        cursor.set_max_start_depth(Some(0));
        let mut add_captures = |matched: &QueryMatch| {
            for capture in matched.captures() {
                let find_node = || tree.find_copy(capture.node);
                match self.captures[capture.index as usize] {
                    Capture::Item(kind) => items.extend(self.create_item(kind, find_node())),
                    Capture::Reference(kind) => {
                        references.extend(self.create_reference(kind, find_node()));
                    }
                    Capture::Import(kind) => {
                        imports.push(self.create_import(
                            kind,
                            find_node(),
                            matched.captures(),
                            tree,
                        ));
                    }
                    Capture::Comment => comments.push(tree.create_span(capture.node.byte_range())),
                    Capture::ImportSource | Capture::ImportAlias => {}
                }
            }
        };
        for &root in roots {
            cursor.matches(&self.query, root, tree.text.as_bytes()).for_each(&mut add_captures);
        }

        items.sort_unstable_by(|a, b| (&a.name, a.name_span).cmp(&(&b.name, b.name_span)));
        references.sort_unstable_by(|a, b| {
            (&a.name, a.name_span, a.kind).cmp(&(&b.name, b.name_span, b.kind))
        });
        // The callee of `a.b()` also matches as a member access.
        references.dedup_by(|later, earlier| {
            later.name_span == earlier.name_span
                && (later.kind == earlier.kind || later.kind == ReferenceKind::MemberAccess)
        });
        imports.sort_unstable_by_key(|import| (import.span, import.kind));
        imports.dedup_by_key(|import| import.span);
        comments.sort_unstable();
        Outline {
            items: items.into(),
            references: references.into(),
            imports: imports.into(),
            comments: comments.into(),
        }
    }

    /// Descends from `node` to the leaf that names it.
    fn find_name<'t>(&self, mut node: Node<'t>) -> Option<Node<'t>> {
        while let Some(child) = (self.get_name_child)(node) {
            node = child;
        }
        let is_name = node.get_child(0).to_option().is_none() && !node.get_text().is_empty();
        is_name.then_some(node)
    }

    fn create_item(&self, kind: ItemKind, declaration: Node) -> Option<Item> {
        let name = self.find_name(declaration)?;
        let text = name.get_text().trim_start_matches('#');
        Some(Item { kind, name: text.into(), name_span: name.get_span() })
    }

    fn create_reference(&self, kind: ReferenceKind, node: Node) -> Option<Reference> {
        let name = self.find_name(node)?;
        Some(Reference {
            kind,
            name: name.get_text().trim_start_matches('#').into(),
            name_span: name.get_span(),
        })
    }

    /// `captures` are those of the match in which `imported` was captured.
    fn create_import(
        &self,
        kind: ImportKind,
        imported: Node,
        captures: &[QueryCapture],
        tree: &Tree,
    ) -> Import {
        let find_capture = |expected| {
            let capture = captures
                .iter()
                .find(|capture| self.captures[capture.index as usize] == expected)?;
            Some(tree.find_copy(capture.node))
        };
        let source = find_capture(Capture::ImportSource);
        let alias = find_capture(Capture::ImportAlias);

        let mut path = CompactString::default();
        for node in source.into_iter().chain([imported]).flat_map(Node::iter_subtree) {
            if node.get_kind() == "identifier" {
                path.extend((!path.is_empty()).then_some('.'));
                path.push_str(node.get_text());
            }
        }
        if imported.get_kind().ends_with("string_literal") {
            path = imported.get_text().trim_matches(['"', '`']).into();
        }
        let prefix = source.unwrap_or(imported).get_text().bytes();
        let prefix = prefix.take_while(|&byte| !crate::source::is_identifier_byte(byte));
        Import {
            kind,
            path,
            relative_level: prefix.filter(|&byte| byte == b'.').count(),
            alias: alias.map(|alias| alias.get_text().into()),
            span: Span {
                end: alias.unwrap_or(imported).get_span().end.max(imported.get_span().end),
                ..imported.get_span()
            },
        }
    }
}
