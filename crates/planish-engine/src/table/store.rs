//! Adds files to a table. All the new ones are whole and in place before an old one is removed.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::io::Write;
use std::sync::OnceLock;
use std::time::SystemTime;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_schema::SchemaRef;
use arrow_select::take::take_record_batch;
use parking_lot::Mutex;
use planish_io::{
    Delivery, Error, Format, Input, Options, PendingFile, Sink, Target, open_delimited,
};
use planish_schema::hive::Delimiters;

use super::waiting::Waiting;
use super::{Partitions, Table, identity};
use crate::job::Work;
use crate::plan::Plan;
use crate::{Job, Step};

/// How many partitions have their files written as the rows come. The others' rows wait.
const MAX_OPEN: usize = 16;
/// How many partitions one job may write. More than these come of a wrong column.
const MAX_PARTITIONS: usize = 100_000;

/// What is done with a table's files.
#[derive(Clone, Debug)]
pub struct Store {
    /// The table. Its partition columns are the last of the rows.
    pub table: Table,
    /// How the new files are spelt.
    pub encoding: Encoding,
    /// Whether the old files of each partition that is written are removed.
    pub replaces: bool,
    /// The values of a partition that counts as written even if it gets no row.
    pub partition: Option<Vec<String>>,
}

/// The form of a table's files.
#[derive(Clone, Debug)]
pub enum Encoding {
    /// One that any output can have.
    Format(Format),
    /// Hive's text.
    Delimited {
        /// Its spelling.
        delimiters: Delimiters,
        /// How many lines a reader passes over.
        header_lines: u64,
    },
}

/// A [`Store`] under way.
pub(crate) struct Storing<'a> {
    store: &'a Store,
    /// What the new files' names start with. Later files sort after earlier ones.
    stem: String,
    /// The table's files at the start, and the folders elsewhere, each with its partition's path.
    old: Vec<(Target, String)>,
    elsewhere: HashMap<String, &'a Target>,
    /// For the path of each partition that has a file open, its place in `sinks`.
    places: Mutex<HashMap<String, usize>>,
    sinks: Vec<OnceLock<Box<dyn Sink>>>,
    waiting: Mutex<Waiting>,
    files: Mutex<Vec<PendingFile>>,
}

impl Job {
    fn stores(&self) -> impl Iterator<Item = &Store> {
        let steps = self.nodes.iter().filter_map(|node| match &node.work {
            Work::Step(Step::Store(store)) => Some(&**store),
            _ => None,
        });
        steps.chain(self.loads.iter().map(|(store, _)| store))
    }

    pub(crate) fn changes_tables(&self) -> bool {
        self.stores().next().is_some()
    }

    /// Whether it changes a table that outlasts the run.
    pub(crate) fn stores_for_good(&self) -> bool {
        self.stores().any(|store| store.table.scratch.is_none())
    }
}

/// A table keeps what a job has stored even if a later job fails. So the records that it lacks must
/// not wait for the end of all jobs: their file is emptied now, and then added to.
pub(crate) fn write_rejects_at_once(jobs: &mut [Job]) -> Result<(), Error> {
    let changes_early = jobs.iter().rev().skip(1).any(Job::stores_for_good);
    let files: HashSet<_> =
        jobs.iter().flat_map(Job::rejects_outputs).map(|output| &output.target).collect();
    let is_local = |file: &&Target| matches!(file, Target::File(_)) && file.is_staged();
    if !changes_early || !files.iter().all(is_local) {
        return Ok(());
    }
    for file in files {
        file.open(false)?.1.map_or(Ok(()), PendingFile::commit)?;
    }
    jobs.iter_mut().for_each(Job::append_rejects);
    Ok(())
}

impl<'a> Storing<'a> {
    /// For each stage of `plan`, its sink if it stores rows.
    pub fn of_stages(plan: &'a Plan) -> Result<Vec<Option<Self>>, Error> {
        let stores = plan.stages.iter().map(|stage| match &plan.job.nodes[stage.node].work {
            Work::Step(Step::Store(store)) => Self::start(store).map(Some),
            _ => Ok(None),
        });
        stores.collect()
    }

    pub fn start(store: &'a Store) -> Result<Self, Error> {
        let table = &store.table;
        let files = if store.replaces { table.list()?.files } else { Vec::new() };
        let values = table.typed(files.iter().map(|(file, values)| (file.name(), &values[..])))?;
        let partitions = Partitions::of(&values)?;
        let elsewhere =
            table.elsewhere.iter().map(|(values, folder)| Ok((table.partition(values)?, folder)));
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        Ok(Self {
            store,
            stem: format!("part-{now}-{:08x}", uuid::Uuid::new_v4().as_fields().0),
            old: files
                .iter()
                .enumerate()
                .filter_map(|(row, (file, _))| Some((file.target()?, partitions.path(row))))
                .collect(),
            elsewhere: elsewhere.collect::<Result<_, Error>>()?,
            places: Mutex::default(),
            sinks: std::iter::repeat_with(OnceLock::new).take(MAX_OPEN).collect(),
            waiting: Mutex::default(),
            files: Mutex::default(),
        })
    }

    fn folder(&self, partition: &str) -> Target {
        self.elsewhere
            .get(partition)
            .map_or_else(|| self.store.table.folder.join(partition), |&folder| folder.clone())
    }

    fn open(
        &self,
        partition: &str,
        schema: &SchemaRef,
    ) -> Result<(Box<dyn Sink>, Option<PendingFile>), Error> {
        let target =
            |extension: &str| self.folder(partition).join(&format!("{}.{extension}", self.stem));
        match &self.store.encoding {
            Encoding::Delimited { delimiters, header_lines } => {
                open_delimited(&target("txt"), schema, delimiters, *header_lines)
            }
            Encoding::Format(format) => {
                let extension = if format.is_binary() { &format.to_string() } else { "json" };
                format.open(
                    &target(extension),
                    schema,
                    Options { create_folder: true, ..Options::default() },
                )
            }
        }
    }

    /// The open file of `partition`, unless there is no room for one.
    fn sink(&self, partition: &str, schema: &SchemaRef) -> Result<Option<&dyn Sink>, Error> {
        let mut places = self.places.lock();
        let place = places.get(partition).copied().unwrap_or(places.len());
        let Some(slot) = self.sinks.get(place) else { return Ok(None) };
        if place == places.len() {
            let (sink, file) = self.open(partition, schema)?;
            self.files.lock().extend(file);
            places.insert(partition.to_owned(), place);
            slot.get_or_init(|| sink);
        }
        Ok(slot.get().map(|sink| &**sink))
    }

    fn deliver(&self, partition: String, rows: RecordBatch) -> Result<Delivery<'_>, Error> {
        if let Some(sink) = self.sink(&partition, rows.schema_ref())? {
            return sink.prepare(&rows);
        }
        Ok(Delivery::new(rows.get_array_memory_size(), move || {
            let mut waiting = self.waiting.lock();
            waiting.add(partition, rows)?;
            let too_many = || {
                Error::Query(
                    "the rows fall into more than the limit of 100,000 partitions".to_owned(),
                )
            };
            (MAX_OPEN + waiting.partitions().len() <= MAX_PARTITIONS)
                .then_some(())
                .ok_or_else(too_many)
        }))
    }

    /// Writes the whole file of a partition whose rows have waited.
    fn write_waiting(&self, partition: &str) -> Result<Vec<String>, Error> {
        let mut waiting = self.waiting.lock();
        let mut batches = waiting.take(partition);
        let Some(first) = batches.next().transpose()? else { return Ok(Vec::new()) };
        let (sink, file) = self.open(partition, first.schema_ref())?;
        [Ok(first)]
            .into_iter()
            .chain(batches)
            .try_for_each(|batch| sink.prepare(&batch?)?.run())?;
        let notices = sink.finish()?;
        self.files.lock().extend(file.map(PendingFile::close).transpose()?);
        Ok(notices)
    }

    /// Puts copies of `inputs` in the store's one partition. Those that are there already stay.
    pub fn load(mut self, inputs: &[Input]) -> Result<(), Error> {
        let folder = self.folder(
            &self.store.table.partition(self.store.partition.as_deref().unwrap_or_default())?,
        );
        let mut names = HashSet::new();
        for (number, input) in inputs.iter().enumerate() {
            let own = std::path::Path::new(input.name())
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned();
            let (source, mut target) = (input.target().as_ref().map(identity), folder.join(&own));
            if Some(identity(&target)) == source {
                self.old.retain(|(file, _)| Some(identity(file)) != source);
                continue;
            }
            if own.starts_with(['.', '_']) || !names.insert(own.clone()) || target.exists()? {
                target = folder.join(&format!("{}-{number}-{own}", self.stem));
            }
            let (mut out, file) = target.open(true)?;
            let copied = std::io::copy(&mut input.bytes()?, &mut out).and_then(|_| out.flush());
            copied.map_err(|source| Error::Write { name: target.name(), source })?;
            self.files.lock().extend(file.map(PendingFile::close).transpose()?);
        }
        self.commit().map(drop)
    }

    /// Ends the new files, puts them in place, and only then removes those that they replace.
    pub fn commit(mut self) -> Result<Vec<String>, Error> {
        let mut written: HashSet<_> = self.waiting.get_mut().partitions().cloned().collect();
        let open = std::mem::take(&mut self.sinks)
            .into_iter()
            .filter_map(OnceLock::into_inner)
            .map(Sink::finish);
        let notices = open.chain(written.iter().map(|partition| self.write_waiting(partition)));
        let notices = notices.collect::<Result<Vec<_>, _>>()?.concat();
        let files = self.files.into_inner().into_iter().map(PendingFile::close);
        files.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(PendingFile::commit)?;
        written.extend(self.places.into_inner().into_keys());
        written.extend(
            self.store
                .partition
                .as_ref()
                .map(|values| self.store.table.partition(values))
                .transpose()?,
        );
        let mut replaced = self.old.iter().filter(|(_, partition)| written.contains(partition));
        replaced.try_for_each(|(file, _)| file.remove()).map(|()| notices)
    }
}

impl Sink for Storing<'_> {
    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        let all: Vec<_> = (0..batch.num_columns()).collect();
        let (own, partitions) = all.split_at(all.len() - self.store.table.columns().len());
        let (rows, values) = (batch.project(own)?, batch.project(partitions)?);
        if partitions.is_empty() {
            return self.deliver(String::new(), rows);
        }
        let partitions = Partitions::of(&values)?;
        let parts = partitions.groups(rows.num_rows()).map(|(partition, own)| {
            self.deliver(partition, take_record_batch(&rows, &UInt32Array::from(own))?)
        });
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        Ok(Delivery::new(rows.get_array_memory_size(), move || {
            parts.into_iter().try_for_each(Delivery::run)
        }))
    }

    fn finish(self: Box<Self>) -> Result<Vec<String>, Error> {
        self.commit()
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            if self.replaces { "replace the files of" } else { "add files to" },
            self.table
        )
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.given[..], &self.scratch) {
            ([only], _) => f.write_str(only.name()),
            ([first, rest @ ..], _) => write!(f, "{} and {} more", first.name(), rest.len()),
            ([], Some(_)) => f.write_str("a temporary folder"),
            ([], None) => write!(f, "the folder {}", self.folder.name()),
        }
    }
}
