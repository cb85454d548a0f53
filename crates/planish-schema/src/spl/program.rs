//! The outline of a program: its types, its composites, and the heads of its invocations.

use super::written::Written;
use super::{Cursor, Name, Token};
use crate::SchemaError;

/// A program, or some snippets of one.
#[derive(Debug)]
pub struct Program<'a> {
    /// Its start.
    pub text: Cursor<'a>,
    /// Its types, each stream's among them.
    pub(super) definitions: Vec<Definition<'a>>,
    /// Its composite operators.
    pub composites: Vec<Composite<'a>>,
    /// Its invocations, within composites or not.
    pub invocations: Vec<Invocation<'a>>,
}

#[derive(Debug)]
pub(super) struct Definition<'a> {
    pub composite: Option<&'a str>,
    pub name: Name<'a>,
    pub body: Written<'a>,
    pub is_stream: bool,
}

/// An operator that is made of others.
#[derive(Debug)]
pub struct Composite<'a> {
    /// Its name.
    pub name: Name<'a>,
    /// Whether it has inputs or outputs, and so is no application.
    pub has_ports: bool,
}

/// One use of an operator.
#[derive(Debug)]
pub struct Invocation<'a> {
    /// The composite that it is in.
    pub composite: Option<&'a str>,
    /// The operator, without its namespace.
    pub operator: Name<'a>,
    /// The name after `as`, or else that of its first output.
    pub name: &'a str,
    /// The streams of each input port.
    pub inputs: Vec<Vec<Name<'a>>>,
    /// Each output stream, and the other name that it has within the invocation.
    pub outputs: Vec<(Name<'a>, Option<&'a str>)>,
    /// The start of its clauses, which a `}` ends.
    pub clauses: Cursor<'a>,
}

impl<'a> Program<'a> {
    /// Reads the outline of `text`.
    pub fn parse(text: &'a str) -> Result<Self, SchemaError> {
        let mut program = Self::empty(text)?;
        let cursor = &mut program.text.clone();
        while cursor.peek(0) != Token::End {
            program.item(cursor, None)?;
        }
        Ok(program)
    }

    /// A program whose one definition is all of `text`.
    pub(super) fn of_type(text: &'a str) -> Result<Self, SchemaError> {
        let mut program = Self::empty(text)?;
        let cursor = &mut program.text.clone();
        let (name, body) = (Name { text: "", at: 0 }, Written::body(cursor, 0)?);
        program.definitions.push(Definition { composite: None, name, body, is_stream: true });
        if cursor.peek(0) == Token::End { Ok(program) } else { Err(cursor.expected("the end")) }
    }

    fn empty(text: &'a str) -> Result<Self, SchemaError> {
        let text = Cursor::new(text)?;
        Ok(Self { text, definitions: Vec::new(), composites: Vec::new(), invocations: Vec::new() })
    }

    fn item(
        &mut self,
        cursor: &mut Cursor<'a>,
        composite: Option<&'a str>,
    ) -> Result<(), SchemaError> {
        match (cursor.peek(0), cursor.peek(1), composite) {
            (Token::Word("public" | "static" | "type"), ..)
            | (Token::Word("graph"), _, Some(_))
            | (Token::Mark(';'), ..) => _ = cursor.take(),
            (Token::Word("namespace" | "use"), _, None) => cursor.skip_past(';')?,
            (Token::Word("composite"), _, None) => self.composite(cursor)?,
            (Token::Word("config"), _, Some(_)) => cursor.skip_to(&['}'])?,
            (Token::Word("param"), _, Some(_)) => {
                // A parameter may be a type too, but its name starts with `$`.
                while !matches!(
                    cursor.peek(0),
                    Token::Word("type" | "graph" | "config") | Token::Mark('}')
                ) || cursor.peek(1) == Token::Mark('$')
                {
                    cursor.skip_past(';')?;
                }
            }
            (Token::Mark('@'), ..) => {
                cursor.take();
                cursor.qualified_name()?;
                // Empty brackets before `as` start a sink.
                if cursor.peek(2) != Token::Word("as") && cursor.eat('(') {
                    cursor.skip_past(')')?;
                }
            }
            (Token::Word("stream") | Token::Mark('('), ..) => self.invocation(cursor, composite)?,
            (Token::Word(_), Token::Mark('='), _) => {
                let name = cursor.name()?;
                cursor.take();
                let body = Written::body(cursor, 0)?;
                self.definitions.push(Definition { composite, name, body, is_stream: false });
                cursor.expect(';')?;
            }
            (Token::Word(_), _, None) if let Some(after) = after_function(cursor) => {
                *cursor = after
            }
            _ => return Err(cursor.expected("a type's definition or an operator's invocation")),
        }
        Ok(())
    }

    fn composite(&mut self, cursor: &mut Cursor<'a>) -> Result<(), SchemaError> {
        cursor.take();
        let (name, mut has_ports) = (cursor.name()?, false);
        if cursor.eat('(') {
            has_ports = cursor.peek(0) != Token::Mark(')');
            cursor.skip_past(')')?;
        }
        cursor.expect('{')?;
        while !cursor.eat('}') {
            self.item(cursor, Some(name.text))?;
        }
        self.composites.push(Composite { name, has_ports });
        Ok(())
    }

    fn invocation(
        &mut self,
        cursor: &mut Cursor<'a>,
        composite: Option<&'a str>,
    ) -> Result<(), SchemaError> {
        let mut output = |cursor: &mut Cursor<'a>| {
            if !cursor.eat_word("stream") {
                return Err(cursor.expected("`stream`"));
            }
            let (body, name) = (Written::tuple(cursor, 0)?, cursor.name()?);
            self.definitions.push(Definition { composite, name, body, is_stream: true });
            Ok((name, alias(cursor)?))
        };
        let outputs = match cursor.peek(0) {
            Token::Mark('(') => ports(cursor, output)?,
            _ => vec![output(cursor)?],
        };
        let name = alias(cursor)?.or(outputs.first().map(|(stream, _)| stream.text));
        let name = name.ok_or_else(|| cursor.expected("`as`"))?;
        cursor.expect('=')?;
        let (_, operator) = cursor.qualified_name()?;
        let inputs = ports(cursor, |cursor| {
            if cursor.eat_word("stream") {
                Written::tuple(cursor, 0)?;
            }
            let streams = cursor.separated(',', Cursor::name)?;
            alias(cursor).map(|_| streams)
        })?;
        cursor.expect('{')?;
        let clauses = cursor.clone();
        self.invocations.push(Invocation { composite, operator, name, inputs, outputs, clauses });
        cursor.skip_past('}')
    }
}

fn alias<'a>(cursor: &mut Cursor<'a>) -> Result<Option<&'a str>, SchemaError> {
    cursor.eat_word("as").then(|| Ok(cursor.name()?.text)).transpose()
}

fn ports<'a, T>(
    cursor: &mut Cursor<'a>,
    port: impl FnMut(&mut Cursor<'a>) -> Result<T, SchemaError>,
) -> Result<Vec<T>, SchemaError> {
    cursor.expect('(')?;
    if cursor.eat(')') {
        return Ok(Vec::new());
    }
    let ports = cursor.separated(';', port)?;
    cursor.expect(')').map(|()| ports)
}

/// The place after the definition of a function, if one is next. A call of it is refused by name.
fn after_function<'a>(cursor: &Cursor<'a>) -> Option<Cursor<'a>> {
    let mut cursor = cursor.clone();
    cursor.skip_to(&['(', ';', '=']).ok()?;
    for (opening, closing) in [('(', ')'), ('{', '}')] {
        cursor.expect(opening).and_then(|()| cursor.skip_past(closing)).ok()?;
    }
    Some(cursor)
}
