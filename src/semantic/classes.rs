//! The class hierarchy: ancestors, subclasses, overrides and member lookup.

use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use elsa::sync::FrozenMap;
use rustc_hash::FxHashSet;

use super::{ClassRef, FunctionRef, Project, Symbol, Unit};
use crate::ir::{Expr, ExprId, FunctionKind, Store, Type, get_last_segment};
use crate::limits::MAX_ANCESTORS;
use crate::source::FileId;

/// Searching this many classes for a member costs about as much as looking up an earlier result.
const MAX_UNINDEXED_ANCESTORS: usize = 4;

/// A class and everything that it inherits from.
#[derive(Default)]
pub struct Ancestors<'p> {
    /// The class itself, then its ancestors, each before its own bases.
    pub classes: Vec<ClassRef<'p>>,
    /// The qualified names of the bases that are not in the project.
    pub external: Vec<Arc<str>>,
    owners_by_member: FrozenMap<CompactString, Box<[ClassRef<'p>]>>,
}

/// A field or method whose declared type is a type parameter of its class.
pub struct GenericMember<'p> {
    pub name: &'p str,
    pub is_method: bool,
}

impl<'p> Ancestors<'p> {
    pub(super) fn new(classes: Vec<ClassRef<'p>>) -> Self {
        Self { classes, ..Self::default() }
    }

    /// A subsequence of `classes` that has each class which declares or assigns `member`.
    pub fn list_possible_owners(&self, member: &str) -> &[ClassRef<'p>] {
        if self.classes.len() <= MAX_UNINDEXED_ANCESTORS {
            return &self.classes;
        }
        self.owners_by_member.get(member).unwrap_or_else(|| {
            let is_owner = |class: &ClassRef| {
                class.declares_member(member) || class.iter_stores(member).next().is_some()
            };
            let owners = self.classes.iter().copied().filter(is_owner).collect();
            self.owners_by_member.insert(member.into(), owners)
        })
    }

    pub fn has_external_base(&self, simple_name: &str) -> bool {
        self.external.iter().any(|base| get_last_segment(base) == simple_name)
    }
}

impl<'p> ClassRef<'p> {
    /// Whether it has a field, method or nested class of this name, not counting inherited ones.
    pub fn declares_member(self, name: &str) -> bool {
        self.find_field(name).is_some()
            || self.has_method(name)
            || self.find_nested_class(name).is_some()
    }

    /// Whether it only declares the properties that objects of any origin have.
    pub fn is_record_type(self) -> bool {
        self.unit.get_semantics().object_literals
            && self.kind == crate::ir::ClassKind::Abstract
            && self.methods.is_empty()
            && self.fields.iter().all(|field| field.value.is_none())
    }

    pub fn has_method(self, name: &str) -> bool {
        self.find_methods(name).next().is_some()
    }

    /// Whether every member of this name that the class declares is private.
    pub fn is_member_private(self, name: &str) -> bool {
        self.declares_member(name)
            && self.find_field(name).is_none_or(|field| field.is_private)
            && self.find_methods(name).all(|method| method.is_private)
    }

    /// Returns the assignments that its own methods make to its field `name`.
    pub fn iter_stores(self, name: &str) -> impl Iterator<Item = &'p Store> + use<'p> {
        let unit = self.unit;
        unit.find_stores(name).filter(move |store| {
            let class = unit.get_ref(store.function).get_enclosing_class();
            let mut enclosing = class.into_iter().flat_map(Self::iter_scopes);
            match store.object.map(|object| &unit[object].expr) {
                None => unit.get_semantics().implicit_this && enclosing.any(|class| class == self),
                Some(Expr::This) => enclosing.next() == Some(self),
                Some(Expr::Name(class)) => *class == self.name,
                Some(&Expr::Class(class)) => class == self.id,
                Some(_) => false,
            }
        })
    }

    fn defines_member(self, name: &str) -> bool {
        self.declares_member(name) || self.iter_stores(name).next().is_some()
    }
}

impl<'p> Project<'p> {
    pub fn get_ancestors(&self, class: ClassRef<'p>) -> &Ancestors<'p> {
        let class = self.get_whole_class(class);
        let of_file = self.ancestors[class.unit.file.0 as usize]
            .get_or_init(|| class.unit.iter_classes().map(|_| OnceLock::new()).collect());
        of_file[class.id.0 as usize].get_or_init(|| {
            if class.unit.get_semantics().structural_types {
                return self.collect_structural_ancestors(class);
            }
            let (mut ancestors, mut visited) = (Ancestors::default(), FxHashSet::default());
            self.collect_ancestors(class, &mut visited, &mut ancestors);
            if visited.len() > *MAX_ANCESTORS {
                self.record_ancestor_limit(class);
            }
            ancestors.classes.reverse();
            ancestors
        })
    }

    pub(super) fn record_ancestor_limit(&self, class: ClassRef<'p>) {
        let reason = format!(
            "a class has more than {} ancestors; the others were not searched",
            *MAX_ANCESTORS
        );
        self.record_exceeded_limit(class.name_span, reason);
    }

    fn collect_ancestors(
        &self,
        class: ClassRef<'p>,
        visited: &mut FxHashSet<ClassRef<'p>>,
        ancestors: &mut Ancestors<'p>,
    ) {
        if !visited.insert(class) || visited.len() > *MAX_ANCESTORS {
            return;
        }
        for base in self.resolve_bases(class).into_iter().rev() {
            match base {
                Symbol::Class(base) => self.collect_ancestors(base, visited, ancestors),
                Symbol::External(path) => ancestors.external.push(path),
                _ => {}
            }
        }
        ancestors.classes.push(class);
    }

    /// Returns the bases of `class` in order. A base that is a variable gives each of its values.
    pub(super) fn resolve_bases(&self, class: ClassRef<'p>) -> Vec<Symbol<'p>> {
        let bases = class.get().bases.iter();
        let bases = bases.map(|base| self.resolve_type_name(class.unit, class.outer, &base.name));
        bases
            .flat_map(|base| match base {
                Symbol::Global(unit, alias) => self.expand_type_alias(unit, alias),
                base => vec![base],
            })
            .collect()
    }

    /// Returns the classes that the alias defined by `alias` may stand for.
    pub fn expand_type_alias(&self, unit: &'p Unit, alias: ExprId) -> Vec<Symbol<'p>> {
        let (mut pending, mut classes) = (vec![(unit, alias)], Vec::new());
        let mut visited = FxHashSet::default();
        while let Some((unit, expr)) = pending.pop() {
            let expr = unit.resolve_definition(expr);
            if !visited.insert((unit.file, expr)) {
                continue;
            }
            let symbols = match &unit[expr].expr {
                &Expr::Select { then, otherwise, .. } => {
                    pending.extend([(unit, otherwise), (unit, then)]);
                    continue;
                }
                Expr::Phi(options) => {
                    pending.extend(options.iter().rev().map(|&option| (unit, option)));
                    continue;
                }
                &Expr::Class(class) => vec![Symbol::Class(unit.get_ref(class))],
                Expr::Type(written) => (written.iter_alternatives())
                    .map(|alternative| self.resolve_type_name(unit, None, &alternative.name))
                    .collect(),
                _ => self.resolve_reference(unit, expr).into_iter().collect(),
            };
            for symbol in symbols {
                match symbol {
                    Symbol::Global(unit, expr) => pending.push((unit, expr)),
                    symbol => classes.push(symbol),
                }
            }
        }
        classes
    }

    pub fn is_subclass_of(&self, class: ClassRef<'p>, ancestor: ClassRef<'p>) -> bool {
        class == ancestor || self.get_ancestors(class).classes.contains(&ancestor)
    }

    /// Whether one of the two classes inherits from the other, or they are the same.
    pub fn are_related(&self, first: ClassRef<'p>, second: ClassRef<'p>) -> bool {
        self.is_subclass_of(first, second) || self.is_subclass_of(second, first)
    }

    /// Whether `class` or one of its ancestors in the project declares or assigns `name`.
    pub fn has_member(&self, class: ClassRef<'p>, name: &str) -> bool {
        self.get_ancestors(class).classes.iter().any(|ancestor| ancestor.defines_member(name))
    }

    /// Whether a subclass has its own `member`, or takes one from a mixin.
    pub fn is_redefined(&self, class: ClassRef<'p>, member: &str) -> bool {
        self.redefinitions.get_or_compute((class, member.into()), || {
            tracing::debug!(class = &*class.name, member, "searching for redefinitions");
            let ancestors = &self.get_ancestors(class).classes;
            let redefines =
                |other: &ClassRef| other.defines_member(member) && !ancestors.contains(other);
            let has_mixins = class.unit.get_semantics().open_objects;
            self.may_define_elsewhere(ancestors, member)
                && self.find_subclasses(class).iter().any(|&subclass| {
                    redefines(&subclass)
                        || has_mixins && self.get_ancestors(subclass).classes.iter().any(redefines)
                })
        })
    }

    /// Whether a class other than `classes` may define `member`. This spares the search for
    /// subclasses, which parses every file that names a base class.
    fn may_define_elsewhere(&self, classes: &[ClassRef<'p>], member: &str) -> bool {
        let has_other_class = |file: FileId| {
            let mut units = classes.iter().map(|class| class.unit);
            units
                .find(|unit| unit.file == file)
                .is_none_or(|unit| unit.iter_classes().nth(1).is_some())
        };
        self.files.selects_any_file(super::Usage::Definition, member, has_other_class)
    }

    pub fn find_direct_subclasses(&self, base: ClassRef<'p>) -> Arc<[ClassRef<'p>]> {
        self.direct_subclasses.get_or_compute(base, || {
            tracing::debug!(class = &*base.name, "searching for subclasses");
            let mut subclasses = Vec::new();
            let mut names = vec![(base.unit, &*base.get().name)];
            if base.unit.get_semantics().structural_types {
                (subclasses, names) = (self.find_structural_subclasses(base), Vec::new());
            }
            let mut visited = FxHashSet::default();
            while let Some((home, name)) = names.pop() {
                if name.is_empty() || !visited.insert((home.file, name)) {
                    continue;
                }
                let files = match base.outer {
                    Some(_) => self.select_referrers(&Symbol::Class(base), name),
                    None => self.select_importers(home, name),
                };
                for unit in self.files.load_subclassing_units(files, name) {
                    let has_base = |class: &ClassRef<'p>| {
                        self.resolve_bases(*class).contains(&Symbol::Class(base))
                    };
                    subclasses.extend(unit.find_classes_extending(name).filter(has_base));
                    names.extend(unit.find_aliases(name).map(|alias| (unit, alias)));
                }
            }
            subclasses.sort_unstable();
            subclasses.dedup();
            subclasses.iter().for_each(|subclass| self.record_dependency(subclass.unit));
            subclasses.into()
        })
    }

    /// Returns every class below `class`, in breadth-first order.
    pub fn find_subclasses(&self, class: ClassRef<'p>) -> Arc<[ClassRef<'p>]> {
        self.subclasses.get_or_compute(class, || {
            let mut visited = FxHashSet::from_iter([class]);
            let (mut subclasses, mut level) = (Vec::new(), vec![class]);
            for _ in 1..*MAX_ANCESTORS {
                level = (level.iter())
                    .flat_map(|&base| self.find_direct_subclasses(base).to_vec())
                    .filter(|&subclass| visited.insert(subclass))
                    .collect();
                if level.is_empty() {
                    return subclasses.into();
                }
                subclasses.extend(&level);
            }
            let reason = format!(
                "a class has more than {} levels of subclasses; the others were not searched",
                *MAX_ANCESTORS
            );
            self.record_exceeded_limit(class.name_span, reason);
            subclasses.into()
        })
    }

    /// Returns the overloads of `name` in the nearest ancestor of `class` that declares it.
    pub fn list_inherited_methods(&self, class: ClassRef<'p>, name: &str) -> Vec<FunctionRef<'p>> {
        let mut ancestors = self.get_ancestors(class).classes.iter();
        let owner = ancestors.find(|ancestor| ancestor.has_method(name));
        owner.into_iter().flat_map(|owner| owner.find_methods(name)).collect()
    }

    /// Returns `function`, its overloads and their overrides.
    pub fn list_dispatch_targets(&self, function: FunctionRef<'p>) -> Vec<FunctionRef<'p>> {
        let Some(class) = function.get_class() else { return vec![function] };
        let name = &function.name;
        let mut targets: Vec<_> = class.find_methods(name).collect();
        if class.unit.get_semantics().structural_types {
            let implementations = function.is_abstract.then(|| self.find_subclasses(class));
            for &subclass in implementations.iter().flat_map(|all| all.iter()) {
                targets.extend(self.list_inherited_methods(subclass, name));
            }
        } else if !function.is_constructor() && self.is_redefined(class, name) {
            let subclasses = self.find_subclasses(class);
            targets.extend(subclasses.iter().flat_map(|subclass| subclass.find_methods(name)));
        }
        targets
    }

    /// Returns the members of the generic class `base` whose type is the type parameter to which
    /// `subclass` passes `argument`.
    pub fn list_members_of_type_argument(
        &self,
        subclass: ClassRef<'p>,
        base: &'p Type,
        argument: &Type,
    ) -> Vec<GenericMember<'p>> {
        let Symbol::Class(class) =
            self.resolve_type_name(subclass.unit, subclass.outer, &base.name)
        else {
            return Vec::new();
        };
        let index = base.arguments.iter().position(|other| std::ptr::eq(other, argument));
        let Some(parameter) = index.and_then(|index| class.get().type_parameters.get(index)) else {
            return Vec::new();
        };
        let is_parameter = |declared: &Option<Type>| {
            declared
                .as_ref()
                .is_some_and(|declared| declared.get_parameter_name() == Some(parameter))
        };
        let fields = class.get().fields.iter().filter(|field| is_parameter(&field.declared));
        let methods = class.iter_methods().filter(|method| is_parameter(&method.return_type));
        (fields.map(|field| GenericMember { name: &field.name, is_method: false }))
            .chain(methods.map(|method| GenericMember {
                name: &method.get().name,
                is_method: method.kind != FunctionKind::Property,
            }))
            .collect()
    }

    /// Whether `method` is marked as an override, and no class of the project declares its base.
    pub fn overrides_external_method(&self, method: FunctionRef<'p>) -> bool {
        let is_marked = method
            .annotations
            .iter()
            .any(|annotation| annotation.get_simple_name().eq_ignore_ascii_case("override"));
        is_marked
            && method.get_class().is_some_and(|class| {
                self.get_ancestors(class).classes[1..]
                    .iter()
                    .all(|ancestor| !ancestor.has_method(&method.name))
            })
    }

    /// Returns the default of the parameter at `index` that `method` takes from a method that it overrides.
    pub fn find_inherited_default(
        &self,
        method: FunctionRef<'p>,
        index: usize,
    ) -> Option<(&'p Unit, ExprId)> {
        if !method.unit.get_semantics().inherits_defaults {
            return None;
        }
        let ancestors = self.get_ancestors(method.get_class()?).classes[1..].iter();
        let mut overridden = ancestors
            .flat_map(|base| base.find_methods(&method.get().name))
            .filter(|&base| self.is_override_of(method, base));
        overridden.find_map(|base| Some((base.unit, base.params.get(index)?.default?)))
    }

    /// Whether a call that is declared to reach `base` may run `method` instead.
    pub fn is_override_of(&self, method: FunctionRef<'p>, base: FunctionRef<'p>) -> bool {
        let (Some(class), Some(base_class)) =
            (method.get_enclosing_class(), base.get_enclosing_class())
        else {
            return false;
        };
        method.name == base.name
            && !method.is_constructor()
            && class != base_class
            && !base_class.is_final()
            && self.is_subclass_of(class, base_class)
            && class
                .find_methods(&method.name)
                .filter(|overload| overload.has_same_arity(base))
                .max_by_key(|overload| overload.count_matching_parameter_types(base))
                == Some(method)
    }
}

impl FunctionRef<'_> {
    /// Whether the two could have the same signature.
    pub fn has_same_arity(self, other: Self) -> bool {
        !self.unit.get_semantics().overloads || self.params.len() == other.params.len()
    }

    /// Counts the parameters that are declared with the same type. With generics, an override can
    /// match fewer than all.
    pub fn count_matching_parameter_types(self, other: Self) -> usize {
        let get_type_name =
            |parameter: &crate::ir::Parameter| Some(parameter.declared.as_ref()?.name.clone());
        let pairs = self.params.iter().zip(&other.params);
        pairs.filter(|(first, second)| get_type_name(first) == get_type_name(second)).count()
    }
}
