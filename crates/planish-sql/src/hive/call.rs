//! The calls that stand in for Hive's operators and functions while a query is planned, and their
//! expansion once the types of their arguments are settled.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, Result, ScalarValue, internal_err, plan_err};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, Projection, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, TypeSignature, Union, Values, Volatility, lit,
};
use planish_io::columns::usual_field;
use planish_schema::{Scalar, is_always_null};

use super::convert::{common, converted, data_type};
use super::functions;
use crate::error::{Mistake, Place};
use crate::functions::{field_of, typed_by_fields};
use crate::names::unused;

/// What the name of a stand-in starts with.
pub(super) const PREFIX: &str = "hive.";

/// Some expansions have an argument twice, so that each level of them doubles an expression.
const MAX_NODES: usize = 200_000;

/// An expression with its type.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub expr: Expr,
    pub field: FieldRef,
}

impl Value {
    pub fn new(expr: Expr, schema: &DFSchema) -> Result<Self> {
        Ok(Self { field: field_of(&expr, schema)?, expr })
    }

    pub fn typed(expr: Expr, ty: DataType) -> Self {
        Self { expr, field: Field::new("", ty, true).into() }
    }

    /// Its type among the usual few. One with no value has none.
    pub fn ty(&self) -> DataType {
        let usual = usual_field(&self.field);
        if is_always_null(&usual) { DataType::Null } else { usual.data_type().clone() }
    }

    pub fn literal(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    /// Its digits, if it is an integer literal.
    pub fn integer(&self) -> Option<i64> {
        match self.literal()? {
            ScalarValue::Int32(integer) => integer.map(i64::from),
            ScalarValue::Int64(integer) => *integer,
            _ => None,
        }
    }

    /// Its characters, if it is a string literal.
    pub fn text(&self) -> Option<&str> {
        self.literal()?.try_as_str()?
    }

    /// It as a `to`, or NULL where that fails.
    pub fn to(&self, to: &DataType) -> Result<Expr> {
        converted(self, to)
    }
}

/// A call of `name`, with as many arguments as that takes.
pub(super) struct Call<'a> {
    pub name: &'a str,
    pub arguments: Vec<Value>,
}

impl Call<'_> {
    /// The argument at `index` as a `scalar`.
    pub fn get(&self, index: usize, scalar: Scalar) -> Result<Expr> {
        self.arguments[index].to(&data_type(&scalar))
    }

    /// The same call, with `defaults` for the arguments from `first` on that it lacks.
    pub fn or(&self, first: usize, defaults: impl IntoIterator<Item = Expr>) -> Result<Self> {
        let mut arguments = self.arguments.clone();
        for default in defaults.into_iter().skip(arguments.len() - first) {
            arguments.push(Value::new(default, &DFSchema::empty())?);
        }
        Ok(Self { name: self.name, arguments })
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct StandIn {
    name: String,
    signature: Signature,
}

/// The function that `name` is in a translated query, if it is a stand-in.
pub(crate) fn stand_in(name: &str) -> Option<Arc<ScalarUDF>> {
    name.starts_with(PREFIX).then(|| {
        let any = vec![TypeSignature::Nullary, TypeSignature::VariadicAny];
        let signature = Signature::one_of(any, Volatility::Immutable);
        Arc::new(StandIn { name: name.to_owned(), signature }.into())
    })
}

fn expansion(name: &str, arguments: Vec<Expr>, schema: &DFSchema) -> Result<Expr> {
    let name = name.trim_start_matches(PREFIX);
    let typed = |argument| match argument {
        Expr::Literal(ScalarValue::Int64(Some(long)), _) if let Ok(int) = i32::try_from(long) => {
            Value::new(lit(int), schema)
        }
        other => Value::new(other, schema),
    };
    let call = Call { name, arguments: arguments.into_iter().map(typed).collect::<Result<_>>()? };
    functions::expand(&call).map_err(|error| {
        let cause = format!("in `{name}`, {}", Mistake::from(error).cause);
        Mistake { cause, place: Place::Token(name.to_owned()) }.into()
    })
}

impl ScalarUDFImpl for StandIn {
    typed_by_fields!();

    /// That of its expansion, with columns for the arguments that are no literals.
    fn return_field_from_args(&self, call: ReturnFieldArgs) -> Result<FieldRef> {
        let (mut fields, mut arguments) = (Vec::new(), Vec::new());
        for (index, (field, literal)) in
            call.arg_fields.iter().zip(call.scalar_arguments).enumerate()
        {
            arguments.push(
                literal
                    .cloned()
                    .map_or_else(|| Column::new_unqualified(index.to_string()).into(), lit),
            );
            fields
                .extend(literal.is_none().then(|| (**field).clone().with_name(index.to_string())));
        }
        let schema = DFSchema::try_from(Schema::new(fields))?;
        let field = field_of(&expansion(&self.name, arguments, &schema)?, &schema)?;
        Ok((*field).clone().with_name(&self.name).with_nullable(true).into())
    }

    fn invoke_with_args(&self, _: ScalarFunctionArgs) -> Result<ColumnarValue> {
        internal_err!("{} has not been expanded", self.name)
    }
}

fn expanded(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    expr.transform_up(|expr| match expr {
        Expr::ScalarFunction(call) if call.name().starts_with(PREFIX) => {
            let (expr, mut count) = (expansion(call.func.name(), call.args, schema)?, 0..);
            if expr.exists(|_| Ok(count.next() == Some(MAX_NODES)))? {
                return plan_err!("it is nested too deep");
            }
            Ok(Transformed::yes(expr))
        }
        other => Ok(Transformed::no(other)),
    })
}

/// Replaces every stand-in of `plan`, and puts the names of its columns in lower case.
pub(crate) fn expand(plan: LogicalPlan) -> Result<LogicalPlan> {
    let whole = plan.transform_up_with_subqueries(|plan| {
        let plan = match plan {
            LogicalPlan::Union(union) => return unite(union).map(Transformed::yes),
            LogicalPlan::Values(values) => return rows(values).map(Transformed::yes),
            other => other,
        };
        let (schema, names) = (merge_schema(&plan.inputs()), NamePreserver::new(&plan));
        let rewrite = |expr: Expr| {
            let name = names.save(&expr);
            Ok(expanded(expr, &schema)?.update_data(|expr| name.restore(expr)))
        };
        let plan = plan.map_expressions(|expr| match expr {
            Expr::GroupingSet(_) => expr.map_children(rewrite),
            _ => rewrite(expr),
        })?;
        plan.data.recompute_schema().map(Transformed::yes)
    });
    let (plan, mut taken) = (whole?.data, HashSet::new());
    if plan.schema().fields().iter().all(|field| field.name().to_lowercase() == *field.name()) {
        return Ok(plan);
    }
    let columns = plan.schema().columns().into_iter().map(|column| {
        let name = unused(&column.name.to_lowercase(), &mut taken);
        Expr::from(column).alias(name)
    });
    Projection::try_new(columns.collect(), plan.into()).map(LogicalPlan::Projection)
}

/// Gives the parts of a union the same types. DataFusion would round a double beside a decimal.
fn unite(union: Union) -> Result<LogicalPlan> {
    let columns = |input: &Arc<LogicalPlan>| {
        input
            .schema()
            .columns()
            .into_iter()
            .map(|column| Value::new(column.into(), input.schema()))
            .collect()
    };
    let parts: Vec<Vec<_>> = union.inputs.iter().map(columns).collect::<Result<_>>()?;
    let types =
        (0..union.schema.fields().len()).map(|at| common(parts.iter().map(|part| part[at].ty())));
    let types = types.collect::<Result<Vec<_>>>()?;
    let input = |(input, part): (Arc<LogicalPlan>, &Vec<Value>)| {
        let columns = part.iter().zip(&types).zip(union.schema.fields());
        let columns = columns.map(|((column, ty), own)| Ok(column.to(ty)?.alias(own.name())));
        Ok(LogicalPlan::Projection(Projection::try_new(columns.collect::<Result<_>>()?, input)?)
            .into())
    };
    let inputs = union.inputs.iter().cloned().zip(&parts).map(input).collect::<Result<_>>()?;
    Union::try_new_with_loose_types(inputs).map(LogicalPlan::Union)
}

/// The same for the rows of `VALUES`, in place of the casts that DataFusion has put there.
fn rows(Values { values, schema }: Values) -> Result<LogicalPlan> {
    let empty = DFSchema::empty();
    let cell = |cell| match cell {
        Expr::Cast(cast) => Value::new(expanded(*cast.expr, &empty)?.data, &empty),
        Expr::Literal(null, _) if null.is_null() => Value::new(lit(ScalarValue::Null), &empty),
        other => Value::new(expanded(other, &empty)?.data, &empty),
    };
    let rows: Vec<Vec<_>> =
        values.into_iter().map(|row| row.into_iter().map(cell).collect()).collect::<Result<_>>()?;
    let fields = schema.fields().iter().enumerate().map(|(at, field)| {
        Ok(Field::new(field.name(), common(rows.iter().map(|row| row[at].ty()))?, true))
    });
    let fields = fields.collect::<Result<Vec<_>>>()?;
    let values = rows.iter().map(|row| {
        row.iter().zip(&fields).map(|(cell, field)| cell.to(field.data_type())).collect()
    });
    let values = values.collect::<Result<_>>()?;
    Ok(LogicalPlan::Values(Values {
        values,
        schema: DFSchema::try_from(Schema::new(fields))?.into(),
    }))
}
