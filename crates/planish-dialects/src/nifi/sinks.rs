//! Where a file ends: in a folder, or in the user's output.

use std::io::ErrorKind;
use std::path::{Component as Part, Path};

use planish_engine::{Output, Port, Step};
use planish_io::{Error, Format, Options, Target};
use planish_schema::TimeFormats;

use super::flow::{Component, Flow, Kind};
use super::hdfs;
use super::kafka;
use super::properties::Properties;
use super::services::{Encoding, Reader};
use super::walk::{Content, Mode, Walk};

/// Whether good records can get from `from` to a sink.
pub(super) fn takes_rows(flow: &Flow, from: &Component) -> bool {
    let is_bad = |name: &String| name == "invalid" || name.ends_with("failure");
    let (mut seen, mut open) = (std::collections::HashSet::new(), vec![from]);
    while let Some(next) = open.pop() {
        if next.role.is_sink() {
            return true;
        }
        let good = flow.leaving(next).filter(|(connection, _)| {
            connection.relationships.is_empty() || !connection.relationships.iter().all(is_bad)
        });
        open.extend(good.map(|(_, to)| to).filter(|to| seen.insert(&to.id)));
    }
    false
}

impl Walk<'_, '_> {
    /// Has the rows go to the user's output.
    pub(super) fn print(&mut self, content: Content) -> Result<(), Error> {
        let port = match content {
            Content::Rows(written) => written.port,
            Content::Bad(_) => return Ok(()),
            Content::Raw => {
                let reader = Reader {
                    encoding: Encoding::Json,
                    schema: None,
                    times: TimeFormats::default(),
                    records: None,
                    has_writers_schema: false,
                };
                self.source(None, &reader, None, None)?
            }
        };
        self.feed(self.setup.output.clone(), None, vec![port]);
        Ok(())
    }

    fn feed(&mut self, output: Output, name: Option<String>, ports: Vec<Port>) {
        match self.sinks.iter_mut().find(|sink| sink.0 == output) {
            Some((.., own)) => {
                own.retain(|port| !ports.contains(port));
                own.extend(ports);
            }
            None => self.sinks.push((output, name, ports)),
        }
    }

    pub(super) fn deliver(
        &mut self,
        own: &Properties,
        kind: Kind,
        content: &Content,
    ) -> Result<(), Error> {
        let name = &own.component.name;
        let place = |own: &Properties| own.get(&["Directory", "topic", "Topic Name"]);
        let Some(place) = (!self.setup.replaces_sinks).then(|| place(own)).transpose()?.flatten()
        else {
            // What a sink passes on has been printed already.
            return if self.has_passed_sink() { Ok(()) } else { self.print(content.clone()) };
        };
        let Some(target) = self.target(own, kind, &place)? else { return Ok(()) };
        let create_folder = own.flag(&["Create Missing Directories"], true)?;
        let output = |format, skip_empty, json| Output {
            target,
            format,
            options: Options { json, skip_empty, create_folder, ..Options::default() },
        };
        match content {
            Content::Raw => {
                let is_stream = self.inputs.iter().any(|input| input.inbox().is_some());
                if !is_stream
                    && matches!(self.mode, Mode::Real(_))
                    && own.get(&["message-demarcator"])?.is_some()
                {
                    return own.refuse(
                        "message-demarcator",
                        "it is not supported for files; PublishKafkaRecord splits them",
                    );
                }
                let output = output(Format::Raw, false, Default::default());
                self.inputs.iter().for_each(|input| self.job.copy(input.clone(), output.clone()));
                self.has_copied = true;
            }
            Content::Bad(ports) => self.feed(
                output(Format::Raw, true, Default::default()),
                Some(name.clone()),
                ports.clone(),
            ),
            Content::Rows(rows) => {
                self.lacks.extend(
                    rows.writer
                        .lack
                        .iter()
                        .map(|lack| format!("{lack}; -o or --to takes the rows of `{name}`")),
                );
                let spelt =
                    self.add(own.component, &[rows.port], Step::Spell(rows.writer.times.clone()));
                self.feed(
                    output(rows.writer.format, rows.skips_empty, rows.writer.style),
                    Some(name.clone()),
                    vec![spelt],
                );
            }
        }
        Ok(())
    }

    /// The file in the folder `place`, unless one is there that is to be left as it is.
    fn target(&self, own: &Properties, kind: Kind, place: &str) -> Result<Option<Target>, Error> {
        if kind == Kind::PublishKafka {
            return kafka::published(self.flow, own, place).map(Some);
        }
        self.tells_files_apart.set(true);
        let name = own.attributes.get("filename").map_or("", |name| &name.value);
        if name.is_empty()
            || !Path::new(name).components().all(|part| matches!(part, Part::Normal(_)))
        {
            return own.refuse(
                "Directory",
                format!("the attribute `filename` is `{name}`, which is no name within it"),
            );
        }
        let folder = match (kind, &self.mode) {
            // A plan needs no cluster, and none of its files.
            (Kind::PutHdfs, Mode::Sketch) => Target::File(place.into()),
            (Kind::PutHdfs, _) => Target::parse(hdfs::folder(own, place)?.as_ref())?,
            _ => Target::File(place.into()),
        };
        let target = folder.join(name);
        let strategy =
            own.choice(&["Conflict Resolution Strategy"], &["fail", "replace", "ignore"])?;
        match strategy {
            _ if matches!(self.mode, Mode::Sketch)
                || strategy == "replace"
                || !target.exists()? =>
            {
                Ok(Some(target))
            }
            "ignore" => Ok(None),
            _ => {
                let cause = format!(
                    "it exists, and the conflict resolution strategy of `{}` is `fail`",
                    own.component.name
                );
                Err(Error::Write {
                    name: target.name(),
                    source: std::io::Error::new(ErrorKind::AlreadyExists, cause),
                })
            }
        }
    }
}
