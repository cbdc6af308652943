//! Converts the uses of libraries that construct their own keys to delegations.

use rustc_hash::FxHashSet;

use crate::facts::{CallLocation, Delegation, UnresolvedCall, UnresolvedKind};
use crate::interpreter::Resolver;
use crate::libraries::delegates::{self, LibraryUse, UnresolvedOption};
use crate::semantic::Files;
use crate::source::Scope;
use crate::template::{Part, Placeholder, PlaceholderFormat, UnknownReason};

/// Returns one delegation for each library in each file, and one unresolved entry for each option
/// whose value is not known.
pub fn find_delegations(
    resolver: &Resolver,
    scope: Option<&Scope>,
) -> (Vec<Delegation>, Vec<UnresolvedCall>) {
    let uses = delegates::find_library_uses(resolver);
    let unresolved = list_unresolved_options(resolver.project.files, scope, &uses);
    let create_delegation = |LibraryUse { library, span, globs, .. }| Delegation {
        span,
        library: library.to_owned(),
        globs: globs.into_iter().collect(),
    };
    let mut delegations: Vec<_> = uses.into_iter().map(create_delegation).collect();
    delegations.sort();
    (delegations, unresolved)
}

fn list_unresolved_options(
    files: &Files,
    scope: Option<&Scope>,
    uses: &[LibraryUse],
) -> Vec<UnresolvedCall> {
    let is_in_scope = |span: crate::source::Span| {
        scope.is_none_or(|scope| scope.contains(&files.sources[span.file].path))
    };
    let (mut reported, mut entries) = (FxHashSet::default(), Vec::new());
    for library_use in uses {
        let (library, is_inside) = (library_use.library, is_in_scope(library_use.span));
        for UnresolvedOption { name, span, value, is_key_prefix } in &library_use.unresolved_options
        {
            // One entry stands for all values with the same prefix, on each side of the scope.
            if !reported.insert((library, name, is_inside, value.get_prefix())) {
                continue;
            }
            // The inventory of a service must list the gap even if shared code sets the option.
            let span = if is_in_scope(*span) == is_inside { *span } else { library_use.span };
            let location = CallLocation { span, call: span, function: "".into() };
            let reason = format!(
                "the keys of {library} depend on its option `{name}`, whose value `{value}` is not known"
            );
            let mut entry = UnresolvedCall::new(location, UnresolvedKind::Key, reason);
            if *is_key_prefix {
                entry.template.push_part(Part::Text { text: value.get_prefix().into() });
                entry.template.push_part(Part::Placeholder(Placeholder {
                    name: (*name).into(),
                    format: PlaceholderFormat::Any,
                    reason: UnknownReason::External,
                }));
            }
            entries.push(entry);
        }
    }
    entries
}
