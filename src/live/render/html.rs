//! Embeds an audit or an inventory as JSON in one self-contained page, which its script renders.

use serde_json::{Value, json};

use crate::inventory::Inventory;
use crate::live::audit;

pub fn render_audit_page(report: &audit::Report) -> String {
    render_page(include_str!("audit.html"), include_str!("audit.js"), &json!(report))
}

pub fn render_inventory_page(project_name: &str, inventory: &Inventory) -> String {
    let data = json!({ "project": project_name, "inventory": inventory });
    render_page(include_str!("inventory.html"), include_str!("inventory.js"), &data)
}

fn render_page(content: &str, script: &str, data: &Value) -> String {
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        content = content,
        shared_script = include_str!("page.js"),
        script = script,
        // With no `<`, the data cannot close its script element.
        data = data.to_string().replace('<', r"\u003c"),
    )
}
