//! Refuses queries whose parsing or planning would overflow the stack, or take twice as long for
//! each further level.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::ptr::from_ref;

use datafusion::sql::sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Query, TableFactor, Visit, Visitor,
};
use datafusion::sql::sqlparser::keywords::Keyword;
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan, Word};

use crate::error::{Mistake, Place};

/// How deep a statement's tree may be. It is cloned, planned and dropped by recursion.
const MAX_DEPTH: usize = 1000;

/// How many of the constructs that double the work may lie within one another.
const MAX_DOUBLINGS: usize = 16;

/// The same where each step of that work is dear.
const MAX_REPEATS: usize = 12;

/// How many tables a query may read, once each `WITH` and each view is written out.
const MAX_READS: usize = 4096;

/// How many queries may each read the next. The plan is optimised by recursion.
const MAX_QUERY_DEPTH: usize = 64;

pub(super) fn check_tokens(tokens: &[TokenWithSpan]) -> Result<(), Mistake> {
    check_depth(tokens).and_then(|()| check_retries(tokens))
}

/// The parser limits parentheses, but not chains such as `a + b + c`, in which each operator adds a
/// level. So they are counted first.
fn check_depth(tokens: &[TokenWithSpan]) -> Result<(), Mistake> {
    use Keyword::{AS, EXCEPT, INTERSECT, JOIN, NoKeyword, UNION, WHEN};
    // For the joins and set operations, and then for each open parenthesis.
    let (mut chains, mut depth) = (vec![0_usize, 0], 0);
    for (index, TokenWithSpan { token, span }) in tokens.iter().enumerate() {
        let last = chains.len() - 1;
        let (chain, weight) = match token {
            Token::LParen => {
                chains.push(0);
                continue;
            }
            Token::RParen if last > 1 => {
                // A long chain inside still lies below the rest of this one.
                let inside = chains.pop().unwrap_or(0);
                depth -= inside.min(16);
                chains[last - 1] += inside.saturating_sub(16);
                continue;
            }
            Token::Comma | Token::Word(Word { keyword: WHEN, .. }) => {
                depth -= std::mem::take(&mut chains[last]);
                continue;
            }
            Token::Word(Word { keyword: UNION | INTERSECT | EXCEPT | JOIN, .. }) => {
                depth -= std::mem::take(&mut chains[last]);
                (0, 4)
            }
            // The planner copies all the queries of a `WITH` for each of them.
            Token::Word(Word { keyword: AS, .. })
                if tokens.get(index + 1).is_some_and(|next| next.token == Token::LParen) =>
            {
                (0, 1)
            }
            Token::Word(Word { keyword: NoKeyword, .. })
            | Token::Number(..)
            | Token::SingleQuotedString(_) => continue,
            // Each of these asks for the types of all below it, several times over.
            Token::Plus
            | Token::Minus
            | Token::Mul
            | Token::Div
            | Token::Mod
            | Token::StringConcat => (last, 5),
            _ => (last, 1),
        };
        chains[chain] += weight;
        depth += weight;
        if depth > MAX_DEPTH {
            return Err(Mistake::at(
                span.start,
                "it may be at most 1,000 operators deep, or 200 that compute; IN takes a list of any length",
            ));
        }
    }
    Ok(())
}

/// Where one of these constructs has a mistake in it, the parser reads it again as a call.
fn check_retries(tokens: &[TokenWithSpan]) -> Result<(), Mistake> {
    use Keyword::*;
    const RETRIED: [Keyword; 20] = [
        ARRAY,
        CASE,
        CAST,
        CEIL,
        CONVERT,
        CURRENT_DATE,
        CURRENT_TIME,
        CURRENT_TIMESTAMP,
        EXTRACT,
        FLOOR,
        LOCALTIME,
        LOCALTIMESTAMP,
        NOT,
        OVERLAY,
        POSITION,
        SAFE_CAST,
        SUBSTR,
        SUBSTRING,
        TRY_CAST,
        TRY_CONVERT,
    ];
    // For each open parenthesis, how many of those so far are theirs.
    let mut open = Vec::new();
    for [before, own] in tokens.array_windows() {
        match (&before.token, &own.token) {
            (_, Token::RParen) => _ = open.pop(),
            (before, Token::LParen) => {
                let is_retried =
                    matches!(before, Token::Word(word) if RETRIED.contains(&word.keyword));
                open.push(open.last().unwrap_or(&0) + usize::from(is_retried));
            }
            _ => continue,
        }
        if open.last() > Some(&MAX_DOUBLINGS) {
            let cause = format!(
                "it is nested too deep: CAST, NOT and the like may be {MAX_DOUBLINGS} deep"
            );
            return Err(Mistake::at(before.span.start, cause));
        }
    }
    Ok(())
}

/// Checks what the planner will make of `query`.
pub(super) fn check_growth(query: &Query) -> Result<(), Mistake> {
    let cause = query.visit(&mut Growth::default()).break_value();
    cause.map_or(Ok(()), |cause| Err(Mistake { cause, place: Place::Unknown }))
}

#[derive(Default)]
struct Growth {
    /// The [`repeated`] parts of the expressions so far, and how many are around the one in hand.
    repeated: HashSet<*const Expr>,
    repeats: usize,
    /// What `WITH` calls each query, and what each such name stands for.
    names: HashMap<*const Query, String>,
    sizes: HashMap<String, Size>,
    /// What each open query has read.
    reads: Vec<Size>,
}

/// Of a query with each `WITH` written out: its tables, and the longest chain of queries in it.
#[derive(Clone, Copy, Default)]
struct Size {
    tables: usize,
    depth: usize,
}

/// The parts of `expr` that the planner writes out or looks through more than once.
fn repeated(expr: &Expr) -> Vec<&Expr> {
    let call = match expr {
        Expr::Between { expr, .. } => return vec![expr],
        Expr::Case { conditions, .. } => {
            return conditions.iter().map(|own| &own.condition).collect();
        }
        Expr::Function(call) => call,
        _ => return Vec::new(),
    };
    let FunctionArguments::List(list) = &call.args else { return Vec::new() };
    let but_last = list.args.iter().take(list.args.len().saturating_sub(1));
    let arguments = but_last.filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    match call.name.to_string().to_lowercase().trim_matches('"') {
        "coalesce" | "nvl" | "ifnull" | "hive.coalesce" | "hive.nvl" => arguments.collect(),
        "hive.case" | "hive.if" => arguments.step_by(2).collect(),
        "hive.between" | "hive.like" | "hive.nullif" => arguments.take(1).collect(),
        _ => Vec::new(),
    }
}

impl Growth {
    fn read(&mut self, size: Size) -> ControlFlow<String> {
        let Some(reads) = self.reads.last_mut() else { return ControlFlow::Continue(()) };
        *reads = Size { tables: reads.tables + size.tables, depth: reads.depth.max(size.depth) };
        if reads.depth > MAX_QUERY_DEPTH {
            return ControlFlow::Break(format!(
                "it is nested too deep: at most {MAX_QUERY_DEPTH} queries may each read the next"
            ));
        }
        if reads.tables > MAX_READS {
            return ControlFlow::Break(format!(
                "it may read at most {MAX_READS} tables, with each WITH and each view written out"
            ));
        }
        ControlFlow::Continue(())
    }
}

impl Visitor for Growth {
    type Break = String;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<String> {
        let named = query.with.iter().flat_map(|with| &with.cte_tables);
        self.names
            .extend(named.map(|own| (from_ref(&*own.query), own.alias.name.value.to_lowercase())));
        self.reads.push(Size::default());
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<String> {
        let Size { tables, depth } = self.reads.pop().unwrap_or_default();
        let size = Size { tables: tables.max(1), depth: depth + 1 };
        let Some(name) = self.names.remove(&from_ref(query)) else { return self.read(size) };
        // A name may be given again further in, and the larger then stands for both.
        let known = self.sizes.entry(name).or_default();
        *known = Size { tables: known.tables.max(size.tables), depth: known.depth.max(size.depth) };
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<String> {
        let TableFactor::Table { name, .. } = table else { return ControlFlow::Continue(()) };
        let own = name.0.last().and_then(|part| part.as_ident());
        let size = own.and_then(|own| self.sizes.get(&own.value.to_lowercase()));
        self.read(size.copied().unwrap_or(Size { tables: 1, depth: 0 }))
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<String> {
        self.repeats += usize::from(self.repeated.contains(&from_ref(expr)));
        if self.repeats > MAX_REPEATS {
            return ControlFlow::Break(format!(
                "it is nested too deep: what COALESCE, BETWEEN, WHEN and the like test may be {MAX_REPEATS} deep"
            ));
        }
        self.repeated.extend(repeated(expr).into_iter().map(from_ref));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &Expr) -> ControlFlow<String> {
        self.repeats -= usize::from(self.repeated.remove(&from_ref(expr)));
        ControlFlow::Continue(())
    }
}
