//! Geometry in each of its encodings.

use planish_decode::{FeatureDecoder, FeatureInferrer, Framer, Rules, read_geometry};
use planish_geo::{Dialect, Geometry};
use planish_schema::Selection;

use super::batches::whole;
use super::records::{MAX_RECORD_SIZE, batch_rows, scan};

/// One geometry, which is then written in every encoding and read back; or a file of features.
pub fn geometry(bytes: &[u8]) {
    let dialects = [Dialect::Esri, Dialect::GeoJson];
    let text = str::from_utf8(bytes).ok();
    let binary = [Geometry::from_bytes(bytes).ok(), Geometry::from_shape(bytes)];
    let standard = [text.and_then(Geometry::from_wkt), Geometry::from_wkb(bytes)];
    let json = dialects.map(|dialect| read_geometry(text?.as_bytes(), dialect));
    for geometry in [binary, standard, json].iter().flatten().flatten() {
        let stored = geometry.to_bytes();
        assert_eq!(Geometry::from_bytes(&stored).unwrap().to_bytes(), stored);
        let (mut wkt, mut wkb) = (Vec::new(), Vec::new());
        geometry.write_wkt(&mut wkt);
        geometry.write_wkb(&mut wkb);
        Geometry::from_wkt(str::from_utf8(&wkt).unwrap());
        Geometry::from_wkb(&wkb);
        for dialect in dialects {
            let mut json = Vec::new();
            if geometry.write_json(dialect, true, &mut json).is_ok() {
                serde_json::from_slice::<serde_json::Value>(&json).unwrap();
            }
        }
    }
    if bytes.contains(&b'{') {
        dialects.into_iter().for_each(|dialect| _ = features(bytes, dialect));
    }
}

fn features(bytes: &[u8], dialect: Dialect) -> Option<()> {
    let framer = Framer::features(dialect, MAX_RECORD_SIZE, true);
    let new = || FeatureInferrer::new(&Selection::All, false, dialect);
    let [serial, cut] = scan(bytes, &framer, new, |own, from| {
        own.settle(0, &from.headings()).err().iter().map(<_>::to_string).collect()
    })?;
    let [serial, cut] = [serial, cut].map(|read| read.records.finish().0);
    assert_eq!(serial, cut);
    let layout = whole(serial)?;
    let new = || FeatureDecoder::new(&layout, Rules::ESRI, dialect).unwrap();
    scan(bytes, &framer, new, |own, from| batch_rows(own.finish(), from)).map(drop)
}
