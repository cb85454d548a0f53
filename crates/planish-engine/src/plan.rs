//! A job's steps compiled against its schema, and one thread's way through them.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_schema::SchemaRef;
use planish_decode::{Decoder, Fault, Records, Rules};
use planish_io::{Error, Origins, Outlet, Reject, Sink, Stopped, Worker};
use planish_schema::Layout;

use crate::flatten::Flattener;
use crate::parse::Parser;
use crate::rows::Rows;
use crate::{Job, Port, Ports, Step};

pub(crate) struct Plan {
    pub layout: Layout,
    pub rules: Rules,
    /// The steps, each with the outputs that feed it. The step at `index` is node `index + 1`.
    operators: Vec<(Vec<Port>, Operator)>,
    /// The columns that each sink gets, in the order of the job's outputs and then the tap.
    pub sink_schemas: Vec<SchemaRef>,
    pub notices: Vec<String>,
}

enum Operator {
    Flatten(Flattener),
    Parse(Parser),
    /// The number of a sink.
    Write(usize),
}

impl Plan {
    /// `tap` is an output that goes to one more sink, after the job's own.
    pub fn new(job: &Job, layout: Layout, rules: Rules, tap: Option<Port>) -> Result<Self, Error> {
        let mut schemas = vec![layout.arrow()];
        let mut plan = Self {
            layout,
            rules,
            operators: Vec::new(),
            sink_schemas: Vec::new(),
            notices: Vec::new(),
        };
        let steps = job.steps.iter().map(|(inputs, step)| (inputs.clone(), Some(step)));
        for (inputs, step) in steps.chain(tap.map(|port| (vec![port], None))) {
            let schema_of = |port: &Port| {
                if port.is_bad { Some(Reject::schema()) } else { schemas.get(port.node).cloned() }
            };
            let input = schema_of(&inputs[0])
                .filter(|first| inputs.iter().all(|port| schema_of(port).as_ref() == Some(first)))
                .ok_or_else(|| {
                    Error::usage("the outputs that feed a step must have the same columns")
                })?;
            let (output, operator) = match step {
                Some(Step::Flatten(step)) => {
                    let is_inferred = job.source.typing.is_none();
                    let flattener = Flattener::new(step, &input, is_inferred, &mut plan.notices)?;
                    (flattener.schema.clone(), Operator::Flatten(flattener))
                }
                Some(Step::Parse(step)) => {
                    let parser = Parser::new(step, &input)?;
                    (parser.schema.clone(), Operator::Parse(parser))
                }
                Some(Step::Write(_)) | None => {
                    plan.sink_schemas.push(input.clone());
                    (input, Operator::Write(plan.sink_schemas.len() - 1))
                }
            };
            schemas.push(output);
            plan.operators.push((inputs, operator));
        }
        Ok(plan)
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub records: u64,
    pub rejected: u64,
    pub rows: u64,
}

/// One thread's decoders and counts.
pub(crate) struct Runner<'a> {
    plan: &'a Plan,
    sinks: &'a [Box<dyn Sink>],
    decoder: Decoder,
    /// For each operator that decodes.
    parsers: Vec<Option<Decoder>>,
    /// Set when a record does not fit an inferred schema.
    outgrown: &'a AtomicBool,
    /// The ordinals of the records in hand that some step has rejected.
    rejected: HashSet<u64>,
    pub counts: Counts,
}

impl<'a> Runner<'a> {
    pub fn new(
        plan: &'a Plan,
        sinks: &'a [Box<dyn Sink>],
        outgrown: &'a AtomicBool,
    ) -> Result<Self, Error> {
        let parser = |(_, operator): &(_, Operator)| match operator {
            Operator::Parse(parser) => parser.decoder().map(Some),
            _ => Ok(None),
        };
        Ok(Self {
            plan,
            sinks,
            decoder: Decoder::new(&plan.layout, plan.rules).map_err(Error::usage)?,
            parsers: plan.operators.iter().map(parser).collect::<Result<_, _>>()?,
            outgrown,
            rejected: HashSet::new(),
            counts: Counts::default(),
        })
    }

    /// Gives `rows` to every step that takes `port`.
    fn push(
        &mut self,
        port: Port,
        rows: &Rows,
        origins: &Origins,
        outlet: &Outlet<'_, 'a>,
    ) -> Result<(), Stopped> {
        if rows.batch.num_rows() == 0 {
            return Ok(());
        }
        let operators = self.plan.operators.iter().enumerate();
        for (index, (_, operator)) in operators.filter(|(_, (inputs, _))| inputs.contains(&port)) {
            let ports = Ports::of(index + 1);
            match (operator, &mut self.parsers[index]) {
                (Operator::Flatten(flattener), _) => {
                    flattener
                        .run(rows, &mut |flat| self.push(ports.good, &flat, origins, outlet))?;
                }
                (Operator::Parse(parser), Some(decoder)) => {
                    let (good, bad) = parser.run(decoder, rows)?;
                    let faults: Vec<_> = bad
                        .into_iter()
                        .map(|(record, cause)| origins.blame(record, cause))
                        .collect();
                    if let Some(fault) = faults.first().filter(|_| rows.is_partial) {
                        return Err(origins.error(fault, false).into());
                    }
                    self.reject(ports.bad, &faults, origins, outlet)?;
                    self.push(ports.good, &good, origins, outlet)?;
                }
                (Operator::Parse(_), None) => unreachable!("each parser has a decoder"),
                (Operator::Write(sink), _) => {
                    self.counts.rows += if port.is_bad { 0 } else { rows.batch.num_rows() as u64 };
                    outlet.send(self.sinks[*sink].prepare(&rows.batch)?)?;
                }
            }
        }
        Ok(())
    }

    fn reject(
        &mut self,
        port: Port,
        faults: &[Fault],
        origins: &Origins,
        outlet: &Outlet<'_, 'a>,
    ) -> Result<(), Stopped> {
        let Some(first) = faults.first() else { return Ok(()) };
        if !self.plan.operators.iter().any(|(inputs, _)| inputs.contains(&port)) {
            return Err(origins.error(first, true).into());
        }
        self.rejected.extend(faults.iter().map(|fault| fault.span.ordinal));
        let rejects: Vec<_> = faults.iter().map(|fault| origins.reject(fault)).collect();
        self.push(port, &Rows::of_records(Reject::to_batch(&rejects)?), origins, outlet)
    }
}

impl<'a> Worker<'a> for Runner<'a> {
    fn records(&mut self) -> &mut dyn Records {
        &mut self.decoder
    }

    fn take(&mut self, origins: &Origins, outlet: &Outlet<'_, 'a>) -> Result<(), Stopped> {
        if self.plan.rules == Rules::INFERRED && self.decoder.has_misfits() {
            self.outgrown.store(true, Relaxed);
            let name = origins.reject(&origins.faults()[0]).input;
            return Err(Error::Read {
                name,
                source: std::io::Error::other("it changed while it was being read"),
            }
            .into());
        }
        let rows = Rows::of_records(self.decoder.finish()?);
        self.reject(Job::SOURCE.bad, origins.faults(), origins, outlet)?;
        self.push(Job::SOURCE.good, &rows, origins, outlet)?;
        self.counts.records += (rows.batch.num_rows() + origins.faults().len()) as u64;
        self.counts.rejected += self.rejected.drain().len() as u64;
        Ok(())
    }
}
