//! Parses a suppression comment: `redislint: ignore[rule, rule] reason`.

#[derive(Debug, PartialEq)]
pub struct Suppression<'a> {
    pub covers_file: bool,
    pub names: Vec<RuleReference<'a>>,
    /// The text after the names has a letter or a digit.
    pub has_reason: bool,
}

#[derive(Debug, PartialEq)]
pub struct RuleReference<'a> {
    /// The byte offset in the comment.
    pub offset: usize,
    pub text: &'a str,
}

/// `None` when the comment is not a suppression that names a rule.
pub fn parse_suppression(comment: &str) -> Option<Suppression<'_>> {
    let (verb, rest) = comment.strip_prefix("redislint:")?.split_once('[')?;
    let covers_file = match verb.trim() {
        "ignore" => false,
        "ignore-file" => true,
        _ => return None,
    };
    let mut offset = comment.len() - rest.len();
    let mut names = Vec::new();
    let (list, reason) = rest.split_once(']')?;
    for item in list.split(',') {
        if !item.trim().is_empty() {
            let indent = item.len() - item.trim_start().len();
            names.push(RuleReference { offset: offset + indent, text: item.trim() });
        }
        offset += item.len() + 1;
    }
    // Another tool's comment on the same line, such as `# noqa`, is not a reason.
    let has_reason =
        reason.split(" #").next().is_some_and(|text| text.contains(char::is_alphanumeric));
    (!names.is_empty()).then_some(Suppression { covers_file, names, has_reason })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn names_are_read_whatever_the_spacing_and_the_reason(
            names in prop::collection::vec("[a-zé-]{1,8}", 1..4),
            spacing in "[ \t\u{3000}]{0,2}",
            covers_file: bool,
            reason in ".*",
        ) {
            let verb = if covers_file { "ignore-file" } else { "ignore" };
            let list = names.join(&format!("{spacing},{spacing}"));
            let comment = format!("redislint:{spacing}{verb}{spacing}[{spacing}{list}{spacing}]{reason}");
            let suppression = parse_suppression(&comment).unwrap();
            prop_assert_eq!(suppression.covers_file, covers_file);
            prop_assert_eq!(suppression.names.iter().map(|name| name.text).collect::<Vec<_>>(), names);
        }

        #[test]
        fn offsets_point_at_the_names(comment in r"redislint: ignore\[[\[\], a钥]{0,10}") {
            for RuleReference { offset, text: name } in parse_suppression(&comment).into_iter().flat_map(|suppression| suppression.names) {
                prop_assert_eq!(&comment[offset..offset + name.len()], name);
            }
        }
    }
}
