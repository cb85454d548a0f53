//! A flow as its components and connections, whichever form it was saved in. Groups are gone: ports
//! and funnels only pass things on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use planish_io::Error;
use planish_schema::{did_you_mean, excerpt, printable};

use super::{json, template};
use crate::Setup;

/// How deep groups may nest.
pub(super) const MAX_NESTING: usize = 64;

#[derive(Clone, Default)]
pub(crate) struct Flow {
    pub(super) components: Vec<Component>,
    pub(super) connections: Vec<Connection>,
    positions: HashMap<String, usize>,
}

#[derive(Clone)]
pub(super) struct Component {
    pub id: String,
    pub name: String,
    /// The last part of its Java class.
    pub class: String,
    pub role: Role,
    /// Those that are set.
    pub properties: Vec<(String, String)>,
    pub group: Arc<Group>,
}

/// What a group's members can refer to, its ancestors' included.
#[derive(Clone, Default)]
pub(super) struct Group {
    pub variables: HashMap<String, String>,
    /// A sensitive one has no value in an export.
    pub parameters: HashMap<String, Option<String>>,
}

#[derive(Clone)]
pub(super) struct Connection {
    pub from: String,
    pub to: String,
    pub relationships: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Service,
    /// A port or a funnel.
    Passage,
    Processor(Kind),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    GenerateFlowFile,
    GetFile,
    ConsumeKafka,
    UpdateAttribute,
    ValidateRecord,
    QueryRecord,
    ConvertRecord,
    UpdateRecord,
    ForkRecord,
    PutFile,
    PutHdfs,
    PublishKafka,
}

const KINDS: [(&str, Kind); 14] = [
    ("ConsumeKafka", Kind::ConsumeKafka),
    ("ConsumeKafkaRecord", Kind::ConsumeKafka),
    ("ConvertRecord", Kind::ConvertRecord),
    ("ForkRecord", Kind::ForkRecord),
    ("GenerateFlowFile", Kind::GenerateFlowFile),
    ("GetFile", Kind::GetFile),
    ("PublishKafka", Kind::PublishKafka),
    ("PublishKafkaRecord", Kind::PublishKafka),
    ("PutFile", Kind::PutFile),
    ("PutHDFS", Kind::PutHdfs),
    ("QueryRecord", Kind::QueryRecord),
    ("UpdateAttribute", Kind::UpdateAttribute),
    ("UpdateRecord", Kind::UpdateRecord),
    ("ValidateRecord", Kind::ValidateRecord),
];

pub(super) fn class_of(type_name: &str) -> String {
    type_name.trim().rsplit('.').next().unwrap_or_default().to_owned()
}

impl Role {
    /// Kafka's classes end in a version, as in `PublishKafka_2_6`.
    pub fn of_processor(name: &str, class: &str) -> Result<Self, Error> {
        let stem = class.split('_').next().unwrap_or_default();
        let known =
            KINDS.iter().find(|known| known.0 == stem).map(|known| Self::Processor(known.1));
        known.ok_or_else(|| {
            let nearest = did_you_mean(stem, KINDS.map(|known| known.0));
            Error::usage(format!(
                "the processor `{name}` is a {class}, which is not supported{nearest}"
            ))
        })
    }

    pub fn is_source(self) -> bool {
        matches!(self, Self::Processor(Kind::GenerateFlowFile | Kind::GetFile | Kind::ConsumeKafka))
    }

    pub fn is_sink(self) -> bool {
        matches!(self, Self::Processor(Kind::PutFile | Kind::PutHdfs | Kind::PublishKafka))
    }
}

/// The error for text that is no XML or JSON, at a line and a character that count from 1.
pub(super) fn malformed(text: &str, line: usize, column: usize, cause: impl ToString) -> Error {
    let shown = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let at = shown.char_indices().nth(column.saturating_sub(1)).map_or(shown.len(), |at| at.0);
    // A password may stand on the line.
    let is_secret = ["password", "secret", "jaas", "token"]
        .iter()
        .any(|word| shown.to_lowercase().contains(word));
    let place = if is_secret { String::new() } else { format!("\n{}", excerpt(shown, at)) };
    Error::Usage(format!("{}{place}", printable(&cause.to_string())))
}

impl Flow {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut flow = match text.trim_start().chars().next() {
            Some('<') => template::parse(text.trim_start())?,
            Some('{') => json::parse(text)?,
            _ => {
                return Err(Error::usage(
                    "it starts as neither XML (a NiFi template) nor JSON (a NiFi flow or a Druid spec), \
                     and is not named .spl, .hql or .sql",
                ));
            }
        };
        for (position, Component { id, .. }) in flow.components.iter().enumerate() {
            if flow.positions.insert(id.clone(), position).is_some() {
                return Err(Error::usage(format!("two components have the id `{id}`")));
            }
        }
        let ends =
            flow.connections.iter().flat_map(|connection| [&connection.from, &connection.to]);
        let loose = ends
            .into_iter()
            .find(|id| flow.get(id).is_none_or(|end| end.role == Role::Service))
            .cloned();
        match loose {
            Some(id) => Err(Error::usage(format!(
                "a connection ends at `{id}`, which is no processor, port or funnel in the file"
            ))),
            None => Ok(flow),
        }
    }

    pub(super) fn get(&self, id: &str) -> Option<&Component> {
        self.positions.get(id).map(|&position| &self.components[position])
    }

    pub(super) fn leaving<'a>(
        &'a self,
        from: &Component,
    ) -> impl Iterator<Item = (&'a Connection, &'a Component)> {
        let leaving = self.connections.iter().filter(|connection| connection.from == from.id);
        leaving.filter_map(|connection| Some((connection, self.get(&connection.to)?)))
    }

    /// Whether anything that `is_it` can be reached from `start`, or is `start`.
    pub(super) fn reaches(&self, start: &Component, is_it: impl Fn(&Component) -> bool) -> bool {
        let (mut seen, mut open) = (HashSet::new(), vec![start]);
        while let Some(next) = open.pop() {
            if is_it(next) {
                return true;
            }
            open.extend(self.leaving(next).map(|(_, to)| to).filter(|to| seen.insert(&to.id)));
        }
        false
    }

    /// Where files enter: the sources, or in a flow with none, whatever nothing leads to.
    pub(super) fn entries(&self, setup: &Setup) -> Result<Vec<&Component>, Error> {
        let mut entries: Vec<_> =
            self.components.iter().filter(|component| component.role.is_source()).collect();
        if entries.iter().any(|source| self.leaving(source).next().is_some()) {
            entries.retain(|source| self.leaving(source).next().is_some());
        }
        if entries.is_empty() && setup.inputs.is_some() {
            let is_fed =
                |to: &Component| self.connections.iter().any(|connection| connection.to == to.id);
            let is_processor = |component: &Component| matches!(component.role, Role::Processor(_));
            entries.extend(
                self.components
                    .iter()
                    .filter(|start| !is_fed(start) && self.reaches(start, is_processor)),
            );
        }
        match &entries[..] {
            [] => Err(Error::usage("the flow has no source; give it one with --input")),
            [first, second, ..] if setup.inputs.is_some() => Err(Error::usage(format!(
                "--input could replace `{}` or `{}`",
                first.name, second.name
            ))),
            _ => Ok(entries),
        }
    }
}
