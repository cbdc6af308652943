use proptest::prelude::*;

use super::*;

fn iter_receivers() -> impl Iterator<Item = &'static Receiver> {
    TABLES.iter_slots().map(|(id, _)| get_receiver(id))
}

fn list_roles(class: &str, method: &str) -> Vec<Role> {
    let receiver = get_receiver(find_receiver_by_type(class).unwrap());
    receiver.methods[method][0].params.iter().map(|param| param.role).collect()
}

/// Loading a receiver checks that its rows parse, and name known commands and receivers.
#[test]
fn every_row_gives_its_command_a_key() {
    for receiver in iter_receivers() {
        assert!(
            !receiver.methods.is_empty() || !receiver.attributes.is_empty(),
            "{} has no methods",
            receiver.name
        );
        for (name, overloads) in &receiver.methods {
            assert!(is_method(receiver.client.platform, name), "{name}");
            for method in overloads
                .iter()
                .filter(|item| item.command.is_some_and(|item| item.effect.is_some()))
            {
                let is_key = |item: &Param| {
                    matches!(
                        item.role,
                        Role::Key | Role::Pairs | Role::Streams | Role::KeyCount | Role::Options
                    )
                };
                assert!(
                    receiver.bound
                        || method.starts_chain
                        || method.is_wire
                        || method.default_key.is_some()
                        || method.params.iter().any(is_key),
                    "{}.{name}",
                    receiver.name
                );
            }
        }
    }
}

#[test]
fn every_fix_names_receivers_that_have_its_method() {
    for client in iter_clients() {
        for rewrite in &client.rewrites {
            let method = rewrite.call.method;
            assert!(!rewrite.group.receivers.is_empty(), "{}: {method}", client.name);
            for name in &rewrite.group.receivers {
                let receiver = get_receiver(get_receiver_by_name(client.name, name));
                assert!(receiver.methods.contains_key(method), "{}: {name}.{method}", client.name);
            }
        }
    }
}

#[test]
fn each_type_has_one_receiver_and_a_marker() {
    for (id, slot) in TABLES.iter_slots() {
        for name in slot.table.types.iter().flat_map(|pattern| expand_braces(pattern)) {
            assert_eq!(find_receiver_by_type(&name), Some(id), "{name}");
            assert!(is_in_client_package(&name), "{name}");
        }
    }
}

#[test]
fn each_command_has_one_row() {
    let rows = row::iter_rows(include_str!("../../../clients/commands.txt"));
    let names: usize = rows.map(|line| row::parse_row(line, &|_| None).unwrap().names.len()).sum();
    assert_eq!(names, commands::COMMANDS.len());
}

#[test]
fn commands_are_found_in_any_case() {
    assert_eq!(find_command("config set").unwrap().name, "CONFIG SET");
    let rename = find_command("Rename").unwrap();
    assert_eq!((rename.effect, rename.destination), (Some(Effect::Delete), Some(Effect::Inherit)));
    assert!(find_command("PING").is_none());
}

#[test]
fn bound_receiver_drops_only_its_own_key() {
    let class = "org.springframework.data.redis.core.BoundSetOperations";
    assert_eq!(list_roles(class, "add"), [Role::Member]);
    assert_eq!(list_roles(class, "unionAndStore"), [Role::Key, Role::Destination]);
}

#[test]
fn untyped_receiver_has_every_distinctive_method() {
    for name in get_distinctive_methods() {
        let mut platforms = [Platform::Python, Platform::Node].into_iter();
        assert!(platforms.any(|platform| infer_receiver(platform, name).is_some()), "{name}");
    }
    assert!(is_distinctive("hgetall") && !is_distinctive("get"));
    assert_eq!(get_untyped_receiver(Platform::Lua), None);
}

#[test]
fn braces_expand_as_in_a_shell() {
    assert_eq!(expand_braces("{a,b}.{,c.}D"), ["a.D", "a.c.D", "b.D", "b.c.D"]);
    assert_eq!(expand_braces("{{a,b}X,c}!"), ["aX!", "bX!", "c!"]);
}

#[test]
fn invalid_row_error_names_the_cause() {
    let parse_error = |line| row::parse_row(line, &|_| None).unwrap_err().to_string();
    assert_eq!(parse_error("get(kee)"), "unknown role `kee`");
    assert_eq!(parse_error("get(key:word)"), "unknown kind `word`");
    assert_eq!(parse_error("ops() -> value"), "unknown receiver `value`");
    assert_eq!(parse_error("get(key"), "no `)`");
}

proptest! {
    #![proptest_config(crate::create_proptest_config(256))]

    #[test]
    fn formatted_row_parses_to_the_same_row(
        names in prop::collection::vec("[a-zA-Z_.]{1,8}", 1..4),
        params in prop::collection::vec(
            (
                prop::option::of("[a-z_]{1,6}"),
                prop::sample::select(row::ROLES),
                prop::option::of(prop::sample::select(row::KINDS)),
                prop::sample::select(&["", "?", "..."][..]),
            ),
            0..5,
        ),
        words in prop::collection::vec("[A-Z]{1,6}", 0..3),
        returns in any::<bool>(),
    ) {
        let written: Vec<_> = params.iter().map(|(keyword, (role, _), kind, suffix)| {
            let keyword = keyword.as_ref().map(|item| format!("{item}=")).unwrap_or_default();
            let kind = kind.map(|(item, _)| format!(":{item}")).unwrap_or_default();
            format!("{keyword}{role}{kind}{suffix}")
        }).collect();
        let arrow = if returns { " -> ops" } else { "" };
        let line = format!("{}({}) {}{arrow}", names.join(" "), written.join(", "), words.join(" "));

        let row = row::parse_row(line.leak(), &|name| (name == "ops").then_some(ReceiverId(7))).unwrap();
        prop_assert_eq!(row.names, names);
        prop_assert_eq!(row.words, words);
        prop_assert_eq!(row.returns, returns.then_some(ReceiverId(7)));
        prop_assert_eq!(row.params.len(), params.len());
        for (read, (keyword, (_, role), kind, suffix)) in row.params.iter().zip(&params) {
            prop_assert_eq!((read.keyword, read.role, read.kind), (keyword.as_deref(), *role, kind.map(|item| item.1)));
            prop_assert_eq!((read.optional, read.variadic), (*suffix == "?", *suffix == "..."));
        }
    }

    #[test]
    fn parsed_row_has_a_name_and_parentheses(line in "(key|text|->|é|[ (),=:?.@_]){0,12}") {
        let line: &str = line.leak();
        if let Ok(row) = row::parse_row(line, &|_| None) {
            prop_assert!(!row.names.is_empty() && line.contains('(') && line.contains(')'));
        }
    }
}
