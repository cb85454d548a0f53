//! The command line: it builds a task, runs it, and turns the outcome into an exit status.

mod args;
mod manuals;
mod progress;
mod shell;
mod signals;
mod streams;

use std::ffi::OsString;
use std::io::{IsTerminal, Write, stderr, stdin};
use std::path::Path;

use clap::{CommandFactory, FromArgMatches, Subcommand};
use planish_schema::printable;
use planish_sql::Dialect;
use planish_stream::is_stream;

use crate::job::{Target, locate};
use crate::schemas::hive_ddl;
use crate::{Error, Format, SchemaForm, Summary, Task, is_schema_file};
pub use args::size;
use args::{Cli, Command, Reading, Writing};
use manuals::Manual;
pub use streams::duration;

/// Runs the command whose words are `args`, the first being its name. Returns the exit status.
///
/// It is for a process that does nothing else: it takes over signals, and may exit.
pub fn main(args: impl IntoIterator<Item = OsString>) -> u8 {
    let mut all = Manual::augment_subcommands(Cli::command());
    let matches = all.try_get_matches_from_mut(args).unwrap_or_else(|error| error.exit());
    if let Ok(manual) = Manual::from_arg_matches(&matches) {
        return manual.write(all).map_or_else(fail, |()| 0);
    }
    run(&Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())).unwrap_or_else(fail)
}

/// Tells how something ended, given its lines for standard error. Returns the exit status.
fn report(cli: &Cli, outcome: Result<Vec<String>, Error>) -> u8 {
    match outcome {
        Ok(lines) => {
            lines.iter().filter(|_| !cli.quiet).for_each(|line| say(&printable(line)));
            0
        }
        Err(error) => fail(error),
    }
}

fn fail(error: Error) -> u8 {
    if error.is_closed_pipe() {
        return 0;
    }
    say(&format!("error: {error}"));
    if matches!(&error, Error::BadRecord(bad) if bad.can_be_rejected) {
        say("help: --rejects FILE sets bad records aside and goes on");
    }
    if matches!(error, Error::Usage(_)) { 2 } else { 1 }
}

/// Unlike `eprintln!`, does not panic if standard error is closed.
fn say(line: &str) {
    _ = writeln!(stderr(), "{line}");
}

fn run(cli: &Cli) -> Result<u8, Error> {
    if let Some(reading) = cli.command.reading() {
        let needs_no_input = match cli.command {
            Command::Schema { .. } => reading.schema.is_some(),
            _ => matches!(cli.command, Command::Sql { .. }),
        };
        if reading.inputs.is_empty() && stdin().is_terminal() && !needs_no_input {
            return Err(Error::usage("name an input, or pipe one in; - reads what you type"));
        }
        if reading.type_name.is_some() && schema_file(&cli.command).is_none() {
            return Err(Error::usage("--type picks a type from a schema, so it needs --schema"));
        }
    }
    let task = cli.task()?;
    let outcome = match (&cli.command, cli.command.writing()) {
        (Command::Sql { execute: None, file: None, table, .. }, Some(writing)) => {
            return run_shell(cli, task, &table.reading, writing);
        }
        (Command::Run { explain: true, .. }, Some(writing)) => {
            print(&Target::Stdout, &task.explain(chosen(&task, writing)?)?).map(|()| Vec::new())
        }
        (_, Some(writing)) => write(cli, &task, writing),
        (_, None) => print_schema(cli, &task),
    };
    Ok(report(cli, outcome))
}

/// The output that the user has named, if any.
fn chosen(task: &Task, writing: &Writing) -> Result<Option<(Target, Format)>, Error> {
    let name = writing.output.as_deref().or(writing.to.map(|_| "-".as_ref()));
    name.map(|name| task.output(name, writing.to)).transpose()
}

/// Returns the lines for standard error.
fn write(cli: &Cli, task: &Task, writing: &Writing) -> Result<Vec<String>, Error> {
    let chosen = chosen(task, writing)?;
    let prints_rows = chosen
        .as_ref()
        .is_some_and(|(target, format)| target.is_terminal() && *format != Format::Table);
    let summary = watch(cli, task, prints_rows, || match chosen {
        Some((target, format)) => task.write_to(target, format),
        None => task.run(),
    })?;
    // EXPLAIN and its like have nothing to count.
    let is_silent = matches!(cli.command, Command::Sql { .. }) && summary == Summary::default();
    Ok(notes(&summary.notices).chain((!is_silent).then(|| summary.to_string())).collect())
}

fn run_shell(cli: &Cli, task: Task, reading: &Reading, writing: &Writing) -> Result<u8, Error> {
    if reading.inputs.iter().any(|input| *input == *"-") {
        return Err(Error::usage(
            "standard input cannot hold both the data and the query; give that with -e or -f",
        ));
    }
    reading
        .inputs
        .iter()
        .filter(|input| !is_stream(input))
        .try_for_each(|input| locate(input).map(drop))?;
    let has_file = writing.output.is_some() || reading.bad.rejects.is_some();
    if has_file && !stdin().is_terminal() {
        // As one script, so that no statement's file replaces another's.
        let script = planish_io::read_whole(stdin())
            .map_err(|source| Error::Read { name: "<stdin>".to_owned(), source })?;
        return Ok(report(cli, write(cli, &task.with_sql(&script), writing)));
    }
    if writing.output.is_some() {
        return Err(Error::usage("-o needs a query; give one with -e or -f"));
    }
    let (task, is_typed) = (task.keep_types(), stdin().is_terminal());
    let is_hive = matches!(cli.command, Command::Sql { dialect: Dialect::Hive, .. });
    shell::run(
        if is_hive { planish_schema::hive::is_complete } else { crate::is_complete_sql },
        |statement| {
            let task = task.with_sql(statement);
            let run = || write(cli, &task, writing);
            report(cli, if is_typed { signals::cancelling(task.progress(), run) } else { run() })
        },
    )
}

fn notes(notices: &[String]) -> impl Iterator<Item = String> {
    notices.iter().map(|notice| format!("note: {notice}"))
}

fn target(output: Option<&Path>) -> Result<Target, Error> {
    output.map_or(Ok(Target::Stdout), Target::parse)
}

/// The schema that the command names: with `--schema`, or as the one input of `planish schema`.
fn schema_file(command: &Command) -> Option<&Path> {
    let Reading { schema, inputs, .. } = command.reading()?;
    match (command, inputs.as_slice()) {
        (Command::Schema { .. }, [only]) if is_schema_file(only) => Some(only),
        _ => schema.as_deref(),
    }
}

fn print_schema(cli: &Cli, task: &Task) -> Result<Vec<String>, Error> {
    let Command::Schema { form, reading, output } = &cli.command else { return Ok(Vec::new()) };
    let target = target(output.as_deref())?;
    let rejects = reading.bad.rejects.as_deref().map(Target::parse).transpose()?;
    for pattern in reading.inputs.iter().filter(|input| !is_stream(input)).chain(&reading.schema) {
        target.check_apart(&locate(pattern)?, &Vec::from_iter(&rejects))?;
    }
    let (schema, mut notices) = match schema_file(&cli.command) {
        Some(file) => (crate::read_schema(file, reading.type_name.as_deref())?.into(), Vec::new()),
        None => {
            let inferred = watch(cli, task, false, || task.infer())?;
            (inferred.schema, inferred.notices)
        }
    };
    let text = if *form == SchemaForm::Hive {
        let only = reading.inputs.first().filter(|_| reading.inputs.len() == 1);
        let ddl = hive_ddl(&schema, only.map(|input| &**input))?;
        notices.extend(ddl.notices);
        ddl.text
    } else {
        form.print(&schema)?
    };
    print(&target, &text).map(|()| notes(&notices).collect())
}

fn print(target: &Target, text: &str) -> Result<(), Error> {
    let (mut out, file) = target.open(false)?;
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.map_err(|source| Error::Write { name: target.name(), source })?;
    file.map_or(Ok(()), |file| file.commit())
}

/// Runs `work` under a progress bar, if one can be seen and would not mix with the rows, and with
/// its unfinished files removed if the process is told to stop.
fn watch<T>(cli: &Cli, task: &Task, prints_rows: bool, work: impl FnOnce() -> T) -> T {
    let (monitor, is_quiet) = (task.progress().monitor(), cli.quiet);
    // A stream may never get to its closing line.
    monitor.listen(move |notice| {
        if !is_quiet {
            say(&printable(&format!("note: {notice}")));
        }
    });
    signals::handle(monitor);
    if cli.quiet || prints_rows || !stderr().is_terminal() {
        return work();
    }
    progress::show(&task.progress(), work)
}
