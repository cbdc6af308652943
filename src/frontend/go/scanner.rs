//! Lists what a Go file declares and imports, from its tokens alone.
//!
//! A name, a method or an implementation of an interface may be in any file of a package, and the
//! semantic layer uses this list to parse only the files that can hold it. The list is a superset
//! of the top-level declarations that the parser finds.

use crate::frontend::lexemes::{self, Lexeme, Lexer};
use crate::frontend::{Declaration, DeclarationKind};
use crate::source::{get_leading_identifier, is_identifier_byte};

pub static LEXER: Lexer = Lexer {
    find_start: lexemes::find_quote_or_slash,
    measure_lexeme: |text, start| match &text.as_bytes()[start..] {
        rest @ [b'`', ..] => lexemes::measure_raw_literal(rest),
        rest => lexemes::measure_c_lexeme(rest),
    },
};

/// What a pair of brackets encloses.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    /// The specifications of a top-level `var`, `const` or `type`.
    Group,
    /// The receiver of a method.
    Receiver,
    Struct,
    Interface,
    Other,
}

pub fn scan_declarations(text: &str) -> Vec<Declaration> {
    use DeclarationKind::{Embedded, InterfaceMethod, Member, Method, ReceiverType};

    let mut declarations = Vec::new();
    let mut blocks = Vec::new();
    let mut tokens = iter_tokens(text).peekable();
    // The last token; the last top-level keyword; the block that the last token closed.
    let (mut previous, mut keyword, mut closed) = ("\n", "", None);
    // Whether the current line holds only a possibly qualified name so far.
    let mut is_lone_name = true;
    while let Some(token) = tokens.next() {
        let block = blocks.last().copied();
        let is_line_start = matches!(previous, "\n" | ";" | "(" | "{");
        let just_closed = closed.take();
        match token {
            "(" | "[" | "{" => blocks.push(match (token, previous, block) {
                ("(", "var" | "const" | "type", None) => Block::Group,
                ("(", "func", None) => Block::Receiver,
                ("{", "struct", _) => Block::Struct,
                ("{", "interface", _) => Block::Interface,
                _ => Block::Other,
            }),
            ")" | "]" | "}" => closed = blocks.pop(),
            "func" | "var" | "const" | "type" if block.is_none() => keyword = token,
            _ if block != Some(Block::Other) && is_identifier_byte(token.as_bytes()[0]) => {
                let next = tokens.peek().copied().unwrap_or("\n");
                let ends_type = matches!(next, "\n" | ";" | "}" | ")" | "[") || is_string(next);
                is_lone_name = is_line_start || is_lone_name && matches!(previous, "." | "*");
                let kind = match block {
                    None if just_closed == Some(Block::Receiver) => Some(Method),
                    None if previous == keyword || previous == "," => Some(Member),
                    Some(Block::Group) if is_line_start || previous == "," => Some(Member),
                    None | Some(Block::Group) if keyword == "type" && ends_type => Some(Embedded),
                    Some(Block::Receiver) => Some(ReceiverType),
                    Some(Block::Interface) if next == "(" => Some(InterfaceMethod),
                    Some(Block::Struct | Block::Interface) if is_lone_name && ends_type => {
                        Some(Embedded)
                    }
                    _ => None,
                };
                declarations.extend(kind.map(|kind| Declaration { kind, name: token.into() }));
            }
            "*" if is_line_start => is_lone_name = true,
            "*" => is_lone_name = false,
            _ => {}
        }
        previous = token;
    }
    declarations.sort_unstable();
    declarations.dedup();
    declarations
}

/// Returns the name in the package clause of `text`.
pub fn find_package_name(text: &str) -> Option<&str> {
    let mut tokens = iter_tokens(text).filter(|&token| token != "\n");
    (tokens.next()? == "package").then(|| tokens.next())?
}

/// Iterates over the import paths of `text`, which precede its other declarations.
pub fn iter_import_paths(text: &str) -> impl Iterator<Item = &str> {
    (iter_tokens(text).take_while(|&token| !matches!(token, "func" | "var" | "const" | "type")))
        .filter(|token| is_string(token))
        .map(|literal| literal.trim_matches(['"', '`']))
}

fn is_string(token: &str) -> bool {
    token.starts_with(['"', '`'])
}

/// Iterates over the words, the literals, the punctuation and the line breaks of `text`.
fn iter_tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            rest = rest.trim_start_matches([' ', '\t', '\r']);
            let lexeme = match rest.as_bytes().first()? {
                b'"' | b'\'' | b'`' | b'/' => (LEXER.measure_lexeme)(rest, 0),
                _ => Lexeme::Other,
            };
            let length = match lexeme {
                Lexeme::Comment(length) | Lexeme::Literal { length, .. } => length,
                Lexeme::Unterminated if rest.starts_with(['/', '`']) => rest.len(),
                Lexeme::Unterminated => rest.find('\n').unwrap_or(rest.len()),
                Lexeme::Other => get_leading_identifier(rest).len().max(rest.ceil_char_boundary(1)),
            };
            let token;
            (token, rest) = rest.split_at(length);
            match lexeme {
                Lexeme::Comment(_) if token.contains('\n') => return Some("\n"),
                Lexeme::Comment(_) => {}
                _ => return Some(token),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use DeclarationKind::{Embedded, InterfaceMethod, Member, Method, ReceiverType};

    /// `~` stands for what may separate two tokens of a line, and `$` for what may end a line.
    const TEMPLATES: &[(&str, DeclarationKind)] = &[
        ("func~target~(a int) { }", Member),
        ("func~target[T any]() { }", Member),
        ("var~first,~target~= 1, 2", Member),
        ("const~($first = iota$target$)", Member),
        ("var~(~target~= '(')", Member),
        ("type~($first struct{ a int }$target~interface{}$)", Member),
        ("func~(s~*Store)~target~() { }", Method),
        ("func~(s~*target[K, V])~Get() { }", ReceiverType),
        ("type Cache interface~{$Get() int$target~(key string)$}", InterfaceMethod),
        ("type Cache interface~{~io.target~}", Embedded),
        ("type Store struct~{$id int$*base.target~`json:\"a\"`$}", Embedded),
        ("type Store struct~{~target[int]~}", Embedded),
        ("type Store~=~base.target$", Embedded),
    ];
    const PRECEDING_CODE: &[&str] = &[
        "",
        "func f() { a := \"\\\"{\"; b := '{' }\n",
        "var a = `{\n\\`\n",
        "// {\n/* ( */\n",
        "var é = func() { target() }\n",
    ];

    proptest! {
        #![proptest_config(crate::create_proptest_config(512))]

        #[test]
        fn each_declaration_is_listed_and_no_use_is(
            (template, kind) in select(TEMPLATES),
            preceding in select(PRECEDING_CODE),
            blank in select(&[" ", "\t", " /* } */ "][..]),
            line_end in select(&["\n", "\r\n\t", " // {\n"][..]),
        ) {
            let declaration = template.replace('~', blank).replace('$', line_end);
            let text = format!("package a\n{preceding}{declaration}\n");
            let mut listed = scan_declarations(&text);
            listed.retain(|declaration| declaration.name == "target");
            prop_assert_eq!(listed, [Declaration { kind, name: "target".into() }], "{}", text);
        }

        #[test]
        fn any_text_is_scanned_without_a_panic(text in r#"(func|type|struct|é|€|/\*|[ \n(){}"'`\\/*])*"#) {
            prop_assert!(scan_declarations(&text).iter().all(|listed| text.contains(&*listed.name)));
        }
    }
}
