//! Parses the subset of Spring's expression language in which cache keys are written.
//!
//! The result lists the concatenated pieces. Any other syntax is [`SpelPiece::Unknown`], never text.

use crate::frontend::parse_format;
use crate::ir::{FormatArgument, FormatPiece, FormatStyle};

/// How deeply parentheses may nest, and how many pieces a format call may give.
const MAX_DEPTH: usize = 32;
const MAX_PIECES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SpelPiece {
    Text(String),
    /// `#id`, `#user.id`, `#user.getId()`.
    Argument {
        name: String,
        path: Vec<String>,
    },
    /// `#p0`, `#a0`, `#root.args[0]`.
    Position {
        index: usize,
        path: Vec<String>,
    },
    MethodName,
    ClassName {
        qualified: bool,
    },
    /// `#root.target.name`.
    Target(String),
    /// `T(a.B).C`.
    Static {
        class: String,
        member: String,
    },
    Unknown,
}

/// The pieces that an expression joins. What is not understood is [`SpelPiece::Unknown`].
pub fn parse_expression(text: &str) -> Vec<SpelPiece> {
    let mut parser = Parser { rest: text, depth: 0 };
    match parser.parse_sum() {
        Some(pieces) if parser.rest.trim().is_empty() => pieces,
        _ => create_unknown(),
    }
}

type Pieces = Vec<SpelPiece>;

fn create_unknown() -> Pieces {
    vec![SpelPiece::Unknown]
}

/// What a chain such as `#root.args[0].name` has reached.
enum Value {
    Root,
    Arguments,
    Method,
    Target,
    Class,
    Type(String),
    Number(String),
    Pieces(Pieces),
}

impl Value {
    fn from_piece(piece: SpelPiece) -> Self {
        Self::Pieces(vec![piece])
    }

    fn into_pieces(self) -> Pieces {
        match self {
            Self::Pieces(pieces) => pieces,
            Self::Number(digits) => vec![SpelPiece::Text(digits)],
            Self::Class => {
                vec![SpelPiece::Text("class ".into()), SpelPiece::ClassName { qualified: true }]
            }
            _ => create_unknown(),
        }
    }

    fn read_property(self, name: &str) -> Self {
        match (self, name) {
            (Self::Root, "args") => Self::Arguments,
            (Self::Root, "method") => Self::Method,
            (Self::Root, "target") => Self::Target,
            (Self::Root, "targetClass") | (Self::Target, "class") => Self::Class,
            (Self::Root, "methodName") | (Self::Method, "name") => {
                Self::from_piece(SpelPiece::MethodName)
            }
            (Self::Class, "name" | "simpleName") => {
                Self::from_piece(SpelPiece::ClassName { qualified: name == "name" })
            }
            (Self::Target, _) => Self::from_piece(SpelPiece::Target(name.into())),
            (Self::Type(class), _) => {
                Self::from_piece(SpelPiece::Static { class, member: name.into() })
            }
            (Self::Pieces(mut pieces), _) => match &mut pieces[..] {
                [SpelPiece::Argument { path, .. } | SpelPiece::Position { path, .. }] => {
                    path.push(name.into());
                    Self::Pieces(pieces)
                }
                _ => Self::Pieces(create_unknown()),
            },
            _ => Self::Pieces(create_unknown()),
        }
    }

    fn call_method(self, name: &str, arguments: Vec<Pieces>) -> Self {
        let is_string =
            matches!(&self, Self::Type(class) if matches!(&**class, "String" | "java.lang.String"));
        let property = name
            .strip_prefix("get")
            .filter(|rest| rest.starts_with(|character: char| character.is_ascii_uppercase()));
        Self::Pieces(match (name, &arguments[..], property) {
            ("valueOf", [value], _) if is_string => value.clone(),
            ("format", [format, values @ ..], _) if is_string => {
                apply_format(format, values).unwrap_or_else(create_unknown)
            }
            _ if matches!(self, Self::Type(_)) => create_unknown(),
            ("toString", [], _) => self.into_pieces(),
            ("concat", [more], _) => {
                self.into_pieces().into_iter().chain(more.iter().cloned()).collect()
            }
            (_, [], Some(rest)) => {
                return self.read_property(&(rest[..1].to_lowercase() + &rest[1..]));
            }
            _ => create_unknown(),
        })
    }
}

fn apply_format(format: &[SpelPiece], values: &[Pieces]) -> Option<Pieces> {
    let [SpelPiece::Text(format)] = format else { return None };
    let pieces =
        parse_format(FormatStyle::Printf, format).into_iter().flat_map(|piece| match piece {
            FormatPiece::Text(text) => vec![SpelPiece::Text(text)],
            FormatPiece::Field {
                argument: FormatArgument::Position(index),
                altered: false,
                ..
            } => values.get(index).cloned().unwrap_or_else(create_unknown),
            FormatPiece::Field { .. } => create_unknown(),
        });
    Some(pieces.take(MAX_PIECES).collect::<Pieces>()).filter(|pieces| pieces.len() < MAX_PIECES)
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn consume_token(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn parse_identifier(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let word;
        (word, self.rest) = text.split_at(
            text.find(|character: char| {
                !character.is_alphanumeric() && character != '_' && character != '$'
            })
            .unwrap_or(text.len()),
        );
        (!word.is_empty()).then_some(word)
    }

    /// Terms that `+` joins. A number that no text comes before may be added instead.
    fn parse_sum(&mut self) -> Option<Pieces> {
        let (mut pieces, mut has_text, mut is_arithmetic) = (Vec::new(), false, false);
        for position in 0.. {
            let term = self.parse_term()?;
            let is_number = matches!(term, Value::Number(_));
            let term = term.into_pieces();
            let is_last = !self.consume_token("+");
            is_arithmetic |= is_number
                && !has_text
                && (position > 0 || !is_last && !self.rest.trim_start().starts_with(['\'', '"']));
            let is_text = !is_number
                && term
                    .iter()
                    .any(|piece| matches!(piece, SpelPiece::Text(_) | SpelPiece::MethodName));
            has_text |= is_text;
            match is_arithmetic && !has_text {
                true => pieces = create_unknown(),
                false => pieces.extend(term),
            }
            if is_last {
                break;
            }
        }
        Some(pieces)
    }

    /// An expression up to one of the `ends`. With operators other than `+`, it is unknown.
    fn parse_until(&mut self, ends: &[char]) -> Option<Pieces> {
        self.depth += 1;
        let pieces = (self.depth <= MAX_DEPTH).then(|| self.parse_sum()).flatten();
        self.depth -= 1;
        if self.rest.trim_start().starts_with(ends) {
            return pieces.or_else(|| Some(create_unknown()));
        }
        let mut depth = 0_usize;
        while depth > 0 || !self.rest.starts_with(ends) {
            let character = self.rest.chars().next()?;
            self.rest = &self.rest[character.len_utf8()..];
            match character {
                '\'' | '"' => _ = self.parse_string(character)?,
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.checked_sub(1)?,
                _ => {}
            }
        }
        Some(create_unknown())
    }

    fn parse_term(&mut self) -> Option<Value> {
        let mut value = self.parse_primary()?;
        loop {
            if self.consume_token(".") || self.consume_token("?.") {
                let name = self.parse_identifier()?;
                value = self.parse_member(value, name)?;
            } else if self.consume_token("[") {
                let index = self.parse_until(&[']'])?;
                self.consume_token("]").then_some(())?;
                let position = match (value, &index[..]) {
                    (Value::Arguments, [SpelPiece::Text(digits)]) => parse_position(digits),
                    _ => None,
                };
                value = Value::from_piece(position.unwrap_or(SpelPiece::Unknown));
            } else {
                return Some(value);
            }
        }
    }

    fn parse_member(&mut self, value: Value, name: &str) -> Option<Value> {
        if !self.consume_token("(") {
            return Some(value.read_property(name));
        }
        let mut arguments = Vec::new();
        while !self.consume_token(")") {
            arguments.push(self.parse_until(&[',', ')'])?);
            self.consume_token(",");
        }
        Some(value.call_method(name, arguments))
    }

    fn parse_primary(&mut self) -> Option<Value> {
        if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.consume_token(quote)) {
            return Some(Value::from_piece(SpelPiece::Text(
                self.parse_string(quote.chars().next()?)?,
            )));
        }
        if self.consume_token("(") {
            let pieces = self.parse_until(&[')'])?;
            return self.consume_token(")").then_some(Value::Pieces(pieces));
        }
        if self.consume_token("T(") {
            let class;
            (class, self.rest) = self.rest.split_once(')')?;
            return Some(Value::Type(class.trim().replace('$', ".")));
        }
        if self.consume_token("@") {
            return self.parse_identifier().map(|_| Value::Pieces(create_unknown()));
        }
        let is_variable = self.consume_token("#");
        match self.parse_identifier()? {
            "root" if is_variable => Some(Value::Root),
            name if is_variable => {
                let get_argument = || SpelPiece::Argument { name: name.into(), path: Vec::new() };
                Some(Value::from_piece(
                    name.strip_prefix(['p', 'a'])
                        .and_then(parse_position)
                        .unwrap_or_else(get_argument),
                ))
            }
            digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                Some(Value::Number(digits.into()))
            }
            name => self.parse_member(Value::Root, name),
        }
    }

    /// The rest of a string, in which a doubled quote is one quote.
    fn parse_string(&mut self, quote: char) -> Option<String> {
        let mut text = String::new();
        loop {
            let (part, rest) = self.rest.split_once(quote).or_else(|| {
                self.rest = "";
                None
            })?;
            text.push_str(part);
            self.rest = rest.strip_prefix(quote).unwrap_or(rest);
            if !rest.starts_with(quote) {
                return Some(text);
            }
            text.push(quote);
        }
    }
}

fn parse_position(digits: &str) -> Option<SpelPiece> {
    Some(SpelPiece::Position { index: digits.parse().ok()?, path: Vec::new() })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn parses_cache_keys() {
        use SpelPiece::*;
        let create_text = |text: &str| Text(text.into());
        let user_id = || Argument { name: "user".into(), path: vec!["id".into()] };
        let get_first = || Position { index: 0, path: Vec::new() };
        let cases = [
            ("'it''s:' + #user.id + 1", vec![create_text("it's:"), user_id(), create_text("1")]),
            (
                "#p0.concat(':').concat(#user?.getId().toString())",
                vec![get_first(), create_text(":"), user_id()],
            ),
            (
                "(#root.args[0]) + methodName + targetClass.simpleName",
                vec![get_first(), MethodName, ClassName { qualified: false }],
            ),
            (
                "T(a.B).C + #root.target.prefix",
                vec![Static { class: "a.B".into(), member: "C".into() }, Target("prefix".into())],
            ),
            ("T(String).format('a:%s', #a0)", vec![create_text("a:"), get_first()]),
            (
                "'a:' + (#x ? ')' : 'character') + @ids.of(#x, 1)",
                vec![create_text("a:"), Unknown, Unknown],
            ),
            ("'a:' + #x ?: 'b'", vec![Unknown]),
            ("#page + 1 + ':'", vec![Unknown, create_text(":")]),
        ];
        for (expression, expected) in cases {
            assert_eq!(parse_expression(expression), expected, "{expression}");
        }
        assert_eq!(parse_expression(&"(".repeat(100_000)), [Unknown]);
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn keeps_a_quoted_prefix_or_returns_unknown(start in "[aé'+(]{0,5}", rest in "(#a|T\\(|[()'.,+1é\\[\\]]|concat|getÉ){0,10}") {
            let pieces = parse_expression(&format!("'{}' + {rest}", start.replace('\'', "''")));
            prop_assert!(pieces == [SpelPiece::Unknown] || pieces[0] == SpelPiece::Text(start));
        }
    }
}
