//! Flattens a YAML file to Spring's property names, such as `a.b[0].c`.

use rustc_hash::FxHashMap;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

use super::document::Reader;

/// Maximum length of a name, which also bounds nesting.
pub const MAX_NAME_BYTES: usize = 1024;

/// Maximum number of bytes that aliases may copy in one file.
const MAX_COPIED_BYTES: usize = 1 << 20;

#[derive(Clone)]
struct Leaf {
    name: String,
    value: String,
    line: usize,
    /// It comes from a `<<`, so an explicit entry overrides it.
    is_merged: bool,
}

/// A mapping or sequence that has not ended.
struct OpenCollection {
    name: String,
    next: Next,
    anchor: usize,
    first_leaf: usize,
}

enum Next {
    Key,
    Value(String),
    Item(usize),
}

#[derive(Default)]
struct Flattener {
    stack: Vec<OpenCollection>,
    leaves: Vec<Leaf>,
    /// The length of each anchor's own name, and its leaves.
    anchors: FxHashMap<usize, (usize, std::ops::Range<usize>)>,
    copied_bytes: usize,
}

/// Fails if the text is not valid, or is past a limit. Whole documents before that count.
pub fn read_yaml(text: &str, reader: &mut Reader) -> Result<(), String> {
    let mut parser = Parser::new_from_str(text);
    let mut flattener = Flattener::default();
    loop {
        let token = parser.next_token();
        match token.map_err(|error| format!("not valid YAML at line {}", error.marker().line()))? {
            (Event::StreamEnd, _) => return Ok(()),
            (Event::DocumentEnd, _) => {
                let mut leaves = std::mem::take(&mut flattener.leaves);
                leaves.sort_by_key(|leaf| !leaf.is_merged);
                leaves
                    .into_iter()
                    .for_each(|leaf| reader.add_entry(&leaf.name, leaf.value, leaf.line));
                reader.start_document();
                flattener.anchors.clear();
            }
            (event, marker) => {
                flattener.handle_event(event, marker.line().saturating_sub(1)).ok_or_else(|| {
                    format!("a name or an alias at line {} is too large or complex", marker.line())
                })?
            }
        }
    }
}

impl Flattener {
    fn handle_event(&mut self, event: Event, line: usize) -> Option<()> {
        let first_leaf = self.leaves.len();
        match event {
            Event::Scalar(text, style, anchor, _) => {
                if let Some(OpenCollection { next: next @ Next::Key, .. }) = self.stack.last_mut() {
                    *next = Next::Value(text);
                    return Some(());
                }
                let is_null = style == TScalarStyle::Plain
                    && matches!(&*text, "~" | "null" | "Null" | "NULL");
                let (name, value) =
                    (self.take_next_name()?, if is_null { String::new() } else { text });
                self.anchors.insert(anchor, (name.len(), first_leaf..first_leaf + 1));
                self.leaves.push(Leaf { name, value, line, is_merged: false });
            }
            Event::MappingStart(anchor, _) => {
                let name = self.take_next_name()?;
                self.stack.push(OpenCollection { name, next: Next::Key, anchor, first_leaf });
            }
            Event::SequenceStart(anchor, _) => {
                let name = self.take_next_name()?;
                self.stack.push(OpenCollection { name, next: Next::Item(0), anchor, first_leaf });
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let ended = self.stack.pop()?;
                self.anchors.insert(ended.anchor, (ended.name.len(), ended.first_leaf..first_leaf));
            }
            Event::Alias(anchor) => self.expand_alias(anchor)?,
            _ => {}
        }
        Some(())
    }

    fn expand_alias(&mut self, anchor: usize) -> Option<()> {
        let name = self.take_next_name()?;
        let (name, is_merged) = match name.rsplit_once("<<") {
            Some((owner, _)) => (owner.trim_end_matches('.'), true),
            None => (&*name, false),
        };
        let (length, leaves) = self.anchors.get(&anchor)?.clone();
        for index in leaves {
            let leaf = &self.leaves[index];
            let name =
                format!("{name}{}", leaf.name.get(length..)?).trim_start_matches('.').to_owned();
            self.copied_bytes += 1 + name.len() + leaf.value.len();
            if self.copied_bytes > MAX_COPIED_BYTES {
                return None;
            }
            self.leaves.push(Leaf { name, is_merged: is_merged || leaf.is_merged, ..leaf.clone() });
        }
        Some(())
    }

    /// The name of the value that starts now.
    fn take_next_name(&mut self) -> Option<String> {
        let Some(parent) = self.stack.last_mut() else { return Some(String::new()) };
        let name = match std::mem::replace(&mut parent.next, Next::Key) {
            Next::Key => return None,
            Next::Value(key) if parent.name.is_empty() => key,
            Next::Value(key) => format!("{}.{}", parent.name, key.trim_matches(['[', ']'])),
            Next::Item(index) => {
                parent.next = Next::Item(index + 1);
                format!("{}[{index}]", parent.name)
            }
        };
        (name.len() <= MAX_NAME_BYTES).then_some(name)
    }
}
