//! Granularities, and the windows of time outside which rows are dropped.

use std::time::{Duration, SystemTime};

use planish_io::Error;
use planish_schema::Zone;
use planish_sql::druid::{Filter, Granularity, Period, TIME, Test, iso_millis};

use super::part::Part;

const NAMED: [(&str, &str); 15] = [
    ("second", "PT1S"),
    ("minute", "PT1M"),
    ("five_minute", "PT5M"),
    ("ten_minute", "PT10M"),
    ("fifteen_minute", "PT15M"),
    ("thirty_minute", "PT30M"),
    ("hour", "PT1H"),
    ("three_hour", "PT3H"),
    ("six_hour", "PT6H"),
    ("eight_hour", "PT8H"),
    ("day", "P1D"),
    ("week", "P1W"),
    ("month", "P1M"),
    ("quarter", "P3M"),
    ("year", "P1Y"),
];

/// An ISO time or a number of milliseconds, if it is set.
pub(super) fn instant(part: &Part) -> Result<Option<i64>, Error> {
    let iso = |text| iso_millis(text).ok_or_else(|| part.error(format!("`{text}` is no ISO time")));
    match part.value.as_i64() {
        Some(millis) => Ok(Some(millis)),
        None => part.text()?.map(iso).transpose(),
    }
}

/// `start/end`, where either may be a period.
pub(super) fn interval(part: &Part) -> Result<[i64; 2], Error> {
    let text = part.needed_text()?;
    let edge = |own: &str, other: &str, sign| {
        let moved = || own.parse::<Period>().ok()?.add_to(iso_millis(other)?, sign, Zone::UTC);
        iso_millis(own).or_else(moved)
    };
    let edges = |(start, end)| Some([edge(start, end, -1)?, edge(end, start, 1)?]);
    let span = text.split_once('/').and_then(edges).filter(|[start, end]| start <= end);
    span.ok_or_else(|| part.error(format!("`{text}` is no interval")))
}

/// Those of queries and of segments.
pub(super) fn granularities(spec: &Part) -> Result<[Granularity; 2], Error> {
    let segments = match spec.at("type").text()? {
        Some("uniform") | None => granularity(&spec.at("segmentGranularity"), "day")?,
        Some(_) => return Err(spec.at("type").unsupported()),
    };
    Ok([granularity(&spec.at("queryGranularity"), "none")?, segments])
}

fn granularity(part: &Part, usual: &str) -> Result<Granularity, Error> {
    let kind = if part.value.is_object() { part.at("type") } else { part.clone() };
    let origin = instant(&part.at("origin"))?;
    let buckets = match &*kind.text()?.unwrap_or(usual).to_ascii_lowercase() {
        "none" => Ok(Granularity::None),
        "all" => Ok(Granularity::All),
        "duration" => match part.at("duration").count()?.map(i64::try_from) {
            Some(Ok(millis @ 1..)) => {
                Ok(Granularity::Duration { millis, origin: origin.unwrap_or(0) })
            }
            _ => Err("it needs a duration above zero".to_owned()),
        },
        "period" => {
            let zone = part.at("timeZone").parse_if_set()?.unwrap_or(Zone::UTC);
            Granularity::period(part.at("period").parse()?, zone, origin)
        }
        name => {
            let named = NAMED.iter().find(|own| own.0 == name).ok_or_else(|| kind.unsupported())?;
            named.1.parse().and_then(|period| Granularity::period(period, Zone::UTC, None))
        }
    };
    buckets.map_err(|cause| part.error(cause))
}

fn during(spans: Vec<[i64; 2]>) -> Filter {
    Filter::Test(TIME.to_owned(), Test::During(spans))
}

/// The `intervals`, widened to whole segments.
pub(super) fn batch_window(spec: &Part, segments: Granularity) -> Result<Option<Filter>, Error> {
    let spans = spec.at("intervals").each(|part| {
        let [start, end] = interval(part)?;
        if segments == Granularity::All {
            return Ok([start, end]);
        }
        let widened = segments.floor(start).zip(segments.ceil(end));
        widened.map(Into::into).ok_or_else(|| part.error("it is beyond the calendar"))
    })?;
    Ok((!spans.is_empty()).then(|| during(spans)))
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}

/// How long one of a supervisor's tasks reads.
pub(super) fn task_duration(io: &Part) -> Result<Duration, Error> {
    let (part, now) = (io.at("taskDuration"), now());
    let Some(period) = part.parse_if_set::<Period>()? else { return Ok(Duration::from_secs(3600)) };
    let millis = period.add_to(now, 1, Zone::UTC).and_then(|end| u64::try_from(end - now).ok());
    millis
        .filter(|&millis| millis > 0)
        .map(Duration::from_millis)
        .ok_or_else(|| part.error("it is too long or too short"))
}

/// The times of messages that are neither late nor early.
pub(super) fn stream_window(io: &Part) -> Result<Option<Filter>, Error> {
    let now = now();
    let moved = |key, from, sign| {
        let part = io.at(key);
        let beyond = || part.error("it is too long");
        let add = |period: Period| period.add_to(from, sign, Zone::UTC).ok_or_else(beyond);
        part.parse_if_set()?.map(add).transpose()
    };
    let fixed = io.at("lateMessageRejectionStartDateTime");
    let first = match (instant(&fixed)?, moved("lateMessageRejectionPeriod", now, -1)?) {
        (Some(_), Some(_)) => {
            return Err(fixed.error("it cannot go with lateMessageRejectionPeriod"));
        }
        (fixed, recent) => fixed.or(recent),
    };
    let task_end = now + task_duration(io)?.as_millis() as i64;
    let last = moved("earlyMessageRejectionPeriod", task_end, 1)?;
    let span = [first.unwrap_or(i64::MIN), last.unwrap_or(i64::MAX).saturating_add(1)];
    Ok(first.or(last).map(|_| during(vec![span])))
}
