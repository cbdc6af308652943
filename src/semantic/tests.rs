//! Checks that a unit with deferred bodies answers each search as the same file does when parsed whole.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;
use crate::ir::{Expr, get_last_segment};
use crate::source::{SourceFile, Sources};

struct Sample {
    path: &'static str,
    /// The file, with `@MEMBERS` for its functions.
    file: &'static str,
    /// Functions, with `@BODY` for their statements.
    functions: &'static [&'static str],
    /// The indentation of a statement.
    indent: &'static str,
    /// A statement that makes a body long enough to be deferred.
    padding: &'static str,
    statements: &'static [&'static str],
}

const PYTHON: Sample = Sample {
    path: "app/cart.py",
    file: "import typing\nfrom store import fetch as load, Client\nHandle = Annotated[Client, Depends(connect)]\n\
           class Cart(Base):\n  limit = 3\n@MEMBERS\nlast = Cart()",
    functions: &[
        "  def read(self, a, *, b=default()):\n@BODY",
        "  @contextmanager\n  async def hold(self, a: Client,\n b):  # note:\n@BODY\n# note\n",
        "  @classmethod\n  def build(cls, *a, **b) -> 'Cart':\n@BODY\n  field = 1",
        "  def abstract(self):\n    '''DOCS'''\n    raise Missing(a)",
        "  class Generic[T: Client]:\n   def get(self, a):\n    b: T = a\n@BODY",
        "  def short(self): return self.limit",
    ],
    indent: "    ",
    padding: "log('DOCS')",
    statements: &[
        "self.x = load(a)",
        "self.y, (b.z, c) = a",
        "(self.v\n) += 1",
        "for self.w in a: a[1] = b[2]",
        "with a as self.u, b: del a['é']",
        "global last, \\\n first; last = first = 1",
        "if self.t == a != b.s: a.r >>= 1",
        "'''text\ndef hidden(self):\n'''",
        "yield f'{a.q!r:{b.p}} and more'",
        "from .other import thing as other; other()",
        "def inner(c: Handle): return lambda: c.get(self)",
        "class Local(Base): pass",
        "b = typing.cast(Client, Cart[a])",
        "try: a.append(type(self)())\n    finally: super().close()",
        "while a: b = b + a",
        "print 'old', a.o",
        "return a in b",
    ],
};

const JAVA: Sample = Sample {
    path: "app/Cart.java",
    file: "package app; import store.Client;\nclass Cart<K, B extends Client> { int[] n = { 1 };\n@MEMBERS\n}",
    functions: &[
        "@Route({\"}\"}) <T> List<T> read(@Named(\"a\") Client a, K... b) throws Failure {\n@BODY\n}",
        "public Cart(Client a, int b) {\n@BODY\n}",
        "static int[] count(StringBuilder a, int b) {\n@BODY\n}",
        "void fail() { throw new Failure(\"DOCS\"); }",
        "enum Kind { @Old ONE(1) { void run(int a) {\n@BODY\n} }; void run(int a) {\n@BODY\n} }",
        "record Pair(int a) { Pair {\n@BODY\n} }",
        "Runnable task = () -> {\n@BODY\n};",
    ],
    indent: "",
    padding: "log(\"DOCS\");",
    statements: &[
        "this.x = load(a);",
        "Cart.this.x = Cart.this.load(a);",
        "(y) >>>= 1; ++other.z; w /* note */ --;",
        "if (v == u) { a = null; }",
        "char c = '}'; // {",
        "String s = \"\"\"\n } \"\"\";",
        "K key = b[0];",
        "B bounded = find(Cart.class);",
        "run(new Task<K>(1) { void go() { a.call(); } });",
        "class Local { }",
        "try (var r = open()) { a.append(r); } finally { super.close(); }",
        "for (int i : n) { t += i; list.forEach(Cart::read); }",
        "return switch (a) { case Pair(int p) -> p; default -> 0; };",
    ],
};

const GO: Sample = Sample {
    path: "app/cart.go",
    file: "package app\nimport (\n\"fmt\"\ndb \"shop/store\"\n)\ntype Cart[K any] struct { x int }\n@MEMBERS\nvar last = 1",
    functions: &[
        "func (c *Cart[K]) Read(a db.Client, b ...K) (key string, n Count, err error) {\n@BODY\n}",
        "func (c Cart[_]) hold(a map[string]struct{}, b interface{ Get() }) Cart {\n@BODY\n}",
        "func Build[T db.Item](\na *T,\nb []byte,\n) (func() T, error) { // {\n@BODY\n}; var first int",
        "func describe(a struct{ b int }) {\n@BODY\n}",
        "func external() interface{\nLong(a int /* DOCS */)\n}",
        "var task = func(a, b int) {\n@BODY\n}",
    ],
    indent: "",
    padding: "log(\"DOCS\")",
    statements: &[
        "c.x = load(a)",
        "c.y,\n// note\n(last), a[T{}], db.Limit = db.Fetch(b...)",
        "c.\nv <<= 1; other.z++; w /* note */ --",
        "if err := fill(&(c).u, &first); err != nil { return }",
        "for c.k, *p = range a { b[1] = '}' }",
        "select { case c.t = <-a: default: }",
        "switch v := a.(type) { case K: b = v }",
        "s := `\n}\nfunc hidden() {`",
        "type Local int",
        "a = []struct{ n int }{{1}}",
        "defer func() { key = fmt.Sprint(c) }()",
        "if a == b { return \"a\", Count(1), nil }",
    ],
};

fn render_source(sample: &Sample, members: &[(Index, Vec<Index>)]) -> String {
    let render_member = |(function, statements): &(Index, Vec<Index>)| {
        let statements = statements.iter().map(|choice| *choice.get(sample.statements));
        let lines: Vec<_> = [sample.padding]
            .into_iter()
            .chain(statements)
            .map(|line| [sample.indent, line].concat())
            .collect();
        function.get(sample.functions).replace("@BODY", &lines.join("\n"))
    };
    let members: Vec<_> = members.iter().map(render_member).collect();
    sample.file.replace("@MEMBERS", &members.join("\n")).replace("DOCS", &"some words ".repeat(200))
}

fn inspect_unit<T>(path: &str, text: &str, is_whole: bool, inspect: impl Fn(&Unit) -> T) -> T {
    let sources = Sources::new(vec![SourceFile::new(path.into(), text.into())], Vec::new());
    let hooks = LibraryHooks {
        is_setter: |_| false,
        list_module_packages: |_| Vec::new(),
        find_intrinsic: |_, _| None,
        state: &(),
    };
    let cache = UnitCache::new(&sources);
    inspect(Files::new(&sources, &cache, hooks, is_whole).load_unit(FileId(0)).unwrap())
}

/// Returns each name in the unit, and each fact that a search for it or a look at a function gives.
fn describe_unit(unit: &Unit) -> BTreeSet<String> {
    let mut rows = BTreeSet::new();
    for (id, node) in unit.iter_all_expressions() {
        let names = match &node.expr {
            // Lowering adds calls such as `format`, which no search needs.
            Expr::Attr(receiver, _) if matches!(unit[*receiver].expr, Expr::Text(_)) => Vec::new(),
            Expr::Name(name) | Expr::Import(name) | Expr::Attr(_, name) => vec![&**name],
            Expr::Type(written) | Expr::Local { declared: Some(written), .. } => {
                vec![&*written.name]
            }
            // A method's header repeats the expressions for its parameters.
            Expr::Param(..) | Expr::Local { name: None, .. } => continue,
            _ => Vec::new(),
        };
        let (function, fragment) = (unit[node.function].name_span, unit.get_fragment(id));
        rows.insert(format!(
            "{:?} {:?} in {function:?}",
            std::mem::discriminant(&node.expr),
            node.span
        ));
        for name in names.into_iter().map(get_last_segment) {
            let calls: BTreeSet<_> = unit.find_calls(name).map(|call| call.name_span).collect();
            // Lowering gives these types to values such as literals.
            let is_selected =
                fragment.may_use_name(NameUse::Any, name) || matches!(name, "int" | "rune" | "any");
            rows.insert(format!("{name} at {:?}: {is_selected}, {calls:?}", node.span));
        }
    }
    for fragment in unit.iter_fragments() {
        for store in &fragment.stores {
            let is_selected = fragment.may_use_name(NameUse::Store, &store.name);
            rows.insert(format!("store to {}: {is_selected}", store.name));
        }
        for function in fragment.iter_functions() {
            let body = function.get_body();
            let returns: Vec<_> = body.returns.iter().map(|&(_, value)| unit[value].span).collect();
            let calls: Vec<_> = function.iter_calls().map(|call| call.name_span).collect();
            let counts = [
                body.exits.len(),
                body.later_returns.len(),
                body.parameter_states.len(),
                function.iter_nested_functions().count(),
            ];
            rows.insert(format!(
                "{:?} {} {returns:?} {calls:?} {counts:?}",
                function.name_span, function.is_abstract
            ));
        }
    }
    rows.extend(unit.iter_classes().map(|class| format!("class at {:?}", class.name_span)));
    rows
}

proptest! {
    #![proptest_config(crate::create_proptest_config(300))]

    #[test]
    fn deferred_bodies_give_the_same_code_as_a_whole_file(
        sample_index in 0..3_usize,
        line_end in select(&["\n", "\r\n"][..]),
        members in prop::collection::vec(
            (any::<Index>(), prop::collection::vec(any::<Index>(), 0..4)),
            1..4,
        ),
    ) {
        let sample = [&PYTHON, &JAVA, &GO][sample_index];
        let text = render_source(sample, &members).replace('\n', line_end);
        let [deferred, whole] = [false, true].map(|is_whole| {
            inspect_unit(sample.path, &text, is_whole, |unit| {
                (describe_unit(unit), unit.find_problem().map(str::to_owned))
            })
        });
        let differences: Vec<_> = deferred.0.symmetric_difference(&whole.0).collect();
        prop_assert!(differences.is_empty(), "{differences:#?} in {}", text.replace("some words ", ""));
        prop_assert_eq!((deferred.1, whole.1), (None, None));
    }
}

/// Returns a file with two deferred functions, of which the second has `statement`.
fn render_two_functions(sample: &Sample, statement: &str) -> String {
    let render_function = |statement| {
        sample.functions[0]
            .replace("@BODY", &format!("{0}{1}\n{0}{statement}", sample.indent, sample.padding))
    };
    let members = [render_function("first();"), render_function(statement)].join("\n");
    sample.file.replace("@MEMBERS", &members).replace("DOCS", &"some words ".repeat(200))
}

#[test]
fn a_search_lowers_only_the_bodies_that_have_the_name_in_their_code() {
    for sample in [&PYTHON, &JAVA, &GO] {
        let text = render_two_functions(sample, "second(\"first of all\");");
        let lowered = inspect_unit(sample.path, &text, false, |unit| {
            assert_eq!(unit.find_calls("first").count(), 1);
            assert_eq!(unit.find_stores("second").count(), 0);
            assert_eq!(unit.find_stores(&crate::ir::format_result_name(1)).count(), 0);
            unit.iter_fragments().map(FragmentRef::is_lowered).collect::<Vec<_>>()
        });
        assert_eq!(lowered, [true, true, false], "{}", sample.path);
    }
}

#[test]
fn a_syntax_error_in_a_body_is_a_problem_once_a_search_selects_it() {
    for (sample, line) in [(&PYTHON, 11), (&JAVA, 9), (&GO, 13)] {
        let text = render_two_functions(sample, "second() = = ;");
        inspect_unit(sample.path, &text, false, |unit| {
            assert_eq!(unit.find_calls("first").count(), 1);
            assert_eq!(unit.find_problem(), None);
            unit.find_calls("second").count();
            assert_eq!(unit.find_problem(), Some(&*format!("syntax error at line {line}")));
        });
    }
}
