//! Runs jobs: settles each one's schemas, executes its plan, and at the end commits the files.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::AtomicBool;

use planish_decode::Rules;
use planish_io::{Error, Sink};
use planish_schema::{Column, ColumnKind, Scalar};

use crate::batches::Tap;
use crate::execute::execute;
use crate::job::Work;
use crate::outputs::Outputs;
use crate::plan::{Operator, Plan};
use crate::table::{Storing, write_rejects_at_once};
use crate::{Job, Output, Ports, Step, Typing, ingest};

/// What a job did. Every record is good, rejected or filtered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many records were read.
    pub records: u64,
    /// How many of them were bad.
    pub rejected: u64,
    /// How many a filter dropped, if the job counts them.
    pub filtered: Option<u64>,
    /// How many good ones were merged into the row of another, if the job counts them.
    pub rolled_up: Option<u64>,
    /// How many rows were handed to merges.
    pub(crate) merged: u64,
    /// How many rows the good ones gave, over all outputs.
    pub rows: u64,
    /// What the user should be told.
    pub notices: Vec<String>,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { records, rejected, filtered, rolled_up, rows, .. } = *self;
        let plural = |count| if count == 1 { "" } else { "s" };
        let good = records - rejected - filtered.unwrap_or(0);
        write!(f, "{records} record{} in: {good} good, {rejected} rejected", plural(records))?;
        filtered.iter().try_for_each(|count| write!(f, ", {count} filtered"))?;
        rolled_up.iter().try_for_each(|count| write!(f, "; {count} rolled up"))?;
        write!(f, "; {rows} row{} out", plural(rows))
    }
}

impl Summary {
    pub(crate) fn add(&mut self, other: Self) {
        self.records += other.records;
        self.rejected += other.rejected;
        self.rows += other.rows;
        self.filtered = self.filtered.into_iter().chain(other.filtered).reduce(|a, b| a + b);
        self.rolled_up = self.rolled_up.into_iter().chain(other.rolled_up).reduce(|a, b| a + b);
        for notice in other.notices {
            if !self.notices.contains(&notice) {
                self.notices.push(notice);
            }
        }
    }
}

/// The types of a job's sources.
struct Types {
    typings: Vec<Typing>,
    /// What the user should be told of them.
    notices: Vec<String>,
    /// The nodes of the sources whose types are those of their first records alone.
    sampled: Vec<usize>,
}

impl Job {
    /// Runs the job to its end. If it fails, no file has been replaced.
    pub fn run(self) -> Result<Summary, Error> {
        Self::run_all(vec![self])
    }

    /// Runs the jobs in turn, as one: those with the same output share it, and if any fails, no
    /// file has been replaced but those of the tables that the jobs before it have stored.
    pub fn run_all(jobs: Vec<Self>) -> Result<Summary, Error> {
        run(jobs, None)
    }

    /// Completes the counts of a run.
    pub(crate) fn account(&self, mut summary: Summary) -> Summary {
        let Summary { records, rejected, merged, rows, .. } = summary;
        if self.counts_dropped {
            let good = merged.max(rows);
            summary.filtered = Some((records - rejected).saturating_sub(good));
            summary.rolled_up = Some(good - rows);
        }
        summary
    }

    /// Holds the number of bad records so far to the job's limit.
    pub(crate) fn check_rejected(&self, rejected: u64) -> Result<(), Error> {
        match self.max_rejected {
            Some((most, name)) if rejected > most => Err(Error::Query(format!(
                "more records are bad than {name} allows, which is {most}"
            ))),
            _ => Ok(()),
        }
    }

    /// Whether it puts rows into a file or a table, which get none if the run ends early.
    fn keeps_rows(&self) -> bool {
        let is_staged = |output: &&Output| output.target.is_staged();
        self.outputs().filter(is_staged).count() > self.rejects_outputs().filter(is_staged).count()
    }

    /// Reads what it takes to know the types, and compiles the steps.
    pub(crate) fn plan(&mut self) -> Result<Plan, Error> {
        self.make_repeatable()?;
        let Types { typings, notices, .. } = self.types(false)?;
        self.plan_for(&typings, notices)
    }

    /// With `samples`, a type may be that of the first records alone.
    fn types(&self, samples: bool) -> Result<Types, Error> {
        let (settings, selections) = (&self.settings, self.selections());
        let (mut typings, mut notices, mut sampled) = (Vec::new(), Vec::new(), Vec::new());
        for (node, source) in self.sources() {
            let selection = &selections[node];
            if let Some(typing) = &source.typing {
                typings.push(source.feature_typing(
                    typing,
                    settings,
                    selection,
                    self.keeps_reference(),
                )?);
                continue;
            }
            let lenient = self.is_lenient(node);
            let (inferred, is_complete) = match source.format.features() {
                // What a query reads is only known once it is compiled.
                Some(dialect) if !self.has_query() => {
                    (source.learn_features(dialect, settings, lenient, selection, true)?, true)
                }
                _ => source.learn(settings, lenient, selection, samples)?,
            };
            let mut typing = inferred.typing();
            if !is_complete {
                let rules = if self.has_query() { Rules::SAMPLED } else { Rules::INFERRED };
                typing.rules = Rules { integer_floats: source.verbatim.is_none(), ..rules };
                sampled.push(node);
            }
            typings.push(typing);
            notices.extend(inferred.notices);
        }
        Ok(Types { typings, notices, sampled })
    }

    fn has_query(&self) -> bool {
        self.nodes.iter().any(|node| matches!(node.work, Work::Step(Step::Query(_))))
    }

    /// Whether all sources go into one query and nowhere else, so that none is left to be read once
    /// a row has come out.
    fn has_one_stem(&self) -> bool {
        let consumers = |(node, _)| self.consumers(Ports::of(node).good);
        let all: BTreeSet<_> = self.sources().flat_map(consumers).collect();
        let is_query = |&node: &usize| matches!(self.nodes[node].work, Work::Step(Step::Query(_)));
        self.sources().count() == 1 || (all.len() == 1 && all.iter().all(is_query))
    }

    pub(crate) fn plan_for(&self, typings: &[Typing], notices: Vec<String>) -> Result<Plan, Error> {
        let mut plan = Plan::new(self, typings)?;
        plan.notices.splice(..0, notices);
        Ok(plan)
    }

    /// Whether some output states the reference system of a column of geometry.
    fn keeps_reference(&self) -> bool {
        self.outputs().any(|output| output.format.keeps_reference())
            || self.nodes.iter().any(|node| matches!(node.work, Work::Tap))
    }

    fn make_repeatable(&mut self) -> Result<(), Error> {
        let keeps_reference = self.keeps_reference();
        self.nodes.iter_mut().try_for_each(|node| match &mut node.work {
            Work::Source(source)
                if source.typing.is_none()
                    || (keeps_reference && source.format.features().is_some()) =>
            {
                source.make_repeatable(&self.settings)
            }
            _ => Ok(()),
        })
    }

    pub(crate) fn run_into(
        &mut self,
        outputs: &mut Outputs,
        tap: Option<&Tap>,
    ) -> Result<Summary, Error> {
        self.make_repeatable()?;
        if let Some(outcome) = self.bet(outputs, tap).transpose() {
            return outcome;
        }
        write(&self.plan()?, outputs, tap, &AtomicBool::default())
    }

    /// Most inputs show their whole schema early. While no row can be seen, it is safe to run on
    /// that bet: a record that would widen the schema does not decode. `None` if it is lost, or
    /// cannot be made.
    fn bet(&self, outputs: &mut Outputs, tap: Option<&Tap>) -> Result<Option<Summary>, Error> {
        let is_staged = self.outputs().all(|output| output.target.is_staged());
        if tap.is_some_and(|tap| !tap.is_staged())
            || !outputs.is_fresh()
            || !(is_staged || self.has_query())
            || !self.has_one_stem()
        {
            return Ok(None);
        }
        let Types { typings, notices, sampled } = self.types(true)?;
        let outgrown = AtomicBool::default();
        if sampled.is_empty() {
            return write(&self.plan_for(&typings, notices)?, outputs, tap, &outgrown).map(Some);
        }
        let is_blank = |((node, _), Typing { schema, .. }): ((usize, _), &Typing)| {
            sampled.contains(&node) && schema[schema.root].fields.is_empty()
        };
        if self.sources().zip(&typings).any(is_blank) {
            return Ok(None);
        }
        let Some(plan) = self.plan_for(&typings, notices).ok().filter(can_be_bet_on) else {
            return Ok(None);
        };
        let outcome = write(&plan, outputs, tap, &outgrown);
        // An expression may fail only because of a type that a later record would have widened.
        let can_fail = |stage: &crate::plan::Stage| {
            matches!(stage.operator, Operator::Transform(_) | Operator::Merge(_))
        };
        let is_in_doubt = matches!(outcome, Err(Error::BadRecord(_) | Error::Query(_)))
            && plan.stages.iter().any(can_fail);
        if (outgrown.into_inner() || is_in_doubt) && !outputs.has_published() {
            outputs.discard();
            outputs.start(self, self.drift())?;
            tap.inspect(|tap| tap.discard());
            return Ok(None);
        }
        outcome.map(Some)
    }
}

pub(crate) fn run(mut jobs: Vec<Job>, tap: Option<&Tap>) -> Result<Summary, Error> {
    jobs.iter().try_for_each(Job::check)?;
    let keeps_rows = jobs.iter().any(Job::keeps_rows);
    if let Some(inbox) = ingest::stream_of(&jobs) {
        return ingest::run(jobs.swap_remove(0), &inbox, tap)
            .map_err(|error| error.cutting_short(keeps_rows));
    }
    jobs.iter_mut().try_for_each(Job::list_tables)?;
    let (mut outputs, mut summary) = (Outputs::new(&jobs)?, Summary::default());
    write_rejects_at_once(&mut jobs)?;
    let mut has_stored = false;
    let last_to_store = jobs.iter().rposition(Job::stores_for_good);
    for (number, mut job) in jobs.into_iter().enumerate() {
        let cut_short =
            |error: Error| error.cutting_short(keeps_rows || Some(number) <= last_to_store);
        if has_stored {
            job.list_tables()?;
        }
        has_stored |= job.changes_tables();
        outputs.start(&job, job.drift())?;
        let own = job.run_into(&mut outputs, tap).map(|own| job.account(own));
        let own = own.map_err(|error| match (error, &job.name) {
            (Error::Query(cause), Some(name)) => Error::Query(format!("{name}: {cause}")),
            (error, _) => cut_short(error),
        })?;
        summary.add(if job.is_aside { Summary::default() } else { own });
        job.copies.iter().try_for_each(|(input, output)| outputs.copy(input, output))?;
        job.loads.iter().try_for_each(|(store, inputs)| Storing::start(store)?.load(inputs))?;
        summary.notices.extend(outputs.release(&job).map_err(cut_short)?);
    }
    summary.notices.extend(outputs.commit()?);
    Ok(summary)
}

pub(crate) fn write(
    plan: &Plan,
    outputs: &mut Outputs,
    tap: Option<&Tap>,
    outgrown: &AtomicBool,
) -> Result<Summary, Error> {
    let stores = Storing::of_stages(plan)?;
    let mut summary = with_sinks(plan, outputs, tap, |sinks| {
        let sinks = sinks
            .iter()
            .zip(&stores)
            .map(|(sink, store)| sink.or(store.as_ref().map(|store| store as _)));
        execute(plan, &sinks.collect::<Vec<_>>(), outgrown)
    })?;
    for store in stores.into_iter().flatten() {
        summary.notices.extend(store.commit()?);
    }
    summary.notices.splice(..0, plan.notices.iter().cloned());
    Ok(summary)
}

/// Opens a sink for each stage that writes, and has `work` use them.
pub(crate) fn with_sinks<T>(
    plan: &Plan,
    outputs: &mut Outputs,
    tap: Option<&Tap>,
    work: impl FnOnce(&[Option<&dyn Sink>]) -> Result<T, Error>,
) -> Result<T, Error> {
    let works = || {
        plan.stages.iter().map(|stage| {
            (
                matches!(stage.operator, Operator::Write).then(|| &plan.job.nodes[stage.node].work),
                &stage.schema,
            )
        })
    };
    let mut tapped = None;
    for (work, schema) in works() {
        match work {
            Some(Work::Step(Step::Write(output))) => outputs.prepare(output, schema)?,
            Some(Work::Tap) => tapped = tap.map(|tap| tap.open(schema)).transpose()?,
            _ => {}
        }
    }
    let sinks = works().map(|(work, _)| match work {
        Some(Work::Step(Step::Write(output))) => outputs.get(output).map(|sink| sink as &dyn Sink),
        Some(Work::Tap) => tapped.as_deref(),
        _ => None,
    });
    work(&sinks.collect::<Vec<_>>())
}

/// Whether the plan reads every record before any row can be seen, and every record that decodes
/// leaves the schema as it is.
fn can_be_bet_on(plan: &Plan) -> bool {
    /// A decimal column takes numbers that could have made it a float.
    fn has_decimal(column: &Column) -> bool {
        match &column.kind {
            ColumnKind::Struct(members) => {
                members.columns.iter().any(|(_, column)| has_decimal(column))
            }
            ColumnKind::List(inner) | ColumnKind::Map(inner) => has_decimal(inner),
            kind => matches!(kind, ColumnKind::Scalar(Scalar::Decimal { .. })),
        }
    }
    let is_hidden = |stage: usize| match &plan.job.nodes[plan.stages[stage].node].work {
        Work::Step(Step::Write(output)) => output.target.is_staged(),
        _ => true,
    };
    let are_all_hidden = (0..plan.stages.len()).all(is_hidden);
    let is_source = |&stage: &usize| matches!(plan.stages[stage].operator, Operator::Source(..));
    (0..plan.stages.len()).filter(is_source).flat_map(|source| plan.reach(source)).all(|stage| {
        stage.next.iter().chain(&stage.rejects).copied().all(is_hidden)
            && match &stage.operator {
                Operator::Source(layout, _) => !layout.root.columns.iter().any(|(_, column)| has_decimal(column)),
                Operator::Limit { .. } => false,
                Operator::Feed { merge, .. } => {
                    are_all_hidden || matches!(&plan.stages[*merge].operator, Operator::Merge(merge) if merge.is_blocking())
                }
                _ => true,
            }
    })
}
