use super::*;
use crate::source::{SourceFile, Sources};

fn observe_method_body(code: &str) -> Vec<String> {
    render_observed_calls(
        "A.java",
        &format!("class A {{ Object m(String a, String... b) {{ {code} }} }}"),
    )
}

#[test]
fn branches_select_values_and_exits_guard_later_calls() {
    assert_eq!(
        observe_method_body("int k = 1; if (x) k = 2; else if (y) k = 3; see(k);"),
        ["(x ? 2 : (y ? 3 : 1))"]
    );
    assert_eq!(
        observe_method_body("if (x) { see(1); return 0; } see(2);"),
        ["1 if x", "2 given not x"]
    );
    assert_eq!(
        observe_method_body("if (x) { if (y) return 0; } see(1);"),
        ["1 given not (x And y)"]
    );
    assert_eq!(observe_method_body("if (x) f(); else throw e; see(1);"), ["1 given x"]);
    assert_eq!(observe_method_body("f(x && see(1), y ? 0 : see(2));"), ["1 if x", "2 if not y"]);
    assert_eq!(observe_method_body("{ int k = 1; } see(k);"), ["k"]);
}

#[test]
fn loops_record_their_variables() {
    let module = lower_source(
        "A.java",
        "class A { void m() { int n = 5; for (int i = 0; i < n; i++) see(i, n); } }",
    );
    let [Loop { driver: LoopDriver::Condition(_), variables, .. }] = &module.loops[..] else {
        panic!("expected one loop with a condition: {:?}", module.loops)
    };
    let [counter] = variables[..] else { panic!("expected one variable: {variables:?}") };
    assert_eq!(render_expression(&module, counter.after), "(0 + 1)");
    let arguments = &module.calls[0].arguments;
    assert_eq!(arguments[0].value, counter.entry);
    assert!(!module.loop_variables.contains_key(&arguments[1].value));
    assert_eq!(
        observe_method_body("var k = a; for (var s : b) { if (x) { k = s; break; } } see(k);"),
        ["loop($a, (x ? item($b) : $a))"]
    );
}

#[test]
fn builders_and_lists_are_mutated() {
    assert_eq!(
        observe_method_body("var s = new S(); s.append(1).append(2); s.size(); see(s);"),
        ["<S>().append(1).append(2)"]
    );
    assert_eq!(
        observe_method_body("var l = f(); b.forEach(x -> l.add(x)); see(l);"),
        ["loop(f(), f().add($x))"]
    );
    assert_eq!(observe_method_body("var r = f(); r.opsForSet().add(a); see(r);"), ["f()"]);
    assert_eq!(
        observe_method_body(r#"see(b.collect(Collectors.joining(":")));"#),
        [r#"":".join($b)"#]
    );
}

#[test]
fn library_setters_mutate_their_receiver() {
    assert_eq!(
        observe_method_body("var p = f(); p.option(1); p.other(2); see(p);"),
        ["f().option(1)"]
    );
}

#[test]
fn records_the_position_of_each_return() {
    let module =
        lower_source("A.java", "class A { void m() { f(); while (x) { if (g()) return; } h(); } }");
    let [exit] = module.bodies.last().unwrap().exits[..] else { panic!("expected one exit") };
    assert_eq!(module.split_callee(&module[exit.next_call]).0, "h");
    assert_eq!(render_expression(&module, module[exit.guard.unwrap()].condition), "g()");
}

#[test]
fn lowers_switch_statements_and_expressions() {
    let expected = ["((($a Equal 1) Or ($a Equal 2)) ? 7 : 8)"];
    assert_eq!(
        observe_method_body(
            "int k; switch (a) { case 1: case 2: k = 7; break; default: k = 8; } see(k);"
        ),
        expected
    );
    assert_eq!(
        observe_method_body("see(switch (a) { case 1, 2 -> 7; default -> { yield 8; } });"),
        expected
    );
    assert_eq!(
        observe_method_body("switch (a) { case 1: f(); case 2: see(1); }"),
        ["1 if (($a Equal 1) Or ($a Equal 2))"]
    );
}

#[test]
fn finally_sees_what_the_body_assigned() {
    assert_eq!(
        observe_method_body("J j = null; try { j = f(); return j; } finally { see(j); }"),
        ["f()"]
    );
    assert_eq!(
        observe_method_body("int k = 1; try { k = 2; } catch (E e) { see(k); }"),
        ["(1 | 2) if ?"]
    );
    let module = lower_source(
        "A.java",
        "class A { void m() { try (J j = f()) { g(); } finally { h(); } } }",
    );
    let calls: Vec<_> = module.calls.iter().map(|call| (call.managed, call.region)).collect();
    assert_eq!(calls, [(true, Region::Try), (false, Region::Try), (false, Region::Finally)]);
}

#[test]
fn lowers_literals_and_method_references() {
    assert_eq!(
        observe_method_body(r#"see("a\tb\u00e9\101", ':', 0x10, 1_000L, 010, -1);"#),
        [r#""a\tbéA", 58, 16, 1000, 8, -1"#]
    );
    assert_eq!(
        observe_method_body("see(\"\"\"\r\n    a\r\n      b\\\r\n    c\"\"\");"),
        [r#""a\n  bc""#]
    );
    assert_eq!(
        observe_method_body("see(\"\u{fffd}\", a::get, A.class, b[0]);"),
        ["Unsupported, fn[$a.get(*$args)], <A>, $b.__getitem__(0)"]
    );
    assert_eq!(observe_method_body("see(new F() { int run() { return a; } });"), ["fn[$a]"]);
}

#[test]
fn generates_lombok_and_record_members() {
    let data =
        lower_source("A.java", "@Data class A { final String id; boolean isOn; static int n; }");
    assert_eq!(
        render_methods(&data),
        ["<init>(id)", "getId()This.id", "isOn()This.isOn", "setOn(isOn)"]
    );
    let record = lower_source("A.java", "record A(String id) { A { id = id.trim(); } }");
    assert_eq!(render_methods(&record), ["<init>(id)", "id()This.id"]);
    assert_eq!(render_expression(&record, record.stores[0].value), "$id.trim()");
    let constant = lower_source("A.java", "enum A { B(1); A(int n) {} }");
    assert_eq!(
        render_expression(&constant, constant.classes[0].fields[0].value.unwrap()),
        "B=class A(1) None"
    );
}

#[test]
fn lowers_imports_and_the_package_name() {
    let text = "/* package x; */ package a.b; import c.D; import static e.F.g; import h.*; import static i.J.*; class A {}";
    let module = lower_source("A.java", text);
    assert_eq!(module.wildcards.join(" "), "a.b h i.J");
    assert_eq!(
        ["D", "g", "A"].map(|name| render_expression(&module, module.globals[name])),
        ["@c.D", "@e.F.g", "class A"]
    );
    assert_eq!(module.globals.len(), 3);
    let sources = Sources::new(vec![SourceFile::new("src/A.java".into(), text.into())], Vec::new());
    assert_eq!(
        crate::frontend::detect_language("A.java").unwrap().list_module_names(FileId(0), &sources),
        ["a.b.A"]
    );
}

#[test]
fn directives_cover_a_statement_or_its_header() {
    let text = "class A {\n /* redislint: a */\n @B void m() {\n  f(\n1); // redislint: b\n  g(\"redislint: c\");\n  // redislint: d\n } }";
    let expected =
        [("redislint: a", "@B void m()"), ("redislint: b", "f(\n1);"), ("redislint: d", "")];
    assert_eq!(collect_directives("A.java", text), expected);
}

#[test]
fn a_type_parameter_keeps_its_name_and_its_bound() {
    let module =
        lower_source("A.java", "class A<T extends B, U> extends C<U> { T t; <T> void m(T x) {} }");
    let class = &module.classes[0];
    assert_eq!(class.type_parameters.join(" "), "T U");
    assert_eq!(render_type(&class.bases[0].arguments[0]), "U:U");
    assert_eq!(render_type(class.fields[0].declared.as_ref().unwrap()), "T:B");
    assert_eq!(render_type(module[class.methods[0]].params[0].declared.as_ref().unwrap()), "T:T");
}

#[test]
fn a_module_import_expands_to_the_exported_packages() {
    let module = lower_source("A.java", "import module a.b; class A {}");
    assert_eq!(module.wildcards.join(" "), "a.b.api");
    assert_eq!(module.globals.len(), 1);
}

#[test]
fn reports_only_unicode_escapes_that_stand_for_code() {
    let get_problem = |code: &str| {
        lower_source("A.java", &format!("class A {{\n void m() {{ {code} }} }}")).problem
    };
    for code in [
        r"a.\u0073et();",
        r"caf\uu00e9();",
        "// \\u000a f();\n",
        r"/* \u002a/ f(); /* */",
        r#"f("\u0022 + a + \u0022");"#,
    ] {
        let expected = "unsupported Unicode escape at line 2: it stands for code, not for text";
        assert_eq!(get_problem(code).as_deref(), Some(expected), "{code}");
    }
    for code in [
        r#"f("\u00e9\\u0022", '\u0022', '"', "\u000a");"#,
        "// \\u0073 \\\\u000a é\\\n",
        "f(\"\"\"\n \" \\u0041\"\"\");",
    ] {
        assert_eq!(get_problem(code), None, "{code}");
    }
}

#[test]
fn a_literal_may_contain_nul() {
    assert_eq!(observe_method_body("see('\0', \"a\0\");"), [r#"0, "a\0""#]);
}

#[test]
fn the_query_finds_each_reference_of_a_long_chain() {
    let text = format!("class A {{ int x = a{}; }}", "::b".repeat(300));
    let parsed = crate::frontend::detect_language("A.java")
        .unwrap()
        .parse_file(crate::source::FileId(0), &text);
    assert_eq!(parsed.outline.find_references("b").len(), 300);
}
