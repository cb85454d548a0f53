//! A dynamic value as text, for the places where SQL needs one type.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::Result;
use planish_io::columns::{fit, usual_field};
use planish_io::{dynamic_as_text, text_schema};
use planish_schema::Dynamic;

use super::Function;

/// Whether a function that knows nothing of dynamic values could meet one's JSON. A struct's fields
/// keep their marks wherever it goes; a list's elements may not.
pub(crate) fn is_dynamic(field: &Field) -> bool {
    match field.data_type() {
        DataType::List(element) => is_dynamic(element),
        DataType::Map(entry, _) if let DataType::Struct(pair) = entry.data_type() => {
            is_dynamic(&pair[1])
        }
        _ => Dynamic::of(field).is_some(),
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct AsText;

impl Function for AsText {
    fn name(&self) -> String {
        "text".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok(text_schema(&Schema::new([Arc::new(usual_field(&arguments[0]))])).field(0).clone())
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let schema = Schema::new(vec![usual_field(&fields[0]).with_nullable(true)]);
        let column = fit(&arguments[0], schema.field(0).data_type())?;
        let (text, batch) =
            (text_schema(&schema), RecordBatch::try_new(schema.into(), vec![column])?);
        Ok(dynamic_as_text(&batch, &text)?.column(0).clone())
    }
}
