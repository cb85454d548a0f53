//! A task that is HiveQL: a script to run, or SQL in that dialect.

use std::path::Path;

use planish_dialects::hive::{Given, Script, stated_source};
use planish_engine::{Job, Output, Port, Source};
use planish_io::{Input, read_text};
use planish_sql::Dialect;

use super::inputs::{Origin, extension, format_of};
use super::{Mode, Task};
use crate::schemas::hive_table;
use crate::{Error, InputFormat};

/// Whether the name of `path` says that it holds HiveQL.
pub(crate) fn is_hive_script(path: &Path) -> bool {
    matches!(extension(path, 0).as_deref(), Some("hql" | "sql" | "q" | "hive" | "ddl"))
}

impl Task {
    /// Whether it is HiveQL, which may change tables besides giving rows.
    pub fn is_hive(&self) -> bool {
        match self.mode {
            Mode::Run => self.definition.as_deref().is_some_and(is_hive_script),
            Mode::Sql(_) => self.dialect == Dialect::Hive,
            _ => false,
        }
    }

    /// `inputs` as the SerDe reads them, if the schema is a table that has one, and neither the task
    /// nor their names say otherwise. Plain JSON needs nothing but the columns.
    pub(super) fn stated_source(&self, inputs: &[Input]) -> Result<Option<Source>, Error> {
        let Some((file, name)) = self
            .schema_file
            .as_ref()
            .filter(|(file, _)| is_hive_script(file) && self.records.is_none())
        else {
            return Ok(None);
        };
        let Some(source) = stated_source(&hive_table(file, name.as_deref())?)? else {
            return Ok(None);
        };
        let is_stated = match self.format.map_or_else(|| format_of(inputs, source.format), Ok)? {
            InputFormat::Json => self.format.is_none() && source.format.features().is_some(),
            format => format == source.format,
        };
        Ok(is_stated.then(|| Source {
            inputs: inputs.to_vec(),
            max_record_size: self.max_record_size,
            ..source
        }))
    }

    /// What `run` makes of the script's jobs. A shell keeps what the script declares only if they
    /// end well.
    pub(super) fn with_hive_jobs<T>(
        &self,
        output: Output,
        run: impl FnOnce(Vec<Job>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (file, mut setup) = (self.definition.as_deref(), self.setup(output, true)?);
        let text = match &self.mode {
            Mode::Sql(text) => {
                // Standard input is there unasked, so it goes to no table by itself.
                setup.inputs.take_if(
                    |_| matches!(&self.origins[..], [Origin::Pattern(only)] if *only == *"-"),
                );
                text.clone()
            }
            _ => read_text(file.unwrap_or("".as_ref()))?,
        };
        let given = &Self {
            known_tables: Some(self.known_tables.clone().unwrap_or_default()),
            ..self.clone()
        };
        let mut session = self.session.as_ref().map(|kept| kept.lock().clone()).unwrap_or_default();
        let outcome = run(session.jobs(&Script {
            text: &text,
            file,
            is_open: self.session.is_some(),
            setup: &setup,
            given,
        })?)?;
        self.session.iter().for_each(|kept| *kept.lock() = session.clone());
        Ok(outcome)
    }
}

impl Given for Task {
    fn names(&self) -> Vec<String> {
        self.table_names()
    }

    fn inputs(&self, name: &str) -> Result<Vec<Input>, Error> {
        Some(self.parts_of(name)?)
            .filter(|parts| !parts.is_empty())
            .map_or_else(|| self.inputs(&self.origins), Ok)
    }

    fn read(&self, name: &str, needs_type: bool, job: &mut Job) -> Result<Port, Error> {
        Ok(self.named_table(name, needs_type || self.session.is_some())?.add_to(job))
    }
}
