//! Reads a big key incrementally, as the commands that rebuild it, so that no command blocks the
//! server for long.

use anyhow::{Context, Result};
use redis::Value;

use super::{Command, stream};
use crate::libraries::redis::DataType;
use crate::live::server::{Node, parse_page, parse_strings};

const PIECE_BYTES: u64 = 256 << 10;
const PIECE_ELEMENTS: u64 = 1000;

/// Whether pieces can hold all of the key's state.
pub fn can_copy_in_pieces(node: &mut Node, key: &[u8], data_type: DataType) -> Result<bool> {
    Ok(data_type != DataType::Stream || !stream::has_idempotency_ids(node, key)?)
}

/// Calls `save_piece` with each piece. The caller must WATCH the key, since the pieces of a key that
/// is modified concurrently are inconsistent.
pub fn copy_in_pieces(
    node: &mut Node,
    key: &[u8],
    data_type: DataType,
    bytes: Option<u64>,
    mut save_piece: impl FnMut(Vec<Command>) -> Result<()>,
) -> Result<()> {
    let length = node.read_lengths(&[(key, data_type)])?[0];
    let element_bytes = bytes.zip(length).and_then(|(bytes, length)| bytes.checked_div(length));
    let element_count =
        element_bytes.map_or(100, |size| (PIECE_BYTES / size.max(1)).clamp(1, PIECE_ELEMENTS));
    match data_type {
        DataType::String => copy_by_range(node, "GETRANGE", key, PIECE_BYTES, save_piece),
        DataType::List => copy_by_range(node, "LRANGE", key, element_count, save_piece),
        DataType::Zset => copy_by_range(node, "ZRANGE", key, element_count, save_piece),
        DataType::Set => copy_by_cursor(node, "SSCAN", key, element_count, |_, members| {
            save_piece(vec![Command::new("SADD", members)])
        }),
        DataType::Hash => {
            let mut has_field_expiry = true;
            copy_by_cursor(node, "HSCAN", key, element_count, |node, pairs| {
                let expiries =
                    if has_field_expiry { read_field_expiries(node, key, &pairs)? } else { None };
                has_field_expiry = expiries.is_some();
                save_piece(
                    [Command::new("HSET", pairs)]
                        .into_iter()
                        .chain(expiries.into_iter().flatten())
                        .collect(),
                )
            })
        }
        DataType::Stream => stream::copy_stream(node, key, element_count, save_piece),
    }
}

fn copy_by_range(
    node: &mut Node,
    command: &str,
    key: &[u8],
    piece_length: u64,
    mut save_piece: impl FnMut(Vec<Command>) -> Result<()>,
) -> Result<()> {
    for start in (0..).step_by(piece_length as usize) {
        let (first, last) = (start.to_string(), (start + piece_length - 1).to_string());
        let mut request = vec![command.as_bytes(), key, first.as_bytes(), last.as_bytes()];
        request.extend((command == "ZRANGE").then_some(&b"WITHSCORES"[..]));
        let (piece, length) = match node.query_value(&request)? {
            Value::BulkString(text) => {
                let length = text.len();
                (Command::new("APPEND", [text]), length)
            }
            reply => {
                let mut items = parse_strings(reply)
                    .with_context(|| format!("unexpected reply to {command}"))?;
                let length = items.len();
                if command == "ZRANGE" {
                    items.as_chunks_mut::<2>().0.iter_mut().for_each(|pair| pair.swap(0, 1));
                    (Command::new("ZADD", items), length / 2)
                } else {
                    (Command::new("RPUSH", items), length)
                }
            }
        };
        if length > 0 {
            save_piece(vec![piece])?;
        }
        if (length as u64) < piece_length {
            break;
        }
    }
    Ok(())
}

fn copy_by_cursor(
    node: &mut Node,
    command: &str,
    key: &[u8],
    element_count: u64,
    mut save_piece: impl FnMut(&mut Node, Vec<Vec<u8>>) -> Result<()>,
) -> Result<()> {
    let (mut cursor, element_count) = (b"0".to_vec(), element_count.to_string());
    loop {
        let reply = node.query_value(&[
            command.as_bytes(),
            key,
            &cursor,
            b"COUNT",
            element_count.as_bytes(),
        ])?;
        let (next_cursor, items) =
            parse_page(reply).with_context(|| format!("unexpected reply to {command}"))?;
        if !items.is_empty() {
            save_piece(node, items)?;
        }
        if next_cursor == b"0" {
            return Ok(());
        }
        cursor = next_cursor;
    }
}

/// Returns `None` if the server has no field expiry, which is new in Redis 7.4 and Valkey 9.
fn read_field_expiries(
    node: &mut Node,
    key: &[u8],
    pairs: &[Vec<u8>],
) -> Result<Option<Vec<Command>>> {
    let fields: Vec<_> = pairs.iter().step_by(2).map(Vec::as_slice).collect();
    let element_count = fields.len().to_string();
    let request =
        [&[b"HPEXPIRETIME", key, b"FIELDS", element_count.as_bytes()], fields.as_slice()].concat();
    let times: Vec<i64> = match node.query_value(&request) {
        Err(error) if error.root_cause().to_string().contains("unknown command") => {
            return Ok(None);
        }
        other => other?,
    };
    let expiring = fields.into_iter().zip(times).filter(|&(_, time)| time > 0);
    Ok(Some(
        expiring
            .map(|(field, time)| {
                Command::new("HPEXPIREAT", [time.to_string().as_bytes(), b"FIELDS", b"1", field])
            })
            .collect(),
    ))
}
