//! Rows and positions into one commit, if the table is still where they started from.

use std::collections::HashSet;

use arrow_array::RecordBatch;
use arrow_schema::{Fields, SchemaRef};
use deltalake_core::kernel::{Action, Add, MetadataExt, new_metadata};
use deltalake_core::protocol::{DeltaOperation, SaveMode};
use parking_lot::{Mutex, RwLock};
use planish_io::columns::fit_struct;
use planish_io::drift::{Drift, Drifting, SOURCE, Table};
use planish_io::stream::Positions;
use planish_io::{Commit, Delivery, Error, Purpose, Target, Transaction};
use planish_schema::did_you_mean;

use super::files::Files;
use super::geometry::Geometries;
use super::log::{Log, State};
use super::{DeltaSink, partition, schema};
use crate::Existing;

pub(super) struct Writer {
    sink: DeltaSink,
    purpose: Purpose,
    log: Mutex<Log>,
    /// The positions that the uncommitted rows follow.
    base: Mutex<Positions>,
    columns: Drifting,
    /// The table's own columns, if some of them take no null.
    strict: RwLock<Option<Fields>>,
    geometries: Mutex<Geometries>,
    files: Files,
    notices: Mutex<Vec<String>>,
}

impl Writer {
    pub fn open(mut sink: DeltaSink, purpose: Purpose) -> Result<Self, Error> {
        sink.existing = match (purpose.is_stream, sink.existing) {
            (true, Existing::Overwrite) => {
                return Err(sink.refuse(
                    "a stream goes on from the table's positions, so it cannot --overwrite",
                ));
            }
            (true, _) => Existing::Append,
            (false, existing) => existing,
        };
        if let Target::File(folder) = &sink.folder {
            std::fs::create_dir_all(folder)
                .map_err(|source| Error::Write { name: sink.to_string(), source })?;
        }
        let mut log = Log::new(&sink.folder)?;
        if matches!(sink.folder, Target::Remote(_)) {
            log.check_is_exclusive()?;
        }
        log.refresh()?;
        let (table, strict) = sink.columns(log.state.as_ref(), purpose.drift)?;
        let kept = log.state.as_ref().filter(|_| sink.existing != Existing::Overwrite);
        let kept = kept.map(|state| schema::fields(&state.metadata)).transpose();
        let geometries =
            Geometries::of(&kept.map_err(|cause| sink.refuse(cause))?.unwrap_or_default());
        Ok(Self {
            geometries: geometries.into(),
            base: log
                .state
                .as_ref()
                .map(|state| state.positions.clone())
                .unwrap_or_default()
                .into(),
            log: log.into(),
            columns: Drifting::new(table),
            strict: strict.into(),
            files: Files::new(sink.folder.clone(), purpose.threads),
            notices: Mutex::default(),
            sink,
            purpose,
        })
    }

    /// What changes the table's schema and protocol to suit `table`. `None` if nothing can.
    fn definition(
        &self,
        state: Option<&State>,
        table: &Table,
    ) -> Result<Option<Vec<Action>>, String> {
        let keys: Vec<_> = table
            .key_columns()
            .iter()
            .map(|&key| table.schema().field(key).name().clone())
            .collect();
        let ours = schema::to_delta(self.geometries.lock().marked(&table.fields_with_sources()))?;
        let old = state.map(|state| &state.metadata);
        let is_blank =
            old.is_none_or(|old| old.parse_schema().is_ok_and(|own| own.num_fields() == 0));
        let all = match old.filter(|_| !is_blank && self.sink.existing != Existing::Overwrite) {
            Some(old) if ours.num_fields() > 0 && *old.partition_columns() != keys => {
                return Ok(None);
            }
            Some(old) => match schema::merged(old, &ours) {
                Some(all) if old.parse_schema().is_ok_and(|own| own == all) => {
                    return Ok(Some(Vec::new()));
                }
                Some(all) => all,
                None => return Ok(None),
            },
            None if old.is_some() && is_blank && ours.num_fields() == 0 => {
                return Ok(Some(Vec::new()));
            }
            None => ours,
        };
        let metadata = match old {
            // Its name, its id and its settings stay.
            Some(old) => old.clone().with_schema(&all).and_then(|new| {
                let mut json = serde_json::to_value(new)?;
                json["partitionColumns"] = keys.into();
                Ok(serde_json::from_value(json)?)
            }),
            None => new_metadata(&all, keys, std::iter::empty::<(&str, &str)>()),
        };
        let protocol = schema::protocol_for(&all, state.map(|state| &state.protocol));
        if protocol.as_ref().is_some_and(|own| own.min_reader_version() > 1) {
            let notice = "a time with no zone is a timestamp_ntz, which only readers of Delta version 3 take";
            self.notices.lock().push(notice.to_owned());
        }
        let metadata = Action::Metadata(metadata.map_err(|error| error.to_string())?);
        Ok(Some(protocol.map(Action::Protocol).into_iter().chain([metadata]).collect()))
    }

    /// The files that `adds` take the place of.
    fn removals(&self, log: &Log, table: &Table, adds: &[Add]) -> Result<Vec<Action>, Error> {
        if !matches!(self.sink.existing, Existing::Overwrite | Existing::ReplacePartitions) {
            return Ok(Vec::new());
        }
        // Another writer may spell the same value another way.
        let key = |values: &std::collections::HashMap<String, Option<String>>| {
            let value = |field: &arrow_schema::Field| {
                let text = values.get(field.name()).and_then(Option::as_deref);
                partition::spell(&partition::parse(text, field.data_type())?, 0)
            };
            table
                .key_columns()
                .iter()
                .map(|&key| value(table.schema().field(key)))
                .collect::<Result<Vec<_>, _>>()
        };
        let written =
            adds.iter().map(|add| key(&add.partition_values)).collect::<Result<HashSet<_>, _>>()?;
        let mut removals = Vec::new();
        for file in log.files()? {
            if self.sink.existing == Existing::Overwrite
                || written.contains(&key(&file.partition_values_map())?)
            {
                removals.push(Action::Remove(file.remove_action(true)));
            }
        }
        let setting =
            |state: &State| state.metadata.configuration().get("delta.appendOnly").cloned();
        match !removals.is_empty()
            && log.state.as_ref().and_then(setting).is_some_and(|own| own == "true")
        {
            true => Err(self.sink.refuse("it may only be appended to")),
            false => Ok(removals),
        }
    }
}

impl DeltaSink {
    /// The columns to start with, and the table's own if some take no null. Refuses a table that
    /// may not be written.
    fn columns(
        &self,
        state: Option<&State>,
        drift: Drift,
    ) -> Result<(Table, Option<Fields>), Error> {
        let (mut fields, mut keys) = (Fields::empty(), self.partition_by.clone());
        if let Some(State { metadata, protocol, .. }) = state {
            if self.existing == Existing::Refuse {
                return Err(self.refuse("the table exists; add --append or --overwrite"));
            }
            schema::check_writable(metadata, protocol).map_err(|cause| self.refuse(cause))?;
            let own = schema::fields(metadata).map_err(|cause| self.refuse(cause))?;
            let names = metadata.partition_columns();
            let source = |name: &String| {
                own.find(name).and_then(|own| own.1.metadata().get(SOURCE)).unwrap_or(name).clone()
            };
            let sources: Vec<_> = names.iter().map(source).collect();
            let keeps_own = keys.is_empty() && self.existing != Existing::ReplacePartitions;
            match self.existing {
                _ if own.is_empty() => {}
                Existing::Overwrite if keeps_own => keys = sources,
                Existing::Overwrite => {}
                _ if keeps_own || keys == sources || keys == *names => {
                    (fields, keys) = (own, sources)
                }
                _ => {
                    let list = |names: &[String]| {
                        if names.is_empty() { "nothing".to_owned() } else { names.join(", ") }
                    };
                    return Err(self.refuse(format!(
                        "it is partitioned by {}, and not by {}",
                        list(names),
                        list(&keys)
                    )));
                }
            }
        }
        let is_strict =
            state.is_some_and(|state| state.metadata.schema_string().contains(":false"));
        let table = Table::new(&fields, keys, schema::LIMITS, drift);
        Ok((table, (is_strict && !fields.is_empty()).then_some(fields)))
    }
}

impl Transaction for Writer {
    fn positions(&self) -> Option<Positions> {
        Some(self.base.lock().clone())
    }

    fn expect(&self, schema: &SchemaRef) -> Result<(), Error> {
        let (Purpose { drift, is_stream, .. }, table) =
            (self.purpose.clone(), self.columns.table());
        for key in table.missing_keys().filter(|key| schema.column_with_name(key).is_none()) {
            let nearest = did_you_mean(key, schema.fields().iter().map(|field| &**field.name()));
            let cause = format!("there is no column `{key}` to partition by{nearest}");
            // A stream's field may come later, but a table cannot be partitioned anew.
            if !is_stream || drift == Drift::None || !nearest.is_empty() {
                return Err(self.sink.refuse(cause));
            }
            self.notices.lock().push(format!("{cause} yet, so it is text"));
        }
        self.geometries.lock().expect(schema.fields()).map_err(|cause| self.sink.refuse(cause))?;
        let grown = self.columns.grow(&RecordBatch::new_empty(schema.clone()));
        grown.map(drop).map_err(|error| {
            if let Error::Usage(cause) = error { self.sink.refuse(cause) } else { error }
        })
    }

    fn prepare(&self, batch: &RecordBatch) -> Result<Delivery<'_>, Error> {
        self.columns.prepare(batch, |table, rows| {
            if let Some(strict) = &*self.strict.read() {
                let refuse = |error| Error::Query(format!("{}: {error}", self.sink));
                fit_struct(&rows.clone().into(), strict).map_err(refuse)?;
            }
            self.files.prepare(table, rows)
        })
    }

    fn commit(&self, moved: &Positions) -> Result<Commit, Error> {
        self.files.finish()?;
        let (mut log, mut base, table) = (self.log.lock(), self.base.lock(), self.columns.table());
        for failures in 0.. {
            log.refresh()?;
            let state = log.state.as_ref();
            // The fence. The entry is made only if it follows the very state that is compared here.
            let stored = |name| state.and_then(|state| state.positions.get(name));
            if moved.keys().any(|name| stored(name) != base.get(name)) {
                return Ok(Commit::Fenced);
            }
            self.sink.columns(state, self.purpose.drift)?;
            let Some(mut actions) =
                self.definition(state, &table).map_err(|cause| self.sink.refuse(cause))?
            else {
                return Ok(Commit::Outdated);
            };
            actions.extend(self.removals(&log, &table, &self.files.closed.lock())?);
            let adds = self.files.claim();
            actions.extend(adds.iter().cloned().map(Action::Add));
            if actions.is_empty() && moved.is_empty() {
                return Ok(Commit::Done);
            }
            let is_append = !actions.iter().any(|action| matches!(action, Action::Remove(_)));
            let mode = if is_append { SaveMode::Append } else { SaveMode::Overwrite };
            if log.append(
                actions,
                DeltaOperation::Write { mode, partition_by: None, predicate: None },
                moved,
            )? {
                break;
            }
            *self.files.closed.lock() = adds;
            std::thread::sleep(planish_io::stream::Monitor::pause(failures) / 20);
        }
        base.extend(moved.clone());
        if let Err(error) = log.tidy() {
            self.notices.lock().push(format!("no checkpoint was written: {error}"));
        }
        if self.purpose.is_stream {
            let (table, strict) = self.sink.columns(log.state.as_ref(), self.purpose.drift)?;
            self.columns.replace(table);
            *self.strict.write() = strict;
        }
        Ok(Commit::Done)
    }

    fn take_notices(&self) -> Vec<String> {
        [self.columns.take_notices(), std::mem::take(&mut self.notices.lock())].concat()
    }
}
