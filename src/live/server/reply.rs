//! Decodes replies. No function here puts a reply into an error message, since it may hold user data.

use redis::{ServerError, Value};

/// One reply for each command of a batch, in order.
pub struct Replies(pub(super) std::vec::IntoIter<Value>);

impl Replies {
    pub fn pop_reply(&mut self) -> Value {
        self.0.next().expect("each command has a reply")
    }

    pub(super) fn peek_reply(&self) -> &Value {
        &self.0.as_slice()[0]
    }

    pub fn find_error(&self) -> Option<&ServerError> {
        self.0.as_slice().iter().find_map(get_error)
    }
}

pub fn get_error(reply: &Value) -> Option<&ServerError> {
    match reply {
        Value::ServerError(error) => Some(error),
        _ => None,
    }
}

pub fn get_integer(reply: &Value) -> Option<i64> {
    match reply {
        Value::Int(number) => Some(*number),
        _ => None,
    }
}

/// Whether the command was not run because its key's slot is migrating or has migrated.
pub fn is_redirect(error: &ServerError) -> bool {
    matches!(error.code(), "MOVED" | "ASK" | "TRYAGAIN")
}

/// Converts the reply to TIME into milliseconds since the Unix epoch.
pub fn parse_time(reply: Value) -> Option<i64> {
    let (seconds, microseconds): (i64, i64) = redis::from_redis_value(reply).ok()?;
    Some(seconds * 1000 + microseconds / 1000)
}

/// The cursor and the items of a reply to SCAN, SSCAN or HSCAN.
pub fn parse_page(reply: Value) -> Option<(Vec<u8>, Vec<Vec<u8>>)> {
    let [Value::BulkString(cursor), items] =
        <[Value; 2]>::try_from(reply.into_sequence().ok()?).ok()?
    else {
        return None;
    };
    Some((cursor, parse_strings(items)?))
}

pub fn parse_strings(reply: Value) -> Option<Vec<Vec<u8>>> {
    let parse_string = |item| match item {
        Value::BulkString(bytes) => Some(bytes),
        _ => None,
    };
    reply.into_sequence().ok()?.into_iter().map(parse_string).collect()
}
