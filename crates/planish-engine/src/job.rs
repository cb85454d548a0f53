//! A job as plain data: sources, and steps that each take the outputs of earlier ones.

use std::num::NonZeroUsize;
use std::sync::Arc;

use planish_io::drift::Drift;
use planish_io::{Error, Format, Input, Progress};
use planish_schema::Selection;

use crate::{Output, Rounds, Source, Step, Store};

/// A graph of sources and steps. It has no cycle, because a step can only name outputs that exist
/// already.
///
/// Each source and step has a good and a bad output, and an output may feed any number of steps. A
/// bad record stops the job unless something takes the bad output that it reaches.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub(crate) nodes: Vec<Node>,
    pub(crate) copies: Vec<(Input, Output)>,
    pub(crate) loads: Vec<(Store, Vec<Input>)>,
    /// What tells it from the others that it is run with, in plans and in failures.
    pub name: Option<String>,
    /// Whether its rows tell about the data and are none of it, so that they are not counted.
    pub is_aside: bool,
    /// Whether a record gives at most one row, so that the summary can tell where the others went.
    pub counts_dropped: bool,
    /// How many bad records it may set aside before it fails, and what the definition calls that.
    pub max_rejected: Option<(u64, &'static str)>,
    /// What the user should be told of how it was built.
    pub notices: Vec<String>,
    /// Set if it reads a stream in rounds.
    pub rounds: Option<Rounds>,
    /// Whether it reads a stream whose later records may have further fields.
    pub(crate) is_growing: bool,
    /// How it is run.
    pub settings: Settings,
}

/// What a job may use. The rows are the same under any settings.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The most threads to use. By default, one for each core.
    pub threads: Option<NonZeroUsize>,
    /// How many bytes of input a thread takes at a time. By default, what suits the table's width.
    pub chunk_size: Option<NonZeroUsize>,
    /// How many bytes a query's sorts, joins and aggregates may hold before they use the disk.
    pub memory_limit: usize,
    /// Is told how far the job has got.
    pub progress: Arc<Progress>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub work: Work,
    pub inputs: Vec<Port>,
    /// What the definition calls it.
    pub label: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Work {
    Source(Box<Source>),
    Step(Step),
    /// Hands the rows to the caller.
    Tap,
    /// Takes bad records, which are then only counted.
    Discard,
}

/// An output of a source or of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Port {
    pub(crate) node: usize,
    pub(crate) is_bad: bool,
}

/// The two outputs of a source or of a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ports {
    /// The rows.
    pub good: Port,
    /// A row for each bad record, with the columns of [`planish_io::Reject::schema`]. Only a sink
    /// can take it.
    pub bad: Port,
}

impl Ports {
    pub(crate) const fn of(node: usize) -> Self {
        Self { good: Port { node, is_bad: false }, bad: Port { node, is_bad: true } }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self { threads: None, chunk_size: None, memory_limit: 1 << 30, progress: Arc::default() }
    }
}

impl Settings {
    pub(crate) fn threads(&self) -> usize {
        self.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from)
    }
}

impl Job {
    /// Adds a source.
    pub fn read(&mut self, source: Source) -> Ports {
        self.push(Work::Source(source.into()), Vec::new())
    }

    /// Adds `step`, fed by `inputs`. Only a sink and a query take more than one.
    pub fn add(&mut self, inputs: &[Port], step: Step) -> Ports {
        self.push(Work::Step(step), inputs.to_vec())
    }

    /// Has the job go on after the records that reach the `bad` outputs. They are only counted.
    pub fn discard(&mut self, bad: &[Port]) {
        self.push(Work::Discard, bad.to_vec());
    }

    /// Has the bytes of `input` written to `output` as they are.
    pub fn copy(&mut self, input: Input, output: Output) {
        self.copies.push((input, output));
    }

    /// Has `inputs` copied into a table as they are.
    pub fn load(&mut self, store: Store, inputs: Vec<Input>) {
        self.loads.push((store, inputs));
    }

    /// Gives the source or step that has `ports` a name, for [`Job::explain`].
    pub fn label(&mut self, ports: Ports, label: impl Into<String>) {
        self.nodes[ports.good.node].label = Some(label.into());
    }

    /// The bad outputs of all sources and steps so far.
    pub fn bad_ports(&self) -> Vec<Port> {
        let nodes = (0..self.nodes.len()).filter(|&node| self.nodes[node].has_outputs());
        nodes.map(|node| Ports::of(node).bad).collect()
    }

    pub(crate) fn push(&mut self, work: Work, inputs: Vec<Port>) -> Ports {
        self.nodes.push(Node { work, inputs, label: None });
        Ports::of(self.nodes.len() - 1)
    }

    /// Each source with its node.
    pub(crate) fn sources(&self) -> impl Iterator<Item = (usize, &Source)> {
        self.nodes.iter().enumerate().filter_map(|(index, node)| match &node.work {
            Work::Source(source) => Some((index, &**source)),
            _ => None,
        })
    }

    /// All that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        self.sources()
            .flat_map(|(_, source)| &source.inputs)
            .chain(self.copies.iter().map(|copy| &copy.0))
    }

    /// All that it writes.
    pub fn outputs(&self) -> impl Iterator<Item = &Output> {
        let written = self.nodes.iter().filter_map(|node| match &node.work {
            Work::Step(Step::Write(output)) => Some(output),
            _ => None,
        });
        written.chain(self.copies.iter().map(|copy| &copy.1))
    }

    pub(crate) fn consumers(&self, port: Port) -> impl Iterator<Item = usize> {
        (port.node..self.nodes.len()).filter(move |&node| self.nodes[node].inputs.contains(&port))
    }

    /// Whether the source at `node` goes on after a bad record.
    pub(crate) fn is_lenient(&self, node: usize) -> bool {
        self.consumers(Ports::of(node).bad).next().is_some()
    }

    /// How the types of its rows may differ from one run or round to another.
    pub(crate) fn drift(&self) -> Drift {
        let is_declared =
            |source: &Source| source.typing.as_ref().is_some_and(|own| !own.schema.is_inferred);
        // The values decide the types of some of a Druid spec's columns.
        match self.sources().all(|(_, source)| is_declared(source)) && !self.counts_dropped {
            true => Drift::None,
            false => Drift::Inferred,
        }
    }

    /// The outputs that take nothing but bad records.
    pub(crate) fn rejects_outputs(&self) -> impl Iterator<Item = &Output> {
        self.nodes.iter().filter_map(|node| match &node.work {
            Work::Step(Step::Write(output)) if node.inputs.iter().all(|port| port.is_bad) => {
                Some(output)
            }
            _ => None,
        })
    }

    /// Has its files of rejects added to, and not replaced.
    pub(crate) fn append_rejects(&mut self) {
        for Node { work, inputs, .. } in &mut self.nodes {
            if let Work::Step(Step::Write(Output { format: Format::Ndjson, options, target })) =
                work
                && inputs.iter().all(|port| port.is_bad)
            {
                options.appends = true;
                options.skip_empty = matches!(target, planish_io::Target::Remote(_));
            }
        }
    }

    /// Refuses what is wrong whatever the data holds.
    pub(crate) fn check(&self) -> Result<(), Error> {
        for (index, Node { work, inputs, .. }) in self.nodes.iter().enumerate() {
            let exists = |port: &Port| port.node < index && self.nodes[port.node].has_outputs();
            let is_fed = match work {
                Work::Source(source)
                    if source.inputs.len() > 1
                        && source.inputs.iter().any(|own| own.inbox().is_some()) =>
                {
                    return Err(Error::usage(
                        "a stream must be its table's only input; Kafka's topics can be listed with commas",
                    ));
                }
                Work::Source(source) => source.framer(false).map(|_| true)?,
                Work::Tap | Work::Discard | Work::Step(Step::Write(_) | Step::Store(_)) => {
                    !inputs.is_empty()
                }
                _ if inputs.iter().any(|port| port.is_bad) => {
                    return Err(Error::usage("only a sink can take bad records"));
                }
                Work::Step(Step::Query(_) | Step::Merge(_)) => true,
                Work::Step(step) => step.check().map(|()| inputs.len() == 1)?,
            };
            if !is_fed || !inputs.iter().all(exists) {
                return Err(Error::usage(
                    "a step must take an output of a source or of an earlier step",
                ));
            }
        }
        Ok(())
    }

    /// For each node, what is read of its good output.
    pub(crate) fn selections(&self) -> Vec<Selection> {
        let mut wanted: Vec<Option<Selection>> = vec![None; self.nodes.len()];
        for (index, Node { work, inputs, .. }) in self.nodes.iter().enumerate().rev() {
            let reads = match work {
                Work::Source(source) if source.is_validated => {
                    wanted[index] = None;
                    continue;
                }
                Work::Step(step) => step.reads(wanted[index].as_ref().unwrap_or(&Selection::All)),
                _ => Selection::All,
            };
            for port in inputs.iter().filter(|port| !port.is_bad) {
                wanted[port.node].get_or_insert_with(Selection::nothing).merge(&reads);
            }
        }
        wanted.into_iter().map(|wanted| wanted.unwrap_or(Selection::All)).collect()
    }
}

impl Node {
    fn has_outputs(&self) -> bool {
        !matches!(
            self.work,
            Work::Tap | Work::Discard | Work::Step(Step::Write(_) | Step::Store(_))
        )
    }
}
