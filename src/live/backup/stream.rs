//! Reads a big stream in pieces, with its settings, groups, consumers and pending entries.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result};
use redis::Value;

use super::Command;
use crate::live::server::{Node, parse_strings};

type Id = (u64, u64);
type Info = HashMap<String, Value>;

/// No command lists the ids of idempotent XADD (Redis 8.6), so only DUMP can save them.
pub fn has_idempotency_ids(node: &mut Node, key: &[u8]) -> Result<bool> {
    let stream: Info = node.query_value(&[b"XINFO", b"STREAM", key])?;
    Ok(get_field(&stream, "iids-tracked").is_some_and(|id_count| id_count != b"0"))
}

pub fn copy_stream(
    node: &mut Node,
    key: &[u8],
    entry_count: u64,
    mut save_piece: impl FnMut(Vec<Command>) -> Result<()>,
) -> Result<()> {
    let stream: Info = node.query_value(&[b"XINFO", b"STREAM", key])?;
    let groups: Vec<Info> = node.query_value(&[b"XINFO", b"GROUPS", key])?;
    let names: Vec<_> =
        groups.iter().map(|group| require_field(group, "name")).collect::<Result<_>>()?;

    let help = node.send_command(&[b"XGROUP", b"HELP"])?;
    let help: Vec<String> = redis::from_redis_value(help).unwrap_or_default();
    let can_create_consumers =
        help.is_empty() || help.iter().any(|line| line.contains("CREATECONSUMER"));

    let mut first_piece = Vec::new();
    for name in &names {
        first_piece.push(Command::new("XGROUP CREATE", [name.as_slice(), b"0", b"MKSTREAM"]));
        if can_create_consumers {
            for consumer in node.query_value::<Vec<Info>>(&[b"XINFO", b"CONSUMERS", key, name])? {
                first_piece.push(Command::new(
                    "XGROUP CREATECONSUMER",
                    [name.clone(), require_field(&consumer, "name")?],
                ));
            }
        }
    }
    save_piece(first_piece)?;

    let mut next_id = Some((0, 0));
    while let Some(start) = next_id {
        let (piece, last_id) = read_piece(node, key, &names, start, entry_count)?;
        save_piece(piece)?;
        next_id = last_id.and_then(|(time, sequence)| match sequence.checked_add(1) {
            Some(sequence) => Some((time, sequence)),
            None => Some((time.checked_add(1)?, 0)),
        });
    }

    let mut ids = vec![require_field(&stream, "last-generated-id")?];
    ids.extend(format_option(&stream, "entries-added", "ENTRIESADDED"));
    ids.extend(format_option(&stream, "max-deleted-entry-id", "MAXDELETEDID"));
    let mut last_piece = vec![Command::new("XSETID", ids)];
    let settings: Vec<_> = format_option(&stream, "idmp-duration", "IDMP-DURATION")
        .chain(format_option(&stream, "idmp-maxsize", "IDMP-MAXSIZE"))
        .collect();
    if !settings.is_empty() {
        last_piece.push(Command::new("XCFGSET", settings));
    }
    for (group, name) in groups.iter().zip(names) {
        let position = [name, require_field(group, "last-delivered-id")?];
        last_piece.push(Command::new(
            "XGROUP SETID",
            position.into_iter().chain(format_option(group, "entries-read", "ENTRIESREAD")),
        ));
    }
    save_piece(last_piece)
}

/// The entries and pending entries from `start` on, and the last id covered if there are more.
fn read_piece(
    node: &mut Node,
    key: &[u8],
    groups: &[Vec<u8>],
    start: Id,
    entry_count: u64,
) -> Result<(Vec<Command>, Option<Id>)> {
    let (start, limit) = (format_id(start), entry_count.to_string());
    let (start, limit) = (start.as_bytes(), limit.as_bytes());
    // A full page may omit ids after its last one.
    let mut page_ends = Vec::new();
    let mut entries = BTreeMap::<Id, (Option<Vec<Vec<u8>>>, Vec<Command>)>::new();

    let page: Vec<Value> = node.query_value(&[b"XRANGE", key, start, b"+", b"COUNT", limit])?;
    for (position, entry) in (1..).zip(page) {
        let (id, fields): (String, Value) = redis::from_redis_value(entry)?;
        let id = parse_id(&id)?;
        entries.entry(id).or_default().0 =
            Some(parse_strings(fields).context("unexpected reply to XRANGE")?);
        page_ends.extend((position == entry_count).then_some(id));
    }
    for group in groups {
        let page: Vec<Value> = node.query_value(&[b"XPENDING", key, group, start, b"+", limit])?;
        for (position, pending) in (1..).zip(page) {
            let (id, consumer, idle, deliveries): (String, Vec<u8>, String, String) =
                redis::from_redis_value(pending)?;
            // An entry that XNACK released has no owner and no idle time.
            let command = if idle == "-1" && consumer.is_empty() {
                let options = ["FAIL", "IDS", "1", &id, "RETRYCOUNT", &deliveries, "FORCE"];
                Command::new(
                    "XNACK",
                    [group.as_slice()].into_iter().chain(options.map(str::as_bytes)),
                )
            } else {
                let options =
                    ["0", &id, "IDLE", &idle, "RETRYCOUNT", &deliveries, "FORCE", "JUSTID"];
                let owner = [group.as_slice(), &consumer];
                Command::new("XCLAIM", owner.into_iter().chain(options.map(str::as_bytes)))
            };
            entries.entry(parse_id(&id)?).or_default().1.push(command);
            page_ends.extend((position == entry_count).then_some(parse_id(&id)?));
        }
    }

    let last_id = page_ends.into_iter().min();
    let mut piece = Vec::new();
    for (id, (fields, claims)) in
        entries.into_iter().filter(|(id, _)| last_id.is_none_or(|last_id| *id <= last_id))
    {
        // An entry can be pending although it was trimmed, and XCLAIM needs it to exist.
        let removal = fields.is_none().then(|| Command::new("XDEL", [format_id(id)]));
        let fields = fields.unwrap_or_else(|| vec![Vec::new(); 2]);
        piece.push(Command::new("XADD", [format_id(id).into_bytes()].into_iter().chain(fields)));
        piece.extend(claims.into_iter().chain(removal));
    }
    Ok((piece, last_id))
}

fn get_field(info: &Info, name: &str) -> Option<Vec<u8>> {
    match info.get(name)? {
        Value::BulkString(bytes) => Some(bytes.clone()),
        Value::Int(position) => Some(position.to_string().into_bytes()),
        _ => None,
    }
}

fn require_field(info: &Info, name: &str) -> Result<Vec<u8>> {
    get_field(info, name).with_context(|| format!("the reply to XINFO has no field `{name}`"))
}

/// `keyword value`, on the servers that report the field.
fn format_option(info: &Info, name: &str, keyword: &str) -> impl Iterator<Item = Vec<u8>> {
    get_field(info, name).into_iter().flat_map(move |value| [keyword.into(), value])
}

fn parse_id(id: &str) -> Result<Id> {
    let (time, sequence) = id.split_once('-').context("unexpected stream id")?;
    Ok((time.parse()?, sequence.parse()?))
}

fn format_id((time, sequence): Id) -> String {
    format!("{time}-{sequence}")
}
