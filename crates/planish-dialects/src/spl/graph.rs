//! An application's operators as the sources, steps and sinks of a job.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use planish_decode::Rules;
use planish_engine::{Compute, InputFormat, Job, Output, Port, Source, Step, Typing};
use planish_io::{Error, Format, Input, Options, Target};
use planish_schema::spl::{Invocation, Program, Resolver, Tuple, Type};
use planish_schema::{Scalar, Schema};

use super::clauses::Clauses;
use super::json_to_tuple::{ErrorPort, JsonToTuple};
use super::operators::{self, Kind, MAX_OPERATORS, Operator};
use super::tuple_to_json::TupleToJson;
use super::{Checked, beacon, toolkit_folder};
use crate::Setup;

pub(super) type Locate = fn(&Path) -> Result<Vec<Input>, Error>;

#[derive(Clone)]
struct Stream {
    tuple: Arc<Tuple>,
    /// More than one if an operator has taken several streams.
    ports: Vec<Port>,
    /// If it comes straight from files: where their lines go that are no text.
    unreadable: Vec<Port>,
}

struct Graph<'p, 'a> {
    job: Job,
    setup: &'p Setup,
    path: &'p Path,
    locate: Locate,
    resolver: Resolver<'p, 'a>,
    streams: HashMap<&'a str, Stream>,
    /// The streams that some operator takes.
    taken: HashSet<&'a str>,
    /// The bad outputs that do not stop the job.
    ignored: Vec<Port>,
}

pub(super) fn build(program: &Program, path: &Path, setup: &Setup, locate: Locate) -> Checked<Job> {
    let operators = operators::of(program, setup.replaces_sinks)?;
    let taken_by = |is_meant: fn(Kind) -> bool| {
        let meant = operators.iter().filter(move |one| is_meant(one.kind));
        meant.flat_map(|one| one.invocation.inputs.iter().flatten()).map(|name| name.text)
    };
    let written: Vec<_> = taken_by(|kind| kind == Kind::FileSink).collect();
    let last = operators.iter().rev().find_map(|one| one.invocation.outputs.first());
    let printed = last.map(|(name, _)| name.text).filter(|name| !written.contains(name));
    let replaced =
        setup.inputs.as_ref().map(|_| replaced_source(program, &operators)).transpose()?;
    let has_error_port = operators.iter().any(|one| one.invocation.outputs.len() == 2);

    let mut graph = Graph {
        job: Job::default(),
        setup,
        path,
        locate,
        resolver: Resolver::new(program),
        streams: HashMap::new(),
        taken: taken_by(|kind| kind != Kind::Skipped).collect(),
        ignored: Vec::new(),
    };
    let toolkit = toolkit_folder(path);
    for Operator { invocation, kind } in operators::in_order(operators)? {
        let clauses = || Clauses::read(invocation, kind.parameters(), &toolkit);
        match kind {
            Kind::Beacon | Kind::FileSource => {
                let inputs = setup.inputs.clone().filter(|_| replaced == Some(invocation.name));
                graph.source(&clauses()?, kind, inputs)?;
            }
            Kind::JsonToTuple => graph.json_to_tuple(&clauses()?)?,
            Kind::TupleToJson => graph.tuple_to_json(&clauses()?)?,
            Kind::FileSink => graph.file_sink(&clauses()?)?,
            Kind::Skipped => {
                let Invocation { operator, name, .. } = invocation;
                graph.job.notices.push(format!("the {} sink `{name}` is skipped", operator.text));
            }
        }
    }

    let Graph { mut job, streams, ignored, .. } = graph;
    let delivered = written.iter().chain(&printed).map(|name| streams[name].ports.len());
    job.counts_dropped = has_error_port && delivered.sum::<usize>() == 1;
    job.settings = setup.settings.clone();
    match &setup.rejects {
        Some(rejects) => _ = job.add(&job.bad_ports(), Step::Write(rejects.clone())),
        None if !ignored.is_empty() => job.discard(&ignored),
        None => {}
    }
    if let Some(name) = printed {
        job.add(&streams[name].ports, Step::Write(setup.output.clone()));
    }
    Ok(job)
}

/// The source that the user's inputs stand for: the one FileSource, or else the one Beacon.
fn replaced_source<'a>(program: &Program, operators: &[Operator<'_, 'a>]) -> Checked<&'a str> {
    let all = |kind| operators.iter().filter(move |one| one.kind == kind).map(|one| one.invocation);
    let has_file = all(Kind::FileSource).next().is_some();
    let sources: Vec<_> = all(if has_file { Kind::FileSource } else { Kind::Beacon }).collect();
    match sources[..] {
        [only] => Ok(only.name),
        _ => {
            let at = sources.get(1).map_or(0, |second| second.operator.at);
            Err(program.text.fault(at, "--input needs the application to have just one source"))
        }
    }
}

impl<'a> Graph<'_, 'a> {
    fn output(&mut self, clauses: &Clauses<'_, 'a>, port: usize) -> Checked<Arc<Tuple>> {
        let Invocation { composite, outputs, .. } = clauses.invocation;
        self.resolver.stream(*composite, outputs[port].0)
    }

    /// The streams of the one input port, as one.
    fn input(&self, clauses: &Clauses) -> Checked<Stream> {
        let names = &clauses.invocation.inputs[0];
        let mut all = self.streams[names[0].text].clone();
        for name in &names[1..] {
            let other = &self.streams[name.text];
            if other.tuple != all.tuple {
                let cause = format!("`{}` has another type than `{}`", name.text, names[0].text);
                return Err(clauses.fault(name.at, cause));
            }
            all.ports.extend(&other.ports);
            all.unreadable.extend(&other.unreadable);
            if all.ports.len() > MAX_OPERATORS {
                return Err(clauses.refuse(format!("over {MAX_OPERATORS} ways lead to it")));
            }
        }
        Ok(all)
    }

    fn source(
        &mut self,
        clauses: &Clauses<'_, 'a>,
        kind: Kind,
        inputs: Option<Vec<Input>>,
    ) -> Checked<()> {
        let tuple = self.output(clauses, 0)?;
        let source = match (kind, inputs) {
            (Kind::Beacon, None) => beacon::source(clauses, &tuple)?,
            (_, inputs) => {
                if kind == Kind::FileSource {
                    format_of(clauses, &[("line", ())])?;
                }
                check_line(clauses, &tuple)?;
                let inputs = inputs.map_or_else(|| self.file(clauses, self.locate), Ok)?;
                let typing =
                    Typing { schema: Schema::from(tuple.clone()).into(), rules: Rules::SPL };
                Source { format: InputFormat::Lines, typing: Some(typing), ..Source::new(inputs) }
            }
        };
        let is_file = source.format == InputFormat::Lines;
        let ports = self.job.read(Source { max_record_size: self.setup.max_record_size, ..source });
        let name = clauses.invocation.outputs[0].0.text;
        self.job.label(ports, name);
        let unreadable = Vec::from_iter(is_file.then_some(ports.bad));
        self.streams.insert(name, Stream { tuple, ports: vec![ports.good], unreadable });
        Ok(())
    }

    /// Makes the output `port` of `step` on `input`. Returns its bad outputs.
    fn step(
        &mut self,
        clauses: &Clauses<'_, 'a>,
        port: usize,
        input: &Stream,
        step: impl Compute + 'static,
    ) -> Checked<Vec<Port>> {
        let (name, step) = (clauses.invocation.outputs[port].0.text, Step::Compute(Arc::new(step)));
        let added: Vec<_> =
            input.ports.iter().map(|&from| self.job.add(&[from], step.clone())).collect();
        added.iter().for_each(|&ports| self.job.label(ports, name));
        let (tuple, ports) =
            (self.output(clauses, port)?, added.iter().map(|it| it.good).collect());
        self.streams.insert(name, Stream { tuple, ports, unreadable: Vec::new() });
        Ok(added.iter().map(|ports| ports.bad).collect())
    }

    fn json_to_tuple(&mut self, clauses: &Clauses<'_, 'a>) -> Checked<()> {
        let input = self.input(clauses)?;
        let step = JsonToTuple::new(clauses, &input.tuple, &self.output(clauses, 0)?)?;
        let mut is_lenient = clauses.flag("ignoreParsingError")?;
        let bad = self.step(clauses, 0, &input, step.clone())?;
        if let Some((errors, _)) = clauses.invocation.outputs.get(1) {
            if self.output(clauses, 1)? != input.tuple {
                let cause =
                    format!("the error stream `{}` must have the input's type", errors.text);
                return Err(clauses.fault(errors.at, cause));
            }
            is_lenient = !self.taken.contains(errors.text);
            if !is_lenient {
                self.step(clauses, 1, &input, ErrorPort(step))?;
            }
        }
        if is_lenient {
            self.ignored.extend(bad.into_iter().chain(input.unreadable));
        }
        Ok(())
    }

    fn tuple_to_json(&mut self, clauses: &Clauses<'_, 'a>) -> Checked<()> {
        let input = self.input(clauses)?;
        let step = TupleToJson::new(clauses, &input.tuple, &self.output(clauses, 0)?)?;
        self.step(clauses, 0, &input, step).map(drop)
    }

    fn file_sink(&mut self, clauses: &Clauses) -> Checked<()> {
        let input = self.input(clauses)?;
        let format = format_of(clauses, &[("csv", Format::Csv), ("line", Format::Raw)])?;
        if format == Format::Raw {
            check_line(clauses, &input.tuple)?;
        }
        let target = self.file(clauses, |file| {
            let target = Target::parse(file)?;
            target.check_apart(&planish_io::locate(self.path)?, &[]).map(|()| target)
        })?;
        let options = Options { lacks_header: true, ..self.setup.output.options };
        self.job.add(&input.ports, Step::Write(Output { target, format, options }));
        Ok(())
    }

    fn file<T>(&self, clauses: &Clauses, open: impl Fn(&Path) -> Result<T, Error>) -> Checked<T> {
        let file = clauses.text("file")?.ok_or_else(|| clauses.refuse("it has no `file`"))?;
        open(file.value.as_ref()).map_err(|error| clauses.fault(file.at, error.to_string()))
    }
}

/// What the parameter `format` stands for among the `known`.
fn format_of<T: Copy>(clauses: &Clauses, known: &[(&str, T)]) -> Checked<T> {
    let format = clauses.word("format")?.map_or("csv".to_owned(), |given| given.value);
    known.iter().find(|row| row.0 == format).map(|row| row.1).ok_or_else(|| {
        let known = known.iter().map(|row| row.0).collect::<Vec<_>>().join(" or ");
        clauses.refuse(format!("the format `{format}` is not supported; `format` must be {known}"))
    })
}

fn check_line(clauses: &Clauses, tuple: &Tuple) -> Checked<()> {
    let is_text = |ty: &Type| ty.is_string() || matches!(ty, Type::Scalar(Scalar::BoundedText(_)));
    match &tuple.attributes[..] {
        [only] if is_text(&only.ty) => Ok(()),
        _ => Err(clauses.refuse("lines need a stream whose one attribute is an rstring")),
    }
}
