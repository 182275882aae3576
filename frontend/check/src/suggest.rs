//! Guesses at what a name that means nothing was meant to be.

use tine_diagnostic::{Diagnostic, Edit, Fix, Location};

/// Other languages' names, and Tine's.
const NAMES: &[(&[&str], &str)] = &[
    (&["int", "i64", "long", "Long", "int64", "Int64"], "Int"),
    (&["i8", "int8", "Int8"], "I8"),
    (&["i16", "int16", "Int16", "short"], "I16"),
    (&["i32", "int32", "Int32"], "I32"),
    (&["u8", "uint8", "UInt8", "byte", "Byte"], "U8"),
    (&["u16", "uint16", "UInt16"], "U16"),
    (&["u32", "uint32", "UInt32", "char", "Char", "rune"], "U32"),
    (&["u64", "uint64", "UInt64", "uint", "UInt"], "U64"),
    (&["usize", "size_t", "USize"], "Usize"),
    (&["isize", "ISize"], "Isize"),
    (&["f32", "float32", "Float32"], "F32"),
    (&["f64", "float", "float64", "Float64", "double", "Double"], "F64"),
    (&["bool", "boolean", "Boolean"], "Bool"),
    (&["void", "Void"], "Unit"),
    (&["String", "string", "str"], "Str"),
    (&["Vec", "Array", "ArrayList", "vector", "list"], "List"),
    (&["HashMap", "BTreeMap", "Dict", "dict", "Dictionary"], "Map"),
    (&["HashSet", "BTreeSet"], "Set"),
    (&["Option", "Optional", "Maybe"], "Opt"),
    (&["Iterator", "Iter"], "Seq"),
    (&["Some", "Just"], "some"),
    (&["None", "Nothing", "null", "nil", "NULL"], "none"),
    (&["True"], "true"),
    (&["False"], "false"),
    (&["this"], "self"),
    (&["println", "puts", "printf", "echo"], "log"),
    (&["Display", "Debug", "ToString"], "Show"),
    (&["PartialEq"], "Eq"),
    (&["PartialOrd"], "Ord"),
];

const MEMBERS: &[(&[&str], &str)] = &[
    (&["length", "size"], "len"),
    (&["append", "add", "push_back", "push_str"], "push"),
    (&["unwrap", "expect"], "get"),
    (&["unwrap_or", "get_or", "or_else"], "or"),
    (&["to_string", "toString"], "to_str"),
    (&["collect", "to_vec"], "to_list"),
    (&["contains_key", "contains"], "has"),
    (&["insert", "set"], "put"),
    (&["as_bytes"], "bytes"),
    (&["iter", "entries"], "items"),
    (&["strip"], "trim"),
    (&["to_i64"], "to_int"),
    (&["to_float"], "to_f64"),
    (&["count_ones"], "popcount"),
    (&["leading_zeros"], "clz"),
    (&["trailing_zeros"], "ctz"),
    (&["rotate_left"], "rotl"),
    (&["rotate_right"], "rotr"),
    (&["powi", "powf"], "pow"),
    (&["reduce"], "fold"),
];

/// What Tine does in place of a name that has no counterpart.
const ADVICE: &[(&[&str], &str)] = &[
    (
        &["Result", "Ok", "Err"],
        "declare `! fail[E]`, give the value as it is, and `raise` the error",
    ),
    (&["Box", "Rc", "Arc"], "use the type itself: a sum that contains itself is boxed for you"),
    (&["Clone", "Copy", "clone", "copy"], "leave it out: every assignment copies"),
    (&["len"], "write `xs.len`"),
    (&["range"], "write `start..end`"),
    (&["format"], "a string fills its own holes: `\"x is {x}\"`"),
    (&["min", "max", "abs", "sqrt", "pow", "sum"], "it is a method, as in `a.max(b)` and `x.sqrt`"),
    (
        &["iter", "into_iter"],
        "leave it out: lists, arrays, slices and ranges are sequences already",
    ),
    (&["wrapping_add", "wrapping_sub", "wrapping_mul"], "write `+%`, `-%` or `*%`"),
    (&["throw"], "write `raise`"),
];

fn find(table: &[(&[&str], &'static str)], name: &str) -> Option<&'static str> {
    table.iter().find(|entry| entry.0.contains(&name)).map(|entry| entry.1)
}

pub(crate) fn replace(title: String, at: Location, replacement: &str, certain: bool) -> Fix {
    Fix { title, edits: vec![Edit { at, replacement: replacement.to_owned() }], certain }
}

fn offer(error: Diagnostic, hint: String, name: &str) -> Diagnostic {
    let fix = replace(format!("write `{name}`"), error.at.clone(), name, false);
    error.hint(hint).fix(fix)
}

fn closest<'a>(name: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let lower = name.to_lowercase();
    let limit = (name.chars().count() / 3).max(usize::from(name.len() > 2));
    let scored = candidates.iter().filter(|&&it| it != name).map(|&candidate| {
        let distance = strsim::osa_distance(&lower, &candidate.to_lowercase());
        (distance, strsim::osa_distance(name, candidate), candidate)
    });
    scored.filter(|score| score.0 <= limit).min().map(|score| score.2)
}

/// Improves the hint of an error that points at `name`, if one of `candidates` is a likely guess.
pub(crate) fn respell(error: Diagnostic, name: &str, candidates: Vec<&str>) -> Diagnostic {
    let foreign = [NAMES, MEMBERS].into_iter().filter_map(|table| find(table, name));
    if let Some(ours) = foreign.into_iter().find(|ours| candidates.contains(ours)) {
        return offer(error, format!("Tine calls it `{ours}`"), ours);
    }
    match (find(ADVICE, name), closest(name, &candidates)) {
        (Some(advice), _) => error.hint(advice),
        (None, Some(guess)) => offer(error, format!("did you mean `{guess}`?"), guess),
        (None, None) => error,
    }
}

/// `1 argument`, `2 arguments`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Each name in backquotes, with commas between.
pub(crate) fn quoted<T: std::fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
