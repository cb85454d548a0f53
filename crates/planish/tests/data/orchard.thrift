// The source of orchard.jar. README.md says how that is made.
namespace java org.example.orchard

typedef map<string, list<i16>> Tallies
typedef binary Photo

const double USUAL_HEIGHT = 2.5

enum Fruit { APPLE, PEAR = 40, QUINCE, MEDLAR = 0x10000 }

struct Spot {
  1: i16 row
  2: string fieldName = "north"
}

union Keeper {
  1: string name
  2: Photo badge
  3: list<Spot> rounds
}

exception Blight {
  string pest
  i32 days
}

struct Tree {
  1: required i64 planted = 5000000000
  2: optional bool pruned = true
  3: i8 grade = -3
  4: double height = USUAL_HEIGHT
  5: Fruit fruit = Fruit.QUINCE
  6: string motto = "say \"é\""
  7: optional Photo photo
  8: Tallies tallies = {"may": [1, 300]}
  9: set<Fruit> pollinators = [Fruit.PEAR]
  10: map<Fruit, double> prices = {Fruit.APPLE: 1}
  11: Spot spot = {"row": 7, "fieldName": "south"}
  12: optional Keeper keeper
  13: optional Blight blight
  14: binary tag = "ab"
  1000: optional list<Tree> grafts
}
