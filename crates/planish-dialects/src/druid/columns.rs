//! `dimensionsSpec` and `metricsSpec`.

use std::collections::HashSet;

use planish_io::Error;
use planish_sql::druid::{
    Aggregator, Dimension, Discovery, Expression, Filter, Metric, MultiValue, Storage, TIME,
};

use super::filter;
use super::part::Part;

const TEXT: Storage = Storage::Text(MultiValue::SortedArray);

const STORAGES: [(&str, Storage); 4] = [
    ("string", TEXT),
    ("long", Storage::Long),
    ("float", Storage::Float),
    ("double", Storage::Double),
];

pub(super) fn check_distinct<'a>(
    names: impl IntoIterator<Item = &'a str>,
    what: &str,
) -> Result<(), Error> {
    let mut seen = HashSet::new();
    match names.into_iter().find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::usage(format!("more than one {what} is named `{name}`"))),
        None => Ok(()),
    }
}

/// `takes_keys` says whether the format lets top-level keys be discovered.
pub(super) fn dimensions(
    spec: &Part,
    takes_keys: bool,
) -> Result<(Vec<Dimension>, Option<Discovery>), Error> {
    spec.refuse(&["spatialDimensions"])?;
    let mut listed = spec.at("dimensions").each(dimension)?;
    let is_auto = spec.at("useSchemaDiscovery").flag(false)?;
    let discovers = is_auto || listed.is_empty() || spec.at("includeAllDimensions").flag(false)?;
    // It only says where Druid sorts by the time.
    if let Some(at) = listed.iter().position(|one| one.name == TIME && one.storage == Storage::Long)
    {
        listed.remove(at);
    }
    let storage = if is_auto { Storage::Auto } else { TEXT };
    let excluded = spec.at("dimensionExclusions").names()?;
    Ok((listed, discovers.then_some(Discovery { storage, takes_keys, excluded })))
}

fn dimension(entry: &Part) -> Result<Dimension, Error> {
    if let Some(name) = entry.value.as_str() {
        return Ok(Dimension { name: name.to_owned(), storage: TEXT });
    }
    entry.refuse(&["castToType", "maxStringLength"])?;
    let (kind, handling) = (entry.at("type"), entry.at("multiValueHandling"));
    let storage = match &*kind.text()?.unwrap_or("string").to_ascii_lowercase() {
        "string" => Storage::Text(match handling.text()?.map(str::to_ascii_uppercase).as_deref() {
            Some("SORTED_ARRAY") | None => MultiValue::SortedArray,
            Some("SORTED_SET") => MultiValue::SortedSet,
            Some("ARRAY") => MultiValue::Array,
            Some(_) => return Err(handling.unsupported()),
        }),
        "auto" | "json" => Storage::Auto,
        other => STORAGES.iter().find(|own| own.0 == other).ok_or_else(|| kind.unsupported())?.1,
    };
    Ok(Dimension { name: entry.at("name").needed_text()?.to_owned(), storage })
}

pub(super) fn metric(entry: &Part) -> Result<Metric, Error> {
    named_metric(entry, None)
}

/// The name of an `outer` aggregator wins over that of the one it filters.
fn named_metric(entry: &Part, outer: Option<&str>) -> Result<Metric, Error> {
    let (kind, name) = (entry.at("type").needed_text()?, outer.or(entry.at("name").text()?));
    if kind == "filtered" {
        let inner = named_metric(&entry.object("aggregator")?, name)?;
        let filters = inner.filter.into_iter().chain([filter::parse(&entry.at("filter"))?]);
        return Ok(Metric { filter: Some(Filter::All(filters.collect())), ..inner });
    }
    let typed = STORAGES.iter().find_map(|(word, own)| Some((*own, kind.strip_prefix(word)?)));
    let (storage, aggregator) = match typed {
        None if kind == "count" => (Storage::Long, Aggregator::Sum),
        Some((storage, "First")) => (storage, Aggregator::First),
        Some((storage, "Last")) => (storage, Aggregator::Last),
        Some((storage, "Sum")) if storage != TEXT => (storage, Aggregator::Sum),
        Some((storage, "Min")) if storage != TEXT => (storage, Aggregator::Min),
        Some((storage, "Max")) if storage != TEXT => (storage, Aggregator::Max),
        _ => return Err(entry.at("type").unsupported()),
    };
    let input = match (entry.at("fieldName").text()?, entry.at("expression").parse_if_set()?) {
        _ if kind == "count" => None,
        (Some(column), None) => Some(Expression::column(column)),
        (None, Some(expression)) => Some(expression),
        _ => return Err(entry.error("it needs either `fieldName` or `expression`")),
    };
    Ok(Metric {
        name: name.ok_or_else(|| entry.at("name").missing())?.to_owned(),
        aggregator,
        storage,
        input,
        time_column: entry.at("timeColumn").text()?.unwrap_or(TIME).to_owned(),
        max_bytes: entry.at("maxStringBytes").count()?.map_or(1024, |bytes| bytes as usize),
        filter: None,
    })
}
