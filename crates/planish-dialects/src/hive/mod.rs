//! Hive scripts. A [`Session`] keeps what the statements declare, as the metastore would, and turns
//! each that reads or writes rows into a job. All of a script is checked before its first job runs.

mod inputs;
mod jobs;
mod statement;
mod storage;
mod table;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use planish_engine::{Job, Port, Source};
use planish_io::{Error, Input};
use planish_schema::did_you_mean;
use planish_schema::hive::{self, Variables, tokens};
use planish_sql::hive::{Catalog, Query, Relation};

use crate::{Setup, within};
use jobs::Jobs;
use statement::Statement;
use storage::Storage;
use table::Table;

/// The tables that the user names beside a script.
pub trait Given {
    /// What they are called.
    fn names(&self) -> Vec<String>;

    /// The files of one, for when the script declares its columns.
    fn inputs(&self, name: &str) -> Result<Vec<Input>, Error>;

    /// Adds the reading of one to `job`. With `needs_type`, that is settled now.
    fn read(&self, name: &str, needs_type: bool, job: &mut Job) -> Result<Port, Error>;
}

/// Some statements, and what they are run with.
pub struct Script<'a> {
    /// The statements.
    pub text: &'a str,
    /// The file that they are from, if any.
    pub file: Option<&'a Path>,
    /// Whether more may follow, as in a shell.
    pub is_open: bool,
    /// The user's inputs go to the one table that needs files, and the rows of queries to the output.
    pub setup: &'a Setup,
    /// The user's own tables.
    pub given: &'a dyn Given,
}

/// What the statements so far have declared.
#[derive(Clone, Debug, Default)]
pub struct Session {
    variables: Option<Variables>,
    /// The database in use and a dot, unless it is `default`.
    prefix: String,
    entries: BTreeMap<String, Entry>,
    /// The function that each further name stands for.
    functions: HashMap<String, String>,
}

#[derive(Clone, Debug)]
enum Entry {
    Table(Box<Table>),
    View(Box<Query>),
    /// One of the user's, by the user's name for it.
    Given(String),
}

impl Session {
    /// The jobs that `script` stands for, to be run together by [`Job::run_all`].
    pub fn jobs(&mut self, script: &Script) -> Result<Vec<Job>, Error> {
        let jobs = self.build(script);
        script.file.iter().fold(jobs, |jobs, file| {
            jobs.map_err(|error| within(&file.display().to_string(), error))
        })
    }

    fn build(&mut self, script: &Script) -> Result<Vec<Job>, Error> {
        if self.variables.is_none() {
            self.entries.extend(
                script
                    .given
                    .names()
                    .into_iter()
                    .map(|name| (name.to_lowercase(), Entry::Given(name))),
            );
        }
        let variables =
            self.variables.get_or_insert_with(|| Variables::new(&script.setup.parameters));
        let expanded = variables.expand(script.text).map_err(Error::usage)?;
        let text: Arc<str> = expanded.text.into();
        let (mut statements, mut line, mut counted) = (Vec::new(), 1, 0);
        for range in expanded.statements {
            line += text[std::mem::replace(&mut counted, range.start)..range.start]
                .matches('\n')
                .count();
            let parsed = tokens(&text, range)
                .and_then(|own| (!own.is_empty()).then(|| Statement::parse(&own)).transpose());
            let parsed = parsed.map_err(|fault| Error::usage(fault.in_text(&text)))?;
            statements.extend(parsed.map(|statement| (line, statement)));
        }
        if statements.is_empty() && !script.is_open {
            return Err(Error::usage("there is no statement to run"));
        }
        Jobs::of(self, script, text, &statements)
    }

    /// `name` with its database, unless that is `default`.
    fn full_name(&self, name: &str) -> String {
        match name.split_once('.') {
            Some(("default", own)) => own.to_owned(),
            Some(_) => name.to_owned(),
            None => format!("{}{name}", self.prefix),
        }
    }

    /// The user's own tables are in every database.
    fn entry(&self, name: &str) -> Result<(&String, &Entry), String> {
        let given = || {
            self.entries.get_key_value(name).filter(|(_, entry)| matches!(entry, Entry::Given(_)))
        };
        self.entries.get_key_value(&self.full_name(name)).or_else(given).ok_or_else(|| {
            format!(
                "there is no table `{name}`{}",
                did_you_mean(name, self.entries.keys().map(String::as_str))
            )
        })
    }

    /// A table that the script has declared.
    fn table(&mut self, name: &str) -> Result<&mut Table, Error> {
        let full = self.entry(name).map_err(Error::usage)?.0.clone();
        match self.entries.get_mut(&full) {
            Some(Entry::Table(table)) => Ok(table),
            _ => Err(Error::usage(format!("`{name}` is no table that CREATE TABLE has made"))),
        }
    }
}

impl Catalog for Session {
    fn relation(&self, name: &str) -> Result<Relation<'_>, String> {
        Ok(match self.entry(name)? {
            (_, Entry::View(view)) => Relation::View(view),
            (full, _) if full.contains('.') => Relation::Table(full.clone()),
            // A dot keeps it apart from any name that a `WITH` gives.
            (full, _) => Relation::Table(format!("default.{full}")),
        })
    }

    fn function(&self, name: &str) -> Option<&str> {
        self.functions.get(name).map(String::as_str)
    }
}

/// How the files of `table` are read, if its statement says so: a source with no inputs.
pub fn stated_source(table: &hive::Table) -> Result<Option<Source>, Error> {
    let (mut table, storage) = (
        hive::Table { partitions: Vec::new(), ..table.clone() },
        Storage::of(table).map_err(Error::usage)?,
    );
    storage.settle(&mut table).map_err(Error::usage)?;
    let is_stated = table.format.serde.is_some()
        && !matches!(storage, Storage::Foreign(_) | Storage::Parquet | Storage::Avro);
    Ok(is_stated.then(|| storage.source(&table)))
}
