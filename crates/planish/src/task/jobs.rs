//! The jobs that a task stands for.

use std::sync::Arc;

use planish_decode::json::write;
use planish_dialects::Setup;
use planish_engine::{Flatten, InputFormat, Job, Output, Port, Source, Step, Typing};
use planish_io::{Input, Options, Target, locate, read_text};
use planish_schema::avro::Writer;
use planish_sql::{Sql, Statement};

use super::inputs::format_of;
use super::{Mode, Task};
use crate::{Error, Format, read_schema};

/// What SQL calls the task's own inputs.
const FLOWFILE: &str = "FLOWFILE";

/// A source, and a type to give its rows if they come with another.
#[derive(Clone, Debug)]
pub(super) struct Table {
    pub source: Source,
    retyping: Option<Typing>,
}

impl Table {
    pub fn add_to(&self, job: &mut Job) -> Port {
        let rows = job.read(self.source.clone()).good;
        self.retyping
            .iter()
            .fold(rows, |rows, typing| job.add(&[rows], Step::Conform(typing.clone())).good)
    }
}

impl Task {
    /// The task as a graph, and the output of it that has the rows. SQL must be one statement.
    pub fn job(&self, output: Option<Output>) -> Result<(Job, Port), Error> {
        let mut jobs = self.jobs(output, false)?;
        jobs.pop()
            .filter(|_| jobs.is_empty())
            .ok_or_else(|| Error::usage("there must be one statement"))
    }

    /// A job for each statement, or else one. With `spells_out`, what is no table is plain text.
    pub(super) fn jobs(
        &self,
        output: Option<Output>,
        spells_out: bool,
    ) -> Result<Vec<(Job, Port)>, Error> {
        let shape = Flatten {
            explode: self.explode.iter().map(|text| text.parse()).collect::<Result<_, _>>()?,
            fields: self
                .fields
                .iter()
                .map(|(name, text)| Ok((name.clone(), text.parse()?)))
                .collect::<Result<_, Error>>()?,
            drops_empty: false,
        };
        if self.mode != Mode::Flatten && (!shape.explode.is_empty() || !shape.fields.is_empty()) {
            return Err(Error::usage("only flatten can explode arrays or pick fields"));
        }
        match &self.mode {
            _ if self.is_hive() => return Err(Error::usage("a Hive script is not one job")),
            Mode::Sql(text) => return self.statements(text, output, spells_out),
            Mode::Run => return Err(Error::usage("a definition is not one job")),
            _ => {}
        }
        let mut job = self.new_job();
        let mut rows = self.own_table()?.add_to(&mut job);
        if self.mode == Mode::Flatten {
            rows = job.add(&[rows], Step::Flatten(shape)).good;
        }
        Ok(vec![self.with_sinks(job, rows, output)?])
    }

    pub(super) fn new_job(&self) -> Job {
        let mut job = Job::default();
        job.settings = self.settings.clone();
        job
    }

    pub(super) fn rejects_output(&self) -> Result<Option<Output>, Error> {
        let output = |target| Output {
            target,
            format: Format::Ndjson,
            options: Options { skip_empty: self.spares_rejects, ..Options::default() },
        };
        self.rejects.as_deref().map(|name| Target::parse(name).map(output)).transpose()
    }

    fn with_sinks(
        &self,
        mut job: Job,
        rows: Port,
        output: Option<Output>,
    ) -> Result<(Job, Port), Error> {
        let bad = job.bad_ports();
        for (ports, output) in [(vec![rows], output), (bad, self.rejects_output()?)] {
            if let Some(output) = output {
                self.check_spares_definitions(&output)?;
                job.add(&ports, Step::Write(output));
            }
        }
        Ok((job, rows))
    }

    /// Refuses to write over a schema, a script or a flow that the task is made of.
    fn check_spares_definitions(&self, output: &Output) -> Result<(), Error> {
        let mut files = self.schema_file.iter().map(|(file, _)| file).chain(&self.definition);
        files.try_for_each(|file| output.target.check_apart(&locate(file)?, &[]))
    }

    pub(super) fn own_table(&self) -> Result<Table, Error> {
        if self.origins.is_empty() {
            return Err(Error::usage("the task has no input"));
        }
        let mut table = self.described(self.inputs(&self.origins)?)?;
        if let Some(split) = &self.split {
            table.source.inputs = split.slices(&table.source)?;
        }
        table.source.outline = self.outline.clone();
        Ok(table)
    }

    /// `inputs` under all that the task says of reading.
    fn described(&self, inputs: Vec<Input>) -> Result<Table, Error> {
        let schema = match &self.schema_file {
            Some((file, type_name)) => Some(Arc::new(read_schema(file, type_name.as_deref())?)),
            None => self.schema.clone(),
        };
        if self.mode == Mode::Validate && schema.is_none() {
            return Err(Error::usage("validate needs a schema"));
        }
        if let Some(source) = self.stated_source(&inputs)? {
            return Ok(Table { source, retyping: None });
        }
        let is_thrift = schema.as_ref().is_some_and(|schema| schema.thrift.is_some());
        let usual = if is_thrift { InputFormat::Thrift } else { InputFormat::Json };
        let mut source = Source {
            format: self.format.map_or_else(|| format_of(&inputs, usual), Ok)?,
            records: self.records.as_deref().map(str::parse).transpose()?,
            typing: schema.map(|schema| Typing { rules: self.rules.for_schema(&schema), schema }),
            max_record_size: self.max_record_size,
            ..Source::new(inputs)
        };
        if source.format == InputFormat::Avro
            && source.inputs.iter().any(|input| input.inbox().is_some())
        {
            // A schema as it was read has lost the order of its unions, which the bytes depend on.
            let text = self.schema_file.as_ref().map(|(file, _)| read_text(file)).transpose()?;
            let text = text.or(self.avro_text.clone());
            source.writer = text.and_then(|text| Writer::parse(&text).ok()).map(Arc::new);
            source.format = InputFormat::AvroMessages;
        }
        let retyping = source.typing.take_if(|_| source.format.has_own_type());
        Ok(Table { source, retyping })
    }

    /// The names of the tables that SQL can read. A table may be given in several parts.
    pub(super) fn table_names(&self) -> Vec<String> {
        let mut names = Vec::from_iter((!self.origins.is_empty()).then(|| FLOWFILE.to_owned()));
        for (name, _) in &self.tables {
            names.retain(|own| own != name);
            names.push(name.clone());
        }
        names
    }

    /// The inputs that have been added to the table `name`.
    pub(super) fn parts_of(&self, name: &str) -> Result<Vec<Input>, Error> {
        let parts = self.tables.iter().filter(|table| table.0 == name);
        self.inputs(&parts.map(|table| table.1.clone()).collect::<Vec<_>>())
    }

    /// With `is_reread`, its type is settled now, and kept for the next statement.
    pub(super) fn named_table(&self, name: &str, is_reread: bool) -> Result<Table, Error> {
        if let Some(table) =
            self.known_tables.as_ref().and_then(|known| known.lock().get(name).cloned())
        {
            return Ok(table);
        }
        let mut table = match self.parts_of(name)? {
            inputs if inputs.is_empty() => self.own_table()?,
            inputs if self.describes_tables => self.described(inputs)?,
            inputs => {
                let source = Source {
                    format: format_of(&inputs, InputFormat::Json)?,
                    max_record_size: self.max_record_size,
                    ..Source::new(inputs)
                };
                Table { source, retyping: None }
            }
        };
        if is_reread {
            let source = &mut table.source;
            source.make_repeatable(&self.settings)?;
            if source.typing.is_none() && !source.format.has_own_type() {
                source.typing =
                    Some(source.infer(&self.settings, self.rejects.is_some())?.typing());
            }
            self.known_tables
                .iter()
                .for_each(|known| _ = known.lock().insert(name.to_owned(), table.clone()));
        }
        Ok(table)
    }

    fn statements(
        &self,
        text: &str,
        output: Option<Output>,
        spells_out: bool,
    ) -> Result<Vec<(Job, Port)>, Error> {
        let names = self.table_names();
        let statements = planish_sql::parse(text, &names)?;
        if statements.is_empty() && self.known_tables.is_none() {
            return Err(Error::usage("there is no statement to run"));
        }
        if statements.len() > 1 && self.known_tables.is_none() {
            return self.clone().keep_types().statements(text, output, spells_out);
        }
        let is_reread = self.known_tables.is_some();
        let query = |sql: &Sql| {
            let mut job = self.new_job();
            let table =
                |&table: &usize| Ok(self.named_table(&names[table], is_reread)?.add_to(&mut job));
            let tables: Vec<_> = sql.tables().iter().map(table).collect::<Result<_, Error>>()?;
            let rows = job.add(&tables, Step::Query(Arc::new(sql.clone()))).good;
            Ok::<_, Error>((job, rows))
        };
        let job = |statement: &Statement| {
            let (column, text) = match statement {
                Statement::Query(sql) => {
                    return query(sql)
                        .and_then(|(job, rows)| self.with_sinks(job, rows, output.clone()));
                }
                Statement::Explain(sql) => {
                    let (job, rows) = query(sql)?;
                    ("plan", self.with_sinks(job, rows, output.clone())?.0.explain_plan()?)
                }
                Statement::Describe(table) => {
                    let Table { mut source, retyping } =
                        self.named_table(&names[*table], is_reread)?;
                    let typing = retyping.or(source.typing.clone());
                    let typing = typing.map_or_else(
                        || {
                            source
                                .infer(&self.settings, self.rejects.is_some())
                                .map(|new| new.typing())
                        },
                        Ok,
                    )?;
                    ("schema", typing.schema.to_string())
                }
                Statement::ShowTables => (
                    "table",
                    names.iter().map(|name| planish_schema::printable(name) + "\n").collect(),
                ),
            };
            let output = output.clone().map(|output| Output {
                format: if spells_out { Format::Raw } else { output.format },
                ..output
            });
            Ok(self.lines(column, &text, output))
        };
        statements.iter().map(job).collect()
    }

    /// A job that gives a row for each line of `text`.
    fn lines(&self, column: &str, text: &str, output: Option<Output>) -> (Job, Port) {
        let mut json = Vec::new();
        for line in text.lines() {
            json.extend(format!("{{\"{column}\":").bytes());
            write::string(line.as_bytes(), &mut json);
            json.extend(b"}\n");
        }
        let mut job = self.new_job();
        let rows = job.read(Source::new(vec![Input::from_bytes(column, json)])).good;
        job.is_aside = true;
        output.into_iter().for_each(|output| _ = job.add(&[rows], Step::Write(output)));
        (job, rows)
    }

    pub(super) fn setup(&self, output: Output, replaces_sinks: bool) -> Result<Setup, Error> {
        let rejects = self.rejects_output()?;
        rejects
            .iter()
            .chain([&output])
            .try_for_each(|output| self.check_spares_definitions(output))?;
        Ok(Setup {
            inputs: (!self.origins.is_empty()).then(|| self.inputs(&self.origins)).transpose()?,
            schema: self.schema_file.as_ref().map(|(file, _)| file.clone()),
            output,
            replaces_sinks,
            rejects,
            reading: self.reading()?,
            partition_by: self.partition_by.clone(),
            existing: self.existing,
            parameters: self.parameters.clone(),
            max_record_size: self.max_record_size,
            settings: self.settings.clone(),
        })
    }
}
