//! A reference system as GeoParquet and GeoArrow spell it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use parking_lot::Mutex;
use planish_schema::Reference;
use serde_json::Value;

/// ArcGIS still writes its own old number for Web Mercator.
pub(super) fn current(reference: Reference) -> Reference {
    if reference == Reference::Id(102_100) { Reference::Id(3857) } else { reference }
}

/// Definitions from the EPSG Dataset 11.022 of the IOGP and from Esri, as PROJ 9.5 has them.
/// `.ci/reference_systems.py` writes the file.
const SYSTEMS: &[u8] = include_bytes!("systems.tsv.zst");

/// The PROJJSON of the system `id`, or else the authority's code.
fn definition(id: i32) -> String {
    /// Each batch asks, and a search may unpack 15 MB.
    static FOUND: Mutex<BTreeMap<i32, String>> = Mutex::new(BTreeMap::new());
    let search = || {
        let (text, start) = (zstd::Decoder::with_buffer(SYSTEMS).ok()?, format!("{id}\t"));
        let mut lines = BufReader::new(text).lines().map_while(Result::ok);
        lines.find_map(|line| line.strip_prefix(&start).map(str::to_owned))
    };
    // EPSG's codes fit 15 bits.
    let code = || format!("{}:{id}", if id < 1 << 15 { "EPSG" } else { "ESRI" });
    FOUND.lock().entry(id).or_insert_with(|| search().unwrap_or_else(code)).clone()
}

/// The formats ask for PROJJSON. Where there is none, this gives the code or the WKT, which
/// GeoPandas and SedonaDB also take.
pub(super) fn spell(reference: &Reference) -> Value {
    let definition = match current(reference.clone()) {
        Reference::Unknown => return Value::Null,
        Reference::Id(id) => definition(id),
        Reference::Defined(definition) => definition.to_string(),
    };
    serde_json::from_str(&definition).unwrap_or(Value::String(definition))
}

/// A column that has no `crs` is in longitude and latitude.
pub(super) fn read(crs: Option<&Value>) -> Reference {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let crs = match crs {
        None => return Reference::Id(4326),
        Some(Value::Null) => return Reference::Unknown,
        Some(crs) => crs,
    };
    let id = crs.get("id").map(|id| format!("{}:{}", text(&id["authority"]), text(&id["code"])));
    match id.unwrap_or_else(|| text(crs)).split_once(':') {
        Some(("OGC", "CRS84")) => Reference::Id(4326),
        Some(("EPSG" | "ESRI", code)) if let Ok(id) = code.parse() => Reference::from_id(id),
        _ => Reference::Defined(text(crs).into()),
    }
}
