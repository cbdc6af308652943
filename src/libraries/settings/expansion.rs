//! Looks a setting up by precedence, and expands the `${name:default}` placeholders in its value.
//!
//! [`Settings`] runs one [`Expansion`] for each query. A secret never reaches the result.

use super::*;

/// Maximum number of placeholders that one query expands.
const MAX_PLACEHOLDERS: usize = 256;
/// Maximum nesting of placeholders.
const MAX_DEPTH: usize = 32;

/// The state of one query's expansion of placeholders.
pub(super) struct Expansion<'a> {
    settings: &'a Settings,
    /// Files that code loads, which take the place of an application's.
    loaded_files: &'a [Arc<SettingsFile>],
    /// The relaxed names of the settings whose values are being expanded.
    stack: Vec<String>,
    depth: usize,
    placeholder_count: usize,
}

impl<'a> Expansion<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, loaded_files: &[], stack: Vec::new(), depth: 0, placeholder_count: 0 }
    }

    pub fn with_loaded_files(self, loaded_files: &'a [Arc<SettingsFile>]) -> Self {
        Self { loaded_files, ..self }
    }

    pub fn lookup_setting(
        &mut self,
        name: &str,
        applications: &[&Application],
    ) -> Option<Vec<Piece>> {
        let (settings, key) = (self.settings, relax_name(name));
        let create_pieces =
            |text| vec![Piece::Text { text, setting: Some(name.into()), span: None }];
        if name == ACTIVE_PROFILES && !settings.profiles.is_empty() {
            settings.is_profile_referenced.store(true, Ordering::Relaxed);
            return Some(create_pieces(settings.profiles.join(",")));
        }
        if let Some(value) = settings.get_define(name) {
            return Some(hide_secret(name, create_pieces(value.into())));
        }
        if let Some(pieces) = self.lookup_in_files(name, applications) {
            return Some(pieces);
        }
        let entries = applications.iter().flat_map(|&application| {
            application
                .find_candidates(&key, settings)
                .into_iter()
                .map(move |entry| (application, entry))
        });
        self.merge_entries(name, entries).map(|pieces| hide_secret(name, pieces))
    }

    /// Looks `name` up in the user's files, and then in those that code or an application loads.
    fn lookup_in_files(&mut self, name: &str, applications: &[&Application]) -> Option<Vec<Piece>> {
        // In `name=${name:default}`, the inner name is not this entry.
        if self.stack.contains(&relax_name(name)) {
            return None;
        }
        let settings = self.settings;
        let profiles =
            applications.first().map_or(&*settings.profiles, |first| first.get_profiles(settings));
        let has_name = |file: &&Arc<SettingsFile>| file.find_value(name, profiles).is_some();
        let mut files = Vec::from_iter(settings.files.iter().rfind(has_name));
        if files.is_empty() {
            let hinted =
                applications.iter().flat_map(|application| application.get_hinted_files(settings));
            files.extend(self.loaded_files.iter().chain(hinted).filter(has_name));
        }
        let first = *files.first()?;
        let value = first.find_value(name, profiles)?;
        let is_unanimous = files.iter().all(|file| file.find_value(name, profiles) == Some(value));
        Some(match value {
            Some(value) if is_unanimous => self.expand_file_value(name, value, first, applications),
            _ => create_missing(name),
        })
    }

    fn expand_file_value(
        &mut self,
        name: &str,
        value: &str,
        file: &SettingsFile,
        applications: &[&Application],
    ) -> Vec<Piece> {
        if value.contains(char::REPLACEMENT_CHARACTER) {
            self.settings.record_problem(&file.path, format!("the value of `{name}` is not UTF-8"));
            return create_missing(name);
        }
        // Unlike a constant in code, a deployment's secret is not a prefix whatever it ends with.
        if is_secret_name(name) {
            return create_missing(name);
        }
        self.stack.push(relax_name(name));
        let pieces = self.expand_text(value, Some(name), None, applications);
        self.stack.pop();
        hide_secret(name, pieces)
    }

    /// An application cannot start without a setting that has no default, so if only profiles
    /// give it, one of them must be in use.
    fn lookup_required(&mut self, name: &str, applications: &[&Application]) -> Option<Vec<Piece>> {
        let (settings, key) = (self.settings, relax_name(name));
        let entries = applications.iter().flat_map(|&application| {
            application
                .find_in_any_profile(&key, settings)
                .into_iter()
                .map(move |entry| (application, Some(entry)))
        });
        self.merge_entries(name, entries)
    }

    /// Returns the value of the entries if they agree. An entry that could not be read is `None`.
    fn merge_entries<'e>(
        &mut self,
        name: &str,
        entries: impl Iterator<Item = (&'e Application, Option<&'e Entry>)>,
    ) -> Option<Vec<Piece>> {
        if self.stack.contains(&relax_name(name)) {
            return None;
        }
        self.stack.push(relax_name(name));
        let values = entries.map(|(application, entry)| match entry {
            Some(entry) if entry.value.contains(char::REPLACEMENT_CHARACTER) => {
                self.record_problem(entry.span, format!("the value of `{name}` is not UTF-8"));
                create_missing(name)
            }
            Some(entry) => self.expand_text(&entry.value, Some(name), entry.span, &[application]),
            None => create_missing(name),
        });
        let merged = values.reduce(|first, next| {
            if render_pieces(&first) == render_pieces(&next) { first } else { create_missing(name) }
        });
        self.stack.pop();
        merged
    }

    fn record_problem(&self, span: Option<Span>, reason: String) {
        if let Some(span) = span {
            self.settings.record_problem(&self.settings.sources[span.file].path, reason);
        }
    }

    /// `setting` and `span` are the origin of `text` itself.
    pub fn expand_text(
        &mut self,
        mut text: &str,
        setting: Option<&str>,
        span: Option<Span>,
        applications: &[&Application],
    ) -> Vec<Piece> {
        let create_piece =
            |text: &str| Piece::Text { text: text.into(), setting: setting.map(Into::into), span };
        let mut pieces = Vec::new();
        while let Some(placeholder) = parse_placeholder(text) {
            pieces
                .extend((!placeholder.before.is_empty()).then(|| create_piece(placeholder.before)));
            pieces.extend(self.expand_placeholder(&placeholder, span, applications));
            text = placeholder.after;
        }
        if !text.is_empty() || pieces.is_empty() {
            pieces.push(create_piece(text));
        }
        pieces
    }

    fn expand_placeholder(
        &mut self,
        placeholder: &PlaceholderSyntax,
        span: Option<Span>,
        applications: &[&Application],
    ) -> Vec<Piece> {
        self.placeholder_count += 1;
        if self.placeholder_count > MAX_PLACEHOLDERS || self.depth == MAX_DEPTH {
            let reason = "a setting is built from too many others, so it counts as having no value";
            self.record_problem(span, reason.into());
            return create_missing(placeholder.name);
        }
        self.depth += 1;
        let pieces =
            join_if_complete(&self.expand_text(placeholder.name, None, None, applications))
                .and_then(|name| {
                    let name = name.trim();
                    let pieces = self.lookup_setting(name, applications).or_else(|| {
                        match placeholder.default {
                            Some(default) => {
                                Some(self.expand_text(default, Some(name), span, applications))
                            }
                            None => self.lookup_required(name, applications),
                        }
                    });
                    Some(hide_secret(name, pieces?))
                });
        self.depth -= 1;
        pieces.unwrap_or_else(|| create_missing(placeholder.name))
    }
}

fn create_missing(name: &str) -> Vec<Piece> {
    vec![Piece::Missing { setting: name.trim().into() }]
}

/// Replaces a secret's whole value, or the credentials in a URL, with a placeholder.
fn hide_secret(name: &str, pieces: Vec<Piece>) -> Vec<Piece> {
    if is_secret(name, &render_pieces(&pieces)) {
        return create_missing(name);
    }
    let mut visible = Vec::new();
    for piece in pieces {
        let Piece::Text { text, setting, span } = &piece else {
            visible.push(piece);
            continue;
        };
        let create_piece =
            |text: &str| Piece::Text { text: text.into(), setting: setting.clone(), span: *span };
        let mut offset = 0;
        for credentials in find_credential_ranges(text) {
            visible.push(create_piece(&text[offset..credentials.start]));
            visible.extend(create_missing(name));
            offset = credentials.end;
        }
        visible.push(create_piece(&text[offset..]));
    }
    visible
}

/// `before${name:default}after`.
struct PlaceholderSyntax<'t> {
    before: &'t str,
    name: &'t str,
    default: Option<&'t str>,
    after: &'t str,
}

/// Parses the first placeholder in `text`.
fn parse_placeholder(text: &str) -> Option<PlaceholderSyntax<'_>> {
    let (before, rest) = text.split_once("${")?;
    let (mut depth, mut colon) = (0_usize, None);
    for (offset, byte) in rest.bytes().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' if depth > 0 => depth -= 1,
            b':' if depth == 0 => colon = colon.or(Some(offset)),
            b'}' => {
                let default = colon.map(|colon| &rest[colon + 1..offset]);
                return Some(PlaceholderSyntax {
                    before,
                    name: &rest[..colon.unwrap_or(offset)],
                    default,
                    after: &rest[offset + 1..],
                });
            }
            _ => {}
        }
    }
    None
}
