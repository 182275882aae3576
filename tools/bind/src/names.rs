//! C's names in Tine, which has one namespace where C has three, and other reserved words.

use crate::clang::{Cursor, Type};
use clang_sys::*;
use std::collections::{HashMap, HashSet};

const KEYWORDS: &str = "and or not is if then else do match catch for in while loop break continue \
    return raise yield var fn type trait impl use pub const static extern with where asm dyn mut \
    true false self Self _";

/// What the generated code relies on.
const NEEDED: &str = "I8 I16 I32 I64 U8 U16 U32 U64 Int Usize Isize F32 F64 Bool Unit Never Str Ptr \
    Seq Proc Opt Raw some none c CChar CShort CUShort CInt CUInt CLong CULong CLongLong CULongLong CStr";

fn is_among(words: &str, name: &str) -> bool {
    words.split(' ').any(|word| word == name)
}

/// Adds `_` until it is free.
pub fn free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    while is_taken(&name) {
        name.push('_');
    }
    name
}

/// A field or a method, which may be named by a keyword.
pub fn member(name: &str, taken: &mut HashSet<String>) -> String {
    let name = free(name, |it| it == "_" || taken.contains(it));
    taken.insert(name.clone());
    name
}

pub fn parameter(name: &str, taken: &mut HashSet<String>) -> String {
    let name = free(name, |it| is_among(KEYWORDS, it) || taken.contains(it));
    taken.insert(name.clone());
    name
}

pub struct Names {
    /// Of every function, variable, `typedef`, enumerator and macro, and all that has been made up.
    taken: HashSet<String>,
    renamed: HashMap<String, String>,
    /// The structs, unions and enums that have their `typedef`'s name, by identity.
    by_typedef: HashMap<usize, String>,
}

pub fn is_tagged(ty: Type) -> bool {
    matches!(ty.named().kind(), CXType_Record | CXType_Enum)
}

impl Names {
    pub fn new<'m>(items: &[Cursor], macros: impl Iterator<Item = &'m str>) -> Names {
        let taken = macros.map(String::from).collect();
        let mut names = Names { taken, renamed: HashMap::new(), by_typedef: HashMap::new() };
        for &item in items {
            match item.kind() {
                CXCursor_FunctionDecl | CXCursor_VarDecl => _ = names.taken.insert(item.name()),
                CXCursor_EnumDecl => names.taken.extend(item.children().iter().map(|it| it.name())),
                CXCursor_TypedefDecl => {
                    let (name, ty) = (item.name(), item.underlying());
                    let tag = ty.canonical().declaration().name();
                    if is_tagged(ty) && (tag.is_empty() || tag == name) {
                        names.by_typedef.entry(ty.identity()).or_insert(name.clone());
                    }
                    names.taken.insert(name);
                }
                _ => {}
            }
        }
        names
    }

    fn fresh(&mut self, wanted: &str) -> String {
        let is_taken =
            |it: &str| is_among(KEYWORDS, it) || is_among(NEEDED, it) || self.taken.contains(it);
        let name = free(wanted, is_taken);
        self.taken.insert(name.clone());
        name
    }

    /// Of a function, a variable, a `typedef`, an enumerator or a macro.
    pub fn ordinary(&mut self, name: &str) -> String {
        if free(name, |it| is_among(KEYWORDS, it) || is_among(NEEDED, it)) == name {
            return name.into();
        }
        if !self.renamed.contains_key(name) {
            let fresh = self.fresh(name);
            self.renamed.insert(name.into(), fresh);
        }
        self.renamed[name].clone()
    }

    pub fn has_name(&self, ty: Type) -> bool {
        self.by_typedef.contains_key(&ty.identity())
            || !ty.canonical().declaration().name().is_empty()
    }

    /// Asked once for each struct, union or enum. `context` names one that C doesn't.
    pub fn tag(&mut self, ty: Type, context: &str) -> String {
        if let Some(name) = self.by_typedef.get(&ty.identity()).cloned() {
            return self.ordinary(&name);
        }
        let declaration = ty.canonical().declaration();
        let keyword = match declaration.kind() {
            CXCursor_StructDecl => "struct",
            CXCursor_UnionDecl => "union",
            _ => "enum",
        };
        let name = Some(declaration.name()).filter(|it| !it.is_empty());
        let name = name.unwrap_or_else(|| context.replace('.', "_"));
        self.fresh(&if self.taken.contains(&name) { format!("{keyword}_{name}") } else { name })
    }
}
