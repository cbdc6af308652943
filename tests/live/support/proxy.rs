//! A TCP proxy between redislint and a test's server, which injects an event at an exact request.
//!
//! Every proxy also reports a long uptime, so that the idle times which `Server::set_idle_times` sets are
//! plausible.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use super::{Server, TEST_TIMEOUT};

/// What the proxy does with a request.
pub enum Action {
    Forward,
    /// Close the connection before the server receives the request.
    Disconnect,
    /// Let the server run the request, and close the connection before the reply.
    ForwardAndDisconnect,
    /// Send an error reply. The request must be a single command.
    Reject,
}

pub struct Proxy {
    pub url: String,
    held_requests: Receiver<Sender<Action>>,
}

impl Proxy {
    /// Holds the request that contains all of `arguments` and follows `skip_count` such requests.
    pub fn start_holding(
        server: &Server,
        arguments: &'static [&'static str],
        skip_count: usize,
    ) -> Self {
        Self::start_holding_on(bind_listener(), server, arguments, skip_count)
    }

    pub fn start_holding_on(
        listener: TcpListener,
        server: &Server,
        arguments: &'static [&'static str],
        skip_count: usize,
    ) -> Self {
        let (match_count, (sender, held_requests)) = (AtomicUsize::new(0), channel());
        let url = start_relay(listener, server.port, move |request| {
            let has_argument = |argument| contains_text(request, &format!("\r\n{argument}"));
            if !arguments.iter().all(has_argument)
                || match_count.fetch_add(1, Ordering::SeqCst) != skip_count
            {
                return Action::Forward;
            }
            let (action_sender, action_receiver) = channel();
            sender.send(action_sender).unwrap();
            action_receiver.recv().unwrap_or(Action::Disconnect)
        });
        Self { url, held_requests }
    }

    /// Waits for the held request, and applies the action that `callback` returns.
    pub fn handle_request(&self, callback: impl FnOnce() -> Action) {
        let sender = self.held_requests.recv_timeout(TEST_TIMEOUT).expect("no request matched");
        sender.send(callback()).unwrap();
    }
}

pub fn bind_listener() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").unwrap()
}

pub fn contains_text(bytes: &[u8], text: &str) -> bool {
    memchr::memmem::find(bytes, text.as_bytes()).is_some()
}

/// Returns the URL of `listener`.
pub fn start_relay(
    listener: TcpListener,
    server_port: u16,
    select_action: impl Fn(&[u8]) -> Action + Send + Sync + 'static,
) -> String {
    let url = format!("redis://{}", listener.local_addr().unwrap());
    let select_action = Arc::new(select_action);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let select_action = select_action.clone();
            thread::spawn(move || {
                relay_requests(
                    client,
                    TcpStream::connect(("127.0.0.1", server_port))?,
                    &*select_action,
                )
            });
        }
    });
    url
}

fn relay_requests(
    mut client: TcpStream,
    mut server: TcpStream,
    select_action: impl Fn(&[u8]) -> Action,
) -> std::io::Result<()> {
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (reply_source, reply_sink) = (server.try_clone()?, client.try_clone()?);
    thread::spawn(move || relay_replies(reply_source, reply_sink));
    let mut buffer = vec![0; 1 << 20];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        match select_action(&buffer[..length]) {
            Action::Forward => server.write_all(&buffer[..length])?,
            Action::Reject => client.write_all(b"-ERR rejected by the proxy\r\n")?,
            Action::Disconnect => break,
            Action::ForwardAndDisconnect => {
                _ = client.shutdown(Shutdown::Both);
                server.write_all(&buffer[..length])?;
                break;
            }
        }
    }
    _ = client.shutdown(Shutdown::Both);
    server.shutdown(Shutdown::Write)
}

fn relay_replies(mut server: TcpStream, mut client: TcpStream) -> std::io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = server.read(&mut buffer) {
        extend_uptime(&mut buffer[..length]);
        client.write_all(&buffer[..length])?;
    }
    client.shutdown(Shutdown::Both)
}

/// Overwrites `5\r\nuptime_in_days:0` with a number of the same length, so the framing stays valid.
fn extend_uptime(reply: &mut [u8]) -> Option<()> {
    const FIELD: &[u8] = b"uptime_in_seconds:";
    const NEXT_FIELD: &[u8] = b"uptime_in_days:0";
    let start = memchr::memmem::find(&reply[..reply.len().min(2000)], FIELD)? + FIELD.len();
    let length = memchr::memmem::find(&reply[start..], NEXT_FIELD)? + NEXT_FIELD.len();
    reply[start..start + length].copy_from_slice(format!("{:0length$}", 86400).as_bytes());
    Some(())
}
