//! What a geometry column holds: the SRID, big-endian; the tag; and a shapefile record.

use geo::Coord;

use crate::measure::range;
use crate::{Axes, Error, Geometry, Kind, Path};

/// The record types for xy, z, m and zm: of a point, a multipoint, a polyline and a polygon.
const CODES: [[i32; 4]; 4] = [[1, 9, 21, 11], [8, 20, 28, 18], [3, 10, 23, 13], [5, 19, 25, 15]];

/// What stands for NaN in a record.
const NO_VALUE: f64 = f64::MIN;

/// What comes before the x and y of a flat point with no SRID.
const POINT_HEAD: [u8; 9] = [0, 0, 0, 0, 1, 1, 0, 0, 0];

type Axis = fn(&Path) -> &[f64];

impl Geometry {
    /// How many bytes [`Self::point_bytes`] gives.
    pub const POINT_SIZE: usize = POINT_HEAD.len() + 16;

    /// The bytes of the point at `at`, which is finite, without building it.
    #[inline]
    pub fn point_bytes(at: Coord) -> [u8; Self::POINT_SIZE] {
        let mut bytes = [0; Self::POINT_SIZE];
        bytes[..9].copy_from_slice(&POINT_HEAD);
        bytes[9..17].copy_from_slice(&at.x.to_le_bytes());
        bytes[17..].copy_from_slice(&at.y.to_le_bytes());
        bytes
    }

    /// Where `bytes` lie, if they are one point that is not empty, without building it.
    #[inline]
    pub(crate) fn point_in(bytes: &[u8]) -> Option<Coord> {
        let mut record = Record(bytes.get(4..)?);
        let (tag, code) = (record.take::<1>()?, record.integer()?);
        let axes = CODES[0].iter().position(|&own| own == code)?;
        let at = Coord { x: record.ordinate()?, y: record.ordinate()? };
        let is_whole = tag == [1] && record.0.len() >= 8 * axes.count_ones() as usize;
        (is_whole && at.x.is_finite() && at.y.is_finite()).then_some(at)
    }

    /// Reads the bytes of a column.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let read = || {
            let (srid, rest) = bytes.split_first_chunk()?;
            let (&tag, record) = rest.split_first()?;
            let mut geometry = Self::from_shape(record)?.with_srid(i32::from_be_bytes(*srid));
            let Some(index) = usize::from(tag).checked_sub(1) else {
                return Some(geometry.with_inferred_kind());
            };
            let kind = *Kind::ALL.get(index)?;
            if kind == Kind::Polygon {
                // A hole with no area has no direction to be told by.
                for ring in geometry.paths.iter_mut().skip(1) {
                    ring.is_hole = ring.is_hole || ring.signed_area() == 0.0;
                }
            }
            let fits = kind.is_multi() || geometry.member_count() <= 1;
            let kind = if fits { kind } else { kind.multi() };
            (kind.dimension() == geometry.kind.dimension()).then_some(Self { kind, ..geometry })
        };
        read().ok_or(Error::NoGeometry)
    }

    /// Reads a shapefile record. Its lines and polygons are tagged multi.
    pub fn from_shape(bytes: &[u8]) -> Option<Self> {
        let mut record = Record(bytes);
        let code = record.integer()?;
        let position = CODES.as_flattened().iter().position(|&own| own == code)?;
        let mut axes = Axes { z: position & 1 > 0, m: position & 2 > 0 };
        let kind = [Kind::Point, Kind::MultiPoint, Kind::MultiLineString, Kind::MultiPolygon]
            [position / 4];
        if kind == Kind::Point {
            let at = Coord { x: record.ordinate()?, y: record.ordinate()? };
            let z = if axes.z { Some(record.ordinate()?) } else { None };
            let m = if axes.m { Some(record.ordinate()?) } else { None };
            // The WKB of a polygon with one ring starts as a point does.
            return Self::point(at, z, m).filter(|_| record.0.is_empty());
        }

        record.take::<32>()?;
        let parts = if kind == Kind::MultiPoint { 0 } else { record.count()? };
        let count = record.count()?;
        let starts = record.array::<4>(parts)?.iter().map(|&at| u32::from_le_bytes(at) as usize);
        let ends = starts.skip(1).chain([count]);
        let xy = record.array::<16>(count)?;
        // In a shapefile, a record with heights may leave its measures out.
        axes.m &= !axes.z || record.0.len() > 16 + 8 * count;
        let mut axis = |is_there| match is_there {
            true => record.take::<16>().and_then(|_| record.array::<8>(count)),
            false => Some(&[][..]),
        };
        let (z, m) = (axis(axes.z)?, axis(axes.m)?);

        let (mut paths, mut start) = (Vec::with_capacity(parts.max(1)), 0);
        for end in ends {
            let span = std::mem::replace(&mut start, end)..end;
            let ordinates = |all: &[[u8; 8]]| {
                all.get(span.clone()).unwrap_or_default().iter().map(|&at| ordinate(at)).collect()
            };
            let vertex = |pair: &[u8; 16]| {
                let (halves, _) = pair.as_chunks();
                Coord { x: f64::from_le_bytes(halves[0]), y: f64::from_le_bytes(halves[1]) }
            };
            let xy = xy.get(span.clone())?.iter().map(vertex).collect();
            let path = Path { xy, z: ordinates(z), m: ordinates(m), is_hole: false };
            paths.extend(Some(path).filter(|path| !path.xy.is_empty()));
        }
        let mut geometry = Some(Self { srid: 0, kind, axes, paths }).filter(Self::is_finite)?;
        if kind == Kind::MultiPolygon {
            for (index, ring) in geometry.paths.iter_mut().enumerate() {
                ring.close();
                ring.is_hole = index > 0 && ring.signed_area() > 0.0;
            }
        }
        Some(geometry)
    }

    /// The bytes of a column.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_bytes(&mut bytes);
        bytes
    }

    /// Appends them.
    pub fn write_bytes(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.srid.to_be_bytes());
        out.push(self.kind as u8);
        self.write_shape(out);
    }

    /// Appends the shapefile record.
    pub fn write_shape(&self, out: &mut Vec<u8>) {
        let family = if self.kind == Kind::Point { 0 } else { self.kind.dimension() + 1 };
        let code = CODES[family][usize::from(self.axes.z) + 2 * usize::from(self.axes.m)];
        out.extend_from_slice(&code.to_le_bytes());
        let put = |value: f64, out: &mut Vec<u8>| {
            out.extend_from_slice(&if value.is_nan() { NO_VALUE } else { value }.to_le_bytes());
        };
        let (z, m): (Axis, Axis) = (|path| &path.z, |path| &path.m);
        let axes = [self.axes.z.then_some(z), self.axes.m.then_some(m)].into_iter().flatten();
        if self.kind == Kind::Point {
            let path = self.paths.first();
            let (x, y) = path.map_or((f64::NAN, f64::NAN), |path| path.xy[0].x_y());
            let others = axes.map(|axis| path.map_or(f64::NAN, |path| axis(path)[0]));
            return [x, y].into_iter().chain(others).for_each(|value| put(value, out));
        }

        let corners = self.bounds().map(|at| [at.min().x, at.min().y, at.max().x, at.max().y]);
        out.extend_from_slice(
            corners.unwrap_or([f64::NAN; 4]).map(f64::to_le_bytes).as_flattened(),
        );
        let has_parts = self.kind != Kind::MultiPoint;
        let starts = self
            .paths
            .iter()
            .filter(|_| has_parts)
            .scan(0, |next, path| Some(std::mem::replace(next, *next + path.xy.len())));
        let counts = has_parts.then_some(self.paths.len()).into_iter().chain([self.vertex_count()]);
        counts.chain(starts).for_each(|count| out.extend_from_slice(&(count as u32).to_le_bytes()));
        for path in &self.paths {
            out.extend(path.xy.iter().flat_map(|&at| pair_bytes(at)));
        }
        for axis in axes {
            let values = self.paths.iter().flat_map(axis).copied();
            let (least, most) = range(values.clone()).unwrap_or((f64::NAN, f64::NAN));
            [least, most].into_iter().chain(values).for_each(|value| put(value, out));
        }
    }
}

#[inline]
pub(crate) fn pair_bytes(at: Coord) -> [u8; 16] {
    (u128::from(at.y.to_bits()) << 64 | u128::from(at.x.to_bits())).to_le_bytes()
}

#[inline]
fn ordinate(bytes: [u8; 8]) -> f64 {
    Some(f64::from_le_bytes(bytes)).filter(|&value| value != NO_VALUE).unwrap_or(f64::NAN)
}

/// The unread bytes of a record.
struct Record<'a>(&'a [u8]);

impl<'a> Record<'a> {
    #[inline]
    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.array(1).map(|items| items[0])
    }

    #[inline]
    fn array<const N: usize>(&mut self, count: usize) -> Option<&'a [[u8; N]]> {
        Some(self.0.split_off(..count.checked_mul(N)?)?.as_chunks().0)
    }

    #[inline]
    fn integer(&mut self) -> Option<i32> {
        self.take().map(i32::from_le_bytes)
    }

    fn count(&mut self) -> Option<usize> {
        self.integer()?.try_into().ok()
    }

    #[inline]
    fn ordinate(&mut self) -> Option<f64> {
        self.take().map(ordinate)
    }
}
