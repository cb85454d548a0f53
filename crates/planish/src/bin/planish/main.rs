//! The command line: it builds a task, runs it, and turns the outcome into an exit status.

mod args;
mod progress;

use std::io::{IsTerminal, Write, stderr, stdin};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use planish::job::{Target, locate};
use planish::{Error, Format, Task, avro};
use planish_schema::printable;

use args::{Cli, Command, Reading, SchemaForm};

/// Each batch is allocated on one thread and often freed on another. glibc's allocator hands such
/// memory back to the kernel, and fresh pages cost more than the decoding that fills them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    match run(&cli) {
        Ok(lines) => {
            lines.iter().filter(|_| !cli.quiet).for_each(|line| say(&printable(line)));
            ExitCode::SUCCESS
        }
        Err(error) if error.is_closed_pipe() => ExitCode::SUCCESS,
        Err(error) => {
            say(&format!("error: {error}"));
            if matches!(&error, Error::BadRecord(bad) if bad.can_be_rejected) {
                say("help: --rejects FILE sets bad records aside and goes on");
            }
            ExitCode::from(if matches!(error, Error::Usage(_)) { 2 } else { 1 })
        }
    }
}

/// Unlike `eprintln!`, does not panic if standard error is closed.
fn say(line: &str) {
    _ = writeln!(stderr(), "{line}");
}

/// Returns the lines for standard error.
fn run(cli: &Cli) -> Result<Vec<String>, Error> {
    let reading = cli.command.reading();
    let is_translation = matches!(cli.command, Command::Schema { .. }) && reading.schema.is_some();
    if reading.inputs.is_empty() && stdin().is_terminal() && !is_translation {
        return Err(Error::usage("name an input, or pipe one in; - reads what you type"));
    }
    if reading.type_name.is_some() && schema_file(&cli.command).is_none() {
        return Err(Error::usage("--type picks a type from a schema, so it needs --schema"));
    }
    let (Command::Flatten { table, .. }
    | Command::Convert(table)
    | Command::Validate { table, .. }) = &cli.command
    else {
        return print_schema(cli);
    };
    let task = cli.task().exact_csv(table.exact_csv);
    let target = target(table.output.as_deref());
    let summary = watch(cli, &task, &target, || match (&target, table.to) {
        (Target::File(path), None) => task.write(path),
        (_, Some(format)) => task.write_to(target.clone(), format),
        (_, None) if target.is_terminal() => task.write_to(Target::Stdout, Format::Table),
        (_, None) => task.write_to(Target::Stdout, Format::Ndjson),
    })?;
    Ok(notes(&summary.notices).chain([summary.to_string()]).collect())
}

fn notes(notices: &[String]) -> impl Iterator<Item = String> {
    notices.iter().map(|notice| format!("note: {notice}"))
}

fn target(output: Option<&Path>) -> Target {
    output.filter(|path| *path != "-").map_or(Target::Stdout, |path| Target::File(path.to_owned()))
}

/// The schema that the command names: with `--schema`, or as the one input of `planish schema`.
fn schema_file(command: &Command) -> Option<&Path> {
    let Reading { schema, inputs, .. } = command.reading();
    match (command, inputs.as_slice()) {
        (Command::Schema { .. }, [only])
            if only.extension().is_some_and(|ext| ext.eq_ignore_ascii_case("avsc")) =>
        {
            Some(only)
        }
        _ => schema.as_deref(),
    }
}

fn print_schema(cli: &Cli) -> Result<Vec<String>, Error> {
    let Command::Schema { form, reading, output } = &cli.command else { return Ok(Vec::new()) };
    let target = target(output.as_deref());
    let rejects = reading.rejects.clone().map(Target::File);
    for pattern in reading.inputs.iter().chain(&reading.schema) {
        target.check_apart(&locate(pattern)?, &Vec::from_iter(&rejects))?;
    }
    let (schema, notices) = match schema_file(&cli.command) {
        Some(file) => {
            (planish::read_schema(file, reading.type_name.as_deref())?.into(), Vec::new())
        }
        None => {
            let task = cli.task();
            let inferred = watch(cli, &task, &target, || task.infer())?;
            (inferred.schema, inferred.notices)
        }
    };
    let text = match form {
        SchemaForm::Tree => schema.to_string(),
        SchemaForm::Avro => avro::print(&schema),
    };
    let (mut out, file) = target.open()?;
    let written = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    written.map_err(|source| Error::Write { name: target.name(), source })?;
    file.map_or(Ok(()), |file| file.commit())?;
    Ok(notes(&notices).collect())
}

/// Runs `work` under a progress bar, if one can be seen and would not mix with the rows, and with
/// its unfinished files removed if the process is told to stop.
fn watch<T>(cli: &Cli, task: &Task, target: &Target, work: impl FnOnce() -> T) -> T {
    if target.is_staged() || cli.command.reading().rejects.is_some() {
        // Without the handler the job still runs, and a signal only leaves a hidden file behind.
        _ = ctrlc::set_handler(|| {
            planish::discard_pending_files();
            std::process::exit(130);
        });
    }
    let prints_rows = match &cli.command {
        Command::Flatten { table, .. }
        | Command::Convert(table)
        | Command::Validate { table, .. } => {
            target.is_terminal() && table.to.is_some_and(|format| format != Format::Table)
        }
        Command::Schema { .. } => false,
    };
    if cli.quiet || prints_rows || !stderr().is_terminal() {
        return work();
    }
    progress::show(&task.progress(), work)
}
