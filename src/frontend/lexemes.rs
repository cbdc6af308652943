//! Finds a file's comments and literals without parsing it, and from them its code and its prose.
//!
//! A front end supplies a [`Lexer`]. Prose is comments, and literals that hold a sentence; no file is
//! parsed for an identifier that occurs only there. Invariant: code is never taken for prose, so a
//! file with an unterminated comment or literal has none.

use std::ops::Range;

use crate::source::{SourceFile, is_identifier_byte};

/// What starts at a quote or at a comment's first character, with its length in bytes.
pub enum Lexeme {
    Comment(usize),
    /// Code may follow the first `text_length` bytes, in an interpolation.
    Literal {
        length: usize,
        text_length: usize,
    },
    /// An operator, such as `/`.
    Other,
    Unterminated,
}

pub struct Lexer {
    /// Returns the offset of the first byte that may start a comment or a literal.
    pub find_start: fn(&[u8]) -> Option<usize>,
    /// Measures what starts at such an offset in a file's text.
    pub measure_lexeme: fn(&str, usize) -> Lexeme,
}

impl Lexer {
    /// Iterates over the comments and literals of `text`, up to the first that is unterminated.
    pub fn iter_lexemes(&self, text: &str) -> impl Iterator<Item = (Range<usize>, Lexeme)> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            loop {
                let start = offset + (self.find_start)(&text.as_bytes()[offset..])?;
                let lexeme = (self.measure_lexeme)(text, start);
                offset = match lexeme {
                    Lexeme::Comment(length) | Lexeme::Literal { length, .. } => start + length,
                    Lexeme::Other => start + 1,
                    Lexeme::Unterminated => text.len(),
                };
                if !matches!(lexeme, Lexeme::Other) {
                    return Some((start..offset, lexeme));
                }
            }
        })
    }

    /// Iterates over the byte ranges between comments and literals. An unterminated one is code.
    pub fn iter_code(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let lexemes = self.iter_lexemes(text);
        let skipped = lexemes.filter(|(_, lexeme)| !matches!(lexeme, Lexeme::Unterminated));
        let mut offset = 0;
        (skipped.map(|(range, _)| range).chain(std::iter::once(text.len()..text.len())))
            .map(move |range| std::mem::replace(&mut offset, range.end)..range.start)
    }

    /// Whether the byte of `source` at `offset` is in prose. `source` must be in this lexer's language.
    pub fn is_in_prose(&self, source: &SourceFile, offset: usize) -> bool {
        let prose = source.prose.get_or_init(|| self.list_prose(&source.text));
        let index = prose.partition_point(|range| range.end as usize <= offset);
        prose.get(index).is_some_and(|range| range.start as usize <= offset)
    }

    /// Returns the sorted byte ranges of the prose in `text`.
    pub fn list_prose(&self, text: &str) -> Vec<Range<u32>> {
        let mut ranges = Vec::new();
        for (Range { start, end }, lexeme) in self.iter_lexemes(text) {
            match lexeme {
                Lexeme::Comment(_) => ranges.push(start as u32..end as u32),
                Lexeme::Literal { text_length, .. }
                    if has_sentence(&text.as_bytes()[start..][..text_length]) =>
                {
                    ranges.push(start as u32..(start + text_length) as u32)
                }
                Lexeme::Unterminated => return Vec::new(),
                _ => {}
            }
        }
        ranges
    }
}

/// Measures a comment or a literal as C writes them. `text` starts with a quote or a slash.
pub fn measure_c_lexeme(text: &[u8]) -> Lexeme {
    match text {
        [b'/', b'/', ..] => {
            Lexeme::Comment(memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len()))
        }
        [b'/', b'*', rest @ ..] => memchr::memmem::find(rest, b"*/")
            .map_or(Lexeme::Unterminated, |length| Lexeme::Comment(length + 4)),
        [b'/', ..] => Lexeme::Other,
        _ => measure_literal(text, &text[..1]),
    }
}

/// Measures a literal with backslash escapes. It may span lines if `quote` has several bytes.
pub fn measure_literal(text: &[u8], quote: &[u8]) -> Lexeme {
    let mut offset = quote.len();
    loop {
        offset += match text.get(offset..).unwrap_or_default() {
            rest if rest.starts_with(quote) => {
                let length = offset + quote.len();
                return Lexeme::Literal { length, text_length: length };
            }
            [] => return Lexeme::Unterminated,
            [b'\n', ..] if quote.len() == 1 => return Lexeme::Unterminated,
            [b'\\', ..] => 2,
            _ => 1,
        };
    }
}

/// Measures a literal with no escapes, which `text` starts with.
pub fn measure_raw_literal(text: &[u8]) -> Lexeme {
    memchr::memchr(text[0], &text[1..]).map_or(Lexeme::Unterminated, |length| Lexeme::Literal {
        length: length + 2,
        text_length: length + 2,
    })
}

/// Finds the first quote, backquote or slash.
pub fn find_quote_or_slash(text: &[u8]) -> Option<usize> {
    text.iter().position(|byte| matches!(byte, b'"' | b'\'' | b'`' | b'/'))
}

/// Whether only a space separates two words, as it never does in a name or a type annotation.
fn has_sentence(literal: &[u8]) -> bool {
    literal.array_windows().any(|&[before, middle, after]| {
        middle == b' ' && is_identifier_byte(before) && is_identifier_byte(after)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use crate::frontend::detect_language;

    /// Statements in which `prose` is only in prose, and `code` never is.
    const JAVA_STATEMENTS: &[&str] = &[
        "// it's \"prose",
        "/* prose ' // */ code();",
        "/*/ prose */ int a = code / 2;",
        r#"f("some prose \" // \\", code);"#,
        r#"f('"', '\'', code, "a.code");"#,
        "f(\"\"\"\n some more \"prose\" \\\"\"\" \"\"\", code);",
        r#"f("", "http://code", code);"#,
    ];
    const GO_STATEMENTS: &[&str] = &[
        "// it's \"prose`",
        "/* prose ` // */ code(a / 2)",
        "f(`some prose \" // \n \\`, code)",
        r#"f('"', '`', '\'', "", code, `a:"code"`)"#,
    ];
    const KOTLIN_STATEMENTS: &[&str] = &[
        "// it's \"prose",
        "/* /* prose */ prose ' */ code(a / 2)",
        r#"f("some prose ${code("}")} and $code", '"', '\'', code)"#,
        "f(\"\"\"some prose \" // \\\"\"\"\", code)",
        "fun `it's code`() = code",
    ];
    const PYTHON_STATEMENTS: &[&str] = &[
        "# it's \"prose",
        r#"f("some prose \" # \\", code)"#,
        r#"f('"', '\'', code, 'a.code', "code | None")"#,
        "'''some more 'prose' \"\n# '''; code()",
        r##"f(f"some prose {code["#"]} {code}", code)"##,
        "f('some prose \\\n prose', '', code)",
    ];

    fn list_prose(path: &str, text: &str) -> Vec<std::ops::Range<u32>> {
        detect_language(path).unwrap().get_lexer().unwrap().list_prose(text)
    }

    #[test]
    fn a_file_with_an_unterminated_comment_or_literal_has_no_prose() {
        for (path, text) in [
            ("A.java", "// a\n/* b"),
            ("A.java", "// a\nf(\"b c);\ng(\"d);"),
            ("A.java", "// a\nf('"),
            ("a.go", "// a\nf(`b c"),
            ("a.kt", "// a\n/* /* b */"),
            ("a.kt", "// a\nf(\"b c);\ng(d)"),
            ("a.py", "# a\n'''b c''"),
            ("a.py", "# a\nf('b c)\ng('d)"),
            ("a.py", "# a\nf('b c\\"),
        ] {
            assert_eq!(list_prose(path, text), [], "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(600))]

        #[test]
        fn prose_is_found_and_code_is_kept_in_any_sequence_of_statements(
            (path, statements) in select(&[
                ("A.java", JAVA_STATEMENTS), ("a.py", PYTHON_STATEMENTS),
                ("a.go", GO_STATEMENTS), ("a.kt", KOTLIN_STATEMENTS),
            ][..]),
            line_end in select(&["\n", "\r\n"][..]),
            choices in prop::collection::vec(any::<prop::sample::Index>(), 1..8),
        ) {
            let lines: Vec<_> = choices.iter().map(|choice| *choice.get(statements)).collect();
            let text = lines.join("\n").replace('\n', line_end);
            let ranges = list_prose(path, &text);
            for (word, is_expected) in [("prose", true), ("code", false)] {
                for (offset, _) in text.match_indices(word) {
                    let is_prose = ranges.iter().any(|range| range.contains(&(offset as u32)));
                    prop_assert_eq!(is_prose, is_expected, "offset {} of {}", offset, text);
                }
            }
        }
    }
}
