//! Features of Esri JSON and GeoJSON as flat records: their attributes, and one column of geometry.
//!
//! The attributes are an ordinary JSON object, and go to the ordinary [`Decoder`](crate::Decoder)
//! or [`Inferrer`](crate::Inferrer) where they stand.

mod decoder;
mod geometry;
mod heading;
mod inferrer;

use planish_geo::{Dialect, Geometry};
use planish_schema::limits::MAX_DEPTH;

pub use decoder::FeatureDecoder;
pub use geometry::read_geometry;
pub use heading::Heading;
pub use inferrer::FeatureInferrer;

use crate::fault::field_at;
use crate::json::scan::byte_at;
use crate::json::syntax::{each_item, key, skip};
use crate::json::{Json, Kind, write};
use crate::{Cause, Records};

/// Has `member` read each value of the object at `start`, given its key. Returns the object's end.
#[inline]
fn members(
    bytes: &[u8],
    start: usize,
    mut member: impl FnMut(&[u8], usize) -> Option<usize>,
) -> Option<usize> {
    each_item(bytes, (byte_at(bytes, start) == b'{').then_some(start)?, b'}', |at| {
        let (end, value) = key(bytes, at).ok()?;
        member(&Json::checked(&bytes[at..end]).text(), value)
    })
}

/// Takes a feature apart, for a reader of its attributes.
struct Splitter {
    dialect: Dialect,
    heading: Heading,
    /// If a feature's `id` is read: the start of an object that has it for its first member.
    id_prefix: Option<Vec<u8>>,
    /// That object.
    joined: Vec<u8>,
}

impl Splitter {
    /// A feature's `id` is read as an attribute under `id_key`, unless it has one so called.
    fn new(dialect: Dialect, id_key: Option<&str>) -> Self {
        let id_prefix = id_key.filter(|_| dialect == Dialect::GeoJson).map(|key| {
            let mut prefix = vec![b'{'];
            write::string(key.as_bytes(), &mut prefix);
            [&prefix[..], b":"].concat()
        });
        Self { dialect, heading: Heading::default(), id_prefix, joined: Vec::new() }
    }

    /// As [`Records::attempt`]. Also returns the geometry, if it is `with_geometry`.
    fn attempt(
        &mut self,
        bytes: &[u8],
        start: usize,
        records: &mut impl Records,
        with_geometry: bool,
    ) -> Option<(usize, Option<Geometry>)> {
        let (mut attributes, mut is_read, mut id, mut geometry) = (None, false, None, None);
        let end = members(bytes, start, |key, at| {
            let value = || skip(bytes, at, 1).ok().map(|end| &bytes[at..end]);
            let length = match key {
                b"geometry" if with_geometry => {
                    let end;
                    (geometry, end) = geometry::read(bytes, at, self.dialect, self.heading).ok()?;
                    return Some(end);
                }
                b"coordinates" | b"features" => return None,
                b"id" if self.id_prefix.is_some() => id.insert(value()?).len(),
                _ if key != self.dialect.attributes().as_bytes() => value()?.len(),
                _ if attributes.is_some() => return None,
                _ if self.id_prefix.is_some() => attributes.insert(value()?).len(),
                _ => {
                    is_read = true;
                    attributes.insert(&bytes[at..records.attempt(bytes, at)?]).len()
                }
            };
            Some(at + length)
        })?;
        let attributes = attributes.filter(|object| object[0] == b'{')?;
        if !is_read {
            let (object, _) = self.join(id, attributes);
            records.attempt(object, 0)?;
        } else if attributes.len() > MAX_DEPTH
            && memchr::memchr2_iter(b'[', b'{', attributes).count() >= MAX_DEPTH
        {
            // Their reader has not counted the feature's own level.
            return None;
        }
        Some((end, geometry))
    }

    /// The attributes with the id among them, and how much longer that has made them.
    fn join<'a>(&'a mut self, id: Option<&[u8]>, attributes: &'a [u8]) -> (&'a [u8], usize) {
        let (Some(prefix), Some(id)) = (&self.id_prefix, id) else { return (attributes, 0) };
        let rest = attributes[1..].trim_ascii_start();
        let comma: &[u8] = if rest == b"}" { b"" } else { b"," };
        self.joined.clear();
        [prefix, id, comma, &attributes[1..]]
            .iter()
            .for_each(|at| self.joined.extend_from_slice(at));
        (&self.joined, self.joined.len() - attributes.len())
    }

    /// As [`Records::read`]. The geometry is read first, so that `records` never sees a feature
    /// whose geometry is bad.
    fn read(
        &mut self,
        feature: Json,
        records: &mut impl Records,
        with_geometry: bool,
    ) -> Result<Option<Geometry>, (usize, Cause)> {
        let bytes = feature.bytes();
        let place = |value: Json| value.bytes().as_ptr().addr() - bytes.as_ptr().addr();
        let refuse = |at: usize, expected: &str| {
            let found = Json::checked(&bytes[at..skip(bytes, at, 0).unwrap_or(at)]);
            let found =
                if found.kind() == Kind::Object { "another".into() } else { found.describe() };
            (at, Cause { field: field_at(bytes, at), ..Cause::whole(expected, found) })
        };
        let is_feature =
            ["geometry", self.dialect.attributes()].iter().any(|key| feature.get(key).is_some());
        if !is_feature && feature.get("features").is_some() {
            return Err((0, Cause::whole("one feature", "a collection of them")));
        }
        // A document of GeoJSON may be a geometry and nothing else.
        let bare = || feature.get("coordinates").or(feature.get("geometries")).and(Some(feature));
        let geometry = match feature.get("geometry").or_else(bare).filter(|_| with_geometry) {
            Some(value) => geometry::read(bytes, place(value), self.dialect, self.heading),
            None => Ok((None, 0)),
        };
        let (geometry, _) = geometry.map_err(|(at, expected)| refuse(at, expected))?;

        let own = feature.get(self.dialect.attributes()).filter(|own| own.kind() != Kind::Null);
        if let Some(other) = own.filter(|own| own.kind() != Kind::Object) {
            return Err(refuse(place(other), "an object"));
        }
        let id = feature.get("id").map(Json::bytes);
        let (object, added) = self.join(id, own.map_or(b"{}", Json::bytes));
        let outcome = records.read(Json::checked(object));
        outcome.map(|()| geometry).map_err(|(at, cause)| {
            (own.map_or(0, |own| place(own) + at.saturating_sub(added)), cause)
        })
    }
}
