//! Reads the versions of dependencies that Maven, Gradle, `go.mod` and `package.json` files state.
//!
//! A fix that needs a newer client than one of them is not offered. Every build file of the project
//! counts, because a module can get a library through another. A version that only a dependency or
//! an external parent determines is not known.

use std::sync::LazyLock;

use regex::Regex;
use roxmltree::Document;
use rustc_hash::FxHashMap;

use super::build::{find_child, get_child_text};
use crate::frontend::GO_MODULE_FILE;
use crate::source::{Sources, split_path};

/// `"group:artifact:version"`, or a version catalog's `"group:artifact", version = "version"`.
static GRADLE_COORDINATES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"["'][A-Za-z0-9_.-]+:([A-Za-z0-9_.-]+)(?::|", *version *= *")([0-9][0-9.]*)"#)
        .expect("the pattern is valid")
});

/// `path v1.2.3` in a `require` directive.
static GO_REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(?:require)?[ \t]*([A-Za-z0-9_./-]+) v([0-9][0-9.]*)")
        .expect("the pattern is valid")
});

#[derive(Default)]
pub struct StatedVersions {
    /// By artifact. A version may be a reference to a Maven property.
    versions: FxHashMap<String, Vec<String>>,
    /// By `${name}`.
    properties: FxHashMap<String, Vec<String>>,
}

impl StatedVersions {
    pub fn from_sources(sources: &Sources) -> Self {
        let mut stated = Self::default();
        for (_, source) in sources.iter() {
            match split_path(&source.path).1 {
                "pom.xml" => stated.read_pom(&source.text),
                "build.gradle" | "build.gradle.kts" | "libs.versions.toml" => {
                    stated.read_matches(&GRADLE_COORDINATES, &source.text)
                }
                GO_MODULE_FILE => stated.read_matches(&GO_REQUIREMENT, &source.text),
                _ => {}
            }
        }
        let manifests =
            sources.data_files.iter().filter(|file| split_path(&file.path).1 == "package.json");
        manifests.flat_map(|file| file.read_text()).for_each(|text| stated.read_manifest(text));
        stated
    }

    pub fn has_artifact(&self, artifact: &str) -> bool {
        self.versions.contains_key(artifact)
    }

    /// Whether some build states a version of `artifact` below `minimum`.
    pub fn has_older(&self, artifact: &str, minimum: &str) -> bool {
        let minimum = parse_version(minimum);
        (self.versions.get(artifact).into_iter().flatten())
            .flat_map(|text| {
                self.properties.get(text).map_or(std::slice::from_ref(text), Vec::as_slice)
            })
            .map(|text| parse_version(text))
            .any(|version| !version.is_empty() && version < minimum)
    }

    fn read_matches(&mut self, pattern: &Regex, text: &str) {
        for captures in pattern.captures_iter(text) {
            self.add_version(&captures[1], &captures[2]);
        }
    }

    fn read_manifest(&mut self, json: &str) {
        let manifest: serde_json::Value = serde_json::from_str(json).unwrap_or_default();
        let sections = ["dependencies", "devDependencies", "peerDependencies"];
        for (name, range) in
            sections.iter().flat_map(|section| manifest[section].as_object()).flatten()
        {
            let range = range.as_str().unwrap_or_default();
            self.add_version(name, range.trim_start_matches(['^', '~', '>', '=', ' ', 'v']));
        }
    }

    fn read_pom(&mut self, xml: &str) {
        let Ok(document) = Document::parse(xml) else { return };
        for node in document.descendants() {
            if let Some(artifact) = get_child_text(node, "artifactId")
                && let Some(version) = get_child_text(node, "version")
            {
                self.add_version(artifact, version);
            }
            let properties = find_child(node, "properties").into_iter();
            for property in properties.flat_map(|parent| parent.children()) {
                let reference = format!("${{{}}}", property.tag_name().name());
                let values = self.properties.entry(reference).or_default();
                values.extend(property.text().map(|text| text.trim().to_owned()));
            }
        }
    }

    fn add_version(&mut self, artifact: &str, version: &str) {
        self.versions.entry(artifact.to_owned()).or_default().push(version.to_owned());
    }
}

/// The leading numbers of a version such as `2.1.3.RELEASE`.
fn parse_version(text: &str) -> Vec<u32> {
    text.split(['.', '-']).map_while(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::SourceFile;

    #[test]
    fn versions_are_read_from_each_kind_of_build_file() {
        let parent = "<project><properties><old.version>2.9.0</old.version></properties></project>";
        let child = "<project><parent><artifactId>boot</artifactId><version>1.5.9.RELEASE</version></parent>
            <dependencies>
              <dependency><artifactId>maven</artifactId><version>${old.version}</version></dependency>
              <dependency><artifactId>unset</artifactId><version>${other}</version></dependency>
            </dependencies></project>";
        let files = [
            ("pom.xml", parent),
            ("app/pom.xml", child),
            ("build.gradle", "implementation 'a.b:gradle:2.10.2'\napi \"a.b:current:10.0\""),
            ("go.mod", "require a.b/single v1.7.0\nrequire (\n\ta.b/grouped v1.7.6 // indirect\n)"),
            ("libs.versions.toml", "x = { module = \"a.b:catalog\", version = \"2.8\" }"),
        ];
        let files = files.map(|(path, text)| SourceFile::new(path.into(), text.into()));
        let versions = StatedVersions::from_sources(&Sources::new(files.into(), Vec::new()));
        for artifact in ["boot", "maven", "gradle", "catalog", "a.b/single", "a.b/grouped"] {
            assert!(versions.has_older(artifact, "3"), "{artifact}");
        }
        for artifact in ["unset", "current", "absent"] {
            assert!(!versions.has_older(artifact, "3"), "{artifact}");
        }
        assert!(!versions.has_older("gradle", "2.9"));
    }
}
