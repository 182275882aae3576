//! Gives addresses to functions, globals and sites, each when it is first needed.

use crate::memory::Memory;
use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;
use tine_ir::{FuncId, GlobalId, Module, Site, Symbol};

/// A pointer to the file's name, a line and a column.
const SITE_RECORD_BYTES: u64 = 16;

#[derive(Default)]
pub struct Symbols {
    constants_used: u64,
    pub statics_used: u64,
    /// The functions that have machine code: C's own, and those that C can call.
    native: FxHashMap<FuncId, u64>,
    native_at: FxHashMap<u64, FuncId>,
    globals: FxHashMap<GlobalId, u64>,
    global_at: FxHashMap<u64, GlobalId>,
    sites: FxHashMap<Site, u64>,
    site_at: FxHashMap<u64, Site>,
}

impl Symbols {
    pub fn function(&self, memory: &Memory, function: FuncId) -> u64 {
        self.native.get(&function).copied().unwrap_or(memory.code.start + function.index() as u64)
    }

    /// Gives a symbol an address outside the interpreter's memory.
    pub fn bind(&mut self, symbol: Symbol, address: u64) {
        match symbol {
            Symbol::Function(id) => {
                self.native.insert(id, address);
                self.native_at.entry(address).or_insert(id);
            }
            Symbol::Global(id) => _ = self.globals.insert(id, address),
        }
    }

    pub fn symbol_at(
        &self,
        memory: &Memory,
        function_count: usize,
        address: u64,
    ) -> Option<Symbol> {
        match address.checked_sub(memory.code.start) {
            Some(index) if index < function_count as u64 => {
                Some(Symbol::Function(FuncId::new(index as usize)))
            }
            _ if let Some(&id) = self.native_at.get(&address) => Some(Symbol::Function(id)),
            _ => self.global_at.get(&address).copied().map(Symbol::Global),
        }
    }

    /// Also sets up every global that its value points to.
    pub fn global(
        &mut self,
        module: &Module,
        memory: &mut Memory,
        id: GlobalId,
    ) -> Result<u64, String> {
        let mut unset = vec![];
        let address = self.place(module, memory, id, &mut unset)?;
        self.fill(module, memory, unset).map(|()| address)
    }

    /// Writes the first values of globals that have just been placed.
    pub fn fill(
        &mut self,
        module: &Module,
        memory: &mut Memory,
        mut unset: Vec<GlobalId>,
    ) -> Result<(), String> {
        while let Some(id) = unset.pop() {
            let global = &module.globals[id];
            let Some(value) = &global.value else { continue };
            if value.is_zero() || (global.mutable && !memory.is_real) {
                continue;
            }
            let (at, image) = (self.globals[&id], value.image(global.ty, &module.types));
            memory.unchecked(at, image.bytes.len() as u64).copy_from_slice(&image.bytes);
            for (offset, symbol) in image.addresses {
                let target = match symbol {
                    Symbol::Function(function) => self.function(memory, function),
                    Symbol::Global(other) => self.place(module, memory, other, &mut unset)?,
                };
                let width = module.types.pointer_bytes();
                let bytes = &target.to_le_bytes()[..width as usize];
                memory.unchecked(at + offset, width).copy_from_slice(bytes);
            }
        }
        Ok(())
    }

    pub fn place(
        &mut self,
        module: &Module,
        memory: &Memory,
        id: GlobalId,
        unset: &mut Vec<GlobalId>,
    ) -> Result<u64, String> {
        if let Some(&address) = self.globals.get(&id) {
            return Ok(address);
        }
        let global = &module.globals[id];
        if global.value.is_none() && memory.is_real {
            return Err(format!("the interpreter can't link `{}`, an outside symbol", global.name));
        }
        let is_static = global.mutable || global.value.is_none();
        // A constant may take a static's address but not look behind it, so there it needs no room.
        let size = if is_static && !memory.is_real { 1 } else { module.types.size(global.ty) };
        let address = self.reserve(memory, is_static, size, global.align)?;
        self.globals.insert(id, address);
        self.global_at.insert(address, id);
        unset.push(id);
        Ok(address)
    }

    fn reserve(
        &mut self,
        memory: &Memory,
        is_static: bool,
        size: u64,
        align: u64,
    ) -> Result<u64, String> {
        let (region, used) = match is_static {
            true => (&memory.statics, &mut self.statics_used),
            false => (&memory.constants, &mut self.constants_used),
        };
        let address = (region.start + *used).checked_next_multiple_of(align.max(8));
        let end = address.and_then(|address| address.checked_add(size.max(1)));
        match address.zip(end) {
            Some((address, end)) if end <= region.end => {
                *used = end - region.start;
                Ok(address)
            }
            _ => Err(format!(
                "global data takes more than {} MiB",
                (region.end - region.start) >> 20
            )),
        }
    }

    pub fn constant_bytes(&mut self, memory: &mut Memory, bytes: &[u8]) -> Result<u64, String> {
        let address = self.reserve(memory, false, bytes.len() as u64, 1)?;
        memory.unchecked(address, bytes.len() as u64).copy_from_slice(bytes);
        Ok(address)
    }

    /// The address of the site's record, which is filled in only if something looks at it.
    pub fn site(&mut self, memory: &Memory, site: Site) -> Result<u64, String> {
        if site == Site::NONE {
            return Ok(0);
        }
        if let Some(&address) = self.sites.get(&site) {
            return Ok(address);
        }
        let address = self.reserve(memory, false, SITE_RECORD_BYTES, 8)?;
        self.sites.insert(site, address);
        self.site_at.insert(address, site);
        Ok(address)
    }

    pub fn site_at(&self, address: u64) -> Site {
        self.site_at.get(&address).copied().unwrap_or(Site::NONE)
    }
}
