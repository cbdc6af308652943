//! The front end for Lua scripts that a server embeds.
//!
//! A script is lowered as one function whose parameters are `KEYS` and `ARGV`.

mod grammar;
mod library;
mod lowering;

use super::files::FileRules;
use super::lowering::{Builder, Lower, MutationRules, create_parameter};
use super::tokens::TokenFilters;
use super::{Language, LoweringInput, Semantics};
use crate::ir::{ExprId, Intrinsic, Module, Platform, StandardType};
use crate::source::FileId;
use crate::syntax::ParsedFile;

static MUTATION_RULES: MutationRules = MutationRules {
    find_method_intrinsic: library::find_method_intrinsic,
    find_change: |_, _| None,
    is_changeable_type: |_| false,
    is_mutable_argument_type: |_| false,
    is_fluent_type: |_| false,
};

pub struct Lua;

impl FileRules for Lua {
    fn get_extensions(&self) -> &'static [&'static str] {
        &["lua"]
    }
}

impl Language for Lua {
    fn get_name(&self) -> &'static str {
        "Lua"
    }

    fn get_platform(&self) -> Platform {
        Platform::Lua
    }

    fn get_line_comment_token(&self) -> &'static str {
        "--"
    }

    fn parse_file(&self, file: FileId, text: &str) -> ParsedFile {
        grammar::GRAMMAR.parse_file(file, text)
    }

    fn get_token_filters(&self) -> &'static TokenFilters {
        &TokenFilters { may_declare_subclass: |_, _| false, ..TokenFilters::DOTTED }
    }

    fn lower_file(&self, input: &LoweringInput) -> Module {
        let LoweringInput { parsed, text, .. } = *input;
        let tree = parsed.get_tree(text);
        let mut builder = Builder::new(&tree, input, &MUTATION_RULES);
        let [keys, argv] = ["KEYS", "ARGV"].map(|name| {
            builder.add_parameter(create_parameter(name, None), tree.create_span(0..0))
        });
        let mut lowering = Lowering { builder, keys, argv };
        lowering.lower_statements(tree.get_root());
        lowering.builder.finish_module()
    }

    fn find_function_intrinsic(&self, qualified: &str) -> Option<Intrinsic> {
        library::find_function_intrinsic(qualified)
    }

    fn find_method_intrinsic(&self, name: &str) -> Option<Intrinsic> {
        library::find_method_intrinsic(name)
    }

    fn find_standard_type(&self, name: &str) -> Option<StandardType> {
        library::find_standard_type(name)
    }

    fn get_semantics(&self) -> &'static Semantics {
        &Semantics {
            open_objects: true,
            logic_gives_operand: true,
            exact_division: true,
            single_number_type: true,
            is_script: true,
            first_index: 1,
            null_true_false: ["nil", "true", "false"],
            to_text: "__tostring",
            ..Semantics::DEFAULT
        }
    }
}

struct Lowering<'t> {
    builder: Builder<'t>,
    keys: ExprId,
    argv: ExprId,
}
