//! Every key-bearing method that reflection found is in the tables, or has a reason not to be.

use std::collections::{BTreeMap, BTreeSet};

use globset::{Glob, GlobMatcher};
use redislint::libraries::redis::{self as clients, Method, Receiver};

use crate::read_fixture;

/// `redis.Redis#json` is what that class's `json()` returns.
fn resolve_receiver(class: &str) -> &'static Receiver {
    let mut path = class.split('#');
    let id = path
        .next()
        .and_then(clients::find_receiver_by_type)
        .unwrap_or_else(|| panic!("no receiver for {class}"));
    path.fold(clients::get_receiver(id), |owner, name| {
        clients::get_receiver(owner.methods[name][0].returns.unwrap())
    })
}

fn accepts_argument_count(method: &Method, count: usize) -> bool {
    let required = method.params.iter().filter(|param| !param.optional && !param.variadic).count();
    required <= count
        && (count <= method.params.len() || method.params.iter().any(|param| param.variadic))
}

/// `class.method` for each method with no row, and `class.method/arity` for each overload with none.
fn list_untabled_methods() -> Vec<String> {
    let mut missing = Vec::new();
    for line in read_fixture("methods.txt").lines() {
        let (class, methods) = line.split_once(' ').expect("a class has methods");
        let receiver = resolve_receiver(class);
        for method in methods.split(' ') {
            let (name, arities) = method.split_once('/').unwrap_or((method, ""));
            let Some(rows) = receiver.methods.get(name) else {
                missing.push(format!("{class}.{}", name.strip_suffix("Async").unwrap_or(name)));
                continue;
            };
            let arities = arities.split_terminator(',').map(|arity| arity.parse().unwrap());
            let unmatched =
                arities.filter(|&arity| !rows.iter().any(|row| accepts_argument_count(row, arity)));
            missing.extend(
                unmatched
                    .map(|arity| format!("{class}.{}/{arity}", name.trim_end_matches("Async"))),
            );
        }
    }
    missing
}

#[test]
fn each_method_has_a_row_or_a_reason() {
    let reasons: BTreeMap<String, Vec<String>> =
        toml::from_str(&read_fixture("untabled.toml")).unwrap();
    let exemptions: Vec<GlobMatcher> = reasons
        .values()
        .flatten()
        .map(|glob| Glob::new(&format!("*{glob}")).unwrap().compile_matcher())
        .collect();
    let missing = list_untabled_methods();

    let unexplained: BTreeSet<_> = missing
        .iter()
        .filter(|name| !exemptions.iter().any(|exemption| exemption.is_match(name)))
        .collect();
    assert!(unexplained.is_empty(), "no row and no reason: {unexplained:#?}");

    let unused =
        exemptions.iter().filter(|exemption| !missing.iter().any(|name| exemption.is_match(name)));
    let unused: Vec<_> = unused.map(|exemption| exemption.glob().glob()).collect();
    assert!(unused.is_empty(), "globs that match no method: {unused:#?}");
}
