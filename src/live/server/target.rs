//! The address, credentials and database of a node. No password leaves this file, except to the
//! server.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use redis::{ConnectionAddr, IntoConnectionInfo};

use super::connection::{self, Stream};
use super::tls::TlsSettings;
use super::{Node, get_error};

/// Settings from options and the environment. The URL's own user and password take precedence.
pub struct ConnectionOptions {
    pub username: Option<String>,
    pub password: Option<String>,
    pub sentinel_username: Option<String>,
    pub sentinel_password: Option<String>,
    pub ca_certificate: Option<PathBuf>,
    pub client_certificate_and_key: Option<(PathBuf, PathBuf)>,
    pub timeout: Duration,
}

#[derive(Clone)]
struct Credentials {
    username: Option<String>,
    password: Option<String>,
}

#[derive(Clone)]
enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

#[derive(Clone)]
pub struct Target {
    address: Address,
    /// The host in the URL.
    seed_host: String,
    /// The name that the cluster announces in addition to the node's address.
    pub(super) host_name: Option<String>,
    tls: Option<Arc<TlsSettings>>,
    credentials: Credentials,
    sentinel_credentials: Credentials,
    pub database: i64,
    pub(super) timeout: Duration,
}

impl Target {
    pub fn from_url(url: &str, options: &ConnectionOptions) -> Result<Self> {
        // An unescaped `/`, `?` or `#` in a password would make the text before it the host.
        let parsed = redis::parse_redis_url(url)
            .filter(|parsed| {
                let rest = [Some(parsed.path()), parsed.query(), parsed.fragment()];
                !parsed.has_host() || !rest.into_iter().flatten().any(|text| text.contains('@'))
            })
            .context(
                "the URL is not of the form redis://[USER:PASSWORD@]HOST[:PORT][/DB]; \
                 percent-encode a password's punctuation, or put it in REDIS_PASSWORD",
            )?;
        let info = parsed.into_connection_info().context("the URL is invalid")?;
        let (address, tls) = match info.addr().clone() {
            ConnectionAddr::Tcp(host, port) => (Address::Tcp { host, port }, None),
            ConnectionAddr::TcpTls { host, port, insecure: true, .. } => {
                (Address::Tcp { host, port }, Some(TlsSettings::without_verification(options)?))
            }
            ConnectionAddr::TcpTls { host, port, .. } => {
                (Address::Tcp { host, port }, Some(TlsSettings::with_verification(options)?))
            }
            ConnectionAddr::Unix(path) => (Address::Unix(path), None),
            _ => bail!("the URL's scheme is not supported"),
        };
        ensure!(
            tls.is_some()
                || options.ca_certificate.is_none() && options.client_certificate_and_key.is_none(),
            "a certificate needs a URL that starts with rediss://"
        );
        let settings = info.redis_settings();
        Ok(Self {
            seed_host: match &address {
                Address::Tcp { host, .. } => host.clone(),
                Address::Unix(_) => String::new(),
            },
            address,
            host_name: None,
            tls: tls.map(Arc::new),
            credentials: Credentials {
                username: settings.username().map(String::from).or(options.username.clone()),
                password: settings.password().map(String::from).or(options.password.clone()),
            },
            sentinel_credentials: Credentials {
                username: options.sentinel_username.clone(),
                password: options.sentinel_password.clone(),
            },
            database: settings.db(),
            timeout: options.timeout,
        })
    }

    /// The same credentials and TLS settings, for another node. An empty `host` means this host.
    pub fn with_address(&self, host: &str, port: u16) -> Self {
        let host = match &self.address {
            Address::Tcp { host: own_host, .. } if host.is_empty() => own_host.clone(),
            _ => host.to_owned(),
        };
        Self { address: Address::Tcp { host, port }, host_name: None, ..self.clone() }
    }

    pub(super) fn with_database(&self, database: i64) -> Self {
        Self { database, ..self.clone() }
    }

    pub(super) fn to_sentinel(&self) -> Self {
        Self { credentials: self.sentinel_credentials.clone(), ..self.with_database(0) }
    }

    pub fn format_address(&self) -> String {
        match &self.address {
            Address::Tcp { host, port } => format!("{host}:{port}"),
            Address::Unix(path) => path.display().to_string(),
        }
    }

    pub(super) fn open_stream(&self) -> Result<Box<dyn Stream>> {
        let (host, port) = match &self.address {
            Address::Tcp { host, port } => (host, *port),
            #[cfg(unix)]
            Address::Unix(path) => {
                return Ok(Box::new(connection::connect_unix(path, self.timeout)?));
            }
            #[cfg(not(unix))]
            Address::Unix(_) => bail!("this platform has no Unix sockets"),
        };
        let socket = connection::connect_tcp(host, port, self.timeout)?;
        let Some(tls) = &self.tls else { return Ok(Box::new(socket)) };
        let names = self.host_name.iter().chain([host, &self.seed_host]).map(String::as_str);
        Ok(Box::new(tls.start_session(socket, &names.collect::<Vec<_>>())?))
    }

    pub(super) fn authenticate_node(&self, node: &mut Node) -> Result<()> {
        let Credentials { username, password } = &self.credentials;
        if username.is_none() && password.is_none() {
            return Ok(());
        }
        // Without AUTH, a user that has no password would run as the default user.
        let mut command = vec![&b"AUTH"[..]];
        command.extend(username.as_deref().map(str::as_bytes));
        command.push(password.as_deref().unwrap_or("").as_bytes());
        if let Some(error) = get_error(&node.send_command(&command)?) {
            // The message is omitted: a server that does not know AUTH repeats its arguments.
            bail!("authentication to {} failed ({})", node.address, error.code());
        }
        Ok(())
    }

    /// The URL for a printed command, and whether a password was removed from it.
    pub fn remove_password(url: &str) -> (String, bool) {
        let Some(mut url) = redis::parse_redis_url(url) else { return (String::new(), false) };
        let had_password =
            url.password().is_some() || url.query_pairs().any(|(name, _)| name == "pass");
        let retained_pairs: Vec<_> = url
            .query_pairs()
            .into_owned()
            .filter(|(name, _)| name == "db" || name == "user")
            .collect();
        _ = url.set_password(None);
        url.set_query(None);
        if !retained_pairs.is_empty() {
            url.query_pairs_mut().extend_pairs(retained_pairs);
        }
        (url.into(), had_password)
    }
}
