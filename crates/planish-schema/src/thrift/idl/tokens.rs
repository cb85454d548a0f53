//! Cuts IDL into tokens, dropping space and comments.

/// What is wrong, and at which byte.
pub(super) type Fault = (usize, String);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A keyword or a name, dots and all.
    Word(&'a str),
    Integer(i64),
    Double(f64),
    Text(String),
    /// Any other character.
    Mark(&'a str),
    End,
}

/// The tokens of `text` with their offsets. The last is [`Token::End`].
pub(super) fn tokens(text: &str) -> Result<Vec<(usize, Token<'_>)>, Fault> {
    let mut tokens = Vec::new();
    let mut at = 0;
    while at < text.len() {
        let (length, token) = next(&text[at..]).map_err(|cause| (at, cause))?;
        tokens.extend(token.map(|token| (at, token)));
        at += length;
    }
    tokens.push((at, Token::End));
    Ok(tokens)
}

/// The length of what `rest` starts with, and the token if that is one.
fn next(rest: &str) -> Result<(usize, Option<Token<'_>>), String> {
    let first = rest.chars().next().unwrap_or_default();
    let (length, token) = match rest.as_bytes() {
        _ if first.is_whitespace() || first == '\u{feff}' => return Ok((first.len_utf8(), None)),
        [b'#', ..] | [b'/', b'/', ..] => return Ok((rest.find('\n').unwrap_or(rest.len()), None)),
        [b'/', b'*', ..] => {
            let inside = rest[2..].find("*/").ok_or("this comment is never closed")?;
            return Ok((inside + "/**/".len(), None));
        }
        [b'"' | b'\'', ..] => quoted(rest, first)?,
        [b'0'..=b'9', ..] | [b'+' | b'-', b'0'..=b'9' | b'.', ..] | [b'.', b'0'..=b'9', ..] => {
            number(rest)?
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..] => {
            let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
            (length, Token::Word(&rest[..length]))
        }
        _ => (first.len_utf8(), Token::Mark(&rest[..first.len_utf8()])),
    };
    Ok((length, Some(token)))
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

fn quoted(rest: &str, quote: char) -> Result<(usize, Token<'_>), String> {
    let mut text = String::new();
    let mut letters = rest.char_indices().skip(1);
    while let Some((at, letter)) = letters.next() {
        match letter {
            _ if letter == quote => return Ok((at + 1, Token::Text(text))),
            '\\' => match letters.next().map(|(_, escaped)| escaped) {
                Some('n') => text.push('\n'),
                Some('r') => text.push('\r'),
                Some('t') => text.push('\t'),
                Some(escaped @ ('"' | '\'' | '\\')) => text.push(escaped),
                // Annotations for other compilers hold patterns such as `\d`.
                Some(other) => text.extend(['\\', other]),
                None => break,
            },
            _ => text.push(letter),
        }
    }
    Err("this quote is never closed".to_owned())
}

fn number(rest: &str) -> Result<(usize, Token<'_>), String> {
    let is_exponent_sign =
        |at: usize, c| matches!(c, '+' | '-') && rest[..at].ends_with(['e', 'E']);
    let mut letters = rest.char_indices().skip(1);
    let end = letters.find(|&(at, c)| !is_in_word(c) && !is_exponent_sign(at, c));
    let text = &rest[..end.map_or(rest.len(), |(at, _)| at)];
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let integer = |digits, radix| i64::from_str_radix(&format!("{sign}{digits}"), radix).ok();
    let token = match digits.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => integer(digits, 16).map(Token::Integer),
        Some(("0b", digits)) => integer(digits, 2).map(Token::Integer),
        _ if digits.contains(['.', 'e', 'E']) => text.parse().ok().map(Token::Double),
        _ => integer(digits, 10).map(Token::Integer),
    };
    Ok((text.len(), token.ok_or_else(|| format!("`{text}` is not a number of at most 64 bits"))?))
}
