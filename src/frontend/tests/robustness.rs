use proptest::prelude::*;

use super::*;
use crate::frontend::parse_format;

pub const SAMPLES: [(&str, &str); 5] = [
    (
        "a.go",
        r#"package a
        import (b "c/d"; . "e")
        const (F T = iota + 1; G;)
        type A[T any] struct { *b.B; n []T `j:"é"` }
        type I interface { M(int) (string, error) }
        func (a *A[T]) M(k ...int) (s string, err error) { defer func() { recover() }()
        l: for i, j := range k { switch x := f[T](j).(type) { case nil: continue l; default:
        s, a.n[i] = `r`+x[1:], A{n: {'é'}}; }; if v, err := g(&s); err != nil { return v, err } }
        select { case <-c: go h(k...); }; return } // redislint: a
        "#,
    ),
    (
        "two.py",
        "def f((a, é), c=0777L):\n    if a <> `c`:\n\tprint 'é', ur'\\d'\n\t\n        exec a in b\n    \
         try: raise E, lambda (d, e): d\n    except E, e:\n\t  pass  # redislint: a\n",
    ),
    (
        "A.java",
        r#"package a; import b.*; @Data class A<T extends B<T>> { @V(a = {@C}) int[] n = {1}; enum E { F("é") {} }
        record R(int a, T... b) { R { } } T m(T a) { l: for (int i = 0; ; i++) { try (var j = f()) { if (a
        instanceof R(int x, T y)) continue l; n[i] += switch (a) { case 1 -> 2; default -> { yield 'c'; } }; }
        catch (E e) { throw e; } finally { g(x -> x.add("""
          a\n"""), A::new, new B() { void c() {} }); } } } } // redislint: a"#,
    ),
    (
        "a.py",
        "from .. import a as b\n@dataclass\nclass A(B):\n  x: 'A | None' = field(default=1)\n  @c(d=1)\n  \
         def m(self, a, /, *b, c: int = 1):\n    for i, *j in a:\n      try:\n        with f() as g: yield \
         f'é{i!r:>{j}}\\x41'\n      except E as e: continue\n    match a:\n      case A(b=1) | [c]: del a[1]\n    \
         return {k: lambda: v for k in a if (v := k)}  # redislint: a\n",
    ),
    (
        "a.lua",
        "local a, b = unpack(ARGV) local function f(x, ...) return x .. 'é\\65' end for i = 1, #KEYS do \
         if a then break elseif b then a = {1, c = 2} else table.insert(a, i) end end repeat a.b = f[1] until a",
    ),
];

fn collect_operands(module: &Module, expr: &Expr) -> Vec<ExprId> {
    let values = |arguments: &[Argument]| {
        arguments.iter().map(|argument| argument.value).collect::<Vec<_>>()
    };
    match *expr {
        Expr::Local { value, .. } | Expr::Attr(value, _) | Expr::Member { value, .. } => {
            vec![value]
        }
        Expr::Not(value) | Expr::Each(value) | Expr::Element(value) => vec![value],
        Expr::Concat(ref all) | Expr::Sum(ref all) | Expr::Phi(ref all) => all.clone(),
        Expr::Mapped { element: before, item: after, .. }
        | Expr::Binary(_, before, after)
        | Expr::LoopPhi { before, after, .. } => vec![before, after],
        Expr::Select { condition, then, otherwise } => vec![condition, then, otherwise],
        Expr::Call(call) => [values(&module[call].arguments), vec![module[call].callee]].concat(),
        Expr::Mutated { before, call } => vec![before, module[call].expr],
        Expr::List(ref items) => values(items),
        _ => Vec::new(),
    }
}

proptest! {
    #![proptest_config(crate::create_proptest_config(600))]

    #[test]
    fn mutated_source_lowers_to_a_well_formed_module(
        sample in 0..SAMPLES.len(),
        edits in prop::collection::vec((0..999_usize, 0..12_usize, 0..999_usize, 0..12_usize), 0..5),
    ) {
        let (path, text) = SAMPLES[sample];
        let mut chars: Vec<_> = text.chars().collect();
        for (at, removed, from, copied) in edits {
            let copy: Vec<_> = chars.iter().copied().skip(from % chars.len()).take(copied).collect();
            let at = at % chars.len();
            chars.splice(at..chars.len().min(at + removed), copy);
        }
        let text: String = chars.into_iter().collect();
        let module = lower_source(path, &text);
        for (index, node) in module.nodes.iter().enumerate() {
            prop_assert!(text.get(node.span.start as usize..node.span.end as usize).is_some());
            // A loop's entry values are added after its body, and refer only to earlier values.
            let is_ordered = |operand: &ExprId| (operand.0 as usize) < index || module.loop_variables.contains_key(operand);
            prop_assert!(collect_operands(&module, &node.expr).iter().all(is_ordered));
        }
    }


    #[test]
    fn arbitrary_tokens_never_panic(
        text in "([\\[\\](){}`'\"#*=,:\\\\\n\t é]|f\"|\\\\u0022|/\\*|//|def a|except|exec |\"\"\"){0,24}",
    ) {
        for path in ["a.py", "A.java"] {
            let module = lower_source(path, &text);
            for node in &module.nodes {
                prop_assert!(text.get(node.span.start as usize..node.span.end as usize).is_some());
            }
        }
    }

    /// Inside brackets, line breaks, indentation and comments are insignificant.
    #[test]
    fn python_layout_inside_brackets_does_not_change_the_ir(
        separators in prop::collection::vec("( |(# [a'(\"]{0,2})?\r?\n[ \t]{0,6})?", 14),
    ) {
        let tokens = ["*", "a", ".", "b", "(", "'#('", ")", ",", "f'{c[\"]\"]}'", "+", "-", "1", ",", ")"];
        let observe = |arguments: String| render_observed_calls("a.py", &format!("if x:\n    see({arguments}\nsee(2)"));
        let spaced = separators.iter().zip(tokens).flat_map(|(separator, token)| [separator, token]);
        prop_assert_eq!(observe(spaced.collect()), observe(tokens.concat()));
    }

    #[test]
    fn a_format_with_no_field_loses_only_escapes(text in "[a1é%$<(){}':.*\\\\]{0,12}") {
        use FormatStyle::*;
        for (style, escapes) in [(Printf, "%"), (Braces, "{}"), (MessageFormat, "'"), (Placeholders, "\\"), (Dollar, "$")] {
            if let [FormatPiece::Text(parsed)] = &parse_format(style, &text)[..] {
                let plain = |text: &str| text.replace(|c| escapes.contains(c), "");
                prop_assert_eq!(plain(parsed), plain(&text));
            }
        }
    }
}

#[test]
fn the_samples_are_valid() {
    for (path, text) in SAMPLES {
        assert_eq!(lower_source(path, text).problem, None, "{path}");
    }
}

#[test]
fn long_chains_are_lowered_in_full() {
    let java = |code: String| ("A.java", format!("class A {{ void m() {{ int k; {code} }} }}"));
    for (path, text) in [
        java(format!("k = a{};", " + b".repeat(10_000))),
        java(format!("a{};", ".append(b)".repeat(3000))),
        java("if (a) k = 1; else ".repeat(1000) + "k = 2;"),
        ("a.py", format!("k = a{}", ".b(c)".repeat(3000))),
        ("a.lua", format!("return a{}", " .. b".repeat(3000))),
    ] {
        let module = lower_source(path, &text);
        assert_eq!(module.problem, None);
        assert!(module.nodes.len() < text.len());
    }
}

#[test]
fn deep_nesting_is_refused() {
    let nest = |open: &str, close: &str| format!("{}1{}", open.repeat(1000), close.repeat(1000));
    for (path, text) in [
        ("A.java", format!("class A {{ int k = {}; }}", nest("f(() -> ", ")"))),
        ("A.java", format!("class A {{ int k = {}; }}", nest("new A() { int k = ", "; }"))),
        ("a.py", nest("f([", "])")),
        ("a.lua", format!("return {}", nest("function() return ", " end"))),
    ] {
        assert_eq!(
            lower_source(path, &text).problem.unwrap(),
            "code is nested more than 200 levels deep at line 1"
        );
    }
}

#[test]
fn code_around_an_error_is_still_lowered() {
    let module =
        lower_source("a.py", "A = 1\n<<<<<<< HEAD\nB = 2\n=======\nB = 3\n>>>>>>> main\nC = 4\n");
    assert_eq!(module.problem.as_deref(), Some("syntax error at line 2: a merge conflict"));
    assert!(module.globals.contains_key("A"));
    let module = lower_source("A.java", "class A {\n void m() { f(; }\n void n() { g(); } }");
    assert_eq!(module.problem.as_deref(), Some("syntax error at line 2"));
    assert_eq!(render_methods(&module), ["m()", "n()"]);
}
