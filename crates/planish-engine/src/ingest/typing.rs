//! The type of a stream that has no schema: that of all its records so far.

use std::sync::atomic::AtomicBool;

use arrow_array::RecordBatch;
use parking_lot::Mutex;
use planish_decode::Inferrer;
use planish_io::{Delivery, Error, Sink};

use super::pace::{Pace, Segments};
use crate::execute::execute;
use crate::job::Work;
use crate::outputs::Outputs;
use crate::plan::Plan;
use crate::run::{with_sinks, write};
use crate::{InputFormat, Job, Source, Step, Summary};

pub(super) struct Learning {
    /// What the segments so far have taught.
    known: Option<Inferrer>,
    /// Whether a column of both integers and fractions is dynamic. SQL needs one type.
    keeps_integers: bool,
    /// Whether a segment may be tried under the last one's plan.
    can_bet: bool,
    plan: Option<Plan>,
}

impl Learning {
    pub fn of(job: &Job, pace: Pace) -> Option<Self> {
        let (_, source) = job.sources().next().filter(|_| pace.segments == Segments::Live)?;
        let steps = || {
            job.nodes.iter().filter_map(|node| match &node.work {
                Work::Step(step) => Some(step),
                _ => None,
            })
        };
        // A query's plan does not look out for a column that it has found missing. And explosions
        // may give more rows than should be held.
        let has_query = steps().any(|step| matches!(step, Step::Query(_)));
        let explodes =
            steps().any(|step| matches!(step, Step::Flatten(own) if !own.explode.is_empty()));
        (source.typing.is_none() && !source.format.has_own_type()).then(|| Self {
            known: None,
            keeps_integers: !has_query,
            can_bet: !has_query && !explodes && is_cumulative(source),
            plan: None,
        })
    }

    /// Runs `job` on the messages in hand.
    pub fn run(&mut self, job: &Job, outputs: &mut Outputs) -> Result<Summary, Error> {
        if let Some(summary) = self.plan.as_ref().and_then(|plan| bet(plan, outputs).transpose()) {
            return summary;
        }
        let (node, source) = job.sources().next().expect("a live job has one source");
        let (lenient, selection) = (job.is_lenient(node), &job.selections()[node]);
        let inferred = match is_cumulative(source) {
            false => source.learn(&job.settings, lenient, selection, false)?.0,
            true => {
                let (mut all, _) = source.inferrer(&job.settings, lenient, selection, false)?;
                self.known.take().into_iter().for_each(|known| all.merge(known));
                self.known = Some(all.clone());
                source.concluded(if self.keeps_integers {
                    all.finish_keeping_integers()
                } else {
                    all.finish()
                })
            }
        };
        let plan = job.plan_for(&[inferred.typing()], inferred.notices)?;
        let summary = write(&plan, outputs, None, &AtomicBool::default());
        self.plan = self.can_bet.then_some(plan);
        summary
    }
}

/// Features and Avro are typed a segment at a time.
fn is_cumulative(source: &Source) -> bool {
    matches!(source.format, InputFormat::Json | InputFormat::Csv)
}

/// Nearly every segment teaches nothing. So it is decoded at once, and its rows are held until
/// that is known. `None` if it does teach something.
fn bet(plan: &Plan, outputs: &mut Outputs) -> Result<Option<Summary>, Error> {
    with_sinks(plan, outputs, None, |sinks| {
        let (queue, outgrown) = (Mutex::default(), AtomicBool::default());
        let held = sinks.iter().map(|sink| sink.map(|sink| Held { sink, queue: &queue }));
        let held: Vec<_> = held.collect();
        let sinks: Vec<_> = held.iter().map(|held| held.as_ref().map(|held| held as _)).collect();
        let outcome = execute(plan, &sinks, &outgrown);
        if outgrown.into_inner() {
            return Ok(None);
        }
        let summary = outcome?;
        let deliveries = std::mem::take(&mut *queue.lock());
        deliveries.into_iter().try_for_each(Delivery::run).map(|()| Some(summary))
    })
}

struct Held<'q, 'a> {
    sink: &'a dyn Sink,
    queue: &'q Mutex<Vec<Delivery<'a>>>,
}

impl Sink for Held<'_, '_> {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        let delivery = self.sink.prepare(batch)?;
        Ok(Delivery::new(0, || {
            self.queue.lock().push(delivery);
            Ok(())
        }))
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        Ok(Vec::new())
    }
}
