//! The Kotlin programs, and how they are run.

use std::path::Path;
use std::process::Command;

use crate::grammar::{DIGITS, Language, SEPARATORS, Symbol, WORDS};
use crate::{java, run_command};

pub const KOTLIN: Language = Language {
    file_name: "Programs.kt",
    body: "var key: String = $A\nval builder = StringBuilder($A)\nval parts = mutableListOf($A)\n\
           val names = mutableMapOf(\"a\" to $A)\n$X\n$X\nclient.get(\"p$N:\" + $R)",
    symbols: &[
        WORDS, SEPARATORS, DIGITS, ATOMS, RESULTS, TEXTS, INTEGERS, CONDITIONS, LISTS, STATEMENTS,
    ],
    file_template: include_str!("../../fixtures/differential/Programs.kt"),
    function_template: "fun program$N(text: String, number: Int, items: List<String>) {\n    $B\n}\n",
    run_programs,
};

fn run_programs(directory: &Path) -> anyhow::Result<String> {
    std::fs::write(directory.join("pom.xml"), include_str!("../../fixtures/differential/pom.xml"))?;
    let goal = ["-q", "-B", "dependency:build-classpath", "-Dmdep.outputFile=class-path"];
    run_command(Command::new("mvn").args(goal).current_dir(directory))?;
    let class_path = std::fs::read_to_string(directory.join("class-path"))? + ":.";
    java::compile_with_client(directory, &[])?;
    run_command(
        Command::new("java")
            .args(["-XX:TieredStopAtLevel=1", "-cp", &class_path])
            .args(["org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-no-stdlib", "-nowarn"])
            .args(["-cp", &class_path, "-d", ".", "project/Programs.kt"])
            .current_dir(directory),
    )?;
    java::run_client(directory, &class_path)
}

const ATOMS: Symbol =
    Symbol { name: 'A', exact: &["$K", "$K", "PREFIX", "Color.RED.code"], open: &["text", "text"] };

/// The end of the key.
const RESULTS: Symbol =
    Symbol { name: 'R', exact: &["key", "builder", "parts.joinToString($P)", "$S"], open: &[] };

/// An expression of type `String`.
const TEXTS: Symbol = Symbol {
    name: 'S',
    exact: &[
        "$A",
        "key",
        "builder.toString()",
        r#"names["a"]!!"#,
        r#"names.getValue("a")"#,
        r#""$key:${Color.BLUE}\u0041${1 + 2}${'c'}${1.5}${3L}""#,
        r#""${$S}:${$I}""#,
        r#""""${$S}\n""""#,
        "Color.RED.name.lowercase()",
        "Keys::class.simpleName!!",
        "Keys::class.java.simpleName",
        "($S + $S)",
        "($S + ':' + $I)",
        "$S.plus($S)",
        "$I.toString()",
        "$B.toString()",
        r#""%s:%03d".format($S, $I)"#,
        r#"String.format("%s/%s", $S, $S)"#,
        "buildString { append($S); append(':'); appendPart($S) }",
        "String($S.toByteArray())",
        "$S.encodeToByteArray().decodeToString()",
        "$S.uppercase()",
        "$S.lowercase()",
        "$S.trim()",
        "$S.trim(':')",
        "$S.trimEnd(':')",
        "$S.replace($P, $K)",
        r#"$S.replaceFirst(".", "+")"#,
        r#"$S.replaceFirst($P, "+")"#,
        "$S.removePrefix($P)",
        "$S.removeSuffix($P)",
        "$S.substring($D)",
        "$S.substringBefore($P)",
        "$S.substringAfter($P)",
        "$S.substringAfterLast($P)",
        "$S.take($D)",
        "$S.takeLast($D)",
        "$S.drop($D)",
        "$S.padStart(4, '0')",
        "$S.repeat($D)",
        "$S.split($P)[0]",
        "$S.ifEmpty { $S }",
        "(if ($B) $S else $S)",
        r#"(when ($S) { "cart", "" -> $S; else -> $S })"#,
        "(when { $B -> $S; $B -> $S; else -> $S })",
        "(when (Color.BLUE) { Color.RED -> $S; Color.BLUE -> $S })",
        "(nullIfEmpty($S) ?: $S)",
        "(nullIfEmpty($S)?.let { it + $A } ?: $S)",
        "nullIfEmpty($S).orEmpty()",
        "($S.takeIf { it.isNotEmpty() } ?: $S)",
        "names.getOrDefault($K, $S)",
        "$S.let { $V -> $V + $S }",
        "$S.run { uppercase() + length }",
        "with(Keys($S)) { name + upperName }",
        "StringBuilder().apply { append($S) }.toString()",
        "StringBuilder().also { it.append($S) }.toString()",
        "$L[0]",
        "$L.first()",
        "$L.last()",
        "$L.joinToString($P)",
        r#"$L.joinToString(separator = $P, prefix = "(", postfix = ")") { it + $A }"#,
        r#"$L.fold($S) { $V, right -> $V + ":" + right }"#,
        "($S to $S).first",
        "Pair($S, $S).second",
        "Triple($S, $S, $S).second",
        "Triple($S, $S, $S).third",
        "$S.tagged",
        "$S.addPrefix()",
        "$S.addPrefix(prefix = $S)",
        "($S joinWith $S)",
        "buildKey($S, $S)",
        "buildKey(*$L.toTypedArray(), separator = $P)",
        "transformText($S) { trim() + $A }",
        "Keys($S)[$S]",
        "Keys.create($S)($S)",
        "Keys($S).versioned",
        "Entry($S).name",
        "UserId($S).toString()",
        "Key.Cart($S).text",
        "Key.Index.text",
        "PrefixNamer($S).buildName()",
    ],
    open: &[
        "DelegatingNamer(PrefixNamer($S)).buildName($S)",
        "Entry($S, $I).toString()",
        "Entry($S).copy(name = $S).name",
        "Entry($S).copy(count = 2).name",
        "($L.getOrNull(1) ?: $S)",
        "($L.firstOrNull() ?: $S)",
        "names.getOrElse($K) { $A }",
        "(names[$K] ?: $S)",
        "$S.reversed()",
        "$S.dropLast($D)",
        r#"$S.replace(Regex("[aeiou]"), "")"#,
        r#"$S.replace("A", "-", ignoreCase = true)"#,
        r#"$S.substringAfter(":", "none")"#,
        r#"$S.split(":", "_")[0]"#,
        r#"$S.split(":", limit = 2).last()"#,
        "$S.trim { it == ':' }",
        "$S.trim(':', '_')",
        "$S.substring(0..0)",
        "$S.replaceFirstChar { it.uppercase() }",
        "$S.ifBlank { $S }",
        "$S.first().toString()",
        "$I.toString(2)",
        "(try { $S } catch (failure: IllegalStateException) { $S })",
        "runCatching { $S }.getOrDefault($S)",
        "($L.find { it.isNotEmpty() } ?: $S)",
        "$L.toString()",
        "Color.entries[Math.abs(number) % 2].name",
    ],
};

/// An expression of type `Int`.
const INTEGERS: Symbol = Symbol {
    name: 'I',
    exact: &[
        "$D",
        "1_234",
        "(-7)",
        r#""12".toInt()"#,
        "($I + $I)",
        "($I * $I)",
        "($I - $I)",
        "($I / 2)",
        "($I % 3)",
        "2.9.toInt()",
        "$S.length",
        "$S.indexOf(':')",
        "$L.size",
    ],
    open: &[
        "number",
        "number",
        "maxOf($I, $I)",
        "$I.coerceIn(0, 2)",
        "($I shl 1)",
        "$L.count { it.isEmpty() }",
        "$L.sumOf { it.length }",
    ],
};

/// An expression of type `Boolean`.
const CONDITIONS: Symbol = Symbol {
    name: 'B',
    exact: &[
        "true",
        "false",
        "($S == $S)",
        "$S.isEmpty()",
        "$S.isNotEmpty()",
        "($I > $I)",
        "(!$B)",
        "($B && $B)",
        "($B || $B)",
        "$S.startsWith($K)",
        "($P in $S)",
        "(nullIfEmpty($S) == null)",
        "nullIfEmpty($S).isNullOrEmpty()",
        "(nullIfEmpty($S)?.startsWith($P) ?: true)",
        "(($S as Any) is String)",
        "(Color.RED != Color.BLUE)",
    ],
    open: &[
        "(number > 0)",
        "($I in 1..2)",
        "($S !in $L)",
        "$S.isBlank()",
        "$S.equals($S, ignoreCase = true)",
        "$S.startsWith($K, ignoreCase = true)",
        "$L.isEmpty()",
        "$L.any { it.isEmpty() }",
        "$L.all { it.isEmpty() }",
        "$L.none { it.isEmpty() }",
        "(nullIfEmpty($S)?.startsWith($P) ?: $B)",
    ],
};

/// A list of strings that no statement mutates.
const LISTS: Symbol = Symbol {
    name: 'L',
    exact: &[
        "listOf($A, $A)",
        "parts.toList()",
        "parts.toList()",
        "Color.entries.map { it.code }",
        "listOf($S, $S)",
        "listOfNotNull($S, nullIfEmpty($S))",
        "listOf($S, nullIfEmpty($S)).filterNotNull()",
        "arrayOf($S, $S).toList()",
        "buildList { add($S); addAll($L) }",
        "$S.split($P)",
        "($L + $S)",
        "($L + $L)",
        "$L.map { it + $A }",
        "$L.map(String::uppercase)",
        "$L.mapNotNull { nullIfEmpty(it) }",
        "$L.filter { it.isNotEmpty() }",
        "$L.flatMap { listOf(it, $A) }",
        "$L.onEach { it.length }",
        "$L.sorted()",
        "$L.reversed()",
        "$L.distinct()",
        "$L.take($D)",
        "$L.drop($D)",
        "names.keys.toList()",
        r#"names.map { (name, value) -> "$name=$value" }"#,
    ],
    open: &[
        "(1..2).map { it.toString() }",
        "items",
        "items",
        "$L.toSet().toList()",
        "$L.filterNot { it.isEmpty() }",
        "$L.takeLast($D)",
        "$L.dropLast($D)",
        "$L.sortedByDescending { it.length }",
        r#"$L.mapIndexed { index, item -> "$index$item" }"#,
        "$L.associateWith { it + $A }.values.toList()",
        "($L - $S)",
        "$L.takeIf { it.size > 1 }.orEmpty()",
    ],
};

/// A statement.
const STATEMENTS: Symbol = Symbol {
    name: 'X',
    exact: &[
        "key = $S",
        "key += $S",
        "builder.append($S)",
        "builder.append($P).append($I)",
        "builder.insert(0, $S)",
        "builder.clear()",
        "builder.appendPart($S)",
        "builder.apply { append($S) }",
        "parts.add($S)",
        "parts += $S",
        "parts += $L",
        "parts[0] = $S",
        "parts.removeAt(0)",
        "parts.reverse()",
        "parts.sort()",
        "addUnlessEmpty(parts, $S)",
        r#"names["a"] = $S"#,
        "run { val ($V, $W) = Entry($S).name to $S; key = $V + $W }",
        "run { val ($W) = Entry($S)\n$X }",
        "run { val $V = AtomicReference($S); $V.set($S); key = $V.get() }",
        "run { if ($B) return@run\n$X }",
        "nullIfEmpty($S)?.let { $W ->\n$X }",
        "$L.forEach { builder.append($P).append(it) }",
        "$L.forEach { key += it }",
        "if ($B) { $X }",
        "if ($B) { $X } else { $X }",
        "when ($I) { 0 -> { $X } 1, 2 -> { $X } else -> { $X } }",
        "for ($W in $L) { $X }",
        "for ($W in $L) { if ($W.isEmpty()) continue\n$X }",
        "for ($W in $L) { if ($B) break\n$X }",
        "for ($V in 0 until $D) { $X }",
    ],
    open: &[
        "for ($V in 1..$D) { key += $V }",
        "parts -= $S",
        "parts.removeAll { it.isEmpty() }",
        "repeat($D) { $X }",
        "for ($W in items) { $X }",
        "for ($V in 4 downTo 1 step 2) { key += $V }",
        "for (($V, $W) in $L.withIndex()) { $X }",
        "for (($V, $W) in names.toMap()) { $X }",
        "run { var $V = 0\ndo { $X } while (++$V < 2) }",
        "$L.forEach { $W -> if ($B) return@forEach\n$X }",
        "names.getOrPut($K) { $A }",
    ],
};
