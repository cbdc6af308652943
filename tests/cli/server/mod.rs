//! `redislint server` as an editor runs it: the real binary, over the protocol.

mod actions;
mod diagnostics;
mod editor;
mod equivalence;
mod navigation;
mod protocol;
