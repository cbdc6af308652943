//! Reads the dependencies that Maven and Gradle builds declare.
//!
//! Spring Boot enables a library when it is on the class path, so models consult this list. A
//! dependency that is commented out, only managed, or only for tests is not listed.

use std::sync::LazyLock;

use regex::Regex;
use roxmltree::{Document, Node};

use crate::source::{Sources, Span};

/// A comment, or a declaration as `configuration "group:artifact"`, `configuration(name: "artifact")`
/// or a version catalog's `module = "group:artifact"`. Comments match so that they are consumed.
static GRADLE_TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let comment = r"(?s:/\*.*?\*/)|(?://|#).*";
    let coordinates = r#"["'][A-Za-z0-9_.-]+:(?<artifact>[A-Za-z0-9_.-]+)[^"'\n]*["']"#;
    let named = r#"name *[:=] *["'](?<name>[A-Za-z0-9_.-]+)["']"#;
    let string = r#""[^"\n]*"|'[^'\n]*'"#;
    Regex::new(&[comment, coordinates, named, string].join("|")).expect("the pattern is valid")
});

pub struct Dependency {
    pub artifact: String,
    pub span: Span,
}

pub fn list_dependencies(sources: &Sources) -> Vec<Dependency> {
    let mut dependencies = Vec::new();
    for (file, source) in sources.iter() {
        let artifacts = match source.path.rsplit('/').next() {
            Some("pom.xml") => list_maven_artifacts(&source.text),
            Some("build.gradle" | "build.gradle.kts" | "libs.versions.toml") => {
                list_gradle_artifacts(&source.text)
            }
            _ => continue,
        };
        dependencies.extend(artifacts.into_iter().map(|(artifact, range)| Dependency {
            artifact,
            span: Span { file, start: range.start as u32, end: range.end as u32 },
        }));
    }
    dependencies
}

type Artifacts = Vec<(String, std::ops::Range<usize>)>;

fn list_maven_artifacts(xml: &str) -> Artifacts {
    let Ok(document) = Document::parse(xml) else { return Vec::new() };
    let is_on_class_path = |node: &Node| {
        node.has_tag_name("dependency")
            && get_child_text(*node, "scope") != Some("test")
            && !node.ancestors().any(|ancestor| {
                matches!(ancestor.tag_name().name(), "dependencyManagement" | "plugin")
            })
    };
    let read_artifact =
        |node: Node| Some((get_child_text(node, "artifactId")?.into(), node.range()));
    document.descendants().filter(is_on_class_path).filter_map(read_artifact).collect()
}

fn list_gradle_artifacts(script: &str) -> Artifacts {
    let mut artifacts = Vec::new();
    for line_match in GRADLE_TOKEN.captures_iter(script) {
        let Some(artifact) = line_match.name("artifact").or(line_match.name("name")) else {
            continue;
        };
        let line = script[..artifact.start()].rsplit('\n').next().unwrap_or_default().trim_start();
        if !line.starts_with("test") {
            artifacts.push((artifact.as_str().to_owned(), artifact.range()));
        }
    }
    artifacts
}

pub fn find_child<'a, 'x>(node: Node<'a, 'x>, name: &str) -> Option<Node<'a, 'x>> {
    node.children().find(|child| child.has_tag_name(name))
}

pub fn get_child_text<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    find_child(node, name)?.text().map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_names(artifacts: Artifacts) -> Vec<String> {
        artifacts.into_iter().map(|(name, _)| name).collect()
    }

    #[test]
    fn lists_only_runtime_maven_dependencies() {
        let xml = r#"<project xmlns="http://maven.apache.org/POM/4.0.0">
            <dependencyManagement><dependencies>
              <dependency><artifactId>managed</artifactId></dependency>
            </dependencies></dependencyManagement>
            <dependencies>
              <!-- <dependency><artifactId>commented</artifactId></dependency> -->
              <dependency><artifactId> used </artifactId></dependency>
              <dependency><artifactId>tested</artifactId><scope>test</scope></dependency>
            </dependencies></project>"#;
        assert_eq!(list_names(list_maven_artifacts(xml)), ["used"]);
    }

    #[test]
    fn lists_only_runtime_gradle_dependencies() {
        let script = r#"
            maven { url 'https://example.org/*' }
            implementation 'a.b:plain'
            api("a.b:versioned:${version}") // implementation 'a.b:commented'
            /* implementation 'a.b:blocked'
            */
            runtimeOnly group: 'a.b', name: 'named'
            testImplementation 'a.b:tested'
        "#;
        assert_eq!(list_names(list_gradle_artifacts(script)), ["plain", "versioned", "named"]);
    }
}
