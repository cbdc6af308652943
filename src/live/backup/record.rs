//! The records of a backup, and their binary encoding. A decoder ignores trailing fields, so a
//! record can gain one within a version.

use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

/// The commands that rebuild a big key. A backup cannot make `restore` send any other.
const ALLOWED_COMMANDS: [&str; 15] = [
    "APPEND",
    "RPUSH",
    "SADD",
    "ZADD",
    "HSET",
    "HPEXPIREAT",
    "XADD",
    "XDEL",
    "XCLAIM",
    "XNACK",
    "XSETID",
    "XCFGSET",
    "XGROUP CREATE",
    "XGROUP CREATECONSUMER",
    "XGROUP SETID",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// Milliseconds since the Unix epoch.
    pub created: u64,
    pub server: String,
    #[serde(default)]
    database: Option<i64>,
}

impl Header {
    pub fn new(server: &str, database: i64) -> Self {
        Self { created: get_local_time(), server: server.into(), database: Some(database) }
    }

    /// Without the field, the number is in `server`, except for a cluster, which used database 0.
    pub fn get_database(&self) -> i64 {
        let parse_description =
            || self.server.rsplit_once(", database ")?.1.split(' ').next()?.parse().ok();
        self.database.or_else(parse_description).unwrap_or(0)
    }
}

/// Milliseconds since the Unix epoch.
pub fn get_local_time() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64
}

/// An `id` is shared by the records of one key. An `expiry` is in milliseconds since the epoch.
#[derive(Clone, Debug, PartialEq)]
pub enum Record {
    Header(Header),
    Key {
        id: u64,
        dump: DumpedKey,
    },
    /// Part of a big key.
    Piece {
        id: u64,
        commands: Vec<Command>,
    },
    /// Follows the last piece of a big key. Without it, the key was not deleted.
    BigKey {
        id: u64,
        key: Vec<u8>,
        expiry: Option<i64>,
        piece_count: u64,
    },
    /// The key was saved but not deleted, so its copy must not be restored.
    Withdrawal {
        id: u64,
    },
    End,
}

/// A key that was saved with one DUMP.
#[derive(Clone, Debug, PartialEq)]
pub struct DumpedKey {
    pub key: Vec<u8>,
    pub expiry: Option<i64>,
    pub payload: Vec<u8>,
    /// The result of MEMORY USAGE. A compressed payload can be far smaller.
    pub memory_bytes: Option<u64>,
}

/// A command without its key.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    name: &'static str,
    arguments: Vec<Vec<u8>>,
}

impl Command {
    pub(super) fn new(
        name: &'static str,
        arguments: impl IntoIterator<Item: Into<Vec<u8>>>,
    ) -> Self {
        assert!(ALLOWED_COMMANDS.contains(&name), "a backup cannot hold {name}");
        Self { name, arguments: arguments.into_iter().map(Into::into).collect() }
    }

    pub fn get_arguments(&self) -> &[Vec<u8>] {
        &self.arguments
    }

    pub fn to_request<'a>(&'a self, key: &'a [u8]) -> Vec<&'a [u8]> {
        let name = self.name.split(' ').map(str::as_bytes);
        name.chain([key]).chain(self.arguments.iter().map(Vec::as_slice)).collect()
    }
}

impl Record {
    pub(super) fn encode_body(&self, output: &mut Vec<u8>) {
        let mut write_prefix = |tag: u8, numbers: &[u64]| {
            output.push(tag);
            numbers.iter().for_each(|number| output.extend(number.to_le_bytes()));
        };
        match self {
            Self::Header(header) => {
                write_prefix(b'H', &[]);
                output.extend(serde_json::to_vec(header).expect("a header is plain data"));
            }
            Self::Key { id, dump: DumpedKey { key, expiry, payload, memory_bytes } } => {
                write_prefix(b'K', &[*id, expiry.unwrap_or(0) as u64]);
                write_bytes(output, key);
                write_bytes(output, payload);
                output.extend(memory_bytes.iter().flat_map(|bytes| bytes.to_le_bytes()));
            }
            Self::Piece { id, commands } => {
                write_prefix(b'P', &[*id]);
                for command in commands {
                    write_bytes(output, command.name.as_bytes());
                    output.extend((command.arguments.len() as u64).to_le_bytes());
                    command.arguments.iter().for_each(|argument| write_bytes(output, argument));
                }
            }
            Self::BigKey { id, key, expiry, piece_count } => {
                write_prefix(b'W', &[*id, expiry.unwrap_or(0) as u64, *piece_count]);
                write_bytes(output, key);
            }
            Self::Withdrawal { id } => write_prefix(b'L', &[*id]),
            Self::End => write_prefix(b'E', &[]),
        }
    }

    pub(super) fn decode_body(body: &[u8]) -> Option<Self> {
        let (tag, rest) = body.split_first()?;
        let mut fields = FieldReader(rest);
        Some(match tag {
            b'H' => Self::Header(serde_json::from_slice(rest).ok()?),
            b'K' => Self::Key {
                id: fields.read_number()?,
                dump: DumpedKey {
                    expiry: fields.read_expiry()?,
                    key: fields.read_bytes()?,
                    payload: fields.read_bytes()?,
                    memory_bytes: fields.read_number(),
                },
            },
            b'P' => {
                let (id, mut commands) = (fields.read_number()?, Vec::new());
                while !fields.0.is_empty() {
                    let name = fields.read_bytes()?;
                    let name =
                        ALLOWED_COMMANDS.into_iter().find(|allowed| allowed.as_bytes() == name)?;
                    let arguments = (0..fields.read_number()?)
                        .map(|_| fields.read_bytes())
                        .collect::<Option<_>>()?;
                    commands.push(Command { name, arguments });
                }
                Self::Piece { id, commands }
            }
            b'W' => Self::BigKey {
                id: fields.read_number()?,
                expiry: fields.read_expiry()?,
                piece_count: fields.read_number()?,
                key: fields.read_bytes()?,
            },
            b'L' => Self::Withdrawal { id: fields.read_number()? },
            b'E' => Self::End,
            _ => return None,
        })
    }
}

/// The writer refuses a record whose length exceeds 32 bits, so the cast cannot truncate.
fn write_bytes(output: &mut Vec<u8>, bytes: &[u8]) {
    output.extend((bytes.len() as u32).to_le_bytes());
    output.extend(bytes);
}

struct FieldReader<'a>(&'a [u8]);

impl FieldReader<'_> {
    fn read_array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn read_number(&mut self) -> Option<u64> {
        self.read_array().map(u64::from_le_bytes)
    }

    fn read_expiry(&mut self) -> Option<Option<i64>> {
        self.read_number().map(|time| (time != 0).then_some(time as i64))
    }

    fn read_bytes(&mut self) -> Option<Vec<u8>> {
        let length = u32::from_le_bytes(self.read_array()?);
        self.0.split_off(..length as usize).map(<[u8]>::to_vec)
    }
}
