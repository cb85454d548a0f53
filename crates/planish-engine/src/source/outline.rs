//! Inference that is spread over processes: each outlines its own share of the records, and the
//! merged outline gives all of them the type that one process would have learnt from the whole.

use std::ops::Range;

use planish_decode::{FeatureInferrer, Inferrer};
use planish_io::{Error, Input, Marks, avro_schema_text};
use planish_schema::Selection;
use serde::{Deserialize, Serialize};

use crate::{InputFormat, Job, Source};

/// What some records have shown of their type. Only the same version of planish can read it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    /// As [`Inferrer::save`] gives it.
    learnt: Option<String>,
    /// What documents have said of their features, each once.
    headings: Vec<Vec<u8>>,
    /// Each distinct schema of the Avro files, after the name of the first that has it.
    avro: Vec<(String, String)>,
}

impl Outline {
    /// The outline of all the shares, given in their order.
    pub fn merge(shares: impl IntoIterator<Item = Self>) -> Result<Self, Error> {
        let (mut whole, mut inferrer) = (Self::default(), Inferrer::new(Selection::All.into()));
        for share in shares {
            share.teach(&mut inferrer)?;
            for heading in share.headings {
                if !whole.headings.contains(&heading) {
                    whole.headings.push(heading);
                }
            }
            share.avro.into_iter().for_each(|(name, schema)| whole.add_avro(name, schema));
        }
        Ok(Self { learnt: Some(inferrer.save().map_err(Error::usage)?), ..whole })
    }

    fn add_avro(&mut self, name: String, schema: String) {
        if self.avro.iter().all(|(_, known)| *known != schema) {
            self.avro.push((name, schema));
        }
    }

    pub(super) fn teach(&self, inferrer: &mut Inferrer) -> Result<(), Error> {
        self.learnt.iter().try_for_each(|learnt| inferrer.load(learnt)).map_err(Error::usage)
    }

    pub(super) fn teach_features(&self, inferrer: &mut FeatureInferrer) -> Result<(), Error> {
        self.teach(inferrer.attributes())?;
        let headings: Vec<_> = self.headings.iter().map(Vec::as_slice).collect();
        inferrer.settle(0, &headings).map_err(Error::Limit)
    }

    /// Files with no records that have, between them, the type of all the Avro files.
    pub(super) fn avro_files(&self) -> Vec<Input> {
        self.avro.iter().map(|(name, schema)| Input::empty_avro(name, schema)).collect()
    }
}

impl Job {
    /// Outlines the parts of the records that the job reads.
    pub fn outline(&self) -> Result<Outline, Error> {
        let [(node, source)] = self.sources().collect::<Vec<_>>()[..] else {
            return Err(Error::usage("only a job with one source can be shared"));
        };
        let mut outline = Outline::default();
        if source.format == InputFormat::Avro {
            for input in &source.inputs {
                outline.add_avro(input.name().to_owned(), avro_schema_text(input)?);
            }
        } else if source.typing.is_none() {
            let (selection, lenient) = (&self.selections()[node], self.is_lenient(node));
            let learnt = match source.format.features() {
                Some(dialect) => {
                    let mut features =
                        source.survey(dialect, &self.settings, lenient, selection, false)?;
                    outline.headings = features.headings();
                    features.attributes().save()
                }
                None => source.inferrer(&self.settings, lenient, selection, false)?.0.save(),
            };
            outline.learnt = Some(learnt.map_err(Error::usage)?);
        }
        Ok(outline)
    }
}

impl Source {
    /// Whether `input` can be read in slices.
    pub fn can_divide(&self, input: &Input) -> Result<bool, Error> {
        self.with_marks(|marks| input.is_divisible(marks))
    }

    /// The records of `input` that start within about these `bytes`. See [`Input::slice`].
    pub fn slice(&self, input: &Input, bytes: Range<u64>) -> Result<Input, Error> {
        self.with_marks(|marks| input.slice(bytes, marks))
    }

    fn with_marks<T>(&self, work: impl FnOnce(Marks) -> Result<T, Error>) -> Result<T, Error> {
        match self.format {
            InputFormat::Avro => work(Marks::Avro),
            _ => work(Marks::Text(&self.framer(false)?)),
        }
    }
}
