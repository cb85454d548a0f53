//! The type of a path's matches, found from the columns' types alone. It follows the evaluator
//! step for step, over every place where a match could lie.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use arrow_schema::{DataType, Field, TimeUnit};
use planish_schema::path::{Expr, Function, Method, Origin};
use planish_schema::{Dynamic, Step, always_null, is_always_null, list_of, map_of};

use super::place::{Kind, Place, Places, distinct, literal};
use super::value::Numeric;

/// How many matches a row can have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fan {
    One,
    Many,
    /// A predicate is taken to leave one.
    Filtered,
}

pub(super) struct Typed {
    pub places: Places,
    pub fan: Fan,
}

pub(super) fn of(expr: &Expr, root: &Rc<Place>, current: &Rc<Place>) -> Typed {
    let one = |place| Typed { places: vec![place], fan: Fan::One };
    match expr {
        Expr::Integer(_) => one(literal(DataType::Int64)),
        Expr::Text(..) => one(Place::of_type(DataType::Utf8)),
        Expr::Json(_) => one(Place::computed(Dynamic::Declared.field("", true))),
        Expr::Test(test) => Typed {
            fan: of(&test.left, root, current).fan,
            ..one(Place::of_type(DataType::Boolean))
        },
        Expr::Call(function, arguments) => call(*function, arguments, root, current),
        Expr::Steps(origin, steps) => {
            let mut typed = one(if *origin == Origin::Root { root } else { current }.clone());
            for step in steps {
                let mut next = Vec::new();
                match step {
                    Step::Method(method, _) if let Some(result) = result_of(*method) => {
                        next.push(result)
                    }
                    _ => typed.places.iter().for_each(|place| place.step(step, &mut next)),
                }
                typed.places = distinct(next);
                typed.fan = match step {
                    Step::Where(_) => Fan::Filtered,
                    _ if step.is_definite() => typed.fan,
                    _ => Fan::Many,
                };
            }
            typed
        }
    }
}

/// What `method` gives, unless that depends on what it is applied to.
fn result_of(method: Method) -> Option<Rc<Place>> {
    Some(match method {
        Method::Length => Place::of_type(DataType::Int64),
        Method::Aggregate(_) => Place::of_type(DataType::Float64),
        Method::Concat => Place::of_type(DataType::Utf8),
        Method::Keys => Place::computed(list_of("", Field::new("", DataType::Utf8, true))),
        Method::First | Method::Last => return None,
    })
}

/// The column that can hold a match from any of `places`, and their own if they share one.
pub(super) fn unify(places: &[Rc<Place>]) -> (Field, Option<Vec<usize>>) {
    let mut places: Vec<_> = places.iter().filter(|place| !is_always_null(&place.field)).collect();
    let has_fraction =
        places.iter().any(|at| at.is_literal() && at.field.data_type().is_floating());
    let takes_literals = |place: &&Rc<Place>| match place.field.data_type() {
        data_type if has_fraction => data_type.is_numeric() && !data_type.is_integer(),
        data_type => data_type.is_numeric(),
    };
    let origin = places.first().and_then(|first| first.origin.clone());
    let origin = origin.filter(|origin| places.iter().all(|at| at.origin.as_ref() == Some(origin)));
    if places.iter().filter(|place| !place.is_literal()).any(takes_literals) {
        places.retain(|place| !place.is_literal());
    }
    let unnamed = |place: &&Rc<Place>| (*place.field).clone().with_name("").with_nullable(true);
    let field = places.iter().map(unnamed).reduce(|a, b| match (a.data_type(), b.data_type()) {
        _ if a == b => a,
        _ if let Some(why) = Dynamic::of(&a).filter(|&why| Dynamic::of(&b) == Some(why)) => {
            why.field("", true)
        }
        (DataType::Int32 | DataType::Int64, DataType::Int32 | DataType::Int64) => {
            a.with_data_type(DataType::Int64)
        }
        _ => Dynamic::Declared.field("", true),
    });
    (field.unwrap_or_else(|| always_null("")), origin)
}

fn call(function: Function, arguments: &[Expr], root: &Rc<Place>, current: &Rc<Place>) -> Typed {
    use Function::*;
    let typed: Vec<_> = arguments.iter().map(|argument| of(argument, root, current)).collect();
    let all: Places = typed.iter().flat_map(|typed| typed.places.clone()).collect();
    let dynamic = || Place::computed(Dynamic::Declared.field("", true));
    let text = || Place::of_type(DataType::Utf8);
    let one = |place| Typed { places: vec![place], fan: Fan::One };
    let each = |place| Typed { places: vec![place], fan: typed[0].fan };
    // A function that changes values of some types, and leaves the others.
    let changing = |changes: fn(&DataType) -> bool, to: Rc<Place>| {
        let changed = typed[0].places.iter().map(|place| match place.field.data_type() {
            _ if place.is_dynamic() => dynamic(),
            data_type if changes(data_type) => to.clone(),
            _ => place.clone(),
        });
        Typed { places: changed.collect(), fan: typed[0].fan }
    };
    match function {
        Count => one(Place::of_type(DataType::Int64)),
        Concat | Join => one(text()),
        Coalesce => Typed { places: all, fan: Fan::One },
        ReplaceNull => Typed { places: all, fan: typed[0].fan },
        ArrayOf => one(Place::computed(list_of("", unify(&all).0))),
        MapOf => one(Place::computed(map_of("", (*text().field).clone()))),
        RecordOf => one(record(arguments, &typed).map_or_else(dynamic, Place::computed)),
        UnescapeJson => each(dynamic()),
        ToBytes => each(Place::of_type(DataType::Binary)),
        Base64Encode | Base64Decode => {
            let is_binary = |place: &Rc<Place>| *place.field.data_type() == DataType::Binary;
            let result = |place: &Rc<Place>| {
                if is_binary(place) { Place::of_type(DataType::Binary) } else { text() }
            };
            Typed { places: typed[0].places.iter().map(result).collect(), fan: typed[0].fan }
        }
        ToDate => {
            let instant = DataType::Timestamp(TimeUnit::Millisecond, Some("UTC".into()));
            changing(|from| *from == DataType::Utf8, Place::of_type(instant))
        }
        Format => changing(|from| from.is_numeric() || from.is_temporal(), text()),
        ToNumber if let [Expr::Text(digits, _)] = arguments => {
            one(literal(spelt_number(digits).unwrap_or(DataType::Int64)))
        }
        ToNumber | Add | Subtract | Multiply | Divide => {
            let operands: Vec<_> = arguments.iter().zip(&typed).map(operand).collect();
            one(match () {
                _ if operands.contains(&Some(DataType::Float64)) => {
                    Place::of_type(DataType::Float64)
                }
                _ if operands.contains(&None) => dynamic(),
                _ => Place::of_type(DataType::Int64),
            })
        }
        Anchored => {
            let (mut places, mut fan) = (Vec::new(), typed[0].fan);
            let mut inner = typed[1].fan;
            for mut anchor in typed[0].places.iter().cloned() {
                while matches!(anchor.field.data_type(), DataType::List(_)) {
                    (anchor, fan) = (anchor.element(), Fan::Many);
                }
                if anchor.is_dynamic() {
                    anchor = anchor.inner(anchor.field.clone(), Kind::Deep);
                }
                let found = of(&arguments[1], &anchor, &anchor);
                places.extend(found.places);
                inner = found.fan;
            }
            Typed { places: distinct(places), fan: if inner == Fan::One { fan } else { inner } }
        }
        _ => each(text()),
    }
}

/// A struct, if its keys are literal and distinct.
fn record(arguments: &[Expr], typed: &[Typed]) -> Option<Field> {
    let mut names = HashSet::new();
    let field = |(pair, typed): (&[Expr], &[Typed])| match &pair[0] {
        Expr::Text(name, _) if names.insert(name.clone()) => {
            Some(Arc::new(unify(&typed[1].places).0.with_name(name)))
        }
        _ => None,
    };
    let fields: Vec<_> =
        arguments.chunks(2).zip(typed.chunks(2)).map(field).collect::<Option<_>>()?;
    (!fields.is_empty()).then(|| Field::new_struct("", fields, true))
}

fn spelt_number(text: &str) -> Option<DataType> {
    Some(match Numeric::parse(text.as_bytes())? {
        Numeric::Integer(_) => DataType::Int64,
        Numeric::Float(_) => DataType::Float64,
    })
}

/// Which of the two kinds of number an argument is, unless that depends on the data.
fn operand((argument, typed): (&Expr, &Typed)) -> Option<DataType> {
    let field = unify(&typed.places).0;
    match (argument, field.data_type()) {
        (Expr::Text(text, _), _) => spelt_number(text),
        _ if is_always_null(&field) => Some(DataType::Int64),
        (_, DataType::Utf8) => None,
        (_, DataType::Float32 | DataType::Float64 | DataType::Decimal128(_, 1..)) => {
            Some(DataType::Float64)
        }
        _ => Some(DataType::Int64),
    }
}
