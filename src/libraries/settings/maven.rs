//! Maven's resource filtering, which replaces `@name@` before Spring reads a file.
//!
//! The inputs are a settings file and each `pom.xml` above it. A name that no POM defines becomes
//! `${name}`, so it has no value unless `--define` gives one.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use roxmltree::{Document, Node};
use rustc_hash::FxHashMap;

use super::Settings;
use crate::libraries::build::{find_child, get_child_text};
use crate::source::SourceFile;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("@([A-Za-z][A-Za-z0-9_.-]*)@").expect("the pattern is valid"));
static PROPERTY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([^${}]+)\}").expect("the pattern is valid"));

const MAX_DEPTH: usize = 8;
/// A longer value is not part of a key, and is not substituted.
const MAX_VALUE_BYTES: usize = 256;

type Properties = FxHashMap<String, String>;

pub fn apply_filtering<'a>(file: &'a SourceFile, settings: &Settings) -> Cow<'a, str> {
    if !PLACEHOLDER.is_match(&file.text) {
        return Cow::Borrowed(&file.text);
    }
    let directory_ends =
        std::iter::once(0).chain(file.path.match_indices('/').map(|(slash, _)| slash + 1));
    let mut properties = Properties::default();
    for pom in directory_ends
        .filter_map(|end| settings.sources.find_file(&format!("{}pom.xml", &file.path[..end])))
    {
        match Document::parse(&settings.sources[pom].text) {
            Ok(document) => {
                read_properties(document.root_element(), &settings.profiles, &mut properties)
            }
            Err(error) => settings.record_problem(
                &settings.sources[pom].path,
                format!("invalid XML ({error}), so its properties have no value"),
            ),
        }
    }
    PLACEHOLDER.replace_all(&file.text, |placeholder: &Captures| {
        let mut text = format!("${{{}}}", &placeholder[1]);
        // A property may refer to other properties.
        for _ in 0..MAX_DEPTH {
            let expanded = PROPERTY.replace_all(&text, |reference: &Captures| {
                let name = &reference[1];
                let value = settings.get_define(name).or(properties.get(name).map(String::as_str));
                let value =
                    value.filter(|value| value.len() <= MAX_VALUE_BYTES && !value.contains('\n'));
                value.unwrap_or(&reference[0]).to_owned()
            });
            if expanded == text || expanded.len() > MAX_VALUE_BYTES {
                break;
            }
            text = expanded.into_owned();
        }
        text
    })
}

pub fn list_profile_ids(xml: &str) -> Vec<String> {
    let Ok(document) = Document::parse(xml) else { return Vec::new() };
    iter_profiles(document.root_element())
        .filter_map(|profile| get_child_text(profile, "id"))
        .map(String::from)
        .collect()
}

fn iter_profiles<'a, 'x>(project: Node<'a, 'x>) -> impl Iterator<Item = Node<'a, 'x>> {
    find_child(project, "profiles").into_iter().flat_map(|profiles| profiles.children())
}

/// The Maven profiles named in `chosen_profiles` apply, or else those that are active by default.
fn read_properties(project: Node, chosen_profiles: &[String], properties: &mut Properties) {
    for (name, element) in [
        ("project.artifactId", "artifactId"),
        ("artifactId", "artifactId"),
        ("project.name", "name"),
        ("project.version", "version"),
    ] {
        properties.extend(get_child_text(project, element).map(|text| (name.into(), text.into())));
    }
    let is_chosen = |profile: &Node| {
        get_child_text(*profile, "id")
            .is_some_and(|id| chosen_profiles.iter().any(|name| name == id))
    };
    let is_default = |profile: &Node| {
        find_child(*profile, "activation")
            .and_then(|activation| get_child_text(activation, "activeByDefault"))
            == Some("true")
    };
    let mut profiles: Vec<_> = iter_profiles(project).filter(is_chosen).collect();
    if profiles.is_empty() {
        profiles.extend(iter_profiles(project).filter(is_default));
    }
    for owner in std::iter::once(project).chain(profiles) {
        let elements =
            find_child(owner, "properties").into_iter().flat_map(|parent| parent.children());
        for element in elements.filter(Node::is_element) {
            properties.insert(
                element.tag_name().name().into(),
                element.text().unwrap_or_default().trim().into(),
            );
        }
    }
}
