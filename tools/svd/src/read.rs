//! From the file's elements to the model. What can't be represented is left out, with a warning.

use crate::element::{Element, binary_digits, number, without_placeholder};
use crate::model::{
    Access, Array, Block, Choice, Choices, Contents, Device, Field, Interrupt, Layout, Member,
    Peripheral, ones, storage,
};
use crate::{Problem, Result};
use roxmltree::Node;
use std::collections::BTreeSet;

const LONGEST_LIST: u64 = 4096;
const DEEPEST_CLUSTER: usize = 16;

/// What a register takes from the elements around it.
#[derive(Clone, Copy)]
struct Defaults {
    size: u64,
    access: Access,
    reset: Option<u64>,
    /// The address of the enclosing block.
    address: u64,
    depth: usize,
}

/// One of the things that an element with a `<dim>` stands for.
struct Instance {
    name: String,
    description: String,
    /// From the first.
    distance: u64,
}

#[derive(Default)]
struct Reader {
    warnings: Vec<Problem>,
}

pub fn device(root: Node) -> Result<(Device, Vec<Problem>)> {
    if root.tag_name().name() != "device" {
        let found = root.tag_name().name();
        return Err(Problem::at(root, format!("an SVD file holds a <device>, not a <{found}>")));
    }
    let element = Element::new(root)?;
    if element.number("addressUnitBits")?.is_some_and(|bits| bits < 8 || bits == 16) {
        return Err(element.problem("isn't addressed in bytes, as all of Tine's targets are"));
    }
    let size = element.number("width")?.unwrap_or(32);
    let defaults = Defaults { size, access: Access::Both, reset: None, address: 0, depth: 0 }
        .under(&element)?;
    let mut device = Device {
        name: element.name()?,
        description: description(&element),
        licence: element.text("licenseText").unwrap_or_default().replace("\\n", "\n"),
        peripherals: vec![],
        interrupts: vec![],
    };
    let mut reader = Reader::default();
    for node in element.parts(&["peripheral"]) {
        reader.peripheral(&Element::new(node)?, defaults, &mut device)?;
    }
    if device.peripherals.is_empty() {
        return Err(element.lacks("<peripheral>"));
    }
    device.interrupts.sort_by_key(|interrupt| interrupt.number);
    Ok((device, reader.warnings))
}

impl Defaults {
    fn under(self, element: &Element) -> Result<Defaults> {
        Ok(Defaults {
            size: element.number("size")?.filter(|&size| size > 0).unwrap_or(self.size),
            access: access(element)?.unwrap_or(self.access),
            reset: element.number("resetValue")?.or(self.reset),
            ..self
        })
    }
}

impl Reader {
    fn leave_out<T>(&mut self, element: &Element, why: &str) -> Result<Option<T>> {
        self.warnings.push(element.problem(&format!("is left out: {why}")));
        Ok(None)
    }

    fn peripheral(
        &mut self,
        element: &Element,
        defaults: Defaults,
        device: &mut Device,
    ) -> Result<()> {
        let address = element.required_number("baseAddress")?;
        let block = self.block(element, Defaults { address, ..defaults })?;
        for Instance { name, description, distance } in instances(element)? {
            let address = address.checked_add(distance).ok_or_else(|| too_far(element))?;
            let (type_name, block) = (element.text("headerStructName"), block.clone());
            device.peripherals.push(Peripheral { name, description, type_name, address, block });
        }
        // A derived peripheral has the same registers, but never the same interrupts.
        for node in element.own().parts(&["interrupt"]) {
            let element = Element::new(node)?;
            if element.text("value").is_some_and(|value| value.starts_with('-')) {
                self.leave_out::<()>(&element, "it is one of the processor's own exceptions")?;
                continue;
            }
            let (name, number) = (element.name()?, element.required_number("value")?);
            if !device.interrupts.iter().any(|it| it.name == name && it.number == number) {
                let description = description(&element);
                device.interrupts.push(Interrupt { name, description, number });
            }
        }
        Ok(())
    }

    fn block(&mut self, element: &Element, outer: Defaults) -> Result<Block> {
        if outer.depth > DEEPEST_CLUSTER {
            return Err(element.problem("contains itself, or is nested too deeply"));
        }
        let defaults = outer.under(element)?;
        let mut members = vec![];
        for node in element.parts(&["register", "cluster"]) {
            let part = Element::new(node)?;
            let offset = part.required_number("addressOffset")?;
            let address = defaults.address.checked_add(offset).ok_or_else(|| too_far(&part))?;
            let inner = Defaults { address, depth: defaults.depth + 1, ..defaults };
            let contents = match node.tag_name().name() {
                "cluster" => Some(Contents::Cluster(self.block(&part, inner)?)),
                _ => self.register(&part, inner)?,
            };
            let Some(contents) = contents else { continue };
            let name = part.name()?;
            let stem = without_placeholder(&name);
            let mut add = |name, description, offset, array| {
                let (stem, contents) = (stem.clone(), contents.clone());
                members.push(Member { name, stem, description, offset, array, contents });
            };
            match array(&part)? {
                Some(array) if name.contains("[%s]") || !name.contains("%s") => {
                    add(stem.clone(), description(&part).replace("%s", "n"), offset, Some(array))
                }
                _ => {
                    for it in instances(&part)? {
                        add(it.name, it.description, offset.wrapping_add(it.distance), None);
                    }
                }
            }
        }
        Ok(Block { origin: element.origin(), members })
    }

    fn register(&mut self, element: &Element, outer: Defaults) -> Result<Option<Contents>> {
        let Defaults { size, access: mut direction, reset, address, .. } = outer.under(element)?;
        if size > 64 {
            return self.leave_out(element, &format!("no one access reaches {size} bits"));
        }
        let mut bits = storage(size as u32);
        let (mut fields, mut field_accesses) = (vec![], vec![]);
        for node in element.parts(&["field"]) {
            let field = Element::new(node)?;
            field_accesses.push(access(&field)?);
            self.fields(&field, element, bits, &mut fields)?;
        }
        if let Some(&Some(first)) = field_accesses.first()
            && access(element)?.is_none()
            && field_accesses.iter().all(|&it| it == Some(first))
        {
            direction = first;
        }
        // Files give the device's usual size to narrower registers, which shows in their addresses.
        let stride = array(element)?.filter(|it| it.length > 1).map_or(0, |it| it.stride);
        let aligned = 8 << (address | stride).trailing_zeros().min(3);
        if bits > aligned {
            if fields.is_empty() || fields.iter().any(|it| it.low + it.width > aligned) {
                return self.leave_out(element, &format!("it isn't aligned for {bits} bits"));
            }
            let complaint =
                format!("isn't aligned for {bits} bits, so it is taken to have {aligned}");
            self.warnings.push(element.problem(&complaint));
            bits = aligned;
        }
        if fields.is_empty() && acts_on_one(&write_effect(element)) {
            let (name, description) = ("value".to_string(), notes(element, element)?);
            let (stem, low, width) = (name.clone(), 0, bits);
            let (acts_on_one, choices) = (true, None);
            fields.push(Field { name, stem, description, low, width, acts_on_one, choices });
        }
        let reset = reset.map(|value| value & ones(bits));
        let layout = Layout { origin: element.origin(), bits, reset, fields };
        Ok(Some(Contents::Register(direction, layout)))
    }

    fn fields(
        &mut self,
        element: &Element,
        register: &Element,
        bits: u32,
        fields: &mut Vec<Field>,
    ) -> Result<()> {
        let (first, width) = bit_range(element)?;
        let stem = without_placeholder(&element.name()?);
        if stem.eq_ignore_ascii_case("reserved") {
            return Ok(());
        }
        let effect = write_effect(element).or_else(|| write_effect(register));
        for Instance { name, description, distance } in instances(element)? {
            let low = first.saturating_add(distance);
            if width == 0 || low.saturating_add(width) > bits.into() {
                self.leave_out::<()>(
                    element,
                    &format!("it isn't within the register's {bits} bits"),
                )?;
                continue;
            }
            fields.push(Field {
                name,
                stem: stem.clone(),
                description: format!("{description} {}", notes(element, register)?),
                low: low as u32,
                width: width as u32,
                acts_on_one: acts_on_one(&effect),
                choices: self.choices(element, width as u32)?,
            });
        }
        Ok(())
    }

    /// Joins the values for reading and those for writing.
    fn choices(&mut self, field: &Element, width: u32) -> Result<Option<Choices>> {
        let (mut origin, mut values) = (None, Vec::<Choice>::new());
        let mut lists = field.links().map(|link| link.parts(&["enumeratedValues"]));
        for node in lists.find(|lists| !lists.is_empty()).unwrap_or_default() {
            let list = Element::new(node)?;
            origin.get_or_insert(list.origin());
            for node in list.parts(&["enumeratedValue"]) {
                let element = Element::new(node)?;
                // One with no value stands for all the rest.
                let Some(value) = element.parsed("value", "a number", pattern)? else { continue };
                if value > ones(width) {
                    self.leave_out::<()>(&element, &format!("{value} is too big for its field"))?;
                    continue;
                }
                let name = element.text("name").unwrap_or_else(|| format!("value_{value}"));
                if !values.iter().any(|it| it.name == name && it.value == value) {
                    values.push(Choice { name, description: description(&element), value });
                }
            }
        }
        let distinct = values.iter().map(|it| it.value).collect::<BTreeSet<_>>().len();
        let complete = distinct == values.len() && Some(distinct) == 1usize.checked_shl(width);
        Ok(origin.filter(|_| distinct > 0).map(|origin| Choices { origin, values, complete }))
    }
}

fn too_far(element: &Element) -> Problem {
    element.problem("lies beyond the last 64-bit address")
}

fn description(element: &Element) -> String {
    element.text("description").unwrap_or_default().replace("\\n", " ")
}

/// A keyword of the format, however it is capitalised or hyphenated.
fn keyword(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_ascii_lowercase()
}

fn access(element: &Element) -> Result<Option<Access>> {
    element.parsed("access", "read-only, write-only or read-write", |text| match &*keyword(text) {
        "readonly" | "read" | "ro" | "r" => Some(Access::Read),
        "writeonly" | "writeonce" | "write" | "wo" | "w" => Some(Access::Write),
        "readwrite" | "readwriteonce" | "writeread" | "rw" => Some(Access::Both),
        _ => None,
    })
}

fn write_effect(element: &Element) -> Option<String> {
    element.text("modifiedWriteValues").map(|text| keyword(&text))
}

fn acts_on_one(effect: &Option<String>) -> bool {
    matches!(effect.as_deref(), Some("onetoclear" | "onetoset" | "onetotoggle"))
}

/// What a field's type doesn't show.
fn notes(field: &Element, register: &Element) -> Result<String> {
    let direction = match access(field)? {
        Some(Access::Read) => Some("read-only"),
        Some(Access::Write) => Some("write-only"),
        _ => None,
    };
    let writing = match write_effect(field).or_else(|| write_effect(register)).as_deref() {
        Some("onetoset") => Some("writing 1 sets it"),
        Some("onetotoggle") => Some("writing 1 inverts it"),
        Some("zerotoclear") => Some("writing 0 clears it"),
        Some("zerotoset") => Some("writing 0 sets it"),
        Some("zerototoggle") => Some("writing 0 inverts it"),
        Some("clear") => Some("any write clears it"),
        Some("set") => Some("any write sets it"),
        _ => None,
    };
    let reading = field.text("readAction").or_else(|| register.text("readAction"));
    let all = [direction, writing, reading.map(|_| "reading has an effect")];
    let notes: Vec<_> = all.into_iter().flatten().collect();
    Ok(if notes.is_empty() { String::new() } else { format!("({})", notes.join("; ")) })
}

/// An enumerated value, in which a binary digit `x` means either, and is taken as zero.
fn pattern(text: &str) -> Option<u64> {
    match binary_digits(text) {
        Some(digits) => u64::from_str_radix(&digits.replace(['x', 'X'], "0"), 2).ok(),
        None => number(text),
    }
}

/// The lowest bit and the width, in whichever of the three forms the nearest element gives them.
fn bit_range(field: &Element) -> Result<(u64, u64)> {
    let between = |a: u64, b: u64| (a.min(b), a.abs_diff(b).saturating_add(1));
    let (mut low, mut width) = (None, None);
    for link in field.links() {
        let range = link.parsed("bitRange", "a range such as [7:4]", |text| {
            let inside = text.trim_start_matches('[').trim_end_matches(']');
            let (high, low) = inside.split_once(':').unwrap_or((inside, inside));
            Some(between(number(high)?, number(low)?))
        })?;
        let ends = link.number("msb")?.zip(link.number("lsb")?).map(|(a, b)| between(a, b));
        let whole = range.or(ends);
        low = low.or(link.number("bitOffset")?).or(whole.map(|it| it.0));
        width = width.or(link.number("bitWidth")?).or(whole.map(|it| it.1));
    }
    let low = low.ok_or_else(|| field.lacks("<bitOffset>, <bitRange>, or <lsb> and <msb>"))?;
    Ok((low, width.unwrap_or(1)))
}

fn array(element: &Element) -> Result<Option<Array>> {
    // One element may derive from an array without being one.
    let source = if element.name()?.contains("%s") { element.clone() } else { element.own() };
    let Some(length) = source.number("dim")? else { return Ok(None) };
    let stride = element.required_number("dimIncrement")?;
    if length == 0 || length > i32::MAX as u64 || length.checked_mul(stride).is_none() {
        return Err(element.problem(&format!("can't have {length} elements")));
    }
    Ok(Some(Array { length, stride }))
}

fn instances(element: &Element) -> Result<Vec<Instance>> {
    let (name, description) = (element.name()?, description(element));
    let Some(Array { length, stride }) = array(element)? else {
        return Ok(vec![Instance { name: without_placeholder(&name), description, distance: 0 }]);
    };
    if length > LONGEST_LIST {
        return Err(element.problem(&format!("stands for more than {LONGEST_LIST} names")));
    }
    let labels = element.parsed("dimIndex", &format!("a list or range of {length}"), |text| {
        labels(text).filter(|labels| labels.len() as u64 == length)
    })?;
    let labels = labels.unwrap_or_else(|| (0..length).map(|index| index.to_string()).collect());
    let name = if name.contains("%s") { name.replace("[%s]", "%s") } else { name + "%s" };
    let instance = |(label, index): (String, u64)| Instance {
        name: name.replace("%s", &label),
        description: description.replace("%s", &label),
        distance: index * stride,
    };
    Ok(labels.into_iter().zip(0..).map(instance).collect())
}

/// `3-6`, `A-D` or `RX,TX`, or several of them between commas.
fn labels(text: &str) -> Option<Vec<String>> {
    let mut all = vec![];
    for item in text.split(',').map(str::trim) {
        let Some((first, last)) = item.split_once('-') else {
            all.push(item.into());
            continue;
        };
        match (first.trim().parse::<u32>(), last.trim().parse::<u32>()) {
            (Ok(first), Ok(last)) => {
                all.extend((first..=last).take(LONGEST_LIST as usize + 1).map(|it| it.to_string()))
            }
            _ => {
                let (first, last) = (first.trim().parse::<char>(), last.trim().parse::<char>());
                all.extend((first.ok()?..=last.ok()?).map(String::from));
            }
        }
    }
    Some(all)
}
