//! Filters. They nest no deeper than the JSON parser lets a spec.

use planish_io::Error;
use planish_sql::druid::{Filter, Limit, Order, Pattern, Test};

use super::part::Part;
use super::time;

pub(super) fn parse(filter: &Part) -> Result<Filter, Error> {
    filter.refuse(&["extractionFn"])?;
    let name = |key| filter.at(key).needed_text().map(str::to_owned);
    let of = |key, test| Ok(Filter::Test(name(key)?, test));
    let has = |pattern: Result<_, String>| {
        of("dimension", Test::Has(pattern.map_err(|cause| filter.error(cause))?))
    };
    match filter.at("type").needed_text()? {
        "true" => Ok(Filter::All(Vec::new())),
        "false" => Ok(Filter::Any(Vec::new())),
        "and" => filter.at("fields").each(parse).map(Filter::All),
        "or" => filter.at("fields").each(parse).map(Filter::Any),
        "not" => Ok(Filter::Not(parse(&filter.at("field"))?.into())),
        "expression" => filter.at("expression").parse().map(Filter::Expression),
        "columnComparison" => filter.at("dimensions").names().map(Filter::Same),
        "selector" => of("dimension", Test::In(vec![filter.at("value").scalar()?])),
        "in" => of("dimension", Test::In(filter.at("values").each(Part::scalar)?)),
        "null" => of("column", Test::In(vec![None])),
        "equals" => {
            let (value, order) = (filter.at("matchValue"), typed_order(filter)?);
            let value = value.scalar()?.ok_or_else(|| value.missing())?;
            let limit = Some(Limit { value, is_open: false });
            of("column", Test::Between([limit.clone(), limit], order))
        }
        "range" => of("column", Test::Between(limits(filter, "Open")?, typed_order(filter)?)),
        "bound" => {
            filter.refuse(&["alphaNumeric"])?;
            let ordering = filter.at("ordering");
            let ordering = ordering.at("type").if_set().unwrap_or(ordering);
            let order = match ordering.text()?.map(str::to_ascii_lowercase).as_deref() {
                Some("lexicographic") | None => Order::Text,
                Some("numeric") => Order::Numeric,
                Some(_) => return Err(ordering.unsupported()),
            };
            of("dimension", Test::Between(limits(filter, "Strict")?, order))
        }
        "interval" => of("dimension", Test::During(filter.at("intervals").each(time::interval)?)),
        "like" => has(Pattern::like(&name("pattern")?, filter.at("escape").text()?)),
        "regex" => has(Pattern::java(&name("pattern")?)),
        "search" => {
            let query = filter.at("query");
            let is_exact = match query.at("type").needed_text()? {
                "insensitive_contains" => false,
                "contains" => query.at("caseSensitive").flag(false)?,
                _ => return Err(query.at("type").unsupported()),
            };
            has(Pattern::literal(query.at("value").needed_text()?, !is_exact))
        }
        _ => Err(filter.at("type").unsupported()),
    }
}

fn typed_order(filter: &Part) -> Result<Order, Error> {
    let kind = filter.at("matchValueType");
    match &*kind.needed_text()?.to_ascii_uppercase() {
        "STRING" => Ok(Order::Own),
        "LONG" | "FLOAT" | "DOUBLE" => Ok(Order::Numeric),
        _ => Err(kind.unsupported()),
    }
}

/// `open` ends the names of the keys that leave a limit out.
fn limits(filter: &Part, open: &str) -> Result<[Option<Limit>; 2], Error> {
    let limit = |side: &str| {
        let is_open = filter.at(&format!("{side}{open}")).flag(false)?;
        Ok::<_, Error>(filter.at(side).scalar()?.map(|value| Limit { value, is_open }))
    };
    Ok([limit("lower")?, limit("upper")?])
}
