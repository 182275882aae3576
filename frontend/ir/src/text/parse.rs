//! Parses a module's declarations. What it gives still has to be verified.

use super::scanner::{ParseError, Parsed, Scanner};
use crate::{
    Access, Body, Constant, FuncId, Function, Global, GlobalId, Interrupt, Kernel, Linkage, Module,
    Param, Signature, Site, Symbol, Type, TypeKind,
};
use rustc_hash::FxHashMap;

/// Of blocks, types and constants.
const MAX_NESTING: u32 = 256;

pub fn parse(text: &str) -> Result<Module, ParseError> {
    let mut scan = Scanner::new(text);
    let pointer_bytes = if scan.eat("pointer_bytes") { scan.number()? } else { 8 };
    if pointer_bytes != 4 && pointer_bytes != 8 {
        return scan.error("a pointer has 4 or 8 bytes");
    }
    let mut parser = Parser {
        symbols: declared_symbols(scan.clone())?,
        scan,
        module: Module::new(pointer_bytes),
        records: FxHashMap::default(),
        body: Body::default(),
        site: Site::NONE,
        nesting: 0,
        values_left: (1 << 20) + 16 * text.len(),
    };
    while !parser.scan.is_done() {
        parser.item()?;
    }
    Ok(parser.module)
}

/// Numbers the symbols first, because they may be used before they are declared.
fn declared_symbols(mut scan: Scanner) -> Parsed<FxHashMap<String, Symbol>> {
    let (mut symbols, mut functions, mut globals) = (FxHashMap::default(), 0.., 0..);
    while !scan.is_done() {
        let keyword = scan.peek_word();
        if scan.eat("@") || scan.eat("%") {
            scan.name()?;
            continue;
        }
        scan.skip()?;
        if matches!(keyword, "fn" | "static" | "constant") && scan.eat("@") {
            let symbol = match keyword {
                "fn" => functions.next().map(FuncId::from_u32).map(Symbol::Function),
                _ => globals.next().map(GlobalId::from_u32).map(Symbol::Global),
            };
            let name = scan.name()?;
            if symbol.and_then(|symbol| symbols.insert(name, symbol)).is_some() {
                return scan.error("two symbols have this name");
            }
        }
    }
    Ok(symbols)
}

pub(super) struct Parser<'a> {
    pub scan: Scanner<'a>,
    module: Module,
    symbols: FxHashMap<String, Symbol>,
    records: FxHashMap<(String, u32), Type>,
    pub body: Body,
    /// What the last `at` gave.
    pub site: Site,
    nesting: u32,
    /// Values keep their numbers, which may have gaps. This bounds the memory that those take.
    pub values_left: usize,
}

impl Parser<'_> {
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            return self.scan.error(format!("nesting is deeper than {MAX_NESTING}"));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    /// Items with commas between them, inside the two `brackets`.
    pub fn list<T>(
        &mut self,
        brackets: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let (open, close) = brackets.split_at(1);
        self.scan.expect(open)?;
        let mut items = vec![];
        while !self.scan.eat(close) {
            if !items.is_empty() {
                self.scan.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn item(&mut self) -> Parsed {
        let start = self.scan.clone();
        match self.scan.word() {
            "runtime" => {
                let (role, function) = (self.scan.word(), Some(self.function_name()?));
                match role {
                    "trap" => self.module.runtime.trap = function,
                    "allocate" => self.module.runtime.allocate = function,
                    "free" => self.module.runtime.free = function,
                    _ => return start.error("the runtime has `trap`, `allocate` and `free`"),
                }
                Ok(())
            }
            "record" => self.record(),
            "constant" => self.global(false),
            "static" => self.global(true),
            "fn" => self.function(),
            _ => start.expected("`fn`, `constant`, `static`, `record` or `runtime`"),
        }
    }

    fn record_name(&mut self) -> Parsed<(String, u32)> {
        self.scan.expect("%")?;
        Ok((self.scan.name()?, if self.scan.eat("#") { self.scan.number()? } else { 1 }))
    }

    fn record(&mut self) -> Parsed {
        let (key, packed) = (self.record_name()?, self.scan.eat("packed"));
        let align: u64 = if self.scan.eat("align") { self.scan.number()? } else { 1 };
        if !align.is_power_of_two() {
            return self.scan.error("an alignment is a power of two");
        }
        let fields = self.list("{}", Self::ty)?;
        let ty = self.module.types.intern(TypeKind::Record {
            name: key.0.clone(),
            fields,
            packed,
            align,
        });
        match self.records.insert(key, ty) {
            Some(_) => self.scan.error("two records have this name"),
            None => Ok(()),
        }
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        if let Some(scalar) = self.scan.eat_known() {
            return Ok(scalar);
        }
        if self.scan.sees("%") {
            let key = self.record_name()?;
            let unknown = || self.scan.error(format!("no record `{}` comes before this", key.0));
            return self.records.get(&key).copied().map_or_else(unknown, Ok);
        }
        let kind = if self.scan.eat("&") {
            TypeKind::Ref(self.nested(Self::ty)?)
        } else if self.scan.eat("union") {
            TypeKind::Union(self.list("()", |this| this.nested(Self::ty))?)
        } else if self.scan.eat("[") {
            let element = self.nested(Self::ty)?;
            let len = self.scan.eat(";").then(|| self.scan.number()).transpose()?;
            self.scan.expect("]")?;
            len.map_or(TypeKind::Run(element), |len| TypeKind::Array(element, len))
        } else {
            return self.scan.expected("a type");
        };
        Ok(self.module.types.intern(kind))
    }

    pub fn symbol(&mut self) -> Parsed<Symbol> {
        let start = self.scan.clone();
        self.scan.expect("@")?;
        let name = self.scan.name()?;
        self.symbols
            .get(&name)
            .copied()
            .map_or_else(|| start.error(format!("`{name}` isn't declared")), Ok)
    }

    pub fn function_name(&mut self) -> Parsed<FuncId> {
        match self.symbol()? {
            Symbol::Function(function) => Ok(function),
            Symbol::Global(_) => self.scan.error("expected a function, found a global"),
        }
    }

    pub fn site(&mut self) -> Parsed<Site> {
        let path = self.scan.name()?;
        if path == "nowhere" && !self.scan.sees(":") {
            return Ok(Site::NONE);
        }
        self.scan.expect(":")?;
        let definition = self.module.definitions.insert_full(path).0 as u32;
        Ok(Site { definition, token: self.scan.number()?, scope: 0 })
    }

    fn linkage(&mut self) -> Parsed<Linkage> {
        if self.scan.eat("import") {
            return Ok(Linkage::Imported { library: self.scan.optional_string()? });
        }
        Ok(if self.scan.eat("export") { Linkage::Exported } else { Linkage::Internal })
    }

    fn global(&mut self, mutable: bool) -> Parsed {
        self.scan.expect("@")?;
        let name = self.scan.name()?;
        self.scan.expect(":")?;
        let (ty, linkage) = (self.ty()?, self.linkage()?);
        let section = self.scan.eat("section").then(|| self.scan.string()).transpose()?;
        let align =
            if self.scan.eat("align") { self.scan.number()? } else { self.module.types.align(ty) };
        let value = self.scan.eat("=").then(|| self.constant(ty)).transpose()?;
        self.module.globals.push(Global { name, linkage, ty, mutable, value, section, align });
        Ok(())
    }

    fn constant(&mut self, ty: Type) -> Parsed<Constant> {
        let part = |this: &mut Self, index: usize| {
            let types = &this.module.types;
            match types.element(ty).or(types.fields(ty).get(index).copied()) {
                Some(part) => this.nested(|this| this.constant(part)),
                None => this.scan.error("the type has no such part"),
            }
        };
        Ok(if self.scan.eat("zero") {
            Constant::Zero
        } else if self.scan.eat("member") {
            let index: u32 = self.scan.number()?;
            Constant::Member(index, Box::new(part(self, index as usize)?))
        } else if self.scan.sees("{") {
            let mut count = 0;
            Constant::Aggregate(self.list("{}", |this| {
                count += 1;
                part(this, count - 1)
            })?)
        } else if self.scan.sees("\"") {
            Constant::Bytes(self.scan.bytes()?)
        } else if self.scan.sees("@") {
            Constant::Address(self.symbol()?)
        } else {
            Constant::Scalar(self.scan.scalar(ty)?)
        })
    }

    /// With `named`, parameters may be given values, which become the body's.
    pub fn signature(&mut self, named: bool) -> Parsed<Signature> {
        let params = self.list("()", |this| {
            let value = (named && this.scan.peek_numbered('v').is_some())
                .then(|| this.value())
                .transpose()?;
            if value.is_some() {
                this.scan.expect(":")?;
            }
            let param =
                Param { access: this.scan.eat_known().unwrap_or(Access::Unknown), ty: this.ty()? };
            if let Some(value) = value {
                this.set_type(value, param.ty)?;
                this.body.params.push(value);
            }
            Ok(param)
        })?;
        Ok(Signature {
            params,
            result: self.scan.eat("->").then(|| self.ty()).transpose()?,
            c_convention: self.scan.eat("c"),
            fixed_params: self.scan.eat("variadic").then(|| self.scan.number()).transpose()?,
        })
    }

    fn function(&mut self) -> Parsed {
        self.scan.expect("@")?;
        self.body = Body::default();
        let mut function = Function::new(self.scan.name()?, self.signature(true)?);
        function.linkage = self.linkage()?;
        let attributes = &mut function.attributes;
        loop {
            let before = self.scan.clone();
            match self.scan.word() {
                "cold" => attributes.cold = true,
                "no_inline" => attributes.no_inline = true,
                "never_returns" => attributes.never_returns = true,
                "naked" => attributes.naked = true,
                "library" => attributes.library = true,
                "grows" => attributes.grows = Some(self.scan.number()?),
                "section" => attributes.section = Some(self.scan.string()?),
                "align" => attributes.align = Some(self.scan.number()?),
                "stack" => attributes.stack = Some(self.scan.number()?),
                "interrupt" if self.scan.eat("timer") => {
                    attributes.interrupt = Some(Interrupt::Timer)
                }
                "interrupt" => attributes.interrupt = Some(Interrupt::Line(self.scan.number()?)),
                "kernel" => attributes.kernel = Some(self.kernel()?),
                "at" => function.site = self.site()?,
                _ => {
                    self.scan = before;
                    break;
                }
            }
        }
        if self.scan.sees("{") {
            self.site = function.site;
            self.body.block = self.block()?;
            function.body = Some(std::mem::take(&mut self.body));
        }
        self.module.functions.push(function);
        Ok(())
    }

    fn kernel(&mut self) -> Parsed<Kernel> {
        let group = self.list("()", |this| this.scan.number())?;
        self.scan.expect("names")?;
        let param_names = self.list("()", |this| this.scan.string())?;
        self.scan.expect("prepare")?;
        Ok(Kernel { group, param_names, prepare: self.function_name()? })
    }
}
