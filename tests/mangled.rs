//! Runs the whole analysis on the cases' projects, after random edits to their identifiers and
//! lines.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};
use redislint::analysis::analyze_project;
use redislint::facts::Options;
use redislint::semantic::UnitCache;
use redislint::source::{SourceFile, Sources};
use regex::Regex;

const CASES: [&str; 7] = [
    include_str!("../fixtures/cases/builders.md"),
    include_str!("../fixtures/cases/core.md"),
    include_str!("../fixtures/cases/frameworks.md"),
    include_str!("../fixtures/cases/go.md"),
    include_str!("../fixtures/cases/kotlin.md"),
    include_str!("../fixtures/cases/resolution.md"),
    include_str!("../fixtures/cases/typescript.md"),
];

/// The path and the text of each file of each project.
static PROJECTS: LazyLock<Vec<Vec<(&str, &str)>>> = LazyLock::new(|| {
    let file = Regex::new(r"(?ms)^```\w+ (\S+)\r?\n(.*?)^```").unwrap();
    let files = |case| {
        file.captures_iter(case)
            .map(|block| block.extract().1)
            .map(|[path, text]| (path, text))
            .collect()
    };
    CASES.iter().flat_map(|cases| cases.split("\n## ").skip(1)).map(files).collect()
});

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+").unwrap());

/// Replacing an identifier keeps the syntax valid, and creates cyclic and ill-typed definitions.
fn mutate_source(text: &str, (mutation_kind, from, to): (u8, Index, Index)) -> String {
    let words: Vec<_> = WORD.find_iter(text).collect();
    let mut lines: Vec<_> = text.lines().collect();
    if words.is_empty() {
        return text.to_owned();
    }
    let (count, word) = (lines.len(), from.get(&words));
    match mutation_kind {
        0 => drop(lines.remove(from.index(count))),
        1 => lines.insert(to.index(count), lines[from.index(count)]),
        2 => return [&text[..word.start()], "é签", &text[word.end()..]].concat(),
        _ => return [&text[..word.start()], to.get(&words).as_str(), &text[word.end()..]].concat(),
    }
    lines.join("\n")
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_dependency_span_is_inside_its_file(
        project in any::<Index>(),
        changes in prop::collection::vec((any::<Index>(), (0..8_u8, any::<Index>(), any::<Index>())), 1..12),
    ) {
        let mut files: Vec<_> = project.get(&PROJECTS).iter().map(|&(path, text)| (path, text.to_owned())).collect();
        for (file, change) in changes {
            let (_, text) = file.get_mut(&mut files);
            *text = mutate_source(text, change);
        }
        let files = files.into_iter().map(|(path, text)| SourceFile::new(path.to_owned(), text));
        let sources = std::sync::Arc::new(Sources::new(files.collect(), Vec::new()));
        // As large as the binary's, since the limits on nesting assume that.
        let pool = rayon::ThreadPoolBuilder::new().stack_size(256 << 20).build().unwrap();
        let analysis = pool.install(|| analyze_project(&sources, &UnitCache::new(&sources), &Options::default()));
        for span in analysis.operations.iter().flat_map(|operation| operation.iter_dependency_spans()) {
            let text = sources[span.file].text.get(span.start as usize..span.end as usize);
            prop_assert!(text.is_some(), "{span:?}");
        }
    }
}
