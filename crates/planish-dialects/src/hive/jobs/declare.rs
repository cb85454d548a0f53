//! The statements that make and change tables and views.

use planish_io::Error;
use planish_schema::hive::{self, Token};

use super::Jobs;
use crate::hive::Entry;
use crate::hive::inputs::bare;
use crate::hive::statement::{Change, IfExists};
use crate::hive::table::{Table, folder, with_columns};

impl Jobs<'_> {
    /// Whether `name` may be given to something new. A table of the user's only lends it files.
    fn is_free(&self, name: &str, if_exists: IfExists) -> Result<bool, Error> {
        match (self.session.entries.get(&self.session.full_name(name)), if_exists) {
            (None | Some(Entry::Given(_)), _) | (Some(Entry::View(_)), IfExists::Replace) => {
                Ok(true)
            }
            (_, IfExists::Keep) => Ok(false),
            _ => Err(Error::usage(format!("`{name}` exists already"))),
        }
    }

    pub(super) fn create_table(
        &mut self,
        declared: &hive::Table,
        query: &[Token],
    ) -> Result<(), Error> {
        if !self.is_free(
            &declared.name,
            if declared.if_not_exists { IfExists::Keep } else { IfExists::Fail },
        )? {
            return Ok(());
        }
        let (mut declared, full) = (declared.clone(), self.session.full_name(&declared.name));
        if let Some(other) = declared.like.take() {
            let other = self.session.table(&other)?.declared.clone();
            let format = if declared.format == Default::default() {
                other.format.clone()
            } else {
                declared.format
            };
            declared =
                hive::Table { name: declared.name, location: declared.location, format, ..other };
        }
        let table = if query.is_empty() {
            self.with_users_files(declared, &full)?
        } else {
            self.create_as(declared, query)?
        };
        self.session.entries.insert(full, Entry::Table(table.into()));
        Ok(())
    }

    /// The table, with the files that the user has for it in place of its own.
    fn with_users_files(&self, declared: hive::Table, full: &str) -> Result<Table, Error> {
        let (given, own) = (self.script.given, bare(full));
        let name =
            given.names().into_iter().find(|name| [full, own].contains(&&*name.to_lowercase()));
        let inputs = match name {
            Some(name) => given.inputs(&name)?,
            None if self.takes_inputs == Some(own) => {
                self.script.setup.inputs.clone().unwrap_or_default()
            }
            None => return Table::new(declared),
        };
        let mut table =
            Table { is_replaced: true, ..Table::new(hive::Table { location: None, ..declared })? };
        table.give(inputs)?;
        table
            .files
            .given
            .iter_mut()
            .try_for_each(|input| input.make_repeatable(&self.script.setup.settings.progress))?;
        Ok(table)
    }

    fn create_as(&mut self, mut declared: hive::Table, query: &[Token]) -> Result<Table, Error> {
        if !declared.columns.is_empty() || !declared.partitions.is_empty() {
            return Err(Error::usage(
                "CREATE TABLE AS takes its columns from the query, and has no partitions",
            ));
        }
        let query = self.parse(query)?;
        with_columns(&mut declared, self.result(&query)?.fields());
        // Unlike delimited text, it holds any value.
        if declared.location.is_none() && declared.format.serde.is_none() {
            declared.format.stored_as.get_or_insert_with(|| "PARQUET".to_owned());
        }
        let (mut table, mut draft) = (Table::new(declared)?, self.draft());
        if !self.replaces_sink(&table)
            && (self.written.contains(&table.files.folder)
                || !table.files.folder.files()?.is_empty())
        {
            let name = table.files.folder.name();
            return Err(Error::usage(format!(
                "{name} is not empty; INSERT OVERWRITE replaces a table's files"
            )));
        }
        let rows = self.query(&query, &mut draft)?;
        self.deliver(&mut draft, rows, &mut table, (&Vec::new(), None), false)?;
        self.finish(draft).map(|()| table)
    }

    pub(super) fn create_view(
        &mut self,
        name: &str,
        if_exists: IfExists,
        columns: &[String],
        query: &[Token],
    ) -> Result<(), Error> {
        if !self.is_free(name, if_exists)? {
            return Ok(());
        }
        let mut view = self.parse(query)?;
        view.columns = columns.to_vec();
        let count = self.result(&view)?.fields().len();
        if ![0, count].contains(&columns.len()) {
            return Err(Error::usage(format!(
                "the view names {} columns, and its query gives {count}",
                columns.len()
            )));
        }
        self.session.entries.insert(self.session.full_name(name), Entry::View(view.into()));
        Ok(())
    }

    pub(super) fn alter(&mut self, name: &str, change: &Change) -> Result<(), Error> {
        let table = self.session.table(name)?;
        match change {
            Change::Rename(new) => {
                let mut table = table.clone();
                table.declared.name.clone_from(new);
                self.is_free(new, IfExists::Fail)?;
                self.session.entries.remove(&self.session.full_name(name));
                self.session
                    .entries
                    .insert(self.session.full_name(new), Entry::Table(table.into()));
            }
            Change::Properties(properties) => {
                table.declared.format.properties.extend_from_slice(properties);
                let new = Table::new(table.declared.clone())?;
                (table.declared, table.storage, table.files.by_position) =
                    (new.declared, new.storage, new.files.by_position);
            }
            _ if table.is_replaced => {}
            Change::Location(location) => {
                let elsewhere = std::mem::take(&mut table.files.elsewhere);
                *table = Table::new(hive::Table {
                    location: Some(location.clone()),
                    ..table.declared.clone()
                })?;
                table.files.elsewhere = elsewhere;
            }
            // Those in the usual folders are found there.
            Change::AddPartitions(partitions) => {
                for (partition, location) in partitions {
                    let values = table.values(partition)?;
                    if let Some(location) = location
                        .as_ref()
                        .filter(|_| table.files.elsewhere.iter().all(|own| own.0 != values))
                    {
                        table.storage.check_known()?;
                        table.files.elsewhere.push((values, folder(location)?));
                    }
                }
            }
        }
        Ok(())
    }
}
