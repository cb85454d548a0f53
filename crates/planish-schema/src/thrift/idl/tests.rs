use std::io;
use std::path::Path;

use super::without_detours;
use crate::thrift::{Constant, Need, Types, Wire, from_idl};
use crate::{RecordId, SchemaError};

pub const ORCHARD: &str = include_str!("../../../../planish/tests/data/orchard.thrift");

/// Reads the first of `files`.
fn read_files(files: &[(&str, &str)], name: Option<&str>) -> Result<Types, SchemaError> {
    from_idl(Path::new(files[0].0), name, &|path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == without_detours(path));
        file.map(|(_, text)| (*text).to_owned()).ok_or(io::ErrorKind::NotFound.into())
    })
}

pub fn read(text: &str) -> Types {
    read_files(&[("s.thrift", text)], None).unwrap()
}

fn error(text: &str) -> String {
    read_files(&[("s.thrift", text)], None).unwrap_err().to_string()
}

fn names(types: &Types) -> Vec<&str> {
    types.structs.iter().map(|own| own.name.as_str()).collect()
}

#[test]
fn what_is_not_on_the_wire_changes_nothing() {
    let decorated = r#"
        # one
        namespace * a.b (x = "y") // two
        cpp_include "<vector>"
        typedef list<byte (x = 'y')> cpp_type "v" Bytes (x, z = "\d");
        /** three */
        struct A xsd_all { 1: required Bytes b (x = "}"), 2: optional A & next; } (final = "")
        service S extends T { void f(1: map<i8, i8> m = {1: 2}) throws (1: E e) } (x = "y")
    "#;
    assert_eq!(read(decorated), read("struct A { 1: required list<i8> b 2: optional A next }"));
}

#[test]
fn missing_numbers_follow_the_previous_one() {
    let types = read("struct A { E a, 5: E b, E c, -7: E d, E e } enum E { X, Y = -0x10, Z }");
    let members = &types.structs[0].members;
    assert_eq!(members.iter().map(|member| member.id).collect::<Vec<_>>(), [-1, 5, -2, -7, -8]);
    let Wire::Enum(names) = &members[0].ty else { panic!("not an enum") };
    assert_eq!(names.values, [(0, "X".into()), (-16, "Y".into()), (-15, "Z".into())]);
}

#[test]
fn the_members_of_a_union_are_optional() {
    let union = &read("union U { 1: required i32 a }").structs[0];
    assert_eq!((union.is_union, union.members[0].need), (true, Need::Optional));
}

#[test]
fn defaults_take_the_type_of_their_field() {
    use Constant::{Bytes, Double, Integer, List, Map, Struct};
    let cases = [
        ("bool", "true", Integer(1)),
        ("double", "TWO", Double(2.0)),
        ("double", "-1.5e-3", Double(-0.0015)),
        ("i64", "-9223372036854775808", Integer(i64::MIN)),
        ("string", r"'a\'\n'", Bytes(b"a'\n".to_vec())),
        ("uuid", "'00010203-0405-0607-0809-0a0b0c0d0e0f'", Bytes((0..16).collect())),
        ("set<E>", "[E.X; X, 4 F.X]", List(vec![Integer(4); 4])),
        ("map<i8, i32>", "{TWO: E.X}", Map(vec![(Integer(2), Integer(4))])),
        ("P", "{'y': 1, 'x': TWO}", Struct(vec![(0, Integer(2)), (1, Double(1.0))])),
    ];
    for (ty, literal, expected) in cases {
        let types = read(&format!(
            "struct A {{ 1: {ty} a = {literal}, 2: P p }} struct P {{ 1: i8 x, 2: double y }}
             const i8 TWO = 2 enum E {{ X = 4 }} typedef E F"
        ));
        assert_eq!(types.structs[0].members[0].default, Some(expected), "{literal}");
    }
}

#[test]
fn a_file_may_define_its_own_uuid() {
    assert_eq!(
        read("typedef string uuid struct A { 1: uuid a }"),
        read("struct A { 1: string a }")
    );
}

const INCLUDING: [(&str, &str); 3] = [
    ("main.thrift", "include 'lib/b.thrift' struct Item { 1: b.Item item } struct Spare {}"),
    (
        "lib/b.thrift",
        "include 'c.thrift' include '../main.thrift' namespace java x.y
         struct Item { 1: c.Count count = c.ONE, 2: main.Item back }",
    ),
    ("lib/c.thrift", "typedef i16 Count const Count ONE = 1 struct Deep {}"),
];

#[test]
fn includes_are_relative_and_may_form_a_cycle() {
    let types = read_files(&INCLUDING, Some("any.package.Item")).unwrap();
    assert_eq!(names(&types), ["Item", "Item_2"]);
    let [count, back] = &types.structs[1].members[..] else { panic!("not two members") };
    assert_eq!((&count.ty, &count.default), (&Wire::I16, &Some(Constant::Integer(1))));
    assert_eq!(back.ty, Wire::Struct(RecordId(0)));
}

#[test]
fn a_name_can_pick_an_included_struct() {
    for name in ["b.Item", "x.y.Item"] {
        assert_eq!(read_files(&INCLUDING, Some(name)).unwrap().structs[0].members[0].name, "count");
    }
    assert_eq!(names(&read_files(&INCLUDING, Some("Deep")).unwrap()), ["Deep"]);
    assert_eq!(
        read_files(&INCLUDING, Some("Spar")).unwrap_err().to_string(),
        "main.thrift: there is no struct `Spar`; did you mean `Spare`?"
    );
}

#[test]
fn with_no_name_the_root_is_the_one_outermost_struct() {
    assert_eq!(names(&read("struct B {} typedef B C struct A { 1: map<C, A> m }")), ["A", "B"]);
    let ambiguous = "s.thrift: a message could be any of `A`, `B`; name one with --type";
    assert_eq!(error("struct A { 1: C c } struct B {} struct C {}"), ambiguous);
    assert_eq!(error("struct A { 1: B b } struct B { 1: A a }"), ambiguous);
    assert_eq!(error(""), "s.thrift: it defines no struct");
}

#[test]
fn errors_give_the_place_and_the_cause() {
    let cases = [
        ("struct A { 1: strng a }", 15, "there is no type `strng`; did you mean `string`?"),
        ("strcut A {}", 1, "expected a definition, found `strcut`; did you mean `struct`?"),
        ("struct A { 1: i8 a", 19, "expected a field or `}`, found the end of the file"),
        ("struct A { 1: i8 a 1: i8 b }", 20, "`a` and `b` both have the id 1"),
        ("struct A { 1: i8 a 2: i8 a }", 20, "two fields are called `a`"),
        ("struct A { 40000: i8 a }", 12, "the field id 40000 does not fit in 16 bits"),
        ("struct A { 1: i8 a = 128 }", 22, "this value does not fit the type `i8`"),
        (
            "struct A { E a = F.X } enum E {X} enum F {X}",
            18,
            "this value does not fit the type `E`",
        ),
        (
            "struct A { E a = E.Y } enum E {X}",
            18,
            "there is no constant `E.Y`; did you mean `E.X`?",
        ),
        ("struct A {} enum A {}", 18, "`A` is defined twice"),
        ("/* é */ /*", 9, "this comment is never closed"),
        ("include 'x", 9, "this quote is never closed"),
        ("include 'x'", 9, "cannot read x: entity not found"),
        ("typedef list<T> T struct A { T a }", 14, "`T` is defined by itself"),
        ("const i8 C = C struct A { i8 a = C }", 14, "`C` is defined by itself"),
    ];
    for (text, column, cause) in cases {
        assert_eq!(
            error(&format!("\n{text}")),
            format!("s.thrift, line 2, column {column}: {cause}")
        );
    }
}

fn lines(count: usize, line: fn(usize, usize) -> String) -> String {
    (0..count).map(|n| line(n, n + 1) + "\n").collect()
}

#[test]
fn deep_input_is_refused() {
    let texts = [
        format!("typedef {}", "list<".repeat(10_000)),
        format!("const i8 C = {}", "[".repeat(10_000)),
        lines(10_000, |n, next| format!("typedef T{next} T{n}")) + "struct A { T0 a }",
        lines(10_000, |n, next| format!("const i8 C{n} = C{next}")) + "struct A { i8 a = C0 }",
    ];
    for text in texts {
        assert!(error(&text).ends_with("this is nested deeper than the limit of 64 levels"));
    }
}

#[test]
fn input_that_doubles_at_each_step_is_refused() {
    let texts = [
        lines(30, |n, next| format!("typedef map<T{next}, T{next}> T{n}"))
            + "typedef i8 T30 struct A { T0 a }",
        lines(30, |n, next| format!("const A C{n} = {{'a': C{next}, 'b': C{next}}}"))
            + "const A C30 = {} struct A { A a = C0, A b }",
    ];
    for text in texts {
        assert!(error(&text).ends_with("expand to more than the limit of 1,000,000 parts"));
    }
}

#[test]
fn a_long_chain_of_structs_needs_no_stack() {
    let text = lines(20_000, |n, next| format!("struct S{n} {{ S{next} a }}")) + "struct S20000 {}";
    assert_eq!(read(&text).structs.len(), 20_001);
}

#[test]
fn endless_includes_are_refused() {
    let error = from_idl(Path::new("a"), None, &|_| Ok("include 'link/a'".into())).unwrap_err();
    assert!(error.to_string().ends_with("more files are included than the limit of 2000"));
}
