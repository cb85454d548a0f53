//! Gives rows another type. A column that has it already is passed on as it is; the others go
//! through JSON and the decoder, which alone knows the coercions.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StructArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use planish_decode::{Cause, Decoder, Rules};
use planish_io::{Cells, Error, columns};
use planish_schema::{
    Collection, Column, ColumnKind, Dynamic, Layout, Scalar, Selection, TimeFormats,
};

use super::{failed, nested, spell};
use crate::{Applied, Transform, Typing};

pub struct Conformer {
    layout: Layout,
    rules: Rules,
    /// For each column: the input's that has its name and type, if one has.
    same: Vec<Option<usize>>,
    /// The input's columns that no field stands for, if they make a record bad.
    extra: Vec<usize>,
    schema: SchemaRef,
}

impl Conformer {
    pub fn new(Typing { schema, rules }: &Typing, input: &Schema) -> Result<Self, Error> {
        let layout = Layout::new(schema.clone(), &Selection::All).map_err(Error::usage)?;
        Decoder::new(&layout, *rules).map_err(Error::usage)?;
        let same = layout.root.columns.iter().map(|(_, column)| {
            let (index, field) = input.column_with_name(column.field.name())?;
            let is_same =
                field.data_type() == column.field.data_type() && Dynamic::of(field).is_none();
            (is_same && has_no_rule(column)).then_some(index)
        });
        let fields = &schema[schema.root].fields;
        let is_known = |key: &String| {
            fields.iter().any(|field| field.name == *key || field.aliases.contains(key))
        };
        let extra = (0..input.fields().len())
            .filter(|&at| !rules.extra_fields && !is_known(input.field(at).name()));
        Ok(Self {
            same: same.collect(),
            extra: extra.collect(),
            schema: layout.arrow(),
            layout,
            // That is how a column of timestamps is written for the decoder.
            rules: Rules { timestamp_text: true, ..*rules },
        })
    }

    /// The selected columns, decoded from the JSON of the input's that can fill them.
    fn decode(&self, batch: &RecordBatch, selection: &Selection) -> Result<RecordBatch, Cause> {
        let schema = &self.layout.schema;
        let fields = schema[schema.root]
            .fields
            .iter()
            .filter(|field| selection.member(&field.name).is_some());
        let keys = fields.flat_map(|field| field.aliases.iter().chain([&field.name]));
        let read = keys
            .filter_map(|key| batch.schema_ref().index_of(key).ok())
            .chain(self.extra.iter().copied());
        let rows = StructArray::from(batch.project(&read.collect::<Vec<_>>()).map_err(failed)?);
        let rows: nested::Column =
            (Field::new_struct("", rows.fields().clone(), false), Arc::new(rows));
        let (field, rows) = with_millis(rows, &DataType::Struct(self.schema.fields().clone()))?;
        let cells = Cells::exact(&field, &rows).map_err(failed)?;
        let layout = Layout::new(schema.clone(), selection).map_err(failed)?;
        let (mut decoder, mut json) =
            (Decoder::new(&layout, self.rules).map_err(failed)?, Vec::new());
        for row in 0..rows.len() {
            json.clear();
            cells.json(row, &mut json);
            decoder.push(&json)?;
        }
        decoder.finish().map_err(failed)
    }
}

/// `column`, with milliseconds for each time where `wanted` has a long.
fn with_millis(column: nested::Column, wanted: &DataType) -> Result<nested::Column, Cause> {
    if column.0.data_type().is_temporal() && *wanted == DataType::Int64 {
        return spell::spell(column, &TimeFormats::default());
    }
    let wanted = nested::parts(wanted);
    let parts = nested::split(&column).into_iter().map(|part| {
        match wanted.iter().find(|field| field.name() == part.0.name()) {
            Some(field) => with_millis(part, field.data_type()),
            None => Ok(part),
        }
    });
    nested::join(column, parts.collect::<Result<_, _>>()?).map_err(failed)
}

/// Whether the column takes every value of its Arrow type.
fn has_no_rule(column: &Column) -> bool {
    match &column.kind {
        ColumnKind::Scalar(scalar) if scalar.widened() != scalar => false,
        ColumnKind::Scalar(scalar) => !matches!(
            scalar,
            Scalar::Null | Scalar::EmptyObject | Scalar::Uuid | Scalar::Enum(_) | Scalar::Fixed(_)
        ),
        ColumnKind::Dynamic(_) => false,
        ColumnKind::Struct(members) => {
            members.columns.iter().all(|(_, column)| has_no_rule(column))
        }
        ColumnKind::List(inner) | ColumnKind::Map(inner) => {
            inner.slot.collection == Collection::default() && has_no_rule(inner)
        }
    }
}

/// Whether `array`, which has the column's Arrow type, is null only where the schema allows it.
fn has_allowed_nulls(array: &ArrayRef, column: &Column, null_parents: usize) -> bool {
    let nulls = array.null_count();
    (column.slot.nullable || nulls <= null_parents)
        && match &column.kind {
            ColumnKind::Struct(members) => {
                let mut parts = array.as_struct().columns().iter().zip(&members.columns);
                parts.all(|(array, (_, column))| has_allowed_nulls(array, column, nulls))
            }
            ColumnKind::List(inner) => has_allowed_nulls(array.as_list::<i32>().values(), inner, 0),
            ColumnKind::Map(inner) => has_allowed_nulls(array.as_map().values(), inner, 0),
            _ => true,
        }
}

impl Transform for Conformer {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn apply(&self, batch: &RecordBatch) -> Result<Applied, Cause> {
        let mut selection = Selection::nothing();
        let kept = self.layout.root.columns.iter().zip(&self.same).map(|((_, column), same)| {
            let kept = same
                .map(|index| batch.column(index))
                .filter(|array| has_allowed_nulls(array, column, 0));
            if kept.is_none() {
                selection.add([column.field.name().as_str()], &Selection::All);
            }
            kept
        });
        let kept: Vec<_> = kept.collect();
        let decoded = match selection == Selection::nothing() && self.extra.is_empty() {
            true => Vec::new(),
            false => self.decode(batch, &selection)?.columns().to_vec(),
        };
        let mut decoded = decoded.iter();
        let columns =
            kept.into_iter().filter_map(|kept| kept.or_else(|| decoded.next()).map(Arc::clone));
        columns::batch(&self.schema, columns.collect(), batch.num_rows())
            .map(Applied::from)
            .map_err(failed)
    }
}
