//! Finds the calls that have a function's name and no known target, which may be its callers.

use crate::interpreter::Resolver;
use crate::ir::FunctionKind;
use crate::semantic::{CallRef, FunctionRef, StaticType, Usage};
use crate::source::FileId;
use crate::syntax::ItemKind;

impl<'p> Resolver<'p> {
    /// Whether a call by the name of `function` reaches no function of the project. Where receivers
    /// are implicit, the lookup may then have missed the receiver that has it.
    pub(super) fn has_unresolved_implicit_call(&self, function: FunctionRef<'p>) -> bool {
        let (files, name) = (self.project.files, &*function.get().name);
        if !function.unit.get_semantics().implicit_calls
            || self.get_flow().is_standard_name(function.unit, name)
        {
            return false;
        }
        let units = files.load_referencing_units(&files.select_files(Usage::Any, name), name);
        let mut calls = units.into_iter().flat_map(|unit| unit.find_calls(name));
        calls.any(|call| {
            function.accepts_arguments_of(call) && self.get_targets(call).functions.is_empty()
        })
    }

    /// Whether a class that no client reaches, and that another file uses, declares a method with
    /// the name of `method`.
    pub(super) fn has_method_name_collision(&self, method: FunctionRef<'p>) -> bool {
        let (project, name) = (&self.project, &*method.get().name);
        let (files, Some(class)) = (project.files, method.get_class()) else { return false };
        let declares_unrelated_method = |&file: &FileId| {
            if self.library_flow.units.contains_key(&file)
                || !files.has_same_platform(file, class.unit.file)
            {
                return false;
            }
            let units = files
                .load_units_where(&[file], |outline| outline.has_item(ItemKind::Function, name));
            let mut owners = units
                .into_iter()
                .flat_map(|unit| unit.find_methods(name))
                .filter_map(FunctionRef::get_class);
            owners.any(|owner| !project.are_related(owner, class) && project.is_imported(owner))
        };
        self.is_name_evidence(method)
            && files
                .select_files(Usage::FunctionDeclaration, name)
                .iter()
                .any(declares_unrelated_method)
    }

    /// Whether a call by the name of `method` on a receiver of unknown class suggests that method.
    pub(super) fn is_name_evidence(&self, method: FunctionRef<'p>) -> bool {
        let may_be_property =
            method.unit.get_semantics().object_literals && !method.name.is_empty();
        // A class that is imported by path is named where its static method is called.
        let is_static =
            method.unit.get_semantics().path_imports && method.kind == FunctionKind::ClassMethod;
        (method.class.is_some() || may_be_property)
            && !is_static
            && !method.unit.get_semantics().statically_typed
            && !method.is_constructor()
            && !self.get_flow().is_standard_name(method.unit, &method.name)
    }

    /// Returns the calls by the name of `method` on receivers of unknown class.
    pub(super) fn list_unattributed_calls(&self, method: FunctionRef<'p>) -> Vec<CallRef<'p>> {
        if !self.is_name_evidence(method) {
            return Vec::new();
        }
        let (project, files, name) = (&self.project, self.project.files, &*method.get().name);
        let mut selected = files.select_files(Usage::Qualified, name).to_vec();
        selected.retain(|&file| files.has_same_platform(file, method.unit.file));
        let units = files.load_referencing_units(&selected, name);
        let is_unattributed = |&call: &CallRef<'p>| {
            call.get_receiver().is_some_and(|receiver| {
                matches!(project.infer_type(call.unit, receiver), StaticType::Unknown)
            }) && !call.is_in_test()
                && method.accepts_arguments_of(call)
                && self.get_targets(call).is_opaque
        };
        units.into_iter().flat_map(|unit| unit.find_calls(name)).filter(is_unattributed).collect()
    }
}
