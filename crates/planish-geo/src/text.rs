//! WKT, and the nested lists of numbers that it shares with the two JSON forms.

use crate::{Axes, Geometry, Kind, Path};

/// How one format spells lists of vertices.
pub(crate) struct Style {
    pub brackets: [u8; 2],
    pub comma: &'static [u8],
    pub between_ordinates: u8,
    pub nan: &'static [u8],
    /// Whether a vertex within a line has brackets of its own.
    pub wraps_vertices: bool,
    /// Whether shells run counter-clockwise.
    pub turns_rings: bool,
}

const WKT: Style = Style {
    brackets: *b"()",
    comma: b", ",
    between_ordinates: b' ',
    nan: b"NAN",
    wraps_vertices: false,
    turns_rings: true,
};

impl Style {
    /// The shortest digits that read back the same, as Esri's library spells them.
    pub fn number(&self, value: f64, out: &mut Vec<u8>) {
        match value.abs() {
            size if !size.is_finite() => out.extend_from_slice(self.nan),
            0.0 | 1e-4..1e15 => {
                let mut buffer = zmij::Buffer::new();
                let text = buffer.format_finite(value);
                out.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
            }
            1e15..1e17 => out.extend(value.to_string().bytes()),
            size => {
                let text = format!("{size:e}");
                let (digits, exponent) = text.split_once('e').unwrap_or_default();
                let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
                let (sign, exponent) = (if value < 0.0 { "-" } else { "" }, exponent.parse());
                let exponent: i32 = exponent.unwrap_or_default();
                out.extend(format!("{sign}{whole}.{fraction:0<16}e{exponent:+03}").bytes());
            }
        }
    }

    pub fn list<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        out: &mut Vec<u8>,
        mut write: impl FnMut(T, &mut Vec<u8>),
    ) {
        out.push(self.brackets[0]);
        for (index, item) in items.into_iter().enumerate() {
            out.extend_from_slice(if index > 0 { self.comma } else { b"" });
            write(item, out);
        }
        out.push(self.brackets[1]);
    }

    fn vertex(&self, path: &Path, index: usize, is_wrapped: bool, out: &mut Vec<u8>) {
        out.extend(is_wrapped.then_some(self.brackets[0]));
        self.number(path.xy[index].x, out);
        for &value in
            [&path.xy[index].y].into_iter().chain(path.z.get(index)).chain(path.m.get(index))
        {
            out.push(self.between_ordinates);
            self.number(value, out);
        }
        out.extend(is_wrapped.then_some(self.brackets[1]));
    }

    /// The vertices of a path of a geometry of `kind`.
    pub fn path(&self, path: &Path, kind: Kind, out: &mut Vec<u8>) {
        let (count, is_turned) = (path.xy.len(), self.turns_rings && kind.dimension() == 2);
        let is_wrapped = self.wraps_vertices || kind.dimension() == 0;
        self.list(0..count, out, |index, out| {
            self.vertex(path, if is_turned { count - 1 - index } else { index }, is_wrapped, out);
        });
    }

    /// The vertices, nested as deep as the kind calls for.
    pub fn coordinates(&self, geometry: &Geometry, out: &mut Vec<u8>) {
        let Geometry { kind, paths, .. } = geometry;
        let list = |paths: &[Path], out: &mut Vec<u8>| {
            self.list(paths, out, |path, out| self.path(path, *kind, out));
        };
        match (kind, paths.first()) {
            (Kind::Point, Some(path)) => self.vertex(path, 0, true, out),
            (Kind::MultiPoint | Kind::LineString, Some(path)) => self.path(path, *kind, out),
            (Kind::MultiPolygon, _) => self.list(geometry.members(), out, list),
            _ => list(paths, out),
        }
    }
}

impl Geometry {
    /// Appends it as WKT, which has no SRID.
    pub fn write_wkt(&self, out: &mut Vec<u8>) {
        out.extend(self.kind.name().bytes().map(|letter| letter.to_ascii_uppercase()));
        out.extend_from_slice(match self.axes {
            Axes { z: true, m: true } => b" ZM ",
            Axes { z: true, .. } => b" Z ",
            Axes { m: true, .. } => b" M ",
            _ => b" ",
        });
        if self.is_empty() { out.extend_from_slice(b"EMPTY") } else { WKT.coordinates(self, out) }
    }
}
