//! Helpers for putting users' text into messages.

use std::borrow::Cow;

use unicode_width::UnicodeWidthStr;

/// Escapes the characters that would move a terminal's cursor, restyle it or reorder its text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// A clause that suggests the candidate nearest to `name`, or nothing if none is near.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let name = name.to_lowercase();
    let tolerance = name.chars().count().div_ceil(3);
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map_or_else(String::new, |(_, nearest)| format!("; did you mean `{nearest}`?"))
}

/// The line of `text` that holds the byte `at`, and under it a mark at that byte.
pub fn excerpt(text: &str, at: usize) -> String {
    const REACH: usize = 60;
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.lines().next().unwrap_or_default();
    let start = before.floor_char_boundary(before.len().saturating_sub(REACH));
    let end = after.floor_char_boundary(REACH);
    let show = |part: &str| printable(&part.replace('\t', " ")).into_owned();
    let dots = |is_cut| if is_cut { "..." } else { "" };
    let before = format!("{}{}", dots(start > 0), show(&before[start..]));
    let margin = " ".repeat(before.width());
    format!("  {before}{}{}\n  {margin}^", show(&after[..end]), dots(end < after.len()))
}

/// The items that are called `name`, or else those that are but for case.
pub fn named<'a, T>(name: &str, names: impl Iterator<Item = (&'a str, T)>) -> Vec<T> {
    let (exact, near): (Vec<_>, Vec<_>) = names
        .filter(|(other, _)| same_but_for_case(name, other))
        .partition(|(other, _)| *other == name);
    if exact.is_empty() { near } else { exact }.into_iter().map(|(_, item)| item).collect()
}

/// Whether two names are the same in lower case.
pub fn same_but_for_case(a: &str, b: &str) -> bool {
    if a.is_ascii() && b.is_ascii() {
        return a.eq_ignore_ascii_case(b);
    }
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}
