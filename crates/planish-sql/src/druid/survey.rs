//! Settles the types of dimensions that only their values can tell: whether a string dimension ever
//! has two values, and how far an `auto` dimension widens. It is a job of its own, which ends as
//! soon as no further record could change the answer.

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{Int64Type, SchemaRef};
use planish_decode::Rules;
use planish_engine::{Job, Output, Settings, Source, Step, Typing};
use planish_io::{Error, Format, Options, Scratch, Target};
use planish_schema::Schema;

use super::column::Kind;
use super::dimension::Storage;
use super::operation::Typed;
use super::value::Value;

// What has been seen in a column, as bits.
const LONG: i64 = 1;
const DOUBLE: i64 = 2;
const TEXT: i64 = 4;
const LIST: i64 = 8;
const NESTED: i64 = 16;
/// Nothing that follows can matter.
const SETTLED: i64 = 32;

#[derive(Debug)]
pub(super) struct Survey {
    pub source: Source,
    pub settings: Settings,
}

/// What each value of `input` shows.
pub(super) fn sighting(storage: Storage, input: Typed) -> Typed {
    let of_item = |item: &Value| match item {
        Value::Null => 0,
        Value::Boolean(_) | Value::Long(_) => LONG,
        Value::Double(_) => DOUBLE,
        Value::Text(_) => TEXT,
        Value::Array(_) | Value::Object(_) => NESTED | SETTLED,
    };
    input.then("shape", Kind::Long, move |values| {
        let value = &values[0];
        Ok(Value::Long(match storage {
            Storage::Text(handling)
                if value.items().len() > 1 && handling.texts(value).len() > 1 =>
            {
                TEXT | LIST | SETTLED
            }
            Storage::Text(_) if !value.is_null() => TEXT,
            _ => {
                let list = if matches!(value, Value::Array(_)) { LIST } else { 0 };
                value.items().iter().fold(list, |seen, item| seen | of_item(item))
            }
        }))
    })
}

impl Survey {
    pub fn is_inferred(&self) -> bool {
        self.source.typing.is_none() && !self.source.format.has_own_type()
    }

    /// The kind of each of the `count` columns of sightings that `steps` make of `records`. It is
    /// null for one that has no value.
    pub fn run(
        &self,
        records: &SchemaRef,
        steps: Vec<Step>,
        count: usize,
    ) -> Result<Vec<Kind>, Error> {
        let mut source = self.source.clone();
        if self.is_inferred() {
            let schema = Schema::from_arrow(records.fields()).into();
            source.typing = Some(Typing { schema, rules: Rules::LAX });
        }
        let mut job = Job::default();
        // Ending this job early must not end the other.
        job.settings = Settings { progress: Default::default(), ..self.settings.clone() };
        let read = job.read(source).good;
        let rows = steps.into_iter().fold(read, |rows, step| job.add(&[rows], step).good);
        // Bad records have no say. The job itself reports them.
        let scratch = Scratch::new()
            .map_err(|source| Error::Write { name: "the temporary folder".to_owned(), source })?;
        let target = Target::File(scratch.path().join("rejects"));
        let ignored = Output { target, format: Format::Ndjson, options: Options::default() };
        job.add(&job.bad_ports(), Step::Write(ignored));

        let mut seen = vec![0; count];
        for batch in job.batches(rows)? {
            self.settings.progress.check()?;
            for (seen, column) in seen.iter_mut().zip(batch?.columns()) {
                *seen |= column.as_primitive::<Int64Type>().values().iter().fold(0, |a, b| a | b);
            }
            if seen.iter().all(|seen| seen & SETTLED != 0) {
                break;
            }
        }
        Ok(seen.into_iter().map(kind).collect())
    }
}

fn kind(seen: i64) -> Kind {
    let item = match seen & !(LIST | SETTLED) {
        NESTED.. => return Kind::Object,
        0 if seen == 0 => return Kind::Null,
        LONG => Kind::Long,
        DOUBLE..TEXT => Kind::Double,
        _ => Kind::Text,
    };
    if seen & LIST == 0 { item } else { item.list() }
}
