//! Record readers, record writers and the schemas that they are given.

use std::sync::Arc;

use planish_io::{Error, Format, JsonStyle};
use planish_schema::{
    DatePattern, Path, Record, RecordId, Schema, Step, TimeFormats, Type, avro, did_you_mean,
};

use super::flow::{Flow, Role};
use super::properties::{Attribute, Attributes, Properties, same_key};

/// Stands in `avro.schema` for a schema that is only known once the data is.
const SCHEMA_OF_ROWS: &str = "\0the schema of the rows";

const STRATEGY: [&str; 1] = ["schema-access-strategy"];
const REGISTRY_OWN: [&str; 3] =
    ["avro-reg-validated-field-names", "Validate Field Names", "Validation Strategy"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    Json,
    Avro,
}

#[derive(Clone, PartialEq)]
pub(super) struct Reader {
    pub encoding: Encoding,
    /// Without one, it takes the data's own.
    pub schema: Option<Arc<Schema>>,
    pub times: TimeFormats,
    pub records: Option<Path>,
    /// Whether it reads by the very schema that the rows were written with.
    pub has_writers_schema: bool,
}

#[derive(Clone)]
pub(super) struct Writer {
    pub encoding: Encoding,
    /// Without one, it takes the rows' own.
    pub schema: Option<Arc<Schema>>,
    pub times: TimeFormats,
    pub format: Format,
    pub style: JsonStyle,
    /// A setting that only matters, and is only refused, if the writer's own bytes are delivered.
    pub lack: Option<String>,
    /// How it tells the next reader of its schema.
    announces: &'static str,
}

/// The service that one of `keys` names.
pub(super) fn service<'a>(
    flow: &'a Flow,
    user: &Properties<'a>,
    keys: &[&str],
) -> Result<Properties<'a>, Error> {
    let id = user.needed(keys)?;
    match flow.get(id.trim()).filter(|service| service.role == Role::Service) {
        Some(component) => Ok(Properties { component, ..*user }),
        None => user.refuse(
            keys[0],
            format!(
                "the service `{id}` is not in the file; export the flow with its external services"
            ),
        ),
    }
}

fn unsupported<T>(
    user: &Properties,
    key: &str,
    service: &Properties,
    known: &[&str],
) -> Result<T, Error> {
    let (name, class) = (&service.component.name, &service.component.class);
    user.refuse(
        key,
        format!(
            "`{name}` is a {class}, which is not supported there, only {}",
            known.join(" and ")
        ),
    )
}

/// The schema that `of` is given. `own` are the strategies, the first its default, by which it has
/// none but the data's.
pub(super) fn schema(
    flow: &Flow,
    of: &Properties,
    own: &[&'static str],
) -> Result<Option<Schema>, Error> {
    let strategies =
        [own, &["schema-text-property", "schema-name", "schema-name-property"]].concat();
    let (key, default) = match of.choice(&STRATEGY, &strategies)? {
        "schema-text-property" => ("schema-text", "${avro.schema}"),
        "schema-name" | "schema-name-property" => ("schema-name", "${schema.name}"),
        _ => return Ok(None),
    };
    let parse = |text: &str| avro::parse(text, None).or_else(|error| of.refuse(key, error));
    match of.or(&[key], default)? {
        None => of.refuse(key, "it is empty, or the attribute that it names is not set"),
        Some(text) if text == SCHEMA_OF_ROWS => Ok(None),
        Some(text) if key == "schema-text" => parse(&text).map(Some),
        Some(name) => {
            // From here on it goes by its name in the registry.
            let mut schema = parse(&registered(flow, of, &name)?)?;
            schema.records[schema.root.0].name = Some(name);
            Ok(Some(schema))
        }
    }
}

fn registered(flow: &Flow, of: &Properties, name: &str) -> Result<String, Error> {
    let registry = service(flow, of, &["schema-registry"])?;
    if registry.component.class != "AvroSchemaRegistry" {
        return unsupported(of, "schema-registry", &registry, &["AvroSchemaRegistry"]);
    }
    let schemas: Vec<_> = registry.dynamic(&REGISTRY_OWN).collect();
    match schemas.iter().find(|(own, _)| *own == name) {
        Some((key, text)) => {
            registry.context().parameters(text).map_err(|error| registry.at(key, error))
        }
        None => {
            let nearest = did_you_mean(name, schemas.iter().map(|(own, _)| own.as_str()));
            of.refuse(
                "schema-name",
                format!(
                    "the registry `{}` has no schema `{name}`{nearest}",
                    registry.component.name
                ),
            )
        }
    }
}

fn times(of: &Properties) -> Result<TimeFormats, Error> {
    let pattern = |key| {
        let parse = |text: String| DatePattern::java(&text).or_else(|cause| of.refuse(key, cause));
        of.get(&[key])?.map(parse).transpose()
    };
    Ok(TimeFormats {
        date: pattern("Date Format")?,
        time: pattern("Time Format")?,
        timestamp: pattern("Timestamp Format")?,
        counts_millis: true,
    })
}

impl Reader {
    pub fn of(flow: &Flow, user: &Properties) -> Result<Self, Error> {
        let reader = service(flow, user, &["record-reader"])?;
        let (encoding, own) = match &*reader.component.class {
            "JsonTreeReader" => (Encoding::Json, "infer-schema"),
            "AvroReader" => (Encoding::Avro, "embedded-avro-schema"),
            _ => {
                return unsupported(
                    user,
                    "record-reader",
                    &reader,
                    &["JsonTreeReader", "AvroReader"],
                );
            }
        };
        let (mut schema, times, mut records) =
            (schema(flow, &reader, &[own])?, times(&reader)?, None);
        if reader.choice(&["starting-field-strategy"], &["ROOT_NODE", "NESTED_FIELD"])?
            == "NESTED_FIELD"
        {
            let name = reader.needed(&["starting-field-name"])?;
            let part = reader
                .choice(&["schema-application-strategy"], &["SELECTED_PART", "WHOLE_JSON"])?;
            if let Some(schema) = schema.as_mut().filter(|_| part == "WHOLE_JSON") {
                let lacks = || {
                    reader.refuse(
                        "starting-field-name",
                        format!("the schema has no records under `{name}`"),
                    )
                };
                schema.root = records_under(schema, &name).map_or_else(lacks, Ok)?;
            }
            records = Some(Path::of_steps(format!("the first `{name}`"), vec![Step::First(name)]));
        }
        let schema = schema.map(|schema| Arc::new(Schema { times: times.clone(), ..schema }));
        let has_writers_schema = schema.is_none()
            && reader.get(&STRATEGY)?.is_some_and(|strategy| !same_key(&strategy, own));
        Ok(Self { encoding, schema, times, records, has_writers_schema })
    }
}

/// The record type of the field `name` that is nearest the root, or of its elements.
fn records_under(schema: &Schema, name: &str) -> Option<RecordId> {
    fn record(ty: &Type) -> Option<RecordId> {
        match ty {
            Type::Record(id) => Some(*id),
            Type::List(element) => record(&element.ty),
            Type::Union(branches) => branches.iter().find_map(record),
            _ => None,
        }
    }
    let mut reached = vec![schema.root];
    for index in 0.. {
        let Record { fields, .. } = &schema[*reached.get(index)?];
        if let Some(field) = fields.iter().find(|field| field.name == name) {
            return record(&field.slot.ty);
        }
        let new: Vec<_> = fields
            .iter()
            .filter_map(|field| record(&field.slot.ty))
            .filter(|id| !reached.contains(id))
            .collect();
        reached.extend(new);
    }
    None
}

impl Writer {
    /// With `own_schema`, the schema that it is given counts.
    pub fn of(flow: &Flow, user: &Properties, own_schema: bool) -> Result<Self, Error> {
        let writer = service(flow, user, &["record-writer"])?;
        let encoding = match &*writer.component.class {
            "JsonRecordSetWriter" => Encoding::Json,
            "AvroRecordSetWriter" => Encoding::Avro,
            _ => {
                return unsupported(
                    user,
                    "record-writer",
                    &writer,
                    &["JsonRecordSetWriter", "AvroRecordSetWriter"],
                );
            }
        };
        let times = times(&writer)?;
        let schema =
            if own_schema { schema(flow, &writer, &["inherit-record-schema"])? } else { None };
        let nulls = ["never-suppress", "always-suppress", "suppress-missing"];
        let announcements = ["no-schema", "avro-embedded", "full-schema-attribute", "schema-name"];
        let announces = writer.choice(&["Schema Write Strategy"], &announcements);
        let compression = writer.choice(&["compression-format"], &["none"]).map(drop);
        let suppresses = writer.choice(&["suppress-nulls", "Suppress Null Values"], &nulls)?;
        let name = &writer.component.name;
        let lack = match (encoding, announces.as_ref().err().or(compression.as_ref().err())) {
            (Encoding::Avro, _) => {
                Some(format!("`{name}` writes Avro files, which is not supported"))
            }
            (_, None) if suppresses == "suppress-missing" => Some(format!(
                "`{name}` suppresses missing values, which a column cannot tell from nulls; have it \
                 suppress nulls always or never"
            )),
            (_, error) => error.map(Error::to_string),
        };
        Ok(Self {
            encoding,
            schema: schema.map(|schema| Schema { times: times.clone(), ..schema }.into()),
            times,
            format: match writer
                .choice(&["output-grouping"], &["output-array", "output-oneline"])?
            {
                "output-array" => Format::Json,
                _ => Format::Ndjson,
            },
            style: JsonStyle {
                skips_nulls: suppresses == "always-suppress",
                is_indented: writer.flag(&["Pretty Print JSON"], false)?,
            },
            lack,
            announces: announces.unwrap_or("no-schema"),
        })
    }

    /// Sets the attribute that tells of the schema that the rows are written with, if that is known.
    pub fn announce(&self, schema: Option<&Schema>, attributes: &mut Attributes) {
        let name = schema.and_then(|schema| schema[schema.root].name.clone());
        let attribute = match self.announces {
            // The next reader then takes the rows as they are, which is what their schema would do.
            "full-schema-attribute" => ("avro.schema", SCHEMA_OF_ROWS.to_owned()),
            "schema-name" => ("schema.name", name.unwrap_or(SCHEMA_OF_ROWS.to_owned())),
            _ => return,
        };
        attributes.insert(attribute.0.to_owned(), Attribute::fixed(attribute.1));
    }
}
