//! A jq program, run by the `jaq` library.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use fancy_regex::Regex;
use jaq_core::data::JustLut;
use jaq_core::load::{Arena, File, Loader};
use jaq_core::native::{Fun, bome, run, v};
use jaq_core::{Compiler, Ctx, Native, RunPtr, Vars};
use jaq_json::{Num, Val};
use planish_decode::json::Json;

use super::pattern::Pattern;
use super::value::{Outcome, Value, refuse};

type Data = JustLut<Val>;

/// The library's definitions that need none of its optional parts, and touch nothing but a value.
const DEFINITIONS: &str = "null isboolean isnumber isstring isarray isobject nan infinite isnan \
    isinfinite abs type values nulls booleans numbers strings arrays objects iterables scalars add \
    min_by max_by min max unique_by unique keys flatten @text @sh";

/// With these a program could run without end. Strings and keys are matched to be passed over.
const ENDLESS: &str = r#""(?:[^"\\]|\\[^(])*"|[.$]\w+|\b(def|repeat|while|until|range|recurse(?=\s*\()|combinations)\b"#;

/// The library parses and compiles by recursion.
const MAX_SYMBOLS: usize = 400;

/// A compiled jq program.
#[derive(Clone)]
pub struct Jq {
    text: String,
    filter: Arc<jaq_core::compile::Filter<Native<Data>>>,
}

impl FromStr for Jq {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.bytes().filter(u8::is_ascii_punctuation).count() > MAX_SYMBOLS {
            return Err(format!("the jq program has more than the limit of {MAX_SYMBOLS} symbols"));
        }
        let endless = Regex::new(ENDLESS).map_err(|error| error.to_string())?;
        if let Some(word) = endless.captures_iter(text).flatten().find_map(|found| found.get(1)) {
            return Err(format!("`{}` in a jq program is not supported", word.as_str()));
        }
        let usual = jaq_std::defs().filter(|def| DEFINITIONS.split(' ').any(|own| own == def.name));
        let (loader, arena) =
            (Loader::new(jaq_core::defs().chain(usual).chain(jaq_json::defs())), Arena::default());
        let modules = loader.load(&arena, File { code: text, path: () });
        let modules = modules.map_err(|_| format!("the jq program `{text}` is not well formed"))?;
        let natives = jaq_core::funs().chain(jaq_std::base_funs()).chain(jaq_json::funs());
        let filter = Compiler::default().with_funs(natives.chain(tests())).compile(modules);
        let filter = filter.map_err(|errors| {
            let names = errors.iter().flat_map(|(_, unknown)| unknown).map(|(name, _)| *name);
            format!("`{}` in a jq program is not supported", names.collect::<Vec<_>>().join("`, `"))
        })?;
        Ok(Self { text: text.to_owned(), filter: filter.into() })
    }
}

/// `test(regex)` and `test(regex; flags)`, with Java's regular expressions.
fn tests() -> [Fun<Data>; 2] {
    fn test(text: &Val, regex: &Val, flags: &Val) -> jaq_core::ValR<Val> {
        let string = |value: &Val| match value {
            Val::TStr(bytes) => Ok(String::from_utf8_lossy(bytes).into_owned()),
            other => Err(format!("{other} is no string")),
        };
        let verdict = || {
            let flags = string(flags).unwrap_or_default().replace(|c| !"ix".contains(c), "");
            let flags = if flags.is_empty() { flags } else { format!("(?{flags})") };
            let pattern = Pattern::java(&(flags + &string(regex)?))?;
            pattern.is_in(&string(text)?).map_err(|cause| cause.found)
        };
        verdict().map(Val::from).map_err(jaq_core::Error::str)
    }
    let plain: RunPtr<Data> = |mut cv| bome(test(&cv.1, &cv.0.pop_var(), &Val::Null));
    let flagged: RunPtr<Data> = |mut cv| {
        let flags = cv.0.pop_var();
        bome(test(&cv.1, &cv.0.pop_var(), &flags))
    };
    [run::<Data>(("test", v(1), plain)), run::<Data>(("test", v(2), flagged))]
}

impl Jq {
    /// Its first output for `record`, or null if it has none.
    pub(super) fn first(&self, record: &Value) -> Outcome<Value<'static>> {
        let failed = |cause: &dyn fmt::Display| {
            let cause: String = cause.to_string().chars().take(120).collect();
            refuse(format!("a value for the jq program `{self:?}`"), format!("an error: {cause}"))
        };
        let input = match jaq_json::read::parse_single(&record.json()) {
            Ok(input) => input,
            Err(error) => return failed(&error),
        };
        let context = Ctx::<Data>::new(&self.filter.lut, Vars::new([]));
        match self.filter.id.run((context, input)).next() {
            None => Ok(Value::Null),
            Some(Ok(output)) => Ok(convert(&output)),
            Some(Err(stop)) => {
                stop.get_err().map_or_else(|_| failed(&"it has stopped"), |error| failed(&error))
            }
        }
    }
}

fn convert(output: &Val) -> Value<'static> {
    match output {
        // The record's own fractions keep their digits, so a float is the result of arithmetic.
        Val::Num(Num::Float(float)) if float.fract() == 0.0 && float.abs() < 9e15 => {
            Value::Long(*float as i64)
        }
        Val::Arr(items) => Value::Array(items.iter().map(convert).collect()),
        other => {
            let text = other.to_string();
            let json = Json::parse(text.as_bytes(), 0);
            json.map_or_else(|| text.clone().into(), |json| Value::of_json(json).into_owned())
        }
    }
}

impl fmt::Debug for Jq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
