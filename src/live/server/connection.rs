//! One socket: framing, the timeout, and keep-alive.
//!
//! The `redis` crate's connection is not used, because it discards a reply when a signal interrupts
//! a read that has a timeout, and it cannot verify a certificate against a name other than the
//! address that it connects to.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use redis::{Parser, Value};

/// The server's `timeout` setting, which closes idle connections, can be as low as one second.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(300);

pub trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

pub struct Connection {
    stream: Box<dyn Stream>,
    parser: Parser,
    address: String,
    timeout: Duration,
    unread_count: usize,
    /// Replies that the keep-alive thread read in order to reach its own.
    buffered_replies: VecDeque<Value>,
    last_write_time: Instant,
    /// After a failure, replies can no longer be paired with commands.
    failure: Option<String>,
}

impl Connection {
    /// Starts a thread that sends PING while the connection is idle, until it is dropped.
    pub fn start_keep_alive(
        stream: Box<dyn Stream>,
        address: String,
        timeout: Duration,
    ) -> Result<Arc<Mutex<Self>>> {
        let connection = Arc::new(Mutex::new(Self {
            stream,
            parser: Parser::new(),
            address,
            timeout,
            unread_count: 0,
            buffered_replies: VecDeque::new(),
            last_write_time: Instant::now(),
            failure: None,
        }));
        let weak = Arc::downgrade(&connection);
        std::thread::Builder::new().spawn(move || run_keep_alive(&weak))?;
        Ok(connection)
    }

    pub fn write_commands(&mut self, packed: &[u8], command_count: usize) -> Result<()> {
        self.ensure_usable()?;
        let result = self.stream.write_all(packed).and_then(|()| self.stream.flush());
        result.map_err(|error| self.record_failure(is_timeout(&error), error))?;
        self.unread_count += command_count;
        self.last_write_time = Instant::now();
        Ok(())
    }

    pub fn read_reply(&mut self) -> Result<Value> {
        self.buffered_replies.pop_front().map_or_else(|| self.parse_reply(), Ok)
    }

    fn parse_reply(&mut self) -> Result<Value> {
        self.ensure_usable()?;
        let result = self.parser.parse_value(RetryingReader(&mut self.stream));
        let reply = result.map_err(|error| self.record_failure(error.is_timeout(), error))?;
        self.unread_count -= 1;
        Ok(reply)
    }

    fn send_ping(&mut self) -> Result<()> {
        while self.unread_count > 0 {
            let reply = self.parse_reply()?;
            self.buffered_replies.push_back(reply);
        }
        self.write_commands(b"*1\r\n$4\r\nPING\r\n", 1)?;
        self.parse_reply().map(drop)
    }

    fn ensure_usable(&self) -> Result<()> {
        match &self.failure {
            Some(message) => bail!("{message}"),
            None => Ok(()),
        }
    }

    fn record_failure(&mut self, is_timeout: bool, error: impl std::fmt::Display) -> anyhow::Error {
        let message = if is_timeout {
            let timeout = humantime::format_duration(self.timeout);
            format!("{} did not respond within {timeout} (--timeout)", self.address)
        } else {
            format!("lost the connection to {}: {error}", self.address)
        };
        anyhow!(self.failure.insert(message).clone())
    }
}

fn run_keep_alive(connection: &Weak<Mutex<Connection>>) {
    loop {
        std::thread::sleep(KEEP_ALIVE_INTERVAL);
        let Some(connection) = connection.upgrade() else { return };
        if let Ok(mut connection) = connection.try_lock()
            && connection.last_write_time.elapsed() >= KEEP_ALIVE_INTERVAL
            && connection.send_ping().is_err()
        {
            return;
        }
    }
}

/// A read with a timeout fails with EINTR on Ctrl-C, and on Ctrl-Z followed by `fg`.
struct RetryingReader<R>(R);

impl<R: Read> Read for RetryingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result,
            }
        }
    }
}

pub fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

/// Tries each address of `host` in turn.
pub fn connect_tcp(host: &str, port: u16, timeout: Duration) -> io::Result<TcpStream> {
    let mut result = Err(io::Error::other("the host name has no address"));
    for address in (host, port).to_socket_addrs()? {
        result = result.or_else(|_| TcpStream::connect_timeout(&address, timeout));
    }
    let stream = result?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    Ok(stream)
}

#[cfg(unix)]
pub fn connect_unix(path: &std::path::Path, timeout: Duration) -> io::Result<impl Stream + use<>> {
    let stream = std::os::unix::net::UnixStream::connect(path)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    Ok(stream)
}
