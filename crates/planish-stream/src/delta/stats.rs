//! A data file's statistics, by which readers pass it over.

use arrow_schema::{DataType, Schema};
use chrono::{DateTime, Datelike};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::statistics::{Statistics, ValueStatistics};
use serde_json::{Map, Value, json};

/// Readers look at no more.
const MAX_COLUMNS: usize = 32;

/// The JSON of an `add` action's `stats`, from the file's own. Floats have no bounds, since
/// readers disagree on where NaN lies.
pub(super) fn of(file: &ParquetMetaData, schema: &Schema) -> String {
    let (mut least, mut most, mut nulls) = (Map::new(), Map::new(), Map::new());
    let leaves = file.file_metadata().schema_descr().columns().iter().enumerate();
    for (leaf, column) in leaves.filter(|(_, own)| own.path().parts().len() == 1).take(MAX_COLUMNS)
    {
        let groups = file.row_groups().iter().map(|group| group.column(leaf));
        let all: Option<Vec<_>> = groups.clone().map(|chunk| chunk.statistics()).collect();
        let (Some(all), Ok(field)) = (all, schema.field_with_name(column.name())) else { continue };
        let null_count: Option<u64> = all.iter().map(|own| own.null_count_opt()).sum();
        nulls.extend(null_count.map(|count| (field.name().clone(), count.into())));
        let has_value =
            |(own, rows): &(&Statistics, i64)| own.null_count_opt() != Some(*rows as u64);
        let filled = all.into_iter().zip(groups.map(|chunk| chunk.num_values())).filter(has_value);
        if let Some([low, high]) = bounds(field.data_type(), filled.map(|own| own.0)) {
            least.insert(field.name().clone(), low);
            most.insert(field.name().clone(), high);
        }
    }
    let rows = file.file_metadata().num_rows();
    json!({"numRecords": rows, "minValues": least, "maxValues": most, "nullCount": nulls})
        .to_string()
}

fn bounds<'a>(
    data_type: &DataType,
    groups: impl Iterator<Item = &'a Statistics>,
) -> Option<[Value; 2]> {
    if *data_type == DataType::Utf8 {
        let texts = groups.map(|own| match own {
            Statistics::ByteArray(own) => {
                exact(own).and_then(|[low, high]| Some([low.as_utf8().ok()?, high.as_utf8().ok()?]))
            }
            _ => None,
        });
        return Some(widest(texts)?.map(Value::from));
    }
    let [low, high] = widest(groups.map(|own| match own {
        Statistics::Int32(own) => exact(own).map(|both| both.map(|&bound| bound.into())),
        Statistics::Int64(own) => exact(own).map(|both| both.map(|&bound| bound)),
        _ => None,
    }))?;
    let spelt = |millis: i64, pattern: &str| {
        let time = DateTime::from_timestamp_millis(millis)
            .filter(|time| (1..=9999).contains(&time.year()))?;
        Some(time.format(pattern).to_string().into())
    };
    match data_type {
        DataType::Int32 | DataType::Int64 => Some([low.into(), high.into()]),
        DataType::Date32 => Some([spelt(low * 86_400_000, "%F")?, spelt(high * 86_400_000, "%F")?]),
        // The log has milliseconds, so the bounds are rounded outwards.
        DataType::Timestamp(_, Some(_)) => {
            let millis = [low.div_euclid(1000), high.saturating_add(999).div_euclid(1000)];
            Some([spelt(millis[0], "%FT%T%.3fZ")?, spelt(millis[1], "%FT%T%.3fZ")?])
        }
        _ => None,
    }
}

fn exact<T>(own: &ValueStatistics<T>) -> Option<[&T; 2]> {
    Some([own.min_opt()?, own.max_opt()?]).filter(|_| own.min_is_exact() && own.max_is_exact())
}

fn widest<T: Ord>(bounds: impl Iterator<Item = Option<[T; 2]>>) -> Option<[T; 2]> {
    let wider = |all: Option<[T; 2]>, own: Option<[T; 2]>| {
        let ([low, high], [own_low, own_high]) = (all?, own?);
        Some([low.min(own_low), high.max(own_high)])
    };
    bounds.reduce(wider)?
}
