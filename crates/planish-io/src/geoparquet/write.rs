//! Geometries as WKB, and what the metadata must say of them.

use std::collections::BTreeSet;
use std::io;

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, Field, Schema};
use parquet::file::metadata::KeyValue;
use planish_geo::{Axes, Geometry, Kind};
use planish_schema::Reference;
use serde_json::{Map, Value, json};

use super::{KEY, crs, rewritten};
use crate::columns;

/// The column of geometries `field` as GeoArrow's extension type for WKB.
pub(crate) fn wkb_field(field: &Field, reference: &Reference) -> Field {
    let details = match crs::spell(reference) {
        Value::Null => json!({}),
        crs => json!({ "crs": crs }),
    };
    let metadata = [("name", "geoarrow.wkb".to_owned()), ("metadata", details.to_string())];
    let metadata = metadata.map(|(key, value)| (format!("ARROW:extension:{key}"), value));
    field.clone().with_metadata(metadata.into())
}

/// A column of geometries as WKB. `observe` is shown each.
pub(crate) fn to_wkb(
    array: &dyn Array,
    mut observe: impl FnMut(&Geometry),
) -> Result<ArrayRef, ArrowError> {
    rewritten(array, |bytes, out| {
        let geometry = Geometry::from_bytes(bytes).map_err(|error| error.to_string())?;
        observe(&geometry);
        geometry.write_wkb(out);
        Ok(())
    })
}

/// What some rows hold in each of their columns of geometry.
#[derive(Clone)]
pub(crate) struct Survey(Vec<Census>);

#[derive(Clone)]
struct Census {
    place: usize,
    name: String,
    /// The system of the values that have no SRID.
    usual: Reference,
    srids: BTreeSet<i32>,
    kinds: BTreeSet<(Kind, Axes)>,
    /// The least x and y, and the greatest.
    bounds: Option<[f64; 4]>,
}

impl Survey {
    /// That of no rows.
    pub fn new(schema: &Schema) -> Self {
        let censuses = schema.fields().iter().enumerate().filter_map(|(place, field)| {
            let (usual, name) = (Reference::of(field)?, field.name().clone());
            let (srids, kinds) = Default::default();
            Some(Census { place, name, usual, srids, kinds, bounds: None })
        });
        Self(censuses.collect())
    }

    /// `batch` with plain columns of WKB for those of geometry, and its survey.
    pub fn take(batch: &RecordBatch) -> Result<(RecordBatch, Self), ArrowError> {
        let mut survey = Self::new(batch.schema_ref());
        let (mut fields, mut arrays) =
            (batch.schema_ref().fields().to_vec(), batch.columns().to_vec());
        for census in &mut survey.0 {
            let place = census.place;
            arrays[place] = to_wkb(&arrays[place], |geometry| census.count(geometry))?;
            fields[place] = wkb_field(&fields[place], &census.usual).into();
        }
        Ok((columns::batch(&Schema::new(fields).into(), arrays, batch.num_rows())?, survey))
    }

    /// Adds later rows, unless a column would then be in two reference systems.
    pub fn merge(&mut self, other: Self) -> io::Result<()> {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            ours.kinds.extend(theirs.kinds);
            ours.srids.extend(theirs.srids);
            ours.cover(theirs.bounds);
            if let [first, second, ..] = &ours.references()[..] {
                return Err(io::Error::other(format!(
                    "`{}` has geometries with the SRIDs {} and {}, but a column of GeoParquet is in \
                     one reference system; ST_AsJson keeps that of each",
                    ours.name,
                    first.id(),
                    second.id()
                )));
            }
        }
        Ok(())
    }

    /// The file's metadata, if it has a column of geometry.
    pub fn metadata(&self) -> Option<Vec<KeyValue>> {
        let primary = &self.0.iter().min_by_key(|census| census.name != "geometry")?.name;
        let columns: Map<_, _> = self.0.iter().map(|at| (at.name.clone(), at.describe())).collect();
        let metadata = json!({"version": "1.1.0", "primary_column": primary, "columns": columns});
        Some(vec![KeyValue::new(KEY.to_owned(), metadata.to_string())])
    }
}

impl Census {
    fn count(&mut self, geometry: &Geometry) {
        self.kinds.insert((geometry.kind(), geometry.axes()));
        self.srids.insert(geometry.srid);
        self.cover(geometry.bounds().map(|at| [at.min().x, at.min().y, at.max().x, at.max().y]));
    }

    fn cover(&mut self, other: Option<[f64; 4]>) {
        let both = |a: [f64; 4], b: [f64; 4]| {
            [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])]
        };
        self.bounds = self.bounds.into_iter().chain(other).reduce(both);
    }

    /// The known systems that the values are in.
    fn references(&self) -> Vec<Reference> {
        let of = |&srid: &i32| if srid == 0 { self.usual.clone() } else { Reference::Id(srid) };
        let all: BTreeSet<_> = self.srids.iter().map(of).map(crs::current).collect();
        all.into_iter().filter(|reference| *reference != Reference::Unknown).collect()
    }

    fn describe(&self) -> Value {
        let name =
            |(kind, axes): &(Kind, Axes)| [kind.name(), if axes.z { " Z" } else { "" }].concat();
        // The format has no names for kinds with measures. An empty list says that they are unknown.
        let has_measures = self.kinds.iter().any(|(_, axes)| axes.m);
        let kinds: Vec<_> = self.kinds.iter().filter(|_| !has_measures).map(name).collect();
        let crs = crs::spell(self.references().first().unwrap_or(&self.usual));
        let mut column = json!({"encoding": "WKB", "geometry_types": kinds, "crs": crs});
        self.bounds.inspect(|bounds| column["bbox"] = json!(bounds));
        column
    }
}
