//! A job's steps compiled against the types of its sources.
//!
//! They are compiled twice. Against the whole types, a misspelt name is told its nearest, and each
//! query turns into plainer steps. Those say which leaves are read, and are compiled again for
//! layouts that have no others.

use std::sync::Arc;

use arrow_schema::SchemaRef;
use planish_decode::{Decoder, Rules};
use planish_io::{Error, Reject, Target};
use planish_schema::{Layout, Selection, growing};

use crate::flatten::Flattener;
use crate::job::{Node, Work};
use crate::path::Updater;
use crate::steps::{Checker, Conformer, Parser, Speller, fork};
use crate::{Compiled, Job, Merge, Output, Port, Ports, Query, Step, Transform, Typing};

pub(crate) struct Plan {
    /// The job, with each query as the steps that it compiled to.
    pub job: Job,
    pub stages: Vec<Stage>,
    pub notices: Vec<String>,
}

/// One operator in the graph. A step is one stage or more.
pub(crate) struct Stage {
    pub operator: Operator,
    /// The columns that come out, or that a sink takes.
    pub schema: SchemaRef,
    /// The stages that take its rows, and the sinks that take its bad records.
    pub next: Vec<usize>,
    pub rejects: Vec<usize>,
    /// The node of the job that it belongs to.
    pub node: usize,
}

pub(crate) enum Operator {
    Source(Layout, Rules),
    Flatten(Flattener),
    Transform(Box<dyn Transform>),
    Limit {
        skip: u64,
        fetch: u64,
    },
    /// Hands rows to the merge at a stage, as one of its feeds.
    Feed {
        merge: usize,
        number: usize,
    },
    Merge(Arc<dyn Merge>),
    /// A sink, or the caller.
    Write,
}

impl Operator {
    pub fn transform(transform: impl Transform + 'static) -> Self {
        Self::Transform(Box::new(transform))
    }
}

impl Plan {
    /// `typings` are those of the job's sources, in order.
    pub fn new(job: &Job, typings: &[Typing]) -> Result<Self, Error> {
        let layouts = |job: &Job, tries_whole: bool| {
            let selections = job.selections();
            let layout = |((node, _), Typing { schema, rules }): ((usize, _), &Typing)| {
                let layout = |selection| Layout::new(schema.clone(), selection);
                let whole =
                    (tries_whole && !schema.is_inferred).then(|| layout(&Selection::All).ok());
                let layout = whole.flatten().map_or_else(|| layout(&selections[node]), Ok);
                let refuse = |error| {
                    if schema.is_inferred { Error::Limit(error) } else { Error::usage(error) }
                };
                Ok((layout.map_err(refuse)?, *rules))
            };
            job.sources().zip(typings).map(layout).collect::<Result<Vec<_>, Error>>()
        };
        let whole = Builder::build(job, layouts(job, true)?)?;
        let selections = whole.job.selections();
        let reads_all = whole.job.sources().all(|(node, _)| selections[node] == Selection::All);
        let plan = match reads_all {
            true => whole,
            false => Self {
                notices: whole.notices,
                ..Builder::build(&whole.job, layouts(&whole.job, false)?)?
            },
        };
        // A schema's own faults are found before an output is touched.
        for stage in &plan.stages {
            if let Operator::Source(layout, rules) = &stage.operator
                && let Work::Source(source) = &plan.job.nodes[stage.node].work
                && !source.format.is_binary()
            {
                Decoder::new(layout, *rules).map_err(Error::usage)?;
            }
        }
        Ok(plan)
    }

    /// `stage`, and every stage that its rows reach before they are merged.
    pub fn reach(&self, stage: usize) -> Vec<&Stage> {
        let mut reached = vec![&self.stages[stage]];
        for index in 0.. {
            let Some(stage) = reached.get(index) else { break };
            reached.extend(stage.next.iter().map(|&next| &self.stages[next]));
        }
        reached
    }

    /// The stages of the merges that build something to be looked into.
    pub fn lookups(&self) -> impl Iterator<Item = usize> {
        (0..self.stages.len()).filter(|&stage| {
            matches!(&self.stages[stage].operator, Operator::Merge(merge) if merge.is_lookup())
        })
    }

    /// Whether rows of `stage` go into one of those, merged on the way or not.
    pub fn feeds_lookup(&self, stage: usize) -> bool {
        self.reach(stage).iter().any(|reached| match reached.operator {
            Operator::Feed { merge, .. } => {
                self.lookups().any(|lookup| lookup == merge) || self.feeds_lookup(merge)
            }
            _ => false,
        })
    }
}

struct Builder {
    plan: Plan,
    /// For each node of the plan's job: its stages.
    stages: Vec<std::ops::Range<usize>>,
    is_inferred: bool,
    is_growing: bool,
    /// Each stage that checks rows for a sink, with the stage that feeds it.
    checks: Vec<(usize, usize)>,
}

impl Builder {
    fn build(job: &Job, layouts: Vec<(Layout, Rules)>) -> Result<Plan, Error> {
        let (settings, max_rejected) = (job.settings.clone(), job.max_rejected);
        let expanded = Job { settings, max_rejected, ..Job::default() };
        let mut builder = Self {
            plan: Plan { job: expanded, stages: Vec::new(), notices: job.notices.clone() },
            stages: Vec::new(),
            checks: Vec::new(),
            is_growing: job.is_growing,
            is_inferred: layouts.iter().any(|(layout, _)| layout.schema.is_inferred),
        };
        let mut layouts = layouts.into_iter();
        // For each node: what stands for its good output, and the nodes that it became.
        let mut became: Vec<(Port, std::ops::Range<usize>)> = Vec::new();
        for Node { work, inputs, label } in &job.nodes {
            let translate = |port: &Port| match &became[port.node] {
                (_, nodes) if port.is_bad => {
                    nodes.clone().map(|node| Ports::of(node).bad).collect()
                }
                (good, _) => vec![*good],
            };
            let inputs: Vec<_> = inputs.iter().flat_map(translate).collect();
            let first = builder.plan.job.nodes.len();
            let added = match work {
                Work::Step(Step::Query(query)) => builder.query(&**query, &inputs),
                _ => builder.add(work.clone(), inputs, &mut layouts),
            };
            let good = added.map_err(|error| match (error, label) {
                (Error::Usage(cause), Some(label)) => {
                    Error::Usage(format!("{}: {cause}", planish_schema::printable(label)))
                }
                (error, _) => error,
            })?;
            became.push((good, first..builder.plan.job.nodes.len()));
        }
        // A sink has no bad output, so what it cannot hold goes where the step before sends its own.
        for (check, before) in builder.checks {
            builder.plan.stages[check].rejects = builder.plan.stages[before].rejects.clone();
        }
        Ok(builder.plan)
    }

    fn last_stage(&self, port: Port) -> usize {
        self.stages[port.node].end - 1
    }

    fn schema(&self, port: Port) -> SchemaRef {
        if port.is_bad {
            Reject::schema()
        } else {
            self.plan.stages[self.last_stage(port)].schema.clone()
        }
    }

    fn query(&mut self, query: &dyn Query, tables: &[Port]) -> Result<Port, Error> {
        let schemas = tables.iter().map(|&table| self.schema(table));
        let schemas: Vec<_> =
            schemas.map(|own| if self.is_growing { growing(&own) } else { own }).collect();
        let sizes: Vec<_> = tables.iter().map(|&table| self.size(table)).collect();
        let mut last = query.compile(&schemas, &sizes)?;
        self.plan.notices.append(&mut last.notices);
        let mut parts = std::mem::take(&mut last.earlier);
        parts.push(last);
        let mut add = |inputs, step| self.add(Work::Step(step), inputs, &mut std::iter::empty());
        let is_read = |table| parts.iter().flat_map(|part| &part.feeds).any(|feed| feed.0 == table);
        for unread in (0..tables.len()).filter(|&table| !is_read(table)) {
            add(vec![tables[unread]], Step::Limit { skip: 0, fetch: 0 })?;
        }
        let mut tables = tables.to_vec();
        for Compiled { feeds, merge, .. } in parts {
            let mut ends = Vec::new();
            for (table, steps) in feeds {
                ends.push(
                    steps
                        .into_iter()
                        .try_fold(tables[table], |port, step| add(vec![port], step))?,
                );
            }
            tables.push(match merge {
                Some(merge) => add(ends, Step::Merge(merge))?,
                None => ends[0],
            });
        }
        Ok(tables[tables.len() - 1])
    }

    /// How many bytes of input lie behind `port`. A pipe may hold any number.
    fn size(&self, port: Port) -> u64 {
        let Node { work, inputs, .. } = &self.plan.job.nodes[port.node];
        let own = if let Work::Source(source) = work { &source.inputs[..] } else { &[] };
        let own = own.iter().map(|input| input.size().unwrap_or(u64::MAX));
        own.chain(inputs.iter().map(|&input| self.size(input))).fold(0, u64::saturating_add)
    }

    fn add(
        &mut self,
        work: Work,
        inputs: Vec<Port>,
        layouts: &mut dyn Iterator<Item = (Layout, Rules)>,
    ) -> Result<Port, Error> {
        let first = self.plan.stages.len();
        match &work {
            Work::Source(source) => {
                let (layout, rules) = layouts.next().expect("each source has a layout");
                let (schema, _) = source.with_envelope(&layout)?;
                self.stage(schema, Operator::Source(layout, rules));
            }
            Work::Tap | Work::Discard | Work::Step(Step::Write(_) | Step::Store(_)) => {
                self.sink(&work, &inputs)?
            }
            Work::Step(Step::Merge(merge)) => {
                for (number, &input) in inputs.iter().enumerate() {
                    let feed = self.stage(
                        self.schema(input),
                        Operator::Feed { merge: first + inputs.len(), number },
                    );
                    self.connect(input, feed);
                }
                self.stage(merge.schema(), Operator::Merge(merge.clone()));
            }
            Work::Step(step) => {
                let (mut from, mut schema) = (self.last_stage(inputs[0]), self.schema(inputs[0]));
                for operator in self.operators(step, &schema)? {
                    schema = match &operator {
                        Operator::Flatten(flattener) => flattener.schema.clone(),
                        Operator::Transform(transform) => transform.schema(),
                        _ => schema,
                    };
                    let stage = self.stage(schema.clone(), operator);
                    self.plan.stages[std::mem::replace(&mut from, stage)].next.push(stage);
                }
            }
        }
        self.stages.push(first..self.plan.stages.len());
        Ok(self.plan.job.push(work, inputs).good)
    }

    fn operators(&mut self, step: &Step, input: &SchemaRef) -> Result<Vec<Operator>, Error> {
        let notices = &mut self.plan.notices;
        Ok(vec![match step {
            Step::Flatten(step) => {
                return Flattener::compile(step, input, self.is_inferred, notices);
            }
            Step::Fork(step) => return fork::compile(step, input, notices),
            Step::Parse(step) => Operator::transform(Parser::new(step, input)?),
            Step::Conform(typing) => Operator::transform(Conformer::new(typing, input)?),
            Step::Update(step) => Operator::transform(Updater::new(step, input)?),
            Step::Spell(times) => Operator::transform(Speller::new(times, input)?),
            Step::Compute(compute) => Operator::Transform(compute.bind(input)?),
            Step::Limit { skip, fetch } => Operator::Limit { skip: *skip, fetch: *fetch },
            Step::Query(_) | Step::Merge(_) | Step::Write(_) | Step::Store(_) => {
                unreachable!("it has no one input")
            }
        }])
    }

    fn sink(&mut self, work: &Work, inputs: &[Port]) -> Result<(), Error> {
        let schema = self.schema(inputs[0]);
        inputs.iter().try_for_each(|&input| match work {
            Work::Step(Step::Write(output)) => output.check_same(&schema, &self.schema(input)),
            _ => crate::batches::check_same(&schema, &self.schema(input)),
        })?;
        let check = match work {
            Work::Step(Step::Write(Output { target: Target::Service(own), .. })) => {
                own.check_for(&schema)
            }
            _ => None,
        };
        let sink = self.stage(schema.clone(), Operator::Write);
        for &input in inputs {
            let Some(check) = check else {
                self.connect(input, sink);
                continue;
            };
            let stage = self.stage(
                schema.clone(),
                Operator::transform(Checker { schema: schema.clone(), check }),
            );
            self.connect(input, stage);
            self.plan.stages[stage].next.push(sink);
            self.checks.push((stage, self.last_stage(input)));
        }
        Ok(())
    }

    fn stage(&mut self, schema: SchemaRef, operator: Operator) -> usize {
        let node = self.plan.job.nodes.len();
        self.plan.stages.push(Stage {
            operator,
            schema,
            next: Vec::new(),
            rejects: Vec::new(),
            node,
        });
        self.plan.stages.len() - 1
    }

    fn connect(&mut self, from: Port, to: usize) {
        if from.is_bad {
            self.plan.stages[self.stages[from.node].clone()]
                .iter_mut()
                .for_each(|stage| stage.rejects.push(to));
        } else {
            let last = self.last_stage(from);
            self.plan.stages[last].next.push(to);
        }
    }
}
