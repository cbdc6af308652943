//! The HTML page in Chromium. `CHROMIUM` names the program, and `SCREENSHOTS` a directory for screenshots.

use redislint::live::render::html::render_inventory_page;
use redislint::live::service::Service;
use redislint::source::Skipped;
use serde_json::json;

use crate::support::*;

const MARKUP: &str = "</script><img src=x onerror=alert(1)>";

fn create_workspace(url: String) -> Workspace {
    let mut cart = create_written_family("shop:cart:*", "hash");
    cart["uses"][0]["source"] = format!("r.hset(f'shop:cart:{{user}}', '{MARKUP}', 1)").into();
    cart["settings"] = json!([{"name": "app.namespace", "value": "shop"}]);
    let workspace = Workspace::new(url);
    let strings = ["shop:page:*", "shop:stock:*", "shop:gone:*", "role:*"]
        .map(|glob| create_written_family(glob, "string"));
    workspace.write_inventory("shop", &[&[cart], &strings[..]].concat());
    workspace.write_inventory(
        "billing",
        &[
            create_written_family("bill:invoice:*", "string"),
            create_read_family("role:*", "string"),
        ],
    );
    workspace
}

/// Opens a page with `browser.js` appended, and runs the function of that file named `checks`.
fn check_page(workspace: &Workspace, page: &str, checks: &str) {
    let program = std::env::var("CHROMIUM").unwrap_or("chromium".into());
    let open_page = |file: &str, action: &str| {
        let flags = "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync";
        let sandbox = r#"$([ "$(id -u)" = 0 ] && echo --no-sandbox)"#;
        let line = format!(
            r#"HOME=$PWD '{program}' {flags} {sandbox} --user-data-dir=profile --window-size=1280,1400 {action} "file://$PWD/{file}""#
        );
        workspace.run_shell(&line).assert_success().stdout
    };
    if let Ok(directory) = std::env::var("SCREENSHOTS") {
        workspace.write_file("page.html", page);
        open_page("page.html", &format!("--screenshot='{directory}/{checks}.png'"));
    }
    workspace.write_file(
        "checked.html",
        format!("{page}<script>{}\nrunChecks({checks});</script>", include_str!("browser.js")),
    );
    assert_eq!(
        open_page("checked.html", "--dump-dom").lines().last(),
        Some("<html lang=\"en\">passed</html>")
    );
}

#[test]
fn audit_page_renders_and_responds() {
    let server = Server::start_default();
    server
        .run_lua_loop(3000, "redis.call('HSET', 'shop:cart:' .. i, 'apples', string.rep('x', 60))");
    for (prefix, count) in [
        ("shop:page", 900),
        ("shop:stock", 80),
        ("role", 400),
        ("bill:invoice", 1200),
        ("legacy:user", 1500),
        ("legacy:feed", 500),
    ] {
        server.run_lua_loop(
            count,
            &format!("redis.call('SET', '{prefix}:' .. i, string.rep('x', 60), 'EX', i * 100)"),
        );
    }
    server.send_command::<()>(&[b"SET", format!("{MARKUP}:1").as_bytes(), b"v"]);
    let workspace = create_workspace(server.get_url());
    let page = workspace
        .run_redislint("audit shop.json billing.json --format html")
        .assert_success()
        .stdout;
    check_page(&workspace, &page, "checkAuditPage");
}

#[test]
fn inventory_page_renders_and_responds() {
    let workspace = create_workspace(String::new());
    let mut shop = Service::load_file(&workspace.get_path("shop.json")).unwrap().inventory;
    shop.revision = Some("1a2b3c4".into());
    shop.keys[0].databases = vec![2];
    shop.outside.push(shop.keys[2].layout.clone());
    shop.skipped.push(Skipped { path: "jobs.go".into(), reason: MARKUP.into() });
    check_page(&workspace, &render_inventory_page(MARKUP, &shop), "checkInventoryPage");
    check_page(&workspace, &render_inventory_page("new", &Default::default()), "checkEmptyPage");
}

#[test]
fn an_inventory_page_with_500_families_starts_collapsed() {
    let workspace = Workspace::new(String::new());
    let create_family = |index| {
        let glob = format!("team{}:area{}:entity{index}:*", index % 10, index % 50);
        create_written_family(&glob, "string")
    };
    workspace.write_inventory("large", &Vec::from_iter((0..500).map(create_family)));
    let large = Service::load_file(&workspace.get_path("large.json")).unwrap().inventory;
    check_page(&workspace, &render_inventory_page("large", &large), "checkLargePage");
}
