//! Apache Druid's ingestion specs. A spec is one job: its source, the ingestion that its data schema
//! stands for, and one output.

mod columns;
mod filter;
mod format;
mod part;
mod source;
mod stream;
mod table;
mod time;

use std::sync::Arc;

use planish_engine::{Job, Rounds, Step};
use planish_io::{Error, Input};
use planish_sql::druid::{Ingestion, TimeFormat, Timestamp};
use serde_json::Value;

use crate::Setup;
use format::Format;
use part::Part;

#[derive(Clone)]
pub(crate) struct Spec(Value);

impl Spec {
    /// The spec that `text` is, if it is one.
    pub fn parse(text: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(text).ok()?;
        let is_spec = [&json, &json["spec"]].iter().any(|part| part.get("dataSchema").is_some());
        is_spec.then_some(Self(json))
    }

    pub fn job(&self, setup: &Setup) -> Result<Job, Error> {
        let mut job = self.build(setup, false)?;
        let stream = job.inputs().find(|input| input.inbox().is_some()).cloned();
        if let Some(stream) = stream {
            // As each of Druid's tasks, a new job has its own window of time.
            let io = Part::root(self.0.get("spec").unwrap_or(&self.0)).at("ioConfig");
            let (spec, setup) = (self.clone(), setup.clone());
            let renew = Arc::new(move || spec.job_on(&setup, || Ok(vec![stream.clone()])));
            job.rounds = Some(Rounds { lifetime: time::task_duration(&io)?, renew });
        }
        Ok(job)
    }

    pub fn explain(&self, setup: &Setup) -> Result<String, Error> {
        self.build(setup, true)?.explain()
    }

    fn build(&self, setup: &Setup, is_sketch: bool) -> Result<Job, Error> {
        let spec = Part::root(self.0.get("spec").unwrap_or(&self.0));
        let (io, tuning) = (spec.object("ioConfig")?, spec.object("tuningConfig")?);
        let has_stream = ["topic", "topicPattern", "stream"].iter().any(|key| io.at(key).is_set());
        self.job_on(setup, || match setup.inputs.as_deref() {
            Some([only]) if let Some(inbox) = only.inbox() => {
                Ok(vec![stream::input(&io, &tuning, Some(inbox.stream.clone()), setup)?])
            }
            Some(inputs) => Ok(inputs.to_vec()),
            None if is_sketch => source::sketch(&io),
            None if has_stream && !io.at("inputSource").is_set() => {
                Ok(vec![stream::input(&io, &tuning, None, setup)?])
            }
            None => source::inputs(&io),
        })
    }

    /// `inputs` is called once all else is known to be good.
    fn job_on(
        &self,
        setup: &Setup,
        inputs: impl FnOnce() -> Result<Vec<Input>, Error>,
    ) -> Result<Job, Error> {
        if let Some((name, _)) = setup.parameters.first() {
            return Err(Error::usage(format!("a spec has no parameter, such as `{name}`")));
        }
        let root = Part::root(&self.0);
        let spec = Part::root(self.0.get("spec").unwrap_or(&self.0));
        let (schema, io) = (spec.object("dataSchema")?, spec.object("ioConfig")?);
        let kind = root.at("type").if_set().unwrap_or(io.at("type"));
        let is_stream = match kind.text()? {
            Some("kafka" | "kinesis") => true,
            Some("index" | "index_parallel") | None => false,
            Some(_) => return Err(kind.unsupported()),
        };
        let format = Format::of(&schema, &io)?;
        let mut ingestion = ingestion(&schema, &format, is_stream.then_some(&io))?;
        ingestion.chunk_column = table::chunk_column(&schema, setup)?;
        let output = table::output(&schema, &io, is_stream, setup)?;
        let mut source = format.source(setup)?;

        let mut job = Job::default();
        (job.settings, job.counts_dropped) = (setup.settings.clone(), true);
        job.max_rejected = max_rejected(&spec.object("tuningConfig")?)?;
        source.inputs = inputs()?;
        let rows = ingestion.add_to(&mut job, source)?.good;
        if let Some(rejects) = &setup.rejects {
            job.add(&job.bad_ports(), Step::Write(rejects.clone()));
        }
        job.add(&[rows], Step::Write(output));
        Ok(job)
    }
}

/// `stream` is the `ioConfig` of a spec that reads one.
fn ingestion(schema: &Part, format: &Format, stream: Option<&Part>) -> Result<Ingestion, Error> {
    // The older form has these in its parser.
    let moved = |key| format.part.object(key)?.if_set().map_or_else(|| schema.object(key), Ok);
    let (time, transform) = (moved("timestampSpec")?, schema.object("transformSpec")?);
    let timestamp = Timestamp {
        column: time.at("column").text()?.unwrap_or("timestamp").to_owned(),
        format: time.at("format").parse_if_set()?.unwrap_or(TimeFormat::Auto),
        missing: time::instant(&time.at("missingValue"))?,
    };
    let transforms = transform.at("transforms").each(|one| match one.at("type").text()? {
        Some("expression") | None => {
            Ok((one.at("name").needed_text()?.to_owned(), one.at("expression").parse()?))
        }
        Some(_) => Err(one.at("type").unsupported()),
    })?;

    let granularity = schema.object("granularitySpec")?;
    let [query_granularity, segment_granularity] = time::granularities(&granularity)?;
    let window = match stream {
        Some(io) => time::stream_window(io)?,
        None => time::batch_window(&granularity, segment_granularity)?,
    };
    let own = transform.at("filter").if_set().map(|own| filter::parse(&own)).transpose()?;

    let (dimensions, discovery) =
        columns::dimensions(&moved("dimensionsSpec")?, format.discovers_keys()?)?;
    let metrics = schema.at("metricsSpec").each(columns::metric)?;
    let names = dimensions.iter().map(|one| &one.name).chain(metrics.iter().map(|one| &one.name));
    columns::check_distinct(names.map(String::as_str).chain([planish_sql::druid::TIME]), "column")?;
    Ok(Ingestion {
        fields: format.fields()?,
        timestamp,
        transforms,
        filters: own.into_iter().chain(window).collect(),
        dimensions,
        discovery,
        metrics,
        query_granularity,
        segment_granularity,
        chunk_column: None,
        rolls_up: granularity.at("rollup").flag(true)?,
    })
}

fn max_rejected(tuning: &Part) -> Result<Option<(u64, &'static str)>, Error> {
    const KEY: &str = "maxParseExceptions";
    let is_strict = tuning.at("reportParseExceptions").flag(false)?;
    Ok(if is_strict { Some(0) } else { tuning.at(KEY).count()? }.map(|most| (most, KEY)))
}
