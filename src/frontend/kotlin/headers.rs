//! Reads the package and the declaration headers of a Kotlin file from its tokens.
//!
//! A file may declare any names, whatever it is called, so every file is read to build the symbol
//! table and the [`super::DeclarationIndex`]. Parsing them all would dominate the run time.

use super::lexer::iter_tokens;
use crate::ir::{capitalize_name, derive_getter_name, derive_setter_name};
use crate::source::{is_identifier_character, split_path};

/// The rest of a longer header is not read.
pub const MAX_HEADER_TOKENS: usize = 4_096;

pub struct FileHeaders<'t> {
    pub package: String,
    /// The argument of `@file:JvmName`.
    jvm_name: Option<&'t str>,
    pub headers: Vec<Header<'t>>,
}

pub struct Header<'t> {
    pub kind: HeaderKind,
    pub name: &'t str,
    pub is_top_level: bool,
    pub is_private: bool,
    pub is_extension: bool,
    /// For a type alias, one parameter that describes the aliased type.
    pub parameters: Vec<ParameterHeader<'t>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HeaderKind {
    Class,
    Interface,
    Alias,
    Function,
    Property,
}

pub struct ParameterHeader<'t> {
    pub name: &'t str,
    /// The first token of its type.
    pub type_name: &'t str,
    pub shape: Option<FunctionShape>,
}

/// What a function type tells about the lambdas of that type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FunctionShape {
    pub has_receiver: bool,
    pub has_parameters: bool,
}

impl<'t> FileHeaders<'t> {
    pub fn read_from(text: &'t str) -> Self {
        let tokens: Vec<_> = iter_tokens(text).collect();
        let mut file = Self { package: String::new(), jvm_name: None, headers: Vec::new() };
        let (mut depth, mut is_private) = (0_usize, false);
        for (index, &token) in tokens.iter().enumerate() {
            let rest = &tokens[index + 1..tokens.len().min(index + MAX_HEADER_TOKENS)];
            let previous = index.checked_sub(1).map_or("", |index| tokens[index]);
            let kind = match token {
                "class" | "object" if previous != "::" => HeaderKind::Class,
                "interface" => HeaderKind::Interface,
                "typealias" => HeaderKind::Alias,
                "fun" if rest.first() != Some(&"interface") => HeaderKind::Function,
                "val" | "var" => HeaderKind::Property,
                _ => {
                    match (token, rest) {
                        ("{" | "(", _) => depth += 1,
                        ("}" | ")", _) => depth = depth.saturating_sub(1),
                        ("package", _) => file.package = read_dotted_name(rest),
                        ("JvmName", ["(", name, ..])
                            if tokens[..index].ends_with(&["file", ":"]) =>
                        {
                            file.jvm_name = Some(name.trim_matches('"'));
                        }
                        _ => {}
                    }
                    is_private =
                        token == "private" || is_private && is_word(token) && token != "set";
                    continue;
                }
            };
            let header = read_header(kind, rest);
            file.headers.extend(header.map(|header| Header {
                is_top_level: depth == 0,
                is_private,
                ..header
            }));
            is_private = false;
        }
        file
    }

    /// Returns the qualified name of the class that holds the file's top-level functions and
    /// properties, and then those of the file's public top-level declarations.
    pub fn list_qualified_names(&self, path: &str) -> Vec<String> {
        let stem = split_path(path).1.trim_end_matches(".kt");
        let stem = capitalize_name(stem).replace(['.', '-'], "_");
        let mut names = Vec::new();
        for header in self.headers.iter().filter(|header| header.is_top_level && !header.is_private)
        {
            names.push(header.name.to_owned());
            if header.kind == HeaderKind::Property {
                names.extend([derive_getter_name(header.name), derive_setter_name(header.name)]);
            }
        }
        names.sort_unstable();
        names.dedup();
        names.insert(0, self.jvm_name.map_or_else(|| format!("{stem}Kt"), str::to_owned));
        if !self.package.is_empty() {
            names.iter_mut().for_each(|name| *name = format!("{}.{name}", self.package));
        }
        names
    }
}

fn is_word(token: &str) -> bool {
    token.starts_with(|first| is_identifier_character(first) || first == '`')
}

fn read_dotted_name(tokens: &[&str]) -> String {
    let dot_count = tokens.iter().skip(1).step_by(2).take_while(|&&token| token == ".").count();
    tokens.iter().take(2 * dot_count + 1).map(|token| token.trim_matches('`')).collect()
}

/// Reads the header whose keyword precedes `tokens`.
fn read_header<'t>(kind: HeaderKind, tokens: &[&'t str]) -> Option<Header<'t>> {
    let (mut name, mut is_extension, mut expects_name) = (None, false, true);
    let mut rest = tokens;
    loop {
        rest = match rest {
            ["<", ..] => split_group(rest).1,
            // A receiver type in parentheses, unless these are parameters or a destructuring.
            ["(", ..] if name.is_none() && matches!(split_group(rest).1, ["." | "?", ..]) => {
                split_group(rest).1
            }
            ["?", tail @ ..] => tail,
            [".", tail @ ..] => {
                (is_extension, expects_name) = (true, true);
                tail
            }
            [word, tail @ ..] if expects_name && is_word(word) => {
                (name, expects_name) = (Some(word.trim_matches('`')), false);
                tail
            }
            _ => break,
        };
    }
    let parameters = match (kind, rest) {
        (HeaderKind::Function | HeaderKind::Class, ["(", ..]) => {
            read_parameters(split_group(rest).0)
        }
        (HeaderKind::Alias, ["=", aliased @ ..]) => vec![read_type("", aliased)],
        _ => Vec::new(),
    };
    let (is_top_level, is_private) = (false, false);
    Some(Header { kind, name: name?, is_top_level, is_private, is_extension, parameters })
}

/// Splits `tokens`, which start with an opening bracket, into the bracket's content and the rest.
fn split_group<'a, 't>(tokens: &'a [&'t str]) -> (&'a [&'t str], &'a [&'t str]) {
    let closing = match tokens[0] {
        "<" => ">",
        "{" => "}",
        _ => ")",
    };
    let mut depth = 0;
    let end = tokens.iter().position(|&token| {
        depth += i32::from(token == tokens[0]) - i32::from(token == closing);
        depth == 0
    });
    end.map_or((&[], &[]), |end| (&tokens[1..end], &tokens[end + 1..]))
}

fn read_parameters<'t>(mut tokens: &[&'t str]) -> Vec<ParameterHeader<'t>> {
    let mut parameters = Vec::new();
    loop {
        tokens = match tokens {
            [] => return parameters,
            ["(" | "{", ..] => split_group(tokens).1,
            ["@", _, ":", tail @ ..] => tail,
            [name, ":", tail @ ..] => {
                parameters.push(read_type(name, tail));
                tail
            }
            [_, tail @ ..] => tail,
        };
    }
}

/// Describes the type that `tokens` start with.
fn read_type<'t>(name: &'t str, mut tokens: &[&'t str]) -> ParameterHeader<'t> {
    let type_name = tokens.first().copied().unwrap_or_default();
    let mut has_receiver = false;
    let shape = loop {
        tokens = match tokens {
            ["(", ..] => match split_group(tokens) {
                (content, ["->", ..]) => {
                    break Some(FunctionShape {
                        has_receiver,
                        has_parameters: !content.is_empty(),
                    });
                }
                (content, _) => content,
            },
            ["<", ..] => split_group(tokens).1,
            ["suspend" | "?", tail @ ..] | ["@", _, tail @ ..] => tail,
            [".", tail @ ..] => {
                has_receiver = true;
                tail
            }
            [_, "." | "<" | "?", ..] => &tokens[1..],
            _ => break None,
        };
    };
    ParameterHeader { name, type_name, shape }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Each declares `target` at the top level. `~` stands for one of [`SEPARATORS`].
    const DECLARATIONS: &[&str] = &[
        "class~target<T>(val a: Int) { fun member() {} }",
        "object~target~{ val member = 1 }",
        "fun~interface~target { fun member() }",
        "typealias~target = A.() -> Unit",
        "fun~<T : List<T>>~Map<T, () -> T>?.target(a: Int = 1) = 1",
        "fun (() -> Unit).target() {}",
        "val~target~by lazy { 1 }",
        "val a.B<C>.target: Int get() = 1",
    ];
    const SEPARATORS: &[&str] = &[" ", "\t", "\r\n", " /* { /* é */ \" */ ", " // {\n"];
    /// Private declarations whose literals contain brackets and keywords.
    const ADJACENT_CODE: &[&str] = &[
        r#"private val a = "{ class X \" ${ f("}") { '}' } } \${""#,
        r#"private val a = """ ( "" fun x() \ ${ "\"" }"""""#,
        r#"private val a = $$"${ $${ b }""#,
        r"private val `a {` = '\'' + '{' + A::class",
    ];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn only_public_top_level_names_are_listed(
            declaration in select(DECLARATIONS),
            separator in select(SEPARATORS),
            adjacent in select(ADJACENT_CODE),
        ) {
            let declaration = declaration.replace('~', separator);
            let text = format!("package a.b\n{adjacent}\n{declaration}\n{adjacent}");
            let mut names = FileHeaders::read_from(&text).list_qualified_names("src/util.kt");
            names.retain(|name| !name.ends_with("etTarget"));
            prop_assert_eq!(names, ["a.b.UtilKt", "a.b.target"], "{}", text);
        }

        #[test]
        fn invalid_text_causes_no_panic(text in r#"(fun |val |class |[a"'`$\\{}()<>.:/*é\n]){0,40}"#) {
            let names = FileHeaders::read_from(&text).list_qualified_names("A.kt");
            prop_assert_eq!(&names[0], "AKt");
        }
    }
}
