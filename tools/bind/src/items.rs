//! A header's declarations, in its own order.

use crate::clang::{Cursor, Type};
use crate::constants::quoted;
use crate::types::{Signature, elements_of};
use crate::{Binder, Translated, names};
use clang_sys::*;
use std::collections::{HashMap, HashSet};

impl<'u> Binder<'_, 'u> {
    pub(crate) fn items(&mut self, items: &[Cursor<'u>], is_own: &dyn Fn(&Cursor) -> bool) {
        // A later declaration may give a function another symbol.
        let is_linked =
            |it: &&Cursor| matches!(it.kind(), CXCursor_FunctionDecl | CXCursor_VarDecl);
        let mut last: HashMap<_, _> =
            items.iter().filter(is_linked).map(|&it| (it.name(), it)).collect();
        for &item in items.iter().filter(|item| is_own(item)) {
            let name = item.name();
            let done = match item.kind() {
                CXCursor_TypedefDecl => self.typedef(item.ty()).map(drop),
                CXCursor_FunctionDecl if let Some(item) = last.remove(&name) => self.function(item),
                CXCursor_VarDecl if let Some(item) = last.remove(&name) => self.variable(item),
                _ => {
                    self.type_definition(item, false);
                    Ok(())
                }
            };
            if let Err(why) = done {
                self.skip(&name, why);
            }
            self.declare_pending();
        }
    }

    /// What is defined inside a struct has the whole file as its scope.
    fn type_definition(&mut self, item: Cursor<'u>, is_nested: bool) {
        if !matches!(item.kind(), CXCursor_StructDecl | CXCursor_UnionDecl | CXCursor_EnumDecl) {
            return;
        }
        if self.names.has_name(item.ty()) {
            self.tag(item.ty(), "");
        } else if item.kind() == CXCursor_EnumDecl {
            // Those of a field's own enum are compared with that field.
            let ty = is_nested.then(|| self.ty(item.ty(), "").ok()).flatten();
            self.enumerators(item, ty.as_deref());
        }
        item.children().into_iter().for_each(|inner| self.type_definition(inner, true));
    }

    pub(crate) fn declare_pending(&mut self) {
        while let Some((name, ty)) = self.pending.pop_front() {
            match ty.kind() {
                CXType_Enum => self.enumeration(&name, ty),
                _ => self.record(&name, ty),
            }
        }
    }

    /// C lets an enum hold any value of its integer type, so it is that type and some constants.
    fn enumeration(&mut self, name: &str, ty: Type<'u>) {
        let integer = self.ty(ty.declaration().enum_integer(), name);
        self.declare(&format!("pub type {name} = {}", integer.as_deref().unwrap_or("I32")));
        self.enumerators(ty.declaration(), Some(name));
    }

    fn enumerators(&mut self, declaration: Cursor<'u>, enumeration: Option<&str>) {
        let is_signed = declaration.enum_integer().is_signed();
        for item in declaration.children() {
            if item.kind() == CXCursor_EnumConstantDecl
                && let Ok(ty) =
                    enumeration.map_or_else(|| self.ty(item.ty(), ""), |it| Ok(it.into()))
            {
                let (name, value) = (self.names.ordinary(&item.name()), item.enumerator(is_signed));
                self.declare(&format!("pub const {name}: {ty} = {value}"));
            }
        }
    }

    /// The clauses that say where a symbol is.
    fn origin(&self, item: Cursor, name: &str) -> String {
        let library = self.options.library.iter().map(|it| format!(" from {}", quoted(it)));
        let symbol = Some(item.symbol()).filter(|symbol| symbol != name);
        library.chain(symbol.map(|it| format!(" as {}", quoted(&it)))).collect()
    }

    fn function(&mut self, item: Cursor<'u>) -> Translated<()> {
        if !item.is_external() {
            return Err("it is `static`, so no library has it".into());
        }
        let Signature { parameters, result } = self.signature(item.ty(), &item.name())?;
        let mut taken = HashSet::new();
        let parameters = parameters.iter().enumerate().map(|(index, ty)| {
            let name = Some(item.parameter(index).name()).filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| format!("arg{index}"));
            format!("{}: {ty}", names::parameter(&name, &mut taken))
        });
        let parameters = parameters.chain(item.ty().is_variadic().then(|| "...".into()));
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        let name = self.names.ordinary(&item.name());
        let origin = self.origin(item, &name);
        self.declare(&format!("pub extern fn {name}({parameters}){result} ! ffi{origin}"));
        Ok(())
    }

    fn variable(&mut self, item: Cursor<'u>) -> Translated<()> {
        let (c_name, ty) = (item.name(), item.ty());
        if !item.is_external() {
            let value = item.evaluate().filter(|_| ty.is_const());
            return self.constant(
                &c_name,
                ty,
                value.ok_or("it is `static`, so no library has it")?,
            );
        }
        if item.is_thread_local() {
            return Err("it is thread-local".into());
        }
        // An array with no length is reached through its first element.
        let ty = match ty.canonical().kind() {
            CXType_IncompleteArray => self.element(elements_of(ty), &c_name)?,
            _ => self.ty(ty, &c_name)?,
        };
        let name = self.names.ordinary(&c_name);
        let origin = self.origin(item, &name);
        self.uses_raw = true;
        self.declare(&format!("pub extern static {name}: Raw[{ty}]{origin}"));
        Ok(())
    }
}
