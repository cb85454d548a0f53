//! The grammar of one file of IDL.

use std::collections::HashSet;

use super::tokens::{Fault, Token, tokens};
use crate::did_you_mean;
use crate::thrift::Need;
use crate::thrift::declared::{
    Body, DeclaredField, Definition, EnumValue, Literal, Name, Place, Placed, TypeName,
    check_nesting,
};
use crate::thrift::names::REAL_NAME;

const OPENING_WORDS: [&str; 9] =
    ["include", "namespace", "const", "typedef", "enum", "struct", "union", "exception", "service"];

/// What one file says.
#[derive(Default)]
pub(super) struct Document {
    pub includes: Vec<Placed<String>>,
    pub namespaces: Vec<String>,
    /// Each with the name that the IDL knows it by.
    pub definitions: Vec<(String, Definition)>,
}

pub(super) fn parse(text: &str, scope: usize) -> Result<Document, Fault> {
    let mut parser = Parser { tokens: tokens(text)?, next: 0, scope };
    let mut document = Document::default();
    while *parser.peek() != Token::End {
        parser.statement(&mut document)?;
        parser.separator();
    }
    Ok(document)
}

struct Parser<'a> {
    tokens: Vec<(usize, Token<'a>)>,
    /// It never passes [`Token::End`].
    next: usize,
    scope: usize,
}

impl<'a> Parser<'a> {
    fn statement(&mut self, document: &mut Document) -> Result<(), Fault> {
        let opening = self.place();
        match self.word("a definition")? {
            "include" => {
                let place = self.place();
                document.includes.push(Placed { place, item: self.text()? });
            }
            "cpp_include" => drop(self.text()?),
            "namespace" => {
                if !self.eat("*") {
                    self.word("a language")?;
                }
                document.namespaces.push(self.word("a namespace")?.to_owned());
                self.annotations()?;
            }
            "service" => self.skip_service()?,
            keyword if OPENING_WORDS.contains(&keyword) => {
                document.definitions.push(self.definition(keyword)?);
            }
            other => {
                let hint = did_you_mean(other, OPENING_WORDS);
                return Err((opening.at, format!("expected a definition, found `{other}`{hint}")));
            }
        }
        Ok(())
    }

    fn definition(&mut self, keyword: &str) -> Result<(String, Definition), Fault> {
        let ty = matches!(keyword, "const" | "typedef").then(|| self.ty(0)).transpose()?;
        let place = self.place();
        let written = self.word("a name")?;
        let body = match (keyword, ty) {
            ("typedef", Some(ty)) => Body::Typedef(ty),
            // A constant is checked against the type of the field that uses it.
            ("const", _) => {
                self.expect("=")?;
                Body::Constant(self.literal(0)?)
            }
            ("enum", _) => Body::Enum(self.enum_values()?),
            _ => Body::Struct { is_union: keyword == "union", fields: self.fields()? },
        };
        let Name { written, real } = self.annotated(written)?;
        Ok((written, Definition { place, name: real, body }))
    }

    fn skip_service(&mut self) -> Result<(), Fault> {
        self.word("a name")?;
        if self.eat("extends") {
            self.word("a name")?;
        }
        self.expect("{")?;
        let mut open = 1;
        while open > 0 {
            match self.peek() {
                Token::Mark("{") => open += 1,
                Token::Mark("}") => open -= 1,
                Token::End => return Err(self.expected("`}`")),
                _ => {}
            }
            self.next += 1;
        }
        self.annotations().map(drop)
    }

    fn enum_values(&mut self) -> Result<Vec<EnumValue>, Fault> {
        let mut names = HashSet::new();
        let mut following = 0;
        self.expect("{")?;
        self.until("}", |parser| {
            let at = parser.place().at;
            let name = parser.word("a name or `}`")?;
            if !names.insert(name) {
                return Err((at, format!("two values are called `{name}`")));
            }
            let number = if parser.eat("=") { parser.integer()? } else { following };
            let number = i32::try_from(number)
                .map_err(|_| (at, format!("the value of `{name}` does not fit in 32 bits")))?;
            following = i64::from(number) + 1;
            Ok(EnumValue { number, name: parser.annotated(name)? })
        })
    }

    fn fields(&mut self) -> Result<Vec<DeclaredField>, Fault> {
        let mut implicit_id = -1;
        self.eat("xsd_all");
        self.expect("{")?;
        self.until("}", |parser| parser.field(&mut implicit_id))
    }

    fn field(&mut self, implicit_id: &mut i64) -> Result<DeclaredField, Fault> {
        let place = self.place();
        let id = match self.peek() {
            Token::Integer(_) => self.integer().and_then(|id| self.expect(":").map(|()| id))?,
            Token::Word(_) => *implicit_id,
            _ => return Err(self.expected("a field or `}`")),
        };
        let id = i16::try_from(id)
            .map_err(|_| (place.at, format!("the field id {id} does not fit in 16 bits")))?;
        if id <= 0 {
            *implicit_id = i64::from(id) - 1;
        }
        let needs = [("required", Need::Required), ("optional", Need::Optional)];
        let need = needs.into_iter().find(|(word, _)| self.eat(word));
        let need = need.map_or(Need::Unstated, |(_, need)| need);
        let ty = self.ty(0)?;
        // C++ holds such a field by reference; the wire is the same.
        self.eat("&");
        let name = self.word("the field's name")?;
        let default = self.eat("=").then(|| self.literal(0)).transpose()?;
        self.eat("xsd_optional");
        self.eat("xsd_nillable");
        Ok(DeclaredField { place, id, name: self.annotated(name)?, ty, need, default })
    }

    fn ty(&mut self, depth: usize) -> Result<Placed<TypeName>, Fault> {
        let place = self.place();
        check_nesting(depth).map_err(|cause| (place.at, cause))?;
        let item = match self.word("a type")? {
            container @ ("list" | "set" | "map") => {
                self.skip_cpp_type()?;
                self.expect("<")?;
                let first = Box::new(self.ty(depth + 1)?);
                let item = match container {
                    "list" => TypeName::List(first),
                    "set" => TypeName::Set(first),
                    _ => {
                        self.expect(",")?;
                        TypeName::Map(first, Box::new(self.ty(depth + 1)?))
                    }
                };
                self.expect(">")?;
                self.skip_cpp_type()?;
                item
            }
            name => TypeName::Named(name.to_owned()),
        };
        self.annotations()?;
        Ok(Placed { place, item })
    }

    fn skip_cpp_type(&mut self) -> Result<(), Fault> {
        self.eat("cpp_type").then(|| self.text()).transpose().map(drop)
    }

    fn literal(&mut self, depth: usize) -> Result<Placed<Literal>, Fault> {
        let place = self.place();
        check_nesting(depth).map_err(|cause| (place.at, cause))?;
        let item = if self.eat("[") {
            Literal::List(self.until("]", |parser| parser.literal(depth + 1))?)
        } else if self.eat("{") {
            Literal::Map(self.until("}", |parser| {
                let key = parser.literal(depth + 1)?;
                parser.expect(":")?;
                Ok((key, parser.literal(depth + 1)?))
            })?)
        } else {
            self.take("a value", |token| match token {
                Token::Integer(number) => Some(Literal::Integer(*number)),
                Token::Double(number) => Some(Literal::Double(*number)),
                Token::Text(text) => Some(Literal::Text(text.clone())),
                Token::Word("true") => Some(Literal::Integer(1)),
                Token::Word("false") => Some(Literal::Integer(0)),
                Token::Word(name) => Some(Literal::Named((*name).to_owned())),
                Token::Mark(_) | Token::End => None,
            })?
        };
        Ok(Placed { place, item })
    }

    /// Reads the annotations of the thing called `written`.
    fn annotated(&mut self, written: &str) -> Result<Name, Fault> {
        let real = self.annotations()?.unwrap_or_else(|| written.to_owned());
        Ok(Name { written: written.to_owned(), real })
    }

    /// Reads any annotations, and gives the value of [`REAL_NAME`].
    fn annotations(&mut self) -> Result<Option<String>, Fault> {
        if !self.eat("(") {
            return Ok(None);
        }
        let values = self.until(")", |parser| {
            let key = parser.word("an annotation or `)`")?;
            let value = parser.eat("=").then(|| parser.text()).transpose()?;
            Ok(value.filter(|_| key == REAL_NAME))
        })?;
        Ok(values.into_iter().flatten().next())
    }

    /// Items up to `closing`, each with or without a separator after it.
    fn until<T>(
        &mut self,
        closing: &str,
        mut item: impl FnMut(&mut Self) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            items.push(item(self)?);
            self.separator();
        }
        Ok(items)
    }

    fn separator(&mut self) {
        if !self.eat(",") {
            self.eat(";");
        }
    }

    fn word(&mut self, wanted: &str) -> Result<&'a str, Fault> {
        self.take(wanted, |token| if let Token::Word(word) = token { Some(*word) } else { None })
    }

    fn text(&mut self) -> Result<String, Fault> {
        self.take("text in quotes", |token| match token {
            Token::Text(text) => Some(text.clone()),
            _ => None,
        })
    }

    fn integer(&mut self) -> Result<i64, Fault> {
        self.take("an integer", |token| match token {
            Token::Integer(number) => Some(*number),
            _ => None,
        })
    }

    fn take<T>(&mut self, wanted: &str, pick: fn(&Token<'a>) -> Option<T>) -> Result<T, Fault> {
        let picked = pick(self.peek()).ok_or_else(|| self.expected(wanted))?;
        self.next += 1;
        Ok(picked)
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let found = matches!(self.peek(), Token::Word(text) | Token::Mark(text) if *text == wanted);
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, mark: &str) -> Result<(), Fault> {
        self.eat(mark).then_some(()).ok_or_else(|| self.expected(&format!("`{mark}`")))
    }

    fn expected(&self, wanted: &str) -> Fault {
        let found = match self.peek() {
            Token::Word(text) | Token::Mark(text) => &format!("`{text}`"),
            Token::Integer(_) | Token::Double(_) => "a number",
            Token::Text(_) => "text in quotes",
            Token::End => "the end of the file",
        };
        (self.place().at, format!("expected {wanted}, found {found}"))
    }

    fn peek(&self) -> &Token<'a> {
        &self.tokens[self.next].1
    }

    fn place(&self) -> Place {
        Place { scope: self.scope, at: self.tokens[self.next].0 }
    }
}
