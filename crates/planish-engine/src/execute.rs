//! Runs the passes of a plan: its sources one after another, and beside them each merge on a
//! thread of its own, fed through a channel.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use planish_decode::{Decoder, FeatureDecoder, Records, Rules, ThriftDecoder};
use planish_io::stream::{AvroMessages, Part};
use planish_io::{Error, Input, Origins, Outlet, STACK_SIZE, Sink, Stopped, Worker, run_parts};
use planish_schema::Layout;

use crate::feeder::{self, Feeder};
use crate::job::Work;
use crate::pass::{Pass, Passes};
use crate::plan::{Operator, Plan};
use crate::stored::StoredPass;
use crate::table::Reading;
use crate::trace::Trace;
use crate::{Feeds, InputFormat, Summary};

/// `sinks` has one for each stage that writes. `outgrown` is set if some record does not fit an
/// inferred schema, or was never read.
pub(crate) fn execute(
    plan: &Plan,
    sinks: &[Option<&dyn Sink>],
    outgrown: &AtomicBool,
) -> Result<Summary, Error> {
    let stages = || plan.stages.iter().map(|stage| &stage.operator).enumerate();
    let is_done: Vec<_> = stages()
        .map(|(_, operator)| matches!(operator, Operator::Limit { fetch: 0, .. }).into())
        .collect();
    let ended: Arc<[OnceLock<()>]> = stages().map(|_| OnceLock::new()).collect();
    let lookups_before = |stage: usize| {
        let (ended, lookups) =
            (ended.clone(), Vec::from_iter(plan.lookups().filter(|&at| at < stage)));
        move || lookups.iter().for_each(|&lookup| _ = ended[lookup].wait())
    };
    let (mut merges, mut feeders) = (Vec::new(), Vec::from_iter(stages().map(|_| None)));
    for (stage, operator) in stages() {
        let Operator::Merge(_) = operator else { continue };
        let (sender, receiver) = feeder::channel();
        let mut count = 0;
        for (feed, operator) in stages() {
            if let Operator::Feed { merge, number } = *operator
                && merge == stage
            {
                feeders[feed] = Some(Feeder::new(number, sender.clone(), &is_done[feed]));
                count += 1;
            }
        }
        merges.push((stage, feeder::feeds(receiver, count, lookups_before(stage))));
    }
    let sinks = sinks.iter().zip(&feeders);
    let passes = Passes {
        plan,
        sinks: sinks
            .map(|(sink, feeder)| sink.or(feeder.as_ref().map(|feeder| feeder as _)))
            .collect(),
        seen: stages().map(|_| AtomicU64::new(0)).collect(),
        is_done: &is_done,
        is_aborted: AtomicBool::new(false),
        summary: Summary::default().into(),
    };
    let run = |root: usize, pass: &mut dyn FnMut() -> Result<(), Error>| {
        let mut ending = Ending {
            root,
            passes: &passes,
            feeders: &feeders,
            ended: &ended[root],
            is_well: false,
        };
        if !passes.is_aborted.load(Relaxed) && !passes.is_satisfied(root) {
            pass()?;
        }
        ending.is_well = !passes.is_aborted.load(Relaxed);
        Ok(())
    };

    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let (run, passes) = (&run, &passes);
        let spawn = |(stage, feeds): (usize, Feeds)| {
            let mut feeds = Some(feeds);
            let work = move || {
                run(stage, &mut || {
                    feeds.take().map_or(Ok(()), |feeds| read_merged(passes, stage, feeds))
                })
            };
            let thread =
                std::thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
            thread.inspect_err(|_| {
                passes.is_aborted.store(true, Relaxed);
                _ = ended[stage].set(());
            })
        };
        let threads: Vec<_> = merges.into_iter().map(spawn).collect();
        let read = |(stage, operator): (usize, &Operator)| {
            let Operator::Source(layout, rules) = operator else { return Ok(()) };
            let outcome = run(stage, &mut || read_source(passes, stage, layout, *rules, outgrown));
            outgrown.fetch_or(*rules == Rules::SAMPLED && passes.is_satisfied(stage), Relaxed);
            outcome
        };
        let join = |thread: std::io::Result<std::thread::ScopedJoinHandle<_>>| match thread {
            Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Err(error) => Err(Error::Query(format!("cannot start a thread: {error}"))),
        };
        let (first, others): (Vec<_>, Vec<_>) = stages().partition(|at| plan.feeds_lookup(at.0));
        let mut outcomes: Vec<_> = first.into_iter().map(read).collect();
        lookups_before(usize::MAX)();
        outcomes.extend(others.into_iter().map(read).chain(threads.into_iter().map(join)));
        outcomes
    });
    outcomes.into_iter().collect::<Result<(), Error>>()?;
    Ok(std::mem::take(&mut passes.summary.lock()))
}

/// Tells the merges that a pass feeds how it ended, even if that was by a panic.
struct Ending<'e, 'a> {
    root: usize,
    passes: &'e Passes<'a>,
    feeders: &'e [Option<Feeder<'a>>],
    ended: &'e OnceLock<()>,
    is_well: bool,
}

impl Drop for Ending<'_, '_> {
    fn drop(&mut self) {
        self.passes.is_aborted.fetch_or(!self.is_well, Relaxed);
        let reached = self.passes.plan.reach(self.root).into_iter().flat_map(|stage| &stage.next);
        for feeder in reached.filter_map(|&stage| self.feeders[stage].as_ref()) {
            feeder.end(self.is_well);
        }
        _ = self.ended.set(());
    }
}

fn read_merged<'a>(passes: &'a Passes<'a>, stage: usize, feeds: Feeds) -> Result<(), Error> {
    let Operator::Merge(merge) = &passes.plan.stages[stage].operator else { return Ok(()) };
    let (settings, pass) = (&passes.plan.job.settings, passes.from(stage));
    let outcome = merge.run(feeds, settings.memory_limit).and_then(|batches| {
        run_parts(batches, settings.threads(), |batch, outlet| {
            pass.take(batch, Trace::Merged, outlet)
        })
    });
    // The pass that failed first has the error to tell.
    if passes.is_aborted.load(Relaxed) { Ok(()) } else { outcome }
}

fn read_source<'a>(
    passes: &'a Passes<'a>,
    stage: usize,
    layout: &Layout,
    rules: Rules,
    outgrown: &'a AtomicBool,
) -> Result<(), Error> {
    let (job, node) = (&passes.plan.job, passes.plan.stages[stage].node);
    let Work::Source(source) = &job.nodes[node].work else { return Ok(()) };
    let (pass, table) = (passes.from(stage), Reading::new(source, layout, passes.plan, stage));
    let (source, table) =
        table.as_ref().map_or((&**source, None), |table| (&table.source, Some(table)));
    let stored =
        StoredPass { pass, inputs: &source.inputs, layout, table, settings: &job.settings };
    match source.format {
        InputFormat::Parquet => return stored.parquet(),
        InputFormat::Avro => return stored.avro(),
        _ => {}
    }
    let framer = source.framer(job.is_lenient(node))?;
    let outgrown = layout.schema.is_inferred.then_some(outgrown);
    let (envelope, writers) = (source.with_envelope(layout)?, source.writers(&job.settings)?);
    let (readers, _) = source.scan(&framer, &job.settings, layout.root.width()).run(|| {
        let decoder = match (source.format == InputFormat::Thrift)
            .then(|| ThriftDecoder::new(layout))
            .flatten()
        {
            Some(decoder) => Decoding::Thrift(decoder.into()),
            None if let Some(writers) = &writers => {
                Decoding::Avro(AvroMessages::new(writers, layout).into())
            }
            None if let Some(dialect) = source.format.features() => Decoding::Features(
                FeatureDecoder::new(layout, rules, dialect).map_err(Error::usage)?.into(),
            ),
            None => Decoding::Json(Decoder::new(layout, rules).map_err(Error::usage)?.into()),
        };
        Ok(Reader { pass, decoder, outgrown, envelope: &envelope, table, notices: BTreeSet::new() })
    })?;
    let notices: BTreeSet<_> = readers.into_iter().flat_map(|reader| reader.notices).collect();
    passes.summary.lock().notices.extend(notices);
    Ok(())
}

enum Decoding {
    Json(Box<Decoder>),
    Features(Box<FeatureDecoder>),
    Thrift(Box<ThriftDecoder>),
    Avro(Box<AvroMessages>),
}

/// One thread's decoder.
struct Reader<'a, 'e> {
    pass: Pass<'a>,
    decoder: Decoding,
    /// Under an inferred schema: set when a record does not fit it.
    outgrown: Option<&'a AtomicBool>,
    /// The columns of its batches, and those of them that tell of a record's message.
    envelope: &'e (SchemaRef, Vec<Part>),
    table: Option<&'e Reading<'e>>,
    notices: BTreeSet<String>,
}

impl<'a> Worker<'a> for Reader<'a, '_> {
    fn records(&mut self) -> &mut dyn Records {
        match &mut self.decoder {
            Decoding::Json(decoder) => &mut **decoder,
            Decoding::Features(decoder) => &mut **decoder,
            Decoding::Thrift(decoder) => &mut **decoder,
            Decoding::Avro(decoder) => &mut **decoder,
        }
    }

    fn note(&mut self, input: &Input, note: &str) {
        self.notices.insert(format!("{}: {note}", input.name()));
    }

    fn take(&mut self, origins: &Origins, outlet: &Outlet<'_, 'a>) -> Result<(), Stopped> {
        let (has_misfits, batch) = match &mut self.decoder {
            Decoding::Json(decoder) => (decoder.has_misfits(), decoder.finish()?),
            Decoding::Features(decoder) => (false, decoder.finish()?),
            Decoding::Thrift(decoder) => (false, decoder.finish()?),
            Decoding::Avro(decoder) => (false, decoder.finish()?),
        };
        if let Some(outgrown) = self.outgrown.filter(|_| has_misfits) {
            outgrown.store(true, Relaxed);
            let name = origins.reject(&origins.faults()[0]).input;
            let source = std::io::Error::other("it changed while it was being read");
            return Err(Error::Read { name, source }.into());
        }
        let batch = match self.envelope {
            (_, parts) if parts.is_empty() => batch,
            (schema, parts) => RecordBatch::try_new(
                schema.clone(),
                [batch.columns(), &origins.envelope(parts)].concat(),
            )?,
        };
        let batch = self
            .table
            .iter()
            .try_fold(batch, |batch, table| table.complete(batch, &origins.runs()))?;
        self.pass.take(batch, Trace::Text(origins), outlet)
    }
}
