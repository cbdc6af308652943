//! Finds the scans whose items are read and whose cursor is lost, for `dropped-cursor`.
//!
//! A cursor that is returned, stored or passed to any function may reach another scan.

use rustc_hash::FxHashSet;

use super::describe_client_call;
use crate::analysis::call_stack::build_call_stack;
use crate::analysis::key_search::Leaf;
use crate::analysis::paths::may_alias;
use crate::analysis::sink::Sink;
use crate::analysis::slice::collect_bounded_slice;
use crate::facts::{Misuse, MisuseKind};
use crate::interpreter::Resolver;
use crate::ir::{Expr, ExprId, Intrinsic, parse_result_index};
use crate::semantic::{CallRef, FunctionRef};

pub fn find_dropped_cursors<'p>(resolver: &Resolver<'p>, leaves: &[Leaf<'p>]) -> Vec<Misuse> {
    let mut visited = FxHashSet::default();
    let check_leaf = |leaf: &Leaf<'p>| {
        let sink = &leaf.sink;
        let is_raw = sink.call.get_constant_argument(0).is_some_and(is_scan_name);
        if !(is_raw || is_scan_name(sink.call.get_name()))
            || !visited.insert(sink.call)
            || !drops_cursor(sink)
        {
            return None;
        }
        let mut call =
            describe_client_call(resolver, sink).filter(|call| is_scan_name(call.command))?;
        // A script in a string has no lines of its own.
        let location = build_call_stack(sink.call, &leaf.context).swap_remove(0).location;
        call.span = location.span;
        Some(Misuse { location, kind: MisuseKind::DroppedCursor(call) })
    };
    leaves.iter().filter_map(check_leaf).collect()
}

fn is_scan_name(name: &str) -> bool {
    name.as_bytes().windows(4).any(|window| window.eq_ignore_ascii_case(b"scan"))
}

fn drops_cursor<'p>(sink: &Sink<'p>) -> bool {
    let (scan, unit) = (sink.call, sink.call.unit);
    // The reply is a pair of the cursor and the items, or an object with an accessor for the items.
    let reads_items = |call: CallRef<'p>| {
        let is_accessor = match &call.arguments[..] {
            [] => sink.client.page_accessors.contains(&call.get_name()),
            [index] if call.get_name() == "__getitem__" => {
                let items_index = unit.get_semantics().first_index + 1;
                matches!(unit[index.value].expr, Expr::Int(index) if index == items_index || index == -1)
            }
            _ => false,
        };
        is_accessor
            && call.get_receiver().is_some_and(|receiver| may_alias(unit, receiver, scan.expr))
    };
    let mut scopes = vec![scan.get_function()];
    let mut index = 0;
    while let Some(&scope) = scopes.get(index) {
        scopes.extend(scope.iter_nested_functions());
        index += 1;
    }
    let iter_calls = || scopes.iter().copied().flat_map(FunctionRef::iter_calls);
    // An object's properties are read without a call.
    let reads_property = |is_expected: &dyn Fn(&str) -> bool| {
        unit.get_semantics().object_literals && scan.get_fragment().nodes.iter().any(|node| {
            matches!(&node.expr, Expr::Attr(reply, name) if is_expected(name) && may_alias(unit, *reply, scan.expr))
        })
    };
    if reads_property(&|name| sink.client.page_accessors.contains(&name)) {
        return !reads_property(&|name| name == "cursor");
    }
    let cursor = find_cursor_result(scan);
    if cursor.is_none() && !iter_calls().any(reads_items) {
        return false;
    }
    let arguments =
        iter_calls().filter(|&call| !is_conversion(call)).flat_map(|call| &call.get().arguments);
    let escaping = (arguments.map(|argument| argument.value))
        .chain(scopes.iter().flat_map(|scope| &scope.get_body().returns).map(|&(_, value)| value))
        .chain(scan.get_fragment().get().stores.iter().map(|store| store.value));
    collect_bounded_slice(unit, escaping, reads_items)
        .is_some_and(|slice| !slice.contains(&cursor.unwrap_or(scan.expr)))
}

/// Returns the cursor where `scan`, or a method of its reply, returns items, a cursor and an error.
fn find_cursor_result(scan: CallRef) -> Option<ExprId> {
    let unit = scan.unit;
    let is_page = |page: ExprId| {
        page == scan.expr
            || matches!(unit[page].expr, Expr::Call(call) if unit.get_ref(call).get_receiver()
                .is_some_and(|receiver| may_alias(unit, receiver, scan.expr)))
    };
    // Lowering adds the later results directly after their call.
    let mut pages =
        scan.get_function().iter_calls().map(|call| call.expr).filter(|&page| is_page(page));
    pages.find_map(|page| {
        let error = unit.get_code(page).find_node(ExprId(page.0 + 2))?;
        matches!(&error.expr, Expr::Attr(call, name) if *call == page && parse_result_index(name) == Some(2))
            .then_some(ExprId(page.0 + 1))
    })
}

/// Whether `call` only converts or compares its arguments, as the test for the last page does.
fn is_conversion(call: CallRef) -> bool {
    matches!(
        call.find_intrinsic(),
        Some(Intrinsic::Equals | Intrinsic::ToNumber | Intrinsic::ToText | Intrinsic::Decode)
    )
}
