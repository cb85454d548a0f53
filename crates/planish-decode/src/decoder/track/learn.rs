//! Adds the ways of a record that the general reading has taken.

use hashbrown::HashMap;
use planish_schema::Collection;

use super::{START, Then, Track, Way};
use crate::builder::Values;
use crate::decoder::{Form, Node};
use crate::json::{Json, Kind};
use crate::run::Run;

/// These bound the memory and the time that data of no steady shape can claim.
const MAX_RECORD: usize = 256 << 10;
const MAX_PLACES: usize = 8192;
const MAX_WAYS: usize = 12;
const MAX_DEPTH: usize = 32;

/// An object that is not read and has had more keys than this is skipped whole: they may be ids.
const MAX_KEYS: usize = 64;

/// The tree of places, from the record, which is place 0.
#[derive(Default)]
pub(super) struct Places(Vec<Place>);

#[derive(Default)]
struct Place {
    members: HashMap<Box<[u8]>, usize>,
    element: Option<usize>,
}

struct Learner<'a> {
    track: &'a mut Track,
    record: &'a [u8],
    /// The way in hand: where it starts in the text, and from which state.
    start: usize,
    from: usize,
    /// The columns down to the innermost container that is read, and how many of them were open when
    /// the way started. A way that has opened one ends before it is closed.
    columns: Vec<u32>,
    open: usize,
    needed: isize,
    /// The last point at which the way could have ended, and its state.
    halt: Option<(usize, usize)>,
}

fn before(place: usize) -> usize {
    2 * place
}

fn after(place: usize) -> usize {
    2 * place + 1
}

/// The bracket of the column's values, if the track goes into them: records, and lists of records
/// that may have any number. The rest are read whole.
fn opening(node: &Node) -> Option<u8> {
    let is_record = |node: &Node| {
        matches!(node.values, Values::Struct(..)) && node.reading.form == Form::Direct
    };
    match &node.values {
        Values::List(_, elements) if node.reading.form == Form::Direct && is_record(elements) => {
            let Collection { is_set, bound, .. } = elements.reading.slot.collection;
            (!is_set && bound.is_none()).then_some(b'[')
        }
        _ => is_record(node).then_some(b'{'),
    }
}

impl Track {
    pub fn learn(&mut self, root: &Node, record: &[u8]) {
        self.misses += 1;
        if record.len() > MAX_RECORD || self.misses > super::TRIAL / 4 {
            return;
        }
        if self.places.0.is_empty() {
            self.add_place();
        }
        let mut learner = Learner {
            track: self,
            record,
            start: 0,
            from: START,
            columns: Vec::new(),
            open: 0,
            needed: 0,
            halt: None,
        };
        if learner.container(Json::checked(record), 0, Some(root), 0).is_some() {
            learner.end_way(record.len(), Then::End, START);
        }
    }

    fn add_place(&mut self) -> Option<usize> {
        let place = Some(self.places.0.len()).filter(|&count| count < MAX_PLACES)?;
        self.places.0.push(Place::default());
        self.states.resize_with(before(place + 1), Vec::new);
        Some(place)
    }

    /// The place of the member `key` of what lies at `place`, or of its elements.
    fn place_in(&mut self, place: usize, key: Option<&[u8]>) -> Option<usize> {
        let Place { members, element } = &self.places.0[place];
        if let Some(known) = key.map_or(*element, |key| members.get(key).copied()) {
            return Some(known);
        }
        let new = self.add_place()?;
        match key {
            Some(key) => _ = self.places.0[place].members.insert(key.into(), new),
            None => self.places.0[place].element = Some(new),
        }
        Some(new)
    }
}

impl Learner<'_> {
    fn span(&self, value: Json) -> (usize, usize) {
        let start = value.bytes().as_ptr().addr() - self.record.as_ptr().addr();
        (start, start + value.bytes().len())
    }

    /// An array or an object at `place`, inside `depth` others. `node` is its column, if it is read.
    fn container(
        &mut self,
        value: Json,
        place: usize,
        node: Option<&Node>,
        depth: usize,
    ) -> Option<()> {
        let record = node.and_then(|node| {
            if let Values::Struct(children, object) = &node.values {
                Some((children, object))
            } else {
                None
            }
        });
        self.needed -= record.map_or(0, |(_, object)| object.needed as isize);
        for (key, member) in value.members() {
            let key = key.text();
            let column = record.and_then(|(children, object)| {
                let index = object.keys.find(&key)?;
                let index = if index < children.len() {
                    index
                } else {
                    (*object.aliases.get(index - children.len())?)?
                };
                Some((index, &children[index]))
            });
            let inner = self.track.place_in(place, Some(&key))?;
            self.value(member, inner, column, depth + 1)?;
        }
        for element in value.elements() {
            let column = match node.map(|node| &node.values) {
                Some(Values::List(_, of)) if element.kind() == Kind::Object => Some((0, &**of)),
                Some(_) => return None,
                None => None,
            };
            let inner = self.track.place_in(place, None)?;
            self.value(element, inner, column, depth + 1)?;
        }
        Some(())
    }

    fn value(
        &mut self,
        value: Json,
        place: usize,
        column: Option<(usize, &Node)>,
        depth: usize,
    ) -> Option<()> {
        let ((start, end), kind) = (self.span(value), value.kind());
        self.reach(start + 1)?;
        self.halt = Some((start, before(place)));
        let is_entered = match column {
            Some((_, node)) => opening(node) == value.bytes().first().copied(),
            None => {
                matches!(kind, Kind::Array | Kind::Object)
                    && depth < MAX_DEPTH
                    && self.track.places.0[place].members.len() <= MAX_KEYS
            }
        };
        if let Some((index, node)) = column {
            if is_entered && start - self.start > Run::MAX_LENGTH / 2 {
                self.end_way(start, Then::Nothing, before(place))?;
            }
            self.columns.push(index as u32);
            self.needed += isize::from(node.reading.needed);
            // What the way does from here on cannot be split off again.
            self.halt = None;
        }
        if is_entered {
            self.container(value, place, column.map(|(_, node)| node), depth)?;
            self.reach(end)?;
            self.halt = Some((end, after(place)));
            if column.is_some() && self.open < self.columns.len() {
                self.end_way(end, Then::Nothing, after(place))?;
            }
        } else {
            let (run_end, then) = match kind {
                _ if column.is_some_and(|(_, node)| opening(node).is_some()) => (start, Then::Null),
                _ if column.is_some() => (start, Then::Column),
                Kind::String => (start + 1, Then::Text),
                Kind::Array | Kind::Object => (start, Then::Value(depth as u16)),
                _ => (start, Then::Scalar),
            };
            self.end_way(run_end, then, after(place))?;
            self.start = end;
        }
        self.columns.truncate(self.columns.len() - usize::from(column.is_some()));
        self.open = self.open.min(self.columns.len());
        Some(())
    }

    /// Ends the way at its last halt, if it could not run on to `end`.
    fn reach(&mut self, end: usize) -> Option<()> {
        if end - self.start <= Run::MAX_LENGTH {
            return Some(());
        }
        let (at, state) = self.halt?;
        self.end_way(at, Then::Nothing, state)
    }

    /// Adds the way in hand, up to `end`, and starts the next there.
    fn end_way(&mut self, end: usize, then: Then, to: usize) -> Option<()> {
        let run = Run::new(&self.record[self.start..end]).filter(|run| run.length > 0)?;
        let columns = if self.open < self.columns.len() { &self.columns[..] } else { &[] };
        let way =
            Way { run, then, to, columns: columns.into(), open: self.open, needed: self.needed };
        let ways = &mut self.track.states[self.from];
        match ways.iter().position(|known| known.run == run) {
            Some(known) => ways[known] = way,
            None if ways.len() < MAX_WAYS => {
                let shorter = ways.iter().position(|known| run.starts_with(&known.run));
                ways.insert(shorter.unwrap_or(ways.len()), way);
            }
            None => {}
        }
        (self.start, self.from, self.open, self.needed, self.halt) =
            (end, to, self.columns.len(), 0, None);
        Some(())
    }
}
