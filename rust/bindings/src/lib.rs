//! `uhdseg._native`: one submodule for each area of the core.

mod classifiers;
mod cobweb;
mod dense;
mod error;
mod masks;
mod matching;
mod render;

use pyo3::prelude::*;

type Register = fn(&Bound<'_, PyModule>) -> PyResult<()>;

#[pymodule]
fn _native(root: &Bound<'_, PyModule>) -> PyResult<()> {
    let areas: [(&str, Register); _] = [
        ("classifiers", classifiers::register),
        ("cobweb", cobweb::register),
        ("dense", dense::register),
        ("masks", masks::register),
        ("matching", matching::register),
        ("render", render::register),
    ];
    let imported = root.py().import("sys")?.getattr("modules")?;
    for (name, register) in areas {
        let path = format!("uhdseg._native.{name}");
        let module = PyModule::new(root.py(), &path)?;
        register(&module)?;
        root.add(name, &module)?;
        // Python finds an extension's submodules only if they are already imported.
        imported.set_item(path, module)?;
    }
    Ok(())
}
