//! Prints the model as Tine. There are only types, constants and `@inline` functions, so what a
//! program doesn't use leaves nothing in its image.

use crate::model::{
    Access, Array, Block, Choices, Contents, Device, Field, Layout, Member, Peripheral, ones,
    storage,
};
use crate::names::{Case, Scope, comment, identifier};
use std::collections::{HashMap, HashSet};

/// The types that the module itself mentions, or that can't be declared again.
const TYPE_NAMES: &[&str] = &[
    "Bool", "F32", "F64", "I16", "I32", "I64", "I8", "Int", "Isize", "Never", "Proc", "Ptr",
    "ReadReg", "Reg", "Self", "Seq", "Str", "U16", "U32", "U64", "U8", "Unit", "Usize", "WriteReg",
];

struct Writer<'a> {
    names: Scope,
    blocks: HashMap<&'a Block, String>,
    layouts: HashMap<&'a Layout, String>,
    enums: HashMap<&'a Choices, String>,
    /// The definitions of types.
    types: Vec<String>,
    register_kinds: HashSet<&'static str>,
}

pub fn module(device: &Device) -> String {
    let mut writer = Writer {
        names: Scope::new(TYPE_NAMES),
        blocks: HashMap::new(),
        layouts: HashMap::new(),
        enums: HashMap::new(),
        types: vec![],
        register_kinds: HashSet::new(),
    };
    // Programs mostly name the constants, so those have the first choice.
    let constants: Vec<_> =
        device.peripherals.iter().map(|it| writer.names.add(&it.name, Case::Constant)).collect();
    let mut definitions = vec![];
    for it in &device.interrupts {
        let stem = ["_IRQn", "_IRQ"].iter().find_map(|end| it.name.strip_suffix(end));
        let stem = identifier(stem.unwrap_or(&it.name), Case::Constant);
        let name = writer.names.add_exactly(format!("{stem}_IRQ"));
        let docs = comment("///", &it.description);
        definitions.push(format!("{docs}pub const {name}: Int = {}\n", it.number));
    }
    for (peripheral, name) in device.peripherals.iter().zip(constants) {
        let ty = writer.block(&peripheral.block, &type_stem(peripheral, device));
        let (docs, address) = (comment("///", &peripheral.description), hex(peripheral.address));
        definitions.push(format!("{docs}pub const {name}: {ty} = {ty}{{base: {address}}}\n"));
    }

    let mut parts = vec![header(device)];
    let mut kinds = Vec::from_iter(writer.register_kinds);
    kinds.sort_unstable();
    if !kinds.is_empty() {
        parts.push(format!("use std.mmio.{{{}}}\n", kinds.join(", ")));
    }
    [parts, definitions, writer.types].concat().join("\n")
}

fn header(device: &Device) -> String {
    let title = format!("The registers of {}, written by `tine svd`.", device.name);
    let paragraphs = [&*title, &device.description].into_iter().chain(device.licence.split("\n\n"));
    let comments: Vec<_> = paragraphs.map(|text| comment("//", text)).collect();
    comments.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("//\n")
}

/// `Uart` for the type that `UART0` and `UART1` share, unless some `UART2` differs from them.
fn type_stem(peripheral: &Peripheral, device: &Device) -> String {
    fn family(peripheral: &Peripheral) -> &str {
        peripheral.name.trim_end_matches(|c: char| c.is_ascii_digit())
    }
    let mut kin = device.peripherals.iter().filter(|it| family(it) == family(peripheral));
    let name = match &peripheral.type_name {
        Some(name) => name,
        None if kin.all(|it| it.block == peripheral.block) => family(peripheral),
        None => &peripheral.name,
    };
    identifier(name, Case::Type)
}

impl<'a> Writer<'a> {
    /// Gives the name of the block's type. The names of the types inside it start with `stem`.
    fn block(&mut self, block: &'a Block, stem: &str) -> String {
        if let Some(name) = self.blocks.get(block) {
            return name.clone();
        }
        let name = self.names.add_exactly(format!("{stem}Block"));
        self.blocks.insert(block, name.clone());
        let slot = self.types.len();
        self.types.push(format!("pub opaque type {name} = {{base: Usize}}\n"));
        let mut scope = Scope::new(&["base", "self"]);
        let methods: Vec<_> = (block.members.iter())
            .map(|member| self.method(member, &scope.add(&member.name, Case::Member), stem))
            .collect();
        if !methods.is_empty() {
            self.types[slot] += &format!("\nimpl {name}\n{}", methods.join("\n"));
        }
        name
    }

    fn method(&mut self, member: &'a Member, name: &str, outer: &str) -> String {
        let stem = format!("{outer}{}", identifier(&member.stem, Case::Type));
        let mut address = format!("self.base +% {}", hex(member.offset));
        let (mut parameter, mut clauses) = ("", String::new());
        if let Some(Array { length, stride }) = member.array {
            parameter = ", index: Int";
            clauses += &format!("    pre index >= 0 and index < {length}\n");
            address += &format!(" +% index.wrap_usize *% {}", hex(stride));
        }
        let (result, body) = match &member.contents {
            Contents::Cluster(block) => {
                let ty = self.block(block, &stem);
                let body = format!("{ty}{{base: {address}}}");
                (ty, body)
            }
            Contents::Register(access, layout) => {
                let kind = match access {
                    Access::Read => "ReadReg",
                    Access::Write => "WriteReg",
                    Access::Both => "Reg",
                };
                self.register_kinds.insert(kind);
                clauses += "    unsafe \"the chip's description puts it here\"\n";
                (format!("{kind}[{}]", self.layout(layout, &stem)), format!("{kind}.at({address})"))
            }
        };
        let docs = comment("  ///", &member.description);
        format!(
            "{docs}  @inline\n  pub fn {name}(self{parameter}) -> {result}\n{clauses}  = {body}\n"
        )
    }

    /// Gives the type of a register's value.
    fn layout(&mut self, layout: &'a Layout, stem: &str) -> String {
        let bits = layout.bits;
        match &layout.fields[..] {
            [] => return format!("U{bits}"),
            [only] if only.width == bits && !only.acts_on_one && only.choices.is_none() => {
                return format!("U{bits}");
            }
            _ => {}
        }
        if let Some(name) = self.layouts.get(layout) {
            return name.clone();
        }
        let name = self.names.add_exactly(stem.into());
        self.layouts.insert(layout, name.clone());
        let slot = self.types.len();
        self.types.push(String::new());

        // A `bits` type's fields can't overlap. Those that `modify` must know of have the first claim.
        let mut fields: Vec<&Field> = layout.fields.iter().collect();
        fields.sort_by_key(|field| !field.acts_on_one);
        let mut claimed = 0;
        let (mut fields, overlapping): (Vec<_>, Vec<_>) = fields.into_iter().partition(|field| {
            let is_free = claimed & field.mask() == 0;
            claimed |= if is_free { field.mask() } else { 0 };
            is_free
        });
        fields.sort_by_key(|field| field.low);

        let mut scope = Scope::new(&["RESET", "from_raw", "raw", "self"]);
        let mut members =
            Vec::from_iter(layout.reset.map(|value| {
                format!("  pub const RESET: {name} = {name}.from_raw({})\n", hex(value))
            }));
        let mut text = format!("pub type {name} = bits U{bits} {{\n");
        for field in fields {
            let ty = match &field.choices {
                Some(choices) if choices.complete => self.enumeration(choices, field, stem),
                _ => {
                    members.extend(constants(field, &mut scope));
                    plain_type(field)
                }
            };
            let place = match field.width {
                1 => field.low.to_string(),
                width => format!("{}..{}", field.low, field.low + width),
            };
            let (member, w1c) = (scope.add(&field.name, Case::Member), field.acts_on_one);
            text += &comment("  //", &field.description);
            text += &format!("  {member}: {ty} @ {place}{},\n", if w1c { " w1c" } else { "" });
        }
        text += "}\n";
        for field in overlapping {
            members.extend(accessors(field, &name, bits, &mut scope));
            members.extend(constants(field, &mut scope));
        }
        if !members.is_empty() {
            text += &format!("\nimpl {name}\n{}", members.join("\n"));
        }
        self.types[slot] = text;
        name
    }

    fn enumeration(&mut self, choices: &'a Choices, field: &Field, outer: &str) -> String {
        if let Some(name) = self.enums.get(choices) {
            return name.clone();
        }
        let name =
            self.names.add_exactly(format!("{outer}{}", identifier(&field.stem, Case::Type)));
        self.enums.insert(choices, name.clone());
        let mut text = format!("pub type {name}: U{} =\n", storage(field.width));
        let mut scope = Scope::new(&["Self"]);
        for choice in &choices.values {
            text += &comment("  //", &choice.description);
            text += &format!("  | {} = {}\n", scope.add(&choice.name, Case::Type), choice.value);
        }
        self.types.push(text);
        name
    }
}

fn plain_type(field: &Field) -> String {
    if field.width == 1 { "Bool".into() } else { format!("U{}", storage(field.width)) }
}

/// The named values of a field that may hold others too.
fn constants(field: &Field, scope: &mut Scope) -> Vec<String> {
    let mut all = vec![];
    for choice in field.choices.iter().flat_map(|choices| &choices.values) {
        let name = scope.add(&format!("{}_{}", field.name, choice.name), Case::Constant);
        let value = match field.width {
            1 => (choice.value == 1).to_string(),
            _ => hex(choice.value),
        };
        let (docs, ty) = (comment("  ///", &choice.description), plain_type(field));
        all.push(format!("{docs}  pub const {name}: {ty} = {value}\n"));
    }
    all
}

/// A reader and a writer, for a field whose bits belong to another.
fn accessors(field: &Field, owner: &str, bits: u32, scope: &mut Scope) -> [String; 2] {
    let (ty, low, mask) = (plain_type(field), field.low, hex(field.mask()));
    let name = scope.add(&field.name, Case::Member);
    let setter = scope.add(&format!("set_{name}"), Case::Member);
    let (read, limit, written) = match field.width {
        1 => (
            format!("self.raw & {mask} != 0"),
            String::new(),
            format!("(if value then {mask} else 0)"),
        ),
        width => (
            format!("((self.raw & {mask}) >> {low}).wrap_u{}", storage(width)),
            format!("    pre value <= {}\n", hex(ones(width))),
            format!("(value.wrap_u{bits} << {low})"),
        ),
    };
    let (docs, kept) = (comment("  ///", &field.description), hex(ones(bits) & !field.mask()));
    [
        format!("{docs}  @inline\n  pub fn {name}(self) -> {ty} = {read}\n"),
        format!(
            "  @inline\n  pub fn {setter}(&mut self, value: {ty})\n{limit}  \
             = self := {owner}.from_raw((self.raw & {kept}) | {written})\n"
        ),
    ]
}

/// In groups of four digits.
fn hex(value: u64) -> String {
    match value >> 16 {
        0 => format!("0x{value:X}"),
        high => format!("{}_{:04X}", hex(high), value & 0xFFFF),
    }
}
