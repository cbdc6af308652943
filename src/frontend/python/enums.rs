//! Turns the attributes of an enum class into [`Expr::Member`]s, each with its value and its text.

use super::Lowering;
use crate::frontend::lowering::create_positional_argument;
use crate::ir::*;

/// What the bases and methods of an enum imply for its members.
struct EnumTraits {
    /// `auto()` returns the member's name.
    has_text_values: bool,
    /// Django's `MEMBER = value, label`.
    has_labels: bool,
    has_constructor: bool,
    formatting: MemberFormatting,
}

#[derive(Clone, Copy)]
enum MemberFormatting {
    Value,
    /// By the `__str__` method.
    Method(FunctionId),
    /// As `Class.MEMBER`.
    QualifiedName,
    /// A base in another file determines it.
    Unknown,
}

impl Lowering<'_> {
    /// `parent` is the first base that this file defines.
    pub(super) fn create_enum_members(&mut self, class: ClassId, parent: Option<ClassId>) {
        let traits = self.collect_enum_traits(class, parent);
        let mut fields = std::mem::take(&mut self.builder.module[class].fields);
        let members = fields.iter_mut().filter(|field| !field.name.starts_with('_'));
        for (number, field) in (1..).zip(members) {
            let Some(value) = self.lower_member_value(class, field, number, &traits) else {
                continue;
            };
            let text = self.lower_member_text(class, field, value, traits.formatting);
            let member = Expr::Member { name: field.name.clone(), value, text: Some(text) };
            field.value = Some(self.builder.add_expression(member, field.name_span));
            field.is_final = true;
        }
        self.builder.module[class].fields = fields;
    }

    fn collect_enum_traits(&self, class: ClassId, parent: Option<ClassId>) -> EnumTraits {
        let module = &self.builder.module;
        let iter_classes = || [class].into_iter().chain(parent);
        let iter_bases = || iter_classes().flat_map(|class| &module[class].bases);
        let has_text_values = self.has_base(iter_bases(), &["StrEnum", "TextChoices"]);
        let has_labels = self.has_base(iter_bases(), &["TextChoices", "IntegerChoices"]);
        let is_known_base = |base: &Type| {
            self.has_base([base], &["Enum", "Flag", "str", "int"])
                || parent.is_some_and(|parent| module[parent].name == base.name)
        };
        // Since Python 3.11, a member that only mixes in `str` or `int` is formatted as its name.
        let formatting = if let Some(method) =
            iter_classes().find_map(|class| self.find_method(class, "__str__"))
        {
            MemberFormatting::Method(method)
        } else if has_text_values || has_labels || self.has_base(iter_bases(), &["IntEnum"]) {
            MemberFormatting::Value
        } else if iter_bases().all(is_known_base) {
            MemberFormatting::QualifiedName
        } else {
            MemberFormatting::Unknown
        };
        let has_constructor = self.find_method(class, CONSTRUCTOR).is_some();
        EnumTraits { has_text_values, has_labels, has_constructor, formatting }
    }

    /// `number` is the member's position, from 1.
    fn lower_member_value(
        &mut self,
        class: ClassId,
        field: &Field,
        number: i64,
        traits: &EnumTraits,
    ) -> Option<ExprId> {
        let (value, span, module) = (field.value?, field.name_span, &self.builder.module);
        let Expr::Local { value: assigned, .. } = module[value].expr else { return Some(value) };
        Some(match &module[assigned].expr {
            Expr::List(items) if traits.has_labels && !items.is_empty() => items[0].value,
            Expr::List(_) if traits.has_constructor => {
                let callee = self.builder.add_expression(Expr::Class(class), span);
                let items = Argument { keyword: None, spread: Spread::Items, value };
                self.builder.add_call(callee, vec![items], span, span)
            }
            Expr::Call(call) if module.split_callee(&module[*call]).0 == "auto" => {
                let automatic = if !traits.has_text_values {
                    Expr::Int(number)
                } else if traits.has_labels {
                    Expr::Text(field.name.clone())
                } else {
                    Expr::Text(field.name.to_lowercase().into())
                };
                self.builder.add_expression(automatic, span)
            }
            _ => value,
        })
    }

    fn lower_member_text(
        &mut self,
        class: ClassId,
        field: &Field,
        value: ExprId,
        formatting: MemberFormatting,
    ) -> ExprId {
        let span = field.name_span;
        match formatting {
            MemberFormatting::Value => value,
            MemberFormatting::Method(method) => {
                let owner = self.builder.add_expression(Expr::Class(class), span);
                let member = self.builder.add_attribute(owner, &field.name, span);
                let callee = self.builder.add_expression(Expr::Function(method), span);
                self.builder.add_call(callee, vec![create_positional_argument(member)], span, span)
            }
            MemberFormatting::QualifiedName => {
                let text = format!("{}.{}", self.builder.module[class].name, field.name);
                self.builder.add_expression(Expr::Text(text.into()), span)
            }
            MemberFormatting::Unknown => self.builder.add_unsupported(span),
        }
    }
}
