//! `percentile_cont`, of the values that `array_agg` has gathered. DataFusion's own keeps only six
//! digits of the distance between two neighbours.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::Result;
use planish_decode::Cause;
use planish_io::columns::fit;

use super::{Function, nullable, refused};

/// Takes a list of numbers, and the share of them that lies before the result.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Quantile {
    pub is_descending: bool,
}

impl Quantile {
    fn of(&self, mut numbers: Vec<f64>, share: f64) -> Option<f64> {
        let share = if self.is_descending { 1.0 - share } else { share };
        let place = share * numbers.len().checked_sub(1)? as f64;
        let (_, &mut low, above) = numbers.select_nth_unstable_by(place as usize, f64::total_cmp);
        let high = above.iter().copied().min_by(f64::total_cmp).filter(|_| place.fract() > 0.0);
        Some(high.map_or(low, |high| low + (high - low) * place.fract()))
    }
}

impl Function for Quantile {
    fn name(&self) -> String {
        if self.is_descending { "quantile_from_top" } else { "quantile" }.to_owned()
    }

    fn field(&self, _: &[FieldRef]) -> Result<Field> {
        Ok(nullable(DataType::Float64))
    }

    fn invoke(&self, arguments: &[ArrayRef], _: &[FieldRef], _: &Field) -> Result<ArrayRef> {
        let lists = fit(&arguments[0], &DataType::new_list(DataType::Float64, true))?;
        let shares = fit(&arguments[1], &DataType::Float64)?;
        let rows = lists.as_list::<i32>().iter().zip(shares.as_primitive::<Float64Type>());
        let quantiles = rows.map(|(list, share)| match list.zip(share) {
            Some((list, share @ 0.0..=1.0)) => {
                Ok(self.of(list.as_primitive::<Float64Type>().iter().flatten().collect(), share))
            }
            Some((_, share)) => {
                Err(refused(Cause::whole("a percentile from 0 to 1", share.to_string())))
            }
            None => Ok(None),
        });
        Ok(Arc::new(quantiles.collect::<Result<Float64Array>>()?))
    }
}
