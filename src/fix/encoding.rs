//! Applies edits, whose offsets refer to the decoded text, to the bytes of a file.
//!
//! This inverts [`crate::source::FileEntry::from_bytes`]. Bytes outside the edits are copied and never
//! encoded again, so a BOM and bytes that are not valid UTF-8 are preserved.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::facts::Edit;

/// One character of the decoded text, by its lengths in bytes.
struct CharacterWidth {
    decoded: usize,
    encoded: usize,
}

/// `edits` are sorted and disjoint.
pub fn apply_edits(bytes: &[u8], edits: &[&Edit]) -> Vec<u8> {
    let (encoding, bom_length) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let text = encoding.decode_without_bom_handling(&bytes[bom_length..]).0;
    let mut widths: Box<dyn Iterator<Item = CharacterWidth>> = if encoding == UTF_8 {
        Box::new(iter_utf8_widths(&bytes[bom_length..]))
    } else {
        Box::new(text.chars().map(|character| CharacterWidth {
            decoded: character.len_utf8(),
            encoded: 2 * character.len_utf16(),
        }))
    };
    let (mut decoded_offset, mut encoded_offset) = (0, bom_length);
    let mut convert_offset = |offset: u32| {
        while decoded_offset < offset as usize
            && let Some(width) = widths.next()
        {
            decoded_offset += width.decoded;
            encoded_offset += width.encoded;
        }
        encoded_offset.min(bytes.len())
    };
    let line_feed = if text.contains('\r') && !text.contains('\n') { "\r" } else { "\n" };
    let (mut result, mut copied_length) = (Vec::with_capacity(bytes.len()), 0);
    for edit in edits {
        result.extend(&bytes[copied_length..convert_offset(edit.span.start)]);
        result.extend(encode_text(&edit.content.replace('\n', line_feed), encoding));
        copied_length = convert_offset(edit.span.end);
    }
    result.extend(&bytes[copied_length..]);
    result
}

fn iter_utf8_widths(bytes: &[u8]) -> impl Iterator<Item = CharacterWidth> {
    bytes.utf8_chunks().flat_map(|chunk| {
        let lengths = chunk.valid().chars().map(char::len_utf8);
        let invalid = (!chunk.invalid().is_empty()).then(|| CharacterWidth {
            decoded: char::REPLACEMENT_CHARACTER.len_utf8(),
            encoded: chunk.invalid().len(),
        });
        lengths.map(|length| CharacterWidth { decoded: length, encoded: length }).chain(invalid)
    })
}

fn encode_text(text: &str, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::source::{FileId, Span};

    fn check_replacement(bom: &[u8], parts: [&[u8]; 2], encoding: &'static Encoding) {
        let [old, new] = ["delete", "unlinké"]
            .map(|word| [bom, parts[0], &encode_text(word, encoding), parts[1]].concat());
        let start = UTF_8.decode(&old).0.find("delete").unwrap() as u32;
        let span = Span { file: FileId(0), start, end: start + 6 };
        assert_eq!(apply_edits(&old, &[&Edit { span, content: "unlinké".into() }]), new);
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn invalid_utf8_outside_the_edit_is_preserved(before: Vec<u8>, after: Vec<u8>) {
            check_replacement(b"", [&[b"#", &before[..]].concat(), &after], UTF_8);
            check_replacement(b"\xef\xbb\xbf", [&before, &after], UTF_8);
        }

        #[test]
        fn utf16_keeps_its_byte_order(before in "[a钥😀\r\n]{0,9}", after in "[a钥😀\r\n]{0,9}") {
            for (bom, encoding) in [(b"\xff\xfe", UTF_16LE), (b"\xfe\xff", UTF_16BE)] {
                let [before, after] = [&before, &after].map(|text| encode_text(text, encoding));
                check_replacement(bom, [&before, &after], encoding);
            }
        }
    }
}
