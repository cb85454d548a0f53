//! Columns as one struct, so that a path can start at the record that they came from.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, StructArray};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Fields};
use datafusion::common::{Column, Result};
use datafusion::logical_expr::{Expr, lit};

use super::{Function, nullable};

/// It has the names of its arguments.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Record(pub Vec<String>);

impl Record {
    pub fn of(columns: &Fields) -> Expr {
        let names: Vec<_> = columns.iter().map(|column| column.name().clone()).collect();
        let columns = names.iter().map(|name| Expr::from(Column::new_unqualified(name)));
        // DataFusion calls no function without arguments.
        let arguments = columns.chain(names.is_empty().then(|| lit(0))).collect();
        Self(names).call(arguments)
    }

    fn members(&self, arguments: &[FieldRef]) -> Fields {
        self.0
            .iter()
            .zip(arguments)
            .map(|(name, field)| (**field).clone().with_name(name))
            .collect()
    }
}

impl Function for Record {
    fn name(&self) -> String {
        "record".to_owned()
    }

    fn field(&self, arguments: &[FieldRef]) -> Result<Field> {
        Ok(nullable(DataType::Struct(self.members(arguments))))
    }

    fn invoke(&self, arguments: &[ArrayRef], fields: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let (columns, rows) = (arguments[..self.0.len()].to_vec(), arguments[0].len());
        Ok(Arc::new(StructArray::try_new_with_length(self.members(fields), columns, None, rows)?))
    }
}
