//! Checks the filters of each language against what its parser finds.

use proptest::prelude::*;
use proptest::sample::select;

use crate::frontend::detect_language;
use crate::source::{FileId, SourceFile};
use crate::syntax::{ItemKind, ReferenceKind};

/// What may separate two tokens. `~` in a template stands for one of these.
const JAVA_SEPARATORS: &[&str] =
    &[" ", "\t", "\n  ", "\r\n", " /* a */ ", " // a\n", " // a\n // b\n  ", "/**/"];
const INLINE_SEPARATORS: &[&str] = &[" ", "\t", " /* a */ "];
const PYTHON_SEPARATORS: &[&str] = &[" ", "\t", " \\\n  ", " \\\r\n"];
const BRACKETED_SEPARATORS: &[&str] = &[" ", "\n  ", " # a\n", " # a\n # b\n  "];

const TEMPLATES: &[(&str, &str, &[&str])] = &[
    ("A.java", "class A { void f() { store~.~target~(1); } }", JAVA_SEPARATORS),
    ("A.java", "class A { void f() { store~.~<String>~target~(1); } }", JAVA_SEPARATORS),
    ("A.java", "class A { Object f = store~::~target; }", JAVA_SEPARATORS),
    ("A.java", "class A { List<String>~target~(int a) { } }", JAVA_SEPARATORS),
    ("A.java", "class A { int[]~target~() { } }", JAVA_SEPARATORS),
    ("A.java", "class A { void~target~() { } }", JAVA_SEPARATORS),
    ("A.java", "public~record~target~(int a) { }", JAVA_SEPARATORS),
    ("A.java", "@interface~target~{ }", JAVA_SEPARATORS),
    ("A.java", "class~A<T>~extends~B~implements~a.target~{ }", JAVA_SEPARATORS),
    ("A.java", "record A(@B({\")\"})~int a)~implements~target~{ }", JAVA_SEPARATORS),
    ("A.java", "class A { B b = new~a.target~(\";\",~() -> { })~{ }; }", JAVA_SEPARATORS),
    ("a.py", "class A(~B['):'],~a.target~): pass\n", BRACKETED_SEPARATORS),
    ("a.py", "store~.~target~(1)\n", PYTHON_SEPARATORS),
    ("a.py", "(store~.~target~(1))\n", BRACKETED_SEPARATORS),
    ("a.py", "async~def~target~[T](a): pass\n", PYTHON_SEPARATORS),
    ("a.py", "class~target~: pass\n", PYTHON_SEPARATORS),
    ("a.go", "package a\nfunc f() { store.~target(1) }\n", JAVA_SEPARATORS),
    ("a.go", "package a\nfunc (s *Store)~target~(a int) { }\n", INLINE_SEPARATORS),
    ("a.kt", "object~target~{ }\n", INLINE_SEPARATORS),
    ("a.kt", "class A(b: Int) : B(),~a.target~{ }\n", INLINE_SEPARATORS),
    ("a.ts", "store~?.~target~(1);", JAVA_SEPARATORS),
    ("a.ts", "const {~a,~target~} = store;", JAVA_SEPARATORS),
    ("a.ts", "class A { async target~<T>(a) { } }", INLINE_SEPARATORS),
    ("a.ts", "class~A<T>~extends~B~implements~target~{ }", JAVA_SEPARATORS),
    ("a.ts", "export default class~extends~target~{ }", JAVA_SEPARATORS),
];

proptest! {
    #![proptest_config(crate::create_proptest_config(1_000))]

    #[test]
    fn the_filters_accept_each_use_that_the_parser_finds(
        (path, template, separators) in select(TEMPLATES),
        choices in prop::collection::vec(any::<prop::sample::Index>(), 7),
    ) {
        let fill = |text: String, choice: &prop::sample::Index| {
            text.replacen('~', choice.get(separators), 1)
        };
        let text = choices.iter().fold(template.to_owned(), fill);
        let language = detect_language(path).unwrap();
        let outline = language.parse_file(FileId(0), &text).outline;
        let (filters, occurrence) = (language.get_token_filters(), text.split_once("target").unwrap());
        let is_accepted = if outline.has_item(ItemKind::Class, "target") {
            (filters.may_declare_class)(occurrence)
        } else if outline.has_item(ItemKind::Function, "target") {
            (filters.may_declare_function)(occurrence)
        } else if outline.find_references("target").is_empty() && !text.contains("class") {
            panic!("the outline of {text} has no `target`");
        } else if outline.find_references("target").iter().any(|used| used.kind == ReferenceKind::Supertype)
            || outline.find_references("target").is_empty()
            || text.contains("new")
        {
            (filters.may_declare_subclass)(&SourceFile::new(path.into(), text.clone()), "target")
        } else {
            (filters.may_be_member)(occurrence) && (filters.may_be_member_or_key)(occurrence)
        };
        prop_assert!(is_accepted, "{text}");
    }
}
