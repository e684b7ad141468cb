//! A small ray caster for drawn scenes: textured solids, with the exact object id of every pixel.

use multiversion::multiversion;

use crate::Error;

type Vector = [f32; 3];

const NEAREST: f32 = 0.05;

/// A square RGB picture that repeats by mirroring, with its halvings.
pub struct Texture {
    levels: Vec<Vec<[u8; 4]>>,
    side: usize,
}

impl Texture {
    /// # Errors
    /// Unless `rgb` is a square whose side is a power of two.
    pub fn new(rgb: &[u8], side: usize) -> Result<Self, Error> {
        Error::check_size("Texture side", side.next_power_of_two(), side)?;
        Error::check_size("Texture bytes", side * side * 3, rgb.len())?;
        let mut levels: Vec<Vec<_>> = vec![rgb.chunks(3).map(|p| [p[0], p[1], p[2], 0]).collect()];
        for level in 0..side.ilog2() as usize {
            let (fine, half) = (&levels[level], side >> (level + 1));
            let coarse = (0..half * half).map(|index| {
                let corner = index / half * 4 * half + index % half * 2;
                let square = [0, 1, 2 * half, 2 * half + 1].map(|offset| fine[corner + offset]);
                std::array::from_fn(|c| {
                    ((square.iter().map(|p| u16::from(p[c])).sum::<u16>() + 2) / 4) as u8
                })
            });
            levels.push(coarse.collect());
        }
        Ok(Self { levels, side })
    }

    /// The colour at `(u, v)`, averaged over about `footprint`; all in units of the texture's side.
    #[inline(always)]
    fn colour(&self, u: f32, v: f32, footprint: f32) -> [f32; 4] {
        let texels = (footprint * self.side as f32 * 1.3) as u32;
        let level = (texels.max(1).ilog2() as usize).min(self.levels.len() - 1);
        let side = (self.side >> level) as i32;
        let mirror = |i: i32| (if i & side == 0 { i } else { !i } & (side - 1)) as usize;
        let (x, y) = (u * side as f32 - 0.5, v * side as f32 - 0.5);
        let (left, top) = (x.floor(), y.floor());
        let (across, down) = (x - left, y - top);
        let at = |dx: i32, dy: i32| {
            let row = mirror((top as i32).wrapping_add(dy)) * side as usize;
            self.levels[level][row + mirror((left as i32).wrapping_add(dx))].map(f32::from)
        };
        let (a, b, c, d) = (at(0, 0), at(1, 0), at(0, 1), at(1, 1));
        std::array::from_fn(|k| {
            let (upper, lower) = (a[k] + across * (b[k] - a[k]), c[k] + across * (d[k] - c[k]));
            upper + down * (lower - upper)
        })
    }
}

/// Each shape fills the cube from -1 to 1 in its own coordinates.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Ball,
    Block,
    /// Its axis is y.
    Drum,
    /// The square at z = 0.
    Card,
}

pub struct Solid<'a> {
    pub shape: Shape,
    pub id: u8,
    /// From the shape's coordinates to the camera's: x right, y down, z ahead.
    pub pose: [[f32; 4]; 3],
    pub texture: &'a Texture,
    /// Cuts a card away where this picture is dark.
    pub stencil: Option<&'a Texture>,
    /// Texture sides per unit of each of the shape's axes.
    pub repeat: Vector,
    pub offset: [f32; 2],
    /// An affine map of the texture's RGB.
    pub recolour: [[f32; 4]; 3],
    /// How much the light's direction matters, from 0 to 1.
    pub shading: f32,
    /// Below 1 the solid is a veil, such as a shadow or dust: it tints pixels and owns none.
    pub opacity: f32,
}

pub struct Camera {
    pub width: usize,
    pub height: usize,
    /// In pixels.
    pub focal: f32,
    /// The unit vector towards the light.
    pub light: Vector,
}

#[inline(always)]
fn dot(a: Vector, b: Vector) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    std::array::from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
}

/// A solid with what every ray needs worked out.
struct Placed<'a> {
    solid: &'a Solid<'a>,
    to_local: [Vector; 3],
    eye: Vector,
    density: f32,
    columns: std::ops::Range<usize>,
    rows: std::ops::Range<usize>,
}

impl<'a> Placed<'a> {
    fn new(solid: &'a Solid<'a>, camera: &Camera) -> Self {
        let column = |j: usize| solid.pose.map(|row| f64::from(row[j]));
        let normals: [_; 3] =
            std::array::from_fn(|j| cross(column((j + 1) % 3), column((j + 2) % 3)));
        let volume: f64 = (0..3).map(|i| normals[0][i] * column(0)[i]).sum();
        let to_local = normals.map(|row| row.map(|value| (value / volume) as f32));
        let axis = solid.pose.map(|row| row[0]);

        let thickness = if solid.shape == Shape::Card { 0.0 } else { 1.0 };
        let (mut low, mut high, mut behind) = ([f32::MAX; 2], [f32::MIN; 2], 0);
        for corner in 0..8 {
            let sign = |bit: i32| if corner & bit == 0 { -1.0 } else { 1.0 };
            let local = [sign(1), sign(2), sign(4) * thickness];
            let point = solid
                .pose
                .map(|row| dot([row[0], row[1], row[2]], local) + row[3]);
            behind += i32::from(point[2] < NEAREST);
            for k in 0..2 {
                low[k] = low[k].min(point[k] / point[2] * camera.focal);
                high[k] = high[k].max(point[k] / point[2] * camera.focal);
            }
        }
        let span = |k: usize, size: usize| match behind {
            0 => {
                let pixel = |value: f32| ((value + size as f32 / 2.0) as usize).min(size);
                pixel(low[k])..pixel(high[k] + 1.0)
            }
            8 => 0..0,
            _ => 0..size,
        };
        Self {
            solid,
            to_local,
            eye: to_local.map(|row| -dot(row, solid.pose.map(|pose| pose[3]))),
            density: solid.repeat[0] / dot(axis, axis).sqrt(),
            columns: span(0, camera.width),
            rows: span(1, camera.height),
        }
    }

    #[inline(always)]
    fn local(&self, ray: Vector) -> Vector {
        [
            dot(self.to_local[0], ray),
            dot(self.to_local[1], ray),
            dot(self.to_local[2], ray),
        ]
    }

    #[inline(always)]
    fn point(&self, direction: Vector, depth: f32) -> Vector {
        std::array::from_fn(|k| self.eye[k] + depth * direction[k])
    }

    /// The depths at which a ray enters and leaves; for a miss, not `enters <= leaves`.
    #[inline(always)]
    fn crossing(&self, shape: Shape, direction: Vector) -> (f32, f32) {
        let slab = |k: usize| {
            let inverse = 1.0 / direction[k];
            let middle = -self.eye[k] * inverse;
            (middle - inverse.abs(), middle + inverse.abs())
        };
        let round = |with_y: f32| {
            let flat = [direction[0], direction[1] * with_y, direction[2]];
            let inverse = 1.0 / dot(flat, flat);
            let middle = -dot(self.eye, flat) * inverse;
            let mut closest = self.point(flat, middle);
            closest[1] *= with_y;
            let square = (1.0 - dot(closest, closest)) * inverse;
            let half = square.abs().sqrt().copysign(square);
            (middle - half, middle + half)
        };
        let both = |a: (f32, f32), b: (f32, f32)| (a.0.max(b.0), a.1.min(b.1));
        match shape {
            Shape::Ball => round(1.0),
            Shape::Block => both(both(slab(0), slab(1)), slab(2)),
            Shape::Drum => both(round(0.0), slab(1)),
            Shape::Card => {
                let depth = -self.eye[2] / direction[2];
                let [x, y, _] = self.point(direction, depth);
                (
                    depth,
                    if x.abs().max(y.abs()) <= 1.0 {
                        depth
                    } else {
                        f32::MIN
                    },
                )
            }
        }
    }

    #[inline(always)]
    fn shade(&self, ray: Vector, depth: f32, camera: &Camera) -> Vector {
        let solid = self.solid;
        let point = self.point(self.local(ray), depth);
        let [x, y, z] = point.map(f32::abs);
        let (face, u, v) = if solid.shape == Shape::Card || z >= x.max(y) {
            (2, 0, 1)
        } else if x >= y {
            (0, 2, 1)
        } else {
            (1, 0, 2)
        };
        let outward = match solid.shape {
            Shape::Ball => point,
            Shape::Drum if y < 0.999 => [point[0], 0.0, point[2]],
            _ => std::array::from_fn(|k| f32::from(k == face)),
        };
        let normal = std::array::from_fn(|k| dot(self.to_local.map(|row| row[k]), outward));
        let facing = dot(normal, ray);
        let unit = -(1.0 / dot(normal, normal).sqrt()).copysign(facing);
        let footprint =
            self.density * depth / (camera.focal * ((facing * unit).abs() + 0.02).sqrt());
        let [red, green, blue, _] = solid.texture.colour(
            point[u] * solid.repeat[u] + solid.offset[0],
            solid.offset[1] - point[v] * solid.repeat[v],
            footprint,
        );
        let light = 1.0 + solid.shading * ((dot(normal, camera.light) * unit).max(-0.25) - 0.45);
        let recolour =
            |row: [f32; 4]| light * (dot([row[0], row[1], row[2]], [red, green, blue]) + row[3]);
        [
            recolour(solid.recolour[0]),
            recolour(solid.recolour[1]),
            recolour(solid.recolour[2]),
        ]
    }
}

#[multiversion(targets("x86_64+avx+avx2+fma"))]
fn draw(placed: &[Placed], camera: &Camera, rgb: &mut [u8], ids: &mut [u8]) {
    let width = camera.width;
    let slope = |pixel: usize, size: usize| (pixel as f32 + 0.5 - size as f32 / 2.0) / camera.focal;
    let slopes: Vec<f32> = (0..width).map(|x| slope(x, width)).collect();
    let (mut depths, mut owners) = (vec![0.0; width], vec![0_u32; width]);
    let (mut veils, mut spans) = (vec![(0.0_f32, 0, 0.0); width], vec![(0.0, 0.0); width]);

    for (y, (rgb, ids)) in rgb
        .chunks_mut(width.max(1) * 3)
        .zip(ids.chunks_mut(width.max(1)))
        .enumerate()
    {
        let down = slope(y, camera.height);
        depths.fill(f32::MAX);
        owners.fill(u32::MAX);
        veils.fill((0.0, 0, 0.0));
        for (index, item) in placed
            .iter()
            .enumerate()
            .filter(|(_, item)| item.rows.contains(&y))
        {
            let columns = item.columns.clone();
            let (slopes, spans) = (&slopes[columns.clone()], &mut spans[columns.clone()]);
            // One loop for each shape, so that each is vectorised without the others' branches.
            macro_rules! cast {
                ($($shape:path),*) => { match item.solid.shape { $($shape => {
                    for (span, &across) in spans.iter_mut().zip(slopes) {
                        *span = item.crossing($shape, item.local([across, down, 1.0]));
                    }
                })* } };
            }
            cast!(Shape::Ball, Shape::Block, Shape::Drum, Shape::Card);
            if item.solid.stencil.is_none() && item.solid.opacity >= 1.0 {
                let pixels = depths[columns.clone()].iter_mut().zip(&mut owners[columns]);
                for ((depth, owner), &(enters, leaves)) in pixels.zip(&*spans) {
                    let hit = (enters <= leaves) & (enters > NEAREST) & (enters < *depth);
                    *depth = if hit { enters } else { *depth };
                    *owner = if hit { index as u32 } else { *owner };
                }
                continue;
            }
            for ((x, &(enters, leaves)), &across) in columns.zip(&*spans).zip(slopes) {
                if !(enters <= leaves && enters > NEAREST && enters < depths[x]) {
                    continue;
                }
                let direction = item.local([across, down, 1.0]);
                let [u, v, _] = item.point(direction, enters);
                let cut = |stencil: &Texture| {
                    stencil.colour(0.5 + u / 2.0, 0.5 - v / 2.0, 0.0)[0] < 128.0
                };
                if item.solid.stencil.is_some_and(cut) {
                    continue;
                }
                if item.solid.opacity >= 1.0 {
                    (depths[x], owners[x]) = (enters, index as u32);
                    continue;
                }
                let chord = (leaves - enters) * dot(direction, direction).sqrt();
                let soft = if item.solid.shape == Shape::Card {
                    1.0
                } else {
                    (0.7 * chord).min(1.0)
                };
                if item.solid.opacity * soft > veils[x].0 {
                    veils[x] = (item.solid.opacity * soft, index, enters);
                }
            }
        }
        for (x, (pixel, id)) in rgb.chunks_exact_mut(3).zip(ids).enumerate() {
            let ray = [slopes[x], down, 1.0];
            let mut colour = [150.0; 3];
            if let Some(item) = placed.get(owners[x] as usize) {
                (colour, *id) = (item.shade(ray, depths[x], camera), item.solid.id);
            }
            let (opacity, veil, depth) = veils[x];
            if opacity > 0.0 {
                let tint = placed[veil].shade(ray, depth, camera);
                colour = std::array::from_fn(|k| colour[k] + opacity * (tint[k] - colour[k]));
            }
            pixel.copy_from_slice(&colour.map(|value| value as u8));
        }
    }
}

/// Returns the picture as RGB and the id of the solid seen at each pixel.
pub fn render(solids: &[Solid], camera: &Camera) -> (Vec<u8>, Vec<u8>) {
    let mut placed: Vec<_> = solids
        .iter()
        .map(|solid| Placed::new(solid, camera))
        .collect();
    placed.retain(|item| !item.columns.is_empty());
    // Veils need the finished depths, and stencils are cheaper where something already hides them.
    placed.sort_by_key(|item| (item.solid.opacity < 1.0, item.solid.stencil.is_some()));
    let mut ids = vec![0; camera.width * camera.height];
    let mut rgb = vec![0; ids.len() * 3];
    draw(&placed, camera, &mut rgb, &mut ids);
    (rgb, ids)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn solid(texture: &Texture, shape: Shape, id: u8, radius: f32, depth: f32) -> Solid<'_> {
        Solid {
            shape,
            id,
            pose: [
                [radius, 0.0, 0.0, 0.0],
                [0.0, radius, 0.0, 0.0],
                [0.0, 0.0, radius, depth],
            ],
            texture,
            stencil: None,
            repeat: [1.0; 3],
            offset: [0.0; 2],
            recolour: [
                [1.0, 0.0, 0.0, 0.0],
                [0.0, 1.0, 0.0, 0.0],
                [0.0, 0.0, 1.0, 0.0],
            ],
            shading: 0.0,
            opacity: 1.0,
        }
    }

    #[test]
    fn a_ball_hides_its_projected_disc_of_the_card_behind() {
        let texture = Texture::new(&[10, 20, 30], 1).unwrap();
        let camera = Camera {
            width: 200,
            height: 200,
            focal: 200.0,
            light: [0.0, 0.0, -1.0],
        };
        let solids = [
            solid(&texture, Shape::Ball, 1, 1.0, 5.0),
            solid(&texture, Shape::Card, 2, 3.0, 10.0),
        ];
        let (rgb, ids) = render(&solids, &camera);
        let area = |id| ids.iter().filter(|&&found| found == id).count() as f32;
        let disc = std::f32::consts::PI * 200.0 * 200.0 / 24.0;
        assert!((area(1) / disc - 1.0).abs() < 0.01);
        assert_eq!(area(1) + area(2), 120.0 * 120.0);
        assert_eq!(rgb[(100 * 200 + 100) * 3..][..3], [10, 20, 30]);
    }
}
