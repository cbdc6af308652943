//! Adds the members that Lombok generates, and that the compiler generates for a record.

use rustc_hash::FxHashSet;

use super::Lowering;
use crate::frontend::lowering::{create_named_type, create_parameter};
use crate::ir::*;
use crate::source::Span;

/// The name and parameter count of each method of a class.
type Signatures = FxHashSet<(Name, usize)>;

fn find_annotation<'a>(annotations: &'a [Annotation], name: &str) -> Option<&'a Annotation> {
    annotations.iter().find(|annotation| annotation.get_simple_name() == name)
}

fn has_any_annotation(annotations: &[Annotation], names: &[&str]) -> bool {
    annotations.iter().any(|annotation| names.contains(&annotation.get_simple_name()))
}

impl Lowering<'_> {
    pub(super) fn generate_members(&mut self, class: ClassId, is_record: bool) {
        self.apply_default_modifiers(class);
        let module = &self.builder.module;
        let methods = module[class].methods.iter().map(|&method| &module[method]);
        let mut signatures =
            methods.map(|method| (method.name.clone(), method.params.len())).collect();
        self.generate_constructors(class, is_record, &mut signatures);
        for index in 0..self.builder.module[class].fields.len() {
            self.generate_accessors(class, index, is_record, &mut signatures);
        }
        if has_any_annotation(&self.builder.module[class].annotations, &["Builder", "SuperBuilder"])
        {
            self.generate_builder_methods(class, &mut signatures);
        }
    }

    /// Models the builder as the class itself, with a fluent setter for each field.
    fn generate_builder_methods(&mut self, class: ClassId, signatures: &mut Signatures) {
        let span = self.builder.module[class].name_span;
        if !signatures.insert(("builder".into(), 0)) {
            return;
        }
        self.generate_method(class, "builder", span, true, |this| {
            let callee = this.builder.add_expression(Expr::Class(class), span);
            let value = this.builder.add_call(callee, Vec::new(), span, span);
            Some((Expr::Local { name: None, declared: None, value }, None))
        });
        self.generate_method(class, "build", span, false, |_| Some((Expr::This, None)));
        for index in 0..self.builder.module[class].fields.len() {
            let Field { name, is_static, .. } = &self.builder.module[class].fields[index];
            let name = name.clone();
            if !is_static && signatures.insert((name.clone(), 1)) {
                self.generate_method(class, &name, span, false, |this| {
                    this.store_parameter(class, index);
                    Some((Expr::This, None))
                });
            }
        }
    }

    fn is_option_enabled(&self, annotation: Option<&Annotation>, option: &str) -> bool {
        let value = annotation.and_then(|annotation| annotation.get_argument(option));
        value.is_some_and(|value| matches!(self.builder.get_expression(value), Expr::Bool(true)))
    }

    fn apply_default_modifiers(&mut self, class: ClassId) {
        let annotations = &self.builder.module[class].annotations;
        let all_static = has_any_annotation(annotations, &["UtilityClass"]);
        let all_final = has_any_annotation(annotations, &["Value"])
            || self.is_option_enabled(find_annotation(annotations, "FieldDefaults"), "makeFinal");
        let module = &mut self.builder.module;
        for field in &mut module[class].fields {
            field.is_static |= all_static;
            field.is_final |= all_final
                && !field.is_static
                && !has_any_annotation(&field.annotations, &["NonFinal"]);
        }
        if all_static {
            for method in module[class].methods.clone() {
                module[method].kind = FunctionKind::Plain;
            }
        }
    }

    fn generate_constructors(
        &mut self,
        class: ClassId,
        is_record: bool,
        signatures: &mut Signatures,
    ) {
        let Class { annotations, fields, name_span, .. } = &self.builder.module[class];
        let has = |names: &[&str]| has_any_annotation(annotations, names);
        let has_own = signatures.iter().any(|(name, _)| &**name == CONSTRUCTOR)
            || has(&["AllArgsConstructor", "RequiredArgsConstructor", "NoArgsConstructor"]);
        let collect_settable_fields = |predicate: fn(&Field) -> bool| -> Vec<usize> {
            let is_settable =
                |field: &Field| !(field.is_static || field.is_final && field.value.is_some());
            (0..fields.len())
                .filter(|&index| is_settable(&fields[index]) && predicate(&fields[index]))
                .collect()
        };
        let is_required = |field: &Field| {
            field.value.is_none()
                && (field.is_final || has_any_annotation(&field.annotations, &["NonNull"]))
        };
        let takes_all =
            is_record || has(&["AllArgsConstructor"]) || !has_own && has(&["Value", "Builder"]);
        let takes_required =
            has(&["RequiredArgsConstructor"]) || !has_own && !takes_all && has(&["Data"]);
        let parameter_lists = [
            takes_all.then(|| collect_settable_fields(|_| true)),
            takes_required.then(|| collect_settable_fields(is_required)),
            has(&["NoArgsConstructor"]).then(Vec::new),
        ];
        let span = *name_span;
        for fields in parameter_lists.into_iter().flatten() {
            if signatures.insert((CONSTRUCTOR.into(), fields.len())) {
                self.generate_method(class, CONSTRUCTOR, span, false, |this| {
                    fields.iter().for_each(|&field| this.store_parameter(class, field));
                    None
                });
            }
        }
    }

    fn generate_accessors(
        &mut self,
        class: ClassId,
        index: usize,
        is_record: bool,
        signatures: &mut Signatures,
    ) {
        let owner = &self.builder.module[class];
        let field = &owner.fields[index];
        let is_requested = |on_field: &str, on_class: &[&str]| {
            has_any_annotation(&field.annotations, &[on_field])
                || !field.is_static && has_any_annotation(&owner.annotations, on_class)
        };
        let has_getter =
            is_record && !field.is_static || is_requested("Getter", &["Getter", "Data", "Value"]);
        let has_setter = !field.is_final && is_requested("Setter", &["Setter", "Data"]);
        if !has_getter && !has_setter {
            return;
        }
        let options = find_annotation(&field.annotations, "Accessors")
            .or(find_annotation(&owner.annotations, "Accessors"));
        let is_fluent = is_record || self.is_option_enabled(options, "fluent");
        let setter_return_type = (is_fluent || self.is_option_enabled(options, "chain"))
            .then(|| create_named_type(&owner.name));
        let (getter, setter) = derive_accessor_names(field, is_fluent);
        let Field { is_static, name_span: span, .. } = *field;
        let (name, declared) = (field.name.clone(), field.declared.clone());

        if has_getter && signatures.insert((getter.clone(), 0)) {
            self.generate_method(class, &getter, span, is_static, |this| {
                let value = if is_static {
                    Expr::Name(name)
                } else {
                    Expr::Attr(this.builder.add_expression(Expr::This, span), name)
                };
                Some((value, declared))
            });
        }
        if has_setter && signatures.insert((setter.clone(), 1)) {
            self.generate_method(class, &setter, span, is_static, |this| {
                this.store_parameter(class, index);
                setter_return_type.map(|owner| (Expr::This, Some(owner)))
            });
        }
    }

    /// `body` returns the method's return value and its type.
    fn generate_method(
        &mut self,
        class: ClassId,
        name: &str,
        span: Span,
        is_static: bool,
        body: impl FnOnce(&mut Self) -> Option<(Expr, Option<Type>)>,
    ) {
        let kind = if is_static { FunctionKind::Plain } else { FunctionKind::Method };
        let function = self.builder.add_function(name, span, kind, Some(class));
        self.builder.module[function].is_generated = true;
        let outer = self.builder.enter_function(function);
        if let Some((value, declared)) = body(self) {
            let value = self.builder.add_expression(value, span);
            self.builder.add_return(value);
            self.builder.module[function].return_type = declared;
        }
        self.builder.leave_function(outer);
    }

    /// Adds a parameter to the current function and stores it in the field at index `field`.
    fn store_parameter(&mut self, class: ClassId, field: usize) {
        let field = &self.builder.module[class].fields[field];
        let (name, span, is_static) = (field.name.clone(), field.name_span, field.is_static);
        let value =
            self.builder.add_parameter(create_parameter(&name, field.declared.clone()), span);
        let object = (!is_static).then(|| self.builder.add_expression(Expr::This, span));
        self.builder.add_store(object, &name, value);
    }
}

fn derive_accessor_names(field: &Field, is_fluent: bool) -> (Name, Name) {
    if is_fluent {
        return (field.name.clone(), field.name.clone());
    }
    let is_flag = field.declared.as_ref().is_some_and(|declared| &*declared.name == "boolean");
    let after_is = field
        .name
        .strip_prefix("is")
        .filter(|rest| is_flag && rest.starts_with(char::is_uppercase));
    let mut letters = after_is.unwrap_or(&field.name).chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    let property: String = first.chain(letters).collect();
    let verb = if is_flag { "is" } else { "get" };
    (format!("{verb}{property}").into(), format!("set{property}").into())
}
