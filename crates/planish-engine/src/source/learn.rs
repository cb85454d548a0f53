//! The type of a source that declares none: from its files' own, or from its records.

use std::sync::Arc;

use planish_decode::{Inferrer, Records, Rules};
use planish_io::{Error, Input, Origins, Outlet, Stopped, Worker, avro_schema, parquet_fields};
use planish_schema::{Layout, Scalar, Schema, Selection, Type};

use super::{InputFormat, Source, Typing};
use crate::Settings;

/// A schema that was learnt from records.
#[derive(Clone, Debug)]
pub struct Inferred {
    /// The schema.
    pub schema: Arc<Schema>,
    /// What the user should be told about it.
    pub notices: Vec<String>,
}

impl Inferred {
    /// The schema, with the rules under which its own records are read.
    pub fn typing(&self) -> Typing {
        Typing { schema: self.schema.clone(), rules: Rules::INFERRED }
    }
}

impl Source {
    /// Learns the type of the good records, whatever type is declared. A bad record is an error
    /// unless `lenient`.
    pub fn infer(&mut self, settings: &Settings, lenient: bool) -> Result<Inferred, Error> {
        if lenient || self.format.has_own_type() {
            self.make_repeatable(settings)?;
        }
        let (inferred, _) = self.learn(settings, lenient, &Selection::All, false)?;
        Layout::new(inferred.schema.clone(), &Selection::All).map_err(Error::Limit)?;
        Ok(inferred)
    }

    /// The schema of the selected parts of the records, or with `samples` of the first records.
    /// Also returns whether all were seen.
    pub(crate) fn learn(
        &self,
        settings: &Settings,
        lenient: bool,
        selection: &Selection,
        samples: bool,
    ) -> Result<(Inferred, bool), Error> {
        if self.format.has_own_type() {
            let schema = match self.format {
                InputFormat::Avro if let Some(outline) = &self.outline => {
                    avro_schema(&outline.avro_files())?
                }
                InputFormat::Avro => avro_schema(&self.inputs)?,
                _ => Schema::from_arrow(&parquet_fields(&self.inputs)?).into(),
            };
            return Ok((Inferred { schema, notices: Vec::new() }, true));
        }
        if let Some(writers) = self.writers(settings)? {
            return Ok((Inferred { schema: writers.schema()?, notices: Vec::new() }, true));
        }
        if let Some(dialect) = self.format.features() {
            return Ok((self.learn_features(dialect, settings, lenient, selection, false)?, true));
        }
        if let (InputFormat::Thrift, Some(typing)) = (self.format, &self.typing) {
            return Ok((Inferred { schema: typing.schema.clone(), notices: Vec::new() }, true));
        }
        let (inferrer, is_complete) = self.inferrer(settings, lenient, selection, samples)?;
        Ok((self.concluded(inferrer.finish_with(self.verbatim.as_ref())), is_complete))
    }

    /// What has learnt from the records, and whether it has seen all.
    pub(crate) fn inferrer(
        &self,
        settings: &Settings,
        lenient: bool,
        selection: &Selection,
        samples: bool,
    ) -> Result<(Inferrer, bool), Error> {
        let (framer, selection) = (self.framer(lenient)?, Arc::new(selection.clone()));
        if let Some(outline) = &self.outline {
            let mut inferrer = Inferrer::new(selection);
            return outline.teach(&mut inferrer).map(|()| (inferrer, true));
        }
        let mut scan = self.scan(&framer, settings, 0);
        if samples {
            let size: u64 = self.inputs.iter().filter_map(Input::size).sum();
            scan.max_chunks = (size / scan.chunk_size as u64 / 128).clamp(2, 64);
        }
        let inferrer = || Inferrer::new(selection.clone()).with_times(&self.times);
        let (learners, is_complete) = scan.run(|| Ok(Learner { inferrer: inferrer(), lenient }))?;
        let mut merged = inferrer();
        learners.into_iter().for_each(|learner| merged.merge(learner.inferrer));
        Ok((merged, is_complete))
    }

    pub(crate) fn concluded(&self, (mut schema, maps): (Schema, Vec<String>)) -> Inferred {
        if self.format == InputFormat::Csv && self.csv.is_none() {
            // A cell has no kind of its own, so a column of several is simply text.
            let types = schema
                .records
                .iter_mut()
                .flat_map(|record| &mut record.fields)
                .map(|field| &mut field.slot.ty);
            types.filter(|ty| **ty == Type::Any).for_each(|ty| *ty = Type::Scalar(Scalar::Text));
        }
        let notices = map_notices(maps).collect();
        Inferred { schema: schema.into(), notices }
    }
}

/// What the user is told of the objects at `paths`, which became maps.
pub(super) fn map_notices(paths: Vec<String>) -> impl Iterator<Item = String> {
    let notice =
        |path| format!("`{path}` has over 1,000 distinct keys, so it is one column, a map");
    paths.into_iter().map(notice)
}

struct Learner {
    inferrer: Inferrer,
    lenient: bool,
}

impl Worker<'_> for Learner {
    fn records(&mut self) -> &mut dyn Records {
        &mut self.inferrer
    }

    fn take(&mut self, origins: &Origins, outlet: &Outlet) -> Result<(), Stopped> {
        self.inferrer.settle(outlet.chunk()).map_err(Error::Limit)?;
        origins.check(self.lenient)
    }
}
