//! The Go programs, and how they are run.

use std::path::Path;
use std::process::Command;

use crate::grammar::{DIGITS, Language, SEPARATORS, Symbol, WORDS};

pub const GO: Language = Language {
    file_name: "programs.go",
    body: "key := $A\nvar builder strings.Builder\nparts := []string{$A}\nnames := map[string]string{\"a\": $A}\n\
           _, _, _, _ = key, builder, parts, names\n$X\n$X\nclient.Get(ctx, \"p$N:\" + $R)",
    symbols: &[
        WORDS, SEPARATORS, DIGITS, ATOMS, RESULTS, TEXTS, INTEGERS, CONDITIONS, LISTS, STATEMENTS,
    ],
    file_template: include_str!("../../fixtures/differential/go/programs.go"),
    function_template: "\nfunc Program$N(text string, number int, items []string) {\n    $B\n}\n",
    run_programs,
};

const PROGRAMS_MODULE: &str = "module programs\ngo 1.27\n\
    require github.com/redis/go-redis/v9 v9.0.0\nreplace github.com/redis/go-redis/v9 => ./client\n";
const CLIENT_MODULE: &str = "module github.com/redis/go-redis/v9\ngo 1.27\n";

/// The callers are outside `project`, so that redislint does not see the inputs.
fn run_programs(directory: &Path) -> anyhow::Result<String> {
    let source = std::fs::read_to_string(directory.join("project").join(GO.file_name))?;
    let declaration = regex::Regex::new(r"func (Program\d+)")?;
    let names = declaration.captures_iter(&source).map(|found| format!("{},", &found[1]));
    let list = format!("package main\nvar programs = []program{{{}}}\n", names.collect::<String>());
    std::fs::create_dir(directory.join("client"))?;
    for (path, text) in [
        ("go.mod", PROGRAMS_MODULE),
        ("programs.go", &source),
        ("list.go", &list),
        ("runner.go", include_str!("../../fixtures/differential/go/runner.go")),
        ("client/go.mod", CLIENT_MODULE),
        ("client/client.go", include_str!("../../fixtures/differential/go/client.go")),
    ] {
        std::fs::write(directory.join(path), text)?;
    }
    // Optimization and inlining take longer than the programs run.
    crate::run_command(
        Command::new("go").args(["run", "-gcflags=-N -l", "."]).current_dir(directory),
    )
}

/// Text that needs no other variable.
const ATOMS: Symbol =
    Symbol { name: 'A', exact: &["$K", "$K", "prefix", "Red.String()"], open: &["text", "text"] };

/// The end of the key.
const RESULTS: Symbol = Symbol {
    name: 'R',
    exact: &["key", "builder.String()", "strings.Join(parts, $P)", "$S", "key + $S"],
    open: &[],
};

/// An expression of type `string`.
const TEXTS: Symbol = Symbol {
    name: 'S',
    exact: &[
        "$A",
        "key",
        "builder.String()",
        r#"names["a"]"#,
        r#"(`raw\n` + "\x41\u0042" + string('c'))"#,
        r#"fmt.Sprintf("%v:%d:%s:%d", Red, Blue, Blue, High)"#,
        r#"fmt.Sprintf("%d:%v:%t:%c", 7/2, 1.5, true, 'c')"#,
        "($S + $S)",
        "strconv.Itoa($I)",
        "strconv.FormatInt(int64($I), 10)",
        "strconv.FormatBool($B)",
        r#"fmt.Sprintf("%s:%d", $S, $I)"#,
        r#"fmt.Sprintf("%v%%%v", $I, $S)"#,
        r#"fmt.Sprintf("%-5s|%03d", $S, $D)"#,
        "fmt.Sprintf(indexedFormat, $I, $S)",
        r#"fmt.Sprint($S, ":", $I)"#,
        "fmt.Sprint($I, $I)",
        r#"formatKey("%s:%v", $S, $I)"#,
        "strings.Join($L, $P)",
        "string([]byte($S))",
        "strings.ToUpper($S)",
        "strings.ToLower($S)",
        "strings.TrimSpace($S)",
        "strings.Trim($S, $P)",
        "strings.TrimRight($S, $P)",
        "strings.TrimPrefix($S, $K)",
        "strings.TrimSuffix($S, $P)",
        "strings.ReplaceAll($S, $P, $K)",
        "strings.Replace($S, $P, $K, 1)",
        "strings.Replace($S, $P, $K, -1)",
        "strings.Split($S, $P)[0]",
        "strings.Repeat($S, $D)",
        "key[$D:]",
        "key[:len(key)-1]",
        "$L[0]",
        "cmp.Or($S, $S)",
        "buildKey()",
        "buildKey($S, $S)",
        "buildKey($L...)",
        "joinWithIndex($L)",
        "Scope($S).Qualify($S)",
        "NewKeys($S).Build($S)",
        "(Keys{scope: $S}).Build($S)",
        "(Keys{$S, $I}).scope",
        "(TenantKeys{Keys: Keys{scope: $S}}).Build($S)",
        "createPrefixer($S)($S)",
        "selectFirst($S, $S)",
        "func($V string) string { return $V + $A }($S)",
    ],
    open: &[
        r#"fmt.Sprintf("%x|%.1f|%q|%5v", $I, 0.25, $S, $B)"#,
        r#"fmt.Sprintf("%v", $L)"#,
        r#"fmt.Sprintf("%v", 90*time.Second)"#,
        "strconv.FormatInt(int64($I), 16)",
        "string(key[0])",
        "names[$K]",
        "Color(number).String()",
        r#"key[strings.Index(key, ":")+1:]"#,
    ],
};

/// An expression of type `int`.
const INTEGERS: Symbol = Symbol {
    name: 'I',
    exact: &[
        "$D",
        "1_234",
        "0x1f",
        "(-7)",
        "int(Medium)",
        "($I + $I)",
        "($I * $D)",
        "($I - $I)",
        "($I / 2)",
        "($I % 3)",
        "len($S)",
        "len($L)",
        r#"strings.Index($S, ":")"#,
    ],
    open: &["number", "number", "max($I, $I)", "($I << 1)", "($I &^ 2)"],
};

/// An expression of type `bool`.
const CONDITIONS: Symbol = Symbol {
    name: 'B',
    exact: &[
        "true",
        "false",
        "($S == $S)",
        r#"($S != "")"#,
        "($I > $I)",
        "(!$B)",
        "($B && $B)",
        "($B || $B)",
        "strings.HasPrefix($S, $K)",
        "strings.HasSuffix($S, $P)",
        "strings.Contains($S, $P)",
        "(Red == Blue)",
    ],
    open: &["(number > 0)", "(len($L) == 0)", "(items == nil)", "slices.Contains(parts, $S)"],
};

/// A slice of strings that shares its array with no variable.
const LISTS: Symbol = Symbol {
    name: 'L',
    exact: &[
        "([]string{$A, $A})",
        "slices.Clone(parts)",
        "slices.Clone(parts)",
        "([]string{$S, $S})",
        "strings.Split($S, $P)",
        "append($L, $S)",
        "append($L, $L...)",
        "slices.Concat($L, $L)",
        "appendUnlessEmpty($L, $S)",
        "$L[:1]",
    ],
    open: &[
        "slices.Clone(items)",
        "slices.Clone(items)",
        "slices.Compact($L)",
        "slices.Sorted(slices.Values($L))",
        "slices.Collect(maps.Values(names))",
    ],
};

/// A statement.
const STATEMENTS: Symbol = Symbol {
    name: 'X',
    exact: &[
        "key = $S",
        "key += $S",
        "key = $S + key",
        "{ key := $S; _ = key }",
        "{ var $V string; $V += $S; key = $V }",
        "{ $V := $S; key, $V = $V, key; key += $V }",
        "_, key = buildPair($S)",
        "key, _ = buildPair($S)",
        "builder.WriteString($S)",
        "builder.WriteByte(':')",
        "builder.Reset()",
        r#"fmt.Fprintf(&builder, "%s:%d", $S, $I)"#,
        "appendPart(&builder, $S)",
        "parts = append(parts, $S)",
        "parts = append(parts, $L...)",
        "parts = append([]string{$S}, parts...)",
        "parts = appendUnlessEmpty(parts, $S)",
        "parts[0] = $S",
        "slices.Sort(parts)",
        "slices.Reverse(parts)",
        r#"names["a"] = $S"#,
        "fillNames(names, $S)",
        "{ $V := make([]string, 0, 2); $V = append($V, $S, $S); key = strings.Join($V, $P) }",
        "{ $V := Keys{}; $V.scope = $S; key = $V.Build($S) }",
        "if $B { $X }",
        "if $B { $X } else { $X }",
        r#"if $W := $S; $W != "" { $X }"#,
        "for _, $W := range $L { _ = $W; $X }",
        r#"for _, $W := range $L { if $W == "" { continue }; $X }"#,
        "for _, $W := range $L { if $B { break }; _ = $W; $X }",
        "for $V, $W := range $L { if $V > 0 { builder.WriteString($P) }; builder.WriteString($W) }",
        "for $V := 0; $V < $D; $V++ { $X }",
        "for $V := range 3 { if $V == 1 { continue }; $X }",
        "{ $V := $D; for $V > 0 { $V--; $X } }",
        "switch $I { case 0: $X; fallthrough; case 1, 2: $X; default: $X }",
        "switch { case $B: $X; case $B: $X }",
    ],
    open: &[
        "if $W, err := qualifyName($S); err == nil { _ = $W; $X }",
        "_, key, _ = strings.Cut($S, $P)",
        "{ $V := $K; appendSuffix(&$V, $S); key = $V }",
        "func() { key += $S }()",
        "{ $V := parts; $V[0] = $S }",
        "{ $V := make([]string, 2); $V[0] = $S; $V[1] = $S; key = strings.Join($V, $P) }",
        "{ $V := make([]string, len(parts)); copy($V, parts); key = strings.Join($V, $P) }",
        "for _, $W := range items { _ = $W; $X }",
        r#"for _, $W := range items { _ = $W; $X; client.Get(ctx, "p$N:" + key + builder.String()) }"#,
        "for $V := 0; $V < number%4; $V++ { $X }",
        "$V: for _, $W := range $L { for range 2 { if $B { continue $V }; $X; if $B { break $V } }; _ = $W; $X }",
    ],
};
