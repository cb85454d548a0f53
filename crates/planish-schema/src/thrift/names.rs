//! The words of the IDL, and names that keep clear of them.

use super::Wire;
use crate::distinct::{Distinct, identifier};

/// The annotation that holds a real name where that is not legal in IDL.
pub(super) const REAL_NAME: &str = "planish.name";

/// The types with no parts. The first name of each is the one printed.
pub(super) const BASE_TYPES: [(&str, Wire); 10] = [
    ("bool", Wire::Bool),
    ("i8", Wire::I8),
    ("byte", Wire::I8),
    ("i16", Wire::I16),
    ("i32", Wire::I32),
    ("i64", Wire::I64),
    ("double", Wire::Double),
    ("string", Wire::Text),
    ("binary", Wire::Binary),
    ("uuid", Wire::Uuid),
];

/// What Apache's compiler refuses as a name: its own words, then those of its target languages.
const RESERVED: &str = "\
    async binary bool byte const cpp_include cpp_type double enum exception extends false i16 i32 \
    i64 i8 include list map namespace oneway optional required senum service set slist string \
    struct throws true typedef union void xsd_all xsd_attrs xsd_nillable xsd_optional \
    BEGIN END __CLASS__ __DIR__ __FILE__ __FUNCTION__ __LINE__ __METHOD__ __NAMESPACE__ abstract \
    alias and args as assert begin break case catch class clone continue declare def default del \
    delete do dynamic elif else elseif elsif end enddeclare endfor endforeach endif endswitch \
    endwhile ensure except exec finally float for foreach from function global goto if implements \
    import in inline instanceof interface is lambda module native new next nil not or package pass \
    print private protected public raise redo register rescue retry return self sizeof static \
    super switch synchronized then this throw transient try undef unless unsigned until use var \
    virtual volatile when while with xor yield";

/// The nearest thing to `name` that Apache's compiler takes.
fn legal(name: &str) -> String {
    let mut legal = identifier(name);
    if RESERVED.split(' ').any(|word| word == legal) {
        legal.push('_');
    }
    legal
}

/// Legal and distinct names for `wanted`, in order. A name that is fine as it is stays.
pub(super) fn legal_names<'a>(wanted: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names = Distinct::default();
    let mut claim = |name: &str, legal: &str| name == legal && names.taken.insert(legal.to_owned());
    let stems = wanted.map(|name| (name, legal(name)));
    let stems: Vec<_> = stems.map(|(name, stem)| (claim(name, &stem), stem)).collect();
    stems.into_iter().map(|(stays, stem)| if stays { stem } else { names.fresh(&stem) }).collect()
}

/// `name` with a capital first letter.
pub(super) fn capitalised(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
