enum Cover { PAPER = 1, CLOTH = 2 }

struct Author {
  1: required string name
}

struct Title {
  1: required string text
  2: list<Author> authors
  3: Cover cover = Cover.PAPER
}
