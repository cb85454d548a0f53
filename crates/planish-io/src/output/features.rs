//! Rows as features of Esri JSON or GeoJSON, one a line: within a document, or unenclosed as the
//! SerDes of Esri's framework write them.

use std::io::{self, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use planish_decode::json::write;
use planish_geo::{Dialect, Geometry, Kind};
use planish_schema::{Dynamic, Reference};

use super::cells::Cells;
use super::{Encoder, Out, Writer};
use crate::columns::fit;

pub(super) fn start(
    out: Out,
    schema: &Schema,
    dialect: Dialect,
    is_enclosed: bool,
) -> (FeatureEncoder, FeatureWriter) {
    // A SerDe's table has one binary column, and that is the geometry.
    let shapes = (0..schema.fields().len()).filter(|&at| {
        let field = schema.field(at);
        Reference::of(field).is_some() || (!is_enclosed && *field.data_type() == DataType::Binary)
    });
    let geometry = shapes.min_by_key(|&at| schema.field(at).name() != "geometry");
    let reference = geometry.and_then(|at| Reference::of(schema.field(at))).unwrap_or_default();
    let encoder = FeatureEncoder { dialect, is_enclosed, geometry, usual_srid: reference.id() };
    let attributes = schema.fields().iter().enumerate().filter(|&(at, _)| Some(at) != geometry);
    let fields = Vec::from_iter(attributes.filter_map(|(_, field)| declaration(field))).join(",");
    (encoder, FeatureWriter { out, encoder, reference, fields, first: None, is_mixed: false })
}

/// The entry of a document's `fields`, if Esri has a type for the column.
fn declaration(field: &Field) -> Option<String> {
    let kind = match field.data_type() {
        DataType::Int32 => "Integer",
        DataType::Int64 => "BigInteger",
        DataType::Float32 => "Single",
        DataType::Float64 => "Double",
        DataType::Date32 => "DateOnly",
        DataType::Timestamp(TimeUnit::Millisecond | TimeUnit::Microsecond, _) => "Date",
        DataType::Utf8 if Dynamic::of(field).is_none() => "String",
        _ => return None,
    };
    Some(format!(r#"{{"name":{},"type":"esriFieldType{kind}"}}"#, quoted(field.name())))
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

#[derive(Clone, Copy)]
pub(super) struct FeatureEncoder {
    dialect: Dialect,
    is_enclosed: bool,
    geometry: Option<usize>,
    /// The SRID of the values that have none.
    usual_srid: i32,
}

/// The features of one batch.
pub(super) struct Part {
    batch: RecordBatch,
    text: Vec<u8>,
    /// The SRID that they leave to the document to state: that of the first geometry.
    srid: Option<i32>,
    /// The geometry types that Esri has for them.
    kinds: Vec<&'static str>,
}

impl FeatureEncoder {
    fn part(&self, batch: &RecordBatch, srid: Option<i32>) -> io::Result<Part> {
        let mut columns = Vec::new();
        for (index, cells) in Cells::of(batch)?.into_iter().enumerate() {
            if Some(index) != self.geometry {
                let key = quoted(batch.schema_ref().field(index).name());
                columns.push((key, cells, self.as_millis(batch.column(index))));
            }
        }

        let shapes = self.geometry.map(|at| batch.column(at).as_binary::<i32>());
        let opening = match (self.is_enclosed, self.dialect) {
            (true, Dialect::GeoJson) => ",\n{\"type\":\"Feature\",",
            (true, Dialect::Esri) => ",\n{",
            (false, _) => "{",
        };
        let opening = format!("{opening}\"{}\":{{", self.dialect.attributes());
        let mut part = Part { batch: batch.clone(), text: Vec::new(), srid, kinds: Vec::new() };
        for row in 0..batch.num_rows() {
            let out = &mut part.text;
            out.extend_from_slice(opening.as_bytes());
            for (key, cells, millis) in &columns {
                out.extend_from_slice(key.as_bytes());
                out.push(b':');
                match millis.as_ref().filter(|all| all.is_valid(row)) {
                    Some(all) => write::integer(all.value(row), out),
                    None => cells.json(row, out),
                }
                out.push(b',');
            }
            out.pop_if(|last| *last == b',');
            out.extend_from_slice(b"},\"geometry\":");
            match shapes.filter(|all| all.is_valid(row)) {
                Some(all) => self.write_geometry(all.value(row), &mut part).map_err(|found| {
                    let name = self.geometry.map(|at| batch.schema_ref().field(at).name());
                    io::Error::other(format!("`{}` has {found}", name.map_or("", |name| name)))
                })?,
                None => out.extend_from_slice(b"null"),
            }
            part.text.extend_from_slice(if self.is_enclosed { b"}" } else { b"}\n" });
        }
        Ok(part)
    }

    /// Times as the milliseconds that Esri's formats have, and null for one that is finer, which
    /// stays text. `None` for a column that is written as in other JSON.
    fn as_millis(&self, array: &ArrayRef) -> Option<Int64Array> {
        let (per_milli, millis) = match array.data_type() {
            _ if self.is_enclosed && self.dialect == Dialect::GeoJson => return None,
            DataType::Date32 if !self.is_enclosed => (1, 86_400_000),
            DataType::Timestamp(TimeUnit::Millisecond, _) => (1, 1),
            DataType::Timestamp(TimeUnit::Microsecond, _) => (1_000, 1),
            DataType::Timestamp(TimeUnit::Nanosecond, _) => (1_000_000, 1),
            _ => return None,
        };
        let counts = fit(array, &DataType::Int64).ok()?;
        let whole = |count: i64| (count % per_milli == 0).then(|| count / per_milli * millis);
        Some(counts.as_primitive::<Int64Type>().unary_opt(whole))
    }

    fn write_geometry(&self, bytes: &[u8], part: &mut Part) -> Result<(), planish_geo::Error> {
        let mut geometry = Geometry::from_bytes(bytes)?;
        if !self.is_enclosed {
            return geometry.write_json(self.dialect, true, &mut part.text);
        }
        geometry.srid = if geometry.srid == 0 { self.usual_srid } else { geometry.srid };
        let kind = match geometry.kind() {
            Kind::Point => "Point",
            other => ["Multipoint", "Polyline", "Polygon"][other.dimension()],
        };
        if !part.kinds.contains(&kind) {
            part.kinds.push(kind);
        }
        let is_unusual = geometry.srid != *part.srid.get_or_insert(geometry.srid);
        geometry.write_json(self.dialect, is_unusual, &mut part.text)
    }
}

impl Encoder for FeatureEncoder {
    type Part = Part;

    fn encode(&self, batch: &RecordBatch) -> io::Result<(Part, usize)> {
        let part = self.part(batch, None)?;
        let size = part.text.capacity() + batch.get_array_memory_size();
        Ok((part, size))
    }
}

pub(super) struct FeatureWriter {
    out: Out,
    encoder: FeatureEncoder,
    reference: Reference,
    fields: String,
    /// The SRID and the geometry type that the document states, once it has been begun.
    first: Option<(i32, Option<&'static str>)>,
    is_mixed: bool,
}

impl FeatureWriter {
    fn begin(&mut self, srid: i32, kind: Option<&'static str>) -> io::Result<()> {
        self.first = Some((srid, kind));
        let dialect = self.encoder.dialect;
        let reference = match &self.reference {
            Reference::Defined(wkt)
                if srid == 0 && dialect == Dialect::Esri && !wkt.starts_with('{') =>
            {
                format!(r#","spatialReference":{{"wkt":{}}}"#, quoted(wkt))
            }
            _ if srid == 4326 && dialect == Dialect::GeoJson => String::new(),
            _ => dialect.reference_member(srid),
        };
        if dialect == Dialect::GeoJson {
            return write!(self.out, r#"{{"type":"FeatureCollection"{reference},"features":["#);
        }
        let kind = kind.map(|kind| format!(r#""geometryType":"esriGeometry{kind}","#));
        let (kind, fields) = (kind.unwrap_or_default(), &self.fields);
        write!(self.out, r#"{{{kind}"fields":[{fields}]{reference},"features":["#)
    }
}

impl Writer<Part> for FeatureWriter {
    fn write(&mut self, mut part: Part) -> io::Result<()> {
        if !self.encoder.is_enclosed || part.text.is_empty() {
            return self.out.write_all(&part.text);
        }
        let is_first = self.first.is_none();
        if is_first {
            self.begin(part.srid.unwrap_or(self.reference.id()), part.kinds.first().copied())?;
        }
        let (srid, kind) = self.first.unwrap_or_default();
        self.is_mixed |= part.kinds.iter().any(|&own| Some(own) != kind);
        if part.srid.is_some_and(|own| own != srid) {
            part = self.encoder.part(&part.batch, Some(srid))?;
        }
        // No comma comes before the first feature.
        self.out.write_all(&part.text[usize::from(is_first)..])
    }

    fn finish(mut self) -> io::Result<Option<String>> {
        if self.encoder.is_enclosed {
            if self.first.is_none() {
                self.begin(self.reference.id(), None)?;
            }
            self.out.write_all(b"\n]}\n")?;
        }
        self.out.flush()?;
        let notice =
            "the document's geometryType is not that of all its features, which ArcGIS needs";
        Ok((self.is_mixed && self.encoder.dialect == Dialect::Esri).then(|| notice.to_owned()))
    }
}
