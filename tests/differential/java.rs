//! The Java programs, and how they are run.

use std::path::Path;
use std::process::Command;

use crate::grammar::{DIGITS, Language, SEPARATORS, Symbol, WORDS};

pub const JAVA: Language = Language {
    file_name: "Programs.java",
    body: "String key = $A;\nStringBuilder builder = new StringBuilder($A);\nList<String> parts = new ArrayList<>(List.of($A));\n\
           Map<String, String> names = new HashMap<>(Map.of(\"a\", $A));\n$X\n$X\nclient.get(\"p$N:\" + $R);",
    symbols: &[
        WORDS, SEPARATORS, DIGITS, ATOMS, RESULTS, TEXTS, INTEGERS, CONDITIONS, LISTS, STATEMENTS,
    ],
    file_template: include_str!("../../fixtures/differential/Programs.java"),
    function_template: "public void program$N(String text, int number, List<String> items) {\n    $B\n}\n",
    run_programs,
};

fn run_programs(directory: &Path) -> anyhow::Result<String> {
    compile_with_client(directory, &["project/Programs.java"])?;
    run_client(directory, ".")
}

/// Compiles `sources` and the client that prints its keys, into `directory`.
pub fn compile_with_client(directory: &Path, sources: &[&str]) -> anyhow::Result<String> {
    std::fs::write(
        directory.join("JedisPooled.java"),
        include_str!("../../fixtures/differential/JedisPooled.java"),
    )?;
    // Nothing runs long enough to repay the optimizing compiler.
    let compiler_options =
        ["-J-XX:TieredStopAtLevel=1", "-XDstringConcat=inline", "-encoding", "UTF-8", "-d", "."];
    crate::run_command(
        Command::new("javac")
            .args(compiler_options)
            .arg("JedisPooled.java")
            .args(sources)
            .current_dir(directory),
    )
}

/// Runs each program of the compiled class `Programs`, and returns the keys.
pub fn run_client(directory: &Path, class_path: &str) -> anyhow::Result<String> {
    crate::run_command(
        Command::new("java")
            .args(["-XX:TieredStopAtLevel=1", "-Xmx64m", "-cp", class_path])
            .arg("redis.clients.jedis.JedisPooled")
            .current_dir(directory),
    )
}

/// Text that a lambda may capture.
const ATOMS: Symbol = Symbol {
    name: 'A',
    exact: &["$K", "$K", "PREFIX", "Color.RED.getCode()"],
    open: &["text", "text"],
};

/// The end of the key.
const RESULTS: Symbol =
    Symbol { name: 'R', exact: &["key", "builder", "String.join($P, parts)", "$S"], open: &[] };

/// An expression of type `String`.
const TEXTS: Symbol = Symbol {
    name: 'S',
    exact: &[
        "$A",
        "key",
        "builder.toString()",
        r#"names.get("a")"#,
        r#"(Color.RED + ":" + Color.BLUE.name() + Shape.DOT)"#,
        r#"("" + 1 + 2 + 'c' + 1.5 + 2.0f + true + 3L)"#,
        r#"(1 + 2 + "x" + (char) ('a' + 1) + ('a' + 1))"#,
        r#"(':' + 1 + "x" + 7 / 2 + 7 / 2.0 + 7 / 2 * 2)"#,
        r#"((2147483647 + 1) + ":" + 65536 * 65536 + ":" + 65536L * 65536)"#,
        r#"(RATIO + ":" + scale(2) + describe(1) + describe(1L) + describe('c') + describe("s"))"#,
        "Keys.class.getSimpleName()",
        "($S + $S)",
        "($S + ':' + $I)",
        "($I + $S)",
        "$S.concat($S)",
        "String.valueOf($I)",
        "String.valueOf($B)",
        r#"String.format("%s:%d", $S, $I)"#,
        "String.format(Locale.ROOT, INDEXED_FORMAT, $I, $S)",
        r#""%-5s|%3s|%S".formatted($S, $I, $S)"#,
        r#"MessageFormat.format("{1}:'{'{0}'}'", $S, $D)"#,
        "String.join($P, $S, $S)",
        "String.join($P, $L)",
        r#"new StringJoiner($P, "[", "]").add($S).add($S).toString()"#,
        "new StringBuilder($S).append(':').append($I).insert(0, $S).toString()",
        "new String($S.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8)",
        "$S.toUpperCase()",
        "$S.toLowerCase(Locale.ROOT)",
        "$S.trim()",
        "$S.replace($P, $K)",
        "$S.replace(':', '_')",
        r#"$S.replaceAll($P, "+")"#,
        r#"$S.replaceFirst("a", "")"#,
        "$S.substring($D)",
        "$S.substring(0, $D)",
        "key.substring(0, key.length() - 1)",
        r#"("" + $S.charAt(0))"#,
        "$S.split($P)[0]",
        "$S.repeat($D)",
        "($B ? $S : $S)",
        "$L.get(0)",
        "$L.stream().collect(Collectors.joining($P))",
        r#"$L.stream().collect(Collectors.joining($P, "(", ")"))"#,
        r#"$L.stream().reduce($S, ($V, right) -> $V + ":" + right)"#,
        "names.getOrDefault($K, $S)",
        r#"Optional.of($S).map($V -> $V + $A).orElse("none")"#,
        "Optional.<String>ofNullable(null).orElse($S)",
        "Optional.of($S).filter($V -> !$V.isEmpty()).orElseGet(() -> $A)",
        r#"Objects.requireNonNullElse($S, "none")"#,
        r#"(switch ($S) { case "cart" -> $S; default -> $S; })"#,
        "(switch (Color.BLUE) { case RED -> $S; case BLUE -> $S; })",
        "buildKey($S, $S)",
        "buildKey($L.toArray(new String[0]))",
        "joinWithFlag($L)",
        "joinByIndex($S, $S)",
        "new Keys($S).build($S)",
        "new Entry($S, $I).name()",
        "createConfigured($S).build($S)",
        "((Function<String, String>) String::toUpperCase).apply($S)",
    ],
    open: &[
        r#"$S.replaceAll("[aeiou]", "")"#,
        "$S.substring($S.indexOf(':') + 1)",
        r#"MessageFormat.format("{0}:{1}", $I, $S)"#,
        r#"String.format("%,d|%x|%.1f|%b", $I, $I, 0.25, $S)"#,
        "Integer.toString($I, 2)",
        r#"("" + (text + "k").charAt(0) + ((text + "k").charAt(0) + 1))"#,
        r#"(number / 2.0 + ":" + (double) number)"#,
        "String.join($P, new TreeSet<>($L))",
        r#"String.join($P, new HashMap<>(Map.of("x", $S, "y", $S)).values())"#,
        "new StringBuilder($S).reverse().toString()",
        "$L.toString()",
        "Color.values()[Math.abs(number) % 2].name()",
    ],
};

/// An expression of type `int`.
const INTEGERS: Symbol = Symbol {
    name: 'I',
    exact: &[
        "$D",
        "1234",
        "(-7)",
        r#"Integer.parseInt("12")"#,
        "($I + $I)",
        "($I * $I)",
        "($I - $I)",
        "($I / 2)",
        "($I % 3)",
        "Math.abs($I)",
        "((int) 2.9)",
        "$S.length()",
        "$S.indexOf(':')",
        "$L.size()",
    ],
    open: &["number", "number", "Math.max($I, $I)", "($I << 1)", "$S.hashCode()"],
};

/// An expression of type `boolean`.
const CONDITIONS: Symbol = Symbol {
    name: 'B',
    exact: &[
        "true",
        "false",
        "$S.equals($S)",
        "$S.isEmpty()",
        "($I > $I)",
        "(!$B)",
        "($B && $B)",
        "($B || $B)",
        "$S.startsWith($K)",
        "$S.endsWith($P)",
        "$S.contains($P)",
        r#"(((Object) ("k" + $S)) instanceof String)"#,
        r#"(((Object) ("k" + $S)) instanceof Integer)"#,
        "(Color.RED == Color.BLUE)",
    ],
    open: &["(number > 0)", "$L.isEmpty()", "$S.isBlank()", "parts.contains($S)"],
};

/// A list of strings that no statement mutates.
const LISTS: Symbol = Symbol {
    name: 'L',
    exact: &[
        "List.of($A, $A)",
        "List.copyOf(parts)",
        "List.copyOf(parts)",
        "Arrays.stream(Color.values()).map(Color::getCode).toList()",
        "List.of($S, $S)",
        "Arrays.asList(new String[] {$S, $S})",
        "Arrays.asList($S.split($P))",
        "$L.subList(0, 1)",
        "$L.stream().map($V -> $V + $A).toList()",
        "$L.stream().map(String::toUpperCase).collect(Collectors.toList())",
        "$L.stream().map(Keys::new).map(Keys::getName).toList()",
        "$L.stream().filter($V -> !$V.isEmpty()).toList()",
        "$L.stream().sorted().toList()",
        "$L.stream().distinct().toList()",
        "$L.stream().skip($D).limit(2).toList()",
        "$L.stream().flatMap($V -> Stream.of($V, $A)).toList()",
        "$L.stream().map($V -> Map.entry($V, 1)).map(Map.Entry::getKey).toList()",
        "Stream.concat($L.stream(), $L.stream()).toList()",
        "Stream.of($I, $I).map(String::valueOf).toList()",
    ],
    open: &[
        "items",
        "items",
        "List.copyOf($L.stream().collect(Collectors.toSet()))",
        "$L.stream().sorted(Comparator.reverseOrder()).toList()",
        r#"IntStream.range(0, $D).mapToObj($V -> "n" + $V).toList()"#,
    ],
};

/// A statement.
const STATEMENTS: Symbol = Symbol {
    name: 'X',
    exact: &[
        "key = $S;",
        "key += $S;",
        "key = $S + key;",
        "builder.append($S);",
        "builder.append($P).append($I);",
        "builder.insert(0, $S);",
        "builder.setLength(0);",
        "builder.deleteCharAt(builder.length() - 1);",
        "builder.delete(0, $D);",
        "key = builder.append($S).toString();",
        "{ StringBuilder $V = builder; $V.append($S); }",
        "{ var $V = builder.append($S); $V.append($S); }",
        "{ StringBuilder $V = new StringBuilder(builder); $V.append($S); }",
        "appendPart(builder, $S);",
        "appendAll(builder, $L);",
        "parts.add($S);",
        "parts.add(0, $S);",
        "parts.addAll($L);",
        "parts.set(0, $S);",
        "parts.remove(0);",
        "Collections.reverse(parts);",
        "Collections.sort(parts);",
        "Collections.addAll(parts, $S, $S);",
        "{ List<String> $V = parts; $V.add($S); }",
        "addUnlessEmpty(parts, $S);",
        r#"names.put("a", $S);"#,
        "fillNames(names, $S);",
        "{ String[] $V = new String[2]; $V[0] = $S; $V[1] = $S; key = String.join($P, $V); }",
        "$L.forEach($V -> builder.append($P).append($V));",
        "$L.forEach(parts::add);",
        "if ($B) { $X }",
        "if ($B) { $X } else { $X }",
        "for (String $W : $L) { $X }",
        "for (String $W : $L) { builder.append($W).append(':'); } builder.setLength(builder.length() - 1);",
        "for (String $W : $L) { if (builder.length() > 0) builder.append($P); builder.append($W); }",
        "for (String $W : $L) { if ($W.isEmpty()) continue; $X }",
        "for (String $W : $L) { if ($B) break; $X }",
        "for (int $V = 0; $V < $D; $V++) { $X }",
        "for (int $V = 0; $V < 3; $V++) { if ($V == 1) continue; $X }",
        "{ int $V = $D; while ($V > 0) { $V--; $X } }",
        "switch ($I) { case 0: $X case 1: $X break; default: $X }",
    ],
    open: &[
        "{ StringBuilder $V = $B ? builder : new StringBuilder(); $V.append($S); }",
        "for (String $W : items) { $X }",
        r#"for (String $W : items) { $X client.get("p$N:" + key + builder); }"#,
        "for (int $V = 0; $V < number % 4; $V++) { $X }",
        "{ int $V = 0; do { $X } while (++$V < 2); }",
        "$V: for (String $W : $L) { for (int $Vi = 0; $Vi < 2; $Vi++) { if ($B) continue $V; $X if ($B) break $V; } $X }",
        "parts.removeIf(String::isEmpty);",
        "parts.replaceAll($V -> $V + $A);",
        "{ String[] $V = {$S, $S}; System.arraycopy(new String[] {$S}, 0, $V, 1, 1); key = String.join($P, $V); }",
    ],
};
