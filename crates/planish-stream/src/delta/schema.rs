//! What Delta Lake can hold, and how a table's schema and protocol grow.

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMillisecondType, TimestampNanosecondType};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Fields, Schema, TimeUnit};
use delta_kernel::engine::arrow_conversion::{TryFromArrow, TryIntoArrow};
use delta_kernel::schema::StructType;
use deltalake_core::kernel::{Metadata, Protocol, contains_timestampntz};
use planish_decode::Cause;
use planish_io::drift::{Limits, SOURCE};
use serde_json::{Value, json};

pub(super) const LIMITS: Limits = Limits {
    // Spark refuses these unless columns are mapped, which older readers refuse in turn.
    forbidden: &[' ', ',', ';', '{', '}', '(', ')', '=', '\t', '\n', '\r', '\0'],
    // The schema is JSON, which readers parse to a depth of 128, and a record takes three levels.
    depth: 32,
    stored: |own| match own {
        DataType::Timestamp(_, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone.clone()),
        DataType::Time32(_) | DataType::Time64(_) => DataType::Utf8,
        other => other.clone(),
    },
};

/// The features that ask nothing of a writer which only adds and removes whole files, unless the
/// schema or the settings use them.
const HARMLESS: [&str; 12] = [
    "appendOnly",
    "changeDataFeed",
    "checkConstraints",
    "columnMapping",
    "deletionVectors",
    "domainMetadata",
    "generatedColumns",
    "identityColumns",
    "invariants",
    "timestampNtz",
    "v2Checkpoint",
    "vacuumProtocolCheck",
];

/// The features that each writer version from 2 on adds.
const BY_VERSION: [&[&str]; 5] = [
    &["appendOnly", "invariants"],
    &["checkConstraints"],
    &["changeDataFeed", "generatedColumns"],
    &["columnMapping"],
    &["identityColumns"],
];

fn any_type(fields: &Fields, test: fn(&DataType) -> bool) -> bool {
    fields.iter().any(|field| match field.data_type() {
        own if test(own) => true,
        DataType::Struct(members) => any_type(members, test),
        DataType::List(inner) | DataType::Map(inner, _) => any_type(&[inner.clone()].into(), test),
        _ => false,
    })
}

pub(super) fn needs_check(fields: &Fields) -> bool {
    any_type(
        fields,
        |own| matches!(own, DataType::Timestamp(unit, _) if *unit != TimeUnit::Microsecond),
    )
}

/// Delta's times are microseconds, and its libraries cut finer ones in silence.
pub(super) fn check_times(batch: &RecordBatch) -> Result<(), Cause> {
    let mut columns = batch.schema_ref().fields().iter().zip(batch.columns());
    columns.try_for_each(|(field, array)| check(array, field.name()))
}

fn check(array: &dyn Array, name: &str) -> Result<(), Cause> {
    let within = |offsets: &[i32], values: &dyn Array| {
        let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        check(&values.slice(start, end - start), name)
    };
    let found = match array.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, _) => {
            let mut times = array.as_primitive::<TimestampNanosecondType>().iter().flatten();
            times
                .find(|time| time % 1000 != 0)
                .map(|time| format!("{} nanoseconds more", time.rem_euclid(1000)))
        }
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            let mut times = array.as_primitive::<TimestampMillisecondType>().iter().flatten();
            times
                .find(|time| time.checked_mul(1000).is_none())
                .map(|time| format!("{time} milliseconds"))
        }
        DataType::Struct(fields) => {
            let mut members = fields.iter().zip(array.as_struct().columns());
            return members
                .try_for_each(|(field, own)| check(own, &format!("{name}.{}", field.name())));
        }
        DataType::List(_) => {
            return within(array.as_list::<i32>().offsets(), array.as_list::<i32>().values());
        }
        DataType::Map(..) => return within(array.as_map().offsets(), array.as_map().values()),
        _ => None,
    };
    let cause = |found| Cause::whole("a time in whole microseconds, as Delta Lake has them", found);
    found.map_or(Ok(()), |found| Err(Cause { field: name.to_owned(), ..cause(found) }))
}

/// The table's columns.
pub(super) fn fields(metadata: &Metadata) -> Result<Fields, String> {
    if metadata.configuration().get("delta.columnMapping.mode").is_some_and(|mode| mode != "none") {
        return Err("column mapping is not supported".to_owned());
    }
    let schema = metadata.parse_schema().map_err(|error| error.to_string())?;
    let schema: Schema = (&schema).try_into_arrow().map_err(|error| error.to_string())?;
    Ok(schema.fields)
}

/// Refuses a table that asks more of a writer than planish does.
pub(super) fn check_writable(metadata: &Metadata, protocol: &Protocol) -> Result<(), String> {
    let protocol = serde_json::to_value(protocol).unwrap_or_default();
    let features =
        protocol["writerFeatures"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let rules = ["delta.invariants", "delta.generationExpression", "delta.identity"];
    let has_rule = |rule: &&str| metadata.schema_string().contains(&format!("\"{rule}"));
    let constraints =
        metadata.configuration().keys().filter(|key| key.starts_with("delta.constraints."));
    let is_foreign = |own: &DataType| match own {
        DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
            *pair[0].data_type() != DataType::Utf8
        }
        own => matches!(own, DataType::Int8 | DataType::Int16 | DataType::Null),
    };
    let unsupported = (features.filter(|feature| !HARMLESS.contains(feature)))
        .chain(rules.into_iter().filter(has_rule))
        .chain(constraints.map(String::as_str))
        .chain(
            any_type(&fields(metadata)?, is_foreign)
                .then_some("a byte, short or void, or a map with other keys than text"),
        )
        .next();
    unsupported.map_or(Ok(()), |what| Err(format!("it has {what}, which planish cannot write")))
}

pub(super) fn to_delta(fields: Fields) -> Result<StructType, String> {
    StructType::try_from_arrow(&Schema::new(fields)).map_err(|error| error.to_string())
}

/// `theirs` with all the columns of `ours`, unless the two disagree about one.
pub(super) fn merged(theirs: &Metadata, ours: &StructType) -> Option<StructType> {
    let mut all: Value = serde_json::from_str(theirs.schema_string()).ok()?;
    merge(&mut all, serde_json::to_value(ours).ok()?)?;
    serde_json::from_value(all).ok()
}

fn merge(theirs: &mut Value, mut ours: Value) -> Option<()> {
    let inner = ["elementType", "valueType"].into_iter().find(|key| ours.get(key).is_some());
    if let Some(key) = inner {
        return merge(theirs.get_mut(key)?, ours[key].take());
    }
    let Some(Value::Array(fields)) = ours.get_mut("fields").map(Value::take) else {
        return (*theirs == ours).then_some(());
    };
    let known = theirs.get_mut("fields")?.as_array_mut()?;
    let folded = |field: &Value| field["name"].as_str().unwrap_or_default().to_lowercase();
    let positions: std::collections::HashMap<_, _> = known.iter().map(folded).zip(0..).collect();
    for mut field in fields {
        match positions.get(&folded(&field)).map(|&at| &mut known[at]) {
            Some(own)
                if own["name"] == field["name"]
                    && own["metadata"][SOURCE] == field["metadata"][SOURCE] =>
            {
                merge(&mut own["type"], field["type"].take())?
            }
            Some(_) => return None,
            None => known.push(field),
        }
    }
    Some(())
}

/// The protocol that a table needs for `schema`, unless `old` will do.
pub(super) fn protocol_for(schema: &StructType, old: Option<&Protocol>) -> Option<Protocol> {
    let plain = json!({"minReaderVersion": 1, "minWriterVersion": 2});
    let mut protocol = old.and_then(|old| serde_json::to_value(old).ok()).unwrap_or(plain);
    let listed = |key| protocol[key].as_array().cloned();
    let has_feature =
        listed("writerFeatures").is_some_and(|all| all.contains(&"timestampNtz".into()));
    if contains_timestampntz(schema.fields()) && !has_feature {
        let version = protocol["minWriterVersion"].as_u64().unwrap_or(2) as usize;
        let implied = || {
            BY_VERSION.iter().take(version - 1).copied().flatten().map(|&own| own.into()).collect()
        };
        let mut writer: Vec<Value> = listed("writerFeatures").unwrap_or_else(implied);
        let mapping =
            writer.iter().filter(|feature| *feature == "columnMapping").cloned().collect();
        let mut reader = listed("readerFeatures").unwrap_or(mapping);
        [&mut reader, &mut writer].into_iter().for_each(|all| all.push("timestampNtz".into()));
        protocol = json!({
            "minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": reader, "writerFeatures": writer,
        });
    }
    serde_json::from_value(protocol).ok().filter(|new| Some(new) != old)
}
