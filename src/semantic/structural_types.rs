//! The class hierarchy of a language with structural types.
//!
//! The input is the files that `packages` selects by their declarations. A class has the members of
//! what it embeds, and implements every interface whose methods it has.

use rustc_hash::FxHashSet;

use super::{Ancestors, ClassRef, FunctionRef, Project, StaticType, Symbol, Unit};
use crate::frontend::DeclarationKind;
use crate::ir::{ClassKind, Type, get_last_segment};
use crate::limits::MAX_ANCESTORS;

impl ClassRef<'_> {
    /// Whether no instance of another class can stand for one of this class.
    pub fn is_final(self) -> bool {
        self.unit.get_semantics().structural_types && self.kind != ClassKind::Abstract
    }
}

impl<'p> Project<'p> {
    /// Returns the class to which `class` adds methods if it is a part, or else `class`.
    pub fn get_whole_class(&self, class: ClassRef<'p>) -> ClassRef<'p> {
        if class.kind == ClassKind::Part
            && let Symbol::Class(whole) =
                self.resolve_type_name(class.unit, None, &class.get().name)
        {
            return whole;
        }
        class
    }

    /// Returns `class` and its parts, which hold the methods that other files declare.
    fn list_parts(&self, class: ClassRef<'p>) -> Vec<ClassRef<'p>> {
        let (kind, name) = (DeclarationKind::ReceiverType, &*class.get().name);
        let units = self.files.load_declaring_siblings(class.unit.file, kind, name).into_iter();
        let parts = units.flat_map(Unit::iter_classes).filter(|&other| {
            other.kind == ClassKind::Part && *other.name == *name && other != class
        });
        std::iter::once(class).chain(parts).collect()
    }

    /// Returns `class` and what it embeds, the shallowest first, each followed by its parts.
    fn collect_embedded_classes(&self, class: ClassRef<'p>) -> Ancestors<'p> {
        let mut ancestors = Ancestors::new(self.list_parts(class));
        let mut index = 0;
        while let Some(&embedder) = ancestors.classes.get(index) {
            index += 1;
            if index > *MAX_ANCESTORS && !embedder.bases.is_empty() {
                self.record_ancestor_limit(class);
                break;
            }
            for base in self.resolve_bases(embedder) {
                match base {
                    Symbol::Class(base) if !ancestors.classes.contains(&base) => {
                        ancestors.classes.extend(self.list_parts(base))
                    }
                    Symbol::External(path) => ancestors.external.push(path),
                    _ => {}
                }
            }
        }
        ancestors
    }

    /// Returns the embedded classes of `class`, and then the interfaces that it implements.
    pub(super) fn collect_structural_ancestors(&self, class: ClassRef<'p>) -> Ancestors<'p> {
        let mut ancestors = self.collect_embedded_classes(class);
        if class.kind == ClassKind::Abstract {
            return ancestors;
        }
        let methods = ancestors.classes.iter().flat_map(|class| class.iter_methods());
        let mut candidates: Vec<_> = methods
            .filter(|method| !method.is_constructor())
            .flat_map(|method| self.list_method_owners(DeclarationKind::InterfaceMethod, method))
            .collect();
        let (mut interfaces, mut visited) = (Vec::new(), FxHashSet::default());
        while let Some(interface) = candidates.pop() {
            if interface.kind == ClassKind::Abstract
                && visited.insert(interface)
                && self.has_methods_of(&ancestors, interface)
            {
                candidates.extend(self.list_embedders(interface));
                interfaces.push(interface);
            }
        }
        interfaces.retain(|interface| !ancestors.classes.contains(interface));
        interfaces.sort_unstable();
        ancestors.classes.extend(interfaces);
        ancestors
    }

    /// Returns the classes that declare a method with the name of `method`.
    fn list_method_owners(&self, kind: DeclarationKind, method: FunctionRef) -> Vec<ClassRef<'p>> {
        let units = self.files.load_declaring_units(kind, &method.name).into_iter();
        let methods = units.flat_map(|unit| unit.find_methods(&method.name));
        methods.filter_map(FunctionRef::get_class).map(|part| self.get_whole_class(part)).collect()
    }

    fn has_methods_of(&self, implementation: &Ancestors<'p>, interface: ClassRef<'p>) -> bool {
        let has_method = |required: FunctionRef<'p>| {
            let mut classes = implementation.classes.iter();
            match classes.find_map(|class| class.find_methods(&required.name).next()) {
                Some(method) => may_have_same_signature(self, method, required),
                None => (implementation.external.iter())
                    .any(|base| self.external_names.has_method(base, &required.name)),
            }
        };
        let required = self.collect_embedded_classes(interface).classes;
        required.into_iter().flat_map(ClassRef::iter_methods).all(has_method)
    }

    /// Returns the classes that embed `base` directly, possibly under an alias.
    fn list_embedders(&self, base: ClassRef<'p>) -> Vec<ClassRef<'p>> {
        let (mut embedders, mut names, mut index) = (Vec::new(), vec![&*base.get().name], 0);
        while let Some(&name) = names.get(index) {
            index += 1;
            for unit in self.files.load_declaring_units(DeclarationKind::Embedded, name) {
                let embeds = |&class: &ClassRef<'p>| {
                    self.resolve_bases(class).contains(&Symbol::Class(base))
                };
                embedders.extend(unit.find_classes_extending(name).filter(embeds));
                for alias in unit.find_aliases(name) {
                    if !names.contains(&alias) {
                        names.push(alias);
                    }
                }
            }
        }
        embedders
    }

    /// Returns the classes that embed `base` directly, and those that implement it.
    pub(super) fn find_structural_subclasses(&self, base: ClassRef<'p>) -> Vec<ClassRef<'p>> {
        let mut subclasses = self.list_embedders(self.get_whole_class(base));
        if base.kind != ClassKind::Abstract {
            return subclasses;
        }
        // An implementation has every method, and the longest name selects the fewest files.
        let methods =
            self.get_ancestors(base).classes.iter().flat_map(|class| class.iter_methods());
        let Some(method) = methods.max_by_key(|method| method.name.len()) else {
            return subclasses;
        };
        let mut candidates = self.list_method_owners(DeclarationKind::Method, method);
        candidates.extend(self.list_method_owners(DeclarationKind::InterfaceMethod, method));
        let mut visited = FxHashSet::default();
        while let Some(class) = candidates.pop() {
            if visited.insert(class) {
                candidates.extend(self.list_embedders(class));
                if class != base && self.is_subclass_of(class, base) {
                    subclasses.push(class);
                }
            }
        }
        subclasses
    }

    /// Returns the embedded field of `class` through which it has the project's member `name`.
    pub fn find_promoting_field(&self, class: ClassRef<'p>, name: &str) -> Option<&'p str> {
        if !class.is_final() || class.kind == ClassKind::Newtype || class.bases.is_empty() {
            return None;
        }
        let ancestors = &self.get_ancestors(class).classes;
        let owner = *ancestors.iter().find(|ancestor| ancestor.declares_member(name))?;
        if self.get_whole_class(owner) == class {
            return None;
        }
        let leads_to_owner = |base: &&'p Type| {
            matches!(self.resolve_type_name(class.unit, None, &base.name), Symbol::Class(embedded)
                if self.is_subclass_of(embedded, owner))
        };
        class.get().bases.iter().find(leads_to_owner).map(|base| get_last_segment(&base.name))
    }

    /// Returns the type whose values represent those of `class` if it is a newtype, and the
    /// function in whose scope it is written.
    pub fn find_underlying_type(&self, class: ClassRef<'p>) -> Option<(&'p Type, FunctionRef<'p>)> {
        if class.kind != ClassKind::Newtype {
            return None;
        }
        let ancestors = self.get_ancestors(class).classes.iter();
        let newtypes = ancestors.filter(|ancestor| ancestor.kind == ClassKind::Newtype);
        newtypes.copied().find_map(|newtype| {
            let base = newtype.get().bases.first()?;
            let symbol = self.resolve_type_name(newtype.unit, None, &base.name);
            matches!(symbol, Symbol::External(_))
                .then(|| (base, newtype.unit.get_ref(newtype.body)))
        })
    }

    /// Returns the method `name` of the static type of `receiver`, if that is a newtype.
    pub fn find_newtype_method(
        &self,
        receiver: super::Ref<'p, crate::ir::ExprId>,
        name: &str,
    ) -> Option<FunctionRef<'p>> {
        if !receiver.unit.get_semantics().structural_types {
            return None;
        }
        let StaticType::Instance(class) = self.infer_type(receiver.unit, receiver.id) else {
            return None;
        };
        self.find_underlying_type(class)?;
        self.list_inherited_methods(class, name).pop().filter(|method| !method.is_abstract)
    }
}

/// Aliases can give a type another name, so two types differ only if both are standard types, or
/// both resolve to classes of the project.
fn may_have_same_signature<'p>(
    project: &Project<'p>,
    first: FunctionRef<'p>,
    second: FunctionRef<'p>,
) -> bool {
    let is_standard = |name: &str| first.unit.language.find_standard_type(name).is_some();
    let resolve_class = |function: FunctionRef<'p>, declared: &'p Type| match project
        .resolve_type_name(function.unit, None, &declared.name)
    {
        Symbol::Class(class) => Some(class),
        _ => None,
    };
    let may_be_equal = |left: &'p Option<Type>, right: &'p Option<Type>| {
        let (Some(left), Some(right)) = (left, right) else { return true };
        if is_standard(&left.name) || is_standard(&right.name) {
            return left.name == right.name
                || !is_standard(&left.name)
                || !is_standard(&right.name);
        }
        let classes = resolve_class(first, left).zip(resolve_class(second, right));
        classes.is_none_or(|(left, right)| left == right)
    };
    let (first, second) = (first.get(), second.get());
    let mut parameters = first.params.iter().zip(&second.params);
    first.params.len() == second.params.len()
        && first.later_result_types.len() == second.later_result_types.len()
        && may_be_equal(&first.return_type, &second.return_type)
        && parameters.all(|(first, second)| may_be_equal(&first.declared, &second.declared))
}
