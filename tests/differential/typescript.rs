//! The TypeScript programs, and how they are run.

use std::path::Path;
use std::process::Command;

use crate::grammar::{DIGITS, Language, SEPARATORS, Symbol, WORDS};

pub const TYPESCRIPT: Language = Language {
    file_name: "programs.ts",
    body: "let key = $A;\nlet parts = [$A];\nconst names = { a: $A };\n$X\n$X\nclient.get(\"p$N:\" + $R);",
    symbols: &[
        WORDS, SEPARATORS, DIGITS, ATOMS, RESULTS, TEXTS, INTEGERS, CONDITIONS, LISTS, STATEMENTS,
    ],
    file_template: include_str!("../../fixtures/differential/typescript/programs.ts"),
    function_template: "\nexport function program$N(text: string, count: number, items: string[]) {\n    $B\n}\n",
    run_programs,
};

fn run_programs(directory: &Path) -> anyhow::Result<String> {
    let runner = directory.join("runner.mjs");
    std::fs::write(&runner, include_str!("../../fixtures/differential/typescript/runner.mjs"))?;
    crate::run_command(Command::new("node").arg(runner))
}

/// Text that needs no other variable.
const ATOMS: Symbol = Symbol {
    name: 'A',
    exact: &["$K", "$K", "PREFIX", "Keys.ROOT", "Color.Red"],
    open: &["text", "text"],
};

/// The end of the key.
const RESULTS: Symbol =
    Symbol { name: 'R', exact: &["key", "parts.join($P)", "$S", "key + $S"], open: &[] };

/// An expression of type `string`.
const TEXTS: Symbol = Symbol {
    name: 'S',
    exact: &[
        "$A",
        "key",
        "names.a",
        r#"names["a"]"#,
        r#"'\x41\u{42}\'' "#,
        "`${6 / 2}:${true}`",
        "`${$S}:${$I}`",
        "($S + $S)",
        "($S + $I)",
        "($I + $I + $S)",
        "String($I)",
        "String($B)",
        "($I).toString()",
        "$L.join($P)",
        "$L.join()",
        "[$S, $I].join($P)",
        "$S.concat($P, $S)",
        "$S.toUpperCase()",
        "$S.toLowerCase()",
        "$S.trim()",
        "$S.replace($P, $K)",
        "$S.replaceAll($P, $K)",
        "$S.slice($D)",
        "$S.slice(0, -1)",
        "$S.substring(0, $D)",
        "$S.substring($D, 1)",
        "$S.substring(-1)",
        "$S.split($P)[0]",
        r#"$S.padStart(6, "0")"#,
        "$S.repeat($D)",
        "($S || $S)",
        "($S ?? $S)",
        "(names.b ?? $S)",
        "(names?.a as string)",
        "($B ? $S : $S)",
        "({ ...names, b: $S }).a",
        "({ a: $S, ...names }).a",
        "({ [Color.Red]: $S }).red",
        "buildKey($S, $S)",
        "buildKey(...$L)",
        "qualifyName({ name: $S })",
        "qualifyName({ name: $S, scope: undefined })",
        "qualifyName({ name: $S, scope: $S })",
        "appendOptional($S)",
        "appendOptional($S, $S)",
        "KEYS.cart($S)",
        "KEYS.order($S)",
        "new Keys($S).build($S)",
        "new TenantKeys($S).build($S)",
        "createPrefixer($S)($S)",
        "(($V) => $V + $A)($S)",
    ],
    open: &[
        "`${$L}`",
        "[...$L, $S][0]",
        "[$S, ...$L].at(-1)",
        "(names[$K] ?? $S)",
        "`${count / 2}:${7 / 2}:${null}:${undefined}`",
        "($I).toString(16)",
        "($I).toFixed(1)",
        "$S.charAt(0)",
        "$S.slice(count)",
        r#"$S.replace(/[:a]/g, "_")"#,
        "encodeURIComponent($S)",
        "JSON.stringify($S)",
        r#"$L.reduce(($V, right) => $V + ":" + right, $S)"#,
    ],
};

/// An expression whose value is an integer.
const INTEGERS: Symbol = Symbol {
    name: 'I',
    exact: &[
        "$D",
        "1_234",
        "0x1f",
        "(-7)",
        r#"Number("12")"#,
        "($I + $I)",
        "($I * 3)",
        "($I - $I)",
        "Math.floor($I / 2)",
        "$S.length",
        "$L.length",
    ],
    open: &["count", "count", "Math.max($I, $I)", "($I % 3)", "($I << 1)", "$S.indexOf($P)"],
};

/// An expression of type `boolean`.
const CONDITIONS: Symbol = Symbol {
    name: 'B',
    exact: &[
        "true",
        "false",
        "($S === $S)",
        r#"($S !== "")"#,
        "($I > $I)",
        "(!$S)",
        "($B && $B)",
        "($B || $B)",
        "$S.startsWith($K)",
        "$S.endsWith($P)",
        "$S.includes($P)",
        r#"(typeof ("k" + $S) === "string")"#,
    ],
    open: &["(count > 0)", "(!!$L)", "parts.includes($S)", "Array.isArray($L)"],
};

/// A new array of strings.
const LISTS: Symbol = Symbol {
    name: 'L',
    exact: &[
        "[$A, $A]",
        "[...parts]",
        "[...parts]",
        "[$S, $S]",
        "[$S, ...$L]",
        "$L.concat($L)",
        "$L.slice(1)",
        "$L.filter(Boolean)",
        "$S.split($P)",
        "$L.map(($V) => $V + $A)",
        r#"$L.filter(($V) => $V !== "cart")"#,
        "Object.keys({ x: 1, y: 2 })",
        "Object.values(Color)",
    ],
    open: &[
        "[...items]",
        "[...items]",
        "$L.toSorted()",
        "$L.toReversed()",
        "[...new Set($L)]",
        "$L.flatMap(($V) => [$V, $A])",
        "$L.map(($V, index) => $V + index)",
        "Object.entries(names).map(([name, $V]) => name + $V)",
    ],
};

/// A statement.
const STATEMENTS: Symbol = Symbol {
    name: 'X',
    exact: &[
        "key = $S;",
        "key += $S;",
        "key ||= $S;",
        "{ const key = $A; parts.push(key); }",
        "{ const { a: $V } = names; key = $V; }",
        "{ const { b: $V = $S } = names; key = $V; }",
        "{ const [, $V] = [$S, $S]; key = $V; }",
        "parts = $L;",
        "parts.push($S);",
        "parts.push(...$L);",
        "parts.unshift($S);",
        "appendPart(parts, $S);",
        "names.a = $S;",
        "fillNames(names, $S);",
        "if ($B) { $X }",
        "if ($B) { $X } else { $X }",
        "for (const $W of $L) { $X }",
        "for (const $W of $L) { if (!$W) continue; $X }",
        "for (const $W of $L) { if ($B) break; $X }",
        "for (let $V = 0; $V < $D; $V++) { $X }",
        r#"switch ($S) { case "cart": $X break; case "42": case "": $X break; default: $X }"#,
    ],
    open: &[
        r#"switch ($S) { case "cart": $X case "": $X break; default: $X }"#,
        "parts.pop();",
        "parts.shift();",
        "parts.reverse();",
        "parts.sort();",
        "parts.splice(0, 1, $S);",
        "parts[0] = $S;",
        "Object.assign(names, { a: $S });",
        "$L.forEach(($W) => { $X });",
        "{ const $V = parts; $V.push($S); }",
        "for (const $W of items) { $X }",
        r#"for (const $W of items) { $X client.get("p$N:" + key); }"#,
        "for (let $V = 0; $V < count % 4; $V++) { $X }",
        "try { $X } finally { $X }",
    ],
};
