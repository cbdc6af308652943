//! Builds a fix from the first rewrite in a client's table that applies to a call.
//!
//! A rewrite applies if its patterns match, and its conditions hold for every client that the
//! receiver may be.

use super::matching::SourceCall;
use super::receivers::{PossibleClients, list_possible_clients};
use super::{FixBuilder, Request, replacement};
use crate::analysis::sink::Sink;
use crate::facts::{Applicability, Edit, Fix, FixKind};
use crate::frontend::editing::RemovalKind;
use crate::interpreter::collect_dependencies;
use crate::ir::{CallId, ClassKind, Expr, get_last_segment};
use crate::libraries::redis::rewrites::{
    Fragment, RECEIVER_VARIABLE, ResultUse, Rewrite, RewriteGroup,
};
use crate::libraries::redis::{self as clients, Encoding};
use crate::semantic::{CallRef, StaticType};
use crate::source::{Span, is_identifier_character};

impl<'p> FixBuilder<'_, 'p> {
    pub(super) fn build_rewrite(&self, request: &Request) -> Option<Fix> {
        let (sink, call) = (*self.sinks.get(&request.span)?, self.find_source_call(request.span)?);
        let (title, applicability) = match request.kind {
            FixKind::Unlink => ("Send UNLINK instead of DEL", Applicability::Safe),
            // The replies of a batch are a list, and the other fixes change its length.
            _ if sink.batch.is_some() => return None,
            // On a cluster, KEYS and SCAN do not go to the same nodes.
            FixKind::Scan if sink.cluster => return None,
            FixKind::Scan => ("Iterate with SCAN instead of KEYS", Applicability::Unsafe),
            _ => ("Send the TTL with the write", Applicability::Unsafe),
        };
        // A subclass of a client may call the old method in order to implement the new one, and an
        // interface that a client fits may not declare the new one.
        let receiver = call.lowered.get_receiver()?;
        let is_interface = matches!(
            self.resolver.project.infer_type(self.unit, receiver),
            StaticType::Instance(class) if class.kind == ClassKind::Abstract
        );
        if is_interface || matches!(self.unit[receiver].expr, Expr::This | Expr::Super) {
            return None;
        }
        let follower = match request.related {
            Some(span) => Some(self.find_source_call(span)?),
            None => None,
        };
        let deletions = match &follower {
            Some(follower) => self.find_follower_deletions(&call, follower)?,
            None => Vec::new(),
        };
        let possible_clients = list_possible_clients(self.resolver, call.lowered)?;
        let mut edits = sink.client.rewrites.iter().find_map(|rewrite| {
            let edits = self.apply_rewrite(rewrite, &call, follower.as_ref())?;
            self.meets_conditions(&rewrite.group, sink, &call, &possible_clients).then_some(edits)
        })?;
        edits.extend(deletions.into_iter().map(Edit::from_deletion));
        edits.sort();
        Some(Fix { title: title.to_owned(), applicability, edits })
    }

    fn apply_rewrite(
        &self,
        rewrite: &Rewrite,
        call: &SourceCall<'_, 'p>,
        follower: Option<&SourceCall<'_, 'p>>,
    ) -> Option<Vec<Edit>> {
        let mut bindings = vec![(RECEIVER_VARIABLE, call.written.receiver)];
        self.match_call(&rewrite.call, call, &mut bindings)?;
        match (&rewrite.follower, follower) {
            (Some(pattern), Some(follower)) => self.match_call(pattern, follower, &mut bindings)?,
            (None, None) => {}
            _ => return None,
        }
        let replaced = match rewrite.group.result {
            ResultUse::Awaited => call.written.get_outer_span(),
            _ => call.written.get_span(),
        };
        let mut edits = replacement::build_edits(
            self.file.tree.text,
            replaced,
            &rewrite.replacement,
            &bindings,
        );
        for name in &rewrite.group.names {
            let is_used = rewrite.replacement.iter().any(|fragment| {
                matches!(fragment, Fragment::Literal(text) if text.contains(get_last_segment(name)))
            });
            if is_used {
                self.bring_into_scope(name, call.lowered, &mut edits)?;
            }
        }
        Some(edits)
    }

    /// Adds an import of `name` to `edits` if it needs one. `None` if its simple name is taken.
    fn bring_into_scope(&self, name: &str, call: CallRef, edits: &mut Vec<Edit>) -> Option<()> {
        let unit = self.unit;
        if !name.contains('.') {
            let is_variable =
                self.resolver.project.files.has_relevant_outline(unit.file, name, |outline| {
                    let mut items = outline.find_items(name).iter();
                    items.any(|item| {
                        unit.find_methods(name).all(|method| method.name_span != item.name_span)
                    })
                });
            let is_parameter = (call.get_function().iter_scopes())
                .any(|function| function.params.iter().any(|parameter| &*parameter.name == name));
            return (!is_variable && !is_parameter && !unit.globals.contains_key(name))
                .then_some(());
        }
        if !self.file.has_import(name) {
            let source = &self.resolver.project.files.sources[unit.file];
            let is_qualified = |(before, _): (&str, &str)| before.ends_with('.');
            if !source.find_occurrences(get_last_segment(name)).all(is_qualified)
                || unit.globals.contains_key(get_last_segment(name))
            {
                return None;
            }
            let (span, content) = self.file.build_import(name)?;
            edits.push(Edit { span, content });
        }
        Some(())
    }

    fn meets_conditions(
        &self,
        group: &RewriteGroup,
        sink: &Sink<'p>,
        SourceCall { lowered, written }: &SourceCall<'_, 'p>,
        possible_clients: &PossibleClients,
    ) -> bool {
        let PossibleClients { receivers, lazy_flags, creators } = possible_clients;
        let has_receivers = receivers.iter().map(|&id| clients::get_receiver(id)).all(|receiver| {
            receiver.client.name == sink.client.name && group.receivers.contains(&receiver.name)
        });
        let has_laziness = group.lazy.is_none_or(|expected| {
            lazy_flags.iter().all(|&is_lazy| is_lazy == expected)
                && (expected || !lowered.is_awaited)
        });
        let has_creators = group.created_by.is_empty()
            || creators.iter().all(|creator| group.created_by.contains(&creator.as_str()));
        let has_equivalent_result = match group.result {
            ResultUse::Any => true,
            ResultUse::Unused => lowered.is_discarded || written.is_value_ignored(),
            ResultUse::Tested => lowered.is_discarded || written.is_condition(),
            ResultUse::Iterated => written.is_iterated(),
            ResultUse::Awaited => written.is_await_operand(),
        };
        let transform = &sink.key_transform;
        let has_plain_keys = transform.mapper.is_none()
            && transform.affixes.is_empty()
            && transform.encoding == Encoding::Utf8;
        has_receivers
            && has_laziness
            && has_creators
            && has_equivalent_result
            && (has_plain_keys || !group.raw_keys)
            && !group.not_with.iter().any(|package| (self.get_versions)().has_artifact(package))
            && (group.since.iter())
                .all(|(artifact, version)| !(self.get_versions)().has_older(artifact, version))
    }

    /// The text to delete with `follower`. `None` unless its arguments can be evaluated at `call`,
    /// and it is sent through the same client, either always or depending on the result of `call`.
    fn find_follower_deletions(
        &self,
        call: &SourceCall<'_, 'p>,
        follower: &SourceCall<'_, 'p>,
    ) -> Option<Vec<Span>> {
        let (unit, earlier, later) = (self.unit, call.lowered, follower.lowered);
        let removal = self.file.find_removal(&call.written, &follower.written)?;
        if let RemovalKind::Guarded { condition } = removal.kind {
            let tested = collect_dependencies(unit, unit[later.guard?].condition);
            let has_side_effect = (earlier.id.0 + 1..later.id.0).map(CallId).any(|id| {
                let other = unit.get_ref(id);
                condition.contains(other.name_span) && other.find_intrinsic().is_none()
            });
            if !tested.contains(&earlier.expr) || has_side_effect {
                return None;
            }
        }
        // The text before the call names every variable that its statement assigns.
        let split_words = |span| {
            self.file.tree.get_text(span).split(|character| !is_identifier_character(character))
        };
        let prefix = Span { end: call.written.get_span().start, ..removal.predecessor };
        let uses_later_value = split_words(follower.written.get_argument_text_span())
            .any(|word| !word.is_empty() && split_words(prefix).any(|assigned| assigned == word));
        // The comment would cover the next statement instead.
        let is_suppressed = (unit.directives.iter())
            .any(|(_, covered)| covered.is_some_and(|covered| covered.contains(later.name_span)));
        let is_removable = later.is_discarded
            && earlier.is_awaited == later.is_awaited
            && self.sinks.contains_key(&later.name_span)
            && self.has_same_client(call, follower);
        (is_removable && !uses_later_value && !is_suppressed).then_some(removal.deletions)
    }

    /// Whether the receiver of `call` is that of `follower`, or is derived from it by calls.
    fn has_same_client(&self, call: &SourceCall<'_, 'p>, follower: &SourceCall<'_, 'p>) -> bool {
        let unit = self.unit;
        let expected_text = self.file.tree.get_text(follower.written.receiver);
        if self.file.tree.get_text(call.written.receiver) == expected_text {
            return true;
        }
        let find_parent = |&expr: &_| match unit[unit.resolve_definition(expr)].expr {
            Expr::Call(source) => unit.get_ref(source).get_receiver(),
            _ => None,
        };
        std::iter::successors(call.lowered.get_receiver(), find_parent).any(|ancestor| {
            Some(ancestor) == follower.lowered.get_receiver()
                || matches!(unit[ancestor].expr, Expr::Name(_) | Expr::Attr(..) | Expr::Call(_))
                    && self.file.tree.get_text(unit[ancestor].span) == expected_text
        })
    }
}
