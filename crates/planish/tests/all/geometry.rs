//! The `ST_` functions, and the join on them.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Folder, input};

/// The columns that the calls below read.
const SHAPES: [(&str, &str); 9] = [
    ("dot", "POINT ZM (1 2 3 4)"),
    ("dots", "MULTIPOINT (1 1, 9 9)"),
    ("path", "LINESTRING ZM (-1 1 5 8, 2 5 7 6)"),
    ("paths", "MULTILINESTRING ((0 0, 2 0), (2 0, 2 2))"),
    ("square", "POLYGON ((0 0, 4 0, 4 4, 0 4, 0 0))"),
    ("beside", "POLYGON ((4 0, 6 0, 6 4, 4 4, 4 0))"),
    ("across", "POLYGON ((2 2, 6 2, 6 6, 2 6, 2 2))"),
    ("frame", "POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0), (1 1, 1 2, 2 2, 1 1))"),
    ("void", "POINT EMPTY"),
];

/// Each call with its value as JSON, or as text if that is no JSON.
const CALLS: &[(&str, &str)] = &[
    ("ST_Point(n, '2.5')", "POINT (1 2.5)"),
    ("ST_Point(n * 1e17, -0.00001)", "POINT (1.0000000000000000e+17 -1.0000000000000000e-05)"),
    ("ST_Point(n, 'east')", "null"),
    ("ST_Point(1, 2, NULL)", "null"),
    ("ST_PointZ(1, 2, 3, 4)", "POINT ZM (1 2 3 4)"),
    ("ST_LineString(ARRAY[0, 1], ARRAY[7, 8.5])", "LINESTRING (0 7, 1 8.5)"),
    ("ST_LineString(ARRAY[dot, ST_Point(0, 0)])", "LINESTRING (1 2, 0 0)"),
    ("ST_Polygon(0, 0, 0, 1, 1, 1)", "POLYGON ((0 0, 1 1, 0 1, 0 0))"),
    ("ST_MultiPoint(1, 2)", "MULTIPOINT ((1 2))"),
    ("ST_MultiLineString(ARRAY[0, 0, 1, 1])", "MULTILINESTRING ((0 0, 1 1))"),
    ("ST_MultiPolygon(ARRAY[0, 0, 1, 0, 1, 1])", "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))"),
    ("ST_GeomFromText('linestring m(0 0 nan,1 1 2)')", "LINESTRING M (0 0 NAN, 1 1 2)"),
    ("ST_GeomFromText('POINT (1 2) and more')", "null"),
    ("ST_GeomFromText(NULL)", "null"),
    ("ST_GeomCollection('MULTIPOINT (1 2)')", "POINT (1 2)"),
    ("ST_GeomCollection('GEOMETRYCOLLECTION (POINT (1 2))')", "null"),
    ("ST_GeomFromWKB(ST_AsBinary(path))", "LINESTRING ZM (-1 1 5 8, 2 5 7 6)"),
    ("ST_GeomFromWKB(ST_AsBinary(void))", "POINT EMPTY"),
    ("ST_GeomFromWKB(ST_AsShape(square))", "null"),
    ("ST_PointFromWKB(ST_AsBinary(dots))", "null"),
    ("ST_SRID(ST_LineFromWKB(ST_AsBinary(path), 2263))", "2263"),
    ("ST_Area(ST_PolyFromWKB(ST_AsBinary(frame)))", "80.5"),
    ("ST_MPointFromWKB(ST_AsBinary(dot))", "POINT ZM (1 2 3 4)"),
    ("ST_MLineFromWKB(ST_AsBinary(paths))", "MULTILINESTRING ((0 0, 2 0), (2 0, 2 2))"),
    ("ST_MPolyFromWKB(ST_AsBinary(paths))", "null"),
    ("ST_GeomFromShape(ST_AsShape(path))", "MULTILINESTRING ZM ((-1 1 5 8, 2 5 7 6))"),
    (r#"ST_GeomFromJson('{"points": [[1, 2, 3]], "hasM": true}')"#, "POINT M (1 2 3)"),
    (r#"ST_GeomFromGeoJson('{"coordinates": [], "type": "Polygon"}')"#, "POLYGON EMPTY"),
    ("ST_SRID(ST_SetSRID(ST_SetSRID(dot, 4326), NULL))", "4326"),
    ("ST_AsText(dots)", "MULTIPOINT ((1 1), (9 9))"),
    ("ST_AsJson(path) || ' '", r#"{"hasZ":true,"hasM":true,"paths":[[[-1,1,5,8],[2,5,7,6]]]} "#),
    ("ST_AsGeoJson(void) || ' '", r#"{"type":"Point","coordinates":[],"crs":null} "#),
    ("ST_AsGeoJson(ST_GeomFromText('POINT M (1 2 3)'))", "null"),
    ("encode(ST_AsBinary(ST_Point(1, 2)), 'hex')", "0101000000000000000000f03f0000000000000040"),
    ("encode(ST_AsShape(void), 'hex')", "01000000ffffffffffffefffffffffffffffefff"),
    ("ST_GeometryType(paths)", "ST_MULTILINESTRING"),
    ("ST_IsEmpty(void)", "true"),
    ("ST_Dimension(paths)", "1"),
    ("ST_CoordDim(dot)", "4"),
    ("ST_Is3D(square)", "false"),
    ("ST_IsMeasured(path)", "true"),
    ("ARRAY[ST_X(dot), ST_Y(dot), ST_Z(dot), ST_M(dot), ST_X(void)]", "[1.0, 2.0, 3.0, 4.0, null]"),
    ("ARRAY[ST_MinX(path), ST_MaxX(path), ST_MinY(path), ST_MaxY(path)]", "[-1.0, 2.0, 1.0, 5.0]"),
    ("ARRAY[ST_MinZ(path), ST_MaxZ(path), ST_MinM(path), ST_MaxM(path)]", "[5.0, 7.0, 6.0, 8.0]"),
    ("ST_Length(path)", "5.0"),
    ("round(ST_GeodesicLengthWGS84(ST_SetSRID(ST_LineString(0, 0, 0, 90), 4326)))", "10001966.0"),
    ("ST_NumPoints(frame)", "9"),
    ("ST_PointN(paths, 4)", "POINT (2 2)"),
    ("ST_PointN(paths, -1)", "null"),
    ("ST_StartPoint(path)", "POINT ZM (-1 1 5 8)"),
    ("ST_EndPoint(path)", "POINT ZM (2 5 7 6)"),
    ("ST_EndPoint(paths)", "null"),
    ("ST_NumGeometries(dots)", "2"),
    ("ST_GeometryN(paths, 2)", "LINESTRING (2 0, 2 2)"),
    ("ST_GeometryN(paths, 0)", "null"),
    ("ST_ExteriorRing(square)", "LINESTRING (0 0, 4 0, 4 4, 0 4, 0 0)"),
    ("ST_NumInteriorRing(frame)", "1"),
    ("ST_InteriorRingN(frame, 1)", "LINESTRING (1 1, 1 2, 2 2, 1 1)"),
    ("ARRAY[ST_IsClosed(paths), ST_IsClosed(square)]", "[false, null]"),
    ("ST_IsRing(ST_ExteriorRing(square))", "true"),
    ("ST_IsRing(ST_LineString(0, 0, 2, 2, 2, 0, 0, 2, 0, 0))", "false"),
    ("ARRAY[ST_IsSimple(paths), ST_IsSimple(ST_LineString(0, 0, 0, 0, 1, 1))]", "[true, false]"),
    ("ST_Centroid(paths)", "POINT (1.5 0.5)"),
    ("ST_Centroid(void)", "POINT EMPTY"),
    ("ST_Envelope(dot)", "POLYGON ((1 2, 1 2, 1 2, 1 2, 1 2))"),
    ("ST_Boundary(paths)", "MULTIPOINT ((0 0), (2 2))"),
    ("ST_GeometryType(ST_Boundary(frame))", "ST_MULTILINESTRING"),
    ("ST_Boundary(dot)", "MULTIPOINT ZM EMPTY"),
    ("ARRAY[ST_Contains(square, dot), ST_Contains(frame, dot)]", "[true, false]"),
    ("ST_Within(square, frame)", "false"),
    ("ARRAY[ST_Intersects(dots, square), ST_Intersects(void, void)]", "[true, false]"),
    ("ARRAY[ST_Disjoint(void, square), ST_Disjoint(NULL, square)]", "[true, false]"),
    ("ST_Touches(square, beside)", "true"),
    ("ST_Crosses(path, square)", "true"),
    ("ST_Overlaps(square, across)", "true"),
    ("ST_Equals(square, ST_Envelope(square))", "true"),
    (
        "ARRAY[ST_Relate(square, beside, 'FF2F11212'), ST_Relate(square, beside, 'F')]",
        "[true, null]",
    ),
    ("ST_EnvIntersects(dots, beside)", "true"),
    ("ARRAY[ST_Distance(dot, beside), ST_Distance(void, beside)]", "[3.0, null]"),
    ("ST_Area(ST_Union(square, beside, dot))", "24.0"),
    (
        "ST_Union(paths, ST_LineString(1, 0, 3, 0))",
        "MULTILINESTRING ((0 0, 2 0), (2 0, 2 2), (2 0, 3 0))",
    ),
    ("ST_GeometryType(ST_ConvexHull(dots, square))", "ST_MULTIPOLYGON"),
    ("ST_Intersection(dots, square)", "POINT (1 1)"),
    ("ST_Intersection(square, ST_Polygon(4, 4, 5, 4, 5, 5))", "POINT (4 4)"),
    ("ST_Difference(square, square)", "MULTIPOLYGON EMPTY"),
    ("ST_Area(ST_SymmetricDiff(square, across))", "24.0"),
    ("ST_SymDifference(dots, ST_Point(1, 1))", "POINT (9 9)"),
    ("round(ST_Area(ST_Buffer(dot, 1)), 5)", "3.13935"),
    ("round(ST_Area(ST_Buffer(square, 1)), 5)", "35.13935"),
    ("round(ST_Area(ST_Buffer(ST_LineString(0, 0, 2, 0), 1)), 5)", "7.13935"),
    ("ARRAY[ST_Area(ST_Buffer(square, -1)), ST_Area(ST_Buffer(square, -3))]", "[4.0, 0.0]"),
    ("ST_Bin(1, ST_Point(2.25, 5))", "4611686000278122007"),
    ("ST_BinEnvelope(1, dot)", "POLYGON ((0.5 1.5, 1.5 1.5, 1.5 2.5, 0.5 2.5, 0.5 1.5))"),
    ("ST_Equals(ST_BinEnvelope(1, ST_Bin(1, dot)), ST_BinEnvelope(1, dot))", "true"),
];

const AGGREGATES: &str = "
    SELECT k, ST_Area(ST_Aggr_Union(g)) AS united, ST_Area(ST_Aggr_ConvexHull(g)) AS hull,
        ST_Area(ST_Aggr_Intersection(g)) AS common
    FROM (SELECT k, ST_GeomFromText(wkt, srid) AS g FROM FLOWFILE) GROUP BY k ORDER BY k";

#[test]
fn each_function_gives_its_value() {
    let columns = SHAPES.map(|(name, _)| format!("ST_GeomFromText({name}) AS {name}")).join(", ");
    let calls = CALLS.iter().enumerate().map(|(at, (call, _))| format!("{call} AS c{at}"));
    let calls = Vec::from_iter(calls).join(", ");
    let mut record: Value = SHAPES.into_iter().collect();
    record["n"] = 1.into();
    let query = format!("SELECT {calls} FROM (SELECT n, {columns} FROM FLOWFILE)");
    let rows = input(record.to_string()).sql("in.json", &query).rows();
    let wrong = CALLS.iter().enumerate().filter_map(|(at, (call, want))| {
        let got = &rows[0][format!("c{at}")];
        let is_right =
            got == want || serde_json::from_str::<Value>(want).is_ok_and(|want| want == *got);
        (!is_right).then(|| format!("{call} is {got}, not {want}"))
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn the_tests_and_the_manual_have_all_85_functions() {
    let names = |text: &str| -> BTreeSet<String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let is_name =
            |word: &&str| word.starts_with("ST_") && !word.contains("POINT") && word.len() > 3;
        words.filter(is_name).map(str::to_owned).collect()
    };
    let calls = Vec::from_iter(CALLS.iter().map(|call| call.0)).join(" ");
    let (tested, manual) =
        (names(&(calls + AGGREGATES)), names(include_str!("../../../../docs/geometry.md")));
    assert_eq!(tested.len(), 85);
    assert_eq!(Vec::from_iter(tested.difference(&manual)), [""; 0]);
}

#[test]
fn aggregates_skip_nulls_and_refuse_to_mix_systems() {
    let rows = [("a", 4, 0), ("a", 6, 0), ("b", 4, 0), ("b", 6, 4326)]
        .map(|(k, shape, srid)| json!({"k": k, "wkt": SHAPES[shape].1, "srid": srid}).to_string());
    let folder = input(rows.concat() + r#"{"k": "a"} {"k": "c"}"#);
    let none = |k| json!({"k": k, "united": null, "hull": null, "common": null});
    let both = json!({"k": "a", "united": 28.0, "hull": 32.0, "common": 4.0});
    assert_eq!(folder.sql("in.json", AGGREGATES).rows(), json!([both, none("b"), none("c")]));
}

#[test]
fn what_has_no_answer_makes_its_record_bad() {
    let folder = input(r#"{"wkt": "POINT (1 1)"} {"wkt": "POINT (9 9)"} {"wkt": "here"}"#);
    let union = format!("SELECT ST_Union(wkt, '{}') FROM FLOWFILE", SHAPES[4].1);
    folder.sql("in.json", &union).fails(1, "record 2");
    folder.sql("in.json", &union).says("a result that mixes points, lines and areas");
    let test = "SELECT ST_Within(wkt, 'POINT (1 1)') FROM FLOWFILE";
    folder.sql("in.json", test).fails(1, "a value for ST_Within, found `here`, which is not WKT");
    let wkb = "SELECT ST_Area(ST_AsBinary(wkt)) FROM FLOWFILE";
    folder.sql("in.json", wkb).fails(1, "bytes that are no geometry");
    folder
        .sql("in.json", "SELECT ST_Buffer(wkt) FROM FLOWFILE")
        .fails(2, "takes (geometry, number)");
}

#[test]
fn a_choice_among_geometries_is_a_geometry() {
    let query = "SELECT coalesce(ST_Point(x, 1), ST_Point(0, 0)) AS a,
        CASE WHEN x > 0 THEN ST_Point(x, 2) END AS b FROM FLOWFILE";
    let want = json!([{"a": "POINT (1 1)", "b": "POINT (1 2)"}, {"a": "POINT (0 0)", "b": null}]);
    assert_eq!(input(r#"{"x": 1} {"x": null}"#).sql("in.json", query).rows(), want);
}

fn zones_and_calls() -> Folder {
    let zones = [4, 5].map(|at| json!({"zone": SHAPES[at].0, "shape": SHAPES[at].1}).to_string());
    Folder::new()
        .with("zones.json", zones.concat())
        .with("calls.csv", "x,y\n5,1\n4,1\n9,9\n,\n1,1\n")
}

#[test]
fn a_cross_join_with_a_predicate_probes_an_index() {
    let (folder, tables) = (zones_and_calls(), "--table z=zones.json --table c=calls.csv");
    let query = "SELECT zone, x FROM z, c WHERE ST_Intersects(shape, ST_Point(x, y))";
    assert!(folder.sql(tables, &format!("EXPLAIN {query}")).text().contains("build R-tree 1"));
    let pairs = [("square", 4), ("square", 1), ("beside", 5), ("beside", 4)];
    let want = pairs.map(|(zone, x)| json!({"zone": zone, "x": x}));
    assert_eq!(folder.sql(tables, query).rows(), json!(want));
}

#[test]
fn a_late_record_may_widen_the_type_of_a_joined_table() {
    let calls = format!("x,y\n{}4.5,1\n", "1,1             \n".repeat(150_000));
    let query = "SELECT zone, sum(x) AS x FROM z, c WHERE ST_Contains(shape, ST_Point(x, y))
        GROUP BY zone ORDER BY zone";
    let folder = zones_and_calls().with("calls.csv", calls);
    let rows = folder.sql("--table z=zones.json --table c=calls.csv", query).column("x");
    assert_eq!(rows, json!([4.5, 150_000.0]));
}

#[test]
fn a_bad_record_on_the_indexed_side_stops_the_join() {
    let folder = zones_and_calls().with("zones.json", r#"{"shape": "here"}"#);
    let query = "SELECT count(*) FROM c LEFT JOIN z ON ST_Contains(shape, ST_Point(x, y))";
    folder
        .sql("--table z=zones.json --table c=calls.csv", query)
        .fails(1, "`here`, which is not WKT");
}

#[test]
fn a_geometry_stays_one_in_an_array_or_a_map() {
    let folder = input(r#"{"n": 1}"#);
    let query = "SELECT array(st_point(n, 2)) a, g FROM flowfile LATERAL VIEW explode(array(st_point(n, 3))) v AS g";
    let rows = folder.sql("in.json --dialect hive", query).rows();
    assert_eq!(rows, json!([{"a": ["POINT (1 2)"], "g": "POINT (1 3)"}]));
    let ran = folder.sql("in.json", "SELECT ARRAY[ST_Point(n, 2)] a FROM FLOWFILE");
    assert_eq!(ran.column("a"), json!([["POINT (1 2)"]]));
    let query = "SELECT collect_set(g) l, map('k', max(g)) m FROM (SELECT st_point(n, 2) g FROM flowfile) z";
    let rows = folder.sql("in.json --dialect hive", query).rows();
    assert_eq!(rows, json!([{"l": ["POINT (1 2)"], "m": {"k": "POINT (1 2)"}}]));
}

#[test]
fn a_delta_table_keeps_its_geometries_and_their_system() {
    let folder = input(r#"{"n": 1}"#);
    let append = |shape: &str| {
        folder.sql(
            "in.json -o t --to delta --append",
            &format!("SELECT n, {shape} \"a g\" FROM FLOWFILE"),
        )
    };
    append("ST_SetSRID(ST_Point(n, 2), 27700)").text();
    append("ST_Point(n, 3)").text();
    append("ST_SetSRID(ST_Point(n, 2), 4326)")
        .fails(2, "SRID 27700, and the rows have the SRID 4326");
    append("ST_AsShape(ST_Point(n, 2))").fails(2, "the rows have plain bytes");
    let rows = folder.sql("t", "SELECT a_g, ST_SRID(a_g) s FROM FLOWFILE").rows();
    assert_eq!(
        rows,
        json!([{"a_g": "POINT (1 2)", "s": 27700}, {"a_g": "POINT (1 3)", "s": 27700}])
    );
}

#[test]
fn geoparquet_has_the_definition_of_its_system() {
    let folder = input(r#"{"n": 1}"#);
    for (srid, crs) in
        [(27700, r#""name":"OSGB36 / British National Grid""#), (7, r#""crs":"EPSG:7""#)]
    {
        let query = format!("SELECT ST_SetSRID(ST_Point(n, 2), {srid}) g FROM FLOWFILE");
        let file = folder.sql("in.json --to parquet", &query).stdout;
        assert!(String::from_utf8_lossy(&file).contains(crs), "{srid}");
    }
}
