//! Expands a [`Language`]'s productions at random. A seed always gives the same program.

use crate::grammar::Language;

/// Symbols whose productions refer to other symbols of this set.
const RECURSIVE_SYMBOLS: [&str; 5] = ["$S", "$L", "$I", "$B", "$X"];

pub struct Program {
    pub seed: u64,
    /// It has no run-time input, and uses only productions that are evaluated exactly.
    pub is_closed: bool,
    pub body: String,
}

struct Generator<'l> {
    language: &'l Language,
    random: fastrand::Rng,
    seed: u64,
    is_closed: bool,
    variable_count: usize,
    /// The loop variables in scope.
    text_variables: Vec<String>,
}

pub fn generate_program(language: &Language, seed: u64) -> Program {
    let is_closed = seed.is_multiple_of(2);
    let mut generator = Generator {
        language,
        random: fastrand::Rng::with_seed(seed),
        seed,
        is_closed,
        variable_count: 0,
        text_variables: Vec::new(),
    };
    let depth = generator.random.usize(1..=3);
    Program { seed, is_closed, body: generator.expand_production(language.body, depth) }
}

impl Generator<'_> {
    fn expand_symbol(&mut self, name: char, depth: usize) -> String {
        if name == 'S' && !self.text_variables.is_empty() && self.random.bool() {
            return self.text_variables[self.random.usize(..self.text_variables.len())].clone();
        }
        let symbol = self
            .language
            .symbols
            .iter()
            .find(|symbol| symbol.name == name)
            .expect("each symbol is defined");
        let open = if self.is_closed { &[] } else { symbol.open };
        let is_leaf = depth == 0 || name != 'X' && self.random.usize(..3) == 0;
        // A leaf statement still has expressions in it.
        let forbidden = if name == 'X' { &["$X"] } else { &RECURSIVE_SYMBOLS[..] };
        let is_allowed = |production: &&&str| {
            !is_leaf || !forbidden.iter().any(|inner| production.contains(inner))
        };
        let productions: Vec<_> = symbol.exact.iter().chain(open).filter(is_allowed).collect();
        let production = productions[self.random.usize(..productions.len())];
        self.expand_production(production, depth.saturating_sub(1))
    }

    fn expand_production(&mut self, production: &str, depth: usize) -> String {
        self.variable_count += 1;
        let (variable, text_variable) =
            (format!("v{}", self.variable_count), format!("w{}", self.variable_count));
        let mut segments = production.split('$');
        let mut source = segments.next().unwrap_or_default().to_owned();
        for segment in segments {
            let expansion = match segment.chars().next().expect("a symbol follows each `$`") {
                'N' => self.seed.to_string(),
                'V' => variable.clone(),
                'W' => text_variable.clone(),
                'X' => {
                    let outer_count = self.text_variables.len();
                    self.text_variables
                        .extend(production.contains("$W").then(|| text_variable.clone()));
                    let statement = self.expand_symbol('X', depth);
                    self.text_variables.truncate(outer_count);
                    let indentation = source
                        .rsplit('\n')
                        .next()
                        .unwrap_or_default()
                        .chars()
                        .take_while(|&character| character == ' ');
                    statement.replace('\n', &format!("\n{}", indentation.collect::<String>()))
                }
                // A string template of the language itself.
                first if !first.is_ascii_uppercase() => format!("${first}"),
                name => self.expand_symbol(name, depth),
            };
            source += &expansion;
            source += &segment[1..];
        }
        source
    }
}
