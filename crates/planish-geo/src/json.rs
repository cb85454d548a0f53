//! A geometry as an object of Esri JSON or of GeoJSON.

use crate::text::Style;
use crate::{Axes, Error, Geometry, Kind};

/// The two forms of JSON that hold features.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// ArcGIS's own.
    Esri,
    /// RFC 7946, with the `crs` member of its forerunner.
    GeoJson,
}

const ESRI: Style = Style {
    brackets: *b"[]",
    comma: b",",
    between_ordinates: b',',
    nan: b"null",
    wraps_vertices: true,
    turns_rings: false,
};

const GEOJSON: Style = Style { turns_rings: true, ..ESRI };

impl Dialect {
    /// The member of a feature that holds its columns.
    pub fn attributes(self) -> &'static str {
        if self == Self::Esri { "attributes" } else { "properties" }
    }

    /// The member of a document or a geometry that names its reference system.
    pub fn reference(self) -> &'static str {
        if self == Self::Esri { "spatialReference" } else { "crs" }
    }

    /// That member for `srid`, after a comma. Esri JSON has none for an unknown system.
    pub fn reference_member(self, srid: i32) -> String {
        let value = match (self, srid) {
            (Self::Esri, 0) => return String::new(),
            (Self::Esri, 3857 | 102_100) => r#"{"wkid":102100,"latestWkid":3857}"#.to_owned(),
            (Self::Esri, _) => format!(r#"{{"wkid":{srid}}}"#),
            (Self::GeoJson, 0) => "null".to_owned(),
            (Self::GeoJson, _) => {
                format!(r#"{{"type":"name","properties":{{"name":"EPSG:{srid}"}}}}"#)
            }
        };
        format!(r#","{}":{value}"#, self.reference())
    }
}

impl Geometry {
    /// Appends it as an object, which names its reference system if `with_reference`.
    pub fn write_json(
        &self,
        dialect: Dialect,
        with_reference: bool,
        out: &mut Vec<u8>,
    ) -> Result<(), Error> {
        match dialect {
            Dialect::Esri => self.write_esri(out),
            Dialect::GeoJson if self.axes.m && !self.axes.z => {
                return Err(Error::MeasureWithoutHeight);
            }
            Dialect::GeoJson => {
                for part in [r#"{"type":""#, self.kind.name(), r#"","coordinates":"#] {
                    out.extend_from_slice(part.as_bytes());
                }
                GEOJSON.coordinates(self, out);
            }
        }
        if with_reference {
            out.extend(dialect.reference_member(self.srid).bytes());
        }
        out.push(b'}');
        Ok(())
    }

    fn write_esri(&self, out: &mut Vec<u8>) {
        let (Axes { z, m }, first) = (self.axes, self.paths.first());
        if self.kind == Kind::Point {
            let mut member = |key: &str, value: Option<f64>| {
                out.extend_from_slice(key.as_bytes());
                ESRI.number(value.unwrap_or(f64::NAN), out);
            };
            member(r#"{"x":"#, first.map(|path| path.xy[0].x));
            member(r#","y":"#, first.map(|path| path.xy[0].y));
            if z {
                member(r#","z":"#, first.map(|path| path.z[0]));
            }
            if m {
                member(r#","m":"#, first.map(|path| path.m[0]));
            }
            return;
        }
        let key = [r#""points":"#, r#""paths":"#, r#""rings":"#][self.kind.dimension()];
        for (part, is_there) in
            [("{", true), (r#""hasZ":true,"#, z), (r#""hasM":true,"#, m), (key, true)]
        {
            out.extend_from_slice(if is_there { part.as_bytes() } else { b"" });
        }
        match first.filter(|_| self.kind == Kind::MultiPoint) {
            Some(points) => ESRI.path(points, self.kind, out),
            None => ESRI.list(&self.paths, out, |path, out| ESRI.path(path, self.kind, out)),
        }
    }
}
