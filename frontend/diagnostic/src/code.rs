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
    UnknownName = "E0101",
    UnknownModule = "E0102",
    ImportCycle = "E0103",
    Private = "E0104",
    Duplicate = "E0105",
    WrongKind = "E0106",
    UnknownMember = "E0107",
    Ambiguous = "E0108",
    BadAttribute = "E0109",
    InfiniteType = "E0110",
    BadDefinition = "E0111",
    BadMain = "E0112",
    Rebinding = "E0113",
    StdOnly = "E0114",
    BadRepresentation = "E0115",
    OutOfPlace = "E0116",
    BadKernel = "E0117",

    // E02xx: types and traits
    TypeMismatch = "E0201",
    ArgumentCount = "E0202",
    LiteralRange = "E0203",
    CannotInfer = "E0204",
    MissingImpl = "E0205",
    BadOperand = "E0206",
    Immutable = "E0207",
    DroppedValue = "E0208",
    MissingField = "E0209",
    TypeArgumentCount = "E0210",
    BorrowStored = "E0211",
    BadFormat = "E0212",
    ImplMismatch = "E0213",
    MisplacedImpl = "E0214",
    OverlappingImpl = "E0215",
    NotDynSafe = "E0216",
    NotConstant = "E0217",
    MutableArgument = "E0218",
    BadRefinement = "E0219",
    BadAsm = "E0220",

    // E03xx: effects
    MissingEffect = "E0301",
    UnknownEffect = "E0302",
    EffectNotAllowed = "E0303",
    EffectUnavailable = "E0304",

    // E04xx: patterns
    MissingCase = "E0401",
    PatternMayFail = "E0402",
    MatchTooComplex = "E0403",

    // E05xx: borrows
    OverlappingBorrow = "E0501",
    ChangedWhileBorrowed = "E0502",
    SliceOutlivesBase = "E0503",
    ProcCapturesBorrow = "E0504",
    ProcChangesCapture = "E0505",
    SequenceUsedTwice = "E0506",
    FieldHasNoAddress = "E0507",
    HandleChanged = "E0508",
    StaticCellCopied = "E0509",

    // E06xx: kernels and hardware
    NeedsBoard = "E0601",
    BadHandler = "E0602",
    BadBoardModule = "E0603",
    ThreadsMayRace = "E0650",
    BarrierMayBeMissed = "E0651",
    AtomicsMixed = "E0652",

    // E07xx: after instantiation
    NotBuiltYet = "E0700",
    InstantiationTooDeep = "E0701",
    TooLarge = "E0702",
    ConstantTrapped = "E0703",
    ConstantCycle = "E0704",
    ConstantUnfinished = "E0705",
    ConstantNotStorable = "E0706",
    MayAllocate = "E0710",
    MayDiverge = "E0711",
    MayTrap = "E0712",
    BeyondKernelLimits = "E0713",
    DuplicateSymbol = "E0707",
    NotOneAccess = "E0708",

    // E08xx: targets, exports and linking
    BadTargetFile = "E0801",
    BadAssembly = "E0802",
    StackTooSmall = "E0830",
    NotExpressibleInC = "E0850",
    CNameClash = "E0851",
    NotForC = "E0860",
    MissingSymbol = "E0861",
    MissingLibrary = "E0862",
    BadProjectFile = "E0863",
    NotForCranelift = "E0820",

    // W0xxx: warnings
    UnreadBinding = "W0101",
    UnusedEffect = "W0301",
    NothingToCatch = "W0302",
    CompiledByLlvm = "W0820",
    UnreachableArm = "W0401",
}

impl Code {
    pub fn severity(self) -> Severity {
        if self.as_str().starts_with('W') { Severity::Warning } else { Severity::Error }
    }
}
