//! `.properties` files.

use super::document::Reader;

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

pub fn read_properties(text: &str, reader: &mut Reader) {
    let mut lines = text.lines().enumerate();
    while let Some((number, line)) = lines.next() {
        if matches!(line.trim_end(), "#---" | "!---") {
            reader.start_document();
        }
        let mut line = line.trim_start_matches(BLANKS);
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        let mut logical_line = String::new();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            logical_line.push_str(&line[..line.len() - 1]);
            line = lines.next().map_or("", |(_, next)| next.trim_start_matches(BLANKS));
        }
        logical_line.push_str(line);

        let mut is_escaped = false;
        let end = logical_line.find(|character| {
            let ends_name = !is_escaped
                && (character == '=' || character == ':' || BLANKS.contains(&character));
            is_escaped = !is_escaped && character == '\\';
            ends_name
        });
        let (name, rest) = logical_line.split_at(end.unwrap_or(logical_line.len()));
        let rest = rest.trim_start_matches(BLANKS);
        let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS);
        reader.add_entry(&decode_escapes(name), decode_escapes(value), number);
    }
}

fn decode_escapes(text: &str) -> String {
    let mut units = Vec::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(mut character) = chars.next() {
        if character == '\\' {
            character = match chars.next() {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('f') => '\x0c',
                Some('u') => {
                    let digits: String = chars.by_ref().take(4).collect();
                    units.push(u16::from_str_radix(&digits, 16).unwrap_or(0xfffd));
                    continue;
                }
                other => other.unwrap_or(character),
            };
        }
        units.extend_from_slice(character.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16_lossy(&units)
}
