//! Models of the libraries that Go programs use around a client: configuration loaders and memoizers.

pub mod configuration;
pub mod memoizers;
