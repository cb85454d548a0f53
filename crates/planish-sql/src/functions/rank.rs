//! The order of values that a schema declares, but that have no Arrow type: a union of numbers, or
//! a field of a recursive record. Their text would put 10 before 9.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, LargeBinaryBuilder, StringArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::Result;
use datafusion::logical_expr::Expr;
use planish_decode::Number;
use planish_io::columns::fit;
use planish_schema::Dynamic;

use super::{AsText, Function, nullable};

/// No column has this type, so it marks a rank.
const RANK: DataType = DataType::LargeBinary;
/// UTF-8 has no such byte.
const BEFORE_TEXT: u8 = 0xff;

pub(crate) fn is_ranked(field: &Field) -> bool {
    Dynamic::of(field) == Some(Dynamic::Declared)
}

/// Bytes that sort as such a value does: numbers by size, and then all else as text. Any other
/// value stays as it is.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rank {
    /// Whether [`Unrank`] can undo it. If not, `1` and `1.0` are equal.
    pub keeps_text: bool,
}

impl Function for Rank {
    fn name(&self) -> String {
        if self.keeps_text { "ranked" } else { "order_of" }.to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        let rank = nullable(if self.keeps_text { RANK } else { DataType::Utf8 });
        Ok(if is_ranked(&arguments[0]) { rank } else { (*arguments[0]).clone() })
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], out: &Field) -> Result<ArrayRef> {
        if !is_ranked(&fields[0]) {
            return Ok(arguments[0].clone());
        }
        let (jsons, texts) =
            (fit(&arguments[0], &DataType::Utf8)?, AsText.invoke(arguments, fields, out)?);
        let (mut ranks, mut rank) = (LargeBinaryBuilder::new(), Vec::new());
        for (json, text) in jsons.as_string::<i32>().iter().zip(texts.as_string::<i32>()) {
            rank.clear();
            let number = json.and_then(|json| Number::parse(json.as_bytes()));
            number.inspect(|number| number.write_sort_key(&mut rank));
            if self.keeps_text || number.is_none() {
                rank.push(BEFORE_TEXT);
                rank.extend(text.unwrap_or_default().bytes());
            }
            ranks.append_option(text.map(|_| &rank));
        }
        let ranks = ranks.finish();
        if self.keeps_text {
            return Ok(Arc::new(ranks));
        }
        // A window cannot be ordered by bytes. A character for each sorts alike.
        let spelt = |rank: &[u8]| rank.iter().map(|&byte| char::from(byte)).collect::<String>();
        Ok(Arc::new(ranks.iter().map(|rank| rank.map(spelt)).collect::<StringArray>()))
    }

    fn simplify(&self, arguments: &[Expr], fields: &[FieldRef]) -> Result<Option<Expr>> {
        Ok((!is_ranked(&fields[0])).then(|| arguments[0].clone()))
    }
}

/// The text of a [`Rank`]. Any other value stays as it is.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Unrank;

impl Function for Unrank {
    fn name(&self) -> String {
        "unranked".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        let is_rank = *arguments[0].data_type() == RANK;
        Ok(if is_rank { nullable(DataType::Utf8) } else { (*arguments[0]).clone() })
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let Some(ranks) = arguments[0].as_binary_opt::<i64>() else {
            return Ok(arguments[0].clone());
        };
        let texts = ranks.iter().map(|rank| rank?.rsplit(|&byte| byte == BEFORE_TEXT).next());
        Ok(Arc::new(StringArray::try_from_binary(texts.collect())?))
    }

    fn simplify(&self, arguments: &[Expr], fields: &[FieldRef]) -> Result<Option<Expr>> {
        Ok((*fields[0].data_type() != RANK).then(|| arguments[0].clone()))
    }
}
