//! The indexed join against the plain cross join, and the test of points against the `geo` crate's.

use geo::coordinate_position::CoordPos;
use geo::{Coord, CoordinatePosition, Densify, Euclidean, LineString, Polygon, Validation};
use planish::Format;
use planish::job::{Options, Output, Target};
use planish_geo::{Axes, Geometry, Index, Kind, Relation};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::json;

use super::seeded;
use crate::support::Folder;

const CONDITIONS: &[&str] = &[
    "ST_Contains(a.g, b.g)",
    "ST_Contains(b.g, a.g)",
    "ST_Within(a.g, b.g)",
    "ST_Intersects(a.g, b.g)",
    "ST_Intersects(ST_GeomFromText(b.g), ST_GeomFromText(a.g))",
    "ST_Touches(a.g, b.g)",
    "ST_Crosses(a.g, b.g)",
    "ST_Overlaps(a.g, b.g)",
    "ST_Equals(a.g, b.g)",
    "ST_EnvIntersects(a.g, b.g)",
    "ST_Distance(a.g, b.g) < 2",
    "1.5 >= ST_Distance(b.g, a.g)",
];

/// `?` stands for the condition.
const JOINS: &[&str] = &[
    "SELECT a.n, b.n, b.g FROM a, b WHERE ?",
    "SELECT a.n, b.n FROM a JOIN b ON ? AND a.n + b.n <> 3",
    "SELECT a.n, b.n FROM a LEFT JOIN b ON ?",
    "SELECT a.n, b.n FROM a RIGHT JOIN b ON ?",
    "SELECT a.n, count(*) FROM a, b WHERE ? GROUP BY a.n",
    "SELECT n FROM a WHERE EXISTS (SELECT 1 FROM b WHERE ?)",
    "SELECT n FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE ?)",
    "SELECT a.n, b.n FROM a, a AS b WHERE ?",
    "SELECT a.n, b.g FROM a, (SELECT DISTINCT g FROM b) AS b WHERE ?",
    "SELECT a.n, b.n, c.n FROM a JOIN b ON ? JOIN a AS c ON ST_Intersects(c.g, b.g)",
];

/// On a small grid, so that many shapes share borders and corners. Not all are valid.
fn vertices(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<(f64, f64)>> {
    vec((0..7, 0..7).prop_map(|(x, y)| (f64::from(x) * 0.7, f64::from(y) * 0.7)), count)
}

/// Mostly of the kind `usual`.
fn table(usual: usize) -> impl Strategy<Value = String> {
    let list = |count| {
        vertices(count)
            .prop_map(|all| Vec::from_iter(all.iter().map(|(x, y)| format!("{x} {y}"))).join(","))
    };
    let kinds = [
        list(1..2).prop_map(|at| json!(format!("POINT ({at})"))).boxed(),
        list(3..6).prop_map(|ring| json!(format!("POLYGON (({ring}))"))).boxed(),
        list(2..4).prop_map(|path| json!(format!("LINESTRING ({path})"))).boxed(),
        list(1..4).prop_map(|all| json!(format!("MULTIPOINT ({all})"))).boxed(),
        select(vec![json!(null), json!("POLYGON EMPTY")]).boxed(),
    ];
    let shapes = prop_oneof![
        vec(kinds[usual].clone(), 1..12),
        vec(prop::strategy::Union::new(kinds), 1..12)
    ];
    shapes.prop_map(|all| {
        all.iter().enumerate().map(|(n, g)| json!({"n": n, "g": g}).to_string()).collect()
    })
}

/// The rows in any order, and whether an index was used.
fn run(folder: &Folder, query: &str, chunk_size: usize) -> (Vec<String>, bool) {
    let task =
        planish::sql(query).table("a", folder.path("a.json")).table("b", folder.path("b.json"));
    let target = Target::File(folder.path("out"));
    let output = Output { target, format: Format::Ndjson, options: Options::default() };
    let (mut job, _) = task.job(Some(output)).unwrap();
    job.settings.chunk_size = std::num::NonZeroUsize::new(chunk_size);
    let plan = job.clone().explain_plan().unwrap();
    job.run().unwrap();
    let mut rows = Vec::from_iter(folder.read("out").lines().map(str::to_owned));
    rows.sort();
    (rows, plan.contains("R-tree"))
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn an_indexed_join_gives_the_rows_of_a_cross_join(
        (a, b) in (table(1), table(0)),
        condition in select(CONDITIONS),
        join in select(JOINS),
        chunk_size in 20..400_usize,
    ) {
        let folder = Folder::new().with("a.json", a).with("b.json", b);
        let indexed = run(&folder, &join.replace('?', condition), chunk_size);
        // No index is used for a predicate within a function.
        let plain = join.replace("ST_Intersects(c.g, b.g)", "nullif(ST_Intersects(c.g, b.g), false)");
        let plain = run(&folder, &plain.replace('?', &format!("nullif({condition}, false)")), 1 << 20);
        prop_assert_eq!((indexed.1, plain.1), (true, false));
        prop_assert_eq!(indexed.0, plain.0);
    }

    #[test]
    fn points_lie_where_the_geo_crate_finds_them(rings in vec(vertices(3..7), 1..30), spacing in select(&[0.1, 9.0])) {
        let polygons = rings.into_iter().map(|ring| Polygon::new(LineString::from(ring), Vec::new()));
        // Some get so many vertices that their edges are looked up by bands.
        let polygons = polygons.map(|polygon| Euclidean.densify(&polygon, spacing));
        let polygons = Vec::from_iter(polygons.filter(Validation::is_valid));
        for (relation, position) in [(Relation::Contains, CoordPos::Inside), (Relation::Touches, CoordPos::OnBoundary)] {
            let ours = |polygon: &Polygon| {
                Geometry::new(Kind::Polygon, Axes::default(), vec![polygon.exterior().0.clone().into()])
            };
            let index = Index::new(relation, polygons.iter().map(ours));
            for step in 0..15 * 15 {
                let at = Coord { x: f64::from(step % 15 - 1) * 0.35, y: f64::from(step / 15 - 1) * 0.35 };
                let rows = index.probe([Some(&Geometry::point_bytes(at)[..])].into_iter()).unwrap().rows;
                let want = (0..).zip(&polygons).filter(|(_, own)| own.coordinate_position(&at) == position);
                prop_assert_eq!(rows, Vec::from_iter(want.map(|(row, _)| row)), "{:?}", at);
            }
        }
    }
}
