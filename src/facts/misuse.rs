//! Calls that break the protocol of a client's object, whichever key they use.

use super::CallLocation;
use crate::libraries::redis::ReceiverId;
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Misuse {
    pub location: CallLocation,
    pub kind: MisuseKind,
}

#[derive(Clone, Debug)]
pub enum MisuseKind {
    /// The call borrows a connection that some path does not close.
    LeakedConnection {
        /// A `close()` that an exception or an early return skips.
        close: Option<Span>,
    },
    /// The call returns a coroutine or a publisher that is discarded.
    UnawaitedCommand(ClientCall),
    /// The call queues a command on a batch that some path does not execute.
    UnexecutedBatch {
        command: &'static str,
        /// The call that returns the batch.
        start: Span,
        /// The method that sends the batch.
        method: &'static str,
        execution: Execution,
    },
    /// The call releases a lock, also where `attempt` failed to acquire it.
    UnownedUnlock {
        attempt: Span,
        /// The kind of object that refuses such a release; `None` if the release deletes the lock.
        checked_by: Option<ReceiverId>,
    },
    /// The call reads one page of a scan, and its cursor is not used.
    DroppedCursor(ClientCall),
}

/// The call on a client that a misuse is about.
#[derive(Clone, Copy, Debug)]
pub struct ClientCall {
    pub span: Span,
    pub command: &'static str,
    /// `None` in a script.
    pub receiver: Option<ReceiverId>,
}

/// Why a batch is not sent.
#[derive(Clone, Copy, Debug)]
pub enum Execution {
    Missing,
    /// Some path does not reach this call.
    Skipped(Span),
    /// The result of this call is neither awaited nor subscribed to.
    Unawaited(Span),
}
