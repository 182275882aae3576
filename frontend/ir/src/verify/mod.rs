//! The verifier: back ends take only what it has accepted.

mod body;
mod operations;

use crate::{Constant, Function, Global, Linkage, Module, Signature, Site, Symbol, Type, TypeKind};
use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

/// A module that has passed [`verify`].
#[derive(Clone, Debug)]
pub struct Verified(Module);

/// Names the function or global, and shows the instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError(String);

/// On failure, the rule that was broken.
type Checked<T = ()> = Result<T, String>;

fn require(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(rule.into()) }
}

pub fn verify(module: Module) -> Result<Verified, VerifyError> {
    let context = Context { module: &module, type_count: module.types.iter().count() };
    let within = |name: &str, checked: Checked| {
        checked.map_err(|rule| VerifyError(format!("invalid IR in `{name}`: {rule}")))
    };
    within("the types", context.types())?;
    let mut names = FxHashSet::default();
    let globals = module.globals.values().map(|global| &global.name);
    for name in module.functions.values().map(|function| &function.name).chain(globals) {
        within(
            name,
            require(!name.is_empty() && !name.contains('\0'), "a name is text with no NUL"),
        )?;
        within(name, require(names.insert(name), "two symbols have this name"))?;
    }
    for global in module.globals.values() {
        within(&global.name, context.global(global))?;
    }
    for function in module.functions.values() {
        within(&function.name, context.declaration(function))?;
    }
    within("the runtime", context.runtime())?;
    for function in module.functions.values() {
        if let Some(body) = &function.body {
            within(&function.name, body::check(&context, function, body))?;
        }
    }
    Ok(Verified(module))
}

struct Context<'a> {
    module: &'a Module,
    type_count: usize,
}

impl Context<'_> {
    fn is_sized(&self, ty: Type) -> bool {
        ty.index() < self.type_count && !matches!(self.module.types[ty], TypeKind::Run(_))
    }

    fn is_scalar(&self, ty: Type) -> bool {
        ty.index() < self.type_count && self.module.types.is_scalar(ty)
    }

    fn is_bytes(&self, ty: Type) -> bool {
        self.run_element(ty) == Some(Type::U8)
    }

    /// The `T` of a `Ref<Run<T>>`.
    fn run_element(&self, ty: Type) -> Option<Type> {
        match self.module.types[self.module.types.pointee(ty)?] {
            TypeKind::Run(element) => Some(element),
            _ => None,
        }
    }

    fn types(&self) -> Checked {
        require(matches!(self.module.types.pointer_bytes(), 4 | 8), "a pointer has 4 or 8 bytes")?;
        for (ty, kind) in self.module.types.iter() {
            let parts =
                self.module.types.fields(ty).iter().copied().chain(self.module.types.element(ty));
            require(
                { parts }.all(|part| self.is_sized(part)),
                "a run is only ever behind a `Ref`",
            )?;
            if let TypeKind::Record { align, .. } = kind {
                require(align.is_power_of_two(), "an alignment is a power of two")?;
            }
        }
        Ok(())
    }

    fn site(&self, site: Site) -> Checked {
        require(
            (site.definition as usize) < self.module.definitions.len(),
            "a site is in no definition",
        )
    }

    fn symbol(&self, symbol: Symbol) -> Checked {
        let exists = match symbol {
            Symbol::Function(id) => self.module.functions.is_valid(id),
            Symbol::Global(id) => self.module.globals.is_valid(id),
        };
        require(exists, "it names a symbol that doesn't exist")
    }

    fn global(&self, global: &Global) -> Checked {
        require(self.is_sized(global.ty), "a global's type has a size")?;
        let aligned =
            global.align.is_power_of_two() && global.align >= self.module.types.align(global.ty);
        require(aligned, "a global's alignment is a power of two, and at least its type's")?;
        let Some(value) = &global.value else { return Ok(()) };
        require(!matches!(global.linkage, Linkage::Imported { .. }), "an import has no value")?;
        self.constant(value, global.ty)
    }

    fn scalar(&self, bits: u64, ty: Type) -> Checked {
        let width = if ty == Type::BOOL { 1 } else { self.module.types.size(ty).saturating_mul(8) };
        require(
            self.is_scalar(ty) && (width == 64 || bits >> width == 0),
            "a constant doesn't fit its type",
        )
    }

    fn constant(&self, constant: &Constant, ty: Type) -> Checked {
        match (constant, &self.module.types[ty]) {
            (Constant::Zero, _) => Ok(()),
            (Constant::Scalar(bits), _) => self.scalar(*bits, ty),
            (Constant::Bytes(bytes), &TypeKind::Array(Type::U8, len))
                if bytes.len() as u64 == len =>
            {
                Ok(())
            }
            (Constant::Aggregate(parts), &TypeKind::Array(element, len))
                if parts.len() as u64 == len =>
            {
                parts.iter().try_for_each(|part| self.constant(part, element))
            }
            (Constant::Aggregate(parts), TypeKind::Record { fields, .. })
                if parts.len() == fields.len() =>
            {
                parts.iter().zip(fields).try_for_each(|(part, &field)| self.constant(part, field))
            }
            (Constant::Member(index, member), TypeKind::Union(members))
                if (*index as usize) < members.len() =>
            {
                self.constant(member, members[*index as usize])
            }
            (Constant::Address(symbol), TypeKind::Ptr | TypeKind::Ref(_)) => self.symbol(*symbol),
            _ => Err("a constant doesn't fit its type".into()),
        }
    }

    fn signature(&self, signature: &Signature) -> Checked {
        let mut types = signature.params.iter().map(|param| param.ty).chain(signature.result);
        require(types.all(|ty| self.is_scalar(ty)), "parameters and results are scalars")?;
        for param in &signature.params {
            let is_reference = self.module.types.pointee(param.ty).is_some();
            require(
                is_reference || param.access == crate::Access::Unknown,
                "only a `Ref` has an access",
            )?;
        }
        if let Some(last) = signature.params.iter().rposition(|it| it.access.is_c_result()) {
            let is_alone = last == 0 && signature.c_convention && signature.result.is_none();
            require(is_alone, "a C function's only result has its first parameter")?;
        }
        let fixed = signature.fixed_params.unwrap_or(0) as usize;
        require(fixed <= signature.params.len(), "there are more fixed parameters than parameters")
    }

    fn declaration(&self, function: &Function) -> Checked {
        self.signature(&function.signature)?;
        self.site(function.site)?;
        let imported = matches!(function.linkage, Linkage::Imported { .. });
        require(!imported || function.body.is_none(), "an import has no body")?;
        let align = function.attributes.align.unwrap_or(1);
        require(align.is_power_of_two(), "an alignment is a power of two")?;
        let Some(kernel) = &function.attributes.kernel else { return Ok(()) };
        let sized = (1..=3).contains(&kernel.group.len()) && !kernel.group.contains(&0);
        require(sized, "a group has one to three axes, none empty")?;
        self.symbol(Symbol::Function(kernel.prepare))
    }

    fn runtime(&self) -> Checked {
        let (word, runtime) = (self.module.types.word(), &self.module.runtime);
        // `None` stands for a slice of bytes.
        let expect = |function, params: &[Option<Type>], result, rule: &str| {
            let Some(function) = function else { return Ok(()) };
            self.symbol(Symbol::Function(function))?;
            let signature = &self.module.functions[function].signature;
            let found = signature
                .params
                .iter()
                .map(|param| Some(param.ty).filter(|&ty| !self.is_bytes(ty)));
            require(found.eq(params.iter().copied()) && signature.result == result, rule)
        };
        let [word, pointer, site] = [word, Type::PTR, Type::SITE].map(Some);
        expect(
            runtime.trap,
            &[None, word, None, word, pointer],
            None,
            "`trap` has the wrong signature",
        )?;
        expect(
            runtime.allocate,
            &[word, word, site],
            pointer,
            "`allocate` has the wrong signature",
        )?;
        expect(runtime.free, &[pointer, word, word, site], None, "`free` has the wrong signature")
    }
}

impl Verified {
    pub fn into_module(self) -> Module {
        self.0
    }
}

impl std::ops::Deref for Verified {
    type Target = Module;
    fn deref(&self) -> &Module {
        &self.0
    }
}

impl std::fmt::Display for VerifyError {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for VerifyError {}
