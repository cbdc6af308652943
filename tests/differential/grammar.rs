//! The form in which each language describes its programs to the generator.

use std::path::Path;

use crate::generator::Program;

const PROGRAMS_MARKER: &str = "// Generated programs.";

pub struct Language {
    pub file_name: &'static str,
    /// The body of a program, in which `$N` is its seed.
    pub body: &'static str,
    /// For each symbol, which a production names as `$` and a capital letter, its productions.
    pub symbols: &'static [Symbol],
    /// The source file with the helpers that the programs share. They replace [`PROGRAMS_MARKER`]
    /// in it, or else follow it.
    pub file_template: &'static str,
    /// The function of a program, in which `$N` is its seed and `$B` its body.
    pub function_template: &'static str,
    /// Runs each program of the file in the subdirectory `project` on several inputs. Returns the
    /// keys, one on each line.
    pub run_programs: fn(&Path) -> anyhow::Result<String>,
}

impl Language {
    pub fn render_file(&self, programs: &[Program]) -> String {
        let render_function = |program: &Program| {
            let function = self.function_template.replace("$N", &program.seed.to_string());
            function.replace("$B", &program.body.replace('\n', "\n    "))
        };
        let (before, after) =
            self.file_template.split_once(PROGRAMS_MARKER).unwrap_or((self.file_template, ""));
        [before, &programs.iter().map(render_function).collect::<String>(), after].concat()
    }
}

/// A nonterminal. In a production, `$V` is a fresh variable name. So is `$W`, which holds text and
/// is in scope in the statements (`$X`) of that production.
pub struct Symbol {
    pub name: char,
    /// Productions that redislint evaluates exactly when their operands are constants.
    pub exact: &'static [&'static str],
    /// Productions that read run-time input, or that redislint only approximates.
    pub open: &'static [&'static str],
}

/// A string literal.
pub const WORDS: Symbol = Symbol {
    name: 'K',
    exact: &[
        r#""cart""#,
        r#""User""#,
        r#""a:b""#,
        r#"":x:""#,
        r#""v1_""#,
        r#"" pad ""#,
        r#""""#,
        r#""42""#,
        r#""a::b""#,
    ],
    open: &[r#""café""#],
};

/// A string literal that separates the parts of a key.
pub const SEPARATORS: Symbol =
    Symbol { name: 'P', exact: &[r#"":""#, r#"":""#, r#""_""#, r#""::""#, r#""-""#], open: &[] };

/// A small index or count.
pub const DIGITS: Symbol = Symbol { name: 'D', exact: &["0", "1", "1", "2", "3"], open: &[] };
