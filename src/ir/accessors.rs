//! The JavaBeans convention that relates a property to its getter and its setter.
//!
//! A front end whose language has property syntax lowers it to calls by these names, and later
//! stages map the names back to find a field or the identifier in the source.

pub fn capitalize_name(name: &str) -> String {
    let mut characters = name.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Returns `Open` for the property `isOpen`, whose getter has the property's own name.
fn strip_flag_prefix(property: &str) -> Option<&str> {
    property.strip_prefix("is").filter(|rest| rest.starts_with(char::is_uppercase))
}

pub fn derive_getter_name(property: &str) -> String {
    match strip_flag_prefix(property) {
        Some(_) => property.to_owned(),
        None => format!("get{}", capitalize_name(property)),
    }
}

pub fn derive_setter_name(property: &str) -> String {
    format!("set{}", capitalize_name(strip_flag_prefix(property).unwrap_or(property)))
}

/// Returns `userId` for `getUserId` and `setUserId`, and `None` for any other kind of name.
pub fn derive_property_name(accessor: &str) -> Option<String> {
    let mut characters = accessor.strip_prefix("get").or(accessor.strip_prefix("set"))?.chars();
    let first = characters.next().filter(|first| !first.is_lowercase())?;
    Some(first.to_lowercase().chain(characters).collect())
}
