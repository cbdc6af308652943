//! Tests of parsing and lowering. Most lower a snippet and render each call to `see` as one line.

mod java;
mod outline;
mod python;
mod robustness;

use crate::ir::*;
use crate::source::FileId;

fn lower_source(path: &str, text: &str) -> Module {
    let language = super::detect_language(path).unwrap();
    let lower = || {
        let parsed = &language.parse_file(FileId(0), text);
        let index = super::DeclarationIndex::default();
        let is_library_setter = |method: &str| method == "option";
        language.lower_file(&super::LoweringInput {
            parsed,
            text,
            path,
            module_name: "app.shop.cart",
            is_library_setter,
            find_module_text: &|_| None,
            resolve_specifier: &|_| None,
            get_declaration_index: &|| &index,
            collect_exported_packages: &|module| vec![format!("{module}.api").into()],
        })
    };
    // The product's threads have large stacks too.
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, lower).unwrap().join().unwrap())
}

fn render_expression(module: &Module, id: ExprId) -> String {
    let render = |id: &ExprId| render_expression(module, *id);
    let join_all =
        |ids: &[ExprId], separator| ids.iter().map(render).collect::<Vec<_>>().join(separator);
    match &module[id].expr {
        Expr::Text(text) => format!("{text:?}"),
        Expr::Int(number) => number.to_string(),
        Expr::Opaque => "?".into(),
        Expr::Name(name) => name.to_string(),
        Expr::Import(name) => format!("@{name}"),
        Expr::Type(declared) => format!("<{}>", render_type(declared)),
        Expr::Param(function, index) => format!("${}", module[*function].params[*index].name),
        Expr::Local { value, .. } => render(value),
        Expr::Attr(object, name) => format!("{}.{name}", render(object)),
        // Only the interpreter can tell whether such a call changes anything.
        Expr::Mutated { before, call }
            if module[*call].mutation == Some(crate::ir::Mutation::MethodCall) =>
        {
            render(before)
        }
        Expr::Call(call) | Expr::Mutated { call, .. } => {
            format!(
                "{}({})",
                render(&module[*call].callee),
                render_arguments(module, &module[*call].arguments)
            )
        }
        Expr::Function(function) => format!("fn[{}]", render_returns(module, *function)),
        Expr::Class(class) => format!("class {}", module[*class].name),
        Expr::Member { name, value, text } => {
            format!("{name}={} {:?}", render(value), text.as_ref().map(render))
        }
        Expr::Concat(parts) => format!("({})", join_all(parts, " ~ ")),
        Expr::Sum(terms) => format!("({})", join_all(terms, " + ")),
        Expr::Binary(operator, left, right) => {
            format!("({} {operator:?} {})", render(left), render(right))
        }
        Expr::Not(value) => format!("!{}", render(value)),
        Expr::Select { condition, then, otherwise } => {
            format!("({} ? {} : {})", render(condition), render(then), render(otherwise))
        }
        Expr::Phi(values) => format!("({})", join_all(values, " | ")),
        Expr::List(items) => format!("[{}]", render_arguments(module, items)),
        Expr::Mapped { item, .. } | Expr::Each(item) => format!("each({})", render(item)),
        Expr::Element(list) => format!("item({})", render(list)),
        Expr::LoopPhi { before, after, .. } => {
            format!("loop({}, {})", render(before), render(after))
        }
        other => format!("{other:?}"),
    }
}

/// Renders `Parameter:First|Second`, and `?` if the type is nullable.
fn render_type(declared: &Type) -> String {
    let parameter = declared.get_parameter_name().map_or(String::new(), |name| format!("{name}:"));
    let members: Vec<_> = declared.iter_alternatives().map(|member| &*member.name).collect();
    format!("{parameter}{}{}", members.join("|"), if declared.is_nullable { "?" } else { "" })
}

fn render_arguments(module: &Module, arguments: &[Argument]) -> String {
    let rendered = arguments.iter().map(|argument| {
        let spread = if argument.spread == Spread::No { "" } else { "*" };
        let keyword = argument.keyword.as_ref().map_or(String::new(), |name| format!("{name}="));
        format!("{spread}{keyword}{}", render_expression(module, argument.value))
    });
    rendered.collect::<Vec<_>>().join(", ")
}

fn render_returns(module: &Module, function: FunctionId) -> String {
    module
        .get_body(function)
        .returns
        .iter()
        .map(|&(_, value)| render_expression(module, value))
        .collect::<Vec<_>>()
        .join("; ")
}

/// The arguments of each call to `see`, then its guards from the inside out.
fn render_observed_calls(path: &str, text: &str) -> Vec<String> {
    let module = lower_source(path, text);
    assert_eq!(module.problem, None);
    let calls = module.calls.iter().filter(|call| module.split_callee(call).0 == "see");
    let describe = |call: &Call| {
        let guards = module.iter_guards(call.guard).map(|guard| {
            let Guard { condition, holds, after_exit, .. } = module[guard];
            let relation = if after_exit.is_some() { "given" } else { "if" };
            format!(
                " {relation} {}{}",
                if holds { "" } else { "not " },
                render_expression(&module, condition)
            )
        });
        render_arguments(&module, &call.arguments) + &guards.collect::<String>()
    };
    calls.map(describe).collect()
}

/// Each method of the last class, with its parameters and what it returns.
fn render_methods(module: &Module) -> Vec<String> {
    let describe = |&method: &FunctionId| {
        let names: Vec<_> = module[method].params.iter().map(|param| &*param.name).collect();
        format!("{}({}){}", module[method].name, names.join(", "), render_returns(module, method))
    };
    module.classes.last().unwrap().methods.iter().map(describe).collect()
}

/// Each directive, and the code that it covers.
fn collect_directives<'a>(path: &str, text: &'a str) -> Vec<(&'a str, &'a str)> {
    let slice = |span: crate::source::Span| text[span.start as usize..span.end as usize].trim();
    let found = lower_source(path, text).directives;
    found.into_iter().map(|(comment, code)| (slice(comment), code.map_or("", slice))).collect()
}

#[test]
fn lowers_lua_scripts() {
    let script = r#"
        local key, ttl = KEYS[1] .. ":" .. 'a\65', tonumber(ARGV[1])
        if not ttl then return 0 end
        local all = {}
        for _, name in ipairs(KEYS) do table.insert(all, name) end
        see(key, unpack(all), redis.call([[GET]], key:lower()))"#;
    let key = r#"($KEYS.__getitem__(1) ~ ":" ~ "aA")"#;
    let all = "loop([], [].append(item(ipairs($KEYS)).__getitem__(2)))";
    let guard = "given tonumber($ARGV.__getitem__(1))";
    assert_eq!(
        render_observed_calls("a.lua", script),
        [format!(r#"{key}, *unpack({all}), redis.call("GET", {key}.lower()) {guard}"#)]
    );
}

#[test]
fn parses_format_strings() {
    use FormatStyle::*;
    let cases = [
        (Printf, "a:%s:%05d:%%:%1$s:%(id)s:%<s:%", "a:<0>:<1!>:%:<0>:<id>:<id>:%"),
        (Braces, "{{{}}}:{id}:{0.x}:{:>{}}:{}:{", "{<0>}:<id>:<0!>:<1!>:<3>:{"),
        (MessageFormat, "'{'{0}'}':it''s:{1,number,#}:{2,date}:{x}", "{<0>}:it's:<1>:<2!>:{x}"),
        (Placeholders, r"{{}}:{id}:\{}:{}", "{<0>}:<id>:{}:<1>"),
        (Dollar, "$a:${b}c:$$:$1", "<a>:<b>c:$:$1"),
    ];
    for (style, format, expected) in cases {
        let pieces = super::parse_format(style, format).into_iter().map(|piece| match piece {
            FormatPiece::Text(text) => text,
            FormatPiece::Field { argument, altered, .. } => {
                let name = match argument {
                    FormatArgument::Position(index) => index.to_string(),
                    FormatArgument::Keyword(name) => name,
                };
                format!("<{name}{}>", if altered { "!" } else { "" })
            }
        });
        assert_eq!(pieces.collect::<String>(), expected);
    }
}

#[test]
fn the_hook_selects_the_files_of_each_language() {
    let hooks = include_str!("../../../.pre-commit-hooks.yaml");
    let pattern = hooks.split_once("&inputs '").unwrap().1.split('\'').next().unwrap();
    let pattern = regex::Regex::new(pattern).unwrap();
    for extension in super::LANGUAGES.iter().flat_map(|language| language.get_extensions()) {
        assert!(pattern.is_match(&format!("a.{extension}")), "{extension}");
    }
}
