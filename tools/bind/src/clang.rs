//! The part of libclang that is used here, made safe. The library is loaded at run time.

use clang_sys::*;
use std::ffi::{CStr, CString, OsString};
use std::marker::PhantomData;
use std::path::PathBuf;

/// The file that is parsed. It exists only in memory.
const MAIN: &CStr = c"tine-bind.c";

pub struct Unit {
    index: CXIndex,
    unit: CXTranslationUnit,
}

#[derive(Clone, Copy)]
pub struct Cursor<'u>(CXCursor, PhantomData<&'u Unit>);

#[derive(Clone, Copy)]
pub struct Type<'u>(CXType, PhantomData<&'u Unit>);

pub struct Complaint {
    pub text: String,
    /// Counted from 1, if it is in the text that was given to [`Unit::parse`].
    pub line: Option<u32>,
}

pub enum Value {
    Integer(i128),
    Float(f64),
    /// Up to its first NUL.
    Text(Vec<u8>),
}

/// Calls libclang about a cursor or a type.
macro_rules! ask {
    ($call:expr) => {
        // SAFETY: the library is loaded, and the lifetime of each cursor and type keeps its unit alive.
        unsafe { $call }
    };
}

fn bytes(string: CXString) -> Vec<u8> {
    // SAFETY: libclang has just given this string, which is read once and then released.
    unsafe {
        let start = clang_getCString(string);
        let bytes = if start.is_null() { vec![] } else { CStr::from_ptr(start).to_bytes().into() };
        clang_disposeString(string);
        bytes
    }
}

fn text(string: CXString) -> String {
    String::from_utf8_lossy(&bytes(string)).into_owned()
}

fn path(file: CXFile) -> Option<PathBuf> {
    use std::os::unix::ffi::OsStringExt;
    (!file.is_null()).then(|| OsString::from_vec(bytes(ask!(clang_getFileName(file)))).into())
}

/// Where a macro was used, for what came out of one.
fn expansion(location: CXSourceLocation) -> (Option<PathBuf>, u32) {
    let (mut file, mut line, unwanted) = (std::ptr::null_mut(), 0, std::ptr::null_mut());
    ask!(clang_getExpansionLocation(location, &mut file, &mut line, unwanted, unwanted));
    (path(file), line)
}

/// For this thread.
pub fn load() -> bool {
    is_loaded() || clang_sys::load().is_ok()
}

impl Unit {
    /// `None` if clang refuses the arguments.
    pub fn parse(source: &str, arguments: &[OsString]) -> Option<Unit> {
        let owned = arguments.iter().map(|it| CString::new(it.as_encoded_bytes()).ok());
        let owned: Vec<_> = owned.collect::<Option<_>>()?;
        let arguments: Vec<_> = owned.iter().map(|it| it.as_ptr()).collect();
        let mut file = CXUnsavedFile {
            Filename: MAIN.as_ptr(),
            Contents: source.as_ptr().cast(),
            Length: source.len() as _,
        };
        let options =
            CXTranslationUnit_DetailedPreprocessingRecord | CXTranslationUnit_SkipFunctionBodies;
        // SAFETY: every pointer is to memory that outlives the call, with the length that is given.
        let unit = unsafe {
            let index = clang_createIndex(0, 0);
            let (name, first, count) = (MAIN.as_ptr(), arguments.as_ptr(), arguments.len() as _);
            let unit = clang_parseTranslationUnit(index, name, first, count, &mut file, 1, options);
            Unit { index, unit }
        };
        (!unit.unit.is_null()).then_some(unit)
    }

    pub fn errors(&self) -> Vec<Complaint> {
        let complaint = |index| {
            let diagnostic = ask!(clang_getDiagnostic(self.unit, index));
            let is_error = ask!(clang_getDiagnosticSeverity(diagnostic)) >= CXDiagnostic_Error;
            let (file, line) = expansion(ask!(clang_getDiagnosticLocation(diagnostic)));
            let is_in_main =
                file.is_some_and(|it| it.as_os_str().as_encoded_bytes() == MAIN.to_bytes());
            let options = CXDiagnostic_DisplaySourceLocation | CXDiagnostic_DisplayColumn;
            let text = text(ask!(clang_formatDiagnostic(diagnostic, options)));
            ask!(clang_disposeDiagnostic(diagnostic));
            is_error.then_some(Complaint { text, line: is_in_main.then_some(line) })
        };
        (0..ask!(clang_getNumDiagnostics(self.unit))).filter_map(complaint).collect()
    }

    /// Declarations, macros and `#include`s.
    pub fn items(&self) -> Vec<Cursor<'_>> {
        Cursor(ask!(clang_getTranslationUnitCursor(self.unit)), PhantomData).children()
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from them any more. A null unit is allowed.
        unsafe {
            clang_disposeTranslationUnit(self.unit);
            clang_disposeIndex(self.index);
        }
    }
}

extern "C" fn collect_field(cursor: CXCursor, list: CXClientData) -> CXVisitorResult {
    // SAFETY: both callers pass the address of their own `Vec<CXCursor>`.
    unsafe { (*list.cast::<Vec<CXCursor>>()).push(cursor) };
    CXVisit_Continue
}

extern "C" fn collect_child(
    cursor: CXCursor,
    _: CXCursor,
    list: CXClientData,
) -> CXChildVisitResult {
    collect_field(cursor, list);
    CXChildVisit_Continue
}

impl<'u> Cursor<'u> {
    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    /// Empty if it has none.
    pub fn name(self) -> String {
        let name = text(ask!(clang_getCursorSpelling(self.0)));
        // Clang describes what has no name, as in `struct (unnamed at a.h:1:1)`.
        if name.contains('(') { String::new() } else { name }
    }

    /// Its name to the linker.
    pub fn symbol(self) -> String {
        text(ask!(clang_Cursor_getMangling(self.0)))
    }

    pub fn file(self) -> Option<PathBuf> {
        expansion(ask!(clang_getCursorLocation(self.0))).0
    }

    /// Of an `#include`: the file, and whether it is one of the system's.
    pub fn included(self) -> Option<(PathBuf, bool)> {
        let file = ask!(clang_getIncludedFile(self.0));
        let path = path(file)?;
        let start =
            ask!(clang_getLocationForOffset(clang_Cursor_getTranslationUnit(self.0), file, 0));
        Some((path, ask!(clang_Location_isInSystemHeader(start)) != 0))
    }

    pub fn children(self) -> Vec<Cursor<'u>> {
        let mut list: Vec<CXCursor> = vec![];
        ask!(clang_visitChildren(self.0, collect_child, (&raw mut list).cast()));
        list.into_iter().map(|it| Cursor(it, PhantomData)).collect()
    }

    pub fn tokens(self) -> Vec<String> {
        let (mut tokens, mut count) = (std::ptr::null_mut(), 0);
        let unit = ask!(clang_Cursor_getTranslationUnit(self.0));
        ask!(clang_tokenize(unit, clang_getCursorExtent(self.0), &mut tokens, &mut count));
        let spell = |index| text(ask!(clang_getTokenSpelling(unit, *tokens.add(index))));
        let spelt = (0..count as usize).map(spell).collect();
        ask!(clang_disposeTokens(unit, tokens, count));
        spelt
    }

    pub fn ty(self) -> Type<'u> {
        Type(ask!(clang_getCursorType(self.0)), PhantomData)
    }

    /// What a `typedef` stands for.
    pub fn underlying(self) -> Type<'u> {
        Type(ask!(clang_getTypedefDeclUnderlyingType(self.0)), PhantomData)
    }

    pub fn enum_integer(self) -> Type<'u> {
        Type(ask!(clang_getEnumDeclIntegerType(self.0)), PhantomData)
    }

    pub fn enumerator(self, is_signed: bool) -> i128 {
        match is_signed {
            true => ask!(clang_getEnumConstantDeclValue(self.0)).into(),
            false => ask!(clang_getEnumConstantDeclUnsignedValue(self.0)).into(),
        }
    }

    pub fn parameter(self, index: usize) -> Cursor<'u> {
        Cursor(ask!(clang_Cursor_getArgument(self.0, index as _)), PhantomData)
    }

    pub fn is_function_like(self) -> bool {
        ask!(clang_Cursor_isMacroFunctionLike(self.0)) != 0
    }

    pub fn is_external(self) -> bool {
        ask!(clang_getCursorLinkage(self.0)) == CXLinkage_External
    }

    pub fn is_thread_local(self) -> bool {
        ask!(clang_getCursorTLSKind(self.0)) != CXTLS_None
    }

    /// Of a field, in bits.
    pub fn offset(self) -> u64 {
        ask!(clang_Cursor_getOffsetOfField(self.0)).max(0) as u64
    }

    pub fn bit_width(self) -> Option<u64> {
        u64::try_from(ask!(clang_getFieldDeclBitWidth(self.0))).ok()
    }

    /// A variable's first value.
    pub fn evaluate(self) -> Option<Value> {
        let result = Some(ask!(clang_Cursor_Evaluate(self.0))).filter(|it| !it.is_null())?;
        let value = match ask!(clang_EvalResult_getKind(result)) {
            CXEval_Int if ask!(clang_EvalResult_isUnsignedInt(result)) != 0 => {
                Some(Value::Integer(ask!(clang_EvalResult_getAsUnsigned(result)).into()))
            }
            CXEval_Int => Some(Value::Integer(ask!(clang_EvalResult_getAsLongLong(result)).into())),
            CXEval_Float => Some(Value::Float(ask!(clang_EvalResult_getAsDouble(result)))),
            CXEval_StrLiteral => Some(Value::Text(
                ask!(CStr::from_ptr(clang_EvalResult_getAsStr(result))).to_bytes().into(),
            )),
            _ => None,
        };
        ask!(clang_EvalResult_dispose(result));
        value
    }
}

impl<'u> Type<'u> {
    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn spelling(self) -> String {
        text(ask!(clang_getTypeSpelling(self.0)))
    }

    /// Without `typedef`s.
    pub fn canonical(self) -> Type<'u> {
        Type(ask!(clang_getCanonicalType(self.0)), PhantomData)
    }

    /// Without `struct`, `union` or `enum` in front.
    pub fn named(self) -> Type<'u> {
        match self.kind() {
            CXType_Elaborated => Type(ask!(clang_Type_getNamedType(self.0)), PhantomData),
            _ => self,
        }
    }

    pub fn declaration(self) -> Cursor<'u> {
        Cursor(ask!(clang_getTypeDeclaration(self.0)), PhantomData)
    }

    /// Tells a struct, a union or an enum from every other.
    pub fn identity(self) -> usize {
        ask!(clang_getCanonicalCursor(self.canonical().declaration().0)).data[0] as usize
    }

    pub fn pointee(self) -> Type<'u> {
        Type(ask!(clang_getPointeeType(self.0)), PhantomData)
    }

    pub fn element(self) -> Type<'u> {
        Type(ask!(clang_getArrayElementType(self.0)), PhantomData)
    }

    /// Zero for an array that gives none.
    pub fn len(self) -> u64 {
        ask!(clang_getArraySize(self.0)).max(0) as u64
    }

    /// `None` if it is incomplete.
    pub fn size(self) -> Option<u64> {
        u64::try_from(ask!(clang_Type_getSizeOf(self.0))).ok()
    }

    pub fn align(self) -> u64 {
        ask!(clang_Type_getAlignOf(self.0)).max(1) as u64
    }

    pub fn is_const(self) -> bool {
        ask!(clang_isConstQualifiedType(self.canonical().0)) != 0
    }

    pub fn fields(self) -> Vec<Cursor<'u>> {
        let mut list: Vec<CXCursor> = vec![];
        ask!(clang_Type_visitFields(self.canonical().0, collect_field, (&raw mut list).cast()));
        list.into_iter().map(|it| Cursor(it, PhantomData)).collect()
    }

    pub fn result(self) -> Type<'u> {
        Type(ask!(clang_getResultType(self.0)), PhantomData)
    }

    pub fn parameters(self) -> Vec<Type<'u>> {
        let count = ask!(clang_getNumArgTypes(self.0)).max(0) as u32;
        (0..count).map(|index| Type(ask!(clang_getArgType(self.0, index)), PhantomData)).collect()
    }

    /// `int f()` is taken as `int f(void)`.
    pub fn is_variadic(self) -> bool {
        self.canonical().kind() == CXType_FunctionProto
            && ask!(clang_isFunctionTypeVariadic(self.0)) != 0
    }

    pub fn has_c_convention(self) -> bool {
        ask!(clang_getFunctionTypeCallingConv(self.0)) == CXCallingConv_C
    }

    pub fn is_array(self) -> bool {
        matches!(
            self.canonical().kind(),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray
        )
    }

    pub fn is_function(self) -> bool {
        matches!(self.canonical().kind(), CXType_FunctionProto | CXType_FunctionNoProto)
    }

    pub fn is_union(self) -> bool {
        self.canonical().declaration().kind() == CXCursor_UnionDecl
    }

    pub fn is_signed(self) -> bool {
        match self.canonical().kind() {
            CXType_Enum => self.canonical().declaration().enum_integer().is_signed(),
            kind => (CXType_Char_S..=CXType_Int128).contains(&kind),
        }
    }
}
