enum Side { L, R = 40 }
struct Inner { 1: required i16 i, 2: string s = "x" }
union Choice { 1: string s, 2: list<Inner> a }

struct Every {
  1: bool b = true
  2: i8 c
  3: i32 i
  4: optional i64 l
  5: double d = 2.5
  6: string s
  7: binary y
  8: Side e
  9: Inner r = {"i": 7}
  10: Choice o
  11: list<bool> a
  12: set<Side> t
  13: map<string, list<i16>> m = {"k": [1]}
  14: map<double, Inner> n
  15: uuid u
  300: optional list<Every> more
}
