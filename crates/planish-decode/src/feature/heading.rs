//! What a document says of all its features.

use planish_geo::Dialect;
use planish_schema::{Reference, Scalar, Unit};

use crate::Number;
use crate::json::Json;

/// The members of a document that change how its geometries are read. A geometry's own win.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Heading {
    pub(crate) has_z: bool,
    pub(crate) has_m: bool,
    /// GeoJSON's `crs`. Esri's `spatialReference` is not applied to values: scripts rely on that.
    pub(crate) srid: Option<i32>,
}

impl Heading {
    /// Whether a document's member under `key` tells anything of its features.
    pub(crate) fn is_key(dialect: Dialect, key: &[u8]) -> bool {
        key == dialect.reference().as_bytes()
            || (dialect == Dialect::Esri && matches!(key, b"hasZ" | b"hasM" | b"fields"))
    }

    /// Takes in a member of a document.
    pub(crate) fn note(&mut self, dialect: Dialect, key: &[u8], value: Json) {
        match (dialect, key) {
            (Dialect::Esri, b"hasZ") => self.has_z = value.bytes() == b"true",
            (Dialect::Esri, b"hasM") => self.has_m = value.bytes() == b"true",
            (Dialect::GeoJson, b"crs") => self.srid = Some(srid_of(value, dialect)),
            _ => {}
        }
    }

    /// Whether some geometry would be read otherwise under `later`. A third ordinate is Z anyway.
    pub(crate) fn is_changed_by(self, later: Self) -> bool {
        let meaning =
            |heading: Self| (heading.has_m && !heading.has_z, heading.srid.unwrap_or(4326));
        meaning(self) != meaning(later)
    }
}

/// The number of the system that a `spatialReference` or a `crs` names, or else 0.
pub(super) fn srid_of(value: Json, dialect: Dialect) -> i32 {
    let number =
        |text: &[u8]| i32::try_from(Number::parse(text)?.scaled(0)?).ok().filter(|&id| id > 0);
    let member = |object: Json, key| number(&object.get(key)?.text());
    let named = || {
        let properties = value.get("properties").unwrap_or(value);
        let name = properties.get("name").or(properties.get("code")).unwrap_or(value).text();
        // As in `EPSG:3857`, `urn:ogc:def:crs:EPSG::3857` and `.../def/crs/OGC/1.3/CRS84`.
        match name.rsplit(|byte| b":/".contains(byte)).next()? {
            b"CRS84" | b"CRS84h" => Some(4326),
            b"CRS83" => Some(4269),
            b"CRS27" => Some(4267),
            code => number(code),
        }
    };
    match dialect {
        Dialect::Esri => member(value, "latestWkid").or_else(|| member(value, "wkid")),
        Dialect::GeoJson => named(),
    }
    .unwrap_or(0)
}

/// The same system, by its definition if it has no number.
pub(super) fn reference_of(value: Json, dialect: Dialect) -> Reference {
    let definition = value.get("wkt").filter(|wkt| wkt.bytes().starts_with(b"\""));
    match (srid_of(value, dialect), definition) {
        (0, Some(wkt)) => Reference::Defined(String::from_utf8_lossy(&wkt.text()).into()),
        (srid, _) => Reference::from_id(srid),
    }
}

/// The attributes that a document's `fields` declares, each with its type unless that is left to
/// the values.
pub(super) fn declared_fields(fields: Json) -> impl Iterator<Item = (String, Option<Scalar>)> {
    fields.elements().filter_map(|field| {
        let name = String::from_utf8(field.get("name")?.text().into()).ok()?;
        let scalar = match field.get("type")?.text().strip_prefix(b"esriFieldType")? {
            b"Geometry" => return None,
            b"SmallInteger" | b"Integer" => Scalar::Int32,
            b"OID" | b"BigInteger" => Scalar::Int64,
            b"Single" | b"Double" => Scalar::Float64,
            b"Date" | b"TimestampOffset" => Scalar::Timestamp { unit: Unit::Micros, utc: true },
            b"DateOnly" => Scalar::Date,
            b"TimeOnly" => Scalar::Time(Unit::Millis),
            b"String" | b"GUID" | b"GlobalID" | b"XML" => Scalar::Text,
            _ => return Some((name, None)),
        };
        Some((name, Some(scalar)))
    })
}
