//! Finds the configuration of a directory, and reads every file that it names.
//!
//! The input is the disk, overridden by a [`Change`]. A path in a file is relative to that file,
//! and one on the command line to the working directory. A path that cannot be read is an error,
//! since the keys would otherwise silently differ.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::file::ConfigFile;
use super::parse::{has_redislint_table, parse_config};
use super::{Config, Overrides};
use crate::discovery::{CONFIG_FILE, PYPROJECT_FILE};
use crate::libraries::settings::SettingsFile;
use crate::source::{Change, FileEntry, Root, join_path, split_path, strip_directory};

pub struct ConfigLoader<'a> {
    root: &'a Root,
    overrides: &'a Overrides,
    change: &'a Change,
    /// The project paths of the files that an option or a configuration names.
    pub input_paths: BTreeSet<String>,
}

pub fn is_configured(directory: &Path) -> bool {
    let has_table = |bytes: Vec<u8>| has_redislint_table(&encoding_rs::UTF_8.decode(&bytes).0);
    directory.join(CONFIG_FILE).is_file()
        || std::fs::read(directory.join(PYPROJECT_FILE)).is_ok_and(has_table)
}

impl<'a> ConfigLoader<'a> {
    pub fn new(root: &'a Root, overrides: &'a Overrides, change: &'a Change) -> Self {
        Self { root, overrides, change, input_paths: BTreeSet::new() }
    }

    /// Loads `--config`, or else the root's configuration, or else the defaults.
    pub fn load_root_config(&mut self) -> Result<Config> {
        let path = match &self.overrides.config_file {
            Some(file) => Some(self.resolve_input(file).context("--config")?),
            None => self.find_config_file(""),
        };
        let mut config = self.load_config(path, "")?;
        for library in &self.overrides.libraries {
            config.libraries.push(resolve_library(library, library).context("--library")?);
        }
        Ok(config)
    }

    /// Returns `None` if `directory` has no configuration, or `--config` replaces it.
    pub fn load_nested_config(&mut self, directory: &str) -> Result<Option<Config>> {
        if self.overrides.config_file.is_some() {
            return Ok(None);
        }
        let Some(path) = self.find_config_file(directory) else { return Ok(None) };
        self.load_config(Some(path), directory).map(Some)
    }

    fn find_config_file(&self, directory: &str) -> Option<String> {
        let exists = |path: &str| match self.change.get(path) {
            Some(entry) => entry.is_some(),
            None => self.root.directory.join(path).is_file(),
        };
        let path = join_path(directory, CONFIG_FILE);
        if exists(&path) {
            return Some(path);
        }
        let path = join_path(directory, PYPROJECT_FILE);
        let has_table = exists(&path) && has_redislint_table(&self.read_text(&path).ok()?);
        has_table.then_some(path)
    }

    /// Loads the file at `path` as the configuration of `directory`.
    fn load_config(&mut self, path: Option<String>, directory: &str) -> Result<Config> {
        let mut config = Config { path: path.clone(), ..Config::default() };
        for (path, mut file) in self.read_inheritance_chain(path)?.into_iter().rev() {
            let (own_directory, shown_path) = (split_path(&path).0, self.root.format_path(&path));
            let base = self.root.directory.join(own_directory);
            for library in file.libraries.iter().map(|library| Path::new(&library.0)) {
                let location = resolve_library(&base.join(library), library);
                config
                    .libraries
                    .push(location.with_context(|| format!("{shown_path}: libraries"))?);
            }
            for settings_file in file.settings_files.iter() {
                let loaded = self.load_settings_file(&base.join(&settings_file.0));
                let describe_setting = || format!("{shown_path}: settings-files");
                config.settings_files.push(loaded.with_context(describe_setting)?);
            }
            if !directory.is_empty()
                && let Some(subdirectory) = strip_directory(directory, own_directory)
            {
                file.rebase_patterns(subdirectory);
            }
            config.files.push(file);
        }
        for settings_file in &self.overrides.settings_files {
            let loaded = self.load_settings_file(settings_file).context("--settings-file")?;
            config.settings_files.push(loaded);
        }
        Ok(config)
    }

    /// Parses the file at `path`, then each file that it extends.
    fn read_inheritance_chain(
        &mut self,
        mut next_path: Option<String>,
    ) -> Result<Vec<(String, ConfigFile)>> {
        let mut chain = Vec::new();
        while let Some(path) = next_path.take() {
            let shown_path = self.root.format_path(&path);
            if chain.iter().any(|(earlier, _)| *earlier == path) {
                bail!("{shown_path}: `extend` leads back to this file");
            }
            let file = parse_config(self.root, &path, self.read_text(&path)?)?;
            if let Some(parent) = &file.extend {
                let parent = self.root.directory.join(split_path(&path).0).join(&parent.0);
                let resolved = self.resolve_input(&parent);
                next_path = Some(resolved.with_context(|| format!("{shown_path}: extend"))?);
            }
            chain.push((path, file));
        }
        Ok(chain)
    }

    fn load_settings_file(&mut self, file: &Path) -> Result<Arc<SettingsFile>> {
        let path = self.resolve_input(file)?;
        let (text, shown_path) = (self.read_text(&path)?, self.root.format_path(&path));
        let parsed = SettingsFile::parse_text(path, &text);
        parsed.map(Arc::new).map_err(|cause| anyhow::anyhow!("{shown_path}: {cause}"))
    }

    /// Converts `file` to a project path, and records that the configuration depends on it.
    fn resolve_input(&mut self, file: &Path) -> Result<String> {
        let path = self.root.to_project_path(file);
        if !matches!(self.change.get(&path), Some(Some(_))) {
            let describe_failure = || format!("cannot read `{}`", self.root.format_path(&path));
            std::fs::metadata(self.root.directory.join(&path)).with_context(describe_failure)?;
        }
        self.input_paths.insert(path.clone());
        Ok(path)
    }

    /// A file that the change deletes is read from the disk, since it may be untracked on purpose.
    pub fn read_text(&self, path: &str) -> Result<String> {
        let entry = self.change.get(path).cloned().flatten().unwrap_or_else(|| {
            FileEntry::from_disk(&self.root.directory, path.to_owned(), &mut Vec::new())
        });
        match entry.try_get_text() {
            Ok(text) => Ok(text.to_owned()),
            Err(reason) => bail!("{}: {reason}", self.root.format_path(path)),
        }
    }
}

fn resolve_library(location: &Path, written_path: &Path) -> Result<PathBuf> {
    location.canonicalize().with_context(|| {
        format!("cannot open `{}`; fetch the library's source first", written_path.display())
    })
}
