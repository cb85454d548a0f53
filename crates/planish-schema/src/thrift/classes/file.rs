//! Parses class files, with the checks that `cafebabe` lacks.

use cafebabe::attributes::{AttributeData, CodeData};
use cafebabe::{ClassFile, MethodInfo, ParseOptions, parse_class, parse_class_with_options};

/// What may be parsed of `bytes`.
pub(super) fn pare(bytes: &[u8]) -> Result<Vec<u8>, String> {
    super::pare::pared(bytes).ok_or_else(|| damaged("it is cut short, or has an unknown part"))
}

/// The class in `bytes`, with its code left undecoded.
pub(super) fn outline(bytes: &[u8]) -> Result<ClassFile<'_>, String> {
    parse_class_with_options(bytes, ParseOptions::default().parse_bytecode(false)).map_err(damaged)
}

pub(super) fn parse(bytes: &[u8]) -> Result<ClassFile<'_>, String> {
    // `cafebabe` allocates what a switch says that it needs, which may be gigabytes.
    if !outline(bytes)?.methods.iter().filter_map(code_of).all(|code| is_whole(code.code)) {
        return Err(damaged("an instruction runs past the end of its method"));
    }
    parse_class(bytes).map_err(damaged)
}

pub(super) fn code_of<'a, 'f>(method: &'a MethodInfo<'f>) -> Option<&'a CodeData<'f>> {
    method.attributes.iter().find_map(|attribute| match &attribute.data {
        AttributeData::Code(code) => Some(code),
        _ => None,
    })
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("not a valid class file ({cause})")
}

fn is_whole(code: &[u8]) -> bool {
    let ends = std::iter::successors(Some(0), |&at| end_of_instruction(code, at));
    ends.last() == Some(code.len())
}

/// The lengths are those of chapter 6 of the JVM's specification.
fn end_of_instruction(code: &[u8], at: usize) -> Option<usize> {
    const TABLE_SWITCH: u8 = 0xaa;
    const LOOKUP_SWITCH: u8 = 0xab;
    const WIDE: u8 = 0xc4;
    const INCREMENT: u8 = 0x84;
    let opcode = *code.get(at)?;
    let table = (at + 1).next_multiple_of(4);
    let word = |n: usize| Some(i32::from_be_bytes(*code.get(table + 4 * n..)?.first_chunk()?));
    let count = |n: i32| u16::try_from(n).ok().map(usize::from);
    Some(match opcode {
        TABLE_SWITCH => table + 16 + 4 * count(word(2)?.checked_sub(word(1)?)?)?,
        LOOKUP_SWITCH => table + 8 + 8 * count(word(1)?)?,
        WIDE if code.get(at + 1) == Some(&INCREMENT) => at + 6,
        0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xa9 | 0xbc => at + 2,
        0x11 | 0x13 | 0x14 | INCREMENT | 0x99..=0xa8 | 0xb2..=0xb8 => at + 3,
        0xbb | 0xbd | 0xc0 | 0xc1 | 0xc6 | 0xc7 => at + 3,
        WIDE | 0xc5 => at + 4,
        0xb9 | 0xba | 0xc8 | 0xc9 => at + 5,
        _ => at + 1,
    })
}

#[cfg(test)]
mod tests {
    use super::is_whole;

    #[test]
    fn a_switch_must_hold_the_cases_that_it_counts() {
        let switch = |cases: i32| [[0xab, 0, 0, 0], [0; 4], cases.to_be_bytes()].concat();
        assert!(is_whole(&switch(0)));
        assert!(!is_whole(&switch(1)));
        assert!(!is_whole(&switch(i32::MAX)));
    }
}
