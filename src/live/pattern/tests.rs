use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::facts::Encoding;
use crate::template::{Part, Placeholder, PlaceholderFormat, UnknownReason};

fn create_placeholder(format: PlaceholderFormat) -> Part {
    Part::Placeholder(Placeholder { name: "id".into(), format, reason: UnknownReason::RunTime })
}

/// A reference implementation, which tries every split of `key`.
fn match_by_backtracking(parts: &[Part], key: &[u8], matching: Matching) -> bool {
    let Some((first, rest)) = parts.split_first() else { return key.is_empty() };
    let matches_head = |head: &[u8]| match first {
        Part::Text { text } => head == text.as_bytes(),
        Part::Placeholder(placeholder) => match placeholder.format {
            PlaceholderFormat::Digits => {
                let digits = head.strip_prefix(b"-").unwrap_or(head);
                !digits.is_empty() && digits.iter().all(u8::is_ascii_digit)
            }
            PlaceholderFormat::Delimited => true,
            _ if matching == Matching::Strict && head.contains(&b':') => false,
            format => format == PlaceholderFormat::Any || !head.is_empty(),
        },
    };
    (0..=key.len()).any(|split| {
        matches_head(&key[..split]) && match_by_backtracking(rest, &key[split..], matching)
    })
}

fn generate_template() -> impl Strategy<Value = Template> {
    use PlaceholderFormat::{Any, Delimited, Digits, NotEmpty};
    let part = prop_oneof![
        r"[1*:\n]".prop_map(|text| Part::Text { text }),
        prop::sample::select(&[Digits, NotEmpty, Any, Delimited]).prop_map(create_placeholder),
    ];
    prop::collection::vec(part, 1..4).prop_map(Template::from)
}

fn generate_keys() -> impl Strategy<Value = Vec<Vec<u8>>> {
    prop::collection::vec(prop::collection::vec(prop::sample::select(b"1-*:\n\xFF"), 0..5), 100)
}

/// A glob element's syntax, and the bytes of `ab-]` that it matches. `None` is a `*`.
const GLOB_ELEMENTS: &[(&str, Option<&str>)] = &[
    ("*", None),
    ("a", Some("a")),
    ("]", Some("]")),
    ("?", Some("ab-]")),
    (r"\b", Some("b")),
    ("[b-a]", Some("ab")),
    ("[^a]", Some("b-]")),
    ("[!a]", Some("a")),
    (r"[\]\-]", Some("-]")),
    ("[]", Some("")),
];

fn match_glob_elements(elements: &[(&str, Option<&str>)], key: &[u8]) -> bool {
    match elements.split_first() {
        None => key.is_empty(),
        Some(((_, None), rest)) => {
            (0..=key.len()).any(|split| match_glob_elements(rest, &key[split..]))
        }
        Some(((_, Some(bytes)), rest)) => key.split_first().is_some_and(|(first, tail)| {
            bytes.as_bytes().contains(first) && match_glob_elements(rest, tail)
        }),
    }
}

proptest! {
    #![proptest_config(crate::create_proptest_config(96))]

    #[test]
    fn template_matching_agrees_with_backtracking(template in generate_template(), keys in generate_keys()) {
        for matching in [Matching::Wide, Matching::Strict] {
            let set = KeySet::from_templates([&template], matching).unwrap();
            for key in &keys {
                prop_assert_eq!(set.contains_key(key), match_by_backtracking(template.get_parts(), key, matching));
            }
        }
    }

    #[test]
    fn glob_matching_agrees_with_backtracking(
        elements in prop::collection::vec(prop::sample::select(GLOB_ELEMENTS), 1..4),
        keys in prop::collection::vec(r"[ab\-\]]{0,4}", 100),
    ) {
        let glob: String = elements.iter().map(|element| element.0).collect();
        let set = KeySet::from_templates_and_globs([], [glob.as_str()]).unwrap();
        for key in keys {
            prop_assert_eq!(set.contains_key(key.as_bytes()), match_glob_elements(&elements, key.as_bytes()));
        }
    }

    #[test]
    fn any_text_compiles_as_glob(glob in r"[a\[\]^\-\\*?é]{0,8}") {
        prop_assert!(KeySet::from_templates_and_globs([], [glob.as_str()]).is_ok());
    }

    #[test]
    fn templates_with_common_key_overlap(left in generate_template(), right in generate_template(), keys in generate_keys()) {
        let is_common = |key: &Vec<u8>| {
            [&left, &right].iter().all(|template| match_by_backtracking(template.get_parts(), key, Matching::Wide))
        };
        prop_assert_eq!(can_overlap(&left, &right), can_overlap(&right, &left));
        prop_assert!(can_overlap(&left, &right) || !keys.iter().any(is_common));
    }

    #[test]
    fn glob_round_trips(texts in prop::collection::vec(r"[a*?\[\]\\é\n]{1,4}", 1..4)) {
        let wildcard = parse_glob("*").unwrap().get_parts()[0].clone();
        let template: Template =
            texts.into_iter().flat_map(|text| [Part::Text { text }, wildcard.clone()]).collect();
        prop_assert_eq!(parse_glob(&template.to_glob()).unwrap(), template);
    }

    #[test]
    fn shapes_match_their_keys_strictly(keys in prop::collection::vec("k[ab1:_*]{0,5}", 1..60)) {
        let mut groups = ShapeGroups::default();
        keys.iter().for_each(|key| groups.add_key(key.as_bytes()));
        let groups = groups.into_groups();
        let templates: Vec<_> = groups.iter().map(|group| parse_glob(&group.0).unwrap()).collect();
        let set = KeySet::from_templates(&templates, Matching::Strict).unwrap();
        prop_assert!(keys.iter().all(|key| set.contains_key(key.as_bytes())));
        prop_assert_eq!(groups.iter().map(|group| group.1.key_count).sum::<u64>(), keys.len() as u64);
    }
}

#[test]
fn disjoint_templates_do_not_overlap() {
    let overlaps =
        |left, right| can_overlap(&parse_glob(left).unwrap(), &parse_glob(right).unwrap());
    assert!(overlaps("*:lock", "shop:*") && overlaps("shop:*:x", "shop:a:*"));
    assert!(!overlaps("*:lock", "shop:*:cart") && !overlaps("*:*:*", "shop:x"));
    let uuid = Template::from(vec![create_placeholder(PlaceholderFormat::Uuid)]);
    assert!(!can_overlap(&uuid, &parse_glob("shop:*").unwrap()));
}

#[test]
fn strict_placeholder_stops_at_separators_except_in_single_values() {
    for (glob, key, expected) in [
        ("user:*", "user:a_b-c.d", true),
        ("user:*", "user:8:mfa", false),
        ("user:*", "user:12:30:45", false),
        ("user_*", "user_8_mfa", false),
        ("user_*", "user_8:mfa", false),
        ("task-*", "task-123e4567-e89b-12d3-a456-426614174000", true),
        ("sales:*", "sales:2026-01-31T12:30:00.5+01:00", true),
        ("sales:*", "sales:2026-01-31:eu", false),
    ] {
        let set = KeySet::from_templates([&parse_glob(glob).unwrap()], Matching::Strict).unwrap();
        assert_eq!(set.contains_key(key.as_bytes()), expected, "{glob} against {key}");
    }
}

#[test]
fn key_belongs_to_its_narrowest_families() {
    let mut templates =
        ["u:*", "u:*:name", "u:admin:*"].map(|glob| parse_glob(glob).unwrap()).to_vec();
    templates.push(
        vec![Part::Text { text: "u:".into() }, create_placeholder(PlaceholderFormat::Uuid)].into(),
    );
    let families = templates.iter().map(|parts| {
        json!({"pattern": "", "glob": "", "parts": parts, "types": [], "prefix": "", "ttl": "never", "uses": []})
    });
    let inventory = json!({"schema": 1, "keys": families.collect::<Vec<_>>()});
    let inventory = serde_json::from_value(inventory).unwrap();
    let index = FamilyIndex::new(&inventory).unwrap();
    let find_families = |key: &str| -> Vec<_> {
        index.find_narrowest(key.as_bytes()).iter().map(|member| member.family).collect()
    };
    assert_eq!(find_families("u:1"), [0]);
    assert_eq!(find_families("u:1:name"), [1]);
    assert_eq!(find_families("u:admin:name"), [1, 2]);
    assert_eq!(find_families("u:123e4567-e89b-12d3-A456-426614174000"), [3]);
    assert!(find_families("xu:1").is_empty());
}

#[test]
fn only_complete_jdk_strings_are_decoded() {
    assert_eq!(*KeyName::from_key(b"\xAC\xED\x00\x05\x74\x00\x03a:1").text, *b"a:1");
    assert_eq!(*KeyName::from_key(b"\xAC\xED\x00\x05\x7C\0\0\0\0\0\0\0\x01a").text, *b"a");
    let surrogates = b"\xAC\xED\x00\x05\x74\x00\x06\xED\xA0\xBD\xED\xB8\x80";
    assert_eq!(*KeyName::from_key(surrogates).text, *"😀".as_bytes());
    assert_eq!(KeyName::from_key(b"\xAC\xED\x00\x05\x74\x00\x02a:1").encoding, Encoding::Utf8);
}
