//! Expressions as text, with just enough known about them to put in the parentheses.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    /// Any two of these that meet get parentheses, so no compiler has one to suggest.
    Infix,
    Prefix,
    #[default]
    Postfix,
}

#[derive(Clone, Debug, Default)]
pub struct Expr {
    pub text: String,
    binding: Binding,
    /// A plainer way to say the opposite of a condition.
    opposite: Option<Box<Expr>>,
}

impl Expr {
    /// A name, a call, a member or an element.
    pub fn atom(text: impl Into<String>) -> Expr {
        Expr { text: text.into(), ..Expr::default() }
    }

    pub fn literal(text: String) -> Expr {
        let binding = if text.starts_with('-') { Binding::Prefix } else { Binding::Postfix };
        Expr { text, binding, opposite: None }
    }

    pub fn call(function: &str, args: &[&Expr]) -> Expr {
        let args: Vec<_> = args.iter().map(|arg| arg.text.as_str()).collect();
        Expr::atom(format!("{function}({})", args.join(", ")))
    }

    pub fn prefix(&self, operator: &str) -> Expr {
        let doubled = operator == "-" && self.text.starts_with('-');
        let operand = self.bound(if doubled { Binding::Postfix } else { Binding::Prefix });
        Expr { text: format!("{operator}{operand}"), binding: Binding::Prefix, opposite: None }
    }

    pub fn cast(&self, ty: &str) -> Expr {
        self.prefix(&format!("({ty})"))
    }

    /// One cast of a pointer does as much as two.
    pub fn cast_pointer(&self, ty: &str) -> Expr {
        let inner = self.text.strip_prefix("(void *)").filter(|_| self.binding == Binding::Prefix);
        match inner {
            Some(inner) => Expr { text: format!("({ty}){inner}"), ..self.clone() },
            None => self.cast(ty),
        }
    }

    pub fn infix(&self, operator: &str, right: &Expr) -> Expr {
        let bare = !self.text.starts_with('!') || matches!(operator, "&&" | "||");
        let left = self.bound(if bare { Binding::Prefix } else { Binding::Postfix });
        let text = format!("{left} {operator} {}", right.bound(Binding::Prefix));
        Expr { text, binding: Binding::Infix, opposite: None }
    }

    pub fn choose(&self, then: &Expr, otherwise: &Expr) -> Expr {
        let [condition, then, otherwise] =
            [self, then, otherwise].map(|it| it.bound(Binding::Prefix));
        let text = format!("{condition} ? {then} : {otherwise}");
        Expr { text, binding: Binding::Infix, opposite: None }
    }

    /// `ending` is a member, an index or arguments.
    pub fn postfix(&self, ending: &str) -> Expr {
        Expr::atom(self.bound(Binding::Postfix) + ending)
    }

    pub fn with_opposite(self, opposite: Expr) -> Expr {
        Expr { opposite: Some(Box::new(opposite)), ..self }
    }

    pub fn negated(&self) -> Expr {
        let opposite = self.opposite.as_deref().cloned().unwrap_or_else(|| self.prefix("!"));
        opposite.with_opposite(Expr { opposite: None, ..self.clone() })
    }

    fn bound(&self, least: Binding) -> String {
        if self.binding < least { format!("({})", self.text) } else { self.text.clone() }
    }
}

/// `int32_t x`, but `int32_t *x`.
pub fn declare(ty: &str, name: &str) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}
