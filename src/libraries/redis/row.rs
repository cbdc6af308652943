//! The rows of the tables: `name name(param, param) word word -> receiver`.

use anyhow::{Context, Result, bail};

use super::{Kind, Param, ReceiverId, Role, TimeUnit};

pub type FindReceiver<'a> = &'a dyn Fn(&str) -> Option<ReceiverId>;

#[derive(Debug)]
pub struct Row {
    pub names: Vec<&'static str>,
    pub params: Vec<Param>,
    /// What follows the parameters; each table gives these their meaning.
    pub words: Vec<&'static str>,
    pub returns: Option<ReceiverId>,
}

pub const ROLES: &[(&str, Role)] = &[
    ("_", Role::Other),
    ("key", Role::Key),
    ("dest", Role::Destination),
    ("pairs", Role::Pairs),
    ("pattern", Role::Pattern),
    ("value", Role::Value),
    ("member", Role::Member),
    ("nanos", Role::Ttl(TimeUnit::Nanos)),
    ("seconds", Role::Ttl(TimeUnit::Seconds)),
    ("millis", Role::Ttl(TimeUnit::Millis)),
    ("at-seconds", Role::Ttl(TimeUnit::AtSeconds)),
    ("at-millis", Role::Ttl(TimeUnit::AtMillis)),
    ("duration", Role::Duration),
    ("offset", Role::Offset),
    ("options", Role::Options),
    ("keep-ttl", Role::KeepTtl),
    ("if-missing", Role::IfMissing),
    ("if-exists", Role::IfExists),
    ("if-greater", Role::IfGreater),
    ("creates-key", Role::CreatesKey),
    ("from", Role::From),
    ("to", Role::To),
    ("limit", Role::Limit),
    ("db", Role::Database),
    ("script", Role::Script),
    ("numkeys", Role::KeyCount),
    ("args", Role::Arguments),
    ("raw", Role::Raw),
    ("command", Role::Command),
    ("hashed", Role::Hashed),
    ("words", Role::Words),
    ("streams", Role::Streams),
    ("reply", Role::Reply),
];

pub const KINDS: &[(&str, Kind)] = &[
    ("text", Kind::Text),
    ("number", Kind::Number),
    ("collection", Kind::Collection),
    ("time", Kind::Time),
    ("function", Kind::Function),
    ("object", Kind::Object),
];

/// The rows of a block, without its blank lines and comments.
pub fn iter_rows(block: &'static str) -> impl Iterator<Item = &'static str> {
    block.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

pub fn parse_row(line: &'static str, find: FindReceiver) -> Result<Row> {
    let (names, rest) = line.split_once('(').context("no `(`")?;
    let (params, rest) = rest.split_once(')').context("no `)`")?;
    let (words, returns) = match rest.split_once("->") {
        Some((words, name)) => (words, Some(resolve_receiver(name.trim(), find)?)),
        None => (rest, None),
    };
    let names: Vec<_> = names.split_ascii_whitespace().collect();
    if names.is_empty() {
        bail!("no name");
    }
    let params = match params.trim() {
        "" => Vec::new(),
        params => params
            .split(',')
            .map(|text| parse_parameter(text.trim(), find))
            .collect::<Result<_>>()?,
    };
    Ok(Row { names, params, words: words.split_ascii_whitespace().collect(), returns })
}

pub fn parse_role(word: &str) -> Result<Role> {
    lookup_word(ROLES, word).with_context(|| format!("unknown role `{word}`"))
}

/// `keyword=role:kind`, then `?` or `...`. The role `@name` is a callback that is given that receiver.
fn parse_parameter(text: &'static str, find: FindReceiver) -> Result<Param> {
    let (text, variadic) = split_suffix(if text == "..." { "_..." } else { text }, "...");
    let (text, optional) = split_suffix(text, "?");
    let (keyword, text) =
        text.split_once('=').map_or((None, text), |(keyword, rest)| (Some(keyword), rest));
    let (text, kind) = match text.split_once(':') {
        Some((text, kind)) => (
            text,
            Some(lookup_word(KINDS, kind).with_context(|| format!("unknown kind `{kind}`"))?),
        ),
        None => (text, None),
    };
    let role = match text.strip_prefix('@') {
        Some(name) => Role::Callback(resolve_receiver(name, find)?),
        None => parse_role(text)?,
    };
    Ok(Param { role, keyword, variadic, optional, kind })
}

fn resolve_receiver(name: &str, find: FindReceiver) -> Result<ReceiverId> {
    find(name).with_context(|| format!("unknown receiver `{name}`"))
}

fn split_suffix<'a>(text: &'a str, suffix: &str) -> (&'a str, bool) {
    text.strip_suffix(suffix).map_or((text, false), |rest| (rest, true))
}

pub fn lookup_word<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == word).map(|&(_, value)| value)
}

/// Expands `redis.{,asyncio.}Redis` as a shell does. Groups may be nested.
pub fn expand_braces(text: &str) -> Vec<String> {
    let Some((head, rest)) = text.split_once('{') else { return vec![text.to_owned()] };
    let (mut choices, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (offset, character) in rest.char_indices() {
        match (character, depth) {
            (',' | '}', 0) => {
                choices.push(&rest[start..offset]);
                start = offset + 1;
                if character == '}' {
                    break;
                }
            }
            ('{', _) => depth += 1,
            ('}', _) => depth -= 1,
            _ => {}
        }
    }
    let tail = &rest[start..];
    choices.iter().flat_map(|choice| expand_braces(&[head, choice, tail].concat())).collect()
}
