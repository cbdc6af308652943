//! Owns a project's files and configurations, applies changes to them, and checks them again.
//!
//! The inputs are a root directory and the command-line overrides; the commands consume it. A clone
//! shares every file, parsed and lowered, with the original, so only a change is parsed again.
//! A result holds the snapshot of sources that its file ids refer to, and survives later changes.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use crate::analysis::{self, TracedName, analyze_project};
use crate::config::{Config, ConfigLoader, Overrides};
use crate::discovery::{self, CONFIG_FILE, FileTree, Filter, LibrarySet};
use crate::facts::{Analysis, Options};
use crate::frontend;
use crate::gate::{self, Baseline, CheckResult};
use crate::libraries::LIBRARY_MODELS;
use crate::libraries::node::create_client_test;
use crate::libraries::redis::describe_client_use;
use crate::rules::Policy;
use crate::semantic::{Cancellation, UnitCache};
use crate::source::{
    Change, DirectoryMap, FileId, Root, Scope, SourceFile, Sources, Span, join_path, split_path,
    strip_directory,
};

#[derive(Clone)]
pub struct Session {
    pub root: Root,
    overrides: Overrides,
    workspace: Arc<Workspace>,
    /// The union of the applied changes.
    change: Change,
    sources: Arc<Sources>,
    cache: UnitCache,
}

/// What [`Session::replace_change`] reads again. Each variant includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Refresh {
    /// The change, except that the configurations stay as they are.
    CodeOnly,
    /// The change, and the disk if the change alters a configuration.
    Change,
    Disk,
}

/// The state that is rebuilt only when a configuration changes.
struct Workspace {
    configs: DirectoryMap<Config>,
    policies: DirectoryMap<Policy>,
    filter: Filter,
    tree: FileTree,
    libraries: LibrarySet,
    /// The files that an option or a configuration names, apart from libraries.
    input_paths: BTreeSet<String>,
}

impl Session {
    pub fn open_project(root: Root, overrides: Overrides) -> Result<Self> {
        let change = Change::new();
        let workspace = Arc::new(Workspace::from_disk(&root, &overrides, &change)?);
        let sources = Arc::new(workspace.build_sources(&root, &change)?);
        let cache = UnitCache::new(&sources);
        Ok(Self { root, overrides, workspace, change, sources, cache })
    }

    /// Replaces, adds or deletes files, without writing to the disk. After an error in a changed
    /// configuration, the session is unchanged.
    pub fn apply_change(&mut self, change: Change) -> Result<()> {
        if change.is_empty() {
            return Ok(());
        }
        tracing::debug!(file_count = change.len(), "applying a change");
        let changes_config = change.iter().any(|(path, entry)| {
            discovery::is_config(path) || entry.is_some() && self.is_config_input(path)
        });
        let change: Change = self.change.clone().into_iter().chain(change).collect();
        let workspace = if changes_config {
            Arc::new(Workspace::from_disk(&self.root, &self.overrides, &change)?)
        } else {
            self.workspace.clone()
        };
        self.set_sources(workspace.build_sources(&self.root, &change)?);
        (self.workspace, self.change) = (workspace, change);
        Ok(())
    }

    /// Replaces all earlier changes with an editor's buffers. Those that the walk would not find if
    /// they were saved, such as ignored files, have no effect. After an error, the session is
    /// unchanged.
    pub fn replace_change(&mut self, mut change: Change, refresh: Refresh) -> Result<()> {
        if refresh == Refresh::CodeOnly {
            change.retain(|path, _| !self.is_config_input(path));
            change.extend(
                self.change.clone().into_iter().filter(|(path, _)| self.is_config_input(path)),
            );
        }
        let alters_config = self.change.keys().chain(change.keys()).any(|path| {
            let [old_text, new_text] =
                [&self.change, &change].map(|change| change.get(path)?.as_ref()?.get_text());
            self.is_config_input(path) && old_text != new_text
        });
        let workspace = if refresh == Refresh::Disk || alters_config {
            let mut workspace = Workspace::from_disk(&self.root, &self.overrides, &change)?;
            workspace.tree.share_files(&self.sources);
            Arc::new(workspace)
        } else {
            self.workspace.clone()
        };
        change.values_mut().flatten().for_each(|entry| self.sources.share_file(entry));
        let mut project_change = change.clone();
        project_change.retain(|path, _| {
            workspace.tree.contains_file(path)
                || !is_outside_root(path) && !self.root.directory.join(path).exists()
        });
        self.set_sources(workspace.build_sources(&self.root, &project_change)?);
        self.sources.iter().for_each(|(_, file)| file.enable_search_memo());
        (self.workspace, self.change) = (workspace, change);
        Ok(())
    }

    fn set_sources(&mut self, sources: Sources) {
        self.cache = self.cache.retain_unchanged(&sources);
        self.sources = Arc::new(sources);
    }

    /// Whether a change to the file or directory at `path` can change a result.
    pub fn is_input(&self, path: &str) -> bool {
        if self.is_config_input(path) || self.sources.find_file(path).is_some() {
            return true;
        }
        let is_admitted = |path: &str| {
            !is_outside_root(path) && self.get_filter().find_omitted_ancestor(path).is_none()
        };
        if self.root.directory.join(path).is_dir() {
            return is_admitted(&join_path(path, ""));
        }
        // A directory that was deleted is known only by its files.
        let has_files =
            || self.sources.iter_paths().any(|file| strip_directory(file, path).is_some());
        is_admitted(path)
            && (discovery::is_candidate(path) || split_path(path).1 == ".gitignore" || has_files())
    }

    /// Whether `path` may hold a configuration, or is a file that one depends on.
    pub fn is_config_input(&self, path: &str) -> bool {
        discovery::is_config(path) || self.workspace.input_paths.contains(path)
    }

    pub fn get_sources(&self) -> &Sources {
        &self.sources
    }

    /// The policy of the root and of each directory that has a configuration.
    pub fn get_policies(&self) -> &DirectoryMap<Policy> {
        &self.workspace.policies
    }

    pub fn get_filter(&self) -> &Filter {
        &self.workspace.filter
    }

    pub fn get_git_error(&self) -> Option<&str> {
        self.workspace.tree.git_error.as_deref()
    }

    /// Reads the configuration file that applies to `path`, if there is one.
    pub fn read_config(&self, path: &str) -> Result<Option<SourceFile>> {
        let Some(path) = &self.workspace.configs.find_nearest(path).value.path else {
            return Ok(None);
        };
        let text = ConfigLoader::new(&self.root, &self.overrides, &self.change).read_text(path)?;
        Ok(Some(SourceFile::new(path.clone(), text)))
    }

    /// Reads the baseline of the root and of each directory that has a configuration.
    pub fn load_baselines(&self) -> Result<Vec<Baseline>> {
        let directories = self.get_policies().iter().map(|(directory, _)| directory);
        let baselines = directories.map(|directory| Baseline::load_file(&self.root, directory));
        baselines.filter_map(Result::transpose).collect()
    }

    /// Runs the analysis and the rules, then applies suppressions.
    pub fn check_project(&self) -> CheckResult {
        self.check_analysis(&self.analyze_project(None))
    }

    pub fn check_analysis(&self, analysis: &Analysis) -> CheckResult {
        gate::check_analysis(analysis, self.sources.clone(), self.get_policies())
    }

    /// Returns `None` if `cancellation` is set before the analysis ends.
    pub fn try_analyze_project(&self, cancellation: &Cancellation) -> Option<Analysis> {
        let analysis =
            self.run_analyses(|options| Options { cancellation: cancellation.clone(), ..options });
        (!cancellation.is_cancelled()).then_some(analysis)
    }

    /// Traces the name at `cursor` to the literals that its value consists of.
    pub fn trace_name(&self, cursor: Span) -> Option<TracedName> {
        let config = self.workspace.configs.find_nearest(&self.sources[cursor.file].path).value;
        let options = config.build_options(&self.overrides);
        analysis::trace_name(&self.sources, &self.cache, &options, cursor)
    }

    pub fn analyze_project(&self, scope: Option<&Scope>) -> Analysis {
        self.run_analyses(|options| Options { scope: scope.cloned(), ..options })
    }

    /// Analyzes the project, and also lists the candidate calls in `file`.
    pub fn explain_file(&self, file: FileId) -> Analysis {
        self.run_analyses(|options| Options { explained_file: Some(file), ..options })
    }

    /// Analyzes the whole project once for each distinct set of options, and takes each file's
    /// facts from the run with its nearest configuration's options.
    fn run_analyses(&self, extend_options: impl Fn(Options) -> Options) -> Analysis {
        let configs = &self.workspace.configs;
        let get_config = |file: FileId| configs.find_nearest(&self.sources[file].path).value;
        let mut distinct_configs: Vec<&Config> = Vec::new();
        for (file, _) in self.sources.iter().filter(|(_, file)| frontend::is_code(&file.path)) {
            let config = get_config(file);
            if !distinct_configs.iter().any(|other| other.has_same_options(config)) {
                distinct_configs.push(config);
            }
        }
        let prefixes = self.get_policies().iter().flat_map(|(_, policy)| &policy.prefixes);
        let prefix_templates: BTreeSet<_> =
            prefixes.filter(|prefix| prefix.contains("${")).cloned().collect();
        let run_analysis = |config: &Config| {
            let prefix_templates = prefix_templates.clone();
            let options = Options { prefix_templates, ..config.build_options(&self.overrides) };
            analyze_project(&self.sources, &self.cache, &extend_options(options))
        };
        match distinct_configs[..] {
            [] => run_analysis(configs.find_nearest("").value),
            [config] => run_analysis(config),
            _ => Analysis::from_parts(distinct_configs.iter().map(|config| {
                let mut analysis = run_analysis(config);
                analysis.retain_files(|file| get_config(file).has_same_options(config));
                analysis
            })),
        }
    }
}

fn is_outside_root(path: &str) -> bool {
    path.split('/').next() == Some("..")
}

impl Workspace {
    fn build_sources(&self, root: &Root, change: &Change) -> Result<Sources> {
        self.tree.build_sources(root, &self.filter, &self.libraries, change)
    }

    /// The walk finds the nested configurations, whose `exclude` patterns in turn affect the walk.
    fn from_disk(root: &Root, overrides: &Overrides, change: &Change) -> Result<Self> {
        let mut loader = ConfigLoader::new(root, overrides, change);
        let mut configs = DirectoryMap::new(loader.load_root_config()?);
        let build_filter = |configs: &DirectoryMap<Config>| -> Result<Filter> {
            let exclusions = configs.try_map(Config::build_exclusions)?;
            let wrappers = configs.iter().flat_map(|(_, config)| config.iter_wrappers());
            Ok(Filter::new(&root.directory, exclusions, describe_client_use)
                .with_client_test(create_client_test(wrappers)))
        };
        loop {
            let mut filter = build_filter(&configs)?;
            let tree = FileTree::from_disk(root, &filter);
            let changed_configs = change.keys().filter(|path| discovery::is_config(path));
            let directories: BTreeSet<&str> = (tree.config_directories.iter().map(String::as_str))
                .chain(changed_configs.map(|path| split_path(path).0))
                .collect();
            let mut is_walk_stale = false;
            // A directory sorts before those below it, so its exclusions apply to them.
            for directory in directories {
                let path = join_path(directory, CONFIG_FILE);
                let is_omitted =
                    filter.find_omitted_ancestor(&path).is_some_and(|omitted| omitted != path);
                if is_omitted || configs.get(directory).is_some() {
                    continue;
                }
                let Some(config) = loader.load_nested_config(directory)? else { continue };
                tracing::debug!(directory, "found a nested configuration");
                let changes_filter = config.iter_wrappers().next().is_some()
                    || config.has_exclusions()
                    || configs.find_nearest(&path).value.has_exclusions();
                configs.insert(directory.to_owned(), config);
                if changes_filter {
                    (filter, is_walk_stale) = (build_filter(&configs)?, true);
                }
            }
            if !is_walk_stale {
                let policies = configs.try_map(|config| config.build_policy(overrides))?;
                let locations = configs.try_map(|config| anyhow::Ok(config.libraries.clone()))?;
                let libraries = LibrarySet::open_libraries(root, &locations, LIBRARY_MODELS)?;
                let input_paths = loader.input_paths;
                return Ok(Self { configs, policies, filter, tree, libraries, input_paths });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::FileEntry;

    fn create_change(path: &str, text: &str) -> Change {
        Change::from([(path.into(), Some(FileEntry::from_bytes(path.into(), text.as_bytes())))])
    }

    fn list_findings(result: &CheckResult) -> Vec<String> {
        let identities = result.identities.iter();
        identities.map(|identity| format!("{} {}", identity.path, identity.rule)).collect()
    }

    #[test]
    fn changes_are_checked_and_earlier_results_stay_valid() {
        let directory = tempfile::tempdir().unwrap();
        let flush = "import redis\nredis.Redis().flushall()\n";
        std::fs::write(directory.path().join("b.py"), flush).unwrap();
        let (root, _) =
            crate::source::find_roots(&[directory.path().into()], |_| false).unwrap().remove(0);
        let mut session = Session::open_project(root, Overrides::default()).unwrap();
        let first = session.check_project();
        let original_sources = Arc::downgrade(&session.sources);

        session.apply_change(create_change("a.py", &flush.replace("flushall", "keys"))).unwrap();
        let both = ["a.py keys-command", "b.py dangerous-command"];
        assert_eq!(list_findings(&session.check_project()), both);
        assert!(session.apply_change(create_change(CONFIG_FILE, "ignore = 1")).is_err());
        assert_eq!(list_findings(&session.check_project()), both);
        session.apply_change(create_change(CONFIG_FILE, "exclude = ['a.py']")).unwrap();
        assert_eq!(list_findings(&session.check_project()), ["b.py dangerous-command"]);
        session.apply_change(Change::from([("b.py".into(), None)])).unwrap();
        assert!(session.check_project().findings.is_empty());

        assert_eq!(first.sources.get_text(first.findings[0].location.span), "flushall");
        drop(first);
        assert!(original_sources.upgrade().is_none(), "the replaced snapshot is still allocated");
    }
}
