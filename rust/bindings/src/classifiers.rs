//! The semi-supervised classifiers. Arrays have one row for each point, in any memory order.

use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, ndarray::Array2, ndarray::ShapeBuilder};
use pyo3::prelude::*;
use uhdseg_core::classifiers::{
    Rng, Table, fuzzy_cmeans, perceptron::Perceptron, regulariser::Regulariser,
};

use crate::error::to_py_err;

type Input<'py> = PyReadonlyArray2<'py, f64>;
type Output<'py> = Bound<'py, PyArray2<f64>>;
type Centres = Vec<Vec<Vec<f64>>>;

/// The core keeps each point in a column.
fn to_table(array: &Input<'_>) -> Table {
    let array = array.as_array();
    Table::from_fn(array.ncols(), array.nrows(), |row, column| {
        array[[column, row]]
    })
}

fn to_array(py: Python<'_>, table: Table) -> Output<'_> {
    let array = Array2::from_shape_vec((table.columns, table.rows).f(), table.values);
    array
        .expect("a table has rows times columns values")
        .into_pyarray(py)
}

/// Without a degree the kernel is Gaussian and `scale` is sigma; with one, `scale` is the offset.
fn fuzzy_model(
    centres: Centres,
    scale: f64,
    degree: Option<u32>,
    fuzziness: f64,
) -> fuzzy_cmeans::Model {
    let kernel = match degree {
        None => fuzzy_cmeans::Kernel::Gaussian { sigma: scale },
        Some(degree) => fuzzy_cmeans::Kernel::Polynomial {
            degree,
            offset: scale,
        },
    };
    fuzzy_cmeans::Model {
        kernel,
        fuzziness,
        centres,
    }
}

/// Returns each class's centres, the rounds taken and whether the memberships settled.
#[pyfunction]
fn fit_fuzzy_cmeans(
    py: Python<'_>,
    points: Input<'_>,
    targets: Input<'_>,
    kernel: (f64, Option<u32>, f64),
    centres_per_class: usize,
    schedule: (usize, f64),
    seed: u64,
) -> PyResult<(Centres, usize, bool)> {
    let (points, targets) = (to_table(&points), to_table(&targets));
    let (max_rounds, tolerance) = schedule;
    let fitted = py.detach(|| {
        let centres = fuzzy_cmeans::first_centres(&points, &targets, centres_per_class, seed)?;
        let mut model = fuzzy_model(centres, kernel.0, kernel.1, kernel.2);
        let (rounds, settled) = model.fit(
            &points,
            &targets,
            fuzzy_cmeans::Schedule {
                max_rounds,
                tolerance,
            },
        )?;
        Ok((model.centres, rounds, settled))
    });
    fitted.map_err(to_py_err)
}

/// Returns the memberships, and the logarithm of the kernel to each class's nearest centre.
#[pyfunction]
fn predict_fuzzy_cmeans<'py>(
    py: Python<'py>,
    points: Input<'py>,
    centres: Centres,
    kernel: (f64, Option<u32>, f64),
) -> PyResult<(Output<'py>, Output<'py>)> {
    let (points, model) = (
        to_table(&points),
        fuzzy_model(centres, kernel.0, kernel.1, kernel.2),
    );
    let affinity = py.detach(|| model.predict(&points)).map_err(to_py_err)?;
    Ok((
        to_array(py, affinity.memberships),
        to_array(py, affinity.log_kernel),
    ))
}

/// Takes the regulariser as clusters, neighbours, lambda and kappa; the network as hidden units
/// and bias; and the schedule as epochs and rate. Returns both layers, one column for each unit.
#[pyfunction]
fn fit_cluster_regularized<'py>(
    py: Python<'py>,
    points: Input<'py>,
    targets: Input<'py>,
    regulariser: (usize, usize, f64, f64),
    network: (usize, f64),
    schedule: (usize, f64),
    seed: u64,
) -> PyResult<(Output<'py>, Output<'py>)> {
    let (points, targets) = (to_table(&points), to_table(&targets));
    let (clusters, neighbours, strength, steepness) = regulariser;
    let regulariser = Regulariser {
        clusters,
        neighbours,
        strength,
        steepness,
    };
    let ((units, bias), (epochs, rate)) = (network, schedule);
    let fitted = py.detach(|| {
        let mut rng = Rng::with_seed(seed);
        let mut network = Perceptron::new(points.rows, units, targets.rows, bias, &mut rng);
        network.fit(
            &points,
            &regulariser.fold(&points, &targets, &mut rng)?,
            epochs,
            rate,
        )?;
        Ok(network)
    });
    let Perceptron { hidden, output, .. } = fitted.map_err(to_py_err)?;
    Ok((to_array(py, hidden), to_array(py, output)))
}

#[pyfunction]
fn predict_perceptron<'py>(
    py: Python<'py>,
    points: Input<'py>,
    hidden: Input<'py>,
    output: Input<'py>,
    bias: f64,
) -> PyResult<Output<'py>> {
    let (points, hidden, output) = (to_table(&points), to_table(&hidden), to_table(&output));
    let shares = py.detach(|| {
        Perceptron {
            hidden,
            output,
            bias,
        }
        .predict(&points)
    });
    Ok(to_array(py, shares.map_err(to_py_err)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit_cluster_regularized, module)?)?;
    module.add_function(wrap_pyfunction!(predict_perceptron, module)?)?;
    module.add_function(wrap_pyfunction!(fit_fuzzy_cmeans, module)?)?;
    module.add_function(wrap_pyfunction!(predict_fuzzy_cmeans, module)?)
}
