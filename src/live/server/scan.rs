//! Scans every primary once, in parallel, and passes the selected keys on in rate-limited batches.

use std::hash::BuildHasher;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread::ScopedJoinHandle;
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Context, Result, bail};
use redis::Value;
use rustc_hash::FxHashSet;

use super::{Batch, Node, Target, Topology, get_integer, parse_page};
use crate::live::job::{Job, create_progress_bar, lock_mutex};

/// SCAN's COUNT. A page takes the server one or two milliseconds, as one of our pipelines does.
const PAGE_SIZE: u64 = 5000;
/// The maximum wait before a partial batch is flushed.
const BATCH_FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

struct Selection<T> {
    items: Vec<T>,
    /// An estimate of the number of keys that the server examined for them.
    scanned_count: u64,
}

impl Topology {
    /// Passes each key that matches `glob` to `select_key`, and the results to `handle_batch` with
    /// the index of their primary. A second connection to each primary scans concurrently.
    pub fn scan_keys<T: Send>(
        &self,
        nodes: &mut [Node],
        glob: &str,
        job: &Job,
        select_key: impl Fn(Vec<u8>) -> Option<T> + Sync,
        handle_batch: impl Fn(usize, &mut Node, &[T]) -> Result<()> + Sync,
    ) -> Result<()> {
        let progress = create_progress_bar("Scanning", 0);
        // The last consumer to return drops the receiver, which unblocks the producer.
        let run_consumer =
            |index, node: &mut Node, receiver: Arc<Mutex<Receiver<Selection<T>>>>| {
                for selection in std::iter::from_fn(|| lock_mutex(&receiver).recv().ok()) {
                    let batches = selection.items.chunks(job.get_batch_size());
                    for batch in batches.take_while(|batch| job.acquire_quota(batch.len())) {
                        handle_batch(index, node, batch)?;
                    }
                    progress.inc(selection.scanned_count);
                }
                Ok(())
            };
        let scan_primary = |index: usize, node: &mut Node| {
            let target = &self.primaries[index];
            let key_count = get_integer(&node.send_command(&[b"DBSIZE"])?).unwrap_or(0) as u64;
            progress.inc_length(key_count);
            let second_node =
                job.is_read_only().then(|| Node::open_connection(target)).transpose()?;
            let (sender, receiver) = sync_channel(1);
            let receiver = Arc::new(Mutex::new(receiver));
            thread::scope(|scope| {
                let run_producer = || {
                    Scanner::start_scan(target, glob)?.send_selections(
                        key_count,
                        job,
                        &select_key,
                        sender,
                    )
                };
                let mut threads = vec![scope.spawn(|| job.stop_on_error(run_producer()))];
                // The second consumer keeps the server busy while the first parses its replies.
                threads.extend(second_node.map(|mut node| {
                    let receiver = receiver.clone();
                    scope.spawn(move || job.stop_on_error(run_consumer(index, &mut node, receiver)))
                }));
                job.stop_on_error(run_consumer(index, node, receiver))?;
                join_threads(threads)
            })
        };
        thread::scope(|scope| {
            let spawn_scan =
                |(index, node)| scope.spawn(move || job.stop_on_error(scan_primary(index, node)));
            join_threads(nodes.iter_mut().enumerate().map(spawn_scan).collect())
        })?;
        job.ensure_not_interrupted()
    }
}

fn join_threads(threads: Vec<ScopedJoinHandle<Result<()>>>) -> Result<()> {
    threads.into_iter().try_for_each(|thread| thread.join().expect("a scan thread panicked"))
}

pub(super) struct Scanner<'a> {
    node: Node,
    glob: &'a str,
    pub is_done: bool,
    /// When its hash table shrinks, a server repeats the keys just before the cursor.
    previous_page_hashes: FxHashSet<u64>,
    hasher: std::hash::RandomState,
}

impl<'a> Scanner<'a> {
    pub fn start_scan(target: &Target, glob: &'a str) -> Result<Self> {
        let (node, (previous_page_hashes, hasher)) =
            (Node::open_connection(target)?, Default::default());
        let mut scanner = Self { node, glob, is_done: false, previous_page_hashes, hasher };
        scanner.request_page(b"0")?;
        Ok(scanner)
    }

    fn send_selections<T>(
        mut self,
        mut remaining_count: u64,
        job: &Job,
        select_key: impl Fn(Vec<u8>) -> Option<T>,
        sender: SyncSender<Selection<T>>,
    ) -> Result<()> {
        let (mut items, mut scanned_count, mut flush_time) = (Vec::new(), 0, Instant::now());
        while !self.is_done && !job.is_stopped() {
            items.extend(self.fetch_page()?.into_iter().filter_map(&select_key));
            // MATCH hides how many keys a page covered, but the number is close to COUNT.
            scanned_count += remaining_count.min(PAGE_SIZE);
            remaining_count = remaining_count.saturating_sub(PAGE_SIZE);
            // The threshold is half a batch, so that the page that exceeds it usually still fits.
            let is_full = items.len() >= job.get_batch_size().div_ceil(2);
            if is_full || self.is_done || flush_time.elapsed() > BATCH_FLUSH_TIMEOUT {
                let (items, scanned_count) = (mem::take(&mut items), mem::take(&mut scanned_count));
                _ = sender.send(Selection { items, scanned_count });
                flush_time = Instant::now();
            }
        }
        Ok(())
    }

    fn request_page(&mut self, cursor: &[u8]) -> Result<()> {
        let (count, glob) = (PAGE_SIZE.to_string(), self.glob.as_bytes());
        let command = [b"SCAN", cursor, b"COUNT", count.as_bytes(), b"MATCH", glob];
        self.node.write_batch(Batch::default().push_command(&command))
    }

    /// Requests the next page before returning this one, so that the server is not idle.
    pub fn fetch_page(&mut self) -> Result<Vec<Vec<u8>>> {
        let (cursor, mut keys) = match self.node.read_reply()? {
            Value::ServerError(error) => bail!("{} refused SCAN: {error}", self.node.address),
            reply => parse_page(reply).context("unexpected reply to SCAN")?,
        };
        self.is_done = cursor == b"0";
        if !self.is_done {
            self.request_page(&cursor)?;
        }
        let mut page_hashes = FxHashSet::with_capacity_and_hasher(keys.len(), Default::default());
        keys.retain(|key| {
            let hash = self.hasher.hash_one(key);
            page_hashes.insert(hash) && !self.previous_page_hashes.contains(&hash)
        });
        self.previous_page_hashes = page_hashes;
        Ok(keys)
    }
}
