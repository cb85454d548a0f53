//! One batch's way through the stages of a plan.
//!
//! Rows for sinks are held until every stage has had the batch. So a record that fails anywhere is
//! in no output, and what a limit does not need is not counted against the job.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use arrow_array::RecordBatch;
use parking_lot::Mutex;
use planish_decode::Fault;
use planish_io::{Delivery, Error, Outlet, Reject, Sink, Stopped};

use crate::plan::{Operator, Plan};
use crate::rows::Rows;
use crate::trace::Trace;
use crate::{Applied, Summary, Transform};

/// Past this, held rows are written, and their records can no longer be taken back.
const MAX_HELD: usize = 64 << 20;

/// What the threads of all passes over one plan share.
pub(crate) struct Passes<'a> {
    pub plan: &'a Plan,
    /// For each stage that writes or feeds.
    pub sinks: Vec<Option<&'a dyn Sink>>,
    /// For each stage: how many rows it has seen if it is a limit, and whether it wants no more.
    pub seen: Vec<AtomicU64>,
    pub is_done: &'a [AtomicBool],
    /// Set when some pass has failed.
    pub is_aborted: AtomicBool,
    pub summary: Mutex<Summary>,
}

/// The stages below one source or merge.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    all: &'a Passes<'a>,
    root: usize,
    /// Whether anything can happen that takes rows back.
    holds_rows: bool,
}

struct Walk<'w, 'a> {
    pass: Pass<'a>,
    trace: Trace<'w>,
    outlet: &'w Outlet<'w, 'a>,
    held: Vec<(usize, Rows)>,
    held_bytes: usize,
    /// Each bad record, with the stage that found it so.
    faults: Vec<(Fault, usize)>,
    failed: HashSet<usize>,
    /// The last record of which rows have been written, and the last that a limit took.
    written: Option<usize>,
    last_needed: Option<usize>,
    rows: u64,
    merged: u64,
}

impl<'a> Passes<'a> {
    pub fn from(&'a self, root: usize) -> Pass<'a> {
        let can_take_back = |operator: &Operator| {
            matches!(operator, Operator::Transform(_) | Operator::Limit { .. })
        };
        let holds_rows = self.plan.reach(root).iter().any(|stage| can_take_back(&stage.operator));
        Pass { all: self, root, holds_rows }
    }

    /// Whether nothing wants more rows from `stage`.
    pub fn is_satisfied(&self, stage: usize) -> bool {
        let next = &self.plan.stages[stage].next;
        self.is_done[stage].load(Relaxed)
            || (!next.is_empty() && next.iter().all(|&next| self.is_satisfied(next)))
    }
}

impl<'a> Pass<'a> {
    /// Takes `batch`, and the bad records beside it, all the way.
    pub fn take(
        self,
        batch: RecordBatch,
        trace: Trace,
        outlet: &Outlet<'_, 'a>,
    ) -> Result<(), Stopped> {
        self.all.plan.job.settings.progress.check()?;
        let mut walk = Walk {
            pass: self,
            trace,
            outlet,
            held: Vec::new(),
            held_bytes: 0,
            faults: trace.faults().iter().map(|fault| (fault.clone(), self.root)).collect(),
            failed: HashSet::new(),
            written: None,
            last_needed: None,
            rows: 0,
            merged: 0,
        };
        let mut records = (batch.num_rows() + trace.faults().len()) as u64;
        walk.push(self.root, &Rows::of_records(batch))?;
        if let Some(last) = walk.last_needed.filter(|_| self.all.is_satisfied(self.root)) {
            let end = trace.ordinal(last);
            walk.faults.retain(|(fault, _)| fault.span.ordinal <= end);
            let unread = trace.faults().iter().filter(|fault| fault.span.ordinal < end);
            records = (last + 1 + unread.count()) as u64;
        }
        walk.flush()?;
        let (rejected, rows, merged) = (walk.reject()?, walk.rows, walk.merged);
        if rejected > 0 {
            let so_far = move || self.all.summary.lock().rejected + rejected;
            outlet.send(Delivery::new(0, move || self.all.plan.job.check_rejected(so_far())))?;
        }
        outlet.send(Delivery::deciding(move || {
            let mut summary = self.all.summary.lock();
            summary.records +=
                if matches!(self.all.plan.stages[self.root].operator, Operator::Merge(_)) {
                    0
                } else {
                    records
                };
            summary.rejected += rejected;
            summary.rows += rows;
            summary.merged += merged;
            !self.all.is_aborted.load(Relaxed) && !self.all.is_satisfied(self.root)
        }))
    }
}

impl Walk<'_, '_> {
    /// Gives the rows that came out of `stage` to all that take them.
    fn push(&mut self, stage: usize, rows: &Rows) -> Result<(), Stopped> {
        let all = self.pass.all;
        for &next in all.plan.stages[stage].next.iter().filter(|_| rows.len() > 0) {
            match &all.plan.stages[next].operator {
                _ if all.is_satisfied(next) => {}
                Operator::Flatten(flattener) => {
                    flattener.run(rows, &mut |flat| self.push(next, &flat))?
                }
                Operator::Transform(transform) => {
                    let result = self.transform(next, &**transform, rows)?;
                    self.push(next, &result)?;
                }
                Operator::Limit { skip, fetch } => {
                    let kept = self.limit(next, *skip, skip.saturating_add(*fetch), rows)?;
                    self.push(next, &kept)?;
                }
                _ => {
                    self.held.push((next, rows.clone()));
                    if self.pass.holds_rows {
                        self.held_bytes += rows.batch.get_array_memory_size();
                    }
                    if !self.pass.holds_rows || self.held_bytes > MAX_HELD && self.held.len() > 1 {
                        self.flush()?;
                    }
                }
            }
        }
        Ok(())
    }

    fn transform(
        &mut self,
        stage: usize,
        transform: &dyn Transform,
        rows: &Rows,
    ) -> Result<Rows, Stopped> {
        if let Ok(applied) = transform.apply(&rows.batch) {
            return Ok(self.after(stage, rows, applied));
        }
        let stops = self.pass.all.plan.stages[stage].rejects.is_empty()
            || matches!(self.trace, Trace::Merged);
        let mut end = rows.len();
        for (row, cause) in rows.failing(transform, stops)? {
            let record = rows.record(row);
            let fault = self.trace.blame(record, cause);
            if self.written.is_some_and(|written| record <= written) {
                return Err(self.trace.error(&fault, false).into());
            }
            if self.failed.insert(record) {
                self.faults.push((fault, stage));
            }
            end = if stops { row } else { end };
        }
        let good = rows.filter(|row| row < end && !self.failed.contains(&rows.record(row)))?;
        if good.len() == 0 {
            return Ok(Rows::of_records(RecordBatch::new_empty(transform.schema())));
        }
        let applied =
            transform.apply(&good.batch).map_err(|cause| Error::Query(cause.to_string()))?;
        Ok(self.after(stage, &good, applied))
    }

    /// The rows that `stage` has made of `rows`. Those that it has found bad are noted.
    fn after(&mut self, stage: usize, rows: &Rows, mut applied: Applied) -> Rows {
        for (row, cause) in applied.failed.drain(..) {
            self.faults.push((self.trace.blame(rows.record(row), cause), stage));
        }
        rows.after(applied)
    }

    /// Keeps the rows from the number `start` up to `end`, counted over the whole pass.
    fn limit(&mut self, stage: usize, start: u64, end: u64, rows: &Rows) -> Result<Rows, Stopped> {
        self.outlet.wait_for_turn()?;
        let before = self.pass.all.seen[stage].fetch_add(rows.len() as u64, Relaxed);
        let [first, last] =
            [start, end].map(|at| at.saturating_sub(before).min(rows.len() as u64) as usize);
        let kept = rows.slice(first, last - first);
        if before + rows.len() as u64 >= end && last > 0 {
            self.last_needed = self.last_needed.max(Some(rows.record(last - 1)));
            self.pass.all.is_done[stage].store(true, Relaxed);
        }
        Ok(kept)
    }

    /// Writes the held rows of good records, unless a bad one stops the job.
    fn flush(&mut self) -> Result<(), Stopped> {
        let all = self.pass.all;
        let is_fatal = |(_, stage): &&(Fault, usize)| {
            all.plan.stages[*stage].rejects.is_empty() || matches!(self.trace, Trace::Merged)
        };
        if let Some((fault, _)) =
            self.faults.iter().filter(is_fatal).min_by_key(|(fault, _)| fault.span.ordinal)
        {
            return Err(self.trace.error(fault, true).into());
        }
        self.held_bytes = 0;
        for (stage, mut rows) in std::mem::take(&mut self.held) {
            self.written = self.written.max(Some(rows.record(rows.len() - 1)));
            if !self.failed.is_empty() {
                rows = rows.filter(|row| !self.failed.contains(&rows.record(row)))?;
            }
            if matches!(all.plan.stages[stage].operator, Operator::Write) {
                self.rows += rows.len() as u64;
            } else {
                self.merged += rows.len() as u64;
            }
            self.send(stage, &rows.batch)?;
        }
        Ok(())
    }

    /// Writes the bad records in input order, and returns their number.
    fn reject(&mut self) -> Result<u64, Stopped> {
        let stages = &self.pass.all.plan.stages;
        self.faults.sort_by_key(|(fault, _)| fault.span.ordinal);
        self.faults.dedup_by_key(|(fault, _)| fault.span.ordinal);
        let rejects: Vec<_> = self
            .faults
            .iter()
            .filter_map(|(fault, stage)| Some((self.trace.reject(fault)?, &stages[*stage].rejects)))
            .collect();
        let sinks: HashSet<_> = rejects.iter().flat_map(|(_, sinks)| *sinks).collect();
        for &sink in sinks {
            let its = rejects.iter().filter(|(_, sinks)| sinks.contains(&sink));
            self.send(
                sink,
                &Reject::to_batch(&its.map(|(reject, _)| reject).collect::<Vec<_>>())?,
            )?;
        }
        Ok(rejects.len() as u64)
    }

    fn send(&self, stage: usize, batch: &RecordBatch) -> Result<(), Stopped> {
        match self.pass.all.sinks[stage] {
            Some(sink) if batch.num_rows() > 0 => self.outlet.send(sink.prepare(batch)?),
            _ => Ok(()),
        }
    }
}
