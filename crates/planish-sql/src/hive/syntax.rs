//! HiveQL's grammar, as tokens and a dialect for the parser of all SQL.

use std::any::TypeId;

use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, Ident, Interval};
use datafusion::sql::sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use datafusion::sql::sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};
use planish_schema::hive::{self, Cursor, Fault, Kind};

use super::exprs::{call, placed_call};
use crate::error::Mistake;
use crate::names::literal;

/// The parser knows a thousand keywords. In HiveQL all but these are names.
const KEYWORDS: &str = "ALL AND ANTI AS ASC BETWEEN BY CASE CROSS CUBE CURRENT DAY DAYS DESC DISTINCT \
    DISTRIBUTE DIV ELSE END ESCAPE EXCEPT EXISTS FALSE FIRST FOLLOWING FROM FULL GROUP GROUPING HAVING HOUR HOURS IN \
    INNER INTERSECT IS JOIN LAST LEFT LIKE LIMIT MINUTE MINUTES MONTH MONTHS NOT NULL NULLS OFFSET ON OR \
    ORDER OUTER OVER PARTITION PRECEDING RANGE REGEXP RIGHT RLIKE ROLLUP ROW ROWS SECOND SECONDS SELECT SEMI SETS \
    THEN TRUE UNBOUNDED UNION UNNEST USING VALUES WHEN WHERE WINDOW WITH YEAR YEARS";

/// Longer ones first.
const MARKS: [(&str, Token); 28] = [
    ("<=>", Token::Spaceship),
    ("<=", Token::LtEq),
    (">=", Token::GtEq),
    ("<>", Token::Neq),
    ("!=", Token::Neq),
    ("==", Token::Eq),
    ("||", Token::StringConcat),
    ("<", Token::Lt),
    (">", Token::Gt),
    ("=", Token::Eq),
    ("+", Token::Plus),
    ("-", Token::Minus),
    ("*", Token::Mul),
    ("/", Token::Div),
    ("%", Token::Mod),
    ("&", Token::Ampersand),
    ("|", Token::Pipe),
    ("^", Token::Caret),
    ("~", Token::Tilde),
    ("(", Token::LParen),
    (")", Token::RParen),
    ("[", Token::LBracket),
    ("]", Token::RBracket),
    (",", Token::Comma),
    (".", Token::Period),
    (":", Token::Colon),
    ("{", Token::LBrace),
    ("}", Token::RBrace),
];

/// Finds the lines and columns of bytes, quickly if they come in order.
struct Locator<'a> {
    script: &'a str,
    at: usize,
    location: Location,
}

impl Locator<'_> {
    fn locate(&mut self, at: usize) -> Location {
        if at < self.at {
            (self.at, self.location) = (0, Location::new(1, 1));
        }
        let passed = &self.script[std::mem::replace(&mut self.at, at)..at];
        if let Some((lines, last)) = passed.rsplit_once('\n') {
            self.location.line += 1 + lines.bytes().filter(|&byte| byte == b'\n').count() as u64;
            self.location.column = 1 + last.chars().count() as u64;
        } else {
            self.location.column += passed.chars().count() as u64;
        }
        self.location
    }
}

/// The tokens of a query as the parser takes them.
pub(super) fn tokens(script: &str, tokens: &[hive::Token]) -> Result<Vec<TokenWithSpan>, Mistake> {
    let mut locator = Locator { script, at: 0, location: Location::new(1, 1) };
    let tokens =
        respelt(tokens).map_err(|fault| Mistake::at(locator.locate(fault.at), fault.cause))?;
    let (mut spelt, mut index) = (Vec::new(), 0);
    while let Some(hive::Token { kind, text, span }) = tokens.get(index) {
        let is_period = |at: usize| tokens.get(at).is_some_and(|token| token.is("."));
        let is_keyword = !is_period(index + 1)
            && !is_period(index.wrapping_sub(1))
            && KEYWORDS.split(' ').any(|keyword| keyword.eq_ignore_ascii_case(text));
        let rest = &script[span.start..];
        let (token, count) = match kind {
            Kind::Word if is_keyword => (Token::make_keyword(text), 1),
            Kind::Word | Kind::Quoted => {
                let mut token = Token::make_word(text, Some('`'));
                if let (Kind::Word, Token::Word(word)) = (kind, &mut token) {
                    word.quote_style = None;
                }
                (token, 1)
            }
            Kind::Text => (Token::SingleQuotedString(text.clone()), 1),
            Kind::Number => (Token::Number(text.clone(), false), 1),
            Kind::Mark if rest.starts_with("&&") => (Token::make_keyword("AND"), 2),
            Kind::Mark => {
                // A mark that was added has no bytes in the script.
                let rest = if span.is_empty() { text } else { rest };
                match MARKS.iter().find(|(mark, _)| rest.starts_with(mark)) {
                    Some((mark, token)) => (token.clone(), mark.len()),
                    None if text == "!" => (Token::make_keyword("NOT"), 1),
                    None => (Token::Char(text.chars().next().unwrap_or_default()), 1),
                }
            }
        };
        spelt.push(TokenWithSpan::new(
            token,
            Span::new(locator.locate(span.start), locator.locate(span.end)),
        ));
        index += count;
    }
    Ok(spelt)
}

/// Appends keywords and marks that the script does not have.
fn add(out: &mut Vec<hive::Token>, words: &str) {
    let at = out.last().map_or(0, |last| last.span.end);
    out.extend(words.split(' ').map(|word| hive::Token {
        kind: if word.len() > 1 { Kind::Word } else { Kind::Mark },
        text: word.to_owned(),
        span: at..at,
    }));
}

/// `tokens` with the standard's words for Hive's own clauses. All rows go to one reducer, so to
/// sort for each is to sort them all.
fn respelt(tokens: &[hive::Token]) -> Result<Vec<hive::Token>, Fault> {
    let (mut cursor, mut out) = (Cursor::new(tokens), Vec::<hive::Token>::new());
    while let Some(next) = cursor.rest.first() {
        let opens_window = out.last().is_some_and(|last| last.is("("));
        if cursor.sees("TABLESAMPLE (") || cursor.sees("TRANSFORM (") {
            return cursor.refuse(format!("{} is not supported", next.text.to_uppercase()));
        } else if cursor.take("LATERAL VIEW") {
            lateral_view(&mut cursor, &mut out)?;
        } else if opens_window && (cursor.take("DISTRIBUTE BY") || cursor.take("CLUSTER BY")) {
            add(&mut out, "PARTITION BY");
        } else if cursor.take("SORT BY") || cursor.take("CLUSTER BY") {
            add(&mut out, "ORDER BY");
        } else if cursor.sees("MINUS SELECT") && cursor.take("MINUS") {
            add(&mut out, "EXCEPT");
        } else {
            out.push(next.clone());
            cursor.rest = &cursor.rest[1..];
        }
    }
    Ok(out)
}

/// `LATERAL VIEW f(x) t AS a, b` is `CROSS JOIN UNNEST(f(x)) AS t(a, b)`.
fn lateral_view(cursor: &mut Cursor, out: &mut Vec<hive::Token>) -> Result<(), Fault> {
    let is_outer = cursor.take("OUTER");
    add(out, if is_outer { "LEFT JOIN UNNEST (" } else { "CROSS JOIN UNNEST (" });
    let start = cursor.rest;
    cursor.name()?;
    cursor.expect("(")?;
    cursor.until(|cursor| cursor.sees(")"));
    cursor.expect(")")?;
    out.extend_from_slice(&start[..start.len() - cursor.rest.len()]);
    let name = |cursor: &mut Cursor| {
        let start = cursor.rest;
        cursor.name().map(|_| hive::Token { kind: Kind::Quoted, ..start[0].clone() })
    };
    add(out, ") AS");
    if cursor.sees("AS") {
        return cursor.expected("a name for the view");
    }
    out.push(name(cursor)?);
    if cursor.take("AS") {
        for (index, column) in cursor.list(name)?.into_iter().enumerate() {
            add(out, if index == 0 { "(" } else { "," });
            out.push(column);
        }
        add(out, ")");
    }
    if is_outer {
        add(out, "ON TRUE");
    }
    Ok(())
}

#[derive(Debug)]
pub(super) struct HiveQl;

type Parsed = Result<Expr, ParserError>;

impl Dialect for HiveQl {
    /// The parser reads `UNNEST` only for dialects that it knows.
    fn dialect(&self) -> TypeId {
        TypeId::of::<GenericDialect>()
    }

    fn is_identifier_start(&self, c: char) -> bool {
        GenericDialect.is_identifier_start(c)
    }

    fn is_identifier_part(&self, c: char) -> bool {
        GenericDialect.is_identifier_part(c)
    }

    fn supports_from_first_select(&self) -> bool {
        true
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_group_by_with_modifier(&self) -> bool {
        true
    }

    fn supports_limit_comma(&self) -> bool {
        true
    }

    fn supports_select_item_multi_column_alias(&self) -> bool {
        true
    }

    fn supports_window_clause_named_window_reference(&self) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::Caret => Some(Ok(self.prec_value(Precedence::MulDivModOp) + 1)),
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PlusMinus) - 1)),
            _ => None,
        }
    }

    fn parse_infix(&self, parser: &mut Parser, left: &Expr, precedence: u8) -> Option<Parsed> {
        parser.parse_keyword(Keyword::DIV).then(|| {
            let (left, right) = (left.clone().into(), parser.parse_subexpr(precedence)?.into());
            Ok(Expr::BinaryOp { left, op: BinaryOperator::MyIntegerDivide, right })
        })
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Parsed> {
        let [first, second] = parser.peek_tokens_with_location();
        let Token::Word(word) = first.token else { return None };
        let name = Ident::with_span(first.span, word.value.to_lowercase());
        let read: fn(&mut Parser, Ident) -> Parsed = match (&*name.value, second.token) {
            _ if word.quote_style.is_some() => return None,
            ("cast", Token::LParen) => cast,
            ("extract", Token::LParen) => extract,
            ("date" | "timestamp", Token::SingleQuotedString(_)) => {
                |parser, name| Ok(placed_call(name, vec![Expr::value(parser.parse_value()?)]))
            }
            ("interval", Token::SingleQuotedString(_) | Token::Number(..) | Token::Minus) => {
                interval
            }
            ("current_date" | "current_timestamp", next) if next != Token::LParen => {
                |_, name| Ok(placed_call(name, Vec::new()))
            }
            _ => return None,
        };
        parser.advance_token();
        Some(read(parser, name))
    }
}

/// The type is passed on as text, for the one parser of Hive's types.
fn cast(parser: &mut Parser, _: Ident) -> Parsed {
    parser.expect_token(&Token::LParen)?;
    let value = parser.parse_expr()?;
    parser.expect_keyword_is(Keyword::AS)?;
    let (mut words, mut depth) = (Vec::new(), 0);
    while depth > 0 || !parser.consume_token(&Token::RParen) {
        let next = parser.next_token();
        depth += match next.token {
            Token::LParen => 1,
            Token::RParen => -1,
            Token::EOF => return parser.expected(")", next),
            _ => 0,
        };
        words.push(next.token.to_string());
    }
    Ok(call("cast", vec![value, literal(&words.join(" "))]))
}

/// Each unit is a function too.
fn extract(parser: &mut Parser, _: Ident) -> Parsed {
    parser.expect_token(&Token::LParen)?;
    let mut unit = parser.parse_identifier()?;
    if unit.value.eq_ignore_ascii_case("week") {
        unit.value += "ofyear";
    }
    parser.expect_keyword_is(Keyword::FROM)?;
    let time = parser.parse_expr()?;
    parser.expect_token(&Token::RParen)?;
    Ok(placed_call(unit, vec![time]))
}

fn interval(parser: &mut Parser, _: Ident) -> Parsed {
    let value = parser.parse_prefix()?.into();
    Ok(Expr::Interval(Interval {
        value,
        leading_field: Some(parser.parse_date_time_field()?),
        leading_precision: None,
        last_field: None,
        fractional_seconds_precision: None,
    }))
}
