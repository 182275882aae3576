//! Gives addresses in this process to what a program imports, for `--interp` and `--native`.

use super::link::names_file;
use crate::{Error, Result, Session, process};
use object::{Object, ObjectSection, ObjectSymbol, elf};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_void};
use std::os::fd::{AsRawFd, IntoRawFd};
use tine_cranelift::{Code, Contents, Flavour, Piece, Visibility};
use tine_ir::{Linkage, Module};

/// The only symbol of a library that is made here: the address of each import, in order.
const TABLE: &str = "tine_imports";
const C_LIBRARY: &str = "libc.so.6";

pub type Addresses = FxHashMap<String, u64>;

pub enum Imports {
    Found(Addresses),
    /// A shared library with the project's C, whose references to the program are still open.
    Library {
        elf: Vec<u8>,
        names: BTreeSet<String>,
        exports: Vec<String>,
    },
}

impl Session {
    /// Looks in the system's shared libraries. Whatever else is needed, or wrong, is left to the
    /// linker, as it is for an executable.
    pub(crate) fn imports(
        &self,
        module: &Module,
        names: BTreeSet<String>,
        libraries: &BTreeSet<String>,
    ) -> Result<Imports> {
        let has_own_c = self.linked_files().next().is_some()
            || self.links().any(|(_, link)| !link.library_folders.is_empty());
        if !has_own_c && let Some(found) = find(&names, &self.all_libraries(libraries)) {
            return Ok(Imports::Found(found));
        }
        let arch = self.target.arch;
        let mut code = Code { bytes: vec![0; names.len() * 8], ..Code::default() };
        (0..).zip(&names).for_each(|(index, name)| code.add_address(arch, index * 8, name));
        let table = Piece {
            name: TABLE.into(),
            visibility: Visibility::Exported,
            contents: Contents::Variable,
            section: None,
            align: 8,
            code,
        };
        let object = tine_cranelift::write_object(&[table], Flavour::linux(arch, true));
        let object = object.map_err(|error| Error::Internal(error.to_string()))?;
        let exports = super::symbols(module).filter(|it| *it.1 == Linkage::Exported);
        let exports: Vec<_> = exports.map(|(name, _)| name.clone()).collect();
        let elf = self.link_with_c(vec![object], libraries, |command, scratch| {
            let script = scratch.join("symbols");
            std::fs::write(&script, format!("{{ global: {TABLE}; local: *; }};"))
                .map_err(|error| Error::io("write a temporary file", &error))?;
            command.args(["-shared", "-Wl,-z,defs", "-Xlinker", "--version-script", "-Xlinker"]);
            command.arg(script);
            for name in &exports {
                command.arg("-Xlinker").arg(format!("--ignore-unresolved-symbol={name}"));
            }
            Ok(())
        })?;
        Ok(Imports::Library { elf, names, exports })
    }
}

fn open(path: &str) -> Option<*mut c_void> {
    let path = CString::new(path).ok()?;
    // SAFETY: the path ends with a NUL. The program asked for this library, and so for its start-up code.
    Some(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) }).filter(|it| !it.is_null())
}

fn address(library: *mut c_void, name: &str) -> Option<u64> {
    let name = CString::new(name).ok()?;
    // SAFETY: the library is open, and the name ends with a NUL.
    Some(unsafe { libc::dlsym(library, name.as_ptr()) } as u64).filter(|&address| address != 0)
}

fn find(names: &BTreeSet<String>, libraries: &[&String]) -> Option<Addresses> {
    let files = libraries.iter().map(|library| match library.as_str() {
        "c" | "dl" | "pthread" | "rt" => C_LIBRARY.into(),
        "m" => "libm.so.6".into(),
        file if names_file(file) => file.into(),
        name => format!("lib{name}.so"),
    });
    let files = files.chain([C_LIBRARY.into()]);
    let opened: Vec<_> = files.map(|file: String| open(&file)).collect::<Option<_>>()?;
    let look_up = |name: &String| {
        Some((name.clone(), opened.iter().find_map(|&library| address(library, name))?))
    };
    names.iter().map(look_up).collect()
}

impl Imports {
    /// `exported` gives the addresses of the program's own symbols.
    pub fn load(&self, exported: &dyn Fn(&str) -> Option<u64>) -> Result<Addresses> {
        let (elf, names, exports) = match self {
            Imports::Found(addresses) => return Ok(addresses.clone()),
            Imports::Library { elf, names, exports } => (elf, names, exports),
        };
        let exported = |name: &str| exported(name).filter(|_| exports.iter().any(|it| it == name));
        let file = process::memory_file(&bind(elf, &exported)?)?;
        let library = open(&format!("/proc/self/fd/{}", file.as_raw_fd()));
        // The loader knows a library by its path, so no other file may take this number.
        _ = file.into_raw_fd();
        let Some(table) = library.and_then(|library| address(library, TABLE)) else {
            // SAFETY: one of those calls has just failed, so there is a message.
            let why = unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy();
            return Err(Error::Failed(format!("can't load the program's C: {why}")));
        };
        // SAFETY: the table has a word for each name, and the library is never closed.
        let table = unsafe { std::slice::from_raw_parts(table as *const u64, names.len()) };
        Ok(names.iter().cloned().zip(table.iter().copied()).collect())
    }
}

/// Makes each of the program's symbols an absolute one of the library's own.
fn bind(library: &[u8], exported: &dyn Fn(&str) -> Option<u64>) -> Result<Vec<u8>> {
    let file = crate::codegen::parse(library)?;
    let table = file.section_by_name(".dynsym").and_then(|section| section.file_range());
    let (table, _) = table.ok_or_else(|| Error::Internal("a library has no symbols".into()))?;
    let mut bound = library.to_vec();
    for symbol in file.dynamic_symbols().filter(ObjectSymbol::is_undefined) {
        let Some(address) = symbol.name().ok().and_then(exported) else { continue };
        let size = size_of::<elf::Sym64<object::LittleEndian>>();
        let entry = &mut bound[table as usize + symbol.index().0 * size..][..size];
        // `st_other`, `st_shndx` and `st_value`.
        entry[5] = elf::STV_HIDDEN;
        entry[6..8].copy_from_slice(&elf::SHN_ABS.to_le_bytes());
        entry[8..16].copy_from_slice(&address.to_le_bytes());
    }
    Ok(bound)
}
