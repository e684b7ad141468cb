//! Wraps the per-pixel work on canvases. Images are C-ordered `(height, width, 4)` arrays.

use numpy::ndarray::{Array2, Array3};
use numpy::{
    IntoPyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray2, PyReadonlyArray3,
    PyReadwriteArray2, PyUntypedArrayMethods,
};
use pyo3::prelude::*;
use uhdseg_core::Error;
use uhdseg_core::dense::canvas::{self, Affine, Canvas, Grid, Pixel, Plane};
use uhdseg_core::dense::colours::{self, Count, GLOBAL_BINS, LOCAL_BINS};
use uhdseg_core::dense::cues::{self, Evidence, SIDE};
use uhdseg_core::dense::edges::{self, CORE, Field, TILE};
use uhdseg_core::dense::{motion, reduce, specks};

use crate::error::to_py_err;

type Image<'py> = PyReadonlyArray3<'py, f32>;
type Table<'py> = PyReadonlyArray2<'py, f32>;
type NewImage<'py> = Bound<'py, PyArray3<f32>>;
type NewTable<'py> = Bound<'py, PyArray2<f32>>;
type Planes<'py> = [(PyReadonlyArray2<'py, u8>, f32); 3];

fn check(what: &'static str, expected: usize, found: usize) -> PyResult<()> {
    Error::check_size(what, expected, found).map_err(to_py_err)
}

fn pixels<'a>(image: &'a Image) -> PyResult<&'a [Pixel]> {
    check("Channels", 4, image.shape()[2])?;
    check("Width", image.shape()[1].max(2), image.shape()[1])?;
    Ok(image.as_slice()?.as_chunks().0)
}

fn square<'a>(image: &'a Image, side: usize) -> PyResult<Canvas<'a>> {
    check("Canvas height", side, image.shape()[0])?;
    check("Canvas width", side, image.shape()[1])?;
    Ok(Canvas {
        pixels: pixels(image)?,
        side,
    })
}

fn counts<'a>(table: &'a Table) -> PyResult<&'a [Count]> {
    check(
        "Histogram size",
        2 * (GLOBAL_BINS + LOCAL_BINS),
        table.len(),
    )?;
    Ok(table.as_slice()?.as_chunks().0)
}

fn planes<'a>(arrays: &'a Planes) -> PyResult<[Plane<'a>; 3]> {
    for (values, _) in arrays {
        check("Plane size", values.len().max(1), values.len())?;
    }
    Ok(arrays.each_ref().map(|(values, scale)| Plane {
        values: values.as_array(),
        scale: *scale,
    }))
}

fn new_image<const N: usize>(py: Python<'_>, pixels: Vec<[f32; N]>, width: usize) -> NewImage<'_> {
    let shape = (pixels.len() / width.max(1), width, N);
    Array3::from_shape_vec(shape, pixels.into_flattened())
        .expect("whole rows")
        .into_pyarray(py)
}

fn new_table(py: Python<'_>, values: Vec<f32>, width: usize) -> NewTable<'_> {
    Array2::from_shape_vec((values.len() / width, width), values)
        .expect("whole rows")
        .into_pyarray(py)
}

#[pyfunction]
fn cut_out<'py>(
    py: Python<'py>,
    yuv: Planes<'py>,
    size: [f32; 2],
    corner: [f32; 2],
    step: [f32; 2],
    count: [usize; 2],
) -> PyResult<NewImage<'py>> {
    let (yuv, grid) = (
        planes(&yuv)?,
        Grid {
            corner,
            step,
            count,
        },
    );
    Ok(new_image(
        py,
        py.detach(|| canvas::cut_out(&yuv, size, &grid)),
        count[0],
    ))
}

#[pyfunction]
fn mismatch_map<'py>(
    py: Python<'py>,
    template: Image<'py>,
    image: Image<'py>,
) -> PyResult<NewTable<'py>> {
    let (template, width, image) = (
        square(&template, template.shape()[0])?,
        image.shape()[1],
        pixels(&image)?,
    );
    Ok(new_table(
        py,
        py.detach(|| motion::mismatch_map(template, image, width)),
        width,
    ))
}

#[pyfunction]
fn background_motion(
    py: Python<'_>,
    now: Image<'_>,
    before: Image<'_>,
    guess: Affine,
) -> PyResult<Affine> {
    let side = now.shape()[0].next_multiple_of(32);
    let (now, before) = (square(&now, side)?, square(&before, side)?);
    Ok(py.detach(|| motion::background_motion(now, before, &guess)))
}

#[pyfunction]
fn count_colours<'py>(
    py: Python<'py>,
    now: Image<'py>,
    mask: Table<'py>,
) -> PyResult<NewTable<'py>> {
    check("Mask size", SIDE * SIDE, mask.len())?;
    let (now, mask) = (square(&now, SIDE)?, mask.as_slice()?);
    Ok(new_table(
        py,
        py.detach(|| colours::count_colours(now, mask))
            .into_flattened(),
        2,
    ))
}

#[pyfunction]
fn colour_match<'py>(
    py: Python<'py>,
    image: Image<'py>,
    colours: Table<'py>,
) -> PyResult<NewTable<'py>> {
    let (width, image, colours) = (image.shape()[1], pixels(&image)?, counts(&colours)?);
    Ok(new_table(
        py,
        py.detach(|| colours::colour_match(image, colours)),
        width,
    ))
}

#[pyfunction]
fn gather<'py>(
    py: Python<'py>,
    canvases: [Image<'py>; 7],
    colours: [Table<'py>; 2],
    to_history: Affine,
    background: Affine,
) -> PyResult<(NewImage<'py>, NewImage<'py>, NewImage<'py>)> {
    let [now, before, history, plate, first, recent, marks] =
        canvases.each_ref().map(|image| square(image, SIDE));
    let evidence = Evidence {
        now: now?,
        before: before?,
        history: history?,
        plate: plate?,
        views: [first?, recent?],
        marks: marks?,
        colours: [counts(&colours[0])?, counts(&colours[1])?],
        to_history,
        background,
    };
    let mut channels = vec![[0.0; cues::CHANNELS]; SIDE * SIDE];
    let found = py.detach(|| cues::gather(&evidence, &mut channels));
    Ok((
        new_image(py, channels, SIDE),
        new_image(py, found.history, SIDE),
        new_image(py, found.plate, SIDE),
    ))
}

#[pyfunction]
fn remember<'py>(
    py: Python<'py>,
    now: Image<'py>,
    mask: Table<'py>,
    history: Image<'py>,
    plate: Image<'py>,
) -> PyResult<(NewImage<'py>, NewImage<'py>)> {
    check("Mask size", SIDE * SIDE, mask.len())?;
    let (mut history, mut plate) = (
        square(&history, SIDE)?.pixels.to_vec(),
        square(&plate, SIDE)?.pixels.to_vec(),
    );
    cues::remember(
        square(&now, SIDE)?.pixels,
        mask.as_slice()?,
        &mut history,
        &mut plate,
    );
    Ok((new_image(py, history, SIDE), new_image(py, plate, SIDE)))
}

fn field<'a>(logits: &'a Table, corner: [usize; 2], level: u8) -> PyResult<Field<'a>> {
    let size = [1, 0].map(|axis| logits.shape()[axis].max(1).next_multiple_of(CORE));
    check("Field size", size[0] * size[1], logits.len())?;
    Ok(Field {
        logits: logits.as_slice()?,
        corner,
        size,
        level,
    })
}

#[pyfunction]
fn outline_tiles<'py>(
    py: Python<'py>,
    yuv: Planes<'py>,
    logits: Table<'py>,
    corner: [usize; 2],
    level: u8,
) -> PyResult<(Bound<'py, PyArray1<usize>>, NewImage<'py>)> {
    let (yuv, field) = (
        planes(&yuv)?.map(|plane| plane.values),
        field(&logits, corner, level)?,
    );
    let (squares, tiles) = py.detach(|| {
        let squares = edges::outline_squares(&field);
        let tiles = edges::tiles(&yuv, &field, &squares);
        (squares, tiles)
    });
    Ok((
        squares.into_flattened().into_pyarray(py),
        new_image(py, tiles, TILE),
    ))
}

#[pyfunction]
fn trace<'py>(
    py: Python<'py>,
    logits: Table<'py>,
    corner: [usize; 2],
    level: u8,
    size: [usize; 2],
    object_id: u8,
) -> PyResult<Bound<'py, PyArray1<i32>>> {
    let field = field(&logits, corner, level)?;
    Ok(py
        .detach(|| edges::trace(&field, size, object_id.into()))
        .into_flattened()
        .into_pyarray(py))
}

#[pyfunction]
fn remove_specks(
    py: Python<'_>,
    mut logits: PyReadwriteArray2<'_, f32>,
    least: f32,
    share: f32,
) -> PyResult<()> {
    let width = logits.shape()[1].max(1);
    let logits = logits.as_slice_mut()?;
    py.detach(|| specks::remove_specks(logits, width, least, share));
    Ok(())
}

#[pyfunction]
fn quarter<'py>(
    py: Python<'py>,
    plane: PyReadonlyArray2<'py, u8>,
) -> Option<Bound<'py, PyArray1<u8>>> {
    let plane = plane.as_array();
    Some(py.detach(|| reduce::quarter(plane))?.into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("SIDE", SIDE)?;
    module.add("CHANNELS", cues::CHANNELS)?;
    module.add("CORE", CORE)?;
    module.add("TILE", TILE)?;
    module.add_function(wrap_pyfunction!(outline_tiles, module)?)?;
    module.add_function(wrap_pyfunction!(quarter, module)?)?;
    module.add_function(wrap_pyfunction!(remove_specks, module)?)?;
    module.add_function(wrap_pyfunction!(trace, module)?)?;
    module.add_function(wrap_pyfunction!(cut_out, module)?)?;
    module.add_function(wrap_pyfunction!(mismatch_map, module)?)?;
    module.add_function(wrap_pyfunction!(background_motion, module)?)?;
    module.add_function(wrap_pyfunction!(count_colours, module)?)?;
    module.add_function(wrap_pyfunction!(colour_match, module)?)?;
    module.add_function(wrap_pyfunction!(gather, module)?)?;
    module.add_function(wrap_pyfunction!(remember, module)?)
}
