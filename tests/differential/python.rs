//! The Python programs, and how they are run.

use std::path::Path;
use std::process::Command;

use crate::grammar::{DIGITS, Language, SEPARATORS, Symbol, WORDS};

pub const PYTHON: Language = Language {
    file_name: "programs.py",
    body: "key = $A\nparts = [$A]\nnames = {\"a\": $A}\n$X\n$X\nclient.get(\"p$N:\" + $R)",
    symbols: &[
        WORDS, SEPARATORS, DIGITS, ATOMS, RESULTS, TEXTS, INTEGERS, CONDITIONS, LISTS, STATEMENTS,
    ],
    file_template: include_str!("../../fixtures/differential/helpers.py"),
    function_template: "\n\ndef program_$N(text, number: int, items):\n    $B\n",
    run_programs,
};

fn run_programs(directory: &Path) -> anyhow::Result<String> {
    let runner = include_str!("../../fixtures/differential/runner.py");
    crate::run_command(
        Command::new("python3")
            .args(["-B", "-X", "utf8", "-c", runner])
            .current_dir(directory.join("project")),
    )
}

/// Text that needs no other variable.
const ATOMS: Symbol =
    Symbol { name: 'A', exact: &["$K", "$K", "PREFIX", "Keys.ROOT"], open: &["text", "text"] };

/// The end of the key.
const RESULTS: Symbol =
    Symbol { name: 'R', exact: &["key", "$P.join(parts)", "$S", "key + $S"], open: &[] };

/// An expression of type `str`.
const TEXTS: Symbol = Symbol {
    name: 'S',
    exact: &[
        "$A",
        "key",
        "key",
        r#"names["a"]"#,
        r#"f"{key}:{PREFIX}""#,
        r#"f"{key:>6}|{key!r}|{7:03d}|{255:x}""#,
        r#"f"{Color.RED}:{Plain.ONE}:{Mixed.LEFT}:{Level.HIGH}""#,
        r#"("%s:%s:%s:%d:%s:%d" % (Color.RED, Plain.ONE, Mixed.LEFT, Level.HIGH, True, True))"#,
        r#"(names | {"b": $S})["a"]"#,
        "(Mixed.LEFT + Color.RED + Plain.ONE.value + Plain.ONE.name)",
        r#"str(b"raw")"#,
        "str(1.5)",
        "($S + $S)",
        "($S + $P + $S)",
        r#"("%s:%s" % ($S, $I))"#,
        r#"("%(a)s/%(b)05d" % {"a": $S, "b": $I})"#,
        r#"("%-5s|%4d|%.2s" % ($S, $I, $S))"#,
        r#""{}:{}".format($S, $I)"#,
        r#""{1}{0}{{{name}}}".format($S, $S, name=$S)"#,
        r#""{0[0]}.{1.scope}".format([$S], Keys($S))"#,
        "Template(TEMPLATE).substitute(a=$S, b=$I)",
        "$P.join($L)",
        "str($I)",
        "str($B)",
        "$S.upper()",
        "$S.lower()",
        "$S.capitalize()",
        "$S.strip()",
        "$S.strip($P)",
        "$S.rstrip($P)",
        "$S.replace($P, $K)",
        r#"$S.replace("a", $S)"#,
        r#"$S.replace($P, "", 1)"#,
        "$S.removeprefix($K)",
        "$S.removesuffix($P)",
        "$S.zfill(5)",
        r#"$S.rjust(6, "0")"#,
        "$S.encode().decode()",
        r#"(b"%s:%d" % ($S.encode(), $I)).decode()"#,
        r#"str($S.encode(), "utf-8")"#,
        "$S[$D:]",
        "$S[:$D]",
        "$S[:-1]",
        "$S[-2:]",
        "$S[1:-1]",
        "$S[::-1]",
        "$S[0]",
        "$S.split($P)[0]",
        "$S.rsplit($P, 1)[-1]",
        "$S.partition($P)[2]",
        "($S * $D)",
        "($S or $S)",
        "($S if $B else $S)",
        "$L[0]",
        "$L[-1]",
        "names.get($K, $S)",
        r#"{"a": $S, "b": $S}[["a", "b"][$D % 2]]"#,
        r#"{"red": $S}.get(Color.RED, "none")"#,
        "build_key($S, $S)",
        "build_key(*$L)",
        "build_key($S, separator=$P)",
        "qualify_name($S)",
        "join_with_flag($L)",
        "Keys($S).build($S)",
        "str(Keys($S))",
        "Child($S).build($S)",
        "Tagged.tag",
        "partial(build_key, $S)($S)",
        "(lambda $V: $V + $A)($S)",
        r#"reduce(lambda $V, right: $V + ":" + right, $L, $S)"#,
    ],
    open: &[
        "$S.title()",
        "$S[number:]",
        r#"$S.center(9, "=")"#,
        r#"f"{number:>{4}}|{number:,}|{number / 2}|{text!r}""#,
        "str($S.encode())",
        "$P.join({$S, $S})",
        "$P.join(set($L))",
        "$P.join($V for $V in $S)",
        r#"random.choice("abc")"#,
        "random.choice([$S, $S])",
        "$S.split()[0]",
        "str($L)",
    ],
};

/// An expression of type `int`.
const INTEGERS: Symbol = Symbol {
    name: 'I',
    exact: &[
        "$D",
        "1234",
        "-7",
        r#"int("12")"#,
        "($I + $I)",
        "($I * $I)",
        "($I - $I)",
        "($I // 2)",
        "($I % 3)",
        "abs($I)",
        "round(2.5)",
        "len($S)",
        "len($L)",
    ],
    open: &["number", "number", "max($I, $I)", "int($I / 2)", r#"$S.find("a")"#],
};

/// An expression of type `bool`.
const CONDITIONS: Symbol = Symbol {
    name: 'B',
    exact: &[
        "True",
        "False",
        "($S == $S)",
        r#"($S != "")"#,
        "($I > $I)",
        "(not $S)",
        "($B and $B)",
        "($B or $B)",
        "$S.startswith($K)",
        "$S.endswith($P)",
        "($P in $S)",
        r#"($S in ("cart", ""))"#,
        r#"isinstance("k" + $S, bytes)"#,
        r#"isinstance("k" + $S, (str, int))"#,
        r#"(Color.RED == "red")"#,
        "(Plain.ONE is Plain.TWO)",
    ],
    open: &["(number > 0)", "bool($L)", "($S in parts)", "isinstance($S, str)"],
};

/// A new list of strings.
const LISTS: Symbol = Symbol {
    name: 'L',
    exact: &[
        "[$A, $A]",
        "list(parts)",
        "list(parts)",
        "[$V.value for $V in Plain]",
        r#"list({"x": 1, "y": 2})"#,
        "[$S, $S]",
        "[$S, *$L]",
        "($L + $L)",
        "$L[1:]",
        "$L[:-1]",
        "$L[::-1]",
        "$S.split($P)",
        "sorted($L)",
        "sorted($L, reverse=True)",
        "list(reversed($L))",
        "[$V + $A for $V in $L]",
        "[$V for $V in $L if $V]",
        r#"[$V for $V in $L if $V != "cart"]"#,
        "list(filter(None, $L))",
        "list(map(str, [$I, $I]))",
        "list(map(str.upper, $L))",
        "list(chain($L, $L))",
        "list(islice($L, $D))",
        "list(starmap(build_key, zip($L, $L)))",
        r#"[$V + "=" + value for $V, value in {"x": $S, "y": $S}.items()]"#,
        "[$V for index, $V in enumerate($L) if index > 0]",
    ],
    open: &[
        "list(items)",
        "list(items)",
        "list(names.values())",
        "[$V + right for $V in $L for right in $L]",
        "[$V + right for $V, right in product($L, $L)]",
        "list({$V: 1 for $V in $L})",
        "([$S] * $D)",
        "[str($V) for $V in range($D)]",
    ],
};

/// A statement.
const STATEMENTS: Symbol = Symbol {
    name: 'X',
    exact: &[
        "key = $S",
        "key += $S",
        "key = $S + key",
        "parts = $L",
        "parts.append($S)",
        "parts.insert($D, $S)",
        "parts.extend($L)",
        "parts += [$S]",
        "parts.reverse()",
        "parts.sort()",
        "parts.pop()",
        "parts[0] = $S",
        "del parts[0]",
        "$V = parts\n$V.append($S)",
        "$V = parts\n$V += [$S]",
        "$V = list(parts)\n$V.append($S)",
        "$V = parts\nparts = $L\n$V.append($S)",
        "append_part(parts, $S)",
        "append_twice(parts, $S)",
        "append_unless_empty(parts, $S)",
        "rebind_parts(parts)",
        r#"names["a"] = $S"#,
        "names.update(a=$S)",
        "fill_names(names, $S)",
        "key, $V = $S, $S\nkey += $V",
        "if $B:\n    $X",
        "if $B:\n    $X\nelse:\n    $X",
        "for $W in $L:\n    $X",
        "for $W in $L:\n    key += $P + $W",
        "for $W in $L:\n    key += $W + $P\nkey = key[:-1]",
        "for $W in $L:\n    if not $W:\n        continue\n    $X",
        "for $W in $L:\n    if $B:\n        break\n    $X",
        "for $V in range($D):\n    $X",
        "$V = 0\nwhile $V < $D:\n    $V += 1\n    $X",
        "$V = \"\"\nfor $W in $L:\n    key += $V + $W\n    $V = $P",
        "match $S:\n    case \"cart\":\n        $X\n    case _:\n        $X",
    ],
    open: &[
        "$V = parts if $B else $L\n$V.append($S)",
        "for $V in range(number % 4):\n    $X",
        "for $W in items:\n    $X",
        "for $W in items:\n    $X\n    client.get(\"p$N:\" + key)",
        "random.shuffle(parts)",
        "parts = list(set(parts))",
    ],
};
