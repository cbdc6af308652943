//! Parses format strings, in each [`FormatStyle`], into literal text and fields.
//!
//! The interpreter renders the result. Whatever is not a valid field stays literal text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::ir::{
    FieldAccessor, FieldSpecification, FormatArgument, FormatPiece, FormatStyle, PlaceholderFormat,
    Side,
};

pub fn parse_format(style: FormatStyle, text: &str) -> Vec<FormatPiece> {
    parse_format_segments(style, &[Some(text)]).unwrap_or_default().concat()
}

/// Parses a format string that is given in segments, of which `None` stands for unknown text.
///
/// Returns the pieces that start in each segment, or `None` if a field may contain unknown text.
pub fn parse_format_segments(
    style: FormatStyle,
    segments: &[Option<&str>],
) -> Option<Vec<Vec<FormatPiece>>> {
    let mut parser = Parser { style, next_position: 0, previous_argument: None, is_quoted: false };
    let mut parsed: Vec<Vec<FormatPiece>> = Vec::new();
    for run in segments.chunk_by(|left, right| left.is_some() && right.is_some()) {
        let text: String = run.iter().flatten().copied().collect();
        let is_last = parsed.len() + run.len() == segments.len();
        let (mut offset, mut segment_end) = (0, 0);
        for segment in run {
            segment_end += segment.map_or(0, str::len);
            let mut pieces = Vec::new();
            while offset < segment_end {
                let rest = &text[offset..];
                if !is_last && is_incomplete_field(style, rest) {
                    return None;
                }
                let Token { length, piece } = parser.parse_token(rest);
                offset += length;
                match (pieces.last_mut(), piece) {
                    (Some(FormatPiece::Text(last)), FormatPiece::Text(more)) => {
                        last.push_str(&more)
                    }
                    (_, FormatPiece::Text(more)) if more.is_empty() => {}
                    (_, piece) => pieces.push(piece),
                }
            }
            parsed.push(pieces);
        }
    }
    Some(parsed)
}

/// Whether `rest` is the start of a field that does not end in it.
fn is_incomplete_field(style: FormatStyle, rest: &str) -> bool {
    match style {
        FormatStyle::Printf | FormatStyle::Console | FormatStyle::Verbs => {
            rest.strip_prefix('%').is_some_and(|flags| {
                flags.chars().all(|flag| flag.is_ascii_digit() || "-+ #,.$".contains(flag))
            })
        }
        FormatStyle::Braces | FormatStyle::MessageFormat => {
            rest.strip_prefix('{').is_some_and(|field| !field.contains(['{', '}']))
        }
        FormatStyle::Placeholders | FormatStyle::Dollar => false,
    }
}

/// A piece, and the number of bytes of the format string that it takes.
struct Token {
    length: usize,
    piece: FormatPiece,
}

struct Parser {
    style: FormatStyle,
    next_position: usize,
    previous_argument: Option<FormatArgument>,
    /// Inside the single quotes of a `MessageFormat`.
    is_quoted: bool,
}

macro_rules! match_pattern {
    ($pattern:expr, $text:expr) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("the pattern is valid"));
        PATTERN.captures($text)
    }};
}

fn get_group<'t>(captures: &Captures<'t>, name: &str) -> &'t str {
    captures.name(name).map_or("", |group| group.as_str())
}

fn create_text_token(length: usize, text: &str) -> Token {
    Token { length, piece: FormatPiece::Text(text.to_owned()) }
}

impl Parser {
    /// Parses the escape sequence, field or character at the start of `rest`, which is not empty.
    fn parse_token(&mut self, rest: &str) -> Token {
        use FormatStyle::*;
        let escapes: &[(&str, &str)] = match self.style {
            Printf => &[("%%", "%"), ("%n", "\n")],
            Console | Verbs => &[("%%", "%")],
            Braces => &[("{{", "{"), ("}}", "}")],
            MessageFormat => &[("''", "'")],
            Placeholders => &[("\\{}", "{}")],
            Dollar => &[("$$", "$")],
        };
        if let Some((escape, text)) = escapes.iter().find(|(escape, _)| rest.starts_with(escape)) {
            return create_text_token(escape.len(), text);
        }
        let first = &rest[..rest.ceil_char_boundary(1)];
        let field = match (self.style, first) {
            (MessageFormat, "'") => {
                self.is_quoted = !self.is_quoted;
                return create_text_token(1, "");
            }
            (Printf | Console, "%") => self.parse_printf_field(rest),
            (Verbs, "%") => self.parse_verb_field(rest),
            (Braces, "{") => self.parse_brace_field(rest),
            (MessageFormat, "{") if !self.is_quoted => self.parse_message_field(rest),
            (Placeholders, "{") => self.parse_named_field(match_pattern!(
                r"^\{(?<name>[^\s[:punct:]]*(?:_[^\s[:punct:]]*)*)\}",
                rest
            )),
            (Dollar, "$") => self.parse_named_field(match_pattern!(
                r"^\$(?:(?<name>[A-Za-z_][A-Za-z0-9_]*)|\{(?<braced>[A-Za-z_][A-Za-z0-9_]*)\})",
                rest
            )),
            _ => None,
        };
        field.unwrap_or_else(|| create_text_token(first.len(), first))
    }

    /// `name` is a keyword, a position, or empty for the next position.
    fn select_argument(&mut self, name: &str) -> FormatArgument {
        if name.is_empty() {
            self.next_position += 1;
            return FormatArgument::Position(self.next_position - 1);
        }
        name.parse().map_or_else(|_| FormatArgument::Keyword(name.into()), FormatArgument::Position)
    }

    fn create_field_token(
        &mut self,
        captures: &Captures,
        argument: FormatArgument,
        specification: Option<FieldSpecification>,
    ) -> Token {
        self.previous_argument = Some(argument.clone());
        let format = specification.as_ref().map_or(PlaceholderFormat::Any, infer_format);
        let altered = specification.as_ref().is_none_or(|field| {
            !matches!(field.conversion, None | Some('s' | 'd'))
                || field.width > 0
                || field.precision.is_some()
                || !field.accessors.is_empty()
        });
        let piece = FormatPiece::Field { argument, altered, format, specification };
        Token { length: captures[0].len(), piece }
    }

    fn parse_printf_field(&mut self, rest: &str) -> Option<Token> {
        let captures = match_pattern!(
            r"^%(?:\((?<name>[^)%]*)\)|(?<position>[0-9]+)\$|(?<previous><))?(?<flags>[-+ \#,(0]*)(?<width>[0-9]*|\*)(?:\.(?<precision>[0-9]*|\*))?l*(?<conversion>[tT][A-Za-z]|[A-Za-z])",
            rest
        )?;
        self.create_printf_token(&captures)
    }

    /// An explicit index also sets the position of the next field.
    fn parse_verb_field(&mut self, rest: &str) -> Option<Token> {
        let captures = match_pattern!(
            r"^%(?<flags>[-+ \#0]*)(?<width>[0-9]*|\*)(?:\.(?<precision>[0-9]*|\*))?(?:\[(?<index>[0-9]+)\])?(?:[vt]|(?<conversion>[A-Za-z]))",
            rest
        )?;
        if let Ok(index) = get_group(&captures, "index").parse::<u16>() {
            self.next_position = index.saturating_sub(1).into();
        }
        self.create_printf_token(&captures)
    }

    fn create_printf_token(&mut self, captures: &Captures) -> Option<Token> {
        let group = |name| get_group(captures, name);
        let star_count =
            usize::from(group("width") == "*") + usize::from(group("precision") == "*");
        self.next_position += star_count;
        let argument = if let Some(name) = captures.name("name") {
            FormatArgument::Keyword(name.as_str().into())
        } else if let Ok(position) = group("position").parse::<usize>() {
            FormatArgument::Position(position.saturating_sub(1))
        } else if captures.name("previous").is_some() {
            self.previous_argument.clone()?
        } else {
            self.select_argument("")
        };
        let flags = group("flags");
        let is_modelled = star_count == 0 && flags.chars().all(|flag| matches!(flag, '-' | '0'));
        let specification = is_modelled.then(|| FieldSpecification {
            conversion: group("conversion")
                .chars()
                .next()
                .map(|conversion| if matches!(conversion, 'i' | 'u') { 'd' } else { conversion }),
            padded_side: Some(if flags.contains('-') { Side::End } else { Side::Start }),
            is_zero_padded: flags.contains('0') && !flags.contains('-'),
            ..parse_dimensions(captures)
        });
        Some(self.create_field_token(captures, argument, specification))
    }

    fn parse_brace_field(&mut self, rest: &str) -> Option<Token> {
        let captures = match_pattern!(
            r"^\{(?<name>[^.\[!:{}]*)(?<accessors>[^!:{}]*)(?:!(?<conversion>[a-z]))?(?::(?<options>(?:[^{}]|\{[^{}]*\})*))?\}",
            rest
        )?;
        let group = |name| get_group(&captures, name);
        let argument = self.select_argument(group("name"));
        self.next_position += group("options").matches("{}").count();
        let specification = parse_brace_options(group("options")).map(|mut field| {
            field.accessors = parse_accessors(group("accessors"));
            field.conversion = group("conversion").chars().next().or(field.conversion);
            field
        });
        Some(self.create_field_token(&captures, argument, specification))
    }

    fn parse_message_field(&mut self, rest: &str) -> Option<Token> {
        let captures = match_pattern!(r"^\{(?<position>[0-9]+)(?<style>[^{}]*)\}", rest)?;
        let argument = FormatArgument::Position(get_group(&captures, "position").parse().ok()?);
        let specification = match get_group(&captures, "style").replace(' ', "").as_str() {
            "" => Some(FieldSpecification { is_localized: true, ..Default::default() }),
            ",number,#" => Some(FieldSpecification { conversion: Some('d'), ..Default::default() }),
            _ => None,
        };
        Some(self.create_field_token(&captures, argument, specification))
    }

    fn parse_named_field(&mut self, captures: Option<Captures>) -> Option<Token> {
        let captures = captures?;
        let argument = match captures.name("name").or(captures.name("braced"))?.as_str() {
            "" => self.select_argument(""),
            name => FormatArgument::Keyword(name.into()),
        };
        Some(self.create_field_token(&captures, argument, Some(FieldSpecification::default())))
    }
}

/// Reads the groups `width` and `precision`.
fn parse_dimensions(captures: &Captures) -> FieldSpecification {
    FieldSpecification {
        width: get_group(captures, "width").parse().unwrap_or(0),
        precision: captures.name("precision").map(|digits| digits.as_str().parse().unwrap_or(0)),
        ..Default::default()
    }
}

/// Parses what follows the colon in `{x:>04d}`.
fn parse_brace_options(options: &str) -> Option<FieldSpecification> {
    let captures = match_pattern!(
        r"^(?:(?<fill>[^{}])?(?<align>[<>]))?(?<zero>0)?(?<width>[0-9]*)(?:\.(?<precision>[0-9]+))?(?<conversion>[A-Za-z])?$",
        options
    )?;
    let get_character = |name| get_group(&captures, name).chars().next();
    let padded_side =
        get_character("align").map(|align| if align == '<' { Side::End } else { Side::Start });
    Some(FieldSpecification {
        conversion: get_character("conversion"),
        fill: get_character("fill").or(get_character("zero")),
        padded_side,
        is_zero_padded: padded_side.is_none() && get_character("zero").is_some(),
        ..parse_dimensions(&captures)
    })
}

fn parse_accessors(mut rest: &str) -> Vec<FieldAccessor> {
    let mut accessors = Vec::new();
    while let Some(captures) =
        match_pattern!(r"^(?:\.(?<attribute>[^.\[]+)|\[(?<item>[^\]]+)\])", rest)
    {
        accessors.push(match captures.name("attribute") {
            Some(name) => FieldAccessor::Attribute(name.as_str().into()),
            None => FieldAccessor::Item(get_group(&captures, "item").into()),
        });
        rest = &rest[captures[0].len()..];
    }
    accessors
}

/// What a field guarantees about its text, whatever its argument is.
fn infer_format(field: &FieldSpecification) -> PlaceholderFormat {
    match field.conversion {
        Some('d') if field.width == 0 || field.is_zero_padded => PlaceholderFormat::Digits,
        None | Some('s' | 'S' | 'b') if field.width == 0 => PlaceholderFormat::Any,
        _ => PlaceholderFormat::NotEmpty,
    }
}
