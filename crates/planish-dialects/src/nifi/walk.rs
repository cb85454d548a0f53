//! Follows a file from a source along every connection, and builds the job as it goes. Where two
//! ways meet again, each has its own steps from there on, as each has its own file in NiFi.

use std::cell::Cell;
use std::sync::Arc;

use planish_decode::Rules;
use planish_engine::{Job, Output, Port, Ports, Source, Step, Typing};
use planish_io::{Error, Input};
use planish_schema::{Schema, did_you_mean};

use super::flow::{Component, Flow, Role};
use super::properties::{Attributes, Properties, same_key};
use super::services::{Encoding, Reader, Writer};
use super::sinks;
use super::sources::File;
use crate::Setup;

/// How many components a file may pass in a row, and on all its ways together.
const MAX_LENGTH: usize = 200;
const MAX_VISITS: usize = 5_000;

pub(super) enum Mode<'s> {
    /// Touches no source or sink.
    Sketch,
    Real(Option<&'s mut Shared>),
}

/// Types that are inferred once, from all of a source's files.
pub(super) struct Shared {
    inputs: Vec<Input>,
    types: Vec<(Reader, Typing)>,
}

impl Shared {
    pub fn new(files: &[File]) -> Self {
        Self { inputs: files.iter().map(|file| file.input.clone()).collect(), types: Vec::new() }
    }
}

/// What a file holds at some point of the flow.
#[derive(Clone)]
pub(super) enum Content {
    /// The bytes that it entered with.
    Raw,
    Rows(Box<Written>),
    /// The bad records of these outputs.
    Bad(Vec<Port>),
}

#[derive(Clone)]
pub(super) struct Written {
    pub port: Port,
    /// The schema that the rows are known to have.
    pub schema: Option<Arc<Schema>>,
    pub writer: Writer,
    /// Whether NiFi passes no file on if there is no row.
    pub skips_empty: bool,
}

#[derive(Clone)]
pub(super) struct Carried {
    pub content: Content,
    pub attributes: Attributes,
}

pub(super) struct Walked {
    pub job: Job,
    /// Whether some step or sink depends on which file a record is in.
    pub tells_files_apart: bool,
    /// Whether the rows go to the user's output.
    pub prints: bool,
    /// Whether a file is read more than once.
    pub rereads: bool,
    /// What keeps it from running as it is set up.
    pub lacks: Vec<String>,
}

pub(super) struct Walk<'a, 's> {
    pub flow: &'a Flow,
    pub setup: &'a Setup,
    pub mode: Mode<'s>,
    pub inputs: Vec<Input>,
    pub job: Job,
    pub tells_files_apart: &'a Cell<bool>,
    pub lacks: Vec<String>,
    /// The bad outputs of the processor in hand.
    pub bad: Vec<Port>,
    /// Each sink with its name and what feeds it.
    pub sinks: Vec<(Output, Option<String>, Vec<Port>)>,
    pub has_copied: bool,
    /// Whether any way from the source leads to a sink. If none does, their ends are printed.
    has_sink: bool,
    sources: Vec<(Reader, Option<Rules>, Ports)>,
    way: Vec<&'a str>,
    visits: usize,
}

impl<'a, 's> Walk<'a, 's> {
    pub fn run(
        flow: &Flow,
        setup: &Setup,
        entry: &Component,
        inputs: Vec<Input>,
        attributes: Attributes,
        mode: Mode,
    ) -> Result<Walked, Error> {
        let tells_files_apart = Cell::new(false);
        let mut walk = Walk {
            flow,
            setup,
            mode,
            inputs,
            job: Job::default(),
            tells_files_apart: &tells_files_apart,
            lacks: Vec::new(),
            bad: Vec::new(),
            sinks: Vec::new(),
            has_copied: false,
            has_sink: sinks::takes_rows(flow, entry),
            sources: Vec::new(),
            way: Vec::new(),
            visits: 0,
        };
        walk.job.settings = setup.settings.clone();
        walk.visit(entry, Carried { content: Content::Raw, attributes })?;
        let Walk { mut job, sinks, lacks, sources, has_copied, .. } = walk;
        let (bad, prints) = (job.bad_ports(), sinks.iter().any(|sink| sink.0 == setup.output));
        for (output, name, ports) in sinks {
            let sink = job.add(&ports, Step::Write(output));
            name.into_iter().for_each(|name| job.label(sink, name));
        }
        if let Some(rejects) = setup.rejects.as_ref().filter(|_| !bad.is_empty()) {
            job.add(&bad, Step::Write(rejects.clone()));
        }
        Ok(Walked {
            job,
            tells_files_apart: tells_files_apart.get(),
            prints,
            rereads: has_copied || sources.len() > 1,
            lacks,
        })
    }

    pub fn properties<'p>(
        &self,
        component: &'p Component,
        attributes: &'p Attributes,
    ) -> Properties<'p>
    where
        'a: 'p,
    {
        Properties {
            component,
            attributes,
            setup: self.setup,
            has_used_data: self.tells_files_apart,
        }
    }

    fn visit(&mut self, component: &'a Component, carried: Carried) -> Result<(), Error> {
        self.visits += 1;
        if self.way.contains(&&*component.id) {
            return Err(Error::usage(format!("the flow has a loop through `{}`", component.name)));
        }
        if self.way.len() == MAX_LENGTH || self.visits > MAX_VISITS {
            return Err(Error::usage(format!(
                "a file may pass {MAX_LENGTH} components in a row, and 5,000 in all"
            )));
        }
        self.way.push(&component.id);
        match component.role {
            Role::Processor(kind) => self.process(component, kind, carried)?,
            _ => self.send(component, None, carried)?,
        }
        self.way.pop();
        Ok(())
    }

    /// Whether the file has been through a sink before the component in hand.
    pub fn has_passed_sink(&self) -> bool {
        self.way
            .iter()
            .rev()
            .skip(1)
            .any(|id| self.flow.get(id).is_some_and(|passed| passed.role.is_sink()))
    }

    /// The components that take the relationship `name` of `from`, or all that leaves it.
    pub fn takers(&self, from: &Component, name: Option<&str>) -> Vec<&'a Component> {
        let is_it = |own: &String| {
            name.is_none_or(|name| {
                own == name || (name.contains(' ') && same_key(&own.replace('.', " "), name))
            })
        };
        let leaving = self
            .flow
            .leaving(from)
            .filter(|(connection, _)| name.is_none() || connection.relationships.iter().any(is_it));
        // A connection back to the processor itself is a retry.
        leaving.map(|(_, to)| to).filter(|to| to.id != from.id).collect()
    }

    /// Whether anything comes of what is sent to the relationship `name`.
    pub fn is_wanted(&self, from: &Component, name: &str) -> bool {
        !self.has_sink
            || self
                .takers(from, Some(name))
                .iter()
                .any(|to| self.flow.reaches(to, |end| end.role.is_sink()))
    }

    /// Refuses a connection from a relationship that `from` does not have.
    pub fn check_relationships(&self, from: &Component, own: &[&str]) -> Result<(), Error> {
        let mut selected =
            self.flow.leaving(from).flat_map(|(connection, _)| &connection.relationships);
        selected.find(|name| !own.contains(&name.as_str())).map_or(Ok(()), |name| {
            let nearest = did_you_mean(name, own.iter().copied());
            Err(Error::usage(format!(
                "{} `{}` has no output `{name}`{nearest}",
                from.class, from.name
            )))
        })
    }

    /// Sends a file on. In a flow with no sink, the rows that go nowhere are its result.
    pub fn send(
        &mut self,
        from: &Component,
        name: Option<&str>,
        carried: Carried,
    ) -> Result<(), Error> {
        let takers = self.takers(from, name);
        if takers.is_empty() && !self.has_sink {
            return self.print(carried.content);
        }
        takers.into_iter().try_for_each(|to| self.visit(to, carried.clone()))
    }

    /// Sends a file on, if some sink will get it.
    pub fn send_aside(
        &mut self,
        from: &Component,
        name: &str,
        carried: Carried,
    ) -> Result<bool, Error> {
        let mut takers = self.takers(from, Some(name));
        takers.retain(|to| {
            self.flow.reaches(to, |end| end.role.is_sink()) && !self.way.contains(&&*to.id)
        });
        takers
            .iter()
            .try_for_each(|to| self.visit(to, carried.clone()))
            .map(|()| !takers.is_empty())
    }

    /// Adds a step of `processor`.
    pub fn add(&mut self, processor: &Component, input: &[Port], step: Step) -> Port {
        let ports = self.job.add(input, step);
        self.job.label(ports, &processor.name);
        self.bad.push(ports.bad);
        ports.good
    }

    /// The rows that `reader` makes of `content`. With `validation`, every field is held to those rules.
    pub fn read(
        &mut self,
        by: &Properties,
        reader: &Reader,
        validation: Option<Rules>,
        content: &Content,
    ) -> Result<Port, Error> {
        let (processor, rules) = (by.component, validation.unwrap_or(Rules::READER));
        let typing = reader.schema.clone().map(|schema| Typing { schema, rules });
        let Written { port, schema, writer, .. } = match content {
            Content::Rows(written) => &**written,
            Content::Raw if reader.encoding == Encoding::Json => {
                return self.source(Some(processor), reader, validation, typing);
            }
            Content::Raw => {
                return by.refuse("record-reader", "reading Avro files is not supported");
            }
            Content::Bad(_) => {
                return by.refuse(
                    "record-reader",
                    "bad records can go to a sink, but cannot be read again",
                );
            }
        };
        if writer.encoding != reader.encoding {
            return by.refuse(
                "record-reader",
                format!("it reads {:?}, and is sent {:?}", reader.encoding, writer.encoding),
            );
        }
        if reader.records.is_some() {
            return by.refuse(
                "record-reader",
                "only the first reader of a file can have a starting field",
            );
        }
        let is_same = reader.has_writers_schema
            || schema
                .as_ref()
                .zip(reader.schema.as_ref())
                .is_some_and(|(a, b)| a.records == b.records && a.root == b.root);
        let reads_back = writer.times == reader.times
            && (writer.times.date.is_some() || writer.times.timestamp.is_some());
        let mut port = *port;
        if !is_same && !reads_back && writer.encoding == Encoding::Json {
            port = self.add(processor, &[port], Step::Spell(writer.times.clone()));
        }
        Ok(match typing {
            Some(typing) if !is_same || validation.is_some() => {
                self.add(processor, &[port], Step::Conform(typing))
            }
            _ => port,
        })
    }

    /// The file's own records. Processors that read them alike share one reading.
    pub fn source(
        &mut self,
        processor: Option<&Component>,
        reader: &Reader,
        validation: Option<Rules>,
        typing: Option<Typing>,
    ) -> Result<Port, Error> {
        if let Some((.., ports)) =
            self.sources.iter().find(|known| known.0 == *reader && known.1 == validation)
        {
            self.bad.push(ports.bad);
            return Ok(ports.good);
        }
        let mut source = Source {
            records: reader.records.clone(),
            typing,
            is_validated: validation.is_some(),
            times: reader.times.clone(),
            max_record_size: self.setup.max_record_size,
            ..Source::new(self.inputs.clone())
        };
        if let (Mode::Real(Some(shared)), None) = (&mut self.mode, &source.typing) {
            if !shared.types.iter().any(|known| known.0 == *reader) {
                let mut all = Source { inputs: shared.inputs.clone(), ..source.clone() };
                shared.types.push((
                    reader.clone(),
                    all.infer(&self.setup.settings, self.setup.rejects.is_some())?.typing(),
                ));
            }
            source.typing =
                shared.types.iter().find(|known| known.0 == *reader).map(|known| known.1.clone());
        }
        let ports = self.job.read(source);
        processor.into_iter().for_each(|processor| self.job.label(ports, &processor.name));
        self.sources.push((reader.clone(), validation, ports));
        self.bad.push(ports.bad);
        Ok(ports.good)
    }
}
