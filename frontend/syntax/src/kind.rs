//! The kinds of token and of node.

macro_rules! kinds {
    (
        keywords { $($keyword:ident = $word:literal,)* }
        symbols { $($symbol:ident = $sign:literal,)* }
        others { $($(#[$doc:meta])* $other:ident,)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u8)]
        pub enum Kind { $($keyword,)* $($symbol,)* $($(#[$doc])* $other,)* }

        impl Kind {
            pub(crate) const ALL: &[Kind] =
                &[$(Kind::$keyword,)* $(Kind::$symbol,)* $(Kind::$other,)*];

            pub fn keyword(word: &str) -> Option<Kind> {
                match word { $($word => Some(Kind::$keyword),)* _ => None }
            }

            pub fn is_keyword(self) -> bool {
                matches!(self, $(Kind::$keyword)|*)
            }

            /// How a keyword or a symbol is written.
            pub fn spelling(self) -> Option<&'static str> {
                match self {
                    $(Kind::$keyword => Some($word),)*
                    $(Kind::$symbol => Some($sign),)*
                    _ => None,
                }
            }
        }
    };
}

kinds! {
    keywords {
        And = "and", Asm = "asm", Break = "break", Catch = "catch", Const = "const",
        Continue = "continue", Do = "do", Dyn = "dyn", Else = "else", Extern = "extern",
        False = "false", Fn = "fn", For = "for", If = "if", Impl = "impl", In = "in", Is = "is",
        Loop = "loop", Match = "match", Mut = "mut", Not = "not", Or = "or", Pub = "pub",
        Raise = "raise", Return = "return", Static = "static", Then = "then", Trait = "trait",
        True = "true", Type = "type", Use = "use", Var = "var", Where = "where", While = "while",
        With = "with", Yield = "yield",
    }
    symbols {
        OpenParen = "(", CloseParen = ")", OpenBracket = "[", CloseBracket = "]",
        OpenBrace = "{", CloseBrace = "}", Comma = ",", Colon = ":", Semicolon = ";", Dot = ".",
        DotDot = "..", DotDotEq = "..=", Ellipsis = "...", At = "@", Bang = "!", Question = "?",
        Arrow = "->", FatArrow = "=>", Eq = "=", ColonEq = ":=", Pipe = "|>",
        EqEq = "==", BangEq = "!=", Less = "<", LessEq = "<=", Greater = ">", GreaterEq = ">=",
        Plus = "+", Minus = "-", Star = "*", Slash = "/", Percent = "%", Amp = "&", Bar = "|",
        Caret = "^", Tilde = "~", Shl = "<<", Shr = ">>",
        PlusWrap = "+%", MinusWrap = "-%", StarWrap = "*%",
        PlusEq = "+=", MinusEq = "-=", StarEq = "*=", SlashEq = "/=", PercentEq = "%=",
        AmpEq = "&=", BarEq = "|=", CaretEq = "^=", ShlEq = "<<=", ShrEq = ">>=",
        PlusWrapEq = "+%=", MinusWrapEq = "-%=", StarWrapEq = "*%=",
        AmpAmp = "&&", BarBar = "||", PlusPlus = "++", StarStar = "**",
    }
    others {
        Name,
        Int,
        Float,
        Char,
        /// `"`, `"""` or `b"`.
        StrStart,
        StrText,
        HoleStart,
        /// From the `:` up to the `}`.
        HoleSpec,
        HoleEnd,
        StrEnd,
        /// Text that the lexer has reported.
        BadToken,
        Whitespace,
        Comment,
        DocComment,
        /// What the parser sees in place of a token on a line that it hasn't joined.
        LineEnd,
        FileEnd,

        Module,
        Attribute,
        UseItem,
        FunctionItem,
        TypeItem,
        TraitItem,
        ImplItem,
        ConstItem,
        StaticItem,
        TestItem,
        Generic,
        Param,
        EffectList,
        Clause,
        FieldDecl,
        Variant,
        /// A list, with its brackets.
        List,
        PathType,
        TupleType,
        ArrayType,
        SliceType,
        MutRefType,
        FunctionType,
        DynType,
        RefinedType,
        Pattern,
        Literal,
        StrExpr,
        Hole,
        NameExpr,
        ParenExpr,
        TupleExpr,
        ArrayExpr,
        RecordExpr,
        FieldExpr,
        IndexExpr,
        CallExpr,
        PrefixExpr,
        BinaryExpr,
        WithExpr,
        LambdaExpr,
        AsmExpr,
        DoExpr,
        Block,
        Binding,
        Assignment,
        IfExpr,
        MatchExpr,
        CatchExpr,
        Arm,
        LoopExpr,
        JumpExpr,
        /// What the parser couldn't read.
        Error,
    }
}

impl Kind {
    pub(crate) fn closer(self) -> Option<Kind> {
        match self {
            Kind::OpenParen => Some(Kind::CloseParen),
            Kind::OpenBracket => Some(Kind::CloseBracket),
            Kind::OpenBrace => Some(Kind::CloseBrace),
            _ => None,
        }
    }

    pub(crate) fn is_closer(self) -> bool {
        matches!(self, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace)
    }

    pub(crate) fn is_word(self) -> bool {
        self == Kind::Name || self.is_keyword()
    }
}
