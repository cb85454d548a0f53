//! Parquet's hybrid of run lengths and bit packing, for levels and dictionary indexes.

/// Values are looked at in blocks of this many. Only whole blocks become runs.
const BLOCK: usize = 32;

/// How many bits hold the numbers up to `max`.
pub fn width_of(max: usize) -> u32 {
    usize::BITS - max.leading_zeros()
}

pub fn varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Appends `count` copies of `value`.
pub fn run(value: u32, count: usize, width: u32, out: &mut Vec<u8>) {
    varint(count << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

/// Appends values of one bit that are packed already.
pub fn bits(packed: &[u8], out: &mut Vec<u8>) {
    varint(packed.len() << 1 | 1, out);
    out.extend_from_slice(packed);
}

/// Appends `values`, each of at most `width` bits.
pub fn encode(values: &[u16], width: u32, out: &mut Vec<u8>) {
    let is_run_of =
        |value: u16, block: &[u16]| block.iter().fold(true, |same, &other| same & (other == value));
    let (mut written, mut at) = (0, 0);
    while let Some(&value) = values.get(at) {
        let same = values[at..].chunks(BLOCK).take_while(|block| is_run_of(value, block)).count();
        if same == 0 {
            at += BLOCK;
            continue;
        }
        pack(&values[written..at], width, out);
        written = values.len().min(at + same * BLOCK);
        run(value.into(), written - at, width, out);
        at = written;
    }
    pack(&values[written..], width, out);
}

fn pack(values: &[u16], width: u32, out: &mut Vec<u8>) {
    if values.is_empty() {
        return;
    }
    let (groups, rest) = values.as_chunks::<8>();
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    varint(values.len().div_ceil(8) << 1 | 1, out);
    for group in groups.iter().chain((!rest.is_empty()).then_some(&last)) {
        let four = |four: &[u16]| {
            four.iter().rev().fold(0, |bits, &value| bits << width | u64::from(value))
        };
        let bits = u128::from(four(&group[..4])) | u128::from(four(&group[4..])) << (4 * width);
        let end = out.len() + width as usize;
        out.extend_from_slice(&bits.to_le_bytes());
        out.truncate(end);
    }
}
