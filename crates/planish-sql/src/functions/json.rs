//! `from_json` and `to_json`: between JSON in a text column and typed values.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{Result, plan_err};
use planish_decode::{ColumnDecoder, Rules};
use planish_io::Cells;
use planish_io::columns::{fit, usual_field};
use planish_schema::{Record, RecordId, Schema, SchemaError, Slot, Type, hive, spl};

use super::{Function, nullable, refused};

/// `from_json` with one type.
#[derive(Debug)]
pub(crate) struct FromJson {
    ty: String,
    decoder: ColumnDecoder,
}

impl FromJson {
    /// `ty` is one type or a list of fields, in SPL or as Hive spells it.
    pub fn new(ty: &str) -> Result<Self, String> {
        let schema = spl::parse_type(ty).or_else(|not_spl| {
            in_hive(ty)
                .map_err(|not_hive| format!("bad type\nas SPL, {not_spl}\nas Hive, {not_hive}"))
        })?;
        let rules = Rules::READER.for_schema(&schema);
        let decoder = ColumnDecoder::of_values(schema, rules).map_err(|error| error.to_string())?;
        Ok(Self { ty: ty.to_owned(), decoder })
    }

    /// How a plan shows its call on `argument`.
    pub fn show(&self, argument: &str) -> String {
        format!("from_json({argument}, '{}')", self.ty)
    }
}

/// Hive's `ty` as the only field of a record.
fn in_hive(ty: &str) -> Result<Schema, SchemaError> {
    hive::parse_type(ty).or_else(|error| {
        // Only a list of columns starts with two words.
        let head = ty.split(['<', '(']).next().unwrap_or_default();
        if !head.trim().contains([' ', '\t', '\n', ':']) {
            return Err(error);
        }
        let Schema { mut records, root, .. } = hive::parse_columns(ty)?;
        let value = planish_schema::Field::new("value", Slot::nullable(Type::Record(root)));
        let wrapper = RecordId(records.len());
        records.push(Record { name: None, fields: vec![value] });
        Ok(Schema::new(records, wrapper))
    })
}

impl Function for FromJson {
    fn name(&self) -> String {
        self.show("")
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        match usual_field(&arguments[0]).data_type() {
            DataType::Utf8 | DataType::Binary => Ok(self.decoder.field("")),
            DataType::Struct(_) | DataType::List(_) | DataType::Map(..) => {
                plan_err!("from_json reads text, and this value is parsed already; see to_json")
            }
            other => plan_err!("from_json reads text, and this value is {other}"),
        }
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let texts = fit(&arguments[0], &DataType::Utf8)?;
        let values = self.decoder.decode(texts.as_string(), |_, mut cause| {
            if !cause.field.is_empty() {
                cause.expected += &format!(" at `{}`", std::mem::take(&mut cause.field));
            }
            cause.expected += " in the text of from_json";
            Err(cause)
        });
        values.map_err(refused)
    }
}

impl PartialEq for FromJson {
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty
    }
}

impl Eq for FromJson {}

impl Hash for FromJson {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.ty.hash(state);
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct ToJson;

impl Function for ToJson {
    fn name(&self) -> String {
        "to_json".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        match arguments {
            [_] => Ok(nullable(DataType::Utf8)),
            _ => plan_err!("to_json takes one value"),
        }
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let field = usual_field(&fields[0]);
        Ok(Arc::new(Cells::to_json(&field, &fit(&arguments[0], field.data_type())?)?))
    }
}
