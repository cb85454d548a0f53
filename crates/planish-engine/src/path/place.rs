//! The places in a column's type where a path's matches can lie, and where each step leads from one.

use std::collections::HashSet;
use std::rc::Rc;

use arrow_schema::{DataType, Field, FieldRef};
use planish_schema::path::{Method, Wildcard};
use planish_schema::{Dynamic, Step, always_null, is_empty_object, is_wide_record};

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
pub(super) enum Kind {
    Usual,
    /// At any depth of a dynamic value.
    Deep,
    /// A number in the path, which any numeric column can take in.
    Literal,
}

pub(super) type Places = Vec<Rc<Place>>;

impl Place {
    pub fn root(field: FieldRef) -> Rc<Self> {
        Rc::new(Self { field, origin: Some(Vec::new()), parent: None, kind: Kind::Usual })
    }

    pub fn computed(field: Field) -> Rc<Self> {
        Rc::new(Self { field: field.into(), origin: None, parent: None, kind: Kind::Usual })
    }

    pub fn of_type(data_type: DataType) -> Rc<Self> {
        Self::computed(Field::new("", data_type, true))
    }

    pub fn is_dynamic(&self) -> bool {
        Dynamic::of(&self.field).is_some()
    }

    fn may_hold_anything(&self) -> bool {
        self.is_dynamic() && !is_empty_object(&self.field)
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
    pub fn inner(self: &Rc<Self>, field: FieldRef, kind: Kind) -> Rc<Self> {
        Rc::new(Self { field, origin: None, parent: Some(self.clone()), kind })
    }

    pub fn step(self: &Rc<Self>, step: &Step, out: &mut Places) {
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
            (Step::Filter(_), _) if is_empty_object(&self.field) => out.push(self.clone()),
            _ if self.may_hold_anything() => out.push(self.inner(self.field.clone(), Kind::Usual)),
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
            _ if self.may_hold_anything() => {
                return out.push(self.inner(self.field.clone(), Kind::Deep));
            }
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

pub(super) fn literal(data_type: DataType) -> Rc<Place> {
    let field = Field::new("", data_type, true).into();
    Rc::new(Place { field, origin: None, parent: None, kind: Kind::Literal })
}

pub(super) fn distinct(mut places: Places) -> Places {
    let mut seen = HashSet::new();
    places.retain(|place| {
        let parent = place.parent.as_ref().filter(|_| place.origin.is_none()).map(Rc::as_ptr);
        seen.insert((place.origin.clone(), parent, place.field.clone(), place.kind))
    });
    places
}
