//! Goes through a script's statements in turn, and builds a job for each that has rows or files.

mod declare;
mod write;

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use planish_engine::{Job, Port, Source, Step};
use planish_io::{Error, Format, Input, Target};
use planish_schema::hive::{Token, type_name};
use planish_sql::hive::{Query, function_of_class};
use serde_json::{Value, json};

use super::inputs::{bare, table_for_inputs};
use super::statement::Statement;
use super::{Entry, Script, Session};
use crate::within;

struct Draft {
    job: Job,
    /// The tables that it reads, each once.
    tables: HashMap<String, Port>,
}

pub(super) struct Jobs<'a> {
    session: &'a mut Session,
    script: &'a Script<'a>,
    text: Arc<str>,
    jobs: Vec<Job>,
    /// The table that the user's inputs are for.
    takes_inputs: Option<&'a str>,
    /// The line of the statement in hand, and whether its rows are all that the script has to show.
    line: usize,
    is_result: bool,
    /// Whether the script is one query, for which the user's tables need no type beforehand.
    is_one_query: bool,
    /// Whether rows go to the output, and their columns if it can have only one set.
    has_printed: bool,
    printed: Option<SchemaRef>,
    /// The folders that are written.
    written: Vec<Target>,
}

impl<'a> Jobs<'a> {
    pub fn of(
        session: &'a mut Session,
        script: &'a Script<'a>,
        text: Arc<str>,
        statements: &'a [(usize, Statement)],
    ) -> Result<Vec<Job>, Error> {
        let has_inputs = script.setup.inputs.is_some() && !script.is_open;
        let takes_inputs = has_inputs
            .then(|| table_for_inputs(statements, &script.given.names()))
            .transpose()?
            .flatten();
        let mut with_rows = statements
            .iter()
            .map(|(_, own)| own)
            .filter(|own| own.gives_rows() || !own.queries().is_empty());
        let is_one_query =
            matches!((with_rows.next(), with_rows.next()), (Some(Statement::Query(_)), None));
        let shows_rows = script.is_open || statements.iter().any(|(_, own)| own.gives_rows());
        let writes = |own: &Statement| {
            matches!(own, Statement::Insert(_) | Statement::CreateTable(..))
                && !own.queries().is_empty()
        };
        let result = statements.iter().rposition(|(_, own)| writes(own)).filter(|_| !shows_rows);
        let mut jobs = Self {
            session,
            script,
            text,
            jobs: Vec::new(),
            takes_inputs,
            line: 0,
            is_result: false,
            is_one_query,
            printed: None,
            has_printed: false,
            written: Vec::new(),
        };
        for (index, (line, statement)) in statements.iter().enumerate() {
            (jobs.line, jobs.is_result) = (*line, Some(index) == result);
            jobs.run(statement).map_err(|error| match &error {
                // A query marks the very place.
                Error::Usage(cause) if cause.contains("\n --> line ") => error,
                _ => within(&format!("line {line}"), error),
            })?;
        }
        let takes_inputs =
            jobs.session.entries.keys().find(|full| takes_inputs == Some(bare(full)));
        if let Some(full) = takes_inputs.filter(|_| !shows_rows && result.is_none()).cloned() {
            // The script only says how the input is read.
            jobs.session.prefix.clear();
            let mut draft = jobs.draft();
            let rows = jobs.read(&full, &mut draft)?;
            jobs.print(&mut draft, rows)?;
            jobs.finish(draft)?;
        }
        let target = &script.setup.output.target;
        if !jobs.has_printed && *target != Target::Stdout {
            return Err(Error::usage(format!("the script has no rows for {}", target.name())));
        }
        let unread = jobs.session.entries.iter().filter(
            |(_, entry)| matches!(entry, Entry::Table(own) if own.is_unread && own.is_temporary()),
        );
        let notices =
            unread.map(|(name, _)| format!("`{name}` has no LOCATION, so its rows are not kept"));
        jobs.jobs
            .last_mut()
            .filter(|_| !script.is_open)
            .into_iter()
            .for_each(|job| job.notices.extend(notices.clone()));
        Ok(jobs.jobs)
    }

    fn run(&mut self, statement: &Statement) -> Result<(), Error> {
        match statement {
            Statement::Query(tokens) => {
                let mut draft = self.draft();
                let rows = self.query(&self.parse(tokens)?, &mut draft)?;
                self.print(&mut draft, rows)?;
                self.finish(draft)?;
            }
            Statement::Explain(statement) => {
                let (session, count, printed) =
                    (self.session.clone(), self.jobs.len(), self.printed.take());
                self.run(statement)?;
                (*self.session, self.printed) = (session, printed);
                let plans: String =
                    self.jobs.drain(count..).map(Job::explain_plan).collect::<Result<_, _>>()?;
                self.show(plans.lines().map(|line| json!({"explain": line})).collect())?;
            }
            Statement::Describe(name) => {
                let describe = |[name, ty, comment]: [String; 3]| json!({"col_name": name, "data_type": ty, "comment": comment});
                let columns = self.columns(name)?;
                self.show(columns.into_iter().map(describe).collect())?;
            }
            Statement::ShowTables => {
                let names = self
                    .session
                    .entries
                    .keys()
                    .filter_map(|name| name.strip_prefix(&self.session.prefix));
                self.show(
                    names
                        .filter(|name| !name.contains('.'))
                        .map(|name| json!({"tab_name": name}))
                        .collect(),
                )?;
            }
            Statement::CreateTable(table, query) => self.create_table(table, query)?,
            Statement::CreateView { name, if_exists, columns, query } => {
                self.create_view(name, *if_exists, columns, query)?
            }
            Statement::CreateFunction { name, class } => {
                let refuse = || {
                    Error::usage(format!(
                        "the class `{class}` is not supported; only Esri's ST_ functions are"
                    ))
                };
                self.session
                    .functions
                    .insert(name.clone(), function_of_class(class).ok_or_else(refuse)?);
            }
            Statement::DropFunction(name) => _ = self.session.functions.remove(name),
            Statement::Drop(name) => _ = self.session.entries.remove(&self.session.full_name(name)),
            Statement::DropDatabase(name) => {
                self.session.entries.retain(|full, _| !full.starts_with(&format!("{name}.")))
            }
            Statement::Alter(name, change) => self.alter(name, change)?,
            Statement::Use(name) => {
                self.session.prefix =
                    if name == "default" { String::new() } else { format!("{name}.") }
            }
            Statement::Load { path, table, partition, overwrites } => {
                self.load(path, table, partition, *overwrites)?
            }
            Statement::Truncate(name, partition) => self.truncate(name, partition)?,
            Statement::Insert(inserts) => self.insert(inserts)?,
            Statement::Nothing => {}
        }
        Ok(())
    }

    fn draft(&self) -> Draft {
        let mut job = Job::default();
        job.settings = self.script.setup.settings.clone();
        job.name =
            (!self.is_one_query && !self.script.is_open).then(|| format!("line {}", self.line));
        Draft { job, tables: HashMap::new() }
    }

    fn parse(&self, tokens: &[Token]) -> Result<Query, Error> {
        Query::parse(&self.text, tokens, self.session)
    }

    fn read(&mut self, name: &str, Draft { job, tables }: &mut Draft) -> Result<Port, Error> {
        if let Some(&rows) = tables.get(name) {
            return Ok(rows);
        }
        let rows = if let (_, Entry::Given(own)) = self.session.entry(name).map_err(Error::usage)? {
            self.script.given.read(own, !self.is_one_query, job)?
        } else {
            let table = self.session.table(name)?;
            let (name, files) = (&table.declared.name, &table.files);
            job.notices.extend(match &files.folder {
                _ if table.is_filled
                    || !files.elsewhere.is_empty()
                    || self.written.contains(&files.folder) =>
                {
                    None
                }
                _ if table.is_temporary() => {
                    Some(format!("`{name}` has no LOCATION and is empty; --input gives it files"))
                }
                Target::File(path) if !path.exists() => {
                    Some(format!("`{name}` is empty, since there is no folder {}", path.display()))
                }
                _ => None,
            });
            table.is_unread = false;
            job.read(Source {
                max_record_size: self.script.setup.max_record_size,
                ..table.source()
            })
            .good
        };
        tables.insert(name.to_owned(), rows);
        Ok(rows)
    }

    fn query(&mut self, query: &Query, draft: &mut Draft) -> Result<Port, Error> {
        let tables = query
            .tables
            .iter()
            .map(|name| self.read(name, draft))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(draft.job.add(&tables, Step::Query(Arc::new(query.sql.clone()))).good)
    }

    /// The columns of a query's rows.
    fn result(&mut self, query: &Query) -> Result<SchemaRef, Error> {
        let mut draft = self.draft();
        let rows = self.query(query, &mut draft)?;
        draft.job.columns(rows)
    }

    /// The name, type and comment of each column of a table or a view.
    fn columns(&mut self, name: &str) -> Result<Vec<[String; 3]>, Error> {
        let (schema, names) = match self.session.entry(name).map_err(Error::usage)?.1.clone() {
            Entry::Table(table) => {
                let (declared, is_hidden) = (table.declared, table.storage.hides_comments());
                let columns = declared
                    .columns
                    .into_iter()
                    .map(|own| (own, is_hidden))
                    .chain(declared.partitions.into_iter().map(|own| (own, false)));
                let comment =
                    |own, is_hidden| if is_hidden { "from deserializer".to_owned() } else { own };
                return Ok(columns
                    .map(|(own, is_hidden)| {
                        [own.field.name, own.type_name, comment(own.comment, is_hidden)]
                    })
                    .collect());
            }
            Entry::View(view) => (self.result(&view)?, view.columns),
            Entry::Given(_) => {
                let mut draft = self.draft();
                let rows = self.read(name, &mut draft)?;
                (draft.job.columns(rows)?, Vec::new())
            }
        };
        let columns = schema.fields().iter().enumerate().map(|(at, field)| {
            [
                names.get(at).unwrap_or(field.name()).to_lowercase(),
                type_name(field.data_type()),
                String::new(),
            ]
        });
        Ok(columns.collect())
    }

    /// Has `rows` written to the user's output, unless that cannot take them after those before.
    fn print(&mut self, draft: &mut Draft, rows: Port) -> Result<(), Error> {
        let output = &self.script.setup.output;
        let is_flowing = output.format.takes_any_columns()
            || (output.format == Format::Table && output.target == Target::Stdout);
        if !is_flowing && !self.is_one_query {
            let columns = draft.job.columns(rows)?;
            output.check_same(self.printed.get_or_insert_with(|| columns.clone()), &columns)?;
        }
        draft.job.add(&[rows], Step::Write(output.clone()));
        self.has_printed = true;
        Ok(())
    }

    /// Prints rows that tell about the data.
    fn show(&mut self, rows: Vec<Value>) -> Result<(), Error> {
        let (mut draft, json) = (self.draft(), Value::from(rows).to_string());
        let rows = draft.job.read(Source::new(vec![Input::from_bytes("rows", json)])).good;
        draft.job.is_aside = true;
        self.print(&mut draft, rows)?;
        self.jobs.push(draft.job);
        Ok(())
    }

    /// Checks the job as far as that takes no data, and keeps it.
    fn finish(&mut self, Draft { mut job, .. }: Draft) -> Result<(), Error> {
        let bad = job.bad_ports();
        self.script
            .setup
            .rejects
            .iter()
            .for_each(|rejects| _ = job.add(&bad, Step::Write(rejects.clone())));
        job.check_types()?;
        self.jobs.push(job);
        Ok(())
    }
}
