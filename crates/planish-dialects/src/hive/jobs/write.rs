//! The statements that change a table's rows.

use std::path::Path;
use std::sync::Arc;

use planish_engine::{Port, Step, Store};
use planish_io::{Error, Input, Target, locate};
use planish_schema::hive;
use planish_schema::{DatePattern, TimeFormats};

use super::{Draft, Jobs};
use crate::hive::statement::{Destination, Insert, Partition};
use crate::hive::storage::Storage;
use crate::hive::table::{Table, local, refuse_streams, with_columns};

/// Whether `path` is or lies in the local `folder`, at most so many `levels` below it.
fn is_within(path: &Path, folder: &Target, levels: usize) -> bool {
    let Target::File(folder) = folder else { return false };
    let whole = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    whole(path).zip(whole(folder)).is_some_and(|(path, folder)| {
        path.ancestors().enumerate().any(|(level, own)| level <= levels && own == folder)
    })
}

impl Jobs<'_> {
    /// Whether the rows for `table` go to the user's output. They do if they are the last of a
    /// script that shows no others, and either they would be lost or the user has named a file.
    pub(super) fn replaces_sink(&self, table: &Table) -> bool {
        self.is_result
            && (table.is_temporary() || self.script.setup.output.target != Target::Stdout)
    }

    /// Has `rows`, which are for a partition and some columns of `table`, written.
    pub(super) fn deliver(
        &mut self,
        draft: &mut Draft,
        rows: Port,
        table: &mut Table,
        (partition, columns): (&Partition, Option<&[String]>),
        overwrites: bool,
    ) -> Result<(), Error> {
        let is_stored = !self.replaces_sink(table);
        let assignment = table.assignment(partition, columns, is_stored)?;
        let mut rows = draft.job.add(&[rows], Step::Query(Arc::new(assignment))).good;
        if !is_stored {
            return self.print(draft, rows);
        }
        refuse_streams(draft.job.inputs())?;
        // Hive's JSON has no RFC 3339.
        if matches!(table.storage, Storage::Json)
            && table.declared.columns.iter().any(|column| column.type_name.contains("timestamp"))
        {
            let [date, timestamp] = ["yyyy-MM-dd", "yyyy-MM-dd HH:mm:ss.SSSSSS"]
                .map(|text| DatePattern::java(text).ok());
            rows = draft
                .job
                .add(
                    &[rows],
                    Step::Spell(TimeFormats { date, timestamp, ..TimeFormats::default() }),
                )
                .good;
        }
        table.is_unread = true;
        let store = self.checked(table.store(partition, overwrites)?)?;
        draft.job.add(&[rows], Step::Store(store.into()));
        Ok(())
    }

    /// `store`, unless it would remove the script itself.
    fn checked(&mut self, store: Store) -> Result<Store, Error> {
        let folders = store.table.elsewhere.iter().map(|own| &own.1).chain([&store.table.folder]);
        for folder in folders {
            if store.replaces && self.script.file.is_some_and(|script| is_within(script, folder, 1))
            {
                return Err(Error::usage(format!(
                    "overwriting {} would remove the script itself",
                    folder.name()
                )));
            }
            self.written.push(folder.clone());
        }
        Ok(store)
    }

    /// All of them are one job, which reads each table once.
    pub(super) fn insert(&mut self, inserts: &[Insert]) -> Result<(), Error> {
        let (mut draft, mut queries) = (self.draft(), Vec::new());
        for insert in inserts {
            let query = self.parse(&insert.query)?;
            queries.push(self.query(&query, &mut draft)?);
        }
        for (Insert { destination, overwrites, .. }, rows) in inserts.iter().zip(queries) {
            match destination {
                Destination::Table { name, partition, columns } => {
                    let mut table = self.session.table(name)?.clone();
                    self.deliver(
                        &mut draft,
                        rows,
                        &mut table,
                        (partition, columns.as_deref()),
                        *overwrites,
                    )?;
                    *self.session.table(name)? = table;
                }
                Destination::Directory(path, format) => {
                    let mut declared = hive::Table {
                        location: Some(path.clone()),
                        format: format.clone(),
                        ..Default::default()
                    };
                    with_columns(&mut declared, draft.job.columns(rows)?.fields());
                    self.deliver(
                        &mut draft,
                        rows,
                        &mut Table::new(declared)?,
                        (&Vec::new(), None),
                        true,
                    )?;
                }
            }
        }
        self.finish(draft)
    }

    /// The files stay where they are. A table that has a folder or partitions gets copies.
    pub(super) fn load(
        &mut self,
        path: &str,
        name: &str,
        partition: &Partition,
        overwrites: bool,
    ) -> Result<(), Error> {
        let (path, table) = (Path::new(local(path)), self.session.table(name)?);
        if table.is_replaced {
            return Ok(());
        }
        let is_written = |folder: &&Target| {
            is_within(path, folder, usize::MAX) || path.starts_with(folder.name())
        };
        if let Some(folder) = self.written.iter().find(is_written) {
            let name = folder.name();
            return Err(Error::usage(format!(
                "loading from {name}, which the script writes, is not supported; make it a LOCATION"
            )));
        }
        table.storage.check_known()?;
        table.values(partition)?;
        let (mut inputs, store) = (locate(path)?, table.store(partition, overwrites)?);
        if table.is_temporary() && table.declared.partitions.is_empty() {
            table.give(std::mem::take(&mut inputs))?;
        }
        self.change_files(store, inputs)
    }

    pub(super) fn truncate(&mut self, name: &str, partition: &Partition) -> Result<(), Error> {
        let table = self.session.table(name)?;
        if !table.is_temporary() {
            return Err(Error::usage("TRUNCATE of a table with a LOCATION is not supported"));
        }
        if partition.is_empty() {
            *table = Table { is_filled: true, ..Table::new(table.declared.clone())? };
            return Ok(());
        }
        table.values(partition)?;
        let store = table.store(partition, true)?;
        self.change_files(store, Vec::new())
    }

    fn change_files(&mut self, store: Store, copies: Vec<Input>) -> Result<(), Error> {
        if store.replaces || !copies.is_empty() {
            let mut job = self.draft().job;
            job.load(self.checked(store)?, copies);
            self.jobs.push(job);
        }
        Ok(())
    }
}
