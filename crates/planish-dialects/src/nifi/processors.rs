//! What each processor adds to the job, and what it sends on.

use std::sync::Arc;

use planish_decode::Rules;
use planish_engine::{Fork, Port, Step, Typing, Update};
use planish_io::Error;
use planish_schema::{Path, Schema};
use planish_sql::Statement;

use super::expression::Syntax;
use super::flow::{Component, Kind};
use super::properties::Properties;
use super::services::{self, Reader, Writer};
use super::sources::{CUSTOM_TEXT, pattern};
use super::walk::{Carried, Content, Walk, Written};

const ZERO_RECORDS: &str = "include-zero-record-flowfiles";

/// The keys that each processor has of its own. Any other is named by the user.
const GENERATE_OWN: [&str; 8] = [
    CUSTOM_TEXT[0],
    CUSTOM_TEXT[1],
    "File Size",
    "Batch Size",
    "Data Format",
    "Unique FlowFiles",
    "character-set",
    "mime-type",
];
const ATTRIBUTE_OWN: [&str; 5] = [
    "Delete Attributes Expression",
    "Store State",
    "Stateful Variables Initial Value",
    "canonical-value-lookup-cache-size",
    "Cache Value Lookup Cache Size",
];
const QUERY_OWN: [&str; 8] = [
    "record-reader",
    "record-writer",
    ZERO_RECORDS,
    "cache-schema",
    "dbf-default-precision",
    "Default Decimal Precision",
    "dbf-default-scale",
    "Default Decimal Scale",
];
const UPDATE_OWN: [&str; 3] = ["record-reader", "record-writer", "replacement-value-strategy"];
const FORK_OWN: [&str; 5] =
    ["record-reader", "record-writer", "fork-mode", "Mode", "include-parent-fields"];

/// Rows that a processor has made for one of its relationships.
struct Made {
    relationship: String,
    port: Port,
    /// The schema that they are known to have.
    schema: Option<Arc<Schema>>,
}

impl<'a> Walk<'a, '_> {
    pub(super) fn process(
        &mut self,
        processor: &'a Component,
        kind: Kind,
        mut carried: Carried,
    ) -> Result<(), Error> {
        let arrived = carried.clone();
        let own = &self.properties(processor, &arrived.attributes);
        let relationships: &[&str] = match kind {
            Kind::GetFile => &["success"],
            Kind::GenerateFlowFile => {
                carried.attributes.extend(own.new_attributes(&GENERATE_OWN)?);
                &["success"]
            }
            Kind::UpdateAttribute => {
                own.choice(&["Store State"], &["Do not store state"])?;
                if let Some(pattern) = pattern(own, ATTRIBUTE_OWN[0])? {
                    carried.attributes.retain(|name, _| {
                        !pattern.is_match(name.as_str()).is_ok_and(|matches| matches)
                    });
                }
                carried.attributes.extend(own.new_attributes(&ATTRIBUTE_OWN)?);
                &["success"]
            }
            Kind::ConsumeKafka => {
                let strategy =
                    own.choice(&["Processing Strategy"], &["FLOW_FILE", "DEMARCATOR", "RECORD"])?;
                if strategy == "RECORD" || processor.class.contains("Record") {
                    own.choice(&["output-strategy"], &["USE_VALUE"])?;
                    return self.records(own, kind, &arrived);
                }
                &["success", "parse failure"]
            }
            Kind::PutFile | Kind::PutHdfs | Kind::PublishKafka => {
                let reads = kind == Kind::PublishKafka
                    && !self.setup.replaces_sinks
                    && own.get(&["record-reader"])?.is_some();
                let content = if reads {
                    self.messages(own, &arrived.content)?
                } else {
                    arrived.content.clone()
                };
                self.deliver(own, kind, &content)?;
                self.check_relationships(processor, &["success", "failure"])?;
                return self.send_aside(processor, "success", carried).map(drop);
            }
            _ => return self.records(own, kind, &arrived),
        };
        self.check_relationships(processor, relationships)?;
        self.send(processor, Some("success"), carried)
    }

    /// The records that a PublishKafka with a reader and a writer makes its messages of.
    fn messages(&mut self, own: &Properties, content: &Content) -> Result<Content, Error> {
        let (reader, writer) = (Reader::of(self.flow, own)?, Writer::of(self.flow, own, true)?);
        let mut port = self.read(own, &reader, None, content)?;
        if let Some(schema) = writer.schema.clone().filter(|_| writer.schema != reader.schema) {
            port = self.add(
                own.component,
                &[port],
                Step::Conform(Typing { schema, rules: Rules::READER }),
            );
        }
        Ok(Content::Rows(
            Written { port, schema: writer.schema.clone(), writer, skips_empty: true }.into(),
        ))
    }

    /// A processor that has a reader and a writer.
    fn records(&mut self, own: &Properties, kind: Kind, arrived: &Carried) -> Result<(), Error> {
        let (processor, reader) = (own.component, Reader::of(self.flow, own)?);
        let writer = Writer::of(self.flow, own, kind != Kind::ValidateRecord)?;
        self.bad.clear();
        let (made, mut relationships) = match kind {
            Kind::ValidateRecord => (
                vec![self.validate(own, reader, &arrived.content)?],
                vec!["valid", "invalid", "failure"],
            ),
            _ => {
                let port = self.read(own, &reader, None, &arrived.content)?;
                let success =
                    |port, schema| vec![Made { relationship: "success".to_owned(), port, schema }];
                match kind {
                    Kind::QueryRecord => (self.queries(own, port)?, vec!["original", "failure"]),
                    Kind::ForkRecord => {
                        (self.forks(own, port)?, vec!["fork", "original", "failure"])
                    }
                    Kind::UpdateRecord => {
                        (success(self.updates(own, port)?, None), vec!["success", "failure"])
                    }
                    Kind::ConsumeKafka => (
                        success(port, reader.schema),
                        vec!["success", "parse failure", "parse.failure"],
                    ),
                    _ => (success(port, reader.schema), vec!["success", "failure"]),
                }
            }
        };
        relationships.extend(
            own.dynamic(&QUERY_OWN)
                .filter(|_| kind == Kind::QueryRecord)
                .map(|(name, _)| name.as_str()),
        );
        self.check_relationships(processor, &relationships)?;

        let skips_empty = kind == Kind::ValidateRecord || !own.flag(&[ZERO_RECORDS], true)?;
        let mut files = Vec::new();
        for Made { relationship, mut port, mut schema } in made {
            if let Some(own_schema) = writer.schema.clone().filter(|_| writer.schema != schema) {
                schema = Some(own_schema.clone());
                port = self.add(
                    processor,
                    &[port],
                    Step::Conform(Typing { schema: own_schema, rules: Rules::READER }),
                );
            }
            let mut attributes = arrived.attributes.clone();
            writer.announce(schema.as_deref(), &mut attributes);
            let content =
                Content::Rows(Written { port, schema, writer: writer.clone(), skips_empty }.into());
            files.push((relationship, Carried { content, attributes }));
        }
        // A bad record goes one way only.
        let bad = Carried {
            content: Content::Bad(std::mem::take(&mut self.bad)),
            attributes: arrived.attributes.clone(),
        };
        for relationship in ["invalid", "failure", "parse failure"] {
            if self.send_aside(processor, relationship, bad.clone())? {
                break;
            }
        }
        for (relationship, file) in files {
            self.send(processor, Some(&relationship), file)?;
        }
        self.send_aside(processor, "original", arrived.clone()).map(drop)
    }

    fn validate(
        &mut self,
        own: &Properties,
        mut reader: Reader,
        content: &Content,
    ) -> Result<Made, Error> {
        let extra_fields = own.flag(&["allow-extra-fields"], true)?;
        let mut rules = Rules {
            extra_fields,
            ..if own.flag(&["strict-type-checking"], true)? { Rules::STRICT } else { Rules::LAX }
        };
        let coerces = own.flag(&["coerce-types", "Force Types From Reader Schema"], false)?;
        let schema = services::schema(self.flow, own, &["reader-schema"])?;
        let schema =
            schema.map(|schema| Arc::new(Schema { times: reader.times.clone(), ..schema }));
        let port = match schema.clone() {
            Some(schema) if coerces && reader.schema.is_some() => {
                let coerced = self.read(
                    own,
                    &reader,
                    Some(Rules { extra_fields, ..Rules::READER }),
                    content,
                )?;
                self.add(own.component, &[coerced], Step::Conform(Typing { schema, rules }))
            }
            _ => {
                if coerces && schema.is_none() {
                    rules = Rules { extra_fields, ..Rules::READER };
                }
                reader.schema = schema.clone().or(reader.schema);
                self.read(own, &reader, Some(rules), content)?
            }
        };
        Ok(Made { relationship: "valid".to_owned(), port, schema: schema.or(reader.schema) })
    }

    fn queries(&mut self, own: &Properties, rows: Port) -> Result<Vec<Made>, Error> {
        let mut made = Vec::new();
        for (name, text) in own.dynamic(&QUERY_OWN) {
            let statements =
                planish_sql::parse(&own.fill(name, text, Syntax::Sql)?, &["FLOWFILE".to_owned()]);
            let [Statement::Query(sql)] = &statements.map_err(|error| own.at(name, error))?[..]
            else {
                return own.refuse(name, "it must be one query");
            };
            if self.is_wanted(own.component, name) {
                self.tells_files_apart.update(|so_far| so_far || !sql.is_row_wise());
                let tables = vec![rows; sql.tables().len()];
                let port = self.add(own.component, &tables, Step::Query(Arc::new(sql.clone())));
                made.push(Made { relationship: name.clone(), port, schema: None });
            }
        }
        Ok(made)
    }

    fn updates(&mut self, own: &Properties, mut rows: Port) -> Result<Port, Error> {
        let takes_paths = own.choice(&UPDATE_OWN[2..], &["literal-value", "record-path-value"])?
            != "literal-value";
        for (key, text) in own.dynamic(&UPDATE_OWN) {
            let is_literal = !takes_paths;
            let value = match takes_paths {
                true => path(own, key, text)?,
                false => own.context().field_value(text).map_err(|error| own.at(key, error))?,
            };
            rows = self.add(
                own.component,
                &[rows],
                Step::Update(Update { target: path(own, key, key)?, value, is_literal }),
            );
        }
        Ok(rows)
    }

    fn forks(&mut self, own: &Properties, rows: Port) -> Result<Vec<Made>, Error> {
        let extracts = own.choice(&["fork-mode", "Mode"], &["split", "extract"])? == "extract";
        let with_parents = own.flag(&["include-parent-fields"], false)?;
        let fork = |(key, text): &(String, String)| {
            let step = Step::Fork(Fork { path: path(own, key, text)?, extracts, with_parents });
            Ok(Made {
                relationship: "fork".to_owned(),
                port: self.add(own.component, &[rows], step),
                schema: None,
            })
        };
        let made: Vec<_> = own.dynamic(&FORK_OWN).map(fork).collect::<Result<_, Error>>()?;
        if made.is_empty() {
            own.refuse("fork-mode", "no property gives a path to fork at")
        } else {
            Ok(made)
        }
    }
}

fn path(own: &Properties, key: &str, text: &str) -> Result<Path, Error> {
    let path = Path::record_path(&own.fill(key, text, Syntax::Path)?);
    let checked = path.and_then(|path| planish_engine::path::Selector::check(&path).map(|()| path));
    checked.map_err(|error| own.at(key, error.into()))
}
