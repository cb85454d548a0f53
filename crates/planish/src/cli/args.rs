//! What the user typed, and the task that it describes.

use std::io::{IsTerminal, stdin};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand};
use planish_sql::Dialect;

use super::streams::{Streams, Tables};
use crate::{Error, Format, InputFormat, Rules, SchemaForm, Task};

/// Turns nested records into flat, typed tables
#[derive(Parser)]
#[command(name = "planish", bin_name = "planish", version, max_term_width = 100)]
#[command(after_help = "Examples:
  planish flatten events.ndjson.gz -o events.parquet
  planish flatten reply.json --records '$.data' --explode '$.items' -o items.csv
  planish validate in/ --schema order.avsc --rejects bad.ndjson -o good.ndjson
  planish sql orders.json -e 'SELECT customer.city, count(*) FROM FLOWFILE GROUP BY 1'
  planish flatten kafka://localhost:9092/events -o events --to delta
  planish run flow.xml --input in/ -o rows.parquet")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,

    /// Use at most N threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", help_heading = "General")]
    pub threads: Option<NonZeroUsize>,

    /// Print no progress, notices or closing line
    #[arg(short, long, global = true, help_heading = "General")]
    pub quiet: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Give one column for each leaf, or only the named fields
    #[command(
        after_help = "A PATH is JSONPath ($.a.b[0]) or RecordPath (/a/b[0], with its predicates and functions).

Examples:
  planish flatten orders.json --explode '$.items' -o items.parquet
  planish flatten logs/ --field city=/customer/city --field 'first=$.items[0].sku'"
    )]
    Flatten {
        /// Output this column, and only those so named
        #[arg(long, value_name = "NAME=PATH", value_parser = named("PATH", "city=$.customer.city"))]
        field: Vec<(String, String)>,

        /// Give a row to each element of this array; two paths nest, or else multiply
        #[arg(long, value_name = "PATH")]
        explode: Vec<String>,

        #[command(flatten)]
        table: Table,
    },

    /// Type the records, and keep their nesting
    #[command(after_help = "Examples:
  planish convert orders.json -o orders.parquet
  planish convert books.bin --schema book.thrift --to ndjson")]
    Convert(Table),

    /// Output the records that are valid under a schema
    #[command(mut_arg("schema", |schema| schema.required(true)))]
    #[command(after_help = "Examples:
  planish validate in/ --schema order.avsc --rejects bad.ndjson -o good.ndjson
  planish validate orders.json --schema order.avsc --allow-extra-fields false")]
    Validate {
        /// Take a value only if it is of its field's kind: 5, not "5" or 5.0, for an int
        #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
        strict_types: bool,

        /// Take a record with keys that the schema lacks, and leave them out
        #[arg(long, value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
        allow_extra_fields: bool,

        #[command(flatten)]
        table: Table,
    },

    /// Run SQL, in which INPUT is the table FLOWFILE; with no query, start a shell
    #[command(after_help = "Examples:
  planish sql orders.json -e \"SELECT id, RPATH(customer, '/address/city') AS city FROM FLOWFILE\"
  planish sql --table o=orders/ --table c=cities.csv -f report.sql -o report.parquet")]
    Sql {
        /// Run this query
        #[arg(
            short,
            long,
            value_name = "SQL",
            allow_hyphen_values = true,
            conflicts_with = "file"
        )]
        execute: Option<String>,

        /// Run the queries in this file
        #[arg(short, long, value_name = "FILE")]
        file: Option<PathBuf>,

        /// Make a file, a folder or a glob another table
        #[arg(long = "table", value_name = "NAME=INPUT", value_parser = named("INPUT", "cities=cities.csv"))]
        tables: Vec<(String, String)>,

        /// The language of the statements
        #[arg(long, default_value = "standard", ignore_case = true)]
        #[arg(value_parser = PossibleValuesParser::new(["standard", "hive"]).try_map(|name| name.parse::<Dialect>()))]
        dialect: Dialect,

        /// Give a variable of HiveQL a value
        #[arg(long, value_name = "NAME=VALUE", value_parser = named("VALUE", "day=2024-05-01"))]
        param: Vec<(String, String)>,

        #[command(flatten)]
        memory: Memory,

        #[command(flatten)]
        table: Table,
    },

    /// Run a NiFi flow (.xml, .json), a Druid ingestion spec, SPL (.spl) or a Hive script (.hql, .sql)
    #[command(after_help = "Rows go to the flow's own sinks, unless -o or --to replaces them.

Examples:
  planish run flow.json --explain
  planish run counts.hql --input counties.json --param day=2024-05-01
  planish run template.xml --input 'in/*.json' --rejects bad.ndjson -o rows.parquet")]
    Run {
        /// The template, flow definition, ingestion spec, application or script
        definition: PathBuf,

        /// Read this file, folder or glob, or - for standard input, in place of its source
        #[arg(long, value_name = "INPUT", num_args = 1.., help_heading = "Reading")]
        input: Vec<PathBuf>,

        /// Give a table of a Hive script this file, folder or glob
        #[arg(long = "table", value_name = "NAME=INPUT", value_parser = named("INPUT", "cities=cities.csv"), help_heading = "Reading")]
        tables: Vec<(String, String)>,

        /// Take a spec's Thrift types from this .thrift or .jar file, in place of its thriftJar
        #[arg(long, value_name = "FILE", help_heading = "Reading")]
        schema: Option<PathBuf>,

        /// Give a parameter or a variable of the definition a value
        #[arg(long, value_name = "NAME=VALUE", value_parser = named("VALUE", "city=Oslo"))]
        param: Vec<(String, String)>,

        /// Print the job as a tree, and run nothing
        #[arg(long)]
        explain: bool,

        #[command(flatten)]
        memory: Memory,

        #[command(flatten)]
        records: Records,

        #[command(flatten)]
        writing: Writing,
    },

    /// Infer the schema of some data, or show or translate a schema (.avsc, .hql, .spl, .thrift, .jar)
    #[command(after_help = "Examples:
  planish schema orders.json --as avro -o order.avsc
  planish schema orders.parquet --as hive")]
    Schema {
        /// How to print it
        #[arg(long = "as", value_name = "FORM", default_value = "tree", ignore_case = true)]
        form: SchemaForm,

        #[command(flatten)]
        reading: Reading,

        /// Write to this file, and not to standard output
        #[arg(short, long, value_name = "OUT", help_heading = "Writing")]
        output: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Memory {
    /// Sort, join and aggregate on disk beyond this much memory
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = memory)]
    memory_limit: usize,
}

#[derive(Args)]
pub struct Reading {
    /// Files, folders, globs or Delta tables, here or in s3:// or hdfs://; or kafka://BROKERS/TOPIC or kinesis://STREAM [default: standard input]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Read every input in this format, whatever its extension
    #[arg(long, ignore_case = true, help_heading = "Reading")]
    #[arg(value_parser = PossibleValuesParser::new(InputFormat::NAMES.iter().map(|row| row.0)).try_map(|name| name.parse::<InputFormat>()))]
    format: Option<InputFormat>,

    /// The records' schema: .avsc, .hql, .spl, .thrift or .jar [default: inferred from every record]
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    pub schema: Option<PathBuf>,

    /// The record type in the schema that describes the data [default: the outermost]
    #[arg(long = "type", value_name = "NAME", help_heading = "Reading")]
    pub type_name: Option<String>,

    /// Stream the records from this place in a wrapping document
    #[arg(long, value_name = "PATH", help_heading = "Reading")]
    records: Option<String>,

    #[command(flatten)]
    pub bad: Records,
}

#[derive(Args)]
pub struct Records {
    /// Refuse a larger record
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = size, help_heading = "Reading")]
    max_record_size: usize,

    /// Write bad records to this NDJSON file and go on, instead of stopping at the first
    #[arg(long, value_name = "FILE", help_heading = "Writing")]
    pub rejects: Option<PathBuf>,

    #[command(flatten)]
    streams: Streams,
}

#[derive(Args)]
pub struct Table {
    #[command(flatten)]
    pub reading: Reading,

    #[command(flatten)]
    pub writing: Writing,
}

#[derive(Args)]
pub struct Writing {
    /// Write to this file or URL, which appears whole or not at all; or to a Delta table, or kafka://BROKERS/TOPIC [default: standard output]
    #[arg(short, long, value_name = "OUT", help_heading = "Writing")]
    pub output: Option<PathBuf>,

    /// The output format [default: by OUT's extension; a table on a terminal, NDJSON in a pipe]
    #[arg(long, value_name = "FORMAT", ignore_case = true, help_heading = "Writing")]
    #[arg(value_parser = PossibleValuesParser::new(Format::names()).try_map(|name| name.parse::<Format>()))]
    pub to: Option<Format>,

    /// In CSV, put no ' before text that a spreadsheet would run as a formula
    #[arg(long, help_heading = "Writing")]
    pub exact_csv: bool,

    #[command(flatten)]
    tables: Tables,
}

fn named(
    what: &'static str,
    example: &'static str,
) -> impl Fn(&str) -> Result<(String, String), String> + Clone {
    move |text| match text.split_once('=') {
        Some((name, value)) if !name.trim().is_empty() => {
            Ok((name.trim().to_owned(), value.to_owned()))
        }
        _ => Err(format!("expected NAME={what}, such as {example}")),
    }
}

fn memory(text: &str) -> Result<usize, String> {
    Some(size(text)?)
        .filter(|&bytes| bytes >= 1_000_000)
        .ok_or_else(|| "expected at least 1MB".to_owned())
}

/// Reads a size as the options do: `512MiB`, or a number of bytes.
pub fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::parse_size(text).map_err(|_| "expected a size, such as 512MiB")?;
    Ok(bytes.try_into().unwrap_or(usize::MAX))
}

impl Command {
    /// A definition says itself how its input is read.
    pub fn reading(&self) -> Option<&Reading> {
        match self {
            Self::Flatten { table, .. }
            | Self::Convert(table)
            | Self::Validate { table, .. }
            | Self::Sql { table, .. } => Some(&table.reading),
            Self::Schema { reading, .. } => Some(reading),
            Self::Run { .. } => None,
        }
    }

    /// A schema is no table.
    pub fn writing(&self) -> Option<&Writing> {
        match self {
            Self::Flatten { table, .. }
            | Self::Convert(table)
            | Self::Validate { table, .. }
            | Self::Sql { table, .. } => Some(&table.writing),
            Self::Run { writing, .. } => Some(writing),
            Self::Schema { .. } => None,
        }
    }
}

impl Cli {
    /// All that the command says of reading and shaping.
    pub fn task(&self) -> Result<Task, Error> {
        let mut reads_stdin = true;
        let task = match &self.command {
            Command::Flatten { field, explode, .. } => {
                let task = explode.iter().fold(crate::flatten(), Task::explode);
                field.iter().fold(task, |task, (name, path)| task.field(name, path))
            }
            Command::Validate { strict_types, allow_extra_fields, .. } => {
                let rules = if *strict_types { Rules::STRICT } else { Rules::LAX };
                crate::validate().rules(Rules { extra_fields: *allow_extra_fields, ..rules })
            }
            Command::Convert(_) | Command::Schema { .. } => crate::convert(),
            Command::Sql { execute, file, tables, dialect, param, memory, table } => {
                if !param.is_empty() && *dialect != Dialect::Hive {
                    return Err(Error::usage("--param needs --dialect hive"));
                }
                // Standard input has the statements, or a person who has not been asked for data.
                reads_stdin = (execute.is_some() || file.is_some()) && !stdin().is_terminal();
                let task = file.as_ref().map_or_else(
                    || Ok(crate::sql(execute.clone().unwrap_or_default())),
                    crate::sql_file,
                )?;
                let task = with_names(task.dialect(*dialect), tables, param);
                if table.reading.inputs.is_empty() { task.describe_tables() } else { task }
                    .memory_limit(memory.memory_limit)
            }
            Command::Run { definition, input, tables, schema, param, memory, records, .. } => {
                let task = input.iter().fold(crate::run(definition), Task::input);
                let task = schema.iter().fold(task, |task, file| task.schema_file(file, None));
                let task = with_names(task, tables, param);
                records.apply(task.memory_limit(memory.memory_limit), false)?
            }
        };
        let task = self.command.reading().into_iter().try_fold(task, |task, reading| {
            reading.bad.apply(reading.apply(task, reads_stdin), self.command.writing().is_none())
        })?;
        let task = self
            .command
            .writing()
            .into_iter()
            .fold(task, |task, writing| writing.tables.apply(task));
        let exact_csv = self.command.writing().is_some_and(|writing| writing.exact_csv);
        Ok(self.threads.into_iter().fold(task.exact_csv(exact_csv), Task::threads))
    }
}

fn with_names(task: Task, tables: &[(String, String)], parameters: &[(String, String)]) -> Task {
    let task = tables.iter().fold(task, |task, (name, input)| task.table(name, input));
    parameters.iter().fold(task, |task, (name, value)| task.parameter(name, value))
}

impl Reading {
    fn apply(&self, task: Task, reads_stdin: bool) -> Task {
        let mut task = self.inputs.iter().fold(task, Task::input);
        if self.inputs.is_empty() && reads_stdin {
            task = task.input("-");
        }
        if let Some(file) = &self.schema {
            task = task.schema_file(file, self.type_name.as_deref());
        }
        task = self.format.into_iter().fold(task, Task::format);
        self.records.iter().fold(task, Task::records)
    }
}

impl Records {
    /// With `needs_end`, a stream is read to its end without being told to.
    fn apply(&self, task: Task, needs_end: bool) -> Result<Task, Error> {
        let mut streaming = self.streams.streaming()?;
        streaming.until_end |= needs_end;
        let task = task.streaming(streaming).max_record_size(self.max_record_size);
        Ok(self.rejects.iter().fold(task, Task::rejects))
    }
}
