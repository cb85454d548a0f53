//! Takes nested columns apart into leaves with repetition and definition levels.

use std::io;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field};

use super::hybrid;

/// One leaf column of a batch.
pub struct Leaf<'a> {
    pub array: &'a dyn Array,
    /// The positions in `array` of the values to write, unless that is all of them.
    pub positions: Option<Vec<u32>>,
    /// The number of levels: values, nulls and empty lists.
    pub count: usize,
    /// The levels as a page starts with them; `None` if every row is null at the top.
    pub levels: Option<Vec<u8>>,
}

/// Marks a slot that ended above the array in hand, at a null or an empty list.
const ENDED: u32 = u32::MAX;

/// One entry for each level that a leaf will have, as far down as they have been followed.
#[derive(Default)]
struct Slots {
    repetition: Vec<u16>,
    definition: Vec<u16>,
    position: Vec<u32>,
    max_repetition: u16,
    max_definition: u16,
}

type Visit<'v> = dyn FnMut(Leaf) -> io::Result<()> + 'v;

/// Calls `visit` on each leaf of a top-level column, in the order of the schema.
pub fn for_each_leaf(field: &Field, array: &dyn Array, visit: &mut Visit) -> io::Result<()> {
    let count = array.len();
    if field.data_type().is_nested() {
        let (zeros, position) = (vec![0; count], (0..count as u32).collect());
        let rows =
            Slots { repetition: zeros.clone(), definition: zeros, position, ..Slots::default() };
        return descend(field, array, &rows, visit);
    }
    if array.null_count() == count {
        return visit(Leaf { array, positions: Some(Vec::new()), count, levels: None });
    }
    // A flat column's definition levels are its validity bits.
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    let mut levels = Vec::new();
    if field.is_nullable() {
        with_length(&mut levels, |out| match nulls {
            Some(nulls) => hybrid::bits(&nulls.inner().sliced()[..count.div_ceil(8)], out),
            None => hybrid::run(1, count, 1, out),
        });
    }
    let positions = nulls.map(|nulls| {
        let mut positions = Vec::with_capacity(count - nulls.null_count());
        positions.extend(nulls.inner().set_indices_u32());
        positions
    });
    visit(Leaf { array, positions, count, levels: Some(levels) })
}

/// The levels of `count` rows that are all null at the top.
pub fn of_nulls(count: usize, max_repetition: i16, max_definition: i16) -> Vec<u8> {
    let mut levels = Vec::new();
    for max in [max_repetition, max_definition].into_iter().filter(|&max| max > 0) {
        with_length(&mut levels, |out| hybrid::run(0, count, hybrid::width_of(max as usize), out));
    }
    levels
}

fn with_length(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend_from_slice(&[0; 4]);
    write(out);
    let length = (out.len() - start - 4) as u32;
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

fn descend(field: &Field, array: &dyn Array, above: &Slots, visit: &mut Visit) -> io::Result<()> {
    let defined;
    let slots = if field.is_nullable() {
        defined = above.past_nulls(array);
        &defined
    } else {
        above
    };
    match array.data_type() {
        DataType::Struct(fields) => {
            let mut children = fields.iter().zip(array.as_struct().columns());
            children.try_for_each(|(field, child)| descend(field, child, slots, visit))
        }
        DataType::List(element) => {
            let list = array.as_list::<i32>();
            descend(element, list.values(), &slots.of_elements(list.value_offsets()), visit)
        }
        DataType::Map(entry, _) => {
            let map = array.as_map();
            descend(entry, map.entries(), &slots.of_elements(map.value_offsets()), visit)
        }
        _ => {
            let mut levels = Vec::new();
            for (values, max) in [
                (&slots.repetition, slots.max_repetition),
                (&slots.definition, slots.max_definition),
            ] {
                if max > 0 {
                    with_length(&mut levels, |out| {
                        hybrid::encode(values, hybrid::width_of(max.into()), out)
                    });
                }
            }
            // Written so as to have no branch on the data.
            let (mut positions, mut length) = (slots.position.clone(), 0);
            for &position in &slots.position {
                positions[length] = position;
                length += usize::from(position != ENDED);
            }
            positions.truncate(length);
            let positions = (length != array.len()).then_some(positions);
            visit(Leaf { array, positions, count: slots.position.len(), levels: Some(levels) })
        }
    }
}

impl Slots {
    /// Ends the slots at which `array` is null, and takes the others one level down.
    fn past_nulls(&self, array: &dyn Array) -> Self {
        let mut position = self.position.clone();
        if let Some(nulls) = array.nulls().filter(|nulls| nulls.null_count() > 0) {
            for position in &mut position {
                let is_valid = nulls.is_valid((*position as usize).min(nulls.len() - 1));
                *position = if is_valid { *position } else { ENDED };
            }
        }
        let deeper = |(level, position): (&u16, &u32)| level + u16::from(*position != ENDED);
        Self {
            repetition: self.repetition.clone(),
            definition: self.definition.iter().zip(&position).map(deeper).collect(),
            position,
            max_repetition: self.max_repetition,
            max_definition: self.max_definition + 1,
        }
    }

    /// A slot for each element of each list, and an ended one for each list without any.
    fn of_elements(&self, offsets: &[i32]) -> Self {
        let (max_repetition, max_definition) = (self.max_repetition + 1, self.max_definition + 1);
        let most = self.position.len() + (offsets[offsets.len() - 1] - offsets[0]) as usize;
        // Every slot starts as a later element of a list, so only the first of each is written.
        let (mut repetition, mut definition) =
            (vec![max_repetition; most], vec![max_definition; most]);
        let mut position = Vec::with_capacity(most);
        for ((&list, &repeated), &defined) in
            self.position.iter().zip(&self.repetition).zip(&self.definition)
        {
            let elements = offsets.get(list as usize..).and_then(<[i32]>::first_chunk);
            let [start, end] = elements.copied().unwrap_or([0, 0]);
            repetition[position.len()] = repeated;
            if start == end {
                definition[position.len()] = defined;
                position.push(ENDED);
            } else {
                position.extend(start as u32..end as u32);
            }
        }
        repetition.truncate(position.len());
        definition.truncate(position.len());
        Self { repetition, definition, position, max_repetition, max_definition }
    }
}
