//! Recovers the text of a key from the bytes that a key serializer produced.

use std::borrow::Cow;

use crate::facts::Encoding;

/// A key as the source code wrote it.
pub struct KeyName<'a> {
    pub text: Cow<'a, [u8]>,
    pub encoding: Encoding,
}

impl<'a> KeyName<'a> {
    pub fn from_key(key: &'a [u8]) -> Self {
        match decode_jdk_string(key) {
            Some(text) => Self { text, encoding: Encoding::Jdk },
            None => Self { text: key.into(), encoding: Encoding::Utf8 },
        }
    }
}

fn decode_jdk_string(key: &[u8]) -> Option<Cow<'_, [u8]>> {
    let (length, text) = match key.strip_prefix(b"\xAC\xED\x00\x05")? {
        [0x74, rest @ ..] => rest.split_at_checked(2)?,
        [0x7C, rest @ ..] => rest.split_at_checked(8)?,
        _ => return None,
    };
    let length = length.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    (length == text.len() as u64).then(|| match cesu8::from_java_cesu8(text) {
        Ok(Cow::Owned(decoded)) => decoded.into_bytes().into(),
        _ => text.into(),
    })
}
