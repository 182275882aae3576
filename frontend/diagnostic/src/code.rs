//! The stable codes. `docs/errors/` explains each one, with a program that raises it.

use crate::Severity;
use serde::{Deserialize, Serialize};

macro_rules! codes {
    ($($name:ident = $text:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Code { $($name,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Code::$name => $text,)* }
            }
        }
    };
}

codes! {
    // E00xx: syntax
    UnexpectedToken = "E0001",
    UnknownCharacter = "E0002",
    BadNumber = "E0003",
    UnclosedText = "E0004",
    BadEscape = "E0005",
    BadHole = "E0006",
    UnclosedBracket = "E0007",
    MixedIndentation = "E0008",
    BadIndentation = "E0009",
    NestedTooDeeply = "E0010",
    ForeignSpelling = "E0011",
    BracesForBlock = "E0012",
    Semicolon = "E0013",
    MissingToken = "E0014",
    WrongEquals = "E0015",
    ChainedComparison = "E0016",

    // E01xx: modules, names and definitions

    // E02xx: types and traits

    // E03xx: effects

    // E04xx: patterns

    // E05xx: borrows

    // E06xx: kernels and hardware

    // E07xx: after instantiation
    NotBuiltYet = "E0700",
    InstantiationTooDeep = "E0701",
    TooLarge = "E0702",
    ConstantTrapped = "E0703",
    ConstantCycle = "E0704",
    ConstantUnfinished = "E0705",
    ConstantNotStorable = "E0706",

    // E08xx: targets, exports and linking
    BadTargetFile = "E0801",
    BadAssembly = "E0802",

    // W0xxx: warnings
}

impl Code {
    pub fn severity(self) -> Severity {
        if self.as_str().starts_with('W') { Severity::Warning } else { Severity::Error }
    }
}
