//! Finds the project's files, and the files of libraries that it can use.
//!
//! The inputs are a directory tree, git's index, the source of libraries, and changes from a git
//! revision or an editor. The result is [`crate::source::Sources`]. What depends on a file's
//! language is asked of its front end's [`crate::frontend::files::FileRules`].

mod filter;
mod libraries;
mod node_packages;
mod other_languages;
mod tree;
mod walk;

pub use filter::{CONFIG_FILE, ClientTest, Filter, PYPROJECT_FILE, is_analyzed, is_config};
pub use libraries::{LibraryModels, LibrarySet};
pub use other_languages::{ImportSyntax, find_other_language, is_other_language};
pub use tree::FileTree;
pub use walk::is_candidate;
