//! Function calls: their names, and those that DataFusion spells or does otherwise.

use datafusion::logical_expr::ScalarUDF;
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArgumentList,
    FunctionArguments, Ident, Spanned, Value,
};
use planish_engine::path::{Selector, java_regex};
use planish_schema::Path;

use super::scope::missing;
use super::{Outcome, Resolver, only_ident, standard};
use crate::error::Mistake;
use crate::functions::{
    self, FromJson, Numeric, PathCall, Quantile, Rank, Summand, Total, Unrank, rpath_want,
};
use crate::session::{self, Kind};
use crate::{Dialect, hive};

/// The standard's names for DataFusion's functions.
const SYNONYMS: [(&str, &str); 9] = [
    ("ceiling", "ceil"),
    ("localtimestamp", "now"),
    ("collect", "array_agg"),
    ("every", "bool_and"),
    ("listagg", "string_agg"),
    ("rand", "random"),
    ("sign", "signum"),
    ("truncate", "trunc"),
    ("approx_count_distinct", "approx_distinct"),
];

/// Functions that are short for `EXTRACT`, with their units.
const DATE_PARTS: [(&str, &str); 9] = [
    ("year", "year"),
    ("quarter", "quarter"),
    ("month", "month"),
    ("week", "week"),
    ("dayofyear", "doy"),
    ("dayofmonth", "day"),
    ("hour", "hour"),
    ("minute", "minute"),
    ("second", "second"),
];

/// Functions of numbers, which read text as a number.
const NUMERIC: [&str; 17] = [
    "abs",
    "avg",
    "exp",
    "ln",
    "log10",
    "median",
    "power",
    "round",
    "signum",
    "sqrt",
    "stddev",
    "stddev_pop",
    "stddev_samp",
    "trunc",
    "var",
    "var_pop",
    "var_samp",
];

pub(crate) fn arguments(call: &mut Function) -> Vec<&mut Expr> {
    let FunctionArguments::List(list) = &mut call.args else { return Vec::new() };
    let exprs = list.args.iter_mut().filter_map(|argument| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => Some(expr),
        _ => None,
    });
    exprs.collect()
}

pub(crate) fn literal(text: &str) -> Expr {
    Expr::value(Value::SingleQuotedString(text.to_owned()))
}

pub(crate) fn plain_call(name: &str, arguments: Vec<Expr>) -> Expr {
    let args = arguments
        .into_iter()
        .map(|expr| FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)))
        .collect();
    Expr::Function(Function {
        name: Ident::with_quote('"', name).into(),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: None,
        within_group: Vec::new(),
    })
}

impl Resolver<'_> {
    /// A call of a function that only this query has.
    pub(super) fn call(
        &mut self,
        function: impl functions::Function,
        arguments: Vec<Expr>,
    ) -> Expr {
        let function = ScalarUDF::from(functions::Udf::new(function));
        let call = plain_call(function.name(), arguments);
        self.resolved.functions.insert(function.name().to_owned(), function.into());
        call
    }

    /// What takes the place of `call`, a percentile with these arguments.
    fn quantile(&mut self, call: &Function, given: &[Expr]) -> Option<Expr> {
        let (value, share, is_descending) = match (given, &call.within_group[..]) {
            ([share], [key]) => (&key.expr, share, key.options.asc == Some(false)),
            ([value, share], []) => (value, share, false),
            _ => return None,
        };
        let name = Ident::new("array_agg").into();
        let mut all = Function { name, within_group: Vec::new(), ..call.clone() };
        if let FunctionArguments::List(list) = &mut all.args {
            let number = self.call(Numeric, vec![value.clone()]);
            list.args = vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(number))];
        }
        Some(self.call(Quantile { is_descending }, vec![Expr::Function(all), share.clone()]))
    }

    /// Checks a call whose arguments are resolved. Returns what takes its place, if anything.
    pub(super) fn function(&mut self, call: &mut Function) -> Outcome<Option<Expr>> {
        let ident = only_ident(&call.name)?;
        if self.catalog.dialect == Dialect::Hive && hive::stand_in(&ident.value).is_some() {
            return Ok(None);
        }
        let lower = ident.value.to_lowercase();
        let name = SYNONYMS.iter().find(|pair| pair.0 == lower).map_or(&*lower, |pair| pair.1);
        let mut given: Vec<Expr> = arguments(call).into_iter().map(|expr| expr.clone()).collect();

        match (name, &given[..]) {
            ("mod", [left, right]) => {
                let [left, right] =
                    [left, right].map(|side| Expr::Nested(side.clone().into()).into());
                return Ok(Some(Expr::BinaryOp { left, op: BinaryOperator::Modulo, right }));
            }
            ("dayofweek", [time]) => return Ok(Some(standard::day_of_week(time.clone()))),
            (_, [time]) if let Some((_, unit)) = DATE_PARTS.iter().find(|pair| pair.0 == name) => {
                return Ok(Some(plain_call("date_part", vec![literal(unit), time.clone()])));
            }
            (_, [_, Expr::Value(path)])
                if let (Some(want), Value::SingleQuotedString(text)) =
                    (rpath_want(name), &path.value) =>
            {
                let parsed =
                    Path::record_path(text).and_then(|path| Selector::check(&path).map(|()| path));
                let parsed = parsed.map_err(|error| {
                    Mistake::at(path.span().start, format!("bad path: {error}"))
                })?;
                given.truncate(1);
                return Ok(Some(self.call(PathCall::rpath(parsed, want), given)));
            }
            ("from_json", [text, Expr::Value(ty)])
                if let Some(spelt) = ty.value.clone().into_string() =>
            {
                let function =
                    FromJson::new(&spelt).map_err(|cause| Mistake::at(ty.span().start, cause))?;
                return Ok(Some(self.call(function, vec![text.clone()])));
            }
            ("from_json", _) => {
                let cause = "from_json takes a text, and a type in quotes";
                return Err(Mistake::at(ident.span.start, cause));
            }
            (_, [] | [_] | [_, _, _, ..]) if rpath_want(name).is_some() => {
                return Err(Mistake::at(
                    ident.span.start,
                    format!("{} takes a value and a path", ident.value),
                ));
            }
            _ => {}
        }
        let kind = session::kind_of(name)
            .ok_or_else(|| missing("function", &ident, session::function_names()))?;
        self.resolved.outline.spans_rows |= kind != Kind::Scalar;
        call.name = Ident::with_quote_and_span('"', ident.span, name).into();
        if matches!(name, "percentile_cont" | "quantile_cont") {
            return Ok(self.quantile(call, &given));
        }
        match (name, &mut arguments(call)[..]) {
            ("sum", [summand]) => {
                **summand = self.call(Summand, given);
                return Ok(Some(self.call(Total, vec![Expr::Function(call.clone())])));
            }
            ("min" | "max", [value]) => {
                **value = self.call(Rank { keeps_text: true }, given);
                return Ok(Some(self.call(Unrank, vec![Expr::Function(call.clone())])));
            }
            (_, [number, ..]) if NUMERIC.contains(&name) => {
                **number = self.call(Numeric, vec![number.clone()])
            }
            (_, [_, Expr::Value(pattern), ..]) if name.starts_with("regexp_") => {
                if let Value::SingleQuotedString(text) = &mut pattern.value {
                    // DataFusion takes just this spelling for a test that is never NULL.
                    *text = if text == ".*" { "(?:.*)".to_owned() } else { java_regex(text) };
                }
            }
            _ => {}
        }
        Ok(None)
    }
}
