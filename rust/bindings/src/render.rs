//! Wraps the ray caster.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::prelude::*;
use uhdseg_core::Error;
use uhdseg_core::render::{Camera, Shape, Solid, Texture, render};

use crate::error::to_py_err;

type Bytes<'py> = Bound<'py, PyArray1<u8>>;

const PAINT: usize = 23;

fn matrix(values: &[f32]) -> [[f32; 4]; 3] {
    std::array::from_fn(|row| std::array::from_fn(|column| values[row * 4 + column]))
}

#[pyclass(frozen, module = "uhdseg._native.render")]
struct Renderer {
    textures: Vec<Texture>,
}

impl Renderer {
    fn solid(&self, pose: &[f32], paint: &[f32]) -> Option<Solid<'_>> {
        let shapes = [Shape::Ball, Shape::Block, Shape::Drum, Shape::Card];
        Some(Solid {
            shape: *shapes.get(paint[0] as usize)?,
            id: paint[1] as u8,
            pose: matrix(pose),
            texture: self.textures.get(paint[2] as usize)?,
            stencil: self
                .textures
                .get(paint[3] as usize)
                .filter(|_| paint[3] >= 0.0),
            repeat: [paint[4], paint[5], paint[6]],
            offset: [paint[7], paint[8]],
            shading: paint[9],
            opacity: paint[10],
            recolour: matrix(&paint[11..]),
        })
    }
}

#[pymethods]
impl Renderer {
    #[new]
    fn new(textures: Vec<PyReadonlyArray3<'_, u8>>) -> PyResult<Self> {
        let textures = textures
            .iter()
            .map(|rgb| Texture::new(rgb.as_slice()?, rgb.shape()[0]).map_err(to_py_err));
        Ok(Self {
            textures: textures.collect::<PyResult<_>>()?,
        })
    }

    fn draw<'py>(
        &self,
        py: Python<'py>,
        poses: PyReadonlyArray1<'py, f32>,
        paints: PyReadonlyArray1<'py, f32>,
        shape: (usize, usize),
        focal: f32,
        light: [f32; 3],
    ) -> PyResult<(Bytes<'py>, Bytes<'py>)> {
        let (poses, paints) = (
            poses.as_slice()?.chunks_exact(12),
            paints.as_slice()?.chunks_exact(PAINT),
        );
        Error::check_size("Paints", poses.len(), paints.len()).map_err(to_py_err)?;
        let solids: Option<Vec<_>> = poses
            .zip(paints)
            .map(|(pose, paint)| self.solid(pose, paint))
            .collect();
        let solids =
            solids.ok_or_else(|| to_py_err(Error::Invalid("Unknown shape or texture.".into())))?;
        let camera = Camera {
            width: shape.1,
            height: shape.0,
            focal,
            light,
        };
        let (rgb, ids) = py.detach(|| render(&solids, &camera));
        Ok((rgb.into_pyarray(py), ids.into_pyarray(py)))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Renderer>()
}
