//! Code that is hard to analyze gives the right keys, or says that a limit was reached.

use serde_json::Value;

use crate::support::{TestProject, format_python_module};

fn run_inventory(files: &[(&str, &str)]) -> Value {
    let project = TestProject::new();
    for (path, text) in files {
        project.write_file(path, text);
    }
    project.run_redislint(&["inventory", "--format", "json"]).parse_json()
}

fn collect_column(inventory: &Value, list: &str, field: &str) -> Vec<String> {
    let rows = inventory[list].as_array().unwrap().iter();
    rows.map(|row| row[field].as_str().unwrap().to_owned()).collect()
}

fn collect_globs(inventory: &Value) -> Vec<String> {
    collect_column(inventory, "keys", "glob")
}

fn has_unresolved_kind(inventory: &Value, kind: &str) -> bool {
    collect_column(inventory, "unresolved", "kind").iter().any(|listed| listed == kind)
}

fn format_java_class(body: &str) -> String {
    format!(
        "import redis.clients.jedis.Jedis;\nclass A {{\n  Jedis jedis;\n  void work(String id) {{\n{body}\n  }}\n}}\n"
    )
}

#[test]
fn handles_cyclic_imports_constants_and_inheritance() {
    let inventory = run_inventory(&[
        ("a.py", "from b import B, Second\nA = 'shop:' + B\nclass First(Second): pass\n"),
        ("b.py", "from a import A, First\nB = A + 'x'\nclass Second(First): pass\n"),
        (
            "c.py",
            "import redis\nfrom a import A, First\nr = redis.Redis()\nr.get(A)\nr.get(First().key)\nr.get('shop:sound')\n",
        ),
        ("P.java", "class P extends Q { static final String K = Q.L + \"p\"; }"),
        ("Q.java", "class Q extends P { static final String L = P.K + \"q\"; }"),
        ("A.java", &format_java_class("jedis.get(\"mill:\" + P.K); jedis.get(new P().name());")),
    ]);
    assert_eq!(collect_globs(&inventory), ["mill:*qp", "shop:*x", "shop:sound"]);
    assert_eq!(collect_column(&inventory, "unresolved", "command").len(), 2);
}

#[test]
fn handles_recursive_wrappers() {
    let code = "import redis\nr = redis.Redis()\n\
        def ping(key, n):\n    return pong(key, n - 1) if n else r.get(key)\n\
        def pong(key, n):\n    return ping(key, n)\n\
        def work(id):\n    pong(f'shop:cart:{id}', id)\n";
    assert_eq!(collect_globs(&run_inventory(&[("a.py", code)])), ["shop:cart:*"]);
}

#[test]
fn recursion_that_adds_to_a_key_is_unresolved_and_a_retry_is_not() {
    let with = |again: &str| {
        let code = format!(
            "import redis\nr = redis.Redis()\ndef load(key, n):\n    r.get(key)\n    \
             if n: load({again}, n - 1)\nload('shop:a', 2)\n"
        );
        run_inventory(&[("a.py", &code)])
    };
    let (growing, retrying) = (with("key + ':n'"), with("key"));
    assert_eq!(collect_globs(&growing), ["*:n", "shop:a"]);
    assert!(has_unresolved_kind(&growing, "limit"));
    assert_eq!(collect_globs(&retrying), ["shop:a"]);
    assert!(!has_unresolved_kind(&retrying, "limit"));
}

#[test]
fn follows_a_client_and_a_constant_through_forty_reexports() {
    for names in ["r, KEY", "*"] {
        let project = TestProject::new();
        project.write_file("m0.py", "import redis\nr = redis.Redis()\nKEY = 'shop:a'\n");
        for n in 1..40 {
            // The first import forms a cycle.
            let code = format!("from m39 import *\nfrom m{} import {names}\n", n - 1);
            project.write_file(&format!("m{n}.py"), code);
        }
        project.write_file("a.py", "import redis\nfrom m39 import KEY\nredis.Redis().get(KEY)\n");
        let inventory = project.run_redislint(&["inventory", "--format", "json"]).parse_json();
        assert_eq!(collect_globs(&inventory), ["shop:a"], "{names}");
    }
}

#[test]
fn bounds_a_list_and_a_map_doubled_sixty_times() {
    for (start, twice) in [("['shop:a']", "keys + keys"), ("{'shop:a': 1}", "{**keys, **keys}")] {
        let doubled = format!("keys = {twice}\n").repeat(60);
        let inventory = run_inventory(&[(
            "a.py",
            &format_python_module(&format!("keys = {start}\n{doubled}r.delete(*keys)")),
        )]);
        assert!(collect_globs(&inventory).iter().all(|glob| glob == "shop:a"));
        assert!(has_unresolved_kind(&inventory, "limit"), "{twice}");
    }
}

#[test]
fn a_transaction_of_twelve_thousand_commands_is_one_cross_slot_fault() {
    let commands: String = (0..12_000).map(|n| format!("p.get('shop:{n}')\n")).collect();
    let project = TestProject::new();
    project.write_file(
        "a.py",
        format_python_module(&format!("p = r.pipeline()\n{commands}p.execute()")),
    );
    project.write_file("redislint.toml", "cluster = true");
    let report = project.run_redislint(&["check", "--format", "json"]).parse_json();
    assert_eq!(collect_column(&report, "findings", "rule"), ["cross-slot"]);
}

#[test]
fn a_class_with_many_fields_gives_its_own() {
    let class = |name: &str| {
        let fields: String = (0..40).map(|n| format!("    K{n} = 'shop:{name}:{n}'\n")).collect();
        format!("class {name}:\n{fields}")
    };
    let code = [format_python_module("r.get(A.K39)\nr.get(B.K7)"), class("A"), class("B")].concat();
    assert_eq!(collect_globs(&run_inventory(&[("a.py", &code)])), ["shop:A:39", "shop:B:7"]);
}

#[test]
fn handles_a_concatenation_of_ten_thousand_terms() {
    let inventory = run_inventory(&[(
        "A.java",
        &format_java_class(&format!("jedis.get(\"shop:\"{});", " + \"x\"".repeat(10_000))),
    )]);
    assert_eq!(collect_globs(&inventory), [format!("shop:{}*", "x".repeat(1_023))]);
    assert!(has_unresolved_kind(&inventory, "limit"));
}

#[test]
fn handles_a_thousand_levels_of_nesting() {
    let key = format!("{}'shop:deep'{}", "str(".repeat(1_000), ")".repeat(1_000));
    let inventory = run_inventory(&[(
        "a.py",
        &format_python_module(&format!("r.get({key})\nr.get('shop:flat')")),
    )]);
    assert_eq!(collect_globs(&inventory), ["shop:flat"]);
    assert!(has_unresolved_kind(&inventory, "limit"));
    assert!(collect_column(&inventory, "skipped", "reason")[0].contains("nested"), "{inventory}");
}

#[test]
fn bounds_a_key_from_thirty_branches() {
    let branches: String = (0..30).map(|n| format!("key += 'a' if id[{n}] else 'b'\n")).collect();
    let inventory = run_inventory(&[(
        "a.py",
        &format_python_module(&format!("key = 'shop:'\n{branches}r.get(key)")),
    )]);
    let globs = collect_globs(&inventory);
    assert!(!globs.is_empty() && globs.len() <= 32);
    assert!(globs.iter().all(|glob| glob.starts_with("shop:") && glob.ends_with('*')));
    assert!(has_unresolved_kind(&inventory, "limit"));
}

#[test]
fn bounds_a_string_doubled_sixty_times() {
    let body = format!("key = 'shop:'\n{}r.get(key)", "key = key + key\n".repeat(60));
    let inventory = run_inventory(&[("a.py", &format_python_module(&body))]);
    assert!(
        collect_globs(&inventory)
            .iter()
            .all(|glob| glob.starts_with("shop:shop:") && glob.ends_with('*'))
    );
    assert!(has_unresolved_kind(&inventory, "limit"));
}

#[test]
fn handles_a_wrapper_with_twenty_thousand_callers() {
    let callers: String =
        (0..20_000).map(|n| format!("def f{n}(id):\n    put(f'shop:k{n}:{{id}}', 60)\n")).collect();
    let code = format!(
        "import redis\nr = redis.Redis()\ndef put(key, ttl=None):\n    r.set(key, 1, ex=ttl)\n{callers}"
    );
    let verdicts = collect_column(&run_inventory(&[("a.py", &code)]), "keys", "ttl");
    assert_eq!(verdicts, vec!["always"; 20_000]);
}

#[test]
fn a_key_that_is_not_utf8_is_unresolved_and_a_comment_has_no_effect() {
    let project = TestProject::new();
    let code = format_python_module("r.get('shop:plain')  # GBK\nr.get('shop:GBK')");
    let bytes =
        code.split("GBK").map(str::as_bytes).collect::<Vec<_>>().join(&b"\xd6\xd0\xce\xc4"[..]);
    project.write_file("a.py", bytes);
    let inventory = project.run_redislint(&["inventory", "--format", "json"]).parse_json();
    assert_eq!(collect_globs(&inventory), ["shop:plain"]);
    assert!(has_unresolved_kind(&inventory, "unsupported"));
}

#[test]
fn text_in_another_character_set_is_unresolved() {
    // These two characters in GBK happen to be valid UTF-8.
    let declared = format!(
        "# coding: gbk\n{}",
        format_python_module("r.get('shop:状态')\nr.get('shop:plain')")
    );
    let encoded = format_python_module(
        "r.get('shop:a'.encode('utf-16'))\nr.get('shop:é'.encode('latin-1'))\n\
         r.get('shop:plain'.encode('ascii'))",
    );
    for bytes in [&*encoding_rs::GBK.encode(&declared).0, encoded.as_bytes()] {
        let inventory = TestProject::new()
            .write_file("a.py", bytes)
            .run_redislint(&["inventory", "--format", "json"])
            .parse_json();
        assert_eq!(collect_globs(&inventory), ["shop:plain"]);
        assert!(has_unresolved_kind(&inventory, "unsupported"));
    }
    let utf8 = format!(
        "# -*- coding: UTF-8 -*-\n{}",
        format_python_module("r.get('shop:é'.encode('utf-8'))")
    );
    assert_eq!(collect_globs(&run_inventory(&[("a.py", &utf8)])), ["shop:é"]);
}

#[test]
fn a_file_of_wide_characters_with_no_usable_bom_is_named() {
    let wide: Vec<u8> =
        format_python_module("r.get('shop:a')").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let inventory = TestProject::new()
        .write_file("a.py", wide)
        .write_file("b.py", "")
        .run_redislint(&["inventory", "--format", "json"])
        .parse_json();
    assert!(collect_column(&inventory, "skipped", "reason")[0].contains("UTF-16"), "{inventory}");
}

#[test]
fn conflict_markers_are_named() {
    let body = "r.get('shop:before')\n<<<<<<< ours\nr.get('shop:ours')\n=======\nr.get('shop:theirs')\n>>>>>>> theirs";
    let inventory = run_inventory(&[("a.py", &format_python_module(body))]);
    assert!(collect_globs(&inventory).contains(&"shop:before".to_owned()));
    assert_eq!(collect_column(&inventory, "skipped", "path"), ["a.py"]);
}

#[test]
fn an_unread_file_is_named_wherever_it_may_hold_part_of_a_key() {
    let wrapper = "import redis\nfrom keys import CART\nr = redis.Redis()\n\
        def put(key):\n    r.set(key, 1)\ndef work(id):\n    r.get(f'shop:{CART}:{id}')\n";
    let refused = |code: &str| format!("{code}\nTABLE = {}1\n", "1 + ".repeat(60_000));
    let project = TestProject::new();
    project.write_file("store.py", wrapper);
    project.write_file("keys.py", refused("CART = 'cart'"));
    project.write_file("caller.py", refused("from store import put\nput('shop:a')"));
    project.write_file("borrower.py", refused("from store import r\nr.get('shop:b')"));
    project.write_file("unrelated.py", refused("print('shop:c')"));
    let inventory = project.run_redislint(&["inventory", "--format", "json"]).parse_json();
    assert_eq!(
        collect_column(&inventory, "skipped", "path"),
        ["borrower.py", "caller.py", "keys.py"]
    );
    assert_eq!(
        project
            .run_redislint(&["inventory", "--format", "json", "--parse-everything"])
            .parse_json(),
        inventory
    );
}

#[test]
fn a_broken_java_import_loses_no_other() {
    let imports = "import ;\nimport shop.Other\nimport shop.Keys;\n";
    let inventory = run_inventory(&[
        (
            "A.java",
            &format!("package app;\n{imports}{}", format_java_class("jedis.get(Keys.CART + id);")),
        ),
        ("Keys.java", "package shop; class Keys { static final String CART = \"shop:cart:\"; }"),
    ]);
    assert_eq!(collect_globs(&inventory), ["shop:cart:*"]);
    assert_eq!(collect_column(&inventory, "skipped", "path"), ["A.java"]);
}

#[test]
fn parses_the_latest_syntax() {
    let python = "import redis\nr = redis.Redis()\ntype Id = int\n\
        def work[T](id: T):\n    try:\n        r.get(f\"shop:{'a'}:{id}\")\n        print(t'{id}')\n\
        \x20   except KeyError, ValueError:\n        pass\n\
        \x20   match id:\n        case 1:\n            r.get('shop:one')\n";
    let java = format_java_class(
        "record Id(long n) {}\nObject o = id;\nvar key = switch (o) { case Id(long n) when n > 0 -> \"mill:a:\" + n; default -> \"\"\"\n mill:b\"\"\"; };\njedis.get(key);",
    );
    let inventory = run_inventory(&[("a.py", python), ("A.java", &java)]);
    assert_eq!(collect_globs(&inventory), ["mill:a:*", "mill:b", "shop:a:*", "shop:one"]);
    assert!(collect_column(&inventory, "skipped", "path").is_empty(), "{inventory}");
}

#[test]
fn a_setting_that_cannot_be_read_is_a_placeholder_and_its_file_is_named() {
    let code = "import redis.clients.jedis.Jedis;\nclass A {\n  @Value(\"${shop.prefix}\") String prefix;\n  void work(Jedis jedis) { jedis.get(prefix + \":a\"); }\n}\n";
    let chain: String = (0..40).map(|n| format!("p{n}=${{p{}}}\n", n + 1)).collect();
    let chain = format!("shop.prefix=${{p0}}\n{chain}p40=shop\n");
    let conflict = b"<<<<<<< ours\nshop.prefix=a\n=======\nshop.prefix=b\n>>>>>>> theirs\n";
    for (name, content, cause) in [
        ("application.yml", &b"shop:\n  prefix: [x\n other: {\n"[..], "not valid YAML at line 3"),
        ("application.yml", b"shop.prefix: \xd6\xd0\n", "not UTF-8"),
        ("application.properties", b"shop.prefix=caf\xe9\n", "not UTF-8"),
        ("application.properties", conflict, "a merge conflict at line 1"),
        ("application.properties", chain.as_bytes(), "too many others"),
    ] {
        let project = TestProject::new();
        project.write_file("A.java", code).write_file(name, content);
        let inventory = project.run_redislint(&["inventory", "--format", "json"]).parse_json();
        assert_eq!(collect_globs(&inventory), ["*:a"], "{cause}");
        assert_eq!(collect_column(&inventory, "skipped", "path"), [name]);
        assert!(collect_column(&inventory, "skipped", "reason")[0].contains(cause), "{inventory}");
    }
}

#[test]
fn a_chain_of_reexports_past_the_limit_is_listed() {
    let project = TestProject::new();
    project.write_file("m0.py", "KEY = 'cart'\n");
    for index in 1..300 {
        project.write_file(&format!("m{index}.py"), format!("from m{} import KEY\n", index - 1));
    }
    project.write_file("a.py", format_python_module("from m299 import KEY\nr.get('shop:' + KEY)"));
    let inventory = project.run_redislint(&["inventory", "--format", "json"]).parse_json();
    assert!(has_unresolved_kind(&inventory, "limit"), "{inventory}");
}

#[test]
fn each_caller_of_an_interface_with_many_implementations_is_listed() {
    let project = TestProject::new();
    project.write_file("Store.java", "interface Store { void put(String key); }");
    for index in 0..100 {
        project.write_file(
            &format!("Store{index}.java"),
            format!(
                "class Store{index} implements Store {{ redis.clients.jedis.Jedis jedis; \
                 public void put(String key) {{ jedis.set(key, \"1\"); }} }}"
            ),
        );
        project.write_file(
            &format!("Caller{index}.java"),
            format!(
                "class Caller{index} {{ void save(Store store, long id) {{ \
                 store.put(\"c{index}:\" + id); }} }}"
            ),
        );
    }
    assert_eq!(project.list_globs(&[]).len(), 100);
}

#[test]
fn a_chain_of_subclasses_past_the_limit_is_listed() {
    let base = "class Store0:\n    PREFIX = 's0:'\n    def save(self, name):\n        \
        r.set(self.PREFIX + name, 1)\n";
    let subclasses: String = (1..2_000)
        .map(|index| format!("class Store{index}(Store{}):\n    PREFIX = 's{index}:'\n", index - 1))
        .collect();
    let code = format!("import redis\nr = redis.Redis()\n{base}{subclasses}");
    let inventory = run_inventory(&[("a.py", &code)]);
    assert!(collect_globs(&inventory).contains(&"s100:*".to_owned()));
    assert!(has_unresolved_kind(&inventory, "limit"));
}

#[test]
fn the_text_of_many_findings_on_one_line_grows_linearly() {
    let methods: String = (0..2_000)
        .map(|index| format!("void save{index}(Jedis j){{j.set(\"a:k{index}\",\"v\");}}"))
        .collect();
    let project = TestProject::new();
    project.write_file(
        "A.java",
        format!("import redis.clients.jedis.Jedis;\nclass A {{ {methods} }}"),
    );
    let output = project.run_redislint(&["check"]).stdout;
    assert!(output.contains("a:k1999"));
    assert!(output.len() < 2_000 * 2_000, "{} bytes", output.len());
}
