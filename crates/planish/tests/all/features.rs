//! Esri JSON and GeoJSON in and out, and geometry in the other outputs.

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::{Value, json};

use crate::support::{Folder, input, record};

const WELLS: &str = r#"{"spatialReference": {"wkid": 102100, "latestWkid": 3857}, "fields": [
    {"name": "depth", "type": "esriFieldTypeDouble"}, {"name": "dug", "type": "esriFieldTypeDate"}],
  "features": [
    {"attributes": {"note": "dry", "dug": 86400000, "depth": 3}, "geometry": {"x": 1, "y": 2, "z": 5}},
    {"attributes": {"depth": null}, "geometry": {"paths": [[[0, 7], [4, 3]]]}},
    {"attributes": null}]}"#;

fn geo_metadata(folder: &Folder, name: &str) -> Value {
    let reader =
        SerializedFileReader::new(std::fs::File::open(folder.path(name)).unwrap()).unwrap();
    let pairs = reader.metadata().file_metadata().key_value_metadata().unwrap();
    serde_json::from_str(pairs[0].value.as_ref().unwrap()).unwrap()
}

#[test]
fn declared_fields_come_first_and_the_geometry_last() {
    let ran = input(WELLS).run("flatten in.json --format esri --to csv");
    let rows = "3.0,1970-01-02T00:00:00Z,dry,POINT Z (1 2 5)\n,,,\"LINESTRING (0 7, 4 3)\"\n,,,\n";
    assert_eq!(ran.text(), format!("depth,dug,note,geometry\n{rows}"));
}

#[test]
fn a_document_with_no_feature_still_has_its_columns() {
    let folder =
        input(r#"{"features": [], "fields": [{"name": "a", "type": "esriFieldTypeOID"}]}"#);
    assert!(folder.run("schema in.json --format esri").text().contains("a: int64"));
}

#[test]
fn a_feature_id_gives_way_to_a_property() {
    let feature = |properties| json!({"type": "Feature", "properties": properties, "id": "f", "geometry": null});
    let folder = (Folder::new().with("a.geojson", feature(json!({})).to_string()))
        .with("b.geojson", feature(json!({"id": 1, "geometry": "none"})).to_string());
    assert_eq!(folder.run("convert a.geojson").rows(), json!([{"id": "f", "geometry": null}]));
    let want = json!([{"feature_id": "f", "id": 1, "geometry": "none", "feature_geometry": null}]);
    assert_eq!(folder.run("convert b.geojson").rows(), want);
    assert_eq!(
        folder.sql("b.geojson", "SELECT feature_id FROM FLOWFILE").column("feature_id"),
        json!(["f"])
    );
}

#[test]
fn a_schema_takes_the_geometry_in_its_binary_field() {
    let fields =
        r#"{"name": "shape", "type": "bytes"}, {"name": "depth", "type": ["null", "int"]}"#;
    let folder = input(WELLS).with("s.avsc", record(fields));
    let ran =
        folder.run("validate in.json --format esri --schema s.avsc --rejects bad -o out.parquet");
    ran.says("3 records in: 2 good, 1 rejected");
    assert_eq!(geo_metadata(&folder, "out.parquet")["columns"]["shape"]["crs"]["id"]["code"], 3857);
}

#[test]
fn a_bad_geometry_is_named_unless_it_is_not_read() {
    let folder = input(
        r#"{"attributes": {"a": "x"}, "geometry": {"rings": [[[0, 0], [1]]]}} {"attributes": {"a": 1}}"#,
    );
    let cause = "field `geometry.rings[0][1]`: expected a vertex of 2 to 4 numbers";
    folder.run("convert in.json --format esri").fails(1, cause);
    assert_eq!(folder.run("convert in.json --format esri --rejects bad").column("a"), json!([1]));
    assert_eq!(
        folder.sql("in.json --format esri", "SELECT a FROM FLOWFILE").column("a"),
        json!(["x", "1"])
    );
}

#[test]
fn what_is_no_feature_is_refused() {
    for (text, cause) in [
        (
            r#"{"error": {"code": 499, "message": "Token Required"}}"#,
            "an error reply with the string \"Token",
        ),
        (r#"{"features": [{"features": []}]}"#, "expected one feature, found a collection"),
        (r#"{"features": [null]}"#, "expected an object, found null"),
        (r#"{"geometry": {"type": "GeometryCollection", "geometries": []}}"#, "GeometryCollection"),
        (
            r#"{"geometry": {"type": "Polygon", "coordinates": [[1, 2]]}}"#,
            "an array of arrays of vertices",
        ),
    ] {
        input(text).run("convert in.json --format geojson").fails(1, cause);
    }
}

#[test]
fn flags_after_the_features_apply_or_are_refused() {
    let document = |count| {
        let features = vec![r#"{"geometry": {"points": [[1, 2, 3]]}}"#; count].join(",");
        input(format!(r#"{{"features": [{features}], "hasM": true}}"#))
    };
    let convert = "convert in.json --format esri";
    assert_eq!(document(1).run(convert).column("geometry"), json!(["POINT M (1 2 3)"]));
    document(120_000).run(&format!("{convert} --rejects bad")).fails(1, "`hasM` before over 4 MiB");
}

#[test]
fn rings_are_told_apart_by_where_they_lie() {
    let ring = |low: i32, high: i32| json!([[low, low], [low, high], [high, high], [high, low]]);
    let rings = [ring(3, 5), ring(1, 7), ring(0, 8), ring(10, 11)];
    let query =
        "SELECT ST_Area(geometry) AS area, ST_NumGeometries(geometry) AS shells FROM FLOWFILE";
    let folder = input(json!({"geometry": {"rings": rings}}).to_string());
    assert_eq!(
        folder.sql("in.json --format esri", query).rows(),
        json!([{"area": 33.0, "shells": 3}])
    );
}

#[test]
fn each_output_reads_back_the_same() {
    let folder = input(WELLS);
    let want = folder.run("convert in.json --format esri").rows();
    for name in ["out.esrijson", "out.geojson", "out.parquet"] {
        folder.run(&format!("convert in.json --format esri -o {name}")).text();
        assert_eq!(folder.run(&format!("convert {name}")).rows(), want, "{name}");
        assert!(folder.run(&format!("schema {name}")).text().contains("geometry(3857)"), "{name}");
    }
}

#[test]
fn geoparquet_states_the_kinds_the_box_and_one_system() {
    let folder = input(WELLS);
    folder.run("convert in.json --format esri -o out.parquet").text();
    let column = &geo_metadata(&folder, "out.parquet")["columns"]["geometry"];
    assert_eq!(column["geometry_types"], json!(["Point Z", "LineString"]));
    assert_eq!(column["bbox"], json!([0.0, 2.0, 4.0, 7.0]));
    let mixed = "SELECT ST_SetSRID(geometry, 4326 + ST_Dimension(geometry)) AS g FROM FLOWFILE";
    folder.sql("in.json --format esri -o mixed.parquet", mixed).fails(1, "the SRIDs 4326 and 4327");
    folder.sql("in.json --format esri -o mixed.geojson", mixed).text();
    let srids =
        folder.sql("mixed.geojson", "SELECT ST_SRID(geometry) AS s FROM FLOWFILE").column("s");
    assert_eq!(srids, json!([4326, 4327, null]));
}

#[test]
fn the_table_shortens_a_geometry() {
    let ran = Folder::new().sql("--to table", "SELECT ST_Buffer(ST_Point(0, 0), 1) AS circle");
    let row = ran.text().lines().nth(3).unwrap();
    assert!(
        row.starts_with("│ POLYGON ((-1 ") && row.ends_with(", … │") && row.len() < 90,
        "{row}"
    );
}
