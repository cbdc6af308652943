//! `settings-files` and `--settings-file`: formats, precedence, errors and secrets.

use crate::support::{TestProject, format_python_module, iter_array, run_to_completion};

const SECRET: &str = "hunter2hunter2";

fn create_project() -> TestProject {
    let project = TestProject::new();
    let body = "import os\nr.set(os.getenv('APP_KEY_PREFIX', 'dev') + ':version', 1)";
    project.write_file("app.py", format_python_module(body));
    project
}

#[test]
fn each_format_gives_its_value_however_the_file_is_saved() {
    let project = create_project();
    for (path, text) in [
        (".env.production", "# comment\nTITLE=My shop\nAPP_KEY_PREFIX = café#1 # comment\n"),
        ("a.env", "PEM=\"a\nb\"\nexport APP_KEY_PREFIX='café#1'\n"),
        ("a.properties", "app.key-prefix: café#1\n"),
        ("a.yaml", "app:\n  keyPrefix: café#1\n"),
        ("map.yml", "kind: ConfigMap\ndata:\n  APP_KEY_PREFIX: café#1\n"),
        ("compose.yml", "services:\n  web:\n    environment:\n      - APP_KEY_PREFIX=café#1\n"),
        ("a.toml", "[app]\nstarted = 2020-01-01\nkey_prefix = 'café#1'\n"),
        ("a.ini", "; comment\n[app]\nname = café\nkey_prefix = %(name)s#1\n"),
        ("a.cfg", "APP_KEY_PREFIX = \"café#1\"\n"),
        ("a.json", "{\n\"app\": {\"keyPrefix\": \"café#1\"}\n}\n"),
    ] {
        let windows_text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = windows_text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for content in [text.into(), windows_text.into_bytes(), utf16] {
            project.write_file(path, content);
            assert_eq!(
                project.list_globs(&["--settings-file", path]),
                ["café#1:version"],
                "{path}"
            );
        }
    }
}

#[test]
fn a_later_file_overrides_an_earlier_one_and_define_overrides_all() {
    let project = create_project();
    for name in ["first", "second", "option"] {
        project.write_file(&format!("deploy/{name}.env"), format!("APP_KEY_PREFIX={name}"));
    }
    project
        .write_file("redislint.toml", "settings-files = ['deploy/first.env', 'deploy/second.env']");
    let option = "--settings-file=deploy/option.env";
    assert_eq!(project.list_globs(&[]), ["second:version"]);
    assert_eq!(project.list_globs(&[option]), ["option:version"]);
    assert_eq!(project.list_globs(&[option, "--define=APP_KEY_PREFIX=x"]), ["x:version"]);
}

#[test]
fn an_error_names_the_line_and_quotes_nothing() {
    let project = create_project();
    for (path, text, expected) in [
        ("a.env", format!("A=1\nB=\"{SECRET}"), "line 2 is not `NAME=value`"),
        ("a.toml", format!("a = 1\nb = {SECRET}"), "not valid TOML at line 2"),
        ("a.json", format!("{{\n\"b\": {SECRET}}}"), "not valid JSON at line 2"),
        ("a.ini", format!("a = 1\n[{SECRET}"), "not valid INI at line 2"),
        ("a.yaml", format!("a: 1\nb: *{SECRET}"), "not valid YAML at line 2"),
        ("b.ini", SECRET.to_owned(), "the file has no settings"),
        ("b.env", format!("A=1\n<<<<<<< {SECRET}"), "a merge conflict at line 2"),
    ] {
        project.write_file(path, text);
        let output = project.run_redislint(&["check", "--settings-file", path]);
        assert_eq!(output.expect_error(), format!("error: --settings-file: {path}: {expected}"));
    }
    for (path, expected) in [("absent.env", "cannot read `absent.env`"), ("app.py", "the format")] {
        let output = project.run_redislint(&["check", "--settings-file", path]);
        assert!(output.expect_error().contains(expected), "{output:?}");
    }
}

#[test]
fn a_loaded_file_that_does_not_parse_is_skipped_and_gives_no_value() {
    let project = create_project();
    project.write_file("main.py", "import dotenv\ndotenv.load_dotenv()");
    project.write_file(".env", "APP_KEY_PREFIX=\"shop");
    assert_eq!(project.list_globs(&[]), ["*:version"]);
    assert_eq!(project.list_skipped_paths(&[]), [".env"]);
}

#[test]
fn no_secret_reaches_any_output() {
    let body = "import os, dotenv\ndotenv.load_dotenv()\n\
                r.set('a:' + os.getenv('API_TOKEN'), 1)\nr.set('b:' + os.getenv('BROKER_URL'), 1)\n\
                r.set('c:' + os.getenv('DERIVED'), 1)\nr.set('d:' + os.getenv('DB_PASSWORD'), 1)";
    let settings = format!(
        "API_TOKEN={SECRET}\nBROKER_URL=redis://user:{SECRET}@cache/2\nDERIVED=x-${{API_TOKEN}}\n\
         DB_PASSWORD={SECRET}:\nUNUSED={SECRET}\n"
    );
    for (path, options) in [(".env", &[][..]), ("live.env", &["--settings-file=live.env"])] {
        let project = TestProject::new();
        project.write_file("app.py", format_python_module(body)).write_file(path, &settings);
        assert_eq!(
            project.list_globs(options),
            ["a:*", "b:redis://user:*@cache/2", "c:x-*", "d:*"]
        );
        for command in [
            &["check", "--select=all"][..],
            &["check", "--format=sarif"],
            &["check", "--define=UNUSE=1"],
            &["inventory", "--format=json"],
            &["explain", "app.py:8"],
        ] {
            let mut program = project.create_program("redislint");
            let output = run_to_completion(
                program.args(command).args(options).env("REDISLINT_LOG", "trace"),
            );
            let text = output.stdout + &output.stderr;
            assert!(!text.is_empty() && !text.contains(SECRET), "{text}");
        }
    }
}

#[test]
fn a_url_with_a_password_still_gives_its_database() {
    let project = TestProject::new();
    let python = "import os, redis\nredis.from_url(os.environ['REDIS_URL']).set('shop:a', 1)";
    let java = "class A { @org.springframework.beans.factory.annotation.Autowired \
                org.springframework.data.redis.core.StringRedisTemplate template; \
                void save() { template.opsForValue().set(\"shop:b\", \"\"); } }";
    let url = format!("redis://user:{SECRET}@cache:6379/2");
    project
        .write_file("app.py", python)
        .write_file("src/main/java/A.java", java)
        .write_file("live.env", format!("REDIS_URL={url}\nSPRING_DATA_REDIS_URL={url}"));
    let output = project.run_redislint(&["inventory", "--format=json", "--settings-file=live.env"]);
    let inventory = output.parse_json();
    let databases = iter_array(&inventory["keys"]).map(|family| family["databases"].to_string());
    assert_eq!(Vec::from_iter(databases), ["[2]", "[2]"]);
}

#[test]
fn the_hook_reports_what_a_change_to_a_settings_file_causes() {
    let body = "import os, dotenv\ndotenv.load_dotenv()\nr.set(os.getenv('PREFIX') + 'a', 1, ex=9)";
    for (path, config) in [(".env", ""), ("live.env", "settings-files = ['live.env']")] {
        let project = TestProject::new();
        project.write_file("app.py", format_python_module(body));
        project.write_file("redislint.toml", config).write_file(path, "PREFIX=shop:");
        project.create_repository();
        project.write_file(path, "PREFIX=shop");
        assert_eq!(project.list_findings(&["--hook"]), ["app.py:7 unprefixed-key"]);
        project.commit_all();
        assert!(project.list_findings(&["--hook"]).is_empty());
    }
}
