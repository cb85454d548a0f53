//! One attempt at a stream: from the stored positions, until the end or a commit that fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Instant, SystemTime};

use planish_io::drift::Drift;
use planish_io::stream::{Connection, Gatherer, Positions, Segment};
use planish_io::{Commit, Error, STACK_SIZE};

use super::Ingestion;
use super::pace::Segments;
use crate::outputs::Outputs;
use crate::{Job, Summary};

/// What has been read since the last commit.
#[derive(Default)]
struct Pending {
    moved: Positions,
    summary: Summary,
    bytes: u64,
    is_urgent: bool,
}

impl Ingestion<'_> {
    /// Returns how the last commit ended.
    pub(super) fn attempt(&mut self, connection: &dyn Connection) -> Result<Commit, Error> {
        self.inbox.put(None);
        let mut outputs = Outputs::for_stream(&self.job, self.pace.drift(&self.job))?;
        self.has_opened = true;
        let in_table = outputs.positions();
        let stored = match &in_table {
            None if !self.committed.is_empty() => Some(self.committed.clone()),
            None if !self.inbox.stream.keeps_positions() => Some(Positions::new()),
            kept => kept.clone(),
        };
        // Positions alone are no reason to make a table whose columns are not known.
        let has_columns = match &self.rounds {
            Some(_) => in_table.is_some(),
            None => self.job.drift() == Drift::None,
        };
        let waits_for_data = !has_columns && in_table.is_some_and(|positions| positions.is_empty());
        let starts_empty = has_columns || self.pace.segments == Segments::Whole;

        let cut = self.pace.cut(self.job.settings.threads(), self.interval);
        let (monitor, keeps_keys) = (self.monitor, !self.inbox.envelope.is_empty());
        // A process that is fenced as often as it commits would starve the partitions that it alone
        // reads. So it commits sooner each time.
        let first_interval = self.interval / (1 << self.setbacks.min(8));
        let (is_over, (sender, segments)) = (&AtomicBool::new(false), sync_channel(1));
        std::thread::scope(|scope| {
            let read = move || {
                let mut deliver = |segment| _ = sender.send(segment);
                let mut out = Gatherer::new(monitor, cut, keeps_keys, is_over, &mut deliver);
                out.end_first_within(first_interval);
                connection.read(stored.as_ref(), &mut out)
            };
            let builder = std::thread::Builder::new().name("planish-stream".to_owned());
            let reader = builder.stack_size(STACK_SIZE).spawn_scoped(scope, read);
            let reader =
                reader.map_err(|error| Error::Query(format!("cannot start a thread: {error}")))?;
            let mut run = Run {
                outputs: &mut outputs,
                connection,
                waits_for_data,
                starts_empty,
                pending: Pending::default(),
            };
            let followed = {
                let _ending = Ending(is_over);
                self.follow(segments, Instant::now().checked_add(first_interval), &mut run)
            };
            let read = reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            match followed? {
                // What came before a failure of the stream is good.
                Commit::Done if read.is_ok() || self.pace.commits_early => {
                    self.job.settings.progress.check()?;
                    let commit = self.commit(&mut run, true)?;
                    read.map(|()| commit)
                }
                commit => read.map(|()| commit),
            }
        })
    }

    /// Works on the segments until they end, or a commit fails.
    fn follow(
        &mut self,
        segments: Receiver<Segment>,
        mut deadline: Option<Instant>,
        run: &mut Run,
    ) -> Result<Commit, Error> {
        for segment in segments {
            self.take(segment, run)?;
            let is_due = self.pace.segments == Segments::Rounds
                || run.pending.is_urgent
                || deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if is_due && self.pace.commits_early {
                deadline = Instant::now().checked_add(self.interval);
                let commit = self.commit(run, false)?;
                if commit != Commit::Done {
                    return Ok(commit);
                }
            }
        }
        Ok(Commit::Done)
    }

    fn take(&mut self, mut segment: Segment, run: &mut Run) -> Result<(), Error> {
        let pending = &mut run.pending;
        pending.moved.append(&mut segment.moved);
        pending.bytes += segment.size;
        pending.is_urgent |= segment.is_urgent;
        if segment.tombstones > 0 {
            let (records, filtered) = (segment.tombstones, Some(segment.tombstones));
            pending.summary.add(Summary { records, filtered, ..Summary::default() });
            self.monitor.tell_once("tombstones give no row, and count as filtered".to_owned());
        }
        if !std::mem::take(&mut run.starts_empty) && segment.is_empty() {
            return Ok(());
        }
        if let Some(rounds) =
            self.rounds.as_ref().filter(|own| self.built.0.elapsed() > own.lifetime)
        {
            self.job = Job { is_growing: self.job.is_growing, ..(rounds.renew)()? };
            self.built = (Instant::now(), 0);
            self.job.append_rejects();
        }

        self.inbox.put(Some(Arc::new(segment)));
        let summary = match &mut self.learning {
            Some(learning) => learning.run(&self.job, run.outputs),
            None => self.job.run_into(run.outputs, self.tap),
        };
        let mut summary = self.job.account(summary?);
        self.job.copies.iter().try_for_each(|(input, output)| run.outputs.copy(input, output))?;
        self.inbox.put(None);
        self.built.1 += summary.rejected;
        self.job.check_rejected(self.built.1)?;
        summary.notices.extend(run.outputs.pause(self.pace.commits_early)?);
        summary.notices.drain(..).for_each(|notice| self.monitor.tell_once(notice));
        pending.summary.add(summary);
        Ok(())
    }

    fn commit(&mut self, run: &mut Run, is_last: bool) -> Result<Commit, Error> {
        let Pending { summary, is_urgent, .. } = &run.pending;
        run.waits_for_data &= summary.records == 0 && !is_urgent && run.pending.bytes == 0;
        if run.waits_for_data || (run.pending.moved.is_empty() && !is_last) {
            self.monitor.set_outage(&"the output", None);
            return Ok(Commit::Done);
        }
        let Pending { mut moved, summary, bytes, .. } = std::mem::take(&mut run.pending);
        let (commit, notices) = run.outputs.commit_stream(&moved, is_last)?;
        self.monitor.set_outage(&"the output", None);
        if commit != Commit::Done {
            return Ok(commit);
        }
        notices.into_iter().for_each(|notice| self.monitor.tell_once(notice));
        if !moved.is_empty() {
            // That only repeats messages, or makes a lag monitor late.
            if let Err(error) = run.connection.acknowledge(&moved) {
                self.monitor.tell_once(error.to_string());
            }
            let mut status = self.monitor.status();
            status.records += summary.records;
            status.rejected += summary.rejected;
            status.rows += summary.rows;
            status.bytes += bytes;
            status.commits += 1;
            status.last_commit = Some(SystemTime::now());
        }
        self.committed.append(&mut moved);
        self.summary.add(summary);
        self.setbacks = 0;
        Ok(commit)
    }
}

struct Run<'r> {
    outputs: &'r mut Outputs,
    connection: &'r dyn Connection,
    waits_for_data: bool,
    /// Whether the job is run even if the first segment has no message, for its columns and files.
    starts_empty: bool,
    pending: Pending,
}

/// Stops the reading thread, even after a panic.
struct Ending<'a>(&'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
