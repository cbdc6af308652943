//! State that the threads of one run share: the stop flags, the rate limit and the progress bar.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};

/// The maximum number of keys in one pipeline.
const MAX_BATCH_SIZE: usize = 1000;
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Job {
    is_interrupted: Arc<AtomicBool>,
    has_failed: AtomicBool,
    /// Keys per second.
    rate: Option<NonZeroU32>,
    is_read_only: bool,
    next_batch_time: Mutex<Instant>,
}

impl Job {
    /// The first SIGINT or SIGTERM stops the job, and the second terminates the process.
    pub fn new(rate: Option<NonZeroU32>) -> Result<Self> {
        let is_interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 2, is_interrupted.clone())?;
            signal_hook::flag::register(signal, is_interrupted.clone())?;
        }
        let (has_failed, next_batch_time) = (false.into(), Instant::now().into());
        Ok(Self { is_interrupted, has_failed, rate, is_read_only: false, next_batch_time })
    }

    /// A job that reads no values and opens no transaction can use longer pipelines, two at a
    /// time, without delaying other clients.
    pub fn into_read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    pub fn is_stopped(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed) || self.has_failed.load(Ordering::Relaxed)
    }

    /// Stops the other threads if `result` is an error.
    pub fn stop_on_error<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed))
    }

    pub fn ensure_not_interrupted(&self) -> Result<()> {
        anyhow::ensure!(!self.is_interrupted.load(Ordering::Relaxed), "interrupted");
        Ok(())
    }

    /// Under a rate limit, a batch holds the keys of a tenth of a second.
    pub fn get_batch_size(&self) -> usize {
        let max_size = if self.is_read_only { 2 * MAX_BATCH_SIZE } else { MAX_BATCH_SIZE };
        self.rate.map_or(usize::MAX, |rate| rate.get() as usize / 10).clamp(1, max_size)
    }

    /// Sleeps until the rate limit allows `key_count` more keys. Returns false if the job stopped.
    pub fn acquire_quota(&self, key_count: usize) -> bool {
        if let Some(rate) = self.rate {
            let start_time = {
                let mut next_batch_time = lock_mutex(&self.next_batch_time);
                let start_time = (*next_batch_time).max(Instant::now());
                *next_batch_time = start_time + Duration::from_secs(key_count as u64) / rate.get();
                start_time
            };
            while let Some(delay) = start_time.checked_duration_since(Instant::now())
                && !self.is_stopped()
            {
                std::thread::sleep(delay.min(STOP_POLL_INTERVAL));
            }
        }
        !self.is_stopped()
    }
}

/// The bar is drawn on stderr, and only if that is a terminal.
pub fn create_progress_bar(label: &'static str, key_count: u64) -> ProgressBar {
    let template = "{prefix} {wide_bar} {human_pos}/{human_len} keys, {per_sec:0}, {eta} left";
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    let bar = ProgressBar::new(key_count).with_style(style).with_prefix(label);
    bar.with_finish(ProgressFinish::AndClear)
}

pub fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("another thread panicked")
}
