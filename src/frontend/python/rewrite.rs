//! Rewrites valid Python that the tree-sitter grammar cannot parse into code of the same structure.
//!
//! Every replacement keeps its length, so a node's byte range is also valid in the original text,
//! from which lowering reads names, operators and literals.
//!
//! | Original | Rewritten |
//! | --- | --- |
//! | a line break or comment inside brackets, which the grammar may take for a dedent | spaces |
//! | indentation with a space before a tab | tabs and spaces of the same width |
//! | `def f[T = int]` | `def f[T : int]` |
//! | `except A, B, C:`, `except *A:` | `except A\| B\| C:`, `except  A:` |
//! | `return *[a], b` | `return ~[a], b` |
//! | `b'\N'`, whose closing quote the grammar skips | `b'__'` |
//! | `` `a` `` | `{a}` |
//! | `exec f() in scope` | `0,   f() in scope` |

use std::ops::Range;

use super::lexer::{measure_line, measure_string};
use crate::source::is_identifier_byte;

const TAB_WIDTH: usize = 8;

pub struct RewrittenSource {
    pub code: Vec<u8>,
    /// The comments that were replaced with spaces.
    pub erased_comments: Vec<Range<usize>>,
}

/// Whether a line is indented with a space before a tab. The grammar adds 8 columns for a tab,
/// whereas Python advances to the next multiple of 8.
pub fn has_ambiguous_indentation(text: &str) -> bool {
    let bytes = text.as_bytes();
    memchr::memmem::find(bytes, b" \t").is_some()
        && text.lines().any(|line| line[..count_blanks(line.as_bytes())].contains(" \t"))
}

pub fn rewrite_source(text: &str) -> RewrittenSource {
    let mut rewriter = Rewriter {
        text: text.as_bytes(),
        output: RewrittenSource { code: text.into(), erased_comments: Vec::new() },
        bracket_depth: 0,
        previous_tokens: [b"", b""],
        type_parameter_depth: None,
        is_in_except_header: false,
        is_in_backquotes: false,
    };
    let mut offset = 0;
    while offset < text.len() {
        offset = rewriter.rewrite_token(offset);
    }
    rewriter.output
}

struct Rewriter<'t> {
    text: &'t [u8],
    output: RewrittenSource,
    bracket_depth: usize,
    /// The last two tokens, the latest last.
    previous_tokens: [&'t [u8]; 2],
    /// The bracket depth inside the type parameter list that is open.
    type_parameter_depth: Option<usize>,
    is_in_except_header: bool,
    is_in_backquotes: bool,
}

impl Rewriter<'_> {
    /// Rewrites the token, comment or whitespace at `start`, and returns its end.
    fn rewrite_token(&mut self, start: usize) -> usize {
        let rest = &self.text[start..];
        let length = match rest[0] {
            b' ' | b'\t' | b'\r' | b'\x0c' => return start + 1,
            b'\\' => return start + if rest.starts_with(b"\\\r\n") { 3 } else { 2 },
            b'#' => return self.rewrite_comment(start),
            b'\n' if self.bracket_depth > 0 => {
                self.output.code[start] = b' ';
                return start + 1;
            }
            b'\n' => {
                self.is_in_except_header = false;
                self.rewrite_indentation(start + 1);
                1
            }
            b'\'' | b'"' => {
                let length = measure_string(self.text, start, 0).unwrap_or(rest.len());
                self.rewrite_escapes(start..start + length);
                length
            }
            byte if is_identifier_byte(byte) => {
                let length = rest.iter().take_while(|&&byte| is_identifier_byte(byte)).count();
                self.rewrite_word(start..start + length);
                length
            }
            _ => {
                self.rewrite_punctuation(start);
                1
            }
        };
        self.previous_tokens = [self.previous_tokens[1], &rest[..length]];
        start + length
    }

    fn rewrite_comment(&mut self, start: usize) -> usize {
        let end = start + measure_line(&self.text[start..]);
        if self.bracket_depth > 0 {
            self.output.code[start..end].fill(b' ');
            self.output.erased_comments.push(start..end);
        }
        end
    }

    fn rewrite_escapes(&mut self, literal: Range<usize>) {
        let mut rest = &mut self.output.code[literal];
        while let Some(index) = memchr::memchr(b'\\', rest) {
            let length = match rest[index + 1..] {
                // A line continuation and a character name are parsed correctly.
                [b'\r' | b'\n', ..] | [b'N', b'{', ..] => {
                    rest = &mut rest[index + 1..];
                    continue;
                }
                [] | [b'{' | b'}' | 0x80.., ..] => 1,
                _ => 2,
            };
            rest[index..index + length].fill(b'_');
            rest = &mut rest[index + length..];
        }
    }

    fn rewrite_indentation(&mut self, start: usize) {
        let indentation = &mut self.output.code[start..start + count_blanks(&self.text[start..])];
        if !indentation.contains(&b'\t') {
            return;
        }
        let width = indentation.iter().fold(0, |column, &byte| match byte {
            b'\t' => (column / TAB_WIDTH + 1) * TAB_WIDTH,
            _ => column + 1,
        });
        let spaces_start = indentation.len() - width % TAB_WIDTH;
        let tabs_start = spaces_start - width / TAB_WIDTH;
        // A form feed has no width.
        indentation[..tabs_start].fill(b'\x0c');
        indentation[tabs_start..spaces_start].fill(b'\t');
        indentation[spaces_start..].fill(b' ');
    }

    fn rewrite_word(&mut self, word: Range<usize>) {
        match &self.text[word.clone()] {
            b"except" => self.is_in_except_header = true,
            b"exec" if matches!(self.previous_tokens[1], b"" | b"\n" | b";" | b":") => {
                let next = self.get_next_byte(word.end);
                if self.bracket_depth == 0 && (is_identifier_byte(next) || b"'\"`".contains(&next))
                {
                    self.output.code[word].copy_from_slice(b"0,  ");
                }
            }
            _ => {}
        }
    }

    fn rewrite_punctuation(&mut self, offset: usize) {
        let [second_last, last] = self.previous_tokens;
        let is_outermost = self.bracket_depth == 0;
        let replacement = match self.text[offset] {
            bracket @ (b'(' | b'[' | b'{') => {
                self.bracket_depth += 1;
                let follows_name = last.first().copied().is_some_and(is_identifier_byte);
                if bracket == b'['
                    && follows_name
                    && matches!(second_last, b"def" | b"class" | b"type")
                {
                    self.type_parameter_depth = Some(self.bracket_depth);
                }
                return;
            }
            b')' | b']' | b'}' => {
                self.type_parameter_depth.take_if(|depth| *depth == self.bracket_depth);
                self.bracket_depth = self.bracket_depth.saturating_sub(1);
                return;
            }
            b':' if is_outermost => {
                self.is_in_except_header = false;
                return;
            }
            b'=' if self.type_parameter_depth == Some(self.bracket_depth) => b':',
            b',' if is_outermost && self.is_in_except_header => b'|',
            b'*' if last == b"except" => b' ',
            b'*' if matches!(last, b"," | b"=" | b"[" | b"return" | b"yield" | b"in")
                && b"[{'\"".contains(&self.get_next_byte(offset + 1)) =>
            {
                b'~'
            }
            b'`' => {
                self.is_in_backquotes = !self.is_in_backquotes;
                if self.is_in_backquotes { b'{' } else { b'}' }
            }
            _ => return,
        };
        self.output.code[offset] = replacement;
    }

    /// Returns the first byte from `offset` that is not a space or a tab; 0 at the end of the text.
    fn get_next_byte(&self, offset: usize) -> u8 {
        let rest = &self.text[offset..];
        rest.get(count_blanks(rest)).copied().unwrap_or(0)
    }
}

fn count_blanks(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
