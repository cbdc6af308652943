use super::*;
use crate::source::{SourceFile, Sources};

fn observe_module(text: &str) -> Vec<String> {
    render_observed_calls("app/shop/cart.py", text)
}

#[test]
fn names_bind_late_and_globals_stay_names() {
    assert_eq!(
        observe_module("P = 1\nsee(P)\ndef f():\n def g(): see(P, k)\n k = 2"),
        ["1", "P, 2"]
    );
    assert_eq!(
        observe_module("class A:\n x = 1\n def m(me, y): see(me.x, x, y, super().z)"),
        ["This.x, x, $y, Super.z"]
    );
    assert_eq!(observe_module("x = 1\nsee([x for x in y if x], x)"), ["each(item(y)), 1"]);
    let module = lower_source("a.py", "def f():\n global r\n r = 1");
    assert_eq!((&*module.stores[0].name, module.stores[0].object), ("r", None));
}

#[test]
fn imports_are_absolute() {
    let text = "import a.b, c.d as e\nfrom . import f\nfrom ..g import h as i\nsee(a, e, f, i)";
    assert_eq!(observe_module(text), ["@a, @c.d, @app.shop.f, @app.g.h"]);
}

#[test]
fn import_names_start_at_the_outermost_package() {
    let paths = ["lib/app/__init__.py", "lib/app/keys.py", "my-tool/run/job.py"];
    let sources = Sources::new(
        paths.map(|path| SourceFile::new(path.into(), String::new())).into(),
        Vec::new(),
    );
    let names = |file| {
        crate::frontend::detect_language("a.py").unwrap().list_module_names(FileId(file), &sources)
    };
    assert_eq!(names(0), ["app", "lib.app"]);
    assert_eq!(names(1), ["app.keys", "lib.app.keys"]);
    assert_eq!(names(2), ["run.job", "job"]);
}

#[test]
fn lowers_string_literals() {
    assert_eq!(
        observe_module(r#"see("a" f":{{{x}}}:{y:04d}:{z!s}")"#),
        [r#"("a:{" ~ x ~ "}:" ~ "{:04d}".format(y) ~ ":" ~ z)"#]
    );
    assert_eq!(
        observe_module(r#"see(r"a\n\\", b"\x41", '\d\u00e9', b"\xff")"#),
        [r#""a\\n\\\\", "A".encode(), "\\dé", Unsupported.encode()"#]
    );
    assert_eq!(observe_module("see(f'{x=}')"), [r#"("x=" ~ "{!r}".format(x))"#]);
}

#[test]
fn lowers_assignments() {
    assert_eq!(
        observe_module("a, b = 1, 2\nc, *d = e\na += 3\nsee(a, b, c, d)"),
        ["(1 + 3), 2, e.__getitem__(0), each(item(e))"]
    );
    assert_eq!(
        observe_module("d = f()\nd[1] = 2\nsee(d, d[1:], 1 not in e)"),
        ["f().__setitem__(1, 2), f().__setitem__(1, 2).<slice>(1, Null, Null), !e.__contains__(1)"]
    );
    assert_eq!(
        observe_module("see(d[a, 1], d[(a, 1)])"),
        ["d.__getitem__([a, 1]), d.__getitem__([a, 1])"]
    );
    assert_eq!(
        observe_module("with f() as a, g() as (b, c):\n see(a, c)"),
        ["f(), g().__getitem__(1)"]
    );
    assert_eq!(
        observe_module("match x:\n case 1: k = 2\n case _: k = 3\nsee(k)"),
        ["((x Equal 1) ? 2 : 3)"]
    );
}

#[test]
fn lowers_functions_and_decorators() {
    assert_eq!(observe_module("def f():\n yield 1\nsee(f)"), ["fn[each(1)]"]);
    assert_eq!(observe_module("@contextmanager\ndef f():\n yield 1\nsee(f)"), ["fn[1]"]);
    assert_eq!(observe_module("def f():\n if x: return 1\nsee(f)"), ["fn[1; Null]"]);
    let module = lower_source(
        "a.py",
        "D = Annotated[R, Depends(g)]\n@a\n@b(1)\ndef f(x: 'None | r.R', *, y: D): pass",
    );
    let function = &module.functions[1];
    assert_eq!(render_expression(&module, function.decorated.unwrap()), "a(b(1)(fn[]))");
    let types: Vec<_> =
        function.params.iter().map(|param| &*param.declared.as_ref().unwrap().name).collect();
    assert_eq!(types, ["r.R", "R"]);
    assert_eq!(render_expression(&module, function.params[1].default.unwrap()), "Depends(g)");
}

#[test]
fn records_awaited_and_discarded_calls() {
    let text = "async def f():\n a()\n await b()\n x = await c()\n y.z = d()\n e(g())\n x and h()\n \
                t = i()\n await t\ndef k(): pass";
    let module = lower_source("a.py", text);
    let list_calls = |predicate: fn(&Call) -> bool| -> String {
        let calls = module.calls.iter().filter(|call| predicate(call));
        calls.map(|call| module.split_callee(call).0).collect()
    };
    assert_eq!(list_calls(|call| call.is_awaited), "bci");
    assert_eq!(list_calls(|call| call.is_discarded), "abeh");
    assert_eq!([1, 2].map(|index| module.functions[index].is_async), [true, false]);
}

#[test]
fn generates_data_class_constructors_and_enum_members() {
    let text = "@dataclass\nclass A:\n a: int\n b: ClassVar[int] = 1\n@dataclass\nclass B(A):\n c: str = field(default='x')";
    let module = lower_source("a.py", text);
    assert_eq!(render_methods(&module), ["<init>(a, c)"]);
    assert_eq!(render_expression(&module, module.classes[1].fields[0].value.unwrap()), r#""x""#);
    let module = lower_source("a.py", "class A(StrEnum):\n CART = auto()");
    assert_eq!(
        render_expression(&module, module.classes[0].fields[0].value.unwrap()),
        r#"CART="cart" Some("\"cart\"")"#
    );
}

#[test]
fn parses_python_2_7_to_3_15_without_errors() {
    let snippets = [
        "print 'a', `b`\nprint >>f, 1\nexec 'a' in b\nx = 0777L <> ur'a'",
        "try: pass\nexcept A, e: raise B, 'c'",
        "def f((a, b), c=(1, 2)): return lambda (d, e), g: (d, async)",
        "x = 'C:\\users\\N', b'é'\nprint >>f, x,\nprint\nprint [x], 10L, 007",
        "try: pass\nexcept A, B, C: pass",
        "try: pass\nexcept* A as e: pass",
        "type A[T] = list[T]\ndef f[T: int, *U, **P](a: T): pass",
        "class A[T = int]: pass\ndef f[T: str = str](): pass\ntype B[T = int] = T",
        "x = t'{a}' + f'{a[\"b\"]:{c}}'",
        "x = a[*b]\ndef f(*a: *T): return *a, 1",
        "with (a as b, c as d,): pass",
        "try: pass\nexcept *A, B, C: pass",
        "lazy import a\nlazy from b import c\nlazy = 1",
        "x = [*a for a in b], {**a for a in b}, {*a for a in b}",
        "def f(): return *[1], *{2}, *'a'",
        "def f[T: int = int, *U = *tuple[int], **P = [int]](): pass",
        "exec compile(a) in b",
        "def f():\n    x = f'{a[\"(\"]:#x}' + (a +  # c\n  b)",
        "def f():\n    x = (a +\n  b)\n    y = (a.\n  b)",
    ];
    let reported: Vec<_> =
        snippets.iter().filter(|snippet| lower_source("a.py", snippet).problem.is_some()).collect();
    assert_eq!(reported, [&""; 0]);
}

#[test]
fn lowers_python_2_constructs() {
    let text = "def f():\n    if a:\n\tprint see('é', 010, 5L, `b`)\n        see(c <> ur'\\d')\n    see(d)";
    assert_eq!(
        observe_module(text),
        [r#""é", 8, 5, Unsupported if a"#, r#"(c NotEqual "\\d") if a"#, "d"]
    );
}

#[test]
fn respects_operator_precedence() {
    assert_eq!(observe_module(r#"see([*a.b(c)], r'\\\"')"#), [r#"[*a.b(c)], "\\\\\\\"""#]);
    assert_eq!(observe_module("see(a or b if c else d)"), ["(c ? (a Or b) : d)"]);
    assert_eq!(observe_module("see(a or b or not c and d)"), ["((a Or b) Or (!c And d))"]);
    assert_eq!(
        observe_module("a = b = -1\nsee(a, b, (c := 2) < d <= 3)"),
        ["-1, -1, ((2 Less d) And (d LessOrEqual 3))"]
    );
}

#[test]
fn corrects_the_grammars_misreadings() {
    for (text, expected) in [
        ("x = *a.b(), *c()\nsee(x)", "[*a.b(), *c()]"),
        ("x = *[1], 2\nsee(x)", "[*[1], 2]"),
        ("see((x := a if b else c), x)", "(b ? a : c), (b ? a : c)"),
        ("see((x := a) if b else c, x)", "(b ? a : c), a"),
        ("with a if b else c as x: see(x)", "(b ? a : c)"),
        ("with (\n a() as x,\n): see(x)", "a()"),
        ("(x) = (y,) = a\nsee(x, y)", "a, a.__getitem__(0)"),
        (
            r"see(r'\\', r'\'', rb'a\\', b'\N', rf'\{a}')",
            r#""\\\\", "\\'", "a\\\\".encode(), "\\N".encode(), ("\\" ~ a)"#,
        ),
        ("if a:\n    \tb()\n        see(1)", "1 if a"),
        ("if a:\n    see(b +\n1)", "(b + 1) if a"),
    ] {
        assert_eq!(observe_module(text), [expected], "{text}");
    }
    let module = lower_source("a.py", "type(a).b = c");
    assert_eq!(render_expression(&module, module.stores[0].object.unwrap()), "type(a)");
}

#[test]
fn keeps_a_directive_that_rewriting_erases() {
    let text = "if a:\n    f(b +  # redislint: a\n1)";
    assert_eq!(collect_directives("a.py", text), [("redislint: a", "f(b +  # redislint: a\n1)")]);
}

#[test]
fn a_directive_covers_decorators_but_not_the_body() {
    let text = "@a\ndef f():  # redislint: a\n pass";
    assert_eq!(
        collect_directives("a.py", text),
        [("redislint: a", "@a\ndef f():  # redislint: a")]
    );
}

#[test]
fn patterns_bind_parts_of_the_subject() {
    for (pattern, expected) in [
        ("(-1 | A.B)", "a, b if ((x Equal -1) Or (x Equal A.B))"),
        ("str(a) as b", "x, x if ?"),
        ("A(a, c=b)", "?, x.c if ?"),
        ("[_, *a, b]", "each(item(x)), x.__getitem__(-1) if ?"),
        ("{'k': a, **b}", r#"x.__getitem__("k"), x if ?"#),
    ] {
        assert_eq!(observe_module(&format!("match x:\n case {pattern}: see(a, b)")), [expected]);
    }
}

#[test]
fn only_operators_that_may_contain_text_are_calls() {
    assert_eq!(observe_module("see(a | b, a | 1, a & b, ...)"), ["a.__or__(b), ?, ?, ?"]);
}

#[test]
fn lowers_every_form_of_type_alias() {
    for (definition, expected) in [
        ("Alias = a.Client[str]", "<a.Client>"),
        ("Alias = a.Client['str']", "<a.Client>"),
        ("Alias = Optional[a.Client]", "<a.Client?>"),
        ("Alias = Client | a.Cluster[bytes] | None", "<Client|a.Cluster?>"),
        ("Alias = Annotated[a.Client[str], Depends(f)]", "<a.Client>"),
        ("Alias: TypeAlias = 'a.Client | B'", "<a.Client|B>"),
        ("type Alias[T = str] = Union[a.Client[T], B]", "<a.Client|B>"),
        ("Alias = TypeAliasType('Alias', a.Client)", "<a.Client>"),
        ("Alias = TypeVar('Alias', bound='a.Client')", "<Alias:a.Client>"),
        ("if x: Alias = a.Client[str]\nelse: Alias = a.Client", "(x ? <a.Client> : a.Client)"),
    ] {
        let module = lower_source("a.py", definition);
        assert_eq!(render_expression(&module, module.globals["Alias"]), expected);
        assert!(module.calls.iter().all(|call| module.split_callee(call).0 != "__getitem__"));
    }
}

#[test]
fn distinguishes_item_reads_from_type_arguments() {
    assert_eq!(observe_module("see(a.Client[str](1))"), ["a.Client(1)"]);
    assert_eq!(observe_module("KEY = Keys['CART']\nsee(KEY)"), [r#"Keys.__getitem__("CART")"#]);
    assert_eq!(observe_module("see(PREFIXES[User])"), ["PREFIXES.__getitem__(User)"]);
    assert_eq!(
        observe_module("Table = f()\nRow = Table[User]\nsee(Row)"),
        ["f().__getitem__(User)"]
    );
}

#[test]
fn lowers_bases_and_type_parameters() {
    let text = "class A[T: a.B](C[T], with_metaclass(M, D), make(Ex, 'f'), prefix='p'):\n def m(self, x: T | None): pass\n\
                class G(Generic[K, V]):\n x: Union[\n K,  # a | b\n int]";
    let module = lower_source("a.py", text);
    let [first, second] = &module.classes[..] else { panic!("expected two classes") };
    assert_eq!(first.bases.iter().map(render_type).collect::<Vec<_>>(), ["C", "D", "make"]);
    assert_eq!(render_type(&first.bases[0].arguments[0]), "T:a.B");
    assert_eq!(render_type(&first.bases[2].arguments[0]), "Ex");
    assert_eq!(
        render_type(module[first.methods[0]].params[0].declared.as_ref().unwrap()),
        "T:a.B?"
    );
    assert_eq!(
        render_expression(&module, first.annotations[0].get_argument("prefix").unwrap()),
        r#""p""#
    );
    assert_eq!(second.type_parameters.join(" "), "K V");
    assert_eq!(render_type(second.fields[0].declared.as_ref().unwrap()), "K:K|int");
}

#[test]
fn refuses_unbounded_nesting_but_not_a_long_list() {
    let get_problem = |value: String| lower_source("a.py", &format!("x = {value}")).problem;
    for token in ["[", "-"] {
        assert_eq!(get_problem(token.repeat(5000)).unwrap(), "syntax error at line 1");
    }
    assert_eq!(
        get_problem(format!("a{}", ".b()".repeat(10_001))).unwrap(),
        "not read: code is nested more than 20000 levels deep at line 1"
    );
    assert_eq!(get_problem(format!("[{}]", "(a, -1),".repeat(10_000))), None);
}

#[test]
fn directives_cover_a_statement_or_its_header() {
    let text = "if a:  # redislint: a\n # redislint: b\n f()\n g()  # noqa # redislint: c\n";
    let expected = [
        ("redislint: a", "if a:  # redislint: a\n # redislint: b"),
        ("redislint: b", "f()"),
        ("redislint: c", "g()"),
    ];
    assert_eq!(collect_directives("a.py", text), expected);
}
