//! What a type takes besides values of its own kind. Each system is one row of this table, and
//! there is one decoder for all of them.

/// Which coercions the decoder makes. No setting wraps, cuts or drops a value that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rules {
    /// `5.0` and `3e2` are integers.
    pub whole_fractions: bool,
    /// Which numbers a float takes.
    pub floats: Floats,
    /// `5` is a float.
    pub integer_floats: bool,
    /// A string that spells a number or a boolean is one.
    pub parse_text: bool,
    /// A blank string is a null number or time, and a float's text may have spaces around it.
    pub trim_text: bool,
    /// A number, boolean or array is text, as it is spelt.
    pub values_as_text: bool,
    /// An object is text, as compact JSON.
    pub objects_as_text: bool,
    /// A list or map may hold nulls, whatever its type says.
    pub null_elements: bool,
    /// A key that the schema lacks is skipped, and does not make the record bad.
    pub extra_fields: bool,
    /// A key is extra even if it differs in case from what the job asks for. SQL would find it.
    pub near_names: bool,
}

/// Which numbers in a float's range it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Floats {
    /// All, rounded to the nearest.
    Nearest,
    /// Fractions, and integers up to where the type starts to skip some: 2^24 or 2^53.
    SmallIntegers,
    /// Those that inference would put in a float column.
    Inferred,
}

impl Rules {
    /// NiFi's ValidateRecord with strict types: a value must already be of its field's kind.
    pub const STRICT: Self = Self {
        whole_fractions: false,
        floats: Floats::SmallIntegers,
        integer_floats: true,
        parse_text: false,
        trim_text: false,
        values_as_text: false,
        objects_as_text: false,
        null_elements: false,
        extra_fields: true,
        near_names: false,
    };

    /// NiFi's ValidateRecord without strict types.
    pub const LAX: Self = Self {
        whole_fractions: true,
        floats: Floats::Nearest,
        parse_text: true,
        values_as_text: true,
        null_elements: true,
        ..Self::STRICT
    };

    /// NiFi's JsonTreeReader, and planish's own way of reading under a schema.
    pub const READER: Self = Self { trim_text: true, objects_as_text: true, ..Self::LAX };

    /// For an inferred schema: a record is taken only if inference would learn nothing from it.
    pub const INFERRED: Self =
        Self { floats: Floats::Inferred, extra_fields: false, ..Self::STRICT };

    /// For a schema that was inferred from the first records alone.
    pub const SAMPLED: Self = Self { near_names: true, ..Self::INFERRED };
}
