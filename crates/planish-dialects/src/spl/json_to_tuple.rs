//! JSONToTuple as a step.

use std::fmt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch};
use arrow_schema::{ArrowError, SchemaRef};
use arrow_select::filter::filter_record_batch;
use arrow_select::zip::zip;
use planish_decode::{Cause, ColumnDecoder, Rules};
use planish_engine::{Applied, Compute, Transform};
use planish_io::Error;
use planish_schema::spl::{Attribute, Tuple, Type};
use planish_schema::{Schema, Selection};

use super::Checked;
use super::clauses::{CONTAINER, Clauses, STRING, STRING_OR_NULL};
use super::outline::Outline;

pub(super) const PARAMETERS: &[&str] = &[
    "inputAttribute",
    "jsonStringAttribute",
    "targetAttribute",
    "jsonStringOutputAttribute",
    "ignoreParsingError",
    "prefixToIgnore",
];

#[derive(Clone, Debug)]
pub(super) struct JsonToTuple {
    /// The input attribute that has the JSON, and the output attribute that gets it as it is.
    text: usize,
    text_output: Option<usize>,
    /// The output attribute that the JSON fills, unless it fills the whole tuple.
    target: Option<usize>,
    decoder: Arc<ColumnDecoder>,
    outline: Outline,
    has_error_port: bool,
    description: String,
}

/// The input tuples on which a JSONToTuple fails.
#[derive(Clone, Debug)]
pub(super) struct ErrorPort(pub JsonToTuple);

struct BoundErrorPort(JsonToTuple, SchemaRef);

impl JsonToTuple {
    pub fn new(clauses: &Clauses, input: &Tuple, output: &Arc<Tuple>) -> Checked<Self> {
        let named = clauses.input_attribute("jsonStringAttribute")?;
        let named = named.unwrap_or_else(|| clauses.usual_json_attribute(input));
        let text = clauses.attribute(("input", input), &named, STRING)?;
        let of_output = |parameter, kind| {
            let name = clauses.text(parameter)?;
            name.map(|name| clauses.attribute(("output", output), &name, kind)).transpose()
        };
        let target = of_output("targetAttribute", CONTAINER)?;
        let text_output = of_output("jsonStringOutputAttribute", STRING_OR_NULL)?;
        let outline = Outline::new(clauses, input, output)?;

        // Where the JSON has no value, a copied one stays; so there it is read as null.
        let mut attributes = output.attributes.clone();
        for (attribute, _) in attributes.iter_mut().zip(&outline.copies).filter(|it| it.1.is_some())
        {
            attribute.ty = Type::Optional(attribute.ty.clone().into());
        }
        let ignored_prefix = clauses.text("prefixToIgnore")?.map(|it| it.value).unwrap_or_default();
        let schema = |tuple| Schema { ignored_prefix, ..Schema::from(tuple) };
        let decoder = match target.map(|index| &output.attributes[index].ty) {
            None => ColumnDecoder::of_records(schema(Tuple::new(attributes).into()), Rules::SPL),
            Some(Type::Tuple(tuple)) => {
                ColumnDecoder::of_records(schema(tuple.clone()), Rules::SPL)
            }
            Some(list) => {
                let wrapper = Tuple::new(vec![Attribute::new("value", list.clone())]);
                ColumnDecoder::of_values(schema(wrapper.into()), Rules::SPL)
            }
        };
        let filled = target.map_or("the tuple", |index| &output.attributes[index].name);
        Ok(Self {
            text,
            text_output,
            target,
            decoder: decoder.map_err(|error| clauses.refuse(error))?.into(),
            outline,
            has_error_port: clauses.invocation.outputs.len() == 2,
            description: format!("fill {filled} from the JSON in {}", named.value),
        })
    }

    /// The values of the good texts, and the bad ones by their rows.
    fn parse(&self, input: &RecordBatch) -> Result<(ArrayRef, Vec<(usize, Cause)>), Cause> {
        let mut failed = Vec::new();
        let parsed = self.decoder.decode(input.column(self.text).as_string(), |row, cause| {
            failed.push((row, cause));
            Ok(())
        })?;
        Ok((parsed, failed))
    }

    fn attribute(
        &self,
        index: usize,
        parsed: &ArrayRef,
        input: &RecordBatch,
    ) -> Result<ArrayRef, ArrowError> {
        let values = match self.target {
            _ if self.text_output == Some(index) => input.column(self.text),
            None => parsed.as_struct().column(index),
            Some(target) if target == index => parsed,
            Some(_) => return self.outline.column(index, input),
        };
        let has_other = self.target.is_some() || self.outline.copies[index].is_some();
        match values.nulls().filter(|_| has_other) {
            None => Ok(values.clone()),
            Some(nulls) if nulls.null_count() == values.len() => self.outline.column(index, input),
            Some(nulls) => {
                let has_value = BooleanArray::new(nulls.inner().clone(), None);
                zip(&has_value, values, &self.outline.column(index, input)?)
            }
        }
    }
}

/// For each of `rows` rows, whether its being among the `failed` is as `wanted`.
fn mask(rows: usize, failed: &[(usize, Cause)], wanted: bool) -> BooleanArray {
    let mut mask = vec![!wanted; rows];
    failed.iter().for_each(|&(row, _)| mask[row] = wanted);
    mask.into()
}

impl Transform for JsonToTuple {
    fn schema(&self) -> SchemaRef {
        self.outline.schema()
    }

    fn apply(&self, input: &RecordBatch) -> Result<Applied, Cause> {
        let (parsed, failed) = self.parse(input)?;
        let kept = (!failed.is_empty()).then(|| mask(input.num_rows(), &failed, false));
        let good = kept.as_ref().map(|kept| filter_record_batch(input, kept)).transpose()?;
        let good = good.as_ref().unwrap_or(input);
        let batch = self.outline.tuples(|index| self.attribute(index, &parsed, good))?;
        Ok(Applied { batch, kept, failed: if self.has_error_port { Vec::new() } else { failed } })
    }
}

impl Transform for BoundErrorPort {
    fn schema(&self) -> SchemaRef {
        self.1.clone()
    }

    fn apply(&self, input: &RecordBatch) -> Result<Applied, Cause> {
        let kept = mask(input.num_rows(), &self.0.parse(input)?.1, true);
        Ok(Applied::keeping(filter_record_batch(input, &kept)?, kept))
    }
}

impl Compute for JsonToTuple {
    fn reads(&self, _: &Selection) -> Selection {
        Selection::All
    }

    fn bind(&self, _: &SchemaRef) -> Result<Box<dyn Transform>, Error> {
        Ok(Box::new(self.clone()))
    }
}

impl Compute for ErrorPort {
    fn reads(&self, _: &Selection) -> Selection {
        Selection::All
    }

    fn bind(&self, input: &SchemaRef) -> Result<Box<dyn Transform>, Error> {
        Ok(Box::new(BoundErrorPort(self.0.clone(), input.clone())))
    }
}

impl fmt::Display for JsonToTuple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

impl fmt::Display for ErrorPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "keep the rows that cannot {}", self.0)
    }
}
