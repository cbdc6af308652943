use proptest::prelude::*;

use super::*;
use crate::source::SourceFile;

const MAIN: &str = "shop/src/main/resources/application.yml";
const PROD: &str = "shop/src/main/resources/application-prod.yml";

/// Expands text as the module `shop` sees it. An option is a profile, or `name=value`.
fn expand_text(text: &str, files: &[(&str, &str)], options: &[&str]) -> String {
    let code = "shop/src/main/java/A.java";
    let files = files
        .iter()
        .copied()
        .chain([(code, "")])
        .map(|(path, text)| SourceFile::new(path.into(), text.into()));
    let sources = std::sync::Arc::new(Sources::new(files.collect(), Vec::new()));
    let profiles: Vec<_> = options
        .iter()
        .filter(|option| !option.contains('='))
        .map(|name| name.to_string())
        .collect();
    let defines = options.iter().filter_map(|option| option.split_once('='));
    let defines: Vec<_> = defines.map(|(name, value)| (name.into(), value.into())).collect();
    render_pieces(
        &Settings::new(&sources, &profiles, &defines, &[])
            .expand_text(text, sources.find_file(code).unwrap()),
    )
}

#[test]
fn placeholders_nest_and_names_are_relaxed() {
    let files = [(
        MAIN,
        "app:\r\n  keyPrefix: ${NS:${app.name}}:v1\r\n  name: shop\r\n  loop: ${app.loop}",
    )];
    assert_eq!(
        expand_text("${app.key-prefix}:${none:a:b}:${none}", &files, &[]),
        "shop:v1:a:b:${none}"
    );
    assert_eq!(expand_text("${app.key-prefix}", &files, &["NS=x"]), "x:v1");
    assert_eq!(expand_text("${app.key-prefix}", &files, &["APP_KEY_PREFIX=x"]), "x");
    assert_eq!(expand_text("${app.loop}", &files, &[]), "${app.loop}");
}

#[test]
fn profile_files_override_main_files() {
    let main = "a: base\nspring.profiles.group.live: [prod]\n---\nspring.config.activate.on-profile: eu & !prod\na: eu";
    let files = [(MAIN, main), (PROD, "a: prod\nb: only")];
    let values = [&[][..], &["prod"], &["live"], &["eu"], &["eu", "prod"]]
        .map(|options| expand_text("${a}", &files, options));
    assert_eq!(values, ["base", "prod", "prod", "eu", "prod"]);
    assert_eq!(expand_text("${b} ${b:default}", &files, &[]), "only default");
    assert_eq!(expand_text("${b}", &files, &["eu"]), "${b}");
}

#[test]
fn maven_filtering_resolves_the_profile_or_leaves_it_unknown() {
    let pom = "<project><!-- <a> --><profiles><profile><properties><env>prod</env></properties>\
               <activation><activeByDefault>true</activeByDefault></activation></profile></profiles></project>";
    let files = [
        (MAIN, "spring.profiles.active: @env@\na: base\nb: same"),
        (PROD, "a: prod"),
        ("pom.xml", pom),
    ];
    assert_eq!(expand_text("${a}", &files, &[]), "prod");
    assert_eq!(expand_text("${a} ${b}", &files[..2], &[]), "${a} same");
}

#[test]
fn library_gets_the_value_common_to_all_applications() {
    let others = [
        ("a/src/main/resources/application.yml", "x: 1\ny: 1"),
        ("b/application.properties", "x=1\ny=2"),
    ];
    assert_eq!(expand_text("${x} ${y:0}", &others, &[]), "1 ${y}");
    assert_eq!(expand_text("${x:0} ${y}", &[others[0], (MAIN, "y: 3")], &[]), "0 3");
}

#[test]
fn parses_yaml_and_properties_syntax() {
    let properties = "# a=0\na : x\\\n   y\\u00e9\\:\rb z\r";
    assert_eq!(
        expand_text("${a}${b}", &[("shop/src/main/resources/keys.properties", properties)], &[]),
        "xyé:z"
    );
    let yaml = "base: &base {a: 1, b: 2}\nown:\n  b: 3\n  <<: *base\nlist: [x, ~]";
    assert_eq!(expand_text("${own.a}${own.b}${list[0]}${list[1]}", &[(MAIN, yaml)], &[]), "13x");
    assert_eq!(
        expand_text("${name:default} ${other:default}", &[(MAIN, "name: [")], &[]),
        "${name} default"
    );
}

proptest! {
    #![proptest_config(crate::create_proptest_config(256))]

    #[test]
    fn file_changes_only_placeholders(
        file in "(\\$\\{|[ab]: |[ab}:é=@\\[\\]\\\\\n ]|&a |\\*a|<<: |---\n){0,24}",
        text in "(\\$\\{|[ab}:]){0,8}",
    ) {
        for path in [MAIN, "application.properties"] {
            let expanded = expand_text(&format!("start:{text}"), &[(path, &file)], &[]);
            prop_assert!(expanded.starts_with("start:"));
            prop_assert!(text.contains('$') || expanded[6..] == text);
        }
    }
}

proptest! {
    #![proptest_config(crate::create_proptest_config(256))]

    #[test]
    fn every_format_gives_the_written_value(value in "[a-zé:][a-zé#:=;.-]{0,8}", spacing in " ?") {
        for (path, text) in [
            ("a.env", format!("APP_PREFIX{spacing}={spacing}{value} # comment")),
            ("a.env", format!("export APP_PREFIX=\"{value}\"#comment")),
            ("a.ini", format!("[app]\nprefix{spacing}={spacing}{value}")),
            ("a.json", format!("{{\"app\":{spacing}{{\"prefix\": \"{value}\"}}}}")),
            ("a.toml", format!("app.prefix{spacing}={spacing}'{value}'")),
            ("a.yaml", format!("env:\n- name: APP_PREFIX\n  value: '{value}'")),
        ] {
            let file = SettingsFile::parse_text(path.into(), &text).unwrap();
            prop_assert_eq!(file.find_value("app.prefix", &[]), Some(Some(&*value)), "{}", text);
        }
    }

    #[test]
    fn error_message_omits_file_content(text in "(qzx|[=:#\"'\\[\\]{}%$é\r\n ]){0,12}") {
        for path in ["a.env", "a.ini", "a.json", "a.properties", "a.toml", "a.yaml"] {
            let message = SettingsFile::parse_text(path.into(), &text).err().unwrap_or_default();
            prop_assert!(!message.contains("qzx"), "{}", message);
        }
    }
}
