//! C's types, as Tine writes them.

use crate::clang::Type;
use crate::{Binder, Translated, records};
use clang_sys::*;

const ANY_POINTER: &str = "Ptr[Unit]";

/// The `typedef`s that mean the same on every target.
fn well_known(name: &str) -> Option<&'static str> {
    Some(match name {
        "int8_t" => "I8",
        "int16_t" => "I16",
        "int32_t" => "I32",
        "int64_t" => "I64",
        "uint8_t" => "U8",
        "uint16_t" => "U16",
        "uint32_t" => "U32",
        "uint64_t" => "U64",
        "size_t" | "uintptr_t" => "Usize",
        "ssize_t" | "intptr_t" | "ptrdiff_t" => "Isize",
        _ => return None,
    })
}

/// Whether an integer is a `Usize` or an `Isize` in Tine.
pub fn is_word(ty: Type) -> bool {
    let ty = ty.named();
    match ty.kind() {
        CXType_Typedef => well_known(&ty.declaration().name())
            .map_or_else(|| is_word(ty.declaration().underlying()), |name| name.ends_with("size")),
        CXType_Enum => is_word(ty.declaration().enum_integer()),
        _ => matches!(ty.canonical().kind(), CXType_Long | CXType_ULong),
    }
}

fn is_char(ty: Type) -> bool {
    matches!(ty.canonical().kind(), CXType_Char_S | CXType_Char_U)
}

pub fn is_callback(ty: Type) -> bool {
    ty.canonical().kind() == CXType_Pointer && ty.canonical().pointee().is_function()
}

fn is_va_list(ty: Type) -> bool {
    let ty = ty.named();
    match ty.kind() {
        CXType_Typedef if ty.declaration().name() == "__builtin_va_list" => true,
        CXType_Typedef => is_va_list(ty.declaration().underlying()),
        CXType_Pointer => ty.pointee().spelling() == "struct __va_list_tag",
        _ => false,
    }
}

/// A function's parameters and result.
pub struct Signature {
    pub parameters: Vec<String>,
    /// Empty, or with its arrow.
    pub result: String,
}

impl<'u> Binder<'_, 'u> {
    fn c_name(&mut self, name: &'static str) -> String {
        self.c_names.insert(name);
        name.into()
    }

    /// `context` is the declaration that it stands in.
    pub(crate) fn ty(&mut self, ty: Type<'u>, context: &str) -> Translated {
        let ty = ty.named();
        if is_callback(ty) {
            return Ok(match self.bare(ty, context) {
                Ok(function) => format!("Opt[{function}]"),
                Err(why) => {
                    self.skip(context, format!("its callback is a `{ANY_POINTER}`, since {why}"));
                    ANY_POINTER.into()
                }
            });
        }
        self.bare(ty, context)
    }

    /// Here a pointer to a function can't be null.
    fn bare(&mut self, ty: Type<'u>, context: &str) -> Translated {
        let ty = ty.named();
        Ok(match ty.kind() {
            CXType_Void => "Unit".into(),
            CXType_Bool => "Bool".into(),
            CXType_Char_S | CXType_SChar => "I8".into(),
            CXType_Char_U | CXType_UChar => "U8".into(),
            CXType_Short => self.c_name("CShort"),
            CXType_UShort => self.c_name("CUShort"),
            CXType_Int => self.c_name("CInt"),
            CXType_UInt => self.c_name("CUInt"),
            CXType_Long => self.c_name("CLong"),
            CXType_ULong => self.c_name("CULong"),
            CXType_LongLong => self.c_name("CLongLong"),
            CXType_ULongLong => self.c_name("CULongLong"),
            CXType_Float => "F32".into(),
            CXType_Double => "F64".into(),
            CXType_Typedef => self.typedef(ty)?,
            CXType_Pointer if is_callback(ty) => self.bare(ty.pointee(), context)?,
            CXType_Pointer => self.pointer_to(ty.pointee(), context),
            CXType_ConstantArray | CXType_IncompleteArray => {
                format!("[{}; {}]", self.element(ty.element(), context)?, ty.len())
            }
            CXType_FunctionProto | CXType_FunctionNoProto if ty.is_variadic() => {
                return Err("only a declared function can be variadic".into());
            }
            CXType_FunctionProto | CXType_FunctionNoProto => {
                let Signature { parameters, result } = self.signature(ty, context)?;
                format!("extern fn({}){result}", parameters.join(", "))
            }
            CXType_Enum if !self.names.has_name(ty) => {
                self.bare(ty.declaration().enum_integer(), context)?
            }
            CXType_Record | CXType_Enum => self.tag(ty, context),
            kind if ty.canonical().kind() != kind => self.bare(ty.canonical(), context)?,
            _ => return Err(format!("Tine has no `{}`", ty.spelling())),
        })
    }

    /// What is in an array or behind a pointer, where a `char` is a byte of text.
    pub(crate) fn element(&mut self, ty: Type<'u>, context: &str) -> Translated {
        if is_char(ty) { Ok(self.c_name("CChar")) } else { self.ty(ty, context) }
    }

    fn pointer_to(&mut self, pointee: Type<'u>, context: &str) -> String {
        if is_char(pointee) {
            return self.c_name("CStr");
        }
        self.ty(pointee, context).map_or(ANY_POINTER.into(), |pointee| format!("Ptr[{pointee}]"))
    }

    /// Names a struct, a union or an enum, which is declared later.
    pub(crate) fn tag(&mut self, ty: Type<'u>, context: &str) -> String {
        if let Some(name) = self.tags.get(&ty.identity()) {
            return name.clone();
        }
        let name = self.names.tag(ty, context);
        self.tags.insert(ty.identity(), name.clone());
        self.pending.push_back((name.clone(), ty.canonical()));
        name
    }

    pub(crate) fn typedef(&mut self, ty: Type<'u>) -> Translated {
        let c_name = ty.declaration().name();
        if let Some(name) = well_known(&c_name) {
            return Ok(name.into());
        }
        if let Some(known) = self.typedefs.get(&c_name) {
            return known.clone();
        }
        let name = self.names.ordinary(&c_name);
        let translated = self.bare(ty.declaration().underlying(), &c_name).map(|underlying| {
            if underlying != name {
                self.declare(&format!("pub type {name} = {underlying}"));
            }
            name
        });
        self.typedefs.insert(c_name, translated.clone());
        translated
    }

    pub(crate) fn signature(&mut self, function: Type<'u>, context: &str) -> Translated<Signature> {
        if !function.has_c_convention() {
            return Err("it has a calling convention of its own".into());
        }
        let parameters = function.parameters();
        if parameters.iter().any(|&parameter| is_va_list(parameter)) {
            return Err("Tine can't make a `va_list`".into());
        }
        let parameters = parameters.into_iter().map(|parameter| match parameter {
            _ if parameter.is_array() => Ok(self.pointer_to(elements_of(parameter), context)),
            _ if parameter.is_function() => Ok(format!("Opt[{}]", self.bare(parameter, context)?)),
            _ => self.by_value(parameter, context),
        });
        let parameters = parameters.collect::<Translated<_>>()?;
        let result = match function.result() {
            nothing if nothing.canonical().kind() == CXType_Void => String::new(),
            result => format!(" -> {}", self.by_value(result, context)?),
        };
        Ok(Signature { parameters, result })
    }

    fn by_value(&mut self, ty: Type<'u>, context: &str) -> Translated {
        if ty.canonical().kind() == CXType_Record
            && let Some(why) = records::obstacle_to_passing(ty, self.options.pointer_bytes)
        {
            return Err(format!("it passes `{}` by value, which {why}", ty.spelling()));
        }
        self.ty(ty, context)
    }
}

/// Of an array, with as many of its `typedef`s as can be kept.
pub fn elements_of(array: Type) -> Type {
    match array.element() {
        element if element.kind() == CXType_Invalid => array.canonical().element(),
        element => element,
    }
}
