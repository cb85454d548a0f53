//! A Druid expression as a DataFusion expression.

use std::cell::Cell;

use datafusion::logical_expr::{Expr, lit};

use super::column::Kind;
use super::functions::{self, Call};
use super::lambda;
use super::operation::Typed;
use super::syntax::Term;
use super::value::Value;

/// `case_simple` repeats its subject, so a small text could make a huge expression.
const MAX_TERMS: usize = 20_000;

/// What each name stands for.
pub(super) type Names<'a> = &'a dyn Fn(&str) -> Result<Typed, String>;

#[derive(Clone, Copy)]
pub(super) struct Compiler<'a> {
    pub names: Names<'a>,
    pub terms: &'a Cell<usize>,
}

/// `term` as the value of a transform or of a metric, which is never a boolean.
pub(super) fn compile(term: &Term, names: Names) -> Result<Typed, String> {
    let typed = Compiler { names, terms: &Cell::new(0) }.term(term)?;
    let plain = typed.kind.plain();
    let is_plain = plain == typed.kind && plain.item() != Kind::Any;
    Ok(if is_plain { typed } else { typed.widened(plain) })
}

impl Compiler<'_> {
    pub fn term(self, term: &Term) -> Result<Typed, String> {
        if self.terms.replace(self.terms.get() + 1) > MAX_TERMS {
            return Err(format!("the expression has more than the limit of {MAX_TERMS} parts"));
        }
        match term {
            Term::Constant(Value::Long(long)) => Ok(Typed::long(*long)),
            Term::Constant(Value::Double(double)) => {
                Ok(Typed { expr: lit(*double), kind: Kind::Double })
            }
            Term::Constant(Value::Text(text)) => Ok(Typed { expr: lit(&**text), kind: Kind::Text }),
            Term::Constant(_) => Ok(Typed::null()),
            Term::Name(name) => (self.names)(name),
            Term::Lambda(..) => {
                Err("a lambda can only be the first argument of map, filter, fold, any or all"
                    .into())
            }
            Term::Call(name, terms) => self.call(name, terms),
        }
    }

    fn call(self, name: &str, terms: &[Term]) -> Result<Typed, String> {
        let truth = |term| self.term(term).map(Typed::truth);
        Ok(match (name, terms) {
            ("!", [only]) => Typed::boolean(!truth(only)?),
            ("&&", [left, right]) => Typed::boolean(truth(left)?.and(truth(right)?)),
            ("||", [left, right]) => Typed::boolean(truth(left)?.or(truth(right)?)),
            ("if", [_, _, _]) | ("case_searched", [_, _, ..]) => self.cases(terms, truth)?,
            ("case_simple", [subject, cases @ ..]) if cases.len() > 1 => {
                self.cases(cases, |case| {
                    let sides = vec![self.term(subject)?, self.term(case)?];
                    Ok(functions::find(Call { name: "==", terms: &[], arguments: sides })?.truth())
                })?
            }
            ("if" | "case_searched" | "case_simple", _) => {
                return Err(functions::wrong_count(name, terms.len()));
            }
            ("map" | "filter" | "fold" | "any" | "all", _) => lambda::compile(self, name, terms)?,
            _ => {
                let arguments = terms.iter().map(|term| self.term(term));
                let mut arguments = arguments.collect::<Result<Vec<_>, _>>()?;
                if matches!(name, "nvl" | "coalesce") {
                    self.defer_fallbacks(terms, &mut arguments)?;
                }
                functions::find(Call { name, terms, arguments })?
            }
        })
    }

    /// Has each of `values` that could fail computed only where the `terms` before it are null.
    fn defer_fallbacks(self, terms: &[Term], values: &mut [Typed]) -> Result<(), String> {
        for (at, value) in values.iter_mut().enumerate().skip(1) {
            if !matches!(value.expr, Expr::Column(_) | Expr::Literal(..)) {
                let unless = |term| Ok((self.term(term)?.expr.is_not_null(), Typed::null()));
                let cases = terms[..at].iter().map(unless).collect::<Result<_, String>>()?;
                *value = Typed::first_of(cases, value.clone());
            }
        }
        Ok(())
    }

    /// `terms` are pairs of a test and a result, and then perhaps the result when none holds.
    fn cases<'t>(
        self,
        terms: &'t [Term],
        test: impl Fn(&'t Term) -> Result<Expr, String>,
    ) -> Result<Typed, String> {
        let (pairs, rest) = terms.as_chunks();
        let cases = pairs.iter().map(|[when, then]| Ok((test(when)?, self.term(then)?)));
        let otherwise = rest.first().map_or(Ok(Typed::null()), |term| self.term(term))?;
        Ok(Typed::first_of(cases.collect::<Result<_, String>>()?, otherwise))
    }
}
