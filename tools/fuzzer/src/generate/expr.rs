//! Expressions, places, arguments and sequences.

use super::{Generator, Scope, Variable};
use crate::program::*;

const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

/// Each step down from a type is a field, or `None` for an index, with the type that it reaches.
type Route = Vec<(Option<usize>, Type)>;

fn method(name: &'static str, receiver: Expr, args: Vec<Expr>) -> ExprKind {
    ExprKind::Method(name, Box::new(receiver), args)
}

fn operator(name: &'static str, left: Expr, right: Expr) -> ExprKind {
    ExprKind::Operator(name, Box::new(left), Box::new(right))
}

impl Generator {
    pub(super) fn expr(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Expr {
        let inner = depth.saturating_sub(1);
        let made = match self.rng.u8(..if depth == 0 { 4 } else { 16 }) {
            0..=2 => self.stored(scope, ty, inner),
            3 => None,
            4 => Some(ExprKind::If(Box::new(
                [&Type::Bool, ty, ty].map(|ty| self.expr(scope, ty, inner)),
            ))),
            5..=7 => self
                .call(scope, Some(ty), inner)
                .map(ExprKind::Call)
                .or_else(|| self.stored(scope, ty, inner)),
            8 => self.applied(scope, ty, inner),
            9 if self.one_in(2) => self.leave(scope, inner).map(|leave| {
                let (condition, value) =
                    (self.rare_condition(scope, inner), self.expr(scope, ty, inner));
                ExprKind::Unless(Box::new(condition), Box::new(leave), Box::new(value))
            }),
            9 => {
                let optional = self.expr(scope, &Type::Opt(Box::new(ty.clone())), inner);
                Some(method("or", optional, vec![self.expr(scope, ty, inner)]))
            }
            10 if self.one_in(2) => Some(self.fold(scope, ty, inner)),
            _ => self.computed(scope, ty, inner),
        };
        made.unwrap_or_else(|| self.built(scope, ty, depth)).of(ty)
    }

    pub(super) fn rare_condition(&mut self, scope: &Scope, depth: u32) -> Expr {
        operator("and", self.expr(scope, &Type::Bool, depth), self.expr(scope, &Type::Bool, 1))
            .of(&Type::Bool)
    }

    pub(super) fn leave(&mut self, scope: &Scope, depth: u32) -> Option<Leave> {
        match self.rng.u8(..4) {
            0 if scope.in_loop => Some(Leave::Break),
            1 if scope.in_loop => Some(Leave::Continue),
            0 | 2 if scope.may_raise => Some(Leave::Raise(self.expr(scope, &ERROR, depth))),
            _ => scope
                .returns
                .clone()
                .map(|ty| Leave::Return(ty.map(|ty| self.expr(scope, &ty, depth)))),
        }
    }

    /// A literal, with expressions for its parts.
    fn built(&mut self, scope: &Scope, ty: &Type, depth: u32) -> ExprKind {
        let (variant, parts) = match ty {
            Type::Int { .. } => return ExprKind::Int(self.integer(ty)),
            Type::Float { bits } => return ExprKind::Float(self.float(*bits)),
            Type::Bool => return ExprKind::Bool(self.rng.bool()),
            Type::Str => {
                return ExprKind::Text(
                    self.one_of(&["", "a", "é!", "longer than a word"]).into(),
                    None,
                );
            }
            Type::Proc(result) => {
                let mut inside =
                    Scope { is_pure: true, may_raise: false, ..scope.frozen().in_lambda() };
                inside.variables.retain(|it| !matches!(it.mode, Mode::Block(_)));
                return ExprKind::MakeProc(Box::new(self.lambda(&inside, &INT, result, 2)));
            }
            Type::Array(element, len) => (0, vec![(**element).clone(); *len]),
            Type::List(element) => {
                (0, vec![(**element).clone(); if depth == 0 { 0 } else { self.rng.usize(1..4) }])
            }
            _ => match self.program.variants(ty) {
                Some(variants) => {
                    let variant = if depth == 0 { 0 } else { self.rng.usize(..variants.len()) };
                    (variant, variants[variant].clone())
                }
                None => (0, self.program.fields(ty)),
            },
        };
        ExprKind::Build(
            variant,
            parts.iter().map(|part| self.expr(scope, part, depth.saturating_sub(1))).collect(),
        )
    }

    fn routes(&self, from: &Type, wanted: &dyn Fn(&Type) -> bool, depth: u32) -> Vec<Route> {
        let mut routes = if wanted(from) { vec![vec![]] } else { vec![] };
        let fields =
            self.program.fields(from).into_iter().enumerate().map(|(index, ty)| (Some(index), ty));
        for step in fields
            .chain(from.element().map(|element| (None, element.clone())))
            .filter(|_| depth > 0)
        {
            routes.extend(
                self.routes(&step.1, wanted, depth - 1)
                    .into_iter()
                    .map(|rest| [vec![step.clone()], rest].concat()),
            );
        }
        routes
    }

    fn route(
        &mut self,
        scope: &Scope,
        usable: impl Fn(&Mode) -> bool,
        wanted: &dyn Fn(&Type) -> bool,
    ) -> Option<(Variable, Route)> {
        let variables = scope.variables.iter().filter(|it| usable(&it.mode));
        let routes: Vec<_> = variables
            .flat_map(|it| {
                self.routes(&it.ty, wanted, 3).into_iter().map(|route| (it.clone(), route))
            })
            .collect();
        self.pick(&routes)
    }

    fn index(&mut self, scope: &Scope, of: &Type, depth: u32) -> Expr {
        let (ty, len) =
            (self.int_type(), if let Type::Array(_, len) = of { *len as i128 } else { 2 });
        match self.rng.u8(..4) {
            0 => operator("%", self.expr(scope, &ty, depth), ExprKind::Int(len).of(&ty)),
            _ => ExprKind::Int(self.rng.i128(0..len).min(self.rng.i128(0..len))),
        }
        .of(&ty)
    }

    /// A variable, or a part of one.
    fn stored(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Option<ExprKind> {
        let (variable, route) =
            self.route(scope, |mode| !matches!(mode, Mode::Block(_)), &|it| it == ty)?;
        let whole = ExprKind::Var(variable.var).of(&variable.ty);
        let part = route.into_iter().fold(whole, |base, (field, ty)| match field {
            Some(field) => ExprKind::Field(Box::new(base), field).of(&ty),
            None => {
                let index = self.index(scope, &base.ty, depth);
                ExprKind::Index(Box::new(base), Box::new(index)).of(&ty)
            }
        });
        Some(part.kind)
    }

    pub(super) fn place(
        &mut self,
        scope: &Scope,
        wanted: &dyn Fn(&Type) -> bool,
    ) -> Option<(Place, Type)> {
        let (Variable { var: root, mut ty, .. }, route) =
            self.route(scope, |mode| *mode == Mode::Mutable, wanted)?;
        let mut steps = vec![];
        for (field, next) in route {
            steps.push(match field {
                Some(index) => Step::Field { index, of_tuple: matches!(ty, Type::Tuple(_)) },
                None => Step::Index(self.index(scope, &ty, 0)),
            });
            ty = next;
        }
        Some((Place { root, steps }, ty))
    }

    fn applied(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Option<ExprKind> {
        let takes = |it: &Variable| match (&it.mode, &it.ty) {
            (Mode::Block(from), result) if result == ty && !scope.is_pure => {
                Some((it.var, from.clone()))
            }
            (_, Type::Proc(result)) if **result == *ty => Some((it.var, INT)),
            _ => None,
        };
        let (function, from) =
            self.pick(&scope.variables.iter().filter_map(takes).collect::<Vec<_>>())?;
        Some(ExprKind::Apply(function, Box::new(self.expr(scope, &from, depth))))
    }

    fn lambda(&mut self, scope: &Scope, from: &Type, to: &Type, depth: u32) -> Lambda {
        let param = self.new_var();
        Lambda {
            param,
            body: self.expr(&scope.in_lambda().with(param, from, Mode::Value), to, depth),
        }
    }

    /// Of a function that gives `result`; with `None`, of a generator.
    pub(super) fn call(
        &mut self,
        scope: &Scope,
        result: Option<&Type>,
        depth: u32,
    ) -> Option<Call> {
        let fits = |it: &Function| {
            (scope.may_raise || !it.fails) && result == it.value.as_ref().map(|_| &it.result)
        };
        let functions: Vec<_> = (0..self.program.functions.len())
            .filter(|&it| fits(&self.program.functions[it]))
            .collect();
        let function = self.pick(&functions).filter(|_| !scope.is_pure)?;
        let args = self.arguments(
            scope,
            &self.program.functions[function].params.clone(),
            result.is_none(),
            depth,
        )?;
        Some(Call { function, depth: None, args })
    }

    /// A plain argument may read or change anything; a block gets what no other argument borrows.
    pub(super) fn arguments(
        &mut self,
        scope: &Scope,
        params: &[Param],
        are_borrowed: bool,
        depth: u32,
    ) -> Option<Vec<Arg>> {
        let scope = &if are_borrowed { scope.frozen() } else { scope.clone() };
        let (mut unborrowed, mut places) = (scope.clone(), vec![]);
        for param in params.iter().filter(|it| it.mode == Mode::Mutable) {
            let (place, _) = self.place(&unborrowed, &|it| *it == param.ty)?;
            unborrowed = unborrowed.without(place.root);
            places.insert(0, place);
        }
        if params.iter().filter(|it| matches!(it.mode, Mode::Block(_))).count() > 1 {
            unborrowed = unborrowed.frozen();
        }
        let arg = |param: &Param| match &param.mode {
            Mode::Value => Arg::Value(self.expr(scope, &param.ty, depth)),
            Mode::Mutable => Arg::Mutable(places.pop().expect("each has its place")),
            Mode::Block(from) => Arg::Block(self.lambda(&unborrowed, from, &param.ty, depth + 1)),
        };
        Some(params.iter().map(arg).collect())
    }

    fn computed(&mut self, scope: &Scope, ty: &Type, depth: u32) -> Option<ExprKind> {
        let mut same = || self.expr(scope, ty, depth);
        Some(match ty {
            Type::Int { .. } => self.integer_operation(scope, ty, depth),
            Type::Float { .. } => {
                let (first, second, third) = (same(), same(), same());
                match self.rng.u8(..8) {
                    0 => {
                        method(self.one_of(&["-", "abs", "sqrt", "floor", "round"]), first, vec![])
                    }
                    1 => method("fma", first, vec![second, third]),
                    2 => method("to", self.any_number(scope, depth), vec![]),
                    _ => operator(self.one_of(&["+", "-", "*", "/"]), first, second),
                }
            }
            Type::Bool => self.truth(scope, depth),
            Type::Str => match (same(), same()) {
                (first, second) if self.rng.bool() => operator("+", first, second),
                _ => {
                    let hole = self.common_type();
                    ExprKind::Text("<".into(), Some(Box::new(self.expr(scope, &hole, depth))))
                }
            },
            Type::List(element) => {
                let (source, from) = self.seq(scope, depth);
                let change = self.lambda(&scope.frozen(), &from, element, depth);
                ExprKind::Collect(Box::new(Seq::Map(Box::new(source), change)))
            }
            Type::Opt(inner) => self.optional(scope, inner, depth)?,
            Type::Named(index) if !self.program.types[*index].is_sum => {
                let (base, fields) = (self.expr(scope, ty, depth), self.program.fields(ty));
                let field = self.rng.usize(..fields.len());
                ExprKind::With(
                    Box::new(base),
                    field,
                    Box::new(self.expr(scope, &fields[field], depth)),
                )
            }
            _ => return None,
        })
    }

    fn any_number(&mut self, scope: &Scope, depth: u32) -> Expr {
        let ty = Some(self.common_type())
            .filter(|ty| matches!(ty, Type::Int { .. } | Type::Float { .. }));
        let ty = ty.unwrap_or_else(|| self.number_type());
        self.expr(scope, &ty, depth)
    }

    fn integer_operation(&mut self, scope: &Scope, ty: &Type, depth: u32) -> ExprKind {
        let Type::Int { bits, signed } = *ty else { unreachable!("not an integer") };
        let (first, second) = (self.expr(scope, ty, depth), self.expr(scope, ty, depth));
        match self.rng.u8(..14) {
            0..=2 => operator(self.one_of(&["+", "-", "*", "/", "%"]), first, second),
            3 => operator(self.one_of(&["/", "%"]), first, ExprKind::Int(self.integer(ty)).of(ty)),
            4 => {
                let count =
                    operator("&", second, ExprKind::Int(i128::from(bits) - 1).of(ty)).of(ty);
                let count = if self.one_in(8) { self.expr(scope, &INT, 0) } else { count };
                operator(self.one_of(&["<<", ">>"]), first, count)
            }
            5 => method(
                self.one_of(&["~", "swap_bytes", if signed { "-" } else { "~" }, "abs"]),
                first,
                vec![],
            ),
            6 => method(
                self.one_of(&["min", "max", "mul_high", "saturating_add"]),
                first,
                vec![second],
            ),
            7 | 8 => {
                let from = self.any_number(scope, depth);
                method(
                    if matches!(from.ty, Type::Float { .. }) || self.one_in(3) {
                        "to"
                    } else {
                        "wrap"
                    },
                    from,
                    vec![],
                )
            }
            9 => {
                let measured = self.common_type();
                let name = match measured {
                    Type::Int { .. } => self.one_of(&["popcount", "clz", "ctz"]),
                    Type::Str | Type::List(_) => "len",
                    _ => return first.kind,
                };
                method(
                    "wrap",
                    method(name, self.expr(scope, &measured, depth), vec![]).of(&INT),
                    vec![],
                )
            }
            _ => operator(self.one_of(&["+%", "-%", "*%", "&", "|", "^"]), first, second),
        }
    }

    fn truth(&mut self, scope: &Scope, depth: u32) -> ExprKind {
        let (name, left) = match self.rng.u8(..6) {
            0 => return method("not ", self.expr(scope, &Type::Bool, depth), vec![]),
            1 => (self.one_of(&["and", "or"]), self.expr(scope, &Type::Bool, depth)),
            2 => {
                let ty = self.common_type();
                (self.one_of(&COMPARISONS[..2]), self.expr(scope, &ty, depth))
            }
            _ => (self.one_of(&COMPARISONS), self.any_number(scope, depth)),
        };
        let right = self.expr(scope, &left.ty, depth);
        operator(name, left, right)
    }

    fn optional(&mut self, scope: &Scope, inner: &Type, depth: u32) -> Option<ExprKind> {
        let list = Type::List(Box::new(inner.clone()));
        Some(match self.rng.u8(..4) {
            0 => ExprKind::Pop(self.place(scope, &|it| *it == list)?.0),
            1 if matches!(inner, Type::Int { .. }) => method(
                "checked_mul",
                self.expr(scope, inner, depth),
                vec![self.expr(scope, inner, depth)],
            ),
            2 => method(
                "get",
                self.expr(scope, &list, depth),
                vec![self.expr(&scope.frozen(), &INT, 0)],
            ),
            _ => {
                let (source, from) = self.seq(scope, depth);
                let source =
                    Seq::Map(Box::new(source), self.lambda(&scope.frozen(), &from, inner, depth));
                ExprKind::Find(
                    Box::new(source),
                    Box::new(self.lambda(&scope.frozen(), inner, &Type::Bool, 1)),
                )
            }
        })
    }

    fn fold(&mut self, scope: &Scope, ty: &Type, depth: u32) -> ExprKind {
        let ((source, item), total) = (self.seq(scope, depth), self.new_var());
        let start = self.built(&Scope::default(), ty, 0).of(ty);
        let step = self.lambda(&scope.frozen().with(total, ty, Mode::Value), &item, ty, depth + 1);
        ExprKind::Fold(Box::new(source), Box::new(start), total, Box::new(step))
    }

    /// A sequence that changes nothing, and the type of its elements.
    pub(super) fn seq(&mut self, scope: &Scope, depth: u32) -> (Seq, Type) {
        let scope = &scope.frozen();
        if depth == 0 || self.one_in(3) {
            return self.source(scope, depth.min(1));
        }
        let (source, ty) = self.seq(scope, depth - 1);
        let source = Box::new(source);
        match self.rng.u8(..5) {
            0 => {
                let to = self.common_type();
                (Seq::Map(source, self.lambda(scope, &ty, &to, depth)), to)
            }
            1 => (Seq::Filter(source, self.lambda(scope, &ty, &Type::Bool, depth)), ty),
            2 => {
                let var = self.new_var();
                let (inner, ty) =
                    self.seq(&scope.in_lambda().with(var, &ty, Mode::Value), depth - 1);
                (Seq::FlatMap(source, var, Box::new(inner)), ty)
            }
            3 => (Seq::Take(source, self.rng.usize(1..4)), ty),
            _ => (Seq::Skip(source, self.rng.usize(..3)), ty),
        }
    }

    fn source(&mut self, scope: &Scope, depth: u32) -> (Seq, Type) {
        if self.rng.bool()
            && let Some(call) = self.call(scope, None, depth)
        {
            let ty = self.program.functions[call.function].result.clone();
            return (Seq::Generator(call), ty);
        }
        let ty = self.common_type();
        match ty.element() {
            Some(element) => (Seq::Elements(self.expr(scope, &ty, depth)), element.clone()),
            None if self.rng.bool() => {
                (Seq::Elements(self.expr(scope, &Type::List(Box::new(ty.clone())), 1)), ty)
            }
            None => {
                let ty = if matches!(ty, Type::Int { .. }) { ty } else { INT };
                let start =
                    operator("%", self.expr(scope, &ty, depth), ExprKind::Int(2).of(&ty)).of(&ty);
                (Seq::Range(start, self.rng.usize(..5)), ty)
            }
        }
    }
}
