//! `map`, `filter`, `fold`, `any` and `all`. The lambda is a DataFusion expression of its own, run
//! on a batch that has a row for each element.

use std::sync::Arc;

use datafusion::arrow::datatypes::{Schema, SchemaRef};
use datafusion::common::{DFSchema, Result};
use planish_io::columns::batch;

use super::column::{Kind, Reader, Writer};
use super::expression::Compiler;
use super::operation::{Typed, on_columns};
use super::syntax::Term;
use super::value::Value;
use crate::compute::Bound;
use crate::functions::refused;

struct Lambda {
    /// Those of its parameters, and then of the columns that it names.
    kinds: Vec<Kind>,
    schema: SchemaRef,
    body: Bound,
    result: Kind,
}

pub(super) fn compile(compiler: Compiler, name: &str, terms: &[Term]) -> Result<Typed, String> {
    let count = if name == "fold" { 2 } else { 1 };
    let (lambda, parameters, body, operands) = match terms {
        [lambda @ Term::Lambda(own, body), rest @ ..] if [own.len(), rest.len()] == [count; 2] => {
            (lambda, own, body, rest)
        }
        _ if count == 2 => return Err("write `fold((x, acc) -> ..., array, start)`".to_owned()),
        _ => return Err(format!("write `{name}((x) -> ..., array)`")),
    };
    let mut captured = lambda.names();
    captured.sort_unstable();
    captured.dedup();
    let arguments = operands.iter().map(|term| compiler.term(term));
    let arguments = arguments.chain(captured.iter().map(|name| (compiler.names)(name)));
    let arguments = arguments.collect::<Result<Vec<_>, _>>()?;

    let names: Vec<_> = parameters.iter().map(String::as_str).chain(captured).collect();
    let mut kinds: Vec<_> = arguments.iter().map(|argument| argument.kind.plain()).collect();
    kinds[0] = kinds[0].item();
    // What is folded may change its kind from one element to the next.
    kinds[1..count].fill(Kind::Any);
    let lookup = |name: &str| {
        let position = names.iter().position(|own| *own == name);
        Ok(position.map_or(Typed::null(), |at| Typed::column(names[at], kinds[at].clone())))
    };
    let body = Compiler { names: &lookup, terms: compiler.terms }.term(body)?;
    let fields: Vec<_> = names.iter().zip(&kinds).map(|(name, kind)| kind.field(name)).collect();
    let schema = Arc::new(Schema::new(fields));
    let bound = DFSchema::try_from(schema.clone()).and_then(|own| Bound::new(&body.expr, &own));
    let (item, result) = (kinds[0].clone(), body.kind);
    let mapped = result.plain().list();
    let lambda = Lambda { kinds, schema, body: bound.map_err(|error| error.to_string())?, result };

    type Gather = for<'a> fn(&[Value<'a>], Vec<Value<'a>>) -> Value<'a>;
    fn holds(verdict: &Value) -> bool {
        verdict.truth() == Some(true)
    }
    let (kind, gather): (_, Gather) = match name {
        "map" => (mapped, |_, results| results.into()),
        "any" => (Kind::Boolean, |_, results| results.iter().any(holds).into()),
        "all" => (Kind::Boolean, |_, results| results.iter().all(holds).into()),
        "filter" => (item.list(), |items, results| {
            let kept = items.iter().zip(results).filter(|(_, verdict)| holds(verdict));
            Value::Array(kept.map(|(item, _)| item.clone()).collect())
        }),
        _ => {
            return Ok(on_columns(name, arguments, Kind::Any, move |readers, rows, out| {
                lambda.fold(readers, rows, out)
            }));
        }
    };
    Ok(on_columns(name, arguments, kind, move |readers, rows, out| {
        let arrays: Vec<_> = (0..rows).map(|row| readers[0].get(row)).collect();
        let calls = arrays.iter().enumerate().flat_map(|(row, array)| {
            array.items().iter().map(move |item| (row, vec![item.clone()]))
        });
        let mut results = lambda.run(calls, readers)?.into_iter();
        arrays.iter().try_for_each(|array| {
            let own = results.by_ref().take(array.items().len()).collect();
            let value = (!array.is_null()).then(|| gather(array.items(), own));
            out.push(&value.into()).map_err(|cause| refused(*cause))
        })
    }))
}

impl Lambda {
    /// Its value for each call, which is a row of `readers` and the parameters' values.
    fn run<'a>(
        &self,
        calls: impl Iterator<Item = (usize, Vec<Value<'a>>)>,
        readers: &[Reader<'a>],
    ) -> Result<Vec<Value<'static>>> {
        let mut writers: Vec<_> = self.kinds.iter().map(|kind| Writer::new(kind, 0)).collect();
        let mut count = 0;
        for (row, mut values) in calls {
            values.extend(readers[values.len()..].iter().map(|reader| reader.get(row)));
            for (writer, value) in writers.iter_mut().zip(&values) {
                writer.push(value).map_err(|cause| refused(*cause))?;
            }
            count += 1;
        }
        if count == 0 {
            return Ok(Vec::new());
        }
        let columns = writers.into_iter().zip(self.schema.fields());
        let columns = columns.map(|(writer, field)| writer.finish(field.data_type()));
        let rows = batch(&self.schema, columns.collect::<Result<_>>()?, count)?;
        let results = self.body.evaluate(&rows, None).map_err(refused)?;
        let reader = Reader::new(&self.result, &results)?;
        let result = |row| {
            let mut value = reader.get(row).into_owned();
            value.count_booleans();
            value
        };
        Ok((0..count).map(result).collect())
    }

    /// Takes the first element of every row at once, then the second, and so on.
    fn fold(&self, readers: &[Reader], rows: usize, out: &mut Writer) -> Result<()> {
        let arrays: Vec<_> = (0..rows).map(|row| readers[0].get(row)).collect();
        let start = |row: usize| (!arrays[row].is_null()).then(|| readers[1].get(row)).into();
        let mut totals: Vec<Value> = (0..rows).map(start).collect();
        let mut open: Vec<_> = (0..rows).collect();
        for position in 0.. {
            open.retain(|&row| position < arrays[row].items().len());
            if open.is_empty() {
                break;
            }
            let call = |&row: &usize| {
                (row, vec![arrays[row].items()[position].clone(), totals[row].clone()])
            };
            let results = self.run(open.iter().map(call), readers)?;
            open.iter().zip(results).for_each(|(&row, total)| totals[row] = total);
        }
        totals.iter().try_for_each(|total| out.push(total).map_err(|cause| refused(*cause)))
    }
}
