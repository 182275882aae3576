//! An XML element together with those that it is `derivedFrom`.

use crate::{Problem, Result};
use roxmltree::{Node, NodeId};

/// How many derivations may be needed to follow one. More is taken for a cycle.
const LONGEST_DERIVATION: usize = 32;

/// The element itself, then what it derives from, and so on.
#[derive(Clone)]
pub struct Element<'a>(Vec<Node<'a, 'a>>);

impl<'a> Element<'a> {
    pub fn new(node: Node<'a, 'a>) -> Result<Element<'a>> {
        Element::derive(node, 0)
    }

    fn derive(node: Node<'a, 'a>, depth: usize) -> Result<Element<'a>> {
        let path = node.attribute("derivedFrom").map(str::trim).filter(|path| !path.is_empty());
        let Some(path) = path else { return Ok(Element(vec![node])) };
        if depth > LONGEST_DERIVATION {
            return Err(Problem::at(
                node,
                format!("deriving from `{path}` goes round in a circle"),
            ));
        }
        let base = find_base(node, path, depth + 1)?.ok_or_else(|| {
            let kind = node.tag_name().name();
            Problem::at(node, format!("there is no other <{kind}> `{path}` to derive from"))
        })?;
        let mut chain = vec![node];
        chain.extend(Element::derive(base, depth + 1)?.0);
        Ok(Element(chain))
    }

    pub fn node(&self) -> Node<'a, 'a> {
        self.0[0]
    }

    /// The same for an element and all that derive from it.
    pub fn origin(&self) -> NodeId {
        self.0[self.0.len() - 1].id()
    }

    /// Each link of the chain on its own, for tags that must be taken together.
    pub fn links(&self) -> impl Iterator<Item = Element<'a>> {
        self.0.iter().map(|&node| Element(vec![node]))
    }

    pub fn own(&self) -> Element<'a> {
        Element(vec![self.node()])
    }

    pub fn text(&self, tag: &str) -> Option<String> {
        self.0.iter().find_map(|&node| child_text(node, tag)).map(|(_, text)| text)
    }

    /// What `meaning` makes of a tag's text. It is an error if that is nothing.
    pub fn parsed<T>(
        &self,
        tag: &str,
        expected: &str,
        meaning: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((child, text)) = self.0.iter().find_map(|&node| child_text(node, tag)) else {
            return Ok(None);
        };
        let wrong = || Problem::at(child, format!("<{tag}> is `{text}`, which is not {expected}"));
        meaning(&text).map(Some).ok_or_else(wrong)
    }

    pub fn number(&self, tag: &str) -> Result<Option<u64>> {
        self.parsed(tag, "a number such as 12, 0xC or #1100", number)
    }

    pub fn required_number(&self, tag: &str) -> Result<u64> {
        self.number(tag)?.ok_or_else(|| self.lacks(&format!("<{tag}>")))
    }

    pub fn name(&self) -> Result<String> {
        self.own().text("name").ok_or_else(|| self.lacks("<name>"))
    }

    pub fn lacks(&self, what: &str) -> Problem {
        self.problem(&format!("has no {what}"))
    }

    /// `complaint` follows the element's kind and name.
    pub fn problem(&self, complaint: &str) -> Problem {
        let kind = self.node().tag_name().name();
        let subject = match self.own().text("name") {
            Some(name) => format!("the {kind} `{name}`"),
            None => format!("this <{kind}>"),
        };
        Problem::at(self.node(), format!("{subject} {complaint}"))
    }

    /// The parts with these tags. An element's own replace those of the same name that it inherits.
    pub fn parts(&self, tags: &[&str]) -> Vec<Node<'a, 'a>> {
        let mut all: Vec<Node> = vec![];
        for &node in self.0.iter().rev() {
            let own: Vec<_> =
                own_parts(node).filter(|part| tags.contains(&part.tag_name().name())).collect();
            all.retain(|&old| !own.iter().any(|&new| name_of(new) == name_of(old)));
            all.extend(own);
        }
        all
    }
}

fn child_text<'a>(node: Node<'a, 'a>, tag: &str) -> Option<(Node<'a, 'a>, String)> {
    let child = node.children().find(|child| child.tag_name().name() == tag)?;
    let pieces = child.descendants().filter(Node::is_text).filter_map(|piece| piece.text());
    let text = pieces.collect::<String>().trim().to_string();
    (!text.is_empty()).then_some((child, text))
}

fn name_of(node: Node) -> Option<String> {
    child_text(node, "name").map(|(_, name)| name)
}

/// An element's children, looking through the tags that only wrap a list.
fn own_parts<'a>(node: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    node.children().filter(Node::is_element).flat_map(|child| match child.tag_name().name() {
        "peripherals" | "registers" | "fields" => child.children().collect(),
        _ => vec![child],
    })
}

/// Tries the path from each enclosing element, nearest first. Vendors also leave out a path's
/// start, so the nearest element anywhere whose own path ends that way comes last.
fn find_base<'a>(node: Node<'a, 'a>, path: &str, depth: usize) -> Result<Option<Node<'a, 'a>>> {
    let steps: Vec<&str> = path.split('.').collect();
    let fits = |found: &Node| *found != node && found.tag_name() == node.tag_name();
    for scope in node.ancestors().skip(1) {
        let mut reached: Vec<_> = own_parts(scope).filter(|&it| is_named(it, steps[0])).collect();
        for step in &steps[1..] {
            let mut next = vec![];
            for outer in reached {
                let chain = Element::derive(outer, depth)?.0;
                next.extend(chain.into_iter().flat_map(own_parts).filter(|&it| is_named(it, step)));
            }
            reached = next;
        }
        if let Some(found) = reached.into_iter().find(fits) {
            return Ok(Some(found));
        }
    }
    let ends_with_path = |found: &Node| {
        let mut named = found.ancestors().filter(|&it| it == *found || name_of(it).is_some());
        steps.iter().rev().all(|step| named.next().is_some_and(|it| is_named(it, step)))
    };
    let search = |scope: Node<'a, 'a>| scope.descendants().filter(fits).find(ends_with_path);
    Ok(node.ancestors().skip(1).find_map(search))
}

/// An array answers to its name with or without the placeholder.
fn is_named(node: Node, wanted: &str) -> bool {
    name_of(node).is_some_and(|name| name == wanted || without_placeholder(&name) == wanted)
}

pub fn without_placeholder(name: &str) -> String {
    name.replace("[%s]", "").replace("%s", "")
}

/// Decimal, `0x` hexadecimal, or binary after `#` or `0b`; then perhaps `k`, `M`, `G` or `T`.
pub fn number(text: &str) -> Option<u64> {
    let text = text.trim().trim_start_matches('+').to_ascii_lowercase();
    let scale = text.chars().last().and_then(|last| "kmgt".find(last));
    let digits = if scale.is_some() { &text[..text.len() - 1] } else { &text };
    let (digits, radix) = match (digits.strip_prefix("0x"), binary_digits(digits)) {
        (Some(digits), _) => (digits, 16),
        (_, Some(digits)) => (digits, 2),
        _ => (digits, 10),
    };
    let value = u64::from_str_radix(digits, radix).ok()?;
    value.checked_mul(scale.map_or(1, |power| 1 << (10 * (power + 1))))
}

pub fn binary_digits(text: &str) -> Option<&str> {
    text.strip_prefix('#').or_else(|| text.strip_prefix("0b"))
}
