//! A map from small numbers whose copies share what they haven't changed. A fork costs nothing,
//! and a join costs only what differs.

use std::rc::Rc;

const WIDTH: u32 = 8;

#[derive(Clone)]
pub struct Trie<V>(Option<Rc<Node<V>>>);

#[derive(Clone)]
struct Node<V> {
    value: Option<V>,
    children: [Trie<V>; WIDTH as usize],
}

impl<V> Default for Trie<V> {
    fn default() -> Self {
        Trie(None)
    }
}

impl<V: Clone> Trie<V> {
    pub fn get(&self, mut key: u32) -> Option<&V> {
        let mut node = self.0.as_deref()?;
        while key > 0 {
            node = node.children[((key - 1) % WIDTH) as usize].0.as_deref()?;
            key = (key - 1) / WIDTH;
        }
        node.value.as_ref()
    }

    pub fn slot(&mut self, mut key: u32) -> &mut Option<V> {
        let mut node = self.own();
        while key > 0 {
            node = node.children[((key - 1) % WIDTH) as usize].own();
            key = (key - 1) / WIDTH;
        }
        &mut node.value
    }

    fn own(&mut self) -> &mut Node<V> {
        let empty = || Rc::new(Node { value: None, children: Default::default() });
        Rc::make_mut(self.0.get_or_insert_with(empty))
    }

    /// Keeps the keys that both have. `join` isn't asked about what they share.
    pub fn intersect(&self, other: &Self, join: &mut impl FnMut(&V, &V) -> V) -> Self {
        let (Some(a), Some(b)) = (&self.0, &other.0) else { return Trie(None) };
        if Rc::ptr_eq(a, b) {
            return self.clone();
        }
        let value = a.value.as_ref().zip(b.value.as_ref()).map(|(a, b)| join(a, b));
        let children = std::array::from_fn(|at| a.children[at].intersect(&b.children[at], join));
        let is_empty = value.is_none() && children.iter().all(|child: &Self| child.0.is_none());
        Trie((!is_empty).then(|| Rc::new(Node { value, children })))
    }

    /// Keeps the keys that either has.
    pub fn union(&self, other: &Self, meet: &mut impl FnMut(&V, &V) -> V) -> Self {
        let (Some(a), Some(b)) = (&self.0, &other.0) else {
            return Trie(self.0.clone().or_else(|| other.0.clone()));
        };
        if Rc::ptr_eq(a, b) {
            return self.clone();
        }
        let value = match (&a.value, &b.value) {
            (Some(a), Some(b)) => Some(meet(a, b)),
            (a, b) => a.as_ref().or(b.as_ref()).cloned(),
        };
        let children = std::array::from_fn(|at| a.children[at].union(&b.children[at], meet));
        Trie(Some(Rc::new(Node { value, children })))
    }
}
