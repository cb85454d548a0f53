//! A spec's data schema, and the steps that it compiles to.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use datafusion::arrow::datatypes::{Fields, Schema, SchemaRef};
use datafusion::common::Column;
use datafusion::logical_expr::Expr;
use planish_engine::{Compiled, Job, Ports, Query, Source, Step};
use planish_io::Error;
use planish_schema::Selection;

use super::column::Kind;
use super::dimension::{self, Dimension, Discovery, Storage};
use super::field::Extractor;
use super::filter::Filter;
use super::granularity::Granularity;
use super::metric::Metric;
use super::operation::Typed;
use super::rollup;
use super::scope::Scope;
use super::survey::{Survey, sighting};
use super::syntax::Expression;
use super::timestamp::{Timestamp, on_calendar};
use super::watch::Watch;
use crate::compute::{self, Project};
use crate::error::failure;
use crate::names::unused;

/// The name of a row's time.
pub const TIME: &str = "__time";

/// What is done with each record, in this order.
#[derive(Clone, Debug)]
pub struct Ingestion {
    /// The flatten fields, by name.
    pub fields: Vec<(String, Extractor)>,
    /// The time.
    pub timestamp: Timestamp,
    /// The transforms, by name.
    pub transforms: Vec<(String, Expression)>,
    /// What a row must pass to be kept.
    pub filters: Vec<Filter>,
    /// The dimensions that are listed.
    pub dimensions: Vec<Dimension>,
    /// Those that are not.
    pub discovery: Option<Discovery>,
    /// The metrics.
    pub metrics: Vec<Metric>,
    /// What the time is rounded down to.
    pub query_granularity: Granularity,
    /// What it is never rounded below.
    pub segment_granularity: Granularity,
    /// The name of one more column, for the start of each row's segment.
    pub chunk_column: Option<String>,
    /// Whether rows with the same time and dimensions become one.
    pub rolls_up: bool,
}

/// An ingestion of one source.
#[derive(Debug)]
struct Ingest {
    spec: Ingestion,
    reads: Selection,
    survey: Survey,
}

/// The expressions of a spec, for some columns.
struct Parts {
    time: Expr,
    filter: Option<Expr>,
    truncated: Typed,
    dimensions: Vec<(Dimension, Typed)>,
    /// Each metric, and then the times that a rollup needs.
    metrics: Vec<(String, Typed)>,
}

impl Ingestion {
    /// Adds `source` and the steps to `job`. What is wrong whatever the data is refused now.
    pub fn add_to(self, job: &mut Job, mut source: Source) -> Result<Ports, Error> {
        let no_columns = Fields::empty();
        let all = Scope::new(&self, &no_columns);
        self.transforms
            .iter()
            .try_for_each(|own| all.row(&own.0).map(drop))
            .map_err(Error::usage)?;
        let used = Scope::new(&self, &no_columns);
        self.parts(&used).map_err(Error::usage)?;
        let named = used.reads.into_inner();
        let keys = self.discovery.as_ref().filter(|discovery| discovery.takes_keys);
        let reads = if keys.is_some() { Selection::All } else { named.clone() };
        let takes_objects = keys.is_some_and(|discovery| discovery.storage == Storage::Auto);
        source.verbatim = Some(if takes_objects { Selection::All } else { named });
        source.make_repeatable(&job.settings)?;
        let survey = Survey { source: source.clone(), settings: job.settings.clone() };
        let records = job.read(source).good;
        Ok(job.add(&[records], Step::Query(Arc::new(Ingest { spec: self, reads, survey }))))
    }

    fn parts(&self, scope: &Scope) -> Result<Parts, String> {
        let time = self.timestamp.parse(scope.input(&self.timestamp.column)?).expr;
        let filter = (!self.filters.is_empty()).then(|| Filter::All(self.filters.clone()));
        let filter = filter.map(|filter| filter.compile(scope)).transpose()?;
        let (mut metrics, mut times) = (Vec::new(), Vec::new());
        for metric in &self.metrics {
            let within = |cause| format!("the metric `{}`: {cause}", metric.name);
            metrics.push((metric.name.clone(), metric.value(scope).map_err(within)?));
            let time = metric.time(scope).map_err(within)?.filter(|_| self.rolls_up);
            times.extend(time.map(|time| (format!("{TIME} of {}", metric.name), time)));
        }
        metrics.append(&mut times);
        let (truncated, dimensions) =
            (self.truncate(scope.row(TIME)?), dimension::inputs(self, scope)?);
        Ok(Parts { time, filter, truncated, dimensions, metrics })
    }

    fn truncate(&self, time: Typed) -> Typed {
        let (query, segment) = (self.query_granularity, self.segment_granularity);
        if query == Granularity::None {
            return Typed { kind: Kind::Time, ..time };
        }
        time.then("truncate", Kind::Time, move |values| {
            let time = values[0].whole()?;
            match query.floor(time).max(segment.floor(time)).map(on_calendar) {
                Some(Some(start)) => Ok(start.into()),
                // The one bucket of `all` has no start on the calendar.
                Some(None) if query == Granularity::All => Ok(0.into()),
                _ => values[0].misfit("a time whose bucket is within the calendar"),
            }
        })
    }
}

fn chunk(time: Typed, segments: Granularity) -> Typed {
    time.then("chunk", Kind::Time, move |values| {
        match segments.floor(values[0].whole()?).and_then(on_calendar) {
            Some(start) => Ok(start.into()),
            None => values[0].misfit("a time whose segment is within the calendar"),
        }
    })
}

impl Parts {
    /// The steps that end in `columns`, and the type of their rows.
    fn steps(&self, scope: &Scope, columns: Vec<(String, Typed)>) -> (Vec<Step>, SchemaRef) {
        let mut taken = HashSet::new();
        let fields =
            columns.iter().map(|(name, value)| value.kind.field(&unused(name, &mut taken)));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let columns: Vec<_> = columns.into_iter().map(|(name, value)| (name, value.expr)).collect();

        let later = columns.iter().map(|(_, expr)| expr).chain(&self.filter);
        let used: HashSet<_> = later.flat_map(Expr::column_refs).map(Column::name).collect();
        let kept = scope.columns.iter().map(|key| key.name()).filter(|key| used.contains(&***key));
        let kept = kept.map(|key| (key.clone(), Column::new_unqualified(key).into()));
        let timed = kept.chain([(scope.time_column.clone(), self.time.clone())]).collect();

        let mut steps = vec![Step::Compute(Arc::new(Project { columns: timed, result: None }))];
        steps
            .extend(self.filter.clone().map(|test| Step::Compute(Arc::new(compute::Filter(test)))));
        steps.push(Step::Compute(Arc::new(Project { columns, result: Some(schema.clone()) })));
        (steps, schema)
    }
}

impl Ingest {
    fn is_stream(&self) -> bool {
        self.survey.source.inputs.iter().any(|input| input.inbox().is_some())
    }

    /// As [`Storage::kind`]. But a stream's lists stay lists, since a later one may be longer.
    fn kind(&self, storage: Storage, input: &Kind) -> Option<Kind> {
        let is_list = matches!((storage, input), (Storage::Text(_), Kind::List(_)));
        storage.kind(input).or((self.is_stream() && is_list).then(|| Kind::Text.list()))
    }
}

impl Query for Ingest {
    fn reads(&self) -> Selection {
        self.reads.clone()
    }

    fn compile(&self, tables: &[SchemaRef], _: &[u64]) -> Result<Compiled, Error> {
        let scope = Scope::new(&self.spec, tables[0].fields());
        let mut parts = self.spec.parts(&scope).map_err(Error::usage)?;
        // Only a value makes a discovered dimension, and gives a stream's `auto` one its type.
        let is_listed = |name: &str| self.spec.dimensions.iter().any(|one| one.name == name);
        parts.dimensions.retain(|(one, input)| {
            let waits = !is_listed(&one.name) || (self.is_stream() && one.storage == Storage::Auto);
            !waits || input.kind != Kind::Null
        });
        let open = parts
            .dimensions
            .iter()
            .filter(|(one, input)| self.kind(one.storage, &input.kind).is_none());
        let open: Vec<_> = open
            .map(|(one, input)| (one.name.clone(), sighting(one.storage, input.clone())))
            .collect();
        let mut surveyed = match open.len() {
            0 => Vec::new(),
            count => self.survey.run(&tables[0], parts.steps(&scope, open).0, count)?,
        }
        .into_iter();

        let mut columns = vec![(TIME.to_owned(), parts.truncated.clone())];
        for (Dimension { name, storage }, input) in &parts.dimensions {
            let kind = match self.kind(*storage, &input.kind).or_else(|| surveyed.next()) {
                Some(Kind::Null) if !is_listed(name) => continue,
                Some(Kind::Null) => Kind::Text,
                kind => kind.unwrap_or(Kind::Any),
            };
            columns.push((name.clone(), storage.convert(input.clone(), kind)));
        }
        let segments = self.spec.segment_granularity;
        columns.extend(
            self.spec
                .chunk_column
                .clone()
                .map(|name| (name, chunk(parts.truncated.clone(), segments))),
        );
        let keys = columns.len();
        columns.extend(parts.metrics.iter().cloned());
        let (mut steps, rows) = parts.steps(&scope, columns);
        if self.survey.is_inferred() {
            steps.insert(0, Step::Compute(Arc::new(Watch(self.reads.clone()))));
        }
        let merge = self.spec.rolls_up.then(|| rollup::plan(&rows, keys, &self.spec.metrics));
        let merge = merge.transpose().map_err(failure)?.map(|merge| Arc::new(merge) as _);
        Ok(Compiled::new(vec![(0, steps)], merge))
    }
}

impl fmt::Display for Ingest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spec = &self.spec;
        for (name, extractor) in &spec.fields {
            match extractor {
                Extractor::Path(path) => writeln!(f, "field {name} = {path}")?,
                Extractor::Jq(program) => writeln!(f, "field {name} = jq {program:?}")?,
            }
        }
        writeln!(f, "time from {}", spec.timestamp.column)?;
        let no_columns = Fields::empty();
        let scope = Scope::new(spec, &no_columns).with_every_name();
        let Ok(Parts { filter, .. }) = spec.parts(&scope) else { return Ok(()) };
        for (name, _) in &spec.transforms {
            let value = scope.row(name).map(|value| crate::show::show(&value.expr));
            writeln!(f, "transform {name} = {}", value.unwrap_or_default())?;
        }
        filter.into_iter().try_for_each(|test| writeln!(f, "{}", compute::Filter(test)))?;
        let listed = spec.dimensions.iter().map(|one| &*one.name);
        let dimensions = listed.chain(spec.discovery.as_ref().map(|_| "those that are discovered"));
        let metrics = spec.metrics.iter().map(|one| &*one.name);
        for (title, names) in
            [("dimensions", Vec::from_iter(dimensions)), ("metrics", metrics.collect())]
        {
            writeln!(
                f,
                "{title}: {}",
                if names.is_empty() { "none".into() } else { names.join(", ") }
            )?;
        }
        write!(f, "rollup: {}", if spec.rolls_up { "on" } else { "off" })
    }
}
