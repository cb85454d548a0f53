//! Java's regular expressions and replacement strings, on a library whose syntax is nearly theirs.

use fancy_regex::{Captures, Regex};
use planish_decode::Cause;

use super::{Outcome, refuse};

/// Java's names for classes of ASCII, which the library spells in lower case.
const POSIX: [&str; 13] = [
    "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank",
    "Cntrl", "XDigit", "Space",
];

/// `pattern` in the syntax of Rust's libraries. In Java, `\d`, `\w` and `\s` are ASCII only.
pub fn java_regex(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('\\') {
        out += before;
        let mut characters = after.chars();
        let Some(letter) = characters.next() else { return out + "\\" };
        rest = characters.as_str();
        let named = rest.strip_prefix('{').and_then(|named| named.split_once('}'));
        let class = match letter.to_ascii_lowercase() {
            'd' => "digit",
            'w' => "word",
            's' => "space",
            'h' => "blank",
            'p' if let Some((name, after)) = named.filter(|(name, _)| POSIX.contains(name)) => {
                rest = after;
                name
            }
            _ if letter == 'Q' => {
                let literal;
                (literal, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
                out += &fancy_regex::escape(literal);
                continue;
            }
            // To the library these two are the ends of a word.
            '<' | '>' => {
                out.push(letter);
                continue;
            }
            _ => {
                out.extend(['\\', letter]);
                continue;
            }
        };
        let not = if letter.is_uppercase() { "^" } else { "" };
        out += &format!("[{not}[:{}:]]", class.to_lowercase());
    }
    out + rest
}

/// Compiles Java's `pattern`, to be found anywhere or, if `is_whole`, to match a whole text.
pub fn compile(pattern: &str, is_whole: bool) -> Result<Regex, String> {
    let translated = java_regex(pattern);
    let whole = |_| Regex::new(&format!(r"\A(?:{translated})\z"));
    let regex =
        Regex::new(&translated).and_then(|regex| if is_whole { whole(()) } else { Ok(regex) });
    regex.map_err(|error| format!("the regular expression is not valid: {error}"))
}

/// The cause of a search that took too long.
pub fn gave_up(error: fancy_regex::Error) -> Box<Cause> {
    Cause::whole("text that the regular expression can search", error.to_string()).into()
}

/// Replaces every match in `text`.
pub fn replace_all(regex: &Regex, text: &str, replacement: &str) -> Outcome<String> {
    let (mut out, mut copied) = (String::new(), 0);
    for groups in regex.captures_iter(text) {
        let groups = groups.map_err(gave_up)?;
        let whole = groups.get(0).map_or(0..0, |whole| whole.range());
        out += &text[copied..whole.start];
        expand(regex, Some(&groups), replacement, &mut out)?;
        super::text::check_size(out.len())?;
        copied = whole.end;
    }
    Ok(out + &text[copied..])
}

/// Appends `replacement`, in which `$1` and `${name}` are groups and a backslash quotes.
pub(super) fn expand(
    regex: &Regex,
    groups: Option<&Captures<str>>,
    mut replacement: &str,
    out: &mut String,
) -> Outcome<()> {
    while let Some(at) = replacement.find(['$', '\\']) {
        *out += &replacement[..at];
        let (is_group, rest) = (replacement[at..].starts_with('$'), &replacement[at + 1..]);
        let named = rest.strip_prefix('{').and_then(|named| named.split_once('}'));
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count().min(4);
        // As many digits are taken as name a group.
        let mut numbered = (1..=digits).rev().filter_map(|length| {
            let number = rest[..length].parse().ok().filter(|&n| n < regex.captures_len())?;
            Some((number, &rest[length..]))
        });
        let group = match named {
            _ if !is_group && let Some(quoted) = rest.chars().next() => {
                out.push(quoted);
                replacement = &rest[quoted.len_utf8()..];
                continue;
            }
            Some((name, after)) => {
                regex.capture_names().position(|own| own == Some(name)).map(|at| (at, after))
            }
            None => numbered.next(),
        };
        let Some((number, after)) = group else {
            return refuse("a group after each `$` of the replacement, or `\\$`", "none");
        };
        *out += groups.and_then(|groups| groups.get(number)).map_or("", |group| group.as_str());
        replacement = after;
    }
    *out += replacement;
    Ok(())
}
