//! Translates one expression, whose parts are translated already, to the standard dialect.

use datafusion::sql::sqlparser::ast::{
    AccessExpr, BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments,
    Ident, NullTreatment, Spanned, Subscript, UnaryOperator, Value,
};
use planish_schema::did_you_mean;

use super::call::PREFIX;
use super::clauses::GENERATORS;
use super::{Catalog, functions};
use crate::error::Mistake;
use crate::names::{arguments, literal, plain_call};
use crate::session;

/// Hive's aggregates and window functions, with DataFusion's names for them and the function that
/// their values go through first.
const OVER_ROWS: [(&str, &str, Option<&str>); 30] = [
    ("avg", "sum", Some("fraction")),
    ("collect_list", "array_agg", None),
    ("collect_set", "array_agg", None),
    ("corr", "corr", Some("double")),
    ("count", "count", None),
    ("covar_pop", "covar_pop", Some("double")),
    ("covar_samp", "covar_samp", Some("double")),
    ("cume_dist", "cume_dist", None),
    ("dense_rank", "dense_rank", None),
    ("first_value", "first_value", None),
    ("grouping", "grouping", None),
    ("lag", "lag", None),
    ("last_value", "last_value", None),
    ("lead", "lead", None),
    ("max", "max", None),
    ("min", "min", None),
    ("ntile", "ntile", None),
    ("percent_rank", "percent_rank", None),
    ("percentile", "percentile_cont", Some("double")),
    ("percentile_approx", "percentile_cont", Some("double")),
    ("rank", "rank", None),
    ("row_number", "row_number", None),
    ("std", "stddev_pop", Some("double")),
    ("stddev", "stddev_pop", Some("double")),
    ("stddev_pop", "stddev_pop", Some("double")),
    ("stddev_samp", "stddev_samp", Some("double")),
    ("sum", "sum", Some("summand")),
    ("var_pop", "var_pop", Some("double")),
    ("var_samp", "var_samp", Some("double")),
    ("variance", "var_pop", Some("double")),
];

/// A call of one of [`functions`].
pub(super) fn call(name: &str, arguments: Vec<Expr>) -> Expr {
    plain_call(&format!("{PREFIX}{name}"), arguments)
}

/// A call as the query might have spelt it.
pub(super) fn placed_call(name: Ident, arguments: Vec<Expr>) -> Expr {
    match plain_call("", arguments) {
        Expr::Function(function) => Expr::Function(Function { name: name.into(), ..function }),
        other => other,
    }
}

/// The function that `expr` calls, in lower case.
pub(super) fn name_of(expr: &Expr) -> Option<String> {
    let Expr::Function(function) = expr else { return None };
    let parts: Vec<_> =
        function.name.0.iter().filter_map(|part| Some(&*part.as_ident()?.value)).collect();
    Some(parts.join(".").to_lowercase())
}

/// The arguments of a call that has nothing else.
pub(super) fn take_arguments(function: &mut Function) -> Result<Vec<Expr>, Mistake> {
    let own: Vec<_> = arguments(function)
        .into_iter()
        .map(|own| std::mem::replace(own, Expr::value(Value::Null)))
        .collect();
    match &function.args {
        FunctionArguments::List(list)
            if list.args.len() == own.len()
                && list.duplicate_treatment.is_none()
                && list.clauses.is_empty()
                && function.over.is_none() =>
        {
            Ok(own)
        }
        _ => Err(Mistake::at(
            function.name.span().start,
            format!("`{}` takes only plain values", function.name),
        )),
    }
}

fn negated(is_negated: bool, test: Expr) -> Expr {
    if is_negated { Expr::UnaryOp { op: UnaryOperator::Not, expr: test.into() } } else { test }
}

pub(super) fn translate(expr: Expr, catalog: &dyn Catalog) -> Result<Expr, Mistake> {
    let name = name_of(&expr).unwrap_or_default();
    Ok(match expr {
        Expr::Value(ref own) if let Value::Number(digits, _) = &own.value => {
            number(digits).unwrap_or(expr)
        }
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => match *expr {
            Expr::Value(ref own)
                if let Value::Number(digits, _) = &own.value
                    && !digits.starts_with('-') =>
            {
                Expr::Value(Value::Number(format!("-{digits}"), false).with_span(own.span))
            }
            other => call("negative", vec![other]),
        },
        Expr::UnaryOp { op: UnaryOperator::Plus, expr } => call("positive", vec![*expr]),
        Expr::UnaryOp { op: UnaryOperator::BitwiseNot, expr } => call("~", vec![*expr]),
        Expr::BinaryOp { left, op, right }
            if !matches!(op, BinaryOperator::And | BinaryOperator::Or) =>
        {
            call(&op.to_string().to_lowercase(), vec![*left, *right])
        }
        Expr::IsDistinctFrom(left, right) => negated(true, call("<=>", vec![*left, *right])),
        Expr::IsNotDistinctFrom(left, right) => call("<=>", vec![*left, *right]),
        Expr::Between { expr, negated: not, low, high } => {
            negated(not, call("between", vec![*expr, *low, *high]))
        }
        Expr::InList { expr, list, negated: not } => {
            negated(not, call("in", [*expr].into_iter().chain(list).collect()))
        }
        Expr::Like { negated: not, expr, pattern, escape_char: None, .. } => {
            negated(not, call("like", vec![*expr, *pattern]))
        }
        Expr::RLike { negated: not, expr, pattern, .. } => {
            negated(not, call("rlike", vec![*expr, *pattern]))
        }
        Expr::Tuple(parts) => call("struct", parts),
        Expr::Case { operand, conditions, else_result, .. } => {
            let name = if operand.is_some() { "case_of" } else { "case" };
            let cases = conditions.into_iter().flat_map(|case| [case.condition, case.result]);
            let otherwise = else_result.map_or(Expr::value(Value::Null), |own| *own);
            call(
                name,
                operand.map(|own| *own).into_iter().chain(cases).chain([otherwise]).collect(),
            )
        }
        Expr::CompoundFieldAccess { root, access_chain } => {
            access_chain.into_iter().fold(*root, access)
        }
        Expr::Function(function) if !name.starts_with(PREFIX) => {
            self::function(function, catalog.function(&name).unwrap_or(&name))?
        }
        other => other,
    })
}

fn access(value: Expr, access: AccessExpr) -> Expr {
    match (value, access) {
        (value, AccessExpr::Subscript(Subscript::Index { index })) => {
            call("index", vec![value, index])
        }
        (Expr::CompoundFieldAccess { root, mut access_chain }, access) => {
            access_chain.push(access);
            Expr::CompoundFieldAccess { root, access_chain }
        }
        (value, access) => {
            Expr::CompoundFieldAccess { root: value.into(), access_chain: vec![access] }
        }
    }
}

/// What stands for a literal that is more than a plain integer. One with a point is a decimal.
fn number(spelt: &str) -> Option<Expr> {
    let digits = spelt.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let ty = match &*spelt[digits.len()..].to_uppercase() {
        "" if digits.parse::<i64>().is_ok() => return None,
        "Y" => "tinyint",
        "S" => "smallint",
        "L" => "bigint",
        "D" => "double",
        "" if digits.contains(['e', 'E']) => "double",
        _ => return Some(call("bd", vec![literal(digits)])),
    };
    Some(call("cast", vec![literal(digits), literal(ty)]))
}

fn function(mut function: Function, name: &str) -> Result<Expr, Mistake> {
    let place = function.name.span();
    let refuse = |cause: String| Err(Mistake::at(place.start, cause));
    if GENERATORS.iter().any(|own| own.0 == name) {
        return refuse(format!("`{name}` must be alone in its SELECT, or in a LATERAL VIEW"));
    }
    if let Some(counts) = functions::counts(name) {
        let arguments = take_arguments(&mut function)?;
        if !counts.contains(&arguments.len()) {
            return refuse(functions::wrong_count(name, arguments.len()));
        }
        return Ok(call(name, arguments));
    }
    if let Some(&(_, standard, first)) = OVER_ROWS.iter().find(|own| own.0 == name) {
        function.name = Ident::with_span(place, standard).into();
        return Ok(over_rows(function, name, first));
    }
    if matches!(name, "from_json" | "to_json") {
        function.name = Ident::with_span(place, name).into();
        return Ok(Expr::Function(function));
    }
    if !name.starts_with("st_") && !name.starts_with("rpath") {
        let known = functions::names().chain(OVER_ROWS.iter().map(|own| own.0));
        let known = known.chain(session::function_names().filter(|name| name.starts_with("st_")));
        return refuse(format!(
            "the function `{name}` is not supported{}",
            did_you_mean(name, known)
        ));
    }
    function.name = Ident::with_span(place, name).into();
    for argument in arguments(&mut function) {
        if !matches!(argument, Expr::Value(_)) {
            *argument = call("without_decimals", vec![argument.clone()]);
        }
    }
    Ok(Expr::Function(function))
}

/// `function` is Hive's `name` under DataFusion's.
fn over_rows(mut function: Function, name: &str, first: Option<&str>) -> Expr {
    let mut values: Vec<_> = arguments(&mut function).into_iter().map(|own| own.clone()).collect();
    match (name, &values[..]) {
        ("count", [_, _, ..]) => values = vec![call("all_of", values)],
        (_, [_, several @ Expr::Function(array), ..])
            if name.starts_with("percentile")
                && name_of(several) == Some(format!("{PREFIX}array")) =>
        {
            let each = arguments(&mut array.clone())
                .into_iter()
                .map(|share| {
                    let mut one = function.clone();
                    *arguments(&mut one)[1] = share.clone();
                    over_rows(one, name, first)
                })
                .collect();
            return call("array", each);
        }
        // Its third argument is how far it may be off.
        ("percentile_approx", _) => values.truncate(2),
        ("lag" | "lead", [value, offset, default]) => {
            // DataFusion would give the default the value's type by its own rules.
            let ty = call(
                "case",
                vec![Expr::value(Value::Boolean(true)), value.clone(), default.clone()],
            );
            values = vec![ty, offset.clone(), default.clone()];
        }
        ("first_value" | "last_value", [_, Expr::Value(skips_nulls)]) => {
            let ignores = skips_nulls.value == Value::Boolean(true);
            function.null_treatment = ignores.then_some(NullTreatment::IgnoreNulls);
            values.truncate(1);
        }
        _ => {}
    }
    if let (FunctionArguments::List(list), false) = (&mut function.args, values.is_empty()) {
        let values = values
            .into_iter()
            .map(|value| first.iter().fold(value, |value, first| call(first, vec![value])));
        list.args =
            values.map(|value| FunctionArg::Unnamed(FunctionArgExpr::Expr(value))).collect();
    }
    let count = Expr::Function(Function { name: Ident::new("count").into(), ..function.clone() });
    let own = Expr::Function(function);
    match name {
        "avg" => call("mean", vec![own, count]),
        "collect_list" | "collect_set" => call(name, vec![own]),
        "row_number" | "rank" | "dense_rank" | "ntile" => call("int", vec![own]),
        _ => own,
    }
}
