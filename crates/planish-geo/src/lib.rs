//! Geometry, its encodings and its operations. Nothing here knows of Arrow or SQL.
//!
//! A [`Geometry`] is stored in the binary layout of Esri's framework for Hadoop, and is read from
//! and written to WKT and WKB. It is also written as Esri JSON and GeoJSON, which `planish-decode`
//! reads. The algorithms are the `geo` crate's, in the plane. A geometry that is tested many times
//! is [`Prepared`], and an [`Index`] finds those among many that stand in a [`Relation`] to another.

mod bins;
mod foreign;
mod geometry;
mod grid;
mod index;
mod json;
mod layout;
mod lines;
mod locate;
mod measure;
mod overlay;
mod parts;
mod relate;
mod rings;
mod segments;
mod text;
mod wkb;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use bins::Bins;
pub use geo::{Coord, Rect};
pub use geometry::{Axes, Geometry, Kind, Path};
pub use index::{Index, Matches};
pub use json::Dialect;
pub use relate::{Prepared, Relation};

/// Why an operation has no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes are not in the binary layout.
    #[error("bytes that are no geometry (ST_GeomFromWKB reads WKB)")]
    NoGeometry,
    /// No one geometry can hold the result.
    #[error("a result that mixes points, lines and areas, so that a part of it would be lost")]
    MixedDimensions,
    /// The algorithms cannot work on it.
    #[error("a geometry that is too degenerate or too far out to compute with")]
    Degenerate,
    /// GeoJSON's third ordinate is always Z.
    #[error("a geometry with M but no Z, which GeoJSON cannot hold")]
    MeasureWithoutHeight,
}

/// `geo` panics on some invalid shapes.
fn guarded<T>(compute: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(compute)).map_err(|_| Error::Degenerate)
}
