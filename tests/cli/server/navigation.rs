//! Hover, references and workspace symbols.

use serde_json::json;

use super::editor::Editor;
use crate::support::{TestProject, format_python_module, get_string, iter_array};

const CACHE: &str = "storefront/src/main/java/shop/Cache.java";
const CARTS: &str = "storefront/src/main/java/shop/Carts.java";
const KEYS: &str = "storefront/src/main/java/shop/Keys.java";
const SETTINGS: &str = "storefront/src/main/resources/application.yml";
const RECEIPTS: &str = "worker/receipts.py";

fn create_demo() -> TestProject {
    let project = TestProject::new();
    project.copy_fixture("demo");
    project
}

fn request_hover(editor: &mut Editor, path: &str, marked_text: &str) -> Option<String> {
    let params = editor.create_position_params(path, marked_text);
    let hover = editor.send_request("textDocument/hover", params).unwrap();
    hover["contents"]["value"].as_str().map(String::from)
}

/// The keys that a hover describes in full.
fn list_hovered_keys(editor: &mut Editor, path: &str, marked_text: &str) -> Vec<String> {
    let hover = request_hover(editor, path, marked_text).unwrap_or_default();
    hover.lines().filter_map(|line| Some(line.strip_prefix("key ")?.trim().to_owned())).collect()
}

fn list_symbols(editor: &mut Editor, query: &str) -> Vec<String> {
    let symbols = editor.send_request("workspace/symbol", json!({ "query": query })).unwrap();
    let format_symbol = |symbol: &serde_json::Value| {
        let [name, summary] = ["name", "containerName"].map(|field| get_string(&symbol[field]));
        format!("{name} ({summary}) {}", editor.format_location(&symbol["location"]))
    };
    iter_array(&symbols).map(format_symbol).collect()
}

#[test]
fn hover_shows_the_key_its_type_its_ttl_and_its_origins() {
    let project = create_demo();
    let mut editor = Editor::start_server(&project);
    let hovers = [
        (CARTS, "cache.p$0ut"),
        (RECEIPTS, "client.$0set"),
        (RECEIPTS, "client.hgetall$0("),
        (SETTINGS, "shop:ses$0sion"),
        (KEYS, "String SH$0OP"),
        (CACHE, "redis.ke$0ys"),
    ]
    .map(|(path, text)| format!("# {text}\n{}", request_hover(&mut editor, path, text).unwrap()));
    insta::assert_snapshot!(hovers.join("\n\n"));
}

#[test]
fn a_constant_selects_its_keys_where_it_is_declared_and_where_it_is_used() {
    let project = create_demo();
    let mut editor = Editor::start_server(&project);
    let (cart, stock) = ("shop:cart:<userId>", "shop:stock:<sku>");
    for (path, marked_text, expected) in [
        (KEYS, "String C$0ART", &[cart][..]),
        (KEYS, "\"ca$0rt:\"", &[cart]),
        (KEYS, "= SH$0OP +", &[cart, stock]),
        (KEYS, "SH$0OP, sku", &[cart, stock]),
        (CARTS, "get(Keys.C$0ART", &[cart]),
        (CARTS, "userId, ca$0rt)", &[cart]),
        (CARTS, "class Ca$0rts", &[]),
        ("worker/keys.py", "$0OUTBOX", &["shop:outbox"]),
        (RECEIPTS, "rpush(keys.OUT$0BOX", &["shop:outbox"]),
        (RECEIPTS, "mailer.se$0nd", &[]),
    ] {
        assert_eq!(list_hovered_keys(&mut editor, path, marked_text), expected, "{marked_text}");
    }
    editor.replace_text(KEYS, "\"cart:\"", "\"basket:\"");
    assert_eq!(list_hovered_keys(&mut editor, CARTS, "cache.p$0ut"), ["shop:basket:<userId>"]);
}

#[test]
fn globals_locals_and_enum_constants_are_key_constants() {
    let python = r#"
import redis
SHOP = "shop:"
CART = SHOP + "cart:"
def load(id):
    key = f"{CART}{id}"
    redis.Redis().get(key)
def greet(SHOP):
    return SHOP
"#;
    let java = r#"
class Stock {
    enum Key {
        ITEM("item:"), UNUSED("unused:");
        final String prefix;
        Key(String prefix) { this.prefix = prefix; }
    }
    void load(redis.clients.jedis.Jedis jedis, long id) { jedis.get(Key.ITEM.prefix + id); }
}"#;
    let project = TestProject::new();
    project.write_file("a.py", python).write_file("Stock.java", java);
    let mut editor = Editor::start_server(&project);
    for marked_text in ["= SH$0OP", "CA$0RT =", "{CA$0RT}", "k$0ey =", "get(k$0ey)"] {
        let keys = list_hovered_keys(&mut editor, "a.py", marked_text);
        assert_eq!(keys, ["shop:cart:<id>"], "{marked_text}");
    }
    for marked_text in ["greet(SH$0OP", "return SH$0OP"] {
        assert_eq!(request_hover(&mut editor, "a.py", marked_text), None, "{marked_text}");
    }
    assert_eq!(list_hovered_keys(&mut editor, "Stock.java", "IT$0EM("), ["item:<id>"]);
    assert_eq!(request_hover(&mut editor, "Stock.java", "UNU$0SED"), None);
}

#[test]
fn hover_on_a_wrapper_with_many_callers_is_a_bounded_list() {
    let project = TestProject::new();
    let calls: String = (10..40).map(|index| format!("work('shop:k{index}')\n")).collect();
    project.write_file("a.py", format_python_module("r.get(id)") + &calls);
    let hover = request_hover(&mut Editor::start_server(&project), "a.py", "r.g$0et").unwrap();
    assert!(hover.starts_with("```text\n30 keys\nshop:k10 (string, TTL not-written)\n"), "{hover}");
    assert!(hover.contains("(18 more omitted)"), "{hover}");
}

#[test]
fn hover_gives_the_reason_for_an_unresolved_call() {
    let project = TestProject::new();
    project.write_file("a.py", format_python_module("import other\nr.get(other.make_key())"));
    let hover = request_hover(&mut Editor::start_server(&project), "a.py", "r.g$0et").unwrap();
    assert!(hover.contains("unresolved (key)"), "{hover}");
}

#[test]
fn user_text_stays_text_and_secrets_stay_masked() {
    let project = TestProject::new();
    let body = "r.get('a:\\n```\\n![x](y)<b>\\x1b')\nr.set('b:' + API_TOKEN, 1, ex=ttl(password='hunter2'))";
    project.write_file("a.py", format_python_module(body) + "API_TOKEN = 'hunter2'\n");
    let mut editor = Editor::start_server(&project);
    let hover = request_hover(&mut editor, "a.py", "r.g$0et").unwrap();
    let content = hover.strip_prefix("````text\n").unwrap().strip_suffix("\n````").unwrap();
    assert!(content.starts_with("key           a:\\n```\\n![x](y)<b>\\u{1b}\n"), "{hover}");
    assert!(!content.contains("````"), "{hover}");

    for marked_text in ["r.s$0et", "API_TO$0KEN =", "= 'hun$0ter2"] {
        let hover = request_hover(&mut editor, "a.py", marked_text).unwrap();
        assert!(hover.contains("b:***") && !hover.contains("hunter2"), "{hover}");
    }
    assert_eq!(list_symbols(&mut editor, "hunter"), [""; 0]);
    assert_eq!(list_symbols(&mut editor, "b:"), ["b:*** (string, TTL always) a.py:6 set"]);
}

#[test]
fn references_list_a_family_across_languages() {
    let project = create_demo();
    let body = "r.expire(f'shop:cart:{id}', 60)\nr.get('shop:other')";
    project.write_file("cleanup.py", format_python_module(body));
    let mut editor = Editor::start_server(&project);
    let mut list_references = |path: &str, marked_text: &str, includes_declaration: bool| {
        let mut params = editor.create_position_params(path, marked_text);
        params["context"] = json!({ "includeDeclaration": includes_declaration });
        let locations = editor.send_request("textDocument/references", params).unwrap();
        iter_array(&locations).map(|location| editor.format_location(location)).collect::<Vec<_>>()
    };
    let uses = ["cleanup.py:5 expire".into(), format!("{CARTS}:14 get"), format!("{CARTS}:18 put")];
    assert_eq!(list_references("cleanup.py", "r.exp$0ire", false), uses);
    assert_eq!(list_references(KEYS, "String C$0ART", false), uses);
    let literals = [format!("{KEYS}:4 \"shop:\""), format!("{KEYS}:5 \"cart:\"")];
    assert_eq!(list_references(CARTS, "cache.p$0ut", true), [&uses[..], &literals].concat());
}

#[test]
fn workspace_symbols_search_the_families() {
    let project = create_demo();
    let mut editor = Editor::start_server(&project);
    assert_eq!(list_symbols(&mut editor, "").len(), 6);
    let cart = format!("shop:cart:<userId> (string, TTL never) {CARTS}:18 put");
    for query in ["cart", "SHCART", "shop:cart:*"] {
        assert_eq!(list_symbols(&mut editor, query), [cart.as_str()], "{query}");
    }
}
