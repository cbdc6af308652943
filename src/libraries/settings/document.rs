//! Reads a settings file as documents of flat names and values.
//!
//! A file with a syntax error keeps its text, so that a setting in the unread part is missing and not
//! taken from a file of lower precedence.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{Settings, formats, maven, properties, yaml};
use crate::source::{DataFormat, FileId, Span, find_conflict_line};

pub struct Entry {
    /// As it is written.
    pub name: String,
    pub value: String,
    /// The line on which the value starts, unless the file must not appear in reports.
    pub span: Option<Span>,
}

/// A file, or one of the parts that `---` separates.
#[derive(Default)]
pub struct Document {
    /// By relaxed name.
    pub entries: FxHashMap<String, Entry>,
    /// The text in relaxed form, if it could not be read to its end.
    unread: Option<String>,
    conditions: OnceLock<Vec<String>>,
}

/// Receives what a parser finds.
pub struct Reader {
    lines: Vec<Span>,
    pub(super) documents: Vec<Document>,
}

impl Default for Reader {
    fn default() -> Self {
        Self { lines: Vec::new(), documents: vec![Document::default()] }
    }
}

impl Reader {
    /// The error quotes nothing from `text`. The entries before it may have been added.
    pub fn read_text(&mut self, format: DataFormat, text: &str) -> Result<(), String> {
        if let Some(line) = find_conflict_line(text) {
            return Err(format!("a merge conflict at line {line}"));
        }
        match format {
            DataFormat::Dotenv => formats::read_dotenv(text, self),
            DataFormat::Ini => formats::read_ini(text, self),
            DataFormat::Json => formats::read_json(text, self),
            DataFormat::Properties => {
                properties::read_properties(&text.replace("\r\n", "\n").replace('\r', "\n"), self);
                Ok(())
            }
            DataFormat::Toml => formats::read_toml(text, self),
            DataFormat::Yaml => yaml::read_yaml(text, self),
        }
    }

    /// Returns the documents of the file at `path`. After an error in `outcome`, a setting that
    /// `text` may have has no value.
    pub(super) fn into_documents(
        mut self,
        outcome: Result<(), String>,
        path: &str,
        text: &str,
        settings: &Settings,
    ) -> Vec<Document> {
        if let Err(cause) = outcome {
            settings.record_problem(
                path,
                format!("{cause}, so the settings in it count as having no value"),
            );
            let unread = Document { unread: Some(relax_name(text)), ..Document::default() };
            self.documents.insert(0, unread);
        }
        self.documents
    }

    pub fn start_document(&mut self) {
        self.documents.push(Document::default());
    }

    /// `line` counts from 0.
    pub fn add_entry(&mut self, name: &str, value: String, line: usize) {
        let span = self.lines.get(line).or(self.lines.last()).copied();
        if let Some(document) = self.documents.last_mut() {
            document.entries.insert(relax_name(name), Entry { name: name.into(), value, span });
        }
    }
}

pub fn read_documents(file: FileId, settings: &Settings) -> Vec<Document> {
    let source = &settings.sources[file];
    let lines = source.text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        let start = *end - line.trim_start().len();
        Some(Span { file, start: start as u32, end: (start + line.trim().len()) as u32 })
    });
    let mut reader = Reader { lines: lines.collect(), ..Reader::default() };
    let text = maven::apply_filtering(source, settings);
    let format = DataFormat::from_path(&source.path).unwrap_or(DataFormat::Yaml);
    let outcome = reader.read_text(format, &text);
    reader.into_documents(outcome, &source.path, &text, settings)
}

/// The form in which `key-prefix`, `keyPrefix` and `key_prefix` are the same.
pub fn relax_name(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}

impl Document {
    /// Whether the setting may be in a part that could not be read.
    pub fn may_hide(&self, key: &str) -> bool {
        self.unread
            .as_ref()
            .is_some_and(|text| key.split('.').all(|segment| text.contains(segment)))
    }

    /// The values of a setting that is one value or a list.
    pub fn iter_values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let key = relax_name(name);
        let scalar = self.entries.get(&key);
        let items = (0..).map_while(move |index| self.entries.get(&format!("{key}[{index}]")));
        scalar.into_iter().chain(items).map(|entry| &*entry.value)
    }

    /// The profile expressions, one of which must hold for it to apply.
    pub fn iter_conditions(&self) -> impl Iterator<Item = &str> {
        let all = self.conditions.get_or_init(|| {
            let lists = self
                .iter_values("spring.config.activate.on-profile")
                .chain(self.iter_values("spring.profiles"));
            let written =
                lists.flat_map(|list| list.split(',')).filter(|name| !name.trim().is_empty());
            let written: Vec<_> = written.map(String::from).collect();
            // A platform is chosen as a profile is.
            match self
                .iter_values("spring.config.activate.on-cloud-platform")
                .next()
                .map(str::to_lowercase)
            {
                Some(platform) if platform == "none" => written,
                Some(platform) if written.is_empty() => vec![platform],
                Some(platform) => {
                    written.iter().map(|condition| format!("({condition}) & {platform}")).collect()
                }
                None => written,
            }
        });
        all.iter().map(String::as_str)
    }

    pub fn is_active(&self, profiles: &[String]) -> bool {
        self.iter_conditions().next().is_none()
            || self
                .iter_conditions()
                .any(|condition| evaluate_profile_expression(condition, profiles, 8))
    }
}

/// Evaluates a profile expression such as `prod & !(eu | us)`, down to `depth` levels.
fn evaluate_profile_expression(expression: &str, profiles: &[String], depth: usize) -> bool {
    let Some(depth) = depth.checked_sub(1) else { return false };
    let evaluate_factor = |text: &str| {
        let operand = text.trim().trim_start_matches('!').trim_start();
        let is_active = match operand.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            Some(inner) => evaluate_profile_expression(inner, profiles, depth),
            None => profiles.iter().any(|profile| profile == operand),
        };
        is_active != text.trim().starts_with('!')
    };
    split_operands(expression, '|').any(|term| split_operands(term, '&').all(evaluate_factor))
}

fn split_operands(expression: &str, operator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    expression.split(move |character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == operator && depth == 0
    })
}
