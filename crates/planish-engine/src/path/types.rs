//! The type of a path's matches, found from the columns' types alone. It follows the evaluator
//! step for step, over every place where a match could lie.

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, TimeUnit};
use planish_schema::path::{Expr, Function, Method, Origin, Wildcard};
use planish_schema::{Dynamic, Step, always_null, is_always_null, is_wide_record, list_of, map_of};

use super::value::Numeric;
use crate::steps::nested;

/// Where matches can lie.
pub(super) struct Place {
    pub field: FieldRef,
    /// The way to their column, by the number of each child, unless they lie in none.
    pub origin: Option<Vec<usize>>,
    pub parent: Option<Rc<Place>>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Usual,
    /// At any depth of a dynamic value.
    Deep,
    /// A number in the path, which any numeric column can take in.
    Literal,
}

/// How many matches a row can have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fan {
    One,
    Many,
    /// A predicate is taken to leave one.
    Filtered,
}

type Places = Vec<Rc<Place>>;

pub(super) struct Typed {
    pub places: Places,
    pub fan: Fan,
}

impl Place {
    pub fn root(field: FieldRef) -> Rc<Self> {
        Rc::new(Self { field, origin: Some(Vec::new()), parent: None, kind: Kind::Usual })
    }

    fn computed(field: Field) -> Rc<Self> {
        Rc::new(Self { field: field.into(), origin: None, parent: None, kind: Kind::Usual })
    }

    fn of_type(data_type: DataType) -> Rc<Self> {
        Self::computed(Field::new("", data_type, true))
    }

    pub fn is_dynamic(&self) -> bool {
        Dynamic::of(&self.field).is_some()
    }

    pub fn is_literal(&self) -> bool {
        self.kind == Kind::Literal
    }

    /// Whether only structs lie above it.
    pub fn is_field(&self) -> bool {
        self.parent.as_ref().is_none_or(|parent| {
            matches!(parent.field.data_type(), DataType::Struct(_)) && parent.is_field()
        })
    }

    fn child(self: &Rc<Self>, index: usize) -> Rc<Self> {
        Rc::new(Self {
            field: nested::parts(self.field.data_type())[index].clone(),
            origin: self.origin.as_ref().map(|origin| [&origin[..], &[index]].concat()),
            parent: Some(self.clone()),
            kind: Kind::Usual,
        })
    }

    /// A list's elements, as roots.
    pub fn element(self: &Rc<Self>) -> Rc<Self> {
        let child = self.child(0);
        Rc::new(Self {
            field: child.field.clone(),
            origin: child.origin.clone(),
            parent: None,
            kind: Kind::Usual,
        })
    }

    /// A part that has no column of its own.
    fn inner(self: &Rc<Self>, field: FieldRef, kind: Kind) -> Rc<Self> {
        Rc::new(Self { field, origin: None, parent: Some(self.clone()), kind })
    }

    fn step(self: &Rc<Self>, step: &Step, out: &mut Places) {
        use DataType::{List, Map, Struct};
        let is_record = is_wide_record(&self.field);
        match (step, self.field.data_type()) {
            (Step::Where(_), _) => out.push(self.clone()),
            (Step::Parent, _) => out.extend(
                self.parent.iter().chain((self.kind == Kind::Deep).then_some(self)).cloned(),
            ),
            (Step::Descendants(name), _) => self.descend(name.as_deref(), out),
            (Step::Scan(step), _) => self.scan(step, out),
            (Step::Pick(names), _) => out.extend(self.pick(names).map(Self::computed)),
            _ if self.is_dynamic() => out.push(self.inner(self.field.clone(), Kind::Usual)),
            (Step::Filter(_), Struct(_) | Map(..)) => out.push(self.clone()),
            (Step::Members(names), _) => {
                names.iter().for_each(|name| self.step(&Step::Member(name.clone()), out))
            }
            (Step::Field(name) | Step::Member(name), Struct(fields))
                if let Some((index, _)) = fields.find(name) =>
            {
                out.push(self.child(index))
            }
            (Step::Field(_) | Step::Each(Wildcard::Fields), Map(..)) if is_record => {
                out.push(self.child(0))
            }
            (Step::Each(Wildcard::Elements), Map(..)) if is_record => {}
            (Step::Member(_) | Step::Key(_) | Step::Keys(_), Map(..))
            | (Step::Index(_) | Step::Indexes(_) | Step::Ranges(_) | Step::Filter(_), List(_))
            | (Step::Method(Method::First | Method::Last, _), List(_))
            | (Step::Each(Wildcard::Elements | Wildcard::Any), List(_) | Map(..)) => {
                out.push(self.child(0))
            }
            (Step::Each(Wildcard::Fields | Wildcard::Any), Struct(fields)) => {
                out.extend((0..fields.len()).map(|index| self.child(index)))
            }
            (Step::Field(name) | Step::Member(name), _) => {
                out.push(self.inner(always_null(name).into(), Kind::Usual))
            }
            _ => {}
        }
    }

    fn scan(self: &Rc<Self>, step: &Step, out: &mut Places) {
        let count = nested::parts(self.field.data_type()).len();
        let applies = match (step, self.field.data_type()) {
            _ if self.is_dynamic() => true,
            (Step::Filter(_), DataType::List(_)) => false,
            (Step::Pick(names), DataType::Struct(fields)) => {
                names.iter().all(|name| fields.find(name).is_some())
            }
            _ => count > 0,
        };
        if applies {
            self.step(step, out);
        }
        (0..count).for_each(|index| self.child(index).scan(step, out));
    }

    /// The type of an object of these members, if this is an object.
    fn pick(self: &Rc<Self>, names: &[String]) -> Option<Field> {
        let member = |name: &String| {
            let field = match self.field.data_type() {
                DataType::Struct(fields) => fields.find(name)?.1.clone(),
                _ => self.child(0).field.clone(),
            };
            Some((*field).clone().with_name(name).with_nullable(true))
        };
        let fields = match self.field.data_type() {
            DataType::Struct(_) | DataType::Map(..) => names.iter().filter_map(member).collect(),
            _ if self.is_dynamic() => Vec::new(),
            _ => return None,
        };
        Some(match fields.is_empty() {
            true => Dynamic::Declared.field("", true),
            false => Field::new_struct("", fields, true),
        })
    }

    fn descend(self: &Rc<Self>, name: Option<&str>, out: &mut Places) {
        let count = match self.field.data_type() {
            _ if self.is_dynamic() => return out.push(self.inner(self.field.clone(), Kind::Deep)),
            DataType::List(_) => return self.child(0).descend(name, out),
            DataType::Map(..) if !is_wide_record(&self.field) => 0,
            other => nested::parts(other).len(),
        };
        for child in (0..count).map(|index| self.child(index)) {
            if is_wide_record(&self.field) || name.is_none_or(|name| name == child.field.name()) {
                out.push(child.clone());
            }
            child.descend(name, out);
        }
    }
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

fn literal(data_type: DataType) -> Rc<Place> {
    let field = Field::new("", data_type, true).into();
    Rc::new(Place { field, origin: None, parent: None, kind: Kind::Literal })
}

fn distinct(mut places: Places) -> Places {
    let mut seen = HashSet::new();
    places.retain(|place| {
        let parent = place.parent.as_ref().filter(|_| place.origin.is_none()).map(Rc::as_ptr);
        seen.insert((place.origin.clone(), parent, place.field.clone(), place.kind))
    });
    places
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
