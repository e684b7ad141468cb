//! Run-length masks. Each function takes `uhdseg.masks.Masks` objects and returns runs as an `(n, 4)` array.

use numpy::ndarray::Array2;
use numpy::{
    AllowTypeChange, IntoPyArray, PyArray1, PyArray2, PyArrayLike2, PyReadonlyArray1,
    PyReadwriteArray1,
};
use pyo3::prelude::*;
use uhdseg_core::masks::matte::{Edge, Window};
use uhdseg_core::masks::{self, Masks, Run, png, rle};

use crate::error::to_py_err;

type Runs<'py> = Bound<'py, PyArray2<i32>>;
type Shape = (usize, usize);
type Region = (u8, u64, [f64; 2], [i32; 4]);

/// The fields of a `uhdseg.masks.Masks`, whose runs are always contiguous `int32`.
#[derive(FromPyObject)]
struct PyMasks<'py> {
    shape: Shape,
    runs: numpy::PyReadonlyArray2<'py, i32>,
}

impl PyMasks<'_> {
    fn checked(&self) -> PyResult<Masks<'_>> {
        Masks::new(
            self.shape.0,
            self.shape.1,
            self.runs.as_slice()?.as_chunks().0,
        )
        .map_err(to_py_err)
    }
}

fn to_array(py: Python<'_>, runs: Vec<Run>) -> Runs<'_> {
    Array2::from(runs).into_pyarray(py)
}

/// Takes a flat map: on a 2-D array, `as_slice` would also accept column-major order.
#[pyfunction]
fn encode<'py>(
    py: Python<'py>,
    ids: PyReadonlyArray1<'py, u8>,
    width: usize,
) -> PyResult<Runs<'py>> {
    let ids = ids.as_slice()?;
    Ok(to_array(py, py.detach(|| masks::encode(ids, width))))
}

#[pyfunction]
fn paint(
    py: Python<'_>,
    masks: PyMasks<'_>,
    mut window: PyReadwriteArray1<'_, u8>,
    left: i32,
    top: i32,
    width: usize,
) -> PyResult<()> {
    let (masks, window) = (masks.checked()?, window.as_slice_mut()?);
    py.detach(|| masks.paint(window, left, top, width));
    Ok(())
}

#[pyfunction]
fn at<'py>(
    py: Python<'py>,
    masks: PyMasks<'py>,
    points: PyArrayLike2<'py, f64, AllowTypeChange>,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let (masks, points) = (masks.checked()?, points.as_array());
    uhdseg_core::Error::check_size("The coordinates of a point", 2, points.ncols())
        .map_err(to_py_err)?;
    let ids: Vec<u8> = py.detach(|| {
        points
            .outer_iter()
            .map(|point| masks.at(point[0], point[1]))
            .collect()
    });
    Ok(ids.into_pyarray(py))
}

#[pyfunction]
fn regions(masks: PyMasks<'_>) -> PyResult<Vec<Region>> {
    let regions = masks.checked()?.regions().into_iter();
    Ok(regions
        .map(|r| (r.id, r.area, r.centroid, r.bounds))
        .collect())
}

#[pyfunction]
fn renumber<'py>(py: Python<'py>, masks: PyMasks<'py>, table: [u8; 256]) -> PyResult<Runs<'py>> {
    Ok(to_array(py, masks.checked()?.renumber(&table)))
}

#[pyfunction]
fn over<'py>(py: Python<'py>, above: PyMasks<'py>, below: PyMasks<'py>) -> PyResult<Runs<'py>> {
    let (above, below) = (above.checked()?, below.checked()?);
    Ok(to_array(
        py,
        py.detach(|| above.over(below)).map_err(to_py_err)?,
    ))
}

#[pyfunction]
fn overlap(
    py: Python<'_>,
    ours: PyMasks<'_>,
    theirs: PyMasks<'_>,
) -> PyResult<Vec<(usize, u64, u64)>> {
    let (ours, theirs) = (ours.checked()?, theirs.checked()?);
    let counted = py.detach(|| ours.overlap(theirs)).map_err(to_py_err)?;
    let present = (1..256).filter(|&id| counted.either[id] > 0);
    Ok(present
        .map(|id| (id, counted.both[id], counted.either[id]))
        .collect())
}

#[pyfunction]
fn colour(object_id: u8) -> (u8, u8, u8) {
    png::colour(object_id).into()
}

#[pyfunction]
fn to_png(py: Python<'_>, masks: PyMasks<'_>) -> PyResult<Vec<u8>> {
    let masks = masks.checked()?;
    Ok(py.detach(|| png::encode(masks)))
}

#[pyfunction]
fn pixels_to_png(
    py: Python<'_>,
    pixels: PyReadonlyArray1<'_, u8>,
    shape: Shape,
) -> PyResult<Vec<u8>> {
    let pixels = pixels.as_slice()?;
    py.detach(|| png::encode_pixels(pixels, shape.0, shape.1))
        .map_err(to_py_err)
}

#[pyfunction]
fn from_png<'py>(py: Python<'py>, file: &[u8]) -> PyResult<(Shape, Runs<'py>)> {
    let decoded = py.detach(|| png::decode(file)).map_err(to_py_err)?;
    Ok(((decoded.height, decoded.width), to_array(py, decoded.runs)))
}

#[pyfunction]
fn to_rle(py: Python<'_>, masks: PyMasks<'_>, object_id: u8) -> PyResult<String> {
    let masks = masks.checked()?;
    Ok(py.detach(|| rle::to_text(&rle::column_counts(masks, object_id))))
}

#[derive(FromPyObject)]
enum Counts {
    Text(String),
    Plain(Vec<u32>),
}

#[pyfunction]
fn from_rle(py: Python<'_>, counts: Counts, shape: Shape) -> PyResult<Runs<'_>> {
    let runs = py.detach(|| {
        let counts = match counts {
            Counts::Text(text) => rle::from_text(&text)?,
            Counts::Plain(counts) => counts,
        };
        rle::from_column_counts(&counts, shape.0, shape.1)
    });
    Ok(to_array(py, runs.map_err(to_py_err)?))
}

/// `window` is left, top, width and height. The opacities come back flat.
#[pyfunction]
fn matte<'py>(
    py: Python<'py>,
    frames: [PyMasks<'py>; 3],
    window: (i32, i32, usize, usize),
    feather: f32,
    choke: f32,
    jitter: f32,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let frames = [
        frames[0].checked()?,
        frames[1].checked()?,
        frames[2].checked()?,
    ];
    let (left, top, width, height) = window;
    let window = Window {
        left,
        top,
        width,
        height,
    };
    let opacities = py.detach(|| {
        masks::matte::matte(
            frames,
            window,
            Edge {
                feather,
                choke,
                jitter,
            },
        )
    });
    Ok(opacities.map_err(to_py_err)?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(at, module)?)?;
    module.add_function(wrap_pyfunction!(colour, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)?;
    module.add_function(wrap_pyfunction!(from_png, module)?)?;
    module.add_function(wrap_pyfunction!(from_rle, module)?)?;
    module.add_function(wrap_pyfunction!(matte, module)?)?;
    module.add_function(wrap_pyfunction!(over, module)?)?;
    module.add_function(wrap_pyfunction!(overlap, module)?)?;
    module.add_function(wrap_pyfunction!(paint, module)?)?;
    module.add_function(wrap_pyfunction!(pixels_to_png, module)?)?;
    module.add_function(wrap_pyfunction!(regions, module)?)?;
    module.add_function(wrap_pyfunction!(renumber, module)?)?;
    module.add_function(wrap_pyfunction!(to_png, module)?)?;
    module.add_function(wrap_pyfunction!(to_rle, module)?)
}
