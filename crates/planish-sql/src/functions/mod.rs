//! planish's own functions. Each is a [`Function`], which [`Udf`] shows to DataFusion.

mod elements;
mod json;
mod numbers;
mod path;
mod quantile;
mod rank;
mod record;
mod text;

use std::fmt::Debug;
use std::hash::Hash;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, UInt32Array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{DFSchema, DataFusionError, Result, ScalarValue};
use datafusion::logical_expr::simplify::{ExprSimplifyResult, SimplifyContext};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ExpressionPlacement, ReturnFieldArgs, ScalarFunctionArgs,
    ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use planish_decode::Cause;

pub(crate) use elements::{Cardinality, Elements, One};
pub(crate) use json::{FromJson, ToJson};
pub(crate) use numbers::{Arithmetic, Numeric, OrderOfText, Summand, Total};
pub(crate) use path::{PathCall, rpath_want};
pub(crate) use quantile::Quantile;
pub(crate) use rank::{Rank, Unrank, is_ranked};
pub(crate) use record::Record;
pub(crate) use text::{AsText, is_dynamic};

/// A function of whole columns.
pub(crate) trait Function: Debug + Eq + Hash + Send + Sync + Sized + 'static {
    /// It must differ between two functions that differ.
    fn name(&self) -> String;

    /// The result for such arguments, or why they will not do.
    fn field(&self, arguments: &[FieldRef]) -> Result<Field>;

    fn invoke(
        &self,
        arguments: &[ArrayRef],
        fields: &[FieldRef],
        result: &Field,
    ) -> Result<ArrayRef>;

    /// A simpler expression than its call, if there is one.
    fn simplify(&self, _arguments: &[Expr], _fields: &[FieldRef]) -> Result<Option<Expr>> {
        Ok(None)
    }

    /// Whether it only takes a part of its argument, so that it is best done before anything else.
    fn is_leaf(&self) -> bool {
        false
    }

    fn call(self, arguments: Vec<Expr>) -> Expr {
        ScalarUDF::from(Udf::new(self)).call(arguments)
    }

    /// The function that `expr` calls, if it is of this type, and the arguments.
    fn called_by(expr: &Expr) -> Option<(&Self, &[Expr])> {
        let Expr::ScalarFunction(call) = expr else { return None };
        let udf = (&**call.func.inner() as &dyn std::any::Any).downcast_ref::<Udf<Self>>()?;
        Some((&udf.function, &call.args))
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Udf<F> {
    function: F,
    name: String,
    signature: Signature,
}

impl<F: Function> Udf<F> {
    pub fn new(function: F) -> Self {
        Self {
            name: function.name(),
            function,
            signature: Signature::variadic_any(Volatility::Immutable),
        }
    }
}

/// The functions that a query can call by name.
pub(crate) fn named() -> Vec<Arc<ScalarUDF>> {
    let paths = path::RPATHS
        .map(|(name, want)| ScalarUDF::from(Udf::new(path::VaryingPath { name, want })));
    paths
        .into_iter()
        .chain([Udf::new(Cardinality).into(), Udf::new(ToJson).into()])
        .map(Arc::new)
        .collect()
}

pub(crate) fn field_of(expr: &Expr, schema: &DFSchema) -> Result<FieldRef> {
    Ok(expr.to_field(schema)?.1)
}

fn nullable(data_type: DataType) -> Field {
    Field::new("", data_type, true)
}

pub(crate) fn refused(cause: Cause) -> DataFusionError {
    DataFusionError::External(cause.into())
}

/// What `ScalarUDFImpl` requires of a function that has the fields `name` and `signature`, and that
/// gives its type through `return_field_from_args`.
macro_rules! typed_by_fields {
    () => {
        fn name(&self) -> &str {
            &self.name
        }

        fn signature(&self) -> &Signature {
            &self.signature
        }

        fn return_type(&self, _: &[DataType]) -> Result<DataType> {
            datafusion::common::internal_err!("{} is typed by its arguments' fields", self.name)
        }
    };
}
pub(crate) use typed_by_fields;

impl<F: Function> ScalarUDFImpl for Udf<F> {
    typed_by_fields!();

    fn return_field_from_args(&self, arguments: ReturnFieldArgs) -> Result<FieldRef> {
        Ok(self
            .function
            .field(arguments.arg_fields)?
            .with_name(&self.name)
            .with_nullable(true)
            .into())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let arrays = ColumnarValue::values_to_arrays(&call.args)?;
        let result = self.function.invoke(&arrays, &call.arg_fields, &call.return_field)?;
        if call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_))) {
            let scalar = ScalarValue::try_from_array(&result, 0)?;
            if scalar.data_type() == *result.data_type() {
                return Ok(ColumnarValue::Scalar(scalar));
            }
            // A scalar list has lost the marks on its elements.
            let first = UInt32Array::from_value(0, call.number_rows);
            return Ok(ColumnarValue::Array(take(&result, &first, None)?));
        }
        Ok(ColumnarValue::Array(result))
    }

    fn simplify(
        &self,
        arguments: Vec<Expr>,
        context: &SimplifyContext,
    ) -> Result<ExprSimplifyResult> {
        let fields = arguments.iter().map(|argument| field_of(argument, context.schema()));
        Ok(match self.function.simplify(&arguments, &fields.collect::<Result<Vec<_>>>()?)? {
            Some(simpler) => ExprSimplifyResult::Simplified(simpler),
            None => ExprSimplifyResult::Original(arguments),
        })
    }

    fn placement(&self, arguments: &[ExpressionPlacement]) -> ExpressionPlacement {
        match arguments {
            [ExpressionPlacement::Column | ExpressionPlacement::MoveTowardsLeafNodes]
                if self.function.is_leaf() =>
            {
                ExpressionPlacement::MoveTowardsLeafNodes
            }
            _ => ExpressionPlacement::KeepInPlace,
        }
    }
}
