//! Structs and unions, with the sizes and offsets that clang gives them.

use crate::clang::{Cursor, Type};
use crate::types::{is_callback, is_word};
use crate::{Binder, names};
use clang_sys::*;
use std::collections::HashSet;
use std::fmt::Write;

/// No convention puts a larger record in registers.
const LARGEST_IN_REGISTERS: u64 = 32;
/// Lowering's limits on a record that is passed by value.
const LARGEST_PASSED: u64 = 4096;
const MOST_ALIGNED_PASSED: u64 = 16;

struct Field {
    name: String,
    ty: String,
    offset: u64,
    size: u64,
    align: u64,
}

impl Field {
    fn bytes(name: String, offset: u64, size: u64) -> Field {
        Field { name, ty: format!("[U8; {size}]"), offset, size, align: 1 }
    }
}

/// What is in a type, at any depth short of a pointer.
#[derive(Default)]
struct Contents {
    float: bool,
    /// A type with bytes that aren't a value of it.
    picky: bool,
    /// Bytes that stand for a union, bit fields or unusual padding.
    stand_in: bool,
    packed: bool,
    /// A type that Tine lacks.
    foreign: bool,
}

impl Contents {
    fn of(ty: Type) -> Contents {
        let mut contents = Contents::default();
        contents.add(ty);
        contents
    }

    fn add(&mut self, ty: Type) {
        let ty = ty.canonical();
        match ty.kind() {
            CXType_Float | CXType_Double => self.float = true,
            CXType_Bool => self.picky = true,
            CXType_Pointer => self.picky |= is_callback(ty),
            CXType_Char_U..=CXType_ULongLong | CXType_Char_S..=CXType_LongLong | CXType_Enum => {}
            CXType_ConstantArray | CXType_IncompleteArray => self.add(ty.element()),
            CXType_Record => {
                let mut end = 0u64;
                for field in ty.fields() {
                    let (inner, offset) = (field.ty().canonical(), field.offset() / 8);
                    let is_whole = field.bit_width().is_none();
                    let is_packed =
                        is_whole && (offset % inner.align() != 0 || ty.align() < inner.align());
                    self.packed |= is_packed;
                    self.stand_in |=
                        ty.is_union() || !is_whole || offset > end.next_multiple_of(inner.align());
                    self.stand_in |= is_packed && offset > end;
                    end = offset + inner.size().unwrap_or(0);
                    self.add(inner);
                }
            }
            _ => self.foreign = true,
        }
    }
}

/// Why Tine's form of a record might not go where C's does, in a call.
pub fn obstacle_to_passing(ty: Type, pointer_bytes: u64) -> Option<&'static str> {
    let ty = ty.canonical();
    let Some(size) = ty.size() else { return Some("is incomplete") };
    let contents = Contents::of(ty);
    if contents.foreign {
        return Some("holds a type that Tine lacks");
    }
    if size > LARGEST_PASSED || ty.align() > MOST_ALIGNED_PASSED {
        return Some("is too large or too aligned for that");
    }
    let needs_its_members = (contents.float || contents.packed) && size <= LARGEST_IN_REGISTERS;
    (contents.stand_in && (needs_its_members || ty.align() > pointer_bytes))
        .then_some("is partly bytes in Tine, and so might go in other registers than C's")
}

/// The names inside one record, and its accessors.
#[derive(Default)]
struct Members {
    taken: HashSet<String>,
    methods: Vec<String>,
}

impl Members {
    /// One for each field; what has none is `anonymous0`, and so on.
    fn name_all(&mut self, fields: &[Cursor]) -> Vec<String> {
        let mut unnamed = (0..).map(|index| format!("anonymous{index}"));
        let name = |field: &Cursor| {
            let is_anonymous = field.name().is_empty() && field.bit_width().is_none();
            let name = if is_anonymous { unnamed.next().unwrap_or_default() } else { field.name() };
            if name.is_empty() { name } else { self.fresh(&name) }
        };
        fields.iter().map(name).collect()
    }

    fn fresh(&mut self, wanted: &str) -> String {
        names::member(wanted, &mut self.taken)
    }
}

impl<'u> Binder<'_, 'u> {
    pub(crate) fn record(&mut self, name: &str, ty: Type<'u>) {
        let Some(size) = ty.size() else {
            return self.declare(&format!("pub opaque type {name} = {{}}"));
        };
        let mut members = Members::default();
        let fields = match ty.is_union() {
            true => self.union(name, ty, size, &mut members),
            false => self.structure(name, ty, &mut members),
        };
        let packed = fields.iter().any(|it| it.offset % it.align != 0 || it.align > ty.align());
        let align_of = |field: &Field| if packed { 1 } else { field.align };
        let mut text = String::from(if packed { "@packed\n" } else { "" });
        if fields.iter().map(align_of).max().unwrap_or(1) < ty.align() {
            _ = writeln!(text, "@align({})", ty.align());
        }
        _ = write!(text, "pub type {name} = {{");
        let mut end = 0u64;
        let mut pad = |text: &mut String, end: u64, align: u64, to: u64| {
            if end.next_multiple_of(align) < to {
                let name = members.fresh(&format!("padding{end}"));
                _ = write!(text, "\n  {name}: [U8; {}],", to - end);
            }
        };
        for field in &fields {
            pad(&mut text, end, align_of(field), field.offset);
            _ = write!(text, "\n  {}: {},", field.name, field.ty);
            end = field.offset + field.size;
        }
        pad(&mut text, end, ty.align(), size);
        text += if text.ends_with(',') { "\n}" } else { "}" };
        if !members.methods.is_empty() {
            _ = write!(text, "\n\nimpl {name}\n  {}", members.methods.join("\n\n  "));
        }
        self.declare(&text);
    }

    fn structure(&mut self, record: &str, ty: Type<'u>, members: &mut Members) -> Vec<Field> {
        let c_fields = ty.fields();
        let named: Vec<_> = members.name_all(&c_fields).into_iter().zip(c_fields).collect();
        let both_are_bits =
            |a: &(_, Cursor), b: &(_, Cursor)| a.1.bit_width().and(b.1.bit_width()).is_some();
        let mut fields = vec![];
        for run in named.chunk_by(both_are_bits) {
            let (name, first) = &run[0];
            let offset = first.offset() / 8;
            if first.bit_width().is_some() {
                let ends = run.iter().filter_map(|(_, it)| {
                    Some(it.offset() + it.bit_width().filter(|&width| width > 0)?)
                });
                let Some(end) = ends.max() else { continue };
                let storage = members.fresh(&format!("bits{offset}"));
                for (name, field) in run {
                    self.bit_field(record, name, *field, (&storage, offset), members);
                }
                fields.push(Field::bytes(storage, offset, end.div_ceil(8) - offset));
                continue;
            }
            let (context, inner) = (format!("{record}.{name}"), first.ty().canonical());
            let size = inner.size().unwrap_or(0);
            fields.push(match self.ty(first.ty(), &context) {
                Ok(ty) => {
                    Field { name: name.clone(), ty, offset, size, align: natural_align(inner) }
                }
                Err(why) => {
                    self.skip(&context, format!("it is bytes, since {why}"));
                    Field::bytes(name.clone(), offset, size)
                }
            });
        }
        fields
    }

    fn union(
        &mut self,
        record: &str,
        ty: Type<'u>,
        size: u64,
        members: &mut Members,
    ) -> Vec<Field> {
        let c_fields = ty.fields();
        let names = members.name_all(&c_fields);
        let (storage, zeroed) = (members.fresh("bytes"), members.fresh("zeroed"));
        let empty = format!("pub fn {zeroed}() -> {record} = {record}{{{storage}: [0; {size}]}}");
        members.methods.push(empty);
        for (name, field) in names.iter().zip(c_fields) {
            if field.bit_width().is_some() {
                self.bit_field(record, name, field, (&storage, 0), members);
                continue;
            }
            let context = format!("{record}.{name}");
            let member = match self.ty(field.ty(), &context) {
                Ok(member) => member,
                Err(why) => {
                    self.skip(&context, why);
                    continue;
                }
            };
            let safety = match Contents::of(field.ty()).picky {
                true => " ! unsafe",
                false => "\n    unsafe \"any bytes are a value of this type\"",
            };
            let setter = members.fresh(&format!("set_{name}"));
            self.uses_c_module = true;
            members.methods.extend([
                format!("pub fn {name}(self) -> {member}{safety}\n  = c.load(self.{storage}, 0)"),
                format!(
                    "pub fn {setter}(&mut self, value: {member})\n    unsafe \"the union has room\"\n  \
                     = c.store(&mut self.{storage}, 0, value)"
                ),
            ]);
        }
        vec![Field::bytes(storage, 0, size)]
    }

    /// `start` is the byte at which the field `storage` lies.
    fn bit_field(
        &mut self,
        record: &str,
        name: &str,
        field: Cursor<'u>,
        (storage, start): (&str, u64),
        members: &mut Members,
    ) {
        let (Some(width), false) = (field.bit_width(), name.is_empty()) else { return };
        let (context, inner) = (format!("{record}.{name}"), field.ty().canonical());
        let ty = match self.ty(field.ty(), &context) {
            Ok(ty) => ty,
            Err(why) => return self.skip(&context, why),
        };
        let bits = inner.size().unwrap_or(0) * 8;
        let is_signed = inner.is_signed();
        let (sign, letter) = if is_signed { ("signed_", 'i') } else { ("", 'u') };
        let (narrow, widen) = match inner.kind() {
            CXType_Bool => (" != 0".into(), "if value then 1 else 0"),
            _ if is_word(field.ty()) => (format!(".to_{letter}size"), widened(is_signed)),
            _ => (format!(".to_{letter}{bits}"), widened(is_signed)),
        };
        let (at, setter) = (field.offset() - start * 8, members.fresh(&format!("set_{name}")));
        self.uses_c_module = true;
        // A packed record's fields can't be borrowed, so these work on copies.
        members.methods.extend([
            format!(
                "pub fn {name}(self) -> {ty}\n  = do\n    bytes = self.{storage}\n    \
                 c.load_{sign}bits(bytes, {at}, {width}){narrow}"
            ),
            format!(
                "pub fn {setter}(&mut self, value: {ty})\n  = do\n    var bytes = self.{storage}\n    \
                 c.store_{sign}bits(&mut bytes, {at}, {width}, {widen})\n    self.{storage} := bytes"
            ),
        ]);
    }
}

fn widened(is_signed: bool) -> &'static str {
    if is_signed { "value.to_int" } else { "value.to_u64" }
}

/// An array with no length has no alignment of its own.
fn natural_align(ty: Type) -> u64 {
    if ty.is_array() { natural_align(ty.element().canonical()) } else { ty.align() }
}
