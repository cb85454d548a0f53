//! What the user typed, and the task that it describes.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args, Parser, Subcommand, ValueEnum};
use planish::{Format, Rules, Task};

/// Turns nested JSON into flat, typed tables
#[derive(Parser)]
#[command(name = "planish", version, max_term_width = 100)]
#[command(after_help = "Examples:
  planish flatten events.ndjson.gz -o events.parquet
  planish flatten reply.json --records '$.data' --explode '$.items' -o items.csv
  planish validate in/ --schema order.avsc --rejects bad.ndjson -o good.ndjson")]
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
    #[command(after_help = "A PATH is JSONPath ($.a.b[0]) or RecordPath (/a/b[0]).

Examples:
  planish flatten orders.json --explode '$.items' -o items.parquet
  planish flatten logs/ --field city=/customer/city --field 'first=$.items[0].sku'")]
    Flatten {
        /// Output this column, and only those so named
        #[arg(long, value_name = "NAME=PATH", value_parser = named_path)]
        field: Vec<(String, String)>,

        /// Give a row to each element of this array; two paths nest, or else multiply
        #[arg(long, value_name = "PATH")]
        explode: Vec<String>,

        #[command(flatten)]
        table: Table,
    },

    /// Type the records, and keep their nesting
    Convert(Table),

    /// Output the records that are valid under a schema
    #[command(mut_arg("schema", |schema| schema.required(true)))]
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

    /// Infer the schema of some data, or show an Avro schema (.avsc)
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

#[derive(Clone, Copy, ValueEnum)]
pub enum SchemaForm {
    Tree,
    Avro,
}

#[derive(Clone, Copy, ValueEnum)]
enum InputFormat {
    Json,
}

#[derive(Args)]
pub struct Reading {
    /// Files, folders or globs of JSON, plain or in gzip or zstd [default: standard input]
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,

    /// Read every input in this format, whatever its extension
    #[arg(long, ignore_case = true, help_heading = "Reading")]
    format: Option<InputFormat>,

    /// The Avro schema of the records [default: inferred from every record]
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    pub schema: Option<PathBuf>,

    /// The record type in the schema that describes the data [default: the outermost]
    #[arg(long = "type", value_name = "NAME", help_heading = "Reading")]
    pub type_name: Option<String>,

    /// Stream the records from this place in a wrapping document
    #[arg(long, value_name = "PATH", help_heading = "Reading")]
    records: Option<String>,

    /// Refuse a larger record
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = size, help_heading = "Reading")]
    max_record_size: usize,

    /// Write bad records to this NDJSON file and go on, instead of stopping at the first
    #[arg(long, value_name = "FILE", help_heading = "Writing")]
    pub rejects: Option<PathBuf>,
}

#[derive(Args)]
pub struct Table {
    #[command(flatten)]
    pub reading: Reading,

    /// Write to this file, which appears whole or not at all [default: standard output]
    #[arg(short, long, value_name = "OUT", help_heading = "Writing")]
    pub output: Option<PathBuf>,

    /// The output format [default: by OUT's extension; a table on a terminal, NDJSON in a pipe]
    #[arg(long, value_name = "FORMAT", ignore_case = true, help_heading = "Writing")]
    #[arg(value_parser = PossibleValuesParser::new(Format::names()).try_map(|name| name.parse::<Format>()))]
    pub to: Option<Format>,

    /// In CSV, put no ' before text that a spreadsheet would run as a formula
    #[arg(long, help_heading = "Writing")]
    pub exact_csv: bool,
}

fn named_path(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, path)) if !name.trim().is_empty() => {
            Ok((name.trim().to_owned(), path.to_owned()))
        }
        _ => Err("expected NAME=PATH, such as city=$.customer.city".to_owned()),
    }
}

fn size(text: &str) -> Result<usize, String> {
    let bytes = parse_size::parse_size(text).map_err(|_| "expected a size, such as 512MiB")?;
    Ok(bytes.try_into().unwrap_or(usize::MAX))
}

impl Command {
    pub fn reading(&self) -> &Reading {
        match self {
            Self::Flatten { table, .. } | Self::Convert(table) | Self::Validate { table, .. } => {
                &table.reading
            }
            Self::Schema { reading, .. } => reading,
        }
    }
}

impl Cli {
    /// All that the command says of reading and shaping.
    pub fn task(&self) -> Task {
        let mut task = match &self.command {
            Command::Flatten { field, explode, .. } => {
                let task = explode.iter().fold(planish::flatten(), Task::explode);
                field.iter().fold(task, |task, (name, path)| task.field(name, path))
            }
            Command::Validate { strict_types, allow_extra_fields, .. } => {
                let rules = if *strict_types { Rules::STRICT } else { Rules::LAX };
                planish::validate().rules(Rules { extra_fields: *allow_extra_fields, ..rules })
            }
            Command::Convert(_) | Command::Schema { .. } => planish::convert(),
        };
        let reading = self.command.reading();
        task =
            reading.inputs.iter().fold(task, Task::input).max_record_size(reading.max_record_size);
        if reading.inputs.is_empty() {
            task = task.input("-");
        }
        if let Some(InputFormat::Json) = reading.format {
            task = task.as_json();
        }
        if let Some(file) = &reading.schema {
            task = task.schema_file(file, reading.type_name.as_deref());
        }
        task = reading.records.iter().fold(task, Task::records);
        task = reading.rejects.iter().fold(task, Task::rejects);
        self.threads.into_iter().fold(task, Task::threads)
    }
}
