//! Python frameworks in the interpreter: their settings objects and ORM columns.

pub mod backends;
pub mod beat;
pub mod columns;
pub mod loaded_files;
mod parsed_settings;
pub mod queues;
pub mod settings;
