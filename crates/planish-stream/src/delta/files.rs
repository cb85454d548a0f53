//! The data files of one commit.
//!
//! A batch that lies in one partition is encoded by its own thread, and goes straight to that
//! partition's file. The rows of other batches are held until there are enough to sort out.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use arrow_select::interleave::interleave_record_batch;
use deltalake_core::kernel::Add;
use parking_lot::Mutex;
use planish_io::columns::{batch, fit_struct};
use planish_io::drift::Table;
use planish_io::{
    Delivery, Error, Pages, ParquetEncoder, ParquetWriter, PendingFile, Target, Unclaimed,
    run_parts,
};

use super::partition::{self, Key};
use super::stats;
use super::syncing::Syncing;

/// A file that reaches this size is closed.
const FILE_SIZE: usize = 128 << 20;

/// Each holds a row group in memory.
const MAX_OPEN: usize = 8;

/// How many bytes of rows are held, and how many of them make a page.
const MAX_HELD: usize = 128 << 20;
const PAGE_SIZE: usize = 1 << 20;

pub(super) struct Files {
    folder: Target,
    threads: usize,
    form: Mutex<Option<Arc<Form>>>,
    state: Mutex<State>,
    /// Those that are whole. They are removed when this is dropped.
    pub closed: Mutex<Vec<Add>>,
    unclaimed: Mutex<Vec<Unclaimed>>,
}

/// How the files are laid out while the table has some columns.
struct Form {
    table: SchemaRef,
    generation: usize,
    keys: Vec<usize>,
    /// The other columns, which are those of a file.
    stored: Vec<usize>,
    encoder: ParquetEncoder,
}

#[derive(Default)]
struct State {
    form: Option<Arc<Form>>,
    open: HashMap<Key, DataFile>,
    held: Held,
    /// For each key: a batch and a row there, for each of its held rows.
    waiting: HashMap<Key, Vec<(usize, usize)>>,
}

#[derive(Default)]
struct Held {
    batches: Vec<RecordBatch>,
    bytes: usize,
    rows: usize,
}

struct DataFile {
    add: Add,
    target: Target,
    writer: Option<ParquetWriter>,
    /// A local file has its name from the start, so that a vacuum finds it after a crash.
    ending: Option<Ending>,
}

enum Ending {
    Sync(File),
    Commit(PendingFile),
}

impl Files {
    pub fn new(folder: Target, threads: usize) -> Self {
        Self {
            folder,
            threads,
            form: None.into(),
            state: Mutex::default(),
            closed: Mutex::default(),
            unclaimed: Mutex::default(),
        }
    }

    fn error(&self, source: io::Error) -> Error {
        Error::Write { name: self.folder.name(), source }
    }

    /// The form of `table`, or of a later state of it.
    fn form(&self, table: &Table) -> Result<Arc<Form>, Error> {
        let (mut known, schema) = (self.form.lock(), table.schema());
        if let Some(form) = known.as_ref().filter(|form| form.generation >= table.generation()) {
            return Ok(form.clone());
        }
        let keys = table.key_columns();
        let stored: Vec<_> =
            (0..schema.fields().len()).filter(|column| !keys.contains(column)).collect();
        if let Some(key) = keys
            .iter()
            .map(|&key| schema.field(key))
            .find(|key| !partition::can_be_key(key.data_type()))
        {
            return Err(Error::usage(format!(
                "`{}` is {}, which cannot partition a table",
                key.name(),
                key.data_type()
            )));
        }
        if stored.is_empty() {
            return Err(Error::usage(
                "a Delta table needs a column besides those that partition it",
            ));
        }
        let encoder =
            ParquetEncoder::new(&schema.project(&stored)?).map_err(|error| self.error(error))?;
        Ok(known
            .insert(
                Form {
                    table: schema.clone(),
                    generation: table.generation(),
                    keys,
                    stored,
                    encoder,
                }
                .into(),
            )
            .clone())
    }

    /// `rows` have the columns of `table`.
    pub fn prepare(&self, table: &Table, rows: RecordBatch) -> Result<Delivery<'_>, Error> {
        self.prepare_in(self.form(table)?, rows)
    }

    fn prepare_in(&self, form: Arc<Form>, mut rows: RecordBatch) -> Result<Delivery<'_>, Error> {
        if *rows.schema_ref() != form.table {
            let wider = fit_struct(&rows.clone().into(), form.table.fields())?;
            rows = batch(&form.table, wider.columns().to_vec(), rows.num_rows())?;
        }
        let keys: Vec<_> = form.keys.iter().map(|&key| rows.column(key).clone()).collect();
        let groups =
            if keys.is_empty() { vec![(Key::new(), Vec::new())] } else { partition::split(&keys)? };
        let data = rows.project(&form.stored)?;
        let encoded = (groups.len() == 1).then(|| form.encoder.encode_pages(&data));
        let pages = encoded.transpose().map_err(|error| self.error(error))?;
        Ok(Delivery::new(rows.get_array_memory_size(), move || {
            let latest = self.form.lock().clone().unwrap_or(form.clone());
            // An earlier batch has added columns since.
            if !Arc::ptr_eq(&latest, &form) {
                return self.prepare_in(latest, rows)?.run();
            }
            self.take(&mut self.state.lock(), form, data, groups, pages)
        }))
    }

    fn take(
        &self,
        state: &mut State,
        form: Arc<Form>,
        data: RecordBatch,
        groups: Vec<(Key, Vec<u32>)>,
        pages: Option<Pages>,
    ) -> Result<(), Error> {
        if state.held.bytes > MAX_HELD
            || !state.form.as_ref().is_some_and(|own| Arc::ptr_eq(own, &form))
        {
            self.flush(std::mem::replace(
                state,
                State { form: Some(form.clone()), ..State::default() },
            ))?;
        }
        let key = &groups[0].0;
        if let Some(pages) =
            pages.filter(|_| state.open.contains_key(key) || state.open.len() < MAX_OPEN)
        {
            let (open, waiting) =
                (state.open.remove(key), state.waiting.remove(key).unwrap_or_default());
            let file = self.write_held(&form, key, open, &waiting, &state.held)?;
            state.open.extend(self.write(&form, key, file, pages)?.map(|file| (key.clone(), file)));
            return Ok(());
        }
        for (key, rows) in groups {
            state
                .waiting
                .entry(key)
                .or_default()
                .extend(rows.iter().map(|&row| (state.held.batches.len(), row as usize)));
        }
        state.held.rows += data.num_rows();
        state.held.bytes +=
            data.get_array_memory_size() + data.num_rows() * size_of::<(usize, usize)>();
        state.held.batches.push(data);
        Ok(())
    }

    /// Returns the file, unless it is full.
    fn write(
        &self,
        form: &Form,
        key: &Key,
        file: Option<DataFile>,
        pages: Pages,
    ) -> Result<Option<DataFile>, Error> {
        let mut file = file.map_or_else(|| self.create(form, key), Ok)?;
        let writer = file.writer.as_mut().expect("only `close` takes the writer");
        writer.write_pages(pages).map_err(|error| self.error(error))?;
        if writer.size() < FILE_SIZE {
            Ok(Some(file))
        } else {
            self.close(form, file).map(|()| None)
        }
    }

    fn write_held(
        &self,
        form: &Form,
        key: &Key,
        mut file: Option<DataFile>,
        rows: &[(usize, usize)],
        held: &Held,
    ) -> Result<Option<DataFile>, Error> {
        let row_size = (held.bytes / held.rows.max(1)).max(1);
        for rows in rows.chunks(PAGE_SIZE.div_ceil(row_size)) {
            // Only the batches that have such rows are looked at.
            let (mut batches, mut last) = (Vec::new(), None);
            let renumbered = rows.iter().map(|&(batch, row)| {
                batches.extend((last.replace(batch) != Some(batch)).then(|| &held.batches[batch]));
                (batches.len() - 1, row)
            });
            let rows: Vec<_> = renumbered.collect();
            let pages = form.encoder.encode_pages(&interleave_record_batch(&batches, &rows)?);
            file = self.write(form, key, file, pages.map_err(|error| self.error(error))?)?;
        }
        Ok(file)
    }

    /// Hands over the closed files. From here on they may be in the table, and are not removed.
    pub fn claim(&self) -> Vec<Add> {
        self.unclaimed.lock().clear();
        std::mem::take(&mut self.closed.lock())
    }

    /// Writes all that is held, and closes every file.
    pub fn finish(&self) -> Result<(), Error> {
        self.form.lock().take();
        self.flush(std::mem::take(&mut self.state.lock()))
    }

    fn flush(&self, State { form, mut open, held, waiting }: State) -> Result<(), Error> {
        let Some(form) = form else { return Ok(()) };
        let mut parts: Vec<_> =
            waiting.into_iter().map(|(key, rows)| (open.remove(&key), key, rows)).collect();
        parts.extend(open.into_iter().map(|(key, file)| (Some(file), key, Vec::new())));
        run_parts(parts.into_iter().map(Ok), self.threads, |(file, key, rows), _| {
            let file = self.write_held(&form, &key, file, &rows, &held)?;
            Ok(file.map_or(Ok(()), |file| self.close(&form, file))?)
        })
    }

    fn create(&self, form: &Form, key: &Key) -> Result<DataFile, Error> {
        let names: Vec<_> =
            form.keys.iter().map(|&key| form.table.field(key).name().clone()).collect();
        // Names sort by time, and so in the order of their rows.
        let time = chrono::Utc::now().format("%Y%m%d%H%M%S%6f");
        let path = format!(
            "{}part-{time}-{}.snappy.parquet",
            partition::folder(&names, key),
            uuid::Uuid::new_v4()
        );
        let target = self.folder.join(&path);
        let (out, ending): (Box<dyn io::Write + Send>, _) = match &target {
            Target::File(path) => {
                let (file, unclaimed) =
                    Unclaimed::create(path).map_err(|error| self.error(error))?;
                self.unclaimed.lock().push(unclaimed);
                (
                    Box::new(Syncing::new(file.try_clone().map_err(|error| self.error(error))?)),
                    Some(Ending::Sync(file)),
                )
            }
            remote => remote.open(true).map(|(out, file)| (out, file.map(Ending::Commit)))?,
        };
        let writer = Some(form.encoder.writer(out).map_err(|error| self.error(error))?);
        let partition_values = names.into_iter().zip(key.clone()).collect();
        Ok(DataFile {
            add: Add { path, partition_values, data_change: true, ..Add::default() },
            target,
            writer,
            ending,
        })
    }

    fn close(&self, form: &Form, mut file: DataFile) -> Result<(), Error> {
        let writer = file.writer.take().expect("a file is closed once");
        let (metadata, size) = writer.close().map_err(|error| self.error(error))?;
        match file.ending.take() {
            Some(Ending::Sync(file)) => file.sync_data().map_err(|error| self.error(error))?,
            Some(Ending::Commit(file)) => file.commit()?,
            None => {}
        }
        self.closed.lock().push(Add {
            size: size as i64,
            modification_time: chrono::Utc::now().timestamp_millis(),
            stats: Some(stats::of(&metadata, &form.table)),
            ..file.add.clone()
        });
        Ok(())
    }
}

impl Drop for DataFile {
    fn drop(&mut self) {
        if let Some(Ending::Sync(_)) = self.ending {
            _ = self.target.remove();
        }
    }
}

impl Drop for Files {
    /// What a store that is down does not remove is harmless, and is left for a vacuum.
    fn drop(&mut self) {
        _ = self.closed.get_mut().iter().try_for_each(|add| self.folder.join(&add.path).remove());
    }
}
