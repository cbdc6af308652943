//! The options that name a server, and the credentials that the environment adds to them.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use crate::live::job::Job;
use crate::live::server::{ConnectionOptions, Target, Topology};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct ServerArgs {
    /// redis://[USER@]HOST[:PORT][/DB], rediss:// for TLS, or unix:///PATH. For a cluster, any
    /// node. The password can be in REDIS_PASSWORD
    #[arg(long, env = "REDIS_URL", hide_env_values = true)]
    url: String,
    /// The URL names a Sentinel: use the primary that it knows by this name
    #[arg(long, value_name = "NAME")]
    sentinel: Option<String>,
    /// Trust this certificate authority instead of the system's
    #[arg(long, value_name = "PEM")]
    cacert: Option<PathBuf>,
    /// A client certificate
    #[arg(long, value_name = "PEM", requires = "key")]
    cert: Option<PathBuf>,
    /// The client certificate's private key
    #[arg(long, value_name = "PEM", requires = "cert")]
    key: Option<PathBuf>,
    /// Process at most this many keys per second, over all nodes
    #[arg(long, value_name = "KEYS")]
    rate: Option<NonZeroU32>,
    /// Fail if a server does not respond for this long [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
}

impl ServerArgs {
    pub(super) fn discover_topology(&self) -> Result<Topology> {
        let read_variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let options = ConnectionOptions {
            username: read_variable("REDIS_USERNAME"),
            password: read_variable("REDIS_PASSWORD").or_else(|| read_variable("REDISCLI_AUTH")),
            sentinel_username: read_variable("REDIS_SENTINEL_USERNAME"),
            sentinel_password: read_variable("REDIS_SENTINEL_PASSWORD"),
            ca_certificate: self.cacert.clone(),
            client_certificate_and_key: self.cert.clone().zip(self.key.clone()),
            timeout: self.timeout.unwrap_or(DEFAULT_TIMEOUT),
        };
        Topology::discover_nodes(&Target::from_url(&self.url, &options)?, self.sentinel.as_deref())
    }

    pub(super) fn create_job(&self) -> Result<Job> {
        Job::new(self.rate)
    }

    /// The options that were given, for a printed command. The URL loses its password.
    pub(super) fn list_options(&self) -> Vec<(&'static str, String)> {
        let format_path =
            |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let options = [
            (
                "--url",
                (!self.is_url_from_environment()).then(|| Target::remove_password(&self.url).0),
            ),
            ("--sentinel", self.sentinel.clone()),
            ("--cacert", format_path(&self.cacert)),
            ("--cert", format_path(&self.cert)),
            ("--key", format_path(&self.key)),
            ("--rate", self.rate.map(|rate| rate.to_string())),
            (
                "--timeout",
                self.timeout.map(|timeout| humantime::format_duration(timeout).to_string()),
            ),
        ];
        options.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    pub(super) fn has_password_in_option(&self) -> bool {
        !self.is_url_from_environment() && Target::remove_password(&self.url).1
    }

    fn is_url_from_environment(&self) -> bool {
        std::env::var("REDIS_URL").is_ok_and(|url| url == self.url)
    }
}

/// A number with no unit is seconds.
fn parse_timeout(text: &str) -> Result<Duration> {
    let timeout =
        text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))?;
    ensure!(!timeout.is_zero(), "expected a positive duration, such as `30s`");
    Ok(timeout)
}
