//! The numbered squares of Esri's framework. The arithmetic is the original's, step for step, since
//! the numbers are stored and compared.

use geo::{Coord, Rect};

use crate::Geometry;

/// The most columns that leave every number within 63 bits.
const MAX_COLUMNS: f64 = 3_037_000_499.0;

/// A grid of squares around the origin, numbered in rows from the top left.
#[derive(Clone, Copy, Debug)]
pub struct Bins {
    size: f64,
    min: f64,
    max: f64,
    columns: i64,
}

impl Bins {
    /// The grid of squares with sides of `size`, which must be positive.
    pub fn new(size: f64) -> Option<Self> {
        let span = if size < 1.0 { MAX_COLUMNS * size } else { MAX_COLUMNS };
        let (max, columns) = (span / 2.0, (span / size).ceil() as i64);
        (size > 0.0 && columns > 0).then_some(Self { size, min: max - span, max, columns })
    }

    /// The number of the square that holds `at`, if the grid reaches that far.
    pub fn number(&self, at: Coord) -> Option<i64> {
        let (row, column) = ((self.max - at.y) / self.size, (at.x - self.min) / self.size);
        if row < 0.0 || !(0.0..self.columns as f64).contains(&column) {
            return None;
        }
        (row as i64).checked_mul(self.columns)?.checked_add(column as i64)
    }

    /// The square with this number.
    pub fn square(&self, number: i64) -> Option<Geometry> {
        let x = self.min + (number % self.columns) as f64 * self.size;
        let y = self.max - (number / self.columns) as f64 * self.size;
        Geometry::rectangle(Rect::new((x, y - self.size), (x + self.size, y)))
    }
}
