//! Reads INFO and CLIENT LIST. A server that refuses them gives `None`, which callers must treat as
//! "unknown".

use anyhow::Result;

use super::Node;

/// The `name:value` lines of INFO.
pub struct Info(String);

/// A list of `name=value` pairs: a line of CLIENT LIST, or a compound value of INFO.
#[derive(Clone, Copy)]
pub struct Attributes<'a>(&'a str);

impl Info {
    pub fn get_text(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    pub fn get_number(&self, name: &str) -> Option<u64> {
        self.get_text(name)?.parse().ok()
    }

    /// The fields that are named `stem` and a number, such as `db0` or `slave1`.
    pub fn iter_numbered(&self, stem: &str) -> impl Iterator<Item = (i64, Attributes<'_>)> {
        self.0.lines().filter_map(move |line| {
            let (number, attributes) = line.strip_prefix(stem)?.split_once(':')?;
            Some((number.parse().ok()?, Attributes(attributes)))
        })
    }
}

impl<'a> Attributes<'a> {
    pub fn get_text(self, name: &str) -> Option<&'a str> {
        // A client name may contain commas, but no spaces.
        let separator = if self.0.contains(' ') { ' ' } else { ',' };
        self.0.split(separator).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn get_number(self, name: &str) -> Option<u64> {
        self.get_text(name)?.parse().ok()
    }
}

impl Node {
    /// Reads the default sections.
    pub fn read_info(&mut self) -> Result<Option<Info>> {
        Ok(redis::from_redis_value(self.send_command(&[b"INFO"])?).ok().map(Info))
    }

    /// Applies `select` to each client of `client_type`.
    pub fn list_clients<T>(
        &mut self,
        client_type: &str,
        select: impl Fn(Attributes) -> Option<T>,
    ) -> Result<Option<Vec<T>>> {
        let reply = self.send_command(&[b"CLIENT", b"LIST", b"TYPE", client_type.as_bytes()])?;
        let listing: Option<String> = redis::from_redis_value(reply).ok();
        Ok(listing.map(|listing| listing.lines().map(Attributes).filter_map(select).collect()))
    }
}
