//! An argument for a function under test: how it is written, and what is simpler than it.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, PartialEq)]
pub enum Input {
    /// With the value in its range that is nearest to zero.
    Int {
        value: i128,
        simplest: i128,
    },
    /// With its type's name.
    Float(f64, &'static str),
    Text(Vec<char>),
    /// Any number of elements. The first form is written when there are none, and the second after
    /// the brackets otherwise.
    Many {
        items: Vec<Input>,
        empty: &'static str,
        suffix: &'static str,
    },
    /// Each part follows its label.
    Built {
        parts: Vec<(String, Input)>,
        end: String,
        kind: Option<Box<Kind>>,
    },
}

/// Of a value that has alternatives.
#[derive(Clone, PartialEq)]
pub struct Kind {
    pub type_name: String,
    pub simplest: Option<Input>,
}

impl Input {
    pub fn word(text: &str) -> Input {
        Input::Built { parts: vec![], end: text.into(), kind: None }
    }

    /// Simpler inputs of the same type, the boldest first.
    pub fn simpler(&self) -> Vec<Input> {
        match self {
            &Input::Int { value, simplest } => {
                let steps = std::iter::successors(Some(value - simplest), |step| Some(step / 2));
                steps
                    .take_while(|&step| step != 0)
                    .map(|step| Input::Int { value: value - step, simplest })
                    .collect()
            }
            &Input::Float(value, name) => {
                let choices =
                    [0.0, 1.0, -1.0, (value / 1e8).trunc(), (value / 2.0).trunc(), value.trunc()];
                let is_simpler =
                    |it: &f64| it.is_finite() && (it.abs() < value.abs() || value.is_nan());
                choices.into_iter().filter(is_simpler).map(|it| Input::Float(it, name)).collect()
            }
            Input::Text(chars) => {
                let plainer =
                    each_replaced(chars, |&it| if it == 'a' { vec![] } else { vec!['a'] });
                shorter(chars).into_iter().chain(plainer).map(Input::Text).collect()
            }
            &Input::Many { ref items, empty, suffix } => (shorter(items).into_iter())
                .chain(each_replaced(items, Input::simpler))
                .map(|items| Input::Many { items, empty, suffix })
                .collect(),
            Input::Built { parts, end, kind } => {
                let mut simpler: Vec<Input> =
                    kind.iter().filter_map(|kind| kind.simplest.clone()).collect();
                kind.iter().for_each(|kind| self.each_inside(&kind.type_name, &mut simpler));
                let changed = each_replaced(parts, |(label, part)| {
                    part.simpler().into_iter().map(|part| (label.clone(), part)).collect()
                });
                simpler.extend(changed.into_iter().map(|parts| Input::Built {
                    parts,
                    end: end.clone(),
                    kind: kind.clone(),
                }));
                simpler
            }
        }
    }

    /// The nearest parts that have this type.
    fn each_inside(&self, type_name: &str, found: &mut Vec<Input>) {
        let parts: Vec<&Input> = match self {
            Input::Many { items, .. } => items.iter().collect(),
            Input::Built { parts, .. } => parts.iter().map(|part| &part.1).collect(),
            _ => vec![],
        };
        for part in parts {
            match part {
                Input::Built { kind: Some(kind), .. } if kind.type_name == type_name => {
                    found.push(part.clone())
                }
                _ => part.each_inside(type_name, found),
            }
        }
    }
}

fn shorter<T: Clone>(items: &[T]) -> Vec<Vec<T>> {
    let sizes = std::iter::successors(Some(items.len()), |size| Some(size / 2))
        .take_while(|&size| size > 0);
    let cuts =
        sizes.flat_map(|size| (0..items.len() / size).map(move |index| (index * size, size)));
    cuts.map(|(at, size)| [&items[..at], &items[at + size..]].concat()).collect()
}

fn each_replaced<T: Clone>(items: &[T], choices: impl Fn(&T) -> Vec<T>) -> Vec<Vec<T>> {
    let replaced = |at: usize| {
        choices(&items[at])
            .into_iter()
            .map(move |it| [&items[..at], &[it], &items[at + 1..]].concat())
    };
    (0..items.len()).flat_map(replaced).collect()
}

/// Simpler lists of arguments. Since a `pre` often ties lengths together, the first ones take the
/// same element out of every list.
pub fn simpler_arguments(args: &[Input]) -> Vec<Vec<Input>> {
    let lengths: Vec<usize> = args
        .iter()
        .filter_map(
            |arg| if let Input::Many { items, .. } = arg { Some(items.len()) } else { None },
        )
        .collect();
    let shared = lengths.iter().copied().min().filter(|_| lengths.len() > 1).unwrap_or(0);
    let without = |at: usize| {
        let mut args = args.to_vec();
        for arg in &mut args {
            if let Input::Many { items, .. } = arg {
                items.remove(at);
            }
        }
        args
    };
    (0..shared).map(without).chain(each_replaced(args, Input::simpler)).collect()
}

impl Display for Input {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Input::Int { value, .. } => write!(f, "{value}"),
            Input::Float(value, name) if value.is_nan() => write!(f, "{name}.NAN"),
            Input::Float(value, name) if value.is_infinite() => {
                write!(f, "{}{name}.INFINITY", if *value < 0.0 { "-" } else { "" })
            }
            Input::Float(value, "F32") => write!(f, "{:?}", *value as f32),
            Input::Float(value, _) => write!(f, "{value:?}"),
            Input::Text(chars) => {
                let escape = |&it: &char| match it {
                    '{' | '"' | '\\' => format!("\\{it}"),
                    ' '..='~' => it.to_string(),
                    _ => it.escape_unicode().to_string(),
                };
                write!(f, "\"{}\"", chars.iter().map(escape).collect::<String>())
            }
            Input::Many { items, empty, .. } if items.is_empty() => f.write_str(empty),
            Input::Many { items, suffix, .. } => {
                write!(
                    f,
                    "[{}]{suffix}",
                    items.iter().map(Input::to_string).collect::<Vec<_>>().join(", ")
                )
            }
            Input::Built { parts, end, .. } => {
                parts.iter().try_for_each(|(label, part)| write!(f, "{label}{part}"))?;
                f.write_str(end)
            }
        }
    }
}
