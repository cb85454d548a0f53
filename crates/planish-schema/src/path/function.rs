//! The functions of RecordPath: their names, and how many arguments each takes.

use std::ops::RangeInclusive;

const MANY: usize = usize::MAX;

macro_rules! functions {
    ($($variant:ident $name:literal $arity:expr,)*) => {
        /// A function of RecordPath.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Function {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
        }

        impl Function {
            /// Every function.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// What a path calls it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(super) fn arity(self) -> RangeInclusive<usize> {
                match self { $(Self::$variant => $arity,)* }
            }
        }
    };
}

functions! {
    Add "add" 2..=2,
    Anchored "anchored" 2..=2,
    ArrayOf "arrayOf" 0..=MANY,
    Base64Decode "base64Decode" 1..=1,
    Base64Encode "base64Encode" 1..=1,
    Coalesce "coalesce" 1..=MANY,
    Concat "concat" 1..=MANY,
    Count "count" 1..=1,
    Divide "divide" 2..=2,
    EscapeJson "escapeJson" 1..=1,
    FieldName "fieldName" 1..=1,
    Format "format" 2..=3,
    Hash "hash" 2..=2,
    Join "join" 2..=MANY,
    MapOf "mapOf" 0..=MANY,
    Multiply "multiply" 2..=2,
    PadLeft "padLeft" 2..=3,
    PadRight "padRight" 2..=3,
    RecordOf "recordOf" 0..=MANY,
    Replace "replace" 3..=3,
    ReplaceNull "replaceNull" 2..=2,
    ReplaceRegex "replaceRegex" 3..=3,
    Substring "substring" 3..=3,
    SubstringAfter "substringAfter" 2..=2,
    SubstringAfterLast "substringAfterLast" 2..=2,
    SubstringBefore "substringBefore" 2..=2,
    SubstringBeforeLast "substringBeforeLast" 2..=2,
    Subtract "subtract" 2..=2,
    ToBytes "toBytes" 2..=2,
    ToDate "toDate" 2..=3,
    ToLowerCase "toLowerCase" 1..=1,
    ToNumber "toNumber" 1..=1,
    ToString "toString" 2..=2,
    ToUpperCase "toUpperCase" 1..=1,
    Trim "trim" 1..=1,
    UnescapeJson "unescapeJson" 1..=3,
    Uuid5 "uuid5" 1..=2,
}
