//! Java's notation for types, such as `Ljava/util/List<Ljava/lang/Long;>;`.

use crate::thrift::Wire;
use crate::thrift::declared::{Place, Placed, TypeName, check_nesting};

/// A class's name without its package. Shaded jars move the library to a package of their own.
pub(super) fn simple_name(class: &str) -> &str {
    class.rsplit_once('/').map_or(class, |(_, name)| name)
}

/// How many arguments a method with this descriptor takes.
pub(super) fn parameter_count(descriptor: &str) -> Option<usize> {
    let mut rest = descriptor.strip_prefix('(')?;
    let mut count = 0;
    while !rest.starts_with(')') {
        rest = rest.trim_start_matches('[');
        rest = if rest.starts_with('L') { rest.split_once(';')?.1 } else { rest.get(1..)? };
        count += 1;
    }
    Some(count)
}

/// Reads Thrift types off the front of a signature.
pub(super) struct Signature<'a> {
    pub rest: &'a str,
    pub place: Place,
    /// Gathers the structs and enums met.
    pub classes: &'a mut Vec<String>,
}

impl Signature<'_> {
    pub fn ty(&mut self, depth: usize) -> Option<Placed<TypeName>> {
        check_nesting(depth).ok()?;
        let length = match self.rest.as_bytes().first()? {
            b'L' => self.rest.find([';', '<'])? + 1,
            b'[' => 2,
            _ => 1,
        };
        let head;
        (head, self.rest) = self.rest.split_at_checked(length)?;
        let mut inner = || self.ty(depth + 1).map(Box::new);
        let item = match head {
            "Z" | "Ljava/lang/Boolean;" => TypeName::Base(Wire::Bool),
            "B" | "Ljava/lang/Byte;" => TypeName::Base(Wire::I8),
            "S" | "Ljava/lang/Short;" => TypeName::Base(Wire::I16),
            "I" | "Ljava/lang/Integer;" => TypeName::Base(Wire::I32),
            "J" | "Ljava/lang/Long;" => TypeName::Base(Wire::I64),
            "D" | "Ljava/lang/Double;" => TypeName::Base(Wire::Double),
            "Ljava/lang/String;" => TypeName::Base(Wire::Text),
            "[B" | "Ljava/nio/ByteBuffer;" => TypeName::Base(Wire::Binary),
            "Ljava/util/UUID;" => TypeName::Base(Wire::Uuid),
            "Ljava/util/List<" => TypeName::List(inner()?),
            "Ljava/util/Set<" => TypeName::Set(inner()?),
            "Ljava/util/Map<" => TypeName::Map(inner()?, inner()?),
            // A container whose signature was stripped ends up here.
            _ if head.starts_with("Ljava/") => return None,
            _ => {
                let class = head.strip_prefix('L')?.strip_suffix(';')?;
                self.classes.push(class.to_owned());
                TypeName::Named(class.to_owned())
            }
        };
        if head.ends_with('<') {
            self.rest = self.rest.strip_prefix(">;")?;
        }
        Some(Placed { place: self.place, item })
    }
}
