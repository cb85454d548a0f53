//! What a type takes besides values of its own kind. Each system is one row of this table, and
//! there is one decoder for all of them.

use planish_schema::Schema;

/// Which coercions the decoder makes. No setting wraps or cuts a value.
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
    /// A float's text may have spaces around it.
    pub trim_text: bool,
    /// What a string with nothing in it is, to a type that is no text.
    pub blanks: Blanks,
    /// A timestamp may be a date and a time in text.
    pub timestamp_text: bool,
    /// An integer is a timestamp in seconds, and not in the type's own unit.
    pub counts_seconds: bool,
    /// A date or a timestamp is an integer of milliseconds, or text with a date first. A date drops
    /// the time of day.
    pub counts_millis: bool,
    /// An array of numbers is bytes, as base64 is.
    pub byte_arrays: bool,
    /// A number or a boolean is text, as it is spelt.
    pub values_as_text: bool,
    /// With that, so is an array.
    pub arrays_as_text: bool,
    /// An object is text, as compact JSON.
    pub objects_as_text: bool,
    /// A list or map may hold nulls, whatever its type says.
    pub null_elements: bool,
    /// Where it may not, they are left out, and do not make the record bad.
    pub drops_nulls: bool,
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

/// What a string with nothing in it stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Blanks {
    /// No value, so the record is bad.
    Refused,
    /// A null number or time, even if it has spaces.
    Null,
    /// Zero, false or the epoch.
    Zero,
}

impl Rules {
    /// NiFi's ValidateRecord with strict types: a value must already be of its field's kind.
    pub const STRICT: Self = Self {
        whole_fractions: false,
        floats: Floats::SmallIntegers,
        integer_floats: true,
        parse_text: false,
        trim_text: false,
        blanks: Blanks::Refused,
        timestamp_text: true,
        counts_seconds: false,
        counts_millis: false,
        arrays_as_text: true,
        byte_arrays: true,
        values_as_text: false,
        objects_as_text: false,
        null_elements: false,
        drops_nulls: false,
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
    pub const READER: Self =
        Self { trim_text: true, blanks: Blanks::Null, objects_as_text: true, ..Self::LAX };

    /// IBM Streams' JSONToTuple.
    pub const SPL: Self = Self {
        whole_fractions: true,
        floats: Floats::Nearest,
        parse_text: true,
        trim_text: true,
        blanks: Blanks::Zero,
        values_as_text: true,
        objects_as_text: true,
        drops_nulls: true,
        ..Self::STRICT_SPL
    };

    /// Strict types, with times and bytes spelt as JSONToTuple has them.
    pub const STRICT_SPL: Self =
        Self { timestamp_text: false, counts_seconds: true, byte_arrays: false, ..Self::STRICT };

    /// The attributes of features, as the SerDes of Esri's framework take them.
    pub const ESRI: Self = Self {
        whole_fractions: true,
        floats: Floats::Nearest,
        counts_millis: true,
        values_as_text: true,
        arrays_as_text: false,
        ..Self::STRICT
    };

    /// The cells of Hive's delimited text, and the values in its partitions' folder names.
    pub const DELIMITED: Self = Self { parse_text: true, trim_text: true, ..Self::ESRI };

    /// For an inferred schema: a record is taken only if inference would learn nothing from it.
    pub const INFERRED: Self =
        Self { floats: Floats::Inferred, extra_fields: false, ..Self::STRICT };

    /// For a schema that was inferred from the first records alone.
    pub const SAMPLED: Self = Self { near_names: true, ..Self::INFERRED };

    /// These rules; or, if the language of `schema` has its own, those that are as strict.
    #[must_use]
    pub fn for_schema(self, schema: &Schema) -> Self {
        let own = if self.parse_text { Self::SPL } else { Self::STRICT_SPL };
        if schema.spl.is_some() { Self { extra_fields: self.extra_fields, ..own } } else { self }
    }
}
