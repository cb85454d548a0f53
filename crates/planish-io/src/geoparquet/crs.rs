//! A reference system as GeoParquet and GeoArrow spell it.

use planish_schema::Reference;
use serde_json::Value;

/// ArcGIS still writes its own old number for Web Mercator.
pub(super) fn current(reference: Reference) -> Reference {
    if reference == Reference::Id(102_100) { Reference::Id(3857) } else { reference }
}

/// The formats ask for PROJJSON, which takes a database of definitions. For all but the two usual
/// systems this gives the authority's code, which GeoPandas and SedonaDB also take.
pub(super) fn spell(reference: &Reference) -> Value {
    let definition = match current(reference.clone()) {
        Reference::Unknown => return Value::Null,
        Reference::Id(4326) => include_str!("wgs84.json").to_owned(),
        Reference::Id(3857) => include_str!("web_mercator.json").to_owned(),
        // EPSG's codes fit 15 bits.
        Reference::Id(id) => format!("{}:{id}", if id < 1 << 15 { "EPSG" } else { "ESRI" }),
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
