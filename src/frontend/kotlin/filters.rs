//! Kotlin's [`TokenFilters`]. Calls may be implicit, so tokens do not show how a member is used.

use super::headers::MAX_HEADER_TOKENS;
use super::lexer::{iter_tokens, skip_trivia};
use crate::frontend::tokens::{Occurrence, TokenFilters, may_follow_keyword};
use crate::source::SourceFile;

const CLASS_KEYWORDS: &[&str] = &["class", "interface", "object"];

pub static TOKEN_FILTERS: TokenFilters = TokenFilters {
    may_declare_class: |(before, _)| may_follow_keyword(before, CLASS_KEYWORDS),
    may_continue_path: TokenFilters::DOTTED.may_continue_path,
    may_declare_subclass,
    may_reexport_all: |_| false,
    ..TokenFilters::ACCEPT_ALL
};

/// A colon also precedes the type of each property and parameter, so the headers must be read.
fn may_declare_subclass(source: &SourceFile, name: &str) -> bool {
    let may_be_renamed =
        |(_, after): Occurrence| skip_trivia(after.trim_start_matches('`')).starts_with("as");
    let has_name = |(before, after): Occurrence| {
        !before.ends_with("::") && may_be_in_class_header(after, name)
    };
    source.contains_identifier("typealias")
        || source.find_occurrences(name).any(may_be_renamed)
        || CLASS_KEYWORDS.iter().any(|keyword| source.find_occurrences(keyword).any(has_name))
}

/// Whether the header that starts `text` may have `name` outside its parameters and arguments. The
/// class's own name counts, since an entry of an enum can be its subclass.
fn may_be_in_class_header(text: &str, name: &str) -> bool {
    let mut depth = 0;
    for (index, token) in iter_tokens(text).enumerate() {
        match token {
            _ if index == MAX_HEADER_TOKENS => return true,
            "(" => depth += 1,
            ")" if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            // A delegate is any expression, and further supertypes may follow it.
            "by" => return true,
            "{" | "}" | ")" | "class" | "interface" | "object" | "fun" | "val" | "var" => break,
            _ if token.trim_matches('`') == name => return true,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_supertype_or_an_alias_selects_a_file_for_subclasses() {
        for (text, is_expected) in [
            ("class A(val a: B = f { \")\" }) /* { */ :\n  B(), `Base`<Int>", true),
            ("class A @Inject constructor(a: B = object : Base() {})", true),
            ("val a = object : B by lazy { b }, Base {}", true),
            ("class A { companion object : a.Base }", true),
            ("enum class Base { ONE { } }", true),
            ("typealias A = (Base)", true),
            ("import a.Base /* a */ as A", true),
            ("class A(val a: Base) : B(Base::class) { fun f(a: Base): Base = Base() }", false),
            ("data class A(val a: Int)\nval b: Base = f(A::class, Base)", false),
        ] {
            let source = SourceFile::new("a.kt".into(), text.into());
            assert_eq!(may_declare_subclass(&source, "Base"), is_expected, "{text}");
        }
    }
}
