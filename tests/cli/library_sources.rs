//! `libraries` and `--library`: archives, their errors, and the advice for a missing dependency.

use std::io::{Cursor, Write};

use serde_json::Value;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::{NO_FINDINGS, TestProject, get_string, iter_array};

const PERMITS_PATH: &str = "src/main/java/com/harbor/port/Permits.java";
const PERMITS: &str = r#"package com.harbor.port;
import com.harbor.shared.KeyNames;
import redis.clients.jedis.JedisPooled;
class Permits {
    void savePermit(JedisPooled redis, long id) {
        redis.set(KeyNames.PERMIT + id, "body");
    }
}"#;

fn create_archive(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in entries {
        writer.start_file(*name, SimpleFileOptions::default()).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn create_key_names_jar(prefix: &str) -> Vec<u8> {
    let source = format!(
        "package com.harbor.shared;\npublic class KeyNames {{ public static final String PERMIT = \"{prefix}\"; }}"
    );
    create_archive(&[("com/harbor/shared/KeyNames.java", &source)])
}

fn create_java_project() -> TestProject {
    let project = TestProject::new();
    project.write_file(PERMITS_PATH, PERMITS);
    project
}

/// Inverts the bytes of the first entry's compressed data.
fn damage_first_entry(mut archive: Vec<u8>) -> Vec<u8> {
    let start = 30 + usize::from(archive[26]) + usize::from(archive[28]);
    archive[start + 2..start + 8].iter_mut().for_each(|byte| *byte = !*byte);
    archive
}

#[test]
fn the_coverage_line_names_a_setting_without_a_value() {
    let project = TestProject::new();
    project.write_file(
        "app.py",
        "import os\nimport redis\nredis.Redis().get(os.environ['TOTAL_NAME'])\n",
    );
    let stderr = project.run_redislint(&["check"]).stderr;
    let expected = "The value of `TOTAL_NAME` is missing: give it with `--define NAME=VALUE`.\n";
    assert!(stderr.ends_with(expected), "{stderr}");
    let stderr = project.run_redislint(&["check", "--define", "TOTAL_NAME=shop:total"]).stderr;
    assert!(!stderr.contains("Coverage"), "{stderr}");
}

#[test]
fn the_coverage_line_names_a_missing_dependency_and_a_sources_jar_resolves_it() {
    let (project, repository) = (create_java_project(), TestProject::new());
    let stderr = project.run_redislint(&["check"]).stderr;
    assert!(
        stderr.ends_with(
            "The source of `com.harbor.shared.KeyNames` is missing: add its directory, sources JAR \
             or wheel with `--library PATH` or `libraries`.\n"
        ),
        "{stderr}"
    );
    repository.write_file("shared-1.0-sources.jar", create_key_names_jar("port:permit:"));
    let jar = repository.get_path("shared-1.0-sources.jar");
    let options = ["--library", jar.to_str().unwrap()];
    assert_eq!(project.list_findings(&options), [format!("{PERMITS_PATH}:6 missing-ttl")]);
    let output = project.run_redislint(&["check", options[0], options[1]]);
    assert!(
        output.stdout.contains("-sources.jar!/com/harbor/shared/KeyNames.java:2"),
        "{output:?}"
    );
    assert!(!output.stderr.contains("Coverage"), "{output:?}");
}

#[test]
fn reads_a_sources_jar_in_kotlin() {
    let project = TestProject::new();
    let names = "package com.harbor.shared\nfun permitKey(id: Long) = \"port:permit:$id\"\n";
    let permits = "import com.harbor.shared.permitKey\nimport redis.clients.jedis.JedisPooled\n\
                   fun save(redis: JedisPooled, id: Long) = redis.setex(permitKey(id), 60, \"a\")\n";
    project
        .write_file("Permits.kt", permits)
        .write_file("shared.jar", create_archive(&[("com/harbor/shared/Names.kt", names)]));
    assert_eq!(project.list_globs(&["--library", "shared.jar"]), ["port:permit:*"]);
}

#[test]
fn wheels_resolve_transitively_and_an_unused_one_is_not_read() {
    let project = TestProject::new();
    let cache = "import redis\nfrom harbor_names import PREFIX\n\
                 def put(key):\n    redis.Redis().set(PREFIX + key, 1)\n";
    let unused = create_archive(&[("unused/__init__.py", &"x = 1\n".repeat(50))]);
    project
        .write_file("app.py", "from harbor import cache\ncache.put('version')\n")
        .write_file("redislint.toml", "libraries = ['.libraries']")
        .write_file(
            ".libraries/harbor-1.0-py3-none-any.whl",
            create_archive(&[("harbor/__init__.py", ""), ("harbor/cache.py", cache)]),
        )
        .write_file(
            ".libraries/harbor_names-1.0-py3-none-any.whl",
            create_archive(&[("harbor_names.py", "PREFIX = 'ferry:'\n")]),
        )
        .write_file(".libraries/unused-1.0-py3-none-any.whl", damage_first_entry(unused));
    assert_eq!(project.list_findings(&[]), ["app.py:2 missing-ttl"]);
    assert_eq!(project.list_globs(&[]), ["ferry:version"]);
    project.write_file("other.py", "import unused\n");
    assert!(project.run_redislint(&["check"]).expect_error().contains("is damaged or unsupported"));
}

#[test]
fn an_unusable_library_is_an_error() {
    let project = create_java_project();
    let jar = create_key_names_jar("port:permit:");
    let declare_size = |size: u32| {
        let mut archive = jar.clone();
        let header = archive.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
        archive[header + 24..header + 28].copy_from_slice(&size.to_le_bytes());
        archive
    };
    for (content, expected) in [
        (jar[..jar.len() / 2].to_vec(), "the file is damaged, or is not a JAR or a wheel"),
        (b"<html>404</html>".to_vec(), "the file is damaged, or is not a JAR or a wheel"),
        (damage_first_entry(jar.clone()), "`com/harbor/shared/KeyNames.java` is damaged"),
        (declare_size(10), "`com/harbor/shared/KeyNames.java` is damaged"),
        (declare_size(1 << 30), "has 1024 MiB of source, more than the limit of 256 MiB"),
        (
            create_archive(&[("com/harbor/A.class", "")]),
            "it has no Java, Kotlin, Python or Lua source",
        ),
        (create_archive(&[("keys.go", "")]), "it has no Java, Kotlin, Python or Lua source"),
        (create_archive(&[("../src/A.java", "")]), "it has no Java, Kotlin, Python or Lua source"),
    ] {
        project.write_file("shared.jar", content);
        let output = project.run_redislint(&["check", "--library", "shared.jar"]);
        let message = output.expect_error();
        assert!(message.starts_with("error: cannot use the library `shared.jar`: "), "{message}");
        assert!(message.contains(expected), "{message}");
    }
    for (path, expected) in [("absent", "cannot open `absent`"), (".", "it contains the project")] {
        let output = project.run_redislint(&["inventory", "--library", path]);
        assert!(output.expect_error().contains(expected), "{output:?}");
    }
}

#[test]
fn two_versions_of_a_class_give_no_value_unless_each_service_has_its_own() {
    let project = TestProject::new();
    for (service, version) in [("a", "1"), ("b", "2")] {
        let jar = format!("jars/shared-{version}-sources.jar");
        project
            .write_file(&jar, create_key_names_jar(&format!("v{version}:")))
            .write_file(&format!("{service}/{PERMITS_PATH}"), PERMITS)
            .write_file(&format!("{service}/redislint.toml"), format!("libraries = ['../{jar}']"));
    }
    project.create_repository();
    assert_eq!(project.list_globs(&["a"]), ["v1:*"]);
    assert_eq!(project.list_globs(&["b"]), ["v2:*"]);

    let stale = create_java_project();
    stale.write_file("jars/shared-1-sources.jar", create_key_names_jar("v1:"));
    stale.write_file("jars/shared-2-sources.jar", create_key_names_jar("v2:"));
    assert_eq!(stale.list_globs(&["--library", "jars"]), NO_FINDINGS);
    assert_eq!(
        stale.list_skipped_paths(&["--library", "jars"]),
        ["jars/shared-1-sources.jar!/com/harbor/shared/KeyNames.java"]
    );
}

#[test]
fn a_library_applies_to_the_old_version_too() {
    let project = create_java_project();
    project
        .write_file(".gitignore", "target/")
        .write_file("redislint.toml", "libraries = ['target/sources']")
        .write_file("target/sources/shared-sources.jar", create_key_names_jar("port:permit:"));
    project.start_branch();
    project.replace_text(PERMITS_PATH, "class Permits", "\nclass Permits");
    assert_eq!(project.list_findings(&[]).len(), 1);
    assert_eq!(project.list_findings(&["--since", "main"]), NO_FINDINGS);
}

#[test]
fn keys_that_a_library_names_are_shared_unless_they_have_text_of_the_project() {
    let library = r#"import os, redis
client = redis.Redis()
def put(key): client.set("cache:" + key, 1)
def drop(key): client.delete("cache:" + key)
def open_session(user: int): client.set(f"session:{user}", 1)
def count_request(): client.incr(os.getenv("SERVICE", "harbor") + ":requests")
def record_audit(): client.set("audit:last", 1)
def load_seat(name): client.get("cache:seat" + name)
"#;
    let application = "import harbor\ndef serve(request):\n    harbor.put(f'seat:{request.seat}')\n    \
                       harbor.open_session(request.user)\n    harbor.count_request()\n";
    let project = TestProject::new();
    project.write_file("shared/harbor.py", library).write_file("app.py", application);
    let list_globs = |options: &[&str]| {
        let arguments = [&["inventory", "--format=json", "--library=shared"], options].concat();
        let inventory = project.run_redislint(&arguments).parse_json();
        let get_glob = |entry: &Value| get_string(&entry["glob"]).to_owned();
        ["keys", "outside"].map(|list| Vec::from_iter(iter_array(&inventory[list]).map(get_glob)))
    };
    let [keys, outside] = list_globs(&[]);
    assert_eq!(keys, ["cache:seat:*", "harbor:requests", "session:*"]);
    assert_eq!(outside, ["audit:last", "cache:seat*", "harbor:requests", "session:*"]);
    let [keys, outside] = list_globs(&["--define=SERVICE=ferry"]);
    assert_eq!(keys, ["cache:seat:*", "ferry:requests", "session:*"]);
    assert_eq!(outside, ["audit:last", "cache:seat*", "session:*"]);
}
