//! The COBWEB tree behind `uhdseg.Cobweb`. Calls take microseconds, so they keep the GIL.

use std::fmt;
use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};
use uhdseg_core::Error;
use uhdseg_core::cobweb::{self, Feature, Member, NodeId, Outline};

use crate::error::to_py_err;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Key {
    Number(i64),
    Text(Arc<str>),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Text(text) => write!(f, "'{text}'"),
        }
    }
}

impl Key {
    fn from_py(key: &Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(text) = key.cast::<PyString>() {
            return Ok(Self::Text(text.to_str()?.into()));
        }
        key.extract().map(Self::Number).map_err(|_| {
            to_py_err(Error::Invalid(format!(
                "A key must be a string or a 64-bit integer, not {key:?}. Pass str(key)."
            )))
        })
    }

    fn to_py(&self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        match self {
            Self::Number(number) => number.into_py_any(py),
            Self::Text(text) => text.as_ref().into_py_any(py),
        }
    }
}

fn member(key: &Bound<'_, PyAny>, length: f64) -> PyResult<Member<Key>> {
    Member::new(Key::from_py(key)?, length).map_err(to_py_err)
}

/// A key, its length and the index of its leaf.
type SavedMember = (Py<PyAny>, f64, usize);
type Saved = (Vec<usize>, Vec<Vec<Feature>>, Vec<SavedMember>);

#[pyclass(module = "uhdseg._native.cobweb")]
struct Tree(cobweb::Tree<Key>);

#[pymethods]
impl Tree {
    #[new]
    fn new(
        py: Python<'_>,
        shape: Vec<usize>,
        leaves: Vec<Vec<Feature>>,
        members: Vec<SavedMember>,
    ) -> PyResult<Self> {
        let convert = |(key, length, leaf): SavedMember| Ok((member(key.bind(py), length)?, leaf));
        let outline = Outline {
            shape,
            leaves,
            members: members.into_iter().map(convert).collect::<PyResult<_>>()?,
        };
        let tree = cobweb::Tree::from_outline(outline);
        tree.map(Self).map_err(to_py_err)
    }

    fn outline(&self, py: Python<'_>) -> PyResult<Saved> {
        let outline = self.0.outline();
        let convert = |(m, leaf): &(Member<Key>, usize)| Ok((m.key.to_py(py)?, m.length(), *leaf));
        let members: PyResult<_> = outline.members.iter().map(convert).collect();
        Ok((outline.shape, outline.leaves, members?))
    }

    /// Looks each value up in `codes[attribute]`, where a negative code means "missing".
    /// Returns false, having changed nothing, if one is not there.
    fn add(
        &mut self,
        key: &Bound<'_, PyAny>,
        attributes: &Bound<'_, PyDict>,
        length: f64,
        codes: &Bound<'_, PyDict>,
    ) -> PyResult<bool> {
        let member = member(key, length)?;
        let mut features = Vec::with_capacity(attributes.len());
        for (attribute, value) in attributes {
            let Some(values) = codes.get_item(attribute)? else {
                return Ok(false);
            };
            let Ok(Some(code)) = values.cast::<PyDict>()?.get_item(value) else {
                return Ok(false);
            };
            features.extend(Feature::try_from(code.extract::<i64>()?));
        }
        self.0.add(member, features).map_err(to_py_err)?;
        Ok(true)
    }

    fn remove(&mut self, key: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.remove(&Key::from_py(key)?).map_err(to_py_err)
    }

    fn rebuild(&mut self) {
        self.0 = self.0.rebuilt();
    }

    fn keys(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        self.0.arrivals().map(|(m, _)| m.key.to_py(py)).collect()
    }

    fn root(&self) -> Option<NodeId> {
        self.0.root()
    }

    fn leaf_of(&self, key: &Bound<'_, PyAny>) -> Option<NodeId> {
        self.0.leaf_of(&Key::from_py(key).ok()?)
    }

    fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.0.parent(node)
    }

    fn children(&self, node: NodeId) -> Vec<NodeId> {
        self.0.children(node).to_vec()
    }

    fn size(&self, node: NodeId) -> u32 {
        self.0.counts(node).size()
    }

    fn counts(&self, node: NodeId) -> Vec<(Feature, u32)> {
        self.0.counts(node).iter().collect()
    }

    fn members(&self, py: Python<'_>, node: NodeId) -> PyResult<Vec<Py<PyAny>>> {
        let members = self.0.members(node);
        members.iter().map(|member| member.key.to_py(py)).collect()
    }

    fn representative(&self, py: Python<'_>, node: NodeId) -> PyResult<Py<PyAny>> {
        self.0.representative(node).key.to_py(py)
    }

    fn category_utility(&self, node: NodeId) -> f64 {
        self.0.category_utility(node)
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Tree>()
}
